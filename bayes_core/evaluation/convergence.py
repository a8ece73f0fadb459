"""MCMC diagnostics from arviz-stats: R-hat, effective sample size and autocorrelation (Vehtari et al., 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bayes_core.base.estimator import Estimator
from bayes_core.base.quantity import Quantity

R_HAT_LIMIT = 1.01
ESS_LIMIT = 400
MIN_DRAWS = 8  # per chain, for any diagnostic
LOG_JOINT = Quantity("log_joint", "Log joint")

# Chains with permuted labels sum the same terms in different orders. Ranking would amplify that rounding error into a
# high R-hat, so values within these tolerances are tied.
_RELATIVE_TOLERANCE = 1e-13
_LOG_JOINT_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Trace:
    """The draws of one scalar quantity in every chain. A diagnostic that cannot be estimated is NaN.

    Attributes
    ----------
    iterations : ndarray of shape (n_draws,)
    values : ndarray of shape (n_chains, n_draws)
        Includes the burn-in.
    n_burn_in_draws : int
    tolerance : float
        The absolute difference up to which values are tied.
    """

    iterations: np.ndarray
    values: np.ndarray
    n_burn_in_draws: int
    tolerance: float = 0.0

    @property
    def draws(self) -> np.ndarray:
        """`values` after burn-in."""
        return self.values[:, self.n_burn_in_draws :]

    @cached_property
    def is_valid(self) -> bool:
        return self.draws.shape[1] >= MIN_DRAWS and bool(np.isfinite(self.draws).all())

    @cached_property
    def is_constant(self) -> bool:
        return self.is_valid and bool(np.ptp(self.draws) <= self._tie_tolerance)

    @property
    def is_varying(self) -> bool:
        return self.is_valid and not self.is_constant

    @property
    def r_hat(self) -> float:
        """The maximum of the rank-normalised split R-hat and its folded version."""
        return self._r_hat_and_ess[0]

    @property
    def ess_bulk(self) -> float:
        return self._r_hat_and_ess[1]

    @cached_property
    def ess_tail(self) -> float:
        if not self.is_varying:
            return np.nan
        return float(load_arviz().ess(self._group_ties(self.draws), method="tail", prob=(0.05, 0.95)))

    def compute_rank_histogram(self, bins: int) -> np.ndarray:
        """Return rank counts of shape (n_chains, bins), scaled so that well-mixed chains have 1 in every bin."""
        # Break ties at random, or a discrete quantity would leave bins empty.
        jitter = np.random.default_rng(0).random(self.draws.size)
        chain_indices = np.argsort(self._group_ties(self.draws).ravel() + jitter) // self.draws.shape[1]
        n_chains = len(self.draws)
        counts = np.array([np.bincount(part, minlength=n_chains) for part in np.array_split(chain_indices, bins)])
        return np.asarray(n_chains * counts.T / counts.sum(axis=1))

    def compute_autocorrelation(self, max_lag: int) -> np.ndarray:
        """Return an array of shape (n_chains, max_lag + 1), starting at lag 0."""
        return np.asarray(load_arviz().autocorr(self.draws)[:, : max_lag + 1])

    @cached_property
    def _tie_tolerance(self) -> float:
        return max(self.tolerance, _RELATIVE_TOLERANCE * float(np.abs(self.draws).max()))

    def _group_ties(self, values: np.ndarray) -> np.ndarray:
        """Return order-preserving integer codes, which are equal for values within the tolerance."""
        order, codes = np.argsort(values, axis=None), np.zeros(values.size, dtype=np.min_scalar_type(values.size))
        codes[order[1:]] = np.cumsum(np.diff(values.ravel()[order]) > self._tie_tolerance)
        return codes.reshape(values.shape)

    @cached_property
    def _r_hat_and_ess(self) -> tuple[float, float]:
        if not self.is_varying:
            return np.nan, np.nan
        # ArviZ's public rank R-hat rejects a single chain and has no tie tolerance, so call its steps separately.
        arviz = load_arviz()
        split = arviz._split_chains(self.draws)
        scores = np.stack([_normalize_ranks(self._group_ties(x)) for x in (split, np.abs(split - np.median(split)))])
        with np.errstate(divide="ignore", invalid="ignore"):  # constant chains have zero variance
            r_hat = np.fmax(*arviz.rhat(scores, method="identity"))
            return float(r_hat), float(arviz.ess(scores[0], method="identity"))


def collect_traces(fits: Sequence[Estimator[Any]], columns: Sequence[str]) -> dict[str, Trace]:
    """Return the traces of `LOG_JOINT` and of each `Quantity` common to `fits`, which are aligned and equally long."""
    first, objectives = fits[0], np.stack([fit.objective_ for fit in fits])
    length = objectives.shape[1]
    log_joint = Trace(np.arange(1, length + 1), objectives, int(first.burn_in * length), _LOG_JOINT_TOLERANCE)
    chains, iterations = [fit.get_traces(columns) for fit in fits], first.draw_iterations
    return {LOG_JOINT: log_joint} | {
        key: Trace(iterations, np.array([chain[key] for chain in chains], dtype=float), first.n_burn_in_draws)
        for key in chains[0]
        if all(key in chain for chain in chains)
    }


def load_arviz() -> Any:
    """Return ArviZ's array interface. The import is slow, and only samplers need it."""
    from arviz_stats.base import array_stats

    return array_stats


def _normalize_ranks(codes: np.ndarray) -> np.ndarray:
    """Return ArviZ's normal scores of the result of `Trace._group_ties`."""
    return np.asarray(_compute_normal_scores(np.bincount(codes.ravel()).tobytes())[codes])


@lru_cache(maxsize=4)  # the scores depend only on the tie counts, which most traces of a fit share
def _compute_normal_scores(tie_counts: bytes) -> np.ndarray:
    counts = np.frombuffer(tie_counts, dtype=np.intp)
    return np.asarray(load_arviz()._z_scale(np.repeat(np.arange(len(counts)), counts))[np.cumsum(counts) - 1])
