"""Count tables, their log Γ sums and their top words."""

import math

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.compiled.simd import WIDTH, load_block
from bayes_core.models.lda.kernels.simd import find_first_above

_HISTOGRAM_SIZE = 64  # nearly all counts are below it, so log Γ is evaluated once per value


@kernel
def count_assignments(
    indptr: np.ndarray,
    words: np.ndarray,
    frequencies: np.ndarray,
    assignments: np.ndarray,
    doc_topic: np.ndarray,
    word_topic: np.ndarray,
) -> None:
    """Add each token to `doc_topic` and `word_topic`."""
    token = 0
    for document in range(len(doc_topic)):
        for entry in range(indptr[document], indptr[document + 1]):
            for _ in range(int(frequencies[entry])):
                doc_topic[document, assignments[token]] += np.float32(1)
                word_topic[words[entry], assignments[token]] += np.float32(1)
                token += 1


@kernel
def sum_by_word(words: np.ndarray, frequencies: np.ndarray, sums: np.ndarray) -> None:
    """Add `frequencies` to `sums`. `np.bincount` would first copy both inputs to 64 bits."""
    for entry in range(len(words)):
        sums[words[entry]] += frequencies[entry]


@kernel
def sum_log_gamma(cells: np.ndarray, prior: float) -> float:
    """Return Σ log Γ(n + prior) − log Γ(prior) over the integer counts n in `cells`."""
    histogram, total = np.zeros(_HISTOGRAM_SIZE), 0.0
    for count in cells.ravel():
        if count < _HISTOGRAM_SIZE:
            histogram[int(count)] += 1
        else:
            total += math.lgamma(count + prior) - math.lgamma(prior)
    for count in range(1, _HISTOGRAM_SIZE):
        total += histogram[count] * (math.lgamma(count + prior) - math.lgamma(prior))
    return total


@kernel
def select_top_words(word_topic: np.ndarray, thresholds: np.ndarray, words: np.ndarray, weights: np.ndarray) -> None:
    """Fill each topic's row of `words` and `weights` by descending weight. Ties go to the lower word index.

    `thresholds` holds each topic's lowest selected weight. It and `weights` must be initialised below every weight.
    """
    n_topics, last = words.shape[0], words.shape[1] - 1
    for word in range(len(word_topic)):
        for block in range(word_topic.shape[1] // WIDTH):
            first = find_first_above(load_block(word_topic, word, block), load_block(thresholds, 0, block))
            for topic in range(block * WIDTH + first, min((block + 1) * WIDTH, n_topics)):
                weight, index = word_topic[word, topic], last
                if weight <= thresholds[0, topic]:
                    continue
                while index > 0 and weights[topic, index - 1] < weight:
                    words[topic, index], weights[topic, index] = words[topic, index - 1], weights[topic, index - 1]
                    index -= 1
                words[topic, index], weights[topic, index] = word, weight
                thresholds[0, topic] = weights[topic, last]
