"""Similarities between clusters, for undoing label switching. `permutation[k]` is the old label of new label k."""

import numpy as np
from scipy.special import softmax

from bayes_core.evaluation.alignment import match_labels
from bayes_core.models.mixture.model import Model

MAX_ITERATIONS = 4
# The weights distinguish a real cluster from a nearly empty one at the same location. With a coefficient of 1 they
# would also match overlapping clusters by their fluctuating sizes instead of by location.
WEIGHT_COEFFICIENT = 0.2
_BATCH_SIZE = 256


def sort_clusters(model: Model, statistics: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Return the permutation that sorts the clusters by their mean in the first column, with `empty` ones last."""
    return np.lexsort((*model.family.compute_centres(statistics).T[::-1], empty))


def compute_similarity(model: Model, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the weighted log likelihood of cluster k's rows under reference cluster j, shape (..., K, J)."""
    weight_terms = WEIGHT_COEFFICIENT * statistics[..., :1] * np.log(reference[:, 0] + model.concentration)
    return model.family.compute_cross_log_likelihood(statistics, reference) + weight_terms


def match_draws(model: Model, draws: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the permutation that aligns each draw of the statistics with `reference`, shape (n_draws, K)."""
    permutations = np.empty(draws.shape[:2], dtype=np.intp)
    for start in range(0, len(draws), _BATCH_SIZE):
        similarity = compute_similarity(model, draws[start : start + _BATCH_SIZE], reference)
        nearest = similarity.argmax(axis=2)  # optimal, unless two clusters have the same nearest reference
        permutations[start : start + _BATCH_SIZE] = nearest.argsort(axis=1)
        for draw in np.flatnonzero((np.sort(nearest, axis=1) != np.arange(model.n_components)).any(axis=1)):
            permutations[start + draw] = match_labels(similarity[draw].T)
    return permutations


def permute_draws(draws: np.ndarray, permutations: np.ndarray) -> np.ndarray:
    if (permutations == np.arange(draws.shape[1])).all():  # avoids copying the chain in the usual case
        return draws
    return draws[np.arange(len(draws))[:, None], permutations]


def estimate_reference(model: Model, draws: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Align `draws` with `pivot`, then repeatedly with their own average, and return that average."""
    reference, permutations, weights = pivot, None, np.full(len(draws), 1 / len(draws))
    for _ in range(MAX_ITERATIONS):
        previous, permutations = permutations, match_draws(model, draws, reference)
        if previous is not None and (permutations == previous).all():
            break
        reference = model.family.pool_statistics(permute_draws(draws, permutations), weights)
    return reference


def match_by_overlap(model: Model, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the permutation that gives the most rows their label in `reference`, whose K may differ."""
    K, sizes = len(statistics), statistics[:, :1]
    overlaps = sizes * softmax(compute_similarity(model, statistics, reference) / np.maximum(sizes, 1e-9), axis=1)
    matches = match_labels(overlaps[:, :K])
    return np.where(matches < 0, K, matches).argsort(kind="stable")
