"""Estimation of an asymmetric α before a run, by stochastic EM. The run holds it fixed, so a chain stays exact."""

from collections import deque
from itertools import islice

import numpy as np
from scipy.special import digamma

from bayes_core.models.lda.cgs import run_collapsed_gibbs
from bayes_core.models.lda.counts import TopicCounts
from bayes_core.models.lda.validation import MAX_PRIOR, MIN_PRIOR

_MIN_UPDATES, _MAX_UPDATES, _SWEEPS_PER_UPDATE = 4, 20, 5
_TOKEN_UPDATE_BUDGET = 100_000_000  # limits the time before the first state on a large corpus
_N_FIXED_POINT_STEPS = 5


def learn_alpha(counts: TopicCounts, rng: np.random.Generator) -> TopicCounts:
    """Alternate collapsed sweeps with updates of α. The result shares the `assignments` array of `counts`."""
    corpus, n_topics = counts.corpus, counts.n_topics
    n_updates = np.clip(_TOKEN_UPDATE_BUDGET // (_SWEEPS_PER_UPDATE * corpus.n_tokens), _MIN_UPDATES, _MAX_UPDATES)
    for _ in range(n_updates):
        deque(islice(run_collapsed_gibbs(counts, rng, (), False), 1 + _SWEEPS_PER_UPDATE), maxlen=0)
        alpha = update_alpha(counts.doc_topic[:, :n_topics], counts.alpha, _N_FIXED_POINT_STEPS)
        counts = TopicCounts(corpus, counts.assignments, n_topics, alpha, counts.beta)
    return counts


def update_alpha(doc_topic: np.ndarray, alpha: np.ndarray, n_steps: int) -> np.ndarray:
    """Return `alpha` after `n_steps` of Minka's fixed-point iteration, each of which raises p(Z | α).

    A step multiplies α_k by Σ_d [ψ(n_dk + α_k) − ψ(α_k)] / Σ_d [ψ(n_d + Σα) − ψ(Σα)], where n is `doc_topic`.
    """
    histograms = [np.unique(column, return_counts=True) for column in (*doc_topic.T, doc_topic.sum(axis=1))]
    for _ in range(n_steps):
        priors = np.append(alpha, alpha.sum())
        *numerators, denominator = (
            (n_documents * (digamma(values + prior) - digamma(prior))).sum()
            for (values, n_documents), prior in zip(histograms, priors, strict=True)
        )
        alpha = np.clip(alpha * np.array(numerators) / denominator, MIN_PRIOR, MAX_PRIOR)
    return alpha
