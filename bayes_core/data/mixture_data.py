"""Generated and drawn data for the mixtures.

At `overlap=0` the nearest two clusters are 6 standard deviations apart, and at `overlap=1` one apart. Parameters,
labels and noise use separate random streams, so `size` and `overlap` do not change the other draws. Clusters are
sorted by their first coordinate.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.data.dataset import Source
from bayes_core.errors import InputError
from bayes_core.i18n import tr

_MAX_WEIGHT_RATIO = 20  # ratio of the largest weight to the smallest
_CANDIDATE_DIRECTIONS = 12  # per cluster; more give a tighter packing


def gaussian_clusters(
    size: int = 600,
    clusters: int = 4,
    overlap: float = 0.2,
    imbalance: float = 0.2,
    dimensions: int = 2,
    data_seed: int = 0,
) -> Source:
    """Sample rows from a Gaussian mixture with full covariances.

    Parameters
    ----------
    size : int
        Number of rows.
    clusters : int
    overlap : float
        In [0, 1]. The nearest clusters are `6 - 5 * overlap` standard deviations apart.
    imbalance : float
        In [0, 1]. The ratio of the largest weight to the smallest is `20 ** imbalance`.
    dimensions : int
        Number of columns.
    data_seed : int

    Returns
    -------
    Source
        With `frame` of shape (size, dimensions). `truth` has "labels", "weights", "means" and "covariances".
    """
    validate_arguments(size, clusters, overlap, imbalance, dimensions)
    parameter_rng, label_rng, noise_rng = np.random.default_rng(data_seed).spawn(3)
    axes = np.linalg.qr(parameter_rng.standard_normal((clusters, dimensions, dimensions)))[0]
    scales = parameter_rng.uniform(0.55, 0.85, (clusters, dimensions))
    scales[:, 0] = parameter_rng.uniform(0.95, 1.35, clusters)
    factors = axes * scales[:, None, :]
    means = (6 - 5 * overlap) * _sample_centres(np.linalg.inv(factors), parameter_rng)
    order = np.argsort(means[:, 0])
    means, factors = means[order] - means.mean(axis=0), factors[order]

    weights = sample_weights(clusters, imbalance, parameter_rng)
    labels = label_rng.choice(clusters, size, p=weights)
    X = noise_rng.standard_normal((size, dimensions))
    for k in range(clusters):
        members = labels == k
        X[members] = means[k] + X[members] @ factors[k].T
    truth = {"labels": labels, "weights": weights, "means": means, "covariances": factors @ factors.mT}
    return Source(tr("Generated clusters"), pd.DataFrame(X, columns=_create_column_names("x", dimensions)), truth=truth)


def poisson_clusters(
    size: int = 1_000,
    clusters: int = 3,
    overlap: float = 0.4,
    imbalance: float = 0.2,
    dimensions: int = 1,
    data_seed: int = 0,
) -> Source:
    """Sample counts from a Poisson mixture.

    Rates are spaced on the square-root scale, where a count's standard deviation is about 1/2.

    Parameters
    ----------
    size : int
        Number of rows.
    clusters : int
    overlap : float
        In [0, 1]. The nearest clusters are `6 - 5 * overlap` standard deviations apart.
    imbalance : float
        In [0, 1]. The ratio of the largest weight to the smallest is `20 ** imbalance`.
    dimensions : int
        Number of columns.
    data_seed : int

    Returns
    -------
    Source
        With `frame` of shape (size, dimensions). `truth` has "labels", "weights" and "rates".
    """
    validate_arguments(size, clusters, overlap, imbalance, dimensions)
    parameter_rng, label_rng, noise_rng = np.random.default_rng(data_seed).spawn(3)
    steps = np.cumsum(parameter_rng.uniform(1, 1.15, (clusters, dimensions)), axis=0)
    steps -= steps[0]
    steps[:, 1:] = parameter_rng.permuted(steps[:, 1:], axis=0)
    distances = np.linalg.norm(steps[:, None] - steps, axis=2)[np.triu_indices(clusters, 1)]
    min_distance = distances.min() if clusters > 1 else 1.0
    rates = (parameter_rng.uniform(1.7, 2.3, dimensions) + steps / min_distance * (6 - 5 * overlap) / 2) ** 2

    weights = sample_weights(clusters, imbalance, parameter_rng)
    labels = label_rng.choice(clusters, size, p=weights)
    frame = pd.DataFrame(noise_rng.poisson(rates[labels]), columns=_create_column_names("Count ", dimensions))
    return Source(tr("Generated counts"), frame, truth={"labels": labels, "weights": weights, "rates": rates})


def drawn_points(points: Sequence[Sequence[float]]) -> Source:
    """Return a source with one row for each (x, y, brush) triple in `points`."""
    return Source(tr("Drawn points"), pd.DataFrame(np.reshape(points, (-1, 3))[:, :2], columns=["x", "y"], dtype=float))


def drawn_histogram(points: Sequence[Sequence[float]]) -> Source:
    """Return a source of counts, expanded from the (count, frequency, brush) triples in `points`."""
    counts, frequencies, _ = np.reshape(points, (-1, 3)).T.round().clip(0).astype(np.int64)
    limits.ROWS.check(frequencies.sum(), tr("The drawing"))
    return Source(tr("Drawn histogram"), pd.DataFrame({"Count": np.repeat(counts, frequencies)}))


def validate_arguments(size: int, clusters: int, overlap: float, imbalance: float, dimensions: int) -> None:
    if min(size, clusters, dimensions) < 1:
        raise InputError(tr("size, clusters and dimensions must each be at least 1."))
    if not (0 <= overlap <= 1 and 0 <= imbalance <= 1):
        raise InputError(tr("overlap and imbalance must each be from 0 to 1."))
    for limit, amount in ((limits.ROWS, size), (limits.COMPONENTS, clusters), (limits.COLUMNS, dimensions)):
        limit.check(amount, tr("The generated data"))
    limits.check_memory(24 * dimensions * (size + clusters * dimensions), tr("Ask for fewer rows or dimensions."))


def sample_weights(clusters: int, imbalance: float, rng: np.random.Generator) -> np.ndarray:
    weights = rng.permutation(np.geomspace(1, _MAX_WEIGHT_RATIO**imbalance, clusters))
    return weights / weights.sum()


def _create_column_names(prefix: str, count: int) -> list[str]:
    return [prefix.strip()] if count == 1 else [f"{prefix}{number}" for number in range(1, count + 1)]


def _sample_centres(whiteners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return centres whose Mahalanobis distance to the nearest other centre, under either covariance, is 1."""
    clusters, dimensions, _ = whiteners.shape
    centres = np.zeros((clusters, dimensions))
    for k in range(1, clusters):
        existing = centres[:k] - centres[:k].mean(axis=0)
        directions = rng.standard_normal((_CANDIDATE_DIRECTIONS, dimensions))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        # Along each direction, find the outermost intersection with an existing centre's unit ellipsoid.
        radii = np.zeros(_CANDIDATE_DIRECTIONS)
        for j, centre in enumerate(existing):
            for whitener in whiteners[[j, k]]:
                whitened, offset = directions @ whitener.T, whitener @ centre
                a, b = (whitened**2).sum(axis=1), whitened @ offset
                discriminant = b**2 - a * (offset @ offset - 1)
                radii = np.maximum(radii, np.where(discriminant >= 0, (b + np.sqrt(abs(discriminant))) / a, 0))
        best = np.argmin(np.where(radii > 0, radii, np.inf))
        centres[:k], centres[k] = existing, radii[best] * directions[best]
    return centres
