"""Default priors that are equivariant to the data's units, and weak relative to every cluster."""

import numpy as np

from bayes_core.models.mixture.families.normal_wishart import NormalWishart
from bayes_core.models.mixture.families.student_t import StudentT
from bayes_core.models.mixture.inference.vi import CoordinateAscent
from bayes_core.models.mixture.initialization import columns
from bayes_core.models.mixture.initialization.kmeans import run_kmeans
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix, standardize_columns, subsample_rows

SAMPLE_SIZE = 1_500
MAX_CLUSTERS = 10
MAX_FULL_COVARIANCE_COLUMNS = 12  # with more, the sample is too small to compare partitions by full covariances
MAX_REFINED_COLUMNS = 100
MIN_POOLED_COLUMNS = 4
POOLING_ROWS_PER_COLUMN = 4  # the weight of the pooled covariance in each cluster's
HYPERPRIOR_SHAPE = 0.5
MAX_PRIOR_INFLUENCE = 0.02  # the fraction of a cluster's scatter that W⁻¹ may add, and likewise the shrinkage to m


def estimate_prior_rates(X: np.ndarray) -> np.ndarray:
    """Return the prior mean of each column's rates: the column mean, or a quarter of its maximum if that is larger."""
    counts = np.nan_to_num(X)
    rates = np.maximum(counts.sum(axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1), counts.max(axis=0) / 4)
    return np.where(rates > 0, rates, 1.0)


def estimate_normal_wishart(X: np.ndarray) -> NormalWishart:
    """Cluster a fixed sample of X, and scale the prior to the within-cluster variances instead of the total."""
    rng = np.random.default_rng(0)
    sample = subsample_rows(X, SAMPLE_SIZE, rng)
    builder, points = _PriorBuilder(X, sample), standardize_columns(sample)
    rounding = columns.compute_rounding_variances(sample) / np.maximum(sample.var(axis=0), 1e-300)
    labels = _select_partition(points, rounding, rng)
    prior = builder.build_prior(*_compute_moments(sample, labels))
    sd_ratios = sample.std(axis=0) / np.sqrt(np.diag(prior.scale))
    if sd_ratios.max() > 20 and X.shape[1] > 1:  # a distant cluster or outlier dominated its column's standardization
        labels = _select_partition(points * sd_ratios, rounding * sd_ratios**2, rng)
        prior = builder.build_prior(*_compute_moments(sample, labels))
    if X.shape[1] > MAX_REFINED_COLUMNS:
        return prior
    data, n_clusters = TiledMatrix.from_rows(sample), int(labels.max()) + 1
    statistics = Model(prior, 1.0, n_clusters).compute_statistics(data, labels)
    for _ in range(2):  # k-means merges a narrow cluster with the edge of a wide one; a short fit separates them
        model = Model(builder.select_prior(prior, statistics), 1.0, n_clusters)
        statistics = CoordinateAscent(model, data).maximize_elbo(statistics, 10, 0.5)[0]
    return builder.select_prior(prior, statistics)


def build_hierarchical_prior(X: np.ndarray, covariance_type: str) -> StudentT:
    """Return Gaussian clusters whose prior scales are learned, for a "pooled", "tied" or "diag" `covariance_type`."""
    D, min_variances, is_tied = X.shape[1], columns.compute_min_variances(X), covariance_type == "tied"
    B, clipped = (
        1 if covariance_type == "diag" else D,
        columns.clip_outliers(subsample_rows(X, SAMPLE_SIZE, np.random.default_rng(0))),
    )
    nu, scale = B + 1.0 + (1 if is_tied else POOLING_ROWS_PER_COLUMN * B), np.zeros((D, B))
    scale[np.arange(D), np.arange(D) % B] = nu * (clipped.var(axis=0) + min_variances)
    rates = 0.01 * nu / (B + 1) * min_variances  # flat in log τ for every variance above the floor
    return StudentT(clipped.mean(axis=0), 1.0, nu, scale, 0.0, min_variances, int(is_tied), 1, HYPERPRIOR_SHAPE, rates)


