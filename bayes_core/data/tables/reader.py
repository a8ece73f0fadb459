"""The pipeline from a file's bytes to a typed table."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_core import limits
from bayes_core.data.columns import add_logarithms
from bayes_core.data.dataset import Source
from bayes_core.data.decoding import describe_encoding
from bayes_core.data.schema import ColumnFormat, Schema, offer_role
from bayes_core.data.tables.conversion import ColumnConverter
from bayes_core.data.tables.formats.detection import read_grid
from bayes_core.data.tables.grid import Grid, to_mask
from bayes_core.data.tables.inference import infer_schema
from bayes_core.data.tables.layout.roles import Layout, find_layout
from bayes_core.data.tables.options import ReadOptions, parse_options
from bayes_core.data.tables.raw_column import RawColumn
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_count, format_quoted_list, format_rows, tr
from bayes_core.runtime.progress import Progress, scale_progress, silent


def read_table(file: str | os.PathLike[str] | bytes, **options: Any) -> pd.DataFrame:
    """Read the table in a CSV, Excel, OpenDocument, Parquet, SPSS or Stata file.

    Parameters
    ----------
    file : str, path-like or bytes
        The path or the contents of the file. The format is detected from the contents.
    **options
        Overrides of automatic detection: the fields of `Options`, documented in docs/files.md.

    Returns
    -------
    DataFrame of shape (n_rows, n_columns)
        `attrs["notes"]` lists the skipped rows and reinterpreted values.

    Raises
    ------
    InputError
        If the file is unreadable, ambiguous or over a limit, or an option is invalid.
    """
    if isinstance(file, bytes | bytearray | memoryview):
        source = read_source(bytes(file), tr("The file"), **options)
    else:
        path = Path(file)
        limits.FILE_MEGABYTES.check(path.stat().st_size / 1e6, path.name)
        source = read_source(path.read_bytes(), path.name, **options)
    source.frame.attrs["notes"] = tuple(map(str, source.notes))
    return source.frame


def read_source(
    content: bytes, name: str, progress: Progress = silent, *, trained: Schema | None = None, **options: Any
) -> Source:
    """Read a table with its schema, notes and row numbers.

    Parameters
    ----------
    content : bytes
    name : str
        File name, for messages.
    progress : callable
    trained : Schema, optional
        The training schema, if the rows are to be scored.
    **options
        As in `read_table`.

    Returns
    -------
    Source
    """
    try:
        return _build_source(content, name, progress, trained or {}, options)
    except MemoryError as error:
        raise InputError(tr(t"There is not enough memory to read {name}. {limits.FILE_MEGABYTES.advice}")) from error
    finally:
        pa.default_memory_pool().release_unused()  # otherwise Arrow's pool retains memory that the fit needs


def read_layout(content: bytes, name: str, options: ReadOptions, progress: Progress) -> tuple[Grid, Layout]:
    """Return the untyped cells of a file, and the roles of its rows."""
    grid = read_grid(content, name, options, progress)
    return grid, find_layout(grid, name, options)


def _build_source(
    content: bytes, name: str, progress: Progress, trained: Schema, raw_options: dict[str, Any]
) -> Source:
    options = parse_options(raw_options)
    types = {column: format.type for column, format in trained.items() if format.type} | dict(options.types)
    layout_options = parse_options(raw_options | {"types": types})
    grid, layout = read_layout(content, name, layout_options, scale_progress(progress, 0, 0.7))
    if not (rows := layout.data_rows).size or not layout.names:
        remedy = Remedy.from_read_options(tr("Read the header as data"), header=0)
        raise InputError(tr(t"{name} has a header but no rows of data. Check that it was saved with its data."), remedy)
    header, encoding = ", ".join(layout.names.values()), grid.options.get("encoding")
    sample = header.encode(encoding, "replace") if encoding and not header.isascii() else grid.encoded_sample
    notes = [*grid.notes, *describe_encoding(sample, name, encoding), *layout.notes]
    notes += _check_row_lengths(grid, layout, name)
    if rows.size == 1 and not trained:
        notes.append(Note(tr(t"{name} has only one row of data."), is_warning=True))
    names = get_column_names(layout, options)
    if duplicates := [new for old, new in zip(layout.names.values(), names, strict=True) if new.startswith(f"{old} (")]:
        notes.append(tr(t"Repeated names are numbered: {format_quoted_list(duplicates, 3)}."))
    if absent := [column for column in (*options.types, *options.formats, *options.logs) if column not in names]:
        notes.append(tr(t"There is no column {format_quoted_list(absent)}."))

    progress(0.7, tr("Working out what each column holds"))
    columns, row_numbers = [], rows + 1
    for index, column in zip(layout.names, names, strict=True):
        trained_format = trained.get(column, ColumnFormat(day_first=options.day_first))
        overrides = options.get_overrides(column)
        overrides["missing"] = tuple(dict.fromkeys((*trained_format.missing, *overrides["missing"])))
        format = replace(trained_format, **overrides, log=trained_format.log or column in options.logs)
        columns.append(RawColumn(column, grid.get_cells(index, rows), row_numbers, format, "type" in overrides))
    schema = infer_schema(columns, options, trained, grid.options.get("separator"))
    progress(0.9, tr("Converting the columns"))
    converter = ColumnConverter()
    frame = pd.DataFrame({raw.name: converter.convert(raw, schema[raw.name]) for raw in columns}, copy=False)
    merged = raw_options | grid.options | layout.options
    effective = {key: value for key, value in merged.items() if value is not None}
    source = Source(name, frame, notes=(*notes, *converter.iterate_notes()), content=content, read_options=effective)
    source = replace(source, row_numbers=row_numbers, schema=schema, partial_numbers=converter.partial_numbers)
    return add_logarithms(replace(source, is_read_for_scoring=bool(trained)), is_strict=not trained)


def _check_row_lengths(grid: Grid, layout: Layout, name: str) -> Iterator[str]:
    """Raise `InputError` for a row with more cells than the header. Yield a note on rows with fewer."""
    rows, last = layout.data_rows, max(layout.names)
    if last >= layout.header_width:
        extra = range(layout.header_width, last + 1)
        long = rows[np.any([~grid.get_cells(column, rows).is_blank() for column in extra], axis=0)]
        raise InputError(
            tr(
                t"Row {long[0] + 1:,} of {name} has {len(grid.get_rows(long[:1])[0])} cells, but the table has "
                t"{format_count(layout.header_width, 'column')}. Put quotes around any value that holds the separator, "
                t"or choose another separator or header row."
            ),
            offer_role(tr(t"Skip {format_rows(long + 1)}"), "note", long + 1) if long.size < rows.size / 2 else None,
        )
    cells = grid.get_cells(last, rows) if "separator" in grid.options and last else None
    if cells and cells.values.null_count and not cells.is_blank().all():
        short = rows[to_mask(cells.values.is_null())]
        message = tr(t"Too few cells in {format_rows(short + 1)}: the last columns are read as missing there.")
        yield Note(message, offer_role(tr("Skip the rows"), "note", short + 1))


def get_column_names(layout: Layout, options: ReadOptions) -> list[str]:
    """Return the frame's unique column names, after applying `options.rename`."""
    header = [unicodedata.normalize("NFC", name) for name in layout.names.values()]
    names = deduplicate_names([name or f"Column {number}" for number, name in enumerate(header, 1)])
    targets = [options.rename[name] for name in names if name in options.rename]
    others = iter(deduplicate_names([name for name in names if name not in options.rename], taken=targets))
    return deduplicate_names([options.rename[name] if name in options.rename else next(others) for name in names])


def deduplicate_names(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Append a numeric suffix to each name that is repeated or in `taken`."""
    used, reserved = set(taken), set(names)
    suffix_counts: Counter[str] = Counter()
    distinct = []
    for name in names:
        candidate = name
        while candidate in used or (candidate != name and candidate in reserved):
            suffix_counts[name] += 1
            candidate = f"{name} ({suffix_counts[name] + 1})"
        used.add(candidate)
        distinct.append(candidate)
    return distinct
