import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayes_core.evaluation.convergence import Trace

rng = np.random.default_rng(0)


def make_trace(values, n_burn_in_draws=0, **options):
    return Trace(np.arange(values.shape[1]), values, n_burn_in_draws, **options)


def simulate_ar1(correlation, length):
    return lfilter([1], [1, -correlation], np.random.default_rng(1).normal(size=(4, length)))


@pytest.mark.parametrize(
    "values",
    [
        simulate_ar1(0.9, 501),
        simulate_ar1(0.3, 400) + np.arange(4)[:, None],
        simulate_ar1(0.0, 400) * [[1], [1], [1], [5]],
        rng.poisson(2.0, size=(4, 300)).astype(float),
        1e9 + rng.standard_cauchy(size=(2, 99)),
    ],
    ids=["slow", "shifted", "wider", "ties", "heavy"],
)
def test_diagnostics_equal_arviz_defaults(values):
    trace, draws = make_trace(values, 20), values[:, 20:]
    assert trace.r_hat == pytest.approx(array_stats.rhat(draws), rel=1e-5)
    assert trace.ess_bulk == pytest.approx(array_stats.ess(draws), rel=1e-4)
    assert trace.ess_tail == pytest.approx(array_stats.ess(draws, method="tail", prob=0.05), rel=1e-4)


def test_single_chain_has_a_split_r_hat():
    stationary = simulate_ar1(0.0, 1_000)[:1]
    assert make_trace(stationary).r_hat < 1.1
    assert make_trace(stationary).ess_bulk == pytest.approx(array_stats.ess(stationary))
    assert make_trace(stationary + np.linspace(0, 10, 1_000)).r_hat > 1.5


def test_ar1_ess_and_autocorrelation_match_theory():
    trace = make_trace(simulate_ar1(0.6, 20_000))
    assert trace.ess_bulk == pytest.approx(80_000 * 0.4 / 1.6, rel=0.1)
    assert trace.compute_autocorrelation(3).mean(axis=0) == pytest.approx(0.6 ** np.arange(4), abs=0.02)


def test_rounding_errors_between_chains_are_ties():
    rounding = np.arange(4)[:, None] * 1e-10
    assert make_trace(np.full((4, 500), -900.0) + rounding, tolerance=1e-7).is_constant
    rare_moves = -900.0 - (np.random.default_rng(2).random((4, 500)) < 0.05) + rounding
    assert array_stats.rhat(rare_moves) > 1.5
    assert make_trace(rare_moves, tolerance=1e-7).r_hat < 1.01


def test_distinct_constant_chains_have_a_high_r_hat():
    assert make_trace(np.repeat(np.arange(4.0)[:, None], 100, axis=1)).r_hat > 100


def test_rank_histogram_is_uniform_for_ties_and_detects_a_shifted_chain():
    counts = np.random.default_rng(3).poisson(0.5, size=(4, 5_000)).astype(float)
    assert make_trace(counts).compute_rank_histogram(10) == pytest.approx(np.ones((4, 10)), abs=0.2)
    counts[3] += 100
    assert make_trace(counts).compute_rank_histogram(4)[3] == pytest.approx([0, 0, 0, 4])
