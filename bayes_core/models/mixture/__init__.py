"""Mixtures of any conjugate family, by Gibbs sampling, collapsed Gibbs sampling and variational inference."""

from bayes_core.models.mixture.base import Mixture
from bayes_core.models.mixture.gaussian import GaussianMixture
from bayes_core.models.mixture.inference.states import MixtureState
from bayes_core.models.mixture.latent_class import LatentClassModel
from bayes_core.models.mixture.poisson import PoissonMixture

__all__ = ["GaussianMixture", "LatentClassModel", "Mixture", "MixtureState", "PoissonMixture"]
