"""Compare each method with quadrature, and each gradient with finite differences."""

from functools import cache

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import optimize, stats
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from bayes_core import LogisticRegression
from bayes_core.models.logistic import gibbs
from bayes_core.models.logistic.hmc import Preconditioner, run_hmc_step
from bayes_core.models.logistic.posteriors import FullRankGaussian, MeanFieldGaussian
from bayes_core.models.logistic.problem import Problem, compute_log_joint, from_differences, to_blocks
from bayes_core.models.logistic.vi import estimate_elbo, generate_elbo_noise

PRIOR_VARIANCE = 2.0
CASES = ["correlated", "separable", "three classes"]


@cache
def compute_quadrature(case):
    """Return X, y, a grid over the two free differences, their prior, the log evidence and each node's mass."""
    rng = np.random.default_rng(3)
    if case == "three classes":
        X, y, covariance = rng.normal(1, 1, (15, 1)), np.arange(15) % 4 % 3, [[2, 1], [1, 2]]
    else:
        X, covariance = rng.normal(size=(25, 2)) @ [[1, 0.9], [0, 0.4]], [[2, 0], [0, 2]]
        y = (X[:, 0] + (case == "correlated") * rng.logistic(size=25) > 0).astype(int)
    axis = np.linspace(-11, 11, 301)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    prior = stats.multivariate_normal(cov=PRIOR_VARIANCE * np.array(covariance))
    log_joint = compute_log_likelihood(X, y, grid) + prior.logpdf(grid)
    return X, y, grid, prior, logsumexp(log_joint) + 2 * np.log(axis[1] - axis[0]), softmax(log_joint)


def compute_logits(X, differences):
    return from_differences(differences.reshape(len(differences), -1, X.shape[1])) @ X.T


def compute_log_likelihood(X, y, differences):
    return log_softmax(compute_logits(X, differences), axis=1)[:, y, np.arange(len(y))].sum(axis=1)


def fit_case(case, method, **parameters):
    X, y, *_ = compute_quadrature(case)
    model = LogisticRegression(method, prior_variance=PRIOR_VARIANCE, fit_intercept=False, random_state=0, **parameters)
    coef = model.fit(X, y).posterior(40_000)["coef"]
    return model, (coef[:, 1:] - coef[:, :1]).reshape(-1, 2)


def assert_moments_match(draws, grid, mass):
    def compute_monomials(points):
        return np.column_stack([points, points**2, points.prod(axis=1), points**3]).T

    values = compute_monomials(draws)
    errors = values.std(axis=1) / np.sqrt(array_stats.ess(values[:, None], method="mean"))
    assert (np.abs(values.mean(axis=1) - compute_monomials(grid) @ mass) < 4 * errors).all()


