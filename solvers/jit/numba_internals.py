"""All uses of Numba's private API. A change in that API must raise, not cause a silent recompilation."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from inspect import signature
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching, config, types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys

from .compilation_lock import hold_compilation_lock

_config: Any = config
_compile_cfunc_uncached = cast(Any, CFunc)._compile_uncached

TARGET: tuple[str, str, str] = cast(Any, cpu_target.target_context).codegen().magic_tuple()
"""The LLVM triple, the CPU name and the CPU features."""


def get_compiler_settings() -> tuple[object, ...]:
    """Return everything apart from the source that affects the machine code."""
    return numba.__version__, TARGET, _config.BOUNDSCHECK


def is_bounds_check_enabled() -> bool:
    return bool(_config.BOUNDSCHECK)


def get_configured_cache_directory() -> str:
    """Return NUMBA_CACHE_DIR, or "" if it is not set."""
    return _config.CACHE_DIR


class UnspecialisedType(types.Type):
    """A function with such an argument is compiled once, and not again for each constant among its arguments.

    That shortens the compilation. Other functions keep their copies: `halves` needs them to unroll its inner loop.
    """


def create_internal_dispatcher(function: Callable[..., Any], *, can_allocate: bool, is_inline: bool) -> Any:
    """Return a dispatcher for `function` that only compiled code can call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": can_allocate}
    if is_inline:
        options["forceinline"] = True  # if unset, it is inherited from the caller, so False would differ
    decorator = cast(Any, numba).njit(error_model="numpy", **options)
    dispatcher = decorator(function)
    get_template = dispatcher.get_call_template

    def get_shared_template(arguments: Any, keywords: Any) -> Any:
        if any(isinstance(argument, UnspecialisedType) for argument in arguments):
            arguments = tuple(map(types.unliteral, arguments))
        return get_template(arguments, keywords)

    dispatcher.get_call_template = get_shared_template
    return dispatcher


class LazyCFunc(CFunc):
    """A C function that is compiled without Numba's runtime, when its address is first requested."""

    def __init__(
        self, function: Callable[..., Any], c_signature: Any, on_compile: Callable[[], None]
    ) -> None:
        """Call `on_compile` before a compilation, but not before a load from the disk cache."""
        super().__init__(function, c_signature, {}, {"error_model": "numpy", "_nrt": False})
        self._on_compile = on_compile

    def resolve_address(self) -> int:
        """Load or compile the function if necessary, and return its address."""
        with global_compiler_lock:
            if self.address is None:
                self.compile()
        assert self.address is not None
        return self.address

    def _compile_uncached(self) -> Any:
        self._on_compile()
        return _compile_cfunc_uncached(self)


class FaultTolerantCache(caching.FunctionCache):
    """A disk cache that treats a corrupt file as a miss, and ignores a failed write.

    After a miss it holds the function's compilation lock, until `exit_stack` closes.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.exit_stack = ExitStack()
        files: Any = self._cache_file
        self._lock_path = Path(files._index_path).with_suffix(".lock")
        files._load_index = _wrap_file_reader(files._load_index, dict)
        files._load_data = _wrap_file_reader(files._load_data, lambda: None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base method first imports all of Numba's implementations, which takes longer than the load.
        rtsys.initialize(target_context)
        if (overload := self._try_load_overload(sig, target_context)) is not None:
            return overload
        self.exit_stack.enter_context(hold_compilation_lock(self._lock_path))
        return self._try_load_overload(sig, target_context)  # the previous holder may have saved it

    def _try_load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return self._load_overload(sig, target_context)
        except AttributeError, TypeError:
            raise  # Numba's API has changed
        except Exception:  # the file unpickled, but its code is corrupt
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)

    def list_signatures(self) -> list[Any]:
        return [overload_signature for overload_signature, *_ in self._cache_file._load_index()]


def _wrap_file_reader(read_file: Callable[..., Any], create_default: Callable[[], Any]) -> Callable[..., Any]:
    """Return `read_file`, changed to return `create_default()` for an unreadable file."""

    def read_or_default(*arguments: Any, **keywords: Any) -> Any:
        try:
            return read_file(*arguments, **keywords)
        except AttributeError, TypeError:
            # Unpickling can raise these too. Only an argument mismatch shows a change in the API.
            signature(read_file).bind(*arguments, **keywords)
            return create_default()
        except Exception:  # unpickling a corrupt file can raise almost any exception
            return create_default()

    return read_or_default


def attach_cache(compiled: Any, function: Callable[..., Any], directory: Path) -> FaultTolerantCache:
    """Make `compiled`, a dispatcher or a CFunc of `function`, cache its machine code in `directory`."""
    if not isinstance(compiled._cache, caching.NullCache):
        raise TypeError(f"expected a NullCache on {function.__qualname__}, not {compiled._cache!r}")
    # Numba reads CACHE_DIR only while it constructs a cache, so the user's functions are not affected.
    previous_directory, _config.CACHE_DIR = _config.CACHE_DIR, str(directory)
    try:
        compiled._cache = FaultTolerantCache(function)
    finally:
        _config.CACHE_DIR = previous_directory
    compile_overload = compiled.compile

    def compile_and_unlock(*arguments: Any) -> Any:
        with global_compiler_lock, compiled._cache.exit_stack:
            return compile_overload(*arguments)

    compiled.compile = compile_and_unlock
    return compiled._cache
