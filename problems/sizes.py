"""Read board sizes: `8`, `4..12`, `4-12` or `6,8,10..12`, ends included."""

import re
from collections.abc import Iterable

from .errors import InputError, collect_limited, format_truncated
from .limits import MAX_N
from .problem import Problem

type Sizes = int | str | Iterable[int]

_NUMBER = r"\s*([-+]?[0-9]{1,30})\s*"


def parse_size(text: str) -> int:
    if not re.fullmatch(_NUMBER, text):
        raise InputError(f"N must be a whole number, not {format_truncated(text.strip())}")
    return int(text)


def parse_sizes(sizes: Sizes, problem: Problem, is_board: bool = False) -> list[int]:
    """Return the distinct `sizes` in ascending order."""
    if isinstance(sizes, str):
        size_list = [
            n for range_text in sizes.split(",") for n in _parse_range(range_text, problem, is_board)
        ]
    else:
        size_list = collect_limited(MAX_N + 1, sizes if isinstance(sizes, Iterable) else [sizes], "sizes")
    if not size_list:
        raise InputError("the range of sizes is empty")
    return sorted({problem.validate_size(n, is_board) for n in size_list})


def _parse_range(text: str, problem: Problem, is_board: bool) -> range:
    match = re.fullmatch(rf"{_NUMBER}(?:(?:\.\.|[-–]){_NUMBER})?", text)
    if not match:
        raise InputError(
            f"cannot read the sizes {format_truncated(text.strip())}: write 8, 4..12 or 6,8,10..12"
        )
    first, last = (problem.validate_size(int(end), is_board) for end in (match[1], match[2] or match[1]))
    if first > last:
        raise InputError(f"the range {text.strip()} is empty: put the smaller size first")
    return range(first, last + 1)
