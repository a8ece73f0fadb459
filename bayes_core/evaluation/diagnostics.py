"""Convergence diagnostics from multiple chains or initialisations of one model."""

import copy
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bayes_core import limits
from bayes_core.base.estimator import Estimator
from bayes_core.base.findings import PredictiveCheck
from bayes_core.base.state import select_no_state
from bayes_core.draws import Groups, to_arviz
from bayes_core.errors import InputError
from bayes_core.evaluation.convergence import Trace, collect_traces, load_arviz
from bayes_core.evaluation.verdict import Verdict, assess_chains, assess_starts, find_best_starts, get_final_objectives
from bayes_core.i18n import tr
from bayes_core.predictive import compute_tail_probability
from bayes_core.runtime.parallel import TaskProgress, consume_states, run_tasks
from bayes_core.runtime.progress import Progress, silent

type Model = Estimator[Any]


def diagnose(
    estimator: Model,
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str] | None = None,
    progress: Progress = silent,
    n_chains: int = 4,
) -> Diagnosis:
    """Fit from several dispersed initialisations, and assess convergence.

    Parameters
    ----------
    estimator : Estimator
        Never modified. If it is already fitted to X, it is the first chain.
    X : array-like of shape (n_rows, n_features)
    y : array-like of shape (n_rows,), optional
    columns : sequence of str, optional
        The column names. The default is those of a DataFrame, otherwise "x1", "x2" and so on.
    progress : Progress
        Called from worker threads. It may raise `Cancelled`.
    n_chains : int
        The number of fits, at least 2. A non-Bayesian model is convex, and is fitted once.

    Returns
    -------
    Diagnosis
    """
    if not isinstance(n_chains, Integral) or n_chains < 2:
        raise InputError(tr(t"n_chains must be a whole number of at least 2, not {n_chains!r}."))
    X = estimator.expand_rows(X)
    seeds = np.random.default_rng(copy.deepcopy(estimator.random_state)).integers(2**31, size=n_chains - 1)
    pending = [estimator.clone_with_seed(int(seed)) for seed in seeds] if estimator.bayesian else []
    runs = [estimator] if hasattr(estimator, "objective_") else []
    if not runs:
        pending.insert(0, clone(estimator))
    elif estimator.is_sampler:  # it may have been stopped early
        pending = [other.set_params(max_iter=estimator.n_iter_) for other in pending]
    message = tr("Running more chains") if estimator.is_sampler else tr("Trying other starts")
    runs += run_tasks(_run_fit, [(other, X, y) for other in pending], progress, message)
    return Diagnosis(runs, X, y, _get_column_names(X) if columns is None else columns, progress=progress)


