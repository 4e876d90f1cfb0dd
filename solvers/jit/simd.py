"""A SIMD vector of unsigned integers for Numba, which does not auto-vectorise the kernels' loops.

Vectors support `& | ^ ~ + - * << >>`, with each other or with an integer that is broadcast to every lane. A
comparison gives a vector of one-bit lanes, a *mask*. All of it is generic LLVM and runs on any CPU; only
masks and compressing stores depend on the instruction set.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from .cpu_features import HAS_AVX2, HAS_AVX512

type Vector = Any

to_signed: Any = np.int64
to_unsigned: Any = np.uint64
"""A cast for an index on a hot path. For a signed index, Numba emits a test for negative wraparound."""

LANES_32 = 16 if HAS_AVX512 else 8
LANES_64 = 8

_LANE_COUNTS = {32: LANES_32, 64: LANES_64}
_I32: Any = ir.IntType(32)
_I64: Any = ir.IntType(64)


def define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Declare `definition` as a Numba intrinsic. Callers omit its first parameter, the typing context."""
    return cast(Any, intrinsic(definition))


class VectorType(types.Type):
    def __init__(self, lane_bits: int, lane_count: int) -> None:
        self.lane_bits, self.lane_count = lane_bits, lane_count
        self.llvm: Any = ir.VectorType(ir.IntType(lane_bits), lane_count)
        super().__init__(f"Vector({lane_count} x u{lane_bits})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


def _get_vector_type(integer_type: Any) -> VectorType:
    return VectorType(integer_type.bitwidth, _LANE_COUNTS[integer_type.bitwidth])


def _emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _emit_resize(builder: Any, value: Any, integer_type: Any) -> Any:
    return (
        builder.trunc(value, integer_type)
        if value.type.width > integer_type.width
        else builder.zext(value, integer_type)
    )


def _emit_shuffle(builder: Any, value: Any, lane_indices: list[int]) -> Any:
    return builder.shuffle_vector(
        value, value, ir.Constant(ir.VectorType(_I32, len(lane_indices)), lane_indices)
    )


def _emit_broadcast(builder: Any, value: Any, vector: VectorType) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    lane = _emit_resize(builder, value, vector.llvm.element)
    return _emit_shuffle(
        builder, builder.insert_element(vector.llvm(None), lane, _I32(0)), [0] * vector.lane_count
    )


def _emit_address(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, lane_count: int
) -> Any:
    """Emit the address of array[index]. Under NUMBA_BOUNDSCHECK=1, check that all `lane_count` lanes are in bounds."""
    assert array_type.layout == "C"
    array_struct = context.make_array(array_type)(context, builder, array)
    index = _emit_resize(builder, index, _I64)
    if context.enable_boundscheck:
        for lane in (0, lane_count - 1):
            cgutils.do_boundscheck(context, builder, builder.add(index, _I64(lane)), array_struct.nitems)
    return builder.gep(array_struct.data, [index])


def _emit_load(builder: Any, address: Any, vector: VectorType) -> Any:
    return builder.load(builder.bitcast(address, vector.llvm.as_pointer()), align=1)


def _emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def _emit_mask_to_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _I64)


def _emit_bits_to_mask(builder: Any, bits: Any, lane_count: int) -> Any:
    """Convert the integer `bits` to a mask. Without AVX-512, LLVM optimises a mask best if it starts as an integer."""
    return builder.bitcast(builder.trunc(bits, ir.IntType(lane_count)), VectorType(1, lane_count).llvm)


def _split_into_registers(builder: Any, value: Any) -> Iterator[tuple[int, Any]]:
    """Yield (index of the first lane, chunk) for each 256-bit chunk of `value`."""
    lane_count = 256 // value.type.element.width
    for first_lane in range(0, value.type.count, lane_count):
        yield first_lane, _emit_shuffle(builder, value, list(range(first_lane, first_lane + lane_count)))


@define_intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Load the vector that starts at array[index]."""
    vector = _get_vector_type(array.dtype)

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _emit_address(context, builder, array, arguments[0], arguments[1], vector.lane_count)
        return _emit_load(builder, address, vector)

    return vector(array, index), emit_code


@define_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store all lanes of `vector`, starting at array[index]."""

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        _emit_store(
            builder,
            _emit_address(context, builder, array, arguments[0], arguments[1], vector.lane_count),
            arguments[2],
        )

    return types.none(array, index, vector), emit_code


