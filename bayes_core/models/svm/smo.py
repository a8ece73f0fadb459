"""Sequential minimal optimisation: maximise the dual exactly over two α at a time.

Pairs come from a working set of at most `TILE` rows, so the cost of an update does not depend on the number of rows.
The solvers differ in how they select working sets. The pair update is `smo_loops.optimise_pairs`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayes_core.compiled.simd import allocate_aligned
from bayes_core.models.svm.dual import DualProblem, Iterate
from bayes_core.models.svm.smo_loops import TILE, find_violators, optimise_pairs, pad_rows, tile_rows, update_residuals

_MAX_STEPS_PER_SET = 20 * TILE
_MAX_STEPS_PER_ITERATION = 20_000  # or the number of rows, if that is larger
_MAX_FLOPS_PER_ITERATION = 4e9  # approximate; it keeps a run cancellable
_MAX_UNCACHED_POINT_BYTES = 128  # up to this, recomputing a kernel row is faster than the page faults of caching it
_TOL_RATIO, _EARLY_TOL_RATIO = 0.1, 0.3  # a working set's tolerance, relative to the KKT violation of all rows


def solve_dual(problem: DualProblem, tol: float, cache_bytes: float, work_share: float = 1.0) -> Iterator[Iterate]:
    """Solve the dual by SMO.

    Parameters
    ----------
    problem : DualProblem
    tol : float
        The bound on the KKT violation and on the relative duality gap.
    cache_bytes : float
        The maximum size of the kernel row cache.
    work_share : float
        This problem's share of the work limit of an iteration, when several are solved in lockstep.

    Yields
    ------
    Iterate
        α = 0, and then the result of each iteration.
    """
    solver = create_solver(problem, tol, cache_bytes)
    current, target_violation = solver.get_iterate(), tol
    while True:
        yield current
        previous_n_steps = solver.n_steps
        solver.run_iteration(target_violation, work_share * _MAX_FLOPS_PER_ITERATION)
        current = solver.get_iterate()
        if current.is_optimal(tol) or (solver.n_steps == previous_n_steps and current.violation > target_violation):
            break
        if current.violation <= target_violation:  # the duality gap still exceeds `tol`
            target_violation = current.violation / 4
    del solver  # free the cache while other pairs of classes are still being solved
    yield replace(current, finished=True)


def create_solver(problem: DualProblem, tol: float, cache_bytes: float) -> Solver:
    if len(problem.t) <= TILE:
        return Solver(problem, tol)
    if problem.kernel.name == "linear":
        return RandomPermutationSolver(problem, tol)
    return MaxViolationSolver(problem, tol, cache_bytes)


class Solver:
    """SMO with all rows in one working set. Subclasses select working sets for larger problems."""

    def __init__(self, problem: DualProblem, tol: float) -> None:
        X, t = problem.X, problem.t
        self.problem, self.diagonal = problem, problem.kernel.compute_diagonal(X)
        self.points = X if problem.kernel.name == "linear" else _scale_points(problem, tol)
        self.tiled = np.zeros((4, -(-len(t) // TILE), TILE))  # padding has lower = upper = 0, so it is never updated
        self.residual, self.beta, self.lower, self.upper = self.tiled.reshape(4, -1)[:, : len(t)]
        self.residual[:], self.lower[t < 0], self.upper[t > 0] = t, -problem.bounds[t < 0], problem.bounds[t > 0]
        width = min(-(-len(t) // 32) * 32, TILE)
        self.gram = allocate_aligned((width, width), self.points.dtype)
        self.working_tile = allocate_aligned((X.shape[1], width), self.points.dtype)
        self.working_set = np.arange(len(t) if len(t) <= TILE else 0)
        self.n_steps = 0
        self.last_pair: tuple[int, ...] = ()

    def get_iterate(self) -> Iterate:
        iterate = self.problem.evaluate_point(self.beta.copy(), self.residual, self.n_steps)
        return replace(iterate, last_pair=self.last_pair)

    def run_iteration(self, tol: float, max_flops: float) -> None:
        """Update a number of pairs that grows geometrically with the iterations."""
        n_rows, start, flops = len(self.beta), self.n_steps, 0
        min_steps, growth_rate = (1, 0.1) if n_rows <= 4 * TILE else (8, 0.5)
        n_steps = min(max(int(growth_rate * start), min_steps), max(_MAX_STEPS_PER_ITERATION, n_rows))
        while self.n_steps < start + n_steps and (flops < max_flops or self.n_steps == start):
            max_steps = start + n_steps - self.n_steps if n_rows <= TILE else min(n_steps, _MAX_STEPS_PER_SET)
            if not (set_flops := self._solve_next_set(tol, max_steps)):
                return
            flops += set_flops

    def _solve_next_set(self, tol: float, max_steps: int) -> int:
        """Select and optimise a working set. Return the approximate flops, or 0 if no pair violates `tol`."""
        return int(np.count_nonzero(self._optimise_set(self.residual, tol, max_steps))) * self.working_tile.size

    def _optimise_set(self, residual: np.ndarray, tol: float, max_steps: int) -> np.ndarray:
        """Update the working set's β and its `residual`, and return the changes in β."""
        rows = self.working_set
        points, beta = self.points[rows], self.beta[rows]
        self.working_tile[:, : len(rows)] = points.T
        n_steps, i, j = optimise_pairs(
            points, self.working_tile, *self.problem.kernel.loop_parameters, self.diagonal[rows],
            self.lower[rows], self.upper[rows], beta, residual, self.gram, tol, max_steps,
        )  # fmt: skip
        deltas: np.ndarray = beta - self.beta[rows]
        if deltas.any():
            self.n_steps += n_steps
            self.last_pair, self.beta[rows] = (int(rows[i]), int(rows[j])), beta
        return deltas

    def _is_free(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray((self.beta[rows] > self.lower[rows]) & (self.beta[rows] < self.upper[rows]))

    def _get_retained_rows(self) -> list[int]:
        """Return the rows that stay in the next working set: those with 0 < α < C, up to half of the set."""
        return list(self.working_set[self._is_free(self.working_set)][-(TILE // 2) :].tolist())


class MaxViolationSolver(Solver):
    """For RBF and polynomial kernels: each working set holds the rows with the largest KKT violations.

    After each set, one blocked pass updates all residuals, which keeps the duality gap exact.
    """

    def __init__(self, problem: DualProblem, tol: float, cache_bytes: float) -> None:
        super().__init__(problem, tol)
        self.tiles = tile_rows(self.points)
        uses_cache = self.points[0].nbytes > _MAX_UNCACHED_POINT_BYTES
        self.cache = KernelRowCache(self.tiles, len(self.beta), cache_bytes if uses_cache else 0)

    def _solve_next_set(self, tol: float, max_steps: int) -> int:
        scores, violators = np.empty((2, TILE)), np.empty((2, TILE), dtype=np.intp)
        find_violators(*self.tiled, scores, violators)
        interleaved = np.take_along_axis(violators, np.argsort(-scores, axis=1), axis=1).T.ravel().tolist()
        rows = self.working_set = np.fromiter(dict.fromkeys(self._get_retained_rows() + interleaved), np.intp, TILE)
        violation = float(scores.max(axis=1).sum())
        deltas = self._optimise_set(self.residual[rows], max(tol, _TOL_RATIO * violation), max_steps)
        if (changed := np.flatnonzero(deltas)).size:
            self._update_residuals(rows[changed], deltas[changed])
        return int(changed.size * len(self.beta) * (self.points.shape[1] + 12))

    def _update_residuals(self, rows: np.ndarray, deltas: np.ndarray) -> None:
        slots, is_cached = self.cache.assign_slots(rows, self._is_free(rows))
        misses, hits = np.flatnonzero(~is_cached), np.flatnonzero(is_cached)
        order = np.concatenate([misses, np.zeros(-len(misses) % 4, np.intp), hits])
        deltas, slots, n_computed = deltas[order], slots[order], len(order) - len(hits)
        deltas[len(misses) : n_computed] = slots[len(misses) : n_computed] = 0  # padding to a multiple of four
        points, parameters = self.points[rows[order[:n_computed]]], self.problem.kernel.loop_parameters
        update_residuals(self.tiles, points, *parameters, deltas, self.cache.rows, slots, self.tiled[0], self.gram[:4])


class RandomPermutationSolver(Solver):
    """For the linear kernel: each epoch visits all rows that violate the KKT conditions, in random order.

    The largest violators have correlated gradients in w, so few of their α can change much. In a random sample most
    can. A working set computes its residuals from w, so there is one pass over the data per epoch, not per set.
    """

    def __init__(self, problem: DualProblem, tol: float) -> None:
        super().__init__(problem, tol)
        self._w, self._queue = np.zeros(problem.X.shape[1]), np.zeros(0, np.intp)
        self._rng = np.random.default_rng(0)  # the SVM's result must not depend on a seed

    def get_iterate(self) -> Iterate:
        self.residual[:] = self.problem.t - self.points @ self._w
        return super().get_iterate()

    def _solve_next_set(self, tol: float, max_steps: int) -> int:
        retained = self._get_retained_rows()
        if is_first := not self._queue.size:
            self._start_epoch(retained)
        added, self._queue = np.split(self._queue, [TILE - len(retained)])
        rows = self.working_set = np.fromiter(dict.fromkeys(retained + added.tolist()), np.intp)
        points = self.points[rows]
        deltas = self._optimise_set(self.problem.t[rows] - points @ self._w, max(tol, self._epoch_tol), max_steps)
        self._w += deltas @ points
        if is_first and not deltas.any():  # the set held the maximal violating pair
            self._queue = self._queue[:0]
            return 0
        return int(TILE * points.size + is_first * self.points.size)

    def _start_epoch(self, retained: list[int]) -> None:
        iterate = self.get_iterate()
        gradient = self.residual - iterate.intercept
        up_scores = np.where(self.beta < self.upper, gradient, -np.inf)
        down_scores = np.where(self.beta > self.lower, -gradient, -np.inf)
        scores = np.maximum(up_scores, down_scores)
        rows = np.flatnonzero(scores >= 0)
        # With few violators left, take the highest scores: one working set, or enough rows to amortise the pass.
        n_top = max(TILE - len(retained) - 2, len(scores) // 128)
        if is_late := len(rows) < max(4 * TILE, n_top):
            scores[retained] = -np.inf
            rows = np.argpartition(scores, -n_top)[-n_top:]
        self._queue = np.concatenate([[up_scores.argmax(), down_scores.argmax()], self._rng.permutation(rows)])
        self._epoch_tol: float = iterate.violation * (_TOL_RATIO if is_late else _EARLY_TOL_RATIO)


class KernelRowCache:
    """The kernel rows of points with 0 < α < C. An α that reaches a bound seldom changes again.

    A full cache evicts nothing: access is cyclic, so the least recently used row is the next one needed.
    """

    def __init__(self, tiles: np.ndarray, n_rows: int, max_bytes: float) -> None:
        capacity = min(int(max_bytes // (len(tiles) * TILE * tiles.itemsize)), n_rows)
        self.rows = allocate_aligned((1 + capacity, len(tiles), TILE), tiles.dtype)  # pages are committed on write
        self._slots, self._free_slots = np.zeros(n_rows, dtype=np.intp), list(range(capacity, 0, -1))

    def assign_slots(self, rows: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's slot (0 for none) and whether it is cached already. Release the rows without `keep`."""
        slots = self._slots[rows]
        is_cached = slots > 0
        inserted = np.flatnonzero(keep & ~is_cached)[: len(self._free_slots)]
        slots[inserted] = [self._free_slots.pop() for _ in inserted]
        self._free_slots += slots[is_cached & ~keep].tolist()
        self._slots[rows] = slots * keep
        return slots, is_cached


def _scale_points(problem: DualProblem, tol: float) -> np.ndarray:
    """Return the rows times √γ, zero-padded, in single precision if its rounding error stays well below `tol`."""
    X = problem.kernel.scale_rows(problem.X, problem.X.mean(axis=0))
    # A kernel value has about the points' rounding error, and a residual sums those with weights up to C.
    error = 3e-8 * max(1.0, np.sqrt(np.einsum("ij,ij->", X, X) / len(X))) * problem.bounds.max() * np.sqrt(len(X))
    is_single = problem.kernel.name == "rbf" and len(X) > TILE and error < tol / 2 and np.abs(X).max() < 1e3
    return pad_rows(X, TILE, np.float32 if is_single else np.float64)
