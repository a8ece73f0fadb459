"""The mixture model of a family that is conjugate only given latent variables and shared hyperparameters."""

import math
from typing import Any

import numpy as np

from bayes_core.compiled import kernel
from bayes_core.compiled.simd import WIDTH
from bayes_core.models.mixture.families.protocols import AugmentedFamily
from bayes_core.models.mixture.families.special import digamma, sample_log_gamma
from bayes_core.models.mixture.model import Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix


class AugmentedModel(Model[Any]):
    """A `Model` whose statistics are those of the completed rows, followed by the shared hyperparameters."""

    __slots__ = ()

    @property
    def is_augmented(self) -> bool:
        return True

    @property
    def local_size(self) -> int:
        return int(self.family.local_size)

    def allocate_workspace(self, n_tiles: int) -> Any:
        return self.family.allocate_workspace(n_tiles)

    def compute_prior_statistics(self) -> np.ndarray:
        self.family.initialize_hyperparameters(statistics := self.allocate_statistics())
        return statistics

    def compute_statistics(self, data: TiledMatrix, labels: np.ndarray) -> np.ndarray:
        """Return statistics from which a fit can start. A `StudentT` requires `data` without missing values."""
        self.family.initialize_hyperparameters(statistics := super().compute_statistics(data, labels))
        return statistics

    def compute_log_normalizer(self, statistics: np.ndarray | None = None) -> float:
        """The objectives include the prior's normalizer, and the posterior has none in closed form."""
        return 0.0 if statistics is None else math.nan

    def compute_expected_parameters(self, statistics: np.ndarray) -> np.ndarray:
        parameters, no_rows = self.allocate_parameters(), np.empty((0, self.family.n_features, WIDTH))
        summary = self.family.summarize_data(no_rows, no_rows[:, 0])
        compute_expected_parameters(self.family, self.concentration, statistics, parameters, summary)
        return parameters

    def sample_posterior(self, statistics: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
        draws = self.allocate_parameters(n_draws)
        _sample_draws(self.family, self.concentration, statistics[None], draws, rng)
        return draws

    def prepare_predictive(self, draws: np.ndarray, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
        """Sample at least `n_samples` parameters from `draws`, because the predictive has no closed form."""
        parameters = self.allocate_parameters(len(draws) * -(-n_samples // len(draws)))
        _sample_draws(self.family, self.concentration, draws, parameters, np.random.default_rng(0))
        parameters[..., 0] -= math.log(len(parameters))
        return np.zeros((*parameters.shape[:2], 1)), parameters


def create_model(family: Any, concentration: float, n_components: int) -> Model[Any]:
    return (AugmentedModel if hasattr(family, "accumulate_rows") else Model)(family, concentration, n_components)


@kernel
def compute_expected_parameters(
    family: AugmentedFamily, alpha: float, statistics: np.ndarray, parameters: np.ndarray, summary: np.ndarray
) -> float:
    """Write the expectations under q(θ, π) into `parameters`, and return the ELBO's terms that involve no row."""
    K, n_rows = len(statistics), 0.0
    for k in range(K):
        n_rows += statistics[k, 0]
    elbo = family.compute_expected_parameters(statistics, parameters, summary)
    for k in range(K):
        size = statistics[k, 0]
        parameters[k, 0] = digamma(alpha + size) - digamma(K * alpha + n_rows)
        elbo += math.lgamma(alpha + size) - math.lgamma(alpha) - size * parameters[k, 0]
    return elbo + math.lgamma(K * alpha) - math.lgamma(K * alpha + n_rows)


@kernel
def sample_parameters(
    family: AugmentedFamily, alpha: float, statistics: np.ndarray, parameters: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw θ and π given `statistics`."""
    family.sample_parameters(statistics, parameters, rng)
    log_total = -math.inf
    for k in range(len(statistics)):
        parameters[k, 0] = sample_log_gamma(rng, alpha + statistics[k, 0], 0.0, 0.0)
        log_total = np.logaddexp(log_total, parameters[k, 0])
    for k in range(len(statistics)):
        parameters[k, 0] -= log_total


@kernel
def _sample_draws(
    family: AugmentedFamily, alpha: float, statistics: np.ndarray, draws: np.ndarray, rng: np.random.Generator
) -> None:
    for index in range(len(draws)):
        sample_parameters(family, alpha, statistics[index % len(statistics)], draws[index], rng)
