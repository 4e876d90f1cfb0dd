"""Represent sets of a variable's values as bits. Bit i stands for the i-th value of its *value range*.

The value range is the interval around the domain, so that a shift adds a constant to all values. If that interval is
mostly holes, the value range is the domain itself.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ....problems.domains import Domain, get_domain_runs
from ...jit.decorators import Array

WORD_BITS = 64
WORD_SHIFT = 6  # log2(WORD_BITS)
MAX_HOLES_PER_VALUE = 7
MAX_BITSET_VALUES = 4096  # a wider variable has only bounds, unless it is in a table


def is_single_word(domain: Domain) -> bool:
    """Test whether the interval around `domain` fits in one word."""
    return domain[-1] - domain[0] < WORD_BITS


def is_dense(domain: Domain) -> bool:
    return domain[-1] - domain[0] < max(WORD_BITS, (MAX_HOLES_PER_VALUE + 1) * len(domain))


def can_shift(domain: Domain) -> bool:
    return is_dense(domain) and domain[-1] - domain[0] < MAX_BITSET_VALUES


def get_value_range(domain: Domain) -> Sequence[int]:
    return range(domain[0], domain[-1] + 1) if is_dense(domain) else domain


def count_words(domain: Domain) -> int:
    return -(-len(get_value_range(domain)) // WORD_BITS)


def encode_mask(values: Domain, domain: Domain) -> int:
    """Return the mask of `values`, which must be a subset of `domain`."""
    if is_dense(domain):
        return sum((2 << upper - lower) - 1 << lower - domain[0] for lower, upper in get_domain_runs(values))
    return pack_bits(np.isin(to_value_array(domain), to_value_array(values)))


@lru_cache(maxsize=4096)
def get_domain_mask(domain: Domain) -> int:
    return encode_mask(domain, domain)


@lru_cache(maxsize=64)
def to_value_array(value_range: Sequence[int]) -> Array:
    return np.fromiter(value_range, np.int64, len(value_range))


def pack_bits(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def unpack_bits(mask: int, length: int) -> Array:
    octets = np.frombuffer(mask.to_bytes(-(-length // 8), "little"), np.uint8)
    return np.unpackbits(octets, count=length, bitorder="little").view(bool)


def iterate_set_bits(mask: int) -> Iterator[int]:
    return (bit for bit, digit in enumerate(bin(mask)[:1:-1]) if digit == "1")


def to_signed_word(mask: int) -> int:
    """Return the lowest 64 bits of `mask` as the signed integer that kernels use."""
    return (mask + (1 << WORD_BITS - 1) & (1 << WORD_BITS) - 1) - (1 << WORD_BITS - 1)


def split_into_words(mask: int, word_count: int) -> list[int]:
    if word_count == 1:
        return [to_signed_word(mask)]
    return np.frombuffer(mask.to_bytes(8 * word_count, "little"), "<i8").tolist()


def decode_values(words: Array, domain: Domain) -> list[int]:
    value_range = get_value_range(domain)
    return [value_range[bit] for bit in iterate_set_bits(int.from_bytes(words.tobytes(), "little"))]
