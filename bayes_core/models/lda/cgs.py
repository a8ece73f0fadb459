"""Collapsed Gibbs sampling for LDA, with θ and φ integrated out.

One sweep samples each z_dn with probability ∝ (n_dk + α)(n_wk + β) / (n_k + Vβ), where n excludes that token.
In a sequential scan each update depends on the previous one, through n_dk and n_k. Two changes let updates overlap:

- The scan interleaves `N_SEGMENTS` contiguous segments of the corpus, so consecutive tokens come from different
  documents. Any fixed order is a valid Gibbs scan.
- The proposal divides by a lower bound on n_k + Vβ, which rarely changes, and is accepted with probability
  bound / (n_k + Vβ). This is rejection sampling, so the accepted topic has exactly the conditional above.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from bayes_core.compiled import inline_kernel, no_alloc_kernel
from bayes_core.compiled.random_streams import generate_random_bits
from bayes_core.compiled.simd import WIDTH, load_block, prefetch, store_block, to_float32
from bayes_core.models.lda.counts import TopicCounts
from bayes_core.models.lda.kernels.sampling import extract_low_uniform, move_token, sample_topic
from bayes_core.models.lda.kernels.simd import allocate_table, decrement_column, pad_width, to_prior_table
from bayes_core.models.lda.state import TopicState

N_SEGMENTS = 16
_BOUND_RATIO = 0.997  # lower causes more rejections; higher causes more updates of the bounds
_MAX_TOKEN_UPDATES = 12  # single-token states per sweep


def run_collapsed_gibbs(
    counts: TopicCounts, rng: np.random.Generator, tracked_rows: Sequence[int], yield_updates: bool
) -> Iterator[TopicState]:
    """Run the collapsed Gibbs sampler until the generator is closed.

    Parameters
    ----------
    counts : TopicCounts
        The initial assignments and the priors. Updated in place.
    rng : numpy.random.Generator
    tracked_rows : sequence of int
        The documents whose assignments each state carries.
    yield_updates : bool
        Also yield a partial state after each of the first tokens of the first tracked document.

    Yields
    ------
    TopicState
        The initial state, then one per sweep. The objective is log p(W, Z).
    """
    n_topics, segment_length = counts.n_topics, compute_segment_length(len(counts.assignments))
    arrays = (*counts.corpus.expand_tokens(), counts.assignments, counts.doc_topic, counts.word_topic)
    blocks = tuple(range(pad_width(n_topics) // WIDTH))
    scratch = (np.zeros(n_topics), allocate_table(1, n_topics), allocate_table(len(blocks), WIDTH))
    priors = (counts.alpha, to_prior_table(counts.alpha, n_topics), counts.beta)
    arguments = (blocks, *arrays, counts.topic_sizes, *priors, *scratch)
    end_steps = [*(_find_yield_steps(counts, tracked_rows) if yield_updates else ()), N_SEGMENTS * segment_length]

    cell_terms = counts.compute_cell_terms()
    yield counts.create_state(0, counts.compute_log_joint(cell_terms), counts.get_assignments(tracked_rows))
    for iteration in count(1):
        seed, step = np.uint64(rng.bit_generator.random_raw()), 0
        for index, end_step in enumerate(end_steps, 1):
            cell_terms += _sample_assignments(*arguments, seed, segment_length, step, end_step)
            step, partial = end_step, index < len(end_steps)
            log_joint, tracked = counts.compute_log_joint(cell_terms), counts.get_assignments(tracked_rows)
            update = "word" if partial else "assignments" if yield_updates else ""
            yield counts.create_state(iteration, log_joint, tracked, update, partial=partial)


@no_alloc_kernel
def _sample_assignments(
    blocks: tuple[int, ...],
    documents: np.ndarray,
    words: np.ndarray,
    assignments: np.ndarray,
    doc_topic: np.ndarray,
    word_topic: np.ndarray,
    topic_sizes: np.ndarray,
    alpha: np.ndarray,
    alpha_table: np.ndarray,
    beta: float,
    bounds: np.ndarray,
    inverse_bounds: np.ndarray,
    partial_sums: np.ndarray,
    seed: np.uint64,
    segment_length: int,
    step: int,
    end_step: int,
) -> float:
    """Resample the tokens of scan steps [step, end_step). Return the change in `TopicCounts.compute_cell_terms`.

    Only the length of `blocks` is used. It is part of the tuple's type, so Numba unrolls the loops for each width.
    """
    n_tokens, n_topics, n_blocks = len(words), len(topic_sizes), len(blocks)
    smoothing = len(word_topic) * beta
    if step == 0:
        for topic in range(n_topics):
            _set_bound(bounds, inverse_bounds, topic, topic_sizes[topic] + smoothing)
    log_change, ratio, stream = 0.0, 1.0, seed
    while step < end_step:
        position = (step & (N_SEGMENTS - 1)) * segment_length + step // N_SEGMENTS
        if position >= n_tokens:
            step += 1
            continue
        token, next_token = np.uint64(position), np.uint64(min(position + 1, n_tokens - 1))
        document, word, old = documents[token], words[token], assignments[token]
        next_document, next_word = documents[next_token], words[next_token]
        topic_sizes[old] -= 1.0
        if topic_sizes[old] + smoothing < bounds[old]:
            _set_bound(bounds, inverse_bounds, old, topic_sizes[old] + smoothing)

        sums = to_float32(-0.0)
        for block in range(n_blocks):
            prefetch(word_topic, next_word, block)
            if n_blocks > 1:
                prefetch(doc_topic, next_document, block)
            # Decrement in registers: a vector load would stall after a store to one of its lanes.
            doc_counts = decrement_column(load_block(doc_topic, document, block), block, old)
            word_counts = decrement_column(load_block(word_topic, word, block), block, old)
            # (n − 1) + α keeps the precision of a small α; (n + α) − 1 would lose it.
            doc_term = doc_counts + load_block(alpha_table, 0, block)
            sums = sums + doc_term * load_block(inverse_bounds, 0, block) * (word_counts + beta)
            if block < n_blocks - 1:
                store_block(partial_sums, block, 0, sums)
        bits = generate_random_bits(stream, step)
        new = sample_topic(sums, partial_sums, n_blocks, bits)
        if new >= n_topics or extract_low_uniform(bits) * (topic_sizes[new] + smoothing) >= bounds[new]:
            topic_sizes[old] += 1.0  # rejected: retry this token with new random bits
            if new < n_topics:
                _set_bound(bounds, inverse_bounds, new, topic_sizes[new] - (new == old) + smoothing)
            stream = generate_random_bits(bits, 1)
            continue

        assignments[token] = new
        topic_sizes[new] += 1.0
        doc_gain, doc_loss = move_token(doc_topic, document, old, new, alpha[old], alpha[new])
        word_gain, word_loss = move_token(word_topic, word, old, new, beta, beta)
        ratio *= (doc_gain * word_gain) / (doc_loss * word_loss)
        if not 1e-200 < ratio < 1e200:
            log_change, ratio = log_change + math.log(ratio), 1.0
        step, stream = step + 1, seed
    return log_change + math.log(ratio)


def compute_segment_length(n_tokens: int) -> int:
    return -(-n_tokens // N_SEGMENTS) | 1  # odd, so that segments do not map to the same cache sets


def compute_scan_step(token: int, n_tokens: int) -> int:
    """Return the step of a sweep at which `token` is resampled."""
    segment, index = divmod(token, compute_segment_length(n_tokens))
    return index * N_SEGMENTS + segment


@inline_kernel
def _set_bound(bounds: np.ndarray, inverse_bounds: np.ndarray, topic: int, size: float) -> None:
    inverse_bounds[0, topic] = 1.0 / (_BOUND_RATIO * size)
    bounds[topic] = 1.0 / inverse_bounds[0, topic]


def _find_yield_steps(counts: TopicCounts, tracked_rows: Sequence[int]) -> list[int]:
    """Return the scan steps that follow the first tokens of the first tracked document."""
    document = tracked_rows[0] if len(tracked_rows) else 0
    tokens = range(*counts.corpus.token_offsets[document : document + 2])
    return sorted(compute_scan_step(token, len(counts.assignments)) + 1 for token in tokens[:_MAX_TOKEN_UPDATES])
