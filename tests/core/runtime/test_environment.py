"""Memory limits and read-only file systems."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bayes_core
from bayes_core.memory import read_cgroup_headroom

V2_USAGE = "anon 100\nfile 700\nshmem 20\n"
V1_USAGE = "rss 1\ncache 700\ntotal_rss 100\ntotal_shmem 20\n"


@pytest.mark.parametrize(
    ("membership", "root", "file_system", "limits", "expected"),
    [
        ("0::/", "/", "cgroup2", {".": "1000"}, [880]),
        ("0::/a.slice/b.service", "/", "cgroup2", {"a.slice": "500", "a.slice/b.service": "max"}, [380]),
        ("0::/a.slice/b.service", "/", "cgroup2", {"a.slice": "500", "a.slice/b.service": "900"}, [780, 380]),
        ("0::/a.slice", "/", "cgroup2", {"other.slice": "500"}, []),
        ("5:cpu:/x\n4:memory:/jobs/7\n0::/", "/", "cgroup", {"jobs/7": "1000", "x": "200"}, [880]),
        ("4:memory:/docker/abc", "/docker/abc", "cgroup", {".": "1000"}, [880]),
    ],
)
def test_every_enclosing_cgroup_limits_memory(membership, root, file_system, limits, expected, tmp_path):
    mount_point = tmp_path / "mount"
    (tmp_path / "cgroup").write_text(membership + "\n")
    (tmp_path / "mountinfo").write_text(
        f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:3 {root} {mount_point} rw shared:4 - {file_system} cgroup rw\n"
    )
    limit_file, usage = ("memory.max", V2_USAGE) if file_system == "cgroup2" else ("memory.limit_in_bytes", V1_USAGE)
    for level, limit in limits.items():
        (mount_point / level).mkdir(parents=True, exist_ok=True)
        (mount_point / level / limit_file).write_text(limit + "\n")
        (mount_point / level / "memory.stat").write_text(usage)
    assert list(read_cgroup_headroom(tmp_path)) == expected


def test_a_system_without_proc_has_no_cgroup_limit(tmp_path):
    assert list(read_cgroup_headroom(tmp_path)) == []


@pytest.mark.parametrize("has_temporary_directory", [True, False])
def test_a_read_only_install_compiles_and_leaves_no_files(has_temporary_directory, tmp_path):
    # Permissions do not apply to root, so a regular file blocks each directory that Numba would create.
    package, blocked, temporary = tmp_path / "bayes_core", tmp_path / "blocked", tmp_path / "temporary"
    shutil.copytree(Path(bayes_core.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [blocked, *(module.with_name("__pycache__") for module in package.rglob("__init__.py"))]:
        path.touch()
    temporary.mkdir()
    program = f"""
import tempfile
tempfile.tempdir = {str(temporary if has_temporary_directory else blocked)!r}
from bayes_core import BinomialBetaPoisson, GaussianMixture, compiled
assert compiled.__file__.startswith({str(package)!r})
assert (compiled.find_cache_directory() is not None) == {has_temporary_directory}
print(BinomialBetaPoisson(method="gibbs", max_iter=50).fit([[3], [5]]).n_iter_)
"""
    environment = os.environ | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
    assert result.stdout.strip() == b"50", result.stderr.decode()
    assert list(temporary.iterdir()) == []
