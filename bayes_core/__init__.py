"""Bayesian estimators that expose their state after each iteration."""

from importlib import import_module
from typing import Any

# Imported lazily, so that using one model does not import the dependencies of the others.
_MODULES = {
    "BinomialBetaPoisson": "models.binomial_beta_poisson",
    "CountRegression": "models.regression",
    "GaussianMixture": "models.mixture",
    "InputError": "errors",
    "LDA": "models.lda",
    "LatentClassModel": "models.mixture",
    "LinearRegression": "models.regression",
    "LogisticRegression": "models.logistic",
    "PoissonMixture": "models.mixture",
    "SVM": "models.svm",
    "diagnose": "evaluation.diagnostics",
    "read_table": "data.tables",
    "sweep": "evaluation.grid_search",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
