"""Documents' topic shares under posterior draws of the topics."""

import copy
from typing import Any

import numpy as np

from bayes_core.models.lda import LDA

_MIN_DRAWS, _MAX_DRAWS = 4, 20
_UPDATE_BUDGET = 200_000_000  # entries of X, times topics, times draws


def sample_document_shares(model: LDA, X: Any) -> list[np.ndarray]:
    """Infer the documents' shares once for each of several draws of the topics.

    Parameters
    ----------
    model : LDA
        Fitted or restored.
    X : CSR matrix of shape (n_documents, n_words)

    Returns
    -------
    list of ndarray of shape (n_documents, n_topics)
        From 4 draws for a large corpus to 20 for a small one.
    """
    n_draws = int(np.clip(_UPDATE_BUDGET / (X.nnz * len(model.components_)), _MIN_DRAWS, _MAX_DRAWS))
    draws: Any = model.posterior(n_draws).get("components")
    if draws is None:  # a restored or very large fit has only the means, so condition on the expected counts
        totals = model.shares_ * model.word_counts_.sum() + X.shape[1] * model.topic_word_prior
        rng = np.random.default_rng(0)
        draws = (rng.standard_gamma(model.components_ * totals[:, None]) for _ in range(n_draws))
    other, shares = copy.copy(model), []
    for topics in draws:
        other.components_ = np.maximum(topics / topics.sum(axis=1, keepdims=True), 1e-20)
        shares.append(other.transform(X).astype(np.float32))
    return shares
