"""Preprocessing of an outcome and features for a supervised model. All statistics use training rows only."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from bayes_core import limits
from bayes_core.data import outcomes
from bayes_core.data.categories import Categorical, describe_merged_spellings
from bayes_core.data.columns import describe_columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.frequencies import select_cases
from bayes_core.data.row_filter import RowFilter, check_row_count, get_column
from bayes_core.data.schema import Schema
from bayes_core.data.splitting import RandomSplitter
from bayes_core.data.value_checks import check_values, fit_schema
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_count, format_list, tr
from bayes_core.runtime.progress import Progress, silent

MISSING_CATEGORY = "(missing)"  # stored in saved analyses, so it is not translated

type _Values = Mapping[str, np.ndarray | Categorical]


@dataclass(frozen=True)
class LabelledRecipe:
    """Standardize numeric features, one-hot encode categorical ones, and encode the outcome.

    Parameters
    ----------
    label : str
        Name of the outcome column.
    features : tuple of str
        Names of the feature columns.
    scale : bool
        Standardize the numeric features.
    hold_out : bool
        Hold out a fifth of the rows, or of each class.
    reference : bool
        Drop the indicator column of each feature's most frequent category.
    merge_spellings : bool
        Treat values that differ only in case, whitespace or character width as equal.
    frequency : str
        Name of a column of row frequencies, or "".
    outcome : {"class", "number", "count"}
        The kind of outcome. Numbers and counts are not scaled.
    exposure : str
        Name of a column of positive exposures, or "". It becomes the last column of `X`, unscaled.
    impute : bool
        Keep rows with missing features. A number gets the training median and an indicator column, and a category
        becomes `MISSING_CATEGORY`. Otherwise such rows are excluded.
    blank_is_class : bool
        If the label has one value, such as "yes", its blank cells are a second class.

    Attributes
    ----------
    classes : tuple of str
        Class names in natural order. Empty until fitted, like the attributes below.
    categories : tuple of tuple of str
        Each feature's categories, most frequent first. Empty for a numeric feature.
    centres, scales : tuple of float
        Offset and divisor of each column of `X`.
    medians : tuple of float
        With `impute`, each feature's replacement for a missing number. It is 0 for a categorical feature.
    incomplete : tuple of str
        The numeric features that are followed by an indicator column of missing values.
    schema : Schema
        Formats of the feature and exposure columns.
    """

    label: str
    features: tuple[str, ...]
    scale: bool = True
    hold_out: bool = True
    reference: bool = True
    merge_spellings: bool = True

    classes: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()
    centres: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()
    frequency: str = ""
    schema: Schema = field(default_factory=dict, compare=False, repr=False)

    outcome: str = "class"
    exposure: str = ""
    impute: bool = False
    blank_is_class: bool = False
    medians: tuple[float, ...] = ()
    incomplete: tuple[str, ...] = ()

    def prepare(self, source: Source, progress: Progress = silent) -> Dataset:
        """Preprocess `source`, first fitting the recipe if it is unfitted.

        Returns
        -------
        Dataset
            With the fitted recipe, and `X` of shape (n_rows, len(columns)). `y` holds indices into `classes`, or
            floats for a numeric outcome.
        """
        return self._transform(source, progress) if self.categories else self._fit_transform(source, progress)

    def to_original_units(self, X: np.ndarray) -> np.ndarray:
        """Invert the standardization of `X`, of shape (n_rows, len(columns))."""
        return X * np.array(self.scales) + np.array(self.centres)

    def encode_feature(self, feature: str, values: np.ndarray) -> np.ndarray:
        """Return `X[:, feature_slices[feature]]` for numbers, with NaN if missing, or indices into its categories."""
        index, columns = self.features.index(feature), self.feature_slices[feature]
        if categories := self.categories[index]:
            return values[:, None] == np.arange(self._count_dropped_categories(categories), len(categories))
        is_missing = np.isnan(values)
        filled = np.where(is_missing, self.medians[index], values) if self.impute else values
        scaled = (filled - self.centres[columns.start]) / self.scales[columns.start]
        return np.column_stack([scaled, is_missing]) if feature in self.incomplete else scaled[:, None]

    def decode_feature(self, feature: str, X: np.ndarray) -> np.ndarray:
        """Invert `encode_feature` for the rows of `X`. An unknown category decodes as the most frequent one."""
        categories, columns = self.categories[self.features.index(feature)], self.feature_slices[feature]
        if categories:
            indices = np.arange(self._count_dropped_categories(categories), len(categories))
            return np.asarray(X[:, columns] @ indices, dtype=np.intp)
        values = X[:, columns.start] * self.scales[columns.start] + self.centres[columns.start]
        return np.where(X[:, columns.start + 1] > 0, np.nan, values) if feature in self.incomplete else values

    @cached_property
    def feature_slices(self) -> dict[str, slice]:
        """The columns of `X` that encode each feature."""
        widths = [
            len(categories) - self._count_dropped_categories(categories)
            if categories
            else 1 + (name in self.incomplete)
            for name, categories in zip(self.features, self.categories, strict=True)
        ]
        ends = accumulate(widths)
        return {name: slice(end - width, end) for name, width, end in zip(self.features, widths, ends, strict=True)}

    @property
    def column_groups(self) -> tuple[int, ...]:
        """A group number for each column of `X`. Only the indicators of one categorical feature share a number."""
        keys = [(name, category is None) for name, category, _ in self._iterate_columns()]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return tuple(numbers[key] for key in keys)

    @property
    def is_indicator(self) -> np.ndarray:
        return np.array([category is not None for _, category, _ in self._iterate_columns()])

    @property
    def columns(self) -> tuple[str, ...]:
        columns = self._iterate_columns()
        return tuple(name if category is None else f"{name} = {category}" for name, category, _ in columns)

    @property
    def column_labels(self) -> tuple[str, ...]:
        """`columns`, with the reference category of each indicator column."""
        return tuple(
            tr(t"{column} (against {baseline})") if self.reference and baseline not in (None, category) else column
            for column, (_, category, baseline) in zip(self.columns, self._iterate_columns(), strict=True)
        )

    @property
    def _splitter(self) -> RandomSplitter:
        return RandomSplitter(stratify=self.outcome == "class")

    def _iterate_columns(self) -> Iterator[tuple[str, str | None, str | None]]:
        """Yield (feature, category, most frequent category) for each column of `X`."""
        for feature, categories in zip(self.features, self.categories, strict=True):
            if not categories:
                yield feature, None, None
            if feature in self.incomplete:
                yield feature, MISSING_CATEGORY, None
            for category in categories[self._count_dropped_categories(categories) :]:
                yield feature, category, categories[0]
        if self.exposure:
            yield self.exposure, None, None

    def _count_dropped_categories(self, categories: tuple[str, ...]) -> int:
        # Two categories need only one indicator column.
        return int(len(categories) == 2 or (self.reference and len(categories) > 2))

    def _validate_choices(self) -> None:
        if self.outcome not in outcomes.OUTCOME_KINDS:
            raise InputError(tr(t"outcome must be one of {', '.join(outcomes.OUTCOME_KINDS)}, not {self.outcome!r}."))
        if not self.label and self.outcome == "class":
            raise InputError(tr("Choose the label: a column that puts each row in one of a few classes."))
        if not self.label:
            raise InputError(tr("Choose the outcome: the column of numbers to predict."))
        if not self.features:
            raise InputError(tr("Choose at least one feature to predict the label from."))
        if self.label in self.features:
            raise InputError(tr(t"“{self.label}” is the label, so it cannot be a feature too."))
        if self.exposure and self.exposure in (self.label, *self.features):
            raise InputError(tr(t"“{self.exposure}” is the exposure, so it cannot be the outcome or a feature too."))

    def _fit_transform(self, source: Source, progress: Progress) -> Dataset:
        self._validate_choices()
        check_row_count(source)
        row_filter = RowFilter(source)
        label: np.ndarray | Categorical
        if self.outcome == "class":
            label = outcomes.read_class_column(source, self.label, self.merge_spellings, self.blank_is_class)
        else:
            label = outcomes.read_numeric_outcome(row_filter, self.label, self.outcome)
        is_categorical = {feature: _is_categorical(source, feature) for feature in self.features}
        row_filter.exclude_missing(self.label, _find_missing(label))
        values, rows, excluded = self._read_features(row_filter, is_categorical, progress)
        classes, y = (
            outcomes.encode_classes(self.label, label, rows) if isinstance(label, Categorical) else ((), label[rows])
        )
        if y.min() == y.max():
            raise InputError(tr(t"Every row has the same “{self.label}”, so there is nothing to predict."))
        held_out = self._splitter.create_held_out_mask(len(rows), y) & self.hold_out

        fitted, constant = self._fit_features(values, rows[~held_out])
        numbers = _select_numbers(values)
        # `fit_schema` needs finite values, and the maximum leaves each range unchanged.
        present = {
            name: np.nan_to_num(data, nan=np.nanmax(data[rows])) if self.impute else data
            for name, data in numbers.items()
        }
        schema = fit_schema(source, present, rows, *(feature for feature in self.features if is_categorical[feature]))
        fitted = replace(fitted, classes=classes, schema=schema)
        X, unseen = fitted._encode_features(values, rows, progress)

        columns = {self.label: label, **values}
        notes: list[str] = [
            *check_values(source, _select_numbers(columns), rows, {}),
            *describe_merged_spellings(columns),
        ]
        notes += outcomes.describe_rare_classes(classes, y) if self.hold_out and classes else ()
        if outcomes.BLANK_CLASS in classes and self.blank_is_class:
            notes.append(tr(t"“{self.label}” is “{classes[1]}” or blank, so its blank cells are the other class."))
        notes += [*fitted._describe_imputation(values, rows, is_scoring=False), *unseen]
        if _find_missing(label).any():
            notes.append(tr("To predict the rows that have no label, save the analysis, open it and score this file."))
        if constant:
            names = format_list([f"“{feature}”" for feature in constant])
            notes.append(tr(t"Every training row has the same value of {names}, which cannot tell rows apart."))
        return Dataset(
            source, fitted, X, fitted.columns, rows, held_out, y, excluded, tuple(notes), splitter=self._splitter
        )

    def _fit_features(self, values: _Values, training: np.ndarray) -> tuple[Self, list[str]]:
        """Return the recipe with the statistics of the `training` rows, and the names of the constant features."""
        categories, units, medians, incomplete, constant = [], [], [], [], []
        for feature in self.features:
            data = values[feature]
            if isinstance(data, Categorical):
                categories.append(data.fill_missing(MISSING_CATEGORY).sort_by_frequency(feature, training))
                medians.append(0.0)
                units += [(0.0, 1.0)] * (len(categories[-1]) - self._count_dropped_categories(categories[-1]))
                is_varying = len(categories[-1]) > 1
            else:
                sample = data[training][~np.isnan(data[training])]
                if not sample.size:
                    raise InputError(tr(t"Column “{feature}” has no values in the training rows. Leave it out."))
                categories.append(())
                medians.append(float(np.median(sample)) if self.impute else 0.0)
                is_varying = sample.min() < sample.max()
                centre, scale = (sample.mean(), sample.std() or 1.0) if is_varying else (sample[0], 1.0)
                units.append((float(centre), float(scale)) if self.scale else (0.0, 1.0))
                if sample.size < training.size:
                    incomplete.append(feature)
                    units.append((0.0, 1.0))
            if not is_varying and feature not in incomplete:
                constant.append(feature)
        centres, scales = zip(*units, *[(0.0, 1.0)] * bool(self.exposure), strict=True)
        fitted = replace(self, categories=tuple(categories), centres=centres, scales=scales)
        return replace(fitted, medians=tuple(medians) if self.impute else (), incomplete=tuple(incomplete)), constant

    def _transform(self, source: Source, progress: Progress) -> Dataset:
        """Preprocess new rows. The outcome column is optional; a missing or invalid class is -1, and a number NaN."""
        is_categorical = {feature: bool(known) for feature, known in zip(self.features, self.categories, strict=True)}
        values, rows, excluded = self._read_features(RowFilter(source, is_strict=False), is_categorical, progress)
        X, unseen = self._encode_features(values, rows, progress, is_scoring=True)
        notes = (
            *check_values(source, _select_numbers(values), rows, self.schema),
            *self._describe_imputation(values, rows, is_scoring=True),
            *unseen,
        )
        y = None
        if self.label in source.frame and self.classes:
            label = Categorical.read(source, self.label, self.merge_spellings)
            y = (label.fill_missing(outcomes.BLANK_CLASS) if self.blank_is_class else label).map_to(self.classes)[rows]
        elif self.label in source.frame:
            y = outcomes.read_numeric_outcome(RowFilter(source, is_strict=False), self.label, self.outcome)[rows]
        held_out = np.zeros(len(rows), dtype=bool)
        return Dataset(source, self, X, self.columns, rows, held_out, y, excluded, notes, splitter=self._splitter)

    def _read_features(
        self, row_filter: RowFilter, is_categorical: Mapping[str, bool], progress: Progress
    ) -> tuple[_Values, np.ndarray, dict[str, np.ndarray]]:
        """Return the values of each feature and any exposure, the selected rows, and the excluded rows by reason."""
        values: dict[str, np.ndarray | Categorical] = {}
        for index, (feature, has_categories) in enumerate(is_categorical.items()):
            progress(0.5 * index / len(is_categorical), tr("Reading the features"))
            if has_categories:
                values[feature] = Categorical.read(row_filter.source, feature, self.merge_spellings)
            else:
                values[feature] = row_filter.read_numbers(feature)
            if not self.impute:
                row_filter.exclude_missing(feature, _find_missing(values[feature]))
        if self.exposure:
            values[self.exposure] = outcomes.read_exposure(row_filter, self.exposure)
        return values, *select_cases(row_filter, self.frequency)

    def _encode_features(
        self, values: _Values, rows: np.ndarray, progress: Progress, is_scoring: bool = False
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        """Return `X`, and notes on categories that are absent from the training rows."""
        limits.COLUMNS.check(len(self.centres), tr("With a column for each category, the data"))
        limits.check_memory(16 * len(rows) * len(self.centres), tr("Choose fewer features, or use fewer rows."))
        X = np.zeros((len(rows), len(self.centres)))
        notes = []
        for (feature, columns), categories in zip(self.feature_slices.items(), self.categories, strict=True):
            progress(0.5 + 0.5 * columns.start / X.shape[1], tr("Encoding the features"))
            data = values[feature]
            if not isinstance(data, Categorical):
                X[:, columns] = self.encode_feature(feature, data[rows])
                continue
            data = data.fill_missing(MISSING_CATEGORY)
            indices, dropped = data.map_to(categories)[rows], self._count_dropped_categories(categories)
            X[:, columns] = self.encode_feature(feature, indices)
            if (unknown := rows[indices < 0]).size:
                names = format_list([f"“{data.names[code]}”" for code in np.unique(data.codes[unknown])])
                fallback = tr(t"the commonest, “{categories[0]}”") if dropped else tr("none of the known categories")
                location = tr(t"{format_count(unknown.size, 'row')} of “{feature}”")
                message = tr(t"No training row has {names}, found in {location}. Such rows count as {fallback}.")
                notes.append(Note(message, is_warning=is_scoring))
        if self.exposure:
            X[:, -1] = _select_numbers(values)[self.exposure][rows]
        return X, tuple(notes)

    def _describe_imputation(self, values: _Values, rows: np.ndarray, is_scoring: bool) -> Iterator[Note]:
        numeric, categorical, is_filled = [], [], np.zeros(len(rows), dtype=bool)
        for feature, median in zip(self.features, self.medians, strict=False):
            if count := int((is_missing := _find_missing(values[feature])[rows]).sum()):
                is_filled |= is_missing
                if isinstance(values[feature], Categorical):
                    categorical.append(tr(t"“{feature}” ({format_count(count, 'row')})"))
                else:
                    numeric.append(tr(t"“{feature}” ({format_count(count, 'row')}, median {median:,.6g})"))
                if count == len(rows):
                    yield Note(
                        tr(t"“{feature}” has no values, so every result relies on a filled one."), is_warning=True
                    )
        if not is_filled.any():
            return
        count = int(is_filled.sum())
        sentences = [
            tr(t"{count:,} row with a missing value is kept.", t"{count:,} rows with missing values are kept.", count)
        ]
        if numeric:
            sentences.append(tr(t"Missing numbers get the training rows' median: {format_list(numeric)}."))
        if numeric and self.incomplete:
            sentences.append(tr("A 0/1 column marks where training values were filled in."))
        if categorical:
            sentences.append(tr(t"Missing categories count as “{MISSING_CATEGORY}”: {format_list(categorical)}."))
        yield Note(" ".join(sentences), None if is_scoring else Remedy(tr("Leave those rows out"), {"impute": False}))


def get_labelled_recipe(dataset: Dataset) -> LabelledRecipe:
    """Return `dataset.recipe`, narrowed to `LabelledRecipe`."""
    assert isinstance(dataset.recipe, LabelledRecipe)
    return dataset.recipe


def _is_categorical(source: Source, feature: str) -> bool:
    get_column(source, feature)
    column = describe_columns(source)[feature]
    if not column.is_numeric and column.distinct_count > limits.CATEGORIES.maximum:
        raise InputError(
            tr(
                t"“{feature}” has {column.distinct_count:,} different values that are not numbers, and the limit is "
                t"{limits.CATEGORIES.maximum} categories. "
                t"An ID, a date or free text is no use as a feature: leave it out."
            )
        )
    return not column.is_numeric


def _find_missing(data: np.ndarray | Categorical) -> np.ndarray:
    return data.codes < 0 if isinstance(data, Categorical) else np.isnan(data)


def _select_numbers(values: _Values) -> dict[str, np.ndarray]:
    return {name: data for name, data in values.items() if not isinstance(data, Categorical)}
