"""Two-dimensional slices of a classifier's input space, and contours on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.collinearity import regress_columns
from bayes_core.i18n import tr

type Range = tuple[float, float]
DEFAULT_MARGIN = 0.12
_JITTER, _MAX_DISCRETE_VALUES = 0.3, 12
_MAX_SAMPLE_ROWS = 5_000  # enough to select a direction
_MAX_CANDIDATE_COLUMNS = 30  # for the exhaustive search over pairs


@dataclass(frozen=True, eq=False)
class Grid:
    """A regular grid on a `Plane`.

    Attributes
    ----------
    u, v : ndarray of shape (size,)
        The horizontal and vertical coordinates.
    X : ndarray of shape (size * size, n_features)
        The model's input at each node, with `u` varying fastest.
    """

    u: np.ndarray
    v: np.ndarray
    X: np.ndarray


@dataclass(frozen=True, eq=False)
class Plane:
    """An affine slice: the model's input at the coordinates (u, v) is `origin + [u, v] @ basis`.

    Attributes
    ----------
    titles : tuple of str
        The titles of the two axes.
    u_range, v_range : tuple of float
    points : ndarray of shape (n_rows, 2)
        The projection of every row of the dataset.
    origin : ndarray of shape (n_features,)
    basis : ndarray of shape (2, n_features)
    note : str
        A caption for the chart.
    is_discrete : tuple of bool
        Whether each axis is a column of a few whole numbers. Its points are jittered, and its grid nodes rounded.
    """

    titles: tuple[str, str]
    u_range: Range
    v_range: Range
    points: np.ndarray
    origin: np.ndarray
    basis: np.ndarray
    note: str = ""
    is_discrete: tuple[bool, ...] = (False, False)

    def build_grid(self, size: int) -> Grid:
        """Return a grid of `size` × `size` nodes that spans `u_range` and `v_range`."""
        u, v = np.linspace(*self.u_range, size), np.linspace(*self.v_range, size)
        nodes = np.column_stack([np.tile(u, size), np.repeat(v, size)])
        rounded = nodes.round().clip(self.points.min(axis=0).round(), self.points.max(axis=0).round())
        return Grid(u, v, self.origin + np.where(self.is_discrete, rounded, nodes) @ self.basis)


def build_pair_plane(
    dataset: Dataset, u_column: int, v_column: int, margin: float = DEFAULT_MARGIN, groups: Sequence[Sequence[str]] = ()
) -> Plane:
    """Slice along two columns in their original units, with the other columns at their training means.

    Parameters
    ----------
    dataset : Dataset
    u_column, v_column : int
        Indices into the columns of `dataset.X`. If they are equal, the points are jittered vertically.
    margin : float
        The padding on each side, as a fraction of the points' range.
    groups : sequence of sequence of str
        Collinear features. Those in a group with either column follow it, instead of staying at their means.

    Returns
    -------
    Plane
    """
    recipe, n_features = get_labelled_recipe(dataset), dataset.X.shape[1]
    columns = list(dict.fromkeys([u_column, v_column]))
    centres, scales = np.array(recipe.centres)[columns], np.array(recipe.scales)[columns]
    sample, directions = _sample_training_rows(dataset)[0], np.zeros((2, n_features))
    directions[range(len(columns)), columns] = 1
    followers = _find_followers(dataset, columns, groups)
    if followers.size:
        directions[: len(columns), followers] = regress_columns(sample, columns, followers)
    means, basis = sample.mean(axis=0), directions / np.resize(scales, 2)[:, None]
    origin = means - (means[columns] * scales + centres) @ basis[: len(columns)]
    points = dataset.X[:, columns] * scales + centres
    is_discrete = [*map(_has_few_whole_values, (sample[:, columns] * scales + centres).T), False][:2]
    notes = [tr("Whole numbers are spread a little to keep points apart.")] if any(is_discrete) else []
    points += np.random.default_rng(1).uniform(-_JITTER, _JITTER, points.shape) * is_discrete[: len(columns)]
    if len(columns) == 1:
        points = np.column_stack([points, np.random.default_rng(0).random(len(points))])
        notes.append(tr("Points are spread upwards only to keep them apart."))
    if n_hidden := n_features - len(columns) - len(followers):
        others = tr(t"the other at its mean", t"the other {n_hidden} at their means", n_hidden)
        notes.append(
            tr(t"The fit uses all {n_features} features. This slice holds {others}, so a point may look misplaced.")
        )
    titles = (dataset.columns[u_column], dataset.columns[v_column] if len(columns) == 2 else "")
    return Plane(titles, *_compute_ranges(points, margin), points, origin, basis, " ".join(notes), tuple(is_discrete))


def build_principal_plane(dataset: Dataset, margin: float = DEFAULT_MARGIN) -> Plane:
    """Slice through the training mean, along the first two principal components.

    Parameters
    ----------
    dataset : Dataset
    margin : float
        The padding on each side, as a fraction of the points' range.

    Returns
    -------
    Plane
    """
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore", divide="ignore"):  # identical rows have zero total variance
        pca = PCA(2, random_state=0).fit(_sample_training_rows(dataset)[0])
    points = dataset.X @ pca.components_.T - pca.mean_ @ pca.components_.T
    note = tr(
        t"The fit uses all {dataset.X.shape[1]} features. This slice follows their two main directions "
        t"({np.nan_to_num(pca.explained_variance_ratio_.sum()):.0%} of the spread), so a point may look misplaced."
    )
    titles = (tr("Principal component 1"), tr("Principal component 2"))
    return Plane(titles, *_compute_ranges(points, margin), points, pca.mean_, pca.components_, note)


def find_most_separating_pair(dataset: Dataset) -> tuple[int, int]:
    """Find the two columns in which the classes overlap least, preferring numeric columns to indicators.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    tuple of int
        Ascending indices into the columns of `dataset.X`.
    """
    X, y = _sample_training_rows(dataset)
    one_hot = (y == np.unique(y)[:, None]).astype(float)
    means = one_hot @ X / one_hot.sum(axis=1, keepdims=True)
    residuals = X - one_hot.T @ means
    within_sds = np.maximum(residuals.std(axis=0), 1e-3 * X.std(axis=0) + 1e-100)
    first_class, second_class = np.triu_indices(len(means), 1)
    distances = (means[first_class] - means[second_class]) / within_sds  # (n_class_pairs, n_features)

    penalty = len(distances) * get_labelled_recipe(dataset).is_indicator
    columns = np.sort(np.argsort(_compute_overlap(distances**2) + penalty, kind="stable")[:_MAX_CANDIDATE_COLUMNS])
    standardized = residuals[:, columns] / within_sds[columns]
    i, j = np.triu_indices(len(columns), 1)
    correlation = 0.99 * (standardized.T @ standardized)[i, j] / len(X)
    a, b = distances[:, columns[i]], distances[:, columns[j]]
    squared_distances = (a * a - 2 * correlation * a * b + b * b) / (1 - correlation**2)
    best = np.argmin(_compute_overlap(squared_distances) + penalty[columns[i]] + penalty[columns[j]])
    return int(columns[i[best]]), int(columns[j[best]])


def find_leading_pair(dataset: Dataset, features: Sequence[str]) -> tuple[int, int] | None:
    """Return a column of each of the first two `features`, if there are two: a number, or a category's indicator."""
    recipe, (X, y) = get_labelled_recipe(dataset), _sample_training_rows(dataset)
    one_hot, columns = y == np.unique(y)[:, None], []
    for feature in features[:2]:
        indices = recipe.feature_slices[feature]
        if recipe.categories[recipe.features.index(feature)]:  # the category that covaries most with the classes
            covariances = np.abs(one_hot @ (X[:, indices] - X[:, indices].mean(axis=0))).sum(axis=0)
            columns.append(indices.start + int(covariances.argmax()))
        else:
            columns.append(indices.start)
    return (columns[0], columns[1]) if len(columns) == 2 else None


