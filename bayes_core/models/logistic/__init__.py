"""Bayesian logistic regression, for two or more classes.

    w_md ~ N(0, σ²),    y_n ~ Cat(softmax(Wᵀ x_n))

The likelihood is invariant to a shift common to all C classes. The algorithms therefore work with the K = C − 1
differences from the first class, whose prior precision is (I − 11ᵀ/C) / σ². The mean weight over the classes keeps its
prior, N(0, σ²/C).

Shapes in this package use C classes, K = C − 1 logits and M terms (the features, then any intercept).
"""

from bayes_core.models.logistic.estimator import LogisticRegression

__all__ = ["LogisticRegression"]
