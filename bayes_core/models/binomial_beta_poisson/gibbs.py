"""Gibbs sampling: x (unless it is observed), then θ, then n, each given the other two."""

from functools import partial

import numpy as np

from bayes_core.base.state import StepIterator
from bayes_core.compiled import kernel
from bayes_core.models.binomial_beta_poisson.model import Model
from bayes_core.models.binomial_beta_poisson.sampling import record_update, run_sampler, sample_theta
from bayes_core.models.binomial_beta_poisson.state import ChainState


def generate_states(model: Model, theta: float, rng: np.random.Generator, updates: bool) -> StepIterator[ChainState]:
    """Run the Gibbs sampler indefinitely.

    Parameters
    ----------
    model : Model
    theta : float
        The initial θ.
    rng : numpy.random.Generator
    updates : bool
        Yield a state after each update, in place of batches of sweeps.

    Yields
    ------
    ChainState or SweepBatch
    """
    total_rate = model.n_rows * model.rate
    successes = rng.poisson(model.rate * theta) if model.is_joint else model.total
    start = theta, successes, rng.poisson(total_rate * (1 - theta))
    run_sweeps = partial(_run_sweeps, rng, total_rate, model.a, model.b, model.is_joint)
    return run_sampler(model, start, run_sweeps, ["x"] * model.is_joint + ["theta", "n"], updates)


@kernel
def _run_sweeps(
    rng: np.random.Generator, total_rate: float, a: float, b: float, joint: bool, start: np.ndarray, trace: np.ndarray
) -> None:
    theta, successes, failures = start
    for sweep in trace:
        if joint:
            n = successes + failures
            successes = rng.binomial(int(n), theta)
            failures = n - successes
            record_update(sweep[0], theta, successes, failures)
        theta = sample_theta(rng, a + successes, b + failures)
        record_update(sweep[-2], theta, successes, failures)
        # θ depends only on Σz, and a sum of Poisson variables is Poisson, so one draw serves all rows.
        failures = rng.poisson(total_rate * (1 - theta))
        record_update(sweep[-1], theta, successes, failures)
