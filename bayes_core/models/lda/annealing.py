"""Deterministic refinement of rough topics, by collapsed mean-field updates under priors that weaken to the model's.

Strong priors smooth the objective, so nearby starts reach the same optimum. At temperature T, the priors' total
pseudo-counts are proportional to T times the mean count of a document and of a word, whatever the corpus size.
"""

import numpy as np

from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.kernels.simd import allocate_table, to_table
from bayes_core.models.lda.kernels.starting import update_responsibilities

_TEMPERATURES = np.geomspace(0.4, 0.2, 30)
_N_COOLING_STEPS = 30  # from the last temperature to the model's priors
_DOCUMENT_FACTOR = 3  # multiplies α and divides β, because a large β empties the small topics
_BACKGROUND_WEIGHT = 0.1  # of the corpus's word frequencies in each initial topic


def anneal_topics(
    corpus: Corpus, weights: np.ndarray, alpha: float, beta: float, *, is_continuation: bool = False
) -> np.ndarray:
    """Refine initial topics.

    Parameters
    ----------
    corpus : Corpus
    weights : ndarray of shape (n_topics, n_words)
        Non-negative. A row of zeros starts at the corpus's word frequencies.
    alpha, beta : float
        The model's priors.
    is_continuation : bool
        Skip the high temperatures, at which topics can merge or move.

    Returns
    -------
    ndarray of shape (n_topics, n_words)
        The expected counts.
    """
    n_topics, n_tokens = len(weights), corpus.n_tokens
    topics = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    topics += _BACKGROUND_WEIGHT * corpus.word_counts / n_tokens
    word_topic = to_table(topics.T / topics.sum(axis=1) * n_tokens / n_topics)
    doc_topic, responsibilities, inverse_sizes, scratch = (
        allocate_table(n_rows, n_topics) for n_rows in (corpus.n_documents, len(corpus.words), 1, 2)
    )
    mean_counts = n_tokens / np.array([corpus.n_documents, corpus.n_words])
    unit_priors = mean_counts * [_DOCUMENT_FACTOR, 1 / _DOCUMENT_FACTOR] / n_topics
    annealed = np.outer(_TEMPERATURES[-1:] if is_continuation else _TEMPERATURES, unit_priors)
    schedule = np.concatenate([annealed, np.geomspace(annealed[-1], [alpha, beta], _N_COOLING_STEPS)])
    for step_alpha, step_beta in schedule.tolist():
        inverse_sizes[0, :n_topics] = 1 / (word_topic.sum(axis=0)[:n_topics] + corpus.n_words * step_beta)
        previous, word_topic = word_topic, allocate_table(corpus.n_words, n_topics)
        inputs = (corpus.indptr, corpus.words, corpus.frequencies, step_alpha, step_beta, inverse_sizes, previous)
        update_responsibilities(*inputs, doc_topic, responsibilities, word_topic, scratch)
    return np.array(word_topic.T[:n_topics], dtype=np.float64, order="C")
