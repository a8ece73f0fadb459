"""Distinct frames rendered per second: the player at its maximum speed, against a loop of Plotly charts."""

import sys
from collections.abc import Iterator
from typing import Any

from bayes_ui import startup
from benchmarks.support.app_driver import AppDriver, launch_browser, run_server
from benchmarks.support.measure import Row

PLAIN_APP_COMMAND = [sys.executable, "-m", "streamlit", "run", "benchmarks/support/plain_app.py"]
# Returns the frames per second, and the longest interval between two frames in milliseconds.
_COUNT_FRAMES_SCRIPT = """async ([selector, seconds]) => {
  const start = performance.now();
  let count = 0, previous = null, maxInterval = 0, changeTime = start, now = start;
  while (now - start < 1000 * seconds) {
    await new Promise(requestAnimationFrame);
    now = performance.now();
    const element = document.querySelector(selector);
    const current = element?.dataset.iteration ?? element?.textContent;
    if (!current || current === previous) continue;
    [count, previous, maxInterval, changeTime] = [count + 1, current, Math.max(maxInterval, now - changeTime), now];
  }
  return [(1000 * (count - 1)) / (now - start), maxInterval];
}"""


def _measure_player(browser: Any, server_url: str, size: int) -> list[float]:
    app = AppDriver(browser, server_url).open_page("gaussian-mixture", size=size).wait_until_idle()
    app.page.get_by_role("combobox", name="Speed").select_option("8")
    app.click_button("Restart")
    return app.page.evaluate(_COUNT_FRAMES_SCRIPT, [".bayescope-player", 2.5])


def _measure_plain_app(browser: Any, server_url: str, size: int) -> list[float]:
    app = AppDriver(browser, server_url).open_page("", wait=False, size=size, frames=100_000)
    app.page.wait_for_function("document.querySelector('.gtitle')")
    return app.page.evaluate(_COUNT_FRAMES_SCRIPT, [".gtitle", 6])


def run_benchmarks() -> Iterator[Row]:
    startup.compile_all()
    for size, target in ((1_000, 5), (20_000, 10)):
        with launch_browser() as browser, run_server() as (server_url, _):
            ours = _measure_player(browser, server_url, size)
        with launch_browser() as browser, run_server(command=PLAIN_APP_COMMAND) as (server_url, _):
            theirs = _measure_plain_app(browser, server_url, size)
        note = f"longest pause {ours[1]:.0f} / {theirs[1]:.0f} ms"
        yield Row(f"Frames, {size:,} points", "`st.plotly_chart` loop", ours[0], theirs[0], "frames/s", target, note)
