"""A client without a browser: it uses Streamlit's WebSocket protocol, and fetches frames as the player does.

Forty real browsers would use all of a two-core machine's CPU.
"""

import asyncio
import json
import struct
import time
from typing import Any
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

_FRAME_RATE, _FRAMES_PER_REQUEST = 14, 16
_OPENER = build_opener(ProxyHandler({}))


class ProtocolClient:
    """One browser tab on `page_path`. It is connected inside `async with`."""

    def __init__(self, server_url: str, page_path: str, query: str = "") -> None:
        self.server_url, self.page_path, self.query = server_url, page_path, query
        self.errors: list[str] = []
        self.session_urls: list[str] = []  # of each playback session, the current one last
        self.current_query = ""  # the settings that the server reports for the current session
        self._widget_ids: dict[str, str] = {}
        self._has_new_session, self.is_idle = asyncio.Event(), asyncio.Event()

    async def __aenter__(self) -> ProtocolClient:
        stream_url = self.server_url.replace("http", "ws", 1) + "/_stcore/stream"
        self._socket = await connect(stream_url, max_size=None, ping_interval=None, open_timeout=60, proxy=None)
        self._receiver = asyncio.create_task(self._receive_messages())
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._receiver.cancel()
        await self._socket.close()

    async def start_run(self, seed: int | None = None) -> float:
        """Open the page, or submit a new `seed`. Return the seconds until the new run's first frame."""
        start_time, message = time.perf_counter(), BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = self.page_path, self.query
        if seed is not None:
            widget_id = self._widget_ids.get("Seed") or self._widget_ids["Iterations"]  # the SVM has no seed
            message.rerun_script.widget_states.widgets.add(id=widget_id, double_value=seed)
        self._has_new_session.clear()
        self.is_idle.clear()
        await self._socket.send(message.SerializeToString())
        async with asyncio.timeout(180):
            await self._has_new_session.wait()
            while not (response := await self._fetch_frames([], [])).get("frames"):
                if response.get("done"):
                    raise RuntimeError(f"{self.page_path} has no frames: {response}")
        self._timeline_lengths = [len(track["timeline"]) for track in response["tracks"]]
        return time.perf_counter() - start_time

    async def play_frames(self, seconds: float) -> None:
        deadline, position, lengths = time.monotonic() + seconds, 1, self._timeline_lengths
        while time.monotonic() < deadline:
            frame_ids = [(0, index) for index in range(position, min(position + _FRAMES_PER_REQUEST, lengths[0]))]
            response = await self._fetch_frames(lengths, frame_ids)
            for index, track in enumerate(response["tracks"]):
                lengths[index] += len(track["timeline"])
            position += len(response["frames"])
            delay = len(response["frames"]) / _FRAME_RATE or (seconds if response["done"] else 0.3)
            await asyncio.sleep(min(delay, max(deadline - time.monotonic(), 0)))

    async def _fetch_frames(self, timeline_lengths: list[int], frame_ids: list[tuple[int, int]]) -> Any:
        request = quote(json.dumps([timeline_lengths, frame_ids]))
        url = f"{self.server_url}{self.session_urls[-1]}/frames?request={request}"
        body = await asyncio.to_thread(lambda: _OPENER.open(url, timeout=120).read())
        response = json.loads(body[4 : 4 + struct.unpack_from("<I", body)[0]])
        if "error" in response:
            raise RuntimeError(response["error"])
        return response

    async def _receive_messages(self) -> None:
        async for data in self._socket:
            message = ForwardMsg.FromString(data)
            element = message.delta.new_element
            kind = element.WhichOneof("type")
            if message.WhichOneof("type") == "script_finished" and self._has_new_session.is_set():
                self.is_idle.set()
            elif kind == "number_input":
                self._widget_ids[element.number_input.label] = element.number_input.id
            elif kind == "exception" or (kind == "html" and '<p class="bs-error"' in element.html.body):
                self.errors.append(f"{self.page_path}: {element}")
            elif kind == "bidi_component":
                options = json.loads(element.bidi_component.json)
                if "url" in options and options["url"] not in self.session_urls[-1:]:
                    self.session_urls.append(options["url"])
                    self.current_query = options["query"]
                    self._has_new_session.set()
