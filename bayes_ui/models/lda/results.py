"""The Results tab of the LDA page."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from bayes_core.data.text.documents import DocumentReader
from bayes_core.data.text.sources import get_file_label
from bayes_core.i18n import format_count, quote_text, tr
from bayes_core.models.lda.stability import MIN_STABILITY
from bayes_core.topics import documents, words
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Number, Text
from bayes_ui.models.lda import figures
from bayes_ui.models.lda.continuation import START_WORDS
from bayes_ui.models.lda.controls import add_stop_word
from bayes_ui.models.lda.groups import build_groups_section, format_row_label
from bayes_ui.models.lda.summaries import build_topic_control, call_cached, format_top_words, get_topic_names, get_words
from bayes_ui.rendering.blocks import Block, Button, Chart, Metrics, Notice, Paragraph, Quote, Row, Sections, Table
from bayes_ui.rendering.marks import ColouredText

_MAX_QUOTE_LENGTH = 100_000  # characters


def build_results(fit: Fit) -> Iterator[Block]:
    sections = {
        tr("Topics"): _build_overview,
        tr("Map and words"): _build_map_section,
        tr("Heat map"): _build_heatmap_section,
        tr("Documents"): _build_documents_section,
        tr("A word in context"): _build_contexts_section,
        tr("By group"): build_groups_section,
    }
    yield Sections("topics_view", {title: partial(build, fit) for title, build in sections.items()})


def _build_overview(fit: Fit) -> Iterator[Block]:
    estimator, dataset = fit.estimator, fit.dataset
    coherence = call_cached(fit, estimator.coherence)
    errors = estimator.compute_truth_errors(dataset.X, dataset.truth) if dataset.source.truth else {}
    yield Metrics(
        {
            tr("Documents"): f"{len(dataset.rows):,}",
            tr("Different words"): f"{len(dataset.columns):,}",
            tr("Mean coherence (NPMI)"): f"{np.mean(coherence):.2f}",
            **{name: f"{value:.2f}" for name, value in errors.items()},
        }
    )
    table = {
        tr("Topic"): get_topic_names(fit),
        tr("Likeliest words"): format_top_words(fit, 10),
        tr("Share of all words (%)"): 100 * estimator.shares_,
        tr("Coherence"): coherence,
    }
    caption = tr(
        "Coherence runs from −1 to 1. Above 0, a topic's ten words meet in documents more often than by chance."
    )
    if estimator.stability_ is not None:
        table[tr("Stability")] = estimator.stability_
        caption += " " + tr(
            t"Stability runs from 0 to 1: how closely three repeats of the fit, each from another start, find the "
            t"topic again. "
            t"Under {MIN_STABILITY}, do not report the topic."
        )
    yield Table(tr("Topics"), pd.DataFrame(table), caption)
    if estimator.start_words is not None:
        message = Paragraph(tr("This fit continues from the topics that you had before your last edit."), "aside")
        yield Notice(message, [Button(tr("Start afresh"), {START_WORDS.key: ""})])


def _build_map_section(fit: Fit) -> Iterator[Block]:
    estimator = fit.estimator
    relevance = Number(
        "relevance",
        tr("Relevance (λ)"),
        0.6,
        tr("At 1, words rank by how often the topic uses them. At 0, by how much more it does than the other topics."),
        low=0.0,
        high=1.0,
        step=0.05,
    )
    yield Row([build_topic_control(fit), relevance])
    topic, names = fit.settings["topic"], get_topic_names(fit)
    components, shares, counts = estimator.components_, estimator.shares_, estimator.word_counts_
    points, explained = words.embed_topics(components)
    summaries = zip(names, shares, format_top_words(fit, 5), strict=True)
    hover_texts = [f"{name} ({share:.1%}): {summary}" for name, share, summary in summaries]
    columns = words.rank_relevant_words(components[[topic]], counts, fit.settings["relevance"], 21)[0]
    topic_counts = counts[columns] * words.compute_word_topic_probabilities(components, shares, columns)[topic]
    is_used = topic_counts >= min(0.5, topic_counts.max())  # omit words that the topic never uses
    columns, topic_counts = columns[is_used], topic_counts[is_used]
    labels = get_words(fit, columns)
    unstable = estimator.get_component_caveats()
    map_chart = Chart(
        tr("Topic map"),
        figures.plot_topic_map(points, shares, hover_texts, topic, unstable),
        tr(
            t"A disc's area is the topic's share of all words, and near discs use similar words. "
            t"The map keeps {explained:.0%} of the variation between topics. Crowded discs are moved apart."
        )
        + (" " + tr("A number in brackets is an unstable topic.") if unstable else ""),
    )
    word_chart = Chart(
        tr(t"The most relevant words of {names[topic]}"),
        figures.plot_word_counts(labels, topic_counts, counts[columns], topic),
        tr("A bar that is nearly all coloured is a word that belongs to this topic alone."),
    )
    yield Row([map_chart, word_chart])
    yield Paragraph(tr("Click a word to make it a stop word and refit."), "aside")
    yield Row([Button(word, add_stop_word(fit.settings, word)) for word in labels])


def _build_heatmap_section(fit: Fit) -> Iterator[Block]:
    components = fit.estimator.components_
    n_top = int(np.clip(40 // len(components), 2, 15))
    columns = pd.unique(words.rank_relevant_words(components, fit.estimator.word_counts_, 0.6, n_top).ravel())
    yield Chart(
        tr("Words by topic"),
        figures.plot_heatmap(components[:, columns], get_words(fit, columns), get_topic_names(fit)),
        tr(t"The chance of each word in each topic, for every topic's {n_top} most relevant words."),
    )


def _build_documents_section(fit: Fit) -> Iterator[Block]:
    dataset, names = fit.dataset, get_topic_names(fit)
    yield Row([build_topic_control(fit), Number("quotes", tr("Documents to show"), 3, low=1, high=20)])
    topic, shares = fit.settings["topic"], call_cached(fit, fit.estimator.transform)
    caption = tr(
        t"The documents most surely about {names[topic]}. Each word has its likeliest topic's colour, "
        t"and a word from another topic has that topic's number in brackets."
    )
    yield Paragraph(caption, "aside")
    reader = DocumentReader(dataset)
    for row in documents.select_representative_rows(dataset.X, shares[:, topic], fit.settings["quotes"]):
        row_index = int(dataset.rows[row])
        document = reader.read_document(row_index, _MAX_QUOTE_LENGTH)
        colours, is_counted = np.full(len(document.pieces), -1), document.columns >= 0
        colours[is_counted] = fit.estimator.predict_word_topics(shares[row], document.columns[is_counted])
        largest = [k for k in np.argsort(-shares[row])[:3] if shares[row, k] >= 0.05 or k == topic]
        title = ", ".join(f"{shares[row, k]:.0%} {names[k]}" for k in largest)
        if len(reader.read_text(row_index)) > _MAX_QUOTE_LENGTH:
            title += tr(t" (its first {_MAX_QUOTE_LENGTH:,} characters)")
        yield Quote(f"{format_row_label(fit, row_index)}: {title}", _annotate_topics(document.pieces, colours, topic))


def _annotate_topics(pieces: Sequence[str], topics: np.ndarray, main_topic: int) -> ColouredText:
    """Colour `pieces` by topic, and append the topic's number where it differs from `main_topic`."""
    suffixes = ["" if topic in (-1, main_topic) else f"[{topic + 1}]" for topic in topics.tolist()]
    return ColouredText([piece + suffix for piece, suffix in zip(pieces, suffixes, strict=True)], topics)


