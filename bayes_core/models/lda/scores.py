"""Functions of fixed topics: document shares, held-out scores, coherence and similarity."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayes_core import limits
from bayes_core.evaluation.alignment import match_labels
from bayes_core.i18n import tr
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.counts import sum_prior
from bayes_core.models.lda.kernels.prediction import add_word_probabilities, infer_doc_topic, sample_half
from bayes_core.models.lda.kernels.simd import allocate_table, pad_width, to_prior_table, to_table


def infer_document_shares(corpus: Corpus, topics: np.ndarray, alpha: float | np.ndarray) -> np.ndarray:
    """Return E[θ_d], shape (n_documents, n_topics), given `topics` of shape (n_topics, n_words)."""
    limits.check_memory(12 * corpus.n_documents * pad_width(len(topics)), tr("Use fewer documents at a time."))
    counts = _infer_counts(corpus, to_table(topics.T), to_prior_table(alpha, len(topics)))
    shares = np.add(counts[:, : len(topics)], alpha, dtype=np.float64)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def compute_completion_scores(
    corpus: Corpus, topic_draws: Iterable[np.ndarray], alpha: float | np.ndarray
) -> np.ndarray:
    """Return each document's Σ log p(w | observed half) over the held-out half of its tokens.

    The split depends only on the document. Each p is averaged over θ and `topic_draws` before the log is taken.
    """
    observed_counts = np.zeros_like(corpus.frequencies)
    sample_half(corpus.indptr, corpus.words, corpus.frequencies, observed_counts)
    observed = _replace_frequencies(corpus, observed_counts)
    held_out = _replace_frequencies(corpus, corpus.frequencies - observed_counts)
    sums, n_draws = np.zeros(len(held_out.words)), 0
    for topics in topic_draws:
        phi, alpha_table = to_table(topics.T), to_prior_table(alpha, len(topics))
        theta = _infer_counts(observed, phi, alpha_table)
        theta += alpha_table
        theta /= (observed.lengths + sum_prior(alpha, len(topics))).astype(np.float32)[:, None]
        add_word_probabilities(held_out.indptr, held_out.words, theta, phi, sums)
        n_draws += 1
    return held_out.sum_by_document(held_out.frequencies * np.log(sums / n_draws))


def count_scored_tokens(corpus: Corpus) -> int:
    """Return the number of tokens that `compute_completion_scores` holds out."""
    return int(((corpus.lengths + 1) // 2).sum())


def compute_npmi(corpus: Corpus, top_words: np.ndarray) -> np.ndarray:
    """Return each topic's mean normalised pointwise mutual information over the pairs in its row of `top_words`.

    Co-occurrence is by document. A pair that never co-occurs scores -1, and one that always does scores 1.
    """
    n_topics, n_top = top_words.shape
    if n_top < 2:
        return np.zeros(n_topics)
    columns, indices = np.unique(top_words, return_inverse=True)
    occurrences = corpus.to_matrix(np.ones(len(corpus.words)))[:, columns]
    shares = (occurrences.T @ occurrences).toarray() / max(np.count_nonzero(corpus.lengths), 1)
    first, second = (indices[:, side] for side in np.triu_indices(n_top, 1))
    joint = shares[first, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        pairs = np.log(shares[first, first] * shares[second, second]) / np.log(joint) - 1
    return np.asarray(np.select([joint == 0, joint == 1], [-1, 1], pairs).mean(axis=1))


def compute_exclusivity(topics: np.ndarray, top_words: np.ndarray) -> np.ndarray:
    """Return each topic's mean of φ_kw / Σ_j φ_jw over its row of `top_words`."""
    return np.asarray((np.take_along_axis(topics, top_words, axis=1) / topics.sum(axis=0)[top_words]).mean(axis=1))


def compute_cosine_similarity(reference: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the similarity of each pair of topics, shape (n_reference, n_other)."""
    return np.asarray(reference @ other.T / np.outer(np.linalg.norm(reference, axis=1), np.linalg.norm(other, axis=1)))


def match_topics(reference: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each reference topic's matching index in `other` and its cosine similarity, or -1 and 0 if unmatched."""
    similarity = compute_cosine_similarity(reference, other)
    matches = match_labels(similarity)
    return matches, np.where(matches >= 0, similarity[np.arange(len(matches)), matches], 0)


def _infer_counts(corpus: Corpus, phi: np.ndarray, alpha_table: np.ndarray) -> np.ndarray:
    counts, *scratch = (allocate_table(n, phi.shape[1]) for n in (corpus.n_documents, corpus.max_distinct_words, 2))
    infer_doc_topic(corpus.indptr, corpus.words, corpus.frequencies, phi, alpha_table, counts, *scratch)
    return counts


def _replace_frequencies(corpus: Corpus, frequencies: np.ndarray) -> Corpus:
    is_nonzero = frequencies > 0
    indptr = np.concatenate([[0], np.cumsum(is_nonzero)])[corpus.indptr]
    return replace(corpus, indptr=indptr, words=corpus.words[is_nonzero], frequencies=frequencies[is_nonzero])
