"""The Plotly figures of the LDA results."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from bayes_core.i18n import tr
from bayes_core.topics.words import MIN_MAP_EXTENT, separate_discs
from bayes_ui.rendering import palette
from bayes_ui.rendering.charts import build_figure, escape_text
from bayes_ui.rendering.labelled_charts import build_category_axis, build_reversed_category_axis

type Figure = dict[str, Any]
_PERCENT_AXIS = {"tickformat": ".0%", "rangemode": "tozero"}
_MAP_PIXELS, _LABEL_PIXELS = 330, 22  # approximate rendered widths of the map and of a topic's number


def plot_topic_map(
    points: np.ndarray, shares: np.ndarray, hover_texts: Sequence[str], selected: int, unstable: Collection[int]
) -> Figure:
    topics = range(len(shares))
    max_diameter = min(70.0, 170 * float(np.sqrt(shares.max())))
    diameters = max_diameter * np.sqrt(shares / shares.max())
    for _ in range(3):  # separation widens the axis range, which reduces the distances in pixels
        points = separate_discs(points, np.maximum(diameters + 4, _LABEL_PIXELS) / 2 / _MAP_PIXELS)
    discs = {
        "type": "scatter",
        "mode": "markers+text",
        "x": points[:, 0],
        "y": points[:, 1],
        "text": [f"({topic + 1})" if topic in unstable else str(topic + 1) for topic in topics],
        "textfont": {"size": 14},
        "hovertext": [escape_text(text) for text in hover_texts],
        "hoverinfo": "text",
        "cliponaxis": False,
        "marker": {
            "size": diameters,
            "opacity": 1,
            "color": [palette.get_colour(topic, 0.6 if topic == selected else 0.35) for topic in topics],
            "line": {
                "color": [palette.get_colour(k) for k in topics],
                "width": [4 if k == selected else 1 for k in topics],
            },
        },
    }
    centres = (points.min(axis=0) + points.max(axis=0)) / 2
    half_ranges = np.ptp(points, axis=0).clip(MIN_MAP_EXTENT) / 2
    x, y = (
        {"range": [centre - half_range, centre + half_range], "showticklabels": False, "showgrid": False}
        for centre, half_range in zip(centres, half_ranges + 0.24 * half_ranges.max(), strict=True)
    )
    return build_figure([discs], height=460, xaxis=x, yaxis={**y, "scaleanchor": "x"}, showlegend=False)


def plot_word_counts(words: Sequence[str], topic_counts: np.ndarray, total_counts: np.ndarray, topic: int) -> Figure:
    style = {"type": "bar", "orientation": "h", "y": np.arange(len(words)), "hovertemplate": "%{x:,.0f}"}
    grey, coloured = {"color": palette.GREY}, {"color": palette.get_colour(topic)}
    bars = [
        {**style, "name": tr("In all documents"), "x": total_counts, "marker": grey, "opacity": 0.35},
        {**style, "name": tr("In this topic"), "x": topic_counts, "marker": coloured, "opacity": 1},
    ]
    yaxis = build_reversed_category_axis(words)
    return build_figure(bars, tr("Times used"), height=460, yaxis=yaxis, barmode="overlay", hovermode="y unified")


def plot_heatmap(probabilities: np.ndarray, words: Sequence[str], names: Sequence[str]) -> Figure:
    """Plot `probabilities` (n_topics, n_words) with words on the y axis, whose height is unbounded."""
    max_probability = float(probabilities.max())
    ticks = max_probability * np.array([0, 1 / 16, 1 / 4, 9 / 16, 1])
    cells = {
        "type": "heatmap",
        "z": np.sqrt(probabilities.T).round(4).tolist(),
        "customdata": probabilities.T.round(5).tolist(),
        "zmin": 0,
        "colorscale": [[0, palette.get_colour(0, 0.03)], [1, palette.get_colour(0)]],
        "colorbar": {
            "tickvals": np.sqrt(ticks),
            "ticktext": [f"{tick:.1%}" for tick in ticks],
            "lenmode": "pixels",
            "len": 200,
            "y": 1,
            "yanchor": "top",
        },
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{y}, in topic %{x}: %{customdata:.2%}<extra></extra>",
    }
    labels = [name.removeprefix(tr("Topic") + " ") for name in names]
    xaxis = {**build_category_axis(labels, 20), "side": "top", "autotickangles": [0, -60]}
    yaxis = build_reversed_category_axis(words)
    return build_figure([cells], tr("Topic"), height=130 + 19 * len(words), xaxis=xaxis, yaxis=yaxis)


def plot_word_topics(shares: np.ndarray, names: Sequence[str]) -> Figure:
    topics = [topic for topic in np.argsort(-shares)[:6].tolist() if shares[topic] >= 0.005]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": shares[topics],
        "marker": {"color": [palette.get_colour(topic) for topic in topics]},
        "hovertemplate": "%{x:.0%}<extra></extra>",
    }
    yaxis = build_reversed_category_axis([names[topic] for topic in topics])
    return build_figure([bars], height=80 + 26 * len(topics), xaxis={**_PERCENT_AXIS, "range": [0, 1]}, yaxis=yaxis)
