"""User-facing errors and notes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

READ_OPTIONS = "read_options"

SEARCH_SETTING = "choose_for_me"


@dataclass(frozen=True)
class Remedy:
    """Settings that resolve an error. The app offers them as a button with `label`."""

    label: str
    settings: Mapping[str, Any]

    @classmethod
    def from_search(cls, label: str) -> Self:
        """Return a remedy that starts the page's grid search."""
        return cls(label, {SEARCH_SETTING: True})

    @classmethod
    def from_read_options(cls, label: str, **options: Any) -> Self:
        """Return a remedy that adds these options of `read_table` to those already set."""
        return cls(label, {READ_OPTIONS: options})


class InputError(ValueError):
    """Invalid data or settings.

    Parameters
    ----------
    message : str
        Plain text that states the cause and the recommended action.
    *remedies : Remedy or None
        Settings that resolve the error. None is ignored.

    Attributes
    ----------
    remedies : tuple of Remedy
    remedy : Remedy or None
        The first of `remedies`.
    """

    def __init__(self, message: str, *remedies: Remedy | None) -> None:
        super().__init__(message)
        self.remedies = tuple(filter(None, remedies))

    @property
    def remedy(self) -> Remedy | None:
        return next(iter(self.remedies), None)


class Note(str):
    """A sentence about the data, with the remedies that undo or correct what it reports."""

    remedies: tuple[Remedy, ...]
    is_warning: bool  # the results are likely to be wrong until the user acts

    def __new__(cls, text: str, *remedies: Remedy | None, is_warning: bool = False) -> Self:
        note = super().__new__(cls, text)
        note.remedies, note.is_warning = tuple(filter(None, remedies)), is_warning
        return note


class Cancelled(Exception):
    """Raised by a progress callback to abort its caller."""
