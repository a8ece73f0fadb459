"""The sufficient statistics that all three algorithms update, and the collapsed log joint."""

import copy
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import gammaln

from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.kernels.counting import count_assignments, select_top_words, sum_log_gamma
from bayes_core.models.lda.kernels.simd import allocate_table, to_table
from bayes_core.models.lda.state import TopicState

_N_TOP_WORDS = 12
_MAX_STATE_WORDS = 400  # the largest vocabulary for which a state carries `components`


class TopicCounts:
    """Topic assignments and their count tables, updated in place. Under VI the tables hold expected counts.

    Parameters
    ----------
    corpus : Corpus
    assignments : uint8 ndarray of shape (n_tokens,)
        The topic of each token. It is not copied.
    n_topics : int
    alpha : float or ndarray of shape (n_topics,)
        The concentrations of the Dirichlet prior on θ_d. The attribute is always an array.
    beta : float
        The concentration of the symmetric Dirichlet prior on φ_k.

    Attributes
    ----------
    doc_topic : ndarray of shape (n_documents, pad_width(n_topics))
        n_dk.
    word_topic : ndarray of shape (n_words, pad_width(n_topics))
        n_wk.
    topic_sizes : ndarray of shape (n_topics,)
        n_k.
    """

    def __init__(
        self, corpus: Corpus, assignments: np.ndarray, n_topics: int, alpha: float | np.ndarray, beta: float
    ) -> None:
        self.corpus, self.assignments, self.n_topics, self.beta = corpus, assignments, n_topics, beta
        self.alpha, total_alpha = np.full(n_topics, alpha, dtype=np.float64), sum_prior(alpha, n_topics)
        self.doc_topic, self.word_topic = (allocate_table(n, n_topics) for n in (corpus.n_documents, corpus.n_words))
        count_assignments(corpus.indptr, corpus.words, corpus.frequencies, assignments, self.doc_topic, self.word_topic)
        self.topic_sizes = self.word_topic.sum(axis=0, dtype=np.float64)[:n_topics]
        self._length_terms = (gammaln(total_alpha) - gammaln(corpus.lengths + total_alpha)).sum()

    def copy(self) -> Self:
        """Return a copy that shares only the immutable `corpus`."""
        return copy.deepcopy(self, {id(self.corpus): self.corpus})

    @property
    def smoothed_sizes(self) -> np.ndarray:
        """n_k + Vβ."""
        return self.topic_sizes + self.corpus.n_words * self.beta

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.topic_sizes / self.topic_sizes.sum())

    def compute_topic_means(self) -> np.ndarray:
        """Return E[φ] given the counts, shape (n_topics, n_words)."""
        topics = np.add(self.word_topic.T[: self.n_topics], self.beta, dtype=np.float64, order="C")
        topics /= topics.sum(axis=1, keepdims=True)
        return topics

    def compute_cell_terms(self) -> float:
        """Return the terms of the log joint that sum over both tables. The samplers update them incrementally."""
        if np.ptp(self.alpha) == 0:
            doc_terms = sum_log_gamma(self.doc_topic, self.alpha[0])
        else:
            doc_terms = sum(sum_log_gamma(self.doc_topic[:, [topic]], prior) for topic, prior in enumerate(self.alpha))
        return float(doc_terms + sum_log_gamma(self.word_topic, self.beta))

    def compute_log_joint(self, cell_terms: float) -> float:
        """Return log p(W, Z), with θ and φ integrated out."""
        size_terms = gammaln(self.corpus.n_words * self.beta) - gammaln(self.smoothed_sizes)
        return float(cell_terms + self._length_terms + size_terms.sum())

    def get_assignments(self, documents: Sequence[int]) -> tuple[np.ndarray, ...]:
        offsets = self.corpus.token_offsets
        return tuple(self.assignments[offsets[document] : offsets[document + 1]].copy() for document in documents)

    def create_state(
        self,
        iteration: int,
        objective: float,
        tracked_rows: tuple[np.ndarray, ...],
        update: str = "",
        *,
        partial: bool = False,
        phi: np.ndarray | None = None,
    ) -> TopicState:
        """Return the current state. Its topics are the table `phi` if given, otherwise their conditional mean."""
        n_topics, n_words = self.n_topics, self.corpus.n_words
        table, prior = (self.word_topic, self.beta) if phi is None else (phi, 0.0)
        scale = (1 / self.smoothed_sizes[:, None]).astype(np.float32) if phi is None else 1.0
        top_words = np.zeros((n_topics, min(_N_TOP_WORDS, n_words)), dtype=np.int32)
        weights = np.full(top_words.shape, -1, dtype=np.float32)
        select_top_words(table, to_table(weights.T[:1]), top_words, weights)
        return TopicState(
            iteration=iteration,
            objective=objective,
            update=update,
            partial=partial,
            top_words=top_words,
            top_probabilities=(weights + prior) * scale,
            components=(table.T[:n_topics] + prior) * scale if n_words <= _MAX_STATE_WORDS else None,
            shares=self.shares,
            tracked_rows=tracked_rows,
        )


def sum_prior(alpha: float | np.ndarray, n_topics: int) -> float:
    """Return Σ_k α_k. For a symmetric `alpha` it equals `n_topics * alpha` exactly."""
    return math.fsum(np.full(n_topics, alpha))


def sample_dirichlet(concentrations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return one Dirichlet draw for each row of `concentrations`."""
    draws = rng.standard_gamma(concentrations)
    # Only a row of tiny, equal concentrations can underflow entirely. Its draw is then a random vertex of the simplex.
    underflowed = np.flatnonzero(draws.max(axis=1) < 1e-300)
    draws[underflowed, rng.integers(draws.shape[1], size=len(underflowed))] = 1.0
    draws /= draws.sum(axis=1, keepdims=True)
    return draws
