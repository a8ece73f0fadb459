import pytest

from tests.browser.driver import AppDriver, launch_browser, run_server


@pytest.fixture(scope="session")
def server_log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "stderr.log"


@pytest.fixture(scope="session")
def server_url(server_log):
    with server_log.open("w") as stderr, run_server(stderr=stderr) as (url, _):
        yield url


@pytest.fixture(scope="session")
def browser():
    with launch_browser() as chromium:
        yield chromium


@pytest.fixture
def app(browser, server_url, server_log):
    """An `AppDriver`. Its teardown fails on a script error, an unhandled exception or a request to another host."""
    driver = AppDriver(browser, server_url)
    yield driver
    errors = driver.list_errors()
    driver.close()
    assert not errors, server_log.read_text()[-4_000:]  # the page redacts tracebacks
