"""Categorical axes and annotated heatmaps for static charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_ui.rendering import palette
from bayes_ui.rendering.charts import Trace, escape_text


def build_category_axis(labels: Sequence[str], max_length: int = 40) -> dict[str, Any]:
    """Return an axis with `labels` as the ticks at 0, 1, 2…, so that Plotly never parses one as a date or a number."""
    truncated = (label if len(label) <= max_length else f"{label[: max_length - 1]}…" for label in labels)
    return {
        "tickmode": "array",
        "tickvals": list(range(len(labels))),
        "ticktext": list(map(escape_text, truncated)),
        "range": [-0.5, len(labels) - 0.5],
        "showgrid": False,
        "ticks": "",
    }


def build_reversed_category_axis(labels: Sequence[str]) -> dict[str, Any]:
    """Like `build_category_axis`, with the first label at the top of a y axis."""
    return {**build_category_axis(labels), "range": [len(labels) - 0.5, -0.5]}


def build_heatmap(values: np.ndarray, texts: Sequence[Sequence[str]], hover: str, **style: Any) -> list[Trace]:
    """Build an annotated heatmap. Cells are translucent, so the annotations are legible in both themes.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_columns)
        NaN leaves a cell empty.
    texts : array-like of str, of shape (n_rows, n_columns)
    hover : str
        A Plotly hover template.
    **style
        Overrides of the heatmap trace's attributes.

    Returns
    -------
    list of mapping
        The heatmap trace and the text trace.
    """
    cells = {
        "type": "heatmap",
        "z": values.tolist(),
        "colorscale": [[0, get_run_rgba(0, 0.05)], [1, get_run_rgba(0, 0.6)]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "hovertemplate": f"{hover}<extra></extra>",
        **style,
    }
    y, x = np.indices(np.shape(texts)).reshape(2, -1)
    numbers = {"type": "scatter", "mode": "text", "x": x, "y": y, "text": np.ravel(texts).tolist(), "hoverinfo": "skip"}
    return [cells, numbers]


def get_run_rgba(index: int, opacity: float) -> str:
    """Return the CSS colour of the run at `index`, with `opacity`."""
    return palette.to_rgba(palette.get_run_colour(index), opacity)
