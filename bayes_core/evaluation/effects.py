"""Each feature's held-out importance, and its effect on the outcome's own scale, for any supervised model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.collinearity import find_collinear_groups, regress_columns
from bayes_core.evaluation.scores import Estimate, estimate_mean

type PredictDraws = Callable[[np.ndarray], np.ndarray]  # X to draws of the mean outcome, shape (n_draws, n_rows)
type ScoreRows = Callable[[np.ndarray, np.ndarray], np.ndarray]  # X and y to each row's score; higher is better

_MAX_TRAINING_ROWS, _MAX_BACKGROUND_ROWS, _MIN_BACKGROUND_ROWS = 5_000, 300, 40
_MAX_SCORED_ROWS, _MIN_SCORED_ROWS, _TOTAL_SCORED_ROWS, _MAX_SHUFFLES = 2_000, 100, 60_000, 10
_GRID_SIZE, _MAX_CATEGORIES, _MIN_COMPARED_SHARE = 21, 20, 0.02
_MIN_CONTRAST_SHARE, _MAX_RANKED_GROUP_SIZE = 0.4, 8
_CONTRAST_QUANTILES, _GRID_QUANTILES = (0.1, 0.9), (0.01, 0.99)


@dataclass(frozen=True)
class Driver:
    """One feature, or collinear ones led by the most useful, with the mean loss of score when they are shuffled."""

    features: tuple[str, ...]
    importance: Estimate

    @property
    def is_clear(self) -> bool:
        return self.importance.value > max(2 * self.importance.error, 1e-9)  # above rounding error too


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean prediction over the training rows when one feature is set to each of `values` (partial dependence).

    Attributes
    ----------
    feature : str
    values : ndarray of shape (n_values,)
        Ascending numbers in the user's units, or indices into `categories`.
    categories : tuple of str
        Empty for a number. Otherwise at most the 20 most frequent.
    draws : ndarray of shape (n_draws, n_values)
    contrast : tuple of int
        The two indices into `values` that summarise the effect: a low and a high number, which are the curve's extremes
        if typical ones would hide most of it, or the most frequent category and the one that differs most from it.
    """

    feature: str
    values: np.ndarray
    categories: tuple[str, ...]
    draws: np.ndarray
    contrast: tuple[int, int]

    @property
    def change_draws(self) -> np.ndarray:
        """Draws of the second prediction of `contrast` minus the first, shape (n_draws,)."""
        return np.asarray(self.draws[:, self.contrast[1]] - self.draws[:, self.contrast[0]])

    def find_turning_point(self) -> int | None:
        """Return the index of a peak or trough that clearly lies beyond both ends of a number's curve, if any."""
        mean = self.draws.mean(axis=0)
        for sign in () if self.categories else (1, -1):
            index = int(np.argmax(sign * mean))
            gaps = sign * (self.draws[:, [index]] - self.draws[:, [0, -1]])
            if np.quantile(gaps, 0.025, axis=0).min() > 0 and gaps.mean(axis=0).min() > 0.2 * np.ptp(mean):
                return index
        return None


def summarize_draws(draws: np.ndarray) -> np.ndarray:
    """Return the mean and the bounds of the central 95% interval over axis 0, stacked on axis 0."""
    return np.array([draws.mean(axis=0), *np.quantile(draws, [0.025, 0.975], axis=0)])


def find_meaningful_step(values: np.ndarray) -> float:
    """Return the largest power of ten that is at most the sd of `values`, and at least 1 for whole numbers."""
    values = values[~np.isnan(values)]
    step = 10.0 ** np.floor(np.log10(values.std() or 1.0) + 1e-9)
    return float(max(step, 1.0) if np.allclose(values, values.round(), rtol=1e-12) and values.any() else step)


