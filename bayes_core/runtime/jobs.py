"""Cancellable background jobs that report progress."""

import logging
import re
import threading
from collections.abc import Callable
from contextvars import copy_context

from joblib import cpu_count

from bayes_core.errors import Cancelled, InputError
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress
from bayes_core.runtime.scheduler import TimeSliceScheduler

SCHEDULER = TimeSliceScheduler(cpu_count())


class Job[Result]:
    """Runs a function on a daemon thread, starting immediately.

    Parameters
    ----------
    function : callable
        Takes a `Progress` callback, which also waits for a time slice and raises `Cancelled`.
    urgent : bool
        If false, the job is queued behind those that have used fewer than 30 time slices.

    Attributes
    ----------
    share, message : float, str
        The arguments of the latest progress report.
    cancelled : bool
    error : InputError or None
        The failure of `function`, converted by `to_input_error`.
    """

    def __init__(self, function: Callable[[Progress], Result], *, urgent: bool = True) -> None:
        self.fraction_done, self.message = 0.0, ""
        self.cancelled = False
        self.error: InputError | None = None
        self._slices_used = 0 if urgent else 30
        self._done = threading.Event()
        threading.Thread(
            target=self._run_function, args=(function,), name="bayescope-job", daemon=True, context=copy_context()
        ).start()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self._done.wait(timeout)

    def cancel(self) -> None:
        self.cancelled = self.cancelled or not self.done

    def result(self) -> Result:
        """Wait for the job, then return its result or raise its `InputError` or `Cancelled`."""
        self.wait()
        if self.error is not None:
            raise InputError(str(self.error), *self.error.remedies)
        if not hasattr(self, "_result"):
            raise Cancelled
        return self._result

    def _report_progress(self, fraction: float, message: str) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction_done, self.message = fraction, message
        self._slices_used += SCHEDULER.acquire_slice(self._slices_used, lambda: self.cancelled)

    def _run_function(self, function: Callable[[Progress], Result]) -> None:
        try:
            self._result = function(self._report_progress)
        except Cancelled:
            pass
        except Exception as error:
            self.error = to_input_error(error)
        finally:
            SCHEDULER.release_slice()
            self._done.set()


def to_input_error(error: Exception) -> InputError:
    """Return a user-facing copy of `error` without its traceback, which would keep the job's data alive."""
    if isinstance(error, InputError):
        # Remove Python option names: the page offers the remedies as buttons.
        return InputError(re.sub(r" \(option “\w+”\)", "", str(error)), *error.remedies)
    if isinstance(error, MemoryError):
        return InputError(tr("The server ran out of memory. Use fewer rows, columns or components."))
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return InputError(tr(t"This failed unexpectedly ({type(error).__name__}: {error}). Try other data or settings."))
