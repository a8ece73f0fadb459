"""The spectral start, continuation from top words, and stability over repeats."""

from itertools import permutations

import numpy as np
import pytest
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from bayes_core import LDA, InputError, diagnose, sweep
from bayes_core.data.dataset import Source
from bayes_core.data.text import TextRecipe, state_of_the_union
from bayes_core.errors import SEARCH_SETTING
from bayes_core.models.lda import initialization, scores, spectral, vi
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.kernels import starting
from bayes_core.models.lda.kernels.simd import allocate_table, to_table
from tests.core.models.lda.corpora import METHODS, generate_corpus

X, TOPICS, _ = generate_corpus()


@pytest.fixture(scope="module")
def speeches():
    frame = state_of_the_union().frame.iloc[::12].reset_index(drop=True)
    return TextRecipe("text").prepare(Source("speeches", frame)).X


@pytest.fixture(scope="module")
def overfitted():
    return diagnose(LDA(9, init="spectral", max_iter=200, random_state=0), X)


def compute_returned_share(first, second):
    return np.mean(scores.match_topics(first.doc_topics_.T, second.doc_topics_.T)[1] >= 0.8)


def test_mean_field_kernel_matches_its_equation():
    rng, corpus = np.random.default_rng(0), Corpus.from_matrix(X[:6])
    documents = np.repeat(np.arange(6), np.diff(corpus.indptr))
    previous = rng.dirichlet(np.ones(19), len(documents))

    def count(responsibilities, indices, size):
        return np.eye(size)[indices].T @ (responsibilities * corpus.frequencies[:, None])

    doc_topic, word_topic = count(previous, documents, 6), count(previous, corpus.words, 60)
    inverse_sizes = 1 / (word_topic.sum(axis=0) + 60 * 0.2)
    expected = (doc_topic[documents] - previous + 0.3) * (word_topic[corpus.words] - previous + 0.2) * inverse_sizes
    expected /= expected.sum(axis=1, keepdims=True)
    outputs = to_table(doc_topic), to_table(previous), allocate_table(60, 19)
    inputs = corpus.indptr, corpus.words, corpus.frequencies, 0.3, 0.2, to_table(inverse_sizes[None])
    starting.update_responsibilities(*inputs, to_table(word_topic), *outputs, allocate_table(2, 19))
    references = count(expected, documents, 6), expected, count(expected, corpus.words, 60)
    for output, reference in zip(outputs, references, strict=True):
        assert output == pytest.approx(to_table(reference), abs=1e-5)


def test_assignments_follow_the_product_of_shares_and_topics():
    indices, n_tokens = np.zeros(20_000, np.uint32), 20_000
    theta, phi = np.array([[0.5, 0.3, 0.2]]), np.array([[0.1, 0.5, 0.25]])
    topics = starting.sample_assignments(indices, indices, theta, phi, np.uint64(1))
    assert np.bincount(topics) / n_tokens == pytest.approx([0.2, 0.6, 0.2], abs=4 * 0.5 / np.sqrt(n_tokens))


def test_varimax_undoes_a_rotation_of_disjoint_columns():
    loadings = np.kron(np.eye(3), np.array([[1.0], [0.8], [0.5]]))
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    recovered = np.abs(spectral.rotate_varimax(loadings @ rotation))
    assert recovered[:, np.argsort(recovered.argmax(axis=0))] == pytest.approx(loadings, abs=1e-6)


