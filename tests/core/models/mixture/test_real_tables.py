"""The kinds of table on which the textbook model fails, fitted with the settings that an upload gets."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from bayes_core import GaussianMixture, InputError, LatentClassModel, PoissonMixture, diagnose, sweep
from bayes_core.data.dataset import Source
from bayes_core.models.mixture.initialization.modes import compute_agreement
from benchmarks.support.uploads import plan_upload
from tests.core.models.mixture.oracles import make_blobs, make_counts

parametrize_methods = pytest.mark.parametrize("method", ["gibbs", "vi"])


def fit_upload(X, K, method="vi", **settings):
    source = Source("table", pd.DataFrame(X).rename(columns=lambda index: f"x{index}"))
    settings = {"columns": tuple(source.frame), "max_iter": 300, **settings}
    fit = plan_upload("gaussian_mixture", source, n_components=int(K), methods=(method,), **settings)
    assert len(fit.dataset.X) == len(X)
    return fit.estimator.fit(fit.dataset.X), fit.dataset


def score_upload(X, labels, method, **settings):
    estimator, dataset = fit_upload(X, labels.max() + 1, method, **settings)
    return adjusted_rand_score(labels, estimator.predict(dataset.X)[: len(labels)])


@parametrize_methods
@pytest.mark.parametrize("distance", [30, 1e4, 1e9])
def test_outlier_does_not_take_a_cluster(method, distance):
    X, labels = make_blobs([[0, 0], [5, 0]], 1, [60, 60])
    assert score_upload(np.r_[X, [[distance, -distance]]], labels, method) > 0.9


@parametrize_methods
def test_correlated_columns_do_not_collapse(method):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    X = rng.standard_normal((200, 3)) @ rng.standard_normal((3, 11)) + 0.4 * rng.standard_normal((200, 11))
    assert score_upload(X + 0.7 * labels[:, None] * rng.choice([-1, 1], 11), labels, method) > 0.9


@parametrize_methods
@pytest.mark.parametrize("n_rows", [60, 400])
def test_distant_clusters_in_200_columns_do_not_collapse(method, n_rows):
    X, labels = make_blobs([[0] * 200, [19 / 200**0.5] * 200], 1, [n_rows // 2] * 2)
    estimator, dataset = fit_upload(X, 2, method)
    assert adjusted_rand_score(labels, estimator.predict(dataset.X)) == 1
    assert np.sqrt(estimator.covariances_).mean() == pytest.approx(1, abs=0.1)


def test_pooled_covariances_also_separate_them():
    X, labels = make_blobs([[0] * 200, [19 / 200**0.5] * 200], 1, [100, 100])
    assert score_upload(X, labels, "vi", covariance_type="pooled", tail_degrees_of_freedom=4.0, max_iter=5) == 1


@parametrize_methods
def test_long_parallel_clusters_are_found(method):
    X, labels = make_blobs([[0, 0], [0, 7], [0, 14]], 1, [100] * 3)
    assert score_upload(X * [40, 1] @ [[1, 1], [-1, 1]], labels, method) > 0.95


@parametrize_methods
@pytest.mark.parametrize(
    "values",
    [[0] * 7 + [None] * 3, [0] * 5 + [None] * 5, [5, 10, 10, 10, 20, 20, 50, None], [0, 1, 2], [0, 1]],
    ids=repr,
)
def test_tied_column_makes_no_spike(method, values):
    (X, labels), rng = make_blobs([[0, 0], [3.5, 3.5]], 1, [200, 200]), np.random.default_rng(0)
    tied = rng.choice(np.array(values, dtype=float), 400)
    assert score_upload(np.c_[X, np.where(np.isnan(tied), rng.lognormal(2.5, 0.8, 400), tied)], labels, method) > 0.9


@parametrize_methods
def test_skewed_amounts_with_zeros_are_clustered_by_their_logarithms(method):
    X, labels = make_blobs([[2, 2], [5.5, 5.5]], 1, [300, 200])
    X = np.exp(X).round()
    X[:300:20, 0] = 0
    assert fit_upload(X, 2)[1].columns[0].startswith("log(x0 + ")
    assert score_upload(X, labels, method) > 0.9


@parametrize_methods
@pytest.mark.parametrize("n_columns", [1, 2])
def test_constant_groups_get_their_means(method, n_columns):
    X = np.repeat([[0.0] * n_columns, [9999.0] * n_columns], 50, axis=0)
    for fit in (fit_upload(X, 2, method)[0], GaussianMixture(method=method, random_state=0).fit(X)):
        np.testing.assert_allclose(fit.means_, X[[0, -1]], atol=0.05)


@parametrize_methods
def test_narrow_distant_gaussian_clusters_keep_their_widths(method):
    X = make_blobs([[1000, 0], [2000, 0]], [1, 3], [400, 400])[0] * [1, 1e6]
    fit = fit_upload(X, 2, method)[0]
    assert fit.tail_degrees_of_freedom_ in (None, 20)
    np.testing.assert_allclose(np.sqrt(np.einsum("kii->ki", fit.covariances_)), [[1, 1e6], [3, 3e6]], rtol=0.11)


def test_wine_cultivars_are_found_with_a_fifth_of_the_values_missing():
    X, labels = load_wine(return_X_y=True)
    assert score_upload(np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X), labels, "gibbs") > 0.8


def test_agreement_is_the_adjusted_rand_index():
    first, noise = np.random.default_rng(0).integers(4, size=(2, 50))
    second = np.where(np.arange(50) % 3, first, noise)
    assert compute_agreement(first, second) == pytest.approx(adjusted_rand_score(first, second))


def test_verdict_separates_convergence_from_stability():
    X = make_blobs([[0, 0], [9, 0], [0, 9]], 1, [80] * 3)[0]
    assert diagnose(fit_upload(X, 3, "gibbs", max_iter=2_000)[0], X).converged
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)  # any rotation of the clusters fits a ring
    X = np.c_[np.cos(angles), np.sin(angles)] + make_blobs([[0, 0]], 0.05, [300])[0]
    verdict = diagnose(fit_upload(X, 4, max_iter=500)[0], X).verdict
    assert all(finding.healthy for finding in verdict.run_findings)
    assert "not stable" in verdict.headline
    assert verdict.remedy


def test_second_answer_exists_only_where_there_are_two():
    X, corners = make_blobs([[0, 0], [0, 8], [8, 0], [8, 8]], 1, [60] * 4)
    estimator = GaussianMixture(covariance_type="tied", init_params="search", random_state=0)
    first, second = estimator.fit(X).predict(X), estimator.predict_second_answer(X)
    assert adjusted_rand_score(corners, 2 * first + second) > 0.95
    assert adjusted_rand_score(second, clone(estimator).set_params(init_params="runner-up").fit_predict(X)) > 0.95
    assert estimator.set_params(n_components=4).fit(X).predict_second_answer(X) is None
    with pytest.raises(InputError, match="only one answer"):
        estimator.set_params(init_params="runner-up").fit(X)


def test_search_for_k_selects_a_stable_fit_that_passes():
    X = make_blobs([[0, 0], [7, 0], [0, 7]], 1, [200] * 3)[0]
    estimator = GaussianMixture(covariance_type="pooled", init_params="search", random_state=0)
    result = sweep(estimator, X, confirm=clone(estimator).set_params(method="gibbs"), n_components=[2, 3, 5])
    assert result.best_params == {"n_components": 3}
    assert result.scores.loc[1, ["Stability", "Smallest cluster"]].tolist() == pytest.approx([1, 200], rel=0.02)
    assert result.scores.note[2]
    too_short = clone(estimator).set_params(method="gibbs", max_iter=30)
    assert "No choice passes" in sweep(estimator, X, confirm=too_short, n_components=[3]).reason


@pytest.mark.parametrize("mixture", [GaussianMixture, PoissonMixture, LatentClassModel])
def test_sample_weight_equals_repeated_rows(mixture):
    X, frequencies = np.unique(make_counts([2, 14], [300, 200])[0], axis=0, return_counts=True)
    weighted = mixture(method="gibbs", max_iter=200, random_state=0).fit(X, sample_weight=frequencies)
    repeated = clone(weighted).fit(X.repeat(frequencies, axis=0))
    np.testing.assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))
    assert diagnose(weighted, X).r_hat == diagnose(repeated, X.repeat(frequencies, axis=0)).r_hat
    assert weighted.score(X, sample_weight=frequencies) == pytest.approx(repeated.score(X.repeat(frequencies, axis=0)))
    list((resumed := pickle.loads(pickle.dumps(weighted))).resume(X, n_iter=10))
    assert resumed.sizes_.sum() == pytest.approx(500)
    with pytest.raises(InputError, match="sample_weight"):
        mixture().fit(X, sample_weight=frequencies / 2)


@parametrize_methods
@pytest.mark.parametrize(
    "estimator",
    [
        GaussianMixture(covariance_type=kind, tail_degrees_of_freedom="auto")
        for kind in ("full", "pooled", "tied", "diag")
    ]
    + [PoissonMixture(family="negative-binomial", zero_inflated=True, exposure=0)],
    ids=repr,
)
def test_snapshot_restores_the_scores(estimator, method):
    X = make_counts([[9, 2, 9], [9, 14, 3]], [50, 50])[0] + [1, 0, 0]
    X[::7, 1] = np.nan
    fit = clone(estimator).set_params(n_components=3, method=method, max_iter=60, random_state=0).fit(X)
    restored = clone(fit).restore(fit.snapshot_for_scoring())
    np.testing.assert_allclose(restored.score_samples(X), fit.score_samples(X), atol=1e-3)
