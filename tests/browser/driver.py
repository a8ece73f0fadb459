"""Starts a server on loopback, and drives the app through Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlparse

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PAGES = (
    "gaussian-mixture",
    "poisson-mixture",
    "latent-class",
    "lda",
    "linear-regression",
    "count-regression",
    "logistic-regression",
    "svm",
    "binomial-beta-poisson",
)
TIMEOUT_MS = 180_000  # a first run may have to compile its kernels
expect.set_options(timeout=60_000)


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process):
    for _ in range(6_000):
        assert process.poll() is None, f"the server exited with code {process.returncode} before opening port {port}"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)


@contextmanager
def run_server(*flags, command=None, cwd=ROOT, port=None, **popen_options):
    """Start the app with these Streamlit `flags`, and yield its URL and its process."""
    port = port or find_free_port()
    command = command or [sys.executable, "-m", "streamlit", "run", "app.py"]
    flags = ["--server.port", str(port), "--server.headless", "true", "--logger.level", "warning", *flags]
    process = subprocess.Popen([*command, *flags], cwd=cwd, stdout=subprocess.DEVNULL, **popen_options)
    try:
        wait_for_port(port, process)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def find_chromium():
    """Return the path of an installed Chromium, or None to use Playwright's."""
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        yield browser
        browser.close()


