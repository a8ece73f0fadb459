"""Lazily computed evidence on one column's type."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core.data.cell_patterns import NUMERIC_MISSING_MARKERS, VALUE_KINDS, ZERO_OR_MISSING, classify_cell
from bayes_core.data.schema import ColumnFormat
from bayes_core.data.tables.dates import parse_dates
from bayes_core.data.tables.grid import Cells, has_match, replace_cells, sample_cells, to_mask
from bayes_core.data.tables.numbers import ParsedNumbers, parse_cells, parse_plain, parse_text
from bayes_core.i18n import quote_text, tr

_CODE = r"^[-+]?(?:[0０][0-9０-９]+(?:[.,]\d+)?|\d{16,}|\d{6,}E\d+)$|^\+\d{10,}$"  # lossy as a number
_LIST = r"^\d{1,2}(?:, ?\d{1,2})*$"
_SUPPRESSED = ("x", "X", "ｘ", "Ｘ")


@dataclass(eq=False)
class RawColumn:
    name: str
    cells: Cells
    row_numbers: np.ndarray
    prior_format: ColumnFormat  # the training format, updated with the user's overrides
    is_forced: bool  # the user set the type, so cells that do not fit it are missing

    def format_cell_reference(self, index: int) -> str:
        return tr(t"{quote_text(self.text[int(index)].as_py())} in row {self.row_numbers[index]:,}")

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """Stripped, with null for blanks and for the user's missing-value codes."""
        return replace_cells(pc.utf8_trim_whitespace(self.cells.text), ("", *self.prior_format.missing))

    @cached_property
    def plain(self) -> ParsedNumbers | None:
        """The parsed numbers if the column is stored as numeric or is machine-formatted, otherwise None."""
        kind = self.cells.values.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return parse_cells(self.cells)
        is_candidate = self.cells.is_text and self.cells.mixed is None and self.prior_format.decimal != ","
        return parse_plain(self.cells.values) if is_candidate and not self.prior_format.keep_markers else None

    @cached_property
    def markers(self) -> list[str]:
        """The distinct cells that denote a missing value in a numeric or date column."""
        if self.plain:
            return []
        short = pc.unique(self.text.filter(pc.match_substring_regex(self.text, r"^\D{1,14}$|^#"))).to_pylist()
        markers = [cell for cell in short if cell.lower() in NUMERIC_MISSING_MARKERS]
        # Statistical tables mark a suppressed value with x. Among small integers (chromosomes), it is a category.
        has_measurements = any(re.search(r"\d{3}|\d[.,]\d", cell) for cell in sample_cells(self.text))
        return markers + [cell for cell in short if cell in _SUPPRESSED and has_measurements]

    @cached_property
    def dashes(self) -> list[str]:
        return [marker for marker in self.markers if marker.lower() in ZERO_OR_MISSING]

    @cached_property
    def values(self) -> pa.ChunkedArray:
        return replace_cells(self.text, self.markers)

    @cached_property
    def _unmasked_numbers(self) -> ParsedNumbers:
        return self.plain or parse_text(Cells(self.values, self.cells.mixed), self.prior_format.unit)

    @cached_property
    def parsed(self) -> ParsedNumbers:
        parsed = self._unmasked_numbers
        for code in self.prior_format.missing:  # -999 matches -999.0 too
            with suppress(ValueError):
                by_mark = {mark: np.where(x == float(code), np.nan, x) for mark, x in parsed.by_mark.items()}
                parsed = ParsedNumbers(by_mark, parsed.inferred_mark, parsed.unit)
        return parsed

    def find_invalid(self, mark: str | None) -> np.ndarray:
        """Return the indices of cells that are neither missing nor a number with this decimal mark."""
        if self.plain:
            return np.empty(0, dtype=int)
        return np.flatnonzero(np.isnan(self._unmasked_numbers.by_mark[mark or "."]) & to_mask(self.values.is_valid()))

    @cached_property
    def dates(self) -> dict[bool | None, pd.Series]:
        if pa.types.is_temporal(kind := self.cells.values.type):
            return {None: self.cells.values.cast(pa.timestamp("us") if pa.types.is_date(kind) else kind).to_pandas()}
        return parse_dates(self.values, self.prior_format.day_first, self.is_forced)

    @cached_property
    def kind(self) -> str:
        """The majority kind of the cells: "word", "empty" or one of `VALUE_KINDS`."""
        if self.plain or not self.cells.is_text:
            return "number" if self.plain else "flag" if pa.types.is_boolean(self.cells.values.type) else "date"
        kinds = Counter(map(classify_cell, sample_cells(self.text)))
        if kinds.total() - kinds["missing"] < 30:  # too few values, so sample the non-missing cells
            kinds = Counter(map(classify_cell, sample_cells(self.values.drop_null())))
        if not kinds or kinds["word"] > sum(kinds[kind] for kind in VALUE_KINDS):
            return "word" if self.text.null_count < len(self.text) else "empty"
        return max(VALUE_KINDS, key=lambda kind: kinds[kind])

    @cached_property
    def has_codes(self) -> bool:
        """Whether conversion to numbers would lose leading zeros or precision."""
        if not self.plain:
            return has_match(self.values, _CODE)
        numbers = self.plain.get_values()  # none is padded, or it would not be plain
        is_exact = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) < 1e15
        return not (is_exact or pa.types.is_floating(self.cells.values.type)) and has_match(self.cells.text, _CODE)

    def has_lists(self, separator: str | None) -> bool:
        """Return whether cells such as 1,2 are lists of multiple-choice options."""
        if self.plain or pc.all(pc.match_substring_regex(self.values, _LIST)).as_py() is not True:
            return False
        lists = [cell.split(",") for cell in pc.unique(self.values.drop_null()).to_pylist() if "," in cell]
        if any(len(items) > 2 or items[1][0] == " " for items in lists):
            return True
        is_sorted = all(int(first) < int(second) <= 12 and "0" not in (first[0], second[0]) for first, second in lists)
        # Between semicolons a comma is usually decimal, so more lists are needed to rule out chance.
        min_firsts, min_lists = (3, 5) if separator == ";" else (1, 1)
        is_significant = len({first for first, _ in lists}) >= min_firsts and len(lists) >= min_lists
        return is_sorted and is_significant and {second for _, second in lists} != {"5"}
