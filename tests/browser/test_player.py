import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

from tests.browser.driver import AppDriver

PAGE = "gaussian-mixture"
LENGTHS_CSV = "\n".join(["length", *(str(row % 7 + 20 * (row % 2) + 0.5) for row in range(60))]).encode()


def get_x_range(app):
    return app.player.locator(".panel.main .axes").first.evaluate("plot => plot._fullLayout.xaxis.range")


def test_the_buttons_play_pause_step_scrub_and_restart(app):
    app.open_page(PAGE).assert_frames_advance()
    app.click_button("Pause")
    app.wait_until_idle()
    paused_position, image = app.position, app.get_canvas_image()
    app.page.wait_for_timeout(600)
    assert (app.position, app.get_canvas_image()) == (paused_position, image)

    app.click_button("Step")
    assert app.position == paused_position + 1
    app.page.wait_for_timeout(300)
    assert app.get_canvas_image() != image
    app.click_button("Step back")
    assert (app.position, app.get_canvas_image()) == (paused_position, image)

    app.seek_to(40)
    expect(app.scrubber).to_have_attribute("aria-valuetext", re.compile("^Iteration 40 of"))
    app.click_button("Play")
    app.page.wait_for_function("document.querySelector('.bayescope-player input').value > 41")
    app.click_button("Restart")
    app.click_button("Pause")
    assert app.position < 40


def test_keyboard_shortcuts_control_playback_and_presenter_mode(app):
    app.open_page(PAGE).wait_until_idle()
    keyboard = app.page.keyboard
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        keyboard.press(key)
    assert app.position == 2
    keyboard.press("+")
    expect(app.page.get_by_role("combobox", name="Speed")).to_have_value("2")
    keyboard.press("End")
    assert app.position == int(app.scrubber.get_attribute("max"))

    font_size = app.player.evaluate("player => parseFloat(getComputedStyle(player).fontSize)")
    keyboard.press("f")
    box = app.player.bounding_box()
    assert (box["x"], box["y"], box["width"]) == (0, 0, app.page.evaluate("innerWidth"))
    assert app.player.evaluate("player => parseFloat(getComputedStyle(player).fontSize)") > 1.4 * font_size
    keyboard.press(" ")
    expect(app.page.get_by_role("button", name="Pause")).to_be_visible()
    keyboard.press("f")
    expect(app.player).not_to_have_class(re.compile("presenting"))


def test_zoom_survives_playback_and_a_new_algorithm_and_the_chart_is_never_blank(app):
    app.open_page(PAGE).wait_until_idle()
    full_range = get_x_range(app)
    app.drag_on_chart((0.3, 0.2), (0.7, 0.8), step_count=4)
    expect(app.page.get_by_role("button", name="Reset zoom")).to_be_visible()
    zoomed_range = get_x_range(app)
    assert full_range[0] < zoomed_range[0] < zoomed_range[1] < full_range[1]

    app.page.evaluate(
        """() => {
          window.frameCounts = { all: 0, blank: 0 };
          const countFrame = () => {
            const canvas = document.querySelector(".panel.main .body > canvas");
            const pixels = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
            frameCounts.all++;
            frameCounts.blank += !pixels?.some(Boolean);
            requestAnimationFrame(countFrame);
          };
          countFrame();
        }"""
    )
    app.assert_frames_advance()
    with app.expect_new_run():
        app.click_text("k-means++")
    app.assert_frames_advance()
    frame_counts = app.page.evaluate("frameCounts")
    assert frame_counts["all"] > 5
    assert frame_counts["blank"] == 0
    assert get_x_range(app) == pytest.approx(zoomed_range)
    app.click_button("Reset zoom")
    assert get_x_range(app) == pytest.approx(full_range)


