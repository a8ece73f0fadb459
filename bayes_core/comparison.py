"""Metrics of fits to the same training rows, and their comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.data.dataset import Dataset
from bayes_core.evaluation.convergence import ESS_LIMIT, LOG_JOINT, MIN_DRAWS, Trace, collect_traces
from bayes_core.evaluation.scores import Estimate, compute_paired_difference, estimate_mean
from bayes_core.i18n import format_list, tr

_MAX_DRAWS = 4_000
_MAX_DRAW_ELEMENTS = 2_000_000
_MAX_LABELLED_ROWS = 5_000
_MIN_SD_ESS = 50  # below this, the relative error of an sd exceeds 10%
_TIE_STANDARD_ERRORS = 2
_TIE_TIME_RATIO = 1.5  # machine load alone can cause this ratio
_TIE_LOG_SD_RATIO = np.log(1.1)


@dataclass(frozen=True, eq=False)
class FitMetrics:
    """The metrics of one fit. Those that do not apply are NaN, None or empty.

    Attributes
    ----------
    seconds_to_converge : float
        NaN if the fit has not converged.
    held_out_rows, row_scores : ndarray of shape (n_held_out,)
        The source index and the score of each held-out row.
    ess_per_second : float
        The minimum bulk ESS divided by the total CPU time.
    labels : ndarray of shape (n_sampled_rows,) or None
        The component assignments of evenly spaced rows.
    draws : mapping of Quantity to ndarray of shape (n_draws,)
    ess : mapping of Quantity to float
        The effective size of each array in `draws`.
    """

    is_sampler: bool
    bayesian: bool
    score_name: str
    seconds_to_converge: float
    held_out_rows: np.ndarray
    row_scores: np.ndarray
    ess_per_second: float
    labels: np.ndarray | None
    truth_errors: Mapping[str, float]
    draws: Mapping[str, np.ndarray]
    ess: Mapping[str, float]

    @property
    def score(self) -> Estimate | None:
        return estimate_mean(self.row_scores) if len(self.row_scores) > 1 else None


def compute_fit_metrics(estimator: Estimator[Any], dataset: Dataset, seconds: np.ndarray) -> FitMetrics:
    """Compute the metrics that `Comparison` needs.

    Parameters
    ----------
    estimator : Estimator
        Fitted to `dataset.training`.
    dataset : Dataset
    seconds : ndarray of shape (n_iterations,)
        The cumulative CPU time after each iteration.

    Returns
    -------
    FitMetrics
    """
    traces = collect_traces([estimator], dataset.columns) if estimator.is_sampler else {}
    ess = {key: trace.ess_bulk for key, trace in traces.items() if trace.is_varying}
    draws = _sample_quantities(estimator, dataset.columns) if estimator.bayesian else {}
    total_seconds = float(seconds[-1]) if len(seconds) else np.nan
    if estimator.is_sampler:
        index = find_burn_in_end(estimator.objective_, traces[LOG_JOINT].tolerance)
        offset = np.inf if index is None else len(estimator.objective_) - index  # from the end of `seconds`
        seconds_to_converge = float(seconds[-int(offset)]) if offset <= len(seconds) else np.nan
    else:
        seconds_to_converge = total_seconds if estimator.converged_ else np.nan
    indices = select_evenly_spaced(len(dataset.rows), _MAX_LABELLED_ROWS)
    return FitMetrics(
        is_sampler=estimator.is_sampler,
        bayesian=estimator.bayesian,
        score_name=estimator.score_name,
        seconds_to_converge=seconds_to_converge,
        held_out_rows=dataset.rows[dataset.held_out],
        row_scores=estimator.held_out_scores(*dataset.testing) if dataset.held_out.any() else np.empty(0),
        ess_per_second=min(ess.values()) / total_seconds if ess and total_seconds > 0 else np.nan,
        labels=estimator.predict_labels(dataset.X[indices]) if len(indices) else None,
        truth_errors=estimator.compute_truth_errors(dataset.X, dataset.truth) if dataset.truth else {},
        draws=draws,
        ess={key: min(ess.get(key, np.inf), len(values)) for key, values in draws.items()},
    )


class Comparison:
    """Compares label-aligned fits.

    Parameters
    ----------
    metrics : mapping of str to FitMetrics
        Keyed by run name.

    Attributes
    ----------
    reference : str
        The name of the baseline run: the first sampler, or else the first run.
    """

    def __init__(self, metrics: Mapping[str, FitMetrics]) -> None:
        self.metrics = metrics
        self.reference = next((name for name, fit in metrics.items() if fit.is_sampler), next(iter(metrics)))

    @property
    def quantities(self) -> list[str]:
        """The union of the runs' `Quantity` keys, which differ if the number of components does."""
        return list(dict.fromkeys(key for fit in self.metrics.values() for key in fit.draws))

    def compute_sd_ratios(self, name: str) -> dict[str, float]:
        """Return the posterior sd of run `name` divided by the reference's, for each `Quantity` that both have."""
        draws, reference = self.metrics[name].draws, self.metrics[self.reference].draws
        return {key: float(draws[key].std() / reference[key].std()) for key in draws if key in reference}

    def compute_agreement(self, name: str) -> float:
        """Return the adjusted Rand index between the assignments of run `name` and the reference, or NaN."""
        from sklearn.metrics import adjusted_rand_score

        labels, reference = self.metrics[name].labels, self.metrics[self.reference].labels
        if labels is None or reference is None or len(labels) != len(reference):
            return np.nan
        return float(adjusted_rand_score(reference, labels))

    def estimate_densities(self, key: str, bins: int = 120) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return a common grid, shape (n_points,), and each run's posterior density of quantity `key` on it."""
        from scipy.ndimage import gaussian_filter1d

        draws = {name: fit.draws[key] for name, fit in self.metrics.items() if key in fit.draws}
        pooled = np.concatenate(list(draws.values()))
        quantiles = np.array([np.quantile(values, [0.002, 0.998]) for values in draws.values()])
        low, high = quantiles.min(), quantiles.max()
        if is_discrete := high - low < bins and np.array_equal(pooled, pooled.round()):
            edges = np.arange(round(low) - 1.5, high + 2)
        else:
            # The grid ends at the extreme draws and the filter reflects there, so no mass crosses a bound such as 0.
            margin = 0.1 * (high - low) or 1.0
            edges = np.linspace(max(low - margin, pooled.min()), min(high + margin, pooled.max()), bins + 1)
        step, densities = edges[1] - edges[0], {}
        for name, values in draws.items():
            density = np.histogram(values, edges)[0] / (len(values) * step)
            scale = min(values.std(), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34)
            bandwidth = 0.9 * scale * len(values) ** -0.2  # Silverman's rule
            densities[name] = density if is_discrete else gaussian_filter1d(density, max(bandwidth / step, 0.5))
        return edges[:-1] + step / 2, densities

    def describe_differences(self) -> list[str]:
        """Return user-facing paragraphs on held-out score, convergence time and posterior sd, where they apply."""
        paragraphs = self._describe_scores(), self._describe_times(), self._describe_sds()
        return [f"{'. '.join(sentences)}." for sentences in paragraphs if sentences]

    def _describe_scores(self) -> list[str]:
        if any(fit.score is None for fit in self.metrics.values()):
            return []
        best_name, best = max(self.metrics.items(), key=lambda item: item[1].row_scores.mean())
        if not all(np.array_equal(fit.held_out_rows, best.held_out_rows) for fit in self.metrics.values()):
            return [tr("These runs hold out different rows, so their scores cannot be compared")]
        tied, worse = [], []
        for name, fit in self.metrics.items():
            difference = compute_paired_difference(best.row_scores, fit.row_scores, log_density=best.bayesian)
            if difference.value <= _TIE_STANDARD_ERRORS * difference.error:
                tied.append(name)
            else:
                worse.append(tr(t"{name} by {difference.value:.2g} ± {difference.error:.2g}"))
        rows = tr(t"the {len(best.row_scores):,} held-out rows")
        if not worse:
            return [tr(t"{format_list(tied)} tie at predicting {rows}: the difference is within noise")]
        names = format_list(tied) if len(tied) > 1 else best_name
        clause = tr(t"{names} predicts {rows} best", t"{names} tie for best on {rows}", max(len(tied), 1))
        return [tr(t"{clause}, ahead of {format_list(worse)} in mean {best.score_name}")]

    def _describe_times(self) -> list[str]:
        times = {name: fit.seconds_to_converge for name, fit in self.metrics.items()}
        converged = sorted((name for name in times if np.isfinite(times[name])), key=times.__getitem__)
        sentences = []
        if converged:
            min_time = max(times[converged[0]], 1e-6)
            tied = [name for name in converged if times[name] <= _TIE_TIME_RATIO * min_time]
            slower = [tr(t"{name} in {_format_duration(times[name])}") for name in converged if name not in tied]
            span = tr(" to ").join(dict.fromkeys(map(_format_duration, (min_time, max(times[tied[-1]], min_time)))))
            names = format_list(tied)
            clause = tr(t"{names} levelled off first", t"{names} levelled off about equally fast", len(tied))
            sentences.append(tr(t"{clause}, in {span}") + (tr(t", then {format_list(slower)}") if slower else ""))
        if unconverged := [name for name in times if name not in converged]:
            sentences.append(tr(t"{format_list(unconverged)} had not levelled off by the end"))
        # A sampler's time to converge covers only its burn-in, so also report the time to reach `ESS_LIMIT`.
        rates = {name: rate for name in converged if (rate := self.metrics[name].ess_per_second) > 0}
        if costs := [tr(t"{name} needs {_format_duration(ESS_LIMIT / rate)}") for name, rate in rates.items()]:
            sentences.append(tr(t"To collect {ESS_LIMIT} effective samples, {format_list(costs)}"))
        return sentences

    def _describe_sds(self) -> list[str]:
        sentences, tied, reference = [], [], self.reference
        for name, fit in self.metrics.items():
            if name == reference or not (ratios := self.compute_sd_ratios(name)):
                continue
            threshold = _TIE_STANDARD_ERRORS * np.sqrt(1 + np.log(len(ratios)) / 2)  # for multiple comparisons
            errors = {key: np.sqrt(0.5 / fit.ess[key] + 0.5 / self.metrics[reference].ess[key]) for key in ratios}
            sizes = {key: abs(np.log(ratio)) for key, ratio in ratios.items()}
            significant = [key for key in ratios if not sizes[key] <= max(threshold * errors[key], _TIE_LOG_SD_RATIO)]
            if not significant:
                tied.append(name)
                continue
            key = max(significant, key=sizes.__getitem__)
            median = np.median(list(ratios.values()))
            detail = tr(t" (the median over {len(ratios)} quantities is {median:.2f})") if len(ratios) > 1 else ""
            relation = tr("more sure") if ratios[key] < 1 else tr("less sure")
            clause = tr(t"{name} is {relation} than {reference} about “{key}”")
            sentences.append(tr(t"{clause}, with an sd {ratios[key]:.2f} times as large{detail}"))
        if tied:
            sentences.append(tr(t"{format_list([*tied, reference])} give posteriors of much the same width"))
        noisy = [name for name, fit in self.metrics.items() if min(fit.ess.values(), default=np.inf) < _MIN_SD_ESS]
        if sentences and noisy:
            sentences.append(tr(t"These widths are rough, with so few effective samples from {format_list(noisy)}"))
        return sentences


