"""Compile the kernels ahead of the first fit."""

import numpy as np

from bayes_core.models.regression import CountRegression, LinearRegression


def warm_up() -> None:
    """Run a minimal fit with each set of kernels."""
    X, y = np.arange(6.0)[:, None], np.arange(6) % 3
    for model in LinearRegression(), LinearRegression(noise="student-t"), CountRegression():
        model.set_params(max_iter=2, random_state=0).fit(X, y)