def test_view_controls_and_tabs_never_restart_the_run(app):
    app.open_page(PAGE).wait_until_idle()
    app.seek_to(17)
    run_id = app.run_id
    app.click_text("Raw labels")
    app.wait_until_idle()
    app.click_text("Name the clusters")
    name = app.page.get_by_role("textbox", name="Cluster 1")
    name.fill("Early birds")
    name.press("Enter")
    expect(app.player.locator(".panel.main .legend")).to_contain_text("1. Early birds")
    app.open_tab("Maths")
    assert (app.run_id, app.position) == (run_id, 17)


def test_long_run_hides_stale_results_and_keeps_partial_results_when_stopped(app):
    app.open_page(PAGE, size=20000, methods="cgs", max_iter=20).wait_until_idle().click_text("Seed and iterations")
    iterations = app.sidebar.get_by_role("spinbutton", name="Iterations")
    with app.expect_new_run():
        iterations.fill("1000000")
        iterations.press("Enter")
    expect(app.tab_panel).to_contain_text("is still running")
    expect(app.page.get_by_role("table")).to_have_count(0)
    app.click_button("Stop")
    expect(app.player).to_contain_text("Stopped")
    expect(app.tab_panel).to_contain_text("You stopped this run after")
    assert len(app.read_table("Cluster sizes")) == 4


def test_half_steps_highlight_alternating_equations(app):
    app.open_page(PAGE, half_steps="on").wait_until_idle()
    active_sentences = []
    for position in (1, 2, 3):
        app.seek_to(position)
        expect(app.player.locator(".update.active .katex")).to_be_visible()
        active_sentences.append(app.player.locator(".update.active .sentence").inner_text())
    assert active_sentences[0] == active_sentences[2] != active_sentences[1]


def test_url_reproduces_the_run_in_another_session(app, browser):
    app.open_page(PAGE, size=1000, seed=7)
    with app.expect_new_run():
        app.click_text("Collapsed Gibbs")
    with app.expect_new_run():
        app.click_text("Gibbs sampling")
    app.wait_until_idle().seek_to(9)
    settings = app.get_query()
    assert (settings["methods"], settings["seed"], settings["size"]) == ("cgs", "7", "1000")

    other = AppDriver(browser, app.server_url).open_page(PAGE, **settings).wait_until_idle()
    other.seek_to(9)
    assert other.run_id != app.run_id
    assert other.get_canvas_image() == app.get_canvas_image()
    assert other.read_table("Cluster parameters") == app.read_table("Cluster parameters")
    other.close()


def test_invalid_url_parameters_are_reported_and_ignored(app):
    app.open_page(PAGE, n_components="1e9", methods="magic", seed="nan", overlap="<b>").wait_until_idle()
    expect(app.page.get_by_text("was not used")).to_have_count(4)
    assert len(app.read_table("Cluster sizes")) == 4


def test_exported_image_contains_the_points(app):
    app.open_page(PAGE, size=1000).wait_until_idle().seek_to(-1)
    main_panel = app.player.locator(".panel.main")
    images = {}
    for image_format in ("SVG", "PNG"):
        main_panel.hover()
        images[image_format] = app.download_file(image_format, within=main_panel)
    assert images["SVG"].count(b'class="point"') >= 1000
    pixels = np.asarray(Image.open(io.BytesIO(images["PNG"])).convert("RGB")).astype(int)
    assert (np.ptp(pixels, axis=2) > 100).mean() > 0.01


def test_cluster_badges_do_not_overlap(app):
    app.open_page(PAGE, n_components=30, max_iter=2).wait_until_idle().seek_to(0)
    main_panel = app.player.locator(".panel.main")
    main_panel.hover()
    image = app.download_file("SVG", within=main_panel).decode()
    centres = np.array(re.findall(r'class="textpoint"[^>]*><text[^>]* x="([\d.]+)" y="([\d.]+)"', image), dtype=float)
    assert len(centres) > 20
    assert pdist(centres).min() > 18


