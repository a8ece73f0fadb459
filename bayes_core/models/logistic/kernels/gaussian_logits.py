"""The expected softmax under each row's Gaussian logits, and the derivatives of the expected log normaliser.

Matrices have shape (K, K, block_size): one for each row of a block.
"""

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.models.logistic.kernels.linear_algebra import add_gram, fill_logits, subtract_rows
from bayes_core.models.logistic.kernels.softmax import fill_softmax, sum_weighted_log_normalizers


@kernel
def _factorize_cholesky(matrix: np.ndarray) -> None:
    """Replace each row's matrix with its lower Cholesky factor. A zero matrix has a zero factor."""
    size, _, block_size = matrix.shape
    for i in range(size):
        for j in range(i + 1):
            entry, pivot = matrix[i, j], matrix[j, j]
            for k in range(j):
                for n in range(block_size):
                    entry[n] -= matrix[i, k, n] * matrix[j, k, n]
            if i == j:
                for n in range(block_size):
                    entry[n] = np.sqrt(max(entry[n], 0.0))
            else:
                for n in range(block_size):
                    entry[n] = entry[n] / pivot[n] if pivot[n] > 0 else 0.0


@kernel
def _backpropagate_cholesky(factor: np.ndarray, factor_gradient: np.ndarray, out: np.ndarray) -> None:
    """Convert a gradient G with respect to the factor L to twice the gradient with respect to LLᵀ.

    Writes L⁻ᵀ sym(tril(Lᵀ G)) L⁻¹ to `out`, which must be zero.
    """
    size, _, block_size = factor.shape
    for i in range(size):
        for j in range(size):
            row, column = max(i, j), min(i, j)
            for k in range(row, size):
                for n in range(block_size):
                    out[i, j, n] += factor[k, row, n] * factor_gradient[k, column, n]
    for transposed in (False, True):
        for j in range(size):
            for i in range(size - 1, -1, -1):
                entry, pivot = out[j, i] if transposed else out[i, j], factor[i, i]
                for k in range(i + 1, size):
                    solved = out[j, k] if transposed else out[k, j]
                    for n in range(block_size):
                        entry[n] -= factor[k, i, n] * solved[n]
                for n in range(block_size):
                    entry[n] = entry[n] / pivot[n] if pivot[n] > 0 else 0.0


@kernel
def average_over_gaussians(
    blocks: np.ndarray,
    differences: np.ndarray,
    covariances: np.ndarray,
    noise: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    gradient: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """Average over logits = differences @ x ± chol(covariance) @ noise, and return the summed log normaliser.

    Parameters
    ----------
    blocks : ndarray of shape (n_blocks, M, block_size)
    differences : ndarray of shape (C, M)
        The mean weights minus the first class's.
    covariances : ndarray of shape (n_blocks, K, K, block_size)
        Lower triangles. Overwritten with their Cholesky factors.
    noise, weights : ndarray
        The fields of a `Noise`.
    means : ndarray of shape (n_blocks, C, block_size)
        The expected probabilities are added to it.
    gradient : ndarray of shape (C, M)
        Unless `curvatures` is empty, the result's gradient with respect to the mean weights is subtracted from it.
    curvatures : ndarray of shape (0, 1 or 2, K, K, M, M)
        Lower triangles. Twice the gradient with respect to the weights' covariance is added to the first, and the
        Hessian with respect to their mean to the second. The two are equal in the limit of infinitely many draws.
    """
    n_pairs, n_logits, block_size = noise.shape
    shape, matrix_shape = (n_logits + 1, block_size), (n_logits, n_logits, block_size)
    logit_means, offsets, logits, probabilities = np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape)
    factor_gradient, logit_curvatures = np.zeros(matrix_shape), np.zeros((2, *matrix_shape))
    scratch, log_normalizer = np.zeros((2, block_size)), 0.0
    for b in range(len(blocks)):
        factor, mean = covariances[b], means[b]
        fill_logits(blocks[b], differences, logit_means)
        _factorize_cholesky(factor)
        factor_gradient.fill(0.0)
        logit_curvatures.fill(0.0)
        for pair in range(n_pairs):
            weight = weights[pair]
            offsets.fill(0.0)
            for k in range(n_logits):
                for j in range(k + 1):
                    for n in range(block_size):
                        offsets[k + 1, n] += factor[k, j, n] * noise[pair, j, n]
            for sign in (-1.0, 1.0):
                for c in range(1, n_logits + 1):
                    for n in range(block_size):
                        logits[c, n] = logit_means[c, n] + sign * offsets[c, n]
                fill_softmax(logits, probabilities, scratch[0], scratch[1])
                log_normalizer += sum_weighted_log_normalizers(scratch[0], scratch[1], weight)
                for c in range(n_logits + 1):
                    for n in range(block_size):
                        mean[c, n] += weight[n] * probabilities[c, n]
                for k in range(n_logits if len(curvatures) else 0):
                    for j in range(k + 1):
                        kronecker_delta = 1.0 if j == k else 0.0
                        for n in range(block_size):
                            weighted_probability = weight[n] * probabilities[k + 1, n]
                            factor_gradient[k, j, n] += sign * weighted_probability * noise[pair, j, n]
                            logit_curvatures[1, k, j, n] += weighted_probability * (
                                kronecker_delta - probabilities[j + 1, n]
                            )
        if len(curvatures):
            _backpropagate_cholesky(factor, factor_gradient, logit_curvatures[0])
            for k in range(n_logits):
                subtract_rows(blocks[b], mean[k + 1], gradient[k + 1], 1)
                for j in range(k + 1):
                    for index in range(len(curvatures)):
                        add_gram(blocks[b], logit_curvatures[index, k, j], curvatures[index, k, j])
    return log_normalizer


@kernel
def add_mean_field_covariances(blocks: np.ndarray, precision: np.ndarray, covariances: np.ndarray) -> None:
    """Add each row's logit covariance under independent weights to `covariances` (n_blocks, K, K, block_size)."""
    n_blocks, n_terms, block_size = blocks.shape
    variances = np.empty(block_size)
    for b in range(n_blocks):
        for c in range(len(precision)):
            variances.fill(0.0)
            for m in range(n_terms):
                variance = 1.0 / precision[c, m]
                for n in range(block_size):
                    variances[n] += variance * blocks[b, m, n] * blocks[b, m, n]
            for k in range(len(precision) - 1):
                for j in range(k + 1):
                    if c == 0 or j == k == c - 1:  # the first class's variance enters every difference
                        for n in range(block_size):
                            covariances[b, k, j, n] += variances[n]
