"""Graphical model diagrams in plate notation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from bayes_core.i18n import tr
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Chart
from bayes_ui.rendering.charts import build_figure

_RADIUS = 0.3


@dataclass(frozen=True)
class Node:
    """A variable.

    Attributes
    ----------
    label : str
        May contain <sub> tags.
    x, y : float
        Nodes must be at least one unit apart.
    kind : {"latent", "observed", "fixed", "collapsed"}
    """

    label: str
    x: float
    y: float
    kind: str = "latent"


def build_graphical_model(
    title: str,
    nodes: Mapping[str, Node],
    arrows: Sequence[tuple[str, str]],
    plates: Mapping[str, Sequence[str]],
    coupled: Sequence[tuple[str, str]] = (),
) -> Chart:
    """Build the diagram, with a caption that explains its notation.

    Parameters
    ----------
    title : str
    nodes : mapping of str to Node
    arrows : sequence of (str, str)
        Directed edges, as pairs of node names.
    plates : mapping of str to sequence of str
        The node names in each plate, by label, outer plates first.
    coupled : sequence of (str, str)
        Undirected edges between variables that collapsing makes dependent.

    Returns
    -------
    Chart
    """
    shapes = []
    for label, names in plates.items():
        margin = 0.5 + 0.22 * sum(set(other) < set(names) for other in plates.values())
        plate_label = {"text": label, "textposition": "bottom right", "font": {"size": 12}, "padding": 1}
        bounds = _compute_bounds([nodes[name] for name in names], margin)
        shapes.append({"type": "rect", **bounds, "line": {"color": palette.GREY, "width": 1}, "label": plate_label})
    shapes += [_build_circle(node) for node in nodes.values() if node.kind != "fixed"]
    shapes += [_build_undirected_edge(nodes[first], nodes[second]) for first, second in coupled]
    texts, xs, ys, kinds = zip(*map(astuple, nodes.values()), strict=True)
    labels = {"type": "scatter", "mode": "text", "x": xs, "y": ys, "text": texts, "textfont": {"size": 15}}
    hidden = {"visible": False, "fixedrange": True}
    legend = {
        tr("Shaded circles are observed."): "observed" in kinds,
        tr("Open circles are unknown."): "latent" in kinds,
        tr("Dashed circles are integrated out."): "collapsed" in kinds,
        tr("Bare symbols are fixed."): "fixed" in kinds,
        tr("A box repeats."): bool(plates),
        tr("Orange lines join variables that then depend on each other."): bool(coupled),
    }
    figure = build_figure(
        [{**labels, "hoverinfo": "skip"}],
        height=int(75 * (max(ys) - min(ys) + 1.8)),
        xaxis={**hidden, "range": [min(xs) - 0.9, max(xs) + 0.9]},
        yaxis={**hidden, "range": [min(ys) - 0.9, max(ys) + 0.9], "scaleanchor": "x"},
        shapes=shapes,
        annotations=[_build_arrow(nodes[tail], nodes[head]) for tail, head in arrows],
        showlegend=False,
    )
    return Chart(title, figure, " ".join(text for text, is_used in legend.items() if is_used))


def _compute_bounds(nodes: Sequence[Node], margin: float) -> dict[str, float]:
    xs, ys = [node.x for node in nodes], [node.y for node in nodes]
    return {"x0": min(xs) - margin, "x1": max(xs) + margin, "y0": min(ys) - margin, "y1": max(ys) + margin}


def _build_circle(node: Node) -> dict[str, Any]:
    fill = palette.get_colour(0, 0.35 if node.kind == "observed" else 0)
    line = {"color": palette.GREY, "width": 2, "dash": "dot" if node.kind == "collapsed" else "solid"}
    return {"type": "circle", **_compute_bounds([node], _RADIUS), "layer": "below", "fillcolor": fill, "line": line}


def _compute_endpoints(tail: Node, head: Node) -> tuple[float, float, float, float]:
    """Return x0, y0, x1, y1 of the segment between the two nodes' circles."""
    scale = _RADIUS / math.hypot(head.x - tail.x, head.y - tail.y)
    dx, dy = scale * (head.x - tail.x), scale * (head.y - tail.y)
    return tail.x + dx, tail.y + dy, head.x - dx, head.y - dy


def _build_undirected_edge(first: Node, second: Node) -> dict[str, Any]:
    x0, y0, x1, y1 = _compute_endpoints(first, second)
    line = {"color": palette.get_colour(1), "width": 3}
    return {"type": "line", "x0": x0, "y0": y0, "x1": x1, "y1": y1, "line": line}


def _build_arrow(tail: Node, head: Node) -> dict[str, Any]:
    ax, ay, x, y = _compute_endpoints(tail, head)
    style = {"axref": "x", "ayref": "y", "text": "", "arrowhead": 2, "arrowwidth": 1.5, "arrowcolor": palette.GREY}
    return {"x": x, "y": y, "ax": ax, "ay": ay, **style}
