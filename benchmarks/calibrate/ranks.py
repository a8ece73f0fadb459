"""Simulation-based calibration (Talts and others, 2018).

Draw the truth from a fixed prior and data from the truth. If a sampler is right, the truth is as likely to take any
rank among its nearly independent posterior draws as any other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.base import clone

import bayes_core
from bayes_core.base.estimator import Estimator
from bayes_core.base.protocols import Draws
from bayes_core.models.mixture.inference.sampling import MIN_OVERRELAXED_ROWS

N_DRAWS = 39
FAMILYWISE_ERROR_RATE = 0.05  # the probability that a table of correct samplers has any failure
_TEST_DEGREES = (1, 2, 3)  # of the Legendre polynomials that detect bias, wrong width and skew

type Data = tuple[Any, Any]


@dataclass(frozen=True)
class Experiment:
    """A model with fixed priors, an independent simulator of them, and label-invariant quantities."""

    estimator: Estimator[Any]
    simulate: Callable[[np.random.Generator], tuple[Draws, Data]]
    extract_quantities: Callable[[Draws, Data], dict[str, np.ndarray]]


def compute_rank_table(experiments: dict[str, Experiment], n_simulations: int) -> pd.DataFrame:
    """Return a row for each sampler and quantity. The threshold on p has a Bonferroni correction."""
    rows = [
        (
            model,
            method,
            name,
            np.mean(abs(ranks - 0.5) < 0.25),
            np.mean(abs(ranks - 0.5) < 0.475),
            compute_uniformity_p_value(ranks),
        )
        for model, experiment in experiments.items()
        for method in experiment.estimator.default_iterations
        if method in experiment.estimator.samplers
        for name, ranks in simulate_ranks(experiment, method, n_simulations).items()
    ]
    table = pd.DataFrame(rows, columns=["Model", "Method", "Quantity", "In 50%", "In 95%", "p"])
    return table.assign(Nominal=table.p > FAMILYWISE_ERROR_RATE / len(table))


def simulate_ranks(experiment: Experiment, method: str, n_simulations: int) -> pd.DataFrame:
    """Return ranks of shape (n_simulations, n_quantities), scaled and jittered to be uniform on (0, 1) if correct."""
    rows = []
    for seed in range(n_simulations):
        rng = np.random.default_rng([seed, *method.encode()])
        truth, data = experiment.simulate(rng)
        fit = clone(experiment.estimator).set_params(method=method, random_state=int(rng.integers(2**31))).fit(*data)
        true_values = experiment.extract_quantities(
            {name: np.asarray(value)[None] for name, value in truth.items()}, data
        )
        sampled = experiment.extract_quantities(fit.posterior(N_DRAWS), data)
        rows.append(
            {
                name: (np.sum(values < true_values[name]) + rng.random()) / (len(values) + 1)
                for name, values in sampled.items()
            }
        )
    return pd.DataFrame(rows)


def compute_uniformity_p_value(ranks: pd.Series) -> float:
    """Return the p-value of Neyman's smooth test."""
    terms = [(2 * degree + 1) * special.eval_sh_legendre(degree, ranks).mean() ** 2 for degree in _TEST_DEGREES]
    return float(stats.chi2.sf(len(ranks) * sum(terms), len(terms)))


def build_experiments() -> dict[str, Experiment]:
    return {
        "Gaussian mixture": _build_gaussian(),
        "Poisson mixture": _build_poisson(),
        f"Gaussian mixture, {MIN_OVERRELAXED_ROWS:,} rows": _configure_long_run(_build_gaussian(MIN_OVERRELAXED_ROWS)),
        f"Poisson mixture, {MIN_OVERRELAXED_ROWS:,} rows": _configure_long_run(
            _build_poisson(MIN_OVERRELAXED_ROWS, k=2)
        ),
        "LDA": _build_lda(),
        "Logistic regression": _build_logistic(),
        "Binomial-Beta-Poisson": _build_binomial_beta_poisson(),
    }


def _configure_long_run(experiment: Experiment) -> Experiment:
    """With enough rows to over-relax, the posterior is narrow, and needs the default initialization and more sweeps."""
    experiment.estimator.set_params(init_params="k-means++", max_iter=2_000)
    return experiment


def _compute_mixture_quantities(
    weights: np.ndarray, centres: np.ndarray, log_densities: np.ndarray
) -> dict[str, np.ndarray]:
    """`centres` are draws × K × D, and `log_densities` draws × K × rows."""
    return {
        "Largest weight": weights.max(axis=1),
        "Highest centre": centres[..., 0].max(axis=1),
        "Log likelihood": special.logsumexp(log_densities, b=weights[..., None], axis=1).sum(axis=1),
    }


