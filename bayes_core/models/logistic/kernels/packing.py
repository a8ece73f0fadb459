"""Conversions to and from the kernels' array layouts."""

import numpy as np

from bayes_core.compiled import kernel


@kernel
def pack_rows(features: np.ndarray, offsets: np.ndarray, scales: np.ndarray, blocks: np.ndarray) -> None:
    """Fill `blocks` with (features − offsets) / scales, and any remaining term with ones."""
    n_blocks, n_terms, block_size = blocks.shape
    for b in range(n_blocks):
        rows = features[b * block_size : (b + 1) * block_size]
        for m in range(len(scales)):
            offset, scale = offsets[m], scales[m]
            for n in range(len(rows)):
                blocks[b, m, n] = (rows[n, m] - offset) / scale
        for m in range(len(scales), n_terms):
            for n in range(len(rows)):
                blocks[b, m, n] = 1.0


@kernel
def accumulate_statistics(blocks: np.ndarray, labels: np.ndarray, class_sums: np.ndarray, squares: np.ndarray) -> None:
    """Add each term's per-class sums to `class_sums` (C, M), and its sum of squares to `squares` (M,)."""
    n_blocks, n_terms, block_size = blocks.shape
    for b in range(n_blocks):
        block_labels = labels[b * block_size : (b + 1) * block_size]
        for m in range(n_terms):
            total = 0.0
            for n in range(block_size):
                total += blocks[b, m, n] * blocks[b, m, n]
            squares[m] += total
            for c in range(len(class_sums)):
                total = 0.0
                for n in range(len(block_labels)):
                    total += blocks[b, m, n] * (block_labels[n] == c)
                class_sums[c, m] += total


@kernel
def unpack_symmetric(triangles: np.ndarray, matrices: np.ndarray) -> None:
    """Fill symmetric (KM, KM) `matrices` from (K, K, M, M) `triangles`, which are lower triangular in both pairs."""
    n_matrices, n_logits, _, n_terms, _ = triangles.shape
    for index in range(n_matrices):
        for k in range(n_logits):
            for j in range(n_logits):
                submatrix = triangles[index, max(k, j), min(k, j)]
                for m in range(n_terms):
                    for p in range(n_terms):
                        matrices[index, k * n_terms + m, j * n_terms + p] = submatrix[max(m, p), min(m, p)]
