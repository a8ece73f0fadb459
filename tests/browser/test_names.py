"""A user's name stays attached to its component across refits."""

import io

import pandas as pd
from playwright.sync_api import expect

from bayes_core.data import text

K_LABEL = "Clusters to fit (K)"


def enter_names(app, component, names):
    app.wait_until_idle().click_text(f"Name the {component.lower()}s")
    for index, name in enumerate(names, 1):
        app.fill_input("textbox", f"{component} {index}", name)
        app.wait_until_idle()


def get_cluster_labels(app):
    return [row["Cluster"] for row in app.wait_until_idle().read_table("Cluster sizes")]


def get_sizes_by_name(app):
    return {row["Cluster"].partition(". ")[2]: row["Rows"] for row in app.wait_until_idle().read_table("Cluster sizes")}


def get_words_by_name(app):
    rows = app.wait_until_idle().read_table("Topics")
    return {
        row["Topic"].partition(". ")[2].removeprefix("(unstable) "): set(row["Likeliest words"].split(", "))
        for row in rows
    }


def open_named_faithful(app):
    app.open_page("gaussian-mixture", source="example", example="faithful")
    enter_names(app, "Cluster", ["Short", "Long"])
    return app


def test_names_of_the_best_start_survive_reinitialization_and_are_exported(app):
    app.open_page("gaussian-mixture", lesson="local-optimum").wait_until_idle()
    expect(app.tab_panel).to_contain_text("from the best start")
    enter_names(app, "Cluster", "ABCDEF")
    sizes = get_sizes_by_name(app)
    assert sorted(sizes) == list("ABCDEF")
    legend = app.player.locator(".panel.main .legend")
    expect(legend).to_contain_text(". A")
    expect(legend).to_contain_text("Cluster")  # the played run's merged cluster matches none of the six
    with app.expect_new_run():
        app.click_text("k-means++")
    assert get_sizes_by_name(app) == sizes
    expect(legend).not_to_contain_text("Cluster")
    rows = pd.read_csv(io.BytesIO(app.open_tab("Export").download_file("Download the CSV")))
    for label, count in rows["Cluster name"].value_counts().items():
        assert abs(count - int(sizes[label[-1]])) <= 1


def test_names_are_restored_with_their_clusters_and_skip_merged_clusters(app):
    open_named_faithful(app).move_slider(K_LABEL, -1)
    assert get_cluster_labels(app) == ["Cluster 1"]
    expect(app.tab_panel).to_contain_text("“Short” and “Long”")
    app.fill_input("textbox", "Cluster 1", "All")
    assert get_cluster_labels(app.move_slider(K_LABEL, 1)) == ["1. Short", "2. Long"]
    assert get_cluster_labels(app.move_slider(K_LABEL, -1)) == ["1. All"]


def test_the_legend_has_the_names_after_a_refit_whichever_tab_is_open(app):
    open_named_faithful(app).open_tab("Maths").click_text("Seed and iterations")
    with app.expect_new_run():
        app.fill_input("spinbutton", "Iterations", "100000")
    expect(app.player.locator(".panel.main .legend")).to_contain_text("1. Short2. Long")
    app.open_tab("Data")
    with app.expect_new_run():
        app.click_text("Variational inference")
    expect(app.player.locator("> .legend")).to_contain_text("1. Short2. Long")


def test_names_survive_other_data_another_page_and_a_reload_without_entering_the_url(app):
    open_named_faithful(app)
    with app.expect_new_run():
        app.click_text("Generate")
    assert get_cluster_labels(app) == [f"Cluster {index}" for index in (1, 2, 3, 4)]
    with app.expect_new_run():
        app.click_text("Example")
    for link in ("Poisson mixture", "Gaussian mixture"):
        with app.expect_new_run():
            app.navigate_to(link)
    assert get_cluster_labels(app) == ["1. Short", "2. Long"]
    assert "name_1=Short&name_2=Long" in app.page.url
    expect(app.reload_page().player).to_contain_text("1. Short2. Long")
    assert get_cluster_labels(app) == ["1. Short", "2. Long"]


def test_names_in_the_url_are_parsed_and_validated(app):
    app.open_page(
        "gaussian-mixture", source="example", example="faithful", name_1="x" * 61, name_2="Long"
    ).wait_until_idle()
    expect(app.player).to_contain_text("Cluster 12. Long")
    expect(app.page.get_by_text("“Cluster 1” was not used")).to_be_visible()
    assert "name_2=Long" in app.page.url
    assert "name_1" not in app.page.url


def test_topic_names_are_rematched_after_stop_word_changes(app):
    app.open_page("lda", methods="vi", n_components=8)
    with app.expect_new_run():
        app.upload_files({"answers.csv": text.japanese_survey().frame.to_csv(index=False).encode()})
    topic_count = len(app.wait_until_idle().read_table("Topics"))
    enter_names(app, "Topic", [f"T{index}" for index in range(topic_count)])
    before = get_words_by_name(app)
    stop_words = [row["Likeliest words"].split(", ")[0] for row in app.read_table("Topics")[:2]]
    with app.expect_new_run():
        app.fill_input("textbox", "Your stop words", ", ".join(stop_words))
    after = {name: words for name, words in get_words_by_name(app).items() if name}
    assert len(after) >= 3
    assert all(len(words & before[name]) >= 4 for name, words in after.items())
    with app.expect_new_run():
        app.fill_input("textbox", "Your stop words", "")
    assert get_words_by_name(app) == before
