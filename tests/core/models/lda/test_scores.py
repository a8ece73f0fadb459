"""Topic shares of unseen documents, document completion and coherence."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from bayes_core import LDA
from bayes_core.models.lda import scores
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.kernels.prediction import sample_half
from tests.core.models.lda.corpora import METHODS, compute_log_polya, expand_tokens, generate_corpus


def test_shares_are_close_to_the_enumerated_posterior_mean():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.ones(6), 3)
    for document in rng.multinomial(7, np.full(6, 1 / 6), 10):
        words = expand_tokens(document[None])[1]
        all_assignments = np.array(list(product(range(3), repeat=7)))
        counts = np.eye(3)[all_assignments].sum(axis=1)
        weights = softmax(np.log(topics[all_assignments, words]).sum(axis=1) + compute_log_polya(counts[:, None], 0.5))
        shares = scores.infer_document_shares(Corpus.from_matrix(document[None]), topics, 0.5)[0]
        assert shares == pytest.approx((weights @ counts + 0.5) / 8.5, abs=0.04)


def test_completion_averages_probabilities_over_draws_before_the_log():
    draws = [np.array([[0.9, 0.1]]), np.array([[0.3, 0.7]])]
    actual = scores.compute_completion_scores(Corpus.from_matrix([[6, 0], [0, 0], [0, 3]]), draws, 0.1)
    assert actual == pytest.approx([3 * np.log(0.6), 0, 2 * np.log(0.4)], rel=1e-6)


def test_completion_does_not_condition_on_held_out_tokens():
    """The two tokens come from different topics, so the observed one must lower the other's probability."""
    topics = np.array([[1 - 1e-9, 1e-9], [1e-9, 1 - 1e-9]])
    assert scores.compute_completion_scores(Corpus.from_matrix([[1, 1]]), [topics], 0.1) == pytest.approx(
        np.log(0.1 / 1.2), rel=1e-5
    )


def test_sample_half_selects_half_the_tokens_without_column_bias():
    corpus = Corpus.from_matrix(np.random.default_rng(0).poisson(2, (4_000, 8)))
    selected = np.zeros_like(corpus.frequencies)
    sample_half(corpus.indptr, corpus.words, corpus.frequencies, selected)
    assert (corpus.sum_by_document(selected) == corpus.lengths // 2).all()
    shares = np.bincount(corpus.words, selected) / corpus.word_counts
    assert shares == pytest.approx(selected.sum() / corpus.n_tokens, abs=0.025)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_scores_close_to_the_true_topics(method):
    X, topics, _ = generate_corpus(n_documents=500)
    model = LDA(4, method=method, max_iter=150, random_state=0).fit(X[:400])
    held_out = Corpus.from_matrix(X[400:])
    best = scores.compute_completion_scores(held_out, [topics], 0.1).sum() / scores.count_scored_tokens(held_out)
    assert model.score(X[400:]) == pytest.approx(best, abs=0.03)
    assert model.score(X[400:]) > LDA(1, method=method, max_iter=5).fit(X[:400]).score(X[400:]) + 0.5
    assert model.held_out_scores(X[450:]) == pytest.approx(model.held_out_scores(X[400:])[50:])
    assert model.perplexity(X[400:]) == pytest.approx(np.exp(-model.score(X[400:])))


@pytest.mark.parametrize("method", METHODS)
def test_state_scores_increase_and_approach_the_final_score(method):
    X = generate_corpus()[0]
    model = LDA(4, method=method, max_iter=80, random_state=0)
    curve = [model.score_state(state, X[250:]).mean() for state in model.iterate(X[:250])]
    assert curve[0] < curve[-1] - 5
    assert curve[-1] == pytest.approx(model.held_out_scores(X[250:]).mean(), abs=0.5)


def test_npmi_matches_manual_calculation():
    X = np.array([[1, 2, 0, 1], [3, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]])
    actual = scores.compute_npmi(Corpus.from_matrix(X), np.array([[0, 1], [0, 2], [0, 3]]))
    assert actual == pytest.approx([1, -1, np.log(0.25 / (0.5 * 0.75)) / -np.log(0.25)])
