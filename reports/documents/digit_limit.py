"""Python's limit on the digits of an integer converted to text, which a solution count can exceed."""

import sys
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def lift_digit_limit() -> Generator[None]:
    """Allow integers of any length to be converted to text within the context."""
    previous_limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(previous_limit)
