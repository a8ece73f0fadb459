"""The exact posterior under Gaussian noise: closed form in the weights, and quadrature over φ = log λ."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import special

from bayes_core.models.regression.linear.problem import LinearProblem, Spectrum
from bayes_core.models.regression.states import GammaFactor, NormalFactor, RegressionState

_GRID_SIZE, _ZOOM_COUNT = 257, 4
_NEGLIGIBLE_NATS = 30.0
_SINGLE_ROW_STEPS, _GROWTH_FACTOR = 50, 1.25


class ExactPosterior:
    """A mixture over a grid of φ of the Gaussian conditionals of the weights.

    Attributes
    ----------
    log_evidence : float
        log p(y), with the weights and the noise integrated out.
    """

    def __init__(self, spectrum: Spectrum, noise_prior: GammaFactor | NormalFactor) -> None:
        self._spectrum = spectrum
        if isinstance(noise_prior, NormalFactor):
            self._grid = np.array([noise_prior.mean])
            log_masses = spectrum.compute_log_marginals(self._grid)
        else:
            self._grid, log_masses = _integrate_log_precision(spectrum, noise_prior)
        self.log_evidence = float(np.logaddexp.reduce(log_masses))
        self._masses = np.exp(log_masses - self.log_evidence)

    @cached_property
    def mean(self) -> np.ndarray:
        means, _ = self._spectrum.compute_conditional(np.exp(self._grid)[:, None])
        return np.append(self._spectrum.basis @ (self._masses @ means), self._masses @ self._grid)

    @cached_property
    def covariance(self) -> np.ndarray:
        means, variances = self._spectrum.compute_conditional(np.exp(self._grid)[:, None])
        deviations, basis = means - self._masses @ means, self._spectrum.basis
        return basis @ (np.diag(self._masses @ variances) + deviations.T * self._masses @ deviations) @ basis.T

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        log_precisions = np.interp(special.ndtr(noise[:, -1]), self._masses.cumsum() - self._masses / 2, self._grid)
        means, variances = self._spectrum.compute_conditional(np.exp(log_precisions)[:, None])
        # Unlike the basis, the symmetric root is unique, so a fixed `noise` gives draws that move smoothly.
        basis = self._spectrum.basis
        rotated = noise[:, :-1] @ (basis / np.linalg.norm(basis, axis=1, keepdims=True))
        return np.column_stack([(means + np.sqrt(variances) * rotated) @ basis.T, log_precisions])


def iterate_exact(problem: LinearProblem, max_steps: int, updates: bool) -> Iterator[RegressionState]:
    """Yield the prior, then the posterior given ever more of the leading rows. The objective is their log evidence."""
    for iteration, n_rows in enumerate(_plan_row_counts(len(problem.y), max_steps)):
        spectrum = problem.spectrum
        if n_rows < len(problem.y):
            spectrum = Spectrum.from_rows(problem.design[:, :n_rows], problem.y[:n_rows], problem.prior_sds)
        q, update = ExactPosterior(spectrum, problem.noise_prior), "observe" if updates and iteration else ""
        objective = q.log_evidence if n_rows else np.nan
        yield RegressionState(
            iteration=iteration, objective=objective, update=update, parameters=q.mean, q=q, n_rows=n_rows
        )


def _plan_row_counts(n_rows: int, max_steps: int) -> list[int]:
    """Return 0, 1, 2 and so on, then geometrically growing counts, and `n_rows` after at most `max_steps` steps."""
    counts = [0]
    while counts[-1] < n_rows and len(counts) <= max_steps:
        counts.append(counts[-1] + 1 if counts[-1] < _SINGLE_ROW_STEPS else int(counts[-1] * _GROWTH_FACTOR))
    return [*counts[:-1], n_rows]


def _integrate_log_precision(spectrum: Spectrum, prior: GammaFactor) -> tuple[np.ndarray, np.ndarray]:
    """Return a uniform grid of φ that spans its posterior, and the log of p(y, φ) dφ at each point."""
    log_normalizer = prior.shape * np.log(prior.rate) - special.gammaln(prior.shape)
    high = np.log((prior.shape + spectrum.n_rows / 2 + 2 * _NEGLIGIBLE_NATS) / prior.rate) + 1
    low = high - 150
    for _ in range(_ZOOM_COUNT):
        grid, step = np.linspace(low, high, _GRID_SIZE, retstep=True)
        log_joint = spectrum.compute_log_marginals(grid) + prior.shape * grid - prior.rate * np.exp(grid)
        support = grid[log_joint > log_joint.max() - _NEGLIGIBLE_NATS]
        if len(support) > _GRID_SIZE / 2:
            break
        low, high = support[0] - step, support[-1] + step
    return grid, log_joint + log_normalizer + np.log(step)
