import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect


def read_cluster_sizes(app):
    return [rows for rows in app.read_column("Cluster sizes", "Rows") if rows]


def upload_table(app, table):
    app.upload_files({"mine.csv": pd.DataFrame(table).to_csv(index=False).encode()})


@pytest.mark.parametrize("page_path", ["gaussian-mixture", "poisson-mixture"])
def test_a_run_plays_pauses_scrubs_and_changes_algorithm(app, page_path):
    app.open_page(page_path).wait_until_idle().assert_frames_advance()
    app.click_button("Pause")
    paused_position = app.position
    app.page.wait_for_timeout(500)
    assert app.position == paused_position
    app.seek_to(0)
    initial_image = app.get_canvas_image()
    app.seek_to(-1)
    assert app.get_canvas_image() != initial_image
    expect(app.player).to_contain_text("log joint")
    gibbs_weights = app.read_column("Cluster sizes", "Weight")

    with app.expect_new_run():
        app.click_text("Variational inference")
    with app.expect_new_run():
        app.click_text("Gibbs sampling")
    expect(app.player).to_contain_text("ELBO")
    assert app.read_column("Cluster sizes", "Weight") == pytest.approx(gibbs_weights, abs=0.01)


def test_upload_recovers_clusters_in_original_units(app):
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat([0, 1, 2], [150, 100, 50]))
    table = pd.DataFrame(
        {
            "id": np.arange(1, 301),
            "年収": rng.normal(np.array([3e6, 6e6, 9e6])[group], 3e5).round(),
            "**ratio**": rng.normal(np.array([0.002, 0.008, 0.004])[group], 3e-4),
        }
    )
    table.loc[np.flatnonzero(group == 0)[:2], "年収"] = np.nan
    app.open_page("gaussian-mixture", skewed="")
    with app.expect_new_run():
        upload_table(app, table)
    assert read_cluster_sizes(app) == [150, 100, 50]
    assert [row["Column"] for row in app.read_table("Cluster parameters")] == ["年収", "**ratio**"] * 3
    expected = table.groupby(group).mean().iloc[:, 1:].to_numpy().ravel()
    assert app.read_column("Cluster parameters", "Mean") == pytest.approx(expected, rel=0.005)
    expect(app.tab_panel).to_contain_text("300 of its 300 rows")

    app.click_text("Name the clusters")
    app.page.get_by_role("textbox", name="Cluster 3").fill("<b>well off")
    app.page.keyboard.press("Enter")
    expect(app.player).to_contain_text("3. <b>well off")
    assert app.wait_until_idle().read_table("Cluster sizes")[2]["Cluster"] == "3. <b>well off"


def test_upload_recovers_poisson_rates(app):
    rng = np.random.default_rng(0)
    groups = [rng.poisson(rate, size) for rate, size in [(2, 300), (25, 200), (80, 100)]]
    app.open_page("poisson-mixture")
    with app.expect_new_run():
        upload_table(app, {"id": np.arange(1, 601), "calls": rng.permutation(np.concatenate(groups))})
    assert app.read_column("Cluster parameters", "Rate") == pytest.approx([group.mean() for group in groups], rel=0.01)


def test_negative_count_error_names_column_and_row(app):
    app.open_page("poisson-mixture")
    upload_table(app, {"calls": [4, 0, 7, -3, 2, 5, 5, 1]})
    message = app.page.get_by_text("calls").filter(has_text="row 5").filter(has_text="negative")
    expect(message.first).to_be_visible()
    expect(app.sidebar).to_contain_text("mine.csv")


def test_drawn_points_become_a_cluster_and_undo_removes_them(app):
    app.open_page("gaussian-mixture", source="draw")
    before = read_cluster_sizes(app)
    assert len(before) == 2
    app.click_button("Spray")
    with app.expect_new_run():
        app.drag_on_chart((0.8, 0.3), (0.85, 0.4), step_count=25)
    assert read_cluster_sizes(app)[:-1] == before
    assert app.read_column("Cluster parameters", "Mean")[-2] > 4
    with app.expect_new_run():
        app.click_button("Undo")
    assert read_cluster_sizes(app) == before


def test_drawn_histogram_mode_becomes_a_cluster(app):
    app.open_page("poisson-mixture", source="draw")
    assert len(read_cluster_sizes(app)) == 2
    with app.expect_new_run():
        app.drag_on_chart((0.8, 0.6), (0.95, 0.6), step_count=20)
    rates = app.read_column("Cluster parameters", "Rate")
    assert len(rates) == 3
    assert 30 < rates[-1] < 40
