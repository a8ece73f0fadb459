"""Word relevance, and a two-dimensional embedding of topics."""

import numpy as np

MIN_MAP_EXTENT = 0.05  # in Hellinger distance, so that nearly equal topics are not magnified
_MAX_SEPARATION_STEPS = 300


def rank_relevant_words(components: np.ndarray, word_counts: np.ndarray, weight: float, n_top: int) -> np.ndarray:
    """Rank each topic's words by relevance, λ log p(w | k) + (1 − λ) log [p(w | k) / p(w)].

    Parameters
    ----------
    components : ndarray of shape (n_topics, n_words)
    word_counts : ndarray of shape (n_words,)
        The training counts. Words with count 0 rank last.
    weight : float
        λ, from 0 to 1.
    n_top : int

    Returns
    -------
    ndarray of shape (n_topics, min(n_top, n_words))
        Column indices, by descending relevance.
    """
    relevance = np.log(components) - (1 - weight) * np.log(np.maximum(word_counts, 1))
    relevance[:, word_counts == 0] = -np.inf
    n_top = min(n_top, components.shape[1])
    best = np.sort(np.argpartition(-relevance, n_top - 1, axis=1)[:, :n_top], axis=1)
    order = np.argsort(-np.take_along_axis(relevance, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1)


def compute_word_topic_probabilities(components: np.ndarray, shares: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Compute p(k | w) for some words.

    Parameters
    ----------
    components : ndarray of shape (n_topics, n_words)
    shares : ndarray of shape (n_topics,)
        p(k).
    columns : ndarray of shape (n_columns,)

    Returns
    -------
    ndarray of shape (n_topics, n_columns)
    """
    joint = shares[:, None] * components[:, columns]
    return np.asarray(joint / joint.sum(axis=0))


def embed_topics(components: np.ndarray) -> tuple[np.ndarray, float]:
    """Embed topics in the plane by classical scaling of their Hellinger distances.

    Parameters
    ----------
    components : ndarray of shape (n_topics, n_words)

    Returns
    -------
    points : ndarray of shape (n_topics, 2)
    explained_variance_ratio : float
    """
    roots = np.sqrt(components / 2)  # Hellinger distance is Euclidean in these coordinates
    roots -= roots.mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(roots @ roots.T)
    eigenvalues, eigenvectors = np.where(eigenvalues > 1e-12, eigenvalues, 0)[::-1], eigenvectors[:, ::-1]
    points = np.zeros((len(components), 2))
    points[:, : len(eigenvalues)] = eigenvectors[:, :2] * np.sqrt(eigenvalues[:2])
    points *= np.where(points[0] > 0, -1, 1)  # an eigenvector's sign is arbitrary
    return points, float(eigenvalues[:2].sum() / eigenvalues.sum()) if eigenvalues.any() else 1.0


def separate_discs(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Move discs apart until they do not overlap.

    Parameters
    ----------
    points : ndarray of shape (n_discs, 2)
    radii : ndarray of shape (n_discs,)
        As fractions of the extent of `points`.

    Returns
    -------
    ndarray of shape (n_discs, 2)
        The new centres.
    """
    min_distances = (radii[:, None] + radii) * max(float(np.ptp(points, axis=0).max()), MIN_MAP_EXTENT)
    centres = points @ [1, 1j]
    jitter = 1e-6 * min_distances.min() * np.exp(2.4j * np.arange(len(centres)))  # separates coincident centres
    for _ in range(_MAX_SEPARATION_STEPS):
        offsets = (centres + jitter)[:, None] - (centres + jitter)
        distances = np.abs(offsets) + np.diag(np.full(len(centres), np.inf))
        overlaps = np.maximum(min_distances - distances, 0)
        if (overlaps < 0.03 * min_distances).all():
            break
        centres = centres + (offsets / distances * overlaps).sum(axis=1) / (1 + np.count_nonzero(overlaps, axis=1))
    return np.column_stack([centres.real, centres.imag])
