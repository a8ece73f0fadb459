"""The player's JavaScript, CSS and user-facing strings, for the app and for the offline report."""

import json
from base64 import b64encode
from functools import cache
from importlib.resources import files

from bayes_core.i18n import tr

# Concatenated in this order into one scope, so that they need no build step.
_SCRIPTS = "utilities frame_client canvas image_export plot_view text_views curve_view sketchpad transport player"


@cache
def read_asset(name: str) -> str:
    """Return the text of the file `name`, relative to this package."""
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def bundle_script() -> str:
    """Return the JavaScript that defines the `Player` class."""
    return "\n".join(read_asset(f"{name}.js") for name in _SCRIPTS.split())


def build_strings() -> dict[str, str]:
    """Return every user-facing string of the JavaScript, translated. The browser fills in `{0}`, `{1}` and `{2}`."""
    return {
        "player": tr("Player"),
        "restart": tr("Restart"),
        "stepBack": tr("Step back"),
        "play": tr("Play"),
        "pause": tr("Pause"),
        "step": tr("Step"),
        "stop": tr("Stop"),
        "stopHint": tr("Stop computing"),
        "speed": tr("Speed"),
        "speedHint": tr("Speed (+ and −)"),
        "presenterMode": tr("Presenter mode"),
        "spaceKey": tr("Space"),
        "iteration": tr("Iteration"),
        "positionOfTotal": tr("{0} {1} of {2}"),
        "positionInTime": tr("{0} of computing"),
        "computeTime": tr("Compute time"),
        "milliseconds": tr("{0} ms"),
        "seconds": tr("{0} s"),
        "resetZoom": tr("Reset zoom"),
        "savePanel": tr("Save this chart as {0}"),
        "saveChart": tr("Save as {0}"),
        "wordHint": tr("{0}: click to leave this word out and fit again"),
        "connectionLost": tr("The connection was lost. Trying again…"),
        "sessionLost": tr("The server no longer has this run, so it is starting again…"),
        "noFrames": tr("There is nothing to show."),
        "drawingToolbar": tr("Drawing"),
        "drawingArea": tr("Drawing area"),
        "drawingTitle": tr("Draw your data here"),
        "drawingHint": tr("Click or drag on the chart; or focus it, move with the arrows and press Enter."),
        "draw": tr("Draw"),
        "point": tr("Point"),
        "spray": tr("Spray"),
        "erase": tr("Erase"),
        "undo": tr("Undo"),
        "clear": tr("Clear"),
    }


def build_offline_html(recording: bytes) -> str:
    """Build a self-contained player for a page that has already loaded Plotly.

    Parameters
    ----------
    recording : bytes
        One serialized message that holds every frame of a `PlaybackSession`.

    Returns
    -------
    str
        An HTML fragment. It also sets `window.bayescopeStrings`, which the page's static charts read.
    """
    strings = json.dumps(build_strings()).replace("<", "\\u003c")  # a translation must not close the script element
    return f"""<style>{read_asset("player.css")}</style><div id="player"></div><script>{{
{bundle_script()}
window.bayescopeStrings = {strings};
const options = {{ run: "report", recording: "{b64encode(recording).decode()}" }};
new Player(document.getElementById("player"), window.Plotly, window.bayescopeStrings).load(options);
}}</script>"""
