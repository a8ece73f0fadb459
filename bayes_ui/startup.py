"""Background imports and kernel compilation at server start.

Run as a module, it compiles every kernel into Numba's cache.
"""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import bayes_core

COMPONENTS_MODULE = "bayes_ui.playback.player.components"  # importable only once Streamlit is running
_CORE_DIRECTORY = Path(bayes_core.__file__).parent
# Concurrent imports of a package with circular imports can leave it partially initialized.
_IMPORT_LOCK = threading.RLock()
_PRELOAD_DELAY_SECONDS = 2
is_compiling = False


@cache
def load_module(name: str) -> ModuleType:
    """Import the module `name` under a global lock. Later calls for it do not take the lock."""
    with _IMPORT_LOCK:
        gc.disable()  # imports allocate many objects and almost no garbage
        try:
            return import_module(name)
        finally:
            gc.enable()


def build_lifespan(modules: Sequence[str]) -> Any:
    """Build the `lifespan` argument of `st.App`.

    Parameters
    ----------
    modules : sequence of str
        Imported on a background thread: the first two immediately, and the others after the kernels are compiled.

    Returns
    -------
    callable
        An asynchronous context manager factory.
    """

    @asynccontextmanager
    async def lifespan(app: Any) -> AsyncIterator[None]:
        # Each run has its own thread, and its compute time is measured as that thread's CPU time.
        for library in ("OPENBLAS", "OMP", "MKL"):
            os.environ.setdefault(f"{library}_NUM_THREADS", "1")
        sys.setswitchinterval(0.001)  # bounds each wait of a page for the GIL while a fit runs
        load_module(COMPONENTS_MODULE)
        # The first element checks for a REPL by scanning every module, which takes most of a second during imports.
        vars(load_module("streamlit.delta_generator"))["_use_warning_has_been_displayed"] = True
        processes: list[subprocess.Popen[bytes]] = []
        threading.Thread(target=_preload, args=(modules, processes), name="bayescope-startup", daemon=True).start()
        yield
        for process in processes:
            process.kill()

    return lifespan


def _preload(modules: Sequence[str], processes: list[subprocess.Popen[bytes]]) -> None:
    global is_compiling
    for module in modules[:2]:
        load_module(module)
    gc.freeze()  # imported objects are permanent, so collections can skip them
    if (marker := _get_cache_marker()) and not marker.exists():
        # Compilation holds the GIL, so it runs in a subprocess.
        is_compiling = True
        processes.append(subprocess.Popen([sys.executable, "-m", __name__], cwd=_CORE_DIRECTORY.parent))
        processes[0].wait()
        is_compiling = False
    time.sleep(_PRELOAD_DELAY_SECONDS)  # the remaining imports would compete with the first page load
    for module in modules:
        load_module(module)
    _warm_up_kernels()
    gc.collect()
    gc.freeze()


def _warm_up_kernels() -> None:
    packages = [path.parent.name for path in sorted(_CORE_DIRECTORY.glob("models/*/warm_up.py"))]
    for package in sorted(packages, key=lambda name: name != "mixture"):  # most users open a mixture first
        load_module(f"bayes_core.models.{package}.warm_up").warm_up()
    load_module("bayes_core.evaluation.diagnostics").warm_up()


def _get_cache_marker() -> Path | None:
    """Return a path in Numba's cache, named by a hash of all that invalidates it, or None if there is no cache."""
    numba, directory = load_module("numba"), load_module("bayes_core.compiled").find_cache_directory()
    mtimes = sorted((str(path), path.stat().st_mtime) for path in _CORE_DIRECTORY.rglob("*.py"))
    digest = sha256(repr((numba.__version__, sys.version, mtimes)).encode()).hexdigest()[:16]
    return directory / f"compiled-{digest}" if directory else None


def compile_all() -> None:
    """Compile every kernel, and mark Numba's cache as complete."""
    _warm_up_kernels()
    if marker := _get_cache_marker():
        marker.touch()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    compile_all()
