"""Label matching between two sets of components."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def match_labels(similarity: np.ndarray) -> np.ndarray:
    """Match reference components one to one with other components, maximising the total similarity.

    Parameters
    ----------
    similarity : ndarray of shape (n_reference, n_other)
        Negate a cost matrix to minimise it.

    Returns
    -------
    ndarray of shape (n_reference,)
        The index of each reference component's match, or -1 if it has none.
    """
    rows, columns = linear_sum_assignment(similarity, maximize=True)
    matches = np.full(len(similarity), -1)
    matches[rows] = columns
    return matches


def compute_permutation(similarity: np.ndarray) -> np.ndarray:
    """Return all `n_other` indices: the matched ones in reference order, then the unmatched ones."""
    matches = match_labels(similarity)
    matches = matches[matches >= 0]
    return np.concatenate([matches, np.setdiff1d(np.arange(similarity.shape[1]), matches)])
