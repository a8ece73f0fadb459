"""The algorithms against enumeration, closed forms and reference implementations."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.mixture import BayesianGaussianMixture

from bayes_core import GaussianMixture
from bayes_core.models.mixture import base
from tests.core.models.mixture.oracles import (
    ALPHA,
    METHODS,
    SAMPLERS,
    Gaussian,
    Poisson,
    compute_log_assignment_prior,
    compute_log_evidence,
    compute_log_joint,
    compute_z_scores,
    enumerate_assignments,
    make_blobs,
    sample_joint,
)

FAMILIES = [Gaussian(1), Gaussian(2), Gaussian(5), Poisson(1), Poisson(3), Poisson(2, shape=0.3, rate=0.1)]
parametrize_families = pytest.mark.parametrize("family", FAMILIES, ids=repr)


def sample_rows(family, n_rows, seed=1):
    return sample_joint(family, 2, n_rows, np.random.default_rng(seed))[2]


def compute_coassignments(assignments):
    first, second = np.triu_indices(assignments.shape[1], 1)
    return assignments[:, first] == assignments[:, second]


@parametrize_families
@pytest.mark.parametrize("method", SAMPLERS)
def test_samplers_match_enumeration(family, method):
    X = sample_rows(family, 6)
    assignments, log_joints = enumerate_assignments(family, X, 3)
    probabilities = special.softmax(log_joints)
    estimator = family.build_estimator(3, method=method, max_iter=20_000, init_params="random", random_state=0)
    states = list(estimator.iterate(X, watch=np.arange(6)))[1:]
    labels = np.array([state.labels for state in states])

    assert (
        np.abs(
            compute_z_scores(compute_coassignments(labels), probabilities @ compute_coassignments(assignments), 2e-4)
        ).max()
        < 4.5
    )
    assert abs(compute_z_scores(estimator.objective_, probabilities @ log_joints)) < 4.5
    np.testing.assert_allclose(estimator.objective_, log_joints[labels @ 3 ** np.arange(5, -1, -1)], atol=2e-6)
    occupied = np.array([len(set(row)) for row in assignments])
    assert estimator.n_occupied_ == pytest.approx(np.bincount(occupied, probabilities, 4), abs=0.05)


@pytest.mark.parametrize(("method", "repeats"), [("gibbs", 90), ("gibbs", 12), ("cgs", 40)])
def test_equal_counts_match_enumeration(method, repeats):
    """Two values, many times each: Gibbs draws a multinomial for each value once there are enough."""
    family, X = Poisson(1), np.tile([[1.0], [3.0]], (repeats, 1))
    ones, threes = np.mgrid[: repeats + 1, : repeats + 1].reshape(2, -1)
    sizes, sums = np.array([ones + threes, 2 * repeats - ones - threes]), ones + 3 * threes
    shapes = family.shape + np.array([sums, 4 * repeats - sums])
    log_joints = (special.gammaln(shapes) - shapes * np.log(family.rate + sizes)).sum(axis=0)
    log_joints += [compute_log_assignment_prior(pair) for pair in sizes.T]
    probabilities = special.softmax(log_joints + np.log(special.comb(repeats, ones) * special.comb(repeats, threes)))

    estimator = family.build_estimator(2, method=method, max_iter=60_000, init_params="random", random_state=0)
    states = list(estimator.iterate(X, watch=np.arange(3)))[1:]
    min_sizes = np.array([state.sizes.min() for state in states])
    assert abs(compute_z_scores(min_sizes, probabilities @ sizes.min(axis=0))) < 4.5
    pairs = (special.comb(ones, 2) + special.comb(repeats - ones, 2)) / special.comb(repeats, 2)
    assert abs(compute_z_scores([state.labels[0] == state.labels[2] for state in states], probabilities @ pairs)) < 4.5


@parametrize_families
def test_collapsed_sweep_equals_sequential_sweep(family, monkeypatch):
    """Given the same uniform variates, the speculative sweep and a sequential loop draw the same labels."""
    X, initial_labels = sample_rows(family, 37), np.arange(37) % 3
    keys, sweep = [], base.ALGORITHMS["cgs"]

    def record_stream_key(problem, rng):
        rng_copy = np.random.default_rng()
        rng_copy.bit_generator.state = rng.bit_generator.state
        keys.append(int(rng_copy.random() * 2**53))
        return sweep(problem, rng)

    monkeypatch.setitem(base.ALGORITHMS, "cgs", record_stream_key)
    estimator = family.build_estimator(3, method="cgs", max_iter=1, init_params=initial_labels, random_state=3)
    actual = list(estimator.iterate(X, watch=np.arange(37)))[-1].labels

    labels = initial_labels.copy()
    for n in range(37):
        labels[n] = -1
        log_probs = [
            np.log(ALPHA + (labels == k).sum()) + family.compute_log_predictive(X[n], X[labels == k]) for k in range(3)
        ]
        labels[n] = np.searchsorted(special.softmax(log_probs).cumsum(), compute_splitmix_uniform(keys[0], n))
    assert (labels != initial_labels).sum() > 5
    np.testing.assert_array_equal(actual, labels)


def compute_splitmix_uniform(key, index):
    bits = (key + index * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return (bits ^ bits >> 31) / 2**64


@parametrize_families
@pytest.mark.parametrize("method", SAMPLERS)
def test_log_joint_accumulates_no_error(family, method):
    X = sample_rows(family, 50)
    estimator = family.build_estimator(3, method=method, max_iter=250, init_params="random", random_state=0)
    last = list(estimator.iterate(X, watch=np.arange(50)))[-1]
    assert last.objective == pytest.approx(compute_log_joint(family, X, last.labels, 3), abs=2e-6)


@parametrize_families
@pytest.mark.parametrize("method", METHODS)
def test_one_cluster_is_exact(family, method):
    X, new = sample_rows(family, 70), sample_rows(family, 20, seed=2)
    fit = family.build_estimator(1, method=method, max_iter=20, random_state=0).fit(X)
    np.testing.assert_allclose(fit.objective_, compute_log_evidence(family, X), atol=1e-6)
    np.testing.assert_allclose(fit.score_samples(new), family.compute_log_predictive(new, X), rtol=1e-10)
    assert (fit.posterior(10)["weights"] == 1).all()


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("method", METHODS)
def test_gaussian_draws_have_the_posterior_moments(size, method):
    family = Gaussian(size)
    X = sample_rows(family, 12)
    mean, beta, nu, scale = family.compute_posterior(X)
    fit = family.build_estimator(1, method=method, max_iter=4_000, burn_in=0, random_state=0).fit(X)
    draws, covariance = fit.posterior(4_000), scale / (nu - size - 1)
    offsets, precisions = draws["means"][:, 0] - mean, np.linalg.inv(draws["covariances"][:, 0])

    np.testing.assert_allclose(fit.means_[0], mean)
    np.testing.assert_allclose(fit.covariances_[0], covariance)
    assert np.abs(compute_z_scores(precisions, nu * np.linalg.inv(scale))).max() < 4.5
    assert np.abs(compute_z_scores(offsets[:, :, None] * offsets[:, None], covariance / beta)).max() < 4.5
    distances = beta * np.einsum("ni,nij,nj->n", offsets, precisions, offsets)
    assert stats.kstest(distances, stats.chi2(size).cdf).pvalue > 1e-4


@parametrize_families
@pytest.mark.parametrize("seed", range(3))
def test_elbo_is_monotonic(family, seed):
    fit = family.build_estimator(4, init_params="random", max_iter=150, tol=0, random_state=seed).fit(
        sample_rows(family, 300)
    )
    assert np.diff(fit.elbo_).min() > -1e-8
    assert fit.elbo_[-1] > fit.elbo_[0]


@parametrize_families
def test_elbo_matches_its_definition(family):
    """With q(θ, π) optimal, the ELBO is the log integral of exp E[log p] over θ and π, plus q(S)'s entropy."""
    X = sample_rows(family, 7)
    _, log_joints = enumerate_assignments(family, X, 2)
    estimator = family.build_estimator(2, init_params=np.arange(7) % 2, max_iter=3, tol=0)
    state = list(estimator.iterate(X, watch=np.arange(7)))[-1]
    responsibilities = state.responsibilities
    draws = estimator.posterior(4)
    responsibilities = responsibilities[:, estimator.get_label_permutation(state)]
    for draw in range(4):  # log p − log q is the same for every θ, because q(θ, π) is optimal
        value = special.entr(responsibilities).sum() + (responsibilities * np.log(draws["weights"][draw])).sum()
        value += stats.dirichlet([ALPHA] * 2).logpdf(draws["weights"][draw])
        value -= stats.dirichlet(ALPHA + responsibilities.sum(axis=0)).logpdf(draws["weights"][draw])
        value += sum(compute_cluster_terms(family, X, responsibilities[:, k], draws, (draw, k)) for k in range(2))
        assert state.objective == pytest.approx(value, abs=1e-7)
    assert state.objective < special.logsumexp(log_joints)


