"""A link, a reload and a restarted server give the same runs and numbers."""

from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from tests.browser.driver import TIMEOUT_MS, AppDriver, run_server

PAGE = "gaussian-mixture"
# Without its session ID, a reconnection gets a new session, as it does after a server restart.
DROP_SESSION_ID_SCRIPT = (
    "window.sockets = []; window.WebSocket = class extends WebSocket {"
    " constructor(url, protocols) { super(url, protocols.slice(0, 2)); sockets.push(this); } }"
)


def wait_for_reconnection(app):
    app.page.wait_for_function("sockets.at(-1) !== sockets[0] && sockets.at(-1).readyState === 1")


def expire_session(app):
    app.wait_until_idle().page.evaluate("sockets[0].close()")
    wait_for_reconnection(app)


def open_as_recipient(app, browser, page_path=PAGE):
    return AppDriver(browser, app.server_url).open_page(page_path, **app.get_query()).wait_until_idle()


def test_a_reload_keeps_a_pinned_run(app):
    app.open_page(PAGE, source="example", example="faithful")
    with app.expect_new_run():
        app.page.get_by_role("button", name="Pin this run").click()
    app.move_slider("Clusters to fit (K)", 1).open_tab("Compare")
    scores = [(row["Run"], row["Held-out score"]) for row in app.read_table("Side by side")]
    assert scores[1][0] == "Pinned: Gibbs sampling, Clusters to fit (K) 2"
    app.reload_page().open_tab("Compare")
    assert [(row["Run"], row["Held-out score"]) for row in app.read_table("Side by side")] == scores
    with app.expect_new_run():
        app.page.get_by_role("button", name="Unpin").click()
    assert "pinned" not in app.page.url


def test_url_stores_extension_and_burn_in_until_the_run_changes(app, browser):
    initial = app.open_page(PAGE, max_iter=60, overlap=0.5).wait_until_idle().read_table("Cluster parameters")
    app.open_tab("Diagnostics").click_button("Run longer")
    app.wait_until_idle().tab_panel.get_by_role("slider", name="Burn-in").press("ArrowRight")
    app.page.wait_for_url("**burn_in=0.25**")
    extended = app.wait_until_idle().open_tab("Results").read_table("Cluster parameters")
    assert extended != initial
    recipient = open_as_recipient(app, browser)
    assert recipient.read_table("Cluster parameters") == extended
    assert recipient.get_query() == app.get_query()
    recipient.close()
    assert "longer_gibbs" not in app.move_slider("Clusters to fit (K)", 1).get_query()


def test_url_stores_the_stop_iteration(app, browser):
    app.open_page(PAGE, size=2000, methods="cgs", max_iter=1000000).click_button("Stop")
    app.page.wait_for_url("**stop_cgs=**")
    stopped = app.read_table("Cluster parameters")
    recipient = AppDriver(browser, app.server_url).open_page(PAGE, **app.get_query())
    assert recipient.read_table("Cluster parameters") == stopped
    with recipient.expect_new_run():
        recipient.click_button("Run to the end")
    expect(recipient.tab_panel).to_contain_text("is still running")
    assert "stop_cgs" not in recipient.get_query()
    recipient.click_button("Stop")
    recipient.close()


def test_url_stores_results_tab_controls(app, browser):
    app.open_page("logistic-regression", source="example", example="penguins", methods="vi-full").wait_until_idle()
    app.select_option("Reference class", "Gentoo")
    table = app.wait_until_idle().read_table("Coefficients and odds ratios")
    assert {row["Against"] for row in table} == {"Gentoo"}
    recipient = open_as_recipient(app, browser, "logistic-regression")
    assert recipient.read_table("Coefficients and odds ratios") == table
    recipient.close()


def test_invalid_pin_extension_stop_and_burn_in_parameters_are_reported(app):
    settings = {"pinned": "vi", "pinned_n_components": "1e9", "longer_gibbs": 10**6, "stop_gibbs": -1, "burn_in": 7}
    app.open_page(PAGE, **settings).wait_until_idle()
    expect(app.page.get_by_text("was not used")).to_have_count(4)
    expect(app.player.locator(".panel.main")).to_have_count(2)


def test_a_slow_browser_shows_the_player_and_the_controls_during_a_long_run(app):
    app.context.new_cdp_session(app.page).send("Emulation.setCPUThrottlingRate", {"rate": 6})
    app.open_page(PAGE, size=200000, methods="gibbs,cgs", max_iter=1000000)
    expect(app.page.get_by_test_id("stSkeleton")).to_have_count(0, timeout=TIMEOUT_MS)
    expect(app.sidebar.get_by_role("slider", name="Rows")).to_be_visible()
    expect(app.tab_panel).to_contain_text("is still running")
    app.page.get_by_role("link", name="Home").click()  # cancels the runs
    expect(app.player).to_have_count(0)


