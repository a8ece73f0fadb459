"""Bayesian regression of a number or a count.

    w_m ~ N(0, σ_m²),    η_n = wᵀx_n + offset_n,    y_n ~ p(y | η_n, φ)

φ is a log precision: log λ of Gaussian or Student-t noise, or log r of a negative binomial. A Poisson model ignores it.
The algorithms work on a vector of M + 1 parameters: the weights of the M terms, with the intercept last, then φ.
"""

from bayes_core.models.regression.count.estimator import CountRegression
from bayes_core.models.regression.linear.estimator import LinearRegression

__all__ = ["CountRegression", "LinearRegression"]
