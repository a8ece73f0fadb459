import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import parse_number


def test_both_solvers_play_and_find_the_same_margin(app):
    app.open_page("svm", methods="qp").wait_until_idle().assert_frames_advance()
    app.seek_to(0)
    initial_image = app.get_canvas_image()
    app.seek_to(-1)
    assert app.get_canvas_image() != initial_image
    qp_width = parse_number(app.read_table("Margins")[0]["Margin width"])
    app.open_page("svm", methods="smo").wait_until_idle()
    expect(app.page.get_by_text("The solver reached the optimum").first).to_be_visible()
    assert parse_number(app.read_table("Margins")[0]["Margin width"]) == pytest.approx(qp_width, rel=5e-3)


def test_infeasible_hard_margin_offers_soft_margin(app):
    app.open_page("svm", wait=False, generator="xor", kernel="linear", C="inf")
    expect(app.page.get_by_text("A hard margin is impossible").first).to_be_visible()
    with app.expect_new_run():
        app.page.get_by_role("button", name="Use a soft margin").first.click()
    expect(app.wait_until_idle().page.get_by_text("a soft margin with C = 1.")).to_be_visible()


def test_regularization_path_plays_from_min_to_max_c(app):
    app.open_page("svm", sweep_C="on").wait_until_idle().seek_to(0)
    expect(app.player).to_contain_text("C = 0.001")
    app.seek_to(-1)
    expect(app.player).to_contain_text("C = 1,000")


def test_upload_recovers_decision_function_in_original_units(app):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(400), "dose": rng.uniform(0, 1000, 400), "hours": rng.uniform(0, 10, 400)})
    table["outcome"] = np.where(table["dose"] > 100 * table["hours"], "改善", "**no** change")
    app.open_page("svm")
    with app.expect_new_run():
        app.upload_files({"trial.csv": table.to_csv(index=False).encode()})
    weights = {
        row["Feature"]: parse_number(row["改善 against **no** change"])
        for row in app.wait_until_idle().read_table("Weights")
    }
    assert list(weights) == ["dose", "hours", "Intercept"]
    assert weights["hours"] / weights["dose"] == pytest.approx(-100, rel=0.1)


def test_drawn_point_of_a_new_class_is_fitted(app):
    app.open_page("svm", source="draw").wait_until_idle()
    assert len(app.read_table("Margins")) == 1
    app.player.get_by_text("C", exact=True).first.click()
    with app.expect_new_run():
        box = app.player.locator(".panel.main .body").bounding_box()
        app.page.mouse.click(box["x"] + 0.8 * box["width"], box["y"] + 0.75 * box["height"])
    assert [row["Classes"] for row in app.wait_until_idle().read_table("Margins")] == [
        "A against B",
        "A against C",
        "B against C",
    ]
