"""The cells of an Excel or OpenDocument sheet.

Calamine allocates every cell up to the farthest value, and aborts the process if allocation fails, so each sheet's
size is checked before it is loaded.
"""

import io
import re
from itertools import islice
from typing import Any
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from bayes_core import limits
from bayes_core.data.tables.formats.sheet_metadata import (
    SheetMetadata,
    count_xls_cells,
    scan_ods,
    scan_xls,
    scan_xlsb,
    scan_xlsx,
)
from bayes_core.data.tables.grid import Grid
from bayes_core.errors import Cancelled, InputError, Note, Remedy
from bayes_core.i18n import format_quoted_list, quote_text, tr
from bayes_core.runtime.progress import Progress, scale_progress

_AREA_ADVICE = tr("Delete any stray cell far below or to the right of the table, or save the sheet as CSV.")
_BYTES_PER_CELL = 120  # calamine's own copy, a Python object, and the pointers to it
_ZERO_PADDED = re.compile(r'0{3,}(?:[\\"]?[- ]"?0+)*')
_MAIN_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


def detect_workbook(content: bytes) -> str | None:
    """Return "xls", "xlsx", "xlsb" or "ods", if it is one."""
    paths = ZipFile(io.BytesIO(content)).namelist() if content.startswith(b"PK\x03\x04") else ()
    kinds = (_MAIN_PARTS.get(path.lower().replace("\\", "/")) for path in paths)
    return "xls" if content.startswith(b"\xd0\xcf\x11\xe0") else next(filter(None, kinds), None)


def read_sheet(content: bytes, name: str, sheet_name: str | None, progress: Progress) -> Grid:
    try:
        names, sheet, metadata = _load_sheet(content, name, sheet_name, scale_progress(progress, 0, 0.5))
    except InputError, Cancelled, MemoryError, KeyboardInterrupt:
        raise
    except BaseException as error:  # four libraries can fail on damage, and a Rust panic is no Exception
        if "limit exceeded" in str(error):
            raise InputError(tr(t"The cells of {name} are spread over too large an area. {_AREA_ADVICE}")) from error
        message = tr(t"{name} is damaged, protected or not a workbook. Save it again, as .xlsx or CSV.")
        raise InputError(message) from error
    cells = np.full((metadata.height, metadata.width), None, dtype=object, order="F")
    rows, start = sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else iter(()), 0
    while batch := list(islice(rows, 100_000 // max(sheet.width, 1))):
        progress(0.5 + 0.5 * start / metadata.height, tr("Reading the cells"))
        cells[start : (start := start + len(batch)), -sheet.width :] = batch  # calamine omits empty leading columns
    formats = {column: re.sub(r'[\\"]', "", code) for column, code in metadata.formats if _ZERO_PADDED.fullmatch(code)}
    for column, values in enumerate(cells.T):
        if column in formats or CellError in set(map(type, values)):
            values[:] = [_format_cell(value, formats.get(column)) for value in values]
    for (top, left), (bottom, right) in metadata.merges:
        if left == right and top < metadata.height and left < metadata.width:  # wider ones are titles or groups
            cells[top : bottom + 1, left] = cells[top, left]
    note = tr(t"Read sheet {quote_text(sheet.name)}.")
    if others := [other for other in names if other != sheet.name]:
        remedies = [Remedy.from_read_options(tr(t"Read {quote_text(other)}"), sheet=other) for other in others[:8]]
        note = Note(tr(t"{note} The workbook also has {format_quoted_list(others)}."), *remedies)
    return Grid(list(cells.T), (note,), {"sheet": sheet.name}, merges=metadata.merges, sheets=names)


def _load_sheet(
    content: bytes, name: str, sheet_name: str | None, progress: Progress
) -> tuple[list[str], CalamineSheet, SheetMetadata]:
    """Load the sheet `sheet_name`, or else the first that contains a table, or else the largest."""
    kind, ods = detect_workbook(content), {}
    if kind == "xls":  # its sheets are all loaded at once, as those of an ODS file are
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise InputError(tr(t"{name} is protected by a password. Save a copy without one."))
        limits.check_memory(_BYTES_PER_CELL * count_xls_cells(content), _AREA_ADVICE)
    else:
        archive = ZipFile(io.BytesIO(content))
        sizes = [member.file_size for member in archive.infolist()]
        limits.UNPACKED_MEGABYTES.check(sum(sizes) / 1e6, name)
        limits.check_memory(3 * max(sizes), tr("Save the sheet as CSV or Parquet."))
        ods = scan_ods(archive, progress) if kind == "ods" else {}
    area = sum(_check_size(metadata, title, name) for title, metadata in ods.items())
    limits.check_memory(_BYTES_PER_CELL * area, _AREA_ADVICE)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {entry.name: entry.visible for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet}
    if sheet_name is not None and sheet_name not in sheets:
        raise InputError(tr(t"{name} has no sheet {quote_text(sheet_name)}. It has {format_quoted_list(sheets)}."))
    visible = [title for title in sheets if sheets[title] == SheetVisibleEnum.Visible]
    loaded = []
    for title in [sheet_name] if sheet_name is not None else visible or sheets:
        if kind in ("xlsx", "xlsb"):
            metadata = scan_xlsx(archive, title, progress) if kind == "xlsx" else scan_xlsb(archive, title)
        else:
            metadata = ods[title] if ods else scan_xls(content, title)
        _check_size(metadata, title, name)
        progress(1, tr("Loading the sheet"))
        sheet = book.get_sheet_by_name(title, load_merged_cells=not ods)
        metadata.height, metadata.width = (last + 1 for last in sheet.end or (-1, -1))
        metadata.merges = metadata.merges if ods else sheet.merged_cell_ranges
        loaded.append((_check_size(metadata, title, name), sheet, metadata))
        numeric = (any(isinstance(cell, int | float) for cell in row) for row in sheet.to_python(nrows=100))
        if sheet.height > 100 or (sheet.height >= 10 and sum(numeric) > sheet.height / 2):
            return list(sheets), sheet, metadata
    return list(sheets), *max(loaded, key=lambda candidate: candidate[0])[1:]


def _check_size(metadata: SheetMetadata, title: str, name: str) -> int:
    """Return the area of a sheet that is within the limits."""
    subject, area = tr(t"Sheet {quote_text(title)} of {name}"), metadata.height * metadata.width
    if metadata.filled_count and area > max(5_000_000, 200 * metadata.filled_count):
        from openpyxl.utils import get_column_letter

        corner = f"{get_column_letter(metadata.width)}{metadata.height}"
        raise InputError(tr(t"{subject} is nearly empty, yet its values reach as far as {corner}. {_AREA_ADVICE}"))
    limits.ROWS.check(metadata.height - 1, subject)
    limits.COLUMNS.check(metadata.width, subject)
    limits.check_memory(_BYTES_PER_CELL * area, _AREA_ADVICE)
    return area


def _format_cell(value: Any, code: str | None) -> Any:
    """Return an error as its text, and a whole number as the sheet shows it: 123 in the format 00000 is 00123."""
    if not code or type(value) not in (int, float) or value < 0 or value % 1:
        return value.value if isinstance(value, CellError) else value
    digits = f"{value:0{code.count('0')}.0f}"
    return digits[: -code.count("0")] + code.replace("0", "{}").format(*digits[-code.count("0") :])
