"""Expectations of a non-conjugate log joint and its derivatives, where each η_n and φ are independent Gaussians.

The Poisson's are closed form. The negative binomial's need only one Gauss-Hermite rule, because
E[e^φ f(η − φ)] = E[e^φ] E[f(η − φ − Var φ)]. Student-t noise needs a product of two.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayes_core.compiled import kernel
from bayes_core.compiled.special_functions import exp, log
from bayes_core.models.regression.target import MAX_LOG_MEAN, NEGATIVE_BINOMIAL, POISSON, Target

_NODE_COUNTS = (0.0, 1), (0.01, 3), (0.3, 7), (np.inf, 21)  # by the largest variance of an integrand's argument


class Expectations(NamedTuple):
    """The expected log likelihood plus log prior of φ, without constants, and its expected derivatives."""

    scores: np.ndarray  # the first derivative in each η_n
    curvatures: np.ndarray  # minus the second
    log_density: float
    phi_score: float = 0.0
    phi_curvature: float = 0.0


def compute_expectations(
    target: Target, means: np.ndarray, variances: np.ndarray, phi: float, sd: float
) -> Expectations:
    """Integrate over η_n ~ N(`means`, `variances`), each of shape (N,), and φ ~ N(`phi`, `sd`²)."""
    if target.likelihood == POISSON:
        rates = np.exp(np.minimum(means + variances / 2, MAX_LOG_MEAN))
        return Expectations(target.y - rates, rates, float(target.y @ means - rates.sum()))
    scores, curvatures = np.zeros((2, len(means)))
    if target.likelihood == NEGATIVE_BINOMIAL:
        rule, (prior_mean, prior_sd) = _get_quadrature_rule(variances.max() + sd**2), target.precision_prior
        moments = np.array([-0.5 * ((phi - prior_mean) ** 2 + sd**2), prior_mean - phi, 1]) / prior_sd**2
        moments += _integrate_count_rows(target.y, means, variances, phi, sd, *rule, scores, curvatures)
        return Expectations(scores, curvatures, *(moments + _integrate_gamma_terms(target, phi, sd)))
    rule, nu = _get_quadrature_rule(variances.max() * np.exp(phi)), target.degrees_of_freedom
    shape, penalty = target.precision_prior[0] + len(means) / 2, target.precision_prior[1] * np.exp(phi + sd**2 / 2)
    moments, errors, sds = np.array([shape * phi - penalty, shape - penalty, penalty]), target.y - means, variances**0.5
    for node, mass in zip(*_get_quadrature_rule(sd**2 / 4), strict=True):  # the integrand is smoother in φ
        ratio = np.exp(phi + sd * node) / nu
        moments += _integrate_student_rows(errors, sds, ratio, (nu + 1) * mass * rule[1], rule[0], scores, curvatures)
    return Expectations(scores, curvatures, *moments)


@kernel
def _integrate_student_rows(
    errors: np.ndarray,
    sds: np.ndarray,
    ratio: float,
    masses: np.ndarray,
    nodes: np.ndarray,
    scores: np.ndarray,
    curvatures: np.ndarray,
) -> tuple[float, float, float]:
    """Integrate −½ log(1 + `ratio` (y − η)²), with the outputs of `_integrate_count_rows`. `ratio` is e^φ / ν."""
    total = phi_score = phi_curvature = 0.0
    for k in range(len(nodes)):
        node, mass = nodes[k], masses[k]
        for n in range(len(errors)):
            error = errors[n] + node * sds[n]
            square = ratio * error**2
            weight = 1 / (1 + square)
            scores[n] += mass * ratio * error * weight
            curvatures[n] += mass * ratio * weight * (2 * weight - 1)
            total -= mass / 2 * log(1 + square)
            phi_score -= mass / 2 * square * weight
            phi_curvature += mass / 2 * square * weight**2
    return total, phi_score, phi_curvature


@kernel
def _integrate_count_rows(
    y: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    phi: float,
    phi_sd: float,
    nodes: np.ndarray,
    masses: np.ndarray,
    scores: np.ndarray,
    curvatures: np.ndarray,
) -> tuple[float, float, float]:
    """Integrate y a − (y + r) log(1 + eᵃ), where a = η − φ and r = e^φ.

    Add each row's derivatives in η to `scores` and `curvatures`. Return the total, its derivative in φ, and minus its
    second derivative in φ.
    """
    size, tilt = np.exp(phi + phi_sd**2 / 2), np.exp(-(phi_sd**2))
    total = phi_score = phi_curvature = 0.0
    for k in range(len(nodes)):
        node, mass = nodes[k], masses[k]
        for n in range(len(y)):
            log_odds = min(means[n] + node * np.sqrt(variances[n] + phi_sd**2), MAX_LOG_MEAN) - phi
            odds = exp(log_odds)
            failure, tilted_failure = 1 / (1 + odds), 1 / (1 + tilt * odds)
            size_term, size_slope = size * log(1 + tilt * odds), size * tilt * odds * tilted_failure
            score = y[n] * failure - size_slope
            curvature = y[n] * odds * failure**2 + size_slope * tilted_failure
            scores[n] += mass * score
            curvatures[n] += mass * curvature
            total += mass * (y[n] * (log_odds - log(1 + odds)) - size_term)
            phi_score -= mass * (score + size_term)
            phi_curvature += mass * (curvature - 2 * size_slope + size_term)
    return total, phi_score, phi_curvature


def _integrate_gamma_terms(target: Target, phi: float, sd: float) -> np.ndarray:
    """Return E[Σ log Γ(y + r) − log Γ(r)], its derivative in φ, and minus its second derivative, by Stein's lemma."""
    nodes, masses = _get_quadrature_rule(max(sd**2, 0.1))
    sizes = np.exp(phi + sd * nodes)
    totals = special.gammaln(sizes[:, None] + target.values) @ target.frequencies
    totals -= len(target.y) * special.gammaln(sizes)
    return np.array([totals, totals * nodes / sd, totals * (1 - nodes**2) / sd**2]) @ masses


def _get_quadrature_rule(variance: float) -> tuple[np.ndarray, np.ndarray]:
    return _build_hermite_rule(next((n_nodes for limit, n_nodes in _NODE_COUNTS if variance <= limit), 1))


@cache
def _build_hermite_rule(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
    return nodes, weights / weights.sum()
