"""Sparse encoding of a word-topic count table: one (topic, count) pair of bytes per nonzero cell.

A count above `MAX_ENTRY_COUNT` takes several entries. A word's entries end when they sum to its corpus count.
"""

import numpy as np

from bayes_core.compiled import kernel

MAX_ENTRY_COUNT = 255


@kernel
def pack_counts(word_topic: np.ndarray, n_topics: int, entries: np.ndarray) -> int:
    """Encode `word_topic` into `entries`, which needs one spare row. Return the number of entries."""
    n_entries = 0
    for word in range(len(word_topic)):
        for topic in range(n_topics):
            count = int(word_topic[word, topic])
            while count > MAX_ENTRY_COUNT:
                entries[n_entries, 0], entries[n_entries, 1] = topic, MAX_ENTRY_COUNT
                count, n_entries = count - MAX_ENTRY_COUNT, n_entries + 1
            entries[n_entries, 0], entries[n_entries, 1] = topic, count
            n_entries += count > 0
    return n_entries


@kernel
def add_packed_counts(
    entries: np.ndarray, word_counts: np.ndarray, labels: np.ndarray, weights: np.ndarray, topic_word: np.ndarray
) -> None:
    """Add each count of topic k, times `weights[k]`, to row `labels[k]` of `topic_word`."""
    entry = 0
    for word in range(len(word_counts)):
        remaining = word_counts[word]
        while remaining > 0:
            topic, count = entries[entry, 0], entries[entry, 1]
            topic_word[labels[topic], word] += count * weights[topic]
            remaining, entry = remaining - count, entry + 1
