"""Numba decorators. Kernels are serial and release the GIL, so concurrent fits can run on threads."""

import atexit
import inspect
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba import config, njit

type Compiled = Callable[..., Any]

# Disable reference counting, which costs more than a tile's arithmetic. Floating-point sums are not reassociated.
_NO_ALLOC_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "_nrt": False}
INLINE_OPTIONS: Any = _NO_ALLOC_OPTIONS | {"forceinline": True}
_NO_WRAPPER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_REASSOCIATE_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}}  # preserves NaN and inf


def kernel(function: Compiled) -> Compiled:
    """Compile and cache `function`. It may allocate, and its sums may be reassociated for vectorisation."""
    return _compile_with_cache(function, _REASSOCIATE_OPTIONS | {"error_model": "numpy"})


def no_alloc_kernel(function: Compiled) -> Compiled:
    """Compile and cache `function` without reassociation. It must not allocate."""
    return _compile_with_cache(function, _NO_ALLOC_OPTIONS)


def inline_kernel(function: Compiled) -> Compiled:
    """Compile `function` for inlining, without reassociation. It must not allocate, and Python cannot call it."""
    return cast(Compiled, njit(**INLINE_OPTIONS, **_NO_WRAPPER_OPTIONS)(function))


def reduction_kernel(function: Compiled) -> Compiled:
    """Compile `function` as `inline_kernel` does, but allow its sums to be reassociated."""
    return cast(Compiled, njit(**(INLINE_OPTIONS | _REASSOCIATE_OPTIONS), **_NO_WRAPPER_OPTIONS)(function))


@cache
def find_cache_directory() -> Path | None:
    """Return where Numba caches this package's kernels, or None if no directory is writable.

    A read-only install gets a private temporary directory, which child processes inherit. A predictable path that
    outlived the process would let another user plant cache files, which are pickles.
    """
    with suppress(RuntimeError):  # "no locator available"
        return _probe_cache_directory()
    try:
        directory = tempfile.mkdtemp(prefix="bayescope-")
    except OSError:
        return None
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = directory
    config.reload_config()
    return _probe_cache_directory()


def _probe_cache_directory() -> Path:
    return Path(str(njit(cache=True)(_probe_cache_directory).stats.cache_path))


def _compile_with_cache(function: Compiled, options: dict[str, Any]) -> Compiled:
    # Numba invalidates its cache on the kernel's own file only, but kernels inline code from other modules.
    checksum = compute_source_checksum(Path(inspect.getfile(function)).parent)
    function.__qualname__ += f"_{checksum:08x}"  # Numba derives the cache file name from it
    return cast(Compiled, njit(cache=find_cache_directory() is not None, nogil=True, **options)(function))


@cache
def compute_source_checksum(directory: Path) -> int:
    """Return a checksum of the model package that contains `directory`, and of this package."""
    package = next((path for path in (directory, *directory.parents) if path.parent.name == "models"), directory)
    paths = sorted({*package.rglob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))
