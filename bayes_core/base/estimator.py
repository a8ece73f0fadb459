"""The scikit-learn base class of every model, and its fit loop."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from bayes_core import limits
from bayes_core.base.protocols import ChecksMixin, ComponentsMixin, ExportMixin, PosteriorMixin, ScoringMixin
from bayes_core.base.state import (
    IterationOptions,
    IterationSelector,
    State,
    StateIterator,
    StepIterator,
    ThinningBuffer,
    select_every_state,
    select_no_state,
)
from bayes_core.errors import InputError
from bayes_core.i18n import tr


class IterativeEstimator[ModelState: State](BaseEstimator):
    """Consumes an algorithm's states, tests for convergence and stores thinned draws.

    A subclass implements `_create_steps` and `_set_fitted_attributes`.

    Attributes
    ----------
    n_iter_ : int
        The number of completed iterations.
    objective_ : ndarray of shape (n_iter_,)
        The log joint, ELBO or dual objective after each iteration.
    converged_ : bool
        Whether the stopping criterion was met. Optimisers only.
    elbo_ : ndarray of shape (n_iter_,)
        Equal to `objective_`. Variational methods only.
    """

    default_iterations: ClassVar[Mapping[str, int]]  # by method, for `max_iter=None`
    samplers: ClassVar[frozenset[str]] = frozenset({"gibbs", "cgs"})
    bayesian: ClassVar[bool] = True

    method: str
    max_iter: int | None
    random_state: Any
    burn_in: float  # the fraction of a sampler's iterations that results exclude
    tol: float

    @property
    def is_sampler(self) -> bool:
        return self.method in self.samplers

    @property
    def planned_iterations(self) -> int:
        return self.default_iterations[self.method] if self.max_iter is None else self.max_iter

    @property
    def draw_iterations(self) -> np.ndarray:
        """The iteration of each stored draw, burn-in included."""
        return 1 + self._draws.stride * np.arange(len(self._draws.items))

    @property
    def n_burn_in_draws(self) -> int:
        """The number of stored draws that are burn-in."""
        return int(self.burn_in * len(self._draws.items))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run the algorithm until it converges or reaches `max_iter`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,), optional
            The targets of a supervised model.

        Returns
        -------
        self
        """
        for _ in self.iterate(X, y, wanted=select_no_state):
            pass
        return self

    def iterate(
        self,
        X: Any,
        y: Any = None,
        *,
        updates: bool = False,
        watch: np.ndarray | None = None,
        wanted: IterationSelector = select_every_state,
    ) -> Iterator[ModelState]:
        """Fit incrementally. The estimator is fitted once the iterator is exhausted or closed.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,), optional
        updates : bool
            Yield after each update within an iteration.
        watch : ndarray of shape (n_watched,), optional
            The indices of the rows whose assignments the states include.
        wanted : callable
            Returns the next iteration that the caller needs. A batched sampler may skip states before it.

        Returns
        -------
        iterator of State
            The initial state, then the state after each iteration.
        """
        self._validate_parameters()
        seed = self.random_state
        rng = np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
        self._state_iterator = StateIterator(self._create_steps(X, y, rng, IterationOptions(updates, watch)))
        self._objectives: list[float] = []
        self._draws: ThinningBuffer[Any] = ThinningBuffer(self._get_draw_capacity())
        self._last_state: ModelState | None = None
        return self._run_iterations(self.planned_iterations, wanted)

    def resume(
        self, X: Any, y: Any = None, *, n_iter: int, wanted: IterationSelector = select_every_state
    ) -> Iterator[ModelState]:
        """Continue a completed fit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data of the original fit.
        y : array-like of shape (n_rows,), optional
        n_iter : int
            The number of additional iterations.
        wanted : callable
            As in `iterate`.

        Returns
        -------
        iterator of State
        """
        total = self.n_iter_ + n_iter
        limits.ITERATIONS.check(total, tr("The longer run"))
        self.max_iter = total
        if hasattr(self, "_state_iterator"):
            return self._run_iterations(total, wanted)
        return self.iterate(X, y, wanted=wanted)  # generators cannot be pickled, so replay from the seed

    def copy_for_resume(self) -> Self:
        """Return a copy that can be resumed without changing this fit. The state iterator moves to the copy."""
        other = copy.copy(self)
        other._objectives, other._draws = list(self._objectives), copy.copy(self._draws)
        other._draws.items = list(self._draws.items)
        if "_state_iterator" in self.__dict__:  # `__getstate__` excludes it from the copy
            other._state_iterator = self.__dict__.pop("_state_iterator")
        return other

    def with_burn_in(self, share: float) -> Self:
        """Recompute the fitted attributes from the same draws with another burn-in.

        Parameters
        ----------
        share : float
            The new `burn_in`, in [0, 1).

        Returns
        -------
        Estimator
            A fitted copy.
        """
        other = copy.copy(self)
        other.burn_in = share
        other._validate_parameters()
        other._set_fitted_attributes()
        return other

    def clone_with_seed(self, seed: int) -> Self:
        """Return an unfitted copy that uses a dispersed initialisation from `seed`."""
        other: Self = clone(self).set_params(random_state=seed)
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_state_iterator"}

    def _run_iterations(self, last_iteration: int, select_iteration: IterationSelector) -> Iterator[ModelState]:
        is_sampler, draws, objectives, states = self.is_sampler, self._draws, self._objectives, self._state_iterator
        converged = False
        with suppress(GeneratorExit):  # closing the generator finalises the fit at the last completed iteration
            while not converged:
                skipped_objectives, skipped_draws, state = states.advance_to(min(select_iteration(), last_iteration))
                if state is None:
                    converged = True
                    break
                if skipped_objectives:
                    objectives += skipped_objectives
                    draws.extend(skipped_draws)
                if not state.partial:
                    if state.iteration:
                        objectives.append(state.objective)
                        if is_sampler:
                            draws.add(self._extract_draw(state) if draws.accepts_next else None)
                        else:
                            converged = self._has_converged(state)
                    self._last_state = state
                yield state
                if state.iteration >= last_iteration and not state.partial:
                    break
        if self._last_state is not None and (objectives or converged):
            self.n_iter_ = self._last_state.iteration
            self.objective_ = np.array(objectives)
            if not is_sampler:
                self.converged_ = converged
                if self.bayesian:
                    self.elbo_ = self.objective_
            self._set_fitted_attributes()

    def _validate_parameters(self) -> None:
        if self.method not in self.default_iterations:
            raise InputError(tr(t"method must be one of {', '.join(self.default_iterations)}, not {self.method!r}."))
        if not isinstance(self.planned_iterations, Integral) or self.planned_iterations < 1:
            raise InputError(tr(t"max_iter must be a whole number of at least 1, not {self.max_iter!r}."))
        limits.ITERATIONS.check(self.planned_iterations, tr("The run"))
        if self.is_sampler and not 0 <= self.burn_in < 1:
            raise InputError(tr(t"burn_in is a share of the run, from 0 to below 1, not {self.burn_in!r}."))

    def _get_stored_draws(self) -> list[Any]:
        return self._draws.items

    # Subclass hooks.

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> StepIterator[ModelState]:
        """Validate the input eagerly, and return the algorithm's generator. Its exhaustion means convergence."""
        raise NotImplementedError

    def _set_fitted_attributes(self) -> None:
        """Set the results from `_last_state` or the stored draws. Copies share attributes, so never mutate them."""
        raise NotImplementedError

    def _has_converged(self, state: ModelState) -> bool:
        """Return whether an optimiser may stop at `state`, the successor of `_last_state`."""
        return self._last_state is not None and abs(state.objective - self._last_state.objective) < self.tol

    def _extract_draw(self, state: ModelState) -> Any:
        """Return the part of a sampler's `state` to store as a draw."""
        return state

    def _get_draw_capacity(self) -> int:
        """Return the maximum number of stored draws. Called after `_create_steps`."""
        return 4_000


class Estimator[ModelState: State](
    PosteriorMixin, ScoringMixin, ComponentsMixin, ChecksMixin, ExportMixin, IterativeEstimator[ModelState]
):
    """The base class of every model: the fit loop, and the capabilities in `protocols`."""

    @property
    def objective_name(self) -> str:
        """The user-facing label of `objective_`."""
        return tr("Log joint") if self.is_sampler else "ELBO"


def select_evenly_spaced(count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced, ascending indices into a sequence of length `count`."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.intp)
