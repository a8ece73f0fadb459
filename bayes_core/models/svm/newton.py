"""The linear algebra of an interior-point step: solve (K + diag(d)) u + v = r subject to Σu = total."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from bayes_core.models.svm.dual import DualProblem
from bayes_core.models.svm.kernels import build_slices

type Solve = Callable[[np.ndarray, float], tuple[np.ndarray, float]]  # (r, total) -> (u, v)
_REGULARISATION = 1e-12  # relative to kernel values of about 1


class DenseSystem:
    """The Newton system for any kernel. Stores the kernel matrix, divided by `kernel_scale`."""

    def __init__(self, problem: DualProblem) -> None:
        self.gram = problem.kernel.compute_matrix(problem.X, problem.X)
        self.gram /= problem.kernel_scale

    def apply_kernel(self, vector: np.ndarray) -> np.ndarray:
        return self.gram @ vector

    def build_solver(self, d: np.ndarray) -> Solve:
        factor = _compute_cholesky(self.gram, d)
        ones_solution = lapack.dpotrs(factor, np.ones(len(d)), lower=True)[0]

        def solve_system(r: np.ndarray, total: float) -> tuple[np.ndarray, float]:
            u = lapack.dpotrs(factor, r, lower=True)[0]
            v = (u.sum() - total) / ones_solution.sum()
            return u - v * ones_solution, v

        return solve_system


class LowRankSystem:
    """The Newton system for K = XXᵀ. Solves for the step in (w, intercept) first, so no array is larger than X."""

    def __init__(self, problem: DualProblem) -> None:
        X = problem.X
        if X.shape[1] > len(X):
            X = np.transpose(np.linalg.qr(X.T, mode="r"))  # fewer columns with the same dot products
        self.features = np.ones((X.shape[1] + 1, len(X)))  # the last row is the intercept's
        np.divide(X.T, np.sqrt(problem.kernel_scale), out=self.features[:-1])

    def apply_kernel(self, vector: np.ndarray) -> np.ndarray:
        return (self.features[:-1] @ vector) @ self.features[:-1]

    def build_solver(self, d: np.ndarray) -> Solve:
        features, sqrt_weights = self.features, d**-0.5
        batches = (features[:, rows] * sqrt_weights[rows] for rows in build_slices(len(d), 2_048))
        normal_matrix = np.asarray(sum(batch @ batch.T for batch in batches))
        factor = _compute_cholesky(normal_matrix, np.append(np.ones(len(features) - 1), 0.0))

        def solve_system(r: np.ndarray, total: float) -> tuple[np.ndarray, float]:
            rhs = features @ (r / d)
            rhs[-1] -= total
            step = lapack.dpotrs(factor, rhs, lower=True)[0]
            return (r - step @ features) / d, step[-1]

        return solve_system


def build_refined_solver(system: DenseSystem | LowRankSystem, d: np.ndarray) -> Solve:
    """Regularise the system, and add one step of iterative refinement near the optimum, where d is ill-conditioned."""
    solve_system = system.build_solver(d + _REGULARISATION)

    def solve_with_refinement(r: np.ndarray, total: float) -> tuple[np.ndarray, float]:
        u, v = solve_system(r, total)
        delta_u, delta_v = solve_system(r - system.apply_kernel(u) - d * u - v, total - u.sum())
        return u + delta_u, v + delta_v

    return solve_system if d.min() > 1e-5 else solve_with_refinement


def _compute_cholesky(matrix: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Factorise matrix + diag(diagonal), with jitter if duplicate rows make it numerically singular."""
    for jitter in (0.0, 1e-14, 1e-11, 1e-8):
        shifted = matrix.copy().T  # symmetric, and now in Fortran order
        np.fill_diagonal(shifted, (matrix.diagonal() + diagonal) * (1 + jitter))
        factor, info = lapack.dpotrf(shifted, lower=True, clean=False, overwrite_a=True)
        if info == 0:
            return factor
    raise ArithmeticError(f"the Newton system is singular with jitter={jitter}")
