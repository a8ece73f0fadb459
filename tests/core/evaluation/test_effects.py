"""Importance, effect curves, collinear groups, rankings and residual checks, against known answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from bayes_core import LogisticRegression
from bayes_core.data.dataset import Source
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.evaluation.collinearity import find_collinear_groups
from bayes_core.evaluation.decisions import Ranking, find_class_of_interest
from bayes_core.evaluation.effects import Explainer, find_meaningful_step
from bayes_core.evaluation.leakage import reveals_class
from bayes_core.predictive import judge_check


def prepare(columns):
    frame = pd.DataFrame(columns)
    return LabelledRecipe("y", tuple(frame.columns[:-1]), outcome="number").prepare(Source("table", frame))


def test_importance_and_effects_of_a_known_function():
    rng = np.random.default_rng(0)
    minutes, age, is_plus = rng.normal(100, 10, 5_000), rng.normal(0, 1, 5_000), rng.random(5_000) < 0.3
    columns = {"minutes": minutes, "charge": 2 * minutes, "age": age, "plan": np.where(is_plus, "plus", "basic")}
    dataset = prepare(columns | {"unused": rng.random(5_000), "y": 0.3 * minutes + age**2 + is_plus})

    def predict(X):  # the duplicates share the effect, as they do under a prior
        X = dataset.recipe.to_original_units(X)
        return (0.15 * X[:, 0] + 0.075 * X[:, 1] + X[:, 2] ** 2 + X[:, 3])[None]

    explainer = Explainer(dataset, lambda X, y: -((y - predict(X)[0]) ** 2))
    # Shuffling an additive term raises the squared error by twice its variance.
    expected = {("minutes", "charge"): 18, ("age",): 4, ("plan",): 0.42, ("unused",): 0}
    assert [driver.features for driver in explainer.drivers] == list(expected)
    for driver in explainer.drivers:
        assert abs(driver.importance.value - expected[driver.features]) <= 4 * driver.importance.error + 1e-12
        assert driver.is_clear == bool(expected[driver.features])
    line, curve, plan = (explainer.compute_effect(name, predict) for name in ("minutes", "age", "plan"))
    np.testing.assert_allclose(np.diff(line.draws[0]) / np.diff(line.values), 0.3)
    np.testing.assert_allclose(np.diff(curve.draws[0]), np.diff(curve.values**2), atol=1e-9)
    assert line.find_turning_point() is None and abs(curve.values[curve.find_turning_point()]) < 0.15
    assert curve.change_draws[0] ** 2 > 9  # the 10% and 90% quantiles would show no change
    assert plan.categories == ("basic", "plus") and plan.change_draws[0] == pytest.approx(1)


def test_collinear_groups_include_totals_and_recoded_categories():
    rng = np.random.default_rng(0)
    a, b, c, d = rng.normal(size=(4, 500))
    level = rng.integers(4, size=500)
    columns = {"a": a, "b": b, "c": c, "total": a + b + c, "d": d, "related": d + rng.normal(size=500)}
    dataset = prepare(columns | {"level": level, "grade": np.array(list("wxyz"))[level], "constant": 1.0, "y": a})
    expected = [("a", "b", "c", "total"), ("d",), ("related",), ("level", "grade"), ("constant",)]
    assert find_collinear_groups(dataset.recipe, dataset.X) == expected


@pytest.mark.parametrize(
    ("values", "expected"), [([2e4, 5e4, 9e4], 1e4), ([0, 0, 0, 1], 1), ([0.01, 0.05, 0.09], 0.01)]
)
def test_meaningful_step(values, expected):
    assert find_meaningful_step(np.array(values, dtype=float)) == pytest.approx(expected)


def test_ranking_with_ties_matches_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.random(500) < 0.1
    scores = (y + rng.normal(size=500)).round(1)
    ranking = Ranking.from_scores(y, scores)
    assert ranking.average_precision == pytest.approx(metrics.average_precision_score(y, scores))
    best = max(metrics.f1_score(y, scores >= threshold) for threshold in np.unique(scores))
    assert metrics.f1_score(y, scores >= ranking.find_best_threshold()) == pytest.approx(best)
    assert ranking.compute_gain(np.mean(scores >= 1)) == pytest.approx(metrics.recall_score(y, scores >= 1))
    assert Ranking.from_scores(y, np.zeros(500)).compute_gain(0.1) == pytest.approx(0.1)
    assert (find_class_of_interest(y.astype(int)), find_class_of_interest(1 - y)) == (1, 0)


def test_a_column_that_is_blank_unless_the_outcome_occurred_is_a_leak():
    rng = np.random.default_rng(0)
    y, noise = rng.random(500) < 0.2, rng.normal(size=500)
    assert reveals_class(np.where(y, noise, np.nan), y, False)
    assert not reveals_class(noise + 2 * y, y, False)


@pytest.mark.parametrize(
    ("pattern", "title", "cause"),
    [("curve", "Curve left in the errors", "“x13”"), ("product", "Interaction left in the errors", "“x2” and “x17”")],
)
def test_predictive_check_names_what_a_straight_model_misses_among_many_columns(pattern, title, cause):
    rng = np.random.default_rng(0)
    X, columns = rng.normal(size=(2_000, 20)), [f"x{index}" for index in range(20)]
    missed = 0.6 * X[:, 13] ** 2 if pattern == "curve" else 0.8 * X[:, 2] * X[:, 17]
    y = X[:, 0] + missed + rng.logistic(size=2_000) > 2

    def find_failures(features):
        model = LogisticRegression(features=features, random_state=0).fit(X, y)
        findings = map(judge_check, model.run_predictive_checks(X, y, columns, rng))
        return {finding.title: finding.advice for finding in findings if not finding.healthy}

    assert cause in find_failures("linear")[title]
    assert find_failures("additive") == {}
