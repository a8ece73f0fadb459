"""The mixture model, and its conjugate update from assignments to sufficient statistics to parameters."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayes_core.compiled import inline_kernel, no_alloc_kernel
from bayes_core.compiled.simd import WIDTH, allocate_vectors
from bayes_core.models.mixture.families.protocols import ConjugateFamily, Family, VariationalFamily
from bayes_core.models.mixture.families.special import digamma, sample_log_gamma
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

MIN_OCCUPIED_SIZE = 0.5  # a cluster with fewer expected rows is empty
MIN_OVERRELAXED_SIZE = 20  # a smaller cluster mixes better with independent draws


class Model[F: ConjugateFamily = Family](NamedTuple):
    """π ~ Dir(α), θ_k ~ the family's prior, s_n ~ Cat(π), x_n ~ p(x | θ_k) for k = s_n.

    It is a named tuple so that kernels accept it. `statistics` have shape (..., K, statistics_size), and `parameters`
    have shape (..., K, parameter_size).
    """

    family: F
    concentration: float  # α
    n_components: int  # K

    @property
    def is_augmented(self) -> bool:
        return False

    @property
    def local_size(self) -> int:
        """The number of a cluster's statistics that are sums over its rows."""
        return self.family.statistics_size

    @property
    def draw_bytes(self) -> int:
        """The memory that one draw's statistics and parameters occupy."""
        return 8 * self.n_components * (self.family.statistics_size + self.family.parameter_size)

    def allocate_statistics(self, *shape: int) -> np.ndarray:
        return np.zeros((*shape, self.n_components, self.family.statistics_size))

    def allocate_parameters(self, *shape: int) -> np.ndarray:
        return np.zeros((*shape, self.n_components, self.family.parameter_size))

    def allocate_workspace(self, n_tiles: int) -> Any:
        return allocate_vectors(self.family.n_features * n_tiles)

    def compute_prior_statistics(self) -> np.ndarray:
        return self.allocate_statistics()

    def compute_statistics(self, data: TiledMatrix, labels: np.ndarray) -> np.ndarray:
        """Return each cluster's sufficient statistics. Rows labelled -1 are ignored."""
        statistics = self.allocate_statistics()
        recompute_statistics(self.family, data.tiles, data.tile_labels(labels), statistics)
        return statistics

    def compute_log_normalizer(self, statistics: np.ndarray | None = None) -> float:
        """Return the log normalizer of the posterior, or of the prior if `statistics` is None."""
        statistics = self.allocate_statistics() if statistics is None else statistics
        return float(compute_posteriors(self, statistics, self.allocate_parameters()))

    def compute_objective_offset(self, X: np.ndarray) -> float:
        """Return the term of the log joint and of the ELBO that the kernels omit."""
        return float(self.family.compute_log_base_measure(X).sum()) - self.compute_log_normalizer()

    def compute_expected_parameters(self, statistics: np.ndarray) -> np.ndarray:
        """Return the coefficients of E[log π_k + log p(x | θ_k)] under the posterior given `statistics`."""
        compute_posteriors(self, statistics, parameters := self.allocate_parameters())
        compute_expectations(self, statistics, parameters)
        return parameters

    def prepare_predictive(self: Model[Any], draws: np.ndarray, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the arguments of `compute_log_predictive` for each component of the average over `draws`."""
        posteriors, alpha = self.allocate_parameters(len(draws)), draws[..., 0] + self.concentration
        size_terms = np.log(alpha) + self.family.compute_log_size_term(draws[..., 0])
        _compute_draw_posteriors(self, draws, posteriors)
        posteriors[..., 0] = size_terms - np.log(len(draws) * alpha.sum(axis=1, keepdims=True))
        return draws, posteriors

    def sample_posterior(self, statistics: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
        """Return independent draws of the packed parameters, shape (n_draws, K, parameter_size)."""
        draws = self.allocate_parameters(n_draws)
        _sample_independent_draws(self, statistics, draws, rng)
        return draws

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        alpha = statistics[..., 0] + self.concentration
        return {"weights": alpha / alpha.sum(axis=-1, keepdims=True), **self.family.compute_posterior_means(statistics)}

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        return {"weights": np.exp(parameters[..., 0]), **self.family.unpack_parameters(parameters)}

    def estimate_cost(self, n_rows: int) -> float:
        """Return the approximate number of operations in one pass over `n_rows` rows."""
        size = self.family.statistics_size
        return self.n_components * ((n_rows + 300) * (size + 20) + 4 * size * self.family.n_features)


@inline_kernel
def fill_zeros(array: np.ndarray) -> None:
    for row in range(array.shape[0]):
        for column in range(array.shape[1]):
            array[row, column] = 0.0


@no_alloc_kernel
def recompute_statistics(family: ConjugateFamily, tiles: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    fill_zeros(out)
    for t in range(len(tiles)):
        for lane in range(WIDTH):
            if labels[t, lane] >= 0.0:
                family.add_row(out[int(labels[t, lane])], tiles[t], lane, 1.0)


@no_alloc_kernel
def compute_posteriors(model: Model[ConjugateFamily], statistics: np.ndarray, parameters: np.ndarray) -> float:
    """Write each cluster's posterior into `parameters`, and return the log normalizer of p(θ, π | X, S)."""
    log_normalizer, alpha_sum = 0.0, 0.0
    for k in range(len(statistics)):
        alpha = model.concentration + statistics[k, 0]
        log_normalizer += model.family.compute_posterior(statistics[k], parameters[k]) + math.lgamma(alpha)
        alpha_sum += alpha
    return log_normalizer - math.lgamma(alpha_sum)


@no_alloc_kernel
def _compute_draw_posteriors(model: Model[ConjugateFamily], draws: np.ndarray, posteriors: np.ndarray) -> None:
    for index in range(len(draws)):
        compute_posteriors(model, draws[index], posteriors[index])


@no_alloc_kernel
def compute_expectations(model: Model[VariationalFamily], statistics: np.ndarray, parameters: np.ndarray) -> None:
    """Replace the posteriors in `parameters` by expectations. E[log π_k] omits a term that is constant in k."""
    for k in range(len(statistics)):
        model.family.compute_expectations(statistics[k], parameters[k])
        parameters[k, 0] = digamma(model.concentration + statistics[k, 0])


@no_alloc_kernel
def sample_parameters(
    model: Model[ConjugateFamily],
    statistics: np.ndarray,
    parameters: np.ndarray,
    previous: np.ndarray,
    overrelaxation: float,
    rng: np.random.Generator,
) -> None:
    """Replace the posteriors in `parameters` by a draw with coefficient `overrelaxation`. Overwrites `previous`."""
    max_log_weight, weight_sum, alpha_sum = -math.inf, 0.0, 0.0
    for k in range(len(statistics)):
        alpha_sum += model.concentration + statistics[k, 0]
    # Multiplied by this Gamma variate, the previous weights are independent Gamma variates.
    log_scale = sample_log_gamma(rng, alpha_sum, 0.0, 0.0) if overrelaxation else 0.0
    for k in range(len(statistics)):
        size = statistics[k, 0]
        coefficient = overrelaxation if size >= MIN_OVERRELAXED_SIZE else 0.0
        model.family.sample_posterior(statistics[k], parameters[k], previous[k], coefficient, rng)
        parameters[k, 0] = sample_log_gamma(rng, model.concentration + size, previous[k, 0] + log_scale, coefficient)
        max_log_weight = max(max_log_weight, parameters[k, 0])
    for k in range(len(statistics)):
        weight_sum += math.exp(parameters[k, 0] - max_log_weight)
    for k in range(len(statistics)):
        parameters[k, 0] -= max_log_weight + math.log(weight_sum)


@no_alloc_kernel
def _sample_independent_draws(
    model: Model[ConjugateFamily], statistics: np.ndarray, draws: np.ndarray, rng: np.random.Generator
) -> None:
    for index in range(len(draws)):
        compute_posteriors(model, statistics, draws[index])
        sample_parameters(model, statistics, draws[index], draws[index], 0.0, rng)
