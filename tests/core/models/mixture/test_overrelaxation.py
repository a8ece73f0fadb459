"""Over-relaxation and single-precision assignments must preserve the posterior."""

import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from bayes_core import GaussianMixture, PoissonMixture
from bayes_core.compiled.simd import WIDTH, load, store
from bayes_core.models.mixture import base
from bayes_core.models.mixture.families.gamma import Gamma
from bayes_core.models.mixture.families.special import digamma, sample_binomial, sample_log_gamma
from bayes_core.models.mixture.inference.assignments import allocate_buffers, sample_assignments
from bayes_core.models.mixture.inference.gibbs import OVERRELAXATION
from bayes_core.models.mixture.inference.sampling import MIN_OVERRELAXED_ROWS
from bayes_core.models.mixture.model import MIN_OVERRELAXED_SIZE, Model, compute_posteriors, sample_parameters
from bayes_core.models.mixture.tiled_matrix import TiledMatrix
from tests.core.models.mixture.oracles import ALPHA, Gaussian, Poisson, compute_z_scores, make_blobs, make_counts

SIGNIFICANCE_LEVEL = 1e-3


def test_digamma_matches_scipy():
    x = np.geomspace(1e-8, 1e12, 200)
    compiled = njit(lambda value: digamma(value))
    np.testing.assert_allclose([compiled(value) for value in x], special.digamma(x), rtol=1e-13, atol=1e-13)


@njit
def sample_binomials(rng, count, probability):
    return np.array([sample_binomial(rng, count, probability) for _ in range(200_000)])


@pytest.mark.parametrize(
    ("count", "probability"), [(1, 0.3), (4, 0.5), (900, 1e-4), (900, 0.97), (10**6, 3e-5), (900, 0.4)]
)
def test_binomial_draws_have_binomial_distribution(count, probability):
    draws, distribution = (
        sample_binomials(np.random.default_rng(0), count, probability),
        stats.binom(count, probability),
    )
    uniforms = distribution.cdf(draws) - np.random.default_rng(1).random(len(draws)) * distribution.pmf(draws)
    assert stats.kstest(uniforms, "uniform").pvalue > SIGNIFICANCE_LEVEL


@njit
def overrelax_gammas(rng, shape, logs):
    return np.array([sample_log_gamma(rng, shape, previous, OVERRELAXATION) for previous in logs])


@pytest.mark.parametrize("shape", [5.01, 40.0, 1e9])
def test_overrelaxed_gamma_preserves_distribution(shape):
    rng = np.random.default_rng(0)
    before = after = np.log(rng.gamma(shape, size=100_000))
    for _ in range(5):
        before, after = after, overrelax_gammas(rng, shape, after)
    assert stats.kstest(np.exp(after), stats.gamma(shape).cdf).pvalue > SIGNIFICANCE_LEVEL
    assert np.corrcoef(before, after)[0, 1] < 0.9 * OVERRELAXATION


def test_overrelaxed_parameters_preserve_conditional():
    family, rng = Gaussian(3), np.random.default_rng(0)
    X = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3)) + 4
    labels = np.repeat([0, 1, 2], [MIN_OVERRELAXED_SIZE, 27, 3])
    model = family.build_estimator(3, max_iter=1).fit(X)._model
    statistics = model.compute_statistics(TiledMatrix.from_rows(X), labels)
    draws = model.sample_posterior(statistics, 10_000, rng)
    before = model.unpack_parameters(draws.copy())
    for parameters in draws:
        previous = parameters.copy()
        compute_posteriors(model, statistics, parameters)
        sample_parameters(model, statistics, parameters, previous, OVERRELAXATION, rng)
    after = model.unpack_parameters(draws)

    mean, beta, nu, scale = family.compute_posterior(X[labels == 0])
    precisions, offsets = np.linalg.inv(after["covariances"][:, 0]), after["means"][:, 0] - mean
    marginals = [(after["weights"][:, 0], stats.beta(ALPHA + 20, 2 * ALPHA + 30))]
    marginals += [(beta * np.einsum("ni,nij,nj->n", offsets, precisions, offsets), stats.chi2(3))]
    for direction in [*np.eye(3), *rng.normal(size=(3, 3))]:
        marginals += [
            (direction @ precisions @ direction / (direction @ np.linalg.solve(scale, direction)), stats.chi2(nu))
        ]
    assert min(stats.kstest(values, distribution.cdf).pvalue for values, distribution in marginals) > SIGNIFICANCE_LEVEL
    for name in after:
        assert np.corrcoef(before[name].reshape(10_000, -1)[:, 0], after[name].reshape(10_000, -1)[:, 0])[0, 1] < -0.5


