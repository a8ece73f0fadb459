import io
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import PAGES, ROOT

IMAGE = "![x](/planted.png)"
TAG = "<img src=/planted.png onerror=alert(1)>"
MARKUP_STRINGS = [f"{IMAGE} **b** :smile: $x$", f"{TAG} <b>'q\"</b></script>", "=1+1 %{x} -> _i_"]


def build_markup_table():
    rng = np.random.default_rng(0)
    group = np.arange(120) % 3
    words = np.array([["river", "boat", "fish"], ["bank", "loan", "money"], ["goal", "team", "match"]])
    columns = {
        MARKUP_STRINGS[0]: rng.poisson(5 + 30 * group),
        MARKUP_STRINGS[1]: rng.poisson(60 - 25 * group),
        MARKUP_STRINGS[2]: np.array(MARKUP_STRINGS)[group],
        f"text {TAG}": [f"{' '.join(rng.choice(words[g], 14))} {TAG} {IMAGE}" for g in group],
    }
    return pd.DataFrame(columns).to_csv(index=False).encode()


def run_script(script, directory):
    (directory / "script.py").write_bytes(script)
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "script.py"], cwd=directory, env=environment, check=True, stdout=subprocess.DEVNULL)
    return (directory / "bayescope-results.csv").read_bytes()


def assert_no_injection(app):
    assert not [url for url in app.request_urls if "planted" in url]
    assert app.page.locator("img[src*=planted], a[href*=planted], [onerror]").count() == 0


@pytest.mark.parametrize("page_path", PAGES)
def test_uploaded_markup_is_escaped_and_every_export_matches_the_page(app, page_path, tmp_path):
    name, content = "**a** ![x](planted.png) 'q'.csv", build_markup_table()
    (tmp_path / name).write_bytes(content)
    app.open_page(page_path, max_iter=200)
    with app.expect_new_run():
        app.upload_files({name: content})
    app.wait_until_idle()
    for tab in ("Diagnostics", "Data"):
        app.open_tab(tab)
        assert_no_injection(app)
    expect(app.tab_panel).to_contain_text(name)
    assert list(app.read_table("The first")[0])[1:4] == MARKUP_STRINGS
    assert "planted" not in app.page.url
    assert "smile" not in app.page.url
    tables = app.open_tab("Results").tab_panel.get_by_role("table").all_inner_texts()
    tables = [text for text in tables if not text.startswith("Question")]  # a saved verdict is a paragraph

    app.open_tab("Export")
    rows, workbook = app.download_file("Download the CSV"), app.download_file("Download the Excel workbook")
    assert run_script(app.download_file("Download the script"), tmp_path) == rows
    original, sheets = (
        pd.read_csv(io.BytesIO(content)),
        pd.read_excel(io.BytesIO(workbook), sheet_name=None, engine="openpyxl"),
    )
    pd.testing.assert_frame_equal(next(iter(sheets.values())).iloc[:, :4], original)
    assert len(sheets) > 1
    (tmp_path / "report.html").write_bytes(app.download_file("Download the report"))
    analysis = app.download_file("Download the analysis file")
    assert_no_injection(app)

    app.open_page("saved", wait=False)
    app.page.locator("input[type=file]").set_input_files({"name": "a.bayescope", "mimeType": "a/b", "buffer": analysis})
    app.page.get_by_role("tab", name="Results").wait_for()
    assert app.wait_until_idle().tab_panel.get_by_role("table").all_inner_texts() == tables
    app.open_tab("Score a new file").tab_panel.locator("input[type=file]").set_input_files(tmp_path / name)
    scored, fitted = (pd.read_csv(io.BytesIO(csv)) for csv in (app.download_file("Download the CSV"), rows))
    pd.testing.assert_frame_equal(scored[fitted.columns.intersection(scored.columns)[:5]], fitted.iloc[:, :5])
    assert_no_injection(app)

    app.context.set_offline(True)
    app.page.goto((tmp_path / "report.html").as_uri())
    expect(app.page.get_by_role("heading", level=1)).to_contain_text(name)
    app.assert_frames_advance()
    assert app.page.locator(".chart .main-svg").count() > 0
    expect(app.page.locator("main")).to_contain_text(re.compile("We fitted .* using Bayescope"))
    assert_no_injection(app)


def test_column_names_and_cluster_names_appear_literally_in_widgets_and_charts(app):
    app.open_page("gaussian-mixture")
    with app.expect_new_run():
        app.upload_files({"a.csv": build_markup_table()})
    app.wait_until_idle().click_text("Name the clusters")
    field = app.page.get_by_role("textbox", name="Cluster 1")
    field.fill(MARKUP_STRINGS[1])
    field.press("Enter")
    app.wait_until_idle()
    expect(app.player.locator(".panel.main .xtitle")).to_have_text(MARKUP_STRINGS[0])
    expect(app.player.locator(".panel.main .ytitle")).to_have_text(MARKUP_STRINGS[1])
    expect(app.player.locator(".panel.main .legend")).to_contain_text(MARKUP_STRINGS[1])
    expect(app.sidebar).to_contain_text(MARKUP_STRINGS[0])
    assert app.read_table("Cluster sizes")[0]["Cluster"] == f"1. {MARKUP_STRINGS[1]}"
    expect(app.tab_panel.locator(".legendtext").first).to_have_text(f"1. {MARKUP_STRINGS[1]}")
    assert_no_injection(app)


