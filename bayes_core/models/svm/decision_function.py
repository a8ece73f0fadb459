"""The decision values of the binary classifiers, and their one-vs-one vote."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from bayes_core.models.svm.kernels import Kernel, build_slices


def list_class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """Return the (positive, negative) class indices of each binary problem, in scikit-learn's order and signs."""
    return [(1, 0)] if n_classes == 2 else list(combinations(range(n_classes), 2))


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """One decision function for each pair of classes.

    Parameters
    ----------
    kernel : Kernel
    intercept : ndarray of shape (n_pairs,)
    coef : ndarray of shape (n_pairs, n_features) or None
        The weights, for the linear kernel. The support vectors are then unused.
    vectors : ndarray of shape (n_vectors, n_features)
    vector_classes : ndarray of shape (n_vectors,)
    dual_coef : ndarray of shape (n_classes - 1, n_vectors)
    """

    kernel: Kernel
    intercept: np.ndarray
    coef: np.ndarray | None
    vectors: np.ndarray
    vector_classes: np.ndarray
    dual_coef: np.ndarray

    def compute_pair_values(self, X: np.ndarray) -> np.ndarray:
        """Return the decision values, of shape (n_rows, n_pairs): 0 on a boundary and ±1 on its margins."""
        if self.coef is not None:
            return X @ self.coef.T + self.intercept
        if len(self.intercept) == 1:
            return self.kernel.compute_expansion(X, self.vectors, self.dual_coef.T) + self.intercept
        values = np.tile(self.intercept, (len(X), 1))
        for k, (pairs, _) in enumerate(_group_pairs_by_class(len(self.dual_coef) + 1)):
            members = self.vector_classes == k
            values[:, pairs] += self.kernel.compute_expansion(X, self.vectors[members], self.dual_coef[:, members].T)
        return values

    def compute_scores(self, X: np.ndarray) -> np.ndarray:
        """Return `count_votes` of the rows of X, of shape (n_rows, n_classes), in batches that bound memory."""
        batches, n_classes = build_slices(len(X), max(2_000_000 // len(self.intercept), 1)), len(self.dual_coef) + 1
        return np.concatenate([count_votes(self.compute_pair_values(X[rows]), n_classes) for rows in batches])


def count_votes(pair_values: np.ndarray, n_classes: int) -> np.ndarray:
    """Return each class's votes, with ties broken by the summed decision values.

    Parameters
    ----------
    pair_values : ndarray of shape (n_rows, n_pairs)
    n_classes : int

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        For two classes, the signed decision values instead.
    """
    if n_classes == 2:
        return pair_values * np.array([-1.0, 1.0])
    scores = np.empty((len(pair_values), n_classes))
    for k, (pairs, signs) in enumerate(_group_pairs_by_class(n_classes)):
        values = pair_values[:, pairs]
        total = values @ signs
        scores[:, k] = ((values >= 0) == (signs > 0)).sum(axis=1) + total / (3 * (np.abs(total) + 1))
    return scores


def compute_min_margins(pair_values: np.ndarray, n_classes: int) -> np.ndarray:
    """Return each class's minimum signed decision value over its pairs.

    Parameters
    ----------
    pair_values : ndarray of shape (n_rows, n_pairs)
    n_classes : int

    Returns
    -------
    ndarray of shape (n_classes, n_rows)
        Above 0 the class gets all its votes, and above 1 the row is outside all its margins.
    """
    by_pair, groups = np.ascontiguousarray(pair_values.T), _group_pairs_by_class(n_classes)
    return np.array([(by_pair[pairs] * signs[:, None]).min(axis=0) for pairs, signs in groups])


@cache
def _group_pairs_by_class(n_classes: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each class, return the indices of its pairs, ordered by the other class, and its sign in each."""
    all_pairs = np.array(list_class_pairs(n_classes))
    return [(pairs, 1.0 - 2 * side) for pairs, side in (np.nonzero(all_pairs == k) for k in range(n_classes))]
