"""k-means with greedy k-means++ seeding. It is compiled because initialization runs it dozens of times."""

import numpy as np

from bayes_core.compiled import inline_kernel, no_alloc_kernel, simd
from bayes_core.compiled.simd import (
    WIDTH,
    Vector,
    allocate_vectors,
    load,
    reduce_sum,
    select_if_less,
    store,
    to_float64,
)
from bayes_core.models.mixture.model import fill_zeros
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

MAX_ITERATIONS = 12


def run_kmeans(data: TiledMatrix, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's cluster. Some clusters are empty if there are too few distinct rows."""
    n_tiles, n_features, _ = data.tiles.shape
    labels, min_distances = allocate_vectors(2, n_tiles)
    centres, uniforms = np.empty((n_clusters, n_features)), rng.random((n_clusters, 2 + int(np.log(n_clusters))))
    min_distances[:] = data.weights * 1e280  # equal for every row, so that the first centre is sampled uniformly
    _seed_centres(data.tiles, uniforms, centres, np.empty(n_features), min_distances)
    _run_lloyd(data.tiles, data.weights, centres, np.empty((n_clusters, n_features + 1)), labels)
    return data.untile(labels).astype(np.uint8)


@inline_kernel
def _compute_squared_distance(tile: np.ndarray, centre: np.ndarray) -> Vector:
    distance = to_float64(0.0)
    for d in range(len(tile)):
        offset = load(tile, d) - centre[d]
        distance += offset * offset
    return distance


@no_alloc_kernel
def _seed_centres(
    tiles: np.ndarray, uniforms: np.ndarray, centres: np.ndarray, candidate: np.ndarray, distances: np.ndarray
) -> None:
    """Sample candidates in proportion to their squared `distances` from the centres, and keep the best for each."""
    inertia = 0.0
    for t in range(len(tiles)):
        inertia += reduce_sum(load(distances, t))
    for k in range(len(centres)):
        min_inertia = np.inf
        for trial in range(uniforms.shape[1] if k else 1):
            target, row = uniforms[k, trial] * inertia, 0
            while row < distances.size - 1 and (target := target - distances[row // WIDTH, row % WIDTH]) >= 0.0:
                row += 1
            for d in range(len(candidate)):
                candidate[d] = tiles[row // WIDTH, d, row % WIDTH]
            lane_inertias = to_float64(0.0)
            for t in range(len(tiles)):
                distance = _compute_squared_distance(tiles[t], candidate)
                lane_inertias += select_if_less(distance, load(distances, t), distance, load(distances, t))
            if reduce_sum(lane_inertias) < min_inertia:
                min_inertia = reduce_sum(lane_inertias)
                for d in range(len(candidate)):
                    centres[k, d] = candidate[d]
        inertia = min_inertia
        for t in range(len(tiles)):
            distance = _compute_squared_distance(tiles[t], centres[k])
            store(distances, t, select_if_less(distance, load(distances, t), distance, load(distances, t)))


@no_alloc_kernel
def _run_lloyd(tiles: np.ndarray, weights: np.ndarray, centres: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """Write the labels to `out`. Row k of `sums` holds cluster k's column sums, then its size."""
    D = tiles.shape[1]
    for iteration in range(MAX_ITERATIONS):
        fill_zeros(sums)
        has_changed = iteration == 0
        for t in range(len(tiles)):
            min_distance, labels = to_float64(np.inf), to_float64(0.0)
            for k in range(len(centres)):
                distance = _compute_squared_distance(tiles[t], centres[k])
                labels = select_if_less(distance, min_distance, k, labels)
                min_distance = select_if_less(distance, min_distance, distance, min_distance)
            has_changed |= simd.compare_not_equal(labels, load(out, t)) != 0
            store(out, t, labels)
            for lane in range(WIDTH):
                k = int(out[t, lane])
                sums[k, D] += weights[t, lane]
                for d in range(D):
                    sums[k, d] += weights[t, lane] * tiles[t, d, lane]
        if not has_changed:
            break
        for k in range(len(centres)):
            for d in range(D if sums[k, D] else 0):
                centres[k, d] = sums[k, d] / sums[k, D]
