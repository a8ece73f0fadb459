"""Variational inference by damped Newton steps, for a mean-field or a full-rank Gaussian.

The ELBO is estimated from reparameterised draws with fixed noise. The estimate is therefore a deterministic, smooth
function that permits a line search: there is no learning rate, and the ELBO never decreases.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bayes_core.models.logistic.kernels.packing import unpack_symmetric
from bayes_core.models.logistic.noise import Noise, generate_matched_noise
from bayes_core.models.logistic.posteriors import GaussianPosterior, LogisticState
from bayes_core.models.logistic.problem import Problem, from_differences

# Antithetic pairs per row. With fewer rows the logits have more variance, and more pairs are affordable.
_MIN_PAIRS, _MAX_PAIRS, _TOTAL_PAIRS = 4, 512, 4_000
_MAX_LINE_SEARCH_STEPS = 60
_CONVERGENCE_WINDOW = 12
_MOMENTUM = 0.9


def iterate_vi(problem: Problem, q: GaussianPosterior, tol: float, with_updates: bool) -> Iterator[LogisticState]:
    """Yield the steps of `maximize_elbo` as states. With `with_updates`, the mean's update gets its own state."""
    for iteration, (new_q, elbo) in enumerate(maximize_elbo(problem, q, tol)):
        update, mean = "precision" if with_updates and iteration else "", new_q.mean
        if update:
            q = type(q)(mean, q.precision, q.prior_variance)
            yield LogisticState(iteration=iteration, objective=np.nan, update="mean", partial=True, weights=mean, q=q)
        q = new_q
        yield LogisticState(iteration=iteration, objective=elbo, update=update, weights=mean, q=q)


def maximize_elbo[Q: GaussianPosterior](problem: Problem, q: Q, tol: float) -> Iterator[tuple[Q, float]]:
    """Maximise the ELBO with a backtracking line search.

    The mean takes a Newton step, and the precision moves towards the expected curvature. With well-separated classes
    the two are strongly coupled, so consecutive accepted steps add momentum.

    Parameters
    ----------
    problem : Problem
    q : GaussianPosterior
        The initial approximation. Its type selects the variational family.
    tol : float
        Stop when a full step's predicted gain is below `tol` nats.

    Yields
    ------
    q : GaussianPosterior
        At the start, and after each step.
    elbo : float
    """
    noise, prior_precision = generate_elbo_noise(problem), problem.compute_prior_precision()
    estimate = estimate_elbo(q, problem, noise)
    yield q, estimate.elbo
    previous_q, step_size, n_accepted = q, 1.0, 0
    recent_gains: deque[float] = deque(maxlen=_CONVERGENCE_WINDOW)
    while True:
        direction = lapack.dposv(estimate.hessian + prior_precision, estimate.gradient)[1]
        mean_step = from_differences(direction.reshape(-1, problem.shape[1]))
        target = q.compute_target_precision(estimate.curvature, prior_precision)
        gain = 0.0
        for _ in range(_MAX_LINE_SEARCH_STEPS):
            momentum = _MOMENTUM * max(n_accepted - 2, 0) / (n_accepted + 1)
            mean = q.mean + step_size * mean_step + momentum * (q.mean - previous_q.mean)
            precision = (1 - step_size) * q.precision + step_size * target
            with suppress(np.linalg.LinAlgError):  # the precision is not positive definite: backtrack
                trial = type(q)(mean, precision + momentum * (q.precision - previous_q.precision), q.prior_variance)
                slope = float(estimate.gradient @ direction) + q.compute_precision_slope(target, trial)
                trial_estimate = estimate_elbo(trial, problem, noise)
                gain = trial_estimate.elbo - estimate.elbo
                if gain > 0 or (step_size * slope < tol and not momentum):
                    break
            step_size, n_accepted = step_size if momentum else step_size / 2, 0
        if not gain > 0:
            return
        previous_q, q, estimate, n_accepted = q, trial, trial_estimate, n_accepted + 1
        yield q, estimate.elbo
        recent_gains.append(gain)
        # With many weights, the last small gains converge slowly and only fit the Monte Carlo noise.
        has_stalled = len(recent_gains) == _CONVERGENCE_WINDOW and np.mean(recent_gains) < tol * len(direction)
        if slope <= 2 * tol or has_stalled:
            return
        # A low ratio of actual to predicted gain indicates an overshoot, which would cause oscillation.
        gain_ratio = gain / (step_size * slope)
        step_size = min(step_size * (0.6 if gain_ratio < 0.25 else 1.5 if gain_ratio > 0.6 else 1.0), 1.0)


class ElboEstimate(NamedTuple):
    """The ELBO, with derivatives with respect to the flattened differences."""

    elbo: float
    gradient: np.ndarray  # (KM,), with respect to the mean
    curvature: np.ndarray  # (KM, KM): twice the expected cross entropy's derivative with respect to the covariance
    hessian: np.ndarray  # its second derivative with respect to the mean: close to `curvature`, but never indefinite


def estimate_elbo(q: GaussianPosterior, problem: Problem, noise: Noise) -> ElboEstimate:
    """Estimate the ELBO of `q`, with all constants, and its derivatives from the fixed draws `noise`."""
    n_classes, n_terms = problem.shape
    gradient = problem.class_sums - q.mean / problem.prior_variance
    n_matrices = 1 if n_classes == 2 else 2  # a two-class curvature is never indefinite, so it serves as the Hessian
    triangles = np.zeros((n_matrices, n_classes - 1, n_classes - 1, n_terms, n_terms))
    log_normalizer = sum(value for value, _ in q.iterate_expectations(problem.blocks, noise, gradient, triangles))
    log_likelihood = np.sum((q.mean - q.mean[0]) * problem.class_sums) - log_normalizer + problem.padding_correction
    matrices = np.empty((n_matrices, gradient[1:].size, gradient[1:].size))
    unpack_symmetric(triangles, matrices)
    elbo = float(log_likelihood - q.compute_kl_divergence())
    return ElboEstimate(elbo, gradient[1:].ravel(), matrices[0], matrices[-1])


def generate_elbo_noise(problem: Problem) -> Noise:
    """Return the fixed draws that `estimate_elbo` uses for `problem`."""
    n_logits = problem.shape[0] - 1
    n_pairs = max(min(_TOTAL_PAIRS * min(n_logits, 3) // problem.n_rows, _MAX_PAIRS), _MIN_PAIRS, 3 * n_logits)
    return generate_matched_noise(n_pairs, n_logits, problem.blocks.shape[2])
