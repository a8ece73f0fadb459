"""Negative binomial or Poisson counts with missing values, zero inflation and an exposure."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_core.compiled import inline_kernel, kernel, simd
from bayes_core.compiled.random_streams import generate_uniforms, sample_stream_key
from bayes_core.compiled.simd import WIDTH, Vector, load, reduce_sum, select_if_equal, to_float64
from bayes_core.compiled.special_functions import exp, log, log_gamma
from bayes_core.models.mixture.families.gamma import Gamma
from bayes_core.models.mixture.families.protocols import ScalarDraws
from bayes_core.models.mixture.families.special import digamma, sample_log_gamma

# The arrays of length D that follow the size in the statistics, and the first two entries in the parameters.
_COUNTS, _EXPOSURES, _STRUCTURAL, _OBSERVED, _DISPERSION = range(5)
_COUNT_TERM, _EXPOSURE_TERM, _LOG_ZERO, _LOG_NONZERO, _SHAPE, _RATE = range(6)
_MIN_LOG_DISPERSION, _MAX_LOG_DISPERSION = -7.0, 14.0


@inline_kernel
def _compute_log_beta(a: float, b: float) -> float:
    """Return log B(a, b). Stirling's series avoids the cancellation of two large log gamma functions."""
    low, high = min(a, b), max(a, b)
    if high < 1e3:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    series = (high - 0.5) * math.log1p(low / high) + low * (math.log(a + b) - 1.0) - low / (12.0 * high * (a + b))
    return math.lgamma(low) - series


@inline_kernel
def _compute_column_density(D: int, d: int, parameters: np.ndarray, x: Vector, e: Vector, inflated: int) -> Vector:
    """Return the terms of the log density of the counts `x` at the exposures `e` that depend on the cluster."""
    column = parameters[2 + d :]
    value = x * column[_COUNT_TERM * D] + e * column[_EXPOSURE_TERM * D] + column[_LOG_NONZERO * D]
    if inflated:
        log_zero = column[_LOG_ZERO * D]
        either = simd.maximum(value, log_zero) + log(1.0 + exp(0.0 - simd.absolute(value - log_zero)))
        value = select_if_equal(x, 0.0, either, value)
    return select_if_equal(x, x, value, 0.0)


@inline_kernel
def _load_exposure(D: int, tile: np.ndarray) -> Vector:
    return load(tile, D) if len(tile) > D else to_float64(1.0)


@kernel
def _sum_count_terms(summary: np.ndarray, shape: float) -> float:
    """Return Σ log Γ(x + shape × e) − log Γ(shape × e) over one column, which no assignment changes."""
    total = to_float64(0.0)
    for t in range(len(summary)):
        size = shape * load(summary[t], 1)
        total += load(summary[t], 2) * (log_gamma(load(summary[t], 0) + size) - log_gamma(size))
    return float(reduce_sum(total))


@kernel
def _compute_log_evidence(family: Any, statistics: np.ndarray, d: int, shape: float) -> float:
    """Return the log ratio of the normalizers of the posterior and the prior of column d's rates."""
    D, a, b, total = len(family.shape), family.shape[d], family.rate[d], 0.0
    for k in range(len(statistics)):
        count, exposure = a + statistics[k, 1 + _COUNTS * D + d], b + statistics[k, 1 + _EXPOSURES * D + d]
        if family.is_overdispersed:
            total += _compute_log_beta(count, exposure * shape + 1.0) - _compute_log_beta(a, b * shape + 1.0)
        else:
            total += math.lgamma(count) - count * math.log(exposure) - math.lgamma(a) + a * math.log(b)
    return total


@kernel
def _score_dispersion(family: Any, statistics: np.ndarray, summary: np.ndarray, d: int, log_dispersion: float) -> float:
    """Return the log posterior density of column d's log r, with its rates integrated out."""
    if not _MIN_LOG_DISPERSION <= log_dispersion <= _MAX_LOG_DISPERSION:
        return -math.inf
    shape, log_sd = math.exp(log_dispersion) / family.mean_exposure, -0.5 * log_dispersion
    log_likelihood = _sum_count_terms(summary[d], shape) + _compute_log_evidence(family, statistics, d, shape)
    return float(log_likelihood + log_sd - math.exp(log_sd))


