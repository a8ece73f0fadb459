"""The state that LDA's algorithms yield."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_core.base.state import State


@dataclass(frozen=True, kw_only=True, slots=True)
class TopicState(State):
    """The topics and tracked assignments after one update.

    Attributes
    ----------
    top_words, top_probabilities : ndarray of shape (n_topics, min(12, n_words))
        Each topic's most probable word indices and their probabilities, in descending order.
    components : ndarray of shape (n_topics, n_words) or None
        The topics, if `n_words` is at most 400.
    shares : ndarray of shape (n_topics,)
        The proportion of all tokens in each topic.
    tracked_rows : tuple of ndarray of shape (document_length,)
        The topic of each token of each tracked document, by ascending word index.
    """

    top_words: np.ndarray
    top_probabilities: np.ndarray
    components: np.ndarray | None
    shares: np.ndarray
    tracked_rows: tuple[np.ndarray, ...]

    def relabel(self, order: np.ndarray) -> Self:
        labels = np.argsort(order).astype(np.uint8)
        return replace(
            self,
            top_words=self.top_words[order],
            top_probabilities=self.top_probabilities[order],
            components=None if self.components is None else self.components[order],
            shares=self.shares[order],
            tracked_rows=tuple(labels[topics] for topics in self.tracked_rows),
        )
