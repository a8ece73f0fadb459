"""CVXOPT's interior-point method, one Newton step at a time.

CVXOPT has no callback, but a call with `maxiters=1` that starts from the previous call's point takes the same step.
Its variable is x = β × `kernel_scale`, so that its problem is well scaled.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_core.models.svm.dual import INSIDE_MARGIN, ON_MARGIN, OUTSIDE_MARGIN, DualProblem, Iterate
from bayes_core.models.svm.newton import DenseSystem, LowRankSystem, build_refined_solver

# Unreachable tolerances, because `solve_dual` decides when to stop.
_SINGLE_STEP_OPTIONS = {"maxiters": 1, "show_progress": False, "abstol": 1e-300, "reltol": 1e-300, "feastol": 1e-300}
_MIN_RELATIVE_GAP = 1e-14  # as CVXOPT measures it; below this, steps are rounding error


def solve_dual(problem: DualProblem, tol: float) -> Iterator[Iterate]:
    """Solve the dual by the interior-point method.

    Parameters
    ----------
    problem : DualProblem
    tol : float
        The solver continues to `tol` / 1000 where it can: near the optimum, each step gains two digits.

    Yields
    ------
    Iterate
        The initial point and each Newton step. These are interior, so the last is rounded to its active bounds.
    """
    program = QuadraticProgram(problem)
    point: dict[str, Any] | None = program.build_initial_point()
    best: Iterate | None = None
    n_steps = 0
    while point is not None:
        current = program.evaluate_point(point, n_steps)
        if current.gap < 0.1 and (rounded := program.round_to_bounds(current)) is not None:
            if best is None or rounded.violation < best.violation:
                best = rounded
            if n_steps and rounded.is_optimal(1e-3 * tol):
                break
        yield current
        point, n_steps = program.take_newton_step(point), n_steps + 1
    del program, point  # free the kernel matrix while other pairs of classes are still being solved
    yield replace(best or current, n_steps=n_steps, finished=True)


class QuadraticProgram:
    """Minimise ½ xᵀKx - t·x subject to Σx = 0, -t x ≤ 0 and, for a soft margin, t x ≤ `upper_bounds`."""

    def __init__(self, problem: DualProblem) -> None:
        from cvxopt import matrix

        self.problem, self.t = problem, problem.t
        self.system = LowRankSystem(problem) if problem.kernel.name == "linear" else DenseSystem(problem)
        self.upper_bounds, self.is_hard = problem.bounds * problem.kernel_scale, np.isinf(problem.C)
        self.G_diagonals = np.array([-self.t] if self.is_hard else [-self.t, self.t])
        self.h = matrix(np.concatenate([np.zeros(len(self.t)), self.upper_bounds][: len(self.G_diagonals)]))
        self.q = matrix(-self.t)

    def build_initial_point(self) -> dict[str, Any]:
        """Return an interior point with equal Σα in both classes. It is feasible, so every later point is too."""
        from cvxopt import matrix

        t, n_positive = self.t, np.count_nonzero(self.t > 0)
        x = t * min(n_positive, len(t) - n_positive) / np.where(t > 0, n_positive, len(t) - n_positive)
        Kx = self.system.apply_kernel(x)
        # Starting at the centre of the box halves the number of steps. With no box, take the optimal multiple of x.
        scale = t @ x / max(x @ Kx, 1e-9 * len(t)) if self.is_hard else np.min(self.upper_bounds / np.abs(x)) / 2
        s = _as_array(self.h) - (self.G_diagonals * (scale * x)).ravel()
        z = scale * np.abs(x).min() / s  # equal products s z, as on the central path
        y = np.mean([np.mean(-scale * Kx[t == sign]) for sign in (1, -1)])
        return {"x": matrix(scale * x), "s": matrix(s), "y": matrix(float(y)), "z": matrix(z)}

    def take_newton_step(self, point: dict[str, Any]) -> dict[str, Any] | None:
        """Return the next point, or None if rounding error prevents a further step."""
        from cvxopt import matrix, solvers

        if "gap" in point and point["gap"] < _MIN_RELATIVE_GAP * abs(point["primal objective"]):
            return None
        try:
            with np.errstate(all="ignore"):
                result: dict[str, Any] = solvers.coneqp(
                    self._apply_P, self.q, self._apply_G, self.h, A=self._apply_A, b=matrix(0.0),
                    initvals=point, kktsolver=self._build_kkt_solver, options=_SINGLE_STEP_OPTIONS,
                )  # fmt: skip
        except ValueError, ArithmeticError:  # how CVXOPT reports a singular system or a point on a bound
            return None
        is_valid = result["iterations"] == 1 and np.isfinite([result["gap"], result["primal objective"]]).all()
        return result if is_valid else None

    def evaluate_point(self, point: dict[str, Any], n_steps: int) -> Iterate:
        x, intercept = _as_array(point["x"]), point["y"][0]
        residual = self.t - self.system.apply_kernel(x)
        iterate = self.problem.evaluate_point(x / self.problem.kernel_scale, residual, n_steps, intercept)
        # A bound counts as active if a unit gradient step would reach it.
        stepped = self.t * (x + residual - intercept)
        support_status = np.where(stepped >= self.upper_bounds, INSIDE_MARGIN, ON_MARGIN)
        iterate.status[:] = np.where(stepped <= 0, OUTSIDE_MARGIN, support_status)
        return iterate

    def round_to_bounds(self, iterate: Iterate) -> Iterate | None:
        """Return `iterate` with each α on its active bound, or None if the free α cannot restore Σβ = 0."""
        problem, t, free = self.problem, self.t, iterate.status == ON_MARGIN
        alpha = np.where(free, iterate.beta * t, np.where(iterate.status == INSIDE_MARGIN, problem.bounds, 0.0))
        slack, imbalance = np.minimum(alpha[free], (problem.bounds - alpha)[free]), alpha @ t
        if abs(imbalance) < slack.sum():
            alpha[free] -= imbalance * t[free] * slack / slack.sum()
        elif abs(imbalance) > 1e-12 * alpha.sum():
            return None
        residual = t - self.system.apply_kernel(alpha * t * problem.kernel_scale)
        return problem.evaluate_point(alpha * t, residual, iterate.n_steps)

    # CVXOPT's operators, each of which sets v to alpha × operator(u) + beta × v.

    def _apply_P(self, u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
        _add_scaled(v, self.system.apply_kernel(_as_array(u)), alpha, beta)

    def _apply_G(self, u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        u = _as_array(u)
        _add_scaled(v, (self.G_diagonals * u).ravel() if trans == "N" else self._apply_G_transpose(u), alpha, beta)

    def _apply_A(self, u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        _add_scaled(v, _as_array(u).sum(), alpha, beta)

    def _apply_G_transpose(self, vector: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", self.G_diagonals, vector.reshape(self.G_diagonals.shape))

    def _build_kkt_solver(self, scaling: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        inverse_scaling = _as_array(scaling["di"])
        weights = inverse_scaling**2
        solve_reduced = build_refined_solver(self.system, weights.reshape(self.G_diagonals.shape).sum(axis=0))

        def solve_in_place(x: Any, y: Any, z: Any) -> None:
            x, z = _as_array(x), _as_array(z)
            x[:], y[0] = solve_reduced(x + self._apply_G_transpose(weights * z), y[0])
            z[:] = inverse_scaling * ((self.G_diagonals * x).ravel() - z)

        return solve_in_place


def _as_array(column: Any) -> np.ndarray:
    """Return a writable 1-D view of a CVXOPT column."""
    return np.asarray(column)[:, 0]


def _add_scaled(target: Any, values: np.ndarray, alpha: float, beta: float) -> None:
    """Set `target` to alpha × values + beta × target."""
    view = _as_array(target)
    if beta != 1:
        view *= beta
    view += values if alpha == 1 else alpha * values
