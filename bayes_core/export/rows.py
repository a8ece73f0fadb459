"""Export of the source's original rows, with a model's results appended to each."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core.data.cell_patterns import NUMBER
from bayes_core.data.columns import describe_columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.tables.grid import TEXT, Cells, match_cells
from bayes_core.data.tables.layout.roles import DATA, TOTAL
from bayes_core.data.tables.numbers import normalize_characters
from bayes_core.data.tables.options import parse_options
from bayes_core.data.tables.reader import deduplicate_names, get_column_names, read_layout
from bayes_core.export.workbook import Layers, Sheet, check_size, split_by_type, write_workbook
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress, scale_progress, silent

REASON_COLUMN = "Left out because"
_BATCH_CELLS = 500_000
_FORMULA_START = r"^[-=+@\t\r＝＋－＠]"
_BARE_NUMBER = r"^\s*[-+]?[\d., \x{a0}\x{202f}']+([eE][-+]?\d+)?\s*$"


@dataclass(frozen=True)
class _OriginalRows:
    """The source's unparsed cells, including totals and the rows that the user skipped."""

    names: list[str]
    frame_names: list[str]
    columns: list[Cells]
    roles: np.ndarray

    @property
    def data_rows(self) -> np.ndarray:
        return np.flatnonzero(self.roles == DATA)


def rows_csv(dataset: Dataset, results: pd.DataFrame, progress: Progress = silent) -> bytes:
    """Write the source's rows and their results as CSV.

    Parameters
    ----------
    dataset : Dataset
    results : DataFrame of shape (n_rows, n_results)
        One row per row of `dataset.X`, as from an estimator's `row_results`.
    progress : callable

    Returns
    -------
    bytes
        UTF-8 with a BOM. Rows without results have a reason in the column `REASON`.
    """
    original = _read_original(dataset.source, scale_progress(progress, 0, 0.3))
    result_columns = _build_result_columns(dataset, results, original)
    columns = [*(cells.values for cells in original.columns), *result_columns.values()]
    return _write_csv([*original.names, *result_columns], columns, scale_progress(progress, 0.3, 1))


def build_rows_workbook(
    dataset: Dataset, results: pd.DataFrame, tables: Mapping[str, pd.DataFrame], progress: Progress = silent
) -> bytes:
    """Write the source's rows and their results to the first sheet of a workbook.

    Parameters
    ----------
    dataset : Dataset
    results : DataFrame of shape (n_rows, n_results)
        One row per row of `dataset.X`, as from an estimator's `row_results`.
    tables : mapping of str to DataFrame
        Additional sheets, by title.
    progress : callable

    Returns
    -------
    bytes
        An .xlsx file.
    """
    source = dataset.source
    check_size(len(source.frame), source.frame.shape[1] + results.shape[1])
    original = _read_original(source, scale_progress(progress, 0, 0.1))
    result_columns = _build_result_columns(dataset, results, original)
    columns = [*_iterate_workbook_columns(source, original), *([column] for column in result_columns.values())]
    sheets = [Sheet("Rows", [*original.names, *result_columns], columns)]
    for title, table in tables.items():
        names, values = _convert_frame(table)
        sheets.append(Sheet(title, names, [[column] for column in values]))
    return write_workbook(sheets, scale_progress(progress, 0.1, 1))


def _read_original(source: Source, progress: Progress) -> _OriginalRows:
    if source.content is None or source.row_numbers is None:
        names, columns = _convert_frame(source.frame)
        return _OriginalRows(names, names, list(map(Cells, columns)), np.full(len(source.frame), DATA))
    options = parse_options(source.read_options)
    grid, layout = read_layout(source.content, source.name, options, progress)
    is_exported = np.isin(layout.roles, (DATA, TOTAL))
    is_exported[[number - 1 for number, role in options.rows.items() if role == "note"]] = True
    rows = np.flatnonzero(is_exported)
    cells = [grid.get_cells(column, rows) for column in layout.names]
    return _OriginalRows(list(layout.names.values()), get_column_names(layout, options), cells, layout.roles[rows])


