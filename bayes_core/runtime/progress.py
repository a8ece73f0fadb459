"""Progress callbacks."""

from collections.abc import Callable

# Takes the completed fraction and a status message. It may raise `Cancelled`, so call it several times a second.
type Progress = Callable[[float, str], None]


def silent(fraction: float, message: str) -> None:
    """Ignore progress."""


def scale_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return a subtask's callback, which maps its fractions from [0, 1] to [`start`, `end`]."""
    return lambda fraction, message: progress(start + fraction * (end - start), message)
