"""Projections, histograms and densities for charts of a mixture."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, special

from bayes_core.models.mixture.initialization.columns import compute_medians
from bayes_core.models.mixture.tiled_matrix import standardize_columns

MAX_POINTS = 20_000
_MAX_COUNT_BINS = 90


def select_displayed_rows(n_rows: int, max_rows: int = MAX_POINTS) -> np.ndarray:
    """Return all row indices, or a fixed random sample of `max_rows` of them, in ascending order."""
    if n_rows <= max_rows:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, max_rows, replace=False))


def compute_padded_range(values: np.ndarray, margin: float = 0.06) -> tuple[float, float]:
    """Return the minimum and maximum of `values`, each extended by `margin` times their difference."""
    low, high = float(np.min(values)), float(np.max(values))
    padding = margin * (high - low) or 0.1 * abs(low) or 1.0
    return low - padding, high + padding


@dataclass(frozen=True, eq=False)
class Projection:
    """An affine map of the columns. It maps Gaussians to Gaussians, so projected ellipses are exact marginals.

    Attributes
    ----------
    matrix : ndarray of shape (D, 2)
    origin : ndarray of shape (D,)
    explained_variance_ratio : tuple of float
        Empty unless the axes are principal components.
    """

    matrix: np.ndarray
    origin: np.ndarray
    explained_variance_ratio: tuple[float, ...] = ()

    @classmethod
    def from_columns(cls, n_columns: int, *indices: int) -> Self:
        return cls(np.equal.outer(np.arange(n_columns), indices).astype(float), np.zeros(n_columns))

    @classmethod
    def from_pca(cls, X: np.ndarray) -> Self:
        """Project on the first two principal components of the standardized columns."""
        origin, scales = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        standardized = (X - origin) / scales
        variances, vectors = np.linalg.eigh(standardized.T @ standardized)
        leading = vectors[:, :-3:-1]
        leading = leading * np.sign(leading[abs(leading).argmax(axis=0), [0, 1]])
        return cls(leading / scales[:, None], origin, tuple(variances[:-3:-1].clip(0) / (variances.sum() or 1)))

    @classmethod
    def from_clusters(cls, X: np.ndarray, labels: np.ndarray) -> Self:
        """Project on the two directions with the most variance between clusters, relative to that within them.

        Two clusters differ in only one direction. The second is then the one with the most remaining variance.
        """
        scales = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        points = (X - X.mean(axis=0)) / scales
        residuals = points - _compute_cluster_means(points, labels)
        within = _compute_regularized_covariance(residuals)
        between = (points - residuals).T @ (points - residuals) / len(X)
        vectors = linalg.eigh(between + 1e-6 * within @ within, within)[1][:, :-3:-1]
        loadings = points.T @ (points @ vectors)
        return cls(vectors * np.sign(loadings[abs(loadings).argmax(axis=0), [0, 1]]) / scales[:, None], X.mean(axis=0))

    def find_main_columns(self, X: np.ndarray) -> np.ndarray:
        """Return the index of the column that is most correlated with each axis."""
        return np.asarray(abs(standardize_columns(X).T @ self.transform(X)).argmax(axis=0))

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin) @ self.matrix

    def transform_covariances(self, covariances: np.ndarray) -> np.ndarray:
        """`covariances` has shape (K, D, D), or (K, D) for their diagonals."""
        left = self.matrix.T @ covariances if covariances.ndim == 3 else self.matrix.T * covariances[:, None]
        return np.asarray(left @ self.matrix)


def _compute_cluster_means(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return, for each row, the mean of the observed values of its cluster, or of all rows if it has none."""
    members, is_observed = (labels == np.arange(labels.max() + 1)[:, None]).astype(float), ~np.isnan(X)
    counts = members @ is_observed
    return np.where(counts > 0, members @ np.nan_to_num(X) / counts.clip(1), compute_medians(X))[labels]


def _compute_regularized_covariance(residuals: np.ndarray) -> np.ndarray:
    """Shrink towards the diagonal, the more the fewer rows there are for each column."""
    (n_rows, n_columns), covariance = residuals.shape, residuals.T @ residuals / len(residuals)
    return np.asarray(covariance + np.diag(np.diag(covariance) * (n_columns / n_rows) ** 2 + 1e-9))