def _build_result_columns(
    dataset: Dataset, results: pd.DataFrame, original: _OriginalRows
) -> dict[str, pa.ChunkedArray]:
    """Return `results` aligned with the original rows, and a `REASON` column if any row has no result."""
    if len(results) != len(dataset.rows):
        raise ValueError(f"results has {len(results)} rows, but dataset.X has {len(dataset.rows)}.")
    result_indices, data_rows = np.full(original.roles.size, -1), original.data_rows
    result_indices[data_rows[dataset.rows]] = np.arange(len(results))
    names, columns = _convert_frame(results.reset_index(drop=True))
    columns = [column.take(pa.array(result_indices, mask=result_indices < 0)) for column in columns]
    if (result_indices < 0).any():
        reasons = [tr("It was not used"), tr("It sums up other rows"), *dataset.excluded_rows]
        reason_indices = (original.roles == TOTAL).astype(int)
        for code, rows in enumerate(dataset.excluded_rows.values(), 2):
            reason_indices[data_rows[rows]] = code
        names.append(REASON_COLUMN)
        indices = pa.array(reason_indices, mask=result_indices >= 0)
        columns.append(pa.chunked_array([pa.array(reasons, TEXT).take(indices)]))
    return dict(zip(deduplicate_names(names, taken=original.names), columns, strict=True))


def _convert_frame(table: pd.DataFrame) -> tuple[list[str], list[pa.ChunkedArray]]:
    """Return the names and Arrow columns of `table`, including its index if that is named or not integer."""
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index(names=[name or "" for name in table.index.names], allow_duplicates=True)
    columns = []
    for _, series in table.items():
        if isinstance(series.dtype, pd.CategoricalDtype) or series.dtype.kind in "Om":
            series = series.astype("str")
        column = pa.table({"values": series})["values"]
        columns.append(column.cast(TEXT) if pa.types.is_string(column.type) else column)
    return [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in table], columns


def _iterate_workbook_columns(source: Source, original: _OriginalRows) -> Iterator[Layers]:
    """Yield typed columns. Workbook cells keep their types; plain numbers in text files become numbers, except IDs."""
    for name, cells in zip(original.frame_names, original.columns, strict=True):
        values = source.partial_numbers.get(name, source.frame.get(name))
        is_unscaled = "encoding" in source.read_options and source.schema[name].scale == 1
        if cells.mixed is not None:
            yield split_by_type(cells.mixed)
        elif is_unscaled and values.dtype.kind in "if" and describe_columns(source)[name].kind != "id":
            numbers = np.full(original.roles.size, np.nan)
            numbers[original.data_rows] = values
            is_bare = match_cells(cells.values, _BARE_NUMBER) & np.isfinite(numbers)
            text = pc.if_else(pa.array(is_bare), None, cells.values)
            yield [pa.chunked_array([pa.array(numbers, mask=~is_bare)]), text]
        else:
            yield [cells.values]


def _write_csv(names: Sequence[str], columns: Sequence[pa.ChunkedArray], progress: Progress) -> bytes:
    chunks = [codecs.BOM_UTF8, ",".join(_format_csv_fields(pa.array(names, TEXT)).to_pylist()).encode(), b"\r\n"]
    row_count, batch_rows = len(columns[0]), max(_BATCH_CELLS // len(columns), 1_000)
    for start in range(0, row_count, batch_rows):
        progress(start / row_count, tr("Writing the CSV"))
        fields = [_format_csv_fields(column.slice(start, batch_rows).combine_chunks()) for column in columns]
        chunks.append(_get_bytes(_concatenate(pc.binary_join_element_wise(*fields, pa.scalar(",", TEXT)), "\r\n")))
    return b"".join(chunks)


def _format_csv_fields(values: pa.Array) -> pa.Array:
    """Return quoted CSV fields, with an apostrophe before any that a spreadsheet would evaluate as a formula."""
    text = values.cast(TEXT).fill_null("")
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(text, r"\.0+(Z|[-+]\d+)?$", r"\1")
    if pa.types.is_boolean(values.type):
        return pc.ascii_upper(text)
    if values.type != TEXT:
        return text
    is_formula = match_cells(text, _FORMULA_START)
    if is_formula.any():
        is_formula[is_formula] = ~match_cells(normalize_characters(text.filter(is_formula)), NUMBER)
        text = pc.if_else(is_formula, _concatenate("'", text), text)
    # Semicolons and tabs are quoted too, because Excel splits on them in some locales.
    needs_quotes = pc.match_substring_regex(text, '[",;\t\r\n]')
    if pc.any(needs_quotes).as_py():
        text = pc.if_else(needs_quotes, _concatenate('"', pc.replace_substring(text, '"', '""'), '"'), text)
    return text


def _concatenate(*parts: str | pa.Array) -> pa.Array:
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*texts)


def _get_bytes(text: pa.Array) -> bytes:
    """Return the concatenated UTF-8 cells of `text`, which must have no nulls."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int64)
    return bytes(data[ends[text.offset] : ends[text.offset + len(text)]].to_pybytes())
