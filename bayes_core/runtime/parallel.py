"""Parallel fits through joblib, on threads or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.parallel import get_active_backend

from bayes_core.base.state import State
from bayes_core.errors import Cancelled, InputError
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress

SCHEDULER_VARIABLE = "BAYESCOPE_DASK_SCHEDULER"
_REPORT_INTERVAL_SECONDS = 0.005

type TaskProgress = Callable[[float], None]  # takes one task's completed fraction, and may raise to abort the task


def run_tasks[Result](
    task: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    progress: Progress,
    message: str,
    on_result: Callable[[int, Result], None] | None = None,
) -> list[Result]:
    """Run `task(report, *task_arguments)` in parallel for each element of `arguments`.

    Parameters
    ----------
    task : callable
        Its first argument is a `Report` callback.
    arguments : sequence of tuple
    progress : Progress
        Called by worker threads. With worker processes, it is called by this thread as each task completes.
    message : str
        The status message for `progress`.
    on_result : callable, optional
        Called with the index and result of each task, in order of completion.

    Returns
    -------
    list
        The results, in the order of `arguments`.
    """
    if not arguments:
        return []
    fractions, aborted = [0.0] * len(arguments), threading.Event()
    results: dict[int, Result] = {}

    def report(index: int, fraction: float) -> None:
        if aborted.is_set():
            raise Cancelled
        fractions[index] = fraction
        progress(sum(fractions) / len(fractions), message)

    with _configure_backend():
        is_local = getattr(get_active_backend(prefer="threads")[0], "supports_sharedmem", False)
        if not is_local:
            progress(0.0, message)
        # Oversubscribe: three chains on two cores finish sooner concurrently than as two followed by one.
        n_jobs = get_active_backend()[1] or (len(arguments) if is_local and len(arguments) < 2 * cpu_count() else -1)
        completed = Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator_unordered")(
            delayed(_run_task)(index, task, partial(report, index) if is_local else _ignore_report, *task_arguments)
            for index, task_arguments in enumerate(arguments)
        )
        try:
            for index, result in completed:
                results[index] = result
                if on_result is not None:
                    on_result(index, result)
                if not is_local:
                    report(index, 1.0)
        except BaseException as error:
            aborted.set()  # joblib discards queued tasks, but cannot interrupt running threads
            completed.throw(error)
    return [results[index] for index in range(len(arguments))]


def consume_states(states: Iterator[State], last_iteration: int, report: TaskProgress) -> None:
    """Exhaust `states`, periodically calling `report` with the completed fraction of `last_iteration`."""
    next_report_time = 0.0
    for state in states:
        if (now := time.monotonic()) >= next_report_time:
            next_report_time = now + _REPORT_INTERVAL_SECONDS
            try:
                report(min(state.iteration / last_iteration, 1.0))
            except Exception as error:
                # Unlike `close`, `throw` skips computing the fitted attributes of an aborted fit.
                cast(Generator[State], states).throw(error)


def _run_task[Result](
    index: int, task: Callable[..., Result], report: TaskProgress, *arguments: Any
) -> tuple[int, Result]:
    report(0.0)
    result = task(report, *arguments)
    report(1.0)
    return index, result


def _ignore_report(fraction: float) -> None:
    """Discard the progress of a task in another process."""


@contextmanager
def _configure_backend() -> Iterator[None]:
    """Use the Dask scheduler in `SCHEDULER_VARIABLE` if it is set, otherwise joblib's current configuration."""
    scheduler_url = os.environ.get(SCHEDULER_VARIABLE)
    if not scheduler_url:
        yield
        return
    try:
        from distributed import Client

        client = Client(scheduler_url, set_as_default=False, timeout=10)
    except ImportError as error:
        raise InputError(
            tr(t'{SCHEDULER_VARIABLE} is set, but Dask is not installed. Install the "cluster" extra, or unset it.')
        ) from error
    except (OSError, ValueError) as error:
        raise InputError(
            tr(t"The Dask scheduler that {SCHEDULER_VARIABLE} names does not answer. Start it, or unset the variable.")
        ) from error
    with client, parallel_config(backend="dask", client=client):
        yield
