"""Compiled functions that kernels call by address, with raw pointers as arguments.

A kernel then need not be compiled together with all its possible callees, and a function that no model needs is
never compiled. Pointer accesses have no bounds checks.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from llvmlite import ir
from numba.core import types

from ..runtime.clock import clock
from .disk_cache import enable_disk_cache, report_compilation
from .numba_internals import LazyCFunc
from .simd import define_intrinsic

type Pointer = Any
"""A pointer to 64-bit integers. It is indexed like an array."""

_POINTER_TYPE = types.CPointer(types.int64)
_ARGUMENT_TYPES = _POINTER_TYPE, types.int64, _POINTER_TYPE, _POINTER_TYPE


class CompiledFunction(LazyCFunc):
    """A decorator for a function (constants, offset, state, workspace) -> int that kernels call by address."""

    def __init__(self, function: Callable[[Pointer, int, Pointer, Pointer], int]) -> None:
        super().__init__(function, (_ARGUMENT_TYPES, types.int64), lambda: report_compilation(function))
        enable_disk_cache(self, function, lambda _signature: self.entry_address)

    @cached_property
    def entry_address(self) -> int:
        """The address of the machine code. The first access loads or compiles it."""
        with clock.pause_timing():
            return self.resolve_address()


@define_intrinsic
def call_function(_: Any, address: Any, constants: Any, offset: Any, state: Any, workspace: Any) -> Any:
    """Call the compiled function at `address` with the other arguments."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.IntType(64), [value.type for value in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], function_type.as_pointer()), arguments[1:])

    return types.int64(types.int64, *_ARGUMENT_TYPES), emit_code


@define_intrinsic
def get_element_pointer(_: Any, array: Any, index: Any) -> Any:
    """Return a pointer to the element of `array` at the row-major `index`."""
    assert array.layout == "C" and array.dtype == types.int64

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])

    return _POINTER_TYPE(array, types.int64), emit_code


@define_intrinsic
def clear_lowest_bit(_: Any, bits: Any) -> Any:
    """Clear the lowest set bit of `bits`. Numba's `bits - 1` is undefined if only the sign bit is set."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.and_(arguments[0], builder.sub(arguments[0], arguments[0].type(1)))

    return types.int64(types.int64), emit_code


@define_intrinsic
def shift_double_word_right(_: Any, high: Any, low: Any, shift: Any) -> Any:
    """Return the low word of the 128-bit value (`high`, `low`) shifted right by `shift`, from 0 to 63."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        word_type = arguments[0].type
        funnel_shift = builder.module.declare_intrinsic(
            "llvm.fshr", [word_type], ir.FunctionType(word_type, [word_type] * 3)
        )
        return builder.call(funnel_shift, arguments)

    return types.int64(types.int64, types.int64, types.int64), emit_code
