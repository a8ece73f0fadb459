"""The linear regression estimator: its parameters, their validation, and the start of a fit."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from bayes_core.base.findings import Finding
from bayes_core.base.state import IterationOptions, StepIterator
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import tr
from bayes_core.models.regression.base import DEFAULT_PRIOR_VARIANCE, check_option, check_range
from bayes_core.models.regression.export import SerializationMixin
from bayes_core.models.regression.linear.exact import iterate_exact
from bayes_core.models.regression.linear.gibbs import iterate_gibbs
from bayes_core.models.regression.linear.likelihood import NOISE_KINDS, NoiseMixin
from bayes_core.models.regression.linear.problem import LinearProblem, Spectrum
from bayes_core.models.regression.linear.vi import iterate_vi
from bayes_core.models.regression.metropolis import iterate_metropolis
from bayes_core.models.regression.newton import iterate_newton
from bayes_core.models.regression.states import GammaFactor, NormalFactor, RegressionState

_NOISE_SHAPE = 0.5  # the default prior of λ is worth one observation
_MIN_RESIDUAL_DEGREES = 3
_MIN_NOISE_SHARE, _SATURATED_NOISE_SHARE = 1e-20, 0.1  # of the variance of y
_MAD_TO_SD = 1.4826


class LinearRegression(NoiseMixin, SerializationMixin):
    """Bayesian linear regression: w_m ~ N(0, σ²), λ ~ Gam(a, b), y_n ~ N(wᵀx_n, 1/λ).

    Parameters
    ----------
    method : {"gibbs", "vi", "exact"}
        Gibbs sampling, variational inference with q(w) q(λ), or the exact posterior. The last needs Gaussian noise,
        and its iterations add the rows in order.
    noise : {"gaussian", "student-t"}
        Student-t noise gives outliers little weight.
    degrees_of_freedom : float
        Of Student-t noise.
    noise_sd : float, optional
        The known sd, or Student-t scale, of the noise, in the units of y. By default it is inferred.
    noise_prior : tuple of float, optional
        The shape a and rate b of λ. By default it is worth one observation, and follows the least-squares residuals.
    prior_variance : float
        σ² of every weight and the intercept.
    standardize : bool
        Apply the prior to the standardised columns and y, so that the result does not depend on their units.
    fit_intercept : bool
    features : {"linear", "polynomial", "radial", "additive"}
        The columns, their monomials, Gaussian radial basis functions, or curves and interactions selected from the
        data. Additive terms set their own prior scales.
    degree : int
        The maximum degree of polynomial features.
    n_centres : int
        The number of radial features.
    flexibility : {"interactions", "curves", "straight"}
        What an additive model may select.
    max_iter : int, optional
        The default is 2,000 sweeps, or at most 500 other steps.
    burn_in : float
        The fraction of the sweeps that results exclude.
    tol : float
        VI stops when the ELBO gains less than `tol` nats.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
    column_groups : sequence of int of length n_features_in_, optional
        Equal for the indicator columns of one categorical feature, which an additive model shrinks together.
    column_units : array-like of shape (n_features_in_, 2), optional
        Each column's (centre, scale), if X is (value − centre) / scale. Diagnostics then use the original units.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        Posterior means, in the units of X and y for linear features.
    intercept_, noise_sd_ : float
        Posterior means.
    terms_ : Terms
        The fitted feature map.
    objective_ : ndarray of shape (n_iter_,)
        The log joint, the ELBO, or the log evidence of the rows so far.
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"gibbs": 2_000, "vi": 500, "exact": 500}

    def __init__(
        self,
        method: str = "gibbs",
        *,
        noise: str = "gaussian",
        degrees_of_freedom: float = 4.0,
        noise_sd: float | None = None,
        noise_prior: tuple[float, float] | None = None,
        prior_variance: float = DEFAULT_PRIOR_VARIANCE,
        standardize: bool = True,
        fit_intercept: bool = True,
        features: str = "linear",
        degree: int = 3,
        n_centres: int = 20,
        flexibility: str = "interactions",
        max_iter: int | None = None,
        burn_in: float = 0.1,
        tol: float = 1e-4,
        random_state: Any = None,
        column_groups: Sequence[int] | None = None,
        column_units: Sequence[Sequence[float]] | None = None,
    ) -> None:
        self.method = method
        self.noise = noise
        self.degrees_of_freedom = degrees_of_freedom
        self.noise_sd = noise_sd
        self.noise_prior = noise_prior
        self.prior_variance = prior_variance
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.features = features
        self.degree = degree
        self.n_centres = n_centres
        self.flexibility = flexibility
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state
        self.column_groups = column_groups
        self.column_units = column_units

    @property
    def objective_name(self) -> str:
        return tr("Log evidence") if self.method == "exact" else super().objective_name

    @property
    def is_judged_by_repeats(self) -> bool:
        return self.method == "exact"  # so that the verdict does not compare starts, of which it has none

    def check_fit(self, others: Sequence[Self], X: Any, y: Any = None) -> list[Finding]:
        """Report whether the exact method has added every row."""
        if self.method != "exact":
            return []
        if self.converged_:
            sentence = tr("It has every training row, and no sampling error or approximation.")
            return [Finding(True, sentence, headline=tr("This is the exact posterior."))]
        return [Finding(False, tr("It was stopped before it had added every row."), tr("Run longer."))]

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        check_option("noise", self.noise, NOISE_KINDS)
        check_range("degrees_of_freedom", self.degrees_of_freedom, 1, 1e4)
        if self.noise_sd is not None:
            check_range("noise_sd", self.noise_sd, 1e-100, 1e100)
        if self.noise_prior is not None:
            if np.shape(self.noise_prior) != (2,):
                raise InputError(tr(t"noise_prior must be a shape and a rate, not {self.noise_prior!r}."))
            for value in self.noise_prior:
                check_range("noise_prior", value, 1e-100, 1e100)
        if self.method == "exact" and self.noise != "gaussian":
            raise InputError(
                tr("Student-t noise has no exact posterior. Use Gibbs sampling or VI, or Gaussian noise."),
                Remedy(tr("Use Gibbs sampling"), {"methods": ("gibbs",)}),
            )

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> StepIterator[RegressionState]:
        problem = self._build_problem(*self._validate_training_data(X, y))
        self._draw_seed, self._n_rows = int(rng.integers(2**63)), len(problem.y)
        if self.noise != "gaussian":
            target = problem.build_student_target(self._nu)
            if self.is_sampler:
                return iterate_metropolis(target, rng, options.updates)
            return iterate_newton(target, self.tol, options.updates)
        if self.method == "exact":
            return iterate_exact(problem, self.planned_iterations, options.updates)
        if self.method == "vi":
            return iterate_vi(problem, self.tol, options.updates)
        return iterate_gibbs(problem, rng, options.updates)

    def _has_converged(self, state: RegressionState) -> bool:
        return state.n_rows == self._n_rows

    def _build_problem(self, X: np.ndarray, y: np.ndarray) -> LinearProblem:
        # Additive terms choose their scales around the mean of y.
        is_standardized = self.standardize or self.features == "additive"
        self.baseline_ = float(y.mean()) if is_standardized and self.fit_intercept else 0.0
        deviations = y - self.baseline_
        spread = max(float(np.sqrt(deviations @ deviations / len(y))), self.noise_sd or 1e-14 * abs(self.baseline_))
        spread = spread or 1.0
        self.prior_sd_ = prior_sd = np.sqrt(self.prior_variance) * (spread if is_standardized else 1.0)
        robust_sd, typical_y = spread, y
        if self.noise != "gaussian":
            median = np.median(y)
            robust_sd = float(_MAD_TO_SD * np.median(np.abs(y - median))) or spread
            typical_y = y.clip(
                median - 10 * robust_sd, median + 10 * robust_sd
            )  # term selection assumes Gaussian noise
        self.terms_ = self._fit_terms(X, typical_y, None, prior_sd)
        design = np.ascontiguousarray(self.build_inputs(X)[0])
        prior_sds = np.full(len(design), prior_sd)
        spectrum = Spectrum.from_rows(design, deviations, prior_sds)
        noise_prior = self._build_noise_prior(spectrum, spread, robust_sd)
        return LinearProblem(design, deviations, prior_sds, spectrum, noise_prior)

    def _build_noise_prior(self, spectrum: Spectrum, spread: float, robust_sd: float) -> GammaFactor | NormalFactor:
        if self.noise_sd is not None:
            return NormalFactor(float(-2 * np.log(self.noise_sd)), 0.0)
        if self.noise_prior is not None:
            return GammaFactor(*map(float, self.noise_prior))
        # A prior scaled to the spread of y would swamp small noise.
        degrees = spectrum.n_rows - np.count_nonzero(spectrum.singular_values)
        if degrees < _MIN_RESIDUAL_DEGREES:
            return GammaFactor(_NOISE_SHAPE, _NOISE_SHAPE * _SATURATED_NOISE_SHARE * spread**2)
        variance = float(spectrum.min_squares / degrees)
        if self.noise != "gaussian":  # outliers inflate the residuals, and only too large a guess does harm
            variance = min(variance, robust_sd**2) / 100
        return GammaFactor(_NOISE_SHAPE, float(_NOISE_SHAPE * max(variance, _MIN_NOISE_SHARE * spread**2)))
