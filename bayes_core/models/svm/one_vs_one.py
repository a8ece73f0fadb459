"""One-vs-one classification: a binary problem for each pair of classes, with the solvers advanced in lockstep."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bayes_core.base.state import State
from bayes_core.models.svm.decision_function import DecisionFunction, list_class_pairs
from bayes_core.models.svm.dual import DualProblem, Iterate
from bayes_core.models.svm.kernels import Kernel

type Solve = Callable[[DualProblem], Iterator[Iterate]]


@dataclass(frozen=True, eq=False)
class TrackedRows:
    """Each tracked row's maximum status, minimum t f(x) and maximum α / class weight over its binary problems."""

    status: np.ndarray
    margins: np.ndarray
    alpha: np.ndarray


@dataclass(frozen=True, kw_only=True, slots=True)
class SVMState(State):
    """One iteration of an SVM fit.

    Attributes
    ----------
    objective, primal : float
        The dual and primal objectives, summed over the pairs of classes.
    violation : float
        The maximum KKT violation.
    C : float
    n_steps : int
        The number of Newton steps or SMO pair updates so far.
    finished : bool
        Whether this is the last state.
    intercept : ndarray of shape (n_pairs,)
    coef : ndarray of shape (n_pairs, n_features) or None
        Set for the linear kernel only, which leaves `support` and `dual_coef` empty.
    support : ndarray of shape (n_vectors,)
        The indices of the rows with α > 0.
    dual_coef : ndarray of shape (n_classes - 1, n_vectors)
    tracked_rows : TrackedRows or None
    last_pair : tuple of int
        The two rows that SMO updated last. Empty for QP and for more than two classes.
    """

    primal: float
    violation: float
    C: float
    n_steps: int
    finished: bool
    intercept: np.ndarray
    coef: np.ndarray | None
    support: np.ndarray
    dual_coef: np.ndarray
    tracked_rows: TrackedRows | None
    last_pair: tuple[int, ...]