def _build_gaussian(n_rows: int = 15, k: int = 2, alpha: float = 2.0, beta: float = 0.5, nu: float = 5.0) -> Experiment:
    mean, scale = np.array([1.0, -2.0]), np.array([[2.0, 0.5], [0.5, 1.0]])

    def simulate(rng: np.random.Generator) -> tuple[Draws, Data]:
        weights = rng.dirichlet(np.full(k, alpha))
        covariances = stats.invwishart.rvs(nu, scale, size=k, random_state=rng)
        factors = np.linalg.cholesky(covariances)
        means = mean + np.matvec(factors, rng.standard_normal((k, 2))) / np.sqrt(beta)
        labels = rng.choice(k, n_rows, p=weights)
        X = means[labels] + np.matvec(factors[labels], rng.standard_normal((n_rows, 2)))
        return {"weights": weights, "means": means, "covariances": covariances}, (X, None)

    def extract_quantities(draws: Draws, data: Data) -> dict[str, np.ndarray]:
        offsets = data[0] - draws["means"][:, :, None]
        log_dets = np.linalg.slogdet(draws["covariances"])[1]
        log_densities = -0.5 * (np.vecdot(offsets @ np.linalg.inv(draws["covariances"]), offsets) + log_dets[..., None])
        shared = _compute_mixture_quantities(draws["weights"], draws["means"], log_densities)
        return shared | {"Largest determinant": log_dets.max(axis=1)}

    estimator = bayes_core.GaussianMixture(
        k,
        weight_concentration_prior=alpha,
        mean_prior=mean,
        mean_precision_prior=beta,
        degrees_of_freedom_prior=nu,
        covariance_prior=scale,
        init_params="random",
        max_iter=500,
    )
    return Experiment(estimator, simulate, extract_quantities)


def _build_poisson(
    n_rows: int = 15, k: int = 3, alpha: float = 2.0, shape: float = 3.0, rate: float = 0.5
) -> Experiment:
    def simulate(rng: np.random.Generator) -> tuple[Draws, Data]:
        weights, rates = rng.dirichlet(np.full(k, alpha)), rng.gamma(shape, 1 / rate, (k, 1))
        return {"weights": weights, "rates": rates}, (rng.poisson(rates[rng.choice(k, n_rows, p=weights)]), None)

    def extract_quantities(draws: Draws, data: Data) -> dict[str, np.ndarray]:
        rates = draws["rates"]
        return _compute_mixture_quantities(draws["weights"], rates, special.xlogy(data[0][:, 0], rates) - rates)

    estimator = bayes_core.PoissonMixture(
        k, weight_concentration_prior=alpha, shape_prior=shape, rate_prior=rate, init_params="random", max_iter=500
    )
    return Experiment(estimator, simulate, extract_quantities)


def _build_lda(n_documents: int = 6, length: int = 8, n_words: int = 4, k: int = 2, prior: float = 0.7) -> Experiment:
    def simulate(rng: np.random.Generator) -> tuple[Draws, Data]:
        topics = rng.dirichlet(np.full(n_words, prior), k)
        proportions = rng.dirichlet(np.full(k, prior), n_documents)
        return {"components": topics}, (rng.multinomial(length, proportions @ topics), None)

    def extract_quantities(draws: Draws, data: Data) -> dict[str, np.ndarray]:
        topics = draws["components"]
        return {
            "Highest chance of word 1": topics[..., 0].max(axis=1),
            "Distance between topics": abs(topics[:, 0] - topics[:, 1]).sum(axis=1),
            "Log likelihood at even shares": np.log(topics.mean(axis=1)) @ data[0].sum(axis=0),
        }

    estimator = bayes_core.LDA(k, doc_topic_prior=prior, topic_word_prior=prior, max_iter=500, burn_in=0.2)
    return Experiment(estimator, simulate, extract_quantities)


def _build_logistic(n_rows: int = 25, n_classes: int = 3, variance: float = 1.0) -> Experiment:
    def simulate(rng: np.random.Generator) -> tuple[Draws, Data]:
        while True:  # every class must occur, and a condition on the data alone preserves the posterior
            X = rng.standard_normal((n_rows, 2)) @ [[1, 0.6], [0, 0.8]]
            coef, intercept = (rng.normal(0, np.sqrt(variance), size) for size in ((n_classes, 2), n_classes))
            y = np.argmax(X @ coef.T + intercept + rng.gumbel(size=(n_rows, n_classes)), axis=1)
            if len(set(y)) == n_classes:
                return {"coef": coef, "intercept": intercept}, (X, y)

    def extract_quantities(draws: Draws, data: Data) -> dict[str, np.ndarray]:
        (X, y), coef, intercept = data, draws["coef"], draws["intercept"]
        log_probs = special.log_softmax(coef @ X.T + intercept[..., None], axis=1)
        return {
            "Difference of slopes": coef[:, 1, 0] - coef[:, 0, 0],
            "Difference of intercepts": intercept[:, 2] - intercept[:, 0],
            "Log likelihood": log_probs[:, y, np.arange(n_rows)].sum(axis=1),
        }

    return Experiment(
        bayes_core.LogisticRegression(prior_variance=variance, max_iter=300), simulate, extract_quantities
    )


def _build_binomial_beta_poisson(n_counts: int = 5, rate: float = 8.0, a: float = 2.0, b: float = 3.0) -> Experiment:
    def simulate(rng: np.random.Generator) -> tuple[Draws, Data]:
        theta = rng.beta(a, b)
        return {"theta": np.array(theta)}, (rng.binomial(rng.poisson(rate, n_counts), theta), None)

    estimator = bayes_core.BinomialBetaPoisson(rate=rate, a=a, b=b, max_iter=500)
    return Experiment(estimator, simulate, lambda draws, data: {"θ": draws["theta"]})
