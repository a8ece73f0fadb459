"""How a file was read is shown and corrected on the page, and a failed upload changes nothing."""

import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect


def test_ambiguous_decimal_mark_is_resolved_and_column_is_log_transformed(app):
    rng = np.random.default_rng(0)
    rows = [f"{index:05d};{value:.3f}".replace(".", ",") for index, value in enumerate(rng.uniform(1, 9, 80))]
    app.open_page("gaussian-mixture")
    app.upload_files({"Umsatz.csv": "\n".join(["Umsätze im März", "", "id;Größe", *rows]).encode("cp1252")})
    expect(app.page.get_by_text("Column “Größe”, row 4").first).to_be_visible()

    app.page.get_by_role("button", name=re.compile(r"It means \d\.")).click()
    expect(app.player).to_be_visible()
    app.wait_until_idle().open_tab("Data")
    column_types = {row["Column"]: row["Read as"] for row in app.read_table("How each column is read")}
    assert column_types == {"id": "IDs", "Größe": "Numbers"}

    if not app.page.get_by_role("combobox", name="Take logs of").is_visible():
        app.click_text("How the file is read")
    with app.expect_new_run():
        app.select_option("Take logs of", "Größe")
    app.wait_until_idle()
    expect(app.sidebar.get_by_text("log(Größe)", exact=True)).to_be_visible()


def build_survey():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(1, 61), "age": rng.integers(18, 80, 60), "pay": rng.normal(400, 50, 60).round(1)})
    frame.loc[[4, 9], "age"] = 999
    frame.loc[20, "pay"] = np.nan
    return f"Staff survey\n{frame.to_csv(index=False)}Source: personnel\n".encode()


def get_notice(app, text):
    return app.page.locator("[class*=st-key-notice-]", has_text=text).locator("visible=true")


def open_upload(app, page_path, files, **settings):
    app.open_page(page_path, max_iter=100, **settings)
    with app.expect_new_run():
        app.upload_files(files)
    return app.wait_until_idle()


def name_first_component(app, component, name):
    app.click_text(f"Name the {component.lower()}s")
    field = app.page.get_by_role("textbox", name=f"{component} 1", exact=True)
    field.fill(name)
    field.press("Enter")
    app.wait_until_idle()


def test_results_lists_exclusions_with_undo_buttons(app):
    open_upload(app, "gaussian-mixture", {"staff.csv": build_survey()}, keep_missing="off")
    expect(app.tab_panel).to_contain_text("59 of its 60 rows of data, and 2 of its 3 columns")
    expect(app.tab_panel.locator(".bs-good")).to_have_count(0)
    for text, usage in [
        ("“age” has 999 in rows 7 and 12", "57 of its 60 rows"),
        ("Not used (IDs): “id”", "3 of its 3 columns"),
        ("No value in “pay”: 1 row left out (row 23)", "58 of its 60 rows"),
        ("You set “999” to be missing", "60 of its 60 rows"),
    ]:
        with app.expect_new_run():
            get_notice(app, text).get_by_role("button").click()
        expect(app.wait_until_idle().tab_panel).to_contain_text(usage)
    expect(get_notice(app, "Row 63 (“Source: personnel”) is skipped")).to_be_visible()


def test_any_row_and_column_can_be_corrected_in_the_data_tab(app):
    open_upload(app, "gaussian-mixture", {"staff.csv": build_survey()}, keep_missing="off").open_tab("Data")
    field = app.page.get_by_role("spinbutton", name="Row", exact=True)
    field.fill("30")
    field.press("Enter")
    with app.expect_new_run():
        app.wait_until_idle().select_option("Role of row 30", "Note")
    roles = {row["Row"]: row["Role"] for row in app.wait_until_idle().read_table("The file, row by row")}
    assert [roles[row] for row in ("1", "2", "29", "30", "63")] == ["Title", "Header", "Data", "Note", "Note"]
    app.select_option("Column to correct", "age")
    with app.expect_new_run():
        app.wait_until_idle().select_option("Read as", "Categories")
    assert app.wait_until_idle().read_table("How each column is read")[1]["Read as"] == "Categories"
    exported = pd.read_csv(io.BytesIO(app.open_tab("Export").download_file("Download the CSV")))
    assert exported.loc[exported["Cluster"].isna(), "id"].tolist() == [21, 28]


