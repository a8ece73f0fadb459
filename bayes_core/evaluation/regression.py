"""Held-out metrics of a model that predicts a number or a count."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import kl_div

from bayes_core.evaluation.scores import estimate_mean


@dataclass(frozen=True, eq=False)
class RegressionEvaluation:
    """Predictions of held-out rows, beside a baseline that uses no feature.

    Attributes
    ----------
    actual, predicted, baseline : ndarray of shape (n_rows,)
    intervals : ndarray of shape (n_rows, 2)
        The central 95% predictive intervals.
    is_count : bool
        Whether the deviance is the Poisson's. Otherwise it is squared error.
    """

    actual: np.ndarray
    predicted: np.ndarray
    baseline: np.ndarray
    intervals: np.ndarray
    is_count: bool

    @property
    def mean_absolute_error(self) -> float:
        return float(np.abs(self.actual - self.predicted).mean())

    @property
    def baseline_error(self) -> float:
        return float(np.abs(self.actual - self.baseline).mean())

    @property
    def is_covered(self) -> np.ndarray:
        return (self.intervals[:, 0] <= self.actual) & (self.actual <= self.intervals[:, 1])

    @property
    def explained_share(self) -> float:
        """The fraction of the baseline's deviance that the model removes: R² for numbers. NaN if it has none."""
        remaining, total = (self._compute_deviances(means).sum() for means in (self.predicted, self.baseline))
        return float(1 - remaining / total) if 0 < total < np.inf else np.nan

    @property
    def beats_baseline(self) -> bool:
        """Whether the model's loss is over two standard errors below the baseline's, paired by row."""
        if self.is_count:  # absolute error favours the median, which is far below the mean of skewed counts
            gains = self._compute_deviances(self.baseline) - self._compute_deviances(self.predicted)
        else:
            gains = np.abs(self.actual - self.baseline) - np.abs(self.actual - self.predicted)
        gain = estimate_mean(gains)
        return gain.value > 2 * gain.error

    def _compute_deviances(self, means: np.ndarray) -> np.ndarray:
        return np.asarray(2 * kl_div(self.actual, means) if self.is_count else (self.actual - means) ** 2)


def evaluate_regressor(model: Any, X: np.ndarray, y: np.ndarray, baseline: np.ndarray) -> RegressionEvaluation:
    """Evaluate a fitted `model` that has `outcome`, `predict` and `predict_interval`."""
    return RegressionEvaluation(y, model.predict(X), baseline, model.predict_interval(X), model.outcome == "count")
