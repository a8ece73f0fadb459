"""The comparison of groups on the LDA page, without a browser."""

from dataclasses import replace

import numpy as np
import pytest

from bayes_ui.export.exporter import flatten_blocks
from bayes_ui.forms.form import Form, FormState
from bayes_ui.models.lda.groups import build_groups_section
from bayes_ui.rendering.blocks import Notice, Paragraph
from tests.support.blocks import index_by_title
from tests.support.pages import fit_page


@pytest.fixture(scope="module")
def fit():
    """A fit in which the outlet determines the topic, and the mix of outlets changes with the year."""
    fit = fit_page("lda", n_topics=2, n_documents=200, concentration=0.01, max_iter=50)["cgs"]
    source, labels = fit.dataset.source, fit.dataset.source.truth["labels"]
    years = 2020 + (labels ^ (np.arange(200) % 10 == 0))
    frame = source.frame[["text"]].assign(year=years, outlet=np.array(["Post", "Times"])[labels], era=years - 2000)
    return replace(fit, dataset=replace(fit.dataset, source=replace(source, frame=frame)))


def build_blocks(fit, **changes):
    form = Form(FormState(pending=changes))
    form.values.update(fit.settings)
    blocks = list(flatten_blocks(build_groups_section(replace(fit, settings=form.values)), form))
    assert not form.warnings
    return blocks


def test_notice_offers_the_adjustment_that_removes_a_difference(fit):
    blocks = build_blocks(fit)
    assert index_by_title(blocks)["Differences by year"].frame["Difference (points)"].abs().min() > 50
    (notice,) = (block for block in blocks if isinstance(block, Notice))
    adjusted = build_blocks(fit, **notice.buttons[0].settings)
    differences = index_by_title(adjusted)["Differences by year, adjusted for outlet"].frame
    assert differences["Difference (points)"].abs().max() < 5
    assert not any(isinstance(block, Notice) for block in adjusted)


def test_inseparable_column_is_reported_and_skipped(fit):
    blocks = build_blocks(fit, adjust_year=("era",))
    assert any(isinstance(block, Paragraph) and "Not adjusted for “era”" in block.text for block in blocks)
    assert "Topic shares by year" in index_by_title(blocks)


@pytest.mark.parametrize(("group", "columns"), [(("year", "outlet"), ["outlet", "year"]), ("outlet", ["outlet"])])
def test_every_selected_grouping_has_its_tables(fit, group, columns):
    titles = [title for title in index_by_title(build_blocks(fit, group=group)) if title.startswith("Topic shares")]
    assert titles == [f"Topic shares by {column}" for column in columns]


def test_topics_are_labelled_by_top_words_until_named(fit):
    named = replace(fit, settings={**fit.settings, "name_1": "Sky"})
    first, second = index_by_title(build_blocks(named))["Topic shares by year"].frame["Topic"][:2]
    assert first == "1. Sky"
    assert fit.dataset.columns[fit.estimator.top_words(1)[1, 0]] in second
