import io

import pandas as pd
from playwright.sync_api import expect

from tests.support.uploads import make_customers

PAGE = "logistic-regression"


def upload_frame(app, frame):
    with app.expect_new_run():
        app.upload_files({"customers.csv": frame.to_csv(index=False).encode()})
    return app.wait_until_idle()


def test_linked_race_survives_an_upload_whose_outcome_is_then_changed_in_results(app):
    upload_frame(
        app.open_page(PAGE, methods="gibbs,vi", max_iter=200), make_customers(300).rename(columns={"churn": "plan"})
    )
    assert app.get_query()["methods"] == "gibbs,vi"
    expect(app.page.get_by_text("Is “plan” the outcome?")).to_be_visible()
    with app.expect_new_run():
        app.select_option("Predict", "region")
    expect(app.tab_panel.get_by_text("Predicting “region” from 5 columns")).to_be_visible()
    expect(app.page.get_by_text("the outcome?")).to_have_count(0)


def test_linked_model_survives_an_upload_and_choose_for_me_replaces_it(app):
    upload_frame(app.open_page(PAGE, wait=False, source="upload", basis="linear"), make_customers())
    assert app.get_query()["basis"] == "linear"
    with app.expect_new_run():
        app.sidebar.get_by_role("button", name="Choose for me").click()
    expect(app.tab_panel.get_by_text("The model has a curve for")).to_be_visible()


def test_threshold_updates_the_table_and_the_export_without_a_refit(app):
    upload_frame(app.open_page(PAGE), make_customers(800))
    run_id, (_, recall) = app.run_id, app.read_column("Held-out rows by class", "Recall")
    button = app.tab_panel.get_by_role("button", name="Balance precision and recall")
    threshold = float(button.inner_text().split("(")[1].rstrip("%)")) / 100
    button.click()
    expect(app.tab_panel.get_by_text("a miss costs")).to_be_visible()
    assert app.read_column("Held-out rows by class", "Recall")[1] != recall
    assert app.run_id == run_id
    rows = pd.read_csv(io.BytesIO(app.open_tab("Export").download_file("Download the CSV")))
    assert ((rows["Predicted class"] == "yes") == (rows["Probability of yes"] >= threshold)).all()
