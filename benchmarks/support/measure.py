"""The benchmark result type, and time, memory and ESS measurements."""

import os
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_SCORE_UNITS = "ARI", "share"


@dataclass(frozen=True)
class Row:
    """One workload, measured for Bayescope and for a peer library in the same run."""

    job: str
    peer: str
    ours: float
    theirs: float
    unit: str  # higher is better for a rate, which ends in "/s", and for `_SCORE_UNITS`; any other is a cost
    target: float | None  # the minimum acceptable `ratio`
    quality: str  # a comparison of the two results' accuracy
    memory: str = ""

    @property
    def ratio(self) -> float:
        is_gain = self.unit.endswith("/s") or self.unit in _SCORE_UNITS
        return self.ours / self.theirs if is_gain else self.theirs / self.ours


def measure_time[Result](function: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """Return the minimum wall time of `function` in seconds, and its last result. The caller warms up the JIT."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def measure_peak_megabytes(function: Callable[[], Any]) -> float:
    """Return the peak allocation of `function` in Python, NumPy and Numba. Other C heaps are not traced."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def compute_min_ess(draws: np.ndarray) -> np.ndarray:
    """Return the minimum bulk and tail ESS over the columns of `draws`, shape (n_draws, n_quantities)."""
    from arviz_stats.base import array_stats

    chains = draws.T[:, None]
    return np.array([array_stats.ess(chains).min(), array_stats.ess(chains, method="tail", prob=(0.05, 0.95)).min()])


def get_thread_count() -> int:
    """Return the thread limit that the runner set for both libraries."""
    return int(os.environ.get("OMP_NUM_THREADS", 1))
