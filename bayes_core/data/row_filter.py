"""Row validation. An invalid cell raises `InputError` in training, and excludes only its row in scoring."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api import types

from bayes_core.data.dataset import Source
from bayes_core.data.schema import offer_format, offer_role
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import format_count, format_rows, quote_text, tr

_MAX_MAGNITUDE = 1e150  # its square does not overflow
MISSING_REASON = tr("No value in “{}”")


def get_column(source: Source, column: str) -> pd.Series:
    """Return `source.frame[column]`, or raise `InputError` if it is absent."""
    if column not in source.frame.columns:
        message = tr(t"{source.name} has no column “{column}”. Check its header row, and how the name is spelt.")
        raise InputError(message)
    return source.frame[column]


def check_row_count(source: Source) -> None:
    """Raise `InputError` if an uploaded `source` has only one row."""
    if source.content is not None and len(source.frame) == 1:
        raise InputError(tr(t"{source.name} has only one row of data, which is too few to learn from. Add more rows."))


@dataclass
class RowFilter:
    """Reads columns of `source` and accumulates row exclusions. If `is_strict`, an invalid cell raises instead."""

    source: Source
    is_strict: bool = True
    _exclusions: list[tuple[str, str, np.ndarray]] = field(default_factory=list)  # column, reason, mask
    _first_error: InputError | None = None

    def read_numbers(self, column: str, max_magnitude: float = _MAX_MAGNITUDE) -> np.ndarray:
        """Return the column as floats, with NaN for missing and rejected values."""
        series = get_column(self.source, column)
        if types.is_numeric_dtype(series):
            values = series.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            if column in self.source.partial_numbers:
                values = self.source.partial_numbers[column]
            else:  # text such as "007" converts on request
                values = pd.to_numeric(series.astype("str"), errors="coerce").to_numpy(np.float64, na_value=np.nan)
            advice = tr("Correct the file, read such cells as missing, or choose another column.")
            remedy = offer_format(tr("Read such cells as missing"), column, type="number")
            self.reject(column, np.isnan(values) & series.notna().to_numpy(), tr("is not a number"), advice, remedy)
        if (is_huge := np.abs(values) > max_magnitude).any():
            self.reject(column, np.isinf(values), tr("is infinite"), tr("Correct it, or leave the cell empty."))
            self.reject(column, is_huge, tr("is too large to compute with"), tr("Correct it, or use larger units."))
            values = np.where(is_huge, np.nan, values)
        return values

    def read_logarithms(self, column: str) -> np.ndarray:
        values = self.read_numbers(column, np.finfo(float).max)
        self.reject(column, values <= 0, tr("has no logarithm"), tr("Take logs only of columns that are above zero."))
        return np.log(np.where(values > 0, values, np.nan))

    def reject(self, column: str, is_invalid: np.ndarray, problem: str, advice: str, *remedies: Remedy) -> None:
        """Raise for the first row in `is_invalid`, or exclude all of them. `problem` is the message's predicate."""
        if not (invalid := np.flatnonzero(is_invalid)).size:
            return
        value = quote_text(str(self.source.frame[column].iloc[invalid[0]]).removesuffix(".0"))
        suffix = tr(t" (and {format_count(invalid.size - 1, 'other row')} like it)") if invalid.size > 1 else ""
        rows = self.source.get_row_numbers(invalid)
        has_remedies = self.source.content is not None and invalid.size < is_invalid.size
        error = InputError(
            tr(t"Column “{column}”, row {rows[0]}: {value} {problem}{suffix}. {advice}"),
            *((*remedies, offer_role(tr(t"Skip {format_rows(rows)}"), "note", rows)) if has_remedies else ()),
        )
        if self.is_strict:
            raise error
        self._first_error = self._first_error or error
        self.exclude(column, tr(t"The value in “{column}” {problem}"), is_invalid)

    def exclude_missing(self, column: str, is_missing: np.ndarray) -> None:
        self.exclude(column, MISSING_REASON.format(column), is_missing)

    def exclude(self, column: str, reason: str, is_excluded: np.ndarray) -> None:
        self._exclusions.append((column, reason, is_excluded))

    def select_rows(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the indices of the valid rows, and those of the excluded rows by their first reason."""
        is_kept, excluded = np.ones(len(self.source.frame), dtype=bool), {}
        for column, reason, mask in self._exclusions:
            if mask.all():
                raise self._first_error or InputError(tr(t"Column “{column}” has no values. Choose another column."))
            if mask.any() and (newly_excluded := np.flatnonzero(mask & is_kept)).size:
                excluded[reason] = newly_excluded
                is_kept[newly_excluded] = False
        if not is_kept.any():
            column = max(self._exclusions, key=lambda entry: entry[2].sum())[0]
            raise self._first_error or InputError(
                tr(t"Every row lacks a value in one of the chosen columns. “{column}” lacks the most: leave it out.")
            )
        return np.flatnonzero(is_kept), excluded
