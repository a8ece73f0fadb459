"""The predictive distribution and the checks of Gaussian or Student-t noise."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import optimize, special

from bayes_core.i18n import tr
from bayes_core.models.regression.diagnostics import DiagnosticsMixin
from bayes_core.models.regression.linear.problem import LOG_2PI

NOISE_KINDS = ("gaussian", "student-t")


class NoiseMixin(DiagnosticsMixin):
    """The likelihood y = η + ε, where ε has the scale exp(−φ/2)."""

    outcome: ClassVar[str] = "number"
    scale_name: ClassVar[str] = "noise_sd"

    noise: str
    degrees_of_freedom: float

    @property
    def noise_sd_(self) -> float:
        return float(self.compute_scales(self.get_parameter_draws()[:, -1]).mean())

    @property
    def _nu(self) -> float:
        return np.inf if self.noise == "gaussian" else float(self.degrees_of_freedom)

    def compute_means(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def compute_scales(self, phi: np.ndarray) -> np.ndarray:
        return np.exp(-phi / 2)

    def compute_moments(self, eta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        return np.array([eta.mean(axis=0), eta.var(axis=0)])

    def compute_interval(self, moments: np.ndarray, phi: np.ndarray, mass: float) -> np.ndarray:
        """Add the half-widths of the noise and of η in quadrature, which is exact for known Gaussian noise."""
        level, scales = (1 + mass) / 2, self.compute_scales(phi)
        unit = special.ndtri(level) if self.noise == "gaussian" else special.stdtrit(self._nu, level)

        def compute_excess_mass(log_width: float) -> float:
            z = np.exp(log_width) / scales
            return float(np.mean(special.ndtr(z) if self.noise == "gaussian" else special.stdtr(self._nu, z)) - level)

        bracket = np.log(unit * scales.min()) - 0.01, np.log(unit * scales.max()) + 0.01
        noise_width = np.exp(optimize.brentq(compute_excess_mass, *bracket, xtol=1e-6))
        half_widths = np.hypot(noise_width, special.ndtri(level) * np.sqrt(moments[1]))
        return np.array([moments[0] - half_widths, moments[0] + half_widths])

    def compute_row_weights(self, residuals: np.ndarray, phi: float | np.ndarray) -> np.ndarray:
        """Return each row's influence on the weights, relative to a row on the curve. It is 1 for Gaussian noise."""
        return np.asarray(1 / (1 + np.exp(phi) * residuals**2 / self._nu))

    def _compute_log_likelihoods(self, y: np.ndarray, eta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        phi, nu = phi[:, None], self._nu
        squares = np.exp(phi) * (y - eta) ** 2
        if self.noise == "gaussian":
            return 0.5 * (phi - LOG_2PI - squares)
        return 0.5 * (phi - np.log(nu)) - special.betaln(nu / 2, 0.5) - (nu + 1) / 2 * np.log1p(squares / nu)

    def _sample_outcomes(self, means: np.ndarray, phi: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(means.shape) if self.noise == "gaussian" else rng.standard_t(self._nu, means.shape)
        return means + self.compute_scales(phi)[:, None] * noise

    def _compute_score_residuals(
        self, outcomes: np.ndarray, means: np.ndarray, phi: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = (outcomes - means) * self.compute_row_weights(outcomes - means, phi[:, None])
        return scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-150), np.ones(outcomes.shape[1])

    def _compute_noise_statistics(
        self, outcomes: np.ndarray, means: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray, str]]:
        residuals = outcomes - means
        sizes, (low, median, high) = np.abs(residuals), np.quantile(residuals, [0.05, 0.5, 0.95], axis=1)
        lower, upper = np.array_split(np.argsort(means[0]), 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            tail = np.quantile(sizes, 0.995, axis=1) / np.median(sizes, axis=1)
            skew = (high + low - 2 * median) / (high - low)
            growth = sizes[:, upper].sum(axis=1) / sizes[:, lower].sum(axis=1)
        tail_advice = tr("The errors have other tails than the model's. Student-t noise suits outliers.")
        log_advice = tr("If the outcome is positive, such as a price, model its logarithm.")
        yield tr("Largest errors against typical ones"), tail, tail_advice
        yield tr("Skew of the errors"), skew, tr(t"The errors are lopsided. {log_advice}")
        growth_advice = tr(t"The noise changes with the prediction, so some intervals are too narrow. {log_advice}")
        yield tr("Errors of high predictions against low ones"), growth, growth_advice
