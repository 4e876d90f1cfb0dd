"""XCSP3's text syntax for integers, sets, tuples and variable references."""

import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import product

from ...arrays import Name
from ...domains import Bounds, Domain, from_runs, get_domain_runs
from ...errors import InputError, format_truncated

INTEGER = re.compile(r"[+-]?[0-9]+")
IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
MAX_INTEGER_LENGTH = 40


def parse_integer(token: str) -> int:
    if len(token) > MAX_INTEGER_LENGTH or not INTEGER.fullmatch(token):
        raise InputError(f"expected a whole number, not {format_truncated(token)}")
    return int(token)


def parse_interval(token: str) -> Bounds:
    """Parse `token`, such as `3` or `1..5`, to inclusive bounds."""
    low, separator, high = token.partition("..")
    return parse_integer(low), parse_integer(high if separator else low)


def parse_integer_set(tokens: Iterable[str]) -> Domain:
    return from_runs(map(parse_interval, tokens))


def parse_tuples(text: str) -> list[list[str]]:
    """Parse `text`, such as `(a,b)(c,d)`. An entry may be an expression with its own parentheses and commas."""
    text = re.sub(r"\s*([(),])\s*", r"\1", text) if re.search(r"\s", text) else text
    if not text:
        return []
    if text[0] != "(" or text[-1] != ")":
        raise InputError(f"expected tuples such as (0,1)(1,2), not {format_truncated(text)}")
    return [_split_tuple(row) if "(" in row else row.split(",") for row in text[1:-1].split(")(")]


def _split_tuple(row: str) -> list[str]:
    entries, depth = [], 0
    for fragment in row.split(","):
        entries.append(f"{entries.pop()},{fragment}" if depth else fragment)
        depth += fragment.count("(") - fragment.count(")")
    return entries


def check_equal_lengths(description: str, lists: Sequence[Sized]) -> None:
    lengths = list(dict.fromkeys(map(len, lists)))
    if len(lengths) > 1:
        raise InputError(f"{description} must be equally long, not {lengths[0]} and {lengths[1]}")


def format_domain(domain: Domain) -> str:
    return " ".join(str(low) if low == high else f"{low}..{high}" for low, high in get_domain_runs(domain))


def iterate_references(name: Name, index_ranges: Sequence[range] | None = None) -> Iterator[str]:
    """Yield `x[0][0]`, `x[0][1]`, ... for the array `name`, restricted to `index_ranges` on each axis if set."""
    index_ranges = list(map(range, name.shape)) if index_ranges is None else index_ranges
    return map(
        "".join,
        product([name.name], *([f"[{index}]" for index in index_range] for index_range in index_ranges)),
    )
