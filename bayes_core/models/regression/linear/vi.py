"""Coordinate ascent on q(w) q(λ), for Gaussian noise."""

from collections.abc import Iterator
from itertools import count
from math import lgamma, log

import numpy as np
from scipy import special

from bayes_core.models.regression.linear.problem import LOG_2PI, LinearProblem
from bayes_core.models.regression.states import FactorizedPosterior, GammaFactor, NormalFactor, RegressionState


def iterate_vi(problem: LinearProblem, tol: float, updates: bool) -> Iterator[RegressionState]:
    """Yield the states of coordinate ascent from the prior of the weights, until the ELBO gains less than `tol`."""
    spectrum, n_rows, precision = problem.spectrum, len(problem.y), np.exp(problem.initial_log_precision)
    factor = prior = problem.noise_prior
    if isinstance(prior, GammaFactor):
        factor = GammaFactor(prior.shape + n_rows / 2, (prior.shape + n_rows / 2) / precision)
    q, elbo = FactorizedPosterior(np.zeros_like(problem.prior_sds), np.diag(problem.prior_sds), factor), -np.inf
    yield _build_state(q, 0)
    for iteration in count(1):
        means, variances = spectrum.compute_conditional(precision)
        q = FactorizedPosterior(spectrum.basis @ means, spectrum.basis * np.sqrt(variances), factor)
        divergence = 0.5 * (variances + means**2 - 1 - np.log(variances)).sum()
        if updates:
            yield _build_state(q, iteration, "weights")

        errors = spectrum.singular_values * means - spectrum.projections
        squares = spectrum.min_squares + errors @ errors + spectrum.singular_values**2 @ variances
        if isinstance(prior, GammaFactor):
            factor = GammaFactor(prior.shape + n_rows / 2, prior.rate + squares / 2)
            precision = factor.shape / factor.rate
        q = FactorizedPosterior(q.weights, q.root, factor)

        divergence += _compute_noise_divergence(factor, prior)
        previous_elbo, elbo = elbo, 0.5 * (n_rows * (factor.mean - LOG_2PI) - precision * squares) - divergence
        yield _build_state(q, iteration, "precision" if updates else "", elbo)
        if elbo - previous_elbo < tol:
            return


def _build_state(q: FactorizedPosterior, iteration: int, update: str = "", elbo: float = np.nan) -> RegressionState:
    return RegressionState(
        iteration=iteration, objective=float(elbo), update=update, partial=update == "weights", parameters=q.mean, q=q
    )


def _compute_noise_divergence(factor: GammaFactor | NormalFactor, prior: GammaFactor | NormalFactor) -> float:
    if not (isinstance(factor, GammaFactor) and isinstance(prior, GammaFactor)):
        return 0.0
    return float(
        (factor.shape - prior.shape) * special.digamma(factor.shape)
        - lgamma(factor.shape)
        + lgamma(prior.shape)
        + prior.shape * log(factor.rate / prior.rate)
        + factor.shape * (prior.rate / factor.rate - 1)
    )
