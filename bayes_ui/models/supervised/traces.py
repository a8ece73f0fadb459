"""Plotly traces that the supervised pages share."""

from typing import Any

import numpy as np


def build_scatter_trace(x: np.ndarray, y: np.ndarray, mode: str = "lines", **style: Any) -> dict[str, Any]:
    """Return a Plotly scatter trace. `style` holds its other attributes."""
    return {"type": "scatter", "mode": mode, "x": x.tolist(), "y": y.tolist(), **style}


def build_error_bars(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> dict[str, Any]:
    """Return Plotly error bars, without caps, from `low` to `high` around `values`."""
    return {"array": (high - values).tolist(), "arrayminus": (values - low).tolist(), "width": 0}
