"""Gaussian variational inference for the non-conjugate likelihoods, by damped Newton steps on a deterministic ELBO."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.linalg import lapack

from bayes_core.models.regression.expectations import Expectations, compute_expectations
from bayes_core.models.regression.states import FactorizedPosterior, NormalFactor, RegressionState
from bayes_core.models.regression.target import MAX_LOG_SIZE, NEGATIVE_BINOMIAL, STUDENT_T, Target

_MIN_STEP, _MAX_PHI_STEP, _MIN_PHI_CURVATURE = 1e-4, 2.0, 0.1
_JITTER = 1e-12  # relative to the diagonal, so that rounding cannot make collinear columns singular
_MAX_REWEIGHTINGS, _MEDIAN_TO_SCALE = 30, 1.35
_LOG_2PI_E = float(np.log(2 * np.pi * np.e))


@dataclass(frozen=True, eq=False)
class _Point:
    """One q, with its ELBO and the expected derivatives of the log joint."""

    q: FactorizedPosterior
    precision: np.ndarray  # of q(w)
    elbo: float
    expectations: Expectations


def iterate_newton(target: Target, tol: float, updates: bool) -> Iterator[RegressionState]:
    """Yield a weighted least-squares start, then Newton steps, until one gains less than `tol` nats."""
    point = _initialize_student(target) if target.likelihood == STUDENT_T else _initialize_counts(target)
    yield RegressionState(iteration=0, objective=np.nan, parameters=point.q.mean, q=point.q)
    for iteration in count(1):
        previous, point = point, _take_newton_step(target, point, tol)
        update = "weights" if updates else ""
        if updates and point.q.log_precision.sd:
            q, update = FactorizedPosterior(point.q.weights, point.q.root, previous.q.log_precision), "precision"
            yield RegressionState(
                iteration=iteration, objective=np.nan, update="weights", partial=True, parameters=q.mean, q=q
            )
        yield RegressionState(
            iteration=iteration, objective=point.elbo, update=update, parameters=point.q.mean, q=point.q
        )
        if point.elbo - previous.elbo < tol:
            return


def _initialize_counts(target: Target) -> _Point:
    """Take one step of iteratively reweighted least squares, from means halfway between `y` and the pooled rate."""
    y, exposures = target.y, np.exp(target.offset)
    means = (y + exposures * (y.sum() + 0.5) / exposures.sum()) / 2
    curvatures, factor = means, NormalFactor(0.0, 0.0)
    if target.likelihood == NEGATIVE_BINOMIAL:
        curvatures, factor = means / (1 + means), NormalFactor(0.0, min(2 / np.sqrt(len(y)), 0.5))
    weights, root, precision = _solve_least_squares(target, curvatures, np.log(means) - target.offset + y / means - 1)
    point = _evaluate(target, FactorizedPosterior(weights, root, factor), precision)
    # A row with extreme columns can get an astronomical mean, from which Newton's method recovers one nat a step.
    while point.expectations.curvatures.sum() > 100 * curvatures.sum() and np.abs(root).max() > 1e-15:
        weights, root, precision = weights / 2, root / 2, 4 * precision
        point = _evaluate(target, FactorizedPosterior(weights, root, factor), precision)
    return point


def _initialize_student(target: Target) -> _Point:
    """Reweight least squares, starting from the median, until the median error stops falling."""
    y, nu, (shape, rate) = target.y, target.degrees_of_freedom, target.precision_prior
    known_variance = 0.0 if rate else float(np.exp(-target.known_log_precision))
    squares, variance = (y - _find_median(y)) ** 2, np.inf
    for _ in range(_MAX_REWEIGHTINGS):
        previous = variance
        variance = max(_MEDIAN_TO_SCALE**2 * _find_median(squares), known_variance or rate / (shape + len(y) / 2))
        if variance > 0.8 * previous:
            break
        weights, root, precision = _solve_least_squares(target, 1 / (variance + squares / nu), y)
        squares = (y - weights @ target.design) ** 2
    factor = NormalFactor(target.known_log_precision, 0.0)
    if rate:
        factor = NormalFactor(-np.log(previous), (shape + len(y) / 2 * nu / (nu + 3) + 1) ** -0.5)
    return _evaluate(target, FactorizedPosterior(weights, root, factor), precision)


def _find_median(values: np.ndarray) -> float:
    """Return the upper median, several times as fast as `numpy.median` on small arrays."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _solve_least_squares(target: Target, curvatures: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the posterior mean, covariance root and precision, for `responses` with precisions `curvatures`."""
    precision = _compute_precision(target, curvatures)
    root = _invert_cholesky(precision)
    assert root is not None
    return root @ (target.design @ (curvatures * responses) @ root), root, precision


def _take_newton_step(target: Target, point: _Point, tol: float) -> _Point:
    """Halve a natural-gradient step until the ELBO rises. Return `point` if no step raises it."""
    q, expectations = point.q, point.expectations
    full_precision = _compute_precision(target, expectations.curvatures)
    gradient, step = target.design @ expectations.scores - target.prior_precisions * q.weights, 2.0
    while (step := step / 2) > _MIN_STEP:
        precision = point.precision + step * (full_precision - point.precision)
        if (root := _invert_cholesky(precision)) is None:  # Student-t outliers have negative curvature
            continue
        weights = q.weights + step * root @ (gradient @ root)
        trial = _evaluate(target, FactorizedPosterior(weights, root, _step_phi(target, point, step)), precision)
        if trial.elbo > point.elbo:
            return trial
        if step < 1 and trial.elbo > point.elbo - tol:
            break
    return point


def _step_phi(target: Target, point: _Point, step: float) -> NormalFactor:
    mean, sd, expectations = point.q.log_precision.mean, point.q.log_precision.sd, point.expectations
    if not sd:
        return NormalFactor(mean, 0.0)
    precision = sd**-2 + step * (max(expectations.phi_curvature, _MIN_PHI_CURVATURE) - sd**-2)
    mean += step * min(max(expectations.phi_score / precision, -_MAX_PHI_STEP), _MAX_PHI_STEP)
    return NormalFactor(mean if target.likelihood == STUDENT_T else min(mean, MAX_LOG_SIZE - 4), precision**-0.5)


def _compute_precision(target: Target, curvatures: np.ndarray) -> np.ndarray:
    precision = target.design * curvatures @ target.design.T
    return precision + np.diag(target.prior_precisions + _JITTER * np.abs(precision.diagonal()))


def _invert_cholesky(precision: np.ndarray) -> np.ndarray | None:
    """Return the upper triangular root of the covariance, or None if `precision` is not positive definite."""
    cholesky, status = lapack.dpotrf(precision)
    return None if status else np.asarray(lapack.dtrtri(cholesky)[0])


def _evaluate(target: Target, q: FactorizedPosterior, precision: np.ndarray) -> _Point:
    spread, phi, sd = q.root.T @ target.design, float(q.log_precision.mean), float(q.log_precision.sd)
    means, variances = target.offset + q.weights @ target.design, np.einsum("mn,mn->n", spread, spread)
    expectations = compute_expectations(target, means, variances, phi, sd)
    log_prior = -0.5 * target.prior_precisions @ (q.weights**2 + np.einsum("mj,mj->m", q.root, q.root))
    entropy = np.log(q.root.diagonal()).sum() + len(q.weights) * _LOG_2PI_E / 2
    entropy += np.log(sd) + _LOG_2PI_E / 2 if sd else 0.0
    return _Point(
        q, precision, float(target.log_constant + expectations.log_density + log_prior + entropy), expectations
    )
