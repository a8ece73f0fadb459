"""The memory available to this process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# By file system type: the file of the limit, and the keys of `memory.stat` that count memory which cannot be reclaimed.
_CGROUP_FILES = {
    "cgroup2": ("memory.max", ("anon", "shmem")),
    "cgroup": ("memory.limit_in_bytes", ("total_rss", "total_shmem")),
}


def get_free_memory() -> int:
    """Return the minimum of the bytes available on the machine, in each enclosing cgroup and under RLIMIT_AS."""
    free = [psutil.virtual_memory().available, *read_cgroup_headroom(Path("/proc/self"))]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            free.append(limit - process.memory_info().vms)
    return max(min(free), 0)


def read_cgroup_headroom(process_directory: Path) -> Iterator[int]:
    """Yield the unused bytes of each cgroup, v1 or v2, that limits the process at `process_directory` in /proc."""
    for directory, file_system in _find_cgroup_directories(process_directory):
        limit_file, usage_keys = _CGROUP_FILES[file_system]
        with suppress(OSError, ValueError):  # no memory controller at this level, or a limit of "max"
            limit = int((directory / limit_file).read_text())
            usage = dict(line.split() for line in (directory / "memory.stat").read_text().splitlines())
            yield limit - sum(int(usage.get(key, 0)) for key in usage_keys)


def _find_cgroup_directories(process_directory: Path) -> Iterator[tuple[Path, str]]:
    """Yield the process's memory cgroup and its ancestors, whose limits apply too, with their file system type."""
    try:
        memberships = (process_directory / "cgroup").read_text().splitlines()
        mounts = (process_directory / "mountinfo").read_text(errors="replace").splitlines()
    except OSError:  # not Linux
        return
    paths = {
        "cgroup" if controllers else "cgroup2": PurePosixPath(path)
        for _, controllers, path in (line.split(":", 2) for line in memberships)
        if not controllers or "memory" in controllers.split(",")
    }
    for mount in mounts:
        (root, mount_point), file_system = mount.split()[3:5], mount.partition(" - ")[2].split()[0]
        # In a container, the root of the mount is the container's own cgroup.
        if file_system in paths and paths[file_system].is_relative_to(root):
            relative = paths[file_system].relative_to(root)
            yield from ((Path(mount_point, level), file_system) for level in (relative, *relative.parents))