class Diagnosis:
    """The result of `diagnose`.

    Attributes
    ----------
    fits : tuple of Estimator
        The fits, with labels aligned to the first.
    traces : dict of Quantity to Trace
        The log joint, then each monitored quantity. Empty for an optimiser.
    verdict : Verdict
    converged : bool
        Whether every check in `verdict` passed.
    r_hat, ess_bulk, ess_tail : float
        The worst value over the non-constant traces. NaN for an optimiser.
    """

    def __init__(
        self,
        runs: Sequence[Model],
        X: Any,
        y: Any,
        columns: Sequence[str],
        burn_in: float | None = None,
        progress: Progress = silent,
    ) -> None:
        self._runs, self._X, self._y, self._columns, self._burn_in = runs, X, y, columns, burn_in
        first, *others = (
            run if burn_in in (None, getattr(run, "burn_in", None)) else run.with_burn_in(burn_in) for run in runs
        )
        self.fits = (first, *(other.aligned_to(first) for other in others))
        self.is_sampler = first.is_sampler
        self.traces: dict[str, Trace] = collect_traces(self.fits, columns) if self.is_sampler else {}
        for trace in self.traces.values():
            progress(1.0, tr("Comparing the chains"))
            _ = trace.r_hat  # fill the cache here, where the job can be cancelled
        selected = first if self.first_is_best else self.best
        findings = selected.check_fit([fit for fit in self.fits if fit is not selected], X, y)
        findings += selected.check_stability(X, y, progress)
        _ = self.best  # as for R-hat
        if selected.is_judged_by_repeats:
            self.verdict = Verdict((), tuple(findings))
        elif self.is_sampler:
            self.verdict = assess_chains(self.traces, findings)
        else:
            self.verdict = assess_starts(self.fits, findings)

    def __repr__(self) -> str:
        return f"<Diagnosis: {self.verdict}>"

    @property
    def converged(self) -> bool:
        return self.verdict.healthy

    @property
    def objectives(self) -> np.ndarray:
        """The final ELBO, log joint or dual objective of each fit, shape (n_fits,)."""
        return get_final_objectives(self.fits)

    @cached_property
    def best(self) -> Model:
        """The fit with the highest ELBO, or the first fit of a sampler or of a model that is judged by repeats."""
        fit = self.fits[0 if self._keeps_first else int(self.objectives.argmax())]
        return fit.with_repeats([other for other in self.fits if other is not fit])

    @property
    def _keeps_first(self) -> bool:
        return self.is_sampler or self.fits[0].is_judged_by_repeats

    @property
    def first_is_best(self) -> bool:
        """Whether the first fit's objective is within tolerance of the highest."""
        return self._keeps_first or bool(find_best_starts(self.fits)[0])

    @property
    def r_hat(self) -> float:
        return max((trace.r_hat for trace in self.traces.values() if trace.is_varying), default=np.nan)

    @property
    def ess_bulk(self) -> float:
        return min((trace.ess_bulk for trace in self.traces.values() if trace.is_varying), default=np.nan)

    @property
    def ess_tail(self) -> float:
        return min((trace.ess_tail for trace in self.traces.values() if trace.is_varying), default=np.nan)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The mean, sd, R-hat and ESS of each trace, indexed by English label."""
        traces = self.traces.values()
        rows = [(t.draws.mean(), t.draws.std(), t.r_hat, t.ess_bulk, t.ess_tail, t.is_constant) for t in traces]
        return pd.DataFrame(rows, list(self.traces), ["mean", "sd", "r_hat", "ess_bulk", "ess_tail", "constant"])

    @cached_property
    def checks(self) -> list[PredictiveCheck]:
        """The posterior predictive checks of `best`. They assess the model, so they do not affect `verdict`."""
        checks = self.best.run_predictive_checks(self._X, self._y, self._columns, np.random.default_rng(0))
        return [check for check in checks if not np.isnan(compute_tail_probability(check))]

    def to_arviz(self) -> Groups:
        """Return `bayes_core.draws.to_arviz` of every chain, or of `best` for an optimiser."""
        return to_arviz(*self.fits) if self.is_sampler else to_arviz(self.best)

    def with_burn_in(self, share: float) -> Diagnosis:
        """Return the diagnosis of the same chains with `burn_in=share`."""
        if not self.is_sampler or share == self.fits[0].burn_in:
            return self
        return Diagnosis(self._runs, self._X, self._y, self._columns, share)

    @property
    def can_run_longer(self) -> bool:
        return any(map(_count_extra_iterations, self._runs))

    def run_longer(self, progress: Progress = silent) -> Diagnosis:
        """Return a new diagnosis with every chain, or each unconverged optimiser, resumed to twice its length."""
        tasks = [(run.copy_for_resume(), self._X, self._y) for run in self._runs if _count_extra_iterations(run)]
        if not tasks:
            return self
        resumed = iter(run_tasks(_resume_fit, tasks, progress, tr("Running longer")))
        runs = [next(resumed) if _count_extra_iterations(run) else run for run in self._runs]
        return Diagnosis(runs, self._X, self._y, self._columns, self._burn_in, progress)


def warm_up() -> None:
    """Import ArviZ ahead of the first diagnosis."""
    load_arviz()


def _run_fit(report: TaskProgress, estimator: Model, X: Any, y: Any) -> Model:
    consume_states(estimator.iterate(X, y, wanted=select_no_state), estimator.planned_iterations, report)
    return estimator


def _resume_fit(report: TaskProgress, estimator: Model, X: Any, y: Any) -> Model:
    states = estimator.resume(X, y, n_iter=_count_extra_iterations(estimator), wanted=select_no_state)
    consume_states(states, estimator.planned_iterations, report)
    return estimator


def _count_extra_iterations(run: Model) -> int:
    if not run.is_sampler and run.converged_:
        return 0
    return min(max(run.n_iter_, 20), limits.ITERATIONS.maximum - run.n_iter_)


def _get_column_names(X: Any) -> list[str]:
    if isinstance(X, pd.DataFrame):
        return [str(name) for name in X.columns]
    shape = np.shape(X)
    return [f"x{number}" for number in range(1, (shape[1] if len(shape) > 1 else 1) + 1)]
