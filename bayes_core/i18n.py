"""Translation of user-facing text, and the formatting of counts, lists and quotations."""

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from gettext import NullTranslations
from string.templatelib import Interpolation, Template, convert

import numpy as np

type Fields = dict[tuple[str, str | None, str], Interpolation]  # by expression, conversion and format

# Per context, so that two sessions of one server can differ. The default leaves messages in English.
TRANSLATIONS: ContextVar[NullTranslations] = ContextVar("translations", default=NullTranslations())  # noqa: B039


def tr(message: str | Template, plural: str | Template | None = None, count: int = 1) -> str:
    """Translate a message with the catalog in `TRANSLATIONS`.

    Parameters
    ----------
    message : str or Template
        A literal or a t-string. A t-string's message ID has `{0}`, `{1}` in place of its interpolations.
    plural : str or Template, optional
        The English plural, of the same type as `message`. Equal expressions share one placeholder.
    count : int
        Selects the plural form.

    Returns
    -------
    str
        Interpolated values are inserted after the lookup, so they are never translated or parsed.
    """
    fields: Fields = {}
    catalog, message_id = TRANSLATIONS.get(), to_message_id(message, fields)
    if plural is not None:
        text = catalog.ngettext(message_id, to_message_id(plural, fields), int(count))
    else:
        text = message_id and catalog.gettext(message_id)  # the empty ID would return the catalog's header
    values = (format(convert(field.value, field.conversion), field.format_spec) for field in fields.values())
    return text if isinstance(message, str) else text.format(*values)


def to_message_id(message: str | Template, fields: Fields) -> str:
    """Return `message` with numbered placeholders, and add their interpolations to `fields`."""
    if isinstance(message, str):
        return message
    parts = []
    for part in message:
        if isinstance(part, str):
            parts.append(part.replace("{", "{{").replace("}", "}}"))
        else:
            fields[key := (part.expression, part.conversion, part.format_spec)] = part
            parts.append(f"{{{list(fields).index(key)}}}")
    return "".join(parts)


def format_count(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows", for a `noun` with a regular English plural."""
    return tr(f"{{0}} {noun}", f"{{0}} {noun}s", count).format(f"{count:,}")


def format_list(items: Sequence[str], max_items: int = 5) -> str:
    """Return "a, b and c". After `max_items` items, two or more remaining items are replaced by their count."""
    *first, last = (
        items if len(items) <= max_items + 1 else [*items[:max_items], tr(t"{len(items) - max_items:,} more")]
    )
    return tr(t"{tr(', ').join(first)} and {last}") if first else last


def quote_text(value: object, max_length: int = 60) -> str:
    """Return `value` on one line in quotation marks, truncated to `max_length` characters."""
    text = " ".join(str(value).split())
    return tr(t"“{text if len(text) <= max_length else text[:max_length] + '…'}”")


def format_quoted_list(values: Iterable[object], max_items: int = 5) -> str:
    return format_list(list(map(quote_text, values)), max_items)


def format_rows(row_numbers: np.ndarray) -> str:
    """Return "row 4" or "rows 4, 7 to 9 and 12" for ascending `row_numbers`."""
    ends = np.flatnonzero(np.diff(row_numbers, append=-1) != 1)
    runs = list(zip(row_numbers[np.append(0, ends[:-1] + 1)[:7]], row_numbers[ends[:7]], strict=True))
    parts = [f"{first:,}" if first == last else tr(t"{first:,} to {last:,}") for first, last in runs]
    if len(parts) > 6:
        parts[5:] = [tr(t"{row_numbers.size - ends[4] - 1:,} more")]
    text = format_list(parts)
    return tr(t"row {text}", t"rows {text}", row_numbers.size)
