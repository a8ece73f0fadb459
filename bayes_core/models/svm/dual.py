"""The binary dual problem that both solvers solve, and the optimality measures of a feasible point.

In terms of β = α t: maximise t·β - ½ βᵀKβ subject to Σβ = 0 and β between 0 and C t. The gradient is the residual
t - Kβ, which is the intercept that would put each row exactly on the margin.
"""

from dataclasses import dataclass

import numpy as np

from bayes_core.compiled import kernel as compiled
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import tr
from bayes_core.models.svm.kernels import Kernel

OUTSIDE_MARGIN, ON_MARGIN, INSIDE_MARGIN = 0, 1, 2  # a row's status: α = 0, 0 < α < C, or α = C
_MARGIN_EPSILON = 1e-11  # a squared margin below this multiple of `kernel_scale` is rounding error


def compute_relative_gap(primal: float, dual: float) -> float:
    """Return the duality gap divided by the primal objective."""
    return max(1 - dual / primal, 0.0) if primal > 0 else 1.0


class NotSeparableError(InputError):
    """No hard margin exists."""

    def __init__(self, reason: str) -> None:
        message = tr(t"A hard margin is impossible: {reason}. A soft margin lets some points fall on the wrong side.")
        super().__init__(message, Remedy(tr("Use a soft margin"), {"C": 1.0}))


@dataclass(frozen=True, eq=False)
class Iterate:
    """A feasible point of a `DualProblem`. The arrays have shape (n_rows,)."""

    beta: np.ndarray
    status: np.ndarray
    margins: np.ndarray  # t f(x)
    intercept: float
    dual: float
    primal: float  # infinite while a hard margin does not separate the classes
    violation: float  # the intercept's KKT lower bound minus its upper bound; 0 at the optimum
    squared_norm: float  # of w
    n_steps: int  # Newton steps or pair updates so far
    last_pair: tuple[int, ...] = ()  # the rows that SMO updated last
    finished: bool = False  # no further iterate follows

    @property
    def gap(self) -> float:
        return compute_relative_gap(self.primal, self.dual)

    def is_optimal(self, tol: float) -> bool:
        # A very large C magnifies rounding error into a duality gap that no solver can close.
        return self.violation <= tol and (self.gap <= tol or self.violation <= 1e-3 * tol)


class DualProblem:
    """A binary SVM problem.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        For the linear kernel it is stored centred, which changes only the intercept.
    t : ndarray of shape (n_rows,)
        Targets of ±1.
    kernel : Kernel
    C : float
        The upper bound of α. Infinite for a hard margin.
    weights : ndarray of shape (n_rows,), optional
        Multiplies each row's C. The products are the attribute `bounds`.
    """

    def __init__(
        self, X: np.ndarray, t: np.ndarray, kernel: Kernel, C: float, weights: np.ndarray | None = None
    ) -> None:
        self.centre = X.mean(axis=0) if kernel.name == "linear" else np.zeros(X.shape[1])
        self.X = X - self.centre if kernel.name == "linear" else X
        self.t, self.kernel, self.C = t, kernel, float(C)
        self.bounds = self.C * (np.ones(len(t)) if weights is None else weights)
        with np.errstate(over="ignore", invalid="ignore"):
            self.kernel_scale = float(kernel.compute_diagonal(self.X).mean()) or 1.0
        if not self.kernel_scale < 1e100:
            raise InputError(tr("The kernel's values are too large to compute with. Standardise the numbers."))

    def evaluate_point(self, beta: np.ndarray, residual: np.ndarray, n_steps: int, b: float = np.nan) -> Iterate:
        """Return the iterate at `beta` with intercept `b`, by default the mean residual of the rows on the margin."""
        status, margins = np.empty(len(beta), dtype=np.int8), np.empty(len(beta), dtype=np.float32)
        b, alpha_sum, squared_norm, primal, violation = _compute_kkt(
            self.t, beta, residual, self.bounds, b, status, margins
        )
        # For any feasible α, the margin is at most |w| / Σα.
        if np.isinf(self.C) and alpha_sum > 0 and squared_norm <= _MARGIN_EPSILON * self.kernel_scale * alpha_sum**2:
            raise self.build_separability_error()
        return Iterate(beta, status, margins, b, alpha_sum - squared_norm / 2, primal, violation, squared_norm, n_steps)

    def build_separability_error(self) -> NotSeparableError:
        sds = self.X.std(axis=0)
        reasons = {
            "linear": tr("no straight boundary separates the classes"),
            "poly": tr("no polynomial boundary of this degree separates the classes"),
            "rbf": tr("no boundary as smooth as this γ asks for separates the classes"),
            "unscaled": tr("no gap between the classes shows at these very unequal scales (try standardising)"),
        }
        is_unscaled = sds.max() > 1e3 * sds[sds > 0].min(initial=np.inf)
        return NotSeparableError(reasons["unscaled" if is_unscaled else self.kernel.name])


@compiled
def _compute_kkt(
    t: np.ndarray,
    beta: np.ndarray,
    residual: np.ndarray,
    bounds: np.ndarray,
    b: float,
    status: np.ndarray,
    margins: np.ndarray,
) -> tuple[float, float, float, float, float]:
    """Fill `status` and `margins`, and return the intercept, Σα, |w|², the primal objective and the KKT violation."""
    alpha_sum = squared_norm = free_residual_sum = 0.0
    n_free = 0
    b_lower, b_upper = -np.inf, np.inf
    for row in range(len(t)):
        alpha, C = beta[row] * t[row], bounds[row]
        alpha_sum += alpha
        squared_norm += beta[row] * (t[row] - residual[row])
        status[row] = (alpha > 0) + (alpha >= C)
        is_free = (alpha > 0) & (alpha < C)
        n_free += is_free
        free_residual_sum += residual[row] * is_free
        can_increase = (alpha <= 0) == (t[row] > 0)
        b_lower = max(b_lower, residual[row] if is_free | can_increase else -np.inf)
        b_upper = min(b_upper, residual[row] if is_free | (not can_increase) else np.inf)
    if np.isnan(b):
        b = free_residual_sum / n_free if n_free else (b_lower + b_upper) / 2

    hinge_loss, max_slack = 0.0, -np.inf
    for row in range(len(t)):
        slack = t[row] * (residual[row] - b)
        margins[row] = 1 - slack
        hinge_loss += bounds[row] * max(slack, 0.0)
        max_slack = max(max_slack, slack)
    primal = squared_norm / 2 + hinge_loss if np.isfinite(bounds[0]) else np.inf
    if max_slack < 1:  # the classes are separated, so a multiple of w has no slack
        primal = min(primal, squared_norm / 2 / (1 - max_slack) ** 2)
    return b, alpha_sum, squared_norm, primal, max(b_lower - b_upper, 0.0)
