"""Compiles the mixtures' kernels, or loads them from the cache."""

import numpy as np

from bayes_core.models.mixture import GaussianMixture, LatentClassModel, PoissonMixture


def warm_up() -> None:
    duplicates = np.arange(120.0).reshape(-1, 1) % 3  # Gibbs groups all of these rows, but not the first ten
    for mixture in (GaussianMixture, PoissonMixture, LatentClassModel):
        for method in ("gibbs", "vi", "cgs"):
            for X in (duplicates, duplicates[:10]):
                mixture(method=method, max_iter=2, random_state=0).fit(X).score(X)
        estimator = mixture(method="cgs", init_params=np.arange(120) % 2, max_iter=1, random_state=0)
        list(estimator.iterate(duplicates, updates=True))
    for estimator in (GaussianMixture(covariance_type="pooled"), PoissonMixture(family="negative-binomial")):
        for method in ("gibbs", "vi"):
            estimator.set_params(method=method, max_iter=2, random_state=0).fit(duplicates).score(duplicates)
