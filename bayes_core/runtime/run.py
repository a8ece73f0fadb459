"""A background fit with a bounded history of frames for playback."""

import math
import secrets
import threading
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.base.state import State
from bayes_core.errors import Cancelled
from bayes_core.runtime.clock import get_cpu_seconds, is_compiling
from bayes_core.runtime.jobs import Job
from bayes_core.runtime.progress import Progress

# Frame spacing grows geometrically, so a million iterations produce fewer than 500 frames.
_FRAME_GROWTH = 0.025
MAX_UPDATE_FRAMES = 900
_MAX_SCORED_ROWS = 2_000


@dataclass(frozen=True)
class Frame:
    """A state recorded for playback."""

    state: State
    seconds: float  # cumulative CPU time
    held_out: float = math.nan  # mean held-out log predictive density, if scored


class HeldOutScorer:
    """Scores states on held-out rows. A sampler's density is averaged over the last half of the scored states."""

    def __init__(self, estimator: Estimator[Any], X: Any, y: np.ndarray | None) -> None:
        indices = select_evenly_spaced(X.shape[0], _MAX_SCORED_ROWS)
        self._estimator, self._X, self._y = estimator, X[indices], None if y is None else y[indices]
        self._scores: list[np.ndarray] = []
        self.seconds = 0.0

    def score(self, state: State) -> float:
        start = get_cpu_seconds()
        self._scores.append(self._estimator.score_state(state, self._X, self._y))
        recent = np.array(self._scores[len(self._scores) // 2 if self._estimator.is_sampler else -1 :])
        with np.errstate(invalid="ignore"):
            maxima = recent.max(axis=0)
            score = float(np.mean(maxima + np.log(np.exp(recent - maxima).mean(axis=0))))
        self.seconds += get_cpu_seconds() - start
        return score


class Run:
    """Fits an estimator in a background `Job`. Cancelling finalises the fit at the current iteration.

    Parameters
    ----------
    estimator : Estimator
    X : array-like of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,), optional
    updates : bool
        Record the first `MAX_UPDATE_FRAMES` frames after single updates.
    watch : ndarray of shape (n_watched,), optional
        As in `Estimator.iterate`.
    testing : tuple of (X, y), optional
        Held-out data on which to score the frames.

    Attributes
    ----------
    frames : list of Frame
        Append-only, so other threads can read it.
    seconds : array of shape (n_iterations,)
        The cumulative CPU time after each iteration.
    has_begun : threading.Event
        Set at the first frame, or when the job ends without one.
    """

    def __init__(
        self,
        estimator: Estimator[Any],
        X: Any,
        y: np.ndarray | None = None,
        *,
        updates: bool = False,
        watch: np.ndarray | None = None,
        testing: tuple[Any, np.ndarray | None] | None = None,
    ) -> None:
        self.name = secrets.token_hex(6)
        self.estimator = estimator
        self.frames: list[Frame] = []
        self.seconds = array("d")
        self.first_frame_event = threading.Event()
        self.is_scored = testing is not None
        self._thread_id = self._next_iteration = 0
        self._scorer = HeldOutScorer(estimator, *testing) if testing and testing[0].shape[0] else None
        self.job = Job(lambda progress: self._run_fit(X, y, updates, watch, progress))

    @property
    def is_fitted(self) -> bool:
        return self.job.done and self.job.error is None and hasattr(self.estimator, "n_iter_")

    @property
    def is_compiling(self) -> bool:
        return not self.job.done and is_compiling(self._thread_id)

    def cancel(self) -> None:
        self.job.cancel()

    def _run_fit(self, X: Any, y: Any, updates: bool, watch: np.ndarray | None, progress: Progress) -> None:
        self._thread_id = threading.get_ident()
        try:
            progress(0, "")
            start = get_cpu_seconds()
            states = self.estimator.iterate(X, y, watch=watch, wanted=lambda: self._next_iteration)
            elapsed = get_cpu_seconds() - start
            if updates:
                # A clone with the same seed yields the same states, so the timed fit avoids the per-update overhead.
                for state in islice(clone(self.estimator).iterate(X, y, updates=True, watch=watch), MAX_UPDATE_FRAMES):
                    self._append_frame(Frame(state, 0.0))
                    progress(0, "")
            self._run_iterations(states, elapsed, progress)
        finally:
            self.first_frame_event.set()

    def _run_iterations(self, states: Iterator[State], elapsed: float, progress: Progress) -> None:
        planned_iterations, scorer = self.estimator.planned_iterations, self._scorer
        last_state = self.frames[-1].state if self.frames else None
        self._next_iteration = 0 if last_state is None else last_state.iteration + (not last_state.partial)
        unrecorded_state = None
        try:
            start = get_cpu_seconds() - elapsed
            for state in states:
                elapsed = get_cpu_seconds() - start - (scorer.seconds if scorer else 0.0)
                self._record_time(state.iteration, elapsed)
                if state.iteration >= self._next_iteration:
                    self._next_iteration = state.iteration + max(1, int(state.iteration * _FRAME_GROWTH))
                    # Limit scoring to about half of the fit's CPU time.
                    score = scorer.score(state) if scorer and scorer.seconds < 0.3 + elapsed / 2 else math.nan
                    self._append_frame(Frame(state, elapsed, score))
                unrecorded_state = None if self.frames[-1].state.iteration >= state.iteration else state
                progress(state.iteration / planned_iterations, "")
        except Cancelled:
            states.close()  # type: ignore[attr-defined]
            self.estimator.max_iter = max(len(self.seconds), 1)  # so that `get_params` reproduces the fit
        if unrecorded_state is not None:
            self._append_frame(Frame(unrecorded_state, elapsed, scorer.score(unrecorded_state) if scorer else math.nan))

    def _record_time(self, iteration: int, elapsed: float) -> None:
        """Extend `seconds` to `iteration`, interpolating linearly over skipped iterations."""
        count, previous = iteration - len(self.seconds), self.seconds[-1] if self.seconds else 0.0
        self.seconds.extend([previous + (elapsed - previous) * (index + 1) / count for index in range(count)])

    def _append_frame(self, frame: Frame) -> None:
        self.frames.append(frame)
        self.first_frame_event.set()
