"""How often each method's 95% intervals contain the true values, under the default priors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import clone

import bayes_core
from bayes_core.base.estimator import Estimator
from bayes_core.base.protocols import Draws
from bayes_core.data.dataset import Source
from bayes_core.data.mixture_data import gaussian_clusters, poisson_clusters
from bayes_core.evaluation.alignment import match_labels
from bayes_core.evaluation.scores import estimate_mean

_N_DRAWS = 1_000


@dataclass(frozen=True)
class Study:
    estimator: Estimator[Any]
    generate: Callable[[int], tuple[Draws, Any, Any]]  # the truth, X and y for a seed
    align_draws: Callable[[Draws, Draws], Draws]  # maps the draws and the truth to draws in the truth's layout
    methods: tuple[str, ...] | None = None  # by default, all of the estimator's


def compute_coverage_table(studies: dict[str, Study], n_data_sets: int) -> pd.DataFrame:
    """Return a row for each model, method and kind of parameter. The standard error is over data sets."""
    rows = []
    for model, study in studies.items():
        for method in study.methods or study.estimator.default_iterations:
            covered = pd.DataFrame([_compute_coverage(study, method, seed) for seed in range(n_data_sets)])
            for name, fractions in covered.items():
                coverage = estimate_mean(fractions.to_numpy())
                rows.append((model, method, name, coverage.value, coverage.error))
    return pd.DataFrame(rows, columns=["Model", "Method", "Parameter", "Coverage", "Standard error"])


def build_studies() -> dict[str, Study]:
    gaussian, poisson = bayes_core.GaussianMixture(3), bayes_core.PoissonMixture(3)
    means, rates = partial(_match_components, "means"), partial(_match_components, "rates")
    gaussian_data, poisson_data = (partial(_generate_clusters, each) for each in (gaussian_clusters, poisson_clusters))
    return {
        "Gaussian mixture, 6 sd apart": Study(gaussian, partial(gaussian_data, 0.0), means),
        "Gaussian mixture, 3 sd apart": Study(gaussian, partial(gaussian_data, 0.6), means),
        "Poisson mixture, 6 sd apart": Study(poisson, partial(poisson_data, 0.0), rates),
        "Poisson mixture, 3 sd apart": Study(poisson, partial(poisson_data, 0.6), rates),
        "LDA": Study(bayes_core.LDA(3, max_iter=600), _generate_documents, partial(_match_components, "components")),
        "Logistic regression": Study(bayes_core.LogisticRegression(), _generate_classes, _compute_class_differences),
        "Binomial-Beta-Poisson": Study(bayes_core.BinomialBetaPoisson(), _generate_counts, lambda draws, truth: draws),
    }


def _compute_coverage(study: Study, method: str, seed: int) -> dict[str, float]:
    truth, X, y = study.generate(seed)
    fit = clone(study.estimator).set_params(method=method, random_state=seed).fit(X, y)
    draws = study.align_draws(fit.posterior(_N_DRAWS), truth)
    fractions = {}
    for name, true_values in truth.items():
        low, high = np.quantile(draws[name], [0.025, 0.975], axis=0)
        fractions[name] = float(np.mean((low <= true_values) & (true_values <= high)))
    return fractions


def _match_components(key: str, draws: Draws, truth: Draws) -> Draws:
    order = match_labels(-cdist(truth[key], draws[key].mean(axis=0), "sqeuclidean"))
    return {name: draws[name][:, order] for name in truth}


def _compute_class_differences(draws: Draws, truth: Draws) -> Draws:
    return {name: draws[name][:, 1] - draws[name][:, 0] for name in truth}


def _generate_clusters(generator: Callable[..., Source], overlap: float, seed: int) -> tuple[Draws, Any, None]:
    source = generator(size=300, clusters=3, overlap=overlap, data_seed=seed)
    return {name: value for name, value in source.truth.items() if name != "labels"}, source.frame.to_numpy(), None


def _generate_documents(seed: int) -> tuple[Draws, Any, None]:
    rng = np.random.default_rng([seed, 1])
    topics = rng.dirichlet(np.full(20, 0.3), 3)
    return {"components": topics}, rng.multinomial(30, rng.dirichlet(np.full(3, 0.3), 60) @ topics), None


def _generate_classes(seed: int) -> tuple[Draws, Any, Any]:
    rng = np.random.default_rng([seed, 1])
    X = rng.multivariate_normal(np.zeros(4), 0.8 + 0.2 * np.eye(4), 200)
    coef, intercept = rng.standard_normal(4), rng.standard_normal()
    return {"coef": coef, "intercept": np.array(intercept)}, X, (rng.logistic(X @ coef + intercept) > 0).astype(int)


def _generate_counts(seed: int) -> tuple[Draws, Any, None]:
    rng = np.random.default_rng([seed, 1])
    theta = rng.uniform(0.2, 0.8)
    return {"theta": np.array(theta)}, rng.binomial(rng.poisson(bayes_core.BinomialBetaPoisson().rate, 20), theta), None
