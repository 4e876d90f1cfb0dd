"""The disk cache of compiled kernels, keyed by all the sources of their solver.

Numba invalidates a kernel only when the kernel's own file changes, and would run stale copies of its callees.
"""

import hashlib
import inspect
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...problems.file_io import get_cache_directory
from ..runtime.context import log_message
from .numba_internals import (
    FaultTolerantCache,
    attach_cache,
    get_compiler_settings,
    get_configured_cache_directory,
)

KERNEL_SOURCES = {
    "backtracking": "solvers/backtracking",
    "cdcl": "solvers/cdcl",
    "halves": "solvers/halves",
    "rotations": "solvers/reference/rotations.py",
    "sweep": "solvers/sweep",
}
"""For each solver, the package or module that has its kernels and every compiled function that they call."""

_SUPPORT_DIRECTORY = Path(__file__).parent
_SOURCE_ROOT = _SUPPORT_DIRECTORY.parent.parent

type KernelLoader = Callable[[Any], object]
"""Takes a signature, and loads that overload."""

_caches_by_solver: defaultdict[str, list[tuple[FaultTolerantCache, KernelLoader]]] = defaultdict(list)


def enable_disk_cache(compiled: Any, function: Callable[..., Any], load_kernel: KernelLoader) -> None:
    """Cache `compiled`, the compiled form of `function`, if a cache directory is writable."""
    solver_name = _find_solver_name(function)
    directory = _create_cache_directory(solver_name)
    if directory is not None:
        _caches_by_solver[solver_name].append((attach_cache(compiled, function, directory), load_kernel))


def load_cached_kernels(solver_name: str) -> None:
    """Load every imported kernel of `solver_name` that is in the cache. Compile nothing new."""
    if solver_name not in KERNEL_SOURCES:
        raise LookupError(f"the solver {solver_name!r} is not declared in KERNEL_SOURCES")
    for kernel_cache, load_kernel in _caches_by_solver[solver_name]:
        for signature in kernel_cache.list_signatures():
            load_kernel(signature)


def has_cached_kernels(solver_name: str) -> bool:
    directory = _create_cache_directory(solver_name)
    return directory is not None and any(directory.rglob("*.nbi"))


def report_compilation(function: Callable[..., Any]) -> None:
    solver_name = _find_solver_name(function)
    if _create_cache_directory(solver_name) is None:
        cache_status = "on every run: no cache directory is writable"
    else:
        cache_status = "they are cached for later runs"
    log_message(
        f"Compiling the {solver_name} kernels that this run needs ({cache_status})", is_compilation=True
    )


def _find_solver_name(function: Callable[..., Any]) -> str:
    source_file = Path(inspect.getfile(function))
    for solver_name, source in KERNEL_SOURCES.items():
        if source_file.is_relative_to(_SOURCE_ROOT / source):
            return solver_name
    raise LookupError(f"the kernel {function.__qualname__} in {source_file} is not covered by KERNEL_SOURCES")


def _list_source_files(source: Path) -> list[Path]:
    files = [source] if source.is_file() else sorted(source.rglob("*.py"))
    if not files:
        raise FileNotFoundError(f"the kernel source {source} is missing or has no Python files")
    return files


@cache
def _create_cache_directory(solver_name: str) -> Path | None:
    """Return the cache directory for the current sources of `solver_name`, or None if it is not writable."""
    digest = hashlib.sha256(repr(get_compiler_settings()).encode())
    for source in (_SUPPORT_DIRECTORY, _SOURCE_ROOT / KERNEL_SOURCES[solver_name]):
        for file in _list_source_files(source):
            digest.update(file.read_bytes())
    configured_directory = get_configured_cache_directory()
    cache_root = Path(configured_directory, "crosscount") if configured_directory else get_cache_directory()
    directory = cache_root / digest.hexdigest()[:16]
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=directory):
            return directory
    return None
