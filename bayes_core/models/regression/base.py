"""The feature map, posterior draws, predictions and held-out scores that both regressions share."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bayes_core import limits
from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.base.protocols import Draws
from bayes_core.base.state import deserialize_draws
from bayes_core.base.validation import validate_features
from bayes_core.errors import InputError
from bayes_core.features.selection import fit_additive_terms
from bayes_core.features.terms import FEATURE_KINDS, MAX_DEGREE, Terms, check_magnitude, count_features
from bayes_core.i18n import tr
from bayes_core.models.regression.states import Posterior, RegressionState, sample_antithetic

DEFAULT_PRIOR_VARIANCE = 4.0
PREDICTIVE_DRAWS = 1_000
_STATE_DRAWS = 100
_MAX_BATCH_SIZE = 2**18  # elements in the largest array of one prediction batch
_MAX_STORED_VALUES = 2e7  # over all draws of one fit


class BaseRegression(RegressorMixin, Estimator[RegressionState]):
    """A generalised linear model with one linear predictor η, and a log precision φ."""

    outcome: ClassVar[str]  # "number" or "count"
    scale_name: ClassVar[str]  # the key in `posterior()` of the parameter that φ determines

    prior_variance: float
    standardize: bool
    fit_intercept: bool
    features: str
    degree: int
    n_centres: int
    flexibility: str
    column_groups: Sequence[int] | None
    column_units: Sequence[Sequence[float]] | None

    terms_: Terms
    q_: Posterior | None
    baseline_: float  # the prior mean of η
    _draw_seed: int
    _draws_after_burn_in: np.ndarray | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def predict(self, X: Any) -> np.ndarray:
        """Return the expected outcome, averaged over the posterior.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        draws = self.get_parameter_draws()
        return np.concatenate([self.compute_means(eta).mean(axis=0) for _, eta in self._iterate_batches(X, draws)])

    def predict_interval(self, X: Any, mass: float = 0.95) -> np.ndarray:
        """Return a central interval for a new outcome, which includes the noise and the uncertainty of the weights.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
        mass : float
            The probability inside the interval, in (0, 1).

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """
        if not 0 < mass < 1:
            raise InputError(tr(t"mass must be a probability between 0 and 1, not {mass!r}."))
        return self._summarize_predictions(X, mass)[:, 1:]

    def predict_draws(self, X: Any, n_draws: int = 200) -> np.ndarray:
        """Return posterior draws of the expected outcome, without noise.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
        n_draws : int
            A sampler returns at most this many.

        Returns
        -------
        ndarray of shape (n_draws, n_rows)
        """
        batches = self._iterate_batches(X, self.get_parameter_draws(n_draws))
        return np.hstack([self.compute_means(eta) for _, eta in batches])

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        return self._score_draws(self.get_parameter_draws(), X, y)

    def score_state(self, state: RegressionState, X: Any, y: Any = None) -> np.ndarray:
        draws = state.parameters[None] if state.q is None else sample_antithetic(state.q, _STATE_DRAWS, 0)
        return self._score_draws(draws, X, y)

    def get_parameter_draws(self, n_draws: int = PREDICTIVE_DRAWS) -> np.ndarray:
        """Return draws of the weights of `terms_`, then φ, with shape (n_draws, M + 1). A sampler may have fewer."""
        check_is_fitted(self)
        if self.q_ is not None:
            return sample_antithetic(self.q_, n_draws, self._draw_seed)
        draws = self._draws_after_burn_in
        assert draws is not None
        return draws[select_evenly_spaced(len(draws), n_draws)]

    def posterior(self, n_draws: int = 1_000) -> Draws:
        """Return posterior draws in the units of `coef_` and `intercept_`.

        Parameters
        ----------
        n_draws : int
            A sampler returns at most this many, evenly spaced after burn-in.

        Returns
        -------
        dict of str to ndarray
            "coef" has shape (n_draws, n_features). "intercept", and "noise_sd" or "dispersion", have shape (n_draws,).
        """
        return self._to_draws(self.get_parameter_draws(n_draws))

    def get_chain_draws(self) -> Draws:
        return self._to_draws(self._get_chain())

    def build_inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Return the design of validated rows, shape (M, n_rows), and their offset: η = weights @ design + offset."""
        columns, log_exposures = self.split_columns(X)
        return self.terms_.build_design(columns).T, self.baseline_ + log_exposures

    def get_term_names(self, columns: Sequence[str]) -> list[str]:
        """Return the name of each element of `coef_`, given the names of the columns of X."""
        return self.terms_.names([columns[index] for index in self._get_feature_indices()])

    def convert_units(self, draws: Draws) -> Draws:
        """Return `draws` with linear coefficients and the intercept in `column_units`, if those are given."""
        if self.column_units is None:
            return draws
        centres, scales = np.transpose(self.column_units)[:, self._get_feature_indices()]
        coef, intercept = self.terms_.convert_units(draws["coef"], draws["intercept"], centres, scales)
        return draws | {"coef": coef, "intercept": intercept}

    # Subclass hooks. `eta` has shape (n_draws, n_rows), and `phi` has shape (n_draws,).

    def split_columns(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """Return the feature columns of X, and each row's log exposure."""
        return X, 0.0

    def compute_means(self, eta: np.ndarray) -> np.ndarray:
        """Return the expected outcomes: the inverse link of `eta`."""
        raise NotImplementedError

    def compute_moments(self, eta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        """Return the predictive mean and the variance that `compute_interval` needs, shape (2, n_rows)."""
        raise NotImplementedError

    def compute_interval(self, moments: np.ndarray, phi: np.ndarray, mass: float) -> np.ndarray:
        """Return the bounds of the central predictive interval, shape (2, n_rows)."""
        raise NotImplementedError

    def compute_scales(self, phi: np.ndarray) -> np.ndarray:
        """Return the draws of `scale_name`."""
        raise NotImplementedError

    def _compute_log_likelihoods(self, y: np.ndarray, eta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _check_outcomes(self, y: np.ndarray) -> None:
        check_magnitude(y[:, None])

    def _get_feature_indices(self) -> np.ndarray:
        return np.arange(self.n_features_in_)

    # Fitting.

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        check_range("prior_variance", self.prior_variance, 1e-12, 1e12)
        check_option("features", self.features, FEATURE_KINDS)
        for name, maximum in {"degree": MAX_DEGREE, "n_centres": limits.COLUMNS.maximum}.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= maximum:
                raise InputError(tr(t"{name} must be an integer from 1 to {maximum:,}, not {value!r}."))

    def _validate_training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        try:
            X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
            y = np.array(y, dtype=np.float64)
        except ValueError as error:
            raise InputError(str(error)) from None
        check_magnitude(X)
        self._check_outcomes(y)
        n_rows, n_columns = X.shape
        n_terms = count_features(self.features, n_columns, self.degree, self.n_centres) + 1
        limits.JOINT_WEIGHTS.check(n_terms, tr("The model"))
        limits.check_memory(8.0 * (4 * n_rows * n_terms + 16 * n_terms**2), limits.JOINT_WEIGHTS.advice)
        for name, shape in {"column_units": (n_columns, 2), "column_groups": (n_columns,)}.items():
            if (value := getattr(self, name)) is not None and np.shape(value) != shape:
                raise InputError(tr(t"{name} must have shape {shape}, not {np.shape(value)}."))
        return X, y

    def _fit_terms(self, columns: np.ndarray, y: np.ndarray, offset: np.ndarray | None, prior_sd: float) -> Terms:
        intercept = bool(self.fit_intercept)
        if self.features != "additive":
            return Terms.fit(columns, self.features, self.degree, self.n_centres, intercept, bool(self.standardize))
        groups = None if self.column_groups is None else [self.column_groups[i] for i in self._get_feature_indices()]
        return fit_additive_terms(
            columns,
            y,
            self.outcome,
            flexibility=self.flexibility,
            column_groups=groups,
            offset=offset,
            weight_variance=prior_sd**2,
            intercept=intercept,
        )

    def _has_converged(self, state: RegressionState) -> bool:
        return False  # each optimiser applies its own criterion, and then ends

    def _extract_draw(self, state: RegressionState) -> bytes:
        return state.parameters.tobytes()

    def _get_draw_capacity(self) -> int:
        return min(max(int(_MAX_STORED_VALUES) // len(self.terms_.scales), 500), 20_000)

    def _set_fitted_attributes(self) -> None:
        assert self._last_state is not None
        self.q_, self._draws_after_burn_in = self._last_state.q, None
        if self.q_ is None:
            self._draws_after_burn_in = draws = self._get_chain()[self.n_burn_in_draws :]
            self._set_mean(draws.mean(axis=0))
        else:
            self._set_mean(self.q_.mean)

    def _set_mean(self, parameters: np.ndarray) -> None:
        self._mean_parameters, means = parameters, self._to_draws(parameters[None])
        self.coef_, self.intercept_ = means["coef"][0], float(means["intercept"][0])

    def _get_chain(self) -> np.ndarray:
        return deserialize_draws(self._get_stored_draws(), -1)

    def _to_draws(self, parameters: np.ndarray) -> Draws:
        coef, intercept = self.terms_.to_coefficients(parameters[:, :-1])
        scales = self.compute_scales(parameters[:, -1])
        return {"coef": coef, "intercept": intercept + self.baseline_, self.scale_name: scales}

    # Prediction.

    def _validate_rows(self, X: Any) -> np.ndarray:
        X = validate_features(self, X, reset=False)
        check_magnitude(X)
        self.split_columns(X)  # so that an invalid exposure is reported with its row of X, not of a batch
        return X

    def _iterate_batches(self, X: Any, draws: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the rows of X, each with its linear predictors of shape (n_draws, batch_size)."""
        X, batch_size = self._validate_rows(X), max(_MAX_BATCH_SIZE // max(draws.shape), 64)
        for start in range(0, len(X), batch_size):
            rows = slice(start, start + batch_size)
            with np.errstate(over="ignore", invalid="ignore"):
                design, offset = self.build_inputs(X[rows])
                eta = draws[:, :-1] @ design + offset
            if not np.abs(eta).max() < 1e150:
                raise InputError(tr("Some rows lie too far from the fitted ones to be scored. Check their units."))
            yield rows, eta

    def _summarize_predictions(self, X: Any, mass: float) -> np.ndarray:
        """Return each row's predictive mean and interval, shape (n_rows, 3)."""
        draws = self.get_parameter_draws()
        moments = np.hstack([self.compute_moments(eta, draws[:, -1]) for _, eta in self._iterate_batches(X, draws)])
        return np.column_stack([moments[0], *self.compute_interval(moments, draws[:, -1], mass)])

    def _score_draws(self, draws: np.ndarray, X: Any, y: Any) -> np.ndarray:
        y, scores = np.asarray(y if np.ndim(y) == 1 else column_or_1d(y), dtype=np.float64), []
        if len(y) != len(X):
            raise InputError(tr(t"X has {len(X):,} rows, but y has {len(y):,}."))
        self._check_outcomes(y)
        for rows, eta in self._iterate_batches(X, draws):
            log_likelihoods = self._compute_log_likelihoods(y[rows], eta, draws[:, -1])
            peaks = log_likelihoods.max(axis=0)
            scores.append(peaks + np.log(np.exp(log_likelihoods - peaks).mean(axis=0)))
        return np.concatenate(scores)


def check_range(name: str, value: Any, low: float, high: float) -> None:
    """Raise `InputError` unless the parameter `name` is a number from `low` to `high`."""
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(tr(t"{name} must be a number from {low:g} to {high:g}, not {value!r}."))


def check_option(name: str, value: Any, options: Sequence[str]) -> None:
    """Raise `InputError` unless the parameter `name` is one of `options`."""
    if value not in options:
        raise InputError(tr(t"{name} must be one of {', '.join(options)}, not {value!r}."))
