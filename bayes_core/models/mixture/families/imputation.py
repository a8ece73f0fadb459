"""The Gaussian distribution of a row's missing values given its observed ones, from the root U of the precision."""

import math
from typing import NamedTuple

import numpy as np

from bayes_core.compiled import inline_kernel, no_alloc_kernel


class Imputation(NamedTuple):
    """Temporary arrays that describe the m missing values in one block of one row. B is the block size."""

    columns: np.ndarray  # (B,): their column indices
    factor: np.ndarray  # (B, B): the Cholesky factor L of their conditional precision
    precisions: np.ndarray  # (B,): the diagonal of that precision
    whitened: np.ndarray  # (B,)
    vector: np.ndarray  # (B,): the argument and the result of `solve_transposed`

    @classmethod
    def allocate(cls, B: int) -> Imputation:
        return cls(np.zeros(B, dtype=np.intp), np.zeros((B, B)), np.zeros(B), np.zeros(B), np.zeros(B))


@inline_kernel
def solve_transposed(imputation: Imputation, m: int) -> None:
    """Replace `imputation.vector` by L⁻ᵀ times it. That maps standard normal noise to the conditional covariance."""
    L, vector = imputation.factor, imputation.vector
    for a in range(m - 1, -1, -1):
        for c in range(a + 1, m):
            vector[a] -= L[c, a] * vector[c]
        vector[a] /= L[a, a]


@no_alloc_kernel
def impute_block(
    parameters: np.ndarray, tile: np.ndarray, completed: np.ndarray, lane: int, start: int, imputation: Imputation
) -> int:
    """Move the missing values of the block at column `start` to their conditional mean, and return their count.

    `completed` is `tile` with the cluster's centre in place of each NaN. `parameters` are those of `StudentT`.
    """
    columns, L, precisions, whitened, vector = imputation
    B, m = len(columns), 0
    origin = 2 + len(tile) + start * (B - 1)  # U[r, column] is at origin + r B + column, for row r of the block
    for column in range(start, start + B):
        if math.isnan(tile[column, lane]):
            columns[m], m = column, m + 1
    for r in range(columns[0] - start if m else B, B):
        whitened[r] = 0.0
        for column in range(start, start + r + 1):
            whitened[r] += parameters[origin + r * B + column] * (completed[column, lane] - parameters[2 + column])
    for a in range(m):
        gradient = 0.0
        for r in range(columns[a] - start, B):
            gradient += parameters[origin + r * B + columns[a]] * whitened[r]
        for c in range(a + 1):
            entry = 0.0
            for r in range(columns[a] - start, B):
                entry += parameters[origin + r * B + columns[a]] * parameters[origin + r * B + columns[c]]
            precisions[a] = entry
            for e in range(c):
                entry -= L[a, e] * L[c, e]
            L[a, c] = entry / L[c, c] if c < a else math.sqrt(max(entry, 1e-14 * precisions[a]))
        for e in range(a):
            gradient -= L[a, e] * vector[e]
        vector[a] = gradient / L[a, a]
    solve_transposed(imputation, m)
    for a in range(m):
        completed[columns[a], lane] -= vector[a]
    return m
