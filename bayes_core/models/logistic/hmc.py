"""Split Hamiltonian Monte Carlo (Shahbaba et al., 2014), preconditioned by a Gaussian approximation.

In the approximation's whitened coordinates its Hamiltonian flow is a rotation, which is integrated exactly. Only the
residual of the log joint needs discrete steps.
"""

from typing import NamedTuple

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.models.logistic.problem import Problem, compute_log_joint


class Preconditioner(NamedTuple):
    """A Gaussian approximation N(mean, scale scaleᵀ) to the posterior of the flattened differences."""

    mean: np.ndarray  # (KM,)
    scale: np.ndarray  # (KM, KM)
    inverse_scale: np.ndarray


@kernel
def run_hmc_step(
    rng: np.random.Generator, problem: Problem, weights: np.ndarray, preconditioner: Preconditioner, n_steps: int
) -> tuple[float, float]:
    """Make one Metropolis-corrected HMC transition.

    Parameters
    ----------
    rng : numpy.random.Generator
    problem : Problem
    weights : ndarray of shape (C, M)
        Differences from the first class, so the first row is zero. Updated in place.
    preconditioner : Preconditioner
    n_steps : int
        The number of integrator steps, at least 1.

    Returns
    -------
    log_joint : float
        After the transition, without constants.
    acceptance_probability : float
    """
    mean, scale, inverse_scale = preconditioner
    size, n_terms = len(mean), weights.shape[1]
    proposal, gradient = weights.copy(), np.empty_like(weights)
    initial_log_joint = log_joint = compute_log_joint(problem, proposal, gradient, True)
    flat_proposal, flat_gradient = proposal.reshape(-1)[n_terms:], gradient.reshape(-1)[n_terms:]
    position, momentum = np.zeros(size), np.empty(size)
    log_ratio = -initial_log_joint
    for i in range(size):
        whitened = 0.0
        for j in range(size):
            whitened += inverse_scale[i, j] * (flat_proposal[j] - mean[j])
        position[i], momentum[i] = whitened, rng.standard_normal()
        log_ratio += 0.5 * momentum[i] ** 2
    # A rotation by π/2 gives independent draws. A slightly larger one anticorrelates them, which improves the means.
    angle = np.pi * (0.55 + 0.2 * rng.random()) / n_steps
    cosine, sine, half_step = np.cos(angle), np.sin(angle), np.tan(0.5 * angle)
    for step in range(n_steps + 1):
        if step:
            for i in range(size):
                x = position[i]
                position[i], momentum[i] = cosine * x + sine * momentum[i], cosine * momentum[i] - sine * x
            for i in range(size):
                weight = mean[i]
                for j in range(size):
                    weight += scale[i, j] * position[j]
                flat_proposal[i] = weight
            log_joint = compute_log_joint(problem, proposal, gradient, True)
        step_size = half_step if step == 0 or step == n_steps else 2 * half_step
        for i in range(size):
            momentum[i] += step_size * position[i]
            increment = step_size * flat_gradient[i]
            for j in range(size):
                momentum[j] += scale[i, j] * increment
    log_ratio += log_joint
    for i in range(size):
        log_ratio -= 0.5 * momentum[i] ** 2
    acceptance_probability = np.exp(min(log_ratio, 0.0)) if np.isfinite(log_ratio) else 0.0
    if rng.random() >= acceptance_probability:
        return initial_log_joint, acceptance_probability
    for i in range(size):
        weights[1 + i // n_terms, i % n_terms] = flat_proposal[i]
    return log_joint, acceptance_probability
