"""Clusters described by the columns of a table: medians, shares, contrasts, typical rows and intervals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

type Column = np.ndarray | pd.Categorical  # numbers with NaN, or categories

MAX_CATEGORIES = 6  # of one column; the commonest are profiled


@dataclass(frozen=True)
class Feature:
    """A numeric column, or one category of a column, in each cluster. Every array has shape (K,).

    Attributes
    ----------
    column : str
    category : str or None
    inside, outside : ndarray
        The median or the share among the cluster's observed values, and among those of all other rows.
    overall : float
    contrasts : ndarray
        From -1 to 1: the chance that a member exceeds another row, less the chance of the reverse (Cliff's delta).
    means : ndarray of shape (2, K) or None
        For a numeric column, the means that correspond to `inside` and `outside`.
    """

    column: str
    category: str | None
    inside: np.ndarray
    outside: np.ndarray
    overall: float
    contrasts: np.ndarray
    means: np.ndarray | None = None


def compute_features(columns: Mapping[str, Column], labels: np.ndarray, K: int) -> list[Feature]:
    """Return the features of `columns`, whose rows belong to the clusters `labels`."""
    features = []
    for name, values in columns.items():
        if isinstance(values, pd.Categorical):
            features += _describe_categories(name, values, labels, K)
        elif (is_observed := ~np.isnan(values)).any():
            features.append(_describe_numbers(name, values[is_observed], labels[is_observed], K))
    return features


def _divide(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return np.asarray(numerators / np.where(denominators > 0, denominators, np.nan))


def _compute_median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else np.nan


def _describe_numbers(name: str, values: np.ndarray, labels: np.ndarray, K: int) -> Feature:
    sizes, centred_ranks = np.bincount(labels, minlength=K), stats.rankdata(values) - (len(values) + 1) / 2
    contrasts = _divide(2 * np.bincount(labels, centred_ranks, K), sizes * (len(values) - sizes))
    inside, outside = np.array([[_compute_median(values[(labels == k) == side]) for k in range(K)] for side in (1, 0)])
    sums = np.bincount(labels, values, K)
    means = np.array([_divide(sums, sizes), _divide(sums.sum() - sums, len(values) - sizes)])
    return Feature(name, None, inside, outside, _compute_median(values), np.nan_to_num(contrasts), means)


def _count_categories(values: pd.Categorical, labels: np.ndarray, K: int) -> np.ndarray:
    """Return the rows of each category in each cluster, shape (n_categories, K)."""
    cells = (values.codes.astype(np.intp) + 1) * K + labels
    return np.bincount(cells, minlength=(len(values.categories) + 1) * K).reshape(-1, K)[1:]


def _describe_categories(name: str, values: pd.Categorical, labels: np.ndarray, K: int) -> list[Feature]:
    counts = _count_categories(values, labels, K)
    sizes, totals = counts.sum(axis=0), counts.sum(axis=1)
    inside, outside = _divide(counts, sizes), _divide(totals[:, None] - counts, sizes.sum() - sizes)
    contrasts = np.nan_to_num(inside - outside)
    # The commonest categories, and any that marks a cluster.
    selected = {*np.argsort(-totals, kind="stable")[:MAX_CATEGORIES], *np.flatnonzero(contrasts.max(axis=1) > 0.2)}
    return [
        Feature(name, str(values.categories[c]), inside[c], outside[c], totals[c] / sizes.sum(), contrasts[c])
        for c in sorted(selected)
        if totals[c]
    ]


def select_distinctive(features: list[Feature], k: int, count: int = 3, min_contrast: float = 0.2) -> list[Feature]:
    """Return the features that most set cluster `k` apart, one for each column. A category counts if common."""
    strengths = [abs(each.contrasts[k]) if each.category is None else each.contrasts[k] for each in features]
    best: dict[str, Feature] = {}
    for index in np.argsort(strengths, kind="stable")[::-1]:
        if strengths[index] >= min_contrast:
            best.setdefault(features[index].column, features[index])
    return list(best.values())[:count]


def find_typical_rows(columns: Mapping[str, Column], labels: np.ndarray, k: int, count: int = 3) -> np.ndarray:
    """Return the indices of the rows of cluster `k` that are nearest to its medians and its commonest categories."""
    members = np.flatnonzero(labels == k)
    distances = np.zeros(len(members))
    for values in columns.values():
        if isinstance(values, pd.Categorical):
            counts = np.bincount(codes := values.codes[members].astype(np.intp) + 1)
            distances += np.where(codes > 0, 1 - counts[codes] / counts.max(), 1.0) / 2
        else:
            percentiles = pd.Series(values[members]).rank(pct=True).to_numpy()
            distances += np.nan_to_num(np.abs(percentiles - 0.5), nan=0.5)
    return members[np.argsort(distances, kind="stable")[:count]]


def estimate_means(values: np.ndarray, labels: np.ndarray, K: int) -> np.ndarray:
    """Return each cluster's observed count, mean and 95% t interval, shape (4, K)."""
    values, labels = values[~np.isnan(values)], labels[~np.isnan(values)]
    sizes = np.bincount(labels, minlength=K)
    means = _divide(np.bincount(labels, values, K), sizes)
    variances = _divide(np.bincount(labels, (values - means[labels]) ** 2, K), sizes - 1)
    margins = stats.t.ppf(0.975, (sizes - 1).clip(1)) * np.sqrt(_divide(variances, sizes))
    return np.array([sizes, means, means - margins, means + margins])


def estimate_rates(values: pd.Categorical, category: str, labels: np.ndarray, K: int) -> np.ndarray:
    """Return each cluster's observed count, share of `category` and 95% Wilson interval, shape (4, K)."""
    counts, z = _count_categories(values, labels, K), stats.norm.ppf(0.975)
    sizes, rates = counts.sum(axis=0), _divide(counts[values.categories.get_loc(category)], counts.sum(axis=0))
    centres = (sizes * rates + z**2 / 2) / (sizes + z**2)
    margins = z * np.sqrt(sizes * rates * (1 - rates) + z**2 / 4) / (sizes + z**2)
    return np.array([sizes, rates, (centres - margins).clip(0, 1), (centres + margins).clip(0, 1)])
