"""Evaluation of posterior predictive checks."""

import numpy as np

from bayes_core.base.findings import Finding, PredictiveCheck
from bayes_core.i18n import tr

_SIGNIFICANCE_LEVEL = 0.005  # low, because several statistics are tested at once
_MIN_REPLICATES = 20
_MIN_RELIABLE_REPLICATES = 100  # with fewer, the observed value can fall outside their range by chance
_MIN_Z_SCORE = 3  # required for a failure in that case


def compute_tail_probability(check: PredictiveCheck) -> float:
    """Return the fraction of replicates at least as extreme as the observed value, or NaN if there are too few."""
    replicates = _get_finite_replicates(check)
    if replicates.size < _MIN_REPLICATES or not np.isfinite(check.observed):
        return np.nan
    equal = np.isclose(replicates, check.observed, rtol=1e-9, atol=0)
    upper, lower = np.mean(equal | (replicates > check.observed)), np.mean(equal | (replicates < check.observed))
    return float(upper if check.is_discrepancy else min(upper, lower))


def _get_finite_replicates(check: PredictiveCheck) -> np.ndarray:
    """Drop the replicates whose statistic is undefined, such as a ratio to a mean of zero."""
    return np.asarray(check.replicated[np.isfinite(check.replicated)])


def compute_replicate_histogram(check: PredictiveCheck, bins: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """Return the counts and bin edges of the replicates, over a range that includes the observed value."""
    replicates = _get_finite_replicates(check)
    values = np.append(replicates, check.observed)
    low, span = values.min(), np.ptp(values)
    step = max(span, 1e-6 * abs(low)) / bins or 1.0
    if np.array_equal(values, values.round()):
        step = np.ceil(step)
    return np.histogram(replicates, low + step * (np.arange(round(span / step) + 3) - 0.5))


def judge_check(check: PredictiveCheck) -> Finding:
    """Test whether the observed statistic is consistent with its replicates.

    Parameters
    ----------
    check : PredictiveCheck

    Returns
    -------
    Finding
        Not healthy if the tail probability is below 0.005.
    """
    replicates = _get_finite_replicates(check)
    is_outlier = abs(check.observed - replicates.mean()) > _MIN_Z_SCORE * replicates.std()
    is_conclusive = is_outlier or replicates.size >= _MIN_RELIABLE_REPLICATES
    has_failed = is_conclusive and compute_tail_probability(check) < _SIGNIFICANCE_LEVEL
    interval = tr(" to ").join(dict.fromkeys(f"{bound:.4g}" for bound in np.quantile(replicates, [0.025, 0.975])))
    sentence = tr(t"{check.statistic}: the data give {check.observed:.4g}, and simulated data {interval}.")
    return Finding(not has_failed, sentence, check.advice, check.statistic)
