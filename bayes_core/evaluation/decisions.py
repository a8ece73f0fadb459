"""The consequences of flagging every row whose score for one class reaches a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

RARE_SHARE = 0.25  # below this, accuracy says little
_BALANCED_SHARE = 0.4


def find_class_of_interest(y: np.ndarray) -> int:
    """Return the index of the rarest class in `y`, or the second of two classes that are about balanced."""
    shares = np.bincount(y) / len(y)
    return 1 if len(shares) == 2 and shares.min() >= _BALANCED_SHARE else int(shares.argmin())


@dataclass(frozen=True, eq=False)
class Ranking:
    """Cumulative counts over the distinct scores, from the highest. Tied rows are flagged together.

    Attributes
    ----------
    thresholds : ndarray of shape (n_thresholds,)
    flagged, found : ndarray of shape (n_thresholds,)
        The number of rows with at least that score, and the number of positives among them.
    """

    thresholds: np.ndarray
    flagged: np.ndarray
    found: np.ndarray

    @classmethod
    def from_scores(cls, is_positive: np.ndarray, scores: np.ndarray) -> Self:
        """Rank rows of which at least one is positive."""
        negated, groups, counts = np.unique(-scores, return_inverse=True, return_counts=True)
        return cls(-negated, counts.cumsum(), np.bincount(groups, is_positive).cumsum())

    @property
    def prevalence(self) -> float:
        return float(self.found[-1] / self.flagged[-1])

    @property
    def flagged_share(self) -> np.ndarray:
        return np.asarray(self.flagged / self.flagged[-1])

    @property
    def precision(self) -> np.ndarray:
        return np.asarray(self.found / self.flagged)

    @property
    def recall(self) -> np.ndarray:
        return np.asarray(self.found / self.found[-1])

    @property
    def lift(self) -> np.ndarray:
        return self.precision / self.prevalence

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def compute_gain(self, share: float) -> float:
        """Return the expected recall of the top `share` of the rows, with ties in random order."""
        return float(np.interp(share, np.r_[0, self.flagged_share], np.r_[0, self.recall]))

    def find_best_threshold(self) -> float:
        """Return the threshold with the highest F1 score, midway between two scores."""
        best = int(np.argmax(self.found / (self.flagged + self.found[-1])))
        return float(self.thresholds[best : best + 2].mean())
