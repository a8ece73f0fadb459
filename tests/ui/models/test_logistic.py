"""The logistic regression page's results and frames, without a browser."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.base import clone

from bayes_core import LogisticRegression
from bayes_core.comparison import compute_fit_metrics
from bayes_core.data.dataset import Source
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.models.logistic.summary import WeightPair
from bayes_ui.app.page import Fit
from bayes_ui.rendering.blocks import Paragraph, Table
from bayes_ui.rendering.marks import Dots, Image, Line
from pages.logistic_regression import PAGE
from tests.support.pages import fit_page, plan_fits

METHODS = ("gibbs", "vi", "vi-full")
COEFFICIENT_TABLE = "Coefficients and odds ratios"


def fit_frame(frame, method="vi-full", **settings):
    source = Source("table", frame)
    dataset = LabelledRecipe(frame.columns[-1], tuple(frame.columns[:-1])).prepare(source)
    model = LogisticRegression(method, prior_variance=4.0, max_iter=400, random_state=0).fit(*dataset.training)
    return Fit(dataset, settings, model, np.flatnonzero(~dataset.held_out), np.arange(0))


def get_tables(fit):
    return {block.title: block.frame for block in PAGE.build_results(fit) if isinstance(block, Table)}


def make_loans():
    rng = np.random.default_rng(0)
    income, renting = rng.normal(50_000, 12_000, 4_000), rng.random(4_000) < 0.3
    late = 4 - income / 10_000 + 0.8 * renting + rng.logistic(size=4_000) > 0
    return pd.DataFrame(
        {"income": income, "home": np.where(renting, "rents", "owns"), "late": np.where(late, "yes", "no")}
    )


@pytest.mark.parametrize("method", METHODS)
def test_coefficients_are_in_original_units_against_the_reference_class(method):
    frame = make_loans()
    fit = fit_frame(frame, method)
    rows = frame.iloc[fit.fitted_rows]
    mle = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky")
    mle.fit(np.column_stack([rows.income, rows.home == "rents"]), rows.late)
    table = get_tables(fit)[COEFFICIENT_TABLE]
    assert list(table.Feature) == ["income", "home = rents (against owns)", "Intercept"]
    assert set(zip(table.Class, table.Against, strict=True)) == {("yes", "no")}
    assert (abs(table.Coefficient - [*mle.coef_[0], *mle.intercept_]) < 0.25 * table.Sd).all()
    np.testing.assert_allclose(table["97.5%"] - table["2.5%"], 3.92 * table.Sd, rtol=0.15)
    swapped = get_tables(replace(fit, settings={"reference": "yes"}))[COEFFICIENT_TABLE]
    np.testing.assert_allclose(swapped["Odds ratio 2.5%"], 1 / table["Odds ratio 97.5%"])


def test_comparison_and_traces_match_the_coefficient_table():
    fit = fit_page(PAGE.url_path, source="example", example="penguins", methods=("gibbs",), max_iter=400)["gibbs"]
    comparison_draws = compute_fit_metrics(fit.estimator, fit.dataset, np.arange(1.0, 401)).draws
    traces = fit.estimator.get_traces(fit.dataset.columns)
    for row in get_tables(fit)[COEFFICIENT_TABLE].itertuples():
        name = f"{row.Feature}: {row.Class} against {row.Against}"
        assert comparison_draws[name].mean() == pytest.approx(row.Coefficient)
        assert traces[name][fit.estimator.n_burn_in_draws :].std() == pytest.approx(row.Sd)


@pytest.mark.parametrize("basis", ["linear", "polynomial", "radial"])
def test_a_restored_fit_shows_the_same_results(basis):
    settings = {"source": "example", "example": "penguins", "basis": basis, "methods": METHODS, "max_iter": 40}
    for fit in fit_page(PAGE.url_path, **settings).values():
        model = clone(fit.estimator).restore(fit.estimator.snapshot())
        dataset = replace(fit.dataset.recipe.prepare(fit.dataset.source), held_out=fit.dataset.held_out)
        restored = get_tables(replace(fit, estimator=model, dataset=dataset))
        for title, frame in get_tables(fit).items():
            pd.testing.assert_frame_equal(restored[title], frame)


def test_diagnostics_name_the_classes():
    (fit,) = fit_page(PAGE.url_path, source="example", example="penguins", max_iter=20).values()
    assert "Body mass (g): Gentoo against Adelie" in fit.estimator.get_traces(fit.dataset.columns)


@pytest.mark.parametrize("generator", ["blobs", "moons", "circles", "xor"])
def test_default_features_fit_each_generator(generator):
    (fit,) = fit_page(PAGE.url_path, generator=generator).values()
    assert fit.estimator.score(*fit.dataset.testing) >= 0.85


@pytest.mark.parametrize("example", ["iris", "breast_cancer"])
def test_every_update_has_a_description_and_a_frame(example):
    fits = plan_fits(PAGE.url_path, {"source": "example", "example": example, "methods": METHODS, "max_iter": 30})
    for method, fit in fits.items():
        scene = PAGE.playback.build_scene(fit)
        states = list(
            fit.estimator.iterate(*fit.dataset.training, updates=True, watch=np.arange(len(fit.tracked_rows)))
        )
        assert {state.update for state in states[1:]} == set(PAGE.model.algorithms[method].updates)
        first, *_, last = (scene.build_frame(states[n], states[:n]) for n in (*range(6), len(states) - 1))
        assert len(last) == len(scene.panels) == 2
        assert sum(len(mark.x) for mark in last[0] if isinstance(mark, Dots)) == len(fit.dataset.X)
        assert isinstance(last[0][0], Image) and (last[0][0].pixels != first[0][0].pixels).any()
        assert sum(isinstance(mark, Line) and len(mark.x) > 0 for mark in last[0]) > 3


@pytest.mark.parametrize("method", ["vi", "vi-full"])
@pytest.mark.parametrize(("classes", "terms"), [([1, 1], [0, 2]), ([1, 2], [3, 3])])
def test_ellipse_contains_95_percent_of_q(classes, terms, method):
    model = fit_page(PAGE.url_path, source="example", example="iris", methods=(method,))[method].estimator
    pair = WeightPair(np.array(classes), np.array(terms))
    points = pair.project_weights(model.get_weight_draws(40_000))
    outline = pair.compute_ellipse(model.posterior_).T - points.mean(axis=0)
    distances = np.einsum("ni,ij,nj->n", outline, np.linalg.inv(np.cov(points.T)), outline)
    np.testing.assert_allclose(distances, 5.99, rtol=0.06)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a"] * 30 + ["b"] * 29 + ["rare"], "not tested: “rare”"), (["a", "b"] * 2, "No rows are held out")],
)
def test_results_report_classes_without_held_out_rows(labels, message):
    fit = fit_frame(pd.DataFrame({"x": np.arange(len(labels), dtype=float), "label": labels}))
    assert any(message in block.text for block in PAGE.build_results(fit) if isinstance(block, Paragraph))
    assert np.isfinite(get_tables(fit)[COEFFICIENT_TABLE].Coefficient).all()
    assert len(PAGE.playback.build_scene(fit).build_frame(fit.estimator._last_state, [])) == 2
