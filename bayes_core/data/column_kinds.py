"""Inference of a column's kind from its name and values."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from bayes_core import limits
from bayes_core.data.cell_patterns import DATE

type Kind = Literal["number", "count", "category", "text", "date", "id", "metadata", "empty"]

SAMPLE_ROWS = 20_000
_MIN_PROSE_LENGTH = 30
_ID_NAME = re.compile(
    r"(^|[^a-z])(id|uid|uuid|zip|zipcode|postcode|rownames?|unnamed)($|[^a-z])|(^|[^a-z])code$|(番号|コード|連番)$"
)
# These can also name measurements, so they indicate an ID only if the values are nearly unique.
_SERIAL_NAME = re.compile(
    r"(^|[^a-z])(no|nr|num|number|#|index|idx|row|obs|key|serial|phone|tel)\.?$|nummer$"
    r"|^(subject|participant|respondent|patient|customer|student|case|record|member|account|employee|user|order)$"
)
_TIME_LIMITS = {"month|月": 12, "day|日": 31, "week": 53, "year|yr|jahr|année|año|年度?|西暦": 99}
_TIME_NAME = re.compile("|".join([*_TIME_LIMITS, "date|time|timestamp|日付|年月日?"]))
_YEAR_NAME = re.compile(r"(^|[^a-z])(year|yr)($|[^a-z])|年度?$")
_DATE_NAME = re.compile(r"(^|[^a-z])(date|timestamp)$|日付$|年月日?$")


@dataclass(frozen=True)
class ColumnProfile:
    """The inferred kind of one column, and its summary statistics."""

    name: str
    kind: Kind
    distinct_count: int  # number of distinct values in a sample of `SAMPLE_ROWS` rows
    missing: int  # number of missing values
    has_count_values: bool = False  # all values are non-negative integers
    is_numeric: bool = False  # also true for numeric IDs and years, and despite a few non-numeric cells
    is_positive: bool = False
    mean_length: float = 0  # characters per text cell


def normalize_name(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).lower().strip()


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(normalize_name(name)))


def has_id_or_time_name(name: str) -> bool:
    normalized = normalize_name(name)
    return bool(_ID_NAME.search(normalized) or _SERIAL_NAME.search(normalized) or _TIME_NAME.fullmatch(normalized))


def describe_column(name: str, series: pd.Series, is_leading: bool, numbers: np.ndarray | None = None) -> ColumnProfile:
    """Infer the kind of `series`. `numbers` are its `Source.partial_numbers`, if any."""
    missing_count = int(series.isna().sum())
    present = series.dropna() if missing_count else series
    if present.empty:
        return ColumnProfile(name, "empty", 0, missing_count)
    sample = present
    if len(present) > SAMPLE_ROWS:
        sample = present.iloc[np.sort(np.random.default_rng(0).choice(len(present), SAMPLE_ROWS, replace=False))]
    distinct_count = int(sample.nunique())
    if types.is_datetime64_any_dtype(series) or types.is_timedelta64_dtype(series):
        return ColumnProfile(name, "date", distinct_count, missing_count)
    if types.is_bool_dtype(series) or isinstance(series.dtype, pd.CategoricalDtype):
        return ColumnProfile(name, "category", distinct_count, missing_count)
    if types.is_numeric_dtype(series):
        return _describe_numbers(name, present.to_numpy(), distinct_count, missing_count, is_leading)
    if numbers is not None and (finite := numbers[np.isfinite(numbers)]).size:
        return _describe_numbers(name, finite, distinct_count, missing_count, is_leading)
    text = sample.astype("str")
    subsample = text.iloc[:: max(len(text) // 500, 1)]
    has_repeats = distinct_count <= len(text) / 2 or (len(text) < 8 and not has_id_name(name))
    is_categorical = has_repeats and distinct_count <= limits.CLASSES.maximum
    if subsample.str.isdigit().all() and present.astype("str").str.isdigit().all():  # 00123, or typed as text
        return ColumnProfile(name, "category" if is_categorical else "id", distinct_count, missing_count)
    if subsample.str.match(DATE).mean() >= 0.8:
        return ColumnProfile(name, "date", distinct_count, missing_count)
    # A CJK character counts as three letters.
    length = float(subsample.str.len().mean() + 2 * subsample.str.count("[぀-鿿]").mean())
    if length >= _MIN_PROSE_LENGTH and not (is_categorical and length < 2 * _MIN_PROSE_LENGTH):
        return ColumnProfile(name, "text", distinct_count, missing_count, mean_length=length)
    kind: Kind = "category" if has_repeats else "text" if subsample.str.contains(" ").mean() > 0.5 else "id"
    return ColumnProfile(name, kind, distinct_count, missing_count, mean_length=length)


def _describe_numbers(
    name: str, values: np.ndarray, distinct_count: int, missing_count: int, is_leading: bool
) -> ColumnProfile:
    head = values[:100]
    low = values.min()
    has_count_values = bool(low >= 0 and (head == np.floor(head)).all() and (values == np.floor(values)).all())
    kind: Kind = "count" if has_count_values else "number"
    if has_count_values and _is_time(normalize_name(name), values):
        kind = "date"
    elif has_count_values and _are_identifiers(normalize_name(name), values, distinct_count, is_leading):
        kind = "id"
    return ColumnProfile(name, kind, distinct_count, missing_count, has_count_values, True, bool(low > 0))


def _is_time(name: str, values: np.ndarray) -> bool:
    """Return whether both `name` and `values` indicate a time: a birth year does, visits per year do not."""
    low, high = values.min(), values.max()
    if _TIME_NAME.fullmatch(name) and name != "time":
        is_within = any(re.fullmatch(pattern, name) and high <= limit for pattern, limit in _TIME_LIMITS.items())
        if is_within or 1000 <= low <= high < 1.5 * low or (values[1:] >= values[:-1]).mean() > 0.8:
            return True
    is_year = _YEAR_NAME.search(name) and 1500 <= low <= high <= 2200
    return bool(is_year or (_DATE_NAME.search(name) and low >= 10_000))


def _are_identifiers(name: str, values: np.ndarray, distinct_count: int, is_leading: bool) -> bool:
    """Return whether integer `values` are IDs. `is_leading` marks the first of several columns."""
    size, low, high = min(values.size, SAMPLE_ROWS), values.min(), values.max()
    has_fixed_width = low >= 1000 and len(f"{low:.0f}") == len(f"{high:.0f}")
    if _ID_NAME.search(name) and (distinct_count > min(10, size / 2) or has_fixed_width):
        return True
    if distinct_count < 0.9 * min(size, (high - low + 1) / 2):  # random numbers can collide
        return False
    is_increasing = bool((values[1:] > values[:-1]).all())
    is_unique = is_increasing or distinct_count == size > 4 or (has_fixed_width and distinct_count > 0.8 * size)
    if _SERIAL_NAME.search(name) and is_unique:
        return True
    if has_fixed_width and low >= 10_000 and size >= 30 and distinct_count > 0.8 * size:
        # Only IDs are uniform over all numbers of a given digit count. Kolmogorov-Smirnov test at the 0.1% level.
        range_start = 10.0 ** (len(f"{low:.0f}") - 1)
        quantiles = (np.sort(values[:SAMPLE_ROWS]) - range_start) / (9 * range_start)
        max_tail = max(quantiles[0], 1 - quantiles[-1])
        if max_tail < 6 / size and np.abs(quantiles - (np.arange(size) + 0.5) / size).max() < 1.95 / size**0.5:
            return True
    fills_range = high - low == values.size - 1 or (is_increasing and high - low < 1.25 * values.size)
    is_serial = low >= 1e8 and high < 1.01 * low
    is_sorted_key = is_leading and is_increasing and size >= 20
    return bool(distinct_count == size >= 10 and (fills_range or is_serial or is_sorted_key))
