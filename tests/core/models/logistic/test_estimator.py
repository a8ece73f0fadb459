import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, make_circles, make_moons
from sklearn.utils.estimator_checks import check_estimator

from bayes_core import InputError, LogisticRegression, diagnose
from bayes_core.models.logistic.warm_up import warm_up

METHODS = ["vi", "vi-full", "gibbs"]
parametrize_methods = pytest.mark.parametrize("method", METHODS)
IRIS = load_iris(return_X_y=True)


def make_binary_data(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, (X @ [1.5, -1, 0] + 0.5 + rng.logistic(size=n_rows) > 0).astype(int)


def test_warm_up_runs():
    warm_up()


@parametrize_methods
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_sklearn_estimator_checks_pass(method):
    check_estimator(LogisticRegression(method, max_iter=100))


@parametrize_methods
def test_large_sample_posterior_mean_matches_maximum_likelihood(method):
    X, y = make_binary_data(5_000)
    X = X * [1, 100, 0.01] + [3, 1_000, 0]
    model = LogisticRegression(method, max_iter=600, random_state=0).fit(X, y)
    mle = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(X, y)
    draws = model.posterior()
    assert model.coef_.shape == (2, 3)
    assert (abs(np.diff(model.coef_, axis=0) - mle.coef_) < 0.25 * np.diff(draws["coef"], axis=1).std(axis=0)).all()
    assert abs(np.diff(model.intercept_) - mle.intercept_) < 0.25 * np.diff(draws["intercept"]).std()


@parametrize_methods
def test_default_prior_is_invariant_to_units(method):
    X, y = make_binary_data()
    scales, shifts = np.array([1e6, 1e-6, 1.0]), np.array([0, 0, 1e6])
    original = LogisticRegression(method, max_iter=50, random_state=0).fit(X, y)
    variant = clone(original).fit(X * scales + shifts, y)
    np.testing.assert_allclose(variant.coef_ * scales, original.coef_, atol=1e-5)
    np.testing.assert_allclose(variant.predict_proba(X * scales + shifts), original.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("method", ["vi", "vi-full"])
@pytest.mark.parametrize("prior_variance", [None, 1.0, 100.0])
@pytest.mark.parametrize("load_data", [load_iris, load_breast_cancer])
def test_vi_optimum_is_independent_of_seed_on_unscaled_and_separable_data(load_data, prior_variance, method):
    X, y = load_data(return_X_y=True)
    fits = [LogisticRegression(method, prior_variance=prior_variance, random_state=seed).fit(X, y) for seed in (0, 1)]
    assert all(fit.converged_ and (np.diff(fit.elbo_) > 0).all() and fit.score(X, y) > 0.94 for fit in fits)
    assert fits[0].elbo_[-1] == pytest.approx(fits[1].elbo_[-1], abs=0.05)


@parametrize_methods
def test_duplicate_columns_share_a_slope_and_constant_columns_have_none(method):
    X, y = make_binary_data()
    model = LogisticRegression(method, random_state=0).fit(np.column_stack([X, X[:, 0], np.full(len(X), 0.1)]), y)
    slopes = np.diff(model.coef_, axis=0)[0]
    assert slopes[0] + slopes[3] == pytest.approx(1.5, abs=0.5)
    assert abs(slopes[4]) < 0.3


@parametrize_methods
@pytest.mark.parametrize("features", ["polynomial", "radial"])
def test_nonlinear_features_fit_moons_and_circles(features, method):
    for X, y in make_moons(400, noise=0.15, random_state=0), make_circles(400, noise=0.1, factor=0.4, random_state=0):
        model = LogisticRegression(method, features=features, max_iter=300, random_state=0).fit(X[:200], y[:200])
        assert model.score(X[200:], y[200:]) > 0.95


def test_polynomial_terms_are_named_and_skip_squares_of_indicators():
    X, y = make_binary_data()
    X = np.column_stack([X[:, 0], X[:, 1] > 0])
    model = LogisticRegression(features="polynomial", degree=2).fit(X, y)
    assert model.terms_.names(["age", "smokes"]) == ["age", "smokes", "age²", "age × smokes"]


@parametrize_methods
def test_iterate_resume_and_pickle_do_not_change_predictions(method):
    reference = LogisticRegression(method, max_iter=200 if method == "gibbs" else 8, random_state=1).fit(*IRIS)
    iterated = clone(reference)
    states = list(iterated.iterate(*IRIS, updates=True, watch=np.arange(9)))
    resumed = clone(reference).set_params(max_iter=reference.max_iter // 2).fit(*IRIS)
    list(resumed.resume(*IRIS, n_iter=reference.max_iter // 2))
    for variant in iterated, resumed, pickle.loads(pickle.dumps(reference)):
        np.testing.assert_array_equal(variant.predict_proba(IRIS[0]), reference.predict_proba(IRIS[0]))
    last_updates = [state.update for state in states if state.iteration == reference.max_iter]
    assert last_updates == (["omega", "weights"] * 3 + ["hmc", "shift"] if method == "gibbs" else ["mean", "precision"])
    assert all(state.omegas.shape == (9,) for state in states if state.update == "omega")


def test_all_methods_share_the_initial_weights():
    initial_weights = [next(LogisticRegression(method, random_state=4).iterate(*IRIS)).weights for method in METHODS]
    assert np.ptp(initial_weights, axis=0).max() == 0


@parametrize_methods
@pytest.mark.parametrize("features", ["linear", "polynomial", "radial"])
def test_a_snapshot_restores_results_and_predictions(features, method):
    X, y = IRIS[0], np.array(["b", "あ", "c"], dtype=object)[IRIS[1]]
    model = LogisticRegression(method, features=features, degree=2, max_iter=30, random_state=0).fit(X, y)
    saved = model.snapshot()
    assert all(array.dtype != object for array in saved.values())
    restored = clone(model).restore(saved)
    pd.testing.assert_frame_equal(restored.row_results(X), model.row_results(X))
    np.testing.assert_array_equal(restored.posterior(20)["coef"], model.posterior(20)["coef"])
    with pytest.raises(InputError, match="damaged"):
        clone(model).restore(saved | {"classes": saved["classes"][:2]})


@parametrize_methods
def test_scores_are_log_probabilities_of_the_true_class(method):
    X, y = IRIS[0], IRIS[1] * 10
    model = LogisticRegression(method, max_iter=100, random_state=0)
    states = list(model.iterate(X, y))
    expected = np.log(model.predict_proba(X)[np.arange(150), IRIS[1]])
    np.testing.assert_allclose(model.held_out_scores(X, y), expected)
    assert model.score_state(states[0], X, y).mean() < -0.5 < model.score_state(states[-1], X, y).mean()
    assert -1_000 < model.held_out_scores(X[:1], [7])[0] < -100
    assert model.row_results(X, ["a", "b", "c"])["Predicted class"][0] == "a"


def test_quantity_keys_are_structured_and_equal_their_labels():
    model = LogisticRegression(class_names=("no", "{yes}"), random_state=0).fit(*make_binary_data())
    first, *_, last = model.extract_quantities(model.posterior(5), ["a", "b", "c"])
    assert (first, first.parameter, first.columns) == ("a: {yes} against no", "coef", ("a", "{yes}", "no"))
    assert (last, last.parameter, last.columns) == ("Intercept: {yes} against no", "intercept", ("{yes}", "no"))


@parametrize_methods
def test_default_fits_on_iris_converge(method):
    assert diagnose(LogisticRegression(method, random_state=0), *IRIS).converged


@pytest.mark.parametrize(("features", "is_misspecified"), [("linear", True), ("radial", False)])
def test_predictive_checks_detect_a_linear_boundary_on_circles(features, is_misspecified):
    X, y = make_circles(300, noise=0.2, factor=0.4, random_state=0)
    model = LogisticRegression(features=features, random_state=0).fit(X, y)
    checks = model.run_predictive_checks(X, y, ["a", "b"], np.random.default_rng(0))
    assert any(check.observed > check.replicated.max() for check in checks) == is_misspecified


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({}, [[1.0], [2.0]], [1, 1], "one class"),
        ({}, np.arange(240.0)[:, None], np.arange(240) % 60, "60 classes"),
        ({}, [[1.0], [np.nan]], [0, 1], "NaN"),
        ({}, [[1.0], [1e200]], [0, 1], "Column 1 .* row 2"),
        ({"class_names": ("a",)}, [[1.0], [2.0]], [0, 1], "class_names"),
        ({"column_units": [(0.0, 1.0)] * 2}, [[1.0], [2.0]], [0, 1], "column_units"),
        ({"prior_variance": 0}, [[1.0], [2.0]], [0, 1], "prior_variance"),
        ({"features": "cubic"}, [[1.0], [2.0]], [0, 1], "features must be"),
        ({"features": "polynomial", "degree": 6}, np.eye(30), np.arange(30) % 2, "lower degree"),
        ({"prior_variance": 1.0}, [[1e9, 1e9], [2e9, 2e9]], [0, 1], "nearly repeat"),
    ],
)
def test_invalid_input_raises_before_iteration(parameters, X, y, message):
    with pytest.raises(InputError, match=message):
        LogisticRegression(**parameters).iterate(X, y)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    st.data(),
    st.sampled_from(METHODS),
    st.sampled_from(["linear", "polynomial", "radial"]),
    st.sampled_from([None, 0.01, 100.0]),
    st.booleans(),
)
def test_small_inputs_give_finite_results_or_input_error(data, method, features, variance, intercept):
    shape = data.draw(st.tuples(st.integers(2, 12), st.integers(1, 3)))
    X = data.draw(arrays(float, shape, elements=st.floats(-10, 10) | st.floats(allow_nan=False, allow_infinity=False)))
    y = data.draw(arrays(int, len(X), elements=st.integers(0, 3), fill=st.nothing()))
    model = LogisticRegression(
        method, features=features, prior_variance=variance, fit_intercept=intercept, max_iter=60, random_state=0
    )
    try:
        model.fit(X, y)
    except InputError:
        return
    assert np.isfinite(model.coef_).all() and np.isfinite(model.objective_).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
