"""Gibbs sampling for LDA. One sweep samples:

1. z_dn with probability ∝ θ_dk φ_kw, for every token;
2. θ_d ~ Dir(α + n_d) and φ_k ~ Dir(β + n_k), where n counts the assignments.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.compiled.random_streams import generate_random_bits
from bayes_core.compiled.simd import WIDTH, load_block, prefetch, store_block, to_float32
from bayes_core.models.lda.counts import TopicCounts, sample_dirichlet
from bayes_core.models.lda.kernels.sampling import move_token, sample_topic
from bayes_core.models.lda.kernels.simd import allocate_table, pad_width
from bayes_core.models.lda.state import TopicState

_MIN_PROBABILITY = 1e-18  # so that θ × φ never underflows in float32
_PREFETCH_DISTANCE = 8  # tokens


def run_gibbs(
    counts: TopicCounts, rng: np.random.Generator, tracked_rows: Sequence[int], yield_updates: bool
) -> Iterator[TopicState]:
    """Run the Gibbs sampler until the generator is closed.

    Parameters
    ----------
    counts : TopicCounts
        The initial assignments and the priors. Updated in place.
    rng : numpy.random.Generator
    tracked_rows : sequence of int
        The documents whose assignments each state carries.
    yield_updates : bool
        Also yield a partial state between the two steps of each sweep.

    Yields
    ------
    TopicState
        The initial state, then one per sweep. The objective is log p(W, Z).
    """
    n_topics, alpha, beta = counts.n_topics, counts.alpha, counts.beta
    theta, phi = allocate_table(len(counts.doc_topic), n_topics), allocate_table(len(counts.word_topic), n_topics)
    arrays = (*counts.corpus.expand_tokens(), counts.assignments, counts.doc_topic, counts.word_topic)
    partial_sums = allocate_table(pad_width(n_topics) // WIDTH, WIDTH)

    def sample_parameters() -> None:
        doc_concentrations = np.add(counts.doc_topic[:, :n_topics], alpha, dtype=np.float64)
        np.maximum(sample_dirichlet(doc_concentrations, rng), _MIN_PROBABILITY, out=theta[:, :n_topics])
        topic_concentrations = np.add(counts.word_topic[:, :n_topics], beta, dtype=np.float64).T
        np.maximum(sample_dirichlet(topic_concentrations, rng).T, _MIN_PROBABILITY, out=phi[:, :n_topics])

    cell_terms = counts.compute_cell_terms()
    sample_parameters()
    yield counts.create_state(0, counts.compute_log_joint(cell_terms), counts.get_assignments(tracked_rows), phi=phi)
    for iteration in count(1):
        seed = np.uint64(rng.bit_generator.random_raw())
        cell_terms += _sample_assignments(*arrays, counts.topic_sizes, alpha, beta, theta, phi, partial_sums, seed)
        log_joint, tracked = counts.compute_log_joint(cell_terms), counts.get_assignments(tracked_rows)
        if yield_updates:
            yield counts.create_state(iteration, log_joint, tracked, "assignments", partial=True, phi=phi)
        sample_parameters()
        yield counts.create_state(iteration, log_joint, tracked, "parameters" if yield_updates else "", phi=phi)


@kernel
def _sample_assignments(
    documents: np.ndarray,
    words: np.ndarray,
    assignments: np.ndarray,
    doc_topic: np.ndarray,
    word_topic: np.ndarray,
    topic_sizes: np.ndarray,
    alpha: np.ndarray,
    beta: float,
    theta: np.ndarray,
    phi: np.ndarray,
    partial_sums: np.ndarray,
    seed: np.uint64,
) -> float:
    """Sample each z_dn with probability ∝ θ_dk φ_kw. Return the change in `TopicCounts.compute_cell_terms`."""
    n_tokens, n_topics, n_blocks = len(words), len(topic_sizes), word_topic.shape[1] // WIDTH
    log_change, ratio = 0.0, 1.0
    for token in range(n_tokens):
        document, word, old = documents[token], words[token], assignments[token]
        prefetched_word = words[min(token + _PREFETCH_DISTANCE, n_tokens - 1)]
        sums = to_float32(0.0)
        for block in range(n_blocks):
            prefetch(phi, prefetched_word, block)
            sums = sums + load_block(theta, document, block) * load_block(phi, word, block)
            store_block(partial_sums, block, 0, sums)
        bits = generate_random_bits(seed, token)
        while True:
            new = sample_topic(sums, partial_sums, n_blocks, bits)
            if new < n_topics:
                break
            bits = generate_random_bits(bits, 1)

        assignments[token] = new
        topic_sizes[old] -= 1.0
        topic_sizes[new] += 1.0
        doc_gain, doc_loss = move_token(doc_topic, document, old, new, alpha[old], alpha[new])
        word_gain, word_loss = move_token(word_topic, word, old, new, beta, beta)
        ratio *= (doc_gain * word_gain) / (doc_loss * word_loss)
        if not 1e-200 < ratio < 1e200:
            log_change, ratio = log_change + math.log(ratio), 1.0
    return log_change + math.log(ratio)
