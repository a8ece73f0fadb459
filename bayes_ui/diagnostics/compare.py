"""The Compare tab."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bayes_core.comparison import Comparison, FitMetrics, compute_fit_metrics
from bayes_core.i18n import tr
from bayes_ui.app.page import Fit
from bayes_ui.diagnostics.lines import build_run_line
from bayes_ui.diagnostics.quantity_labels import format_quantity, select_quantity
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Chart, Paragraph, Row, Table
from bayes_ui.rendering.charts import build_figure
from bayes_ui.rendering.labelled_charts import get_run_rgba

# Selecting another quantity reruns the tab, which must not rescore the fits.
_METRICS_CACHE: WeakKeyDictionary[Any, FitMetrics] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ComparisonEntry:
    """A completed run to compare.

    Attributes
    ----------
    label : str
    fit : Fit
        Fitted to the training rows, and label-aligned to the first entry.
    seconds : ndarray of shape (n_iterations,)
        The cumulative CPU time after each iteration.
    """

    label: str
    fit: Fit
    seconds: np.ndarray


def build_compare_blocks(entries: Sequence[ComparisonEntry]) -> Iterator[Block]:
    """Yield the Compare tab: a summary, a table of metrics and the overlaid posteriors of `entries`."""
    metrics: dict[str, FitMetrics] = {}
    for number, entry in enumerate(entries, 1):
        estimator = entry.fit.estimator
        if estimator not in _METRICS_CACHE:
            _METRICS_CACHE[estimator] = compute_fit_metrics(estimator, entry.fit.dataset, entry.seconds)
        metrics[f"{entry.label} ({number})" if entry.label in metrics else entry.label] = _METRICS_CACHE[estimator]
    comparison = Comparison(metrics)
    yield from map(Paragraph, comparison.describe_differences())
    yield _build_metrics_table(comparison)
    if comparison.quantities:
        yield from _build_posterior_blocks(comparison, entries[0].fit.settings)


def _build_metrics_table(comparison: Comparison) -> Table:
    agreement = tr(t"Agreement with {comparison.reference}")
    rows = [
        {
            tr("Run"): name,
            tr("Seconds to converge"): fit.seconds_to_converge,
            tr("Held-out score"): fit.score.value if fit.score else np.nan,
            tr("Standard error"): fit.score.error if fit.score else np.nan,
            tr("Effective samples a second"): np.round(fit.ess_per_second, 0 if fit.ess_per_second > 10 else 2),
            agreement: comparison.compute_agreement(name),
            **fit.truth_errors,
        }
        for name, fit in comparison.metrics.items()
    ]
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all")
    reference = comparison.metrics[comparison.reference]
    notes = {
        tr("Held-out score"): tr(
            t"Each run fits the training rows, and is scored on the rest by mean {reference.score_name}. "
            t"Higher is better. Ties are judged row by row, which is more exact than the standard errors shown."
        ),
        tr("Effective samples a second"): tr(
            "A sampler is timed until its log joint levels off; Diagnostics says whether "
            "it has run long enough. Its effective samples are those of its slowest quantity."
        ),
        agreement: tr("Agreement is the adjusted Rand index: 1 when two runs group the rows alike, and 0 by chance."),
    }
    return Table(tr("Side by side"), frame, " ".join(note for column, note in notes.items() if column in frame))


def _build_posterior_blocks(comparison: Comparison, settings: Settings) -> Iterator[Block]:
    keys, ratios = comparison.quantities, {name: comparison.compute_sd_ratios(name) for name in comparison.metrics}
    default = max(keys, key=lambda key: max((abs(np.log(r[key])) for r in ratios.values() if key in r), default=-1))
    hint = tr("The one whose width differs most is shown first.")
    key = yield from select_quantity("compared", tr("Posterior of"), hint, keys, default, settings)

    grid, densities = comparison.estimate_densities(key)
    lines, rows = [], []
    for index, (name, fit) in enumerate(comparison.metrics.items()):
        if key in fit.draws:
            fill = {"fill": "tozeroy", "fillcolor": get_run_rgba(index, 0.12)}
            lines.append(build_run_line(index, name, grid, densities[name]) | fill)
            rows.append((name, fit.draws[key].mean(), fit.draws[key].std(), ratios[name].get(key, np.nan)))
    label = format_quantity(key, settings)
    figure = build_figure(lines, label, tr("Density"), height=300, yaxis={"rangemode": "tozero"}, showlegend=True)
    frame = pd.DataFrame(rows, columns=[tr("Run"), tr("Mean"), tr("Sd"), tr("Ratio of sds")])
    caption = tr(t"The ratio is to the sd under {comparison.reference}. Below 1, a run is more sure of itself.")
    yield Row([Chart(tr("Posteriors overlaid"), figure), Table(tr("Centre and width"), frame, caption)])