@pytest.mark.parametrize("shape", [(40, 30), (5, 30), (40, 5)])
def test_loadings_match_a_dense_decomposition(shape):
    matrix = np.random.default_rng(0).random(shape)
    _, values, vectors = np.linalg.svd(matrix)
    loadings = spectral._compute_loadings(sparse.csr_array(matrix), 3)
    assert np.abs(loadings) == pytest.approx(np.abs(vectors[:3].T * values[:3]), abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_spectral_start_recovers_planted_topics_at_once(method):
    counts, topics, _ = generate_corpus(n_topics=8)
    model = LDA(8, method=method, init="spectral", max_iter=5, random_state=0).fit(counts)
    assert scores.match_topics(topics, model.components_)[1].min() > 0.98


def test_real_topics_come_back_from_another_seed_and_row_order(speeches):
    order = np.random.default_rng(0).permutation(speeches.shape[0])
    first = LDA(10, init="spectral", max_iter=150, random_state=0).fit(speeches)
    second = LDA(10, init="spectral", max_iter=150, random_state=1).fit(speeches[order])
    similarity = scores.match_topics(first.doc_topics_[order].T, second.doc_topics_.T)[1]
    assert np.mean(similarity >= 0.8) >= 0.9
    baseline = [LDA(10, max_iter=150, random_state=seed).fit(speeches) for seed in (0, 1)]
    assert compute_returned_share(*baseline) < 0.9
    assert first.coherence(speeches).mean() > np.mean([fit.coherence(speeches).mean() for fit in baseline])


@pytest.mark.parametrize(
    "counts", [[[3]], [[1, 0, 0], [0, 0, 0]], np.ones((30, 30)), np.eye(30), np.ones((2, 50)), np.ones((50, 2))]
)
@pytest.mark.parametrize("n_topics", [1, 4])
def test_degenerate_corpora_give_finite_topics_and_a_verdict(counts, n_topics):
    best = diagnose(LDA(n_topics, init="spectral", max_iter=10, random_state=0), np.array(counts)).best
    assert best.components_.sum(axis=1) == pytest.approx(1)
    assert np.isfinite(best.stability_).all()


def test_large_corpus_is_subsampled_for_the_start(monkeypatch):
    monkeypatch.setattr(initialization, "MAX_ANNEALING_CELLS", X.nnz * 16 // 3)
    counts = initialization.compute_spectral_topics(Corpus.from_matrix(X), 4, 0.1, 0.05)
    assert counts.sum() == pytest.approx(X.sum() / 3, rel=0.02)
    assert scores.match_topics(TOPICS, counts)[1].min() > 0.98


def test_start_words_keep_topics_and_their_numbers_without_a_top_word(speeches):
    before = LDA(10, init="spectral", max_iter=100, random_state=0).fit(speeches)
    top_words, removed = before.top_words(12)[::-1], before.top_words(1)[0, 0]
    start_words = [[column - (column > removed) for column in row if column != removed] for row in top_words]
    edited = speeches[:, np.delete(np.arange(speeches.shape[1]), removed)]
    after = LDA(10, start_words=start_words, max_iter=100, random_state=0).fit(edited)
    assert np.diag(scores.compute_cosine_similarity(before.doc_topics_.T[::-1], after.doc_topics_.T)).min() > 0.8


@pytest.mark.parametrize("start_words", [[[0]], [[0], [60]], [[0], [-1]], [[0], [0.5]], [0, 1], 3])
def test_invalid_start_words_are_rejected(start_words):
    with pytest.raises(InputError, match="start_words must hold 2 lists"):
        LDA(2, start_words=start_words).fit(X)


def test_repeats_share_no_start_with_the_fit():
    repeat = LDA(2, init="spectral", start_words=[[0], [1]]).clone_with_seed(1)
    assert (repeat.init, repeat.start_words) == ("spectral-subsample", None)


def test_stability_is_the_median_correlation_with_the_matched_topic():
    fits = [LDA(4, max_iter=3, init="random", random_state=seed).fit(X) for seed in range(4)]
    matched = []
    for other in fits[1:]:
        correlations = np.corrcoef(fits[0].doc_topics_.T, other.doc_topics_.T)[:4, 4:]
        orders = map(list, permutations(range(4)))
        matched.append(max((correlations[range(4), order] for order in orders), key=sum))
    assert fits[0].with_repeats(fits[1:]).stability_ == pytest.approx(np.median(matched, axis=0).clip(0))
    assert fits[0].stability_ is None


def diagnose_noise(n_documents, scale):
    """Diagnose documents that share one word distribution, with chains of the shortest default length."""
    noise = np.random.default_rng(0).poisson(scale / np.arange(1, 501) ** 0.8, (n_documents, 500))
    return diagnose(LDA(4, init="spectral", max_iter=400, random_state=0), noise)


def test_text_without_themes_has_no_stable_topic():
    diagnosis = diagnose_noise(100, 20)
    assert len(diagnosis.best.get_component_caveats()) == 4
    assert diagnosis.verdict.headline == "Do not rely on these topics."


@pytest.mark.parametrize("scale", [20, 200])
def test_few_documents_without_themes_fail_the_verdict(scale):
    assert not diagnose_noise(40, scale).verdict.healthy  # a chance pattern can still make single topics stable


def test_surplus_topics_are_marked_and_no_longer_run_is_advised(overfitted):
    best, verdict = overfitted.best, overfitted.verdict
    assert best.get_component_caveats()
    assert f"{9 - len(best.get_component_caveats())} of 9 topics" in verdict.headline
    assert "R-hat" not in str(verdict) and "longer" not in str(verdict)
    assert np.isfinite(overfitted.r_hat)


def test_stability_survives_saving_and_relabelling(overfitted):
    best = overfitted.best
    assert np.array_equal(LDA(9).restore(best.snapshot()).stability_, best.stability_)
    assert LDA(9).restore(overfitted.fits[0].snapshot()).stability_ is None
    reference = LDA(9).restore({**best.snapshot(), "components": best.components_[::-1]})
    assert np.array_equal(best.aligned_to(reference).stability_, best.stability_[::-1])
    with pytest.raises(InputError, match="damaged"):
        LDA(9).restore({**best.snapshot(), "stability": np.ones(3)})


def test_each_remedy_addresses_its_cause(speeches):
    def get_remedy(**parameters):
        return diagnose(LDA(random_state=0, **parameters), speeches[:600]).verdict.remedy.settings

    assert get_remedy(n_components=10, max_iter=5) == {"max_iter": 50}
    assert get_remedy(n_components=10, max_iter=400) == {"init": "spectral"}
    assert get_remedy(n_components=16, init="spectral", max_iter=50) == {SEARCH_SETTING: True}


def test_vi_reports_its_own_spectral_start_whatever_the_elbo_of_the_repeats(speeches):
    model = LDA(8, method="vi", init="spectral", random_state=0).fit(speeches[:600])
    diagnosis = diagnose(model, speeches[:600])
    assert diagnosis.first_is_best and diagnosis.best.components_ is model.components_


def test_search_finds_a_topic_count_between_its_grid_values():
    counts = generate_corpus(n_documents=500, n_topics=7)[0]
    search = sweep(LDA(init="spectral", max_iter=60, random_state=0), counts, refine=True, n_components=[4, 6, 8, 16])
    table = search.scores.set_index("n_components")
    assert search.best_params == {"n_components": 7}
    assert table.loc[7, "Stable topics"] == 7
    assert table["Exclusivity"][7] > table["Exclusivity"][16] and table["Coherence"][7] > table["Coherence"][4]


def test_exclusivity_matches_a_hand_calculation():
    topics = np.array([[0.6, 0.4, 0.0], [0.2, 0.4, 0.4]])
    assert scores.compute_exclusivity(topics, np.array([[0, 1], [2, 1]])) == pytest.approx([0.625, 0.75])


def test_square_root_is_continuous_at_repeated_eigenvalues():
    covariance = np.eye(5) - 1 / 5  # of five equal topics, whose sizes have a fixed sum
    error = 1e-15 * np.random.default_rng(0).normal(size=(5, 5))
    assert vi.compute_square_root(covariance + error + error.T) == pytest.approx(covariance, abs=1e-13)
    assert vi.compute_square_root(covariance + np.eye(5)) == pytest.approx(linalg.sqrtm(covariance + np.eye(5)))


def test_fits_and_draws_do_not_depend_on_the_blas_thread_count(speeches):
    results = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            model = LDA(40, method="vi", init="spectral", max_iter=3, random_state=0).fit(speeches)
            results.append((model.components_, model.posterior(200)["shares"]))
    assert np.array_equal(results[0][0], results[1][0])
    assert results[0][1] == pytest.approx(results[1][1], abs=1e-12)
