"""The ELBO, and the approximations in VI's kernels."""

from itertools import product

import numpy as np
import pytest
from numba import njit
from scipy.special import digamma, logsumexp
from sklearn.decomposition import LatentDirichletAllocation

from bayes_core import LDA
from bayes_core.compiled.simd import load_block, store_block
from bayes_core.models.lda.kernels import simd
from tests.core.models.lda.corpora import compute_log_joint, compute_log_polya, generate_corpus


@pytest.mark.parametrize(
    ("n_topics", "alpha", "beta"), [(4, 0.1, 0.05), (20, 0.01, 0.01), (7, 1e-4, 1e-4), (3, 50.0, 1e4)]
)
def test_elbo_is_nondecreasing(n_topics, alpha, beta):
    X = generate_corpus()[0].toarray()
    X[0] *= 5_000  # one very long document
    model = LDA(n_topics, method="vi", doc_topic_prior=alpha, topic_word_prior=beta, tol=0, max_iter=60, random_state=0)
    elbo = model.fit(X).elbo_
    assert np.diff(elbo).min() > -2e-7 * abs(elbo[-1])  # float32 rounding


def test_single_topic_elbo_equals_the_log_evidence():
    X = generate_corpus()[0]
    model = LDA(1, method="vi", topic_word_prior=0.3).fit(X)
    assert model.elbo_[-1] == pytest.approx(compute_log_polya(X.sum(axis=0)[None], 0.3), rel=2e-7)
    assert model.converged_


def test_elbo_is_below_the_enumerated_log_evidence():
    X = np.array([[3, 1, 0], [0, 1, 3]])
    evidence = logsumexp(compute_log_joint(X, np.array(list(product(range(2), repeat=8))), 2, 0.5, 0.4))
    fits = (LDA(2, method="vi", doc_topic_prior=0.5, topic_word_prior=0.4, random_state=seed) for seed in range(10))
    assert evidence - 4 < max(fit.fit(X).elbo_[-1] for fit in fits) < evidence


def test_elbo_matches_scikit_learn_for_the_same_topics():
    X = generate_corpus()[0]
    settings = {"doc_topic_prior": 0.6, "topic_word_prior": 0.2, "random_state": 0}
    model = LDA(4, method="vi", tol=1e-8, **settings).fit(X)
    reference = LatentDirichletAllocation(4, max_iter=1, mean_change_tol=1e-7, max_doc_update_iter=500, **settings).fit(
        X
    )
    reference.components_ = model.components_ * (model.shares_ * X.sum() + 0.2 * X.shape[1])[:, None]
    log_topics = digamma(reference.components_) - digamma(reference.components_.sum(axis=1, keepdims=True))
    reference.exp_dirichlet_component_ = np.exp(log_topics)
    assert model.elbo_[-1] == pytest.approx(reference.score(X), abs=0.02)


def test_optimum_matches_scikit_learn_with_many_rare_words():
    """Initialising directly from the random counts would exclude most rare words from most topics."""
    X = generate_corpus(n_documents=200, n_topics=3, words_per_topic=400, length=30)[0]
    reference = LatentDirichletAllocation(
        3, doc_topic_prior=0.1, topic_word_prior=0.05, max_iter=15, random_state=0
    ).fit(X)
    assert LDA(3, method="vi", random_state=0).fit(X).elbo_[-1] > reference.score(X) - 0.03 * X.sum()


def test_exponential_approximations_meet_their_error_bounds():
    @njit
    def evaluate_approximations(x, digammas, exponentials):
        for row in range(len(x)):
            store_block(digammas, row, 0, simd.approximate_exp_digamma1p(load_block(x, row, 0)))
            store_block(exponentials, row, 0, simd.approximate_exp(0.0 - load_block(x, row, 0)))

    x = simd.to_table(np.geomspace(1e-4, 1e8, 1_600).reshape(-1, 16))
    digammas, exponentials = np.empty_like(x), np.empty_like(x)
    evaluate_approximations(x, digammas, exponentials)
    assert digammas == pytest.approx(np.exp(digamma(x.astype(float) + 1)), rel=1e-5)
    assert exponentials == pytest.approx(np.exp(-x.astype(float)), abs=1e-5)
    assert exponentials.min() > 1e-13
