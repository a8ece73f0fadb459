"""The evidence of polynomial models of increasing degree."""

import numpy as np
from sklearn.base import clone

from bayes_core.features.terms import MAX_DEGREE, count_features
from bayes_core.models.regression.linear.estimator import LinearRegression

_MAX_TERMS, _MAX_COST = 300, 2e8  # the cost of one fit is rows × terms²


def compute_evidence_by_degree(model: LinearRegression, X: np.ndarray, y: np.ndarray) -> dict[int, float]:
    """Compute log p(y) under the priors of `model`, with polynomial features of each degree.

    Parameters
    ----------
    model : LinearRegression
        Never modified. With Student-t noise, the result is the ELBO, which is a lower bound.
    X : array-like of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)

    Returns
    -------
    dict of int to float
        By degree, from 1 to at most 10. It omits the degrees that have too many terms to fit quickly.
    """
    method, max_iter = ("exact", 1) if model.noise == "gaussian" else ("vi", None)
    candidate = clone(model).set_params(method=method, max_iter=max_iter, features="polynomial")
    (n_rows, n_columns), evidence = np.shape(X), {}
    for degree in range(1, MAX_DEGREE + 1):
        n_terms = count_features("polynomial", n_columns, degree, 0)
        if n_terms > _MAX_TERMS or n_rows * n_terms**2 > _MAX_COST:
            break
        evidence[degree] = float(candidate.set_params(degree=degree).fit(X, y).objective_[-1])
    return evidence
