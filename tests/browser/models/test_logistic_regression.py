import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import parse_number

PAGE = "logistic-regression"


def test_playback_seeking_and_view_and_algorithm_changes(app):
    app.open_page(PAGE).wait_until_idle()
    app.assert_frames_advance()
    app.click_button("Pause")
    app.seek_to(0)
    initial_image = app.get_canvas_image()
    app.seek_to(-1)
    assert app.get_canvas_image() != initial_image
    app.click_text("Weight space")
    expect(app.player.get_by_text("the two that are most correlated")).to_be_visible()
    with app.expect_new_run():
        app.click_text("Mean-field VI")
    expect(app.player.get_by_text("VI's 95% region").locator("visible=true").first).to_be_visible()


def test_upload_recovers_odds_ratios(app):
    rng = np.random.default_rng(0)
    age, smokes = rng.normal(50, 10, 3_000).round(1), rng.random(3_000) < 0.4
    ill = 0.1 * (age - 50) + np.log(3) * smokes + rng.logistic(size=3_000) > 0
    rows = [
        f"{a},{'smoker' if s else 'never'},{'ill' if i else 'healthy'}"
        for a, s, i in zip(age, smokes, ill, strict=True)
    ]
    app.open_page(PAGE)
    with app.expect_new_run():
        app.upload_files({"patients.csv": "\n".join(["age,habit,outcome", *rows]).encode()})
    app.open_tab("Results")
    expect(app.tab_panel.get_by_text("times the odds of “ill” against “healthy”")).to_be_visible()
    age_row, habit_row, _ = app.read_table("Coefficients and odds ratios")
    for row, expected in (age_row, np.exp(0.1)), (habit_row, 3):
        assert parse_number(row["Odds ratio 2.5%"]) < expected < parse_number(row["Odds ratio 97.5%"])
        assert parse_number(row["Odds ratio 2.5%"]) > 1


def test_every_equation_renders(app):
    app.open_page(PAGE, methods="gibbs,vi,vi-full", generator="circles").open_tab("Maths")
    expect(app.tab_panel.locator(".katex").first).to_be_visible()
    expect(app.page.locator(".katex-error")).to_have_count(0)


def test_small_coefficient_keeps_precision_and_units_in_results_and_compare(app):
    rng = np.random.default_rng(0)
    income = rng.normal(500_000, 120_000, 1_000).round(2)
    late = np.where(4 - income / 120_000 + rng.logistic(size=1_000) > 0, "yes", "no")
    app.open_page("logistic-regression")
    with app.expect_new_run():
        app.upload_files({"loans.csv": pd.DataFrame({"income": income, "late": late}).to_csv(index=False).encode()})
    with app.expect_new_run():
        app.click_text("Gibbs sampling")
    row = app.wait_until_idle().read_table("Coefficients and odds ratios")[0]
    assert 1e-7 < parse_number(row["Sd"]) < 1e-5
    assert (
        parse_number(row["Odds ratio 2.5%"])
        < parse_number(row["Odds ratio"])
        < parse_number(row["Odds ratio 97.5%"])
        < 1
    )
    app.open_tab("Compare").select_option("Posterior of", "income: yes against no")
    expect(app.tab_panel.locator(".xtitle")).to_have_text("income: yes against no")
    comparison_row = app.read_table("Centre and width")[0]
    assert parse_number(comparison_row["Mean"]) == pytest.approx(parse_number(row["Coefficient"]), rel=0.01)
