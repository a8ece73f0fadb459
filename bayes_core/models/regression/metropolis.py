"""Metropolis-within-Gibbs for the likelihoods that have no conjugate conditionals.

A sweep updates the weights given φ by split Hamiltonian Monte Carlo (Shahbaba and others, 2014), then φ given the
weights by Metropolis-Hastings. A variational fit shapes both proposals. It affects only the efficiency of the chain.
"""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np

from bayes_core.base.state import StepIterator
from bayes_core.compiled import kernel
from bayes_core.compiled.special_functions import exp, log
from bayes_core.models.regression.newton import iterate_newton
from bayes_core.models.regression.states import FactorizedPosterior, RegressionState, iterate_sweeps
from bayes_core.models.regression.target import MAX_LOG_MEAN, MAX_LOG_SIZE, NEGATIVE_BINOMIAL, POISSON, Target

_REFERENCE_STEPS, _REFERENCE_TOLERANCE = 100, 0.02
_INITIAL_SPREAD = 2.0  # in sds of q, so that R-hat compares overdispersed chains
_STEP_COUNTS = (1, 2, 4, 8, 16)
_PILOT_SWEEPS, _MIN_ACCEPTANCE = 30, 0.8
_PROPOSAL_DEGREES, _PROPOSAL_WIDTH = 5.0, 1.1  # Student-t tails dominate those of the conditional of φ
_MAX_PRECISION_UPDATES = 4
_BATCH_COST, _MAX_BATCH_SIZE = 4e6, 250  # in design elements per kernel call, which bounds its latency


def iterate_metropolis(target: Target, rng: np.random.Generator, updates: bool) -> StepIterator[RegressionState]:
    """Yield the states of a chain without end, with half steps if `updates` is set."""
    q = deque(islice(iterate_newton(target, _REFERENCE_TOLERANCE, updates=False), _REFERENCE_STEPS), maxlen=1)[0].q
    assert isinstance(q, FactorizedPosterior)
    position, factor = _INITIAL_SPREAD * rng.standard_normal(len(q.weights) + 1), q.log_precision
    initial = np.append(q.weights + q.root @ position[:-1], factor.mean + factor.sd * position[-1])
    yield from iterate_sweeps(initial, _sample_batches(target, q, position, rng), updates, factor.sd > 0)