class Explainer:
    """Computes importances and effects on request, and caches them.

    Parameters
    ----------
    dataset : Dataset
        From a `LabelledRecipe`. Without held-out rows, importance is measured on the training rows.
    score_rows : callable
        Such as the estimator's `held_out_scores`.
    effort : float
        At most 1. It scales the number of rows that are predicted, for a model whose predictions are expensive.
    """

    def __init__(self, dataset: Dataset, score_rows: ScoreRows, effort: float = 1.0) -> None:
        self._dataset, self._score_rows, self._recipe = dataset, score_rows, get_labelled_recipe(dataset)
        self._training = dataset.X[_sample_rows(~dataset.held_out, _MAX_TRAINING_ROWS)]
        background_size = max(int(effort * _MAX_BACKGROUND_ROWS), _MIN_BACKGROUND_ROWS)
        self._background = self._training[_sample_rows(np.ones(len(self._training), dtype=bool), background_size)]
        self._total_scored_rows = effort * _TOTAL_SCORED_ROWS

    @cached_property
    def drivers(self) -> list[Driver]:
        """Every feature or collinear group, most important first."""
        dataset, groups = self._dataset, find_collinear_groups(self._recipe, self._training)
        assert dataset.y is not None
        budget = int(np.clip(self._total_scored_rows // len(groups), _MIN_SCORED_ROWS, _MAX_SCORED_ROWS))
        rows = _sample_rows(dataset.held_out if dataset.held_out.any() else ~dataset.held_out, budget)
        n_shuffles, rng = min(budget // len(rows), _MAX_SHUFFLES), np.random.default_rng(0)
        baseline, repeated = self._score_rows(dataset.X[rows], dataset.y[rows]), np.tile(rows, n_shuffles)
        X, y = dataset.X[repeated], dataset.y[repeated]
        donors = self._training[rng.integers(len(self._training), size=len(repeated))]

        def estimate_importance(features: tuple[str, ...]) -> Estimate:
            columns = self._get_columns(features)
            original, X[:, columns] = X[:, columns], donors[:, columns]
            scores = self._score_rows(X, y).reshape(n_shuffles, -1).mean(axis=0)
            X[:, columns] = original
            return estimate_mean(baseline - scores)

        drivers = []
        for group in groups:
            if 1 < len(group) <= _MAX_RANKED_GROUP_SIZE:
                alone = np.array([estimate_importance((feature,)).value for feature in group])
                lead = int(np.argmax(alone >= min(alone.max(), alone.max() / 4)))  # the first that is about the best
                group = (group[lead], *group[:lead], *group[lead + 1 :])
            drivers.append(Driver(group, estimate_importance(group)))
        return sorted(drivers, key=lambda driver: -driver.importance.value)

    def compute_effect(self, feature: str, predict_draws: PredictDraws) -> Effect:
        """Return the effect of `feature`. Features collinear with it follow it along their regression on it."""
        recipe, background = self._recipe, self._background
        categories, observed = recipe.categories[recipe.features.index(feature)], self.get_training_values(feature)
        if categories:
            values = np.arange(min(len(categories), _MAX_CATEGORIES))
        else:
            values, contrast = _build_grid(observed[~np.isnan(observed)])
        encoded = np.repeat(recipe.encode_feature(feature, values), len(background), axis=0)
        X = self._set_feature(np.tile(background, (len(values), 1)), feature, encoded)
        draws = predict_draws(X).reshape(-1, len(values), len(background)).mean(axis=2)
        means = draws.mean(axis=0)
        if categories:
            shares = np.bincount(observed, minlength=len(values))[: len(values)] / len(observed)
            gaps = np.abs(means - means[0]) * np.minimum(shares / _MIN_COMPARED_SHARE, 1) ** 2
            contrast = 0, int(gaps[1:].argmax()) + 1 if len(values) > 1 else 0
        elif abs(means[contrast[1]] - means[contrast[0]]) < _MIN_CONTRAST_SHARE * np.ptp(means):
            first, second = sorted((int(means.argmin()), int(means.argmax())))  # the effect lies in a tail or a turn
            contrast = first, second
        return Effect(feature, values, categories[:_MAX_CATEGORIES], draws, contrast)

    def iterate_steps(self, feature: str, steps: np.ndarray) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Yield the index of each column of `feature`, with training rows before and after that column rises.

        A number rises by its entry in `steps`, within its range. An indicator rises from the reference to 1.
        """
        recipe, columns = self._recipe, self._recipe.feature_slices[feature]
        is_numeric = not recipe.categories[recipe.features.index(feature)]
        for column in range(columns.start, columns.stop):
            ends = np.repeat(self._background[None, :, columns], 2, axis=0)
            if is_numeric and column == columns.start:
                step = steps[column] / recipe.scales[column]
                ends[..., 0] = np.minimum(ends[..., 0], self._training[:, column].max() - step) + np.array(
                    [[0], [step]]
                )
            else:
                ends[:] = recipe.encode_feature(feature, np.full(1, np.nan)) if is_numeric else 0
                ends[..., column - columns.start] = [[0], [1]]
            yield column, [self._set_feature(self._background.copy(), feature, end) for end in ends]

    def get_training_values(self, feature: str) -> np.ndarray:
        """Return `feature` in a sample of the training rows, as `LabelledRecipe.decode_feature` does."""
        return self._recipe.decode_feature(feature, self._training)

    def _set_feature(self, X: np.ndarray, feature: str, encoded: np.ndarray) -> np.ndarray:
        """Overwrite the columns of `feature` in X, shift those collinear with it to match, and return X."""
        columns = self._recipe.feature_slices[feature]
        group = next(driver.features for driver in self.drivers if feature in driver.features)
        if partners := tuple(name for name in group if name != feature):
            partner_columns = self._get_columns(partners)
            X[:, partner_columns] += (encoded - X[:, columns]) @ regress_columns(
                self._training, columns, partner_columns
            )
        X[:, columns] = encoded
        return X

    def _get_columns(self, features: tuple[str, ...]) -> np.ndarray:
        return np.asarray(np.r_[*(self._recipe.feature_slices[feature] for feature in features)])


def _sample_rows(mask: np.ndarray, max_count: int) -> np.ndarray:
    rows = np.flatnonzero(mask)
    return rows if len(rows) <= max_count else np.sort(np.random.default_rng(0).choice(rows, max_count, replace=False))


def _build_grid(observed: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Return the values at which to evaluate a number, and the indices of a typical low and high one."""
    observed = observed if observed.size else np.zeros(1)
    decimals = 2 - int(np.floor(np.log10(np.ptp(np.quantile(observed, _CONTRAST_QUANTILES)) or observed.std() or 1.0)))
    observed = observed.round(decimals + 6)  # removes the rounding error of standardization
    decimals = decimals if (observed % 1).any() else min(decimals, 0)
    low, high = np.quantile(observed, _GRID_QUANTILES, method="nearest")
    ends = np.quantile(observed, _CONTRAST_QUANTILES, method="nearest").round(decimals)
    if low == high:
        low, high = observed.min(), observed.max()
    if ends[0] == ends[1]:
        ends = np.array([low, high])
    values = np.unique(observed[(low <= observed) & (observed <= high)])
    if len(values) > _GRID_SIZE:  # half by rank and half by value, for skewed columns
        by_rank = np.quantile(observed, np.linspace(*_GRID_QUANTILES, _GRID_SIZE))
        values = ((by_rank + np.linspace(low, high, _GRID_SIZE)) / 2).round(decimals)
    values = np.union1d(values, ends)
    first, second = np.searchsorted(values, ends).tolist()
    return values, (first, second)
