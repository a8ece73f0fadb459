"""An .xlsx writer that never writes a cell as a formula."""

import datetime
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rustpy_xlsxwriter import Format, write_worksheets

from bayes_core import limits
from bayes_core.data.tables.grid import TEXT
from bayes_core.errors import InputError
from bayes_core.i18n import quote_text, tr
from bayes_core.runtime.progress import Progress, silent

MAX_ROWS = 1_048_575  # excluding the header
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767

_BATCH_CELLS = 30_000
_MIN_DATE = datetime.datetime(1900, 3, 1)  # Excel's earlier dates are offset by a nonexistent 29 February
_MAX_EXACT_INTEGER = 10**15  # Excel keeps fifteen digits
_EPOCH = datetime.datetime(1899, 12, 30)
_DATE_FORMAT, _DATETIME_FORMAT, _TEXT_FORMAT = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "@"

# A mixed-type column, as equal-length arrays. Each cell is the first non-null value at its index.
type Layers = Sequence[pa.ChunkedArray]


@dataclass(frozen=True)
class Sheet:
    title: str
    names: Sequence[str]
    columns: Sequence[Layers]

    @property
    def row_count(self) -> int:
        return len(self.columns[0][0]) if self.columns else 0


def check_size(row_count: int, column_count: int) -> None:
    """Raise `InputError` if a sheet exceeds Excel's limits or `limits.WORKBOOK_CELLS`."""
    for amount, limit, unit in ((row_count, MAX_ROWS, tr("rows")), (column_count, MAX_COLUMNS, tr("columns"))):
        if amount > limit:
            message = tr(t"An Excel sheet holds {limit:,} {unit}, and there are {amount:,}. Use the CSV instead.")
            raise InputError(message)
    limits.WORKBOOK_CELLS.check(row_count * column_count, tr("The workbook"))


def split_by_type(values: np.ndarray) -> Layers:
    """Split an object array into one Arrow array per type. The last layer has every value as text."""
    arrow_types: dict[Any, pa.DataType] = {float: pa.float64(), int: pa.float64(), bool: pa.bool_()}
    arrow_types |= {datetime.date: pa.date32(), datetime.datetime: pa.timestamp("us")}
    present = set(map(type, values))
    layers = []
    for value_type in [value_type for value_type in arrow_types if value_type in present]:
        cells = [(float(cell) if value_type is int else cell) if type(cell) is value_type else None for cell in values]
        layers.append(pa.array(cells, arrow_types[value_type]))
    layers.append(pa.array([None if cell is None else str(cell) for cell in values], TEXT))
    return [pa.chunked_array([layer]) for layer in layers]


def write_workbook(sheets: Sequence[Sheet], progress: Progress = silent) -> bytes:
    """Return `sheets` as an .xlsx file."""
    for sheet in sheets:
        check_size(sheet.row_count, len(sheet.names))
        _check_lengths(sheet)
    # Compression holds about three copies of the file, and the writer aborts the process if allocation fails.
    byte_count = sum(layer.nbytes for sheet in sheets for layers in sheet.columns for layer in layers)
    limits.check_memory(4 * byte_count, tr("Use the CSV instead."))
    by_title = dict(zip(_sanitize_titles([sheet.title for sheet in sheets]), sheets, strict=True))
    formats = {title: list(map(_select_number_format, sheet.columns)) for title, sheet in by_title.items()}
    styles: Any = {key: [code and Format().set_num_format(code) for code in formats[key]] for key in formats}
    write_worksheets(
        [(title, _get_records(sheet, formats[title], progress)) for title, sheet in by_title.items()],
        output := io.BytesIO(),
        column_formats=styles,
        column_widths={key: list(map(_compute_width, s.names, s.columns, strict=True)) for key, s in by_title.items()},
        header_format=dict.fromkeys(by_title, Format().set_bold().set_num_format(_TEXT_FORMAT)),
        freeze_panes={"general": {"row": 1}},
        float_format="General",  # otherwise a number inherits the format of a date above it
        datetime_format=_DATETIME_FORMAT,
        inf_value="inf",
    )
    return output.getvalue()


