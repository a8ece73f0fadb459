"""Controls and drawings stay editable after a restore from the URL and after a failed run."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import parse_number

ALPHA_LABEL = "Evenness of the weights (α)"


def count_coloured_pixels(app):
    return app.canvas.evaluate(
        """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
             .filter((value, index) => index % 4 === 3 && value).length"""
    )


def download_chart(app):
    main_panel = app.player.locator(".panel.main").first
    main_panel.hover()
    return app.download_file("SVG", within=main_panel).decode()


@pytest.mark.parametrize("filled_by", ["link", "return"])
def test_optional_number_input_can_be_cleared(app, filled_by):
    app.open_page("gaussian-mixture", weight_concentration_prior=2).wait_until_idle()
    if filled_by == "return":
        for link in ("Poisson mixture", "Gaussian mixture"):
            with app.expect_new_run():
                app.navigate_to(link)
    app.wait_until_idle().click_text("Priors and more")
    field = app.sidebar.get_by_role("spinbutton", name=ALPHA_LABEL)
    expect(field).to_have_value("2")
    with app.expect_new_run():
        app.fill_input("spinbutton", ALPHA_LABEL, "")
    expect(field).to_have_value("")
    assert app.wait_until_idle().get_query()["weight_concentration_prior"] == "auto"


def test_undoing_a_stroke_keeps_the_entered_prior(app):
    app.open_page("gaussian-mixture", source="draw").wait_until_idle().click_text("Priors and more")
    field = app.wait_until_idle().sidebar.get_by_role("spinbutton", name="Pull on the centres (β)")
    with app.expect_new_run():
        field.press_sequentially("0.5")
        field.press("Enter")
    with app.wait_until_idle().expect_new_run():
        app.click_chart(0.8, 0.3)
    with app.wait_until_idle().expect_new_run():
        app.page.keyboard.press("Control+z")
    expect(app.wait_until_idle().tab_panel.locator(".bs-figures dd").first).to_have_text("50")
    expect(field).to_have_value("0.5")


@pytest.mark.parametrize("method", ["qp", "smo"])
def test_a_drawing_stays_visible_and_editable_when_its_run_fails(app, method):
    surface = (
        app.open_page("svm", source="draw", C="inf", methods=method).wait_until_idle().player.get_by_role("application")
    )
    top, error = surface.bounding_box()["y"], app.page.get_by_text("A hard margin is impossible")
    app.click_chart(0.72, 0.3)  # class A, among class B
    expect(error).to_be_in_viewport()
    expect(app.wait_until_idle().player.locator(".status-overlay")).to_be_hidden()
    assert count_coloured_pixels(app) > 13 * 20
    assert surface.bounding_box()["y"] == top
    app.click_button("Clear")
    expect(error).to_have_count(0)
    app.click_chart(0.2, 0.5)
    app.click_button(re.compile("B$"))
    app.click_chart(0.8, 0.5)
    assert parse_number(app.read_table("Margins")[0]["Margin width"]) > 1


def test_failed_pinned_run_keeps_the_other_track_and_receives_the_remedy(app):
    app.open_page("svm", wait=False, generator="xor", kernel="linear", C="inf")
    app.page.get_by_role("button", name="Pin this run").click()
    expect(app.page.get_by_role("button", name="Unpin")).to_be_visible()
    app.move_slider("Cost C", -1)
    expect(app.page.get_by_role("alert")).to_contain_text("Pinned")
    expect(app.player.locator(".panel.main")).to_be_visible()
    assert count_coloured_pixels(app) > 1000
    assert app.read_table("Margins")
    expect(app.open_tab("Compare").tab_panel).to_contain_text("no fit to compare")
    with app.expect_new_run():
        app.click_button("Use a soft margin")
    expect(app.wait_until_idle().player.locator(".panel.main")).to_have_count(2)
    expect(app.page.get_by_role("alert")).to_have_count(0)
    assert (app.get_query()["C"], app.get_query()["pinned_C"]) == ("1000.0", "1.0")


def test_grid_search_is_deferred_until_an_algorithm_is_selected(app):
    app.open_page("gaussian-mixture", wait=False, clusters=3, overlap=0, n_components=1, methods="")
    app.page.get_by_role("button", name="Choose for me").click()
    app.wait_until_idle().click_text("Variational inference")
    expect(app.page.get_by_text("K = 3")).to_be_visible()
    assert len(app.wait_until_idle().read_table("Cluster sizes")) == 3


def test_pinning_keeps_every_drawn_point_and_draws_the_held_out_ones_hollow(app):
    before = download_chart(app.open_page("gaussian-mixture", source="draw", n_components=1).wait_until_idle())
    with app.expect_new_run():
        app.page.get_by_role("button", name="Pin this run").click()
    expect(app.wait_until_idle().player).to_contain_text("Hollow points are held out")
    after = download_chart(app)
    assert after.count('class="point"') == before.count('class="point"')
    assert len(re.findall(r'class="point"[^>]*fill: none', after)) == 10
