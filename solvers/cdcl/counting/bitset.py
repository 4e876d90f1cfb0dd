"""A set of integers whose operations cost time in proportion to its non-zero words, and its packed form.

The packed form is canonical, so it serves as a cache key. It has a header word with a hash and its length, and then a
block for each non-empty range of 4096 integers: the range's index, a mask of its words that are partly set, a mask of
those that are full, and the partly set words.
"""

import numpy as np

from ...jit.decorators import inline_kernel, noinline_kernel
from ...jit.function_pointers import clear_lowest_bit
from ...jit.simd import find_lowest_bit, popcount, to_signed, to_unsigned
from ...jit.structs import Int32s, Int64s, Struct

LENGTH_BITS = 24
BLOCK_HEADER = 3
HASH_MULTIPLIER = 0x61C8_8646_80B5_83EB  # odd, from the golden ratio


class Bitset(Struct):
    words: Int64s
    summary: Int64s
    """A bit for each word that may be non-zero."""
    block_count: int


def create_bitset(size: int) -> Bitset:
    block_count = size // 4096 + 1
    return Bitset(
        words=np.zeros(64 * block_count, np.int64),
        summary=np.zeros(block_count, np.int64),
        block_count=block_count,
    )


def get_max_packed_length(bitset: Bitset) -> int:
    return 1 + (BLOCK_HEADER + 64) * bitset.block_count


@inline_kernel
def has_member(bitset: Bitset, member: int) -> int:
    return bitset.words[member >> 6] >> (member & 63) & 1


@inline_kernel
def add_member(bitset: Bitset, member: int) -> None:
    bitset.words[member >> 6] |= 1 << (member & 63)
    bitset.summary[member >> 12] |= 1 << (member >> 6 & 63)


@inline_kernel
def add_word(bitset: Bitset, word_index: int, mask: int) -> None:
    bitset.words[word_index] |= mask
    bitset.summary[word_index >> 6] |= to_signed(mask != 0) << (word_index & 63)


@inline_kernel
def remove_member(bitset: Bitset, member: int) -> None:
    bitset.words[member >> 6] &= ~(1 << (member & 63))


@inline_kernel
def get_packed_length(packed: Int64s) -> int:
    return packed[0] & (1 << LENGTH_BITS) - 1


@noinline_kernel
def pack_members(bitset: Bitset, packed: Int64s) -> int:
    """Write the packed form of `bitset`. Return its length, which is 1 for the empty set."""
    words, length = bitset.words, 1
    for block in range(bitset.block_count):
        word_bits, partial_bits, full_bits, end = bitset.summary[block], 0, 0, length + BLOCK_HEADER
        while word_bits:
            bit = find_lowest_bit(word_bits)
            word_bits = clear_lowest_bit(word_bits)
            word = packed[end] = words[64 * block + bit]
            is_partial = to_signed((word != 0) & (word != -1))
            partial_bits |= is_partial << bit
            full_bits |= to_signed(word == -1) << bit
            end += is_partial
        if partial_bits | full_bits:
            packed[length], packed[length + 1], packed[length + 2] = block, partial_bits, full_bits
            length = end
    digest = to_unsigned(length)
    for index in range(1, length):
        digest = (digest ^ to_unsigned(packed[index])) * to_unsigned(HASH_MULTIPLIER)
        digest ^= digest >> to_unsigned(29)
    packed[0] = to_signed(digest * to_unsigned(HASH_MULTIPLIER)) & -1 << LENGTH_BITS | length
    return length


@noinline_kernel
def clear_members(bitset: Bitset) -> None:
    for block in range(bitset.block_count):
        word_bits, bitset.summary[block] = bitset.summary[block], 0
        while word_bits:
            bitset.words[64 * block + find_lowest_bit(word_bits)] = 0
            word_bits = clear_lowest_bit(word_bits)


@noinline_kernel
def unpack_members(bitset: Bitset, packed: Int64s) -> None:
    """Replace the members of `bitset` by those of `packed`."""
    clear_members(bitset)
    words, index = bitset.words, 1
    while index < get_packed_length(packed):
        block, partial_bits = packed[index], packed[index + 1]
        word_bits = bitset.summary[block] = partial_bits | packed[index + 2]
        index += BLOCK_HEADER
        while word_bits:
            bit = find_lowest_bit(word_bits)
            word_bits = clear_lowest_bit(word_bits)
            is_partial = partial_bits >> bit & 1
            words[64 * block + bit] = packed[index] if is_partial else -1
            index += is_partial


@noinline_kernel
def find_first_common(bitset: Bitset, mask: Bitset) -> int:
    """Return the lowest member of both `bitset` and `mask`, or -1."""
    for block in range(bitset.block_count):
        word_bits = bitset.summary[block] & mask.summary[block]
        while word_bits:
            index = 64 * block + find_lowest_bit(word_bits)
            word_bits = clear_lowest_bit(word_bits)
            word = bitset.words[index] & mask.words[index]
            if word:
                return 64 * index + find_lowest_bit(word)
    return -1


@noinline_kernel
def count_common(bitset: Bitset, mask: Bitset) -> int:
    member_count = 0
    for block in range(bitset.block_count):
        word_bits = bitset.summary[block] & mask.summary[block]
        while word_bits:
            index = 64 * block + find_lowest_bit(word_bits)
            word_bits = clear_lowest_bit(word_bits)
            member_count += popcount(bitset.words[index] & mask.words[index])
    return member_count


@noinline_kernel
def list_members(bitset: Bitset, end: int, members: Int32s) -> int:
    """Write the members of `bitset` that are below `end` to `members`. Return their number."""
    member_count = 0
    for block in range(bitset.block_count):
        word_bits = bitset.summary[block]
        while word_bits:
            index = 64 * block + find_lowest_bit(word_bits)
            word_bits, word = clear_lowest_bit(word_bits), bitset.words[index]
            while word:
                member = 64 * index + find_lowest_bit(word)
                if member >= end:
                    return member_count
                members[member_count], word = member, clear_lowest_bit(word)
                member_count += 1
    return member_count


def build_bitset(is_member: np.ndarray, size: int) -> Bitset:
    """Create a bitset for integers below `size`, with the indices at which `is_member` is true."""
    bitset = create_bitset(size)
    for target, bits in (
        (bitset.words, is_member),
        (bitset.summary, np.ones(-(-len(is_member) // 64), bool)),
    ):
        packed_bytes = np.packbits(bits, bitorder="little")
        target.view(np.uint8)[: len(packed_bytes)] = packed_bytes
    return bitset
