"""A sampler's trace, rank and autocorrelation plots, and its R-hat and ESS table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.evaluation.convergence import ESS_LIMIT, LOG_JOINT, R_HAT_LIMIT, Trace
from bayes_core.evaluation.diagnostics import Diagnosis
from bayes_core.evaluation.verdict import find_worst_traces, format_r_hat
from bayes_core.i18n import tr
from bayes_ui.app.page import Fit
from bayes_ui.diagnostics.lines import build_reference_line, build_run_line
from bayes_ui.diagnostics.quantity_labels import format_quantity, select_quantity
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Metrics, Paragraph, Row, Table
from bayes_ui.rendering.charts import build_figure

_MAX_POINTS = 1_000
_MAX_RANK_BINS = 20
_MAX_LAG = 50


def build_chain_blocks(fit: Fit, diagnosis: Diagnosis) -> Iterator[Block]:
    hint = tr("What to follow along the chains. When they fail a check, the worst is shown first.")
    default = _get_default_quantity(diagnosis)
    key = yield from select_quantity("trace", tr("Quantity"), hint, diagnosis.traces, default, fit.settings)
    trace = diagnosis.traces[key]
    if trace.is_varying:
        yield Metrics(
            {
                tr("Agreement (R-hat)"): format_r_hat(trace.r_hat),
                tr("Independent draws (bulk ESS)"): f"{trace.ess_bulk:,.0f}",
                tr("In the tails (tail ESS)"): f"{trace.ess_tail:,.0f}",
            }
        )
    yield _build_trace_chart(format_quantity(key, fit.settings), trace)
    if trace.is_varying:
        yield Row([_build_rank_chart(trace), _build_autocorrelation_chart(trace)])
    elif trace.is_constant:
        yield Paragraph(tr("This quantity is constant after burn-in, so it has nothing to converge to."), "aside")


def build_summary_blocks(fit: Fit, diagnosis: Diagnosis) -> Iterator[Block]:
    summary = diagnosis.summary
    conditions = [summary.constant, summary.r_hat >= R_HAT_LIMIT, summary.ess_bulk > ESS_LIMIT]
    columns = {
        # pandas converts the keys in `summary.index` to plain strings.
        tr("Quantity"): [format_quantity(key, fit.settings) for key in diagnosis.traces],
        tr("State"): np.select(conditions, [tr("Constant"), tr("Chains disagree"), tr("Healthy")], tr("Too few draws")),
        tr("Mean"): summary["mean"],
        tr("Sd"): summary["sd"],
        tr("R-hat"): summary.r_hat,
        tr("Bulk ESS"): summary.ess_bulk.round(),
        tr("Tail ESS"): summary.ess_tail.round(),
    }
    caption = tr(
        t"R-hat compares the chains, and should be under {R_HAT_LIMIT}. ESS is how many independent draws they are "
        t"worth: bulk ESS, for means, should be over {ESS_LIMIT}; tail ESS is for the ends of intervals."
    )
    yield Table(tr("Every quantity, over all the chains"), pd.DataFrame(columns), caption)


def _get_default_quantity(diagnosis: Diagnosis) -> str:
    """Return the worst quantity if a check fails, otherwise the first non-constant one."""
    if diagnosis.r_hat >= R_HAT_LIMIT or diagnosis.ess_bulk <= ESS_LIMIT:
        r_hat_key, ess_key = find_worst_traces(diagnosis.traces)
        return r_hat_key if diagnosis.r_hat >= R_HAT_LIMIT else ess_key
    return next((key for key, trace in diagnosis.traces.items() if trace.is_varying), LOG_JOINT)


def _build_chain_lines(x: np.ndarray, chains: np.ndarray, **style: Any) -> list[dict[str, Any]]:
    return [build_run_line(index, tr(t"Chain {index + 1}"), x, y, **style) for index, y in enumerate(chains)]


def _build_trace_chart(label: str, trace: Trace) -> Chart:
    indices = select_evenly_spaced(len(trace.iterations), _MAX_POINTS)
    lines = _build_chain_lines(trace.iterations[indices], trace.values.take(indices, axis=1), width=1)
    burn_in = {
        "type": "rect",
        "yref": "paper",
        "x0": 0,
        "x1": int(trace.iterations[max(trace.n_burn_in_draws - 1, 0)]),
        "y0": 0,
        "y1": 1,
        "fillcolor": palette.GREY,
        "opacity": 0.2,
        "line": {"width": 0},
        "layer": "below",
        "label": {"text": tr("Burn-in"), "textposition": "top left", "yanchor": "bottom", "padding": 0},
    }
    caption = tr("Healthy chains wander over the same band, with no trend.")
    layout: dict[str, Any] = {"legend": {"orientation": "h", "x": 0, "y": 1.09, "yanchor": "bottom"}}
    layout["shapes"] = [burn_in] if trace.n_burn_in_draws else []
    # Outliers in the burn-in would compress the remaining draws.
    if trace.is_varying and np.ptp(trace.values) > 3 * (span := np.ptp(trace.draws)):
        layout["yaxis"] = {"range": [trace.draws.min() - span / 2, trace.draws.max() + span / 4]}
        caption += " " + tr("Part of the burn-in is off the scale.")
    figure = build_figure([line | {"opacity": 0.8} for line in lines], tr("Iteration"), height=300, **layout)
    return Chart(tr(t"Trace of “{label}”"), figure, caption)


def _build_rank_chart(trace: Trace) -> Chart:
    heights = trace.compute_rank_histogram(bins := min(_MAX_RANK_BINS, trace.draws.shape[1] // 2))
    step_heights = np.ascontiguousarray(np.column_stack([heights, heights[:, -1]]))
    lines = _build_chain_lines(np.linspace(0, 100, bins + 1), step_heights, shape="hv")
    titles = tr("Rank among all draws (%)"), tr("Draws, against a fair share")
    yaxis = {"range": [0, max(2.0, 1.05 * heights.max())]}
    figure = build_figure(lines, *titles, height=260, yaxis=yaxis, shapes=[build_reference_line(1)])
    caption = tr("Chains that agree each hold a fair share of low, middle and high draws, and stay near 1.")
    return Chart(tr("Ranks"), figure, caption)


def _build_autocorrelation_chart(trace: Trace) -> Chart:
    correlations = trace.compute_autocorrelation(min(_MAX_LAG, trace.draws.shape[1] // 2))
    lags = np.arange(correlations.shape[1]) * (trace.iterations[1] - trace.iterations[0])
    titles = tr("Iterations apart"), tr("Correlation")
    figure = build_figure(_build_chain_lines(lags, correlations), *titles, height=260, shapes=[build_reference_line(0)])
    return Chart(tr("Autocorrelation"), figure, tr("The sooner it falls to 0, the more each iteration is worth."))
