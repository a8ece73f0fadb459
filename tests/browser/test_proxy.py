"""The manual's reverse proxy configuration, through a real nginx on loopback."""

import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.browser.driver import ROOT, AppDriver, find_chromium, find_free_port, run_server, wait_for_port

PUBLIC_HOST = "lecture.example.edu"
MANUAL = (ROOT / "docs" / "serving.md").read_text(encoding="utf-8").partition("## Behind a reverse proxy")[2]


def get_code_block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@contextmanager
def run_nginx(upstream, directory):
    port = find_free_port()
    location = get_code_block("nginx").replace("http://127.0.0.1:8501", upstream)
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (directory / "nginx.conf").write_text(
        "daemon off; pid nginx.pid; events {} "
        f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    with subprocess.Popen(["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for_port(port, process)
            yield port
        finally:
            process.terminate()


@pytest.mark.skipif(shutil.which("nginx") is None, reason="nginx is not installed")
def test_upload_playback_and_download_work_through_nginx(browser, tmp_path):
    flags = shlex.split(get_code_block("sh"))[1:]
    # Larger than nginx's default limit on a request body.
    table = "x,y,comment\n" + "".join(
        f"{row % 2 * 9 + row % 7 / 7},{row % 11 / 3},{'z' * 900}\n" for row in range(2000)
    )
    # The browser resolves the public name to loopback itself, without a DNS query.
    arguments = ["--disable-gpu", f"--host-resolver-rules=MAP {PUBLIC_HOST} 127.0.0.1"]
    with (
        run_server(*flags) as (upstream, _),
        run_nginx(upstream, tmp_path) as port,
        browser.browser_type.launch(executable_path=find_chromium(), args=arguments) as mapped_browser,
    ):
        app = AppDriver(mapped_browser, f"http://{PUBLIC_HOST}:{port}")
        app.open_page("bayescope/gaussian-mixture")
        with app.expect_new_run():
            app.upload_files({"large.csv": table.encode()})
        app.assert_frames_advance()
        assert app.open_tab("Export").download_file("Download the CSV").count(b"\n") == 2001
        assert not app.list_errors()