@pytest.mark.parametrize("use_hmc", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_gibbs_matches_quadrature_with_and_without_hmc(case, use_hmc, monkeypatch):
    if not use_hmc:
        monkeypatch.setattr(gibbs, "_MAX_HMC_WEIGHTS", 0)
    X, y, grid, prior, _, mass = compute_quadrature(case)
    model, draws = fit_case(case, "gibbs", max_iter=20_000)
    assert_moments_match(draws, grid, mass)
    assert model.objective_[-200:] == pytest.approx(
        compute_log_likelihood(X, y, draws[-200:]) + prior.logpdf(draws[-200:])
    )
    shifts = model.posterior(20_000)["coef"].mean(axis=1).ravel()
    assert stats.kstest(shifts, stats.norm(0, np.sqrt(PRIOR_VARIANCE / len(model.classes_))).cdf).pvalue > 0.001


@pytest.mark.parametrize("case", CASES[:2])
def test_over_relaxed_gibbs_matches_quadrature(case, monkeypatch):
    monkeypatch.setattr(gibbs, "_MIN_OVERRELAXED_ROWS", 0)
    monkeypatch.setattr(gibbs, "_MAX_OVERRELAXED_AUTOCORRELATION", 1)
    _, _, grid, _, _, mass = compute_quadrature(case)
    _, draws = fit_case(case, "gibbs", max_iter=20_000)
    assert_moments_match(draws, grid, mass)
    assert np.corrcoef(draws[1:, 1], draws[:-1, 1])[0, 1] < 0


@pytest.mark.parametrize(("slope", "uses_hmc"), [(0.5, False), (20, True)])
def test_hmc_is_skipped_only_for_widely_overlapping_classes(slope, uses_hmc):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    model = LogisticRegression("gibbs", max_iter=100, random_state=0)
    states = model.iterate(X, slope * X[:, 0] > rng.logistic(size=600), updates=True)
    assert ("hmc" in {state.update for state in states}) == uses_hmc


@pytest.mark.parametrize("case", CASES)
def test_hmc_alone_is_exact_with_a_poor_preconditioner(case):
    X, y, grid, _, _, mass = compute_quadrature(case)
    problem, rng = Problem.from_data(to_blocks(X), y, y.max() + 1, PRIOR_VARIANCE), np.random.default_rng(0)
    weights, scale, draws = np.zeros(problem.shape), np.array([[0.9, 0.4], [0.0, 0.7]]), []
    preconditioner = Preconditioner(np.array([1.0, -0.5]), scale, np.linalg.inv(scale))
    for _ in range(15_000):
        run_hmc_step(rng, problem, weights, preconditioner, 3)
        draws.append(weights[1:].flatten())
    assert_moments_match(np.array(draws[200:]), grid, mass)


def test_moment_comparison_detects_a_20_percent_error_in_prior_variance():
    X, y, grid, _, _, mass = compute_quadrature("separable")
    model = LogisticRegression("gibbs", prior_variance=1.2 * PRIOR_VARIANCE, fit_intercept=False, max_iter=20_000)
    coef = model.set_params(random_state=0).fit(X, y).posterior(20_000)["coef"]
    with pytest.raises(AssertionError):
        assert_moments_match(coef[:, 1] - coef[:, 0], grid, mass)


@pytest.mark.parametrize("case", CASES)
def test_full_rank_vi_finds_the_optimal_gaussian_and_bounds_the_evidence(case):
    X, y, grid, prior, log_evidence, mass = compute_quadrature(case)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    noise = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    weights = np.outer(weights, weights).ravel() / (2 * np.pi)

    def compute_negative_elbo(values):
        points = values[:2] + noise @ [[np.exp(values[2]), values[4]], [0, np.exp(values[3])]]
        entropy = values[2] + values[3] + np.log(2 * np.pi * np.e)
        return -weights @ (compute_log_likelihood(X, y, points) + prior.logpdf(points)) - entropy

    optimum = optimize.minimize(compute_negative_elbo, np.zeros(5))
    model, draws = fit_case(case, "vi-full")
    sds = np.sqrt(mass @ grid**2 - (mass @ grid) ** 2)
    assert model.elbo_[-1] == pytest.approx(-optimum.fun, abs=0.005)
    assert fit_case(case, "vi")[0].elbo_[-1] < model.elbo_[-1] < log_evidence
    assert (np.abs(draws.mean(axis=0) - mass @ grid) < 0.05 * sds).all()
    np.testing.assert_allclose(draws.std(axis=0), sds, rtol=0.1)


@pytest.mark.parametrize("case", CASES)
def test_mean_field_elbo_includes_all_constants(case):
    X, y, *_ = compute_quadrature(case)
    model, _ = fit_case(case, "vi")
    q, weights = model.posterior_, model.get_weight_draws(40_000)
    likelihoods = compute_log_likelihood(X, y, (weights[:, 1:] - weights[:, :1]).reshape(-1, 2))
    ratios = stats.norm.logpdf(weights, 0, PRIOR_VARIANCE**0.5) - stats.norm.logpdf(weights, q.mean, q.precision**-0.5)
    values = likelihoods + ratios.sum(axis=(1, 2))
    assert model.elbo_[-1] == pytest.approx(values.mean(), abs=4 * stats.sem(values))


def test_mean_field_draws_are_uncorrelated():
    assert np.corrcoef(fit_case("correlated", "gibbs")[1].T)[0, 1] < -0.6
    assert abs(np.corrcoef(fit_case("correlated", "vi")[1].T)[0, 1]) < 0.03


@pytest.mark.parametrize("method", ["vi", "vi-full", "gibbs"])
@pytest.mark.parametrize("case", ["correlated", "three classes"])
def test_predictions_average_over_the_posterior(case, method):
    model, draws = fit_case(case, method, max_iter=1_000)
    X_distant = np.array([[3.0, -6.0], [-4.0, 1.0]])[:, : model.n_features_in_]
    expected = softmax(compute_logits(X_distant, draws), axis=1).mean(axis=0).T
    np.testing.assert_allclose(model.predict_proba(X_distant), expected, atol=0.012)
    assert np.abs(softmax(X_distant @ model.coef_.T, axis=1) - expected).max() > 0.04


def make_random_problem(n_classes):
    rng = np.random.default_rng(n_classes)
    blocks = to_blocks(rng.normal(size=(300, 6)))
    return Problem.from_data(blocks, rng.integers(n_classes, size=300), n_classes, PRIOR_VARIANCE), rng


@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_joint_gradient_matches_finite_differences(n_classes):
    problem, rng = make_random_problem(n_classes)
    weights, direction = rng.normal(size=(2, *problem.shape)) * (np.arange(n_classes) > 0)[:, None]
    gradient = np.empty(problem.shape)
    forward, backward, _ = (
        compute_log_joint(problem, weights + step * direction, gradient, True) for step in (1e-5, -1e-5, 0.0)
    )
    assert (forward - backward) / 2e-5 == pytest.approx(np.sum(gradient * direction), rel=1e-6)


@pytest.mark.parametrize("family", [MeanFieldGaussian, FullRankGaussian])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_elbo_gradients_match_finite_differences(n_classes, family):
    problem, rng = make_random_problem(n_classes)
    q, noise = family.initialize(problem.sample_initial_weights(rng), problem), generate_elbo_noise(problem)
    estimate = estimate_elbo(q, problem, noise)

    def differentiate_elbo(perturb_q):
        return (
            estimate_elbo(perturb_q(1e-5), problem, noise).elbo - estimate_elbo(perturb_q(-1e-5), problem, noise).elbo
        ) / 2e-5

    shift = rng.normal(size=q.mean[1:].shape)
    mean_slope = differentiate_elbo(
        lambda step: family(q.mean + step * from_differences(shift), q.precision, PRIOR_VARIANCE)
    )
    assert mean_slope == pytest.approx(estimate.gradient @ shift.ravel(), rel=1e-6)

    invert, perturbation = np.reciprocal, rng.normal(size=q.precision.shape)
    if family is FullRankGaussian:
        invert, perturbation = np.linalg.inv, perturbation + perturbation.T
    covariance_slope = differentiate_elbo(
        lambda step: family(q.mean, invert(invert(q.precision) + step * perturbation), PRIOR_VARIANCE)
    )
    target = q.compute_target_precision(estimate.curvature, problem.compute_prior_precision())
    assert covariance_slope == pytest.approx(0.5 * np.sum((q.precision - target) * perturbation), rel=1e-5)


@pytest.mark.parametrize("load_data", [load_iris, load_wine, load_breast_cancer])
def test_gibbs_mixes_on_nearly_separable_data(load_data):
    X, y = load_data(return_X_y=True)
    model = LogisticRegression("gibbs", random_state=0).fit(X, y)
    values = np.array(
        list(model.extract_quantities(model.posterior(2_000), list(map(str, range(X.shape[1])))).values())
    )
    assert array_stats.ess(values[:, None], method="bulk").min() > 500


def test_gibbs_reaches_stationarity_within_burn_in_for_rare_events():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 2))
    y = X[:, 0] - 8 + rng.logistic(size=len(X)) > 0
    model = LogisticRegression("gibbs", max_iter=300, random_state=0).fit(X, y)
    assert np.ptp(model.objective_[30:]) < 15
