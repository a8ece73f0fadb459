"""The linear, RBF and polynomial kernels, in double precision."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bayes_core.compiled import no_alloc_kernel
from bayes_core.compiled.simd import allocate_aligned, maximum, minimum
from bayes_core.compiled.special_functions import exp
from bayes_core.models.svm.smo_loops import TILE, pad_rows, tile_rows, update_residuals

KERNELS = ("linear", "rbf", "poly")
_BLOCK_ROWS, _BLOCK_COLUMNS = 256, 512  # a block of the kernel matrix that fits in the CPU cache
_MAX_FUSED_FEATURES = 128  # above this, a matrix product is faster
_MAX_SQUARED_NORM = 1e3  # above this, |a|² + |b|² - 2 a·b suffers cancellation


@dataclass(frozen=True)
class Kernel:
    """A kernel function.

    Parameters
    ----------
    name : {"linear", "rbf", "poly"}
        a·b, exp(-gamma |a - b|²) or (gamma a·b + coef0)^degree.
    gamma : float
    degree : int
    coef0 : float
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    @property
    def loop_parameters(self) -> tuple[int, float]:
        """The `degree` and `coef0` arguments of the functions in `smo_loops`."""
        return {"linear": (1, 0.0), "rbf": (0, 0.0), "poly": (self.degree, self.coef0)}[self.name]

    def scale_rows(self, X: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Return X times √γ, centred first for RBF, as the functions in `smo_loops` require."""
        return np.asarray((X - centre if self.name == "rbf" else X) * np.sqrt(self.gamma))

    def compute_matrix(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Return the kernel matrix, of shape (len(A), len(B))."""
        if self.name != "rbf":
            return self._transform_products(A @ B.T)
        return self._compute_rbf(*self._augment_rows(A, B), A, B)

    def compute_diagonal(self, X: np.ndarray) -> np.ndarray:
        """Return k(x, x) for each row of X."""
        return np.ones(len(X)) if self.name == "rbf" else self._transform_products(np.einsum("ij,ij->i", X, X))

    def compute_expansion(self, X: np.ndarray, vectors: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """Return `compute_matrix(X, vectors) @ coef` without storing the matrix."""
        if self.name == "linear":
            return X @ (vectors.T @ coef)
        values = np.zeros((len(X), *coef.shape[1:]))
        if not len(vectors):
            return values
        if coef.size == len(vectors) and X.shape[1] <= _MAX_FUSED_FEATURES:
            return self._compute_fused_expansion(X, vectors, coef.ravel()).reshape(values.shape)
        left, right = self._augment_rows(X, vectors) if self.name == "rbf" else (X, vectors)
        for rows in build_slices(len(X), _BLOCK_ROWS):
            for columns in build_slices(len(vectors), _BLOCK_COLUMNS):
                if self.name == "rbf":
                    block = self._compute_rbf(left[rows], right[columns], X[rows], vectors[columns])
                else:
                    block = self.compute_matrix(X[rows], vectors[columns])
                values[rows] += block @ coef[columns]
        return values

    def _compute_fused_expansion(self, X: np.ndarray, vectors: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """Compute the expansion with SMO's residual update, which writes no kernel value to main memory."""
        centre, values = vectors.mean(axis=0), []
        points, deltas = pad_rows(self.scale_rows(vectors, centre), 4), pad_rows(-coef, 4)
        no_cache, scratch = (np.zeros((1, 1, TILE)), np.zeros(len(deltas), np.intp)), allocate_aligned((4, TILE), float)
        for rows in build_slices(len(X), 16 * TILE):
            tiles = tile_rows(pad_rows(self.scale_rows(X[rows], centre), TILE))
            values.append(allocate_aligned((len(tiles), TILE), np.float64))
            update_residuals(tiles, points, *self.loop_parameters, deltas, *no_cache, values[-1], scratch)
        return np.concatenate(values).ravel()[: len(X)]

    def _transform_products(self, products: np.ndarray) -> np.ndarray:
        """Return the linear or polynomial kernel of dot products. Overwrites `products`."""
        if self.name == "linear":
            return products
        products *= self.gamma
        products += self.coef0
        power = products.copy()
        for _ in range(self.degree - 1):  # many times faster than np.power
            power *= products
        return power

    def _augment_rows(self, A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Append two columns to each, so that the dot product of two rows is -γ |a - b|²."""
        centre, scale = B.mean(axis=0), np.sqrt(2 * self.gamma)
        A, B = (A - centre) * scale, (B - centre) * scale
        left = np.column_stack([A, np.ones(len(A)), -0.5 * np.einsum("ij,ij->i", A, A)])
        return left, np.column_stack([B, -0.5 * np.einsum("ij,ij->i", B, B), np.ones(len(B))])

    def _compute_rbf(self, left: np.ndarray, right: np.ndarray, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Return the RBF matrix from the augmented rows `left` and `right`, or from A and B if those would cancel."""
        is_accurate = min(left[:, -1].min(), right[:, -2].min()) > -_MAX_SQUARED_NORM
        values: np.ndarray = left @ right.T if is_accurate else -self.gamma * cdist(A, B, "sqeuclidean")
        _exponentiate_in_place(values.ravel("K"))
        return values


def build_slices(length: int, batch_size: int) -> list[slice]:
    return [slice(start, start + batch_size) for start in range(0, length, batch_size)]


@no_alloc_kernel
def _exponentiate_in_place(exponents: np.ndarray) -> None:
    for index in range(len(exponents)):  # the lower limit avoids subnormal numbers, which are slow
        exponents[index] = exp(minimum(0.0, maximum(-200.0, exponents[index])))