def compute_cluster_terms(family, X, responsibilities, draws, index):
    if isinstance(family, Poisson):
        rates = draws["rates"][index]
        prior = stats.gamma(family.shape, scale=1 / family.rate)
        q = stats.gamma(family.shape + responsibilities @ X, scale=1 / (family.rate + responsibilities.sum()))
        return (responsibilities @ stats.poisson.logpmf(X, rates) + prior.logpdf(rates) - q.logpdf(rates)).sum()
    mean, covariance = draws["means"][index], draws["covariances"][index]

    def compute_log_density(centre, beta, nu, scale):
        normal = stats.multivariate_normal(centre, covariance / beta)
        return normal.logpdf(mean) + stats.invwishart(nu, scale).logpdf(covariance)

    beta = family.beta + responsibilities.sum()
    centre = (family.beta * family.mean + responsibilities @ X) / beta
    scale = family.scale + X.T * responsibilities @ X + family.beta * np.outer(family.mean, family.mean)
    q = compute_log_density(centre, beta, family.nu + responsibilities.sum(), scale - beta * np.outer(centre, centre))
    prior = compute_log_density(family.mean, family.beta, family.nu, family.scale)
    return responsibilities @ stats.multivariate_normal(mean, covariance).logpdf(X) + prior - q


@pytest.mark.parametrize("size", [1, 2, 3, 8])
def test_vi_agrees_with_scikit_learn(size):
    X, labels = make_blobs(np.outer([0, 3, 6], np.ones(size)) / size**0.5, 1, [300, 200, 250])
    fit = GaussianMixture(3, init_params=labels, tol=1e-12, max_iter=5_000).fit(X)
    names = ("weight_concentration", "mean", "mean_precision", "degrees_of_freedom", "covariance")
    priors = {f"{name}_prior": getattr(fit, f"{name}_prior_") for name in names}
    reference = BayesianGaussianMixture(
        n_components=3, tol=1e-12, max_iter=5_000, reg_covar=0, random_state=0, **priors
    )
    reference.set_params(weight_concentration_prior_type="dirichlet_distribution").fit(X)
    order = reference.means_[:, 0].argsort()
    df = reference.degrees_of_freedom_[order, None, None]

    np.testing.assert_allclose(fit.weights_, reference.weights_[order], atol=1e-5)
    np.testing.assert_allclose(fit.means_, reference.means_[order], atol=1e-4)
    np.testing.assert_allclose(fit.covariances_, reference.covariances_[order] * df / (df - size - 1), atol=1e-4)
    np.testing.assert_allclose(fit.predict_proba(X), reference.predict_proba(X)[:, order], atol=1e-4)


@pytest.mark.parametrize("family", [Gaussian(2), Poisson(2)], ids=repr)
def test_score_state_equals_posterior_predictive(family):
    X, new = sample_rows(family, 40), sample_rows(family, 19, seed=5)
    estimator = family.build_estimator(3, method="gibbs", max_iter=8, burn_in=0, init_params="random", random_state=0)
    scores = []
    for state in estimator.iterate(X, watch=np.arange(40)):
        weights = (ALPHA + np.bincount(state.labels, minlength=3)) / (3 * ALPHA + 40)
        densities = [family.compute_log_predictive(new, X[state.labels == k]) for k in range(3)]
        scores.append(special.logsumexp(densities, b=weights[:, None], axis=0))
        np.testing.assert_allclose(estimator.score_state(state, new), scores[-1], rtol=1e-10)
    np.testing.assert_allclose(estimator.held_out_scores(new), special.logsumexp(scores[1:], b=1 / 8, axis=0))
