"""The data and priors of a count regression."""

import numpy as np
from scipy import special

from bayes_core.models.regression.target import NEGATIVE_BINOMIAL, POISSON, Target

# The mean and sd of φ = −log α. Its central 95% spans dispersions α from 0.003 to 50.
LOG_SIZE_PRIOR = 1.0, 2.5


def build_target(
    design: np.ndarray, y: np.ndarray, offset: np.ndarray, prior_sds: np.ndarray, has_dispersion: bool
) -> Target:
    """Return the posterior of a negative binomial or Poisson model, for `design` of shape (M, N)."""
    values, frequencies = np.unique(y, return_counts=True)
    sds = np.append(prior_sds, LOG_SIZE_PRIOR[1]) if has_dispersion else prior_sds
    log_constant = float(-frequencies @ special.gammaln(values + 1) - np.log(np.sqrt(2 * np.pi) * sds).sum())
    likelihood, priors = NEGATIVE_BINOMIAL if has_dispersion else POISSON, (prior_sds**-2.0, LOG_SIZE_PRIOR)
    return Target(likelihood, design, y, offset, *priors, values, frequencies.astype(float), log_constant)
