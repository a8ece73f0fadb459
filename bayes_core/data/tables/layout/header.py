"""Detection of the header among a file's first rows, and the column names that it defines."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, pairwise, takewhile

from bayes_core.data.cell_patterns import NOTE_PREFIX, UNIT, VALUE_KINDS, classify_cell, get_text_features
from bayes_core.data.tables.options import MAX_HEADER_ROWS, ReadOptions

SAMPLED_COLUMNS = 100
_MAX_METADATA_ROWS = 30  # of "name, value" metadata above a table
_RULE = re.compile(r"[-:=+]{3,}|")
_JSON = re.compile(r"\{.*\}|")
_CENSORED_VALUE = re.compile(r"[<>≤≥~＜＞]=? ?[\d.,]+ ?\w{0,4}|[\d.,]+\+")  # censored values, such as <5
_COMMON_NAME = re.compile(r"(?i)id|name|text|label|class|category|type|date|year|age|value|count|n|名前|氏名|日付")

type Rows = Sequence[Sequence[str]]


class RowSample:
    """Rows of stripped cells.

    `widths` counts non-empty cells; `column_kinds` has each non-text column's majority kind.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows = [row[:SAMPLED_COLUMNS] for row in rows]
        self.kinds = [list(map(classify_cell, row)) for row in self.rows]
        self.widths = [sum(map(bool, row)) for row in self.rows]
        widths = sorted(filter(None, self.widths))
        self.typical_width = widths[3 * len(widths) // 4] if widths else 0
        self.dense_rows = [row for row, count in enumerate(self.widths) if 2 * count > self.typical_width]
        self.column_kinds: dict[int, str] = {}
        body = [self.kinds[row] for row in self.dense_rows[1:] or self.dense_rows]
        for column in range(max(map(len, body), default=0)):
            counts = Counter(kinds[column] for kinds in body if column < len(kinds))
            kind = max(VALUE_KINDS, key=lambda kind: counts[kind])
            if counts[kind] and 2 * counts[kind] >= sum(counts[other] for other in ("word", *VALUE_KINDS)):
                self.column_kinds[column] = kind

    def count_matches(self, row: int) -> int:
        return sum(self.column_kinds.get(column) == kind for column, kind in enumerate(self.kinds[row]))

    def get_mismatches(self, row: int) -> list[str]:
        """Return the cells of `row` whose kind differs from their column's."""
        pairs = enumerate(zip(self.rows[row], self.kinds[row], strict=True))
        cells = (cell for i, (cell, kind) in pairs if kind not in ("empty", "missing", self.column_kinds.get(i, kind)))
        return [cell for cell in cells if not _CENSORED_VALUE.fullmatch(cell)]

    def get_column(self, column: int, rows: Sequence[int]) -> list[str]:
        return [cell for row in rows for cell in self.rows[row][column : column + 1] if cell]

    def is_data(self, row: int) -> bool:
        return self.count_matches(row) > len(self.get_mismatches(row))

    def is_header(self, row: int) -> bool:
        return not self.count_matches(row) and 2 * len(self.get_mismatches(row)) >= len(self.column_kinds) > 0


def find_header(sample: RowSample, options: ReadOptions) -> tuple[int, int, int]:
    """Return the indices in `sample` at which the header starts and stops, and at which the data starts."""
    header = range(_extend_down(sample, 0)) if options.header else _detect_header(sample)
    stop = body = header.start + (0 if options.header == 0 else options.header_rows or len(header))
    while header.start < stop and body < len(sample.rows) - 1 and _is_annotation(sample, body):
        body += 1
    return header.start, stop, body


def _detect_header(sample: RowSample) -> range:
    """Return the header's rows. Without a header, the range is empty and starts at the first row of data."""
    if sample.typical_width == 1 and (not sample.column_kinds or max(sample.widths) == 1):
        return _detect_in_one_column(sample)
    if not sample.column_kinds:
        return _detect_in_text_columns(sample)
    first = _find_first_data(sample)
    above = [row for row in range(first) if sample.get_mismatches(row) and _is_wide(sample, row)]
    has_names = bool(sample.get_mismatches(first)) or _has_numbers_as_names(sample, first)
    if has_names and (not above or sample.widths[first] > sample.widths[above[-1]] + (not sample.rows[above[-1]][0])):
        return range(_extend_up(sample, first, first + 1), first + 1)
    if not above:
        top = min(
            row for row in (*sample.dense_rows, first) if len(sample.rows[row]) >= sample.typical_width or row == first
        )
        return range(top, top)
    block = [row for row in above if all(sample.widths[row : above[-1]])]
    anchor = max(block, key=lambda row: _rank_as_header(sample.rows[row], sample.typical_width))
    stop = _extend_down(sample, anchor)
    return range(_extend_up(sample, anchor, stop), stop)


def _is_wide(sample: RowSample, row: int) -> bool:
    return row in sample.dense_rows or (2 * sample.widths[row] == sample.typical_width and not sample.rows[row][0])


def _rank_as_header(cells: Sequence[str], width: int) -> tuple[int, bool, bool]:
    is_prose = bool(NOTE_PREFIX.match(" ".join(cells))) or any(cell.endswith((":", "：", "。")) for cell in cells)
    is_metadata = all(map(_RULE.fullmatch, cells)) or all(map(_JSON.fullmatch, cells))
    distinct_count = 0 if is_metadata else min(len(set(cells) - {""}), width)
    return distinct_count, not is_prose, any(map(_COMMON_NAME.fullmatch, cells))


def _find_first_data(sample: RowSample) -> int:
    """Return the first data row, skipping metadata such as "Exported, 2024-01-31" above the header."""
    data = [row for row in sample.dense_rows if sample.is_data(row)] or sample.dense_rows[-1:]
    for row in filter(sample.is_header, sample.dense_rows):
        if data[0] < row < min(data[-1], data[0] + _MAX_METADATA_ROWS) and sample.rows[row] not in sample.rows[:row]:
            is_wider = len(sample.rows[row]) > max(map(len, sample.rows[:row]))
            is_separated = not sample.widths[row - 1] or is_wider or sample.widths[row] > max(sample.widths[:row])
            full = [other for other in range(row) if sample.widths[other] >= sample.typical_width]
            follows_table = len(full) > 2 and sample.is_header(full[0]) and all(map(sample.is_data, full[1:]))
            is_distinct = 2 * len(set(sample.get_mismatches(row))) > len(sample.get_mismatches(row)) + 1 or is_wider
            is_early = 2 * sum(other < row for other in data) < len(data)
            if is_separated and is_early and (is_distinct or len(sample.column_kinds) == 1) and not follows_table:
                return next(other for other in data if other > row)
    return data[0]


def _has_numbers_as_names(sample: RowSample, row: int) -> bool:
    """Return whether `row` has years or evenly spaced integers that differ from the values below them."""
    columns = [column for column, kind in enumerate(sample.kinds[row]) if kind == "number"]
    cells = [sample.rows[row][column] for column in columns]
    rest = [other for other in sample.dense_rows if other > row]
    below = [cell for column in columns for cell in sample.get_column(column, rest)]
    if not cells or not below or not all(cell.isdecimal() for cell in cells) or len(set(cells)) < len(cells):
        return False
    values = list(map(int, cells))
    are_years = (1800 if values[2:] else 1900) <= min(values) <= max(values) <= 2100
    low, high = (1800, 2100) if are_years else (min(values), max(values))
    steps = {after - before for before, after in pairwise(values)}
    similar_fraction = sum(cell.isdecimal() and low <= int(cell) <= high for cell in below) / len(below)
    if similar_fraction >= (0.9 if low == 1800 and steps == {1} else 0.5):
        return False
    is_series = len(steps) == 1 and (len(values) > 2 or not values[0])
    has_contrast = len(values) > 4 or sample.kinds[row][0] != "number" or not any(map(str.isdecimal, below))
    return low == 1800 or (is_series and has_contrast)


def _extend_down(sample: RowSample, top: int) -> int:
    """Return the end of the header that starts at `top`. A row joins only if it completes names or gives units."""
    stop = top + 1
    while stop < min(top + MAX_HEADER_ROWS, len(sample.rows) - 1) and not _is_annotation(sample, stop):
        cells, mismatches = sample.rows[stop], sample.get_mismatches(stop)
        below = range(stop + 1, len(sample.rows))
        is_recurring = any(set(mismatches) & set(sample.rows[row]) for row in below if sample.is_data(row))
        if sample.count_matches(stop) or is_recurring:
            break
        completes = _count_names(sample, top, stop + 1) > _count_names(sample, top, stop)
        has_label = sample.widths[stop] > len(mismatches)
        has_units = all(map(UNIT.fullmatch, mismatches)) or (not has_label and 0 not in sample.column_kinds)
        is_all_names = len(set(mismatches)) == len(sample.column_kinds) > 2
        is_index_name = stop - top > 1 and completes and sample.widths[stop] == 1 and bool(cells[0])  # from pandas
        if not (is_index_name or (mismatches and ((completes and cells[1:]) or has_units or is_all_names))):
            break
        stop += 1
    return stop


def _is_annotation(sample: RowSample, row: int) -> bool:
    """Whether a row under the header is a rule, metadata in JSON, or a description of each column."""
    cells, mismatches = sample.rows[row], sample.get_mismatches(row)
    if any(cells) and (all(map(_RULE.fullmatch, cells)) or (mismatches and all(map(_JSON.fullmatch, cells)))):
        return True
    is_complete = len(set(mismatches)) == len(sample.column_kinds) > 1
    is_described = is_complete and max(len(cell.split()) for cell in mismatches) > 3
    precedes_json = row + 1 < len(sample.rows) and {*map(bool, map(_JSON.fullmatch, sample.rows[row + 1]))} == {True}
    has_names = len(set(sample.rows[row - 1])) == len(sample.rows[row - 1])
    return has_names and (is_described or (precedes_json and bool(mismatches and sample.widths[row + 1])))


def _count_names(sample: RowSample, top: int, stop: int) -> int:
    return len(set(join_names(sample.rows[top:stop], max(map(len, sample.rows)))) - {""})


def _extend_up(sample: RowSample, top: int, stop: int) -> int:
    """Return the header's start. A row above joins if it disambiguates names or repeats a group name."""
    while top and stop - top < MAX_HEADER_ROWS and len(cells := sample.rows[top - 1]) >= len(sample.rows[top]):
        pairs = (*pairwise(cells), *zip(cells, sample.rows[top], strict=False))  # beside, or merged downwards
        is_repeated = any(cell and cell == other for cell, other in pairs)
        disambiguates = _count_names(sample, top - 1, stop) > _count_names(sample, top, stop)
        if not any(cells[1:]) or not (is_repeated or disambiguates):
            break
        top -= 1
    return top


def _detect_in_text_columns(sample: RowSample) -> range:
    """The first full row is the header, unless one of its cells recurs below and all the others resemble data."""
    widths = Counter(len(sample.rows[row]) for row in sample.dense_rows)
    width = max(widths, key=lambda count: (widths[count], count))
    full = [row for row in sample.dense_rows if len(sample.rows[row]) >= width]
    filled = (row for row in full[:-1] if sample.widths[row] >= sample.typical_width - (not sample.rows[row][0]))
    top = next(filled, full[0])
    below = [row for row in sample.dense_rows if row > top and sample.rows[row] != sample.rows[top]]
    pairs = [(cell, sample.get_column(column, below)) for column, cell in enumerate(sample.rows[top]) if cell]
    is_data = any(cell in others for cell, others in pairs) and all(
        cell in others
        or (get_text_features(cell) in map(get_text_features, others) and not _COMMON_NAME.fullmatch(cell))
        for cell, others in pairs
    )
    return range(top, top) if is_data else range(_extend_up(sample, top, top + 1), top + 1)


def _detect_in_one_column(sample: RowSample) -> range:
    cells = {row: "".join(sample.rows[row]) for row in sample.dense_rows}
    rows = list(dropwhile(lambda row: re.match(r"#+ +\S+[ :]|```", cells[row]), cells)) or sample.dense_rows
    if sample.column_kinds:
        above = list(takewhile(lambda row: not sample.count_matches(row), rows))
        names = [row for row in above if sample.get_mismatches(row) and not UNIT.fullmatch(cells[row])]
        # "about 12" is a bad value, and under a name so is any single word: only a title can be passed over.
        titles = list(takewhile(lambda row: " " in cells[row] or row + 1 not in cells, names[:-1]))
        names = [row for row in names[len(titles) :] if not re.search(r"\s\d", cells[row])] or names or above[:1]
        if not names or not any(character.isalpha() for character in cells[names[0]]):
            return range(rows[0], rows[0])
        has_unit = names[0] + 1 in above and UNIT.fullmatch(cells[names[0] + 1])
        return range(names[0], names[0] + 1 + bool(has_unit))
    is_titled = len(rows) > 3 and rows[1] > rows[0] + 1 and rows[3] == rows[1] + 2
    top = rows[1] if is_titled and _is_name(cells[rows[1]]) else rows[0]
    is_header = sample.widths[top] > 1 or _is_name(cells[top])
    return range(top, top + (is_header and sample.rows[top] not in sample.rows[top + 1 :]))


def _is_name(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 4 and cell[-1] not in ".!。！"


def join_names(header: Rows, width: int) -> list[str]:
    """Return one name per column. A group name is forward-filled over the named columns below it."""
    rows = [[" ".join(cell.split()) for cell in row[:width]] + [""] * (width - len(row)) for row in header]
    rows[1:] = [["" if _RULE.fullmatch(cell) or cell == "-" else cell for cell in row] for row in rows[1:]]
    starts_group = [False] * width
    for level, row in enumerate(rows[:-1]):
        is_repeated_name = any(left and left == right for left, right in pairwise(row))
        for column in range(1, width):
            has_name_below = any(lower[column] for lower in rows[level + 1 :])
            if not (row[column] or is_repeated_name or starts_group[column]) and has_name_below:
                row[column] = row[column - 1]
            starts_group[column] |= row[column] != row[column - 1]
    return [" ".join(dict.fromkeys(row[column] for row in rows if row[column])) for column in range(width)]
