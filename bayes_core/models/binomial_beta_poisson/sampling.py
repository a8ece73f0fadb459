"""The driver that both samplers share: it runs their kernels in batches and converts the traces to states.

A trace has shape (n_sweeps, n_updates, 3), and holds θ, Σx and Σz after each update.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayes_core.base.state import StepIterator, SweepBatch
from bayes_core.compiled import inline_kernel
from bayes_core.models.binomial_beta_poisson.model import Model
from bayes_core.models.binomial_beta_poisson.state import ChainState

MAX_BATCH_SIZE = 512  # sweeps
_HISTORY_LENGTH = 13  # updates


@inline_kernel
def sample_theta(rng: np.random.Generator, a: float, b: float) -> float:
    """Sample from Beta(a, b), clipped to the open interval: a tiny shape can round a draw to 0 or 1."""
    return min(max(rng.beta(a, b), 1e-300), 1 - 2**-53)


@inline_kernel
def record_update(out: np.ndarray, theta: float, successes: float, failures: float) -> None:
    out[0], out[1], out[2] = theta, successes, failures


def run_sampler(
    model: Model,
    start: tuple[float, float, float],
    run_sweeps: Callable[[np.ndarray, np.ndarray], None],
    update_names: Sequence[str],
    updates: bool,
    batch_size: int = MAX_BATCH_SIZE,
) -> StepIterator[ChainState]:
    """Yield the state at `start`, then batches of sweeps or, with `updates`, a state after each update.

    `run_sweeps(start, trace)` fills `trace` with a continuation of the chain from `start`, which is (θ, Σx, Σz).
    """
    batch = _TraceBatch(model, np.array([[start]], dtype=float), None)
    yield batch.get_state(0)
    while True:
        trace = np.empty((batch_size, len(update_names), 3))
        run_sweeps(batch.trace[-1, -1], trace)
        batch = _TraceBatch(model, trace, batch)
        if updates:
            for sweep, index in np.ndindex(trace.shape[:2]):
                yield replace(batch.get_state(sweep, len(update_names) - 1 - index), update=update_names[index])
        else:
            yield SweepBatch(batch.first_iteration, batch.objectives, batch.draws.tolist(), batch.get_state)


class _TraceBatch:
    """One trace, with the histograms and the history that it continues."""

    def __init__(self, model: Model, trace: np.ndarray, previous: _TraceBatch | None) -> None:
        self.model, self.trace = model, trace
        theta, successes, failures = trace.reshape(-1, 3).T
        points = np.column_stack([theta, successes / model.n_rows, (successes + failures) / model.n_rows])
        self.draws = points.reshape(trace.shape)[:, -1]  # θ, x and n after each sweep
        self.objectives: list[float] = model.compute_log_joint(*trace[:, -1].T).tolist()
        self._bins = [bins.digitize(values) for bins, values in zip(model.bins.values(), self.draws.T, strict=False)]
        if previous is None:
            self.first_iteration, self._points = 0, points
            self._initial_counts = tuple(np.zeros(bins.count + 2, dtype=np.intp) for bins in model.bins.values())
        else:
            self.first_iteration = previous.first_iteration + len(previous.trace)
            self._points = np.vstack([previous._points[-_HISTORY_LENGTH:], points])
            self._initial_counts = previous._count_draws(len(previous.trace))

    def get_state(self, sweep: int, n_remaining: int = 0) -> ChainState:
        """Return the state in `sweep` that precedes its last `n_remaining` updates."""
        model, values = self.model, self.trace[sweep, -1 - n_remaining]
        end = len(self._points) - (len(self.trace) - 1 - sweep) * self.trace.shape[1] - n_remaining
        history = tuple(map(tuple, self._points[max(end - _HISTORY_LENGTH, 0) : end].tolist()))
        theta, x, n = history[-1]
        return ChainState(
            iteration=self.first_iteration + sweep,
            objective=float(model.compute_log_joint(*values)) if n_remaining else self.objectives[sweep],
            partial=n_remaining > 0,
            x=x,
            theta=theta,
            n=n,
            shapes=(model.a + float(values[1]), model.b + float(values[2])),
            histograms=self._count_draws(sweep + (not n_remaining)),
            history=history,
        )

    def _count_draws(self, n_sweeps: int) -> tuple[np.ndarray, ...]:
        pairs = zip(self._initial_counts, self._bins, strict=True)
        return tuple(counts + np.bincount(indices[:n_sweeps], minlength=len(counts)) for counts, indices in pairs)
