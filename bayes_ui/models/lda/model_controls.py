"""The controls of the topic model, and the estimator built from their values."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from bayes_core.data.dataset import Dataset, Source
from bayes_core.i18n import tr
from bayes_core.models.lda import LDA
from bayes_core.topics.topic_count import suggest_topic_count
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Flag, Number, Settings
from bayes_ui.models.lda.continuation import START_WORDS, decode_start_words
from bayes_ui.models.lda.controls import build_concentration_control, find_text_columns, is_real_text
from bayes_ui.models.lda.methods import SEARCH_RECORD

_MAX_TOPICS = 100
_SEARCH_TOPIC_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100)
_TOPIC_COUNTS: WeakKeyDictionary[Source, int] = WeakKeyDictionary()


def get_source_defaults(source: Source) -> Settings:
    """Return the default `n_components` for the size and vocabulary of a real corpus."""
    if source.truth:
        return {}
    if source not in _TOPIC_COUNTS:
        _TOPIC_COUNTS[source] = suggest_topic_count(source.frame[find_text_columns(source)[0]])
    return {"n_components": _TOPIC_COUNTS[source]}


def _get_default_topic_count(settings: Settings) -> int:
    if is_real_text(settings):
        return 10
    return int(2 * settings["side"] if settings["generator"] == "bars" else settings["n_topics"])


_PARAMETER_CONTROLS = (
    Number(
        "n_components",
        tr("Topics to fit (K)"),
        _get_default_topic_count,
        tr("Too few merge themes, and too many split them."),
        low=1,
        high=_MAX_TOPICS,
    ),
    build_concentration_control(
        "doc_topic_prior",
        tr("Mixing of topics in a document (α)"),
        0.1,
        tr("A small α expects a few topics in each document, and a large one a little of everything."),
    ),
    build_concentration_control(
        "topic_word_prior",
        tr("Spread of words in a topic (β)"),
        0.05,
        tr("A small β expects each topic to use few words, and a large one blurs the topics together."),
    ),
    Choice(
        "init",
        tr("Where the run starts"),
        lambda settings: "spectral" if is_real_text(settings) else "clusters",
        tr("The spectral estimate gives nearly the same topics for any seed. From the others you can watch them form."),
        options={
            "spectral": tr("A spectral estimate of the topics"),
            "clusters": tr("Random, nudged by clusters"),
            "random": tr("Random"),
        },
        advanced=True,
    ),
    Flag(
        "learn_doc_topic_prior",
        tr("Learn an α for each topic"),
        lambda settings: is_real_text(settings) and settings["init"] == "spectral",
        tr("Starts from the α above, and lets some topics be commoner than others. It usually fits real text better."),
        advanced=True,
    ),
)
MODEL_CONTROLS = (*_PARAMETER_CONTROLS, START_WORDS, SEARCH_RECORD)


def upgrade_query(query: Mapping[str, str]) -> Mapping[str, str]:
    """Give a complete link from before "learn_doc_topic_prior" or "init" existed the behaviour that it had then."""
    if {"topic_word_prior", "seed"} <= query.keys():
        query = {"learn_doc_topic_prior": "off", **query}
    is_complete = query.get("source") == "example" and {"most_words", "topic_word_prior", "seed"} <= query.keys()
    return {"init": "clusters", **query} if is_complete else query


def build_estimator(dataset: Dataset, settings: Settings, method: str) -> LDA:
    parameters = {control.key: settings[control.key] for control in _PARAMETER_CONTROLS}
    parameters["start_words"] = decode_start_words(dataset, settings)
    return LDA(method=method, max_iter=settings["max_iter"], random_state=settings["seed"], **parameters)


def build_search_grid(fit: Fit) -> dict[str, Sequence[Any]]:
    """Return every K up to the true K + 4 for generated data; otherwise a coarse grid, up to at most max(30, 2K)."""
    if "components" in fit.dataset.source.truth:
        return {"n_components": list(range(1, len(fit.dataset.source.truth["components"]) + 5))}
    max_topics = min(max(30, 2 * fit.settings["n_components"]), max(len(fit.dataset.rows) // 4, 4))
    return {"n_components": [n_topics for n_topics in _SEARCH_TOPIC_COUNTS if n_topics <= max_topics]}