def _build_contexts_section(fit: Fit) -> Iterator[Block]:
    dataset, estimator, names = fit.dataset, fit.estimator, get_topic_names(fit)
    default = dataset.columns[estimator.top_words(1)[np.argmax(estimator.shares_), 0]]
    help_text = tr(t"Any form of a counted word. Left empty, it is {quote_text(default)}.")
    yield Text("word", tr("Word"), "", help_text, private=True)
    query = fit.settings["word"].strip() or default
    column = DocumentReader(dataset).find_column(query)
    if column is None:
        message = tr(t"{quote_text(query)} is not among the counted words. The Data tab shows what was dropped.")
        yield Paragraph(message, "info")
        return
    word, rows = dataset.columns[column], documents.find_rows_with_word(dataset.X, column)
    columns = np.array([column])
    probabilities = words.compute_word_topic_probabilities(estimator.components_, estimator.shares_, columns)[:, 0]
    figure = figures.plot_word_topics(probabilities, names)
    yield Chart(tr(t"The topics of {quote_text(word)}"), figure, tr("Each topic's share of its uses."))
    shares, contexts = call_cached(fit, estimator.transform), documents.find_contexts(dataset, column, rows)
    topics = [int(estimator.predict_word_topics(shares[context.row], columns)[0]) for context in contexts]
    source = dataset.source
    records = [
        (names[topic], *texts, get_file_label(source, index := int(dataset.rows[row])) or source.get_row_number(index))
        for topic, (row, *texts) in sorted(zip(topics, contexts, strict=True))
    ]
    frame = pd.DataFrame(records, columns=[tr("Topic"), tr("Before"), tr("Word"), tr("After"), tr("Row")])
    use_count, document_count = format_count(len(records), "use"), format_count(len(rows), "document")
    caption = tr(t"{use_count}, from all over the {document_count} with this word.")
    yield Table(tr(t"{quote_text(word)} in context"), frame, caption, contains_rows=True)
