"""Kernels for documents under fixed topics: fold-in and document completion."""

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.compiled.random_streams import generate_random_bits
from bayes_core.compiled.simd import WIDTH, load_block, maximum, reduce_sum, store_block, to_float32
from bayes_core.models.lda.kernels.sampling import extract_low_uniform

_MAX_PASSES = 100
_TOLERANCE = 1e-3  # on the Euclidean norm of one pass's change in the topic shares


@kernel
def infer_doc_topic(
    indptr: np.ndarray,
    words: np.ndarray,
    frequencies: np.ndarray,
    phi: np.ndarray,
    alpha_table: np.ndarray,
    counts: np.ndarray,
    responsibilities: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fill `counts`, which must be zero, with each document's expected topic counts.

    θ is integrated out. Each responsibility is the collapsed conditional at the other tokens' expected counts (CVB0).
    """
    n_blocks, zeros = phi.shape[1] // WIDTH, to_float32(0.0)
    for document in range(len(counts)):
        first, n_words, length = indptr[document], indptr[document + 1] - indptr[document], 0.0
        for index in range(n_words):
            length += frequencies[first + index]
            for block in range(n_blocks):
                store_block(responsibilities, index, block, zeros)
        for iteration in range(_MAX_PASSES):
            for block in range(n_blocks):
                store_block(scratch, 1, block, load_block(counts, document, block))
            # The first pass ignores the other words, so that column order does not determine the optimum.
            context_weight = np.float32(min(iteration, 1))
            for index in range(n_words):
                sums = zeros
                for block in range(n_blocks):
                    others = load_block(counts, document, block) - load_block(responsibilities, index, block)
                    doc_term = maximum(others, zeros) * context_weight + load_block(alpha_table, 0, block)
                    weight = doc_term * load_block(phi, words[first + index], block)
                    store_block(scratch, 0, block, weight)
                    sums = sums + weight
                scale = np.float32(1) / reduce_sum(sums)
                for block in range(n_blocks):
                    responsibility = load_block(scratch, 0, block) * scale
                    delta = (responsibility - load_block(responsibilities, index, block)) * frequencies[first + index]
                    store_block(counts, document, block, maximum(load_block(counts, document, block) + delta, zeros))
                    store_block(responsibilities, index, block, responsibility)
            squares = zeros
            for block in range(n_blocks):
                delta = load_block(counts, document, block) - load_block(scratch, 1, block)
                squares = squares + delta * delta
            if reduce_sum(squares) <= (_TOLERANCE * length) ** 2:
                break


@kernel
def add_word_probabilities(
    indptr: np.ndarray, words: np.ndarray, theta: np.ndarray, phi: np.ndarray, sums: np.ndarray
) -> None:
    """Add Σ_k θ_dk φ_kw to `sums`, for each entry (d, w)."""
    for document in range(len(theta)):
        for entry in range(indptr[document], indptr[document + 1]):
            products = to_float32(0.0)
            for block in range(phi.shape[1] // WIDTH):
                products = products + load_block(theta, document, block) * load_block(phi, words[entry], block)
            sums[entry] += reduce_sum(products)


@kernel
def sample_half(indptr: np.ndarray, words: np.ndarray, frequencies: np.ndarray, selected: np.ndarray) -> None:
    """Add a random half of each document's tokens, rounded down, to `selected`. The seed is a hash of the document."""
    for document in range(len(indptr) - 1):
        seed, n_remaining = np.uint64(0), 0
        for entry in range(indptr[document], indptr[document + 1]):
            seed = generate_random_bits(seed + np.uint64(words[entry]), int(frequencies[entry]))
            n_remaining += int(frequencies[entry])
        n_to_select = n_remaining // 2
        for entry in range(indptr[document], indptr[document + 1]):
            for _ in range(int(frequencies[entry])):
                is_selected = extract_low_uniform(generate_random_bits(seed, n_remaining)) * n_remaining < n_to_select
                selected[entry] += is_selected
                n_to_select -= is_selected
                n_remaining -= 1
