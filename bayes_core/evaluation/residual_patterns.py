"""Posterior predictive checks for a curve or an interaction that a supervised model has missed."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.base.findings import PredictiveCheck
from bayes_core.i18n import quote_text, tr

_BIN_EDGES = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95)  # narrow in the tails, where a straight line fails first
_MAX_COLUMNS, _MAX_FACTORS = 300, 64
_FLOOR_QUANTILE = 0.05


def check_residual_patterns(
    X: np.ndarray, residuals: np.ndarray, variances: np.ndarray, columns: Sequence[str], advice: str
) -> list[PredictiveCheck]:
    """Compare the strongest pattern in the residuals, over all columns and over all pairs, with replicated ones.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
        At most a few thousand rows.
    residuals : ndarray of shape (1 + n_replicates, n_outputs, n_rows)
        The outcome minus its posterior mean, then each replicate minus the mean from which it was drawn.
    variances : ndarray of shape (n_outputs, n_rows)
        The variance of each residual. Scale both so that a variance of 1 is a small amount of information.
    columns : sequence of str
    advice : str
        The recommended action, which follows the name of the column or pair with the strongest pattern.

    Returns
    -------
    list of PredictiveCheck
        For curves, and for interactions if two columns vary.
    """
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    varying = varying[select_evenly_spaced(len(varying), _MAX_COLUMNS)]
    X, residuals, names = X[:, varying], residuals.astype(np.float32), [quote_text(columns[index]) for index in varying]
    checks = []
    if names:
        statistics = np.column_stack([_compute_binned_statistic(column, residuals, variances) for column in X.T])
        cause = tr(t"The errors follow a curve in {names[statistics[0].argmax()]}.")
        checks.append(_build_check(tr("Curve left in the errors"), statistics.max(axis=1), f"{cause} {advice}"))
    if len(names) > 1:
        maxima, (first, second) = _compute_product_statistics(X, residuals, variances)
        cause = tr(t"The errors depend on {names[first]} and {names[second]} together.")
        checks.append(_build_check(tr("Interaction left in the errors"), maxima, f"{cause} {advice}"))
    return checks


def _build_check(title: str, statistics: np.ndarray, advice: str) -> PredictiveCheck:
    # Fitting removes pattern from the observed residuals, so only an excess is a failure.
    statistics = np.maximum(statistics, np.quantile(statistics[1:], _FLOOR_QUANTILE)).astype(float)
    return PredictiveCheck(title, float(statistics[0]), statistics[1:], advice)


def _compute_binned_statistic(values: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the standardised Pearson statistic of each set of `residuals`, over quantile bins of `values`."""
    bins = np.searchsorted(np.quantile(values, _BIN_EDGES), values) + (values > values.min())
    cells = (bins[:, None] == np.unique(bins)).astype(np.float32)
    sums = (residuals.reshape(-1, len(values)) @ cells).reshape(len(residuals), len(variances), -1)
    pearson = sums**2 / (variances @ cells + 1)  # + 1 regularises cells with little variance
    return np.asarray((pearson - 1).sum(axis=(1, 2)) / np.sqrt(2 * pearson[0].size))


def _compute_product_statistics(
    X: np.ndarray, residuals: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each set's largest z-score of a product of two columns' ranks, and the observed set's pair of columns."""
    ranks = rankdata(X, axis=0) / len(X)
    ranks -= ranks.mean(axis=0)
    owners = np.r_[np.arange(X.shape[1]), np.flatnonzero([len(np.unique(column)) > 2 for column in X.T])]
    factors = np.hstack([ranks, np.abs(ranks[:, owners[X.shape[1] :]])])[:, :_MAX_FACTORS]
    factors, owners = factors - factors.mean(axis=0), owners[:_MAX_FACTORS]
    factors = (factors / np.maximum(factors.std(axis=0), 1e-6)).astype(np.float32)
    first, second = np.nonzero(owners[:, None] < owners)
    products = factors[:, first] * factors[:, second]
    sums = (residuals.reshape(-1, len(X)) @ products).reshape(len(residuals), len(variances), -1)
    z_scores = np.abs(sums / np.sqrt(variances.astype(np.float32) @ products**2 + 1)).max(axis=1)
    strongest = z_scores[0].argmax()
    return z_scores.max(axis=1), owners[[first[strongest], second[strongest]]]