@kernel
def _sample_dispersion(
    family: Any, statistics: np.ndarray, summary: np.ndarray, d: int, x: float, rng: np.random.Generator
) -> float:
    """Return the next log r after `x`, by slice sampling from a randomly placed interval."""
    level = _score_dispersion(family, statistics, summary, d, x) - rng.standard_exponential()
    low = x - 4.0 * rng.random()
    high = low + 4.0
    while high - low > 1e-12:
        proposal = low + (high - low) * rng.random()
        if _score_dispersion(family, statistics, summary, d, proposal) > level:
            return proposal
        low, high = (proposal, high) if proposal < x else (low, proposal)
    return x


@kernel
def _improve_dispersion(family: Any, statistics: np.ndarray, summary: np.ndarray, d: int, x: float) -> float:
    """Return log r after one step of Newton's method from `x`, halved until the score rises."""
    h, current = 0.02, _score_dispersion(family, statistics, summary, d, x)
    below = _score_dispersion(family, statistics, summary, d, x - h)
    above = _score_dispersion(family, statistics, summary, d, x + h)
    step = 0.5 * h * (above - below) / (2.0 * current - above - below)
    if not (abs(step) < 2.0 and above + below < 2.0 * current):
        step = 2.0 if above > below else -2.0
    while abs(step) > 1e-4:
        if _score_dispersion(family, statistics, summary, d, x + step) > current:
            return x + step
        step *= 0.5
    return x


@inline_kernel
def _count_zeros(statistics: np.ndarray, D: int, d: int) -> tuple[float, float]:
    """Return the Beta parameters of ψ_d: one more than the numbers of structural zeros and of other counts."""
    structural = observed = 0.0
    for k in range(len(statistics)):
        structural += statistics[k, 1 + _STRUCTURAL * D + d]
        observed += statistics[k, 1 + _OBSERVED * D + d]
    return 1.0 + structural, 1.0 + max(observed - structural, 0.0)


