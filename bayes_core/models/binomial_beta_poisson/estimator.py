"""The Binomial-Beta-Poisson model as an estimator."""

import math
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import betaincinv
from sklearn.utils.validation import check_is_fitted

from bayes_core import limits
from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.base.protocols import Draws
from bayes_core.base.state import IterationOptions, StepIterator
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.binomial_beta_poisson import cgs, gibbs, vi
from bayes_core.models.binomial_beta_poisson.model import Model, compute_log_predictive, validate_counts
from bayes_core.models.binomial_beta_poisson.reporting import ReportingMixin
from bayes_core.models.binomial_beta_poisson.state import ChainState

PARAMETER_RANGES = {"rate": (0.01, 1e6), "a": (0.01, 1e4), "b": (0.01, 1e4)}
_ALGORITHMS = {"gibbs": gibbs.generate_states, "cgs": cgs.generate_states, "vi": vi.generate_states}
_MAX_CGS_WEIGHTS = 1.5e9  # computed by a collapsed chain of default length
_N_SCORING_DRAWS = 400


class BinomialBetaPoisson(ReportingMixin, Estimator[ChainState]):
    """The model n ~ Poi(`rate`), θ ~ Beta(`a`, `b`), x ~ Bin(n, θ).

    `fit(counts)` infers θ from observed values of x, each with its own n. `fit()` targets the joint of x, θ and n.

    Parameters
    ----------
    rate : float, default=16.0
        λ, the mean number of trials, from 0.01 to 1e6.
    a, b : float, default=2.0 and 4.0
        The shapes of the prior on θ, from 0.01 to 1e4.
    method : {"gibbs", "cgs", "vi"}, default="gibbs"
    max_iter : int, optional
        By default 6,000 for a sampler, fewer for "cgs" on many rows, and 20,000 for "vi".
    burn_in : float, default=0.5
        The fraction of a sampler's draws that the results exclude.
    tol : float, default=1e-4
        VI stops within about this many standard deviations of its fixed point.
    random_state : int, numpy.random.Generator or None

    Attributes
    ----------
    theta_ : float
        The posterior mean of θ.
    model_ : Model
        The exact posterior.
    objective_ : ndarray of shape (n_iter_,)
        The log joint or the ELBO after each iteration.
    n_iter_ : int
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"gibbs": 6_000, "cgs": 6_000, "vi": 20_000}

    def __init__(
        self,
        rate: float = 16.0,
        a: float = 2.0,
        b: float = 4.0,
        *,
        method: str = "gibbs",
        max_iter: int | None = None,
        burn_in: float = 0.5,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.rate = rate
        self.a = a
        self.b = b
        self.method = method
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "theta_")

    @property
    def planned_iterations(self) -> int:
        """The iteration limit. A collapsed sweep updates every row, so its default decreases with the row count."""
        if self.max_iter is not None or self.method != "cgs" or not hasattr(self, "model_"):
            return super().planned_iterations
        weights_per_sweep = self.model_.n_rows * (15 * math.sqrt(self.model_.rate) + 10)
        return int(np.clip(_MAX_CGS_WEIGHTS / weights_per_sweep, 60, super().planned_iterations))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, 1), optional
            The observed counts.
        y : ignored

        Returns
        -------
        self
        """
        return super().fit(X, y)

    def iterate(self, X: Any = None, y: Any = None, **options: Any) -> Iterator[ChainState]:
        """Yield the states of `fit(X)`. `options` are those of `Estimator.iterate`."""
        return super().iterate(X, y, **options)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log predictive probability of the counts X, of shape (n_rows,) or (n_rows, 1)."""
        return float(self.held_out_scores(X).mean())

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the log predictive probability of each count, of shape (n_rows,)."""
        check_is_fitted(self)
        thetas = self.posterior(_N_SCORING_DRAWS)["theta"] if self.is_sampler else _compute_beta_quantiles(self._q[:2])
        return compute_log_predictive(validate_counts(X), self.rate * thetas)

    def score_state(self, state: ChainState, X: Any, y: Any = None) -> np.ndarray:
        """Return `held_out_scores` under `state`. Callable during the fit."""
        thetas = np.array([state.theta]) if self.is_sampler else _compute_beta_quantiles(state.shapes)
        return compute_log_predictive(validate_counts(X), self.rate * thetas)

    def posterior(self, n_draws: int = 1_000) -> Draws:
        """Return posterior draws.

        Parameters
        ----------
        n_draws : int
            The number of draws from q. A sampler returns at most this many, evenly spaced after burn-in.

        Returns
        -------
        dict of str to ndarray of shape (n_draws,)
            "theta" and, if no counts were observed, "x" and "n".
        """
        check_is_fitted(self)
        if self.is_sampler:
            return self._to_draws(self._posterior_draws[select_evenly_spaced(len(self._posterior_draws), n_draws)])
        rng, (a, b, x, n) = np.random.default_rng(0), self._q
        successes = rng.poisson(x, n_draws)
        trials = successes + rng.poisson(max(n - x, 0), n_draws)
        return self._to_draws(np.column_stack([rng.beta(a, b, n_draws), successes, trials]))

    def get_theta_values(self) -> np.ndarray:
        """Return equally weighted values of θ: every draw after burn-in, or 4,000 quantiles of q."""
        check_is_fitted(self)
        return self._posterior_draws[:, 0] if self.is_sampler else _compute_beta_quantiles(self._q[:2], 4_000)

    def get_chain_draws(self) -> Draws:
        """Return a sampler's stored draws, burn-in included, with the keys of `posterior`."""
        return self._to_draws(self._all_draws)

    def _to_draws(self, table: np.ndarray) -> Draws:
        return dict(zip(self.model_.bins, table.T, strict=False))

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        for name, (low, high) in PARAMETER_RANGES.items():
            if not isinstance(value := getattr(self, name), Real) or not low <= float(value) <= high:
                raise InputError(tr(t"{name} must be a number from {low:g} to {high:,.0f}, not {value!r}."))

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> StepIterator[ChainState]:
        counts = validate_counts(X)
        limits.check_memory(32 * len(counts), tr("Use a sample of the rows."))
        self.model_ = Model.from_counts(self.rate, self.a, self.b, counts)
        return _ALGORITHMS[self.method](self.model_, rng.uniform(0.05, 0.95), rng, options.updates)

    def _has_converged(self, state: ChainState) -> bool:
        if self._last_state is None or state.iteration < 2:
            return False
        # Each iteration removes about this fraction of the distance to the fixed point.
        contraction = min((self.a + self.b) / self.rate, 1) if self.model_.is_joint else state.theta
        max_change = max(self.tol * contraction * state.theta_sd, 1e-15 * state.theta)
        return abs(state.theta - self._last_state.theta) <= max_change

    def _extract_draw(self, state: ChainState) -> tuple[float, float, float]:
        return state.theta, state.x, state.n

    def _get_draw_capacity(self) -> int:
        return 20_000

    def _set_fitted_attributes(self) -> None:
        assert self._last_state is not None
        q = np.array([*self._last_state.shapes, self._last_state.x, self._last_state.n])
        self._set_posterior(np.reshape(self._get_stored_draws(), (-1, 3)), self.n_burn_in_draws, q)

    def _set_posterior(self, draws: np.ndarray, n_burn_in: int, q: np.ndarray) -> None:
        """`draws` has columns θ, x and n. `q` holds the two shapes of q(θ) and the means of x and n."""
        self._all_draws, self._posterior_draws, self._q = draws, draws[n_burn_in:], q
        self.theta_ = float(draws[n_burn_in:, 0].mean() if self.is_sampler else q[0] / q[:2].sum())


def _compute_beta_quantiles(shapes: Any, n_quantiles: int = _N_SCORING_DRAWS) -> np.ndarray:
    return np.asarray(betaincinv(*shapes, (np.arange(n_quantiles) + 0.5) / n_quantiles))