def test_a_dropped_connection_recovers_the_same_run(app):
    app.page.add_init_script(
        "window.sockets = []; window.WebSocket = class extends WebSocket {"
        " constructor(...a) { super(...a); sockets.push(this); } }"
    )
    app.open_page(PAGE, seed=3).wait_until_idle()
    before = app.read_table("Cluster parameters")
    app.page.evaluate("sockets[0].close()")
    app.page.wait_for_function("sockets.at(-1) !== sockets[0] && sockets.at(-1).readyState === 1")
    app.seek_to(-1)
    app.assert_frames_advance()
    app.wait_until_idle().open_tab("Data").open_tab("Results")
    assert app.read_table("Cluster parameters") == before


def test_page_reloads_with_latest_settings_after_session_expiry(app):
    # Without its session ID, a reconnection gets a new session, as it does after a server restart.
    app.page.add_init_script(
        "window.sockets = []; window.WebSocket = class extends WebSocket {"
        " constructor(url, protocols) { super(url, protocols.slice(0, 2)); sockets.push(this); } }"
    )
    app.open_page(PAGE, seed=3).wait_until_idle()
    with app.expect_new_run():
        app.upload_files({"lengths.csv": LENGTHS_CSV})
    with app.expect_new_run():
        app.click_text("Variational inference")
    app.wait_until_idle().page.evaluate("sockets[0].close()")
    app.page.wait_for_function("sockets.at(-1) !== sockets[0] && sockets.at(-1).readyState === 1")
    app.click_text("Random")
    expect(app.page.get_by_text("Your file was lost.")).to_be_visible()
    expect(app.sidebar).not_to_contain_text("lengths.csv")
    with app.expect_new_run():
        app.upload_files({"lengths.csv": LENGTHS_CSV})
    expect(app.player.locator(".panel.main .title")).to_have_text(["Gibbs sampling", "Variational inference"])
    assert app.get_query()["seed"] == "3"


def test_the_back_button_returns_to_a_drawing(app):
    app.open_page(PAGE, source="draw", seed=3).wait_until_idle()
    with app.expect_new_run():
        app.player.get_by_role("application").click()
    before = app.wait_until_idle().read_table("Cluster parameters")
    with app.expect_new_run():
        app.page.get_by_role("link", name="Poisson mixture").click()
    with app.expect_new_run():
        app.page.go_back()
    assert app.wait_until_idle().read_table("Cluster parameters") == before


def test_selected_tab_persists_across_an_upload(app):
    app.open_page(PAGE).wait_until_idle().open_tab("Maths").click_text("Upload")
    expect(app.page.get_by_role("tab")).to_have_count(0)
    with app.expect_new_run():
        app.upload_files({"lengths.csv": LENGTHS_CSV})
    expect(app.page.get_by_role("tab", selected=True)).to_have_text("Maths")
    assert app.open_tab("Results").read_table("Cluster sizes")


def test_clearing_a_drawing_causes_no_error_or_layout_shift(app):
    surface = app.open_page(PAGE, source="draw").wait_until_idle().player.get_by_role("application")
    top = surface.bounding_box()["y"]
    app.click_button("Clear")
    expect(app.player).to_contain_text("Draw your data here")
    expect(app.page.get_by_role("tab")).to_have_count(0)
    expect(app.page.get_by_role("alert")).to_have_count(0)
    assert surface.bounding_box()["y"] == top


@pytest.mark.parametrize("size", [(820, 1180), (390, 844)])
def test_narrow_viewports_have_no_horizontal_overflow(browser, server_url, size):
    app = AppDriver(browser, server_url, size=size).open_page(PAGE, methods="gibbs,vi").wait_until_idle()
    for element in app.player.locator(".panel, .transport > *").locator("visible=true").all():
        box = element.bounding_box()
        assert 0 <= box["x"] <= box["x"] + box["width"] <= size[0]
    assert app.page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    assert app.player.locator(".panel.main").first.bounding_box()["width"] > 220
    app.close()
