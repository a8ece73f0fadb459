"""A deterministic estimate of the topics, from the varimax rotation of the leading singular vectors."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from bayes_core.models.lda.corpus import Corpus

_N_ROTATION_STEPS = 60
_MIN_RELATIVE_SINGULAR_VALUE = 1e-5  # below it, a singular vector is rounding error
_DECIMALS = 4  # of the loadings, so that BLAS rounding, which depends on the thread count, cannot reach the chain


def compute_spectral_weights(corpus: Corpus, n_topics: int) -> np.ndarray:
    """Return non-negative word weights, shape (n_topics, n_words). Rows beyond the rank of `corpus` are 0."""
    # Square roots limit the influence of repeated words. Adding the mean to each sum limits that of rare ones.
    counts = corpus.to_matrix(np.sqrt(corpus.frequencies, dtype=np.float64))
    doc_scales, word_scales = (np.sqrt(sums + sums.mean()) for sums in (counts.sum(axis=1), counts.sum(axis=0)))
    scaled = sparse.diags_array(1 / doc_scales) @ counts @ sparse.diags_array(1 / word_scales)
    loadings = rotate_varimax(_compute_loadings(scaled, n_topics))
    loadings *= np.where((loadings**3).sum(axis=0) < 0, -1, 1)  # a topic's words are in the longer tail
    weights = np.zeros((n_topics, corpus.n_words))
    weights[: loadings.shape[1]] = loadings.T.clip(0).round(_DECIMALS) * word_scales
    return weights


def rotate_varimax(loadings: np.ndarray) -> np.ndarray:
    """Rotate the columns of `loadings` to maximise the total variance of their squares, which makes each sparse."""
    rotated = loadings
    for _ in range(_N_ROTATION_STEPS):
        squares = rotated * rotated
        left, _, right = np.linalg.svd(loadings.T @ (rotated * (squares - squares.mean(axis=0))))
        rotated = loadings @ (left @ right)
    return rotated


def _compute_loadings(matrix: sparse.csr_array, max_rank: int) -> np.ndarray:
    """Return the leading right singular vectors times their singular values, shape (n_columns, at most max_rank)."""
    if min(matrix.shape) > 2 * max_rank + 1:
        _, values, vectors = svds(matrix, max_rank, tol=1e-4, return_singular_vectors="vh", rng=0)
        loadings = vectors.T * values
    elif matrix.shape[0] < matrix.shape[1]:  # too small for ARPACK
        loadings = matrix.T @ np.linalg.eigh((matrix @ matrix.T).toarray())[1]
    else:
        squares, vectors = np.linalg.eigh((matrix.T @ matrix).toarray())
        loadings = vectors * np.sqrt(squares.clip(0))
    values = np.linalg.norm(loadings, axis=0)
    order = np.argsort(-values, kind="stable")[:max_rank]
    return np.asarray(loadings[:, order[values[order] > _MIN_RELATIVE_SINGULAR_VALUE * values.max()]])
