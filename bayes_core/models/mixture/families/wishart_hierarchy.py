"""The parameter updates of `StudentT`, given the statistics of the completed rows.

    μ_k ~ N(m, (βΛ_k)⁻¹),  Λ_k ~ W(ν, S⁻¹),  S ~ W(g, diag(τ)⁻¹),  τ_d ~ Gam(a, b_d),  β ~ Gam(a, a)

with g = B + 1 for blocks of size B. Tied clusters have one Λ. β, τ and S are fixed unless `family.is_learned`.
"""

import math
from typing import Any

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.models.mixture.families import block_matrices as blocks
from bayes_core.models.mixture.families.special import digamma


@kernel
def _get_matrix(array: np.ndarray, start: int, like: np.ndarray) -> np.ndarray:
    return array[start : start + like.size].reshape(like.shape)


@kernel
def _copy_values(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@kernel
def _compute_posteriors(family: Any, statistics: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Write each posterior's centre, and the root R of its Wishart scale matrix. Return the degrees of freedom."""
    K, (D, B), m = len(statistics), family.scale.shape, family.mean
    shared = 2 + D + D * B
    beta, scales, dofs = statistics[0, shared], np.zeros((K, D, B)), np.zeros(K)
    for k in range(K):
        group, weight, mean = 0 if family.is_tied else k, statistics[k, 1], statistics[k, 2 : 2 + D]
        shrinkage = beta / (beta + weight)
        dofs[group] += statistics[k, 0]
        for i in range(D):
            start, offset = i - i % B, mean[i] - m[i]
            parameters[k, 2 + i] = mean[i] - shrinkage * offset if weight > 0.0 else m[i]
            for j in range(i % B + 1):
                prior_term = weight * shrinkage * offset * (mean[start + j] - m[start + j])
                scales[group, i, j] += statistics[k, 2 + D + i * B + j] + prior_term
    for k in range(K):
        if k and family.is_tied:
            dofs[k], root = dofs[0], parameters[0, 2 + D : shared]
        else:
            dofs[k] += family.degrees_of_freedom
            for i in range(D):
                for j in range(B):
                    scales[k, i, j] += statistics[0, shared + 1 + D + i * B + j]
            root = blocks.invert_factor(scales[k]).ravel()
        _copy_values(root, parameters[k, 2 + D : shared])
    return dofs


@kernel
def _finish_parameters(family: Any, parameters: np.ndarray, log_determinant: float, mean_variance: float) -> None:
    """Set the constant, tr(ΛH) and the mean's share of the expected squared distance."""
    U, trace = _get_matrix(parameters, 2 + len(family.mean), family.scale), 0.0
    for i in range(U.shape[0]):
        for j in range(i % U.shape[1] + 1):
            trace += U[i, j] ** 2 * family.min_variance[i - i % U.shape[1] + j]
    parameters[1], parameters[-2], parameters[-1] = log_determinant, trace, mean_variance


@kernel
def sample_parameters(family: Any, statistics: np.ndarray, parameters: np.ndarray, rng: np.random.Generator) -> None:
    """Draw every μ_k and Λ_k, given the hyperparameters in `statistics`."""
    (D, B), dofs = family.scale.shape, _compute_posteriors(family, statistics, parameters)
    shared, offsets = 2 + D + D * B, np.empty(D)
    for k in range(len(statistics)):
        U = _get_matrix(parameters[k], 2 + D, family.scale)
        if k and family.is_tied:
            _copy_values(parameters[0, 2 + D : shared], parameters[k, 2 + D : shared])
        else:
            blocks.sample_wishart_root(U, dofs[k], rng)
        sd = 1.0 / math.sqrt(statistics[0, shared] + statistics[k, 1])
        for i in range(D):  # solve U (μ − centre) = noise
            offset = sd * rng.standard_normal()
            for j in range(i % B):
                offset -= U[i, j] * offsets[i - i % B + j]
            offsets[i] = offset / U[i, i % B]
            parameters[k, 2 + i] += offsets[i]
        _finish_parameters(family, parameters[k], blocks.compute_log_diagonal(U), 0.0)


@kernel
def compute_expected_parameters(family: Any, statistics: np.ndarray, parameters: np.ndarray) -> float:
    """Write the coefficients of the expected log density, and return the ELBO's terms that involve no row."""
    (D, B), dofs = family.scale.shape, _compute_posteriors(family, statistics, parameters)
    shared, nu, a, g = 2 + D + D * B, family.degrees_of_freedom, family.hyperprior_shape, B + 1.0
    beta, S = statistics[0, shared], _get_matrix(statistics[0], shared + 1 + D, family.scale)
    log_det_S, elbo, precision_sum = -2.0 * blocks.compute_log_diagonal(blocks.invert_factor(S)), 0.0, np.zeros((D, B))
    for k in range(len(statistics)):
        U, dof = _get_matrix(parameters[k], 2 + D, family.scale), dofs[k]
        log_det_R, digammas, log_gammas = blocks.compute_log_diagonal(U), 0.0, 0.0
        for r in range(B):
            digammas += D // B * digamma(0.5 * (dof - r))
            log_gammas += D // B * (math.lgamma(0.5 * (dof - r)) - math.lgamma(0.5 * (nu - r)))
        for index in range(2 + D, shared):
            parameters[k, index] *= math.sqrt(dof)
        if not (k and family.is_tied):  # −KL of q(Λ), but for tr(S ⟨Λ⟩)
            elbo += log_gammas + 0.5 * (dof * D - (dof - nu) * digammas + nu * (2.0 * log_det_R + log_det_S))
            blocks.add_gram(U, 1.0, precision_sum)
        ratio = beta / (beta + statistics[k, 1])
        distance = blocks.compute_squared_norm(U, parameters[k, 2 : 2 + D], family.mean)
        elbo -= 0.5 * (D * (ratio - 1.0 - math.log(ratio)) + beta * distance)  # −KL of q(μ | Λ)
        _finish_parameters(family, parameters[k], log_det_R + 0.5 * (digammas + D * math.log(2.0)), D * ratio / beta)
    for i in range(D):
        for j in range(i % B + 1):
            elbo -= (0.5 if j == i % B else 1.0) * S[i, j] * precision_sum[i, j]
    if family.is_learned:  # the log hyperprior on a log scale, less its maximum
        elbo += 0.5 * g * log_det_S + a * (math.log(beta) + 1.0 - beta)
        for i in range(D):
            tau = statistics[0, shared + 1 + i]
            scaled = tau * family.hyperprior_rate[i] / a
            elbo += 0.5 * (g * math.log(tau / g) + g - tau * S[i, i % B]) + a * (math.log(scaled) + 1.0 - scaled)
    return elbo


@kernel
def update_hyperparameters(
    family: Any, statistics: np.ndarray, parameters: np.ndarray, rng: np.random.Generator, is_sampling: bool
) -> None:
    """Draw S, τ and β given the drawn `parameters`, or set them to their conditional means given expected ones."""
    K, (D, B), a = len(statistics), family.scale.shape, family.hyperprior_shape
    shared, n_groups, g = 2 + D + D * B, 1 if family.is_tied else K, B + 1.0
    hyperparameters, precision_sum, distance = statistics[0, shared:], np.zeros((D, B)), 0.0
    for i in range(D):
        precision_sum[i, i % B] = hyperparameters[1 + i]
    for k in range(K):
        U = _get_matrix(parameters[k], 2 + D, family.scale)
        distance += blocks.compute_squared_norm(U, parameters[k, 2 : 2 + D], family.mean) + parameters[k, -1]
        if k < n_groups:
            blocks.add_gram(U, 1.0, precision_sum)
    root, dof, S = blocks.invert_factor(precision_sum), g + n_groups * family.degrees_of_freedom, np.zeros((D, B))
    if is_sampling:
        blocks.sample_wishart_root(root, dof, rng)
    blocks.add_gram(root, 1.0 if is_sampling else dof, S)
    _copy_values(S.ravel(), hyperparameters[1 + D :])
    for i in range(-1, D):  # β, then each τ_d
        shape = a + 0.5 * (K * D if i < 0 else g)
        rate = a + 0.5 * distance if i < 0 else family.hyperprior_rate[i] + 0.5 * S[i, i % B]
        hyperparameters[1 + i] = (rng.standard_gamma(shape) if is_sampling else shape) / rate
    for k in range(1, K):
        _copy_values(hyperparameters, statistics[k, shared:])
