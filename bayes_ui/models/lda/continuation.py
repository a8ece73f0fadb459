"""Continuation of a fit after a small edit of its words.

The previous topics' top words are a setting, so links, saved analyses and scripts reproduce the continued fit. They
are stored as column indices, which reveal no text, with a checksum of the vocabulary and settings that they refer to.
A second checksum is that of the last fit that was not continued, so that undoing the edits returns to it exactly.
"""

import zlib

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.models.lda import TopicState
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Settings, Text

START_WORDS = Text("start_words", tr("Earlier topics"), "", omit_default=True, has_widget=False)
_MIN_SHARED_TOKENS = 0.8  # of each dataset, in words that the other has too
_MAX_INDICES = 600  # so that the value fits a URL


def continue_fit(previous: Fit, state: TopicState, dataset: Dataset, settings: Settings) -> Settings:
    """Return the settings that start a fit of `dataset` from the topics of `state`, if the edit was small."""
    old = previous.dataset
    is_same_model = all(previous.settings[key] == settings[key] for key in ("n_components", "init"))
    if old.source is dataset.source and old.columns == dataset.columns:
        return {}
    if not (old.source is dataset.source and is_same_model and settings["init"] == "spectral"):
        return {START_WORDS.key: ""}
    if min(_compute_shared_tokens(old, dataset), _compute_shared_tokens(dataset, old)) < _MIN_SHARED_TOKENS:
        return {START_WORDS.key: ""}
    checksum, origin = _compute_checksum(dataset, settings), _compute_checksum(old, settings)
    if decode_start_words(old, previous.settings) is not None:
        origin = previous.settings[START_WORDS.key].split("-")[1]
    if checksum == origin:
        return {START_WORDS.key: ""}
    columns = {word: str(column) for column, word in enumerate(dataset.columns)}
    top_words = ([old.columns[column] for column in row] for row in state.top_words)
    rows = ([columns[word] for word in words if word in columns] for words in top_words)
    topics = (".".join(row[: _MAX_INDICES // len(state.top_words)]) for row in rows)
    return {START_WORDS.key: "-".join([checksum, origin, *topics])}


def decode_start_words(dataset: Dataset, settings: Settings) -> tuple[tuple[int, ...], ...] | None:
    """Return `LDA`'s `start_words`, or None if the setting is empty, malformed or for another dataset or model."""
    fields = settings[START_WORDS.key].split("-")
    checksum, topics = fields[0], fields[2:]
    if len(topics) != settings["n_components"] or checksum != _compute_checksum(dataset, settings):
        return None
    try:
        rows = tuple(tuple(int(text) for text in topic.split(".") if text) for topic in topics)
    except ValueError:
        return None
    return rows if all(column < len(dataset.columns) for row in rows for column in row) else None


def _compute_shared_tokens(dataset: Dataset, other: Dataset) -> float:
    """Return the proportion of the tokens of `dataset` whose word is in the vocabulary of `other`."""
    counts, words = np.asarray(dataset.X.sum(axis=0)).ravel(), set(other.columns)
    return float(counts[[word in words for word in dataset.columns]].sum() / counts.sum())


def _compute_checksum(dataset: Dataset, settings: Settings) -> str:
    return f"{zlib.crc32(repr((dataset.columns, settings['init'])).encode()):08x}"
