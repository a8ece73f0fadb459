"""Lower triangles of block-diagonal matrices, stored with shape (D, B): B is D for a full matrix, 1 for a diagonal.

Entry (i, j) is row i, and column j of that row's block. Plain loops keep results independent of the BLAS threads.
"""

import math

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.models.mixture.families.special import sample_log_gamma


@kernel
def invert_factor(A: np.ndarray) -> np.ndarray:
    """Return the inverse R of the Cholesky factor of A, so that A⁻¹ = RᵀR."""
    D, B = A.shape
    R = np.zeros((D, B))
    for i in range(D):
        start, r = i - i % B, i % B
        for j in range(r + 1):
            residual = A[i, j]
            for c in range(j):
                residual -= R[i, c] * R[start + j, c]
            # The diagonal holds reciprocals. Rounding must not make the pivot of a nearly singular matrix negative.
            R[i, j] = residual * R[start + j, j] if j < r else 1.0 / math.sqrt(max(residual, 1e-14 * A[i, r]))
    for i in range(D):
        start, r = i - i % B, i % B
        for j in range(r):
            factor, R[i, j] = -R[i, j] * R[i, r], 0.0
            for c in range(j + 1):
                R[i, c] += factor * R[start + j, c]
    return R


@kernel
def add_gram(U: np.ndarray, weight: float, out: np.ndarray) -> None:
    """Add `weight` times UᵀU to `out`."""
    D, B = U.shape
    for i in range(D):
        for j in range(i % B + 1):
            factor, row = weight * U[i, j], i - i % B + j
            for c in range(j + 1):
                out[row, c] += factor * U[i, c]


@kernel
def sample_wishart_root(R: np.ndarray, nu: float, rng: np.random.Generator) -> None:
    """Replace R by U, such that UᵀU ~ W(`nu`, RᵀR), by Bartlett's decomposition."""
    D, B = R.shape
    for i in range(D - 1, -1, -1):
        start, r = i - i % B, i % B
        root = math.exp(max(0.5 * (sample_log_gamma(rng, 0.5 * (nu - (B - 1 - r)), 0.0, 0.0) + math.log(2.0)), -35.0))
        for j in range(r + 1):
            R[i, j] *= root
        for j in range(r):
            factor = rng.standard_normal()
            for c in range(j + 1):
                R[i, c] += factor * R[start + j, c]


@kernel
def compute_log_diagonal(U: np.ndarray) -> float:
    """Return the log determinant of the triangular matrix U."""
    log_determinant = 0.0
    for i in range(len(U)):
        log_determinant += math.log(U[i, i % U.shape[1]])
    return log_determinant


@kernel
def compute_squared_norm(U: np.ndarray, x: np.ndarray, origin: np.ndarray) -> float:
    """Return |U (x − origin)|²."""
    D, B = U.shape
    norm = 0.0
    for i in range(D):
        whitened, start = 0.0, i - i % B
        for j in range(i % B + 1):
            whitened += U[i, j] * (x[start + j] - origin[start + j])
        norm += whitened * whitened
    return norm


def unpack_blocks(packed: np.ndarray, B: int, symmetric: bool = True) -> np.ndarray:
    """Convert flattened matrices of shape (..., D × B) to blocks of shape (..., D / B, B, B)."""
    lower = packed.reshape(*packed.shape[:-1], -1, B, B)
    return np.where(np.tri(B, dtype=bool), lower, lower.mT) if symmetric else lower
