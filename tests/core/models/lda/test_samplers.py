"""Both samplers against exact enumeration, and their incremental statistics."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from bayes_core import LDA
from bayes_core.models.lda import cgs
from tests.core.models.lda.corpora import compute_log_joint, generate_corpus

SAMPLERS = ("cgs", "gibbs")
TINY_CORPUS = np.array([[2, 1, 0], [0, 1, 1]])


def sample_assignments(X, n_sweeps, **settings):
    model = LDA(max_iter=n_sweeps, random_state=0, **settings)
    return np.array([np.concatenate(s.tracked_rows) for s in model.iterate(X, watch=np.arange(X.shape[0]))])[1:]


def encode_partitions(assignments):
    """Encode each row's partition of the tokens as one label-invariant integer."""
    first, second = np.triu_indices(assignments.shape[1], 1)
    return (assignments[:, first] == assignments[:, second]) @ 2 ** np.arange(len(first))


def compute_max_z_score(observed, expected):
    """Return the largest error of the indicator means, in batch-means standard errors."""
    batches = observed.reshape(50, -1, observed.shape[1]).mean(axis=1)
    errors = np.maximum(batches.std(axis=0, ddof=1) / np.sqrt(50), np.sqrt(expected / len(observed)))
    return np.abs((batches.mean(axis=0) - expected) / errors).max()


def compute_enumeration_error(X, draws, n_topics, alpha, beta):
    all_assignments = np.array(list(product(range(n_topics), repeat=X.sum())))
    partitions, partition_indices = np.unique(encode_partitions(all_assignments), return_inverse=True)
    exact = np.bincount(partition_indices, softmax(compute_log_joint(X, all_assignments, n_topics, alpha, beta)))
    return compute_max_z_score(encode_partitions(draws)[:, None] == partitions, exact)


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize(
    ("X", "n_topics", "alpha", "beta"),
    [(TINY_CORPUS, 2, 0.5, 0.3), (TINY_CORPUS, 3, 0.2, 1.5), (np.array([[2, 0], [0, 1]]), 35, 0.05, 0.4)],
)
def test_partition_frequencies_match_exact_enumeration(method, X, n_topics, alpha, beta):
    draws = sample_assignments(
        X, 20_000, method=method, n_components=n_topics, doc_topic_prior=alpha, topic_word_prior=beta
    )
    assert compute_enumeration_error(X, draws, n_topics, alpha, beta) < 4.5
    assert compute_max_z_score(draws[:, :1] == np.arange(n_topics), np.full(n_topics, 1 / n_topics)) < 4.5
    assert compute_enumeration_error(X, draws, n_topics, 1.6 * alpha, beta) > 4.5, "the check has no power"


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize(("n_topics", "alpha", "beta"), [(4, 0.1, 0.05), (40, 1e-4, 1e-4), (16, 1e4, 1e4)])
def test_incremental_log_joint_matches_the_reference(method, n_topics, alpha, beta):
    X = generate_corpus(n_documents=30)[0]
    model = LDA(n_topics, method=method, doc_topic_prior=alpha, topic_word_prior=beta, max_iter=200, random_state=1)
    *_, last = model.iterate(X, watch=np.arange(30))
    exact = compute_log_joint(X, np.concatenate(last.tracked_rows)[None], n_topics, alpha, beta)[0]
    assert last.objective == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize("n_topics", [1, 2, 40])
def test_single_draw_components_equal_smoothed_counts(n_topics):
    X = np.array([[700, 0, 255, 1, 0], [0, 0, 0, 255, 3], [65, 0, 0, 0, 0]])  # counts below, at and above 255
    model = LDA(n_topics, max_iter=1, random_state=0)
    *_, last = model.iterate(X, watch=np.arange(3))
    counts = np.full((n_topics, 5), model.topic_word_prior)
    np.add.at(counts, (np.concatenate(last.tracked_rows), np.repeat(np.tile(np.arange(5), 3), X.ravel())), 1)
    np.testing.assert_allclose(model.components_, counts / counts.sum(axis=1, keepdims=True), rtol=1e-11)


@pytest.mark.parametrize("n_tokens", [1, 15, 16, 17, 1000])
def test_scan_has_one_step_per_token(n_tokens):
    steps = {cgs.compute_scan_step(token, n_tokens) for token in range(n_tokens)}
    assert len(steps) == n_tokens
    assert max(steps) < cgs.N_SEGMENTS * cgs.compute_segment_length(n_tokens)


def test_word_update_changes_at_most_one_assignment():
    X = generate_corpus(n_documents=200)[0]
    states = list(LDA(4, max_iter=1, random_state=0).iterate(X, updates=True, watch=np.array([3])))
    assert [state.update for state in states] == ["", *["word"] * 12, "assignments"]
    changed = np.diff([state.tracked_rows[0].astype(int) for state in states[:-1]], axis=0) != 0
    assert changed.sum(axis=1).max() == 1


def test_samplers_agree_for_large_topics():
    """Large topics exercise the collapsed sweep's stale bounds, which a tiny corpus does not."""
    X = generate_corpus(n_documents=120, n_topics=2, words_per_topic=4, length=20)[0]
    settings = {"doc_topic_prior": 0.5, "topic_word_prior": 0.5, "max_iter": 6_000, "random_state": 0}
    traces = [LDA(2, method=method, **settings).fit(X).objective_[1_000:] for method in SAMPLERS]
    batches = np.array([trace.reshape(25, -1).mean(axis=1) for trace in traces])
    assert abs(np.diff(batches.mean(axis=1))[0]) < 4 * np.sqrt(batches.var(axis=1, ddof=1).sum() / 25)


@pytest.mark.parametrize("method", SAMPLERS)
def test_single_topic_draws_match_the_exact_dirichlet(method):
    X = np.array([[5, 1, 0], [2, 0, 2]])
    model = LDA(1, method=method, topic_word_prior=0.5, max_iter=2_000, random_state=0).fit(X)
    draws = model.posterior(1_000)["components"][:, 0]
    mean = (X.sum(axis=0) + 0.5) / 11.5
    assert model.components_[0] == pytest.approx(mean)
    assert draws.std(axis=0) == pytest.approx(np.sqrt(mean * (1 - mean) / 12.5), rel=0.12)


def test_switched_labels_are_aligned_before_averaging():
    X = np.array([[4, 0], [0, 4]])
    model = LDA(2, doc_topic_prior=0.5, topic_word_prior=0.3, max_iter=4_000, random_state=0)
    raw = np.array([state.components for state in model.iterate(X)])
    assert raw.mean(axis=0).max() < 0.65
    assert (model.components_.max(axis=1) > 0.75).all()
