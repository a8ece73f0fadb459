"""Ill-conditioned, degenerate and invalid input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.exceptions import NotFittedError

from bayes_core import GaussianMixture, InputError, PoissonMixture, limits
from tests.core.models.mixture.oracles import METHODS, SAMPLERS, make_blobs, make_counts

parametrize_methods = pytest.mark.parametrize("method", METHODS)


def fit_mixture(mixture, X, n_components, method):
    return mixture(n_components, method=method, max_iter=200, random_state=0).fit(X)


def assert_finite(fit, X):
    results = [fit.weights_, fit.objective_, fit.score_samples(X), fit.predict_proba(X), *fit.posterior(50).values()]
    assert all(np.isfinite(result).all() for result in results)
    np.testing.assert_allclose(fit.predict_proba(X).sum(axis=1), 1)
    assert fit.sizes_.sum() == pytest.approx(len(X))


@parametrize_methods
@pytest.mark.parametrize(
    ("centres", "sds", "sizes"),
    [
        ([1_000, 2_000], [1, 1], [100, 100]),
        ([0, 1e9], [1, 1], [100, 100]),
        ([1.7e9, 1.7e9 + 20], [1, 1], [100, 100]),
        ([0, 1e-8], [1e-9, 1e-9], [100, 100]),
        ([0, 500], [0.92, 50], [60, 300]),
        ([0, 200], [1, 50], [100, 300]),
        ([0, 10, 5_000], [1, 1, 1], [500, 500, 25]),
        ([[0, 0, 0, 0, 0], [300, 0, 0, 0, 300]], [1, 50], [100, 300]),
    ],
)
def test_means_and_sds_match_sample_moments(centres, sds, sizes, method):
    X, labels = make_blobs(centres, sds, sizes)
    fit = fit_mixture(GaussianMixture, X, len(centres), method)
    for k in range(len(centres)):
        members = X[labels == k]
        assert np.abs(fit.means_[k] - members.mean(axis=0)).max() < 0.1 * sds[k]
        assert np.sqrt(np.diag(fit.covariances_[k])) == pytest.approx(members.std(axis=0), rel=0.05)


@parametrize_methods
def test_narrow_cluster_inside_wide_cluster_is_recovered(method):
    X, labels = make_blobs([0, 10], [1, 50], [200, 400])
    sds = np.sort(np.sqrt(fit_mixture(GaussianMixture, X, 2, method).covariances_.ravel()))
    assert sds == pytest.approx([X[labels == 0].std(), X[labels == 1].std()], rel=0.1)


@parametrize_methods
def test_fit_is_equivariant_to_units(method):
    X, _ = make_blobs([[0, 0], [4, 1], [1, 5]], 1, 80)
    units, origin = np.array([1e-3, 1e3]), np.array([7, -1e6])
    unscaled, scaled = (fit_mixture(GaussianMixture, data, 3, method) for data in (X, X * units + origin))
    np.testing.assert_allclose((scaled.means_ - origin) / units, unscaled.means_, atol=1e-6)
    np.testing.assert_allclose(scaled.covariances_ / np.outer(units, units), unscaled.covariances_, atol=1e-6)


@parametrize_methods
@pytest.mark.parametrize("n_rows", [100, 5_000])
def test_missing_value_sentinel_forms_its_own_cluster(method, n_rows):
    X, labels = make_blobs([[0, 0], [8, 0]], 1, n_rows)
    X[7, 0] = 999_999_999
    fit = fit_mixture(GaussianMixture, X, 3, method)
    assert fit.sizes_ == pytest.approx([n_rows - 1, n_rows, 1], abs=1)
    assert np.sqrt(np.diag(fit.covariances_[1])) == pytest.approx(X[labels == 1].std(axis=0), rel=0.05)


@pytest.mark.parametrize("method", SAMPLERS)
def test_removing_an_outlier_causes_no_cancellation_error(method):
    X, labels = make_blobs([0, 1e9], 1, 50)
    initial_labels = np.where(np.arange(100) == 70, 0, labels)
    fit = GaussianMixture(2, method=method, init_params=initial_labels, max_iter=20, random_state=0).fit(X)
    assert np.sqrt(fit.covariances_[0, 0, 0]) == pytest.approx(X[:50].std(), rel=0.02)


@parametrize_methods
def test_two_distinct_points_occupy_two_clusters(method):
    X = np.repeat([[1.0, 5.0], [3.0, 2.0]], 500, axis=0)
    fit = fit_mixture(GaussianMixture, X, 5, method)
    assert_finite(fit, X)
    assert fit.empty_.tolist() == [False, False, True, True, True]
    np.testing.assert_allclose(fit.means_[:2], X[[0, -1]], atol=0.01)
    assert "“height” has only two values" in fit.notes(["height", "width"])[0]


@parametrize_methods
@pytest.mark.parametrize(
    ("column", "note"),
    [
        (lambda X: 0.1, "“odd” has one value"),
        (lambda X: 0, "“odd” has one value"),
        (lambda X: X.index % 2, "“odd” has only two values"),
        (lambda X: 2 * X.a - X.b + 3, "“odd” follows exactly from “a” and “b”"),
    ],
)
def test_degenerate_columns_are_fitted_and_reported(column, note, method):
    X = pd.DataFrame(make_blobs([[0, 0], [8, 3]], 1, 100)[0], columns=["a", "b"])
    assert fit_mixture(GaussianMixture, X, 2, method).notes() == []
    X = X.assign(odd=column)
    fit = fit_mixture(GaussianMixture, X, 2, method)
    assert_finite(fit, X)
    assert [note in sentence for sentence in fit.notes()] == [True]
    if "two values" not in note:
        assert fit.sizes_ == pytest.approx([100, 100], abs=1)


@parametrize_methods
@pytest.mark.parametrize("n_components", [1, 2, 5])
def test_extreme_count_gives_finite_fit(method, n_components):
    X = np.array([[2], [3], [4], [100_000]])
    fit = fit_mixture(PoissonMixture, X, n_components, method)
    assert_finite(fit, X)
    if n_components == 2:
        assert fit.rates_[:, 0] == pytest.approx([10 / 3, 100_000], rel=0.001)


def test_all_zero_count_column_is_reported():
    X = np.column_stack([make_counts([2, 12], 50)[0], np.zeros(100)])
    fit = fit_mixture(PoissonMixture, X, 2, "vi")
    assert_finite(fit, X)
    assert ["“calls” has one value" in note for note in fit.notes(["visits", "calls"])] == [True]


def test_failed_refit_leaves_estimator_unfitted():
    fit = fit_mixture(PoissonMixture, make_counts([2, 12], 50)[0], 2, "vi")
    with pytest.raises(InputError):
        fit.fit(-np.ones((5, 3)))
    with pytest.raises(NotFittedError):
        fit.predict(np.ones((5, 3)))


@parametrize_methods
def test_rare_high_rate_is_not_shrunk(method):
    X, _ = make_counts([3, 100_000], [2_000, 2])
    assert fit_mixture(PoissonMixture, X, 2, method).rates_[1, 0] == pytest.approx(X[-2:].mean(), abs=20)


@pytest.mark.parametrize("value", [-1, 2.5, np.inf, 1e20])
def test_invalid_count_error_names_column_and_row(value):
    X = pd.DataFrame({"calls": [1.0, 2, 3, 4], "visits {x}": [0, 1, value, value]})
    with pytest.raises(InputError, match=r"“visits \{x\}” has .* in row 3\b"):
        PoissonMixture().iterate(X)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_components": 0},
        {"n_components": 2.5},
        {"init_params": "best"},
        {"init_params": [0, 1]},
        {"init_params": [0, 1, 2, 0]},
        {"weight_concentration_prior": 0},
        {"mean_prior": [1, 2, 3]},
        {"mean_prior": "middle"},
        {"mean_precision_prior": np.nan},
        {"degrees_of_freedom_prior": 1},
        {"covariance_prior": [[1, 2], [2, 1]]},
        {"covariance_prior": -1},
        {"tol": -1},
    ],
    ids=repr,
)
def test_invalid_parameter_error_names_parameter(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        GaussianMixture(**setting).iterate(np.arange(8.0).reshape(4, 2))


def test_fit_exceeding_memory_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "get_free_memory", lambda: 10**9)
    with pytest.raises(InputError, match="fewer columns"):
        GaussianMixture(50).iterate(np.zeros((10, 2_000)))


def build_matrix_strategy(elements):
    return arrays.arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 5)), elements=elements)


PARAMETER_STRATEGIES = {
    "n_components": st.integers(1, 6),
    "method": st.sampled_from(METHODS),
    "init_params": st.sampled_from(["k-means++", "random", "dispersed"]),
    "weight_concentration_prior": st.sampled_from([None, 1e-4, 50.0]),
}


@pytest.mark.filterwarnings("error")
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(X=build_matrix_strategy(st.floats(-1e100, 1e100) | st.floats(-5, 5) | st.integers(0, 2)), **PARAMETER_STRATEGIES)
def test_any_table_gives_a_finite_gaussian_fit(X, **parameters):
    assert_finite(GaussianMixture(max_iter=10, random_state=0, **parameters).fit(X), X)


@pytest.mark.filterwarnings("error")
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    X=build_matrix_strategy(st.integers(0, 10**12) | st.integers(0, 5)),
    shape_prior=st.sampled_from([None, 1e-3]),
    **PARAMETER_STRATEGIES,
)
def test_any_counts_give_a_finite_poisson_fit(X, **parameters):
    assert_finite(PoissonMixture(max_iter=10, random_state=0, **parameters).fit(X), X)
