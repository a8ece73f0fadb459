"""Classification data: generated, drawn, or bundled with scikit-learn. The label is the last column."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd

from bayes_core.data.dataset import Source
from bayes_core.i18n import tr

LABEL = "class"
_BLOB_SPACING = 2.0  # distance between adjacent centres


def blobs(
    n_rows: int = 200,
    n_classes: int = 2,
    noise: float = 0.3,
    imbalance: float = 0.0,
    n_features: int = 2,
    outliers: int = 0,
    data_seed: int = 0,
) -> Source:
    """Generate isotropic Gaussian classes whose centres lie on a circle.

    Parameters
    ----------
    n_rows, n_classes : int
    noise : float
        Standard deviation of the Gaussian noise.
    imbalance : float
        In [0, 1). The last class has `1 - imbalance` times as many rows as the first.
    n_features : int
        Features after the second are pure noise.
    outliers : int
        Number of rows of the first class that are moved towards the second.
    data_seed : int

    Returns
    -------
    Source
        With columns x1, x2, ... and `LABEL`.
    """
    rng = np.random.default_rng(data_seed)
    labels = _create_labels(n_rows, n_classes, imbalance)
    angles = 1.2 * np.pi + 2 * np.pi * np.arange(n_classes) / n_classes
    centres = _BLOB_SPACING / (2 * np.sin(np.pi / n_classes)) * _compute_unit_vectors(angles)
    points = noise * rng.standard_normal((n_rows, n_features))
    points[:, :2] += centres[labels, :n_features]
    if outliers:
        outlier_rows = np.flatnonzero(labels == 0)[1:][-outliers:]
        step = centres[1] - centres[0]
        offsets = np.array([-step[1], step[0]]) * (0.35 + 0.06 * np.arange(len(outlier_rows)))[:, None]
        points[outlier_rows, :2] = (centres[0] + 0.75 * step + offsets)[:, :n_features]
    return _create_shuffled_source(tr("Blobs"), points, labels, rng)


def moons(n_rows: int = 200, noise: float = 0.2, imbalance: float = 0.0, data_seed: int = 0) -> Source:
    """Generate two interleaved half circles.

    Parameters
    ----------
    n_rows : int
    noise : float
        Standard deviation of the Gaussian noise.
    imbalance : float
        In [0, 1). The last class has `1 - imbalance` times as many rows as the first.
    data_seed : int

    Returns
    -------
    Source
        With columns x1, x2 and `LABEL`.
    """
    rng = np.random.default_rng(data_seed)
    labels = _create_labels(n_rows, 2, imbalance)
    arcs = _compute_unit_vectors(rng.uniform(0, np.pi, n_rows))
    points = np.where(labels[:, None] == 0, arcs, np.array([1.0, 0.5]) - arcs)
    return _create_shuffled_source(tr("Moons"), points + noise * rng.standard_normal(points.shape), labels, rng)


def circles(n_rows: int = 200, noise: float = 0.2, imbalance: float = 0.0, data_seed: int = 0) -> Source:
    """Generate two concentric circles.

    Parameters
    ----------
    n_rows : int
    noise : float
        Standard deviation of the Gaussian noise.
    imbalance : float
        In [0, 1). The last class has `1 - imbalance` times as many rows as the first.
    data_seed : int

    Returns
    -------
    Source
        With columns x1, x2 and `LABEL`.
    """
    rng = np.random.default_rng(data_seed)
    labels = _create_labels(n_rows, 2, imbalance)
    points = np.where(labels == 0, 1.5, 0.5)[:, None] * _compute_unit_vectors(rng.uniform(0, 2 * np.pi, n_rows))
    return _create_shuffled_source(tr("Circles"), points + noise * rng.standard_normal(points.shape), labels, rng)


def xor(n_rows: int = 200, noise: float = 0.3, imbalance: float = 0.0, data_seed: int = 0) -> Source:
    """Generate four clusters at the corners of a square. Opposite corners share a class.

    Parameters
    ----------
    n_rows : int
    noise : float
        Standard deviation of the Gaussian noise.
    imbalance : float
        In [0, 1). The last class has `1 - imbalance` times as many rows as the first.
    data_seed : int

    Returns
    -------
    Source
        With columns x1, x2 and `LABEL`.
    """
    rng = np.random.default_rng(data_seed)
    labels = _create_labels(n_rows, 2, imbalance)
    signs = np.where(np.arange(n_rows) % 2, 1.0, -1.0)
    points = np.column_stack([signs, np.where(labels == 0, signs, -signs)])
    return _create_shuffled_source(tr("XOR"), points + noise * rng.standard_normal(points.shape), labels, rng)


def drawn(points: Sequence[Sequence[float]]) -> Source:
    """Return a source with one row for each (x, y, class index) triple in `points`."""
    table = np.array(points, dtype=float).reshape(-1, 3)
    return Source(tr("Drawn points"), _build_frame(table[:, :2], table[:, 2].astype(int)))


def iris() -> Source:
    """Load the iris data: 150 rows, 4 features and 3 classes."""
    credit = tr("Anderson's measurements, from Fisher 1936, by way of scikit-learn.")
    return _load_example("iris", tr("Iris"), "species", credit)


def wine() -> Source:
    """Load the wine data: 178 rows, 13 features and 3 classes."""
    credit = tr("Forina and others, UCI repository, by way of scikit-learn.")
    return _load_example("wine", tr("Wine"), "cultivar", credit)


def breast_cancer() -> Source:
    """Load the Wisconsin breast cancer data: 569 rows, 30 features and 2 classes."""
    credit = tr("Wolberg, Street and Mangasarian, University of Wisconsin, by way of scikit-learn.")
    return _load_example("breast_cancer", tr("Breast cancer"), "diagnosis", credit)


def _load_example(key: str, name: str, label: str, credit: str) -> Source:
    from sklearn import datasets

    table = getattr(datasets, f"load_{key}")()
    frame = pd.DataFrame(table.data, columns=[str(column) for column in table.feature_names])
    frame[label] = table.target_names[table.target]
    return Source(name, frame, credit)


def _create_labels(n_rows: int, n_classes: int, imbalance: float) -> np.ndarray:
    """Return sorted class indices, with geometrically decreasing class sizes of at least 1."""
    proportions = (1 - imbalance) ** np.linspace(0, 1, n_classes)
    sizes = np.maximum((n_rows * proportions / proportions.sum()).astype(int), 1)
    sizes[0] += n_rows - sizes.sum()
    return np.repeat(np.arange(n_classes), sizes)


def _compute_unit_vectors(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _create_shuffled_source(name: str, points: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Source:
    order = rng.permutation(len(labels))
    return Source(name, _build_frame(points[order], labels[order]))


def _build_frame(points: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(points, columns=[f"x{number}" for number in range(1, points.shape[1] + 1)])
    frame[LABEL] = np.array(list(ascii_uppercase))[labels]
    return frame
