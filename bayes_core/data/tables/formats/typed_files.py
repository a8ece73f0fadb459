"""Parquet, SPSS and Stata files, whose columns already have names and types."""

import io

import pyarrow as pa
import pyarrow.parquet

from bayes_core import limits
from bayes_core.data.schema import offer_format
from bayes_core.data.tables.grid import TEXT, Grid
from bayes_core.data.tables.options import ReadOptions
from bayes_core.errors import InputError, Note
from bayes_core.i18n import format_list, format_quoted_list, quote_text, tr


def read_parquet(content: bytes, name: str) -> Grid:
    try:
        # Text is first read as a dictionary, so that its decoded size is known before it is allocated.
        metadata = pyarrow.parquet.read_metadata(pa.BufferReader(content))
        declared = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        _check_size(metadata.num_rows, metadata.num_columns, declared, name)
        paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), metadata=metadata, read_dictionary=paths)
        table = file.read(use_threads=False)
        _check_size(table.num_rows, table.num_columns, sum(map(_estimate_decoded_bytes, table.columns)), name)
        columns = [_normalize_type(column) for column in table.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(tr(t"{name} is a damaged or unfinished Parquet file. Save it again.")) from error
    names = ["index" if column.startswith("__index_level_") else column for column in table.column_names]
    return Grid(columns, (tr("Read as Parquet."),), names=names)


def read_statistics_file(content: bytes, name: str, options: ReadOptions) -> Grid:
    """Read SPSS or Stata. A fully labelled column becomes its labels, unless `options` set its type to number."""
    import pyreadstat

    program, read = ("SPSS", pyreadstat.read_sav) if content.startswith(b"$FL") else ("Stata", pyreadstat.read_dta)
    try:
        _, metadata = read(io.BytesIO(content), metadataonly=True, user_missing=True, encoding=options.encoding)
        _check_size(metadata.number_rows or 0, column_count := metadata.number_columns or 1, 0, name)
        row_limit = min(limits.ROWS.maximum, limits.UNPACKED_MEGABYTES.maximum * 10**6 // (8 * column_count))
        frame, _ = read(io.BytesIO(content), row_limit=row_limit + 1, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(tr(t"{name} is a damaged {program} file, or has another encoding. Save it again.")) from error
    _check_size(len(frame), column_count, 0, name)  # a file need not declare its row count
    notes, labelled = [tr(t"Read as {program}.")], []
    if metadata.missing_ranges:
        notes.append(tr(t"The file declares missing values in {format_quoted_list(metadata.missing_ranges)}."))
    for column, labels in metadata.variable_value_labels.items():
        used, overrides = frame[column].dropna().unique(), options.get_overrides(options.rename.get(column, column))
        used_labels = {value: labels[value] for value in sorted(used) if value in labels}
        if len(used_labels) == len(used) and overrides.get("type") != "number":
            frame[column] = frame[column].map(used_labels).astype("str")
            labelled.append(column)
        elif 0 < len(used_labels) < len(used) and frame[column].dtype.kind in "if":
            meanings = format_list([tr(t"{value:g} is {quote_text(label)}") for value, label in used_labels.items()])
            codes = [f"{value:.15g}" for value in used_labels]
            remedy = offer_format(tr("Read those as missing"), column, missing=codes)
            message = tr(t"{quote_text(column)} is read as numbers. Only some have labels: {meanings}.")
            notes.append(Note(message, remedy))
    if labelled:
        remedy = offer_format(tr("Use the numbers"), *labelled, type="number")
        notes.append(Note(tr(t"Value labels replace the codes in {format_quoted_list(labelled)}."), remedy))
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return Grid(list(map(_normalize_type, table.columns)), tuple(notes), names=table.column_names)


def _check_size(row_count: int, column_count: int, byte_count: float, name: str) -> None:
    limits.ROWS.check(row_count, name)
    limits.COLUMNS.check(column_count, name)
    size = max(byte_count, 8 * row_count * column_count)
    limits.UNPACKED_MEGABYTES.check(size / 1e6, name)
    limits.check_memory(2 * size, tr("Remove the columns that you do not need, or use fewer rows."))


def _estimate_decoded_bytes(column: pa.ChunkedArray) -> float:
    if not pa.types.is_dictionary(column.type):
        return column.nbytes
    return sum(len(chunk) * chunk.dictionary.nbytes / max(len(chunk.dictionary), 1) for chunk in column.chunks)


def _normalize_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Keep numeric, boolean and date columns, and convert all others to text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(TEXT if pa.types.is_string(column.type.value_type) else column.type.value_type)
    arrow_type = column.type
    if pa.types.is_float16(arrow_type):
        return column.cast(pa.float32())
    if pa.types.is_decimal(arrow_type) and arrow_type.scale > 0:  # as text, 1.250 would be ambiguous
        return column.cast(TEXT).cast(pa.float64())
    if pa.types.is_duration(arrow_type):  # a cast would give a bare count, in whichever unit the file has
        return pa.chunked_array([pa.array(column.to_pandas().astype("str"), TEXT)])
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_date, pa.types.is_timestamp)
    if any(check(arrow_type) for check in checks):
        return column
    try:
        return column.cast(TEXT)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # lists, records and bytes
        return pa.chunked_array([pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], TEXT)])
