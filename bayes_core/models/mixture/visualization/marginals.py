"""Each family's marginals in one or two columns. `parameters` are keyed like `posterior()`, and may be draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from scipy import stats

from bayes_core.evaluation.alignment import match_labels
from bayes_core.models.mixture.visualization import geometry
from bayes_core.models.mixture.visualization.geometry import Histogram, Projection

type Parameters = Mapping[str, np.ndarray]
type Curves = tuple[np.ndarray, np.ndarray]  # a grid, and heights along it
Distribution = Any  # a frozen SciPy distribution


class Marginals(Protocol):
    """What charts require of a family."""

    @property
    def discrete(self) -> bool:
        """Whether charts show whole counts."""

    @property
    def centre_key(self) -> str:
        """The key in `parameters` of the clusters' means."""

    def adapt(self, estimator: Any, X: np.ndarray) -> Marginals:
        """Return the marginals of the model that `estimator` has begun to fit to X."""

    def convert_rows(self, X: np.ndarray) -> np.ndarray:
        """Return the values that charts show: one column for each modelled column."""

    def get_column_parameters(self, parameters: Parameters) -> dict[str, np.ndarray]:
        """Return the parameters of shape (..., K, D), by name."""

    def project_covariances(self, parameters: Parameters, projection: Projection) -> np.ndarray:
        """Return each cluster's covariance under `projection`, shape (K, 2, 2)."""

    def compute_bin_masses(self, histogram: Histogram, parameters: Parameters, column: int) -> Curves:
        """Return a grid, and each cluster's probability of a bin at each grid point, shape (K, n_points)."""

    def get_priors(self, prior: Any, column: int) -> dict[str, Distribution]:
        """Return the marginal prior of each parameter in `get_column_parameters`."""


@dataclass(frozen=True)
class GaussianMarginals:
    """The `Marginals` of `GaussianMixture`."""

    tail_degrees_of_freedom: float | None = None
    discrete: bool = False
    centre_key: str = "means"

    def adapt(self, estimator: Any, X: np.ndarray) -> Marginals:
        return GaussianMarginals(getattr(estimator, "tail_degrees_of_freedom_", None))

    def convert_rows(self, X: np.ndarray) -> np.ndarray:
        return X

    def get_column_parameters(self, parameters: Parameters) -> dict[str, np.ndarray]:
        variances = parameters["covariances"]
        if variances.ndim > parameters["means"].ndim:
            variances = np.diagonal(variances, axis1=-2, axis2=-1)
        return {"mean": parameters["means"], "sd": np.sqrt(variances)}

    def project_covariances(self, parameters: Parameters, projection: Projection) -> np.ndarray:
        return projection.transform_covariances(parameters["covariances"])

    def compute_bin_masses(self, histogram: Histogram, parameters: Parameters, column: int) -> Curves:
        means, sds = (values[:, [column]] for values in self.get_column_parameters(parameters).values())
        limits = geometry.compute_padded_range(histogram.edges)
        peaks = means + sds * np.linspace(-3, 3, 13)  # extra grid points, so that a narrow cluster is resolved
        grid = np.sort(np.concatenate([np.linspace(*limits, 160), peaks.ravel().clip(*limits)]))
        if df := self.tail_degrees_of_freedom:
            return grid, histogram.width * stats.t.pdf(grid, df, means, sds * np.sqrt(1 - 2 / df))
        return grid, histogram.width * stats.norm.pdf(grid, means, sds)

    def get_priors(self, prior: Any, column: int) -> dict[str, Distribution]:
        if getattr(prior, "is_learned", False):
            return {}
        df, scale = prior.degrees_of_freedom - len(prior.mean) + 1, prior.scale[column, column]
        return {
            "mean": stats.t(df, prior.mean[column], np.sqrt(scale / (df * prior.mean_precision))),
            "sd": stats.gengamma(df / 2, -2, scale=np.sqrt(scale / 2)),  # the square root of an inverse Gamma
        }


