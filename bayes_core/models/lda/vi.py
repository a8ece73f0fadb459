"""Mean-field variational inference for LDA, with the factorisation q(Z) q(Θ, Φ). One iteration sets:

1. q(z_dn = k) ∝ t_dk b_wk and q(θ_d) = Dir(α + n_d), alternately, for each document;
2. q(φ_k) = Dir(β + n_k).

n holds expected counts, t ≈ exp E[log θ] (`doc_weights`) and b ≈ exp E[log φ] (`word_weights`).

With q(Θ, Φ) optimal for q(Z), the ELBO is the collapsed log joint at n plus the entropy of q(Z). That holds for any
positive t and b, so float32 approximations of them still give a lower bound. The ELBO is summed in float64.
"""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from scipy.special import digamma, softmax

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.compiled import kernel
from bayes_core.compiled.simd import WIDTH, load_block, maximum, reduce_max, reduce_sum, store_block, to_float32
from bayes_core.compiled.special_functions import log, log_gamma
from bayes_core.models.lda.counts import TopicCounts
from bayes_core.models.lda.kernels import simd
from bayes_core.models.lda.state import TopicState

# Documents restart in each of the first `_WARM_UP_ITERATIONS`, and then once per `_RESTART_PERIOD`.
_WARM_UP_ITERATIONS, _RESTART_PERIOD, _RESTART_STEPS = 12, 3, 20
_PERTURBATION_SCALE = 0.1
_MAX_COVARIANCE_ENTRIES = 10_000


def run_variational_inference(
    counts: TopicCounts, rng: np.random.Generator, tracked_rows: Sequence[int], yield_updates: bool
) -> Iterator[TopicState]:
    """Run coordinate ascent until the generator is closed.

    Parameters
    ----------
    counts : TopicCounts
        The initial assignments and the priors. Updated in place.
    rng : numpy.random.Generator
        Unused: the updates are deterministic.
    tracked_rows : sequence of int
        The documents whose assignments each state carries.
    yield_updates : bool
        Also yield a partial state between the two steps of each iteration.

    Yields
    ------
    TopicState
        The initial state, then one per iteration. The objective is the ELBO, or NaN before the first iteration.
    """
    corpus, n_topics = counts.corpus, counts.n_topics
    word_sums = simd.allocate_table(corpus.n_words, n_topics, np.float64)
    word_weights = simd.allocate_table(corpus.n_words, n_topics)
    doc_weights = simd.allocate_table(corpus.n_documents, n_topics)
    weights, candidate_counts, doc_scaling, word_scaling = (simd.allocate_table(2, n_topics) for _ in range(4))
    doc_scaling[1, :n_topics] = 1
    word_scaling[0, n_topics:] = -np.inf
    alpha = simd.pad_prior(counts.alpha, n_topics)
    alpha_table, beta_table = (simd.to_prior_table(prior, n_topics) for prior in (counts.alpha, counts.beta))
    inputs = (corpus.indptr, corpus.words, corpus.frequencies, word_weights, alpha, alpha_table, doc_scaling)
    scratch = (weights, candidate_counts, np.zeros((2, corpus.max_distinct_words), dtype=np.float32))

    def compute_map_assignments(document: int) -> np.ndarray:
        entries = slice(*corpus.indptr[document : document + 2])
        topics = (word_weights[corpus.words[entries]] * doc_weights[document]).argmax(axis=1)
        return np.repeat(topics.astype(np.uint8), corpus.frequencies[entries].astype(np.intp))

    elbo = np.nan
    word_weights[:, :n_topics] = _initialize_word_weights(counts.word_topic[:, :n_topics])
    yield counts.create_state(0, elbo, counts.get_assignments(tracked_rows))
    for iteration in count(1):
        restart = iteration <= _WARM_UP_ITERATIONS or iteration % _RESTART_PERIOD == 0
        cell_terms = _update_documents(*inputs, restart, counts.doc_topic, doc_weights, word_sums, *scratch)
        tracked = tuple(map(compute_map_assignments, tracked_rows))
        if yield_updates:
            yield counts.create_state(iteration, elbo, tracked, "assignments", partial=True)
        topic_sizes = np.zeros(word_sums.shape[1])
        cell_terms += _update_topics(word_sums, word_weights, counts.beta, counts.word_topic, topic_sizes)
        counts.topic_sizes = topic_sizes[:n_topics]
        elbo = counts.compute_log_joint(cell_terms)
        yield counts.create_state(iteration, elbo, tracked, "parameters" if yield_updates else "")
        # exp(−ψ(x)) = exp(1/x) × exp(−ψ(x + 1)). The first factor can overflow, so its exponent is passed.
        word_scaling[:, :n_topics] = 1 / counts.smoothed_sizes, np.exp(-digamma(counts.smoothed_sizes + 1))
        _update_word_weights(counts.word_topic, beta_table, word_scaling, word_weights)


