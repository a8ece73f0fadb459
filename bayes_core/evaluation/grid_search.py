"""Grid search over estimator parameters, scored on held-out rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor

from bayes_core.base.estimator import Estimator
from bayes_core.base.findings import Assessment
from bayes_core.base.state import select_no_state
from bayes_core.data.splitting import RandomSplitter, Splitter
from bayes_core.errors import InputError
from bayes_core.evaluation.diagnostics import diagnose
from bayes_core.evaluation.scores import Estimate, compute_paired_difference, estimate_mean
from bayes_core.i18n import format_list, tr
from bayes_core.runtime.parallel import TaskProgress, consume_states, run_tasks
from bayes_core.runtime.progress import Progress, silent

type GridIndex = tuple[int, ...]  # one index per grid parameter
type Split = tuple[Any, ...]  # training X and y, then held-out X and y

_SCORE_COLUMNS = "score", "standard_error", "shortfall", "shortfall_error"
_MIN_ROWS_FOR_SINGLE_SPLIT = 500  # with fewer rows, one held-out set is too noisy


@dataclass(frozen=True, eq=False)
class Trial:
    """The result of one parameter combination: the score of each held-out row, or an error message."""

    row_scores: np.ndarray | None
    error_message: str = ""
    has_converged: bool = True
    assessment: Assessment = field(default_factory=Assessment)


def sweep(
    estimator: Estimator[Any],
    X: Any,
    y: Any = None,
    *,
    held_out: Any = None,
    splitter: Splitter | None = None,
    refine: bool = False,
    confirm: Estimator[Any] | None = None,
    progress: Progress = silent,
    on_score: Callable[[GridSearchResult], None] | None = None,
    **grid: Iterable[Any],
) -> GridSearchResult:
    """Run a grid search: fit every combination in `grid` to training rows, and score it on held-out rows.

    Parameters
    ----------
    estimator : Estimator
        Cloned for each fit.
    X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,), optional
        Class labels, or a numeric target.
    held_out : bool array-like of shape (n_rows,), optional
        A single held-out mask, which overrides `splitter`.
    splitter : Splitter, optional
        Provides cross-validation folds below 500 rows, and otherwise one held-out mask. The default is a
        `RandomSplitter`, stratified by `y` unless `estimator` is a regressor, or is no classifier and `y` has floats.
    refine : bool
        For a grid of one integer parameter, also try the untried integers next to the selected value, repeatedly.
    confirm : Estimator, optional
        Fitted to all rows with the selected parameters, and diagnosed. If it fails, the next choice is tried.
    progress : callable
        Called as `progress(fraction, message)`.
    on_score : callable, optional
        Called with the partial result after each combination.
    **grid : iterable
        The values to try for each parameter.

    Returns
    -------
    GridSearchResult

    Raises
    ------
    InputError
        If an argument is invalid, or no combination can be scored.
    """
    values = _validate_grid(estimator, grid)
    splits = _split_data(estimator, X, y, held_out, splitter)
    result = GridSearchResult(clone(estimator), values, {}, is_confirming=confirm is not None)

    def record_trial(keys: list[GridIndex], index: int, trial: Trial) -> None:
        nonlocal result
        result = replace(result, trials=dict(sorted({**result.trials, keys[index]: trial}.items())))
        if on_score is not None:
            on_score(result)

    while keys := [key for key in product(*map(range, map(len, result.grid.values()))) if key not in result.trials]:
        tasks = [(clone(estimator).set_params(**result.get_params(key)), splits, X, y) for key in keys]
        trials = run_tasks(_run_trial, tasks, progress, tr(t"Trying {len(keys)} settings"), partial(record_trial, keys))
        if not result.best_params:
            raise InputError(trials[0].error_message)
        if refine:
            result = _add_neighbours(result)
    return result if confirm is None else _confirm_selection(result, confirm, X, y, progress)


def _confirm_selection(
    result: GridSearchResult, estimator: Estimator[Any], X: Any, y: Any, progress: Progress
) -> GridSearchResult:
    """Add an objection to each selection in turn whose fit does not pass its verdict."""
    while (key := result.best_index) is not None and not (trial := result.trials[key]).assessment.objection:
        message = tr(
            t"Checking the fit with {format_list([format_parameter(value) for value in result.best_params.values()])}"
        )
        fit, report = clone(estimator).set_params(**result.best_params), partial(_report_progress, progress, message)
        consume_states(fit.iterate(X, y, wanted=select_no_state), fit.planned_iterations, report)
        if diagnose(fit, X, y, progress=report).converged:
            break
        assessment = replace(trial.assessment, objection=tr("Its fit does not pass the verdict."))
        result = replace(result, trials={**result.trials, key: replace(trial, assessment=assessment)})
    return replace(result, is_confirming=False)


def _report_progress(progress: Progress, message: str, fraction: float, _: str = "") -> None:
    progress(fraction, message)


def _add_neighbours(result: GridSearchResult) -> GridSearchResult:
    """Return `result` with the integers next to the selected value in its grid, if they are within its range."""
    (name, values), *others = result.grid.items()
    if others or not all(isinstance(value, int) for value in values):
        raise InputError(tr("refine needs a grid of one parameter, whose values are whole numbers."))
    best = result.best_params[name]
    extended = tuple(sorted({*values, max(best - 1, values[0]), min(best + 1, values[-1])}))
    trials: dict[GridIndex, Trial] = {(extended.index(values[key[0]]),): trial for key, trial in result.trials.items()}
    return replace(result, grid={name: extended}, trials=trials)


@dataclass(frozen=True, eq=False, repr=False)
class GridSearchResult:
    """The completed trials of a grid search, and the parameters selected by the one-standard-error rule.

    Attributes
    ----------
    estimator : Estimator
        Unfitted.
    grid : mapping of str to tuple
        Each parameter's values, simplest first.
    trials : mapping of GridIndex to Trial
    """

    estimator: Estimator[Any]
    grid: Mapping[str, tuple[Any, ...]]
    trials: Mapping[GridIndex, Trial]
    is_confirming: bool = False

    def __repr__(self) -> str:
        return f"<Sweep: {self.reason}>"

    @property
    def size(self) -> int:
        return int(np.prod([len(options) for options in self.grid.values()]))

    @property
    def finished(self) -> bool:
        return len(self.trials) == self.size and not self.is_confirming

    def get_params(self, key: GridIndex) -> dict[str, Any]:
        return {name: options[index] for (name, options), index in zip(self.grid.items(), key, strict=True)}

    @cached_property
    def means(self) -> dict[GridIndex, Estimate]:
        return {key: estimate_mean(rows) for key, rows in self._row_scores.items()}

    @cached_property
    def eligible(self) -> list[GridIndex]:
        """The scored trials without an objection, or all of them if each has one."""
        return [key for key in self.means if not self.trials[key].assessment.objection] or list(self.means)

    @cached_property
    def max_score_index(self) -> GridIndex | None:
        """The grid index with the highest mean score among `eligible`."""
        return max(self.eligible, key=lambda key: self.means[key].value, default=None)

    @cached_property
    def shortfalls(self) -> dict[GridIndex, Estimate]:
        """Each trial's paired difference from the highest score."""
        if self.max_score_index is None:
            return {}
        subtract = partial(
            compute_paired_difference, self._row_scores[self.max_score_index], log_density=self.estimator.bayesian
        )
        return {key: subtract(scores) for key, scores in self._row_scores.items()}

    @cached_property
    def best_index(self) -> GridIndex | None:
        """The simplest grid index within one standard error of the highest score."""
        candidates = [key for key in self.eligible if self.shortfalls[key].value <= self.shortfalls[key].error]
        return min(candidates, key=lambda key: (sum(key), self.shortfalls[key].value), default=None)

    @property
    def best_params(self) -> dict[str, Any]:
        """The selected parameters, or an empty dictionary if no trial has a score."""
        return {} if self.best_index is None else self.get_params(self.best_index)

    @property
    def scores(self) -> pd.DataFrame:
        """One row per completed trial: its parameters, mean score and shortfall, with standard errors."""
        missing = Estimate(np.nan, np.nan)
        rows = []
        for key, trial in self.trials.items():
            mean, shortfall = self.means.get(key, missing), self.shortfalls.get(key, missing)
            note = trial.error_message or trial.assessment.objection
            note = note or ("" if trial.has_converged else tr("Stopped before it came to rest."))
            scores = {"score": mean.value, "standard_error": mean.error}
            scores |= {"shortfall": shortfall.value, "shortfall_error": shortfall.error}
            rows.append(self.get_params(key) | scores | trial.assessment.metrics | {"note": note})
        return pd.DataFrame(rows, columns=[*self.grid, *_SCORE_COLUMNS, *self.metric_names, "note"])

    @property
    def metric_names(self) -> list[str]:
        """The labels of the model's own metrics, which are columns of `scores`."""
        return list(dict.fromkeys(name for trial in self.trials.values() for name in trial.assessment.metrics))

    @property
    def reason(self) -> str:
        return self.explain({})

    def explain(self, labels: Mapping[str, str]) -> str:
        """Return the reason for the selection, with parameter names replaced by `labels`."""
        if self.best_index is None or self.max_score_index is None:
            return tr("No fit has been scored yet.")
        best, highest = (
            _format_parameters(self.get_params(key), labels) for key in (self.best_index, self.max_score_index)
        )
        rows = tr(t"the {len(self._row_scores[self.max_score_index]):,} held-out rows")
        if objection := self.trials[self.best_index].assessment.objection:
            return tr(t"No choice passes every check. {best} is the simplest that predicts {rows} well. {objection}")
        if len(self.eligible) < len(self.means):
            return tr(t"Of the choices that pass every check, {best} is the simplest that predicts {rows} well.")
        if self.best_index != self.max_score_index:
            return tr(
                t"{best} is the simplest choice that predicts {rows} about as well as any: "
                t"it is within one standard error of the highest score, which is at {highest}."
            )
        if not any(self.best_index):
            return tr(t"{best} is the simplest choice tried, and none predicts {rows} better.")
        reason = tr(t"{best} predicts {rows} best, and every simpler choice is more than one standard error behind.")
        is_last = any(
            0 < index == len(options) - 1 for index, options in zip(self.best_index, self.grid.values(), strict=True)
        )
        advice = tr("It is at the end of the range tried, so a larger value may do better.")
        return f"{reason} {advice}" if is_last else reason

    @cached_property
    def _row_scores(self) -> dict[GridIndex, np.ndarray]:
        return {key: trial.row_scores for key, trial in self.trials.items() if trial.row_scores is not None}


