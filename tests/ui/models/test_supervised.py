"""What an upload gets on the classifier pages, without a browser."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayes_core.data.tables import read_source
from bayes_core.export import saved
from bayes_core.export.script import RESULTS_FILE, PostFitSteps
from bayes_core.runtime.progress import silent
from bayes_ui.export.exporter import AnalysisExporter, flatten_blocks
from bayes_ui.export.saved_page import restore_fit
from bayes_ui.forms.form import Form, FormState
from bayes_ui.rendering.blocks import Metrics, Notice, PageLink, Paragraph, Table
from pages import logistic_regression, svm
from tests.support.uploads import fill_upload_form, fit_upload, make_customers

LOGISTIC, SVM = logistic_regression.PAGE, svm.PAGE


def get_results(page, fit, form):
    blocks = list(flatten_blocks(page.build_results(fit), form))
    paragraphs = [block.paragraph if isinstance(block, Notice) else block for block in blocks]
    text = " ".join(block.text for block in paragraphs if isinstance(block, Paragraph))
    return blocks, text, {block.title: block.frame for block in blocks if isinstance(block, Table)}


@pytest.mark.parametrize("page", [LOGISTIC, SVM], ids=["logistic", "svm"])
def test_defaults_fit_every_row_find_the_rare_class_and_name_the_drivers(page):
    fit, form = fit_upload(page, make_customers())
    blocks, text, tables = get_results(page, fit, form)
    assert (fit.settings["label"], len(fit.dataset.rows)) == ("churn", 2_000)
    assert fit.settings.get("basis") == "additive" or fit.settings["kernel"] == "rbf"
    assert [fit.settings[key] for key in ("view", "across", "up")] == ["pair", "minutes", "calls"]
    assert "“minutes” (with “charge”) matters most" in text and "“calls” comes second" in text
    assert "Accuracy" not in next(block for block in blocks if isinstance(block, Metrics)).values
    assert tables["Held-out rows by class"].Recall[1] > 0.5


@pytest.mark.parametrize(("page", "threshold"), [(LOGISTIC, 10.0), (SVM, 0.8)], ids=["logistic", "svm"])
@pytest.mark.parametrize("rare_name", ["yes", "gone"])  # the second class, or the first
def test_threshold_reaches_the_table_the_rows_the_script_and_the_saved_file(
    page, threshold, rare_name, tmp_path, monkeypatch
):
    frame = make_customers(800).replace({"churn": {"yes": rare_name}})
    fit, form = fit_upload(page, frame, threshold=threshold)
    table, source = get_results(page, fit, form)[2]["Held-out rows by class"], fit.dataset.source
    session, diagnosis = SimpleNamespace(tracks=[SimpleNamespace(fit=fit)]), SimpleNamespace(verdict="")
    arguments, steps = {"content": source.content}, PostFitSteps()
    exporter = AnalysisExporter(page, read_source, arguments, session, 0, fit, diagnosis, steps, form.form_state)
    content = exporter.build_csv(silent)
    rows = pd.read_csv(io.BytesIO(content))
    is_flagged = rows["Predicted class"] == rare_name
    decision_values = rows.iloc[:, -1] * (1 if rare_name == "yes" else -1)
    scores = 100 * rows[f"Probability of {rare_name}"] if page is LOGISTIC else decision_values
    np.testing.assert_array_equal(is_flagged, scores >= threshold)
    assert table[f"Predicted {rare_name}"].sum() == is_flagged[fit.dataset.held_out].sum()

    monkeypatch.chdir(tmp_path)
    (tmp_path / source.name).write_bytes(source.content)
    exec(exporter.build_script(), {})
    assert (tmp_path / RESULTS_FILE).read_bytes() == content

    del form.values["threshold"]  # as on the Export tab
    analysis = saved.load(exporter.build_saved_file(silent, with_data=True))
    assert list(analysis.score(source)[1]["Predicted class"]) == list(rows["Predicted class"])
    saved_form = Form(FormState())
    restored = get_results(page, restore_fit(page, analysis, saved_form), saved_form)[2]
    pd.testing.assert_frame_equal(restored["Held-out rows by class"], table)


@pytest.mark.parametrize(("basis", "title"), [("linear", "Coefficients and odds ratios"), ("additive", "Odds ratios")])
def test_odds_ratios_are_per_meaningful_step(basis, title):
    rng = np.random.default_rng(0)
    income, age = rng.normal(50_000, 15_000, 4_000).round(), rng.normal(size=4_000)
    late = (50_000 - income) / 20_000 + (age**2 - 1) * (basis == "additive") + rng.logistic(size=4_000) > 0
    fit, form = fit_upload(LOGISTIC, pd.DataFrame({"income": income, "age": age, "outcome": late}), basis=basis)
    row = get_results(LOGISTIC, fit, form)[2][title].set_index("Feature").loc["income"]
    assert row["Step"] == "10,000"
    assert row["Odds ratio 2.5%"] < np.exp(-0.5) < row["Odds ratio 97.5%"] < 0.7


def test_no_odds_ratio_overflows_and_a_leak_is_named():
    frame = make_customers(600).assign(share=lambda rows: 1e-6 * (rows.churn == "yes"))
    fit, form = fit_upload(LOGISTIC, frame, basis="linear")
    _, text, tables = get_results(LOGISTIC, fit, form)
    assert not (tables["Coefficients and odds ratios"].filter(like="Odds ratio") > 1e6).any(axis=None)
    assert "can be read almost perfectly from “share”" in text


def get_notices(frame, **settings):
    source, form = fill_upload_form(LOGISTIC, frame, **settings)
    return list(LOGISTIC.preprocessing.build_notices(source, form.values))


def test_only_a_weak_guess_is_questioned():
    assert get_notices(make_customers(200)) == []
    frame = make_customers(200).rename(columns={"churn": "plan"}).assign(calls=lambda rows: rows.minutes % 7)
    (notice,) = get_notices(frame)
    assert notice.paragraph.text == "Is “plan” the outcome?"
    assert get_notices(frame, **notice.buttons[0].settings) == []


@pytest.mark.parametrize(("label", "url_path"), [("minutes", "linear-regression"), ("calls", "count-regression")])
def test_a_numeric_outcome_links_to_its_page(label, url_path):
    (notice,) = get_notices(make_customers(200), label=label)
    (link,) = notice.buttons
    assert isinstance(link, PageLink) and (link.url_path, link.settings["label"]) == (url_path, label)


@pytest.mark.parametrize("page", [LOGISTIC, SVM], ids=["logistic", "svm"])
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.0, 2.0, None, 4.0], "label": list("abab")},
        {"x": ["u", "v"] * 15, "same": 1.0, "label": list("abc") * 10},
        {"x": [1.0, None] * 15, "kind": [*"u" * 29, "v"], "label": ["yes", None, None] * 10},
    ],
)
def test_degenerate_uploads_have_results_and_a_chart(page, columns):
    fit, form = fit_upload(page, pd.DataFrame(columns), features=tuple(columns)[:-1])
    assert len(get_results(page, fit, form)[2]["Effects by importance"]) == len(columns) - 1
    assert page.playback.build_scene(fit).panels
