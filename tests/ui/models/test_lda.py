"""The LDA page without a browser."""

from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import pytest

from bayes_core.data.text import planted_words
from bayes_core.data.text.generators import THEMES
from bayes_ui.forms.controls import Control
from bayes_ui.models.lda.summaries import get_topic_labels
from bayes_ui.playback.serialization import serialize_message
from bayes_ui.rendering.blocks import Button, Chart, Quote, Row, Sections, Table
from pages.lda import PAGE
from tests.support.pages import fit_page, plan_fits


def flatten_blocks(blocks, settings):
    """Yield the blocks of every section, and add each unset control's default to `settings`."""
    for block in blocks:
        if isinstance(block, Control):
            settings.setdefault(block.key, block.validate(block.default))
        elif isinstance(block, Row):
            yield from flatten_blocks(block.blocks, settings)
        elif isinstance(block, Sections):
            for part in block.parts.values():
                yield from flatten_blocks(part(), settings)
        else:
            if isinstance(block, Chart):
                go.Figure(block.figure)  # Plotly checks every property
            yield block


def build_result_blocks(fit, **changes):
    fit = replace(fit, settings={**fit.settings, **changes})
    return list(flatten_blocks(PAGE.build_results(fit), fit.settings))


def find_table(blocks, title):
    return next(block.frame for block in blocks if isinstance(block, Table) and block.title == title)


@pytest.fixture(scope="module")
def survey():
    return fit_page("lda", source="example", example="survey", max_iter=300)["cgs"]


def test_default_fit_recovers_every_theme():
    top_words = find_table(build_result_blocks(fit_page("lda")["cgs"]), "Topics")["Likeliest words"]
    themes = [set(words.split()) for words in list(THEMES.values())[:6]]
    assert all(any(set(words.split(", ")) <= theme for words in top_words) for theme in themes)


def test_survey_care_topic_share_increases_with_age(survey):
    blocks = build_result_blocks(survey)
    topics = find_table(blocks, "Topics")
    care_topic = get_topic_labels(survey)[topics["Likeliest words"].str.contains("介護").argmax()]
    shares = find_table(blocks, "Topic shares by 年代").set_index(["Topic", "Group"]).loc[care_topic]
    assert shares.loc["65歳以上", "Low (2.5%)"] > shares.loc["18〜29歳", "High (97.5%)"]


def test_topic_name_is_used_in_all_blocks_and_escaped(survey):
    blocks = build_result_blocks(survey, name_1="<b>交通</b>")
    assert find_table(blocks, "Topics")["Topic"][0] == "1. <b>交通</b>"
    assert "1. <b>交通</b>" in next(block.title for block in blocks if isinstance(block, Quote))
    figures = str([block.figure for block in blocks if isinstance(block, Chart)])
    assert "&lt;b&gt;交通" in figures
    assert "<b>" not in figures
    assert "Topic 1" not in figures


def test_word_button_removes_only_its_word(survey):
    buttons = [block for block in build_result_blocks(survey) if isinstance(block, Button)]
    assert len(buttons) >= 10
    for button in buttons:
        source = survey.dataset.source
        columns = (
            PAGE.preprocessing.build_recipe(source, {**survey.settings, **button.settings}).prepare(source).columns
        )
        assert set(survey.dataset.columns) - set(columns) == {button.label}


def test_restored_fit_gives_the_same_results_and_accepts_new_data():
    fit = fit_page("lda", max_iter=40)["cgs"]
    restored = type(fit.estimator)(**fit.estimator.get_params()).restore(fit.estimator.snapshot())
    restored_fit = replace(fit, estimator=restored, dataset=fit.dataset.recipe.prepare(fit.dataset.source))
    assert find_table(build_result_blocks(restored_fit), "Topics").equals(
        find_table(build_result_blocks(fit), "Topics")
    )
    new = fit.dataset.recipe.prepare(planted_words(n_documents=2, length=3, data_seed=5))
    assert any(isinstance(block, Quote) for block in build_result_blocks(replace(restored_fit, dataset=new)))


@pytest.mark.parametrize("method", list(PAGE.model.algorithms))
@pytest.mark.parametrize(
    "settings",
    [
        {"n_components": 1},
        {"n_components": 50, "n_documents": 20},
        {"generator": "bars", "stop_words": "a1", "n_components": 2},
        {"source": "paste", "text": "cat"},
        {"source": "paste", "text": "水と税。\nそれ。\n車と水。"},
    ],
)
def test_every_frame_and_block_renders(settings, method):
    fit = plan_fits("lda", {**settings, "methods": (method,), "max_iter": 4})[method]
    scene, updates = PAGE.playback.build_scene(fit), set()
    for state in fit.estimator.iterate(fit.dataset.X, updates=True, watch=fit.tracked_rows):
        contents = scene.build_frame(state, [])
        assert len(contents) == len(scene.panels)
        serialize_message(contents)
        updates.add(state.update)
    assert updates - {""} == set(PAGE.model.algorithms[method].updates)
    assert len(find_table(build_result_blocks(fit, word="unheard of"), "Topics")) == fit.settings["n_components"]
    for blocks in PAGE.preprocessing.build_preview, PAGE.model.build_prior_blocks:
        assert list(flatten_blocks(blocks(fit.dataset, fit.settings), fit.settings))
    assert list(flatten_blocks(PAGE.build_maths(method, fit.settings), fit.settings))


def test_passage_colours_match_token_assignments():
    fit = plan_fits("lda", {"max_iter": 100})["cgs"]
    *_, last = fit.estimator.iterate(fit.dataset.X, watch=fit.tracked_rows)
    _, passage = PAGE.playback.build_scene(fit).build_frame(last, [])
    coloured = [(piece, topic) for piece, topic in zip(passage.pieces, passage.colours, strict=True) if topic >= 0]
    probabilities = [fit.estimator.components_[topic, fit.dataset.columns.index(word)] for word, topic in coloured]
    assert len(probabilities) > 40
    assert np.mean(np.array(probabilities) > 0.02) > 0.95


def test_quoted_words_from_other_topics_have_topic_numbers():
    fit = fit_page("lda", max_iter=40)["cgs"]
    quotes = [block.text for block in build_result_blocks(fit, quotes=20) if isinstance(block, Quote)]
    words = [pair for quote in quotes for pair in zip(quote.pieces, quote.colours, strict=True)]
    assert any(topic > 0 for _, topic in words)
    for piece, topic in words:
        assert piece.endswith(f"[{topic + 1}]") == (topic > 0)
