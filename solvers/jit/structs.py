"""Mutable records that kernels take by reference, as C passes a pointer to a struct.

A tuple of arrays is passed by value, at five words for each array. A `Struct` costs one word, and indexing one of its
pointers is a single load, with no test for a negative index. `NUMBA_BOUNDSCHECK=1` checks every such access.
"""

import operator
from annotationlib import get_annotations
from typing import Any, ClassVar, cast, dataclass_transform

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from .numba_internals import UnspecialisedType, is_bounds_check_enabled

# In Python, a field of one of these types is a NumPy array. In a kernel it is a pointer, which supports indexing and
# `pointer + offset`. An element is read as a 64-bit number.
type Int8s = Any
type Int32s = Any
type Int64s = Any
type Floats = Any

_ELEMENT_TYPES: dict[Any, Any] = {
    Int8s: types.int8,
    Int32s: types.int32,
    Int64s: types.int64,
    Floats: types.float64,
}
_WORDS_PER_FIELD = 2  # a pointer also has a length
_I64: Any = ir.IntType(64)


class _PointerType(types.Type):
    def __init__(self, element_type: Any) -> None:
        self.element_type = element_type
        self.value_type = types.float64 if element_type == types.float64 else types.int64
        super().__init__(f"Pointer({element_type})")


class _StructType(UnspecialisedType):
    def __init__(self, name: str, field_types: dict[str, Any]) -> None:
        self.field_types = field_types
        super().__init__(name)

    def get_word_index(self, field_name: str) -> int:
        return _WORDS_PER_FIELD * list(self.field_types).index(field_name)


@dataclass_transform(kw_only_default=True)
class Struct:
    """A record of the annotated fields: `int`, `float`, the pointer types above, and other structs.

    A number that is not given is 0. The struct keeps the arrays and the structs that it refers to alive.
    """

    _numba_type_: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        field_types = {name: _to_numba_type(annotation) for name, annotation in get_annotations(cls).items()}
        cls._numba_type_ = _StructType(f"{cls.__module__}.{cls.__qualname__}", field_types)
        for name, field_type in field_types.items():
            setattr(cls, name, _create_field(name, field_type, cls._numba_type_.get_word_index(name)))

    def __init__(self, **fields: Any) -> None:
        self._words = np.zeros(_WORDS_PER_FIELD * len(self._numba_type_.field_types), np.int64)
        self._address: int = self._words.ctypes.data
        self._references: dict[str, Any] = {}
        for name, value in fields.items():
            setattr(self, name, value)


def _to_numba_type(annotation: Any) -> Any:
    if annotation in _ELEMENT_TYPES:
        return _PointerType(_ELEMENT_TYPES[annotation])
    return {int: types.int64, float: types.float64}.get(annotation) or annotation._numba_type_


def _create_field(name: str, field_type: Any, index: int) -> property:
    if isinstance(field_type, types.Number):
        return property(
            lambda struct: struct._words.view(field_type.name).item(index),
            lambda struct, number: struct._words.view(field_type.name).put(index, number),
        )

    def set_reference(struct: Struct, target: Any) -> None:
        if isinstance(field_type, _StructType):
            struct._words[index] = target._address
        elif target.dtype == field_type.element_type.name and target.flags.c_contiguous:
            struct._words[index : index + 2] = target.ctypes.data, target.size
        else:
            raise TypeError(f"{name} must be a contiguous array of {field_type.element_type}")
        struct._references[name] = target

    return property(lambda struct: struct._references[name], set_reference)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct_type: _StructType) -> None:
        super().__init__(manager, struct_type, _I64.as_pointer())


@register_model(_PointerType)
class _PointerModel(models.StructModel):
    def __init__(self, manager: Any, pointer_type: _PointerType) -> None:
        members = [("data", types.CPointer(pointer_type.element_type)), ("length", types.int64)]
        super().__init__(manager, pointer_type, members)


@unbox(_StructType)
def _unbox_struct(_: Any, struct: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(struct, "_address")
    pointer = context.builder.bitcast(context.pyapi.long_as_voidptr(address), _I64.as_pointer())
    context.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _FieldTemplate(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:
        return struct_type.field_types.get(name)


def _emit_field_address(context: Any, builder: Any, struct_type: _StructType, struct: Any, name: str) -> Any:
    word = builder.gep(struct, [_I64(struct_type.get_word_index(name))], inbounds=True)
    return builder.bitcast(word, context.get_value_type(struct_type.field_types[name]).as_pointer())


@lower_getattr_generic(_StructType)
def _emit_field_load(context: Any, builder: Any, struct_type: _StructType, struct: Any, name: str) -> Any:
    return builder.load(_emit_field_address(context, builder, struct_type, struct, name))


@lower_setattr_generic(_StructType)
def _emit_field_store(context: Any, builder: Any, call: Any, arguments: Any, name: str) -> None:
    struct_type, value_type = call.args
    value = context.cast(builder, arguments[1], value_type, struct_type.field_types[name])
    builder.store(value, _emit_field_address(context, builder, struct_type, arguments[0], name))


def _declare_pointer_operator(function: Any, create_signature: Any) -> None:
    """Type `function` on a pointer and an integer, with the signature `create_signature(pointer_type)`."""

    class PointerTemplate(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            if isinstance(arguments[0], _PointerType) and isinstance(arguments[1], types.Integer):
                return create_signature(arguments[0])
            return None

    cast(Any, infer_global(function))(PointerTemplate)


_declare_pointer_operator(operator.getitem, lambda pointer: pointer.value_type(pointer, types.int64))
_declare_pointer_operator(
    operator.setitem, lambda pointer: types.none(pointer, types.int64, pointer.value_type)
)
_declare_pointer_operator(operator.add, lambda pointer: pointer(pointer, types.int64))


def _emit_element_address(context: Any, builder: Any, pointer: Any, index: Any) -> Any:
    if is_bounds_check_enabled():
        with cgutils.if_unlikely(
            builder, builder.icmp_unsigned(">=", index, builder.extract_value(pointer, 1))
        ):
            context.call_conv.return_user_exc(builder, IndexError, ("pointer index is out of bounds",))
    return builder.gep(builder.extract_value(pointer, 0), [index], inbounds=True)


@lower_builtin(operator.getitem, _PointerType, types.Integer)
def _emit_element_load(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    element = builder.load(_emit_element_address(context, builder, *arguments))
    return context.cast(builder, element, call.args[0].element_type, call.return_type)


@lower_builtin(operator.setitem, _PointerType, types.Integer, types.Number)
def _emit_element_store(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    pointer, index, value = arguments
    element = context.cast(builder, value, call.args[2], call.args[0].element_type)
    builder.store(element, _emit_element_address(context, builder, pointer, index))
    return context.get_dummy_value()


@lower_builtin(operator.add, _PointerType, types.Integer)
def _emit_pointer_offset(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
    pointer, offset = arguments
    data = builder.gep(builder.extract_value(pointer, 0), [offset], inbounds=True)
    length = builder.sub(builder.extract_value(pointer, 1), offset)
    return builder.insert_value(builder.insert_value(pointer, data, 0), length, 1)