class OneVsOneProblem:
    """The training data of a fit, split into binary problems.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
        Class indices.
    kernel : Kernel
    tracked_rows : ndarray of shape (n_tracked,) or None
        The indices of the rows that each state reports on.
    class_weights : ndarray of shape (n_classes,)
        Multiplies C for the rows of each class.
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, kernel: Kernel, tracked_rows: np.ndarray | None, class_weights: np.ndarray
    ) -> None:
        self.class_weights = class_weights
        self.X, self.y, self.kernel, self.n_classes = X, y, kernel, int(y.max()) + 1
        self.tracked_rows = None if tracked_rows is None else np.arange(len(y))[tracked_rows]  # non-negative indices
        self.pairs = list_class_pairs(self.n_classes)
        self.pair_rows = [np.flatnonzero((y == positive) | (y == negative)) for positive, negative in self.pairs]
        self.last_iterates: Sequence[Iterate] = ()  # a state does not hold every α

    def build_problems(self, C: float) -> list[DualProblem]:
        return [
            DualProblem(
                self.X if self.n_classes == 2 else self.X[rows],
                2.0 * (self.y[rows] == k) - 1,
                self.kernel,
                C,
                self.class_weights[self.y[rows]],
            )
            for rows, (k, _) in zip(self.pair_rows, self.pairs, strict=True)
        ]

    def iterate_solvers(self, problems: Sequence[DualProblem], solve: Solve, update: str) -> Iterator[SVMState]:
        """Yield one state per solver iteration. Those after the first are labelled with `update`."""
        for iteration, iterates in enumerate(_solve_in_lockstep(problems, solve)):
            self.last_iterates = iterates
            yield replace(self._build_state(problems, iteration), update=update if iteration else "")

    def iterate_path(self, C_values: Sequence[float], solve: Solve, max_iter: int) -> Iterator[SVMState]:
        """Yield the regularisation path: for each C, the last state of a fit of at most `max_iter` iterations."""
        for iteration, C in enumerate(C_values):
            problems = self.build_problems(C)
            (self.last_iterates,) = deque(islice(_solve_in_lockstep(problems, solve), max_iter + 1), maxlen=1)
            yield replace(self._build_state(problems, iteration), finished=iteration == len(C_values) - 1)

    def build_dual_coef(self) -> np.ndarray:
        """Return each row's current α t against each other class, of shape (n_classes - 1, n_rows)."""
        if self.n_classes == 2:
            return self.last_iterates[0].beta[None]
        dual_coef = np.zeros((self.n_classes - 1, len(self.y)))
        for rows, (lower, upper), iterate in zip(self.pair_rows, self.pairs, self.last_iterates, strict=True):
            dual_coef[np.where(self.y[rows] == lower, upper - 1, lower), rows] = iterate.beta
        return dual_coef

    def build_decision_function(self, state: SVMState) -> DecisionFunction:
        return DecisionFunction(
            self.kernel, state.intercept, state.coef, self.X[state.support], self.y[state.support], state.dual_coef
        )

    def _summarise_rows(self, tracked: np.ndarray) -> TrackedRows:
        status, alpha = np.zeros(len(tracked), np.int8), np.zeros(len(tracked), np.float32)
        margins, classes = np.full(len(tracked), np.inf, np.float32), self.y[tracked]
        for rows, (positive, negative), iterate in zip(self.pair_rows, self.pairs, self.last_iterates, strict=True):
            members = np.flatnonzero((classes == positive) | (classes == negative))
            indices = np.searchsorted(rows, tracked[members])
            status[members] = np.maximum(status[members], iterate.status[indices])
            margins[members] = np.minimum(margins[members], iterate.margins[indices])
            alpha[members] = np.maximum(alpha[members], np.abs(iterate.beta[indices]))
        return TrackedRows(status, margins, alpha / self.class_weights[classes].astype(np.float32))

    def _build_state(self, problems: Sequence[DualProblem], iteration: int) -> SVMState:
        iterates = self.last_iterates
        intercept = np.array([iterate.intercept for iterate in iterates])
        coef, dual_coef = None, np.zeros((self.n_classes - 1, 0))
        if self.kernel.name == "linear":
            coef = np.array([iterate.beta @ problem.X for problem, iterate in zip(problems, iterates, strict=True)])
            intercept -= np.einsum("ij,ij->i", coef, [problem.centre for problem in problems])
        else:
            dual_coef = self.build_dual_coef()
        support = np.flatnonzero(dual_coef.any(axis=0)).astype(np.int32)
        return SVMState(
            iteration=iteration,
            objective=sum(iterate.dual for iterate in iterates),
            primal=sum(iterate.primal for iterate in iterates),
            violation=max(iterate.violation for iterate in iterates),
            C=problems[0].C,
            n_steps=sum(iterate.n_steps for iterate in iterates),
            finished=all(iterate.finished for iterate in iterates),
            intercept=intercept,
            coef=coef,
            support=support,
            dual_coef=dual_coef[:, support],
            tracked_rows=None if self.tracked_rows is None else self._summarise_rows(self.tracked_rows),
            last_pair=iterates[0].last_pair if self.n_classes == 2 else (),
        )


def _solve_in_lockstep(problems: Sequence[DualProblem], solve: Solve) -> Iterator[list[Iterate]]:
    """Yield the initial iterates, and then advance each unfinished solver by one iteration per yield."""
    solvers = [solve(problem) for problem in problems]
    iterates = [next(solver) for solver in solvers]
    yield iterates
    while not all(iterate.finished for iterate in iterates):
        iterates = [last if last.finished else next(solver) for last, solver in zip(iterates, solvers, strict=True)]
        yield iterates


class IncrementalEvaluator:
    """Evaluates successive states at fixed points. Only the α that changed since the last call cost kernel values.

    Parameters
    ----------
    problem : OneVsOneProblem
    points : ndarray of shape (n_points, n_features)
    """

    def __init__(self, problem: OneVsOneProblem, points: np.ndarray) -> None:
        self._problem, self._points = problem, points
        self._previous = np.zeros((problem.n_classes - 1, len(problem.y))), np.zeros((len(points), len(problem.pairs)))

    def compute_pair_values(self, state: SVMState) -> np.ndarray:
        """Return the decision values under `state`, of shape (n_points, n_pairs)."""
        if state.coef is not None:
            return self._problem.build_decision_function(state).compute_pair_values(self._points)
        old_coef, values = self._previous
        dual_coef = np.zeros_like(old_coef)
        dual_coef[:, state.support] = state.dual_coef
        rows = np.flatnonzero((dual_coef != old_coef).any(axis=0))
        if len(rows) >= len(state.support):
            rows, old_coef, values = state.support, 0 * old_coef, 0 * values
        delta = replace(state, support=rows, dual_coef=(dual_coef - old_coef)[:, rows], intercept=0 * state.intercept)
        values = values + self._problem.build_decision_function(delta).compute_pair_values(self._points)
        self._previous = dual_coef, values
        return values + state.intercept
