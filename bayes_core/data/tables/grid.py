"""A file's cells, before its rows have roles and its columns have types."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()  # pandas' string storage, so conversion needs no copy
_UNIFORM_TYPES = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: TEXT, datetime.date: pa.date32()}

type Merge = tuple[tuple[int, int], tuple[int, int]]  # zero-based (row, column) of the first and last cells


@dataclass(frozen=True)
class Cells:
    """Part of one column, as text or in the type that the file gives it."""

    values: pa.ChunkedArray
    mixed: np.ndarray | None = None  # a workbook's own values, where they are of several types and `values` is text

    @property
    def is_text(self) -> bool:
        return self.values.type == TEXT

    @property
    def text(self) -> pa.ChunkedArray:
        return self.values.cast(TEXT)

    def is_blank(self) -> np.ndarray:
        if not self.is_text:
            return to_mask(self.values.is_null())
        return to_mask(pc.or_(pc.equal(self.values, ""), pc.utf8_is_space(self.values)).fill_null(True))


@dataclass(frozen=True)
class Grid:
    """Every row of the file. A cell is null where a line of text ends before it."""

    columns: Sequence[pa.ChunkedArray | np.ndarray]  # a workbook's are arrays of Python objects
    notes: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # detected reading options
    names: Sequence[str] | None = None  # column names, if the format stores them as metadata
    merges: Sequence[Merge] = ()
    sheets: Sequence[str] = ()
    encoded_sample: bytes = b""  # a non-ASCII line, for verifying a legacy encoding

    @property
    def row_count(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def get_cells(self, column: int, rows: np.ndarray) -> Cells:
        """Return the cells of `column` at the ascending indices `rows`."""
        values = self.columns[column]
        if isinstance(values, np.ndarray):
            return _convert_objects(values[rows])
        first, last = (int(rows[0]), int(rows[-1])) if rows.size else (0, -1)
        span = values[first : last + 1]  # `take` would first copy every chunk into one
        return Cells(span if len(span) == rows.size else span.take(rows - first))

    def get_rows(self, rows: np.ndarray, column_count: int | None = None) -> list[list[str]]:
        """Return a few rows as stripped text, each as long as its line."""
        columns = [self.get_cells(index, rows).text.to_pylist() for index in range(len(self.columns))[:column_count]]
        if "separator" in self.options:
            return [[cell.strip() for cell in row if cell is not None] for row in zip(*columns, strict=True)]
        return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def _convert_objects(values: np.ndarray) -> Cells:
    kinds = set(map(type, values)) - {type(None)} or {str}
    if kinds == {int, float}:
        return Cells(pa.chunked_array([pa.array([cell and float(cell) for cell in values], pa.float64())]))
    if len(kinds) == 1 and (uniform := _UNIFORM_TYPES.get(kinds.pop())):
        return Cells(pa.chunked_array([pa.array(values, uniform)]))
    return Cells(pa.chunked_array([pa.array(list(map(_format_object, values)), TEXT)]), values)


def _format_object(cell: Any) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return None if cell is None else str(cell).upper() if isinstance(cell, bool) else str(cell)


def to_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Convert Arrow booleans to a NumPy mask, with null as False."""
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def match_cells(text: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return to_mask(pc.match_substring_regex(text, pattern))


def has_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def sample_cells(values: pa.ChunkedArray, count: int = 100) -> list[Any]:
    """Return the cells that are not null among the first, middle and last `count`."""
    starts = (0, (len(values) - count) // 2, len(values) - count)
    parts = [values] if len(values) <= 3 * count else [values.slice(start, count) for start in starts]
    return [cell for part in parts for cell in part.to_pylist() if cell is not None]


def replace_cells(text: pa.ChunkedArray, targets: Iterable[str], value: str | None = None) -> pa.ChunkedArray:
    is_match = pc.is_in(text, pa.array(list(targets), TEXT))
    return pc.if_else(is_match, pa.scalar(value, TEXT), text) if pc.any(is_match).as_py() else text
