"""Inference of column formats. An ambiguity that changes the values raises `InputError`."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core.data.schema import ColumnFormat, Schema, offer_format
from bayes_core.data.tables.grid import TEXT, has_match, sample_cells
from bayes_core.data.tables.numbers import OTHER_MARK
from bayes_core.data.tables.options import ReadOptions
from bayes_core.data.tables.raw_column import RawColumn
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import quote_text, tr

_MIN_THREADED_ROWS = 100_000
_EAST_ASIAN = re.compile("[぀-鿿가-힯]")
_PREFIXES = {"k": 1e3, "": 1.0, "d": 1e-1, "c": 1e-2, "m": 1e-3, "µ": 1e-6, "mc": 1e-6, "n": 1e-9}


def infer_schema(columns: Sequence[RawColumn], options: ReadOptions, trained: Schema, separator: str | None) -> Schema:
    """Return the format of each of `columns`. `trained` is the training schema when scoring, and otherwise empty."""
    if len(columns[0].row_numbers) > _MIN_THREADED_ROWS:  # Arrow parses numbers without the GIL
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(attrgetter("plain"), columns))
    types = {column.name: column.prior_format.type or _infer_type(column, separator) for column in columns}
    numeric = [(column, column.parsed.inferred_mark) for column in columns if types[column.name] == "number"]
    # The separator, the header's script and each fully valid column are equal evidence for the decimal mark.
    marks = {mark for column, mark in numeric if mark and not column.find_invalid(mark).size}
    marks |= {"."} if separator == "," or any(_EAST_ASIAN.search(column.name) for column in columns) else set()
    schema = {}
    for column in columns:
        try:
            format = _infer_format(column, types[column.name], marks, options, trained.get(column.name))
        except InputError:
            if not trained or column.name in trained:
                raise
            format = replace(column.prior_format, type="text")  # ambiguity in an unused column is not an error
        schema[column.name] = format
    return schema


def _infer_format(
    column: RawColumn, type: str, file_marks: set[Any], options: ReadOptions, trained: ColumnFormat | None
) -> ColumnFormat:
    prior, overrides = replace(column.prior_format, type=type), options.get_overrides(column.name)
    if type == "number":
        decimal = _infer_decimal(column, file_marks, overrides.get("decimal"), options.decimal, trained)
        dash = prior.dash or _infer_dash(column, decimal, options.dash, trained is not None)
        scale = overrides.get("scale") or _infer_scale(column, trained)
        return replace(prior, decimal=decimal, dash=dash, unit=column.parsed.unit, scale=scale)
    if type == "date":
        return replace(prior, day_first=next(iter(column.dates))) if len(column.dates) == 1 else prior
    if prior.keep_markers is None and ((column.is_forced and type == "text") or _has_na_as_code(column)):
        return replace(prior, keep_markers=True)
    return prior


def _infer_type(column: RawColumn, separator: str | None) -> str:
    if column.kind == "date":
        return "date" if column.dates else "text"
    if column.kind == "flag":
        is_flag = pc.is_in(pc.utf8_lower(column.values.drop_null()), pa.array(["true", "false"], TEXT))
        return "flag" if pc.all(is_flag).as_py() is not False else "text"
    if column.kind != "number":
        return "number" if column.kind == "empty" else "text"
    if column.has_codes or column.has_lists(separator):
        return "text"
    if not (invalid := column.find_invalid(column.parsed.inferred_mark)).size:
        return "number"
    # A few words among numbers are errors, but a letter among small integers (chromosome X) is a category code.
    words, numbers = column.values.take(invalid), column.parsed.get_values()
    are_codes = np.isin(np.nan_to_num(numbers), range(100)).all() and not has_match(words, "[^A-Z]|...")
    return "text" if are_codes or invalid.size >= 0.2 * (len(numbers) - column.values.null_count) + 1 else "number"


def _infer_decimal(
    column: RawColumn, file_marks: set[Any], override: str | None, default: str | None, trained: ColumnFormat | None
) -> str | None:
    parsed, expected = column.parsed, trained and trained.decimal
    mark, ambiguous = parsed.inferred_mark, parsed.find_ambiguous()
    if override or not ambiguous.size:
        file_mark = next(iter(file_marks)) if len(file_marks) == 1 else None
        return override or mark or default or expected or file_mark
    if default:
        return default
    marks = ({mark} if mark else file_marks) | ({expected} if expected else set())
    if mark and ambiguous.size > 2 and len(file_marks) > 1 and column.find_invalid(OTHER_MARK[mark]).size == 1:
        marks = file_marks  # one cell, perhaps mistyped, against the rest of the file
    if len(marks) == 1:
        return str(next(iter(marks)))
    index = int(ambiguous[0])
    values = {key: f"{numbers[index]:.15g}" for key, numbers in parsed.by_mark.items()}
    reason = tr("the file does not settle it")
    reason = tr("this file suggests another decimal mark than training did") if expected else reason
    cell = quote_text(column.text[index].as_py())
    message = tr(
        t"Column {quote_text(column.name)}, row {column.row_numbers[index]:,}: {cell} could mean {values['.']} or "
        t"{values[',']}, and {reason}. Set the decimal mark (option “decimal”)."
    )
    remedies = [Remedy.from_read_options(tr(t"It means {value}"), decimal=key) for key, value in values.items()]
    raise InputError(message, *remedies)


def _infer_dash(column: RawColumn, decimal: str | None, default: str | None, is_scoring: bool) -> str | None:
    if not column.dashes or (default and is_scoring):
        return default
    numbers = column.parsed.by_mark[decimal or "."]
    numbers = numbers[np.isfinite(numbers)]
    are_counts = numbers.size and (numbers % 1 == 0).all() and 0 < numbers.min() <= max(numbers.max() / 2, 10)
    if is_scoring or default or not are_counts:
        return default if default and are_counts else "missing"
    example = column.format_cell_reference(pc.index(column.text, column.dashes[0]).as_py())
    raise InputError(
        tr(
            t"Column {quote_text(column.name)} has counts but no 0, so {example} could mean zero or a missing value. "
            t"Say which (option “dash”)."
        ),
        Remedy.from_read_options(tr("It means zero"), dash="zero"),
        Remedy.from_read_options(tr("It is a missing value"), dash="missing"),
    )


def _infer_scale(column: RawColumn, trained: ColumnFormat | None) -> float:
    unit, name, numbers = column.parsed.unit, column.name, np.nan_to_num(column.parsed.get_values())
    if trained is None or trained.unit is None:
        return 0.01 if unit == "%" else 1.0
    units = (unit, trained.unit)
    if unit == trained.unit or not numbers.any() or ("" in units and "%" not in units):
        return trained.scale
    index = int(numbers.nonzero()[0][0])
    new, old = (re.fullmatch(r"(mc|[kdcmµn]?)([gml])", unit_name.lower()) for unit_name in units)
    factors = [_PREFIXES[new[1]] / _PREFIXES[old[1]]] if new and old and new[2] == old[2] else []
    factors = [1, 100 if trained.unit else 0.01] if "" in units else factors
    scales = {f"{numbers[index] * factor:g} {trained.unit}": factor * trained.scale for factor in factors}
    actual, expected = (tr(t"the unit {quote_text(unit_name)}") if unit_name else tr("no unit") for unit_name in units)
    raise InputError(
        tr(
            t"Column {quote_text(name)} has {actual}, as {column.format_cell_reference(index)} shows, "
            t"but in training it had {expected}. Convert the column, or say what it means (option “formats”)."
        ),
        *(offer_format(tr(t"It means {value}"), name, scale=scale) for value, scale in scales.items()),
    )


def _has_na_as_code(column: RawColumn) -> bool:
    """Return whether "NA" is a category, such as North America among "EMEA" and "EU"."""
    others = set(sample_cells(column.text)) - {"NA"} if column.cells.is_text else set()
    codes = {cell for cell in others if re.fullmatch("[A-Z]{2,5}", cell)} - {"YES", "NO", "TRUE", "FALSE", "NULL"}
    has_regions = bool(others & {"Europe", "Asia", "Africa"})
    return (has_regions or 2 * len(codes) >= len(others) > 0) and pc.index(column.text, "NA").as_py() >= 0
