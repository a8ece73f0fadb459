"""Static Plotly charts as plain dictionaries, which avoid the cost of Plotly's validation."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import orjson

type Trace = Mapping[str, Any]


def escape_text(text: object) -> str:
    """Escape `text` so that Plotly shows it literally. Required for all user text in names, ticks and hover text."""
    return escape(str(text), quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def build_figure(
    traces: Sequence[Trace],
    x: str = "",
    y: str = "",
    *,
    height: int = 320,
    xaxis: Mapping[str, Any] | None = None,
    yaxis: Mapping[str, Any] | None = None,
    **layout: Any,
) -> dict[str, Any]:
    """Build a Plotly figure with the app's default layout.

    Parameters
    ----------
    traces : sequence of mapping
        Avoid WebGL traces, which cannot be exported as SVG.
    x, y : str
        Plain-text axis titles.
    height : int
        In pixels.
    xaxis, yaxis : mapping, optional
        Overrides of each axis's attributes.
    **layout
        Overrides of the other layout attributes.

    Returns
    -------
    dict
        With the keys "data" and "layout".
    """
    return {
        "data": list(traces),
        "layout": {
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "xaxis": {"title": {"text": escape_text(x)}, "automargin": True, "zeroline": False, **(xaxis or {})},
            "yaxis": {"title": {"text": escape_text(y)}, "automargin": True, "zeroline": False, **(yaxis or {})},
            **layout,
        },
    }


def to_json(figure: Mapping[str, Any]) -> str:
    """Serialize `figure` for plotly.js, which ignores plotly.py's shorthands such as `line_width`."""
    text = orjson.dumps(figure, default=lambda value: value.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)
    return text.decode().replace("<", "\\u003c")  # so that it cannot end a script element
