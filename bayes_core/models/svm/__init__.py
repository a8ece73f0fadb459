"""Support vector machines, solved by an interior-point method or by sequential minimal optimisation."""

from bayes_core.models.svm.estimator import SVM

__all__ = ["SVM"]
