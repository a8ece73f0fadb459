"""Behaviour that all six model pages share."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from bayes_ui.lessons import load_lessons
from tests.browser.driver import PAGES, AppDriver
from tests.support.pages import load_page

TABS = ("Compare", "Diagnostics", "Maths", "Data", "Export", "Results")
AXE_SELECTOR = ".bayescope-player, .stHtml"


def is_in_viewport(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"] <= 768 and box["x"] + box["width"] <= 1366 and box["height"] > 25


def list_serious_violations(app):
    violations = Axe().run(app.page, context=AXE_SELECTOR).response["violations"]
    return [(item["id"], item["nodes"][0]["html"]) for item in violations if item["impact"] in ("serious", "critical")]


@pytest.mark.parametrize("page_path", PAGES)
def test_race_fits_the_viewport_and_every_tab_and_section_opens(app, page_path):
    methods = list(load_page(page_path).model.algorithms)
    app.open_page(page_path, methods=",".join(methods)).wait_until_idle()
    expect(app.player.locator(".panel.main")).to_have_count(len(methods))
    assert all(map(is_in_viewport, app.player.locator(".panel, .transport").all()))
    app.assert_frames_advance()
    app.seek_to(-1)
    assert app.player.locator(".curve .legend .legend-entry").count() == len(methods)

    run_id = app.run_id
    app.click_text("Compute time")
    expect(app.scrubber).to_have_attribute("aria-valuetext", re.compile("of computing"))
    assert app.run_id == run_id
    for tab in TABS:
        app.open_tab(tab)
        sections = app.tab_panel.get_by_role("radiogroup", name="Section").get_by_role("radio")
        for index in range(max(sections.count(), 1)):
            if index:
                sections.nth(index).click()
                app.wait_until_idle()
            assert len(app.tab_panel.inner_text()) > 60
            expect(app.page.locator(".bs-error")).to_have_count(0)


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("page_path", PAGES)
def test_player_is_in_viewport_without_serious_axe_violations(browser, server_url, page_path, dark):
    app = AppDriver(browser, server_url, dark=dark).open_page(page_path).wait_until_idle()
    assert all(map(is_in_viewport, app.player.locator(".panel, .transport").all()))
    app.seek_to(-1)
    assert not list_serious_violations(app)
    app.close()


def test_pinned_run_is_compared_with_changed_settings(app):
    app.open_page("gaussian-mixture", n_components=2)
    with app.expect_new_run():
        app.page.get_by_role("button", name="Pin this run").click()
    app.wait_until_idle()
    slider = app.sidebar.get_by_role("slider", name=re.compile("Clusters to fit"))
    for _ in range(2):
        with app.expect_new_run():
            slider.press("ArrowRight")
    expect(app.player.locator(".panel.main .title").last).to_have_text(re.compile(r"Pinned: .* 2$"))
    app.wait_until_idle().seek_to(-1)
    score_k4, score_k2 = (
        float(text.replace("−", "-")) for text in app.player.locator(".curve .detail").inner_text().split("·")
    )
    assert score_k4 > score_k2 + 0.1
    app.open_tab("Compare")
    expect(app.tab_panel).to_contain_text("Pinned")


def test_grid_search_selects_and_applies_true_n_components(app):
    app.open_page("gaussian-mixture", clusters=3, overlap=0, n_components=1).wait_until_idle()
    with app.expect_new_run():
        app.page.get_by_role("button", name="Choose for me").click()
    app.wait_until_idle()
    assert "n_components=3" in app.page.url
    assert len(app.read_table("Cluster sizes")) == 3


def test_extension_and_burn_in_change_results_without_restarting_the_run(app):
    app.open_page("gaussian-mixture", max_iter=60, overlap=0.5).wait_until_idle()
    run_id, before = app.run_id, app.read_table("Cluster parameters")
    app.open_tab("Diagnostics").click_button("Run longer")
    app.wait_until_idle().open_tab("Results")
    extended = app.read_table("Cluster parameters")
    app.open_tab("Diagnostics").tab_panel.get_by_role("slider", name="Burn-in").press("ArrowRight")
    app.wait_until_idle().open_tab("Export")
    expect(app.tab_panel).to_contain_text("120 iterations, of which the first 25%")
    assert before != extended != app.open_tab("Results").read_table("Cluster parameters")
    assert app.run_id == run_id


def test_home_links_to_every_model_and_lesson(app):
    app.open_page("", wait=False)
    main = app.page.get_by_test_id("stMain")
    expect(main.get_by_role("link")).to_have_count(len(PAGES) + len(load_lessons()))
    assert main.locator("img").evaluate_all("all => all.filter(image => image.naturalWidth).length") == len(PAGES)
    for lesson in load_lessons():
        with app.expect_new_run():
            main.get_by_role("link", name=lesson.title).click()
        expect(main).to_contain_text(lesson.watch)
        expect(main.get_by_text("was not used")).to_have_count(0)
        assert f"/{lesson.page}?lesson={lesson.slug}&" in app.page.url
        app.page.get_by_role("link", name="Home").click()
        expect(app.player).to_have_count(0)
