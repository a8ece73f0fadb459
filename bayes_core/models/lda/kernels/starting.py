"""Kernels for informed starts: collapsed mean-field updates, and assignments from given topics."""

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.compiled.random_streams import generate_random_bits
from bayes_core.compiled.simd import WIDTH, load_block, maximum, reduce_sum, store_block, to_float32
from bayes_core.models.lda.kernels.sampling import extract_low_uniform


@kernel
def update_responsibilities(
    indptr: np.ndarray,
    words: np.ndarray,
    frequencies: np.ndarray,
    alpha: float,
    beta: float,
    inverse_sizes: np.ndarray,
    word_topic: np.ndarray,
    doc_topic: np.ndarray,
    responsibilities: np.ndarray,
    new_word_topic: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Set each entry's r_k ∝ (n_dk − r_k + α)(n_wk − r_k + β) / (n_k + Vβ), from the previous expected counts (CVB0).

    Overwrites `doc_topic` and adds to `new_word_topic`. No entry sees another's update, so their order is irrelevant.
    """
    n_blocks, zeros = doc_topic.shape[1] // WIDTH, to_float32(0.0)
    for document in range(len(doc_topic)):
        for block in range(n_blocks):
            store_block(scratch, 1, block, load_block(doc_topic, document, block))
            store_block(doc_topic, document, block, zeros)
        for entry in range(indptr[document], indptr[document + 1]):
            word, sums = words[entry], zeros
            for block in range(n_blocks):
                previous = load_block(responsibilities, entry, block)
                doc_term = maximum(load_block(scratch, 1, block) - previous, zeros) + alpha
                word_term = maximum(load_block(word_topic, word, block) - previous, zeros) + beta
                weight = doc_term * word_term * load_block(inverse_sizes, 0, block)
                store_block(scratch, 0, block, weight)
                sums = sums + weight
            scale = np.float32(1) / reduce_sum(sums)
            for block in range(n_blocks):
                responsibility = load_block(scratch, 0, block) * scale
                store_block(responsibilities, entry, block, responsibility)
                counts = responsibility * frequencies[entry]
                store_block(doc_topic, document, block, load_block(doc_topic, document, block) + counts)
                store_block(new_word_topic, word, block, load_block(new_word_topic, word, block) + counts)


@kernel
def sample_assignments(
    documents: np.ndarray, words: np.ndarray, theta: np.ndarray, phi: np.ndarray, seed: np.uint64
) -> np.ndarray:
    """Sample each token's topic with probability ∝ θ_dk φ_wk. `phi` has shape (n_words, n_topics)."""
    assignments, cumulative = np.zeros(len(words), np.uint8), np.zeros(phi.shape[1])
    for token in range(len(words)):
        total = 0.0
        for topic in range(len(cumulative)):
            total += theta[documents[token], topic] * phi[words[token], topic]
            cumulative[topic] = total
        threshold = extract_low_uniform(generate_random_bits(seed, token)) * total
        for topic in range(len(cumulative) - 1):
            assignments[token] += cumulative[topic] <= threshold
    return assignments
