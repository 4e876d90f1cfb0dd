"""Exact rational numbers for objective values: conversion from floats, and to and from text."""

import math
from collections.abc import Sequence
from contextlib import suppress
lazy from decimal import Decimal
lazy from fractions import Fraction

from .errors import InputError

MAX_COMMON_DENOMINATOR = 10**100

type Rational = int | Fraction
"""An int if the number is whole."""


def normalize_rational(value: Rational) -> Rational:
    """Return `value` as an int if it is whole."""
    return value.numerator if value.denominator == 1 else value


def rationalize_float(value: float) -> Rational:
    """Return the rational with the smallest denominator that rounds to `value`: 1/10 for 0.1."""
    if not math.isfinite(value):
        raise InputError(f"the number {value} is not finite")
    if value == int(value):
        return int(value)
    if value < 0:
        return -rationalize_float(-value)
    lower, upper = ((Fraction(value) + Fraction(math.nextafter(value, end))) / 2 for end in (0, math.inf))
    return _find_simplest_fraction(lower, upper)


def rationalize_floats(values: Sequence[float]) -> list[Rational]:
    """Apply `rationalize_float` to `values`, or return their binary values beyond MAX_COMMON_DENOMINATOR.

    The common denominator of unrelated fractions grows with their count, whereas that of binary values is bounded.
    """
    for index, value in enumerate(values):
        if not math.isfinite(value):
            raise InputError(f"the coefficient at index {index} is {value}, which is not finite")
    rationals, common_denominator = {}, 1
    for value in set(values):
        rationals[value] = rationalize_float(value)
        common_denominator = math.lcm(common_denominator, rationals[value].denominator)
        if common_denominator > MAX_COMMON_DENOMINATOR:
            return list(map(Fraction, values))
    return [rationals[value] for value in values]


def _find_simplest_fraction(lower: Fraction, upper: Fraction) -> Fraction:
    """Return the simplest fraction in [`lower`, `upper`], by continued fractions. Both must be positive."""
    if math.ceil(lower) <= upper:
        return Fraction(math.ceil(lower))
    integer_part = math.floor(lower)
    return integer_part + 1 / _find_simplest_fraction(1 / (upper - integer_part), 1 / (lower - integer_part))


def format_rational(value: Rational) -> str:
    """Format `value` exactly: as a decimal if that terminates (7.25), and otherwise as a ratio (1/3)."""
    # Decimal converts integers of any length, whereas `str` refuses more than 4300 digits.
    if value.denominator == 1:
        return str(Decimal(value.numerator))
    decimal_count = value.denominator.bit_length()
    shifted, remainder = divmod(value.numerator * 10**decimal_count, value.denominator)
    if remainder:
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    sign, digits, _ = Decimal(shifted).as_tuple()
    return f"{Decimal((sign, digits, -decimal_count)):f}".rstrip("0")


def parse_rational(text: str) -> Rational:
    """Parse `text`, an integer, a decimal or a ratio, exactly. Raise ArithmeticError or ValueError if it is none."""
    with suppress(ValueError):  # a benchmark stores many integers, and fractions are slow
        return int(text)
    numerator, _, denominator = text.partition("/")
    return normalize_rational(Fraction(Decimal(numerator)) / Fraction(Decimal(denominator or 1)))
