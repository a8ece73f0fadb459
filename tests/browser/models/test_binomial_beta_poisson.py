import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import parse_number

PAGE = "binomial-beta-poisson"


def test_default_run_is_gibbs_with_one_update_per_frame(app):
    app.open_page(PAGE).wait_until_idle().assert_frames_advance()
    expect(app.player).to_contain_text("the n trials were tossed again")
    images = set()
    for position in (1, 2, 3):
        app.seek_to(position)
        images.add(app.get_canvas_image())
    assert len(images) == 3
    successes = app.read_table("Successes and trials")[0]
    assert parse_number(successes["Mean"]) == pytest.approx(16 * 2 / 6, abs=0.6)


def test_upload_recovers_success_probability_and_vi_underestimates_sd(app):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(1, 401), "hatched": rng.binomial(rng.poisson(20, 400), 0.75)})
    app.open_page(PAGE, rate="20.0", methods="vi")
    with app.expect_new_run():
        app.upload_files({"nests.csv": table.to_csv(index=False).encode()})
    estimate, exact = app.wait_until_idle().read_table("Chance of success θ")
    assert parse_number(estimate["Mean"]) == pytest.approx(0.75, abs=0.03)
    assert parse_number(estimate["Sd"]) / parse_number(exact["Sd"]) == pytest.approx(0.5, abs=0.04)