def test_script_reproduces_the_extended_second_track_of_a_race(app, tmp_path):
    app.open_page("gaussian-mixture", methods="gibbs,cgs", max_iter=80, overlap=0.6, burn_in=0.5).wait_until_idle()
    app.open_tab("Diagnostics").tab_panel.get_by_text("Collapsed Gibbs", exact=True).click()
    app.wait_until_idle().click_button("Run longer")
    app.wait_until_idle().open_tab("Export")
    script = app.download_file("Download the script")
    assert b"run_longer" in script
    assert b"aligned_to" in script
    assert run_script(script, tmp_path) == app.download_file("Download the CSV")


def test_upload_is_shared_across_pages_but_not_across_sessions(app, browser):
    app.open_page("gaussian-mixture")
    with app.expect_new_run():
        app.upload_files({"mine.csv": build_markup_table()})
    with app.expect_new_run():
        app.page.get_by_role("link", name="Poisson mixture").click()
    with app.expect_new_run():
        app.click_text("Upload")
    expect(app.sidebar).to_contain_text("Using mine.csv")
    assert len(app.wait_until_idle().read_table("Cluster sizes")) > 1

    other_page = app.context.new_page()
    other_page.goto(app.page.url)
    expect(other_page.get_by_text("after a reload it has to be chosen again")).to_be_visible()
    expect(other_page.get_by_text("mine.csv")).to_have_count(0)


def test_a_name_follows_its_cluster_when_the_clusters_are_renumbered(app):
    rng = np.random.default_rng(1)
    values = np.concatenate([rng.normal(centre, 1, 60) for centre in (0, 12, 100)])
    app.open_page("gaussian-mixture")
    with app.expect_new_run():
        app.upload_files({"a.csv": pd.DataFrame({"size": values}).to_csv(index=False).encode()})
    slider = app.wait_until_idle().sidebar.get_by_role("slider", name=re.compile("Clusters to fit"))
    with app.expect_new_run():
        slider.press("ArrowLeft")
    assert len(app.wait_until_idle().read_table("Cluster sizes")) == 2
    app.click_text("Name the clusters")
    field = app.page.get_by_role("textbox", name="Cluster 2")
    field.fill("Giants")
    field.press("Enter")
    app.wait_until_idle()
    with app.expect_new_run():
        slider.press("ArrowRight")
    assert [row["Cluster"] for row in app.wait_until_idle().read_table("Cluster sizes")] == [
        "Cluster 1",
        "Cluster 2",
        "3. Giants",
    ]


def test_slow_export_can_be_cancelled_and_excel_cell_limit_is_reported(app):
    content = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (200_000, 2))).add_prefix("x")
    content = content.assign(**{f"note {index}": "text" for index in range(30)})
    app.open_page("gaussian-mixture", methods="vi", max_iter=10)
    with app.expect_new_run():
        app.upload_files({"wide.csv": content.to_csv(index=False).encode()})
    app.wait_until_idle().open_tab("Export").tab_panel.get_by_role("button", name="Make the Excel workbook").click()
    expect(app.tab_panel).to_contain_text("Writing the workbook")
    app.tab_panel.locator("[class*=st-key-waiting]", has_text="Writing the workbook").get_by_role("button").click()
    expect(app.tab_panel.get_by_role("button", name="Make the Excel workbook")).to_be_visible()
    app.tab_panel.get_by_role("button", name="Make the CSV").click()
    assert len(pd.read_csv(io.BytesIO(app.download_file("Download the CSV")))) == 200_000

    frame = pd.DataFrame({"size": np.arange(30) ** 1.5, "remark": ["short"] * 29 + ["long " * 8_000]})
    with app.expect_new_run():
        app.upload_files({"a.csv": frame.to_csv(index=False).encode()})
    app.wait_until_idle().open_tab("Export")
    expect(app.tab_panel).to_contain_text("Use the CSV instead, which keeps it whole")


def test_export_uses_latest_names_and_scored_file_encoding_can_be_overridden(app):
    app.open_page("gaussian-mixture", methods="vi").wait_until_idle().open_tab("Export")
    before = app.download_file("Download the CSV")
    assert app.wait_until_idle().download_file("Download the CSV") == before
    app.open_tab("Results").click_text("Name the clusters")
    field = app.page.get_by_role("textbox", name="Cluster 1")
    field.fill("Giants")
    field.press("Enter")
    assert b"Giants" in app.wait_until_idle().open_tab("Export").download_file("Download the CSV")

    analysis = app.download_file("Download the analysis file")
    app.open_page("saved", wait=False).page.locator("input[type=file]").set_input_files(
        {"name": "a.bayescope", "mimeType": "a/b", "buffer": analysis}
    )
    rows = pd.read_csv(io.BytesIO(before)).iloc[:9, :2].assign(fee="£5").to_csv(index=False).encode("cp1252")
    app.open_tab("Score a new file").tab_panel.locator("input[type=file]").set_input_files(
        {"name": "new.csv", "mimeType": "text/csv", "buffer": rows}
    )
    expect(app.tab_panel).to_contain_text("If that looks wrong, choose another encoding")
    app.click_text("How the file is read")
    app.select_option("Encoding", "Western European")
    assert (
        pd.read_csv(io.BytesIO(app.wait_until_idle().download_file("Download the CSV")))["fee"].tolist() == ["£5"] * 9
    )