@kernel
def _update_documents(
    indptr: np.ndarray,
    all_words: np.ndarray,
    all_frequencies: np.ndarray,
    word_weights: np.ndarray,
    alpha: np.ndarray,
    alpha_table: np.ndarray,
    scaling: np.ndarray,
    restart: bool,
    doc_topic: np.ndarray,
    doc_weights: np.ndarray,
    word_sums: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
) -> float:
    """Update q(Z) and q(Θ), add the expected counts divided by b to `word_sums`, and return the documents' ELBO terms.

    Candidate 0 takes one step from a document's previous counts, so the ELBO cannot decrease. With `restart`,
    candidate 1 takes `_RESTART_STEPS` from uniform shares, to escape local optima. The higher ELBO is kept.
    """
    n_blocks = weights.shape[1] // WIDTH
    elbo, log_gamma_alpha = 0.0, np.array([log_gamma(value) for value in alpha])
    for document in range(len(doc_topic)):
        words = all_words[indptr[document] : indptr[document + 1]]
        frequencies = all_frequencies[indptr[document] : indptr[document + 1]]
        best, best_terms = 0, -np.inf
        for candidate in range(1 + restart):
            for block in range(n_blocks):
                store_block(counts, candidate, block, load_block(doc_topic, document, block) * (1 - candidate))
            for _ in range(1 if candidate == 0 else _RESTART_STEPS):
                _compute_weights(counts, candidate, alpha_table, scaling, weights)
                _compute_expected_counts(words, frequencies, word_weights, candidate, weights, counts, ratios)
            terms = _compute_elbo_terms(counts, weights, candidate, alpha, log_gamma_alpha)
            for index in range(len(words)):
                terms += frequencies[index] * log(np.float64(frequencies[index]) / ratios[candidate, index])
            if terms > best_terms:
                best, best_terms = candidate, terms
        elbo += best_terms
        for block in range(n_blocks):
            store_block(doc_topic, document, block, load_block(counts, best, block))
            store_block(doc_weights, document, block, load_block(weights, best, block))
        for index in range(len(words)):
            for block in range(n_blocks):
                increment = ratios[best, index] * load_block(weights, best, block)
                simd.accumulate_block(word_sums, words[index], block, increment)
    return elbo


@kernel
def _update_topics(
    word_sums: np.ndarray, word_weights: np.ndarray, beta: float, word_topic: np.ndarray, topic_sizes: np.ndarray
) -> float:
    """Update q(Φ): convert `word_sums` to expected counts, and zero it. Return the words' ELBO terms."""
    elbo, log_gamma_prior = 0.0, log_gamma(beta)
    for word in range(len(word_topic)):
        for topic in range(word_topic.shape[1]):
            weight = np.float64(word_weights[word, topic])
            count = word_sums[word, topic] * weight
            elbo += (log_gamma(count + beta) - log_gamma_prior) - count * log(weight + 1e-300)
            word_topic[word, topic] = count
            topic_sizes[topic] += count
            word_sums[word, topic] = 0.0
    return elbo


@kernel
def _update_word_weights(
    word_topic: np.ndarray, beta_table: np.ndarray, scaling: np.ndarray, word_weights: np.ndarray
) -> None:
    for word in range(len(word_topic)):
        _compute_weights(word_topic, word, beta_table, scaling, word_weights)


@kernel
def _compute_weights(counts: np.ndarray, row: int, prior: np.ndarray, scaling: np.ndarray, weights: np.ndarray) -> None:
    """Set `weights[row]` ∝ exp ψ(counts[row] + prior[0]) × exp(scaling[0]) × scaling[1]."""
    n_blocks = counts.shape[1] // WIDTH
    max_exponent = to_float32(-np.inf)
    for block in range(n_blocks):
        exponent = load_block(scaling, 0, block) - 1.0 / (load_block(counts, row, block) + load_block(prior, 0, block))
        store_block(weights, row, block, exponent)
        max_exponent = maximum(max_exponent, exponent)
    shift = reduce_max(max_exponent)
    for block in range(n_blocks):
        concentration = load_block(counts, row, block) + load_block(prior, 0, block)
        factor = simd.approximate_exp_digamma1p(concentration) * load_block(scaling, 1, block)
        store_block(weights, row, block, factor * simd.approximate_exp(load_block(weights, row, block) - shift))


