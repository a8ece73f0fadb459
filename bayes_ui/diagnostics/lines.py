"""Plotly lines shared by the diagnostic charts."""

from typing import Any

import numpy as np

from bayes_ui.rendering import palette
from bayes_ui.rendering.charts import escape_text


def build_run_line(index: int, name: str, x: np.ndarray, y: np.ndarray, **line: Any) -> dict[str, Any]:
    """Return a scatter trace with the colour and dash pattern of run `index`."""
    dash = palette.RUN_DASHES[index % len(palette.RUN_DASHES)]
    line = {"color": palette.get_run_colour(index), "dash": dash, "width": 2, **line}
    mode = "lines" if len(x) > 1 else "markers"
    return {"type": "scatter", "mode": mode, "name": escape_text(name), "x": x, "y": y, "line": line}


def build_reference_line(y: float) -> dict[str, Any]:
    """Return a horizontal line shape at `y`."""
    line = {"color": palette.GREY, "width": 1}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": line, "layer": "below"}
