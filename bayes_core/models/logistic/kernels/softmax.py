"""Softmax and log-sum-exp of (C, block_size) logits, whose first row is zero."""

import numpy as np

from bayes_core.compiled import inline_kernel, kernel, reduction_kernel
from bayes_core.compiled.simd import WIDTH, load, reduce_sum, to_float64
from bayes_core.compiled.special_functions import exp, log
from bayes_core.models.logistic.kernels.linear_algebra import fill_logits


@reduction_kernel
def fill_softmax(logits: np.ndarray, probabilities: np.ndarray, maxima: np.ndarray, sums: np.ndarray) -> None:
    """Fill `probabilities` with the softmax of `logits`. Row n's log normaliser is `maxima[n] + log(sums[n])`."""
    n_classes, block_size = logits.shape
    if n_classes == 2:  # needs only one exponential
        for n in range(block_size):
            logit = logits[1, n]
            odds = exp(-abs(logit))
            max_probability = 1.0 / (1.0 + odds)
            maxima[n], sums[n] = max(logit, 0.0), 1.0 + odds
            probabilities[0, n] = max_probability * (odds if logit > 0 else 1.0)
            probabilities[1, n] = max_probability * (1.0 if logit > 0 else odds)
    else:
        for n in range(block_size):
            maxima[n], sums[n] = 0.0, 0.0
        for c in range(1, n_classes):
            for n in range(block_size):
                maxima[n] = max(maxima[n], logits[c, n])
        for c in range(n_classes):
            for n in range(block_size):
                numerator = exp(logits[c, n] - maxima[n])
                probabilities[c, n] = numerator
                sums[n] += numerator
        for c in range(n_classes):
            for n in range(block_size):
                probabilities[c, n] /= sums[n]


@reduction_kernel
def sum_weighted_log_normalizers(maxima: np.ndarray, sums: np.ndarray, weights: np.ndarray) -> float:
    result = 0.0
    for n in range(len(maxima)):
        result += weights[n] * (maxima[n] + log(sums[n]))
    return result


@inline_kernel
def sum_log_normalizers(maxima: np.ndarray, sums: np.ndarray) -> float:
    """Sum the log normalisers with one logarithm per lane. `sums` lie in [1, C], so products cannot overflow."""
    max_sums, products = to_float64(0.0), to_float64(1.0)
    for t in range(len(maxima) // WIDTH):
        max_sums, products = max_sums + load(maxima, t), products * load(sums, t)
    return reduce_sum(max_sums + log(products))


@inline_kernel
def fill_logsumexp_of_others(logits: np.ndarray, excluded: int, out: np.ndarray, sums: np.ndarray) -> None:
    """Fill `out` with the log-sum-exp over all classes except `excluded`. Overwrites `sums`."""
    n_classes, block_size = logits.shape
    for n in range(block_size):
        out[n], sums[n] = -np.inf, 0.0
    for c in range(n_classes):
        for n in range(block_size if c != excluded else 0):
            out[n] = max(out[n], logits[c, n])
    for c in range(n_classes):
        for n in range(block_size if c != excluded else 0):
            sums[n] += exp(logits[c, n] - out[n])
    for n in range(block_size):
        out[n] += log(sums[n])


@kernel
def average_over_draws(blocks: np.ndarray, draws: np.ndarray, means: np.ndarray) -> None:
    """Add to `means` (n_blocks, C, block_size) the mean softmax over `draws` (n_draws, C, M) of the differences."""
    n_classes, block_size = draws.shape[1], blocks.shape[2]
    logits, scratch = np.zeros((n_classes, block_size)), np.zeros((2, block_size))
    probabilities = np.zeros((n_classes, block_size))
    for b in range(len(blocks)):
        for s in range(len(draws)):
            fill_logits(blocks[b], draws[s], logits)
            fill_softmax(logits, probabilities, scratch[0], scratch[1])
            for c in range(n_classes):
                for n in range(block_size):
                    means[b, c, n] += probabilities[c, n] / len(draws)
