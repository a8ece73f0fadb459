from playwright.sync_api import expect

from tests.browser.driver import parse_number


def test_compare_shows_vi_underestimates_sd_for_overlapping_clusters(app):
    app.open_page("gaussian-mixture", methods="gibbs,vi", overlap=0.5).wait_until_idle().open_tab("Compare")
    expect(app.tab_panel).to_contain_text("is more sure than")
    gibbs, vi = app.read_table("Centre and width")
    assert parse_number(vi["Ratio of sds"]) < 0.8 < parse_number(gibbs["Ratio of sds"])
    app.page.get_by_role("combobox", name="Posterior of").scroll_into_view_if_needed()
    app.wait_until_idle().select_option("Posterior of", "Cluster 1: mean of x1")  # scrolling would close the list
    expect(app.tab_panel.locator(".xtitle")).to_have_text("Cluster 1: mean of x1")


def test_low_ess_is_flagged_until_chains_are_extended(app):
    app.open_page("poisson-mixture", methods="cgs", overlap=0, max_iter=100).wait_until_idle().open_tab("Diagnostics")
    expect(app.tab_panel).to_contain_text("it should be over 400")
    for _ in range(3):
        app.click_button("Run longer")
        app.wait_until_idle()
    expect(app.tab_panel).to_contain_text("The four chains agree")
    app.click_text("R-hat and ESS")
    assert {row["State"] for row in app.read_table("Every quantity, over all the chains")} == {"Healthy"}


def test_single_poisson_fails_predictive_check_and_passes_after_grid_search(app):
    app.open_page("poisson-mixture", methods="vi", clusters=3, overlap=0, n_components=1).wait_until_idle().open_tab(
        "Diagnostics"
    )
    app.click_text("Does the model fit?")
    expect(app.tab_panel).to_contain_text("The model misses something")
    with app.expect_new_run():
        app.page.get_by_role("button", name="Choose for me").click()
    expect(app.page.get_by_text("K = 3")).to_be_visible()
    expect(app.tab_panel).to_contain_text("look like yours")
