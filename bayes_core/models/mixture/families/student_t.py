"""Student-t or Gaussian clusters with missing values, and full, pooled, tied or diagonal covariances."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_core.compiled import inline_kernel, no_alloc_kernel
from bayes_core.compiled.simd import (
    WIDTH,
    Vector,
    allocate_vectors,
    compare_not_equal,
    find_first_lane,
    load,
    maximum,
    reduce_sum,
    select_if_equal,
    sqrt,
    store,
    to_float64,
)
from bayes_core.compiled.special_functions import log
from bayes_core.models.mixture.families import wishart_hierarchy
from bayes_core.models.mixture.families.block_matrices import unpack_blocks
from bayes_core.models.mixture.families.imputation import Imputation, impute_block, solve_transposed
from bayes_core.models.mixture.families.normal_wishart import (
    NormalWishart,
    accumulate_scatter,
    compute_sized_mahalanobis,
    extract_gaussian_scalars,
)
from bayes_core.models.mixture.families.protocols import ScalarDraws

_LOG_DETERMINANT, _TRACE, _CONSTANT, _OBSERVED, _DISTANCE = range(5)  # the rows of `Workspace.lanes`


class Workspace(NamedTuple):
    """Temporary arrays. T is the number of tiles in a block."""

    completed: np.ndarray  # (D, WIDTH): a tile with its missing values filled in
    offsets: np.ndarray  # (D, WIDTH)
    lanes: np.ndarray  # (5, WIDTH)
    block_offsets: np.ndarray  # (D × T, WIDTH)
    block_weights: np.ndarray  # (T, WIDTH): each row's weight times its u
    tail_constants: np.ndarray  # (D + 1,): by the number of observed values
    imputation: Imputation


@inline_kernel
def _complete_tile(parameters: np.ndarray, tile: np.ndarray, workspace: Workspace) -> int:
    """Replace NaN by the centre, count the observed values, and return a bit mask of the incomplete rows."""
    n_observed = to_float64(0.0)
    for d in range(len(tile)):
        x = load(tile, d)
        store(workspace.completed, d, select_if_equal(x, x, x, parameters[2 + d]))
        n_observed += select_if_equal(x, x, 1.0, 0.0)
    store(workspace.lanes, _OBSERVED, n_observed)
    store(workspace.lanes, _LOG_DETERMINANT, to_float64(parameters[1]))
    store(workspace.lanes, _CONSTANT, to_float64(workspace.tail_constants[len(tile)]))
    return int(compare_not_equal(n_observed, float(len(tile))))


@inline_kernel
def _marginalize_block(family: Any, m: int, lane: int, workspace: Workspace) -> None:
    """Remove the `m` values that were just imputed from the lane's log determinant, tr(ΛH) and constant."""
    lanes, imputation = workspace.lanes, workspace.imputation
    lanes[_CONSTANT, lane] = workspace.tail_constants[int(lanes[_OBSERVED, lane])]
    for a in range(m):
        lanes[_LOG_DETERMINANT, lane] -= math.log(imputation.factor[a, a])
        lanes[_TRACE, lane] -= imputation.precisions[a] * family.min_variance[imputation.columns[a]]


@no_alloc_kernel
def _compute_distances(B: int, parameters: np.ndarray, completed: np.ndarray, offsets: np.ndarray) -> None:
    """Write the squared distance of each row of `completed` to `offsets[0]`."""
    distance = to_float64(0.0)
    if B > 1:
        distance = compute_sized_mahalanobis(B, parameters, completed, offsets)
    for d in range(len(completed) if B == 1 else 0):
        whitened = (load(completed, d) - parameters[2 + d]) * parameters[2 + len(completed) + d]
        distance += whitened * whitened
    store(offsets, 0, distance)


