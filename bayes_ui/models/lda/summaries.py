"""The topic labels and cached results that the sections of Results share."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bayes_core.i18n import tr
from bayes_ui.app.page import Fit, get_component_names
from bayes_ui.forms.controls import Choice

_RESULT_CACHE: WeakKeyDictionary[Any, dict[str, tuple[Any, Any, np.ndarray]]] = WeakKeyDictionary()


def call_cached(fit: Fit, method: Callable[[Any], np.ndarray]) -> np.ndarray:
    """Return `method(X)` of the estimator, cached so that changing a view control does not recompute it."""
    results = _RESULT_CACHE.setdefault(fit.estimator, {})
    topics, X, result = results.get(method.__name__, (None, None, np.empty(0)))
    if topics is not fit.estimator.components_ or X is not fit.dataset.X:
        result = method(fit.dataset.X)
        results[method.__name__] = fit.estimator.components_, fit.dataset.X, result
    return result


def get_topic_names(fit: Fit) -> list[str]:
    """Return each topic's name, marked if the topic is unstable."""
    estimator = fit.estimator
    return get_component_names(fit.settings, tr("Topic"), estimator.n_components, estimator.get_component_caveats())


def get_words(fit: Fit, columns: np.ndarray) -> list[str]:
    return [fit.dataset.columns[column] for column in columns]


def format_top_words(fit: Fit, n_words: int) -> list[str]:
    return [", ".join(get_words(fit, columns)) for columns in fit.estimator.top_words(n_words)]


def build_topic_control(fit: Fit) -> Choice:
    labels = [f"{name}: {top}" for name, top in zip(get_topic_names(fit), format_top_words(fit, 5), strict=True)]
    return Choice("topic", tr("Topic"), 0, options=dict(enumerate(labels)), private=True)


def get_topic_labels(fit: Fit) -> list[str]:
    """Return a short label for each topic: its name, or its number and top words until the user names it."""
    labels = {
        f"name_{number}": fit.settings.get(f"name_{number}", "").strip() or words
        for number, words in enumerate(format_top_words(fit, 3), 1)
    }
    return get_component_names(labels, tr("Topic"), len(labels), fit.estimator.get_component_caveats())
