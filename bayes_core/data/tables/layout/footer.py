"""Detection of footnotes. A row that could be data with missing values is kept."""

import re

import numpy as np

from bayes_core.data.cell_patterns import NOTE_PREFIX, get_text_features
from bayes_core.data.tables.grid import Grid
from bayes_core.data.tables.layout.header import SAMPLED_COLUMNS, RowSample

_LAST_ROWS = 100
_NUMBERED_NOTE = re.compile(r"[(\[]?(?:\d{1,2}|[a-z])[)\].]?\s+\S+\s+\S+|\(?\d+ rows?( affected)?\)?$")


def find_footnotes(grid: Grid, rows: np.ndarray, last_total: int) -> np.ndarray:
    """Return the closing `rows` from the first that is proved to be a note. `last_total` is a row index, or -1."""
    rows = rows[-_LAST_ROWS:]
    sample = RowSample(grid.get_rows(rows, SAMPLED_COLUMNS))
    if sample.typical_width == 1 and not sample.column_kinds:  # any text suits a column of text
        return rows[len(rows) - (sample.rows[-1] == ["```"]) :]
    end = len(rows)
    while end > 1 and _could_be_note(sample, end - 1):
        end -= 1
    for row in range(end, len(rows)):
        follows_blank = rows[row] > rows[row - 1] + 1 or not sample.widths[row - 1]
        follows_total = rows[row - 1] < last_total < rows[row]
        if sample.widths[row] and (follows_total or _is_note(sample, row, end, follows_blank)):
            return rows[row - (not sample.widths[row - 1]) :]
    return rows[:0]


def _could_be_note(sample: RowSample, row: int) -> bool:
    cells, match_count = sample.rows[row], sample.count_matches(row)
    first = next(filter(None, cells), "")
    if NOTE_PREFIX.match(" ".join(cells)) or first.endswith((":", "：")):
        return match_count <= len(sample.column_kinds) // 2 or match_count == 1
    if not sample.column_kinds:
        return sample.widths[row] <= 1
    is_sparse = sample.widths[row] < sample.typical_width
    return not match_count or (is_sparse and match_count <= len(sample.get_mismatches(row)))


def _is_note(sample: RowSample, row: int, body_end: int, follows_blank: bool) -> bool:
    """Return whether `row` has prose in a numeric column, or text that is atypical of its column."""
    cells, mismatches = sample.rows[row], sample.get_mismatches(row)
    column, text = next((column, cell) for column, cell in enumerate(cells) if cell)
    is_marked = bool(NOTE_PREFIX.match(" ".join(cells))) or text.endswith((":", "："))
    is_truncated = len(cells) < len(sample.rows[body_end - 1])
    if mismatches:
        is_single_cell = sample.widths[row] == 1 and sample.typical_width > 1
        is_prose = max(len(cell.split()) for cell in mismatches) > 2 or max(map(len, mismatches)) > 20
        if is_marked or is_single_cell or is_prose or (follows_blank and sample.typical_width > 1):
            return True
    others = sample.get_column(column, range(body_end))
    if sample.kinds[row][column] != "word" or text in others:
        return False
    is_leftmost = not any(sample.get_column(left, range(body_end)) for left in range(column))
    max_length = max(map(len, others), default=0)
    is_atypical = get_text_features(text) not in map(get_text_features, others) or len(text) > 1.5 * max_length + 5
    if is_marked:  # a review can start with "Note:" too
        return (is_leftmost and (max_length < 60 or follows_blank or is_truncated)) or follows_blank
    if 2 * sum(len(cell.split()) > 2 or len(cell) > 30 for cell in others) > len(others):  # free text has no shape
        return follows_blank and is_truncated
    is_sentence = len(text) > 2 * max_length + 20 or bool(_NUMBERED_NOTE.match(text) and text[-1] in ".)")
    is_separated = follows_blank or is_truncated or (is_leftmost and is_sentence)
    return (is_atypical and is_separated) or (follows_blank and is_truncated)
