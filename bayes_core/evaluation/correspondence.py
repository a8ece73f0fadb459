"""Similarity between the components of two fits, from their shared rows or words."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.data.dataset import Dataset
from bayes_core.evaluation.fingerprints import fingerprint_source

_MAX_ROWS = 5_000
_MIN_SIMILARITY = 0.55  # below this, two topics of real text seldom share three of their ten likeliest words
_MIN_MERGED_SHARE = 0.25  # of a component that comes from a second one, for it to count as a merger
_MIN_SHARED_MASS = 0.3  # of a topic, in the words that both vocabularies have


@dataclass(frozen=True, eq=False)
class RowProfile:
    """Components as a partition of a sample of the rows."""

    component_count: int
    columns: tuple[str, ...]
    estimator: Estimator[Any]
    source_key: Any  # equal for two sources whose row numbers refer to the same rows
    row_numbers: np.ndarray
    X: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """Components as shares of the columns' counts."""

    component_count: int
    columns: tuple[str, ...]
    masses: np.ndarray  # components × columns, summing to 1


type Profile = RowProfile | ColumnProfile


def build_profile(estimator: Any, dataset: Dataset) -> Profile:
    """Summarise the components of a fitted `estimator`. The result keeps no reference to `dataset`."""
    if (masses := estimator.get_column_masses()) is not None:
        return ColumnProfile(len(masses), dataset.columns, masses)
    source = dataset.source
    # Sampling by index in the source gives two recipes the same rows, whichever rows each one excludes.
    is_sampled = np.isin(dataset.rows, select_evenly_spaced(len(source.frame), _MAX_ROWS))
    indices = np.flatnonzero(is_sampled) if is_sampled.any() else select_evenly_spaced(len(dataset.rows), _MAX_ROWS)
    is_file = source.content is not None  # it has the same rows however its cells are parsed
    key = (hash(source.content), source.read_options.get("sheet")) if is_file else fingerprint_source(source)
    row_numbers = np.array([source.get_row_number(row) for row in dataset.rows[indices].tolist()])
    X = dataset.X[indices]
    return RowProfile(
        estimator.n_components, dataset.columns, copy.copy(estimator), key, row_numbers, X, estimator.predict_labels(X)
    )


def compute_similarities(old: Profile, new: Profile) -> np.ndarray:
    """Compute the similarity of each pair of components of two fits of one model.

    Parameters
    ----------
    old, new : Profile

    Returns
    -------
    ndarray of shape (old.component_count, new.component_count)
        Values in [0, 1]. Pairs below `_MIN_SIMILARITY`, and new components that merge several old ones, are 0.
    """
    if _are_equal(old, new):
        return np.eye(old.component_count)  # empty components, which have nothing to compare, match too
    if isinstance(old, RowProfile) and isinstance(new, RowProfile):
        similarities, recall, precision = _compare_rows(old, new)
    else:
        assert isinstance(old, ColumnProfile) and isinstance(new, ColumnProfile)
        similarities, recall, precision = _compare_columns(old, new)
    is_merger = ((recall > 0.5) & (precision >= _MIN_MERGED_SHARE)).sum(axis=0) > 1
    return np.where((similarities >= _MIN_SIMILARITY) & ~is_merger, similarities, 0.0)


def _are_equal(old: Profile, new: Profile) -> bool:
    if (old.component_count, old.columns) != (new.component_count, new.columns):
        return False
    if isinstance(old, RowProfile) and isinstance(new, RowProfile):
        return np.array_equal(old.X, new.X) and np.array_equal(old.labels, new.labels)
    return isinstance(old, ColumnProfile) and isinstance(new, ColumnProfile) and np.array_equal(old.masses, new.masses)


def _compare_rows(old: RowProfile, new: RowProfile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the F1 score, the recall and the precision of each new component as a predictor of each old one."""

    def count_label_pairs(old_labels: Any, new_labels: Any) -> np.ndarray:
        counts = np.zeros((old.component_count, new.component_count))
        np.add.at(counts, (old_labels, new_labels), 1)
        return counts

    _, old_indices, new_indices = np.intersect1d(old.row_numbers, new.row_numbers, return_indices=True)
    if old.source_key == new.source_key and len(old_indices):
        old_row_counts = new_row_counts = count_label_pairs(old.labels[old_indices], new.labels[new_indices])
    elif old.columns == new.columns:
        # Each fit labels the other's rows, so a cluster that was added or erased does not dilute its neighbour.
        old_row_counts = count_label_pairs(old.labels, new.estimator.predict_labels(old.X))
        new_row_counts = count_label_pairs(old.estimator.predict_labels(new.X), new.labels)
    else:
        old_row_counts = new_row_counts = np.zeros((old.component_count, new.component_count))
    recall, precision = _normalise_sums(old_row_counts, axis=1), _normalise_sums(new_row_counts, axis=0)
    similarities = 2 * recall * precision / np.maximum(recall + precision, np.finfo(float).tiny)
    return similarities, recall, precision


def _compare_columns(old: ColumnProfile, new: ColumnProfile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the overlap of each pair's distributions over the shared columns, and its recall and precision."""
    _, old_indices, new_indices = np.intersect1d(old.columns, new.columns, return_indices=True)
    old_masses, new_masses = old.masses[:, old_indices], new.masses[:, new_indices]
    is_comparable = np.outer(
        old_masses.sum(axis=1) > _MIN_SHARED_MASS * old.masses.sum(axis=1),
        new_masses.sum(axis=1) > _MIN_SHARED_MASS * new.masses.sum(axis=1),
    )
    similarities = is_comparable * _compute_overlaps(
        _normalise_sums(old_masses, axis=1), _normalise_sums(new_masses, axis=1)
    )
    old_masses, new_masses = _normalise_sums(old_masses, axis=None), _normalise_sums(new_masses, axis=None)
    shared, tiny = _compute_overlaps(old_masses, new_masses), np.finfo(float).tiny
    return (
        similarities,
        shared / (old_masses.sum(axis=1, keepdims=True) + tiny),
        shared / (new_masses.sum(axis=1) + tiny),
    )


def _compute_overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.array([np.minimum(row, second).sum(axis=1) for row in first])


def _normalise_sums(values: np.ndarray, axis: int | None) -> np.ndarray:
    return np.asarray(values / np.maximum(values.sum(axis=axis, keepdims=True), np.finfo(float).tiny))
