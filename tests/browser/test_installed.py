"""The `bayescope` command, installed outside the checkout."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest
from uv import find_uv_bin

from tests.browser.driver import ROOT, AppDriver, run_server


def run_command(*command, **options):
    subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A fresh repository of the working tree."""
    directory = tmp_path_factory.mktemp("source") / "bayescope"
    shutil.copytree(ROOT, directory, ignore=shutil.ignore_patterns(".git", ".uv", ".venv", "__pycache__", ".*_cache"))
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Test"],
    ):
        run_command("git", *arguments, cwd=directory, stderr=subprocess.DEVNULL)
    return directory


def install_command(requirement, directory):
    """Install into a new venv that sees this environment's libraries, but not its editable checkout."""
    venv.create(directory)
    python = directory / "bin" / "python"
    run_command(find_uv_bin(), "pip", "install", "--python", python, "--no-deps", requirement)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(directory)}))
    assert not {"app.py", "pages", "tests"} & {path.name for path in packages.iterdir()}
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return [str(directory / "bin" / "bayescope")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_command_serves_from_any_directory_on_loopback_only(source, repository, browser, tmp_path):
    if source == "wheel":
        run_command(find_uv_bin(), "build", "--wheel", "--out-dir", tmp_path, repository, stderr=subprocess.DEVNULL)
    requirement = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    command = install_command(requirement, tmp_path / "environment")
    (tmp_path / "working_directory").mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    base_path_flags = ["--server.baseUrlPath", "class"] if source == "git" else []
    with run_server(*base_path_flags, command=command, cwd=tmp_path / "working_directory", env=environment) as (
        server_url,
        process,
    ):
        listening_ips = [
            connection.laddr.ip
            for connection in psutil.Process(process.pid).net_connections()
            if connection.status == "LISTEN"
        ]
        assert listening_ips == ["127.0.0.1"]
        app = AppDriver(browser, server_url)
        app.open_page(
            f"{'class/' if base_path_flags else ''}gaussian-mixture", source="example"
        ).assert_frames_advance()
        assert len(app.read_table("Cluster sizes")) == 2
        assert not app.list_errors()
        app.close()
