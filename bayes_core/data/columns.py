"""Description, default selection and transformation of a source's columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pandas.api import types

from bayes_core import limits
from bayes_core.data.column_kinds import ColumnProfile, Kind, describe_column, normalize_name
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import RowFilter, get_column
from bayes_core.data.schema import Schema
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_quoted_list, quote_text, tr

_LABEL_NAME = re.compile(
    r"(^|[^a-z])(label|class|target|outcome|species|diagnosis|survived|churn)($|[^a-z])|^y$|ラベル|クラス|判定"
)
_GROUP_NAME = re.compile(
    r"(^|[^a-z])(category|group|type|result|cluster|component|code|id)($|[^a-z])|コード|番号|分類|種類|区分|結果"
)
# Qualtrics puts these before the answers.
_SURVEY_METADATA = re.compile(
    r"(start|end|recorded) ?date|status|ip ?address|progress|duration \(in seconds\)|finished|response ?id"
    r"|recipient.*|external.*reference|location ?l(at|ong)itude|distribution ?channel|user ?language"
)

_MAX_CLUSTERED_CATEGORIES = 20
_DESCRIPTION_CACHE: WeakKeyDictionary[Source, dict[str, ColumnProfile]] = WeakKeyDictionary()


def describe_columns(source: Source) -> Mapping[str, ColumnProfile]:
    """Return each column's description by name, in frame order. The result is cached per source."""
    if source not in _DESCRIPTION_CACHE:
        frame = source.frame
        first_name = frame.columns[0] if frame.shape[1] > 1 else None
        numbers = source.partial_numbers
        columns = {name: describe_column(name, frame[name], name == first_name, numbers.get(name)) for name in frame}
        metadata = [name for name in frame if _SURVEY_METADATA.fullmatch(normalize_name(name))]
        if len(metadata) > 2 and any(re.fullmatch("response ?id", normalize_name(name)) for name in metadata):
            columns |= {name: replace(columns[name], kind="metadata") for name in metadata}
        if source.read_options.get("header") and first_name == "Column 1" and columns[first_name].has_count_values:
            columns[first_name] = replace(columns[first_name], kind="id")  # pandas and R leave their index unnamed
        _DESCRIPTION_CACHE[source] = columns
    return _DESCRIPTION_CACHE[source]


def find_numeric_columns(source: Source) -> list[str]:
    """Return the names of all numeric columns, including IDs and years."""
    return [column.name for column in describe_columns(source).values() if column.is_numeric]


def find_count_columns(source: Source) -> list[str]:
    """Return the names of the columns of non-negative integers."""
    return [column.name for column in describe_columns(source).values() if column.has_count_values]


def find_category_columns(source: Source) -> list[str]:
    """Return the names of the columns by which rows can be grouped."""
    return [
        column.name
        for column in describe_columns(source).values()
        if 2 <= column.distinct_count <= limits.CATEGORIES.maximum
        and (column.kind == "category" or (column.kind != "number" and column.distinct_count <= len(source.frame) / 2))
    ]


def find_text_columns(source: Source) -> list[str]:
    """Return the names of the text columns, with the most likely document columns first."""
    text_columns = [
        column for column in describe_columns(source).values() if column.mean_length and not column.is_numeric
    ]
    text_columns.sort(key=lambda column: (column.kind != "text", -column.mean_length))
    return [column.name for column in text_columns]


def suggest_numeric_columns(source: Source) -> tuple[str, ...]:
    """Return default measurement columns. Integer codes are only a fallback, as each code would form a cluster."""
    candidates = _select_candidates(source, "number", "count")
    measurements = [column for column in candidates if column.kind == "number" or not _is_code(column, source)]
    return _select_complete_names(source, measurements or candidates)


def suggest_count_columns(source: Source) -> tuple[str, ...]:
    """Return default count columns. Binary columns and group codes are only a fallback."""
    candidates = _select_candidates(source, "count")
    counts = [column for column in candidates if column.distinct_count > 2 and not _has_group_name(column)]
    return _select_complete_names(source, counts or candidates)


