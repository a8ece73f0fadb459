"""The data and priors of a linear regression, and the basis that diagonalises its Gaussian conditional."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from bayes_core.models.regression.states import GammaFactor, NormalFactor
from bayes_core.models.regression.target import STUDENT_T, Target

LOG_2PI = float(np.log(2 * np.pi))
_RANK_TOLERANCE = 1e-13  # relative to the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Sufficient statistics in coordinates v, where w = `basis` v and the prior is v ~ N(0, I).

    The residual sum of squares is `min_squares` + ‖`singular_values` v − `projections`‖², so the v_m are independent
    given λ.

    Attributes
    ----------
    basis : ndarray of shape (M, M)
    singular_values, projections : ndarray of shape (M,)
    min_squares : float
    n_rows : int
    """

    basis: np.ndarray
    singular_values: np.ndarray
    projections: np.ndarray
    min_squares: float
    n_rows: int

    @classmethod
    def from_rows(cls, design: np.ndarray, y: np.ndarray, prior_sds: np.ndarray) -> Self:
        """Decompose `design` of shape (M, N)."""
        eigenvalues, vectors = np.linalg.eigh(design @ design.T * prior_sds * prior_sds[:, None])
        # LAPACK's signs follow rounding error, and would change a seed's draws with the units of the columns.
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(vectors))])
        basis, is_positive = prior_sds[:, None] * vectors, eigenvalues > _RANK_TOLERANCE * eigenvalues[-1]
        singular_values = np.sqrt(eigenvalues * is_positive)
        inverses = is_positive / (singular_values + ~is_positive)
        projections = (design @ y) @ basis * inverses
        # From the residuals, because ‖y‖² − ‖projections‖² cancels when the noise is small.
        residuals = y - basis @ (projections * inverses) @ design
        return cls(basis, singular_values, projections, float(residuals @ residuals), len(y))

    def compute_conditional(self, precision: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and variances of v given λ = `precision`, a scalar or of shape (n_values, 1)."""
        variances = 1 / (1 + precision * self.singular_values**2)
        return precision * self.singular_values * self.projections * variances, variances

    def compute_log_marginals(self, log_precisions: np.ndarray) -> np.ndarray:
        """Return log p(y | λ), with the weights integrated out, at `log_precisions` of shape (n_values,)."""
        precisions = np.exp(log_precisions)
        inflations = 1 + precisions[:, None] * self.singular_values**2
        squares = self.min_squares + (1 / inflations) @ self.projections**2
        return 0.5 * (self.n_rows * (log_precisions - LOG_2PI) - np.log(inflations).sum(axis=1) - precisions * squares)


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """A linear regression's data and priors.

    Attributes
    ----------
    design : ndarray of shape (M, N)
    y : ndarray of shape (N,)
    prior_sds : ndarray of shape (M,)
    spectrum : Spectrum
        Of all the rows.
    noise_prior : GammaFactor or NormalFactor
        The prior of the noise precision, or the constant that it is known to be.
    """

    design: np.ndarray
    y: np.ndarray
    prior_sds: np.ndarray
    spectrum: Spectrum
    noise_prior: GammaFactor | NormalFactor

    @property
    def gamma_parameters(self) -> tuple[float, float]:
        """The shape and rate of the prior of λ, or zeros if λ is known."""
        prior = self.noise_prior
        return (prior.shape, prior.rate) if isinstance(prior, GammaFactor) else (0.0, 0.0)

    @property
    def log_prior_constant(self) -> float:
        """The terms of the log prior that depend on no parameter."""
        shape, rate = self.gamma_parameters
        log_constant = -np.log(self.prior_sds).sum() - 0.5 * len(self.prior_sds) * LOG_2PI
        return float(log_constant + (shape * np.log(rate) - special.gammaln(shape) if rate else 0.0))

    @cached_property
    def initial_log_precision(self) -> float:
        """φ if it is known, and otherwise the value at which the noise explains all of `y`."""
        if isinstance(self.noise_prior, NormalFactor):
            return self.noise_prior.mean
        return float(np.log((self.noise_prior.shape + len(self.y) / 2) / (self.noise_prior.rate + self.y @ self.y / 2)))

    def build_student_target(self, nu: float) -> Target:
        """Return the posterior under Student-t noise with `nu` degrees of freedom."""
        y, no_values, priors = self.y, np.empty(0), (self.prior_sds**-2.0, self.gamma_parameters)
        log_constant = float(self.log_prior_constant - len(y) * (special.betaln(nu / 2, 0.5) + 0.5 * np.log(nu)))
        constants = log_constant, nu, self.initial_log_precision
        return Target(STUDENT_T, self.design, y, np.zeros(len(y)), *priors, no_values, no_values, *constants)
