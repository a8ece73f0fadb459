"""Splitting of a text into documents."""

import re

from bayes_core.errors import InputError
from bayes_core.i18n import tr

_LINE_END = re.compile(r"(?<![a-z]-)\n|\n(?![a-z])")  # except inside a hyphenated word
_BLANK_LINE = re.compile(r"\n\s*\n")
_SENTENCE_ENDS = tuple('.!?"”’)。．！？」』）')
_SENTENCE_LINE_END = re.compile(rf"(?<=[{''.join(_SENTENCE_ENDS)}])[ \t]*\n")
_PATTERNS = {"paragraph": _BLANK_LINE, "line": _LINE_END}


def split_documents(text: str, unit: str = "", may_be_wrapped: bool = False) -> list[str]:
    """Split `text` into documents.

    Parameters
    ----------
    text : str
    unit : {"", "paragraph", "line"}
        Split at blank lines, or at line breaks. "" uses blank lines only if they are regular, or the lines are wrapped.
    may_be_wrapped : bool
        Whether lines that mostly do not end a sentence count as wrapped, whatever their lengths.

    Returns
    -------
    list of str
    """
    if unit in _PATTERNS:
        return _split_text(text, _PATTERNS[unit])
    if unit:
        raise InputError(tr(t"The unit of a document must be 'paragraph' or 'line', not {unit!r}."))
    blocks, lines = _split_text(text, _BLANK_LINE), _split_text(text, _LINE_END)
    if len(lines) <= (25 if len(blocks) >= 10 else 2 if len(blocks) > 1 else 1) * len(blocks):
        return blocks
    unfinished = [line for line in lines if not line.endswith(_SENTENCE_ENDS)]
    if 2 * len(unfinished) < len(lines):
        return lines
    if may_be_wrapped:
        return blocks
    if _has_fixed_width(unfinished) and 2 * sum(block.endswith(_SENTENCE_ENDS) for block in blocks) > len(blocks):
        return blocks if len(blocks) > 1 else _split_text(text, _SENTENCE_LINE_END)
    return lines


def _split_text(text: str, pattern: re.Pattern[str]) -> list[str]:
    return [stripped for part in pattern.split(text) if (stripped := part.strip())]


def _has_fixed_width(lines: list[str]) -> bool:
    """Return whether 80% of `lines` are within 15% of their median length, as in hard-wrapped text."""
    median = sorted(map(len, lines))[len(lines) // 2]
    return median >= 15 and sum(abs(len(line) - median) <= 0.15 * median for line in lines) >= 0.8 * len(lines)
