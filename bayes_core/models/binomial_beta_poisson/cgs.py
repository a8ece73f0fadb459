"""Collapsed Gibbs sampling: θ is integrated out, and sampled at the end of each sweep only to be reported."""

import math
from functools import partial

import numpy as np

from bayes_core.base.state import StepIterator
from bayes_core.compiled import kernel
from bayes_core.models.binomial_beta_poisson.model import Model
from bayes_core.models.binomial_beta_poisson.sampling import MAX_BATCH_SIZE, record_update, run_sampler, sample_theta
from bayes_core.models.binomial_beta_poisson.state import ChainState

_MAX_ROW_UPDATES = 4  # rows per sweep that get a state of their own with `updates=True`
_MAX_WEIGHTS_PER_BATCH = 2_000_000


def generate_states(model: Model, theta: float, rng: np.random.Generator, updates: bool) -> StepIterator[ChainState]:
    """Run the collapsed Gibbs sampler indefinitely.

    Parameters
    ----------
    model : Model
    theta : float
        The θ from which the initial failures are sampled.
    rng : numpy.random.Generator
    updates : bool
        Yield a state after each update, in place of batches of sweeps.

    Yields
    ------
    ChainState or SweepBatch
    """
    successes = rng.poisson(model.rate * theta) if model.is_joint else model.total
    total_failures = rng.poisson(model.n_rows * model.rate * (1 - theta))
    failures = rng.multinomial(total_failures, np.full(model.n_rows, 1 / model.n_rows)).astype(np.float64)
    n_row_updates = min(_MAX_ROW_UPDATES, model.n_rows - 1) if updates else 0
    update_names = ["x"] * model.is_joint + ["row"] * n_row_updates + ["n", "theta"]
    weights = allocate_weights(model.rate)
    run_sweeps = partial(_run_sweeps, rng, model.rate, model.a, model.b, model.is_joint, failures, weights)
    batch_size = int(np.clip(_MAX_WEIGHTS_PER_BATCH // (model.n_rows * len(weights)), 1, MAX_BATCH_SIZE))
    return run_sampler(model, (theta, successes, total_failures), run_sweeps, update_names, updates, batch_size)


def allocate_weights(rate: float) -> np.ndarray:
    """Return a buffer for `compute_conditional` that spans over 15 sds on each side of the mode."""
    return np.empty(2 * int(15 * math.sqrt(rate) + 40))


@kernel
def compute_conditional(rate: float, a: float, b: float, weights: np.ndarray) -> tuple[int, int, float, float]:
    """Write p(z) ∝ λ^z / z! × B(a, b + z) to `weights[start:end]`, by recurrence outwards from the mode.

    `a` and `b` include the successes and the other rows' failures. Returns start, end, the z at start, and the sum.
    """
    a_plus_b = a + b
    # p(z + 1) / p(z) = 1 at the larger root of z² + linear z + constant.
    linear, constant = a_plus_b + 1 - rate, a_plus_b - rate * b
    sqrt_discriminant = math.sqrt(max(linear * linear - 4 * constant, 0.0))
    root = -2 * constant / (linear + sqrt_discriminant) if linear > 0 else (sqrt_discriminant - linear) / 2
    mode = max(np.ceil(root), 0.0)
    min_weight = 1e-13 if b >= 1 else 1e-13 * b / (1 + rate)  # for b < 1 there can be a second mode at 0
    start = len(weights) // 2
    end, total, z = start + 1, 1.0, mode
    weights[start] = weight = 1.0
    while weight > min_weight and end < len(weights):
        weight *= rate * (b + z) / ((z + 1) * (a_plus_b + z))
        weights[end] = weight
        end, z, total = end + 1, z + 1, total + weight
    weight, z = 1.0, mode
    while weight > min_weight and z > 0 and start > 0:
        start, z = start - 1, z - 1
        weight *= (z + 1) * (a_plus_b + z) / (rate * (b + z))
        weights[start] = weight
        total += weight
    return start, end, z, total


@kernel
def _run_sweeps(
    rng: np.random.Generator,
    rate: float,
    a: float,
    b: float,
    joint: bool,
    failures: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    trace: np.ndarray,
) -> None:
    """Resample each row's failures given all other rows. The first rows are recorded singly if `trace` has entries."""
    theta, successes, total_failures = start
    for sweep in trace:
        if joint:
            n = successes + total_failures
            successes = rng.binomial(int(n), rng.beta(a, b))  # a beta-binomial draw
            total_failures = failures[0] = n - successes
            record_update(sweep[0], theta, successes, total_failures)
        for row in range(len(failures)):
            total_failures -= failures[row]
            index, end, z, total_weight = compute_conditional(rate, a + successes, b + total_failures, weights)
            remainder = rng.random() * total_weight - weights[index]
            while remainder > 0 and index < end - 1:
                index, z = index + 1, z + 1
                remainder -= weights[index]
            failures[row] = z
            total_failures += z
            record_update(sweep[min(joint + row, len(sweep) - 2)], theta, successes, total_failures)
        theta = sample_theta(rng, a + successes, b + total_failures)
        record_update(sweep[-1], theta, successes, total_failures)
