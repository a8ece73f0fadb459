"""Installs Chromium and nginx for the browser tests where it can, and fails if there is no Chromium."""

import os
import shutil
import subprocess
import sys

from tests.browser.driver import find_chromium, launch_browser


def install_debian_packages(*packages):
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update"], check=False)
        subprocess.run(["apt-get", "install", "--yes", *packages], check=False)


if __name__ == "__main__":
    if shutil.which("nginx") is None:
        install_debian_packages("nginx-light")
    if find_chromium() is None:
        install_debian_packages("chromium", "fonts-noto-cjk")
    if find_chromium() is None:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    try:
        with launch_browser():
            pass
    except Exception as error:
        sys.exit(f"The browser tests need Chromium. Install it, or set CHROMIUM to its path.\n{error}")