def _format_parameters(parameters: Mapping[str, Any], labels: Mapping[str, str]) -> str:
    return tr(" with ").join(f"{labels.get(key, key)} = {format_parameter(value)}" for key, value in parameters.items())


def format_parameter(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _run_trial(report: TaskProgress, estimator: Estimator[Any], splits: list[Split], X: Any, y: Any) -> Trial:
    scores: list[np.ndarray] = []
    has_converged = True
    for X_train, y_train, X_test, y_test in splits:
        fit = clone(estimator)  # released with its draws after scoring
        try:
            states = fit.iterate(X_train, y_train, wanted=select_no_state)
            consume_states(
                states, fit.planned_iterations, lambda fraction: report((len(scores) + fraction) / len(splits))
            )
            scores.append(fit.held_out_scores(X_test, y_test))
        except InputError as error:  # an invalid combination must not abort the search
            return Trial(None, str(error))
        has_converged = has_converged and (fit.is_sampler or fit.converged_)
    row_scores = np.concatenate(scores, dtype=float)
    if not np.isfinite(row_scores).all():
        return Trial(None, tr("The fit gives some held-out rows no probability at all."))
    return Trial(row_scores, "", has_converged, fit.assess_candidate(X, y, lambda _: report(1.0)))


def _validate_grid(estimator: Estimator[Any], grid: Mapping[str, Iterable[Any]]) -> dict[str, tuple[Any, ...]]:
    if not grid:
        raise InputError(tr("Name a parameter and the values to try, such as n_components=range(1, 9)."))
    validated = {}
    for name, argument in grid.items():
        if name not in estimator.get_params():
            raise InputError(tr(t"{type(estimator).__name__} has no parameter called {name!r}."))
        items = list(argument) if isinstance(argument, Iterable) and not isinstance(argument, str) else []
        if not items:
            raise InputError(tr(t"{name} needs a list of values to try, not {argument!r}."))
        options = [value.item() if isinstance(value, np.generic) else value for value in items]
        validated[name] = tuple(sorted(set(options)) if all(isinstance(value, Real) for value in options) else options)
    return validated


def _split_data(estimator: Estimator[Any], X: Any, y: Any, held_out: Any, splitter: Splitter | None) -> list[Split]:
    X = X.tocsr() if sparse.issparse(X) else X if isinstance(X, pd.DataFrame) else np.atleast_1d(X)
    y = None if y is None else np.ravel(y)
    n_rows = X.shape[0]
    if y is not None and len(y) != n_rows:
        raise InputError(tr(t"X has {n_rows:,} rows, but y has {len(y):,}."))
    if splitter is None:
        is_numeric = is_regressor(estimator) or (y is not None and y.dtype.kind == "f" and not is_classifier(estimator))
        splitter = RandomSplitter(stratify=not is_numeric)
    if held_out is None and n_rows < _MIN_ROWS_FOR_SINGLE_SPLIT:
        folds = splitter.create_folds(n_rows, y)
    else:
        mask = splitter.create_held_out_mask(n_rows, y) if held_out is None else np.asarray(held_out)
        if mask.dtype != bool or mask.shape != (n_rows,):
            raise InputError(tr(t"held_out must be True or False for each of the {n_rows:,} rows."))
        folds = [(~mask, mask)]
    if sum(test.sum() for _, test in folds) < 2 or not all(train.any() for train, _ in folds):
        raise InputError(tr("There are too few rows to fit some and hold out the rest. Choose by hand, or add rows."))
    return [tuple(None if data is None else data[mask] for mask in fold for data in (X, y)) for fold in folds]
