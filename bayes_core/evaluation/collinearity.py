"""Groups of features that carry nearly the same information."""

import numpy as np
from scipy.linalg import orth
from scipy.sparse.csgraph import connected_components

from bayes_core.data.labelled import LabelledRecipe

_MIN_CORRELATION, _MIN_PARTIAL_CORRELATION = 0.9, 0.98
_RIDGE, _MIN_ROWS, _MIN_ROWS_PER_COLUMN = 1e-6, 20, 5


def find_collinear_groups(recipe: LabelledRecipe, X: np.ndarray) -> list[tuple[str, ...]]:
    """Partition `recipe.features`, joining those that nearly determine each other in the rows `X`.

    Two features are joined if their root mean square canonical correlation is at least 0.9. Numbers are also joined if
    their partial correlation is at least 0.98, as it is for a total and its parts.
    """
    if len(X) < _MIN_ROWS:
        return [(feature,) for feature in recipe.features]
    is_numeric = np.array([not categories for categories in recipe.categories])
    blocks = [X[:, columns] for columns in recipe.feature_slices.values()]
    blocks = [block[:, :1] if numeric else block for block, numeric in zip(blocks, is_numeric, strict=True)]
    bases = [orth((block - block.mean(axis=0)) * (np.ptp(block, axis=0) > 0), rcond=1e-8) for block in blocks]
    ranks, basis = np.array([each.shape[1] for each in bases]), np.hstack(bases)
    membership = (np.repeat(np.arange(len(bases)), ranks) == np.arange(len(bases))[:, None]).astype(float)
    correlations = basis.T @ basis
    shared = membership @ correlations**2 @ membership.T / np.maximum(np.minimum.outer(ranks, ranks), 1)
    is_linked = shared >= _MIN_CORRELATION**2
    numbers = np.flatnonzero(is_numeric & (ranks == 1))
    if len(X) >= _MIN_ROWS_PER_COLUMN * len(numbers) > 0:
        columns = membership[numbers].argmax(axis=1)
        precision = np.linalg.inv(correlations[np.ix_(columns, columns)] + _RIDGE * np.eye(len(columns)))
        partial = np.abs(precision) / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
        is_linked[np.ix_(numbers, numbers)] |= partial >= _MIN_PARTIAL_CORRELATION
    count, labels = connected_components(is_linked, directed=False)
    return [tuple(recipe.features[index] for index in np.flatnonzero(labels == label)) for label in range(count)]


def regress_columns(X: np.ndarray, predictors: slice | list[int], responses: np.ndarray) -> np.ndarray:
    """Return the least-squares slopes of some columns of X on others, shape (n_predictors, n_responses)."""
    inputs, outputs = X[:, predictors], X[:, responses]
    return np.asarray(np.linalg.lstsq(inputs - inputs.mean(axis=0), outputs - outputs.mean(axis=0))[0])
