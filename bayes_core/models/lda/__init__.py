"""Latent Dirichlet allocation, by Gibbs sampling, collapsed Gibbs sampling and variational inference."""

from bayes_core.models.lda.estimator import LDA
from bayes_core.models.lda.state import TopicState

__all__ = ["LDA", "TopicState"]
