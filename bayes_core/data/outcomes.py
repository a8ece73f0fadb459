"""Reading and validation of a supervised model's outcome column, and of its exposure."""

from collections.abc import Iterator

import numpy as np

from bayes_core import limits
from bayes_core.data.categories import Categorical, get_natural_sort_key
from bayes_core.data.columns import describe_columns
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import RowFilter, get_column
from bayes_core.data.splitting import FOLD_COUNT
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import format_list, tr

OUTCOME_KINDS = ("class", "number", "count")
BLANK_CLASS = "(blank)"  # stored in saved analyses, so it is not translated
_MAX_COUNT = 2.0**53  # larger integers are not exact


def read_class_column(source: Source, column: str, merge_spellings: bool, blank_is_class: bool) -> Categorical:
    """Factorize a training label. With `blank_is_class`, the blanks of a column with one value are `BLANK_CLASS`."""
    get_column(source, column)
    profile = describe_columns(source)[column]
    if profile.distinct_count > 20 * limits.CLASSES.maximum:  # fail before factorizing millions of IDs
        raise _create_label_error(column, tr(t"at least {profile.distinct_count:,}"), len(source.frame))
    label = Categorical.read(source, column, merge_spellings)
    return label.fill_missing(BLANK_CLASS) if blank_is_class and len(label.names) == 1 else label


def encode_classes(column: str, label: Categorical, rows: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the classes present in `rows`, in natural order after any `BLANK_CLASS`, and each row's class index."""
    present = np.flatnonzero(np.bincount(label.codes[rows])).tolist()
    if len(present) > max(len(rows) / 2, 5) or len(present) > 4 * limits.CLASSES.maximum:
        raise _create_label_error(column, f"{len(present):,}", len(rows))
    limits.CLASSES.check(len(present), f"“{column}”")
    if len(present) == 1:
        is_partial = np.unique(label.codes[label.codes >= 0]).size > 1
        subject, name = tr("complete row") if is_partial else tr("row"), label.names[present[0]]
        remedy = Remedy(tr("Keep the spellings apart"), {"merge_spellings": False}) if label.merged else None
        message = tr(
            t"Every {subject} has the same “{column}”, “{name}”, and a classifier needs at least two classes. "
            t"Add rows of another class, or choose other columns."
        )
        raise InputError(message, remedy)
    present.sort(key=lambda code: (label.names[code] != BLANK_CLASS, get_natural_sort_key(label.names[code])))
    indices = np.zeros(len(label.names), dtype=np.intp)
    indices[present] = range(len(present))
    return tuple(label.names[code] for code in present), indices[label.codes[rows]]


def describe_rare_classes(classes: tuple[str, ...], y: np.ndarray) -> Iterator[str]:
    if rare := [f"“{name}” ({size})" for name, size in zip(classes, np.bincount(y), strict=True) if size < FOLD_COUNT]:
        names = format_list(rare)
        yield tr(t"There are too few rows of {names} to hold any out, so held-out scores say nothing about them.")


def read_numeric_outcome(row_filter: RowFilter, column: str, kind: str) -> np.ndarray:
    """Return an outcome of `kind` "number" or "count" as floats, with NaN for missing and rejected values."""
    if kind == "number":
        return row_filter.read_numbers(column)
    values = row_filter.read_numbers(column, _MAX_COUNT)
    is_invalid = (values < 0) | (values > np.floor(values))
    advice = tr("Counts are whole numbers from 0 up. Correct it, or use linear regression.")
    row_filter.reject(column, is_invalid, tr("is not a count"), advice)
    return np.where(is_invalid, np.nan, values)


def read_exposure(row_filter: RowFilter, column: str) -> np.ndarray:
    """Return the exposure `column`. Rows in which it is missing or zero say nothing about a rate, and are excluded."""
    values = row_filter.read_numbers(column)
    advice = tr("An exposure is a time, an area or a population. Correct it, or choose another column.")
    row_filter.reject(column, values < 0, tr("is negative"), advice)
    row_filter.exclude_missing(column, np.isnan(values))
    row_filter.exclude(column, tr(t"“{column}” is 0"), values == 0)
    return values


def _create_label_error(column: str, distinct: str, n_rows: int) -> InputError:
    return InputError(
        tr(
            t"“{column}” has {distinct} different values in {n_rows:,} rows, so it looks like an ID or a measurement. "
            t"Choose a label column that puts the rows in a few classes."
        )
    )