def _check_lengths(sheet: Sheet) -> None:
    for name, layers in zip(sheet.names, sheet.columns, strict=True):
        # A code point is at most two UTF-16 units, so shorter cells need no count.
        texts = (layer for layer in layers if layer.type == TEXT)
        long_cells = (text.filter(pc.greater(pc.utf8_length(text), MAX_CELL_LENGTH // 2)) for text in texts)
        cells = [name, *(cell for part in long_cells for cell in part.to_pylist())]
        if (unit_count := max(len(cell.encode("utf-16-le")) // 2 for cell in cells)) > MAX_CELL_LENGTH:
            raise InputError(
                tr(
                    t"Column {quote_text(name)} has a cell of {unit_count:,} characters (an emoji counts as two), "
                    t"and Excel holds {MAX_CELL_LENGTH:,}. Use the CSV instead, which keeps it whole."
                )
            )


def _sanitize_titles(requested: Sequence[str]) -> list[str]:
    """Return titles that are valid in Excel: at most 31 characters, and unique ignoring case."""
    titles: list[str] = []
    for title in requested:
        base = _truncate_utf16(re.sub(r"[\[\]:*?/\\\s]+|[\x00-\x1f]", " ", title), 31).strip(" '") or "Sheet"
        candidates = [base, *(f"{_truncate_utf16(base, 25)} ({count})" for count in range(2, len(requested) + 2))]
        taken = {"history", *map(str.lower, titles)}
        titles.append(next(candidate for candidate in candidates if candidate.lower() not in taken))
    return titles


def _truncate_utf16(text: str, length: int) -> str:
    """Truncate `text` to `length` UTF-16 code units."""
    return text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore")


def _compute_width(name: str, layers: Layers) -> int:
    texts = [name, *(str(cell) for cell in layers[-1][:20].to_pylist() if not isinstance(cell, float))]
    return min(max(9, *(len(text.encode("gb18030", "replace")) for text in texts)) + 2, 50)  # CJK characters count as 2


class _IdentityKey(str):
    """A string compared by identity, so that duplicate column names are distinct keys of a row dictionary."""

    __eq__, __hash__ = object.__eq__, object.__hash__


def _select_number_format(layers: Layers) -> str | None:
    """Return the Excel format of a text or date column, or None for other columns."""
    typed_layers = [layer for layer in layers if layer.type != TEXT]
    if not typed_layers:
        return _TEXT_FORMAT
    if not all(_is_local_date(layer.type) for layer in typed_layers):
        return None
    has_times = any(pc.any(pc.not_equal(layer, pc.floor_temporal(layer, unit="day"))).as_py() for layer in typed_layers)
    return _DATETIME_FORMAT if has_times else _DATE_FORMAT


def _is_local_date(value_type: pa.DataType) -> bool:
    return bool(pa.types.is_date(value_type) or (pa.types.is_timestamp(value_type) and value_type.tz is None))


def _get_records(
    sheet: Sheet, formats: Sequence[str | None], progress: Progress
) -> pa.Table | Iterator[dict[str, Any]]:
    if not sheet.row_count:  # an empty iterator would write no header
        return pa.table([pa.array([], TEXT)] * len(sheet.names), list(sheet.names))
    return _iterate_rows(sheet, formats, progress)


def _iterate_rows(sheet: Sheet, formats: Sequence[str | None], progress: Progress) -> Iterator[dict[str, Any]]:
    names = list(map(_IdentityKey, sheet.names))
    batch_rows = _BATCH_CELLS // len(names)
    for start in range(0, sheet.row_count, batch_rows):
        progress(start / sheet.row_count, tr("Writing the workbook"))
        columns = [
            _merge_layers(layers, format, start, batch_rows)
            for layers, format in zip(sheet.columns, formats, strict=True)
        ]
        for cells in zip(*columns, strict=True):
            yield dict(zip(names, cells, strict=True))
    progress(1, tr("Packing the workbook"))


def _merge_layers(layers: Layers, format: str | None, start: int, count: int) -> list[Any]:
    values: list[Any] = []
    for layer in layers:
        cells = layer.slice(start, count).to_pylist()
        if layer.type not in (TEXT, pa.float64(), pa.bool_()):
            cells = [_convert_cell(cell, format) for cell in cells]
        values = [new if old is None else old for old, new in zip(values, cells, strict=True)] if values else cells
    return values


def _convert_cell(cell: Any, format: str | None) -> Any:
    """Return `cell` in a type that the writer accepts, or as text if Excel cannot store it exactly."""
    if cell is None or isinstance(cell, float):
        return cell
    if isinstance(cell, int) and abs(cell) < _MAX_EXACT_INTEGER:
        return float(cell)
    if type(cell) is datetime.date:
        cell = datetime.datetime.combine(cell, datetime.time())
    if not isinstance(cell, datetime.datetime):
        return str(cell)
    if cell.tzinfo is None and cell >= _MIN_DATE:
        if format:  # the writer would drop fractions of a second
            return (datetime.datetime.combine(cell.date(), cell.time()) - _EPOCH) / datetime.timedelta(days=1)
        if not cell.microsecond:
            return cell
    return str(cell).removesuffix(" 00:00:00")