class NegativeBinomial(NamedTuple):
    """The family in which x_d is 0 with probability ψ_d, and otherwise NB(ρ_d e, p_d), with mean λ_d e.

    Its methods are documented in `protocols`. ρ_d = r_d / ē and p_d = λ_d / (λ_d + ρ_d), so a count is the sum of
    independent counts over the parts of its exposure e. The prior p_d ~ Beta(a_d, b_d ρ_d + 1) is conjugate, and tends
    to λ_d ~ Gam(a_d, b_d) as r_d grows. All clusters share ψ_d ~ Beta(1, 1), and r_d, with 1 / √r_d ~ Exp(1).

    Attributes
    ----------
    shape, rate : ndarray of shape (D,)
        a and b.
    is_overdispersed : int
        If 0, r is infinite.
    is_zero_inflated : int ndarray of shape (D,)
        Where 0, ψ is 0.
    has_exposure : int
        Whether e follows the D counts in each row. Otherwise it is 1.
    mean_exposure : float
        ē.
    """

    shape: np.ndarray
    rate: np.ndarray
    is_overdispersed: int
    is_zero_inflated: np.ndarray
    has_exposure: int
    mean_exposure: float

    @classmethod
    def from_gamma(cls, prior: Gamma) -> NegativeBinomial:
        """Return the same model, which then accepts missing values."""
        return cls(*prior, 0, np.zeros(prior.n_features, np.intp), 0, 1.0)

    @property
    def supported_methods(self) -> tuple[str, ...]:
        return "gibbs", "vi"

    @property
    def n_dispersions(self) -> int:
        return len(self.shape) * self.is_overdispersed

    # Likelihood

    @property
    def n_features(self) -> int:
        return len(self.shape) + self.has_exposure

    @property
    def parameter_size(self) -> int:
        return 2 + 6 * len(self.shape)

    def compute_log_density(self, parameters: np.ndarray, tile: np.ndarray, workspace: np.ndarray) -> Vector:
        D, log_density = len(self.shape), to_float64(0.0)
        for d in range(D):
            e = _load_exposure(D, tile)
            log_density += _compute_column_density(D, d, parameters, load(tile, d), e, self.is_zero_inflated[d])
        return log_density

    def compute_log_predictive(
        self, statistics: np.ndarray, posterior: np.ndarray, tile: np.ndarray, member: Vector, workspace: np.ndarray
    ) -> Vector:
        D, log_density = len(self.shape), self.compute_log_density(posterior, tile, workspace)
        for d in range(D if self.is_overdispersed else 0):
            x, size = load(tile, d), posterior[2 + _SHAPE * D + d] * _load_exposure(D, tile)
            log_density += log_gamma(simd.maximum(x, 0.0) + size) - log_gamma(size)
        return log_density

    def compute_log_base_measure(self, X: np.ndarray) -> np.ndarray:
        counts = np.nan_to_num(X[:, : len(self.shape)])
        log_exposures = np.log(X[:, -1]) if self.has_exposure and not self.is_overdispersed else 0.0
        return np.asarray(counts.sum(axis=1) * log_exposures - gammaln(counts + 1).sum(axis=1))

    def _select_used(self, rates: np.ndarray, dispersions: np.ndarray, zeros: np.ndarray) -> dict[str, np.ndarray]:
        parameters = {"rates": rates} | ({"dispersions": dispersions} if self.is_overdispersed else {})
        return parameters | (
            {"zero_inflations": np.broadcast_to(zeros * self.is_zero_inflated, rates.shape)}
            if self.is_zero_inflated.any()
            else {}
        )

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        arrays = np.split(parameters[..., 2:], 6, axis=-1)
        return self._select_used(arrays[_RATE], arrays[_SHAPE] * self.mean_exposure, np.exp(arrays[_LOG_ZERO]))

    def sample_rows(self, parameters: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        return self.sample_counts(parameters, np.full((n_rows, 1), self.mean_exposure), rng)

    def sample_counts(self, parameters: np.ndarray, exposures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a row for each of `exposures`, which has shape (n_rows, 1)."""
        arrays = np.split(parameters[2:], 6)
        means = exposures * arrays[_RATE]
        if self.is_overdispersed:
            means = rng.gamma(exposures * arrays[_SHAPE], arrays[_RATE] / arrays[_SHAPE])
        if self.is_zero_inflated.any():
            means *= rng.random(means.shape) < np.exp(arrays[_LOG_NONZERO])
        return np.hstack([rng.poisson(means.clip(max=1e15)), exposures[:, : self.has_exposure]])

    # AugmentedFamily

    @property
    def local_size(self) -> int:
        return 1 + _DISPERSION * len(self.shape)

    @property
    def statistics_size(self) -> int:
        return self.local_size + len(self.shape)

    def allocate_workspace(self, n_tiles: int) -> np.ndarray:
        return np.empty(0)

    def summarize_data(self, tiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each column's distinct positive counts, exposures and frequencies, shape (D, T, 3, WIDTH)."""
        D, tables = len(self.shape), []
        for d in range(D if self.is_overdispersed else 0):
            is_used = (weights > 0) & (tiles[:, d] > 0)
            keys = tiles[:, d][is_used] + 1j * (tiles[:, D][is_used] if self.has_exposure else 1.0)
            distinct, indices = np.unique(keys, return_inverse=True)
            tables.append([distinct.real, distinct.imag, np.bincount(indices, weights[is_used])])
        n_tiles = max((len(table[0]) for table in tables), default=0) // WIDTH + 1
        summary = np.tile([[0.0], [1.0], [0.0]], (D, 1, n_tiles * WIDTH))
        for d, table in enumerate(tables):
            summary[d, :, : len(table[0])] = table
        return np.ascontiguousarray(summary.reshape(D, 3, n_tiles, WIDTH).swapaxes(1, 2))

    def initialize_hyperparameters(self, statistics: np.ndarray) -> None:
        statistics[:, self.local_size :] = 20.0

    def add_row(self, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
        D = len(self.shape)
        statistics[0] += weight
        for d in range(D):
            x = tile[d, lane]
            if x >= 0.0:
                structural = 0.5 * self.is_zero_inflated[d] * (x == 0.0)
                exposure = tile[D, lane] if self.has_exposure else 1.0
                statistics[1 + _COUNTS * D + d] += weight * x
                statistics[1 + _EXPOSURES * D + d] += weight * (1.0 - structural) * exposure
                statistics[1 + _STRUCTURAL * D + d] += weight * structural
                statistics[1 + _OBSERVED * D + d] += weight
        return True

    def accumulate_rows(
        self,
        sums: np.ndarray,
        parameters: np.ndarray,
        tiles: np.ndarray,
        weights: np.ndarray,
        workspace: np.ndarray,
        rng: np.random.Generator,
        is_sampling: bool,
    ) -> None:
        D = len(self.shape)
        for d in range(D):
            counts = exposures = zeros = observed = to_float64(0.0)
            key = sample_stream_key(rng) if is_sampling else 0
            for t in range(len(tiles)):
                x, e, structural = load(tiles[t], d), _load_exposure(D, tiles[t]), to_float64(0.0)
                weight = select_if_equal(x, x, load(weights, t), 0.0)
                if self.is_zero_inflated[d]:
                    log_density = _compute_column_density(D, d, parameters, to_float64(0.0), e, 1)
                    structural = select_if_equal(x, 0.0, exp(parameters[2 + _LOG_ZERO * D + d] - log_density), 0.0)
                    if is_sampling:
                        structural = simd.select_if_less(generate_uniforms(key, t * WIDTH), structural, 1.0, 0.0)
                counts += weight * simd.maximum(x, 0.0)
                exposures += weight * simd.maximum(1.0 - structural, 0.0) * e
                zeros += weight * structural
                observed += weight
            for index, total in enumerate((counts, exposures, zeros, observed)):
                sums[1 + index * D + d] += reduce_sum(total)

    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None:
        pass

    def compute_expected_parameters(self, statistics: np.ndarray, parameters: np.ndarray, summary: np.ndarray) -> float:
        D, elbo = len(self.shape), 0.0
        for d in range(D):
            dispersion = statistics[0, 1 + _DISPERSION * D + d]
            shape, log_zero, log_nonzero = dispersion / self.mean_exposure, 0.0, 0.0
            if self.is_overdispersed:
                elbo += _score_dispersion(self, statistics, summary, d, math.log(dispersion))
            else:
                elbo += _compute_log_evidence(self, statistics, d, shape)
            if self.is_zero_inflated[d]:
                zeros, others = _count_zeros(statistics, D, d)
                log_zero, log_nonzero = (
                    digamma(zeros) - digamma(zeros + others),
                    digamma(others) - digamma(zeros + others),
                )
                elbo += _compute_log_beta(zeros, others) - (zeros - 1.0) * log_zero - (others - 1.0) * log_nonzero
            for k in range(len(statistics)):
                count, exposure = statistics[k, 1 + _COUNTS * D + d], statistics[k, 1 + _EXPOSURES * D + d]
                a, b, column = self.shape[d] + count, self.rate[d] + exposure, parameters[k, 2 + d :]
                if self.is_overdispersed:
                    total = digamma(a + b * shape + 1.0)
                    count_term, exposure_term = digamma(a) - total, shape * (digamma(b * shape + 1.0) - total)
                else:
                    count_term, exposure_term = digamma(a) - math.log(b), -a / b
                column[_COUNT_TERM * D], column[_EXPOSURE_TERM * D] = count_term, exposure_term
                column[_LOG_ZERO * D], column[_LOG_NONZERO * D] = log_zero, log_nonzero
                elbo -= count * count_term + exposure * exposure_term
        return elbo

    def sample_parameters(self, statistics: np.ndarray, parameters: np.ndarray, rng: np.random.Generator) -> None:
        D = len(self.shape)
        for d in range(D):
            shape, log_zero, log_nonzero = statistics[0, 1 + _DISPERSION * D + d] / self.mean_exposure, 0.0, 0.0
            if self.is_zero_inflated[d]:
                zeros, others = _count_zeros(statistics, D, d)
                odds = rng.standard_gamma(zeros) / rng.standard_gamma(others)
                log_zero, log_nonzero = -math.log1p(1.0 / odds), -math.log1p(odds)
            for k in range(len(statistics)):
                column, b = parameters[k, 2 + d :], self.rate[d] + statistics[k, 1 + _EXPOSURES * D + d]
                log_count = sample_log_gamma(rng, self.shape[d] + statistics[k, 1 + _COUNTS * D + d], 0.0, 0.0)
                if self.is_overdispersed:
                    log_odds = log_count - math.log(rng.standard_gamma(b * shape + 1.0))
                    log_complement, rate = -math.log1p(math.exp(log_odds)), shape * math.exp(log_odds)
                    count_term, exposure_term = log_odds + log_complement, shape * log_complement
                else:
                    count_term, rate = log_count - math.log(b), math.exp(log_count) / b
                    exposure_term = -rate
                column[_COUNT_TERM * D], column[_EXPOSURE_TERM * D] = count_term, exposure_term
                column[_LOG_ZERO * D], column[_LOG_NONZERO * D] = log_zero, log_nonzero
                column[_SHAPE * D], column[_RATE * D] = shape, rate

    def update_hyperparameters(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        summary: np.ndarray,
        rng: np.random.Generator,
        is_sampling: bool,
    ) -> float:
        D, count_terms = len(self.shape), 0.0
        for d in range(D if self.is_overdispersed else 0):
            x = math.log(statistics[0, 1 + _DISPERSION * D + d])
            if is_sampling:
                x = _sample_dispersion(self, statistics, summary, d, x, rng)
                count_terms += _sum_count_terms(summary[d], math.exp(x) / self.mean_exposure)
            else:
                x = _improve_dispersion(self, statistics, summary, d, x)
            for k in range(len(statistics)):
                statistics[k, 1 + _DISPERSION * D + d] = math.exp(x)
        return count_terms

    # ReportingFamily

    def pool_statistics(self, statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
        pooled = np.tensordot(weights, statistics, 1)
        pooled[..., self.local_size :] /= weights.sum()
        return pooled

    def compute_centres(self, statistics: np.ndarray) -> np.ndarray:
        arrays = np.split(statistics[..., 1:], 5, axis=-1)
        return np.asarray((self.shape + arrays[_COUNTS]) / (self.rate + arrays[_EXPOSURES]))

    def compute_hyperparameters(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the shapes and rates of Gamma distributions with about the mean and variance of each λ's posterior."""
        arrays, rates = np.split(statistics[..., 1:], 5, axis=-1), self.compute_centres(statistics)
        inflation = 1 + self.is_overdispersed * rates * self.mean_exposure / arrays[_DISPERSION]
        shapes = (self.shape + arrays[_COUNTS]) / inflation
        return shapes, shapes / rates

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        arrays = np.split(statistics[..., 1:], 5, axis=-1)
        zeros, observed = (arrays[index].sum(axis=-2, keepdims=True) for index in (_STRUCTURAL, _OBSERVED))
        return self._select_used(self.compute_centres(statistics), arrays[_DISPERSION], (1 + zeros) / (2 + observed))

    def compute_cross_log_likelihood(self, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
        rates, arrays = self.compute_centres(reference), np.split(statistics[..., 1:], 5, axis=-1)
        shapes = reference[:, self.local_size :] / self.mean_exposure if self.is_overdispersed else 1e9 * rates
        log_complements = -np.log1p(rates / shapes)
        count_terms = np.log(rates) + log_complements
        return np.asarray(arrays[_COUNTS] @ count_terms.T + arrays[_EXPOSURES] @ (shapes * log_complements).T)

    def extract_scalars(self, draws: dict[str, np.ndarray]) -> ScalarDraws:
        names = [name for name in draws if name != "weights"]
        return {(name, (d,)): values for name in names for d, values in enumerate(draws[name].T)}
