"""The Gaussian likelihood with a Normal-Wishart prior."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_core.compiled import inline_kernel, reduction_kernel
from bayes_core.compiled.simd import Vector, load, maximum, reduce_sum, select_if_equal, store, to_float64
from bayes_core.compiled.special_functions import log
from bayes_core.models.mixture.families.protocols import ScalarDraws
from bayes_core.models.mixture.families.special import digamma, sample_log_gamma, sample_normal

MAX_CORRELATED_COLUMNS = 6  # with more, the pairs of columns would outnumber the other quantities
_MIN_DOWNDATE_RATIO = 1e-5  # a downdate that retains less of a variance has lost too many digits to cancellation


# Unsigned indices skip the wraparound check, which would prevent these loops from vectorizing.


@reduction_kernel
def _dot(array: np.ndarray, left: int, right: int, length: int) -> float:
    product = 0.0
    for k in range(length):
        product += array[np.uintp(left + k)] * array[np.uintp(right + k)]
    return product


@inline_kernel
def _add_multiple(array: np.ndarray, target: int, source: int, length: int, factor: float) -> None:
    for k in range(length):
        array[np.uintp(target + k)] += factor * array[np.uintp(source + k)]


@inline_kernel
def _convert_to_variates(draw: np.ndarray, posterior: np.ndarray, D: int, mean_sd: float) -> None:
    """Replace `draw` by the independent normal and log gamma variates that yield it under `posterior`."""
    for i in range(D - 1, -1, -1):
        row, whitened = 2 + D + i * D, 0.0
        for j in range(i + 1):
            whitened += draw[row + j] * (draw[2 + j] - posterior[2 + j])
        draw[2 + i] = whitened / mean_sd
        for k in range(i, -1, -1):
            source = 2 + D + k * D
            draw[row + k] /= posterior[source + k]
            for j in range(k):
                draw[row + j] -= draw[row + k] * posterior[source + j]
        draw[row + i] = math.log(0.5 * draw[row + i] ** 2)


@inline_kernel
def _compute_mahalanobis(parameters: np.ndarray, tile: np.ndarray, workspace: np.ndarray) -> Vector:
    """Return each row's squared distance |U (x − centre)|²."""
    # A constant D lets the compiler unroll loops whose overhead would exceed their arithmetic.
    if len(tile) == 1:
        return compute_sized_mahalanobis(1, parameters, tile, workspace)
    if len(tile) == 2:
        return compute_sized_mahalanobis(2, parameters, tile, workspace)
    return compute_sized_mahalanobis(len(tile), parameters, tile, workspace)


@inline_kernel
def compute_sized_mahalanobis(D: int, parameters: np.ndarray, tile: np.ndarray, offsets: np.ndarray) -> Vector:
    for i in range(D):
        store(offsets, i, load(tile, i) - parameters[np.uintp(2 + i)])
    distance = to_float64(0.0)
    if D % 2:
        distance = load(offsets, 0) * parameters[np.uintp(2 + D)]
        distance *= distance
    for i in range(D % 2, D, 2):  # two rows of U share each load
        row = 2 + D + i * D
        upper, lower = to_float64(0.0), load(offsets, i + 1) * parameters[np.uintp(row + D + i + 1)]
        for j in range(i + 1):
            offset = load(offsets, j)
            upper += offset * parameters[np.uintp(row + j)]
            lower += offset * parameters[np.uintp(row + D + j)]
        distance += upper * upper + lower * lower
    return distance


