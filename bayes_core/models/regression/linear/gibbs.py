"""Conjugate Gibbs sampling of the weights and the precision of Gaussian noise."""

from collections.abc import Iterator

import numpy as np

from bayes_core.base.state import StepIterator
from bayes_core.compiled import kernel
from bayes_core.models.regression.linear.problem import LOG_2PI, LinearProblem
from bayes_core.models.regression.states import GammaFactor, RegressionState, iterate_sweeps

_BATCH_SIZE = 250


def iterate_gibbs(problem: LinearProblem, rng: np.random.Generator, updates: bool) -> StepIterator[RegressionState]:
    """Return an endless chain for Gaussian noise."""
    initial = np.append(rng.normal(0, problem.prior_sds), problem.initial_log_precision)
    batches = _sample_conjugate_batches(problem, rng)
    return iterate_sweeps(initial, batches, updates, isinstance(problem.noise_prior, GammaFactor))


def _sample_conjugate_batches(
    problem: LinearProblem, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    spectrum, (shape, rate) = problem.spectrum, problem.gamma_parameters
    precision, log_constant = np.exp(problem.initial_log_precision), problem.log_prior_constant
    while True:
        v = rng.standard_normal((_BATCH_SIZE, len(problem.prior_sds)))
        gammas = rng.standard_gamma(shape + spectrum.n_rows / 2, _BATCH_SIZE if rate else 0)
        precisions, squares = np.full(_BATCH_SIZE, precision), np.full(_BATCH_SIZE, spectrum.min_squares)
        _run_sweeps(spectrum.singular_values, spectrum.projections, rate, gammas, v, precisions, squares)
        precision, log_precisions = precisions[-1], np.log(precisions)
        log_joints = log_constant - 0.5 * (np.einsum("sm,sm->s", v, v) + spectrum.n_rows * LOG_2PI)
        log_joints += (shape + spectrum.n_rows / 2) * log_precisions - (rate + squares / 2) * precisions
        yield np.column_stack([v @ spectrum.basis.T, log_precisions]), log_joints


@kernel
def _run_sweeps(
    singular_values: np.ndarray,
    projections: np.ndarray,
    rate: float,
    gammas: np.ndarray,
    v: np.ndarray,
    precisions: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Turn the standard normal `v` into draws, and add their errors to `squares`. Empty `gammas` leave λ fixed."""
    precision = precisions[0]
    for sweep in range(len(v)):
        for m in range(len(projections)):
            variance = 1 / (1 + precision * singular_values[m] ** 2)
            mean = precision * singular_values[m] * projections[m] * variance
            v[sweep, m] = mean + np.sqrt(variance) * v[sweep, m]
            squares[sweep] += (singular_values[m] * v[sweep, m] - projections[m]) ** 2
        if len(gammas):
            precision = precisions[sweep] = gammas[sweep] / (rate + squares[sweep] / 2)
