"""Arbitrary-precision non-negative integers for kernels.

A number is an int32 array: the limb count, then the limbs, least significant first. Zero has no limbs.
"""

from .decorators import Array, inline_kernel, noinline_kernel

LIMB_BITS = 31  # a product of two limbs, plus a limb and a carry, fits a signed word
LIMB_MASK = (1 << LIMB_BITS) - 1


def compute_array_length(bound: int) -> int:
    """Return an array length that holds any number up to `bound`, also during a multiplication."""
    return bound.bit_length() // LIMB_BITS + 4


def to_int(number: Array) -> int:
    value = 0
    for limb in reversed(number[1 : 1 + number[0]].tolist()):
        value = value << LIMB_BITS | limb
    return value


@inline_kernel
def add_big_integer(total: Array, number: Array) -> None:
    limb_count, carry = max(total[0], number[0]), 0
    for index in range(1, limb_count + 1):
        carry += (total[index] if index <= total[0] else 0) + (number[index] if index <= number[0] else 0)
        total[index], carry = carry & LIMB_MASK, carry >> LIMB_BITS
    total[limb_count + 1] = carry
    total[0] = limb_count + carry


@inline_kernel
def multiply_by_limb(product: Array, factor: int) -> None:
    """Multiply `product` in place by `factor`, which is positive and fits in one limb."""
    carry = 0
    for index in range(1, product[0] + 1):
        carry += product[index] * factor
        product[index], carry = carry & LIMB_MASK, carry >> LIMB_BITS
    product[product[0] + 1] = carry
    product[0] += carry > 0


@noinline_kernel
def multiply_big_integer(product: Array, factor: Array) -> None:
    """Multiply `product` in place by `factor`. Starting at the highest limb avoids a copy."""
    product_limbs, factor_limbs = product[0], factor[0]
    for index in range(product_limbs + 1, product_limbs + factor_limbs + 1):
        product[index] = 0
    for limb_index in range(product_limbs, 0, -1):
        limb, carry, index = product[limb_index], 0, limb_index
        product[limb_index] = 0
        while index - limb_index < factor_limbs or carry:
            carry += product[index] + (
                limb * factor[1 + index - limb_index] if index - limb_index < factor_limbs else 0
            )
            product[index], carry = carry & LIMB_MASK, carry >> LIMB_BITS
            index += 1
    limb_count = product_limbs + factor_limbs
    while limb_count and product[limb_count] == 0:
        limb_count -= 1
    product[0] = limb_count
