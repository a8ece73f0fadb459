"""An upload on the mixture pages: its verdict, profile, second answer, choice of K, latent classes and exports."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from bayes_core.data.survey_data import survey_classes


def make_survey():
    frame = survey_classes(300, overlap=0).frame
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)


def upload_table(app, page_path, frame, **query):
    app.open_page(page_path, wait=False, source="upload", **query)
    with app.expect_new_run():
        app.upload_files({"mine.csv": frame.to_csv(index=False).encode()})
    app.wait_until_idle()


def test_upload_moves_to_latent_classes_and_exports_every_row(app):
    upload_table(app, "gaussian-mixture", make_survey(), max_iter=1_000)
    for text in ("300 of its 300 rows", "Converged?", "Reproduced?", "Model fits?", "Typical rows"):
        expect(app.page.get_by_text(text).first).to_be_visible()
    assert app.read_table("Cluster profile")[0]["All rows"] == "300"
    with app.expect_new_run():
        app.click_button("Cluster by them too")
    app.wait_until_idle()
    assert "/latent-class" in app.page.url
    expect(app.page.get_by_text("This fit has converged.")).to_be_visible()
    app.click_text("Name the clusters")
    app.fill_input("textbox", "Cluster 1", "Young")
    with app.expect_new_run():
        app.click_text("Collapsed Gibbs")
    app.wait_until_idle()
    assert "1. Young" in app.read_table("Cluster profile")[0]
    app.open_tab("Compare")
    app.wait_until_idle()
    app.open_tab("Export")
    app.wait_until_idle()
    rows = pd.read_csv(io.BytesIO(app.download_file("Download the CSV")))
    assert rows["Cluster"].notna().sum() == 300
    assert "1. Young" in set(rows["Cluster name"])


def test_collapsed_gibbs_offers_the_textbook_model(app):
    upload_table(app, "poisson-mixture", make_survey()[["Visits", "Age"]], max_iter=200, methods="gibbs,cgs")
    expect(app.page.get_by_text("applies only to the textbook model")).to_be_visible()
    with app.expect_new_run():
        app.click_button("Use the textbook model")
    app.wait_until_idle()
    expect(app.page.get_by_text("applies only to the textbook model")).to_have_count(0)
    expect(app.page.get_by_text("The counts of a cluster are Poisson.")).to_be_visible()


def test_two_answers_lead_to_a_stable_k(app):
    rng = np.random.default_rng(0)
    corners = pd.DataFrame(
        8 * np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (60, 1)) + rng.standard_normal((240, 2)), columns=["a", "b"]
    )
    upload_table(app, "gaussian-mixture", corners, n_components=2, max_iter=1_500, covariance_type="tied")
    expect(app.page.get_by_role("heading", name="A second answer")).to_be_visible()
    sentence = app.page.get_by_text("compared with the rest").last.inner_text()
    with app.expect_new_run():
        app.click_button("Switch to it")
    app.wait_until_idle()
    expect(app.page.get_by_text(sentence)).to_have_count(0)
    with app.expect_new_run():
        app.click_button("Look for a stable K")
    app.wait_until_idle()
    assert app.get_query()["n_components"] == "4"
    assert {"Held-out score", "Stability", "Separation", "Smallest cluster"} <= app.read_table("Each choice")[0].keys()
    expect(app.page.get_by_text("This fit has converged.")).to_be_visible()
