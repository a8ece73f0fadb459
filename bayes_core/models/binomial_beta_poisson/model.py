"""The model and its exact posterior.

n ~ Poi(λ), θ ~ Beta(a, b) and x ~ Bin(n, θ). Given θ, the successes x and the failures z = n − x are independent, with
x ~ Poi(λθ) and z ~ Poi(λ(1 − θ)). So M counts that share θ give

    p(θ | x) ∝ θ^(a + Σx − 1) (1 − θ)^(b − 1) exp(−Mλθ).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import betaln, expit, gammaln, log_expit, logsumexp, pdtr, xlogy

from bayes_core.errors import InputError
from bayes_core.i18n import tr

_MAX_COUNT = 10**7
_N_NODES, _MAX_LOG_DROP = 4_001, 40.0  # the quadrature ends this many nats below the mode
_N_BINS, _TAIL_MASS = 30, 1e-4


def validate_counts(X: Any) -> np.ndarray:
    """Return the counts in a sequence or a single column as float64, of shape (n_rows,). None gives no counts."""
    try:
        counts = np.asarray([] if X is None else X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(tr("The counts must be numbers.")) from error
    if counts.ndim == 0 or counts.size != len(counts):
        raise InputError(tr("Give the counts as a list, or as one column."))
    counts = counts.ravel()
    is_valid = (counts >= 0) & (counts <= _MAX_COUNT) & (counts == np.floor(counts))
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise InputError(tr(t"Row {row + 1} holds {counts[row]:g}. Counts are whole numbers from 0 to {_MAX_COUNT:,}."))
    return counts


def compute_log_predictive(counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the log of each count's Poisson probability averaged over `means`, which are draws of λθ."""
    (values, inverse), means = np.unique(counts, return_inverse=True), np.maximum(means, 1e-300)
    batches = np.array_split(values, len(values) // 2_000 + 1)
    log_sums = np.concatenate([logsumexp(xlogy(batch[:, None], means) - means, axis=1) for batch in batches])
    return np.asarray(log_sums - gammaln(values + 1) - math.log(len(means)))[inverse]


@dataclass(frozen=True)
class Bins:
    """`count` bins of equal width, with an underflow bin at index 0 and an overflow bin at `count + 1`."""

    low: float
    width: float
    count: int

    @classmethod
    def from_integer_range(cls, low: float, high: float) -> Self:
        """Return bins that cover `low` to `high` with an equal number of non-negative integers each."""
        first = max(math.floor(low), 0)
        width = math.ceil((high - first + 1) / (2 * _N_BINS))
        return cls(first - 0.5, width, math.ceil((high - first + 1) / width))

    @cached_property
    def edges(self) -> np.ndarray:
        return self.low + self.width * np.arange(self.count + 1)

    def digitize(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(np.floor((values - self.low) / self.width) + 1, 0, self.count + 1), dtype=np.intp)


def to_masses(cdf_at_edges: np.ndarray) -> np.ndarray:
    """Return the probabilities of `Bins`, underflow and overflow included."""
    return np.diff(cdf_at_edges, prepend=0, append=1).clip(0)


def compute_poisson_cdf(values: np.ndarray, mean: float | np.ndarray) -> np.ndarray:
    return np.where(values < 0, 0.0, pdtr(np.floor(values.clip(0)), mean))


@dataclass(frozen=True)
class Model:
    """The prior, the sufficient statistics of the counts, and the exact posterior of θ.

    Parameters
    ----------
    rate, a, b : float
        λ and the shapes of the prior on θ.
    n_counts : int
        M. If it is 0, the target is the joint of x, θ and n.
    total : float
        Σx.
    log_factorials : float
        Σ log x!.

    Attributes
    ----------
    mean, sd : float
        The posterior moments of θ.
    log_evidence : float
    bins : dict of str to Bins
        The bins on which methods are compared with the exact distribution: "theta" and, if M is 0, "x" and "n".
    exact_masses : dict of str to ndarray of shape (count + 2,)
        The exact probabilities of `bins`.
    """

    rate: float
    a: float
    b: float
    n_counts: int = 0
    total: float = 0.0
    log_factorials: float = 0.0

    @classmethod
    def from_counts(cls, rate: float, a: float, b: float, counts: np.ndarray) -> Self:
        return cls(float(rate), float(a), float(b), len(counts), float(counts.sum()), float(gammaln(counts + 1).sum()))

    @property
    def is_joint(self) -> bool:
        return self.n_counts == 0

    @cached_property
    def n_rows(self) -> int:
        """The number of (x, n) pairs, observed or not."""
        return max(self.n_counts, 1)

    @cached_property
    def log_beta(self) -> float:
        return float(betaln(self.a, self.b))

    def compute_log_joint(self, theta: np.ndarray, successes: np.ndarray, failures: np.ndarray) -> np.ndarray:
        """Return log p(x, Σz, θ)."""
        factorials = gammaln(successes + 1) if self.is_joint else self.log_factorials
        total_rate = self.n_rows * self.rate
        return np.asarray(
            (self.a + successes - 1) * np.log(theta)
            + (self.b + failures - 1) * np.log1p(-theta)
            + successes * math.log(self.rate)
            + failures * math.log(total_rate)
            - (total_rate + factorials + gammaln(failures + 1) + self.log_beta)
        )

    # The exact distribution of θ, by quadrature over its log odds, where it is smooth and unimodal.

    def _compute_log_density(self, logits: np.ndarray) -> np.ndarray:
        """Return the unnormalised log density of logit θ."""
        successes = (self.a + self.total) * log_expit(logits)
        return np.asarray(successes + self.b * log_expit(-logits) - self.n_counts * self.rate * expit(logits))

    @cached_property
    def _quadrature(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Nodes in log odds, concentrated at the mode; their normalised weights; and the log normaliser."""
        shape, total_rate = self.a + self.total, self.n_counts * self.rate
        # The odds r at the mode solve b r² + linear r − shape = 0.
        linear = self.b + total_rate - shape
        radical = math.sqrt(linear**2 + 4 * self.b * shape)
        mode = math.log(2 * shape / (linear + radical) if linear > 0 else (radical - linear) / (2 * self.b))
        offsets = np.geomspace(1e-9, 1e5, 200)
        drops = self._compute_log_density(np.array(mode)) - self._compute_log_density(mode + np.outer([-1, 1], offsets))
        scale = offsets[(drops.max(axis=0) > 0.5).argmax()]
        left, right = np.arcsinh(offsets[(drops > _MAX_LOG_DROP).argmax(axis=1)] / scale)
        steps, step = np.linspace(-left, right, _N_NODES, retstep=True)
        logits = mode + scale * np.sinh(steps)
        log_weights = self._compute_log_density(logits) + np.log(scale * np.cosh(steps) * step)
        log_normaliser = float(logsumexp(log_weights))
        return logits, np.exp(log_weights - log_normaliser), log_normaliser

    @property
    def log_evidence(self) -> float:
        return self._quadrature[2] + self.total * math.log(self.rate) - self.log_factorials - self.log_beta

    @cached_property
    def mean(self) -> float:
        logits, weights, _ = self._quadrature
        return float(weights @ expit(logits))

    @cached_property
    def sd(self) -> float:
        logits, weights, _ = self._quadrature
        return math.sqrt(weights @ (expit(logits) - self.mean) ** 2)

    def density(self, theta: np.ndarray) -> np.ndarray:
        """Return the posterior density at `theta`, an array of any shape."""
        logits = np.log(theta) - np.log1p(-theta)
        return np.asarray(np.exp(self._compute_log_density(logits) - self._quadrature[2]) / (theta * (1 - theta)))

    def cdf(self, theta: np.ndarray) -> np.ndarray:
        """Return the posterior distribution function at `theta`, an array of any shape."""
        logits, weights, _ = self._quadrature
        with np.errstate(divide="ignore"):
            return np.interp(np.log(theta) - np.log1p(-theta), logits, np.cumsum(weights) - weights / 2)

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Return the posterior quantiles of θ at `levels`, an array of probabilities of any shape."""
        logits, weights, _ = self._quadrature
        return np.asarray(expit(np.interp(levels, np.cumsum(weights) - weights / 2, logits)))

    def compute_predictive_cdf(self, values: np.ndarray) -> np.ndarray:
        """Return P(x ≤ value) for a new count, for `values` of shape (n_values,)."""
        logits, weights, _ = self._quadrature
        return np.asarray(compute_poisson_cdf(values[:, None], self.rate * expit(logits[::4])) @ weights[::4] * 4)

    @cached_property
    def bins(self) -> dict[str, Bins]:
        if not self.is_joint:
            low, high = self.quantiles(np.array([_TAIL_MASS, 1 - _TAIL_MASS]))
            low = min(low, 1 - 1e-9)
            return {"theta": Bins(low, max(high - low, 1e-9) / _N_BINS, _N_BINS)}
        half_width = 3.5 * math.sqrt(self.rate) + 1
        max_mean = self.rate * float(self.quantiles(np.array(0.995)))
        return {
            "theta": Bins(0.0, 1 / _N_BINS, _N_BINS),
            "x": Bins.from_integer_range(0, max_mean + 2 * math.sqrt(max_mean) + 2),
            "n": Bins.from_integer_range(self.rate - half_width, self.rate + half_width),
        }

    @cached_property
    def exact_masses(self) -> dict[str, np.ndarray]:
        masses = {"theta": to_masses(self.cdf(self.bins["theta"].edges.clip(0, 1)))}
        if self.is_joint:
            masses["x"] = to_masses(self.compute_predictive_cdf(self.bins["x"].edges))
            masses["n"] = to_masses(compute_poisson_cdf(self.bins["n"].edges, self.rate))
        return masses
