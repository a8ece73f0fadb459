"""The Plotly figures of topic shares by group."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_core.i18n import tr
from bayes_core.topics.group_shares import GroupShares
from bayes_core.topics.groups import Groups
from bayes_ui.rendering import palette
from bayes_ui.rendering.charts import build_figure, escape_text
from bayes_ui.rendering.labelled_charts import build_category_axis, build_reversed_category_axis

type Figure = dict[str, Any]
_PERCENT_AXIS = {"tickformat": ".0%", "rangemode": "tozero"}
_MAX_TICKS = 12


def plot_group_intervals(groups: Groups, result: GroupShares, topic: int, column: str) -> Figure:
    """Plot one topic's share by group. More than 10 groups are sorted by share, unless they are ordered or numbered."""
    is_numbered = all(any(map(str.isdigit, name)) for name in groups.names)
    keeps_order = groups.ordered or is_numbered or len(groups.names) <= 10
    mean, low, high = (values[:, topic] for values in result.shares)
    order = np.arange(len(mean)) if keeps_order else np.argsort(-mean, kind="stable")
    mean, low, high = mean[order], low[order], high[order]
    names = [groups.names[group] for group in order]
    colour = palette.get_colour(topic)
    error_bars = {"type": "data", "array": high - mean, "arrayminus": mean - low, "color": colour, "width": 3}
    markers = {
        "type": "scatter",
        "marker": {"color": colour, "size": 8, "symbol": palette.get_shape(topic)},
        "hoverinfo": "text",
        "hovertext": [
            escape_text(tr(t"{name}: {share:.1%}, from {size:,} documents"))
            for name, share, size in zip(names, mean, result.sizes[order], strict=True)
        ],
    }
    positions, title = np.arange(len(names)), tr("Share of the average document")
    if groups.ordered:
        trace = {**markers, "mode": "lines+markers", "x": positions, "y": mean, "error_y": error_bars}
        return build_figure([trace], column, title, height=360, xaxis=_build_group_axis(names), yaxis=_PERCENT_AXIS)
    trace = {**markers, "mode": "markers", "x": mean, "y": positions, "error_x": error_bars}
    yaxis = build_reversed_category_axis(names)
    return build_figure([trace], title, height=90 + 22 * len(names), xaxis=_PERCENT_AXIS, yaxis=yaxis)


def plot_stacked_shares(groups: Groups, means: np.ndarray, names: Sequence[str], column: str) -> Figure:
    means = means / means.sum(axis=1, keepdims=True)  # adjusted shares below 0 have been raised to 0
    bars = [
        {
            "type": "bar",
            "name": escape_text(name),
            "y": means[:, topic],
            "marker": {"color": palette.get_colour(topic)},
            "text": str(topic + 1),
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "hovertemplate": "%{y:.1%}",
        }
        for topic, name in enumerate(names)
    ]
    return build_figure(
        bars,
        column,
        height=max(380, 100 + 22 * min(len(names), 30)),
        xaxis=_build_group_axis(groups.names) if groups.ordered else build_category_axis(groups.names),
        yaxis={**_PERCENT_AXIS, "range": [0, 1]},
        barmode="stack",
        bargap=0.1,
        legend={"traceorder": "reversed"},
        hoverlabel={"namelength": -1},
        uniformtext={"minsize": 10, "mode": "hide"},
    )


def plot_differences(mean: np.ndarray, low: np.ndarray, high: np.ndarray, labels: Sequence[str]) -> Figure:
    """Plot each topic's difference between two groups in descending order. An interval that excludes 0 is filled."""
    order = np.argsort(-mean, kind="stable")
    mean, low, high = (100 * values[order] for values in (mean, low, high))
    is_clear = (low > 0) | (high < 0)
    markers = {
        "type": "scatter",
        "mode": "markers",
        "x": mean,
        "y": np.arange(len(order)),
        "error_x": {"type": "data", "array": high - mean, "arrayminus": mean - low, "color": palette.GREY, "width": 0},
        "marker": {
            "color": [palette.get_colour(topic) for topic in order.tolist()],
            "symbol": np.where(is_clear, "circle", "circle-open").tolist(),
            "size": 10,
            "line": {"width": np.where(is_clear, 0, 2)},
        },
        "hovertemplate": "%{y}: %{x:+.1f}<extra></extra>",
    }
    xaxis = {"zeroline": True, "zerolinecolor": palette.GREY, "rangemode": "tozero"}
    # Labels can end in a caveat, so they are not truncated. The extra row at the top is for the toolbar.
    yaxis = {**build_category_axis([labels[topic] for topic in order], 100), "range": [len(order) - 0.5, -1.5]}
    title = tr("Difference in share (percentage points)")
    return build_figure([markers], title, height=112 + 22 * len(order), xaxis=xaxis, yaxis=yaxis)


def _build_group_axis(names: Sequence[str]) -> dict[str, Any]:
    """Return an axis of ordered groups, with at most `_MAX_TICKS` evenly spaced labels."""
    axis, step = build_category_axis(names), -(-len(names) // _MAX_TICKS)
    return {**axis, "tickvals": axis["tickvals"][::step], "ticktext": axis["ticktext"][::step]}
