"""Held-out metrics of a classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced

_MAX_ROC_POINTS = 400
_MAX_BINS, _ROWS_PER_BIN = 10, 12


@dataclass(frozen=True, eq=False)
class RocCurve:
    """The ROC curve of one class against the rest.

    Attributes
    ----------
    class_index : int
    false_positive_rate, true_positive_rate : ndarray of shape (n_points,)
    auc : float
    """

    class_index: int
    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    auc: float


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """Quantile bins of the predicted probability: of one class if there are two, else of the predicted class.

    Attributes
    ----------
    predicted, observed : ndarray of shape (n_bins,)
        The mean predicted probability and the observed frequency.
    low, high : ndarray of shape (n_bins,)
        The 95% interval of `observed`.
    counts : ndarray of shape (n_bins,)
    """

    predicted: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `evaluate_classifier`. The last three attributes are None without `predict_proba`.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        The true class indices.
    scores : ndarray of shape (n_rows, n_classes)
        From `compute_class_scores`.
    confusion_matrix : ndarray of shape (n_classes, n_classes)
        Rows are true classes, and columns are predicted classes.
    majority_class : int
        The index of the most frequent training class.
    roc_curves : list of RocCurve
        For the classes with both positive and negative rows.
    log_loss : float or None
    baseline_log_loss : float or None
        The log loss of predicting the training class frequencies.
    calibration : CalibrationCurve or None
    """

    labels: np.ndarray
    scores: np.ndarray
    confusion_matrix: np.ndarray
    majority_class: int
    roc_curves: list[RocCurve]
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    calibration: CalibrationCurve | None = None

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion_matrix) / self.confusion_matrix.sum())

    @property
    def baseline_accuracy(self) -> float:
        return float(self.confusion_matrix[self.majority_class].sum() / self.confusion_matrix.sum())


def evaluate_classifier(estimator: Any, X: Any, y: np.ndarray, y_train: np.ndarray, positive: int = 1) -> Evaluation:
    """Compute the held-out metrics of a fitted classifier.

    Parameters
    ----------
    estimator : classifier
        It must have `predict_proba` or `decision_function`.
    X : array-like of shape (n_rows, n_features)
        At least one row.
    y : ndarray of shape (n_rows,)
        Every label must be in `estimator.classes_`.
    y_train : ndarray of shape (n_training_rows,)
        The training labels, which define the baselines.
    positive : int
        With two classes, the index of the one that the ROC and calibration curves describe.

    Returns
    -------
    Evaluation
    """
    classes = estimator.classes_
    labels, n_classes = np.searchsorted(classes, y), len(classes)
    class_prior = np.bincount(np.searchsorted(classes, y_train), minlength=n_classes) / len(y_train)
    scores = compute_class_scores(estimator, X)
    predicted = scores.argmax(axis=1)
    confusion = count_confusion(labels, predicted, n_classes)
    roc_classes = [c for c in (range(n_classes) if n_classes > 2 else [positive]) if 0 < confusion[c].sum() < len(y)]
    curves = [_compute_roc_curve(c, labels == c, scores[:, c]) for c in roc_classes]
    common = labels, scores, confusion, int(class_prior.argmax()), curves
    if not hasattr(estimator, "predict_proba"):
        return Evaluation(*common)
    stated = np.full(len(y), positive) if n_classes == 2 else predicted
    calibration = _compute_calibration(scores[np.arange(len(y)), stated], labels == stated)
    losses = _compute_log_loss(scores[np.arange(len(y)), labels]), _compute_log_loss(class_prior[labels])
    return Evaluation(*common, *losses, calibration)


def compute_class_scores(estimator: Any, X: Any) -> np.ndarray:
    """Return the probabilities, or else the decision values, shape (n_rows, n_classes)."""
    scores = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else estimator.decision_function(X)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else np.asarray(scores)


def count_confusion(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Return the confusion matrix of class indices, with a row for each true class."""
    return np.bincount(labels * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def compute_wilson_interval(successes: Any, trials: Any, z: float = 1.959964) -> tuple[np.ndarray, np.ndarray]:
    """Return the Wilson score interval of a binomial proportion.

    Parameters
    ----------
    successes, trials : float or ndarray
        They broadcast, and may be fractional. `trials` must be positive.
    z : float
        The standard normal quantile. The default gives a 95% interval.

    Returns
    -------
    low, high : ndarray
    """
    centre = (successes + z**2 / 2) / (trials + z**2)
    half_width = z * np.sqrt(successes * np.maximum(trials - successes, 0) / trials + z**2 / 4) / (trials + z**2)
    return np.clip(centre - half_width, 0, 1), np.clip(centre + half_width, 0, 1)


def _compute_log_loss(likelihoods: np.ndarray) -> float:
    return float(-np.log(np.maximum(likelihoods, np.finfo(float).tiny)).mean()) + 0.0  # turns −0.0 into 0.0


def _compute_roc_curve(class_index: int, is_positive: np.ndarray, scores: np.ndarray) -> RocCurve:
    from sklearn.metrics import auc, roc_curve

    fpr, tpr, _ = roc_curve(is_positive, scores)
    indices = select_evenly_spaced(len(fpr), _MAX_ROC_POINTS)
    return RocCurve(class_index, fpr[indices], tpr[indices], float(auc(fpr, tpr)))


def _compute_calibration(probabilities: np.ndarray, outcomes: np.ndarray) -> CalibrationCurve:
    n_bins = int(np.clip(len(probabilities) // _ROWS_PER_BIN, 2, _MAX_BINS))
    edges = np.quantile(probabilities, np.arange(1, n_bins) / n_bins)
    _, bins, counts = np.unique(np.searchsorted(edges, probabilities), return_inverse=True, return_counts=True)
    predicted, successes = np.bincount(bins, probabilities) / counts, np.bincount(bins, outcomes)
    return CalibrationCurve(predicted, successes / counts, *compute_wilson_interval(successes, counts), counts)
