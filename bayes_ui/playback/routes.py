"""HTTP routes beside Streamlit's own: the Plotly script, and the frames of each playback session.

Frames are fetched over HTTP, so playback never reruns a page.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson
import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bayes_core.i18n import TRANSLATIONS
from bayes_ui.playback.session import SESSIONS

_MAX_FRAMES_PER_REQUEST = 200
# An explicit encoding disables the server's compression, which takes longer than the transfer.
_UNCOMPRESSED = {"Content-Encoding": "identity"}


@cache
def get_plotly_path() -> Path:
    """Return the path of Plotly's minified script, without importing Plotly."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def get_plotly_url() -> str:
    """Return the URL of Plotly's script. It changes with the file's size, so browsers can cache it indefinitely."""
    return build_url(f"player/plotly.js?v={get_plotly_path().stat().st_size}")


def build_url(path: str) -> str:
    """Prefix `path` with the server's base URL path."""
    return "/".join(["", *filter(None, [st.get_option("server.baseUrlPath").strip("/"), path])])


def build_routes() -> list[Route]:
    """Return the routes for `st.App`. They match any base path, because it is not known when the app is built."""
    return [
        Route("/{base:path}player/plotly.js", _serve_plotly),
        Route("/{base:path}player/{token}/frames", _serve_frames),
        Route("/{base:path}player/{token}/stop", _cancel_runs, methods=["POST"]),
    ]


def _serve_plotly(request: Request) -> Response:
    headers = {"Cache-Control": "max-age=31536000, immutable", **_UNCOMPRESSED}
    return Response(get_plotly_path().read_bytes(), media_type="text/javascript", headers=headers)


def _serve_frames(request: Request) -> Response:
    session = SESSIONS.get(request.path_params["token"])
    if session is None:
        return Response(status_code=410)
    try:
        timeline_lengths, frame_ids = orjson.loads(request.query_params["request"])
        timeline_lengths = [int(length) for length in timeline_lengths]
        frame_ids = [(int(track), int(frame)) for track, frame in frame_ids[:_MAX_FRAMES_PER_REQUEST]]
    except KeyError, TypeError, ValueError:
        return Response(status_code=400)
    with TRANSLATIONS.set(session.translations):
        body = session.build_response(timeline_lengths, frame_ids)
    return Response(body, media_type="application/octet-stream", headers={"Cache-Control": "no-store", **_UNCOMPRESSED})


def _cancel_runs(request: Request) -> Response:
    if session := SESSIONS.get(request.path_params["token"]):
        for track in session.tracks:
            track.run.cancel()
    return Response(status_code=204)