def compute_contour(grid: Grid, values: np.ndarray, level: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Compute the contour lines of `values` at `level`.

    Parameters
    ----------
    grid : Grid
    values : ndarray of shape (n_nodes,)
        Cells with a non-finite corner are skipped.
    level : float

    Returns
    -------
    x, y : ndarray of shape (n_points,)
        The vertices, with NaN after each line. Empty if there is no contour.
    """
    z = values.reshape(len(grid.v), len(grid.u))
    (path,) = contour_generator(grid.u, grid.v, z, line_type="ChunkCombinedNan", corner_mask=False).lines(level)[0]
    # contourpy puts NaN only between lines. Terminate the last one too, so that results can be concatenated.
    x, y = np.empty((2, 0)) if path is None else np.append(np.transpose(path), [[np.nan], [np.nan]], axis=1)
    return x, y


def compute_class_boundaries(grid: Grid, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the decision boundaries, where the class with the highest score changes.

    Parameters
    ----------
    grid : Grid
    scores : ndarray of shape (n_nodes, n_classes)

    Returns
    -------
    x, y : ndarray of shape (n_points,)
        The vertices, with NaN after each line.
    """
    if scores.shape[1] == 2:
        return compute_contour(grid, scores[:, 1] - scores[:, 0])
    second, best = np.sort(scores, axis=1).T[-2:]
    # Every boundary borders two classes, so the last class adds none.
    lines = [compute_contour(grid, score - np.where(score == best, second, best)) for score in scores.T[:-1]]
    return np.concatenate([x for x, _ in lines]), np.concatenate([y for _, y in lines])


def _find_followers(dataset: Dataset, columns: list[int], groups: Sequence[Sequence[str]]) -> np.ndarray:
    """Return the columns of the features that are in a group with one of `columns`, but hold none of them."""
    slices, indices = get_labelled_recipe(dataset).feature_slices, np.arange(dataset.X.shape[1])
    shown = {feature for feature, each in slices.items() if any(each.start <= c < each.stop for c in columns)}
    features = [name for group in groups if shown.intersection(group) for name in group if name not in shown]
    return np.concatenate([indices[:0], *(indices[slices[name]] for name in features)])


def _has_few_whole_values(values: np.ndarray) -> bool:
    rounded = values.round()
    is_few = np.ptp(rounded) < min(_MAX_DISCRETE_VALUES, len(values) / 4)
    return bool(is_few and np.allclose(values, rounded, rtol=0, atol=1e-6))


def _sample_training_rows(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(~dataset.held_out)
    if len(rows) > _MAX_SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MAX_SAMPLE_ROWS, replace=False)
    return dataset.X[rows], np.zeros(len(rows), int) if dataset.y is None else dataset.y[rows]


def _compute_ranges(points: np.ndarray, margin: float) -> tuple[Range, Range]:
    low, high = points.min(axis=0), points.max(axis=0)
    padding = np.where(high > low, margin * (high - low), np.maximum(1.0, 0.01 * np.abs(high)))
    low, high = (low - padding).tolist(), (high + padding).tolist()
    return (low[0], high[0]), (low[1], high[1])


def _compute_overlap(squared_distances: np.ndarray) -> np.ndarray:
    """Sum the Bhattacharyya coefficients of Gaussians at these squared Mahalanobis distances over the class pairs."""
    return np.exp(-squared_distances / 8).sum(axis=0)
