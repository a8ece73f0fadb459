"""Initial topic assignments, shared by all three algorithms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.lda.annealing import anneal_topics
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.kernels.simd import pad_width
from bayes_core.models.lda.kernels.starting import sample_assignments
from bayes_core.models.lda.scores import infer_document_shares
from bayes_core.models.lda.spectral import compute_spectral_weights

SPECTRAL_INITS = ("spectral", "spectral-subsample")
SUBSAMPLE_SHARE = 0.9  # of the documents, for "spectral-subsample"
MAX_ANNEALING_CELLS = 32_000_000  # float32 responsibilities
_CLUSTER_PROBABILITY = 0.2  # that a token is initialised to its document's cluster
_MAX_SAMPLE_DOCUMENTS, _SAMPLE_TOKENS = 600, 60_000
_N_CANDIDATES, _N_INIT, _N_ITERATIONS = 8, 4, 6


def initialize_assignments(init: Any, corpus: Corpus, n_topics: int, rng: np.random.Generator) -> np.ndarray:
    """Return a uint8 topic for each token, shape (n_tokens,). `init` is the parameter of `LDA`."""
    n_tokens = corpus.n_tokens
    if isinstance(init, str) and init in ("clusters", "random"):
        assignments = rng.integers(n_topics, size=n_tokens, dtype=np.uint8)
        if init == "clusters":
            # With random initialisation, about 10% of runs stay in a local optimum that merges two topics.
            mask = rng.random(n_tokens, dtype=np.float32) < _CLUSTER_PROBABILITY
            np.copyto(assignments, _cluster_documents(corpus, n_topics, rng).repeat(corpus.lengths), where=mask)
        return assignments
    assignments = np.asarray(init)
    if assignments.shape != (n_tokens,) or not np.isin(assignments, np.arange(n_topics)).all():
        raise InputError(
            tr(
                t'init must be "clusters", "random", "spectral", "spectral-subsample", or a topic from 0 to '
                t"{n_topics - 1} for each of {n_tokens:,} tokens."
            )
        )
    return assignments.astype(np.uint8)


def compute_spectral_topics(
    corpus: Corpus, n_topics: int, alpha: float, beta: float, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Return annealed spectral topics as expected counts, largest first. `rng` selects a subsample of the documents."""
    rows = np.flatnonzero(corpus.lengths)
    if rng is not None:
        rows = np.sort(rng.choice(rows, math.ceil(SUBSAMPLE_SHARE * len(rows)), replace=False))
    sample = _limit_documents(corpus, rows, n_topics)
    counts = anneal_topics(sample, compute_spectral_weights(sample, n_topics), alpha, beta)
    return counts[np.argsort(-counts.sum(axis=1), kind="stable")]


def compute_seeded_topics(
    corpus: Corpus, start_words: Sequence[Sequence[int]], alpha: float, beta: float
) -> np.ndarray:
    """Return the topics that grow from `start_words`, the parameter of `LDA`, as expected counts."""
    weights = np.zeros((len(start_words), corpus.n_words))
    for topic, columns in enumerate(start_words):
        weights[topic, list(columns)] = 1 / np.sqrt(np.arange(1, len(columns) + 1))
    sample = _limit_documents(corpus, np.flatnonzero(corpus.lengths), len(weights))
    return anneal_topics(sample, weights, alpha, beta, is_continuation=True)


def sample_assignments_from_topics(
    corpus: Corpus, topic_counts: np.ndarray, alpha: float, beta: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a uint8 topic for each token, given expected counts of shape (n_topics, n_words)."""
    topics = topic_counts + beta
    topics /= topics.sum(axis=1, keepdims=True)
    shares, seed = infer_document_shares(corpus, topics, alpha), np.uint64(rng.bit_generator.random_raw())
    return np.asarray(sample_assignments(*corpus.expand_tokens(), shares, np.ascontiguousarray(topics.T), seed))


def _limit_documents(corpus: Corpus, rows: np.ndarray, n_topics: int) -> Corpus:
    """Return the documents at `rows`, or evenly spaced ones among them that need about `MAX_ANNEALING_CELLS`."""
    n_cells = np.diff(corpus.indptr)[rows].sum() * pad_width(n_topics)
    rows = rows[select_evenly_spaced(len(rows), math.ceil(len(rows) * MAX_ANNEALING_CELLS / n_cells))]
    return Corpus.from_matrix(corpus.to_matrix()[rows])


def _cluster_documents(corpus: Corpus, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Return each document's nearest centroid, from spherical k-means on a sample's square-root frequencies."""
    vectors = corpus.to_matrix(
        np.sqrt(corpus.frequencies / np.repeat(corpus.lengths, np.diff(corpus.indptr)), dtype="f4")
    )
    rows = rng.permutation(np.flatnonzero(corpus.lengths))[:_MAX_SAMPLE_DOCUMENTS]
    n_rows = max(np.searchsorted(np.cumsum(corpus.lengths[rows]), _SAMPLE_TOKENS), 10 * n_clusters)
    sample = vectors[rows[:n_rows]]
    cosines = (sample @ sample.T).toarray()
    membership = max((_run_k_means(cosines, n_clusters, rng) for _ in range(_N_INIT)), key=lambda result: result[0])[1]
    centroids = (sample.T @ sparse.csr_array(membership)).toarray()
    return np.asarray((vectors @ centroids).argmax(axis=1), dtype=np.uint8)


def _run_k_means(cosines: np.ndarray, n_clusters: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Return the total cosine similarity to the centroids, and the unit centroids as weights on the documents."""
    max_cosines, seeds = np.zeros(len(cosines), dtype=cosines.dtype), []
    for _ in range(n_clusters):  # greedy k-means++
        cumulative = np.cumsum(np.maximum(1 - max_cosines, 1e-6), dtype=np.float64)
        candidates = np.searchsorted(cumulative, rng.random(_N_CANDIDATES) * cumulative[-1])
        seeds.append(candidates[np.maximum(cosines[candidates], max_cosines).sum(axis=1).argmax()])
        max_cosines = np.maximum(max_cosines, cosines[seeds[-1]])
    similarity = cosines[:, seeds]
    for _ in range(_N_ITERATIONS):
        membership = np.eye(n_clusters, dtype=cosines.dtype)[similarity.argmax(axis=1)]
        similarity = cosines @ membership
        norms = np.sqrt(np.maximum((membership * similarity).sum(axis=0), 1e-12))
        similarity /= norms
    return float(norms.sum()), membership / norms
