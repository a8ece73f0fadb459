import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from bayes_core.data.text.documents import DocumentReader
from bayes_core.topics import documents, words
from tests.core.data.text.corpora import prepare_corpus


def test_relevance_interpolates_between_probability_and_lift():
    topic, counts = np.array([[0.5, 0.3, 0.15, 0.05]]), np.array([1_000, 40, 15, 0])
    assert words.rank_relevant_words(topic, counts, 1, 9).tolist() == [[0, 1, 2, 3]]
    assert words.rank_relevant_words(topic, counts, 0, 3).tolist() == [[2, 1, 0]]
    assert words.rank_relevant_words(topic, counts, 0.6, 2).tolist() == [[1, 2]]


def test_embedding_of_three_topics_preserves_hellinger_distances():
    topics = np.random.default_rng(0).dirichlet(np.ones(30), 3)
    points, explained = words.embed_topics(topics)
    np.testing.assert_allclose(pdist(points), pdist(np.sqrt(topics)) / np.sqrt(2))
    assert explained == pytest.approx(1)


@pytest.mark.parametrize("topics", [[[0.5, 0.5]], [[0.9, 0.1], [0.1, 0.9]], [[0.3, 0.7]] * 3])
def test_embedding_handles_one_two_or_identical_topics(topics):
    points, explained = words.embed_topics(np.array(topics))
    assert points.shape == (len(topics), 2)
    np.testing.assert_allclose(pdist(points), pdist(np.sqrt(topics)) / np.sqrt(2), atol=1e-9)
    assert explained == pytest.approx(1)


def test_separate_discs_moves_only_overlapping_discs():
    cluster = np.vstack([np.zeros((3, 2)), np.random.default_rng(0).normal(0, 0.02, (30, 2))])
    points = np.vstack([[[1, 0], [0, -1]], cluster])
    separated = words.separate_discs(points, np.full(len(points), 0.035))
    assert pdist(separated).min() > 0.065
    np.testing.assert_array_equal(separated[:2], points[:2])
    assert np.abs(separated - points).max() < 0.3


def test_representative_rows_penalize_short_documents_and_skip_duplicates():
    X = sparse.csr_array([[3, 0], [90, 10], [90, 10], [40, 10], [10, 90]])
    assert documents.select_representative_rows(X, np.array([0.97, 0.9, 0.9, 0.8, 0.1]), 3) == [1, 3, 0]


def test_each_piece_maps_to_a_distinct_token():
    dataset = prepare_corpus("Dogs chase the cat and a dog")
    indices = documents.find_token_indices(DocumentReader(dataset).read_document(0), dataset.X, 0)
    assert indices[indices >= 0].tolist() == [2, 1, 0, 3]  # the tokens are cat, chase, dog, dog


def test_contexts_keep_surface_forms_in_long_documents():
    dataset = prepare_corpus("no match", "We cut Taxes again.", "filler " * 5_000 + "the tax fell")
    column = DocumentReader(dataset).find_column("TAXES")
    result = documents.find_contexts(dataset, column, documents.find_rows_with_word(dataset.X, column))
    assert result[0] == (1, "We cut", "Taxes", "again.")
    assert result[1] == (2, "…" + "filler " * 7 + "the", "tax", "fell")
