import numpy as np
from playwright.sync_api import expect

from bayes_core.data.text import planted_words


def test_tab_delimited_upload_with_phrase_and_groupings_reaches_the_report_and_saved_analysis(app):
    source = planted_words(n_documents=120, n_topics=2, concentration=0.01)
    labels = source.truth["labels"]
    frame = source.frame[["text"]].assign(year=2020 + (labels ^ (np.arange(120) % 10 == 0)))
    frame["outlet"] = np.array(["Post", "Times"])[labels]
    frame.loc[:19, "text"] += ". The White House."
    app.open_page("lda", n_documents=50, n_components=2, max_iter=50)
    with app.expect_new_run():
        app.upload_files({"news.txt": frame.to_csv(sep="\t", index=False).encode()})
    app.wait_until_idle().open_tab("Data")
    with app.expect_new_run():
        app.click_button("White House (20)")
    app.wait_until_idle().open_tab("Results").click_text("By group")
    app.click_button("Adjust for “outlet”")
    assert max(map(abs, app.read_column("Differences by year, adjusted for outlet", "Difference (points)"))) < 10
    app.select_option("Compare by", "outlet")
    app.page.keyboard.press("Escape")
    app.wait_until_idle().open_tab("Export")

    report = app.download_file("Download the report").decode()
    for expected in ("Topic shares by outlet", "Topic shares by year, adjusted for outlet", "phrases “White House”"):
        assert expected in report
    saved = app.download_file("Download the analysis file")
    app.open_page("saved", wait=False)
    app.page.locator("input[type=file]").set_input_files({"name": "a.bayescope", "mimeType": "a/b", "buffer": saved})
    expect(app.page.get_by_role("table", name="Topic shares by year, adjusted for outlet")).to_be_visible(
        timeout=60_000
    )


def test_split_control_changes_the_documents_of_a_file(app):
    texts = planted_words(n_documents=24, n_topics=2).frame["text"].tolist()
    app.open_page("lda", n_documents=50, max_iter=20)
    with app.expect_new_run():
        app.upload_files({"notes.txt": "\n".join([*texts[:12], "", *texts[12:]]).encode()})
    app.wait_until_idle().open_tab("Data")
    expect(app.tab_panel).to_contain_text("Each of the 24 paragraphs")
    expect(app.tab_panel).to_contain_text("notes.txt, paragraph")
    app.click_text("How the file is read")
    with app.expect_new_run():
        app.select_option("A document is", "The text between blank lines")
    expect(app.wait_until_idle().tab_panel).to_contain_text("Each of the 2 paragraphs")