def _format_duration(seconds: float) -> str:
    if seconds < 0.0995:
        return tr(t"{seconds * 1e3:.2g} ms")
    return tr(t"{seconds:.2g} s") if seconds < 10 else tr(t"{seconds:,.0f} s")


def _sample_quantities(estimator: Estimator[Any], columns: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Return posterior draws of the non-constant quantities, using about `_MAX_DRAW_ELEMENTS` at most."""
    draw_size = sum(values[0].size for values in estimator.posterior(2).values())
    n_draws = int(np.clip(_MAX_DRAW_ELEMENTS / draw_size, 200, _MAX_DRAWS))
    quantities = estimator.extract_quantities(estimator.posterior(n_draws), columns)
    return {key: values for key, values in quantities.items() if Trace(np.empty(0), values[None], 0).is_varying}


def find_burn_in_end(values: np.ndarray, tolerance: float = 0.0) -> int | None:
    """Estimate the end of a chain's initial transient.

    Parameters
    ----------
    values : ndarray of shape (n_iterations,)
        The log joint.
    tolerance : float
        Widens the interquartile range on each side.

    Returns
    -------
    int or None
        The first index at which `values` reach the interquartile range of their second half. None if the chain is too
        short, or that index is not in the first half.
    """
    half = len(values) // 2
    if half < MIN_DRAWS:
        return None
    low, high = np.quantile(values[half:], [0.25, 0.75])
    is_reached = (values >= low - tolerance) if values[0] <= high else (values <= high + tolerance)
    index = int(is_reached.argmax())
    return index if is_reached[index] and index < half else None