@kernel
def _compute_expected_counts(
    words: np.ndarray,
    frequencies: np.ndarray,
    word_weights: np.ndarray,
    candidate: int,
    weights: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Set one document's `counts[candidate]` from `weights[candidate]`, and `ratios` to frequency / Σ_k t_k b_wk."""
    n_blocks = weights.shape[1] // WIDTH
    for index in range(len(words)):
        products = to_float32(0.0)
        for block in range(n_blocks):
            products = products + load_block(weights, candidate, block) * load_block(word_weights, words[index], block)
        ratios[candidate, index] = frequencies[index] / reduce_sum(products)
    for block in range(n_blocks):
        sums = to_float32(0.0)
        for index in range(len(words)):
            sums = sums + ratios[candidate, index] * load_block(word_weights, words[index], block)
        store_block(counts, candidate, block, sums * load_block(weights, candidate, block))


@kernel
def _compute_elbo_terms(
    counts: np.ndarray, weights: np.ndarray, row: int, prior: np.ndarray, log_gamma_prior: np.ndarray
) -> float:
    """Return Σ_k log Γ(n_k + prior_k) − log Γ(prior_k) − n_k log weight_k. Padding columns contribute 0."""
    terms = 0.0
    for topic in range(counts.shape[1]):
        count = np.float64(counts[row, topic])
        log_ratio = log_gamma(count + prior[topic]) - log_gamma_prior[topic]
        terms += log_ratio - count * log(np.float64(weights[row, topic]) + 1e-300)
    return terms


def _initialize_word_weights(word_topic: np.ndarray) -> np.ndarray:
    """Return nearly uniform weights, perturbed towards the initial counts.

    Using the counts directly would give a rare word the weight exp ψ(β) ≈ 0 in most topics, which is a fixed point.
    """
    word_counts = word_topic.sum(axis=1, keepdims=True)
    expected = word_counts * (word_topic.sum(axis=0) / word_counts.sum())
    weights = np.exp(np.clip(_PERTURBATION_SCALE * (word_topic - expected) / np.sqrt(expected + 1e-9), -3, 3))
    return np.asarray(weights / (word_counts * weights).sum(axis=0) * word_counts.sum())  # equal mass per topic


def has_converged(elbos: Sequence[float], tol: float, n_tokens: int) -> bool:
    """Return whether the ELBO gains of the last two restart periods are non-increasing and below `tol`.

    `tol` is in nats per token and iteration. Early gains can be small but increasing, while topics are nearly equal.
    """
    if len(elbos) <= 2 * _RESTART_PERIOD:
        return False
    previous_gain, gain = np.diff(elbos[-1 - 2 * _RESTART_PERIOD :: _RESTART_PERIOD])
    return bool(gain <= max(previous_gain, 0) < _RESTART_PERIOD * tol * n_tokens)


def sample_shares(counts: TopicCounts, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Sample the topics' token shares, shape (n_draws, n_topics), from a normal approximation under q(Z)."""
    corpus, n_topics = counts.corpus, counts.n_topics
    entries = select_evenly_spaced(len(corpus.words), _MAX_COVARIANCE_ENTRIES)
    documents = np.searchsorted(corpus.indptr, entries, side="right") - 1
    log_theta = digamma(counts.doc_topic[documents, :n_topics].astype(np.float64) + counts.alpha)
    log_phi = digamma(counts.word_topic[corpus.words[entries], :n_topics].astype(np.float64) + counts.beta)
    responsibilities = softmax(log_theta + log_phi - digamma(counts.smoothed_sizes), axis=1)
    weighted = responsibilities * corpus.frequencies[entries, None]
    covariance = (np.diag(weighted.sum(axis=0)) - weighted.T @ responsibilities) * len(corpus.words) / len(entries)
    sizes = (counts.topic_sizes + rng.standard_normal((n_draws, n_topics)) @ compute_square_root(covariance)).clip(0)
    return np.asarray(sizes / sizes.sum(axis=1, keepdims=True))


def compute_square_root(covariance: np.ndarray) -> np.ndarray:
    """Return the symmetric square root. Unlike eigenvectors it is unique, so BLAS rounding cannot flip a draw."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    # The sizes have a fixed sum, so one eigenvalue is rounding error, which its square root would magnify.
    roots = np.sqrt(np.where(eigenvalues > 1e-10 * abs(eigenvalues).max(), eigenvalues, 0))
    return np.asarray((eigenvectors * roots) @ eigenvectors.T)