def test_first_click_after_server_restart_is_applied(browser):
    with run_server() as (server_url, _):
        app = AppDriver(browser, server_url)
        app.page.add_init_script(DROP_SESSION_ID_SCRIPT.replace(".slice(0, 2)", ""))
        app.open_page(PAGE, seed=3).move_slider("Clusters to fit (K)", 1)
    with run_server(port=urlparse(server_url).port):
        wait_for_reconnection(app)
        app.click_text("k-means++")
        app.page.wait_for_url("**init_params=k-means**", timeout=TIMEOUT_MS)
        assert (app.wait_until_idle().get_query()["n_components"], app.get_query()["seed"]) == ("5", "3")
        expect(app.page.get_by_text("The server lost track of this page")).to_be_visible()
        assert not app.list_errors()
        app.close()


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (lambda app: app.click_text("Collapsed Gibbs"), "methods=gibbs,cgs"),
        (lambda app: app.sidebar.get_by_role("slider", name="Rows").press("ArrowRight"), "size=1000"),
        (lambda app: app.click_text("Example"), "example=faithful*n_components=2"),
        (lambda app: app.page.get_by_role("button", name="Pin this run").click(), "pinned=gibbs"),
        (lambda app: app.click_button("Run longer"), "longer_gibbs=1"),
        (lambda app: app.tab_panel.get_by_role("slider", name="Burn-in").press("ArrowRight"), "burn_in=0.25"),
        (lambda app: app.navigate_to("SVM"), "kernel=linear"),
    ],
    ids=["checkbox", "slider", "source", "button", "button in a tab", "slider in a tab", "page"],
)
def test_first_change_after_session_expiry_is_applied(app, action, expected):
    app.page.add_init_script(DROP_SESSION_ID_SCRIPT)
    expire_session(app.open_page(PAGE, max_iter=60).wait_until_idle().open_tab("Diagnostics"))
    with app.page.expect_event("load"):
        action(app)
    app.page.wait_for_url(f"**{expected}**")
    expect(app.wait_until_idle().page.get_by_text("was not used")).to_have_count(0)


def test_drawing_and_pending_stroke_survive_reload_and_session_expiry(app):
    app.page.add_init_script(DROP_SESSION_ID_SCRIPT)
    app.open_page(PAGE, source="draw").wait_until_idle()
    with app.expect_new_run():
        app.click_chart(0.8, 0.3)
    row_count = app.tab_panel.locator(".bs-figures dd").first
    expect(row_count).to_have_text("51")
    app.reload_page()
    expect(row_count).to_have_text("51")
    expire_session(app)
    with app.page.expect_event("load"):
        app.click_chart(0.8, 0.4)
    expect(row_count).to_have_text("52")


def test_pasted_text_and_clicked_word_survive_session_expiry(app):
    app.page.add_init_script(DROP_SESSION_ID_SCRIPT)
    field = app.open_page("lda", wait=False, source="paste").sidebar.get_by_role("textbox", name="Your documents")
    with app.expect_new_run():
        field.fill("apple pear plum\nriver lake sea\n" * 10)
        field.press("Control+Enter")
    with app.wait_until_idle().expect_new_run():
        app.fill_input("textbox", "Your stop words", "plum")
    app.wait_until_idle().seek_to(-1)
    expire_session(app)
    with app.page.expect_event("load"):
        app.player.get_by_role("button", name="lake", exact=True).first.click()
    expect(app.sidebar.get_by_role("textbox", name="Your stop words")).to_have_value("plum, lake")
    expect(app.player).to_contain_text("20 documents and 4 different words")


def test_tab_clicked_after_session_expiry_opens(app):
    app.page.add_init_script(DROP_SESSION_ID_SCRIPT)
    expire_session(app.open_page(PAGE))
    with app.page.expect_event("load"):
        app.page.get_by_role("tab", name="Maths").click()
    expect(app.tab_panel).to_contain_text("one iteration")


@pytest.mark.parametrize(("label", "expected"), [("Random", "init_params=random"), ("Pin this run", "pinned=gibbs")])
def test_names_survive_a_refit_after_session_expiry(app, label, expected):
    app.page.add_init_script(DROP_SESSION_ID_SCRIPT)
    app.open_page(PAGE, source="example", example="faithful", name_1="Short", name_2="Long").wait_until_idle()
    expect(app.player).to_contain_text("1. Short2. Long")
    expire_session(app.wait_until_idle().open_tab("Maths"))
    with app.page.expect_event("load"):
        app.click_text(label)
    app.page.wait_for_url(f"**{expected}**")
    expect(app.wait_until_idle().player).to_contain_text("1. Short2. Long")


def test_linked_names_stay_in_the_url_while_their_fit_runs(app):
    app.open_page(PAGE, size=200_000, methods="cgs", max_iter=20_000, name_1="Short")
    expect(app.player).to_have_attribute("data-done", "false")
    assert "data_seed" in app.get_query()  # the page has rewritten the URL
    assert app.get_query()["name_1"] == "Short"
