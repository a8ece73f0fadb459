"""Storage and label alignment of a sampler's draws, in bounded memory.

Topic shares are stored for many iterations. Word-topic counts are stored for few, in a sparse encoding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.evaluation.alignment import match_labels
from bayes_core.models.lda.counts import TopicCounts
from bayes_core.models.lda.kernels.packing import MAX_ENTRY_COUNT, add_packed_counts, pack_counts

_COUNT_DRAW_BYTES, _MIN_COUNT_DRAWS, _MAX_COUNT_DRAWS = 2e6, 20, 2_000
_MAX_AVERAGED_DRAWS = 50


@dataclass(frozen=True, slots=True, eq=False)
class ShareDraw:
    shares: np.ndarray
    assignments: np.ndarray  # of evenly spaced tokens, for label alignment

    @classmethod
    def from_counts(cls, counts: TopicCounts) -> Self:
        return cls(counts.shares, _subsample_assignments(counts, tokens_per_topic=50))


@dataclass(frozen=True, slots=True, eq=False)
class CountDraw:
    iteration: int
    entries: np.ndarray  # the packed word-topic counts
    topic_sizes: np.ndarray
    assignments: np.ndarray  # of evenly spaced tokens, for label alignment

    @classmethod
    def from_counts(cls, counts: TopicCounts, iteration: int) -> Self:
        max_entries = compute_max_entries(len(counts.assignments), counts.corpus.n_words, counts.n_topics)
        entries = np.empty((max_entries + 1, 2), np.uint8)
        entries = entries[: pack_counts(counts.word_topic, counts.n_topics, entries)].copy()
        return cls(iteration, entries, counts.topic_sizes.copy(), _subsample_assignments(counts, 1_000))


@dataclass(frozen=True, eq=False)
class CountPosterior:
    """The count draws after burn-in, aligned to the labels of the last one."""

    draws: Sequence[CountDraw]
    word_counts: np.ndarray
    beta: float

    def iterate_concentrations(self, indices: np.ndarray) -> Iterator[np.ndarray]:
        """Yield n_kw + β, shape (n_topics, n_words), for the draws at `indices`."""
        for draw in (self.draws[index] for index in indices):
            topic_word = np.full((len(draw.topic_sizes), len(self.word_counts)), self.beta)
            labels = self._get_labels(draw)
            add_packed_counts(draw.entries, self.word_counts, labels, np.ones(len(labels)), topic_word)
            yield topic_word

    def compute_means(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the posterior means of the topics and of their token shares."""
        n_topics, n_words = len(self.draws[-1].topic_sizes), len(self.word_counts)
        topics, (sizes, prior_terms) = np.zeros((n_topics, n_words)), np.zeros((2, n_topics))
        indices = select_evenly_spaced(len(self.draws), _MAX_AVERAGED_DRAWS)
        for draw in (self.draws[index] for index in indices):
            labels, weights = self._get_labels(draw), 1 / (draw.topic_sizes + n_words * self.beta) / len(indices)
            add_packed_counts(draw.entries, self.word_counts, labels, weights, topics)
            prior_terms[labels] += self.beta * weights
            sizes[labels] += draw.topic_sizes
        topics += prior_terms[:, None]
        return topics, sizes / sizes.sum()

    def _get_labels(self, draw: CountDraw) -> np.ndarray:
        """Return the aligned label of each topic of `draw`."""
        return np.argsort(_match_assignments(self.draws[-1].assignments, draw.assignments, len(draw.topic_sizes)))


def align_shares(draws: Sequence[ShareDraw], counts: TopicCounts) -> np.ndarray:
    """Return the shares of `draws` in the labels of `counts`, shape (n_draws, n_topics)."""
    reference = ShareDraw.from_counts(counts).assignments
    return np.array([draw.shares[_match_assignments(reference, draw.assignments, counts.n_topics)] for draw in draws])


def compute_count_draw_capacity(n_tokens: int) -> int:
    return int(np.clip(_COUNT_DRAW_BYTES / n_tokens, _MIN_COUNT_DRAWS, _MAX_COUNT_DRAWS))


def compute_max_entries(n_tokens: int, n_words: int, n_topics: int) -> int:
    return min(n_tokens, n_words * n_topics + n_tokens // MAX_ENTRY_COUNT)


def _subsample_assignments(counts: TopicCounts, tokens_per_topic: int) -> np.ndarray:
    return counts.assignments[:: max(len(counts.assignments) // (tokens_per_topic * counts.n_topics), 1)].copy()


def _match_assignments(reference: np.ndarray, other: np.ndarray, n_topics: int) -> np.ndarray:
    """Match topics by the number of tokens that they share."""
    overlap = np.bincount(reference.astype(np.uint16) * np.uint16(n_topics) + other, minlength=n_topics**2)
    return match_labels(overlap.reshape(n_topics, n_topics))
