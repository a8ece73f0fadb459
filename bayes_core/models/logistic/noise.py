"""Variance-reduced standard normal draws for the expectations in VI."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri


class Noise(NamedTuple):
    """Weighted antithetic draws of K standard normals, for each row of a block."""

    draws: np.ndarray  # (n_pairs, K, block_size); each is used with both signs
    weights: np.ndarray  # (n_pairs, block_size), for each sign; a row's weights sum to ½


@lru_cache(maxsize=8)
def generate_matched_noise(n_pairs: int, n_logits: int, block_size: int) -> Noise:
    """Return draws whose weighted moments match N(0, I) up to the third, for each row.

    They are stratified, and importance sampled from a wider normal, because a confident row's loss is dominated by the
    tails. The seed is fixed, so that every initialisation maximises the same function.
    """
    rng = np.random.default_rng(0)
    shape, variance = (block_size, n_logits, n_pairs), 1 + 2 / n_logits
    strata = rng.permuted(np.broadcast_to(np.arange(n_pairs), shape), axis=2)
    draws = ndtri(0.5 * (strata + rng.uniform(0.25, 0.75, shape)) / n_pairs) * rng.choice([-1.0, 1.0], shape)
    weights = np.exp(0.5 * (1 - variance) * (draws**2).sum(axis=1))
    weights /= weights.sum(axis=1, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eigh(draws * weights[:, None] @ draws.mT)
    whitened = eigenvectors / np.sqrt(eigenvalues)[:, None] @ eigenvectors.mT @ draws
    return Noise(np.ascontiguousarray(whitened.T), np.ascontiguousarray(0.5 * weights.T))
