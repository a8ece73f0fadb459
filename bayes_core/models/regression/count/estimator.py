"""The count regression estimator: its parameters, their validation, and the start of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from bayes_core.base.state import IterationOptions, StepIterator
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.regression.base import DEFAULT_PRIOR_VARIANCE, check_option
from bayes_core.models.regression.count.likelihood import FAMILIES, CountMixin
from bayes_core.models.regression.count.problem import build_target
from bayes_core.models.regression.export import SerializationMixin
from bayes_core.models.regression.metropolis import iterate_metropolis
from bayes_core.models.regression.newton import iterate_newton
from bayes_core.models.regression.states import RegressionState
from bayes_core.models.regression.target import Target


class CountRegression(CountMixin, SerializationMixin):
    """Bayesian regression of counts: w_m ~ N(0, σ²), and y_n has the mean μ_n = exposure_n exp(wᵀx_n).

    Parameters
    ----------
    method : {"gibbs", "vi"}
        Metropolis-within-Gibbs sampling, or Gaussian variational inference with a full covariance of the weights.
    family : {"negative-binomial", "poisson"}
        The variance is μ + αμ², with log α ~ N(−1, 2.5²), or μ.
    exposure_column : int or str, optional
        The index or name of the column of X that holds each row's positive exposure. It gets no coefficient.
    prior_variance : float
        σ² of every weight and the intercept.
    standardize : bool
        Apply the prior to the standardised columns, around the pooled rate, so that the result does not depend on
        their units. A column with two values is divided by half its range.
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
        The default is 2,000 sweeps, or at most 500 VI steps.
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
        Posterior means of the change in the log rate, per unit of X for linear features.
    intercept_ : float
    dispersion_ : float
        The posterior mean of α. It is 0 for a Poisson.
    terms_ : Terms
        The fitted feature map.
    objective_ : ndarray of shape (n_iter_,)
        The log joint or the ELBO after each iteration.
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"gibbs": 2_000, "vi": 500}

    def __init__(
        self,
        method: str = "gibbs",
        *,
        family: str = "negative-binomial",
        exposure_column: int | str | None = None,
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
        self.family = family
        self.exposure_column = exposure_column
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

    def split_columns(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        if self.exposure_column is None:
            return X, 0.0
        exposures = X[:, self._get_exposure_index()]
        if (invalid := np.flatnonzero(exposures <= 0)).size:
            problem = tr(t"The exposure is {exposures[invalid[0]]:g} in row {invalid[0] + 1}.")
            raise InputError(tr(t"{problem} It must be above 0. Correct the row, or leave it out."))
        return X[:, self._get_feature_indices()], np.log(exposures)

    def _get_feature_indices(self) -> np.ndarray:
        indices = np.arange(self.n_features_in_)
        return indices if self.exposure_column is None else indices[indices != self._get_exposure_index()]

    def _get_exposure_index(self) -> int:
        column, names, n_columns = (
            self.exposure_column,
            list(getattr(self, "feature_names_in_", ())),
            self.n_features_in_,
        )
        if n_columns < 2:
            raise InputError(tr("X needs at least one column besides exposure_column."))
        if column in names:
            return names.index(column)
        if isinstance(column, Integral) and -n_columns <= int(column) < n_columns:
            return int(column) % n_columns
        raise InputError(tr(t"exposure_column must be the index or name of a column of X, not {column!r}."))

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        check_option("family", self.family, FAMILIES)

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> StepIterator[RegressionState]:
        target = self._build_target(*self._validate_training_data(X, y))
        self._draw_seed = int(rng.integers(2**63))
        if self.is_sampler:
            return iterate_metropolis(target, rng, options.updates)
        return iterate_newton(target, self.tol, options.updates)

    def _build_target(self, X: np.ndarray, y: np.ndarray) -> Target:
        columns, log_exposures = self.split_columns(X)
        log_exposures, prior_sd = np.zeros(len(y)) + log_exposures, float(np.sqrt(self.prior_variance))
        self.baseline_ = 0.0
        if (self.standardize or self.features == "additive") and self.fit_intercept:
            self.baseline_ = float(np.log((y.sum() + 0.5) / np.exp(log_exposures).sum()))
        self.terms_ = terms = self._fit_terms(columns, y, log_exposures, prior_sd)
        if self.features == "linear" and self.standardize:
            # Dividing by its small sd would give a rare category a prior that spans hundreds of orders of magnitude.
            by_column = np.ascontiguousarray(columns.T)
            low, high = by_column.min(axis=1, keepdims=True), by_column.max(axis=1, keepdims=True)
            is_binary = ((by_column == low) | (by_column == high)).all(axis=1) & (low < high)[:, 0]
            self.terms_ = replace(terms, scales=np.where(is_binary, (high - low)[:, 0] / 2, terms.scales))
        design = np.ascontiguousarray(self.terms_.build_design(columns).T)
        prior_sds = np.full(len(design), prior_sd)
        return build_target(design, y, self.baseline_ + log_exposures, prior_sds, self.family != "poisson")
