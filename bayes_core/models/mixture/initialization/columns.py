"""Robust descriptions of numeric columns, which may hold NaN."""

import numpy as np

from bayes_core.models.mixture.tiled_matrix import standardize_columns, subsample_rows

MAX_EXACT_VALUES = 3  # the spacing of so few distinct values is no evidence of rounding
_SAMPLE_SIZE = 20_000
_FENCE = 3.0  # in units of the range of the central 80% of the distinct values


def _list_columns(X: np.ndarray) -> list[np.ndarray]:
    """Return the observed values of each column in a fixed sample of X, or a zero if there are none."""
    sample = subsample_rows(X, _SAMPLE_SIZE, np.random.default_rng(0))
    return [observed if (observed := column[~np.isnan(column)]).size else np.zeros(1) for column in sample.T]


def compute_medians(X: np.ndarray) -> np.ndarray:
    return np.array([np.median(column) for column in _list_columns(X)])


def fill_missing(X: np.ndarray) -> np.ndarray:
    """Return X with each column's median in place of NaN."""
    return np.where(is_missing, compute_medians(X), X) if (is_missing := np.isnan(X)).any() else X


def clip_outliers(X: np.ndarray) -> np.ndarray:
    """Return `fill_missing(X)` with far values moved to a fence, so that they do not dominate a start."""
    bounds = np.tile([[-np.inf], [np.inf]], X.shape[1])
    for d, column in enumerate(_list_columns(X)):
        if margin := len(distinct := np.unique(column)) // 10:
            low, high = distinct[margin], distinct[-1 - margin]
            bounds[:, d] = low - _FENCE * (high - low), high + _FENCE * (high - low)
    return np.asarray(fill_missing(X).clip(*bounds))


def compute_rounding_variances(sample: np.ndarray) -> np.ndarray:
    """Return the variance of rounding to each column's smallest spacing, or 0 for a constant column."""
    spacings = np.diff(np.sort(sample, axis=0), axis=0)
    steps = spacings.min(axis=0, where=spacings > 0, initial=np.inf)
    max_steps = np.where((spacings > 0).sum(axis=0) < MAX_EXACT_VALUES, 1.0, np.inf)
    return np.where(np.isfinite(steps), np.minimum(steps, max_steps) ** 2 / 12, 0.0)


def compute_min_variances(X: np.ndarray) -> np.ndarray:
    """Return each column's variance floor: that of its rounding, or of spreading out its commonest value.

    A value with the share p is spread over p times the distance to its neighbours, as many as it has rows.
    """
    variances = []
    for column in _list_columns(X):
        values, counts = np.unique(column, return_counts=True)
        magnitude, variance = abs(values[counts.argmax()]), compute_rounding_variances(values[:, None])[0]
        if len(values) > MAX_EXACT_VALUES and counts.max() > 1:
            distances = np.sort(np.abs(column - values[counts.argmax()]))[counts.max() :]
            width = min(np.median(distances[: counts.max()]), 2 * distances.std())
            variance = max(variance, (counts.max() / len(column) * width) ** 2 / 12)
        variances.append(
            max(variance, (1e-14 * magnitude) ** 2, 1e-200) if variance else (1e-3 * (magnitude or 1)) ** 2
        )
    return np.array(variances)


def embed_measurements(sample: np.ndarray) -> list[np.ndarray]:
    """Return the standardized and the whitened rows for k-means. Whitening separates long parallel clusters."""
    points = standardize_columns(sample)
    factor = np.linalg.cholesky(points.T @ points / len(points) + 0.01 * np.eye(points.shape[1]))
    return [points.clip(-3, 3), np.linalg.solve(factor, points.T).T.clip(-3, 3)]
