"""Splits of a dataset's rows into training and held-out rows."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

FOLD_COUNT = 5

type Fold = tuple[np.ndarray, np.ndarray]  # boolean masks of the training rows and of the held-out rows


class Splitter(Protocol):
    """A deterministic rule for holding out rows. `y` is None or has shape (n_rows,)."""

    def create_held_out_mask(self, n_rows: int, y: np.ndarray | None = None) -> np.ndarray:
        """Return a boolean mask of shape (n_rows,). All other rows are training rows."""

    def create_folds(self, n_rows: int, y: np.ndarray | None = None) -> list[Fold]:
        """Return cross-validation folds. A fold may omit rows from both masks, such as later rows of a time series."""


@dataclass(frozen=True)
class RandomSplitter:
    """Hold out a random fifth of exchangeable rows.

    Parameters
    ----------
    stratify : bool
        Treat `y` as class labels, and split each class separately. A class with fewer than `FOLD_COUNT` rows is never
        held out. If False, `y` is ignored.
    seed : int
        Seed of the permutation of the rows.
    """

    stratify: bool = False
    seed: int = 0

    def create_held_out_mask(self, n_rows: int, y: np.ndarray | None = None) -> np.ndarray:
        order = np.random.default_rng(self.seed).permutation(n_rows)
        strata = [order[y[order] == label] for label in np.unique(y)] if self.stratify and y is not None else [order]
        mask = np.zeros(n_rows, dtype=bool)
        for rows in strata:
            mask[rows[: len(rows) // FOLD_COUNT]] = True
        return mask

    def create_folds(self, n_rows: int, y: np.ndarray | None = None) -> list[Fold]:
        labels = y if self.stratify and y is not None else np.zeros(n_rows)
        _, strata, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        order = np.lexsort((np.random.default_rng(self.seed).permutation(n_rows), strata))
        fold_indices = np.where(sizes[strata] < FOLD_COUNT, -1, np.argsort(order) % FOLD_COUNT)
        return [(fold_indices != index, fold_indices == index) for index in range(FOLD_COUNT)]
