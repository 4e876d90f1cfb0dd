"""The decorators that compile kernels with Numba."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import event

from ..runtime.clock import clock
from .disk_cache import enable_disk_cache, load_cached_kernels, report_compilation
from .numba_internals import create_internal_dispatcher

type Array = Any
"""A NumPy array inside a kernel, where Numba and not the type checker infers the types."""

_kernel_dispatchers: set[Any] = set()


class _CompilationListener(event.Listener):
    def on_start(self, event: Any) -> None:
        dispatcher = event.data["dispatcher"]
        if dispatcher in _kernel_dispatchers:
            report_compilation(dispatcher.py_func)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())


def warm_up_kernels(solver_name: str) -> None:
    """Initialise Numba and load the cached kernels of `solver_name`. The others compile on first use."""
    numba.typeof(np.empty(0))  # the first array triggers a 10 ms import, which must not count as solving time
    load_cached_kernels(solver_name)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from Python. It is cached on disk and runs without the GIL."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    enable_disk_cache(dispatcher, function, lambda signature: dispatcher.compile(signature))
    dispatcher.compile = clock.pause_timing()(dispatcher.compile)
    _kernel_dispatchers.add(dispatcher)
    return cast(Function, dispatcher)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from kernels only, and inline it.

    It runs without Numba's runtime, so that passing an array costs no atomic reference count update. It must
    therefore neither create an array nor return one, not even a slice.
    """
    return create_internal_dispatcher(function, can_allocate=False, is_inline=True)


def noinline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from kernels only, without forced inlining or Numba's runtime.

    Its loops then do not compete with the caller for registers. It must neither create nor return an array.
    """
    return create_internal_dispatcher(function, can_allocate=False, is_inline=False)


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from kernels only. It may create and return arrays."""
    return create_internal_dispatcher(function, can_allocate=True, is_inline=False)
