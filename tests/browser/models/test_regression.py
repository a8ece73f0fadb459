import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import parse_number


def upload_frame(app, frame):
    with app.expect_new_run():
        app.upload_files({"table.csv": frame.to_csv(index=False).encode()})
    return app.wait_until_idle()


def test_an_upload_with_an_exposure_recovers_its_rate_ratio(app):
    rng = np.random.default_rng(0)
    is_urban, exposure = rng.random(1_500) < 0.4, rng.uniform(0.2, 3, 1_500).round(2)
    claims = rng.poisson(exposure * np.where(is_urban, 2, 1) * rng.gamma(2, 0.5, 1_500))
    frame = pd.DataFrame({"area": np.where(is_urban, "urban", "rural"), "exposure": exposure, "claims": claims})
    row, _ = upload_frame(app.open_page("count-regression"), frame).read_table("Coefficients")
    assert 1.5 < parse_number(row["Rate ratio 2.5%"]) < 2 < parse_number(row["Rate ratio 97.5%"])
    expect(app.tab_panel).to_contain_text("the expected “claims” per unit of “exposure”")


def test_a_price_leads_from_the_classifier_to_a_regression_and_on_to_its_logarithm(app):
    rng = np.random.default_rng(0)
    size = rng.uniform(30, 200, 600).round(1)
    price = np.exp(10 + 0.01 * size + rng.normal(0, 0.4, 600)).round(2)
    frame = pd.DataFrame({"size": size, "garden": rng.choice(["yes", "no"], 600), "price": price})
    upload_frame(app.open_page("logistic-regression"), frame)
    with app.expect_new_run():
        app.click_button("Predict “price” with linear regression")
    with app.wait_until_idle().expect_new_run():
        app.click_button("Predict its logarithm")
    expect(app.wait_until_idle().tab_panel).to_contain_text("Predicting “log(price)” from 2 columns")
    row = app.read_table("Coefficients")[0]
    assert parse_number(row["Coefficient"]) == pytest.approx(0.01 * parse_number(row["Step"]), rel=0.1)


@pytest.mark.parametrize(
    ("page_path", "query"),
    [("linear-regression", {"methods": "exact"}), ("count-regression", {"methods": "vi"})],
)
def test_half_steps_play_and_every_equation_renders(app, page_path, query):
    app.open_page(page_path, half_steps="on", **query).wait_until_idle().seek_to(0)
    initial_image = app.get_canvas_image()
    app.seek_to(2)
    assert app.get_canvas_image() != initial_image
    expect(app.open_tab("Maths").tab_panel.locator(".katex").first).to_be_visible()
    expect(app.page.locator(".katex-error")).to_have_count(0)


def test_choose_for_me_keeps_the_interaction(app):
    app.open_page("linear-regression", generator="five_columns", basis="linear").wait_until_idle()
    with app.expect_new_run():
        app.page.get_by_role("button", name="Choose for me").click()
    expect(app.wait_until_idle().tab_panel).to_contain_text("“x3” × “x4”")
