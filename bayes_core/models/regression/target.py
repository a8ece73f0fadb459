"""The posterior of a model without conjugate conditionals, in a form that kernels can read."""

from typing import NamedTuple

import numpy as np

POISSON, NEGATIVE_BINOMIAL, STUDENT_T = range(3)
MAX_LOG_MEAN = 100.0  # a fourth power of its exponential is still finite
MAX_LOG_SIZE = 22.0  # beyond it, log Γ(y + r) − log Γ(r) loses its digits


class Target(NamedTuple):
    """An unnormalised posterior.

    Attributes
    ----------
    likelihood : int
        `POISSON`, `NEGATIVE_BINOMIAL` or `STUDENT_T`.
    design : ndarray of shape (M, N)
    y, offset : ndarray of shape (N,)
    prior_precisions : ndarray of shape (M,)
    precision_prior : tuple of float
        The mean and sd of φ for a negative binomial. The shape and rate of exp(φ) for Student-t noise.
    values, frequencies : ndarray of shape (n_distinct,)
        The distinct counts in `y`. Only the negative binomial uses them.
    log_constant : float
        The terms of the log joint that depend on no parameter.
    degrees_of_freedom : float
    known_log_precision : float
        The value of φ for Student-t noise whose `precision_prior` is (0, 0).
    """

    likelihood: int
    design: np.ndarray
    y: np.ndarray
    offset: np.ndarray
    prior_precisions: np.ndarray
    precision_prior: tuple[float, float]
    values: np.ndarray
    frequencies: np.ndarray
    log_constant: float
    degrees_of_freedom: float = np.inf
    known_log_precision: float = 0.0