@define_intrinsic
def load_widened(_: Any, array: Any, index: Any) -> Any:
    """Load a vector of 64-bit lanes from the narrower elements that start at array[index]."""
    vector, stored = VectorType(64, LANES_64), VectorType(array.dtype.bitwidth, LANES_64)

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _emit_address(context, builder, array, arguments[0], arguments[1], LANES_64)
        return builder.zext(_emit_load(builder, address, stored), vector.llvm)

    return vector(array, index), emit_code


@define_intrinsic
def store_narrowed(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store the lanes of `vector`, truncated to the elements of `array`, starting at array[index]."""
    stored = VectorType(array.dtype.bitwidth, vector.lane_count)

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, array, arguments[0], arguments[1], vector.lane_count)
        _emit_store(builder, address, builder.trunc(arguments[2], stored.llvm))

    return types.none(array, index, vector), emit_code


@define_intrinsic
def broadcast_scalar(_: Any, value: Any) -> Any:
    """Return a vector with `value`, a 32-bit or 64-bit integer, in every lane."""
    vector = _get_vector_type(value)
    return vector(value), lambda _, builder, __, arguments: _emit_broadcast(builder, arguments[0], vector)


def _define_zero_test(relation: str) -> Any:
    def compare_with_zero(_: Any, vector: Any) -> Any:
        def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            if HAS_AVX512:
                return builder.icmp_unsigned(relation, arguments[0], vector.llvm(None))
            bits = _I64(0)
            for first_lane, chunk in _split_into_registers(builder, arguments[0]):
                chunk_bits = _emit_mask_to_bits(
                    builder, builder.icmp_unsigned(relation, chunk, chunk.type(None))
                )
                bits = builder.or_(bits, builder.shl(chunk_bits, _I64(first_lane)))
            return _emit_bits_to_mask(builder, bits, vector.lane_count)

        return VectorType(1, vector.lane_count)(vector), emit_code

    return define_intrinsic(compare_with_zero)


is_zero = _define_zero_test("==")
is_nonzero = _define_zero_test("!=")


@define_intrinsic
def truncate_mask(_: Any, mask: Any, count: Any) -> Any:
    """Return `mask` with the lanes from index `count` on cleared. `count` must be from 0 to 2**31 - 1."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if not HAS_AVX512:
            retained_count = _emit_call(
                builder,
                "llvm.umin.i64",
                _I64,
                _emit_resize(builder, arguments[1], _I64),
                _I64(mask.lane_count),
            )
            low_bits = builder.sub(builder.shl(_I64(1), retained_count), _I64(1))
            return _emit_bits_to_mask(
                builder, builder.and_(_emit_mask_to_bits(builder, arguments[0]), low_bits), mask.lane_count
            )
        index_type = VectorType(32, mask.lane_count)
        limit = _emit_broadcast(builder, arguments[1], index_type)
        return builder.and_(
            arguments[0], builder.icmp_signed("<", index_type.llvm(list(range(mask.lane_count))), limit)
        )

    return mask(mask, count), emit_code


@define_intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    """Count the set lanes of `mask`."""
    return types.int64(mask), lambda _, builder, __, arguments: builder.ctpop(
        _emit_mask_to_bits(builder, arguments[0])
    )


@define_intrinsic
def popcount(_: Any, value: Any) -> Any:
    """Count the set bits of `value`, an integer, or of each lane if it is a vector."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if isinstance(value, VectorType):
            return _emit_call(
                builder, f"llvm.ctpop.v{value.lane_count}i{value.lane_bits}", value.llvm, arguments[0]
            )
        return builder.ctpop(_emit_resize(builder, arguments[0], _I64))

    return (value if isinstance(value, VectorType) else types.int64)(value), emit_code


@define_intrinsic
def find_lowest_bit(_: Any, value: Any) -> Any:
    """Return the index of the lowest set bit of `value`, which must not be 0."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.cttz(_emit_resize(builder, arguments[0], _I64), cgutils.true_bit)

    return types.int64(value), emit_code


@define_intrinsic
def find_highest_bit(_: Any, value: Any) -> Any:
    """Return the index of the highest set bit of `value`, which must not be 0."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.sub(
            _I64(63), builder.ctlz(_emit_resize(builder, arguments[0], _I64), cgutils.true_bit)
        )

    return types.int64(value), emit_code


@define_intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """Sum the 64-bit lanes of `vector`."""
    name = f"llvm.vector.reduce.add.v{vector.lane_count}i64"
    return types.int64(vector), lambda _, builder, __, arguments: _emit_call(
        builder, name, _I64, arguments[0]
    )


@define_intrinsic
def accumulate_bit_counts(_: Any, bit_counts: Any, word: Any) -> Any:
    """Add bit i of `word` to bit_counts[i], for each of the 64 one-byte counters."""

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        counter_type = VectorType(8, 64)
        address = _emit_address(context, builder, bit_counts, arguments[0], _I64(0), 64)
        previous_counts = _emit_load(builder, address, counter_type)
        bits = builder.zext(builder.bitcast(arguments[1], VectorType(1, 64).llvm), counter_type.llvm)
        _emit_store(builder, address, builder.add(previous_counts, bits))

    return types.none(bit_counts, word), emit_code


@define_intrinsic
def compress_store(_: Any, array: Any, index: Any, vector: Any, mask: Any) -> Any:
    """Store the lanes of `vector` that `mask` selects contiguously from array[index].

    The remaining elements, up to the length of a vector, are overwritten with unspecified values.
    """

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, array, arguments[0], arguments[1], vector.lane_count)
        emit_compress = (
            _emit_compress_avx512
            if HAS_AVX512
            else _emit_compress_avx2
            if HAS_AVX2
            else _emit_compress_portable
        )
        emit_compress(context, builder, address, vector, *arguments[2:])

    return types.none(array, index, vector, mask), emit_code


def _emit_compress_avx512(
    _: Any, builder: Any, address: Any, vector: VectorType, value: Any, mask: Any
) -> None:
    # Compress in a register and then store: compressing directly to memory is microcoded on Zen 4.
    name = f"llvm.x86.avx512.mask.compress.v{vector.lane_count}i{vector.lane_bits}"
    _emit_store(builder, address, _emit_call(builder, name, vector.llvm, value, value, mask))


def _emit_compress_avx2(
    context: Any, builder: Any, address: Any, vector: VectorType, value: Any, mask: Any
) -> None:
    """Emit one permutation for each 256-bit chunk of `value`, looked up by that chunk's bits of `mask`."""
    dword_vector = VectorType(32, 8).llvm
    lane_count, dwords_per_lane = 256 // vector.lane_bits, vector.lane_bits // 32
    permutations = []
    for bits in range(1 << lane_count):
        permutation = [dword for dword in range(8) if bits >> (dword // dwords_per_lane) & 1]
        permutations.append(dword_vector(permutation + [0] * (8 - len(permutation))))
    table = ir.Constant(ir.ArrayType(dword_vector, len(permutations)), permutations)
    table = context.insert_unique_const(builder.module, f"pack_orders_{vector.lane_bits}", table)
    for first_lane, chunk in _split_into_registers(builder, value):
        bits = builder.and_(
            builder.lshr(_emit_mask_to_bits(builder, mask), _I64(first_lane)), _I64((1 << lane_count) - 1)
        )
        permutation = builder.load(builder.gep(table, [_I64(0), bits]), align=32)
        chunk = builder.bitcast(chunk, dword_vector)
        _emit_store(
            builder, address, _emit_call(builder, "llvm.x86.avx2.permd", dword_vector, chunk, permutation)
        )
        address = builder.gep(address, [builder.ctpop(bits)])


def _emit_compress_portable(
    _: Any, builder: Any, address: Any, vector: VectorType, value: Any, mask: Any
) -> None:
    """Emit branch-free code that stores every lane, and advances `address` only after a selected one."""
    for lane in map(_I32, range(vector.lane_count)):
        builder.store(builder.extract_element(value, lane), address)
        address = builder.gep(address, [builder.zext(builder.extract_element(mask, lane), _I64)])


def _define_binary_operator(instruction: str, *operators: Any) -> None:
    @define_intrinsic
    def apply_operator(_: Any, left: Any, right: Any) -> Any:
        def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(arguments[0], _emit_broadcast(builder, arguments[1], left))

        return left(left, right), emit_code

    def select_overload(left, right):  # noqa: ANN001, ANN202 (Numba compares this signature with the lambda's)
        if isinstance(left, VectorType) and (right == left or isinstance(right, types.Integer)):
            return lambda left, right: apply_operator(left, right)
        return None

    for python_operator in operators:
        overload(python_operator)(select_overload)


_define_binary_operator("and_", operator.and_, operator.iand)
_define_binary_operator("or_", operator.or_, operator.ior)
_define_binary_operator("xor", operator.xor, operator.ixor)
_define_binary_operator("add", operator.add, operator.iadd)
_define_binary_operator("sub", operator.sub, operator.isub)
_define_binary_operator("mul", operator.mul, operator.imul)
_define_binary_operator("shl", operator.lshift, operator.ilshift)
_define_binary_operator("lshr", operator.rshift, operator.irshift)


@overload(operator.invert)
def _invert_vector(vector):  # noqa: ANN001, ANN202
    return (lambda vector: vector ^ -1) if isinstance(vector, VectorType) else None
