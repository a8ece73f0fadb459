"""The page's scenes and tabs, without a browser."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from bayes_core import BinomialBetaPoisson, InputError
from bayes_core.data.dataset import Source
from bayes_core.data.successes import SuccessRecipe
from bayes_core.models.binomial_beta_poisson import geometry
from bayes_ui.app import plan
from bayes_ui.rendering.blocks import Paragraph, Table
from pages.binomial_beta_poisson import PAGE
from tests.support.pages import fit_page, plan_fits

CASES = [
    {},
    {"rate": 0.01, "a": 0.1, "b": 0.1},
    {"rate": 5_000.0, "a": 100.0},
    {"generator": "counts"},
    {"generator": "counts", "size": 1, "rate": 1.0, "b": 0.1},
    {"source": "example"},
]


@pytest.mark.parametrize("method", PAGE.model.algorithms)
@pytest.mark.parametrize("settings", CASES)
def test_frames_are_finite_and_restored_tables_match(method, settings):
    fit = plan_fits(PAGE.url_path, {**settings, "methods": (method,), "max_iter": 6})[method]
    states = list(fit.estimator.iterate(*plan.get_fitted_data(fit), updates=True))
    scene = PAGE.playback.build_scene(fit)
    assert all(-np.inf < axis.low < axis.high < np.inf for panel in scene.panels for axis in (panel.x, panel.y))
    for state in states:
        assert state.update in {"", *PAGE.model.algorithms[method].updates}
        for marks in scene.build_frame(state, []):
            coordinates = [getattr(mark, name, 0) for mark in marks for name in ("x", "y", "x1", "y1")]
            assert all(np.isfinite(values).all() for values in coordinates)
    restored = replace(fit, estimator=clone(fit.estimator).restore(fit.estimator.snapshot()))
    tables = [
        [block.frame for block in PAGE.build_results(result) if isinstance(block, Table)] for result in (fit, restored)
    ]
    assert tables[0] and all(expected.equals(actual) for expected, actual in zip(*tables, strict=True))
    assert len(list(PAGE.model.build_prior_blocks(fit.dataset, fit.settings))) == 2


@pytest.mark.parametrize("method", ["gibbs", "cgs"])
@pytest.mark.parametrize("name", ["x", "n"])
def test_displayed_conditional_matches_sampled_values(method, name):
    fit, edges = BinomialBetaPoisson(method=method, max_iter=500, random_state=0), np.arange(-0.5, 60)
    z_scores = []
    for state in fit.iterate(updates=True):
        if state.update == name:
            masses, values = geometry.compute_count_masses(fit.model_, state, name, method, edges), np.arange(60)
            mean = masses @ values
            z_scores.append((getattr(state, name) - mean) / np.sqrt(masses @ (values - mean) ** 2))
    assert abs(np.mean(z_scores)) < 4 / np.sqrt(500)
    assert np.std(z_scores) == pytest.approx(1, abs=0.15)


def test_estimated_or_too_small_rate_shows_warning():
    def get_warnings(**settings):
        fit = fit_page(PAGE.url_path, source="example", max_iter=20, **settings)["gibbs"]
        return [
            block.text for block in PAGE.build_results(fit) if isinstance(block, Paragraph) and block.tone == "warning"
        ]

    assert "λ = 2 stands in" in get_warnings()[0]
    assert get_warnings(rate=3.0) == []
    assert "Raise λ" in get_warnings(rate=0.5)[0]


def test_empty_upload_raises_input_error():
    with pytest.raises(InputError):
        SuccessRecipe("").prepare(Source("empty.csv", pd.DataFrame({"x": []}), content=b"x\n"))
