"""On well-separated mixtures, how often the verdict passes and a grid search selects the true K."""

from typing import Any

import numpy as np
import pandas as pd

import bayes_core
from bayes_core import diagnose, sweep
from bayes_core.data.mixture_data import gaussian_clusters, poisson_clusters

DATA_GENERATORS = {"GaussianMixture": gaussian_clusters, "PoissonMixture": poisson_clusters}
MIN_PASS_RATE, MIN_RECOVERY_RATE = 0.95, 0.9
_MAX_CLUSTERS = 8


def compute_choice_table(n_data_sets: int) -> pd.DataFrame:
    seeds = range(n_data_sets)
    rows = []
    for family in DATA_GENERATORS:
        model = family.replace("Mixture", " mixture")
        for method in getattr(bayes_core, family).default_iterations:
            n_passed = sum(passes_verdict(family, method, seed) for seed in seeds)
            rows.append((model, method, "The verdict passes", n_passed, MIN_PASS_RATE))
        n_recovered = sum(selects_true_k(family, "vi", seed) for seed in seeds)
        rows.append((model, "vi", "The true K is chosen", n_recovered, MIN_RECOVERY_RATE))
    table = pd.DataFrame(rows, columns=["Model", "Method", "Claim", "Count", "Target"])
    return table.assign(Target=np.ceil(table.Target * n_data_sets).astype(int))


def passes_verdict(family: str, method: str, seed: int) -> bool:
    estimator, X = _build_problem(family, method, seed)
    return bool(diagnose(estimator, X).converged)


def selects_true_k(family: str, method: str, seed: int) -> bool:
    estimator, X = _build_problem(family, method, seed)
    best_params = sweep(estimator, X, n_components=range(1, _MAX_CLUSTERS + 3)).best_params
    return bool(best_params["n_components"] == estimator.n_components)


def _build_problem(family: str, method: str, seed: int) -> tuple[Any, np.ndarray]:
    """Return an estimator and X. Successive seeds cycle through 2 to 8 clusters of 100 rows."""
    k = 2 + seed % (_MAX_CLUSTERS - 1)
    source = DATA_GENERATORS[family](size=100 * k, clusters=k, overlap=0, imbalance=0, data_seed=seed)
    return getattr(bayes_core, family)(k, method=method, random_state=seed), source.frame.to_numpy()