@dataclass(frozen=True, eq=False)
class PoissonMarginals:
    """The `Marginals` of `PoissonMixture`. An exposure is the last column, and charts then show count / exposure."""

    exposures: np.ndarray = field(default_factory=lambda: np.ones(1))  # evenly spaced quantiles
    mean_exposure: float = 1.0
    discrete: bool = True
    centre_key: str = "rates"

    def adapt(self, estimator: Any, X: np.ndarray) -> Marginals:
        if estimator.exposure is None:
            return PoissonMarginals()
        return PoissonMarginals(np.quantile(X[:, -1], np.linspace(0.02, 0.98, 12)), X[:, -1].mean(), discrete=False)

    def convert_rows(self, X: np.ndarray) -> np.ndarray:
        return X if self.discrete else X[:, :-1] / X[:, -1:]

    def get_column_parameters(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return {"rate": parameters["rates"]}

    def project_covariances(self, parameters: Parameters, projection: Projection) -> np.ndarray:
        rates = parameters["rates"]
        variances = rates * (1 + rates * self.mean_exposure / parameters.get("dispersions", np.inf))
        return projection.transform_covariances(variances / np.median(self.exposures))

    def compute_bin_masses(self, histogram: Histogram, parameters: Parameters, column: int) -> Curves:
        shapes = parameters["dispersions"][:, column] / self.mean_exposure if "dispersions" in parameters else None
        zero_share = parameters["zero_inflations"][0, column] if "zero_inflations" in parameters else 0.0
        rates = parameters["rates"][:, column]
        return histogram.centres, geometry.compute_count_masses(
            histogram.edges, self.exposures, rates, shapes, zero_share
        )

    def get_priors(self, prior: Any, column: int) -> dict[str, Distribution]:
        return {"rate": stats.gamma(prior.shape[column], scale=1 / prior.rate[column])}


def get_weight_prior(concentration: float, n_components: int) -> Distribution:
    """Return the marginal prior of one weight, for `n_components` of at least 2."""
    return stats.beta(concentration, concentration * (n_components - 1))


def compute_prior_upper_bound(prior: Distribution) -> float:
    """Return the 0.995 quantile of `prior` if its coefficient of variation is below 0.5, otherwise 0."""
    return float(prior.ppf(0.995)) if prior.std() < prior.mean() / 2 else 0.0


def compute_prior_density(prior: Distribution, low: float, high: float) -> Curves:
    """Return the density over `low` to `high` and the central 95% of `prior`, scaled to a maximum of 1."""
    interval, (support_min, support_max) = prior.ppf([0.025, 0.975]), prior.support()
    limits = max(min(low, interval[0]), support_min), min(max(high, interval[1]), support_max)
    edges = np.unique(np.concatenate([np.linspace(*limits, 150), np.linspace(interval[0], interval[1], 60)]))
    edges = edges[np.diff(edges, prepend=-np.inf) > np.ptp(interval) / 200]
    heights = np.diff(prior.cdf(edges)) / np.diff(edges)  # finite even where the density has a pole
    return (edges[:-1] + edges[1:]) / 2, heights / heights.max()


def estimate_draw_density(draws: np.ndarray) -> Curves:
    """Return the smoothed histogram of `draws`, scaled to a maximum of 1."""
    heights, edges = np.histogram(draws, 60, geometry.compute_padded_range(np.quantile(draws, [0.002, 0.998]), 0.15))
    smoothed = np.convolve(heights, np.exp(-0.5 * (np.arange(-8, 9) / 2.2) ** 2), "same")
    return (edges[:-1] + edges[1:]) / 2, smoothed / smoothed.max()


def compute_intervals(draws: np.ndarray) -> np.ndarray:
    """Return the limits of the central 95% intervals over axis 0, shape (2, ...)."""
    return np.quantile(draws, [0.025, 0.975], axis=0)


def compute_correlations(covariances: np.ndarray) -> np.ndarray:
    """Return the correlation of each pair of columns, in the order of `np.triu_indices`."""
    sds = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    i, j = np.triu_indices(sds.shape[-1], 1)
    return covariances[..., i, j] / sds[..., i] / sds[..., j]


def match_true_clusters(centres: np.ndarray, true_centres: np.ndarray) -> np.ndarray:
    """Return the index of each fitted cluster's true cluster, or -1 if it has none."""
    return match_labels(-((centres[:, None] - true_centres) ** 2).sum(axis=2))
