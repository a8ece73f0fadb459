"""The player's baseline: a minimal Streamlit app that draws one Plotly chart, or redraws two in a loop."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

size, frame_count = int(st.query_params.get("size", 600)), int(st.query_params.get("frames", 1))
rng = np.random.default_rng(0)
x, y = rng.normal(size=(2, size)).astype(np.float32)
points, curve = st.empty(), st.empty()
for frame in range(frame_count):
    marker = {"color": rng.integers(4, size=size, dtype=np.uint8)}
    trace = (go.Scattergl if size > 1_000 else go.Scatter)(x=x, y=y, mode="markers", marker=marker)
    points.plotly_chart(go.Figure(trace, {"title": {"text": f"Frame {frame}"}}), key=f"points-{frame}")
    if frame_count > 1:
        curve.plotly_chart(go.Figure(go.Scatter(y=np.log1p(np.arange(frame + 1)))), height=200, key=f"curve-{frame}")
