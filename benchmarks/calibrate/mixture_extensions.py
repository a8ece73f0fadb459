"""Calibration of the mixtures beyond the textbook: fixed priors, and simulators that share no code with the models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from bayes_core import GaussianMixture, LatentClassModel, PoissonMixture
from bayes_core.base.protocols import Draws
from bayes_core.models.mixture.families.column_product import ColumnProduct
from bayes_core.models.mixture.families.student_t import StudentT
from benchmarks.calibrate.ranks import Data, Experiment

K, ALPHA, N_ROWS = 2, 2.0, 15
_SETTINGS: dict[str, Any] = {"weight_concentration_prior": ALPHA, "init_params": "random", "max_iter": 1_000}
_HYPERPRIOR_SHAPE, _HYPERPRIOR_RATES, _MEAN = 4.0, np.array([3.0, 6.0, 4.0]), np.array([1.0, -2.0, 0.0])
_NUMBER_PRIOR, _COUNT_PRIOR, _CATEGORY_PRIOR = (3.0, 2.0, 0.5, 1.0), (3.0, 0.8, 0.0, 0.0), (0.7, 0.0, 0.0, 0.0)


class FixedPriorGaussian(GaussianMixture):
    """A `GaussianMixture` of three columns whose hyperpriors do not depend on the data. It has no variance floor."""

    samplers = frozenset({"gibbs"})

    def _build_prior(self, X: np.ndarray) -> StudentT:
        family: Any = super()._build_prior(X)
        fixed = {"hyperprior_shape": _HYPERPRIOR_SHAPE, "hyperprior_rate": _HYPERPRIOR_RATES}
        return StudentT(**family._asdict() | fixed | {"min_variance": np.zeros(3)})


class AugmentedCounts(PoissonMixture):
    samplers = frozenset({"gibbs"})


class FixedPriorLatentClass(LatentClassModel):
    """A `LatentClassModel` of a number, a count and three categories, coded 0 to 2."""

    def _learn_columns(self, series: Any) -> None:
        self.column_types_, self.categories_ = (
            ("number", "count", "category"),
            [np.empty(0), np.empty(0), np.arange(3.0)],
        )

    def _build_prior(self, X: np.ndarray) -> ColumnProduct:
        priors = np.array([_NUMBER_PRIOR, _COUNT_PRIOR, _CATEGORY_PRIOR])
        return ColumnProduct.from_columns(np.arange(3), np.array([1, 1, 3]), priors)


def _hide_values(X: np.ndarray, n_columns: int) -> np.ndarray:
    """Make a fixed pattern missing: none, one or two of the first `n_columns` values of a row."""
    X = X.astype(float)
    X[1::3, 0] = X[1::6, n_columns - 1] = X[2::6, 1] = np.nan
    return X


@dataclass(frozen=True)
class RobustSimulator:
    """Student-t clusters under the hierarchical prior, with missing values."""

    covariance_type: str
    df: float = 5.0
    nu: float = 7.0

    def build_estimator(self) -> GaussianMixture:
        priors = {"mean_prior": _MEAN, "degrees_of_freedom_prior": self.nu, "tail_degrees_of_freedom": self.df}
        return FixedPriorGaussian(K, covariance_type=self.covariance_type, **priors | _SETTINGS)

    def sample_parameters(self, rng: np.random.Generator) -> Draws:
        beta, tau = (
            rng.gamma(_HYPERPRIOR_SHAPE, 1 / _HYPERPRIOR_SHAPE),
            rng.gamma(_HYPERPRIOR_SHAPE, 1 / _HYPERPRIOR_RATES),
        )
        if self.covariance_type == "diag":
            scales = rng.chisquare(2, 3) / tau / rng.chisquare(self.nu, (K, 3))
            offsets = np.sqrt(scales) * rng.standard_normal((K, 3))
        else:
            scales = stats.invwishart.rvs(self.nu, stats.wishart.rvs(4, np.diag(1 / tau), random_state=rng), K, rng)
            scales = scales[[0] * K] if self.covariance_type == "tied" else scales
            offsets = np.matvec(np.linalg.cholesky(scales), rng.standard_normal((K, 3)))
        covariances = scales * self.df / (self.df - 2)
        return {"weights": rng.dirichlet([ALPHA] * K), "means": _MEAN + offsets / beta**0.5, "covariances": covariances}

    def sample_rows(self, parameters: Draws, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        labels, scales = rng.choice(K, n_rows, p=parameters["weights"]), parameters["covariances"] * (1 - 2 / self.df)
        roots = np.linalg.cholesky(scales if scales.ndim == 3 else scales[:, None] * np.eye(3))
        noise = np.matvec(roots[labels], rng.standard_normal((n_rows, 3)))
        return _hide_values(
            parameters["means"][labels] + noise / np.sqrt(rng.chisquare(self.df, (n_rows, 1)) / self.df), 3
        )

    def extract_quantities(self, draws: Draws, data: Data) -> dict[str, np.ndarray]:
        covariances = draws["covariances"]
        log_dets = np.linalg.slogdet(covariances)[1] if covariances.ndim == 4 else np.log(covariances).sum(axis=-1)
        return {
            "Largest weight": draws["weights"].max(axis=1),
            "Highest centre": draws["means"][..., 0].max(axis=1),
            "Largest determinant": log_dets.max(axis=1),
        }


@dataclass(frozen=True)
class CountSimulator:
    """Zero-inflated negative binomial counts in two columns, with missing values and an exposure whose mean is 1."""

    shape: float = 3.0
    rate: float = 0.8

    def build_estimator(self) -> PoissonMixture:
        priors = {"shape_prior": self.shape, "rate_prior": self.rate}
        return AugmentedCounts(K, family="negative-binomial", zero_inflated=True, exposure=2, **priors | _SETTINGS)

    def sample_parameters(self, rng: np.random.Generator) -> Draws:
        r = rng.exponential(size=2) ** -2
        while (abs(np.log(r) - 3.5) > 10.5).any():  # the support of the prior
            r = rng.exponential(size=2) ** -2
        p, shared = rng.beta(self.shape, self.rate * r + 1, (K, 2)), np.ones((K, 1))
        parameters = {"rates": r * p / (1 - p), "dispersions": shared * r, "zero_inflations": shared * rng.random(2)}
        return {"weights": rng.dirichlet([ALPHA] * K), **parameters}

    def sample_rows(self, parameters: Draws, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        labels, exposures = rng.choice(K, n_rows, p=parameters["weights"]), np.linspace(0.4, 1.6, n_rows)[:, None]
        r, rates = parameters["dispersions"][0], parameters["rates"][labels]
        counts = rng.poisson(rng.gamma(r * exposures, rates / r)) * (
            rng.random((n_rows, 2)) > parameters["zero_inflations"][0]
        )
        return _hide_values(np.hstack([counts, exposures]), 2)

    def extract_quantities(self, draws: Draws, data: Data) -> dict[str, np.ndarray]:
        return {
            "Highest centre": np.log(draws["rates"][..., 0].max(axis=1)),
            "Dispersion": np.log(draws["dispersions"][:, 0, 1]),
            "Share of extra zeros": draws["zero_inflations"][:, 0, 0],
        }


class LatentClassSimulator:
    """A number, a count and a category, with missing values."""

    def build_estimator(self) -> LatentClassModel:
        return FixedPriorLatentClass(K, **_SETTINGS)

    def sample_parameters(self, rng: np.random.Generator) -> Draws:
        a, b, beta, m = _NUMBER_PRIOR
        sds = rng.gamma(a, 1 / b, (K, 1)) ** -0.5
        return {
            "weights": rng.dirichlet([ALPHA] * K),
            "means": rng.normal(m, sds / beta**0.5),
            "sds": sds,
            "rates": rng.gamma(_COUNT_PRIOR[0], 1 / _COUNT_PRIOR[1], (K, 1)),
            "probabilities": rng.dirichlet([_CATEGORY_PRIOR[0]] * 3, K),
        }

    def sample_rows(self, parameters: Draws, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        labels = rng.choice(K, n_rows, p=parameters["weights"])
        numbers, counts = (
            rng.normal(parameters["means"][labels], parameters["sds"][labels]),
            rng.poisson(parameters["rates"][labels]),
        )
        return _hide_values(
            np.c_[numbers, counts, rng.multinomial(1, parameters["probabilities"][labels]).argmax(axis=1)], 3
        )

    def extract_quantities(self, draws: Draws, data: Data) -> dict[str, np.ndarray]:
        keys = {
            "Highest centre": "means",
            "Largest sd": "sds",
            "Highest rate": "rates",
            "Highest share": "probabilities",
        }
        return {name: draws[key][..., 0].max(axis=1) for name, key in keys.items()}


def build_experiment(simulator: Any) -> Experiment:
    def simulate(rng: np.random.Generator) -> tuple[Draws, Data]:
        truth = simulator.sample_parameters(rng)
        return truth, (simulator.sample_rows(truth, N_ROWS, rng), None)

    return Experiment(simulator.build_estimator(), simulate, simulator.extract_quantities)


def build_extension_experiments() -> dict[str, Experiment]:
    simulators: dict[str, Any] = {
        f"Student-t mixture, {kind}": RobustSimulator(kind) for kind in ("pooled", "tied", "diag")
    }
    simulators |= {"Negative binomial mixture": CountSimulator(), "Latent classes": LatentClassSimulator()}
    return {name: build_experiment(simulator) for name, simulator in simulators.items()}