@inline_kernel
def _add_row(D: int, scale: np.ndarray, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
    """Apply Welford's update."""
    size = statistics[0] + weight
    if size <= 0.0:
        for index in range(len(statistics)):
            statistics[index] = 0.0
        return True
    step = weight / size
    gain, is_accurate = statistics[0] * step, True
    for i in range(D):
        row, offset = 1 + D + i * D, gain * (tile[i, lane] - statistics[1 + i])
        old_scatter = statistics[row + i]
        for j in range(i + 1):
            statistics[np.uintp(row + j)] += offset * (tile[j, np.uintp(lane)] - statistics[1 + j])
        is_accurate &= statistics[row + i] + scale[i, i] >= _MIN_DOWNDATE_RATIO * old_scatter
    for i in range(D):
        statistics[1 + i] += step * (tile[i, lane] - statistics[1 + i])
    statistics[0] = size
    return is_accurate


@inline_kernel
def accumulate_scatter(sums: np.ndarray, D: int, T: int, offsets: np.ndarray, weights: np.ndarray) -> None:
    """Add the weighted products of `offsets`, whose row i T + t is column i of tile t, to the scatter in `sums`."""
    for i in range(-(D % 2), D, 2):  # 2 × 2 blocks of the scatter; an odd D starts at index -1
        for j in range(-(D % 2), i + 1, 2):
            top_left = top_right = bottom_left = bottom_right = to_float64(0.0)
            top_start, left_start = max(i, 0) * T, max(j, 0) * T
            for t in range(T):
                weight = load(weights, t)
                top, bottom = weight * load(offsets, top_start + t), weight * load(offsets, (i + 1) * T + t)
                left, right = load(offsets, left_start + t), load(offsets, (j + 1) * T + t)
                top_left += top * left
                top_right += top * right
                bottom_left += bottom * left
                bottom_right += bottom * right
            corner = 1 + D + i * D + j
            sums[corner + D + 1] += reduce_sum(bottom_right)
            if j >= 0:
                sums[corner] += reduce_sum(top_left)
                sums[corner + D] += reduce_sum(bottom_left)
            if j < i:
                sums[corner + 1] += reduce_sum(top_right)


def extract_gaussian_scalars(draws: dict[str, np.ndarray]) -> ScalarDraws:
    """Return one cluster's means, sds and correlations. Its "covariances" may be only their diagonal."""
    covariances, D = draws["covariances"], draws["means"].shape[1]
    sds = np.sqrt(np.einsum("nii->ni", covariances) if covariances.ndim == 3 else covariances)
    scalars: ScalarDraws = {("means", (i,)): draws["means"][:, i] for i in range(D)}
    scalars |= {("sds", (i,)): sds[:, i] for i in range(D)}
    for i, j in combinations(range(D), 2) if D <= MAX_CORRELATED_COLUMNS and covariances.ndim == 3 else ():
        scalars["correlations", (i, j)] = covariances[:, i, j] / sds[:, i] / sds[:, j]
    return scalars


class NormalWishart(NamedTuple):
    """The family Λ ~ W(ν, W), μ ~ N(m, (βΛ)⁻¹), x ~ N(μ, Λ⁻¹). Its methods are documented in `protocols`.

    The sufficient statistics are the size, the mean and the lower triangle of the scatter about that mean. Raw second
    moments would lose the variance of a narrow cluster far from the origin. The packed parameters are the log weight,
    a constant, a centre and a lower triangular U, with log density constant − ½ |U (x − centre)|².

    Attributes
    ----------
    mean : ndarray of shape (D,)
        m.
    mean_precision, degrees_of_freedom : float
        β and ν.
    scale : ndarray of shape (D, D)
        W⁻¹.
    """

    mean: np.ndarray
    mean_precision: float
    degrees_of_freedom: float
    scale: np.ndarray

    @property
    def supported_methods(self) -> tuple[str, ...]:
        return "gibbs", "cgs", "vi"

    # Likelihood

    @property
    def n_features(self) -> int:
        return len(self.mean)

    @property
    def parameter_size(self) -> int:
        return 1 + self.statistics_size

    def compute_log_density(self, parameters: np.ndarray, tile: np.ndarray, workspace: np.ndarray) -> Vector:
        return parameters[1] - 0.5 * _compute_mahalanobis(parameters, tile, workspace)

    def compute_log_base_measure(self, X: np.ndarray) -> np.ndarray:
        return np.full(len(X), -self.n_features / 2 * math.log(2 * math.pi))

    def _compute_covariance_roots(self, parameters: np.ndarray) -> np.ndarray:
        D = self.n_features
        # Transposed, because an upper triangle needs no pivoting, however its columns are scaled.
        return np.linalg.inv(parameters[..., 2 + D :].reshape(*parameters.shape[:-1], D, D).mT)

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        roots = self._compute_covariance_roots(parameters)
        return {"means": parameters[..., 2 : 2 + self.n_features], "covariances": roots.mT @ roots}

    def sample_rows(self, parameters: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        D = self.n_features
        return parameters[2 : 2 + D] + rng.standard_normal((n_rows, D)) @ self._compute_covariance_roots(parameters)

    # ConjugateFamily

    @property
    def statistics_size(self) -> int:
        return 1 + self.n_features + self.n_features**2

    def add_row(self, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
        if len(tile) == 1:
            return _add_row(1, self.scale, statistics, tile, lane, weight)
        if len(tile) == 2:
            return _add_row(2, self.scale, statistics, tile, lane, weight)
        return _add_row(len(tile), self.scale, statistics, tile, lane, weight)

    def compute_posterior(self, statistics: np.ndarray, parameters: np.ndarray) -> float:
        D, size = len(self.mean), statistics[0]
        beta, nu, origin = self.mean_precision + size, self.degrees_of_freedom + size, 2 + D
        shrinkage, log_determinant, log_gammas = self.mean_precision / beta, 0.0, 0.0
        for i in range(D):  # the Cholesky factor of the posterior's W⁻¹, with reciprocals on the diagonal
            row, offset = origin + i * D, statistics[1 + i] - self.mean[i]
            parameters[2 + i] = statistics[1 + i] - shrinkage * offset if size > 0.0 else self.mean[i]
            for j in range(i + 1):
                prior_term = size * shrinkage * offset * (statistics[1 + j] - self.mean[j])
                entry = self.scale[i, j] + statistics[row - 1 + j] + prior_term
                residual = entry - _dot(parameters, row, origin + j * D, j)
                if j < i:
                    parameters[row + j] = residual * parameters[origin + j * D + j]
                else:  # rounding must not make the pivot of a nearly singular cluster negative
                    parameters[row + i] = 1.0 / math.sqrt(max(residual, 1e-14 * max(abs(entry), self.scale[i, i])))
            log_determinant += math.log(parameters[row + i])
            log_gammas += math.lgamma(0.5 * (nu - i))
        for i in range(D):  # its inverse, in place
            row = origin + i * D
            for k in range(i):
                factor, parameters[row + k] = -parameters[row + k] * parameters[row + i], 0.0
                _add_multiple(parameters, row, origin + k * D, k + 1, factor)
        parameters[1] = log_determinant
        return log_gammas + nu * log_determinant - 0.5 * D * (math.log(beta) - size * math.log(2.0))

    def sample_posterior(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        previous: np.ndarray,
        overrelaxation: float,
        rng: np.random.Generator,
    ) -> None:
        D, nu, origin = len(self.mean), self.degrees_of_freedom + statistics[0], 2 + len(self.mean)
        mean_sd = 1.0 / math.sqrt(self.mean_precision + statistics[0])
        if overrelaxation:
            _convert_to_variates(previous, parameters, D, mean_sd)
        for i in range(D - 1, -1, -1):  # Bartlett's decomposition, from the last row so that it works in place
            row, shape = origin + i * D, 0.5 * (nu - (D - 1 - i))
            log_root = max(0.5 * (sample_log_gamma(rng, shape, previous[row + i], overrelaxation) + math.log(2)), -35.0)
            parameters[1], root = parameters[1] + log_root, math.exp(log_root)
            for j in range(i + 1):
                parameters[row + j] *= root
            for k in range(i):
                factor = sample_normal(rng, previous[row + k], overrelaxation)
                _add_multiple(parameters, row, origin + k * D, k + 1, factor)
        for i in range(D):  # solve U (μ − m) = noise, with the zeros of U's first row as temporary storage
            row, offset = origin + i * D, mean_sd * sample_normal(rng, previous[2 + i], overrelaxation)
            for j in range(i):
                offset -= parameters[row + j] * parameters[origin + j + 1]
            offset /= parameters[row + i]
            parameters[2 + i] += offset
            if i + 1 < D:
                parameters[origin + i + 1] = offset
        for j in range(1, D):
            parameters[origin + j] = 0.0

    def unpack_statistics(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sizes (..., 1), means (..., D) and symmetric scatter matrices (..., D, D)."""
        D = self.n_features
        lower = statistics[..., 1 + D :].reshape(*statistics.shape[:-1], D, D)
        return statistics[..., :1], statistics[..., 1 : 1 + D], np.where(np.tri(D, dtype=bool), lower, lower.mT)

    def pool_statistics(self, statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sizes, means, scatters = self.unpack_statistics(statistics)
        sizes = sizes * weights.reshape(-1, *[1] * (sizes.ndim - 1))
        mean = (sizes * means).sum(axis=0) / np.maximum(sizes.sum(axis=0), 1e-300)
        offsets = means - mean
        scatter = np.tensordot(weights, scatters, 1) + np.einsum("n...i,n...j->...ij", sizes * offsets, offsets)
        return np.concatenate([sizes.sum(axis=0), mean, scatter.reshape(*mean.shape[:-1], -1)], axis=-1)

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        sizes, means, scatters = self.unpack_statistics(statistics)
        offsets = means - self.mean
        weighted_offsets = sizes * self.mean_precision / (sizes + self.mean_precision) * offsets
        scales = self.scale + scatters + weighted_offsets[..., :, None] * offsets[..., None, :]
        nu = self.degrees_of_freedom + sizes[..., None]
        excess = nu - self.n_features - 1  # unless it is positive, Λ⁻¹ has no mean, and E[Λ]⁻¹ is returned instead
        return {"means": self.compute_centres(statistics), "covariances": scales / np.where(excess > 1e-3, excess, nu)}

    # VariationalFamily

    def compute_expectations(self, statistics: np.ndarray, parameters: np.ndarray) -> None:
        D, nu = len(self.mean), self.degrees_of_freedom + statistics[0]
        parameters[1] += 0.5 * D * (math.log(2.0) - 1.0 / (self.mean_precision + statistics[0]))
        for i in range(D):
            parameters[1] += 0.5 * digamma(0.5 * (nu - i))
            for j in range(i + 1):
                parameters[2 + D + i * D + j] *= math.sqrt(nu)

    def accumulate_sums(
        self, sums: np.ndarray, parameters: np.ndarray, tiles: np.ndarray, weights: np.ndarray, workspace: np.ndarray
    ) -> None:
        T, D = len(tiles), len(self.mean)
        for i in range(D):
            first_moment, centre = to_float64(0.0), parameters[2 + i]
            for t in range(T):
                offset = load(tiles[t], i) - centre
                store(workspace, i * T + t, offset)
                first_moment += offset * load(weights, t)
            sums[1 + i] += reduce_sum(first_moment)
        accumulate_scatter(sums, D, T, workspace, weights)

    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None:
        D, inverse_size = len(self.mean), 1.0 / sums[0] if sums[0] > 0.0 else 0.0
        for i in range(D):
            for j in range(i + 1):
                sums[1 + D + i * D + j] -= sums[1 + i] * inverse_size * sums[1 + j]
        for i in range(D):
            sums[1 + i] = parameters[2 + i] + sums[1 + i] * inverse_size

    # PredictiveFamily and CollapsedFamily

    def compute_log_predictive(
        self, statistics: np.ndarray, posterior: np.ndarray, tile: np.ndarray, member: Vector, workspace: np.ndarray
    ) -> Vector:
        # Student's t is a power of the ratio by which adding or removing the row changes the determinant of W⁻¹.
        beta, nu = self.mean_precision + statistics[0], self.degrees_of_freedom + statistics[0]
        removal_gain = -beta / (self.mean_precision + max(statistics[0] - 1.0, 0.0))
        gain = select_if_equal(member, 1.0, removal_gain, beta / (beta + 1.0))
        ratio = maximum(1.0 + gain * _compute_mahalanobis(posterior, tile, workspace), 1e-16)
        return posterior[1] + (nu * (member - 0.5) - 0.5) * log(ratio)

    def compute_log_size_term(self, sizes: np.ndarray) -> np.ndarray:
        D, nu = self.n_features, self.degrees_of_freedom + sizes
        log_gammas = gammaln((nu + 1) / 2) - gammaln((nu + 1 - D) / 2)
        return log_gammas + D / 2 * (math.log(2) - np.log1p(1 / (self.mean_precision + sizes)))

    def update_posterior(
        self, size: float, posterior: np.ndarray, tile: np.ndarray, lane: int, sign: float, workspace: np.ndarray
    ) -> bool:
        # A rank-one update of the inverse Cholesky factor of W⁻¹, in O(D²).
        D, beta = len(tile), self.mean_precision + size
        gain, ratio = sign * (beta - sign) / beta, 1.0
        for i in range(D):
            workspace[i, 0], workspace[i, 1] = tile[i, lane] - posterior[2 + i], 0.0
            posterior[2 + i] += sign * workspace[i, 0] / beta
        for i in range(D):
            row, whitened = 2 + D + i * D, 0.0
            for j in range(i + 1):
                whitened += posterior[row + j] * workspace[j, 0]
            next_ratio = ratio + gain * whitened * whitened
            if not _MIN_DOWNDATE_RATIO < next_ratio < 1.0 / _MIN_DOWNDATE_RATIO:
                return False
            scaling, shear = math.sqrt(ratio / next_ratio), gain * whitened / ratio
            for j in range(i + 1):
                entry = posterior[row + j]
                posterior[row + j] = scaling * (entry - shear * workspace[j, 1])
                workspace[j, 1] += whitened * entry
            ratio = next_ratio
        posterior[1] -= 0.5 * math.log(ratio)
        return True

    def bound_predictive_change(self, statistics: np.ndarray, tile: np.ndarray, lane: int) -> Vector:
        return to_float64(math.inf)  # a useful bound would cost as much as the predictive

    # ReportingFamily

    def compute_centres(self, statistics: np.ndarray) -> np.ndarray:
        sizes, means = statistics[..., :1], statistics[..., 1 : 1 + self.n_features]
        return (sizes * means + self.mean_precision * self.mean) / (sizes + self.mean_precision)

    def compute_cross_log_likelihood(self, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
        sizes, means, scatters = self.unpack_statistics(statistics)
        centres, covariances = self.compute_posterior_means(reference).values()
        sds = np.sqrt(np.einsum("jii->ji", covariances))
        sd_products = sds[:, :, None] * sds[:, None, :]
        correlations = covariances / sd_products + 1e-10 * np.eye(self.n_features)
        precisions = np.linalg.inv(correlations) / sd_products
        deviance = scatters.reshape(*sizes.shape[:-1], -1) @ precisions.reshape(len(reference), -1).T
        deviance += sizes * (np.linalg.slogdet(correlations)[1] + 2 * np.log(sds).sum(axis=1))
        for j, (centre, precision) in enumerate(zip(centres, precisions, strict=True)):
            offsets = means - centre
            deviance[..., j] += np.einsum("...i,...i->...", offsets @ precision, sizes * offsets)
        return -deviance / 2

    def extract_scalars(self, draws: dict[str, np.ndarray]) -> ScalarDraws:
        return extract_gaussian_scalars(draws)
