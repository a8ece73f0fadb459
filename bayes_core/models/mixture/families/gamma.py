"""The Poisson likelihood with a Gamma prior."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_core.compiled.simd import Vector, load, maximum, reduce_sum, select_if_equal, to_float64
from bayes_core.compiled.special_functions import log_gamma
from bayes_core.models.mixture.families.protocols import ScalarDraws
from bayes_core.models.mixture.families.special import digamma, sample_log_gamma


class Gamma(NamedTuple):
    """The family λ_d ~ Gam(a_d, b_d), x_d ~ Poi(λ_d). Its methods are documented in `protocols`.

    The sufficient statistics are the size and the column sums. The packed parameters are the log weight, a constant
    and the log rates, with log density constant + Σ x log λ. A posterior stores each column's log normalizer instead
    of its log rate, followed by log(b + 1) and log(b − 1).

    Attributes
    ----------
    shape, rate : ndarray of shape (D,)
        a and b.
    """

    shape: np.ndarray
    rate: np.ndarray

    @property
    def supported_methods(self) -> tuple[str, ...]:
        return "gibbs", "cgs", "vi"

    # Likelihood

    @property
    def n_features(self) -> int:
        return len(self.shape)

    @property
    def parameter_size(self) -> int:
        return 2 + 3 * self.n_features

    def compute_log_density(self, parameters: np.ndarray, tile: np.ndarray, workspace: np.ndarray) -> Vector:
        log_density = to_float64(parameters[1])
        for d in range(len(tile)):
            log_density += load(tile, d) * parameters[2 + d]
        return log_density

    def compute_log_base_measure(self, X: np.ndarray) -> np.ndarray:
        if (max_count := X.max()) < X.size:  # a lookup table needs fewer evaluations
            return -gammaln(np.arange(1, max_count + 2))[X.astype(np.intp)].sum(axis=1)
        return -gammaln(X + 1).sum(axis=1)

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        return {"rates": np.exp(parameters[..., 2 : 2 + self.n_features])}

    def sample_rows(self, parameters: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(self.unpack_parameters(parameters)["rates"], (n_rows, self.n_features)).astype(float)

    # ConjugateFamily

    @property
    def statistics_size(self) -> int:
        return 1 + self.n_features

    def add_row(self, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
        statistics[0] += weight
        is_exact = True
        for d in range(len(tile)):
            is_exact &= weight > 0.0 or statistics[1 + d] < 2.0**53
            statistics[1 + d] += weight * tile[d, lane]
        return is_exact

    def compute_posterior(self, statistics: np.ndarray, parameters: np.ndarray) -> float:
        D, log_normalizer = len(self.shape), 0.0
        for d in range(D):
            shape, rate = self.shape[d] + statistics[1 + d], self.rate[d] + statistics[0]
            parameters[2 + d] = math.lgamma(shape) - shape * math.log(rate)
            parameters[2 + D + d] = math.log(rate + 1.0)
            parameters[2 + 2 * D + d] = math.log(self.rate[d] + max(statistics[0] - 1.0, 0.0))
            log_normalizer += parameters[2 + d]
        return log_normalizer

    def sample_posterior(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        previous: np.ndarray,
        overrelaxation: float,
        rng: np.random.Generator,
    ) -> None:
        parameters[1] = 0.0
        for d in range(len(self.shape)):
            shape, log_rate = self.shape[d] + statistics[1 + d], math.log(self.rate[d] + statistics[0])
            parameters[2 + d] = sample_log_gamma(rng, shape, previous[2 + d] + log_rate, overrelaxation) - log_rate
            parameters[1] -= math.exp(parameters[2 + d])

    def pool_statistics(self, statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.tensordot(weights, statistics, 1)

    def compute_hyperparameters(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the posterior's shapes and rates, each of shape (..., D)."""
        return self.shape + statistics[..., 1:], self.rate + statistics[..., :1]

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        return {"rates": self.compute_centres(statistics)}

    # VariationalFamily

    def compute_expectations(self, statistics: np.ndarray, parameters: np.ndarray) -> None:
        parameters[1] = 0.0
        for d in range(len(self.shape)):
            shape, rate = self.shape[d] + statistics[1 + d], self.rate[d] + statistics[0]
            parameters[1] -= shape / rate
            parameters[2 + d] = digamma(shape) - math.log(rate)

    def accumulate_sums(
        self, sums: np.ndarray, parameters: np.ndarray, tiles: np.ndarray, weights: np.ndarray, workspace: np.ndarray
    ) -> None:
        for d in range(len(self.shape)):
            column_sum = to_float64(0.0)
            for t in range(len(tiles)):
                column_sum += load(tiles[t], d) * load(weights, t)
            sums[1 + d] += reduce_sum(column_sum)

    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None:
        pass

    # PredictiveFamily and CollapsedFamily

    def compute_log_predictive(
        self, statistics: np.ndarray, posterior: np.ndarray, tile: np.ndarray, member: Vector, workspace: np.ndarray
    ) -> Vector:
        # The negative binomial is the ratio of the normalizers with and without the row.
        D, sign, log_ratio = len(tile), 1.0 - 2.0 * member, to_float64(0.0)
        for d in range(D):
            shape = (statistics[1 + d] + sign * load(tile, d)) + self.shape[d]
            log_rate = select_if_equal(member, 1.0, posterior[2 + 2 * D + d], posterior[2 + D + d])
            log_ratio += log_gamma(shape) - shape * log_rate - posterior[2 + d]
        return sign * log_ratio

    def compute_log_size_term(self, sizes: np.ndarray) -> np.ndarray:
        return np.zeros(sizes.shape)

    def update_posterior(
        self, size: float, posterior: np.ndarray, tile: np.ndarray, lane: int, sign: float, workspace: np.ndarray
    ) -> bool:
        return False  # `compute_posterior` costs no more

    def bound_predictive_change(self, statistics: np.ndarray, tile: np.ndarray, lane: int) -> Vector:
        # The derivatives are at most 1/n in the size n, max(x/a, 1/b) in the shape and max(a/b², x/b) in the rate, all
        # without x's own row. Removing that row at most halves a, or else the bound exceeds any slack.
        inverse_size = 1.0 / max(statistics[0] - 1.0, 1e-9)
        bound = to_float64(inverse_size)
        for d in range(len(tile)):
            shape, added, x = self.shape[d] + statistics[1 + d], tile[d, lane], load(tile, d)
            bound += maximum(x * (2.0 * added / shape), inverse_size * added)
            bound += inverse_size * maximum(x, inverse_size * (shape + added))
        return bound

    # ReportingFamily

    def compute_centres(self, statistics: np.ndarray) -> np.ndarray:
        return np.divide(*self.compute_hyperparameters(statistics))

    def compute_cross_log_likelihood(self, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
        rates = self.compute_centres(reference)
        return statistics[..., 1:] @ np.log(rates).T - statistics[..., :1] * rates.sum(axis=1)

    def extract_scalars(self, draws: dict[str, np.ndarray]) -> ScalarDraws:
        return {("rates", (d,)): rates for d, rates in enumerate(draws["rates"].T)}
