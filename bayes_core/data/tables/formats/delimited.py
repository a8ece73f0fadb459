"""Delimited text. Python's `csv` parses the first rows, whose lengths vary most, and Arrow parses the rest."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayes_core import limits
from bayes_core.data.decoding import ENCODINGS, decode_text, detect_encoding, find_non_ascii_sample, is_utf8, wrap_bytes
from bayes_core.data.tables.formats.dialect import (
    NO_SEPARATOR,
    WIDE_COMMAS,
    detect_separator,
    normalize_quotes,
    read_records,
)
from bayes_core.data.tables.grid import TEXT, Grid
from bayes_core.data.tables.options import ONE_COLUMN, SEPARATORS, ReadOptions
from bayes_core.errors import InputError
from bayes_core.i18n import quote_text, tr
from bayes_core.runtime.progress import Progress, scale_progress

_BLOCK = 1 << 20
_FIRST_ROWS = 200


def read_delimited(content: bytes, name: str, options: ReadOptions, progress: Progress) -> Grid:
    encoding = options.encoding or detect_encoding(content)
    sample = b"" if encoding == "utf-8" else find_non_ascii_sample(content)
    content, notes = _convert_to_utf8(content, name, encoding)
    _check_row_count(content, name)
    separator = options.separator or detect_separator(_get_head(content).decode(errors="ignore"))
    detected = {"encoding": encoding, "separator": None if separator in WIDE_COMMAS else separator}
    if separator in WIDE_COMMAS:  # Arrow takes only ASCII
        content, separator = content.replace(separator.encode(), b","), ","
    delimiter = NO_SEPARATOR if separator == ONE_COLUMN else separator
    content, has_quotes = normalize_quotes(content, delimiter, name, scale_progress(progress, 0.1, 0.3))

    progress(0.3, tr("Reading the cells"))
    for head in (_get_head(content), content):  # a head with too few rows may end inside a cell
        reader = read_records(head.decode(errors="ignore"), delimiter, has_quotes)
        if len(rows := list(islice(reader, _FIRST_ROWS))) == _FIRST_ROWS and reader.line_num < head.count(b"\n"):
            break
    rest = pa.py_buffer(content)[sum(map(len, head.splitlines(keepends=True)[: reader.line_num])) :]
    if rows and re.match(r"sep=.?$", delimiter.join(rows[0]).rstrip(delimiter)):
        rows[0] = []
    width = max(Counter(filter(None, map(len, rows))).most_common(1), default=(1,))[0]
    limits.COLUMNS.check(max(map(len, rows), default=0), name)
    regular, ragged = _parse_rest(rest, delimiter, has_quotes, width)
    progress(0.9, tr("Reading the cells"))
    ragged = dict(enumerate(rows)) | {len(rows) + index: row for index, row in ragged.items()}

    label = SEPARATORS.get(separator, quote_text(separator))
    layout = tr(t"with {label} between cells") if len(separator) == 1 else tr("as one column")
    notes = (tr(t"Read as {ENCODINGS.get(str(encoding), encoding)} text, {layout}."), *notes)
    return Grid(_merge_rows(regular, ragged, name), notes, detected, encoded_sample=sample)


def _convert_to_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, Sequence[str]]:
    notes: Sequence[str] = ()
    if encoding != "utf-8" or not is_utf8(content):
        limits.check_memory(3 * len(content), limits.FILE_MEGABYTES.advice)
        text, notes = decode_text(content, name, encoding)
        content = text.encode(errors="replace")
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", content[:4096])) > 8 or content[:_BLOCK].count(b"\0") > _BLOCK / 4:
        raise InputError(tr(t"{name} is not a table, or is not {encoding} text. Save it as CSV in UTF-8."))
    if b"\r\r\n" in content[:_BLOCK]:  # line ends that Windows has translated twice
        content = content.replace(b"\r\r\n", b"\r\n")
    # Fixed-width exports pad with NUL.
    return content.replace(b"\0", b"").removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a"), notes


def _check_row_count(content: bytes, name: str) -> None:
    line_end = b"\n" if b"\n" in content[:_BLOCK] else b"\r"
    blocks = (np.frombuffer(content, np.uint8)[start : start + _BLOCK] for start in range(0, len(content), _BLOCK))
    if sum(np.count_nonzero(block == ord(line_end)) for block in blocks) > limits.ROWS.maximum:
        unquoted = pc.replace_substring_regex(wrap_bytes(content), '"[^"]*"', "")  # a quoted line break ends no row
        limits.ROWS.check(pc.count_substring(unquoted, line_end)[0].as_py() - 1, name)


def _get_head(content: bytes) -> bytes:
    return content[: content.find(b"\n", _BLOCK, 8 * _BLOCK) + 1 or 8 * _BLOCK]


def _parse_rest(
    data: pa.Buffer, delimiter: str, has_quotes: bool, width: int
) -> tuple[list[pa.ChunkedArray], dict[int, list[str]]]:
    """Return the columns of the rows that have `width` cells, and the other rows by index."""
    ragged: dict[int, list[str]] = {}
    if not data.size:
        return [pa.chunked_array([], TEXT)], ragged
    head = data[:_BLOCK].to_pybytes()
    cell_count = (head.count(delimiter.encode()) + head.count(b"\n")) * data.size / len(head)
    limits.check_memory(24 * cell_count + 2 * data.size, limits.FILE_MEGABYTES.advice)

    def collect_ragged_row(row: Any) -> str:
        ragged[row.number - 1] = next(read_records(row.text, delimiter, has_quotes), [])
        return "skip"

    def parse_blocks(block_size: int, use_threads: bool) -> list[pa.ChunkedArray]:
        ragged.clear()
        types = dict.fromkeys(map(str, range(width)), TEXT)
        return pyarrow.csv.read_csv(
            data,
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=use_threads, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if use_threads else collect_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        ).columns

    block_size = max(_BLOCK, 8192 * width)
    # With threads, Arrow cannot tell the number of a ragged row. Either way, a row must fit in a block.
    for use_threads in (True, False) if data.size > 4 * block_size else (False,):
        with suppress(pa.ArrowInvalid):
            return parse_blocks(block_size, use_threads), ragged
    return parse_blocks(data.size + 1, False), ragged


def _merge_rows(regular: list[pa.ChunkedArray], others: dict[int, list[str]], name: str) -> list[pa.ChunkedArray]:
    """Return the columns of all rows, given Arrow's and the `others` by their index in the file."""
    indices, regular_count = np.fromiter(others, int), len(regular[0])
    width = max([len(regular), *map(len, others.values())])
    limits.COLUMNS.check(width, name)
    limits.check_memory(16 * width * len(others), limits.FILE_MEGABYTES.advice)
    leading = int((indices == np.arange(indices.size)).sum())
    order = None
    if (indices[leading:] < leading + regular_count).any():
        regular_indices = np.delete(np.arange(regular_count + indices.size), indices)
        order = np.argsort(np.concatenate([indices[:leading], regular_indices, indices[leading:]]))
    columns, nulls = [], pa.chunked_array([pa.nulls(regular_count, TEXT)])
    for column, cells in zip_longest(regular, zip_longest(*others.values())):
        added = pa.array(cells or [None] * indices.size, TEXT)
        merged = pa.chunked_array([added[:leading], *(nulls if column is None else column).chunks, added[leading:]])
        columns.append(merged if order is None else merged.take(order))
    return columns
