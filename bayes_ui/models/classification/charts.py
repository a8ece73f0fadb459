"""Charts of a classifier's held-out predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.evaluation.classification import CalibrationCurve, RocCurve
from bayes_core.evaluation.decisions import Ranking
from bayes_core.i18n import quote_text, tr
from bayes_ui.models.supervised.traces import build_error_bars, build_scatter_trace
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Chart
from bayes_ui.rendering.charts import build_figure, escape_text
from bayes_ui.rendering.labelled_charts import build_category_axis, build_heatmap, build_reversed_category_axis

_MAX_LABELLED_CLASSES, _MAX_POINTS, _HEIGHT = 12, 400, 280
_MIN_LIFT_SHARE = 0.02  # the lift of fewer rows is mostly noise
_RATE_AXIS = {"range": [-0.03, 1.03], "tickformat": ".0%"}


def build_confusion_chart(confusion: np.ndarray, names: Sequence[str]) -> Chart:
    rates = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    counts = [[f"{count:,}" for count in row] for row in confusion]
    hover = tr("%{text} rows, %{z:.0%} of the true class")
    cells, labels = build_heatmap(rates, counts, hover, text=counts, zmin=0, zmax=1)
    traces = [cells, labels] if len(names) <= _MAX_LABELLED_CLASSES else [cells]
    xaxis, yaxis = build_category_axis(names), build_reversed_category_axis(names)
    figure = build_figure(traces, tr("Predicted class"), tr("True class"), height=_HEIGHT, xaxis=xaxis, yaxis=yaxis)
    caption = tr("The diagonal counts the right answers, and the other cells the mistakes.")
    return Chart(tr("Confusion matrix"), figure, caption)


def build_roc_chart(curves: Sequence[RocCurve], names: Sequence[str]) -> Chart:
    traces = [_build_chance_line(0, 1)]
    for index, curve in enumerate(curves):
        name = f"{escape_text(names[curve.class_index])} ({curve.auc:.2f})"
        line = {"color": palette.get_colour(curve.class_index), "dash": palette.RUN_DASHES[index % 4]}
        traces.append(build_scatter_trace(curve.false_positive_rate, curve.true_positive_rate, name=name, line=line))
    show_legend = len(curves) <= _MAX_LABELLED_CLASSES
    figure = _build_rate_figure(traces, tr("False positive rate"), tr("True positive rate"), showlegend=show_legend)
    caption = tr("A class against the rest. The area under its curve, in brackets, is 1 at best and 0.5 by chance.")
    return Chart(tr("ROC curve"), figure, caption)


def build_calibration_chart(curve: CalibrationCurve, names: Sequence[str], class_index: int) -> Chart:
    trace = build_scatter_trace(curve.predicted, curve.observed, "lines+markers") | {
        "error_y": build_error_bars(curve.observed, curve.low, curve.high) | {"thickness": 1},
        "line": {"color": palette.get_colour(class_index) if len(names) == 2 else palette.GREY},
        "text": [tr(t"{count:,} rows") for count in curve.counts],
        "hovertemplate": tr("%{text}: stated %{x:.0%}, seen %{y:.0%}") + "<extra></extra>",
    }
    top = max(curve.predicted.max(), curve.high.max())  # a rare class would fill only a corner of 0 to 100%
    axis = {"range": [-0.03 * top, 1.03 * top], "tickformat": ".3~%"}
    traces = [_build_chance_line(0, 1), trace]
    figure = _build_rate_figure(traces, tr("Stated probability"), tr("Share seen"), xaxis=axis, yaxis=axis)
    subject = quote_text(names[class_index]) if len(names) == 2 else tr("the predicted class")
    caption = tr(t"For {subject}. If probabilities are honest, the 95% bars cross the diagonal.")
    return Chart(tr("Calibration"), figure, caption)


def build_precision_chart(ranking: Ranking, name: str, colour: int) -> Chart:
    traces = [_build_chance_line(ranking.prevalence, ranking.prevalence)]
    traces.append(_build_curve(ranking.recall, ranking.precision, colour))
    figure = _build_rate_figure(traces, tr("Share found (recall)"), tr("Share of flags right (precision)"))
    return Chart(tr("Precision and recall"), figure, tr(t"For {quote_text(name)}. The dotted line is chance."))


def build_gains_chart(ranking: Ranking, name: str, colour: int, flagged_share: float) -> Chart:
    curve = _build_curve(np.r_[0, ranking.flagged_share], np.r_[0, ranking.recall], colour)
    traces = [_build_chance_line(0, 1), curve, _build_ring(flagged_share, ranking.compute_gain(flagged_share))]
    figure = _build_rate_figure(traces, tr("Share of rows flagged"), tr("Share found (recall)"))
    return Chart(
        tr("Gains"), figure, tr(t"How much of {quote_text(name)} the top rows hold. The ring is the threshold.")
    )


def build_lift_chart(ranking: Ranking, name: str, colour: int, flagged_share: float) -> Chart:
    is_shown = ranking.flagged_share >= min(_MIN_LIFT_SHARE, ranking.prevalence, flagged_share or 1)
    curve = _build_curve(ranking.flagged_share[is_shown], ranking.lift[is_shown], colour)
    traces = [_build_chance_line(1, 1), curve]
    if flagged_share:
        traces.append(_build_ring(flagged_share, ranking.compute_gain(flagged_share) / flagged_share))
    yaxis = {"rangemode": "tozero", "ticksuffix": "×", "hoverformat": ".2f"}
    figure = _build_rate_figure(traces, tr("Share of rows flagged"), tr("Lift"), yaxis=yaxis)
    return Chart(tr("Lift"), figure, tr(t"How many times commoner {quote_text(name)} is in the top rows than in all."))


def _build_rate_figure(traces: Sequence[dict[str, Any]], x_title: str, y_title: str, **layout: Any) -> dict[str, Any]:
    defaults: dict[str, Any] = {"height": _HEIGHT, "xaxis": _RATE_AXIS, "yaxis": _RATE_AXIS, "showlegend": False}
    return build_figure(traces, x_title, y_title, **(defaults | layout))


def _build_chance_line(left: float, right: float) -> dict[str, Any]:
    line = {"color": palette.GREY, "dash": "dot", "width": 1}
    return build_scatter_trace(np.arange(2), np.array([left, right]), line=line, hoverinfo="skip", showlegend=False)


def _build_curve(x: np.ndarray, y: np.ndarray, colour: int) -> dict[str, Any]:
    # A rare class puts most of the detail in the first points.
    indices = np.union1d(
        select_evenly_spaced(len(x), _MAX_POINTS), np.geomspace(1, len(x), _MAX_POINTS).astype(int) - 1
    )
    return build_scatter_trace(x[indices], y[indices], line={"color": palette.get_colour(colour)}, hoverinfo="x+y")


def _build_ring(x: float, y: float) -> dict[str, Any]:
    marker = {"symbol": "circle-open", "size": 13, "color": palette.get_run_colour(1), "line": {"width": 2.5}}
    return build_scatter_trace(np.array([x]), np.array([y]), "markers", marker=marker, hoverinfo="x+y")
