"""Every method against the exact posterior, and the exact posterior against closed forms."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import betaln, gammaln, hyp1f1, softmax
from sklearn.base import clone

from bayes_core import BinomialBetaPoisson, InputError, diagnose
from bayes_core.base.quantity import Quantity
from bayes_core.models.binomial_beta_poisson import cgs
from bayes_core.models.binomial_beta_poisson.model import Model

METHODS = ("gibbs", "cgs", "vi")
SAMPLERS = METHODS[:2]
COUNTS = np.array([3, 7, 4, 5, 2, 6, 4])


def assert_mean(values, expected):
    """Assert that the mean of `values` is within four batch-means standard errors of `expected`."""
    batches = np.reshape(values, (40, -1)).mean(axis=1)
    assert abs(batches.mean() - expected) < 4 * batches.std(ddof=1) / np.sqrt(40)


@pytest.mark.parametrize(("rate", "a", "b"), [(16, 2, 4), (3, 0.5, 0.05), (40, 0.01, 30)])
def test_quadrature_matches_kummer_function(rate, a, b):
    model, shape, total_rate = Model.from_counts(rate, a, b, COUNTS), a + COUNTS.sum(), rate * len(COUNTS)

    def compute_log_integral(power):
        return betaln(shape + power, b) + np.log(hyp1f1(shape + power, shape + power + b, -total_rate))

    evidence = compute_log_integral(0) + COUNTS.sum() * np.log(rate) - gammaln(COUNTS + 1).sum() - betaln(a, b)
    assert model.log_evidence == pytest.approx(evidence, abs=1e-7)
    assert model.mean == pytest.approx(np.exp(compute_log_integral(1) - compute_log_integral(0)), rel=1e-7)
    assert model.sd**2 + model.mean**2 == pytest.approx(
        np.exp(compute_log_integral(2) - compute_log_integral(0)), rel=1e-7
    )


def test_prior_marginals_match_closed_forms():
    model, values = Model(16.0, 2.0, 4.0), np.arange(12.0)
    assert model.log_evidence == pytest.approx(0, abs=1e-9)
    assert model.cdf(np.linspace(0, 1, 9)) == pytest.approx(stats.beta.cdf(np.linspace(0, 1, 9), 2, 4), abs=1e-5)
    n = np.arange(1, 90)
    expected = stats.betabinom.cdf(values[:, None], n, 2, 4) @ stats.poisson.pmf(n, 16)
    assert model.compute_predictive_cdf(values) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("rate", "shape", "other_failures"), [(16, 7, 4), (0.01, 3, 2), (60, 25, 0.01), (5e3, 1e7, 2e7), (900, 0.01, 0.01)]
)
def test_collapsed_conditional_matches_closed_form(rate, shape, other_failures):
    weights, z = cgs.allocate_weights(rate), np.arange(10_000)
    start, end, min_z, total = cgs.compute_conditional(float(rate), float(shape), float(other_failures), weights)
    actual = np.zeros(len(z))
    actual[int(min_z) : int(min_z) + end - start] = weights[start:end] / total
    assert actual == pytest.approx(
        softmax(z * np.log(rate) - gammaln(z + 1) + betaln(shape, other_failures + z)), abs=1e-8
    )


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize(("rate", "a", "b"), [(16, 2, 4), (5, 0.5, 0.5)])
def test_samplers_match_exact_posterior(method, rate, a, b):
    fit = BinomialBetaPoisson(rate, a, b, method=method, max_iter=20_000, burn_in=0.1, random_state=0).fit(COUNTS)
    thetas = fit.posterior(20_000)["theta"]
    assert_mean(thetas, fit.model_.mean)
    for level in (0.05, 0.5, 0.95):
        assert_mean(thetas < fit.model_.quantiles(np.array(level)), level)


@pytest.mark.parametrize("method", SAMPLERS)
def test_samplers_match_joint_moments_without_counts(method):
    draws = BinomialBetaPoisson(method=method, max_iter=20_000, burn_in=0.1, random_state=0).fit().posterior(20_000)
    assert_mean(draws["x"], 16 * 2 / 6)
    assert_mean(draws["theta"] ** 2, 2 * 3 / (6 * 7))
    assert_mean((draws["n"] - 16) ** 2, 16)
    assert_mean(draws["x"] * draws["theta"], 16 * 2 * 3 / (6 * 7))
    assert_mean(draws["n"] * draws["theta"], 16 * 2 / 6)


def test_gibbs_updates_one_variable_at_a_time_and_reports_log_joint():
    states = list(BinomialBetaPoisson(max_iter=30, random_state=0).iterate(updates=True))
    assert [state.update for state in states[:5]] == ["", "x", "theta", "n", "x"]
    for previous, state in pairwise(states):
        assert all(getattr(previous, name) == getattr(state, name) for name in {"x", "theta", "n"} - {state.update})
        terms = stats.poisson.logpmf(state.n, 16), stats.beta.logpdf(state.theta, 2, 4)
        assert state.objective == pytest.approx(sum(terms) + stats.binom.logpmf(state.x, state.n, state.theta))


@pytest.mark.parametrize(("size", "theta"), [(50, 0.6), (100_000, 0.6), (2_000, 0.05)])
def test_vi_bias_and_sd_match_asymptotic_values(size, theta):
    fit = BinomialBetaPoisson(method="vi", random_state=0).fit(np.random.default_rng(0).poisson(16 * theta, size))
    exact = fit.model_
    # The fixed point misses the exact mean by this much, to first order in 1 / (Mλ).
    bias = exact.mean * (1 - exact.mean / 2) / ((1 - exact.mean) * size * 16)
    assert fit.converged_ and exact.mean - fit.theta_ == pytest.approx(bias, rel=0.1, abs=2 * fit.tol * exact.sd)
    assert fit.get_theta_values().std() / exact.sd == pytest.approx(np.sqrt(1 - exact.mean), abs=0.01)
    assert np.diff(fit.elbo_).min() > -1e-10 * abs(fit.elbo_[-1])
    # Between two Gaussians, the divergence is the log of the ratio of their sds.
    assert exact.log_evidence - fit.elbo_[-1] == pytest.approx(-np.log(1 - exact.mean) / 2, rel=0.05)


def test_elbo_equals_negative_kl_divergence_without_counts():
    fit = BinomialBetaPoisson(method="vi", random_state=0)
    *_, q = fit.iterate()
    theta, x, n = fit.posterior(200_000).values()
    log_p = stats.poisson.logpmf(n, 16) + stats.beta.logpdf(theta, 2, 4) + stats.binom.logpmf(x, n, theta)
    log_q = stats.beta.logpdf(theta, *q.shapes) + stats.poisson.logpmf(x, q.x) + stats.poisson.logpmf(n - x, q.n - q.x)
    assert_mean(log_p - log_q, fit.elbo_[-1])
    assert fit.elbo_[-1] < 0


def test_samplers_have_smaller_total_variation_than_vi():
    counts, distances = np.random.default_rng(0).poisson(9.6, 30), {}
    for method in METHODS:
        fit = BinomialBetaPoisson(method=method, random_state=0)
        *_, last = fit.iterate(counts)
        distances[method] = last.compute_distance(fit.model_)
    assert max(distances["gibbs"], distances["cgs"]) < 0.05 < 0.15 < distances["vi"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("counts", [None, COUNTS])
def test_per_update_iteration_and_snapshot_preserve_results(method, counts):
    fit = BinomialBetaPoisson(method=method, max_iter=40, random_state=1).fit(counts)
    per_update = clone(fit)
    list(per_update.iterate(counts, updates=True))
    assert np.array_equal(per_update.objective_, fit.objective_)
    restored = clone(fit).restore(fit.snapshot())
    assert restored.theta_ == fit.theta_ and restored.model_ == fit.model_
    assert restored.row_results(COUNTS).equals(fit.row_results(COUNTS))
    with pytest.raises(InputError, match="damaged"):
        clone(fit).restore(fit.snapshot() | {"q": np.ones(2)})


@pytest.mark.parametrize("method", SAMPLERS)
def test_held_out_score_matches_evidence_ratio(method):
    fit = BinomialBetaPoisson(method=method, random_state=0).fit(COUNTS)
    exact = [
        Model.from_counts(16, 2, 4, np.append(COUNTS, new)).log_evidence - fit.model_.log_evidence for new in (2, 5, 8)
    ]
    assert fit.held_out_scores([2, 5, 8]) == pytest.approx(exact, abs=0.08)


@pytest.mark.parametrize("method", METHODS)
def test_default_fit_converges_and_predictive_check_detects_overdispersion(method):
    rng = np.random.default_rng(0)
    assert diagnose(BinomialBetaPoisson(method=method, random_state=0), rng.poisson(8, 100)).converged
    for counts, is_poisson in ((rng.poisson(5, 200), True), (rng.poisson(rng.gamma(2, 2.5, 200)), False)):
        fit = BinomialBetaPoisson(method=method, max_iter=500, random_state=0).fit(counts)
        variance_check = fit.run_predictive_checks(counts, None, [], rng)[1]
        assert (
            variance_check.replicated.min() < variance_check.observed < variance_check.replicated.max()
        ) == is_poisson


@pytest.mark.parametrize(
    ("counts", "parameters", "message"),
    [
        ([1, -2], {}, "Row 2 holds -2"),
        ([1.5], {}, "whole numbers"),
        ([np.nan], {}, "Row 1"),
        (["many"], {}, "numbers"),
        ([[1, 2]], {}, "one column"),
        ([1], {"rate": 0}, "rate must be"),
    ],
)
def test_invalid_input_raises_input_error(counts, parameters, message):
    with pytest.raises(InputError, match=message):
        BinomialBetaPoisson(**parameters).iterate(counts)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0, 1, 5, 100_000]), max_size=4),
    st.sampled_from(METHODS),
    st.sampled_from([0.01, 16, 1e6]),
    st.sampled_from([0.01, 2, 1e4]),
    st.sampled_from([0.01, 2, 1e4]),
)
def test_small_inputs_give_finite_fit(counts, method, rate, a, b):
    fit = BinomialBetaPoisson(rate, a, b, method=method, max_iter=8, random_state=0)
    *_, last = fit.iterate(counts)
    distances = [last.compute_distance(fit.model_, name) for name in fit.model_.bins]
    results = [fit.objective_, fit.theta_, fit.held_out_scores([0, 3]), *distances]
    assert all(np.isfinite(result).all() for result in results)
    assert method != "vi" or fit.elbo_[-1] < fit.model_.log_evidence + 1e-5


def test_quantities_have_structured_keys():
    fit = BinomialBetaPoisson(max_iter=10, random_state=0).fit()
    keys = list(fit.get_traces([]))
    assert all(isinstance(key, Quantity) for key in keys)
    assert keys == ["Chance of success θ", "Successes x", "Trials n"]
    assert [key.parameter for key in keys] == ["theta", "x", "n"]
