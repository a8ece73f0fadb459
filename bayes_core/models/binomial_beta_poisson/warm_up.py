"""Compiles the samplers ahead of the first run."""

from bayes_core.models.binomial_beta_poisson.estimator import BinomialBetaPoisson


def warm_up() -> None:
    for method in ("gibbs", "cgs"):
        BinomialBetaPoisson(method=method, max_iter=1, random_state=0).fit([1, 2])