def impute_for_display(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return X with each NaN near its expected value, given the row's cluster and its other columns."""
    if not (is_missing := np.isnan(X)).any():
        return X
    means = _compute_cluster_means(X, labels)
    residuals = np.nan_to_num(X - means)
    scales = residuals.std(axis=0).clip(1e-150)
    residuals /= scales
    precision = np.linalg.inv(_compute_regularized_covariance(residuals) + 1e-3 * np.eye(X.shape[1]))
    for d in np.tile(np.flatnonzero(is_missing.any(axis=0)), 5):  # Gauss-Seidel sweeps
        residuals[is_missing[:, d], d] -= residuals[is_missing[:, d]] @ precision[d] / precision[d, d]
    return np.where(is_missing, means + residuals * scales, X)


@dataclass(frozen=True, eq=False)
class Histogram:
    """A histogram with bins of equal width.

    Attributes
    ----------
    edges : ndarray of shape (n_bins + 1,)
    heights : ndarray of shape (n_bins,)
    n_outliers : int
        The number of values outside the bins.
    """

    edges: np.ndarray
    heights: np.ndarray
    n_outliers: int

    @classmethod
    def from_edges(cls, values: np.ndarray, edges: np.ndarray) -> Self:
        heights = np.histogram(values, edges)[0]
        return cls(edges, heights, int((~np.isnan(values)).sum() - heights.sum()))

    @classmethod
    def from_continuous(cls, values: np.ndarray) -> Self:
        """Choose the bins. For rounded `values` the width is a multiple of their spacing, which avoids aliasing."""
        minimum, lower, upper, maximum = np.quantile(values, [0, 0.01, 0.99, 1], method="nearest")
        fence = 3 * (upper - lower) or np.inf  # outliers must not compress the other values into one bin
        low = minimum if minimum >= lower - fence else lower - fence / 10
        high = maximum if maximum <= upper + fence else upper + fence / 10
        width = (high - low) / np.clip(round(2 * np.sqrt(len(values))), 10, 80)
        spacings = np.diff(np.unique(values[select_displayed_rows(len(values))]))
        step = spacings.min() if len(spacings) else abs(low) / 10 or 1.0
        if step > width / 20:
            low, width = low - step / 2, step * max(1, round(width / step))
        return cls.from_edges(values, low + width * np.arange((high - low) // width + 2))

    @classmethod
    def from_counts(cls, counts: np.ndarray, min_upper_limit: float = 0) -> Self:
        """Choose bins of whole counts that extend to `min_upper_limit` at least, and exclude a long upper tail."""
        minimum, upper, maximum = np.quantile(counts, [0, 0.99, 1], method="higher")
        high = max(maximum if maximum <= 2 * upper + 10 else upper + 5, np.floor(min_upper_limit))
        low = minimum if minimum > high / 2 and not min_upper_limit else 0.0
        width = np.ceil((high - low + 1) / _MAX_COUNT_BINS)
        return cls.from_edges(counts, low - 0.5 + width * np.arange((high - low) // width + 2))

    @property
    def width(self) -> float:
        return float(self.edges[1] - self.edges[0])

    @property
    def centres(self) -> np.ndarray:
        return self.edges[:-1] + self.width / 2

    def get_bin_indices(self, values: np.ndarray) -> np.ndarray:
        """Return each value's bin index, or n_bins for an outlier or NaN."""
        return (np.searchsorted(self.edges, values, side="right") - 1) % len(self.edges)

    def split_by_cluster(self, bins: np.ndarray, memberships: np.ndarray, n_components: int) -> np.ndarray:
        """Return the heights by cluster, shape (K, n_bins), from some rows' `bins` and labels or responsibilities."""
        size = len(self.heights) + 1
        if memberships.ndim == 1:
            cells = (memberships.astype(np.intp) + 1) * size + bins  # the label -1 means no cluster
            counts = np.bincount(cells, minlength=(n_components + 1) * size).reshape(-1, size)[1:]
        else:
            counts = np.array([np.bincount(bins, column, size) for column in memberships.T])
        return (counts / np.bincount(bins, minlength=size).clip(1))[:, :-1] * self.heights


def jitter_counts(counts: np.ndarray) -> np.ndarray:
    """Add fixed uniform noise below 0.5 in magnitude, so that equal rows do not overlap."""
    return counts + np.random.default_rng(0).uniform(-0.38, 0.38, counts.shape)


def compute_count_masses(
    edges: np.ndarray, exposures: np.ndarray, rates: np.ndarray, shapes: np.ndarray | None, zero_share: float
) -> np.ndarray:
    """Return the probability of each bin of count / exposure, averaged over `exposures`, shape (K, n_bins).

    `rates` and the negative binomial's `shapes` are for a unit of exposure, with shape (K,).
    """
    e, rates = exposures[:, None, None], rates[:, None]
    counts = np.ceil(edges * e).clip(1) - 1  # the largest count below each edge
    if shapes is None:
        cdf = special.pdtr(counts, rates * e)
    else:
        cdf = special.betainc(shapes[:, None] * e, counts + 1, shapes[:, None] / (shapes[:, None] + rates))
    return np.diff(np.where(edges <= 0, 0, zero_share + (1 - zero_share) * cdf.mean(axis=0)), axis=1)


def compute_gamma_densities(shapes: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a separate grid for each Gamma density, and the density on it scaled to a maximum of 1."""
    shapes, rates = shapes[:, None], rates[:, None]
    low, high = (special.gammaincinv(shapes, probability) for probability in (0.0005, 0.9995))
    high = high.clip(1e-12)
    grid = np.maximum(low + (high - low) * np.linspace(0, 1, 41), high / 1_000)
    log_densities = (shapes - 1) * np.log(grid) - grid
    heights = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
    padding = ((0, 0), (1, 1))  # zero heights at both ends, so that the outline can be filled
    return np.pad(grid / rates, padding, "edge"), np.pad(heights, padding)
