"""A role for every row of a file, and the columns' names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from bayes_core.data.schema import offer_role
from bayes_core.data.tables.grid import Grid, to_mask
from bayes_core.data.tables.layout.footer import find_footnotes
from bayes_core.data.tables.layout.header import SAMPLED_COLUMNS, RowSample, find_header, join_names
from bayes_core.data.tables.layout.totals import find_totals
from bayes_core.data.tables.options import ROLES, ReadOptions
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_rows, quote_text, tr

DATA, TITLE, HEADER, TOTAL, NOTE, BLANK = range(len(ROLES) + 1)
_FIRST_ROWS = 200
_MAX_SEPARATE_NOTES = 4


@dataclass(frozen=True, eq=False)
class Layout:
    """The role of each row of a grid, and the names of its columns."""

    roles: np.ndarray  # for each row of the grid: an index in `ROLES`, or BLANK
    names: dict[int, str]  # of the grid's columns that have a name or a value; possibly empty or repeated
    header_width: int  # the cells in the header's line, past which a value is misplaced
    options: dict[str, int]  # the header as it was detected
    notes: tuple[str, ...]

    @property
    def data_rows(self) -> np.ndarray:
        return np.flatnonzero(self.roles == DATA)


def find_layout(grid: Grid, name: str, options: ReadOptions) -> Layout:
    """Detect the roles of the rows of `grid`, and apply the overrides in `options`. `name` is for messages."""
    roles = np.zeros(grid.row_count, dtype=np.int8)
    detected, ambiguous_rows = ({}, {}) if grid.names is not None else _detect_roles(grid, name, options, roles)
    for number, role in options.rows.items():
        if not 1 <= number <= roles.size:
            raise InputError(tr(t"The option “rows” names row {number:,}, but {name} has {roles.size:,} rows."))
        roles[number - 1] = ROLES.index(role)
    header, data = np.flatnonzero(roles == HEADER), np.flatnonzero(roles == DATA)
    if header.size:  # later ones, past a row of data, are repeats
        header = header[header < data[data > header[0]].min(initial=roles.size)]
    names, header_width = _get_names(grid, header, data)
    notes = [note for row, note in ambiguous_rows.items() if row + 1 not in options.rows]
    return Layout(roles, names, header_width, detected, (*_describe_roles(grid, roles, header, data), *notes))


def _detect_roles(
    grid: Grid, name: str, options: ReadOptions, roles: np.ndarray
) -> tuple[dict[str, int], dict[int, Note]]:
    """Fill `roles` in place. Return the detected header options, and notes on ambiguous rows by index."""
    is_blank = np.ones(roles.size, dtype=bool)
    for column in range(len(grid.columns)):
        if (candidates := np.flatnonzero(is_blank)).size:
            is_blank[candidates] = grid.get_cells(column, candidates).is_blank()
    if is_blank.all():
        raise InputError(tr(t"{name} is empty. Check that it was saved with its data."))
    top = options.header - 1 if options.header else int(is_blank.argmin())
    if top >= roles.size or is_blank[top]:
        raise InputError(tr(t"Row {options.header} of {name} is empty, so it is not the header. Choose another row."))
    sample = RowSample(grid.get_rows(np.arange(top, min(top + _FIRST_ROWS, roles.size)), SAMPLED_COLUMNS))
    start, stop, body = (top + row for row in find_header(sample, options))
    roles[:start], roles[start:stop], roles[stop:body] = TITLE, HEADER, NOTE
    if max(sample.widths[start - top :]) == 1:  # in one column, a blank line is a missing value
        is_blank[body : roles.size - is_blank[::-1].argmin()] = False
    roles[is_blank] = BLANK
    roles[list(_find_repeated_headers(grid, np.flatnonzero(roles == HEADER), np.flatnonzero(roles == DATA)))] = HEADER
    detected = {"header": start + 1, "header_rows": stop - start} if start < stop else {"header": 0}
    if options.keep_all_rows or not (roles == DATA).any():
        return detected, {}

    totals, mislabelled, coincident = find_totals(grid, np.flatnonzero(roles == DATA))
    roles[totals] = TOTAL
    if (data := np.flatnonzero(roles == DATA)).size:
        roles[find_footnotes(grid, data, totals.max(initial=-1))] = NOTE
    reasons = dict.fromkeys(mislabelled.tolist(), tr("is labelled as a total, but is not the sum of the others"))
    reasons |= dict.fromkeys(coincident.tolist(), tr("is the sum of the others in one column, which may be chance"))
    notes = {row: tr(t"{_quote_rows(grid, np.array([row]))} {reason}. It is kept.") for row, reason in reasons.items()}
    kept = [row for row in notes if roles[row] == DATA]
    return detected, {row: Note(notes[row], offer_role(tr("Skip it"), "total", row + 1)) for row in kept}


def _find_repeated_headers(grid: Grid, header: np.ndarray, data: np.ndarray) -> Iterator[int]:
    for names in grid.get_rows(header):
        column = next((column for column, name in enumerate(names) if re.search(r"[^\W\d]", name)), None)
        if column is not None and (cells := grid.get_cells(column, data)).is_text:
            rows = data[to_mask(pc.equal(pc.utf8_trim(cells.values, " \ufeff"), names[column]))]
            for row, cells_in_row in zip(rows, grid.get_rows(rows), strict=True):
                if [cell.lstrip("\ufeff") for cell in cells_in_row] == names:  # each joined file may have its own BOM
                    yield row


def _get_names(grid: Grid, header: np.ndarray, data: np.ndarray) -> tuple[dict[int, str], int]:
    width = len(grid.columns)
    if grid.names is not None:
        return dict(enumerate(grid.names)), width
    rows, body = grid.get_rows(header), grid.get_rows(data[:20])
    for (top, left), (_, right) in grid.merges:  # a merged group's name covers its own columns and no others
        if top in header[:-1]:
            cells = rows[header.tolist().index(top)]
            cells[left : right + 1] = cells[left : left + 1] * len(cells[left : right + 1])
    lengths = sorted(map(len, body)) or [0]
    header_width = max(map(len, rows), default=lengths[len(lengths) // 2])
    names = join_names(rows, width)
    if rows and lengths[0] == lengths[-1] == header_width + 1 and _are_row_names(body):
        names, header_width = ["", *names[:-1]], header_width + 1  # R writes no name above its row names
    unnamed = [column for column in range(width) if not names[column]]
    empty = [i for i in unnamed if all(grid.get_cells(i, part).is_blank().all() for part in (data[:20], data))]
    return {column: names[column] for column in sorted(set(range(width)) - set(empty))}, header_width


def _are_row_names(body: Sequence[Sequence[str]]) -> bool:
    firsts = [row[0] for row in body]
    are_words = len(set(firsts)) == len(body) > 2 and not any(re.match(r"[-\d]", first) for first in firsts)
    return all(row[-1] for row in body) and (are_words or firsts == [str(n) for n in range(1, len(body) + 1)])


def _quote_rows(grid: Grid, rows: np.ndarray) -> str:
    cells = filter(None, grid.get_rows(rows[:1], SAMPLED_COLUMNS)[0])
    return f"{format_rows(rows + 1).capitalize()} ({quote_text(', '.join(cells), 40)})"


def _describe_roles(grid: Grid, roles: np.ndarray, header: np.ndarray, data: np.ndarray) -> Iterator[Note]:
    if not header.size and data.size and grid.names is None:
        message = tr(t"There is no header. {_quote_rows(grid, data[:1])} is data, and the columns are numbered.")
        yield Note(message, offer_role(tr("Read it as the header"), "header", data[0] + 1))
    elif header.size > 1:
        remedy = offer_role(tr(t"Keep row {header[-1] + 1} as data"), "data", header[-1] + 1)
        yield Note(tr(t"{_quote_rows(grid, header)} are the header, joined into one name for each column."), remedy)
    elif header.size and any(re.fullmatch(r"[-\d.,]+", cell) for cell in grid.get_rows(header, SAMPLED_COLUMNS)[0]):
        remedy = Remedy.from_read_options(tr("Keep it as data"), header=0)
        yield Note(tr(t"{_quote_rows(grid, header)} is read as the header, although it has numbers."), remedy)
    descriptions = tr("a title"), tr("a repeat of the header"), tr("a total of other rows"), tr("a note")
    for role, description in zip((TITLE, HEADER, TOTAL, NOTE), descriptions, strict=True):
        rows = np.setdiff1d(np.flatnonzero(roles == role), header)
        for run in rows[:, None] if rows.size <= _MAX_SEPARATE_NOTES else [rows]:
            subject = _quote_rows(grid, run)
            message = tr(
                t"{subject} is skipped as {description}.", t"{subject} are skipped as {description}.", run.size
            )
            yield Note(message, offer_role(tr("Keep as data"), "data", run + 1))
