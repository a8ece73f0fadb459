"""The public interface of the LDA estimator."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayes_core import LDA, InputError, diagnose, sweep
from bayes_core.data.text.recipe import reindex_topics
from bayes_core.models.lda.scores import match_topics
from tests.core.models.lda.corpora import METHODS, generate_corpus

X, TOPICS, SHARES = generate_corpus()


@pytest.fixture(scope="module", params=METHODS)
def fitted(request):
    return LDA(4, method=request.param, max_iter=200, random_state=0).fit(X)


@parametrize_with_checks(
    [*(LDA(3, method=method, max_iter=3, random_state=0) for method in METHODS), LDA(3, init="spectral", max_iter=3)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_planted_topics_and_shares_are_recovered(fitted):
    order, similarity = match_topics(TOPICS, fitted.components_)
    assert similarity.min() > 0.99
    assert fitted.components_.sum(axis=1) == pytest.approx(1)
    assert np.abs(fitted.doc_topics_[:, order] - SHARES).mean() < 0.03
    assert fitted.shares_[order] == pytest.approx(SHARES.mean(axis=0), abs=0.015)
    errors = fitted.compute_truth_errors(X, {"components": TOPICS, "labels": SHARES.argmax(axis=1)})
    assert len(errors) == 2 and max(errors.values()) < 0.08
    assert fitted.coherence(X, 5).min() > 0.3
    assert fitted.predict_word_topics(np.full(4, 0.25), TOPICS.argmax(axis=1)).tolist() == order.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_tracking_and_resuming_do_not_change_the_result(method):
    model = LDA(20, method=method, max_iter=8, tol=0, random_state=3)
    expected = clone(model).fit(X)
    states = list(model.iterate(X.toarray(), updates=True, watch=np.array([5, 0])))
    assert np.array_equal(model.components_, expected.components_)
    assert [len(topics) for topics in states[-1].tracked_rows] == [40, 40]
    short = clone(model).set_params(max_iter=5).fit(X)
    before = short.posterior(3)
    longer = short.copy_for_resume()
    list(longer.resume(X, n_iter=3))
    assert np.array_equal(longer.components_, expected.components_)
    assert np.array_equal(short.with_burn_in(0.5).posterior(3)["components"], before["components"])


def test_all_methods_share_the_initial_assignments():
    initial_states = [
        next(LDA(4, method=method, random_state=1).iterate(X, watch=np.arange(300))) for method in METHODS
    ]
    topics = np.concatenate(initial_states[0].tracked_rows)
    assert all(np.array_equal(np.concatenate(state.tracked_rows), topics) for state in initial_states)
    assert np.array_equal(next(LDA(4, init=topics).iterate(X)).shares, initial_states[0].shares)


@pytest.mark.parametrize("method", METHODS)
def test_states_rank_top_words_and_are_immutable(method):
    states = LDA(18, method=method, max_iter=3, random_state=0).iterate(X, watch=np.array([1]))
    first = next(states)
    serialized = pickle.dumps(first)
    *_, last = states
    assert pickle.dumps(first) == serialized
    assert last.top_probabilities == pytest.approx(-np.sort(-last.components, axis=1)[:, :12])
    assert np.take_along_axis(last.components, last.top_words, axis=1) == pytest.approx(last.top_probabilities)
    order = np.roll(np.arange(18), 1)
    assert np.array_equal(last.relabel(order).shares, last.shares[order])
    assert np.array_equal(order[last.relabel(order).tracked_rows[0]], last.tracked_rows[0])


def test_aligned_to_permutes_all_results(fitted):
    reference = LDA(4, max_iter=100, random_state=0).fit(X)
    reference.components_ = fitted.components_[[2, 0, 3, 1]]
    aligned = fitted.aligned_to(reference)
    assert aligned.get_label_permutation(None).tolist() == [2, 0, 3, 1] and fitted.get_label_permutation(None) is None
    assert np.array_equal(aligned.with_burn_in(0.5).components_, reference.components_)
    assert aligned.doc_topics_ == pytest.approx(fitted.doc_topics_[:, [2, 0, 3, 1]], abs=1e-4)
    draws = aligned.posterior(60)
    assert draws["shares"].mean(axis=0) == pytest.approx(aligned.shares_, abs=0.003)
    assert draws["components"].mean(axis=0) == pytest.approx(aligned.components_, abs=0.01)
    for n_topics in (2, 6):
        other = LDA(n_topics, max_iter=50, random_state=0).fit(X).aligned_to(fitted)
        assert sorted(other.get_label_permutation(None)) == list(range(n_topics))


def test_stability_finding_accepts_planted_topics_and_rejects_noise():
    assert diagnose(LDA(4, random_state=0), X).converged
    fits = [LDA(4, max_iter=100, random_state=seed).fit(X) for seed in range(3)]
    assert fits[0].check_fit(fits[1:], X)[0].healthy
    noise = np.random.default_rng(0).poisson(0.05, (200, 300))
    fits = [LDA(4, max_iter=100, random_state=seed).fit(noise) for seed in range(3)]
    finding = fits[0].check_fit(fits[1:], noise)[0]
    assert not finding.healthy and "1, 2, 3 and 4" in finding.sentence and len(finding.figures) == 4


def test_per_topic_keys_carry_the_topic_index(fitted):
    quantities = fitted.extract_quantities(fitted.posterior(5), [])
    figures = fitted.check_fit([fitted], X)[0].figures
    assert [(key, key.component) for key in quantities] == [(f"Share of topic {k + 1}", k) for k in range(4)]
    assert [(key, key.component) for key in figures] == [(f"Topic {k + 1}", k) for k in range(4)]


def test_grid_search_score_plateaus_at_the_true_topic_count():
    search = sweep(LDA(max_iter=150, random_state=0), X, n_components=[2, 3, 4, 6])
    gains = np.diff(search.scores["score"])
    assert gains[:2].min() > 3 and abs(gains[2]) < 0.2
    assert search.best_params["n_components"] >= 4


@pytest.mark.parametrize("method", METHODS)
def test_default_initialization_recovers_all_topics_for_every_seed(method):
    counts, topics, _ = generate_corpus(n_topics=8)
    fits = (LDA(8, method=method, max_iter=60, random_state=seed).fit(counts) for seed in range(20))
    assert min(match_topics(topics, fit.components_)[1].min() for fit in fits) > 0.95


@pytest.mark.parametrize(("n_topics", "expect_failure"), [(4, False), (2, True)])
def test_predictive_checks_detect_too_few_topics(n_topics, expect_failure):
    model = LDA(n_topics, max_iter=100, random_state=0).fit(X)
    checks = model.run_predictive_checks(X, None, [], np.random.default_rng(0))
    is_outside = [not check.replicated.min() < check.observed < check.replicated.max() for check in checks]
    assert any(is_outside) == expect_failure


def test_restored_fit_reproduces_predictions(fitted):
    restored = clone(fitted).restore(fitted.snapshot())
    assert np.array_equal(restored.transform(X), fitted.transform(X))
    assert restored.score(X) == pytest.approx(fitted.score(X), abs=0.01)
    assert restored.posterior(20)["shares"].shape == (20, 4)
    table = restored.row_results(X[:3], ["a", "b", "c", "d"])
    assert list(table) == ["Main topic", "Share of a", "Share of b", "Share of c", "Share of d"]
    assert table["Main topic"].tolist() == ["abcd"[topic] for topic in fitted.predict_labels(X[:3])]
    for corruption in ({"components": -fitted.components_}, {"shares": np.ones(3)}, {"word_counts": np.array(["x"])}):
        with pytest.raises(InputError, match="damaged"):
            clone(fitted).restore(fitted.snapshot() | corruption)


@pytest.mark.parametrize(
    ("counts", "parameters", "message"),
    [
        ([[1, 2], [0, -1]], {}, "Row 2, column 2 holds -1"),
        ([[1, 0.5]], {}, "TF-IDF"),
        ([[1, np.nan]], {}, "NaN"),
        ([[0, 0]], {}, "No document has any words"),
        ([[2**30, 1]], {}, "Split it"),
        ([[1, 1]], {"n_components": 0}, "n_components"),
        ([[1, 1]], {"n_components": 201}, "limit is 200"),
        ([[1, 1]], {"doc_topic_prior": 0}, "doc_topic_prior"),
        ([[1, 1]], {"init": [0]}, "each of 2 tokens"),
    ],
)
def test_invalid_input_raises_before_iteration(counts, parameters, message):
    with pytest.raises(InputError, match=message):
        LDA(**parameters).iterate(counts)


def test_noncanonical_sparse_input_gives_the_same_fit_and_is_not_modified():
    noncanonical = sparse.csr_array(([1, 2, 0, 1, 3], [2, 0, 1, 2, 1], [0, 4, 4, 5]), shape=(3, 3))
    fits = [LDA(2, max_iter=5, random_state=0).fit(matrix) for matrix in (noncanonical, noncanonical.toarray())]
    assert np.array_equal(fits[0].components_, fits[1].components_)
    assert noncanonical.indices.tolist() == [2, 0, 1, 2, 1]
    assert fits[0].doc_topics_[1] == pytest.approx(0.5)


@pytest.mark.parametrize("method", METHODS)
def test_peak_memory_is_below_the_dense_matrix_size(method):
    LDA(5, method=method, max_iter=1).fit(X).score(X)  # exclude compilation from the measurement
    wide = sparse.random_array((20_000, 20_000), density=2e-4, rng=0, format="csr").ceil()
    tracemalloc.start()
    LDA(5, method=method, max_iter=3).fit(wide).score(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # a dense uint8 matrix would take 400 MB


def test_reindex_topics_renormalizes_over_the_vocabulary():
    assert reindex_topics(np.array([[0.5, 0.3, 0.2]]), "abc", "cxa")[0] == pytest.approx([2 / 7, 0, 5 / 7])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(np.int64, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.sampled_from([0, 0, 1, 2, 900])),
    st.sampled_from(METHODS),
    st.sampled_from([1, 2, 16, 17]),
    st.sampled_from([1e-4, 0.1, 1e4]),
    st.sampled_from([1e-4, 0.1, 1e4]),
)
def test_small_matrices_give_finite_results_or_input_error(counts, method, n_topics, alpha, beta):
    model = LDA(n_topics, method=method, doc_topic_prior=alpha, topic_word_prior=beta, max_iter=6, random_state=0)
    if not counts.any():
        with pytest.raises(InputError):
            model.fit(counts)
        return
    model.fit(counts)
    results = [model.objective_, model.score(counts), model.coherence(counts), *model.posterior(3).values()]
    assert all(np.isfinite(result).all() for result in results)
    assert model.transform(counts).sum(axis=1) == pytest.approx(1)
