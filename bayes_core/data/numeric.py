"""Preprocessing of the columns that a mixture clusters."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from bayes_core import limits
from bayes_core.data.categories import Categorical, describe_merged_spellings, get_natural_sort_key
from bayes_core.data.column_kinds import SAMPLE_ROWS
from bayes_core.data.columns import find_count_columns, find_numeric_columns, format_log_name
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.frequencies import select_cases
from bayes_core.data.row_filter import RowFilter
from bayes_core.data.schema import Schema
from bayes_core.data.skewness import compute_log_offset, format_offset_log
from bayes_core.data.splitting import RandomSplitter
from bayes_core.data.value_checks import check_values, fit_schema, offer_missing_codes
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_count, format_list, format_quoted_list, format_rows, quote_text, tr
from bayes_core.runtime.progress import Progress, silent

_MAX_COUNT = 2.0**53
_MIN_RESIDUAL_VARIANCE = 1e-6  # a column with a smaller fraction of residual variance is collinear
_MAX_COLLINEARITY_COLUMNS = 200


@dataclass(frozen=True)
class NumericRecipe:
    """Select columns as numbers. By default, a row with a missing value in any of them is excluded.

    Parameters
    ----------
    columns : tuple of str
        Names of the source columns.
    logs : tuple of str
        The `columns` to replace by their natural logarithms.
    counts : bool
        Require non-negative integers.
    frequency : str
        Name of a column of row frequencies, or "".
    skewed : tuple of str
        The `columns` to replace by log(x + c), where c is 0 unless the column has zeros.
    keep_missing : bool
        Keep missing values as NaN.
    exposure : str
        Name of a positive column that follows `columns` in `X`, or "".
    categorical, count_columns : tuple of str
        The `columns` to replace by an index into their `categories`, and those that must hold counts.
    merge_spellings : bool
        Read categories that differ only in case, spaces or width as one.

    Attributes
    ----------
    schema : Schema
        Formats and bounds of the columns. Empty until fitted.
    offsets, categories : mapping
        c for each of `skewed`, and the sorted categories of each of `categorical`.
    """

    columns: tuple[str, ...]
    logs: tuple[str, ...] = ()
    counts: bool = False
    frequency: str = ""
    schema: Schema = field(default_factory=dict, compare=False, repr=False)
    _: KW_ONLY
    skewed: tuple[str, ...] = ()
    keep_missing: bool = False
    exposure: str = ""
    categorical: tuple[str, ...] = ()
    count_columns: tuple[str, ...] = ()
    merge_spellings: bool = True
    offsets: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False, repr=False)

    def prepare(self, source: Source, progress: Progress = silent) -> Dataset:
        """Preprocess `source`.

        An invalid cell raises `InputError` if the recipe is unfitted, and otherwise excludes its row.

        Returns
        -------
        Dataset
            With the fitted recipe, and `X` of shape (n_rows, len(columns)).
        """
        if not self.columns:
            expected = tr("counts (whole numbers from 0 up)") if self.counts else tr("numbers")
            if find_count_columns(source) if self.counts else find_numeric_columns(source):
                raise InputError(tr(t"Choose at least one column of {expected}."))
            raise InputError(tr(t"No column of {source.name} was read as {expected}. Check how each column was read."))
        advice = tr("Choose fewer columns, or use fewer rows.")
        limits.check_memory(16 * len(source.frame) * len(self.columns), advice)
        row_filter = RowFilter(source, is_strict=not self.schema)
        factorized = {name: Categorical.read(source, name, self.merge_spellings) for name in self.categorical}
        numbers = {name: self._read_column(row_filter, name) for name in self.columns if name not in factorized}
        numbers |= {self.exposure: self._read_exposure(row_filter)} if self.exposure else {}
        for name, data in factorized.items():
            self._exclude_missing(row_filter, name, data.codes < 0)
        rows, excluded = select_cases(row_filter, self.frequency)
        columns = self.columns + (self.exposure,) * bool(self.exposure)
        limits.check_memory(8 * rows.size * len(columns), advice)
        fitted = self if self.schema else self._fit(source, numbers, factorized, rows)
        X, notes = np.empty((rows.size, len(columns))), list(check_values(source, numbers, rows, self.schema))
        for index, name in enumerate(columns):
            values, is_unusable = fitted._encode_column(name, factorized.get(name) or numbers[name])
            X[:, index] = values[rows] if excluded or self.frequency else values
            if is_unusable.any():
                location = format_rows(source.get_row_numbers(np.flatnonzero(is_unusable)))
                text = tr(
                    t"{quote_text(name)} has a value unlike any in training in {location}. It is read as missing."
                )
                notes.append(Note(text, is_warning=True))
        names = tuple(map(fitted._format_name, columns))
        all_notes: list[str] = [*notes]
        if not self.schema:
            all_notes += [*fitted._describe_changes(X), *describe_merged_spellings(factorized)]
            measured = [index for index, name in enumerate(self.columns) if name not in factorized]
            complete = X[:, measured] if self.keep_missing or self.exposure else X
            complete = complete[~np.isnan(complete).any(axis=1)] if self.keep_missing else complete
            all_notes += _describe_degenerate_columns(complete, tuple(names[d] for d in measured), self.counts)
        held_out = RandomSplitter().create_held_out_mask(rows.size)
        return Dataset(source, fitted, X, names, rows, held_out, None, excluded, tuple(all_notes))

    def _fit(
        self, source: Source, numbers: Mapping[str, np.ndarray], factorized: Mapping[str, Categorical], rows: np.ndarray
    ) -> NumericRecipe:
        categories = {name: tuple(sorted(data.names, key=get_natural_sort_key)) for name, data in factorized.items()}
        offsets = {name: compute_log_offset(numbers[name]) for name in self.skewed}
        return replace(
            self, schema=fit_schema(source, numbers, rows, *factorized), offsets=offsets, categories=categories
        )

    def _encode_column(self, name: str, data: np.ndarray | Categorical) -> tuple[np.ndarray, np.ndarray]:
        """Return the column of X, and a mask of the values that became NaN: new categories, or amounts too low."""
        if isinstance(data, Categorical):
            codes = data.map_to(self.categories[name])
            return np.where(codes < 0, np.nan, codes), (codes < 0) & (data.codes >= 0)
        if name not in self.offsets:
            return data, np.zeros(0, dtype=bool)
        shifted = data + self.offsets[name]
        return np.log(np.where(shifted > 0, shifted, np.nan)), shifted <= 0

    def _format_name(self, column: str) -> str:
        if column in self.offsets:
            return format_offset_log(column, self.offsets[column])
        return format_log_name(column) if column in self.logs else column

    def _describe_changes(self, X: np.ndarray) -> Iterator[Note]:
        if self.skewed:
            names = format_quoted_list(map(self._format_name, self.skewed), 30)
            yield Note(
                tr(t"Skewed amounts are clustered by their logarithms: {names}."),
                Remedy(tr("Use them as they are"), {"skewed": ()}),
            )
        if self.keep_missing and (count := int(np.isnan(X).any(axis=1).sum())):
            rows = format_count(count, "row")
            yield Note(tr(t"Rows with missing values ({rows}) are fitted, and clustered by the values that they have."))

    def _exclude_missing(self, row_filter: RowFilter, column: str, is_missing: np.ndarray) -> None:
        if not self.keep_missing or (row_filter.is_strict and is_missing.all()):
            row_filter.exclude_missing(column, is_missing)

    def _read_exposure(self, row_filter: RowFilter) -> np.ndarray:
        values = row_filter.read_numbers(self.exposure, _MAX_COUNT)
        row_filter.reject(
            self.exposure, values < 0, tr("is negative"), tr("An exposure is above zero. Choose another column.")
        )
        row_filter.exclude(self.exposure, tr(t"“{self.exposure}” is 0"), values == 0)
        row_filter.exclude_missing(self.exposure, np.isnan(values))
        return values

    def _read_column(self, row_filter: RowFilter, column: str) -> np.ndarray:
        is_count = self.counts or column in self.count_columns
        if column in self.logs:
            values = row_filter.read_logarithms(column)
        else:
            values = row_filter.read_numbers(column, _MAX_COUNT) if is_count else row_filter.read_numbers(column)
        if is_count:
            advice = tr("Counts are whole numbers from 0 up. Choose another column, or use the Gaussian mixture.")
            remedies = offer_missing_codes(column, values[values < 0])
            row_filter.reject(column, values < 0, tr("is negative"), advice, *remedies)
            row_filter.reject(column, values > np.floor(values), tr("is not a whole number"), advice)
        elif column in self.skewed and row_filter.is_strict:
            row_filter.reject(column, values < 0, tr("has no logarithm"), tr("Take logs only of amounts from 0 up."))
        self._exclude_missing(row_filter, column, np.isnan(values))
        return values


def _describe_degenerate_columns(X: np.ndarray, names: tuple[str, ...], counts: bool) -> Iterator[str]:
    """Yield notes on constant, binary and collinear columns."""
    if len(X) < 3:
        return
    sample = X[:: max(len(X) // SAMPLE_ROWS, 1)]
    varying = []
    constant: list[str] = []
    binary: list[str] = []
    for index, name in enumerate(names):
        if _has_few_values(sample[:, index], 2) and _has_few_values(X[:, index], 2):
            (constant if _has_few_values(X[:, index], 1) else binary).append(f"“{name}”")
        if not _has_few_values(sample[:, index], 1):
            varying.append(index)
    if constant:
        yield tr(t"Every row has the same value of {format_list(constant)}, which cannot tell rows apart.")
    if binary and not counts:
        subject = format_list(binary)
        yield tr(t"There are only two values of {subject}. Clusters tend to split on such a column: try without.")
    if 2 <= len(varying) <= min(len(sample) - 2, _MAX_COLLINEARITY_COLUMNS):
        yield from _describe_collinear_columns(sample[:, varying], [names[index] for index in varying])


def _has_few_values(values: np.ndarray, max_distinct: int) -> bool:
    low, high = values.min(), values.max()
    return bool(low == high or (max_distinct == 2 and ((values == low) | (values == high)).all()))


def _describe_collinear_columns(X: np.ndarray, names: list[str]) -> Iterator[str]:
    """Yield a note for each column that is a linear combination of earlier columns."""
    centred = X - X.mean(axis=0)
    centred /= np.abs(centred).max(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    correlation = centred.T @ centred
    basis = [0]
    for index in range(1, len(names)):
        weights = np.linalg.solve(correlation[np.ix_(basis, basis)], correlation[basis, index])
        if 1 - weights @ correlation[basis, index] > _MIN_RESIDUAL_VARIANCE:
            basis.append(index)
        else:
            others = format_list([f"“{names[basis[term]]}”" for term in np.flatnonzero(np.abs(weights) > 1e-3)])
            yield tr(t"“{names[index]}” can be worked out from {others}, so it adds nothing: leave it out.")
