"""The charts of the priors."""

from collections.abc import Iterator

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.topics.priors import compute_cumulative_word_mass, sample_prior_shares
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart
from bayes_ui.rendering.charts import build_figure


def build_prior_blocks(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    shares = sample_prior_shares(settings["doc_topic_prior"], settings["n_components"], 12)
    style = {"type": "bar", "hoverinfo": "skip"}
    bars = [{**style, "y": y, "marker": {"color": palette.get_colour(topic)}} for topic, y in enumerate(shares.T)]
    hidden_axis = {"visible": False, "fixedrange": True}
    yield Chart(
        tr("What α expects"),
        build_figure(bars, height=110, xaxis=hidden_axis, yaxis=hidden_axis, barmode="stack", showlegend=False),
        tr("Twelve imagined documents, coloured by topic, before α is learned.")
        if settings["learn_doc_topic_prior"]
        else tr("Twelve imagined documents, coloured by topic."),
    )
    n_words = len(dataset.columns)
    mass = compute_cumulative_word_mass(settings["topic_word_prior"], n_words)
    ranks = np.unique(np.linspace(0, n_words, 100).round().astype(int))
    line = {"type": "scatter", "mode": "lines", "x": ranks, "y": mass[ranks], "line": {"color": palette.GREY}}
    yield Chart(
        tr("What β expects"),
        build_figure([line], tr("Likeliest words"), height=140, yaxis={"tickformat": ".0%", "range": [0, 1.05]}),
        tr(t"An imagined topic puts 90% of its weight on {np.searchsorted(mass, 0.9):,} of the {n_words:,} words."),
    )
