"""Partitions of documents by another column of the source: categories, date bins, numeric ranges and sources."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from bayes_core import limits
from bayes_core.data.column_kinds import normalize_name
from bayes_core.data.columns import convert_to_labels, describe_columns, find_category_columns
from bayes_core.data.dataset import Source
from bayes_core.errors import InputError
from bayes_core.i18n import quote_text, tr

BINS = {
    "day": tr("Days"),
    "week": tr("Weeks"),
    "month": tr("Months"),
    "quarter": tr("Quarters"),
    "year": tr("Years"),
    "5 years": tr("Five years"),
    "decade": tr("Decades"),
    "25 years": tr("25 years"),
    "century": tr("Centuries"),
    "value": tr("Each value"),
    "range": tr("Ranges"),
}
_MAX_AUTOMATIC_BINS = 30
_PERIODS = {"day": ("D", 1), "week": ("W", 7), "month": ("M", 30.4), "quarter": ("Q", 91.3)}  # with their days
_YEAR_WIDTHS = {"year": 1, "5 years": 5, "decade": 10, "25 years": 25, "century": 100}
_CODE_NAME = re.compile(
    r"(^|[^a-z])(ward|district|precinct|region|zone|area|county|state|prefecture|constituency|site|store|branch|school"
    r"|class|team|unit|department|dept|group|category|type|code|id|no|nr|number)\.?$|(区|町|県|支店|校|組|番号|コード)$"
)
_SOURCE_NAME = re.compile(
    r"(^|[^a-z])(file|filename|source|outlet|publisher|author|speaker|respondent|participant|user|username|interview"
    r"|speech|article|thread|title)([ _]?(id|name))?$|回答者|著者|発言者"
)
_MIN_NAMED_SOURCES, _MIN_CONTIGUOUS_SOURCES = 10, 20


@dataclass(frozen=True, eq=False)
class Groups:
    """A partition of documents.

    Attributes
    ----------
    names : list of str
    codes : ndarray of shape (n_documents,)
        Each document's index into `names`, or -1 for a missing value.
    ordered : bool
        Whether the groups are ordinal.
    """

    names: list[str]
    codes: np.ndarray
    ordered: bool = False


def find_grouping_columns(source: Source, text_column: str) -> list[str]:
    """Return the columns of `source`, other than `text_column`, that `group_rows` can use."""
    categories, kinds = find_category_columns(source), ("number", "count", "date", "category")
    columns = (column for column in describe_columns(source).values() if column.name != text_column)
    return [
        item.name for item in columns if item.name in categories or (item.distinct_count > 1 and item.kind in kinds)
    ]


def find_source_columns(source: Source, text_column: str) -> list[str]:
    """Return the columns in which values repeat, and so can identify the author or the work of several documents."""
    frame = source.frame
    return [name for name in frame if name != text_column and 1 < frame[name].nunique() < frame[name].count()]


def suggest_source_column(source: Source, text_column: str) -> str:
    """Return the column that most likely identifies each document's source, or "".

    Its name says so, or each of its values is one run of rows, as when speeches have been split into paragraphs.
    """
    counts = {}
    for name in find_source_columns(source, text_column):
        codes, values = pd.factorize(source.frame[name])
        is_named = len(values) >= _MIN_NAMED_SOURCES and bool(_SOURCE_NAME.search(normalize_name(name)))
        is_contiguous = np.count_nonzero(np.diff(codes)) < 1.1 * len(values)
        if is_named or (is_contiguous and _MIN_CONTIGUOUS_SOURCES <= len(values) <= len(codes) / 2):
            counts[name] = is_named, len(values)
    return max(counts, key=counts.__getitem__, default="")


def encode_sources(source: Source, column: str, rows: np.ndarray) -> np.ndarray:
    """Return a source code for each of `rows`. A row with a missing value is a source of its own."""
    codes, values = pd.factorize(source.frame[column].iloc[rows])
    return np.where(codes >= 0, codes, len(values) + np.arange(len(rows)))


def list_bins(source: Source, column: str) -> list[str]:
    """Return the keys of `BINS` that suit `column`. The first is the default, and there are none for categories."""
    cells = _read_cells(source, column).dropna()
    is_date = types.is_datetime64_any_dtype(cells)
    if cells.empty or not (is_date or _is_numeric(cells)):
        return []
    if is_date or (describe_columns(source)[column].kind == "date" and 1000 <= cells.min() <= cells.max() < 3000):
        years = (cells.max() - cells.min()).days / 365.25 if is_date else cells.max() - cells.min()
        counts = {key: years * 365.25 / days for key, (_, days) in _PERIODS.items() if is_date}
        counts |= {key: years / width for key, width in _YEAR_WIDTHS.items()}
        keys = [key for key, count in counts.items() if 0.5 <= count < limits.CATEGORIES.maximum - 1] or [*counts][:1]
        default = next((key for key in keys if counts[key] <= _MAX_AUTOMATIC_BINS), keys[-1])
        if not is_date and cells.nunique() <= _MAX_AUTOMATIC_BINS:  # such as the years of elections
            return ["value", *(key for key in keys if key != "year")]
        return [default, *(key for key in keys if key != default)]
    if cells.nunique() <= _MAX_AUTOMATIC_BINS:
        return ["value"]
    return ["value", "range"] if _is_code(source, column) else ["range", "value"]


def group_rows(source: Source, column: str, rows: np.ndarray, bins: str | None = None) -> Groups:
    """Group rows by a column.

    Parameters
    ----------
    source : Source
    column : str
    rows : ndarray of shape (n_documents,)
        Row indices into `source.frame`.
    bins : str, optional
        One of `list_bins(source, column)`. By default, dates and quantities get about 30 bins at most, and codes none.

    Returns
    -------
    Groups
        Numbers, alone or inside labels, are in numeric order. Beyond 200 categories, the smallest are merged.
    """
    cells, options = _read_cells(source, column).iloc[rows], list_bins(source, column)
    if bins is not None and bins not in options:
        raise InputError(tr(t"bins must be one of {options} for {quote_text(column)}, not {bins!r}."))
    bins = bins or next(iter(options), "")
    if cells.isna().all():
        return Groups([], np.full(len(rows), -1))
    if bins in _PERIODS:
        return _bin_dates(cells, _PERIODS[bins][0])
    if bins in ("", "value"):
        is_quantity = bool(bins) and not _is_code(source, column)
        return _group_labels(cells, convert_to_labels(source, column).iloc[rows], is_quantity)
    numbers = cells.dt.year if types.is_datetime64_any_dtype(cells) else cells
    return _bin_numbers(numbers.to_numpy(dtype=float, na_value=np.nan), _YEAR_WIDTHS.get(bins))


def _read_cells(source: Source, column: str) -> pd.Series:
    """Return `column`, with integers such as 20240131 converted to dates."""
    cells = source.frame[column]
    if _is_numeric(cells) and describe_columns(source)[column].kind == "date" and 1e7 <= cells.min() < 3e7:
        dates = pd.to_datetime(convert_to_labels(source, column), format="%Y%m%d", errors="coerce")
        return dates if dates.count() == cells.count() else cells
    return cells


def _is_numeric(cells: pd.Series) -> bool:
    return types.is_numeric_dtype(cells) and not types.is_bool_dtype(cells)


def _is_code(source: Source, column: str) -> bool:
    """Return whether the integers of `column` are labels: by its name, or because many run from 1 with no gap."""
    profile, cells = describe_columns(source)[column], source.frame[column]
    if not profile.has_count_values or profile.kind == "date":
        return False
    is_serial = cells.min() == 1 and _MAX_AUTOMATIC_BINS < cells.max() == cells.nunique() <= limits.CATEGORIES.maximum
    name = normalize_name(column)
    return profile.kind == "id" or bool(is_serial or _CODE_NAME.search(name) or _SOURCE_NAME.search(name))


def _group_labels(cells: pd.Series, labels: pd.Series, is_quantity: bool) -> Groups:
    if _is_numeric(cells) or (isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered):
        codes = pd.factorize(cells, sort=True)[0]
        present, first_rows = np.unique(codes, return_index=True)
        names = labels.iloc[first_rows[present >= 0]].tolist()
    else:
        names = sorted(labels.dropna().unique(), key=_get_natural_key)
        codes = pd.Index(names).get_indexer(pd.Index(labels))
    if len(names) <= limits.CATEGORIES.maximum:
        return Groups(names, codes, ordered=is_quantity and len(names) > 2)
    largest = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: limits.CATEGORIES.maximum])
    new_codes = np.append(np.full(len(names), len(largest)), -1)
    new_codes[largest] = np.arange(len(largest))
    others = tr(t"({len(names) - len(largest):,} others)")
    return Groups([*(names[index] for index in largest), others], new_codes[codes])


def _get_natural_key(label: str) -> list[str | int]:
    """Return a key that sorts "Ward 2" before "Ward 10"."""
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"(\d{1,18})", label))]


def _bin_numbers(values: np.ndarray, width: float | None) -> Groups:
    is_finite = np.isfinite(values)
    distinct = np.unique(values[is_finite])
    is_whole = (distinct == distinct.round()).all()
    if width is None:
        min_width = max((distinct[-1] - distinct[0]) / _MAX_AUTOMATIC_BINS, is_whole) or 1
        widths = 10 ** np.floor(np.log10(min_width)) * np.array([1, 2, 5, 10])
        width = float(widths[widths >= min_width][0])
    bins = np.floor(np.round(values / width, 9))
    first = bins[is_finite].min()
    lows = width * np.arange(first, bins[is_finite].max() + 1) + 0.0
    if is_whole:
        names = [f"{low:.0f}" if width == 1 else f"{low:.0f}–{low + width - 1:.0f}" for low in lows]
    else:
        names = [tr(t"{low:.12g} to under {low + width:.12g}") for low in lows]
    return Groups(names, np.where(is_finite, bins - first, -1).astype(int), ordered=True)


def _bin_dates(cells: pd.Series, unit: str) -> Groups:
    periods = cells.dt.tz_localize(None).dt.to_period(unit)
    all_periods = pd.period_range(periods.min(), periods.max())
    names = [name.partition("/")[0] for name in all_periods.astype(str)]  # a week is named by its Monday
    return Groups(names, all_periods.get_indexer(pd.PeriodIndex(periods)), ordered=True)
