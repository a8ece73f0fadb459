"""Stability marks, continuation, the starting K and the methods sentences of the LDA page."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_core import diagnose, sweep
from bayes_core.data.text import planted_words, state_of_the_union
from bayes_core.topics.topic_count import suggest_topic_count
from bayes_ui.models.lda.continuation import continue_fit
from bayes_ui.models.lda.methods import describe_fit, record_search
from bayes_ui.models.lda.summaries import get_topic_labels
from bayes_ui.rendering.blocks import Chart
from pages.lda import PAGE
from tests.support.pages import plan_fits
from tests.ui.models.test_lda import build_result_blocks, find_table


@pytest.fixture(scope="module")
def survey():
    fit = plan_fits("lda", {"source": "example", "example": "survey", "max_iter": 60})["cgs"]
    *_, state = fit.estimator.iterate(fit.dataset.X, watch=fit.tracked_rows)
    return fit, state, diagnose(fit.estimator, fit.dataset.X)


def apply_edit(fit, state, **changes):
    """Return the dataset and the settings after `changes`."""
    source, settings = fit.dataset.source, {**fit.settings, **changes}
    dataset = PAGE.preprocessing.build_recipe(source, settings).prepare(source)
    return dataset, settings | continue_fit(fit, state, dataset, settings)


def test_real_text_starts_from_the_spectral_estimate_and_generated_text_does_not(survey):
    assert survey[0].estimator.init == "spectral"
    assert plan_fits("lda", {"n_documents": 20})["cgs"].estimator.init == "clusters"


def test_old_link_to_an_example_keeps_its_start():
    link = {"source": "example", "most_words": "20000", "topic_word_prior": "0.05", "seed": "0"}
    assert PAGE.upgrade_query(link)["init"] == "clusters"
    assert PAGE.upgrade_query(link | {"init": "spectral"})["init"] == "spectral"
    assert "init" not in PAGE.upgrade_query({"source": "example", "seed": "3"})


def test_alpha_is_learned_only_for_real_text_from_the_spectral_start(survey):
    fit, _, diagnosis = survey
    assert np.ptp(fit.estimator.doc_topic_prior_) > 0
    assert f"to {fit.estimator.doc_topic_prior_.max():.2g}), estimated" in describe_fit(fit, diagnosis)
    for settings in (
        {"n_documents": 20, "init": "spectral"},
        {"source": "example", "example": "survey", "init": "random"},
    ):
        assert not plan_fits("lda", settings)["cgs"].estimator.learn_doc_topic_prior


def test_old_link_keeps_its_symmetric_alpha():
    key, link = "learn_doc_topic_prior", {"source": "example", "topic_word_prior": "0.05", "seed": "0"}
    assert PAGE.upgrade_query(link)[key] == "off"
    assert PAGE.upgrade_query(link | {key: "on"})[key] == "on"
    assert key not in PAGE.upgrade_query({"source": "example", "seed": "3"})


def test_unstable_topic_is_marked_in_tables_charts_and_player(survey):
    fit, state, _ = survey
    estimator = fit.estimator.with_repeats([fit.estimator])
    estimator.stability_ = np.array([0.99, 0.749, 0.9, 0.9, 0.9, 0.9])
    fit = replace(fit, estimator=estimator)
    blocks = build_result_blocks(fit, topic=1)
    topics = find_table(blocks, "Topics")
    assert topics["Topic"].tolist()[:2] == ["Topic 1", "Topic 2 (unstable)"]
    assert topics["Stability"].tolist()[:2] == [0.99, 0.749]
    assert ["(unstable)" in label for label in get_topic_labels(fit)] == [False, True, False, False, False, False]
    charts = [block for block in blocks if isinstance(block, Chart) and not block.title.startswith("The topics of")]
    assert len(charts) >= 5
    assert all("(unstable)" in f"{chart.title} {chart.figure}" for chart in charts)
    cards, _ = PAGE.playback.build_scene(fit).build_frame(state, [])
    assert [card.title for card in cards[:2]] == ["Topic 1", "2 (unstable)"]


def test_stop_word_continues_with_the_same_topic_numbers(survey):
    fit, state, _ = survey
    word = fit.dataset.columns[state.top_words[0, 0]]
    dataset, settings = apply_edit(fit, state, stop_words=word)
    estimator = PAGE.model.build_estimator(dataset, settings, "cgs").fit(dataset.X)
    assert word not in dataset.columns and settings["start_words"].isascii()
    assert estimator.start_words is not None
    for before, after in zip(fit.estimator.top_words(6), estimator.top_words(6), strict=True):
        assert (
            len({fit.dataset.columns[column] for column in before} & {dataset.columns[column] for column in after}) >= 4
        )

    def get_start_words(dataset, **changes):
        return PAGE.model.build_estimator(dataset, settings | changes, "cgs").start_words

    assert get_start_words(dataset, n_components=5) is None
    assert get_start_words(dataset, init="random") is None
    assert get_start_words(fit.dataset) is None
    assert get_start_words(dataset, start_words=settings["start_words"] + ".x") is None
    assert get_start_words(dataset, start_words=settings["start_words"] + ".99999") is None


def test_undoing_every_edit_returns_to_the_original_start(survey):
    fit, state, _ = survey
    words = [fit.dataset.columns[column] for column in state.top_words[:2, 0]]
    for stop_words in (words[0], ", ".join(words)):
        dataset, settings = apply_edit(fit, state, stop_words=stop_words)
        estimator = PAGE.model.build_estimator(dataset, settings, "cgs")
        assert estimator.start_words is not None
        fit, state = replace(fit, dataset=dataset, settings=settings), next(estimator.iterate(dataset.X))
    assert apply_edit(fit, state, stop_words="")[1]["start_words"] == ""


def test_large_edit_starts_afresh(survey):
    fit, state, _ = survey
    assert apply_edit(fit, state, most_words=10)[1]["start_words"] == ""


def test_methods_state_the_choice_of_k_and_the_stability(survey):
    fit, _, diagnosis = survey
    text = describe_fit(fit, diagnosis)
    assert "without a search" in text and "3 times" in text and "random 90%" in text
    assert f"{6 - len(diagnosis.best.get_component_caveats())} of 6" in text

    def describe_search(values):
        record = record_search(fit.dataset, sweep(fit.estimator, fit.dataset.X, n_components=values))
        return describe_fit(replace(fit, settings={**fit.settings, **record}), diagnosis)

    assert "selected from values between 2 and 6" in describe_search([2, 6])
    assert "set by hand, after a search from 2 to 3 selected" in describe_search([2, 3])


def test_starting_topic_count_follows_size_and_vocabulary():
    speeches = state_of_the_union().frame["text"]
    assert suggest_topic_count(speeches) == 20
    assert suggest_topic_count(speeches[:100]) == 5
    assert 5 <= suggest_topic_count(planted_words(n_documents=2_000, n_topics=6).frame["text"]) <= 8
    assert suggest_topic_count(pd.Series(["", None, "the"] * 600)) == 3