@inline_kernel
def _compute_log_density(
    family: Any, parameters: np.ndarray, tile: np.ndarray, workspace: Workspace, smoothing: float
) -> Vector:
    """Return the log density of each row's observed values, with u integrated out. `smoothing` is 0 or 1."""
    B, lanes, incomplete = family.scale.shape[1], workspace.lanes, _complete_tile(parameters, tile, workspace)
    store(lanes, _TRACE, to_float64(parameters[-2] + parameters[-1]))
    while incomplete:
        lane, incomplete = find_first_lane(incomplete), incomplete & (incomplete - 1)
        for start in range(0, len(tile), B):
            m = impute_block(parameters, tile, workspace.completed, lane, start, workspace.imputation)
            _marginalize_block(family, m, lane, workspace)
    _compute_distances(B, parameters, workspace.completed, workspace.offsets)
    distance = load(workspace.offsets, 0) + smoothing * load(lanes, _TRACE)
    if family.tail_weight:
        distance = (load(lanes, _OBSERVED) + 1.0 / family.tail_weight) * log(1.0 + family.tail_weight * distance)
    return load(lanes, _LOG_DETERMINANT) + load(lanes, _CONSTANT) - 0.5 * distance


@inline_kernel
def _add_imputation_variance(sums: np.ndarray, D: int, m: int, weight: float, imputation: Imputation) -> None:
    """Add `weight` times the conditional covariance of the `m` imputed values to the scatter in `sums`."""
    B, columns, vector = len(imputation.columns), imputation.columns, imputation.vector
    for e in range(m):
        for a in range(e + 1):
            vector[a] = 1.0 if a == e else 0.0
        solve_transposed(imputation, e + 1)
        for a in range(e + 1):
            for c in range(a + 1):
                sums[2 + D + columns[a] * B + columns[c] % B] += weight * vector[a] * vector[c]


