"""Detection of a feature that gives the outcome away, as one recorded after the outcome does."""

import numpy as np

_MIN_AUC, _MIN_CLASS_ROWS, _N_BINS = 0.985, 30, 20


def reveals_class(values: np.ndarray, is_positive: np.ndarray, is_categorical: bool) -> bool:
    """Return whether `values` alone separate the rows in `is_positive` almost perfectly. NaN is a value of its own."""
    from sklearn.metrics import roc_auc_score

    if min(is_positive.sum(), (~is_positive).sum()) < _MIN_CLASS_ROWS:
        return False
    if not is_categorical:
        present = values[~np.isnan(values)]
        edges = np.quantile(present, np.arange(1, _N_BINS) / _N_BINS) if present.size else np.zeros(0)
        values = np.where(
            np.isnan(values), -1, np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
        )
    _, bins, counts = np.unique(values, return_inverse=True, return_counts=True)
    rates = np.bincount(bins, is_positive) / counts
    return bool(roc_auc_score(is_positive, rates[bins]) >= _MIN_AUC)
