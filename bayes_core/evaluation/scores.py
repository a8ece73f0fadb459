"""Mean held-out scores and their paired differences, with standard errors."""

from dataclasses import dataclass

import numpy as np

# Nearly identical fits have a tiny paired standard error, which Monte Carlo error or one outlier can exceed.
NEGLIGIBLE_NATS = 2.0


@dataclass(frozen=True)
class Estimate:
    """A point estimate and its standard error."""

    value: float
    error: float


def estimate_mean(scores: np.ndarray) -> Estimate:
    """Return the mean of `scores`, shape (n_rows,). The standard error of a single row is infinite."""
    error = scores.std(ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else np.inf
    return Estimate(float(scores.mean()), float(error))


def compute_paired_difference(scores: np.ndarray, other_scores: np.ndarray, *, log_density: bool) -> Estimate:
    """Estimate the mean of `scores - other_scores`.

    Parameters
    ----------
    scores, other_scores : ndarray of shape (n_rows,)
        Two fits' scores on the same rows.
    log_density : bool
        Whether the scores are in nats. If so, the standard error is at least `NEGLIGIBLE_NATS / n_rows`.

    Returns
    -------
    Estimate
    """
    difference = estimate_mean(scores - other_scores)
    return Estimate(difference.value, max(difference.error, NEGLIGIBLE_NATS / len(scores) if log_density else 0.0))
