"""Labelled quantities and posterior predictive checks of a fitted regression."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.base.findings import PredictiveCheck
from bayes_core.base.protocols import Draws
from bayes_core.base.quantity import Quantity
from bayes_core.evaluation.residual_patterns import check_residual_patterns
from bayes_core.i18n import tr
from bayes_core.models.regression.base import BaseRegression

_N_REPLICATES, _MAX_CHECKED_ROWS = 200, 4_000
_SCALE_LABELS = {"noise_sd": "Noise sd", "dispersion": "Dispersion"}


class DiagnosticsMixin(BaseRegression):
    """The diagnostic methods of both regressions."""

    def extract_quantities(self, draws: Draws, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the coefficients and intercept, in `column_units` if given, and the noise sd or dispersion."""
        draws = self.convert_units(draws)
        keys = [Quantity("coef", "Coefficient of {0}", columns=(name,)) for name in self.get_term_names(columns)]
        quantities: dict[str, np.ndarray] = dict(zip(keys, draws["coef"].T, strict=True))
        if self.terms_.intercept:
            quantities[Quantity("intercept", "Intercept")] = draws["intercept"]
        if np.ptp(scales := draws[self.scale_name]):
            quantities[Quantity(self.scale_name, _SCALE_LABELS[self.scale_name])] = scales
        return quantities

    def compute_truth_errors(self, X: Any, truth: Mapping[str, np.ndarray]) -> dict[str, float]:
        if "means" not in truth or len(truth["means"]) != len(X):
            return {}
        rows = select_evenly_spaced(len(X), _MAX_CHECKED_ROWS)
        errors = self.predict(np.asarray(X)[rows]) - truth["means"][rows]
        return {"Distance from the true curve (RMS)": float(np.sqrt(np.mean(errors**2)))}

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        """Check for a missed curve or interaction, and check the shape of the noise."""
        X, draws = self._validate_rows(X), self.get_parameter_draws(_N_REPLICATES)
        rows = select_evenly_spaced(len(X), _MAX_CHECKED_ROWS)
        design, offset = self.build_inputs(X[rows])
        means = self.compute_means(draws[:, :-1] @ design + offset)
        # The observed outcomes with the posterior mean, then each replicate with the mean that it was drawn from.
        outcomes = np.vstack([np.ravel(y)[rows], self._sample_outcomes(means, draws[:, -1], rng)])
        means, phi = np.vstack([means.mean(axis=0), means]), np.append(draws[:, -1].mean(), draws[:, -1])
        residuals, variances = self._compute_score_residuals(outcomes, means, phi)
        indices, advice = self._get_feature_indices(), tr("Try another shape, such as “Curves found from the data”.")
        names = [columns[index] for index in indices]
        checks = check_residual_patterns(X[rows][:, indices], residuals[:, None], variances[None], names, advice)
        for title, statistics, advice in self._compute_noise_statistics(outcomes, means):
            checks.append(PredictiveCheck(title, float(statistics[0]), statistics[1:], advice))
        return checks

    # Subclass hooks. `outcomes` and `means` have shape (n_sets, n_rows), and `phi` has shape (n_sets,).

    def _sample_outcomes(self, means: np.ndarray, phi: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _compute_score_residuals(
        self, outcomes: np.ndarray, means: np.ndarray, phi: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the derivatives of the log likelihood in η, without units, and the first set's variances."""
        raise NotImplementedError

    def _compute_noise_statistics(
        self, outcomes: np.ndarray, means: np.ndarray
    ) -> Iterator[tuple[str, np.ndarray, str]]:
        """Yield each test statistic's title, its value in each set, and the advice on a mismatch."""
        raise NotImplementedError