def _compute_moments(sample: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sizes (K, 1), means (K, D) and variances (K, D) of the occupied clusters."""
    members = (labels == np.flatnonzero(np.bincount(labels))[:, None]).astype(float)
    sizes = members.sum(axis=1, keepdims=True)
    means = members @ sample / sizes
    return sizes, means, members @ (sample - members.T @ means) ** 2 / sizes


def _select_partition(points: np.ndarray, rounding: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the k-means labels with the lowest BIC. `rounding` is each column's variance from rounding."""
    (N, D), data = points.shape, TiledMatrix.from_rows(points)
    min_variances = np.maximum(rounding, 1e-24)

    def compute_bic(labels: np.ndarray) -> float:
        """Return the minimum over shared diagonal, per-cluster diagonal and per-cluster full covariances."""
        sizes, _, variances = _compute_moments(points, labels)
        K, counts, shared = len(sizes), sizes[:, 0], (sizes * variances).sum(axis=0) / N + min_variances
        variances = np.where(sizes > 4, variances + min_variances, shared)  # fewer rows cannot estimate a variance
        diagonal = np.log(variances).sum(axis=1)
        options = [(np.full(K, np.log(shared).sum()), D), (diagonal, K * D)]  # log determinants and parameter counts
        if 1 < D <= MAX_FULL_COVARIANCE_COLUMNS:
            family = NormalWishart(np.zeros(D), 1.0, float(D), np.eye(D))
            statistics = Model(family, 1.0, int(labels.max()) + 1).compute_statistics(data, labels)
            covariances = family.unpack_statistics(statistics[statistics[:, 0] > 0])[2] / sizes[:, None]
            covariances[:, range(D), range(D)] = variances * (1 + 1e-9)
            full = np.where(counts > 2 * D, np.linalg.slogdet(covariances)[1], diagonal)
            options.append((full, K * D * (D + 1) // 2))
        common = K * (D + 1) * np.log(N) - 2 * counts @ np.log(counts)
        return float(common + min(counts @ log_dets + n_parameters * np.log(N) for log_dets, n_parameters in options))

    cluster_counts = range(1, max(1, min(MAX_CLUSTERS, N // 3)) + 1)
    return min((run_kmeans(data, n_clusters, rng) for n_clusters in cluster_counts), key=compute_bic)


class _PriorBuilder:
    """Builds a prior from the moments of a sample's clusters."""

    def __init__(self, X: np.ndarray, sample: np.ndarray) -> None:
        self.sample_weight = len(X) / len(sample)
        self.mean, self.variance = X.mean(axis=0), X.var(axis=0)
        # A column that is constant to rounding gets a small variance relative to its magnitude.
        magnitude, resolution = np.where(np.abs(self.mean) > 1e-100, np.abs(self.mean), 1.0), (1e-14 * self.mean) ** 2
        is_constant = (self.variance < 1e-200) | (X[0] == X).all(axis=0) | (self.variance < resolution)
        self.variance[is_constant] = (1e-3 * magnitude[is_constant]) ** 2
        rounding = np.maximum(columns.compute_rounding_variances(sample), np.maximum(resolution, 1e-30 * self.variance))
        self.min_variance = np.where(is_constant | (sample == sample[0]).all(axis=0), self.variance, rounding)

    def build_prior(
        self, sizes: np.ndarray, means: np.ndarray, variances: np.ndarray, strength: int = 1
    ) -> NormalWishart:
        """Return a prior whose mean covariance is diagonal, with an equivalent sample size of `strength` rows."""
        # A cluster of equal values does not inform the variance, unless the column has no other cluster.
        is_informative = (variances > self.min_variance / 10) & (sizes >= 3)
        weights = np.where(is_informative | ~is_informative.any(axis=0), sizes, 0.0)
        variances = np.maximum(variances, 0.0) + self.min_variance
        geometric_mean = np.exp((weights * np.log(variances)).sum(axis=0) / weights.sum(axis=0))
        variances = np.where(is_informative & (sizes >= 8), variances, geometric_mean)
        max_scales = variances * np.maximum(1.0, MAX_PRIOR_INFLUENCE * sizes * self.sample_weight)
        scale = np.minimum(geometric_mean, max_scales.min(axis=0)) if strength == 1 else geometric_mean
        beta = 1 / max(1.0, (self.variance / scale).max(), ((means - self.mean) ** 2 / max_scales).max())
        return NormalWishart(self.mean, float(beta), len(scale) + 1.0 + strength, np.diag(strength * scale))

    def select_prior(self, family: NormalWishart, statistics: np.ndarray) -> NormalWishart:
        """Return the prior with the highest evidence among those that bias no variance by two standard errors.

        In many columns, a weak prior penalizes each covariance so much that distant small clusters are merged.
        """
        statistics = statistics[statistics[:, 0] > MIN_OCCUPIED_SIZE]
        sizes, means, scatters = family.unpack_statistics(statistics)
        variances = np.einsum("kii->ki", scatters) / sizes
        priors, D = [self.build_prior(sizes, means, variances)], family.n_features
        for strength in (D // 2, D, 2 * D, 4 * D, 8 * D) if D >= MIN_POOLED_COLUMNS else ():
            prior = self.build_prior(sizes, means, variances, strength)
            bias = (np.diag(prior.scale) / (np.maximum(variances, 0) + self.min_variance) + sizes) / (sizes + strength)
            if (np.abs(np.log(bias)) * np.sqrt(sizes / 2))[sizes[:, 0] >= max(8, D)].max(initial=0) > 2:
                break
            priors.append(prior)
        models = (Model(prior, 1.0, len(statistics)) for prior in priors)
        evidences = [model.compute_log_normalizer(statistics) - model.compute_log_normalizer() for model in models]
        return priors[int(np.argmax(evidences))]
