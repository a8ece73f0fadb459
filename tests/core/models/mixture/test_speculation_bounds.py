"""Collapsed Gibbs keeps a speculative draw while the bound on earlier moves is below its slack."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from bayes_core.compiled.simd import WIDTH, allocate_vectors, load, store
from bayes_core.models.mixture.families.gamma import Gamma
from bayes_core.models.mixture.inference.assignments import allocate_buffers, sample_assignments
from bayes_core.models.mixture.model import Model

MAX_SLACK = 1.0  # twice the distance to the nearest boundary, on a circle of length 1


@njit
def compute_bounds(family, statistics, tile, bounds):
    store(bounds, 0, family.bound_predictive_change(statistics, tile, 0))


@njit
def sample_tile(buffers, labels, uniforms, overrelax, new_labels, slack):
    result = sample_assignments(buffers, load(labels, 0), load(uniforms, 0), overrelax)
    store(new_labels, 0, result[0])
    store(slack, 0, result[1])


def compute_log_conditional(prior, concentration, statistics, x):
    shape, rate = prior.shape + statistics[1:], prior.rate + statistics[0]
    return np.log(statistics[0] + concentration) + stats.nbinom.logpmf(x, shape, rate / (rate + 1)).sum()


def test_predictive_change_is_within_bound():
    rng, bounds, ratios = np.random.default_rng(0), allocate_vectors(1), []
    for _ in range(150):
        n_features, n_rows = rng.integers(1, 4), int(10 ** rng.uniform(1.3, 3.5))
        prior, concentration = Gamma(*10 ** rng.uniform(-3, 1, (2, n_features))), 10 ** rng.uniform(-3, 1)
        rates = 10 ** rng.uniform(-2, 1.5, n_features)
        tile = rng.poisson(rates * 10 ** rng.uniform(-1, 1, (WIDTH, n_features))).T.astype(float, order="C")
        members = np.arange(WIDTH) % 2
        statistics = np.r_[n_rows, tile @ members + rng.poisson(rates * (n_rows - members.sum()))]
        compute_bounds(prior, statistics, tile, bounds)
        for lane in np.flatnonzero(bounds[0, 1:] < MAX_SLACK) + 1:
            others = statistics - members[lane] * np.r_[1, tile[:, lane]]
            before, after = (
                compute_log_conditional(prior, concentration, each, tile[:, lane])
                for each in (others, others + np.r_[1, tile[:, 0]])
            )
            ratios.append(abs(after - before) / bounds[0, lane])
    assert len(ratios) > 1_000
    assert 0.5 < max(ratios) <= 1


@pytest.mark.parametrize("overrelax", [False, True])
def test_perturbation_within_slack_preserves_labels(overrelax):
    rng, n_components = np.random.default_rng(0), 3
    buffers = allocate_buffers(Model(Gamma(np.ones(1), np.ones(1)), 1.0, n_components))
    n_changed = {0.999: 0, 6: 0}
    for _ in range(300):
        log_probs, is_shifted = (
            rng.normal(size=(n_components, WIDTH)),
            rng.integers(2, size=(n_components, WIDTH)),
        )
        arguments = (
            rng.integers(n_components, size=(1, WIDTH)).astype(np.float32),
            rng.random((1, WIDTH)),
            overrelax,
        )
        (first, second), (slack, unused) = np.zeros((2, 1, WIDTH), np.float32), np.zeros((2, 1, WIDTH))
        buffers.log_probs[:] = log_probs
        sample_tile(buffers, *arguments, first, slack)
        assert slack.max() <= MAX_SLACK
        for multiple in n_changed:
            buffers.log_probs[:] = log_probs + multiple * is_shifted * slack.clip(0)
            sample_tile(buffers, *arguments, second, unused)
            n_changed[multiple] += np.count_nonzero(first != second)
    assert n_changed[0.999] == 0
    assert n_changed[6] > 100
