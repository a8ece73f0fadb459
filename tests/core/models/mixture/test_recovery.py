"""Agreement with published estimates, and recovery of true clusters under the defaults."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score

from bayes_core import GaussianMixture, PoissonMixture, diagnose
from bayes_core.data.examples import death_notices, earthquakes, old_faithful
from bayes_core.data.mixture_data import gaussian_clusters, poisson_clusters
from tests.core.models.mixture.oracles import METHODS, SAMPLERS, make_blobs

parametrize_methods = pytest.mark.parametrize("method", METHODS)
GENERATORS = [(GaussianMixture, gaussian_clusters), (PoissonMixture, poisson_clusters)]


def compute_poisson_log_likelihood(fit, X):
    return special.logsumexp(stats.poisson.logpmf(X, fit.rates_.T), b=fit.weights_, axis=1).sum()


def generate_separated_clusters(generate, seed):
    clusters = 2 + seed % 7
    dimensions = (1, 2, 3, 5, 10)[seed % 5]
    source = generate(80 * clusters, clusters, overlap=0, imbalance=0, dimensions=dimensions, data_seed=seed)
    return source.frame.to_numpy(), source.truth["labels"], clusters


@parametrize_methods
def test_death_notices_match_published_likelihood(method):
    X = death_notices().frame.to_numpy()
    assert (
        -2
        < compute_poisson_log_likelihood(PoissonMixture(2, method=method, random_state=0).fit(X), X) + 1989.946
        < 0.001
    )


@parametrize_methods
def test_earthquakes_match_published_estimates(method):
    X = earthquakes().frame[["Major earthquakes"]].to_numpy()
    fit = PoissonMixture(3, method=method, random_state=0).fit(X)
    assert -2 < compute_poisson_log_likelihood(fit, X) + 356.849 < 0.001
    assert (np.abs(fit.rates_[:, 0] - [12.736, 19.785, 31.629]) < 2 * fit.posterior()["rates"].std(axis=0)[:, 0]).all()


@parametrize_methods
def test_old_faithful_matches_published_likelihood(method):
    X = old_faithful().frame.to_numpy()
    fit = GaussianMixture(2, method=method, random_state=0).fit(X)
    densities = [stats.multivariate_normal(*pair).pdf(X) for pair in zip(fit.means_, fit.covariances_, strict=True)]
    assert -1 < np.log(fit.weights_ @ densities).sum() + 1130.264 < 0.001


@parametrize_methods
@pytest.mark.parametrize(("mixture", "generate"), GENERATORS)
def test_defaults_recover_well_separated_clusters(mixture, generate, method):
    n_recovered = 0
    for seed in range(100):
        X, labels, clusters = generate_separated_clusters(generate, seed)
        fit = mixture(clusters, method=method, random_state=seed).fit(X)
        n_recovered += adjusted_rand_score(labels, fit.predict(X)) >= 0.95
    assert n_recovered >= 95


def test_small_clusters_in_many_columns_are_not_merged():
    X, labels = make_blobs(np.outer(range(4), np.full(16, 1.5)), 1, 50)
    assert adjusted_rand_score(labels, GaussianMixture(4, random_state=0).fit_predict(X)) > 0.95


def test_vi_leaves_surplus_clusters_empty():
    for seed in range(20):
        X = gaussian_clusters(500, 3, overlap=0, data_seed=seed).frame.to_numpy()
        fit = GaussianMixture(8, random_state=seed).fit(X)
        assert fit.empty_.tolist() == [False] * 3 + [True] * 5
        assert fit.n_occupied_[3] == 1
        assert set(fit.predict(X)) == {0, 1, 2}


@pytest.mark.parametrize("method", SAMPLERS)
def test_sampler_reports_occupied_cluster_count(method):
    X, labels = make_blobs([[0, 0], [8, 0], [0, 8]], 1, 100)
    sparse = GaussianMixture(8, method=method, weight_concentration_prior=0.01, random_state=0).fit(X)
    assert sparse.n_occupied_.argmax() == 3
    assert sparse.empty_.tolist() == [False] * 3 + [True] * 5
    default = GaussianMixture(8, method=method, random_state=0).fit(X)
    assert default.n_occupied_[:3].sum() == 0
    assert default.n_occupied_[4:].sum() > 0.1
    assert adjusted_rand_score(labels, default.predict(X)) > 0.95


@parametrize_methods
def test_search_finds_small_cluster_absent_from_sample(method):
    X, _ = make_blobs([[0, 0], [8, 0], [40, 40]], 1, [30_000, 30_000, 6])
    for seed in range(3):
        fit = GaussianMixture(3, method=method, max_iter=20, random_state=seed).fit(X)
        assert fit.sizes_[2] == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize(("mixture", "generate"), GENERATORS)
def test_dispersed_chains_agree_on_well_separated_clusters(mixture, generate, method):
    for seed in range(3):
        X, _, clusters = generate_separated_clusters(generate, seed)
        assert diagnose(mixture(clusters, method=method, random_state=seed), X).converged


def test_dispersed_initializations_find_multiple_modes():
    corner, _ = make_blobs([[6, 6]], 1, 60)
    X = np.concatenate([corner * signs for signs in ([1, 1], [1, -1], [-1, 1], [-1, -1])])
    X = np.concatenate([X, X[:, ::-1]])  # two clusters do equally well side by side, or one above the other
    fits = [GaussianMixture(2, method="gibbs", max_iter=50).clone_with_seed(seed).fit(X) for seed in range(12)]
    assert len({int(np.ptp(fit.means_, axis=0).argmax()) for fit in fits}) == 2


def test_chain_in_local_mode_fails_diagnosis():
    X, labels = make_blobs([0, 30, 60, 1_000], 1, 100)
    local_mode_labels = np.where(labels == 3, 2 + np.arange(400) % 2, labels // 2)
    assert not diagnose(GaussianMixture(4, method="gibbs", init_params=local_mode_labels, random_state=0), X).converged


@pytest.mark.parametrize(("mixture", "generate"), GENERATORS)
def test_random_initialization_has_low_rand_index(mixture, generate):
    source = generate()
    X, labels = source.frame.to_numpy(), source.truth["labels"]
    for seed in range(5):
        estimator = mixture(labels.max() + 1, init_params="random", random_state=seed)
        assert adjusted_rand_score(labels, next(estimator.iterate(X, watch=np.arange(len(X)))).labels) < 0.4
