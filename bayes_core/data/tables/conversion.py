"""Conversion of a column's cells to typed values, with a note and a remedy for each reinterpretation."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core.data.cell_patterns import TEXT_MISSING_MARKERS
from bayes_core.data.schema import ColumnFormat, offer_format, offer_role
from bayes_core.data.tables.grid import TEXT, has_match, replace_cells
from bayes_core.data.tables.numbers import OTHER_MARK
from bayes_core.data.tables.raw_column import RawColumn
from bayes_core.data.tables.text_columns import convert_to_series, merge_spellings
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_count, format_list, format_quoted_list, quote_text, tr

type UndoOptions = dict[str, dict[str, Any]]  # remedy label -> the `ColumnFormat` fields that it sets
type AddNote = Callable[..., None]


class ColumnConverter:
    """Converts columns and collects notes. Columns with the same reinterpretation share one note."""

    def __init__(self) -> None:
        self.partial_numbers: dict[str, np.ndarray] = {}
        self._notes: dict[str, tuple[list[str], UndoOptions, Remedy | None]] = {}

    def iterate_notes(self) -> Iterator[Note]:
        for sentence, (names, undo, other) in self._notes.items():
            remedies = [offer_format(label, *names, **fields) for label, fields in undo.items()]
            yield Note(tr(t"In {format_quoted_list(names)}, {sentence}."), *remedies, other)

    def convert(self, column: RawColumn, format: ColumnFormat) -> pd.Series | np.ndarray:
        def add_note(sentence: str, undo: UndoOptions | None = None, other: Remedy | None = None) -> None:
            undo = {tr("Keep as written"): {"type": "text"}} if undo is None else undo
            self._notes.setdefault(sentence, ([], undo, other))[0].append(column.name)

        if format.type == "number":
            return self._convert_numbers(column, format, add_note)
        if format.type == "date" and (dates := _convert_dates(column, format, add_note)) is not None:
            return dates
        if format.type == "flag":
            flags = pc.index_in(pc.utf8_lower(column.values), pa.array(["false", "true"], TEXT))
            if column.is_forced or flags.null_count == column.values.null_count:
                return flags.cast(pa.bool_()).to_pandas().astype("boolean")
        if column.prior_format.type is None and column.kind == "number":
            reason = tr("as they are codes, lists or partly words")
            reason = tr("so that no digit is lost") if column.has_codes else reason
            add_note(tr(t"the values are kept as written, {reason}"), {tr("Read as numbers"): {"type": "number"}})
        words = _convert_words(column, format, add_note)
        return words.astype("category") if format.type == "category" else words

    def _convert_numbers(self, column: RawColumn, format: ColumnFormat, add_note: AddNote) -> pd.Series | np.ndarray:
        if pa.types.is_temporal(column.cells.values.type) and column.is_forced:
            raise InputError(tr(t"Column {quote_text(column.name)} holds dates, which cannot be read as numbers."))
        if pa.types.is_boolean(column.cells.values.type):
            return column.cells.values.to_pandas().astype(float)
        numbers = column.parsed.by_mark[format.decimal or "."]
        if format.scale != 1:  # dividing by 100 gives 0.07 exactly, where multiplying by 0.01 does not
            numbers = numbers / (1 / format.scale) if format.scale < 1 else numbers * format.scale
        if column.dashes and format.dash == "zero":
            numbers = np.where(pc.is_in(column.text, pa.array(column.dashes, TEXT)), 0, numbers)
        _report_numbers(column, format, add_note)
        if (invalid := column.find_invalid(format.decimal)).size:
            cells, first = format_count(invalid.size, "cell"), column.format_cell_reference(invalid[0])
            subject = tr(t"what is not a number ({cells}, first {first})")
            if not column.is_forced:  # `RowFilter` reports the row if the column is used
                skip = offer_role(tr("Skip the rows"), "note", column.row_numbers[invalid])
                add_note(tr(t"{subject} is kept as written"), {tr("Read as missing"): {"type": "number"}}, skip)
                self.partial_numbers[column.name], is_present = numbers, ~np.isnan(numbers)
                is_present[invalid] = True
                return convert_to_series(column.text).where(is_present)
            add_note(tr(t"{subject} is read as missing"))
        parts = (numbers[:50], numbers) if numbers.dtype.kind == "f" else ()
        if all((part == np.floor(part)).all() and (np.abs(part) < 2**53).all() for part in parts):
            numbers = numbers.astype(np.int64, copy=False)
        return np.require(numbers, requirements="W")


def _report_numbers(column: RawColumn, format: ColumnFormat, add_note: AddNote) -> None:
    if format.scale != 1:
        is_percent = (format.unit, format.scale) == ("%", 0.01)
        change = tr("50% is read as 0.5") if is_percent else tr(t"the values are multiplied by {format.scale:g}")
        add_note(change, {tr("Keep the numbers as written"): {"scale": 1}})
    elif format.unit:
        add_note(tr(t"the unit {quote_text(format.unit)} is dropped"))
    if column.plain:
        return
    if column.kind == "empty":
        add_note(tr("there are no values"), {})
    if column.dashes:
        dashes = format_quoted_list(sorted(column.dashes))
        if format.dash == "zero":
            add_note(tr(t"{dashes} is read as zero"), {tr("Read as missing"): {"dash": "missing"}})
        else:
            add_note(tr(t"{dashes} is read as missing"), {tr("Read as zero"): {"dash": "zero"}})
    if markers := set(column.markers) - set(column.dashes) - TEXT_MISSING_MARKERS:
        add_note(tr(t"{format_quoted_list(sorted(markers))} is read as missing"))
    if format.decimal and has_match(column.values, r"\d,\d|\d\.\d{3}" if format.decimal == "," else r"\d,\d"):
        form, other = "1.234,5" if format.decimal == "," else "1,234.5", OTHER_MARK[format.decimal]
        if column.find_invalid(other).size:
            add_note(tr(t"numbers have the form {form}"))
        else:
            undo = {tr("Swap the marks"): {"decimal": other}}
            add_note(tr(t"numbers could be read two ways, and are taken as {form}"), undo)
    if has_match(column.values, r"^[(△▲].*\d|\d-$"):
        add_note(tr("numbers such as (5), 5- or △5 are read as negative"))


def _convert_dates(column: RawColumn, format: ColumnFormat, add_note: AddNote) -> pd.Series | None:
    if len(column.dates) > 1:
        undo = {tr("The day is first"): {"day_first": True}, tr("The month is first"): {"day_first": False}}
        add_note(tr("the dates could have the day or the month first, so they stay as text"), undo)
    elif not column.dates and column.is_forced:
        raise InputError(tr(t"Column {quote_text(column.name)} has no dates. Set the order of dates, or another type."))
    if len(column.dates) != 1:
        return None
    (dates,) = column.dates.values()
    if column.cells.is_text and (lost_count := int(dates.isna().sum()) - column.text.null_count):
        add_note(tr(t"what is not a date ({format_count(lost_count, 'cell')}) is read as missing"))
    if format.day_first is not None:
        first = tr("day") if format.day_first else tr("month")
        add_note(tr(t"dates are read with the {first} first"))
    return dates


def _convert_words(column: RawColumn, format: ColumnFormat, add_note: AddNote) -> pd.Series:
    text = column.text
    if format.keep_markers and column.prior_format.keep_markers is None and not column.is_forced:
        add_note(tr("“NA” is kept as a code"), {tr("Read it as missing"): {"keep_markers": False}})
        text = replace_cells(text, TEXT_MISSING_MARKERS - {"NA"})
    elif not format.keep_markers and (text := replace_cells(text, TEXT_MISSING_MARKERS)) is not column.text:
        markers = format_quoted_list(sorted(pc.unique(column.text.filter(text.is_null()).drop_null()).to_pylist()))
        add_note(tr(t"{markers} is read as missing"), {tr("Keep as a value"): {"keep_markers": True}})
    if column.prior_format.type != "text":  # in scoring, a recipe matches new spellings with its fitted categories
        text, changes = merge_spellings(text)
        if changes:
            pairs = format_list([tr(t"{quote_text(old)} as {quote_text(new)}") for old, new in changes.items()], 3)
            add_note(tr(t"we read {pairs}"), {tr("Keep them apart"): {"type": "text"}})
    return convert_to_series(text)
