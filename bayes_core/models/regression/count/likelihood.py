"""The predictive distribution and the checks of Poisson or negative binomial counts."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import special, stats

from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.regression.diagnostics import DiagnosticsMixin
from bayes_core.models.regression.target import MAX_LOG_MEAN

FAMILIES = ("negative-binomial", "poisson")
_MAX_COUNT = 2.0**53  # larger integers are not exact
_MIN_DISPERSION, _MAX_DISPERSION = 1e-12, 1e3
_MAX_DISCRETE_MEAN = 1e4  # above it, quantiles are those of a Gamma, because the discrete search is slow


class CountMixin(DiagnosticsMixin):
    """The likelihood of a count with mean μ = exp(η) and variance μ + αμ², where α is exp(−φ), or 0 for a Poisson."""

    outcome: ClassVar[str] = "count"
    scale_name: ClassVar[str] = "dispersion"

    family: str

    @property
    def dispersion_(self) -> float:
        return float(self.compute_scales(self.get_parameter_draws()[:, -1]).mean())

    def compute_means(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(eta.clip(-MAX_LOG_MEAN, MAX_LOG_MEAN))

    def compute_scales(self, phi: np.ndarray) -> np.ndarray:
        return np.zeros_like(phi) if self.family == "poisson" else np.exp(-phi)

    def compute_moments(self, eta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        """Return the predictive mean, and the predictive variance in excess of it."""
        means = self.compute_means(eta)
        return np.array([means.mean(axis=0), means.var(axis=0) + self.compute_scales(phi) @ means**2 / len(phi)])

    def compute_interval(self, moments: np.ndarray, phi: np.ndarray, mass: float) -> np.ndarray:
        """Return quantiles of the negative binomial that has the predictive mean and variance."""
        means, levels = moments[0], np.array([[(1 - mass) / 2], [(1 + mass) / 2]])
        sizes = 1 / (moments[1] / means**2).clip(_MIN_DISPERSION, _MAX_DISPERSION)
        bounds, is_large = np.empty((2, len(means))), means > _MAX_DISCRETE_MEAN
        bounds[:, ~is_large] = stats.nbinom.ppf(levels, sizes[~is_large], (sizes / (sizes + means))[~is_large])
        shapes = 1 / (1 / sizes + 1 / means)[is_large]
        bounds[:, is_large] = (special.gammaincinv(shapes, levels) * means[is_large] / shapes).round()
        return bounds

    def _check_outcomes(self, y: np.ndarray) -> None:
        if (invalid := np.flatnonzero(~((y >= 0) & (y <= _MAX_COUNT) & (y == np.floor(y))))).size:
            problem = tr(t"y has {y[invalid[0]]:g} in row {invalid[0] + 1}.")
            raise InputError(tr(t"{problem} Counts are whole numbers from 0 up. Correct it, or use LinearRegression."))

    def _compute_log_likelihoods(self, y: np.ndarray, eta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        eta = np.minimum(eta, MAX_LOG_MEAN)
        if self.family == "poisson":
            return y * eta - np.exp(eta) - special.gammaln(y + 1)
        (values, indices), sizes, log_odds = np.unique(y, return_inverse=True), np.exp(phi)[:, None], eta - phi[:, None]
        log_coefficients = special.gammaln(values + sizes) - special.gammaln(sizes) - special.gammaln(values + 1)
        return log_coefficients[:, indices] + y * log_odds - (y + sizes) * np.log1p(np.exp(log_odds))

    def _sample_outcomes(self, means: np.ndarray, phi: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.family != "poisson":
            sizes = np.exp(phi)[:, None]
            means = rng.gamma(sizes, means / sizes)
        return rng.poisson(np.minimum(means, _MAX_COUNT)).astype(float)

    def _compute_score_residuals(
        self, outcomes: np.ndarray, means: np.ndarray, phi: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        inflations = 1 + self.compute_scales(phi)[:, None] * means
        return (outcomes - means) / inflations, means[0] / inflations[0]

    def _compute_noise_statistics(
        self, outcomes: np.ndarray, means: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray, str]]:
        zero_advice = tr(
            "The model expects another share of zeros. Rows that can never have a count may need their own column."
        )
        spread_advice = tr("The counts vary more, or less, than this family allows, so its intervals are off.")
        if self.family == "poisson":
            spread_advice += " " + tr("If they vary more, use the negative binomial.")
        yield tr("Share of zeros"), (outcomes == 0).mean(axis=1), zero_advice
        yield tr("Spread around the predictions"), ((outcomes - means) ** 2 / (1 + means)).mean(axis=1), spread_advice
