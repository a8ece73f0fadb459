"""Compile the kernels ahead of the first fit."""

import numpy as np

from bayes_core.models.logistic import LogisticRegression


def warm_up() -> None:
    """Run a minimal fit and prediction with each set of kernels."""
    X, y = np.arange(6.0)[:, None], np.arange(6) % 2
    for method in "gibbs", "vi":
        LogisticRegression(method, max_iter=2, random_state=0).fit(X, y).predict_proba(X)
