"""The methods of a fitted topic model that do not depend on the inference algorithm."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayes_core.base.estimator import Estimator
from bayes_core.base.validation import validate_input
from bayes_core.models.lda import scores
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.state import TopicState


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator[TopicState]):
    """Prediction and scoring from `components_`."""

    components_: np.ndarray
    shares_: np.ndarray
    word_counts_: np.ndarray
    stability_: np.ndarray | None
    n_components: int
    doc_topic_prior: float
    doc_topic_prior_: np.ndarray
    learn_doc_topic_prior: bool

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.input_tags.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def transform(self, X: Any) -> np.ndarray:
        """Infer each document's expected topic shares.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            Rows sum to 1. An empty document has shares proportional to `doc_topic_prior_`.
        """
        return scores.infer_document_shares(self._validate_corpus(X), self.components_, self.doc_topic_prior_)

    def score(self, X: Any, y: Any = None) -> float:
        """Score documents by document completion.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
        y : ignored

        Returns
        -------
        float
            The mean log predictive probability of a held-out token, given the other half of its document.
        """
        return float(self.held_out_scores(X).sum() / max(scores.count_scored_tokens(self._validate_corpus(X)), 1))

    def perplexity(self, X: Any) -> float:
        """Compute the perplexity of the held-out tokens.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)

        Returns
        -------
        float
            `exp(-score(X))`.
        """
        return float(np.exp(-self.score(X)))

    def top_words(self, n_words: int = 10) -> np.ndarray:
        """Rank each topic's words.

        Parameters
        ----------
        n_words : int, default=10

        Returns
        -------
        ndarray of shape (n_components, min(n_words, n_features_in_))
            Column indices, by descending probability.
        """
        return np.argsort(-self.components_, axis=1, kind="stable")[:, :n_words]

    def coherence(self, X: Any, n_words: int = 10) -> np.ndarray:
        """Compute each topic's mean normalised pointwise mutual information (NPMI).

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_features_in_)
            The documents in which co-occurrence is counted.
        n_words : int, default=10
            The number of top words whose pairs are scored.

        Returns
        -------
        ndarray of shape (n_components,)
            From -1 (the words never co-occur) to 1 (they always do).
        """
        return scores.compute_npmi(self._validate_corpus(X), self.top_words(n_words))

    def exclusivity(self, n_words: int = 10) -> np.ndarray:
        """Compute how much each topic's top words belong to it alone.

        Parameters
        ----------
        n_words : int, default=10

        Returns
        -------
        ndarray of shape (n_components,)
            The mean of φ_kw / Σ_j φ_jw: 1 / n_components if all topics are equal, and 1 if no other uses the words.
        """
        return scores.compute_exclusivity(self.components_, self.top_words(n_words))

    def predict_word_topics(self, doc_shares: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Find the most probable topic of each token of one document.

        Parameters
        ----------
        doc_shares : ndarray of shape (n_components,)
            The document's row of `transform`.
        columns : ndarray of shape (n_tokens,)
            Each token's word index.

        Returns
        -------
        ndarray of shape (n_tokens,)
        """
        return np.asarray((self.components_[:, columns].T * doc_shares).argmax(axis=1))

    def predict_labels(self, X: Any) -> np.ndarray:
        """Return each document's topic with the largest share, shape (n_documents,)."""
        return np.asarray(self.transform(X).argmax(axis=1))

    def get_column_masses(self) -> np.ndarray:
        """Return p(topic, word), shape (n_components, n_words)."""
        return np.asarray(self.shares_[:, None] * self.components_)

    def _validate_corpus(self, X: Any, *, reset: bool = False) -> Corpus:
        if not reset:
            check_is_fitted(self)
        return Corpus.from_matrix(validate_input(self, X, accept_sparse="csr", reset=reset))
