"""The matching of component names across fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_core import LDA, GaussianMixture
from bayes_core.data import text
from bayes_core.data.dataset import Source
from bayes_core.data.numeric import NumericRecipe
from bayes_ui.app.names import ComponentNames
from bayes_ui.app.page import Fit


def make_fit(dataset, estimator):
    rows = np.arange(len(dataset.rows))
    return Fit(dataset, {}, estimator.fit(dataset.X), rows, rows[:0])


def make_source(sizes_by_centre, content=None):
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(centre, 1, size) for centre, size in sizes_by_centre.items()])
    return Source("points", pd.DataFrame({"x": x, "y": rng.normal(-x, 1)}), content=content)


def fit_clusters(source, cluster_count, columns=("x",), **parameters):
    estimator = GaussianMixture(cluster_count, method="vi", random_state=0, **parameters)
    return make_fit(NumericRecipe(columns).prepare(source), estimator)


def fit_topics(source, topic_count, seed=0, **recipe):
    dataset = text.TextRecipe("text", **recipe).prepare(source)
    return make_fit(dataset, LDA(topic_count, max_iter=150, random_state=seed))


def build_names(fit, texts):
    names = ComponentNames()
    for index, name in enumerate(texts):
        names = names.rename(fit, index, name)
    return names


def get_top_words(fit):
    return [{fit.dataset.columns[column] for column in columns} for columns in fit.estimator.top_words(10)]


SOURCE = make_source({0: 60, 12: 120, 100: 60})


def test_merged_cluster_is_unnamed_and_names_match_again_after_a_split():
    names = build_names(fit_clusters(SOURCE, 3), "ABC")
    merged = fit_clusters(SOURCE, 2)
    assert names.get_texts(merged) == {1: "C"}
    assert names.list_unmatched(merged) == ["A", "B"]
    names = names.rename(merged, 0, "AB")
    assert names.get_texts(merged) == {0: "AB", 1: "C"}
    assert names.get_texts(fit_clusters(SOURCE, 3)) == {0: "A", 1: "B", 2: "C"}


@pytest.mark.parametrize("new_text", ["Giants", ""])
def test_rename_in_a_later_fit_replaces_the_name_of_an_unchanged_cluster(new_text):
    three, two = fit_clusters(SOURCE, 3), fit_clusters(SOURCE, 2)
    names = build_names(three, "ABC").rename(two, 1, new_text)
    assert names.get_texts(three).get(2, "") == names.get_texts(two).get(1, "") == new_text
    assert names.list_unmatched(three) == []


def test_name_matches_after_another_cluster_is_added_or_removed():
    names = build_names(fit_clusters(make_source({0: 40, 15: 40}), 2), "AB")
    assert names.get_texts(fit_clusters(make_source({-20: 200, 0: 40, 15: 40}), 3)) == {1: "A", 2: "B"}
    assert names.get_texts(fit_clusters(make_source({15: 40}), 1)) == {0: "B"}


def test_names_match_by_rows_on_other_columns_of_reloaded_data():
    names = build_names(fit_clusters(SOURCE, 3), "ABC")
    assert names.get_texts(fit_clusters(replace(SOURCE), 3, ("y",))) == {0: "C", 1: "B", 2: "A"}


def test_names_match_by_rows_when_a_file_is_parsed_differently():
    source = replace(SOURCE, content=b"the same file")
    names = build_names(fit_clusters(source, 3), "ABC")
    corrected = replace(source, frame=source.frame * -1000)
    assert names.get_texts(fit_clusters(corrected, 3)) == {0: "C", 1: "B", 2: "A"}


def test_an_empty_cluster_keeps_its_name_in_the_same_fit():
    fits = [fit_clusters(SOURCE, 6, weight_concentration_prior=0.01) for _ in range(2)]
    assert fits[0].estimator.empty_.any()
    assert "".join(build_names(fits[0], "ABCDEF").get_texts(fits[1]).values()) == "ABCDEF"


def test_topic_names_match_by_words_across_corpora_and_vocabularies():
    first = fit_topics(text.planted_words(n_topics=4, n_documents=200), 4)
    names, words = build_names(first, "0123"), get_top_words(first)
    stop_words = tuple(first.dataset.columns[column] for column in first.estimator.top_words(1)[:2, 0])
    second = fit_topics(text.planted_words(n_topics=6, n_documents=400), 6, seed=1, stop_words=stop_words)
    texts = names.get_texts(second)
    assert sorted(texts.values()) == list("0123")
    assert all(len(get_top_words(second)[index] & words[int(name)]) >= 7 for index, name in texts.items())


def test_merged_or_unrelated_topics_are_unnamed():
    source = text.planted_words(n_topics=2, n_documents=100)
    names = build_names(fit_topics(source, 2), "AB")
    assert names.get_texts(fit_topics(source, 1)) == {}
    assert names.get_texts(fit_topics(text.bars(n_documents=50), 2)) == {}