def suggest_mixed_columns(source: Source) -> tuple[str, ...]:
    """Return default columns for latent classes: numbers, counts, and categories that many rows share."""
    max_categories = int(np.clip(len(source.frame) // 10, 2, _MAX_CLUSTERED_CATEGORIES))
    candidates = _select_candidates(source, "number", "count", "category")
    usable = [column for column in candidates if column.kind != "category" or column.distinct_count <= max_categories]
    return _select_complete_names(source, usable or candidates)


def is_categorical(source: Source, name: str) -> bool:
    """Return whether the column holds categories, yes/no answers, ratings or codes."""
    column = describe_columns(source)[name]
    return column.kind == "category" or (column.kind == "count" and _is_code(column, source))


def explain_unused_column(source: Source, name: str) -> str:
    """Return the most likely reason why the column `name` is not selected, as a noun phrase."""
    column = describe_columns(source)[name]
    reasons = {
        tr("IDs"): column.kind == "id",
        tr("dates or times"): column.kind == "date",
        tr("free text"): column.kind == "text",
        tr("no values"): column.kind == "empty",
        tr("survey metadata"): column.kind == "metadata",
        tr("the same value in every row"): column.distinct_count == 1,
        tr("replaced by the logarithm"): format_log_name(name) in source.frame,
        tr("many missing values"): column.missing > 0.3 * len(source.frame),
        tr("categories or codes"): column.kind == "category" or _is_code(column, source),
    }
    return next((reason for reason, applies in reasons.items() if applies), tr("not chosen"))


def format_log_name(column: str) -> str:
    return f"log({column})"


def get_logged_column(schema: Schema, name: str) -> str | None:
    """Return the column from which the log column `name` was derived, or None."""
    original = name.removeprefix("log(").removesuffix(")")
    return original if original != name and original in schema and schema[original].log else None


def add_logarithms(source: Source, *, is_strict: bool) -> Source:
    """Insert a log column after each column with `format.log`. Unless `is_strict`, invalid values give -inf."""
    if not (columns := [name for name, format in source.schema.items() if format.log]):
        return source
    frame = source.frame.copy(deep=False)
    for column in columns:
        if (name := format_log_name(column)) in frame.columns:
            raise InputError(tr(t"{source.name} already has a column {quote_text(name)}. Use that, or rename it."))
        logarithms = RowFilter(source, is_strict).read_logarithms(column)
        logarithms[np.isnan(logarithms) & frame[column].notna().to_numpy()] = -np.inf
        frame.insert(frame.columns.get_loc(column) + 1, name, logarithms)
    note = tr(t"Natural logarithms are added as {format_quoted_list(map(format_log_name, columns))}.")
    remedies = [Remedy.from_read_options(tr("Remove them"), logs=[])] if is_strict else []
    return replace(source, frame=frame, notes=(*source.notes, Note(note, *remedies)))


def convert_to_labels(source: Source, column: str) -> pd.Series:
    """Return `column` as strings, with NaN for missing values."""
    series = get_column(source, column)
    text = series.astype("str")
    return text.str.removesuffix(".0") if types.is_float_dtype(series) else text


def _has_group_name(column: ColumnProfile) -> bool:
    name = normalize_name(column.name)
    return name != "y" and bool(_LABEL_NAME.search(name) or _GROUP_NAME.search(name))


def _is_code(column: ColumnProfile, source: Source) -> bool:
    has_few_values = column.distinct_count <= min(10, len(source.frame) / 4)
    return column.distinct_count <= 2 or (has_few_values and (column.distinct_count <= 5 or _has_group_name(column)))


def _select_candidates(source: Source, *kinds: Kind) -> list[ColumnProfile]:
    """Return the non-constant columns of the given `kinds`. A log column replaces its original."""
    columns = describe_columns(source)
    matching = [column for column in columns.values() if column.kind in kinds and column.distinct_count > 1]
    names = {column.name for column in matching}
    return [column for column in matching if format_log_name(column.name) not in names]


def _select_complete_names(source: Source, columns: list[ColumnProfile]) -> tuple[str, ...]:
    """Return the names of `columns`, except those with many more missing values than the most complete one."""
    min_missing = min((column.missing for column in columns), default=0)
    max_missing = min_missing + 0.3 * (len(source.frame) - min_missing)
    return tuple(column.name for column in columns if column.missing <= max_missing)
