"""Compiles the SVM's Numba functions and imports CVXOPT ahead of the first run."""

import numpy as np

from bayes_core.models.svm import SVM
from bayes_core.models.svm.smo_loops import TILE


def warm_up() -> None:
    X, y = np.arange(TILE + 2.0)[:, None], np.arange(TILE + 2) % 2
    SVM("qp", kernel="rbf").fit(X[:4], y[:4])
    for kernel in ("poly", "rbf"):  # double precision, then single
        list(SVM("smo", kernel=kernel, max_iter=1).iterate(X, y))
