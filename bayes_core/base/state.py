"""The states that algorithms yield, and a bounded buffer for draws."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np


@dataclass(frozen=True, kw_only=True, slots=True)
class State:
    """An immutable snapshot of a fit. It has unaligned labels, and shares no mutable buffer with the algorithm.

    Attributes
    ----------
    iteration : int
        0 for the initial state. A partial state has the number of its incomplete iteration.
    objective : float
        The ELBO, log joint or dual objective, or NaN if it is not yet defined.
    update : str
        The name of the last update, if `IterationOptions.updates` is set.
    partial : bool
        Whether more updates of this iteration follow.
    """

    iteration: int
    objective: float
    update: str = ""
    partial: bool = False

    def relabel(self, order: np.ndarray) -> Self:
        """Return a state whose component k is component `order[k]` of this one."""
        return self


@dataclass(frozen=True)
class SweepBatch[ModelState: State]:
    """The sweeps of one kernel call. States are built lazily, because one costs as much as a small sweep.

    Attributes
    ----------
    first_iteration : int
    objectives : list of float, of length n_sweeps
    draws : sequence of length n_sweeps
        In the format of the estimator's `_extract_draw`.
    get_state : callable
        Maps an index within the batch to its state.
    """

    first_iteration: int
    objectives: list[float]
    draws: Sequence[Any]
    get_state: Callable[[int], ModelState]

    def __iter__(self) -> Iterator[ModelState]:
        return map(self.get_state, range(len(self.objectives)))


def serialize_draws(draws: np.ndarray) -> list[bytes]:
    """Serialise each float64 `draws[i]`. Unlike views, bytes are cheap to join and do not keep `draws` alive."""
    return cast(list[bytes], draws.reshape(len(draws), -1).view(f"V{draws[0].nbytes}").ravel().tolist())


def deserialize_draws(draws: Sequence[bytes], *shape: int) -> np.ndarray:
    """Invert `to_bytes`, returning an array of shape (len(draws), *shape)."""
    return np.frombuffer(bytearray().join(draws)).reshape(len(draws), *shape)


type StepIterator[ModelState: State] = Iterator[ModelState | SweepBatch[ModelState]]
type IterationSelector = Callable[[], int]  # returns the next iteration whose state the consumer needs


def select_every_state() -> int:
    return 0


def select_no_state() -> int:
    return sys.maxsize


class StateIterator[ModelState: State]:
    """A resumable cursor over an algorithm's states and sweep batches."""

    def __init__(self, steps: StepIterator[ModelState]) -> None:
        self._steps = steps
        self._batch: SweepBatch[ModelState] | None = None
        self._offset = 0

    def advance_to(self, iteration: int) -> tuple[list[float], Sequence[Any], ModelState | None]:
        """Advance by at least one state towards `iteration`, but not past the current batch, to bound latency.

        Return the skipped objectives, the skipped draws and the state, which is None once the steps are exhausted.
        """
        if self._batch is None or self._offset == len(self._batch.objectives):
            step = next(self._steps, None)
            if not isinstance(step, SweepBatch):
                return [], (), step
            self._batch, self._offset = step, 0
        batch, start = self._batch, self._offset
        index = min(max(iteration - batch.first_iteration, start), len(batch.objectives) - 1)
        self._offset = index + 1
        return batch.objectives[start:index], batch.draws[start:index], batch.get_state(index)


@dataclass(frozen=True)
class IterationOptions:
    """The level of detail of the yielded states. It never changes the fit."""

    updates: bool = False  # yield after each update, not only after each iteration
    watch: np.ndarray | None = None  # indices of the rows whose assignments the states include


class ThinningBuffer[Item]:
    """Stores every `stride`-th item of a stream, and doubles `stride` whenever `capacity` would be exceeded."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.items: list[Item] = []
        self.stride = 1
        self._n_seen = 0

    @property
    def accepts_next(self) -> bool:
        return self._n_seen % self.stride == 0

    def add(self, item: Item) -> None:
        if self.accepts_next and len(self.items) >= self.capacity:
            self.items = self.items[::2]
            self.stride *= 2
        if self.accepts_next:
            self.items.append(item)
        self._n_seen += 1

    def extend(self, items: Sequence[Item]) -> None:
        selected = items[-self._n_seen % self.stride :: self.stride]
        if len(self.items) + len(selected) <= self.capacity:
            self.items.extend(selected)
            self._n_seen += len(items)
        else:
            for item in items:
                self.add(item)
