"""The browser tests' server and driver, imported as `Any` because the tests have no type annotations."""

from importlib import import_module
from typing import Any

_driver: Any = import_module("tests.browser.driver")
AppDriver, PAGES = _driver.AppDriver, _driver.PAGES
launch_browser, run_server = _driver.launch_browser, _driver.run_server
plan_fits: Any = import_module("tests.support.pages").plan_fits