def _sample_batches(
    target: Target, q: FactorizedPosterior, position: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield draws of shape (n_sweeps, M + 1) and their log joints, from `position` in sds of `q` from its mean."""
    n_terms, root, factor = len(q.weights), np.ascontiguousarray(q.root), q.log_precision

    def run_sweeps(position: np.ndarray, n_sweeps: int, n_steps: int) -> tuple[np.ndarray, np.ndarray, float]:
        shape = n_sweeps, min(n_steps, _MAX_PRECISION_UPDATES) if factor.sd else 0
        # A quarter turn gives an independent draw of a Gaussian. A few short paths let the chain leave a steep tail.
        angles = np.pi * rng.uniform(0.45, 0.7, n_sweeps) * np.where(rng.random(n_sweeps) < 0.05, 0.1, 1.0)
        momenta, thresholds = rng.standard_normal((n_sweeps, n_terms)), rng.exponential(size=(n_sweeps, 1 + shape[1]))
        proposals = _PROPOSAL_WIDTH * rng.standard_t(_PROPOSAL_DEGREES, shape)
        draws, log_joints = np.empty((n_sweeps, n_terms + 1)), np.empty(n_sweeps)
        reference = q.weights, root, float(factor.mean), float(factor.sd)
        noise = angles, momenta, proposals, thresholds
        return draws, log_joints, _run_sweeps(target, reference, noise, n_steps, position, draws, log_joints)

    # The pilot sweeps are discarded, so the chain itself has a fixed transition kernel.
    pilot_position = rng.standard_normal(n_terms + 1)
    for n_steps in _STEP_COUNTS:
        if run_sweeps(pilot_position, _PILOT_SWEEPS, n_steps)[2] >= _MIN_ACCEPTANCE:
            break
    batch_size = int(np.clip(_BATCH_COST / (n_steps * target.design.size), 1, _MAX_BATCH_SIZE))
    while True:
        yield run_sweeps(position, batch_size, n_steps)[:2]


@kernel
def _run_sweeps(
    target: Target,
    reference: tuple[np.ndarray, np.ndarray, float, float],
    noise: tuple[np.ndarray, ...],
    n_steps: int,
    position: np.ndarray,
    draws: np.ndarray,
    log_joints: np.ndarray,
) -> float:
    """Fill `draws` and `log_joints`, advance the whitened `position`, and return the mean acceptance probability."""
    mean, root, phi_mean, phi_sd = reference
    angles, momenta, proposals, thresholds = noise
    n_terms, n_rows = target.design.shape
    weights, trial, gradient = np.empty(n_terms), np.empty(n_terms), np.empty(n_terms)
    eta, trial_eta, z = np.empty(n_rows), np.empty(n_rows), np.empty(n_terms)
    log_prior = _set_weights(target, mean, root, position, weights, eta)
    phi = phi_mean + phi_sd * position[n_terms]
    log_density = _compute_log_density(target, eta, phi)
    acceptance = 0.0
    for sweep in range(len(draws)):
        momentum, step = momenta[sweep], angles[sweep] / n_steps
        cos, sin = math.cos(step / 2), math.sin(step / 2)
        log_ratio = -log_prior - log_density
        for m in range(n_terms):
            z[m] = position[m]
            log_ratio += 0.5 * momentum[m] ** 2
        # The flow under q is an exact rotation. Only the difference between the target and q is integrated.
        for half_step in range(2 * n_steps):
            for m in range(n_terms):
                z[m], momentum[m] = cos * z[m] + sin * momentum[m], cos * momentum[m] - sin * z[m]
            if half_step % 2 == 0:
                _set_weights(target, mean, root, z, trial, trial_eta)
                _set_gradient(target, trial, phi, trial_eta, gradient)
                for m in range(n_terms):
                    momentum[m] += step * z[m]
                    for j in range(n_terms):
                        momentum[j] += step * root[m, j] * gradient[m]
        trial_prior = _set_weights(target, mean, root, z, trial, trial_eta)
        trial_density = _compute_log_density(target, trial_eta, phi)
        log_ratio += trial_prior + trial_density
        for m in range(n_terms):
            log_ratio -= 0.5 * momentum[m] ** 2
        if log_ratio > -700.0:  # false for NaN
            acceptance += math.exp(min(log_ratio, 0.0))
        if log_ratio > -thresholds[sweep, 0]:
            weights, trial, eta, trial_eta = trial, weights, trial_eta, eta
            log_prior, log_density = trial_prior, trial_density
            for m in range(n_terms):
                position[m] = z[m]

        for update in range(proposals.shape[1]):
            current, proposal, log_ratio = position[n_terms], proposals[sweep, update], 0.0
            if update % 2:  # a random walk, for a conditional that lies far from q
                proposal = current + 2 * proposal
            else:
                spread = _PROPOSAL_DEGREES * _PROPOSAL_WIDTH**2
                log_ratio = (_PROPOSAL_DEGREES + 1) / 2 * math.log((spread + proposal**2) / (spread + current**2))
            trial_density = _compute_log_density(target, eta, phi_mean + phi_sd * proposal)
            if log_ratio + trial_density - log_density > -thresholds[sweep, 1 + update]:
                position[n_terms], phi, log_density = proposal, phi_mean + phi_sd * proposal, trial_density

        for m in range(n_terms):
            draws[sweep, m] = weights[m]
        draws[sweep, n_terms], log_joints[sweep] = phi, target.log_constant + log_prior + log_density
    return acceptance / len(draws)


@kernel
def _set_weights(
    target: Target, mean: np.ndarray, root: np.ndarray, z: np.ndarray, weights: np.ndarray, eta: np.ndarray
) -> float:
    """Set `weights` = mean + root z and the linear predictors `eta`, and return the unnormalised log prior."""
    design, offset, log_prior = target.design, target.offset, 0.0
    for n in range(len(eta)):
        eta[n] = offset[n]
    for m in range(len(weights)):
        weight = mean[m]
        for j in range(len(weights)):
            weight += root[m, j] * z[j]
        for n in range(len(eta)):
            eta[n] += weight * design[m, n]
        weights[m] = weight
        log_prior -= 0.5 * target.prior_precisions[m] * weight**2
    return log_prior


@kernel
def _set_gradient(target: Target, weights: np.ndarray, phi: float, eta: np.ndarray, gradient: np.ndarray) -> None:
    """Set the log joint's `gradient` in the weights. Overwrites `eta` with the derivatives in η."""
    design, y, nu, precision = target.design, target.y, target.degrees_of_freedom, math.exp(phi)
    if target.likelihood == POISSON:
        for n in range(len(y)):
            eta[n] = y[n] - exp(min(eta[n], MAX_LOG_MEAN))
    elif target.likelihood == NEGATIVE_BINOMIAL:
        for n in range(len(y)):
            mean = exp(min(eta[n], MAX_LOG_MEAN))
            eta[n] = precision * (y[n] - mean) / (precision + mean)
    else:
        for n in range(len(y)):
            residual = y[n] - eta[n]
            eta[n] = (nu + 1) * residual / (nu / precision + residual**2)
    for m in range(len(weights)):
        total = -target.prior_precisions[m] * weights[m]
        for n in range(len(y)):
            total += design[m, n] * eta[n]
        gradient[m] = total


@kernel
def _compute_log_density(target: Target, eta: np.ndarray, phi: float) -> float:
    """Return the log likelihood plus the log prior of φ, without their constants."""
    y, nu, precision, total = target.y, target.degrees_of_freedom, math.exp(phi), 0.0
    if target.likelihood == POISSON:
        for n in range(len(y)):
            log_mean = min(eta[n], MAX_LOG_MEAN)
            total += y[n] * log_mean - exp(log_mean)
        return total
    if target.likelihood == NEGATIVE_BINOMIAL:
        if abs(phi) > MAX_LOG_SIZE:
            return -math.inf
        for n in range(len(y)):
            log_odds = min(eta[n], MAX_LOG_MEAN) - phi
            total += y[n] * log_odds - (y[n] + precision) * log(1 + exp(log_odds))
        for k in range(len(target.values)):
            total += target.frequencies[k] * math.lgamma(target.values[k] + precision)
        mean, sd = target.precision_prior
        return total - len(y) * math.lgamma(precision) - 0.5 * ((phi - mean) / sd) ** 2
    for n in range(len(y)):
        total += log(1 + precision / nu * (y[n] - eta[n]) ** 2)
    shape, rate = target.precision_prior
    return (shape + len(y) / 2) * phi - rate * precision - (nu + 1) / 2 * total
