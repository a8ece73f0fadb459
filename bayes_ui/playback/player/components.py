"""The Streamlit components that run the scripts in `entry_points`.

Declaring a component scans every imported module, so the server imports this module before any large one.
"""

from typing import Any

import streamlit as st

from bayes_ui.playback.player import build_strings, bundle_script, read_asset


def _declare_component(name: str, dependencies: str = "", **options: Any) -> Any:
    script = dependencies + read_asset(f"entry_points/{name}.js")
    return st.components.v2.component(f"bayescope_{name}", js=script, **options)


_STORAGE_SCRIPT = read_asset("entry_points/storage.js")
mount_preload = _declare_component("preload", _STORAGE_SCRIPT)
mount_backup = _declare_component("backup", _STORAGE_SCRIPT)
mount_resume = _declare_component("resume")
# Plotly adds its CSS to the document's head, which a shadow root would not inherit.
mount_player = _declare_component(
    "player", bundle_script() + _STORAGE_SCRIPT, css=read_asset("player.css"), isolate_styles=False
)
_static_chart_component = _declare_component("static_chart", read_asset("static_chart.js"), isolate_styles=False)


def mount_static_chart(key: str, data: dict[str, str]) -> None:
    """Mount a static chart. `data` holds its "figure", as Plotly JSON, and its accessible "title"."""
    _static_chart_component(key=key, data={**data, "strings": {"saveChart": build_strings()["saveChart"]}})
