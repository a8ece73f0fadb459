"""Variational inference with q(θ) q(n): a Beta factor, and a Poisson factor for the failures and an unobserved x."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.special import betaln, digamma

from bayes_core.models.binomial_beta_poisson.model import Model
from bayes_core.models.binomial_beta_poisson.state import ChainState


def generate_states(model: Model, theta: float, rng: np.random.Generator, updates: bool) -> Iterator[ChainState]:
    """Run coordinate ascent indefinitely.

    Parameters
    ----------
    model : Model
    theta : float
        The θ at which q is initialised.
    rng : numpy.random.Generator
        Unused.
    updates : bool
        Also yield a state between the two updates of an iteration.

    Yields
    ------
    ChainState
    """
    n_rows = model.n_rows
    x, z = model.rate * theta if model.is_joint else model.total / n_rows, model.rate * (1 - theta)
    shapes = (model.a + n_rows * model.rate * theta, model.b + n_rows * z)

    def build_state(iteration: int, update: str, partial: bool = False) -> ChainState:
        mean, elbo = shapes[0] / sum(shapes), _compute_elbo(model, shapes, x, z)
        return ChainState(
            iteration=iteration, objective=elbo, update=update, partial=partial, x=x, theta=mean, n=x + z, shapes=shapes
        )

    yield build_state(0, "")
    for iteration in count(1):
        shapes = (model.a + n_rows * x, model.b + n_rows * z)
        if updates:
            yield build_state(iteration, "theta", partial=True)
        log_theta, log_1m_theta = _compute_expected_logs(shapes)
        z = model.rate * math.exp(log_1m_theta)
        if model.is_joint:
            x = model.rate * math.exp(log_theta)
        yield build_state(iteration, "n" if updates else "")


def _compute_expected_logs(shapes: tuple[float, float]) -> tuple[float, float]:
    """Return E[log θ] and E[log(1 − θ)]."""
    digamma_a, digamma_b, digamma_sum = digamma((*shapes, sum(shapes))).tolist()
    return digamma_a - digamma_sum, digamma_b - digamma_sum


def _compute_elbo(model: Model, shapes: tuple[float, float], x: float, z: float) -> float:
    log_rate, (log_theta, log_1m_theta) = math.log(model.rate), _compute_expected_logs(shapes)

    def compute_poisson_terms(mean: float, log_p: float) -> float:
        """Return E[log((λ p)^k / k!) − log q(k)] for q = Poi(mean)."""
        return mean * (log_rate + log_p - math.log(mean) + 1) if mean > 0 else 0.0

    observed = model.total * (log_rate + log_theta) - model.log_factorials
    successes = compute_poisson_terms(x, log_theta) if model.is_joint else observed
    failures = model.n_rows * (compute_poisson_terms(z, log_1m_theta) - model.rate)
    kl = (shapes[0] - model.a) * log_theta + (shapes[1] - model.b) * log_1m_theta - betaln(*shapes) + model.log_beta
    return float(successes + failures - kl)
