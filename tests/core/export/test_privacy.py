"""A saved analysis labelled "no rows" contains no training row, either raw or standardized."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from bayes_core.data.tables import read_source
from bayes_core.export import saved
from bayes_ui.app import plan
from bayes_ui.export.exporter import AnalysisExporter
from bayes_ui.forms.form import Form, FormState
from tests.support.pages import load_page

ROW_COUNT = 90


def build_table(has_outlier):
    rng, group = np.random.default_rng(0), np.arange(ROW_COUNT) % 2
    frame = pd.DataFrame({f"x{n}": rng.normal(50 + 30 * group, 4).round(4) for n in range(2)})
    counts = {f"n{n}": rng.poisson(1_000 + 3_000 * group) for n in range(2)}
    words = np.array([["river", "boat", "fish"], ["bank", "loan", "money"]])
    frame = frame.assign(
        **counts, label=np.where(group, "high", "low"), author=[f"Secret{n % 9}" for n in range(ROW_COUNT)]
    )
    frame["text"] = [f"{' '.join(rng.choice(words[g], 12))} of the {n} hidden" for n, g in enumerate(group)]
    if has_outlier:
        frame.loc[7, ["x0", "x1", "n0", "n1"]] = 913.5791, -824.6802, 91_357, 82_468
    return frame


def save_without_data(url_path, frame, method, settings):
    page, form = load_page(url_path), Form(FormState())
    source = read_source(frame.to_csv(index=False).encode(), "table.csv")
    form.form_state.queue_changes(settings | {"max_iter": 200})
    form.use_data("table", {}, public=False)
    form.values["source"] = "upload"
    for control in (
        *page.preprocessing.build_controls(source),
        *page.model.controls,
        *plan.build_algorithm_controls(page),
    ):
        form.resolve_value(control)
    assert not form.warnings
    assert not form.form_state.pending
    dataset = page.preprocessing.build_recipe(source, form.values).prepare(source)
    for control in page.playback.build_view_controls(dataset, form.values) if page.playback.build_view_controls else ():
        form.resolve_value(control)
    fit = plan.plan_fit(page, dataset, form.values, method, racing=False)
    fit.estimator.fit(*plan.get_fitted_data(fit))
    diagnosis = type("Diagnosis", (), {"verdict": ""})
    exporter = AnalysisExporter(page, read_source, {}, None, 0, fit, diagnosis, None, form.form_state)
    return exporter.build_saved_file(lambda *_: None, with_data=False), fit


def contains_rows(content, fit):
    """Return whether any array or table contains a training row's values consecutively, or any private text."""
    X = fit.dataset.X[fit.fitted_rows]
    variants = [] if hasattr(X, "toarray") else [X, (X - X.mean(axis=0)) / X.std(axis=0)]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    tables = [pd.read_parquet(io.BytesIO(member)) for name, member in members.items() if name.endswith(".parquet")]
    text = members["analysis.json"].decode() + "".join(table.to_csv() for table in tables)
    arrays = [np.load(io.BytesIO(member)) for name, member in members.items() if name.endswith(".npy")]
    arrays += [table.select_dtypes("number").to_numpy() for table in tables]
    values = np.concatenate([array.ravel() for array in arrays if array.dtype.kind in "fiu"])
    for rows in variants:
        windows = np.lib.stride_tricks.sliding_window_view(values, rows.shape[1])
        if any(np.isclose(windows, row, rtol=1e-9, atol=0).all(axis=1).any() for row in rows):
            return True
    return "Secret" in text or "of the" in text


MEASUREMENTS, COUNTS, FEATURES = (
    {"columns": ("x0", "x1")},
    {"columns": ("n0", "n1")},
    {"features": ("x0", "x1"), "label": "label"},
)
TEXTBOOK_MEASUREMENTS = MEASUREMENTS | {
    "covariance_type": "full",
    "tail_degrees_of_freedom": None,
    "init_params": "k-means++",
    "skewed": (),
}
TEXTBOOK_COUNTS = COUNTS | {"family": "poisson", "zero_inflated": False, "init_params": "k-means++"}


@pytest.mark.parametrize(
    ("url_path", "method", "settings"),
    [
        *(("gaussian-mixture", method, MEASUREMENTS | {"n_components": 2}) for method in ("gibbs", "vi")),
        *(
            ("gaussian-mixture", method, TEXTBOOK_MEASUREMENTS | {"n_components": 2})
            for method in ("gibbs", "cgs", "vi")
        ),
        *(("latent-class", method, MEASUREMENTS | {"n_components": 2}) for method in ("gibbs", "cgs", "vi")),
        *(("poisson-mixture", method, COUNTS | {"n_components": 2}) for method in ("gibbs", "vi")),
        ("gaussian-mixture", "vi", MEASUREMENTS | {"n_components": 5}),
        *(("poisson-mixture", method, TEXTBOOK_COUNTS | {"n_components": 2}) for method in ("gibbs", "cgs", "vi")),
        *(("lda", method, {"n_components": 2}) for method in ("gibbs", "cgs", "vi")),
        *(("logistic-regression", method, FEATURES) for method in ("vi", "vi-full", "gibbs")),
        ("linear-regression", "vi", FEATURES | {"label": "n0"}),
        ("count-regression", "gibbs", FEATURES | {"label": "n0"}),
        *(("svm", method, FEATURES | {"kernel": "linear"}) for method in ("qp", "smo")),
        ("binomial-beta-poisson", "vi", {"column": "n0"}),
    ],
)
def test_file_without_data_contains_no_rows_and_scores_identically(url_path, method, settings):
    content, fit = save_without_data(url_path, build_table(has_outlier=False), method, settings)
    analysis = saved.load(content)
    assert analysis.contents == "no rows"
    assert not contains_rows(content, fit)
    expected = fit.estimator.row_results(fit.dataset.X, analysis.names)
    pd.testing.assert_frame_equal(analysis.score(fit.dataset.source)[1], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("url_path", "method", "settings"),
    [
        *(("gaussian-mixture", method, TEXTBOOK_MEASUREMENTS) for method in ("gibbs", "cgs", "vi")),
        ("poisson-mixture", "gibbs", TEXTBOOK_COUNTS),
        ("poisson-mixture", "gibbs", COUNTS),
        ("logistic-regression", "vi", FEATURES | {"basis": "radial"}),
        ("svm", "smo", FEATURES | {"kernel": "rbf"}),
    ],
)
def test_model_that_stores_rows_is_labelled_some_rows(url_path, method, settings):
    content, fit = save_without_data(url_path, build_table(has_outlier=True), method, settings)
    assert contains_rows(content, fit)
    assert fit.estimator.snapshot_holds_rows
    assert saved.load(content).contents == "some rows"
