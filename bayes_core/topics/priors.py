"""Draws from the symmetric Dirichlet priors of a topic model."""

import numpy as np


def sample_prior_shares(concentration: float, size: int, n_draws: int) -> np.ndarray:
    """Return draws from a symmetric Dirichlet, shape (n_draws, size), with a fixed seed."""
    return np.random.default_rng(0).dirichlet(np.full(size, concentration), n_draws)


def compute_cumulative_word_mass(concentration: float, n_words: int) -> np.ndarray:
    """Return the mean prior mass of a topic's top 0, 1, …, `n_words` words, shape (n_words + 1,)."""
    topics = sample_prior_shares(concentration, n_words, max(20_000 // n_words, 1))
    return np.concatenate([[0], np.sort(topics)[:, ::-1].mean(axis=0).cumsum()])
