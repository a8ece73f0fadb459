"""The estimate of an asymmetric α, and every algorithm and score under it."""

from itertools import islice, product

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import digamma, softmax
from sklearn.base import clone

from bayes_core import LDA, InputError
from bayes_core.models.lda import cgs, gibbs, priors, scores, vi
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.counts import TopicCounts
from tests.core.models.lda.corpora import METHODS, compute_log_joint, compute_log_polya
from tests.core.models.lda.test_samplers import compute_max_z_score

ALPHA = np.array([1.0, 0.3, 0.1])
# Nearly disjoint topics, so that the words identify α: an overlap of topics can also be explained by a larger α.
TOPICS = np.kron(np.eye(3), np.full(15, 1 / 15)) + 1e-9
TOPICS /= TOPICS.sum(axis=1, keepdims=True)
_rng = np.random.default_rng(0)
SHARES = _rng.dirichlet(ALPHA, 900)
X, X_TEST = np.split(_rng.multinomial(60, SHARES @ TOPICS), [600])


@pytest.fixture(scope="module")
def model():
    return LDA(3, learn_doc_topic_prior=True, init="spectral", max_iter=40, random_state=0).fit(X)


def test_fixed_point_matches_a_numerical_maximum_of_the_likelihood():
    counts = np.random.default_rng(0).multinomial(np.arange(200) % 30, SHARES[:200])

    def compute_loss(log_alpha):
        return -stats.dirichlet_multinomial.logpmf(counts, np.exp(log_alpha), counts.sum(axis=1)).sum()

    expected = np.exp(optimize.minimize(compute_loss, np.zeros(3)).x)
    assert priors.update_alpha(counts.astype(np.float32), np.full(3, 0.1), 500) == pytest.approx(expected, rel=1e-4)


def test_learned_alpha_recovers_the_true_one_and_predicts_better(model):
    order = scores.match_topics(TOPICS, model.components_)[0]
    assert model.doc_topic_prior_[order] == pytest.approx(ALPHA, rel=0.25)  # about three standard errors
    assert model.score(X_TEST) > clone(model).set_params(learn_doc_topic_prior=False).fit(X).score(X_TEST)


@pytest.mark.parametrize("run_sampler", [cgs.run_collapsed_gibbs, gibbs.run_gibbs])
@pytest.mark.parametrize("alpha", [ALPHA, np.geomspace(0.02, 2, 18)])
def test_samplers_match_exact_enumeration(run_sampler, alpha):
    tiny, n_topics = np.array([[1, 1], [0, 1]]), len(alpha)
    counts = TopicCounts(Corpus.from_matrix(tiny), np.zeros(3, np.uint8), n_topics, alpha, 0.4)
    states = list(islice(run_sampler(counts, np.random.default_rng(0), [0, 1], False), 1, 10_001))
    draws = np.array([np.concatenate(state.tracked_rows) for state in states])
    assignments = np.array(list(product(range(n_topics), repeat=3)))

    def compute_indicators(rows):
        return np.column_stack([rows[:, :1] == np.arange(n_topics), rows[:, :1] == rows[:, 1:]])

    def compute_error(prior):
        probabilities = softmax(compute_log_joint(tiny, assignments, n_topics, prior, 0.4))
        return compute_max_z_score(compute_indicators(draws), probabilities @ compute_indicators(assignments))

    assert compute_error(alpha) < 4.5 < compute_error(alpha.mean())
    assert states[-1].objective == pytest.approx(compute_log_joint(tiny, draws[-1:], n_topics, alpha, 0.4)[0])


def test_converged_elbo_matches_the_textbook_updates():
    alpha, dense, rng = np.geomspace(0.1, 2, 18), X[:20], np.random.default_rng(0)
    counts = TopicCounts(Corpus.from_matrix(dense), rng.integers(18, size=dense.sum(), dtype=np.uint8), 18, alpha, 0.3)
    *_, state = islice(vi.run_variational_inference(counts, rng, [], False), 600)
    log_theta = digamma(counts.doc_topic[:, :18] + alpha)
    log_phi = digamma(counts.word_topic[:, :18] + 0.3) - digamma(counts.smoothed_sizes)
    responsibilities = softmax(log_theta[:, None] + log_phi, axis=2)
    expected = dense[:, :, None] * responsibilities
    log_joint = compute_log_polya(expected.sum(axis=1), alpha) + compute_log_polya(expected.sum(axis=0).T, 0.3)
    assert counts.doc_topic[:, :18] == pytest.approx(expected.sum(axis=1), abs=0.02)
    assert state.objective == pytest.approx(log_joint - (expected * np.log(responsibilities)).sum(), abs=0.02)


def test_shares_and_scores_of_one_token_match_the_closed_form():
    corpus, weights = Corpus.from_matrix(np.eye(TOPICS.shape[1])), TOPICS.T * ALPHA
    expected = (ALPHA + weights / weights.sum(axis=1, keepdims=True)) / (ALPHA.sum() + 1)
    assert scores.infer_document_shares(corpus, TOPICS, ALPHA) == pytest.approx(expected, rel=1e-5)
    log_probabilities = np.log(weights.sum(axis=1) / ALPHA.sum())
    assert scores.compute_completion_scores(corpus, [TOPICS], ALPHA) == pytest.approx(log_probabilities, rel=1e-5)


def test_alignment_permutes_alpha_with_the_topics(model):
    reference = clone(model).restore(model.snapshot() | {"components": model.components_[[1, 2, 0]]})
    aligned = model.aligned_to(reference)
    for fit in (aligned, aligned.with_burn_in(model.burn_in)):
        assert np.array_equal(fit.doc_topic_prior_, model.doc_topic_prior_[[1, 2, 0]])
        assert fit.doc_topics_ == pytest.approx(model.doc_topics_[:, [1, 2, 0]], abs=1e-3)
        assert fit.score(X_TEST) == pytest.approx(model.score(X_TEST), abs=1e-5)


def test_snapshot_restores_alpha_and_rejects_an_invalid_one(model):
    arrays = model.snapshot()
    assert np.array_equal(clone(model).restore(arrays).transform(X_TEST), model.transform(X_TEST))
    missing = {name: array for name, array in arrays.items() if name != "alpha"}
    for invalid in (missing, arrays | {"alpha": -ALPHA}, arrays | {"alpha": ALPHA[:2]}):
        with pytest.raises(InputError, match="damaged"):
            clone(model).restore(invalid)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_topics", [1, 20])
def test_empty_topics_and_documents_give_finite_results(method, n_topics):
    tiny = np.array([[2, 0], [0, 0], [0, 1]])
    fit = LDA(n_topics, method=method, learn_doc_topic_prior=True, max_iter=5, random_state=0).fit(tiny)
    assert np.isfinite(fit.objective_).all() and np.isfinite(fit.score(tiny))
    assert fit.transform(tiny)[1] == pytest.approx(fit.doc_topic_prior_ / fit.doc_topic_prior_.sum())


def test_non_boolean_flag_is_rejected():
    with pytest.raises(InputError, match="learn_doc_topic_prior"):
        LDA(learn_doc_topic_prior="auto").fit(X)
