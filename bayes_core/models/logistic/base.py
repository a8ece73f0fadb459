"""Predictions, posterior draws and held-out scores of a fitted logistic regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.base.protocols import Draws
from bayes_core.base.state import deserialize_draws
from bayes_core.base.validation import validate_features
from bayes_core.errors import InputError
from bayes_core.features.terms import Terms, check_magnitude
from bayes_core.i18n import tr
from bayes_core.models.logistic.posteriors import EmpiricalPosterior, LogisticState, Posterior
from bayes_core.models.logistic.problem import from_blocks, to_blocks

_PREDICTIVE_DRAWS, _ESTIMATE_DRAWS = 1_000, 64
_MAX_LOGIT = 700.0  # its exponential does not overflow
_MAX_DESIGN_SIZE = 2**21  # elements in the design matrix of one prediction batch


class BaseLogisticRegression(ClassifierMixin, Estimator[LogisticState]):
    """The methods of `LogisticRegression` that only read its fitted attributes."""

    class_names: Sequence[str] | None
    column_units: Sequence[Sequence[float]] | None
    threshold: float | None
    classes_: np.ndarray
    terms_: Terms
    _draw_seed: int

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, averaged over the posterior.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow `classes_`.
        """
        check_is_fitted(self)
        if isinstance(self.posterior_, EmpiricalPosterior):
            return self._predict_proba(EmpiricalPosterior(self.get_weight_draws(_PREDICTIVE_DRAWS)), X)
        return self._predict_proba(self.posterior_, X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest predictive probability, or the one that `threshold` selects.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        class_indices = self._decide(self.predict_proba(X))  # first, for NotFittedError
        return self.classes_[class_indices]

    def predict_labels(self, X: Any) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba_draws(self, X: Any, class_index: int, n_draws: int = 200) -> np.ndarray:
        """Return posterior draws of the probability of one class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        class_index : int
            An index into `classes_`.
        n_draws : int

        Returns
        -------
        ndarray of shape (n_draws, n_rows)
        """
        weights, design = self.get_weight_draws(n_draws), self.terms_.build_design(self._validate_rows(X))
        inverse = np.ones((len(weights), len(design)))
        for other in np.delete(weights - weights[:, [class_index]], class_index, axis=1).swapaxes(0, 1):
            inverse += np.exp(np.minimum(other @ design.T, _MAX_LOGIT))
        return 1 / inverse

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        return self._compute_log_scores(self.predict_proba(X), y)

    def estimate_scores(self, X: Any, y: Any) -> np.ndarray:
        """Return `held_out_scores` from a few fixed draws, which is cheap enough to repeat for every column."""
        draws = self.get_weight_draws(_ESTIMATE_DRAWS)
        return self._compute_log_scores(self._predict_proba(EmpiricalPosterior(draws), X), y)

    def score_state(self, state: LogisticState, X: Any, y: Any = None) -> np.ndarray:
        return self._compute_log_scores(self._predict_proba(state.q or EmpiricalPosterior(state.weights[None]), X), y)

    def get_weight_draws(self, n_draws: int = 1_000) -> np.ndarray:
        """Return posterior draws of the weights of `terms_`, on the scale of the prior.

        Parameters
        ----------
        n_draws : int
            The sampler returns at most this many, evenly spaced after burn-in.

        Returns
        -------
        ndarray of shape (n_draws, n_classes, n_terms)
        """
        check_is_fitted(self)
        if isinstance(self.posterior_, EmpiricalPosterior):
            return self.posterior_.draws[select_evenly_spaced(len(self.posterior_.draws), n_draws)]
        noise = np.random.default_rng(self._draw_seed).standard_normal((n_draws, *self.posterior_.mean.shape))
        return self.posterior_.transform_noise(noise)

    def posterior(self, n_draws: int = 1_000) -> Draws:
        """Return posterior draws in the units of `coef_` and `intercept_`.

        Parameters
        ----------
        n_draws : int
            The sampler returns at most this many, evenly spaced after burn-in.

        Returns
        -------
        dict of str to ndarray
            "coef" has shape (n_draws, n_classes, n_features), and "intercept" has shape (n_draws, n_classes).
        """
        return self._to_draws(self.get_weight_draws(n_draws))

    def get_chain_draws(self) -> Draws:
        return self._to_draws(self._get_weight_chain())

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return np.asarray(probabilities.argmax(axis=1))
        return (probabilities[:, 1] >= self.threshold).astype(np.intp)

    def _to_draws(self, weights: np.ndarray) -> Draws:
        return dict(zip(("coef", "intercept"), self.terms_.to_coefficients(weights), strict=True))

    def _get_weight_chain(self) -> np.ndarray:
        return deserialize_draws(self._get_stored_draws(), len(self.classes_), -1)

    def _set_posterior(self, posterior: Posterior) -> None:
        self.posterior_ = posterior
        self.coef_, self.intercept_ = self.terms_.to_coefficients(posterior.mean)

    def _validate_rows(self, X: Any) -> np.ndarray:
        X = validate_features(self, X, reset=False)
        check_magnitude(X)
        return X

    def _build_blocks(self, X: np.ndarray) -> np.ndarray:
        terms = self.terms_
        return to_blocks(terms.compute_features(X), terms.offsets, terms.scales, terms.intercept)

    def _predict_proba(self, posterior: Posterior, X: Any) -> np.ndarray:
        X, batch_size = self._validate_rows(X), max(_MAX_DESIGN_SIZE // len(self.terms_.scales), 256)
        batches = (X[start : start + batch_size] for start in range(0, len(X), batch_size))
        probabilities = np.concatenate(
            [from_blocks(posterior.predict_proba(self._build_blocks(batch)), len(batch)) for batch in batches]
        )
        if not np.isfinite(probabilities).all():
            raise InputError(tr("Some rows lie too far from the fitted ones to be scored. Check their units."))
        return np.minimum(probabilities, 1.0, out=probabilities)

    def _encode_labels(self, y: Any) -> np.ndarray:
        """Return indices into `classes_`, with -1 for a label that is not in it."""
        y = column_or_1d(y) if np.ndim(y) != 1 else np.asarray(y)
        indices = np.searchsorted(self.classes_, y).clip(max=len(self.classes_) - 1)
        return np.where(self.classes_[indices] == y, indices, -1)

    def _compute_log_scores(self, probabilities: np.ndarray, y: Any) -> np.ndarray:
        labels = self._encode_labels(y)
        likelihoods = np.where(labels < 0, 0.0, probabilities[np.arange(len(probabilities)), labels])
        return np.log(np.maximum(likelihoods, np.finfo(float).tiny))
