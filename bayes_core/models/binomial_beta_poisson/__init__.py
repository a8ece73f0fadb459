"""The Binomial-Beta-Poisson model, whose exact posterior is known."""

from bayes_core.models.binomial_beta_poisson.estimator import BinomialBetaPoisson
from bayes_core.models.binomial_beta_poisson.state import ChainState

__all__ = ["BinomialBetaPoisson", "ChainState"]
