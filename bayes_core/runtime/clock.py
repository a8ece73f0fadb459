"""Per-thread CPU time, excluding Numba compilation."""

import threading
import time
from typing import Any

from numba.core import event


class _CompilerListener(event.Listener, threading.local):
    """Times each thread's hold of Numba's reentrant compiler lock, which covers compiling and cache loading."""

    depth = 0
    start_seconds = total_seconds = 0.0

    def on_start(self, event: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.start_seconds = time.thread_time()
            _COMPILE_START_TIMES[threading.get_ident()] = time.monotonic()

    def on_end(self, event: Any) -> None:
        if self.depth == 1:
            self.total_seconds += time.thread_time() - self.start_seconds
            del _COMPILE_START_TIMES[threading.get_ident()]
        self.depth = max(self.depth - 1, 0)  # the lock may have been acquired before the listener was registered


_COMPILE_START_TIMES: dict[int, float] = {}  # by thread ID
_LISTENER = _CompilerListener()
event.register("numba:compiler_lock", _LISTENER)


def get_cpu_seconds() -> float:
    """Return the current thread's CPU time, excluding compilation."""
    return time.thread_time() - _LISTENER.total_seconds


def is_compiling(thread_id: int) -> bool:
    """Return whether the thread has been in the compiler for longer than a cache load takes."""
    now = time.monotonic()
    return now - _COMPILE_START_TIMES.get(thread_id, now) > 0.5
