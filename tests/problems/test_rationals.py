from fractions import Fraction
from random import Random

import pytest

from crosscount.problems.rationals import (
    format_rational,
    parse_rational,
    rationalize_float,
    rationalize_floats,
)


@pytest.mark.parametrize("text", ["0", "-300", "0.1", "-7.25", "1/3", "-22/7", "0.0000001", "1234567.891"])
def test_text_and_floats_round_trip(text):
    value = parse_rational(text)
    assert value == Fraction(text)
    assert format_rational(value) == text
    assert rationalize_float(float(value)) == value


def test_each_rational_rounds_to_its_float():
    random = Random(0)
    for value in [5e-324, 0.1 + 0.2, 2**52 - 0.5, *(random.uniform(-9, 9) for _ in range(100))]:
        assert float(rationalize_float(value)) == value


def test_unrelated_floats_keep_their_binary_values():
    random = Random(0)
    values = [random.random() for _ in range(1000)]
    assert rationalize_floats(values) == list(map(Fraction, values))