@pytest.mark.parametrize(("method", "grouped"), [("gibbs", True), ("gibbs", False), ("cgs", False)])
def test_overrelaxed_chains_match_enumeration(method, grouped, monkeypatch):
    """With two values, the posterior is over how many rows of each the first cluster has."""
    if not grouped:
        monkeypatch.setitem(base.MIN_MEAN_GROUP_SIZE, "gibbs", np.inf)
    family, repeats = Poisson(1), MIN_OVERRELAXED_ROWS // 2
    lows, highs = np.mgrid[repeats // 2 : repeats + 1, : repeats // 2].reshape(2, -1)
    sizes, sums = np.array([lows + highs, 2 * repeats - lows - highs]), lows + 6 * highs
    shapes = family.shape + np.array([sums, 7 * repeats - sums])
    log_joints = (special.gammaln(shapes) - shapes * np.log(family.rate + sizes) + special.gammaln(ALPHA + sizes)).sum(
        0
    )
    log_multiplicities = stats.binom.logpmf(np.arange(repeats + 1), repeats, 0.5)
    probabilities = special.softmax(log_joints + log_multiplicities[lows] + log_multiplicities[highs])
    means = np.array([(ALPHA + sizes[0]) / (2 * ALPHA + 2 * repeats), shapes[0] / (family.rate + sizes[0])])
    variances = means * [(1 - means[0]) / (2 * ALPHA + 2 * repeats + 1), 1 / (family.rate + sizes[0])]
    centre = means @ probabilities
    variance = (variances + (means - centre[:, None]) ** 2) @ probabilities

    X = np.tile([[1.0], [6.0]], (repeats, 1))
    draws = family.build_estimator(2, method=method, max_iter=4_000, random_state=0).fit(X).posterior(4_000)
    actual = np.column_stack([draws["weights"][:, 0], draws["rates"][:, 0, 0]])
    assert np.abs(compute_z_scores(actual, centre)).max() < 4.5
    assert np.abs(compute_z_scores((actual - centre) ** 2, variance)).max() < 4.5


def make_degenerate_case(kind):
    X, _ = make_blobs([[0, 0], [4, 3]], 1, 2_000)
    if kind == "huge counts":
        return PoissonMixture, make_counts([3, 6, 1e9], [2_000, 1_970, 30])[0]
    columns = {
        "units and origin": X * [1e-3, 1e3] + [1e6, 0],
        "collinear": np.column_stack([X, X @ [2, -1]]),
        "constant": np.column_stack([X, np.full(len(X), 7.0)]),
        "two points": np.repeat([[0.0, 1.0], [5.0, 2.0]], 2_000, axis=0),
    }
    return GaussianMixture, columns[kind]


@pytest.mark.parametrize("kind", ["units and origin", "collinear", "constant", "two points", "huge counts"])
def test_overrelaxed_gibbs_matches_cgs_on_degenerate_data(kind):
    """The collapsed chain never reuses a parameter, so rounding errors in over-relaxation would show as a bias."""
    mixture, X = make_degenerate_case(kind)
    count = 3 if mixture is PoissonMixture else 2
    fits = (mixture(count, method=method, max_iter=2_000, random_state=0).fit(X) for method in ("gibbs", "cgs"))
    gibbs_draws, cgs_draws = (np.hstack([v.reshape(1_600, -1) for v in fit.posterior(1_600).values()]) for fit in fits)
    centre, scale = cgs_draws.mean(axis=0), cgs_draws.std(axis=0)
    for power in (1, 2):
        differences = ((gibbs_draws - centre) / scale) ** power - ((cgs_draws - centre) / scale) ** power
        assert np.abs(compute_z_scores(differences, 0)).max() < 4.5


@njit
def resample_labels(buffers, labels, uniforms, overrelax):
    for t in range(len(labels)):
        store(labels, t, sample_assignments(buffers, load(labels, t), load(uniforms, t), overrelax)[0])


@pytest.mark.parametrize("overrelax", [False, True])
def test_single_precision_never_changes_a_label(overrelax):
    """Each point is within 1e-11 to 1e-3 of a boundary between clusters, some of which have odds of 1e-9."""
    rng, count = np.random.default_rng(0), 6
    buffers = allocate_buffers(Model(Gamma(np.ones(1), np.ones(1)), 1.0, count))
    buffers.log_probs[:] = rng.permuted(np.repeat([[0.0], [-1], [-3], [-12], [-20], [-21]], WIDTH, 1), axis=0) - 1e6
    cdf = special.softmax(buffers.log_probs, axis=0).cumsum(axis=0)
    starts, lanes = np.vstack([np.zeros(WIDTH), cdf[:-1]]), np.arange(WIDTH)
    points = rng.uniform(size=(4_000, WIDTH))
    near = cdf[rng.integers(count, size=4_000), 0] + rng.choice([-1, 1], 4_000) * 10 ** rng.uniform(-11, -3, 4_000)
    points[:, 0] = near % 1
    opposite = (points + 0.5) % 1
    labels = (opposite[:, None] >= cdf[:-1]).sum(axis=1)
    uniforms = (opposite - starts[labels, lanes]) / (cdf - starts)[labels, lanes] if overrelax else points
    actual = labels.astype(np.float32)
    resample_labels(buffers, actual, uniforms, overrelax)
    np.testing.assert_array_equal(actual, (points[:, None] >= cdf[:-1]).sum(axis=1))
    assert len(np.unique(actual[:, 0])) == count
