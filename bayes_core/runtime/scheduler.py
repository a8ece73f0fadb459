"""Cooperative time slicing for background threads."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bayes_core.errors import Cancelled

TIME_SLICE_SECONDS = 0.03
_PRIORITY_TIMEOUT_SECONDS = 0.3
_NEW_JOB_SLICES = 3  # enough for most runs to produce their first frame


class TimeSliceScheduler:
    """Runs at most `max_workers` threads at once, in order of fewest slices used, so that no job starves a new one.

    Time slices expire after `TIME_SLICE_SECONDS`, so a long step cannot block queued threads.
    """

    def __init__(self, max_workers: int) -> None:
        self._max_workers = max_workers
        self._lock = threading.Lock()
        self._slice_deadlines: dict[threading.Thread, float] = {}
        self._priority_deadlines: dict[object, float] = {}
        self._queue: dict[tuple[int, int], threading.Event] = {}

    def acquire_slice(self, slices_used: int, is_cancelled: Callable[[], bool]) -> bool:
        """Block until the current thread holds a time slice, and return whether the slice is new.

        Raise `Cancelled` once `is_cancelled()` is true, so that cancelled threads do not accumulate in the queue.
        """
        thread = threading.current_thread()
        if time.monotonic() < self._slice_deadlines.get(thread, 0):
            return False
        queue_key, wakeup = (slices_used, id(thread)), threading.Event()
        with self._lock:
            self._slice_deadlines.pop(thread, None)
            self._queue[queue_key] = wakeup
        while True:
            with self._lock:
                if is_cancelled():
                    del self._queue[queue_key]
                    self._notify_next()
                    raise Cancelled
                now = time.monotonic()
                self._slice_deadlines = {
                    holder: deadline
                    for holder, deadline in self._slice_deadlines.items()
                    if now < deadline + TIME_SLICE_SECONDS and holder.is_alive()
                }
                is_next = queue_key == min(self._queue)
                is_paused = slices_used >= _NEW_JOB_SLICES and now < max(self._priority_deadlines.values(), default=0)
                wakeup.clear()
                if len(self._slice_deadlines) < self._max_workers and not is_paused:
                    if is_next:
                        del self._queue[queue_key]
                        self._slice_deadlines[thread] = now + TIME_SLICE_SECONDS
                    self._notify_next()
                    if is_next:
                        return True
            wakeup.wait(TIME_SLICE_SECONDS if is_next else 10 * TIME_SLICE_SECONDS)

    def release_slice(self) -> None:
        with self._lock:
            self._slice_deadlines.pop(threading.current_thread(), None)
            self._notify_next()

    @contextmanager
    def acquire_priority(self) -> Iterator[None]:
        """Pause all but new jobs for up to `_PRIORITY_TIMEOUT_SECONDS`, to spare interactive work GIL contention."""
        token = object()
        with self._lock:
            self._priority_deadlines[token] = time.monotonic() + _PRIORITY_TIMEOUT_SECONDS
        try:
            yield
        finally:
            with self._lock:
                del self._priority_deadlines[token]
                self._notify_next()

    def _notify_next(self) -> None:
        if self._queue:
            self._queue[min(self._queue)].set()
