"""Linear algebra on one (M, block_size) block. Unlike BLAS, the results do not depend on the number of threads."""

import numpy as np

from bayes_core.compiled import inline_kernel, reduction_kernel
from bayes_core.compiled.simd import WIDTH, load, load_block, prefetch, reduce_sum, store_block, to_float64


@inline_kernel
def fill_logits(block: np.ndarray, weights: np.ndarray, logits: np.ndarray) -> None:
    """Set `logits[1:] = weights[1:] @ block`."""
    for c in range(1, len(weights)):
        for t in range(0, block.shape[1] // WIDTH, 2):
            left = right = to_float64(0.0)
            for m in range(len(block)):
                left += load_block(block, m, t) * weights[c, m]
                right += load_block(block, m, t + 1) * weights[c, m]
            store_block(logits, c, t, left)
            store_block(logits, c, t + 1, right)


@inline_kernel
def subtract_rows(block: np.ndarray, row_weights: np.ndarray, sums: np.ndarray, lookahead: int) -> None:
    """Subtract `block @ row_weights` from `sums`, and prefetch the block that is `lookahead` blocks later."""
    for m in range(len(block)):
        left = right = to_float64(0.0)
        for t in range(0, len(row_weights) // WIDTH, 2):
            prefetch(block, m + lookahead * len(block), t)
            prefetch(block, m + lookahead * len(block), t + 1)
            left += load_block(block, m, t) * load(row_weights, t)
            right += load_block(block, m, t + 1) * load(row_weights, t + 1)
        sums[m] -= reduce_sum(left + right)


@reduction_kernel
def add_gram(block: np.ndarray, row_weights: np.ndarray, gram: np.ndarray) -> None:
    """Add block · diag(row_weights) · blockᵀ to the lower triangle of `gram`, in 4×4 register tiles."""
    n_terms, block_size = block.shape
    last = n_terms - 1
    for i in range(0, n_terms, 4):
        a0, a1, a2, a3 = block[i], block[min(i + 1, last)], block[min(i + 2, last)], block[min(i + 3, last)]
        for j in range(0, i + 1, 4):
            b0, b1, b2, b3 = block[j], block[min(j + 1, last)], block[min(j + 2, last)], block[min(j + 3, last)]
            s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = 0.0
            for n in range(block_size):
                w, y0, y1, y2, y3 = row_weights[n], b0[n], b1[n], b2[n], b3[n]
                x0, x1, x2, x3 = w * a0[n], w * a1[n], w * a2[n], w * a3[n]
                s00, s01, s02, s03 = s00 + x0 * y0, s01 + x0 * y1, s02 + x0 * y2, s03 + x0 * y3
                s10, s11, s12, s13 = s10 + x1 * y0, s11 + x1 * y1, s12 + x1 * y2, s13 + x1 * y3
                s20, s21, s22, s23 = s20 + x2 * y0, s21 + x2 * y1, s22 + x2 * y2, s23 + x2 * y3
                s30, s31, s32, s33 = s30 + x3 * y0, s31 + x3 * y1, s32 + x3 * y2, s33 + x3 * y3
            tile = (s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33)
            for row in range(min(4, n_terms - i)):
                for column in range(min(4, i + row + 1 - j)):
                    gram[i + row, j + column] += tile[4 * row + column]


@reduction_kernel
def sample_gaussian(
    precision: np.ndarray, linear_term: np.ndarray, noise: np.ndarray, previous: np.ndarray, overrelaxation: float
) -> None:
    """Overwrite `linear_term` with a draw from N(precision⁻¹ linear_term, precision⁻¹).

    `noise` is standard normal. A negative `overrelaxation` anticorrelates the draw with `previous` (Adler, 1981).
    Overwrites `precision` with its Cholesky factor.
    """
    size = len(linear_term)
    for i in range(size):
        for j in range(i + 1):
            residual = precision[i, j]
            for k in range(j):
                residual -= precision[i, k] * precision[j, k]
            precision[i, j] = np.sqrt(residual) if i == j else residual / precision[j, j]
        residual = linear_term[i]
        for k in range(i):
            residual -= precision[i, k] * linear_term[k]
        linear_term[i] = residual / precision[i, i]
    for i in range(size):
        offset = -linear_term[i]
        for k in range(i, size):
            offset += precision[k, i] * previous[k]
        linear_term[i] += overrelaxation * offset + np.sqrt(1.0 - overrelaxation * overrelaxation) * noise[i]
    for i in range(size - 1, -1, -1):
        solved = linear_term[i] / precision[i, i]
        linear_term[i] = solved
        for k in range(i):
            linear_term[k] -= precision[i, k] * solved
