"""The compiled loops of SMO and of prediction, in the precision of the points.

Tiled points have shape (n_tiles, n_features, TILE), so that every loop vectorises over points.
`degree=0` selects the RBF kernel. The points are already multiplied by √γ.
"""

from typing import Any

import numpy as np

from bayes_core.compiled import inline_kernel, kernel, no_alloc_kernel
from bayes_core.compiled.simd import (
    WIDTH,
    Vector,
    allocate_aligned,
    cast_like,
    load,
    load_block,
    store,
    store_block,
    to_float64,
)
from bayes_core.compiled.special_functions import exp

TILE = 256  # also the size of a working set
_OFFSET_MASK, _TILE_MASK = TILE - 1, 2**16 - 1
_INT64_MIN, _INT64_MAX = -(2**63), 2**63 - 1


def pad_rows(points: np.ndarray, multiple: int, dtype: Any = np.float64) -> np.ndarray:
    """Append rows of zeros until the length is divisible by `multiple`."""
    rows = np.zeros((-(-len(points) // multiple) * multiple, *points.shape[1:]), dtype)
    rows[: len(points)] = points
    return rows


def tile_rows(points: np.ndarray) -> np.ndarray:
    tiles = allocate_aligned((len(points) // TILE, points.shape[1], TILE), points.dtype)
    tiles[:] = points.reshape(len(tiles), TILE, -1).transpose(0, 2, 1)
    return tiles


@inline_kernel
def _add_term(sums: Any, features: Any, value: Any, degree: int) -> Any:
    """Add one feature's term to dot products or, for RBF, to negative squared distances, which avoid cancellation."""
    return sums + features * value if degree else sums - (features - value) * (features - value)


@inline_kernel
def _apply_kernel(sums: Vector, degree: int, coef0: float) -> Vector:
    if degree == 0:
        return exp(sums)
    power = sums + coef0
    for _ in range(1, degree):
        power *= sums + coef0
    return power


@inline_kernel
def _compute_kernel_row(tile: np.ndarray, point: np.ndarray, degree: int, coef0: float, out: np.ndarray) -> None:
    for block in range(0, len(out) // WIDTH, 2):
        left = right = cast_like(load(out, block), 0.0)
        for feature in range(len(tile)):
            left = _add_term(left, load_block(tile, feature, block), point[feature], degree)
            right = _add_term(right, load_block(tile, feature, block + 1), point[feature], degree)
        store(out, block, _apply_kernel(left, degree, coef0))
        store(out, block + 1, _apply_kernel(right, degree, coef0))


@inline_kernel
def _to_bits(value: float) -> Any:
    return np.float64(value).view(np.int64)


@inline_kernel
def _encode_rank(value: float, index: int, mask: int) -> int:
    """Return an integer that sorts as `value` does, with `index` in the bits of `mask`, so that max is also argmax."""
    bits = _to_bits(value)
    ordered = bits ^ ((bits >> 63) & _INT64_MAX)  # negative floats sort backwards as integers
    return (ordered & ~mask) | index


@kernel
def find_violators(
    residual: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray, scores: np.ndarray, rows: np.ndarray
) -> None:
    """For each offset in a tile, find the largest residual whose β can increase and the smallest whose β can decrease.

    Fills `rows` and their signed residuals `scores`, both of shape (2, TILE). The inputs have shape (n_tiles, TILE).
    """
    keys = np.full((2, TILE), _INT64_MIN)  # tile indices are complemented, so ties go to the first, unpadded tile
    for index in range(len(residual)):
        for offset in range(TILE):
            r, current = residual[index, offset], beta[index, offset]
            up_key = _encode_rank(r if current < upper[index, offset] else -np.inf, _TILE_MASK - index, _TILE_MASK)
            down_key = _encode_rank(-r if current > lower[index, offset] else -np.inf, _TILE_MASK - index, _TILE_MASK)
            keys[0, offset], keys[1, offset] = max(keys[0, offset], up_key), max(keys[1, offset], down_key)
    for offset in range(TILE):
        up, down = ~keys[0, offset] & _TILE_MASK, ~keys[1, offset] & _TILE_MASK
        rows[0, offset], rows[1, offset] = up * TILE + offset, down * TILE + offset
        scores[0, offset] = residual[up, offset] if beta[up, offset] < upper[up, offset] else -np.inf
        scores[1, offset] = -residual[down, offset] if beta[down, offset] > lower[down, offset] else -np.inf


@kernel
def optimise_pairs(
    points: np.ndarray,
    tile: np.ndarray,
    degree: int,
    coef0: float,
    diagonal: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    beta: np.ndarray,
    residual: np.ndarray,
    gram: np.ndarray,
    tol: float,
    max_steps: int,
) -> tuple[int, int, int]:
    """Update pairs of a working set's β in place until the KKT violation is at most `tol`.

    Selection is second-order (Fan, Chen and Lin, 2005): i has the largest residual among the β that can increase,
    and j maximises the gain in the dual. Rows of `gram` are computed on first use.

    Returns the number of updates and the last i and j.
    """
    size = len(beta)
    is_computed = np.zeros(size, np.bool_)
    last_i = last_j = 0
    for step in range(max_steps):
        best_key = _INT64_MIN
        for k in range(size):
            best_key = max(best_key, _encode_rank(residual[k] if beta[k] < upper[k] else -np.inf, k, _OFFSET_MASK))
        i = best_key & _OFFSET_MASK
        if not is_computed[i]:
            _compute_kernel_row(tile, points[i], degree, coef0, gram[i])
            is_computed[i] = True

        row_i, r_i, min_curvature = gram[i], residual[i], 1e-12 * diagonal[i] + 1e-300
        best_key = n_violating = 0
        for k in range(size):
            slope = max(r_i - residual[k], 0.0) if beta[k] > lower[k] else 0.0
            gain = slope * slope / max(diagonal[i] + diagonal[k] - 2.0 * row_i[k], min_curvature)
            best_key = max(best_key, (_to_bits(gain) & ~_OFFSET_MASK) | k)
            n_violating += slope > tol
        if n_violating == 0 or beta[i] >= upper[i]:
            return step, last_i, last_j
        j = best_key & _OFFSET_MASK
        if not is_computed[j]:
            _compute_kernel_row(tile, points[j], degree, coef0, gram[j])
            is_computed[j] = True

        row_j, slack_i, slack_j = gram[j], upper[i] - beta[i], beta[j] - lower[j]
        curvature = max(diagonal[i] + diagonal[j] - 2.0 * row_i[j], min_curvature)
        delta = min((r_i - residual[j]) / curvature, slack_i, slack_j)
        beta[i] = upper[i] if delta >= slack_i else beta[i] + delta
        beta[j] = lower[j] if delta >= slack_j else beta[j] - delta
        for k in range(size):
            residual[k] -= delta * (np.float64(row_i[k]) - np.float64(row_j[k]))
        last_i, last_j = i, j
    return max_steps, last_i, last_j


@no_alloc_kernel
def update_residuals(
    tiles: np.ndarray,
    points: np.ndarray,
    degree: int,
    coef0: float,
    deltas: np.ndarray,
    cache: np.ndarray,
    slots: np.ndarray,
    residual: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Subtract each delta times its kernel row from `residual`, one tile at a time.

    The first `len(points)` deltas, a multiple of four, have their kernel rows computed in `scratch` and stored in
    `cache[slot]` unless the slot is 0. The kernel rows of the others are read from `cache`.
    """
    for index in range(len(tiles)):
        for k in range(0, len(points), 4):
            _accumulate_four_points(tiles[index], points[k:], degree, scratch)
            for block in range(TILE // WIDTH):
                residual_block = load_block(residual, index, block)
                for row in range(4):
                    values = _apply_kernel(load_block(scratch, row, block), degree, coef0)
                    residual_block -= to_float64(values) * deltas[k + row]
                    if slots[k + row]:
                        store_block(cache[slots[k + row]], index, block, values)
                store_block(residual, index, block, residual_block)
    for k in range(len(points), len(deltas)):
        row, delta = cache[slots[k]], deltas[k]
        for block in range(residual.size // WIDTH):
            store(residual, block, load(residual, block) - to_float64(load(row, block)) * delta)


@inline_kernel
def _accumulate_four_points(tile: np.ndarray, points: np.ndarray, degree: int, sums: np.ndarray) -> None:
    """Accumulate over the features for four points at once, which share each load and keep their sums in registers."""
    for block in range(0, TILE // WIDTH, 2):
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = cast_like(load_block(tile, 0, block), 0.0)
        for feature in range(len(tile)):
            left, right = load_block(tile, feature, block), load_block(tile, feature, block + 1)
            a, b, c, d = points[0, feature], points[1, feature], points[2, feature], points[3, feature]
            a0, a1 = _add_term(a0, left, a, degree), _add_term(a1, right, a, degree)
            b0, b1 = _add_term(b0, left, b, degree), _add_term(b1, right, b, degree)
            c0, c1 = _add_term(c0, left, c, degree), _add_term(c1, right, c, degree)
            d0, d1 = _add_term(d0, left, d, degree), _add_term(d1, right, d, degree)
        for row, (first, second) in enumerate(((a0, a1), (b0, b1), (c0, c1), (d0, d1))):
            store_block(sums, row, block, first)
            store_block(sums, row, block + 1, second)
