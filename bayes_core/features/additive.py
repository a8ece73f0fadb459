"""The basis functions of smooth additive terms and pairwise interactions.

Each column is warped to u in [0, 1], mostly by rank, so that skew and outliers cost no resolution. Its factors are
cos(kπu), centred over the training rows. A curve is a sum of factors, and an interaction a sum of products of two.
Beyond the training range, a factor keeps its last value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from bayes_core.errors import InputError
from bayes_core.i18n import tr

MAX_ORDER = 12
NO_FACTOR = (-1, 0)
_N_KNOTS = 21
_RANK_SHARE = 0.7  # the rest of the warp is linear in the value, which keeps some resolution in sparse tails


@dataclass(frozen=True, eq=False)
class AdditiveBasis:
    """Products of at most two cosine factors. The field names are part of the saved analysis format.

    Attributes
    ----------
    knots, levels : ndarray of shape (n_columns, n_knots)
        The piecewise linear warp from a column's value to u.
    means : ndarray of shape (n_columns, MAX_ORDER)
        The training mean of cos(kπu), for k from 1.
    factors : int ndarray of shape (n_features, 2, 2)
        The (column, k) of each feature's two factors. The second is `NO_FACTOR` in a curve.
    """

    knots: np.ndarray
    levels: np.ndarray
    means: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """Fit the warp of every column of X. The result has no features yet."""
        knots, levels = np.stack([_fit_warp(column) for column in X.T], axis=1)
        angles = np.pi * np.array([np.interp(*arguments) for arguments in zip(X.T, knots, levels, strict=True)])
        means = np.column_stack([np.cos(order * angles).mean(axis=1) for order in range(1, MAX_ORDER + 1)])
        return cls(knots, levels, means, np.zeros((0, 2, 2), dtype=np.int64))

    @property
    def curved_columns(self) -> list[int]:
        return list(dict.fromkeys(first for first, second in self.factors[:, :, 0].tolist() if second < 0))

    @property
    def interacting_columns(self) -> list[tuple[int, int]]:
        return list(dict.fromkeys((first, second) for first, second in self.factors[:, :, 0].tolist() if second >= 0))

    def compute_features(self, X: np.ndarray) -> np.ndarray:
        """Return the features of X, shape (n_rows, n_features)."""

        @cache
        def compute_angles(column: int) -> np.ndarray:
            return np.asarray(np.pi * np.interp(X[:, column], self.knots[column], self.levels[column]))

        @cache
        def compute_factor(column: int, order: int) -> np.ndarray | float:
            return np.cos(order * compute_angles(column)) - self.means[column, order - 1] if order else 1.0

        features = np.empty((len(self.factors), len(X)))
        for feature, (first, second) in zip(features, self.factors.tolist(), strict=True):
            np.multiply(compute_factor(*first), compute_factor(*second), out=feature)
        return features.T

    def format_names(self, columns: Sequence[str]) -> list[str]:
        """Return the English name of each feature, such as "age (wave 2)" or "age (wave 1) × smokes"."""
        is_binary = (np.diff(self.knots) > 0).sum(axis=1) < 2
        return [
            " × ".join(columns[column] + ("" if is_binary[column] else f" (wave {k})") for column, k in pair if k)
            for pair in self.factors.tolist()
        ]

    def validate(self, n_columns: int) -> None:
        """Raise `InputError` unless the arrays, as read from a file, are consistent with `n_columns`."""
        shapes = self.knots.shape[:1], self.levels.shape, self.means.shape, self.factors.shape[1:]
        is_valid = shapes == ((n_columns,), self.knots.shape, (n_columns, MAX_ORDER), (2, 2))
        if not (is_valid and ((self.factors >= NO_FACTOR) & (self.factors < (n_columns, MAX_ORDER + 1))).all()):
            raise InputError(tr("The saved curves do not match the saved columns. The file is damaged."))


def _fit_warp(values: np.ndarray) -> np.ndarray:
    """Return the knots and levels of one column, shape (2, n_knots), padded by repeating the last."""
    ordered = np.sort(values)
    knots = np.unique(ordered)
    if len(knots) > _N_KNOTS:
        knots = np.unique(np.quantile(ordered, np.linspace(0.002, 0.998, _N_KNOTS), method="nearest"))
    ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    by_rank, by_value = ((axis - axis[0]) / (axis[-1] - axis[0] or 1) for axis in (ranks, knots))
    levels = _RANK_SHARE * by_rank + (1 - _RANK_SHARE) * by_value
    return np.pad([knots, levels], ((0, 0), (0, _N_KNOTS - len(knots))), mode="edge")
