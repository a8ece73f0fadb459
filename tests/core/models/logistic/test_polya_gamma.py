import numpy as np
import pytest
from scipy import stats

from bayes_core.models.logistic.kernels.polya_gamma import sample_polya_gamma


def sample_omegas(tilts, seed=0):
    count = -(-len(tilts) // 16) * 16
    work = np.zeros((5, count + 16), np.float32)
    work[0, : len(tilts)] = tilts
    sample_polya_gamma(np.random.default_rng(seed), work, count)
    return work[0, : len(tilts)].astype(float)


def compute_log_cosh(x):
    return np.logaddexp(x, -x)


def compute_cdf(x, tilt):
    """Evaluate the CDF of PG(1, tilt) as an alternating series of exponentials, independently of the sampler."""
    odd = 2 * np.arange(200)[:, None] + 1
    rates = (odd**2 * np.pi**2 + tilt**2) / 2
    terms = (-1.0) ** (odd // 2) * 2 * np.pi * odd / rates * np.exp(-rates * x)
    return 1 - np.cosh(tilt / 2) * terms.sum(axis=0)


@pytest.mark.parametrize("tilt", [0.0, 1e-9, 0.7, -3.0, 12.0, 400.0, 1e6])
def test_moments_and_laplace_transform_match_their_closed_forms(tilt):
    draws = sample_omegas(np.full(400_000, tilt))
    mean = np.tanh(tilt / 2) / (2 * tilt) if tilt else 0.25
    assert draws.mean() == pytest.approx(mean, abs=4 * stats.sem(draws))
    for rate in np.array([0.3, 1.0, 4.0]) / mean:
        values = np.exp(-rate * draws)
        expected = np.exp(compute_log_cosh(tilt / 2) - compute_log_cosh(np.sqrt(tilt**2 / 4 + rate / 2)))
        assert values.mean() == pytest.approx(expected, abs=4 * stats.sem(values))


def test_draws_with_mixed_tilts_match_their_cdfs():
    tilts = np.random.default_rng(1).normal(0, 3, 30_000)
    assert stats.kstest(compute_cdf(sample_omegas(tilts), tilts), "uniform").pvalue > 0.001


def test_sampler_terminates_for_extreme_tilts():
    draws = sample_omegas(np.array([1e12, 1e25, 1e38, np.inf, np.nan]))
    assert draws[:2] == pytest.approx([0.5e-12, 0.5e-25], rel=1e-4, abs=0)