class AppDriver:
    """One browser context on the app at `server_url`. Methods that wait for the page return `self`, for chaining."""

    def __init__(self, browser, server_url, *, dark=False, size=(1366, 768)):
        viewport = {"width": size[0], "height": size[1]}
        self.context = browser.new_context(viewport=viewport, color_scheme="dark" if dark else "light")
        self.page, self.server_url = self.context.new_page(), server_url
        self.page.set_default_timeout(60_000)
        self.script_errors, self.request_urls = [], []
        self.page.on("pageerror", lambda error: self.script_errors.append(error.stack))
        self.page.on("request", lambda request: self.request_urls.append(request.url))
        self.player = self.page.locator(".bayescope-player")
        self.canvas = self.player.locator(".panel.main .body > canvas").first
        self.sidebar = self.page.get_by_test_id("stSidebar")
        self.scrubber = self.page.get_by_role("slider", name="Iteration", exact=True)
        self.tab_panel = self.page.get_by_role("tabpanel").locator("visible=true")

    def open_page(self, page_path, *, wait=True, **query):
        """Open `page_path` with these URL parameters, such as `methods="gibbs,vi"`, and wait for the first frame."""
        self.page.goto(f"{self.server_url}/{page_path}?{urlencode(query)}")
        if wait:
            self.player.and_(self.page.locator("[data-run]")).wait_for(timeout=TIMEOUT_MS)
        return self

    @property
    def run_id(self):
        return self.player.get_attribute("data-run") if self.player.count() else None

    @property
    def position(self):
        return int(self.scrubber.input_value())

    @contextmanager
    def expect_new_run(self):
        """On exit, wait for the first frame of a run other than the current one."""
        selector = f'.bayescope-player[data-run]:not([data-run="{self.run_id}"]):visible'
        yield
        self.page.locator(selector).wait_for(timeout=TIMEOUT_MS)

    def wait_until_idle(self):
        """Wait until the runs and the page's script have finished."""
        if self.player.is_visible():
            expect(self.player).to_have_attribute("data-done", "true", timeout=TIMEOUT_MS)
        for _ in range(2):
            self.page.wait_for_timeout(250)
            attribute = "data-test-script-state"
            expect(self.page.get_by_test_id("stApp")).to_have_attribute(attribute, "notRunning", timeout=TIMEOUT_MS)
        return self

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def navigate_to(self, title):
        """Click a page in the navigation bar. The window widens meanwhile, so that no page is in its overflow menu."""
        size = self.page.viewport_size
        self.page.set_viewport_size({**size, "width": 2_400})
        self.page.get_by_role("link", name=title).first.click()
        self.page.set_viewport_size(size)

    def assert_frames_advance(self):
        self.click_button("Restart")
        self.page.wait_for_function("document.querySelector('.bayescope-player input').value >= 2")

    def seek_to(self, position):
        """Move the scrubber. A negative `position` counts from the end."""
        self.scrubber.fill(str(position % (int(self.scrubber.get_attribute("max")) + 1)))
        self.page.wait_for_timeout(400)

    def get_canvas_image(self):
        """Return the main chart's pixels as a data URL."""
        return self.canvas.evaluate("canvas => canvas.toDataURL()")

    def click_text(self, text):
        """Click the checkbox, segment or expander whose label is exactly `text`."""
        self.page.get_by_text(text, exact=True).locator("visible=true").first.click()

    def select_option(self, label, option):
        """Choose `option` in a select box. It retries, because any scroll, even an expander's, closes the list."""
        combobox = self.page.get_by_role("combobox", name=label)
        for _ in range(8):
            combobox.scroll_into_view_if_needed()
            self.page.wait_for_timeout(400)
            combobox.click()
            with suppress(PlaywrightTimeout):
                self.page.get_by_role("option", name=option, exact=True).click(timeout=4_000)
                return
        raise AssertionError(f"select box {label!r} has no option {option!r}")

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()
        return self.wait_until_idle()

    def fill_input(self, role, label, text):
        """Replace the text of a "textbox" or a "spinbutton", and submit it."""
        field = self.page.get_by_role(role, name=label, exact=True)
        field.fill(text)
        field.press("Enter")

    def move_slider(self, label, step_count):
        """Move a slider in the sidebar by `step_count` steps, and wait for the run with its new value."""
        slider = self.wait_until_idle().sidebar.get_by_role("slider", name=label)
        with self.expect_new_run():
            for _ in range(abs(step_count)):
                slider.press("ArrowRight" if step_count > 0 else "ArrowLeft")
        self.page.wait_for_timeout(500)  # Streamlit debounces a slider
        return self.wait_until_idle()

    def get_chart_point(self, x_fraction, y_fraction):
        """Return the page coordinates at these fractions of the main chart's width and height."""
        box = self.canvas.bounding_box()
        return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]

    def click_chart(self, x_fraction, y_fraction):
        self.page.mouse.click(*self.get_chart_point(x_fraction, y_fraction))

    def drag_on_chart(self, start, end, step_count):
        """Drag between two (x_fraction, y_fraction) points of the main chart."""
        self.page.mouse.move(*self.get_chart_point(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.get_chart_point(*end), steps=step_count)
        self.page.mouse.up()

    def get_query(self):
        return dict(parse_qsl(urlparse(self.page.url).query))

    def reload_page(self):
        with self.expect_new_run():
            self.page.reload()
        return self.wait_until_idle()

    def upload_files(self, files):
        """Upload `files`, which maps file names to bytes."""
        self.sidebar.get_by_text("Upload", exact=True).first.click()
        payloads = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files.items()]
        self.sidebar.locator("input[type=file]").set_input_files(payloads)

    def read_table(self, title):
        """Return the table's rows, each as a dictionary from column header to text."""
        table = self.page.get_by_role("table", name=title).first
        table.wait_for()
        header, *rows = table.evaluate(
            "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
        )
        return [dict(zip(header, row, strict=True)) for row in rows]

    def read_column(self, title, header):
        """Wait until the page is idle, and return one column of a table as floats."""
        return [parse_number(row[header]) for row in self.wait_until_idle().read_table(title)]

    def download_file(self, button_name, within=None):
        with self.page.expect_download() as download:
            (within or self.page).get_by_role("button", name=button_name).click()
        return Path(download.value.path()).read_bytes()

    def list_errors(self):
        """Return the script errors, the requests to other hosts, and the unhandled exceptions on the page."""
        local_prefixes = (self.server_url, "data:", "blob:", "file:")
        external_urls = [url for url in self.request_urls if not url.startswith(local_prefixes)]
        exceptions = self.page.get_by_test_id("stException").or_(self.page.get_by_text("failed unexpectedly"))
        return [*self.script_errors, *external_urls, *exceptions.all_inner_texts()]

    def close(self):
        self.context.close()


def parse_number(text):
    return float(text.replace(",", "").replace("−", "-").removesuffix("%"))
