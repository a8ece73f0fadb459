"""The stability of topics over independent repeats of a fit, and the finding that reports it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayes_core.base.findings import Finding
from bayes_core.base.quantity import Quantity
from bayes_core.errors import Remedy
from bayes_core.evaluation.alignment import match_labels
from bayes_core.i18n import format_list, tr

MIN_STABILITY = 0.75  # of a stable topic: on real text, about a cosine of 0.8 between the uncentred shares
MIN_STABLE_SHARE = 0.8  # of the tokens in stable topics, for a healthy fit
MIN_SEARCH_SHARE = 0.9  # the same for a grid search, whose short runs need a margin


class FittedTopics(Protocol):
    @property
    def doc_topics_(self) -> np.ndarray: ...


def compute_stability(fit: FittedTopics, repeats: Sequence[FittedTopics]) -> np.ndarray:
    """Return each topic's median similarity to its one-to-one match in each of `repeats`, shape (n_topics,).

    The similarity is the correlation of two topics' shares over the documents. A cosine, of those shares or of the
    word distributions, is near 1 for topics that all equal the corpus's mean, as they do in text without themes.
    """
    if fit.doc_topics_.shape[1] == 1:
        return np.ones(1)
    matched = []
    for repeat in repeats:
        similarity = _standardize(fit.doc_topics_).T @ _standardize(repeat.doc_topics_)
        matched.append(similarity[np.arange(len(similarity)), match_labels(similarity)])
    return np.asarray(np.median(matched, axis=0).clip(0, 1))


def _standardize(shares: np.ndarray) -> np.ndarray:
    """Centre each column and scale it to unit length. A column that is constant up to rounding becomes about 0."""
    centred = shares - shares.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-6))


def compute_stable_share(stability: np.ndarray, shares: np.ndarray) -> float:
    """Return the proportion of all tokens that are in stable topics."""
    return float(shares[stability >= MIN_STABILITY].sum())


def build_stability_finding(stability: np.ndarray, shares: np.ndarray, advice: str, remedy: Remedy | None) -> Finding:
    """Describe `stability`. `advice` and `remedy` are used only if stable topics hold too few of the tokens."""
    unstable, stable_share = np.flatnonzero(stability < MIN_STABILITY), compute_stable_share(stability, shares)
    n_topics, n_stable, healthy = len(stability), len(stability) - len(unstable), stable_share >= MIN_STABLE_SHARE
    if len(unstable):
        names = format_list([str(topic + 1) for topic in unstable], max_items=8)
        sentence = tr(
            t"Topic {names} does not come back from other starts, so it is marked unstable.",
            t"Topics {names} do not come back from other starts, so they are marked unstable.",
            len(unstable),
        )
        headline = tr(
            t"{n_stable} of {n_topics} topics is stable, and holds {stable_share:.0%} of the words.",
            t"{n_stable} of {n_topics} topics are stable, and hold {stable_share:.0%} of the words.",
            n_stable,
        )
        headline = headline if n_stable else tr("Do not rely on these topics.")
    else:
        sentence = tr(t"Each comes back from other starts (lowest stability {stability.min():.2f}).")
        headline = tr("Every topic is stable.")
    keys = [Quantity("similarity", "Topic {component}", topic) for topic in range(n_topics)]
    return Finding(
        healthy,
        sentence,
        "" if healthy else advice,
        tr("Stability of each topic"),
        dict(zip(keys, stability.tolist(), strict=True)),
        headline,
        None if healthy else remedy,
    )
