"""Frequency tables, in which one column gives each row's number of cases."""

import re
from math import prod

import numpy as np

from bayes_core import limits
from bayes_core.data.column_kinds import has_id_name, has_id_or_time_name, normalize_name
from bayes_core.data.columns import describe_columns, find_count_columns
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import RowFilter
from bayes_core.i18n import tr

_FREQUENCY_NAME = re.compile(r"freq(uenc(y|ies))?\.?|度数|頻度|häufigkeit|effectifs?|fréquence|frecuencia")
_COUNT_NAME = re.compile(
    r"n|counts?|times|cases|observed|anzahl|人数|件数|世帯数|日数|回答数|(number|no\.?) of .*|n[ _].*"
)
_MAX_ROWS = 2_000


def suggest_frequency(source: Source) -> str:
    """Return the frequency column if the other columns list each combination of values once, otherwise ""."""
    frame, columns = source.frame, describe_columns(source)
    if source.content is None or not 3 <= len(frame) <= _MAX_ROWS or not 2 <= frame.shape[1] <= 8:
        return ""
    names = [name for name in find_count_columns(source) if not columns[name].missing and frame[name].dtype != "str"]
    name = next((name for name in names if _FREQUENCY_NAME.fullmatch(normalize_name(name))), names[-1] if names else "")
    if not name or not len(frame) < frame[name].sum() <= limits.ROWS.maximum:
        return ""
    keys = [key for key in frame if key != name and not (key == "Column 1" and frame.shape[1] > 2)]
    keys = [key for key in keys if columns[key].kind != "id" or len(keys) == 1]
    if not keys or frame.duplicated(keys).any() or prod(columns[key].distinct_count for key in keys) > 2 * len(frame):
        return ""
    is_named = bool(_FREQUENCY_NAME.fullmatch(normalize_name(name)))
    if len(keys) > 1:  # a cross-tabulation
        return name if is_named else ""
    values, counts = frame[keys[0]].to_numpy(), frame[name].to_numpy()
    if values.dtype.kind not in "if" or has_id_or_time_name(keys[0]) or keys[0] == "Column 1":
        return ""
    steps = np.diff(values)
    if not (steps > 0).all() or np.isclose(steps, steps.min()).mean() < 0.5:
        return ""
    # Without a matching name, require the shape of a histogram: a decaying tail and low total variation.
    has_tail = len(frame) >= 5 and counts[-max(len(frame) // 4, 2) :].max() < 0.3 * counts.max()
    is_smooth = np.abs(np.diff(counts)).sum() < 2.5 * counts.max()
    is_hinted = values[0] == 0 or _COUNT_NAME.fullmatch(normalize_name(name))
    return name if is_named or (has_tail and is_smooth and is_hinted) else ""


def select_cases(row_filter: RowFilter, column: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return `row_filter.select_rows()`, with each row repeated by its frequency in `column` unless that is ""."""
    if not column:
        return row_filter.select_rows()
    frequencies = row_filter.read_numbers(column, limits.ROWS.maximum)
    advice = tr("Frequencies are whole numbers from 0 up. Choose another frequency column, or none.")
    is_invalid = (frequencies < 0) | (frequencies > np.floor(frequencies))
    row_filter.reject(column, is_invalid, tr("is not a frequency"), advice)
    row_filter.exclude_missing(column, np.isnan(frequencies))
    row_filter.exclude(column, tr(t"“{column}” is 0"), frequencies == 0)
    limits.ROWS.check(np.nansum(frequencies), tr(t"With each row repeated as “{column}” says, the table"))
    rows, excluded = row_filter.select_rows()
    return rows.repeat(frequencies[rows].astype(np.intp)), excluded


def get_tabulated_columns(source: Source, frequency: str) -> tuple[str, ...]:
    """Return the columns that `frequency` tabulates, even those whose unique values resemble IDs."""
    columns = [column for column in describe_columns(source).values() if column.name not in (frequency, "Column 1")]
    return tuple(column.name for column in columns if column.distinct_count > 1 and not has_id_name(column.name))
