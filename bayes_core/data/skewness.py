"""The logarithm of skewed amounts, with an offset where they include zeros."""

from weakref import WeakKeyDictionary

import numpy as np

from bayes_core.data.column_kinds import SAMPLE_ROWS
from bayes_core.data.columns import describe_columns
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import RowFilter

MIN_SKEWNESS = 0.5
_MIN_REDUCTION = 0.1  # a logarithm that changes the shape less is not worth the change of units
_OFFSET_QUANTILE = 0.1
_CACHE: WeakKeyDictionary[Source, tuple[str, ...]] = WeakKeyDictionary()


def compute_log_offset(values: np.ndarray) -> float:
    """Return c for log(x + c): 0 if all `values` are positive, otherwise a typical small one, to one digit."""
    if not (values == 0).any():
        return 0.0
    return float(f"{np.quantile(values[values > 0], _OFFSET_QUANTILE):.0e}") if (values > 0).any() else 1.0


def format_offset_log(column: str, offset: float) -> str:
    return f"log({column} + {offset:g})" if offset else f"log({column})"


def _compute_skewness(values: np.ndarray) -> float:
    centred = values / np.abs(values).max()
    centred -= centred.mean()
    return float((centred**3).mean() / (centred**2).mean() ** 1.5)


def is_skewed_amount(values: np.ndarray) -> bool:
    """Return whether finite `values` are non-negative and lean to the right, and a logarithm reduces that."""
    sample = values[:: max(len(values) // SAMPLE_ROWS, 1)]
    if len(np.unique(sample)) < 4 or values.min() < 0:
        return False
    skewness, logarithms = _compute_skewness(sample), np.log(sample + compute_log_offset(sample))
    return skewness > MIN_SKEWNESS and abs(_compute_skewness(logarithms)) < skewness - _MIN_REDUCTION


def find_skewed_columns(source: Source) -> tuple[str, ...]:
    """Return the names of the numeric columns that are skewed amounts. The result is cached per source."""
    if source not in _CACHE:
        names = [column.name for column in describe_columns(source).values() if column.is_numeric]
        columns = ((name, RowFilter(source, is_strict=False).read_numbers(name)) for name in names)
        _CACHE[source] = tuple(name for name, values in columns if is_skewed_amount(values[np.isfinite(values)]))
    return _CACHE[source]
