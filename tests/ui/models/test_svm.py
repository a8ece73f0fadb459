from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_core.data import class_data
from bayes_core.data.dataset import Source
from bayes_core.data.labelled import LabelledRecipe
from bayes_ui.app import plan
from bayes_ui.playback import serialization
from bayes_ui.rendering.blocks import Table
from bayes_ui.rendering.marks import Dots, Line
from pages.svm import PAGE
from tests.support.blocks import index_by_title
from tests.support.pages import fit_page, plan_fits


def render_frames(fit):
    tracked_rows = np.searchsorted(fit.fitted_rows, fit.tracked_rows)
    states = list(fit.estimator.iterate(*plan.get_fitted_data(fit), watch=tracked_rows))
    scene = PAGE.playback.build_scene(fit)
    return scene, states, [scene.build_frame(state, ()) for state in states]


def get_table(fit, title):
    return next(block.frame for block in PAGE.build_results(fit) if isinstance(block, Table) and block.title == title)


@pytest.mark.parametrize("method", ["qp", "smo"])
@pytest.mark.parametrize(
    "settings",
    [
        *({"generator": name} for name in PAGE.data.generators),
        *({"source": "example", "example": name} for name in PAGE.data.examples),
        {"kernel": "poly", "n_classes": 4},
        {"generator": "moons", "sweep_C": True},
        {"noise": 0.2, "sweep_C": True, "C": np.inf},
    ],
    ids=str,
)
def test_every_dataset_converges_and_renders(settings, method):
    fit = plan_fits("svm", {**settings, "methods": [method]})[method]
    _, states, frames = render_frames(fit)
    assert fit.estimator.converged_
    assert fit.estimator.score(*fit.dataset.testing) >= 0.75
    assert serialization.serialize_message(frames)
    n_hollow_markers = sum(len(mark.x) for mark in frames[-1][0] if isinstance(mark, Dots) and mark.hollow)
    assert n_hollow_markers == len(fit.estimator.support_) == len(get_table(fit, "Support vectors"))
    curve = PAGE.playback.build_curve(fit.settings)
    assert all(curve.caption(state) and curve.values(fit, state) for state in states)
    assert list(PAGE.build_maths(method, fit.settings))


@pytest.mark.parametrize("method", ["qp", "smo"])
def test_contours_match_decision_function(method):
    fit = plan_fits("svm", {"generator": "moons", "n_rows": 500, "methods": [method]})[method]
    _, _, frames = render_frames(fit)
    lines = {mark.colour: np.column_stack([mark.x, mark.y]) for mark in frames[-1][0] if isinstance(mark, Line)}
    recipe = fit.dataset.recipe
    for colour, level in {"ink": 0, 0: -1, 1: 1}.items():
        points = lines[colour][~np.isnan(lines[colour][:, 0])]
        values = fit.estimator.decision_function((points - recipe.centres) / recipe.scales)
        np.testing.assert_allclose(values, level, atol=0.02)


def test_kernel_qp_falls_back_to_smo_above_row_limit_with_note():
    fit = plan_fits("svm", {"generator": "moons", "n_rows": 5_000})["qp"]
    assert fit.estimator.method == "smo"
    assert "up to 2,000 rows" in PAGE.playback.build_scene(fit).note
    assert plan_fits("svm", {"n_rows": 5_000})["qp"].estimator.method == "qp"


def test_weights_and_support_vectors_use_original_units():
    fit = fit_page("svm", source="example", example="breast_cancer")["qp"]
    rows = fit.dataset.source.frame.iloc[:, :-1].to_numpy()
    *weights, intercept = get_table(fit, "Weights")["malignant against benign"]
    np.testing.assert_allclose(rows @ weights + intercept, fit.estimator.decision_function(fit.dataset.X), atol=1e-9)
    vectors = get_table(fit, "Support vectors")
    np.testing.assert_allclose(vectors.iloc[:, 4:], rows[vectors["Row"] - 1], atol=1e-9)
    assert vectors["Class"].tolist() == fit.dataset.source.frame["diagnosis"][vectors["Row"] - 1].tolist()


@pytest.mark.parametrize(
    "source",
    [
        class_data.drawn([(1, 1, 0), (2, 2, 3)]),
        Source("one feature", pd.DataFrame({"x": np.arange(30) / 7, "y": ["a"] * 14 + ["b"] * 15 + ["rare"]})),
        Source("words", pd.DataFrame({"Class": ["p", "q", "r"] * 9, "y": ["a", "b", "b"] * 9})),
        Source("constant", pd.DataFrame({"u": 1.5, "v": 2.5, "w": 0.5, "y": ["a", "b"] * 9})),
    ],
    ids=lambda source: source.name,
)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.filterwarnings("error")
def test_degenerate_tables_render_and_give_results(source, kernel):
    *features, label = source.frame.columns
    dataset = LabelledRecipe(label, tuple(features), reference=False).prepare(source)
    settings = {**plan_fits("svm", {"kernel": kernel})["qp"].settings, "view": "pca"}
    fit = plan.plan_fit(PAGE, dataset, settings, "qp", racing=False)
    scene, _, _ = render_frames(fit)
    assert fit.estimator.converged_
    assert all(axis.low < axis.high for axis in (scene.panels[0].x, scene.panels[0].y))
    assert len(get_table(fit, "Support vectors")) == len(fit.estimator.support_)


def test_search_grid_contains_only_valid_control_values():
    fit = plan_fits("svm", {"source": "example", "example": "wine", "kernel": "rbf"})["qp"]
    grid, controls = PAGE.model.build_search_grid(fit), {control.key: control for control in PAGE.model.controls}
    assert all(controls[key].validate(value) == value for key, values in grid.items() for value in values)
    assert grid["gamma"][0] < 1 / 13 < grid["gamma"][-1]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_restored_fit_gives_same_tables(kernel):
    fit = fit_page("svm", source="example", example="penguins", kernel=kernel)["qp"]
    restored = type(fit.estimator)(**fit.estimator.get_params()).restore(fit.estimator.snapshot())
    dataset = replace(fit.dataset.recipe.prepare(fit.dataset.source), held_out=fit.dataset.held_out)
    reopened = replace(fit, estimator=restored, dataset=dataset)
    for title in ("Margins", "Support vectors"):
        assert get_table(reopened, title).equals(get_table(fit, title))


def test_caption_formats_duality_gap_without_exponent():
    fit = plan_fits("svm", {})["qp"]
    captions = [PAGE.playback.build_curve(fit.settings).caption(state) for state in render_frames(fit)[1]]
    gaps = [caption.partition("gap ")[2] for caption in captions]
    assert gaps[-1] == "closed"
    assert float(gaps[0].replace(",", "")) > 100
    assert not any("e-" in gap or "e+" in gap for gap in gaps)


def test_confusion_matrix_is_translucent_and_matches_predictions():
    fit = fit_page("svm", noise=1.2)["qp"]
    cells, annotations = index_by_title(PAGE.build_results(fit))["Confusion matrix"].figure["data"]
    opacities = [float(colour.rstrip(")").split(",")[3]) for _, colour in cells["colorscale"]]
    assert opacities[0] < 0.1 < opacities[1] < 1
    X, y = fit.dataset.testing
    predicted = fit.estimator.predict(X)
    for column, row, text in zip(annotations["x"], annotations["y"], annotations["text"], strict=True):
        assert int(text) == np.sum((y == row) & (predicted == column))