def test_a_frequency_table_is_fitted_by_its_values(app):
    open_upload(
        app,
        "poisson-mixture",
        {"a.csv": b"goals,freq\n" + b"".join(b"%d,%d\n" % (n, 60 - 5 * n) for n in range(11))},
    )
    expect(get_notice(app, "385 cases in all")).to_be_visible()
    assert {row["Column"] for row in app.read_table("Cluster parameters")} == {"goals"}


def test_failed_upload_changes_nothing_and_previous_file_is_restored(app):
    open_upload(app, "gaussian-mixture", {"staff.csv": build_survey()}, keep_missing="off")
    with app.expect_new_run():
        get_notice(app, "“age” has 999").get_by_role("button").click()
    name_first_component(app.wait_until_idle(), "Cluster", "Juniors")
    run_id = app.run_id
    assert "Juniors" not in app.page.url
    app.upload_files({"empty.csv": b""})
    expect(app.page.get_by_role("alert")).to_contain_text("empty.csv is empty")
    assert app.wait_until_idle().run_id == run_id

    app.upload_files({"one.csv": b"x,y\n1.5,2\n"})
    expect(app.page.get_by_role("alert")).to_contain_text("only one row")
    app.sidebar.get_by_role("button", name="Go back to staff.csv").click()
    expect(app.tab_panel).to_contain_text("57 of its 60 rows")
    assert app.wait_until_idle().read_table("Cluster sizes")[0]["Cluster"] == "1. Juniors"


def test_text_files_keep_stop_words_and_names_and_score_pasted_text(app):
    rng = np.random.default_rng(0)
    themes = [["river", "boat", "fish", "water"], ["bank", "loan", "money", "credit"]]
    files = {f"{n}.txt": " ".join(rng.choice(themes[n % 2], 30)).encode() for n in range(25)}
    last_file = dict([files.popitem()])
    open_upload(app, "lda", files)
    with app.expect_new_run():
        app.sidebar.get_by_role("textbox", name="Your stop words").fill("water")
        app.page.keyboard.press("Enter")
    name_first_component(app.wait_until_idle(), "Topic", "Largest")
    with app.expect_new_run():
        app.upload_files(last_file)
    expect(app.wait_until_idle().tab_panel).to_contain_text("25 text files")
    expect(app.sidebar.get_by_role("textbox", name="Your stop words")).to_have_value("water")
    assert any("Largest" in row["Topic"] for row in app.read_table("Topics"))

    analysis = app.open_tab("Export").download_file("Download the analysis file")
    app.navigate_to("Open saved")
    uploader = app.page.get_by_test_id("stMain").locator("input[type=file]")
    uploader.set_input_files({"name": "a.bayescope", "mimeType": "a/b", "buffer": analysis})
    app.open_tab("Score a new file").tab_panel.get_by_text("Paste", exact=True).click()
    app.page.get_by_role("textbox", name="Your documents").fill("boat fish\nzebra")
    app.page.keyboard.press("Control+Enter")
    scored = app.read_table("Results for the first 2")
    assert [(row["text"], bool(row["Main topic"])) for row in scored] == [("boat fish", True), ("zebra", False)]


def test_opened_analysis_survives_navigation_and_invalid_files_and_maps_a_renamed_column(app):
    analysis = (
        open_upload(app, "gaussian-mixture", {"staff.csv": build_survey()})
        .open_tab("Export")
        .download_file("Download the analysis file")
    )
    app.navigate_to("Open saved")
    uploader = app.page.get_by_test_id("stMain").locator("input[type=file]")
    uploader.set_input_files({"name": "a.bayescope", "mimeType": "a/b", "buffer": analysis})
    app.open_tab("Score a new file")
    uploader.last.set_input_files({"name": "new.csv", "mimeType": "a/b", "buffer": b"age,wage\n30,410.5\nold,390\n"})
    app.click_button("Use “wage”")
    assert [row["Left out because"] for row in app.read_table("Results for the first 2")] == [
        "",
        "The value in “age” is not a number",
    ]

    app.page.get_by_role("link", name="Home").click()
    app.navigate_to("Open saved")
    expect(app.page.get_by_text("Using a.bayescope, from earlier.")).to_be_visible()
    uploader.first.set_input_files({"name": "b.bayescope", "mimeType": "a/b", "buffer": b"damaged"})
    expect(app.page.get_by_role("alert")).to_contain_text("a.bayescope is still in use")
    assert app.open_tab("Score a new file").read_table("Results for the first 2")[0]["pay"] == "410.5"