class StudentT(NamedTuple):
    """The family u ~ Gam(df/2, df/2), x ~ N(μ, (uΛ)⁻¹), with the prior in `wishart_hierarchy`.

    Its methods are documented in `protocols`. The fit averages the log density over a jitter of each observed value,
    whose variance is H. That adds tr(ΛH) to every squared distance, so tied values cannot form a spike.

    The statistics are the size, Σu, the u-weighted mean and scatter, then β, τ and S. The packed parameters are those
    of `NormalWishart`, then tr(ΛH), and the variance of the mean under q in units of Λ⁻¹.

    Attributes
    ----------
    mean, mean_precision, degrees_of_freedom
        m, β and ν.
    scale : ndarray of shape (D, B)
        S, as in `block_matrices`.
    tail_weight : float
        1 / df, or 0 for Gaussian clusters.
    min_variance : ndarray of shape (D,)
        The diagonal of H.
    is_tied, is_learned : int
        Whether the clusters have one Λ, and whether β and S have hyperpriors. If so, the fields are initial values.
    hyperprior_shape, hyperprior_rate : float, ndarray of shape (D,)
        a and b.
    """

    mean: np.ndarray
    mean_precision: float
    degrees_of_freedom: float
    scale: np.ndarray
    tail_weight: float
    min_variance: np.ndarray
    is_tied: int
    is_learned: int
    hyperprior_shape: float
    hyperprior_rate: np.ndarray

    @classmethod
    def from_normal_wishart(cls, prior: NormalWishart) -> StudentT:
        """Return the same model, which then accepts missing values."""
        D = prior.n_features
        return cls(*prior[:3], np.tril(prior.scale), 0.0, np.zeros(D), 0, 0, 1.0, np.ones(D))

    @property
    def supported_methods(self) -> tuple[str, ...]:
        return "gibbs", "vi"

    # Likelihood

    @property
    def n_features(self) -> int:
        return len(self.mean)

    @property
    def parameter_size(self) -> int:
        return self.local_size + 2

    def compute_log_density(self, parameters: np.ndarray, tile: np.ndarray, workspace: Workspace) -> Vector:
        return _compute_log_density(self, parameters, tile, workspace, 1.0)

    def compute_log_predictive(
        self, statistics: np.ndarray, posterior: np.ndarray, tile: np.ndarray, member: Vector, workspace: Workspace
    ) -> Vector:
        return _compute_log_density(self, posterior, tile, workspace, 0.0)

    def compute_log_base_measure(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(-(~np.isnan(X)).sum(axis=1) / 2 * math.log(2 * math.pi))

    def _compute_covariance_roots(self, parameters: np.ndarray) -> np.ndarray:
        return np.linalg.inv(unpack_blocks(parameters[..., 2 + self.n_features : -2], self.scale.shape[1], False).mT)

    def _convert_to_covariances(self, scales: np.ndarray) -> np.ndarray:
        """Convert blocks of Λ⁻¹ to covariance matrices, or to variances if the blocks are diagonal."""
        return (scales[..., 0, :, :] if scales.shape[-3] == 1 else scales[..., 0, 0]) / (1 - 2 * self.tail_weight)

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        roots, means = self._compute_covariance_roots(parameters), parameters[..., 2 : 2 + self.n_features]
        return {"means": means, "covariances": self._convert_to_covariances(roots.mT @ roots)}

    def sample_rows(self, parameters: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        roots = self._compute_covariance_roots(parameters)
        noise = np.hstack(list(rng.standard_normal((len(roots), n_rows, roots.shape[-1])) @ roots))
        if self.tail_weight:
            noise /= np.sqrt(rng.gamma(0.5 / self.tail_weight, 2 * self.tail_weight, (n_rows, 1)))
        return parameters[2 : 2 + self.n_features] + noise

    # AugmentedFamily

    @property
    def local_size(self) -> int:
        return 2 + self.n_features + self.scale.size

    @property
    def statistics_size(self) -> int:
        return 2 * self.local_size - 1

    def allocate_workspace(self, n_tiles: int) -> Workspace:
        D, halves = self.n_features, np.arange(self.n_features + 1) / 2
        shape = 0.5 / self.tail_weight if self.tail_weight else 0.0
        constants = gammaln(shape + halves) - gammaln(shape) - halves * np.log(shape) if shape else np.zeros(D + 1)
        completed, offsets, lanes, block, weights = map(allocate_vectors, (D, D, 5, D * n_tiles, n_tiles))
        return Workspace(completed, offsets, lanes, block, weights, constants, Imputation.allocate(self.scale.shape[1]))

    def summarize_data(self, tiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.empty(0)

    def initialize_hyperparameters(self, statistics: np.ndarray) -> None:
        (D, B), shared = self.scale.shape, self.local_size
        beta, scale, diagonal = self.mean_precision, self.scale.copy(), (np.arange(D), np.arange(D) % B)
        if self.is_learned and len(occupied := statistics[statistics[:, 0] > 0]):
            variances = occupied[:, 2 + D : shared].sum(axis=0).reshape(D, B)[diagonal] / occupied[:, 0].sum()
            beta = 1 / (1 + ((occupied[:, 2 : 2 + D] - self.mean) ** 2 / variances).mean())
            scale[diagonal] = self.degrees_of_freedom * variances
        statistics[:, shared:] = np.concatenate([[beta], (B + 1) / scale[diagonal], scale.ravel()])

    def add_row(self, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
        (D, B), step = self.scale.shape, weight / (statistics[0] + weight)
        for i in range(D):  # Welford's update of a complete row, with u = 1
            start, offset = i - i % B, statistics[0] * step * (tile[i, lane] - statistics[2 + i])
            for j in range(i % B + 1):
                statistics[2 + D + i * B + j] += offset * (tile[start + j, lane] - statistics[2 + start + j])
            statistics[2 + D + i * B + i % B] += weight * self.min_variance[i]
        for i in range(D):
            statistics[2 + i] += step * (tile[i, lane] - statistics[2 + i])
        statistics[0] = statistics[1] = statistics[0] + weight
        return True

    def accumulate_rows(
        self,
        sums: np.ndarray,
        parameters: np.ndarray,
        tiles: np.ndarray,
        weights: np.ndarray,
        workspace: Workspace,
        rng: np.random.Generator,
        is_sampling: bool,
    ) -> None:
        T, (D, B), tail = len(tiles), self.scale.shape, self.tail_weight
        completed, _, lanes, offsets, scaled_weights, _, imputation = workspace
        for t in range(T):
            incomplete = _complete_tile(parameters, tiles[t], workspace) & compare_not_equal(load(weights, t), 0.0)
            store(lanes, _TRACE, to_float64(parameters[-2] + parameters[-1]))
            for d in range(D):
                store(offsets, d * T + t, to_float64(0.0))  # the noise of the imputed values, for u = 1
            while incomplete:
                lane, incomplete = find_first_lane(incomplete), incomplete & (incomplete - 1)
                for start in range(0, D, B):
                    m = impute_block(parameters, tiles[t], completed, lane, start, imputation)
                    _marginalize_block(self, m, lane, workspace)
                    if not is_sampling:
                        _add_imputation_variance(sums, D, m, weights[t, lane], imputation)
                        continue
                    for a in range(m):
                        imputation.vector[a] = rng.standard_normal()
                    solve_transposed(imputation, m)
                    for a in range(m):
                        offsets[imputation.columns[a] * T + t, lane] = imputation.vector[a]
            u = to_float64(1.0)
            if tail:  # u ~ Gam((df + observed) / 2, (df + distance) / 2)
                store(lanes, _DISTANCE, 0.5 * (load(lanes, _OBSERVED) + 1.0 / tail))
                for lane in range(WIDTH if is_sampling else 0):
                    if weights[t, lane]:
                        lanes[_DISTANCE, lane] = rng.standard_gamma(lanes[_DISTANCE, lane])
                _compute_distances(B, parameters, completed, workspace.offsets)
                distance = load(workspace.offsets, 0) + load(lanes, _TRACE)
                u = 2.0 * load(lanes, _DISTANCE) / (distance + 1.0 / tail)
            weight, sd = load(weights, t) * u, 1.0 / sqrt(maximum(u, 1e-300))
            store(scaled_weights, t, weight)
            sums[1] += reduce_sum(weight)
            for d in range(D):
                store(offsets, d * T + t, load(completed, d) - parameters[2 + d] + sd * load(offsets, d * T + t))
        for d in range(D):
            first_moment = second_moment = observed = to_float64(0.0)
            for t in range(T):
                x, offset, weight = load(tiles[t], d), load(offsets, d * T + t), load(scaled_weights, t)
                first_moment += weight * offset
                second_moment += weight * offset * offset
                observed += select_if_equal(x, x, weight, 0.0)
            sums[2 + d] += reduce_sum(first_moment)
            jitter = self.min_variance[d] * observed
            sums[2 + D + d * B + d % B] += reduce_sum(jitter if B > 1 else jitter + second_moment)
        if B > 1:
            accumulate_scatter(sums[1:], D, T, offsets, scaled_weights)

    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None:
        (D, B), inverse_weight = self.scale.shape, 1.0 / sums[1] if sums[1] > 1e-200 else 0.0
        for i in range(D):
            for j in range(i % B + 1):
                sums[2 + D + i * B + j] -= sums[2 + i] * inverse_weight * sums[2 + i - i % B + j]
        for i in range(D):
            sums[2 + i] = parameters[2 + i] + sums[2 + i] * inverse_weight

    def compute_expected_parameters(self, statistics: np.ndarray, parameters: np.ndarray, summary: np.ndarray) -> float:
        return float(wishart_hierarchy.compute_expected_parameters(self, statistics, parameters))

    def sample_parameters(self, statistics: np.ndarray, parameters: np.ndarray, rng: np.random.Generator) -> None:
        wishart_hierarchy.sample_parameters(self, statistics, parameters, rng)

    def update_hyperparameters(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        summary: np.ndarray,
        rng: np.random.Generator,
        is_sampling: bool,
    ) -> float:
        if self.is_learned:
            if not is_sampling:
                wishart_hierarchy.compute_expected_parameters(self, statistics, parameters)
            wishart_hierarchy.update_hyperparameters(self, statistics, parameters, rng, is_sampling)
        return 0.0

    # ReportingFamily

    def _unpack_moments(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return Σu (..., 1), the means (..., D) and the blocks of the scatter (..., D / B, B, B)."""
        D, B = self.scale.shape
        scatters = unpack_blocks(statistics[..., 2 + D : self.local_size], B)
        return statistics[..., 1:2], statistics[..., 2 : 2 + D], scatters

    def _compute_outer_blocks(self, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        offsets = offsets.reshape(*offsets.shape[:-1], -1, self.scale.shape[1])
        return np.asarray(weights[..., None, None] * offsets[..., :, None] * offsets[..., None, :])

    def pool_statistics(self, statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
        D, shared, pooled = self.n_features, self.local_size, np.tensordot(weights, statistics, 1)
        sizes, means, _ = self._unpack_moments(statistics)
        sizes = sizes * weights.reshape(-1, *[1] * (sizes.ndim - 1))
        pooled[..., 2 : 2 + D] = (sizes * means).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1e-300)
        between = self._compute_outer_blocks(sizes, means - pooled[..., 2 : 2 + D]).sum(axis=0)
        pooled[..., 2 + D : shared] += between.reshape(*pooled.shape[:-1], -1)
        pooled[..., shared:] /= weights.sum()
        return pooled

    def compute_centres(self, statistics: np.ndarray) -> np.ndarray:
        weights, beta = statistics[..., 1:2], statistics[..., self.local_size, None]
        return np.asarray((weights * statistics[..., 2 : 2 + self.n_features] + beta * self.mean) / (weights + beta))

    def _compute_scales(self, statistics: np.ndarray) -> np.ndarray:
        """Return the blocks of the posterior mean of Λ⁻¹, or of ⟨Λ⟩⁻¹ where that does not exist."""
        (D, B), (weights, means, scatters) = self.scale.shape, self._unpack_moments(statistics)
        beta, sizes = statistics[..., self.local_size, None], statistics[..., :1, None, None]
        scatters = scatters + self._compute_outer_blocks(weights * beta / (weights + beta), means - self.mean)
        if self.is_tied:
            scatters, sizes = (values.sum(axis=-4, keepdims=True) for values in (scatters, sizes))
        nu, S = self.degrees_of_freedom + sizes, unpack_blocks(statistics[..., self.local_size + 1 + D :], B)
        return np.asarray((S + scatters) / np.where(nu - B - 1 > 1e-3, nu - B - 1, nu))

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        covariances = self._convert_to_covariances(self._compute_scales(statistics))
        return {"means": self.compute_centres(statistics), "covariances": covariances}

    def compute_cross_log_likelihood(self, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
        scales, (weights, means, scatters) = self._compute_scales(reference), self._unpack_moments(statistics)
        sds = np.sqrt(np.einsum("...ii->...i", scales))
        sd_products = sds[..., :, None] * sds[..., None, :]
        correlations = scales / sd_products + 1e-10 * np.eye(scales.shape[-1])
        precisions = np.linalg.inv(correlations) / sd_products
        log_determinants = np.linalg.slogdet(correlations)[1].sum(axis=1) + 2 * np.log(sds).sum(axis=(1, 2))
        deviance = scatters.reshape(*weights.shape[:-1], -1) @ precisions.reshape(len(reference), -1).T
        deviance += statistics[..., :1] * log_determinants
        for j, (centre, precision) in enumerate(zip(self.compute_centres(reference), precisions, strict=True)):
            offsets = means - centre
            whitened = offsets @ precision[0] if len(precision) == 1 else offsets * precision.ravel()
            deviance[..., j] += (whitened * weights * offsets).sum(axis=-1)
        return np.asarray(-deviance / 2)

    def extract_scalars(self, draws: dict[str, np.ndarray]) -> ScalarDraws:
        return extract_gaussian_scalars(draws)
