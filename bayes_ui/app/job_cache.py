"""The background jobs of one browser session, which are cancelled when it ends."""

import ctypes
import gc
import platform
import time
from collections.abc import Callable, Collection
from typing import Any

import streamlit as st

from bayes_core.errors import Cancelled, InputError
from bayes_core.i18n import tr
from bayes_core.runtime.jobs import Job
from bayes_core.runtime.progress import Progress
from bayes_ui.rendering.markup import escape_markdown

_PROGRESS_DELAY_SECONDS = 0.4  # an earlier progress bar would only flicker
_MAX_UPDATE_INTERVAL_SECONDS = 4.0


class SessionJobCache:
    """A cache with one entry per named slot. Dropping an entry calls its `cancel` method, if it has one.

    Slots named "run TRACK" hold runs. Slots that start with "about " hold values derived from the runs, and are dropped
    whenever the runs change.
    """

    def __init__(self) -> None:
        self._slots: dict[str, tuple[Any, Any]] = {}

    def get_or_create[Value](self, slot: str, key: Any, create: Callable[[], Value]) -> Value:
        """Return the entry in `slot` if its key equals `key`. Otherwise replace it with `create()`."""
        _yield_to_rerun()  # or a superseded rerun could replace the entries of its successor
        entry = self._slots.get(slot)  # read once: a superseded rerun's thread may still change `_slots`
        if entry is None or entry[0] != key:
            self.drop(slot)
            entry = self._slots[slot] = key, create()
        value: Value = entry[1]
        return value

    def peek(self, slot: str, key: Any) -> Any:
        """Return the entry in `slot` if its key equals `key`, otherwise None."""
        stored_key, value = self._slots.get(slot, (None, None))
        return value if stored_key == key else None

    def get_latest(self, slot: str) -> Any:
        """Return the entry in `slot` whatever its key, or None."""
        return self._slots.get(slot, (None, None))[1]

    def drop(self, slot: str) -> None:
        _, value = self._slots.pop(slot, (None, None))
        if hasattr(value, "cancel"):
            value.cancel()

    def drop_all(self, prefix: str = "", exclude: Collection[str] = ()) -> None:
        for slot in list(self._slots):
            if slot.startswith(prefix) and slot not in exclude:
                self.drop(slot)

    def compute[Value](
        self, slot: str, key: Any, function: Callable[[Progress], Value], message: str, *, urgent: bool = True
    ) -> Value:
        """Run `function` as a cached job and return its result. Raise InputError if the user cancels it."""
        job = self.get_or_create(slot, key, lambda: Job(function, urgent=urgent))
        wait_for_job(job, message)
        if job.cancelled:
            st.button(tr("Start again"), f"again-{slot}", on_click=self.drop, args=(slot,))
            raise InputError(tr(t"You cancelled this: {message[0].lower()}{message[1:]}."))
        try:
            return job.result()
        except Cancelled:
            st.rerun()


def wait_for_job(job: Job[Any], message: str, on_poll: Callable[[], None] = lambda: None) -> None:
    """Show a progress bar and a Cancel button until `job` ends, or until Streamlit interrupts the rerun.

    Parameters
    ----------
    job : Job
    message : str
        The bar's text while the job reports none.
    on_poll : callable
        Called about four times a second.
    """
    placeholder = st.empty()  # unconditional, so that later elements keep their positions
    if job.cancelled or job.wait(_PROGRESS_DELAY_SECONDS):
        return
    with placeholder.container(key=f"waiting-{id(job)}", horizontal=True, vertical_alignment="bottom"):
        bar = st.empty()
        st.button(tr("Cancel"), f"cancel-{id(job)}", on_click=job.cancel)
    # Each update restarts a slow browser's rendering of pending widgets, so the update interval backs off.
    start_time = next_update = time.monotonic()
    last_progress = None
    while not job.done and not job.cancelled:
        progress = int(100 * min(max(job.fraction_done, 0.0), 1.0)), f"{(job.message or message).rstrip('…')}…"
        if progress != last_progress and (now := time.monotonic()) >= next_update:
            bar.progress(progress[0], escape_markdown(progress[1]))
            last_progress, next_update = progress, now + min((now - start_time) / 4, _MAX_UPDATE_INTERVAL_SECONDS)
        on_poll()
        _yield_to_rerun()
        job.wait(0.25)
    placeholder.empty()


def _yield_to_rerun() -> None:
    """End this rerun if a newer one has been requested. Streamlit checks whenever the session state is read."""
    st.session_state.get("page")


def _release_cache(jobs: SessionJobCache) -> None:
    jobs.drop_all()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # its per-thread arenas would retain their peak size
        ctypes.CDLL(None).malloc_trim(0)


@st.cache_resource(scope="session", on_release=_release_cache, show_spinner=False)
def get_job_cache() -> SessionJobCache:
    return SessionJobCache()
