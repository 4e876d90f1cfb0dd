"""A domain is a sorted sequence of integers: a tuple, or `Intervals` when it is wide."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

from .errors import collect_limited, require_integer
from .limits import MAX_LISTED

type Domain = Sequence[int]
type Bounds = tuple[int, int]
"""The least and the greatest value."""

MAX_TUPLE_SIZE = 128


class Intervals(Sequence[int]):
    """A sequence of integers whose memory is proportional to its number of intervals."""

    __slots__ = ("_lows", "_positions", "runs")

    def __init__(self, runs: Iterable[Bounds]) -> None:
        """Store `runs`, which must be sorted and neither overlap nor touch."""
        self.runs = tuple(runs)
        self._lows = [low for low, _ in self.runs]
        self._positions = list(accumulate((high - low + 1 for low, high in self.runs), initial=0))

    def __len__(self) -> int:
        return self._positions[-1]

    def __bool__(self) -> bool:
        return bool(self.runs)  # `len` fails beyond 2**63

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(range(low, high + 1) for low, high in self.runs)

    def __contains__(self, value: Any) -> bool:
        run = bisect_right(self._lows, value) - 1
        return run >= 0 and value <= self.runs[run][1]

    def __getitem__(self, index: Any) -> Any:
        position = range(self._positions[-1])[index]
        if isinstance(position, int):
            run = bisect_right(self._positions, position) - 1
            return self._lows[run] + position - self._positions[run]
        if position and position.step == 1:
            return compute_intersection(self, Intervals([(self[position[0]], self[position[-1]])]))
        return tuple(map(self.__getitem__, position))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Intervals) and self.runs == other.runs

    def __hash__(self) -> int:
        return hash(self.runs)

    def __repr__(self) -> str:
        return format_domain_set(self)


def normalize_domain(values: Iterable[int], owner: str = "a domain") -> Domain:
    if isinstance(values, Intervals):
        return values
    if isinstance(values, range) and abs(values.step) == 1:
        return build_interval_domain(*sorted((values[0], values[-1]))) if values else ()
    value_list = collect_limited(MAX_LISTED, values, f"values for {owner}")
    ordered = tuple(
        sorted({v if type(v) is int else require_integer(v, f"a value of {owner}") for v in value_list})
    )
    return ordered if len(ordered) <= MAX_TUPLE_SIZE else Intervals(get_domain_runs(ordered))


@lru_cache(maxsize=1024)  # so that the variables of an array share one domain
def build_interval_domain(low: int, high: int) -> Domain:
    return from_runs([(low, high)])


def from_runs(runs: Iterable[Bounds]) -> Domain:
    """Build the union of the inclusive intervals `runs`, which may be empty, overlap and be unsorted."""
    merged: list[Bounds] = []
    for low, high in sorted(run for run in runs if run[0] <= run[1]):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    if sum(high - low + 1 for low, high in merged) > MAX_TUPLE_SIZE:
        return Intervals(merged)
    return tuple(chain.from_iterable([range(low, high + 1) for low, high in merged]))


def get_domain_runs(domain: Domain) -> Sequence[Bounds]:
    if isinstance(domain, Intervals):
        return domain.runs
    if (
        domain
        and domain[-1] - domain[0] < len(domain)
        and domain == build_interval_domain(domain[0], domain[-1])
    ):
        return [(domain[0], domain[-1])]
    runs: list[Bounds] = []
    for value in domain:
        if runs and runs[-1][1] == value - 1:
            runs[-1] = runs[-1][0], value
        else:
            runs.append((value, value))
    return runs


def compute_union(domains: Iterable[Domain]) -> Domain:
    return from_runs(run for domain in domains for run in get_domain_runs(domain))


def compute_intersection(domain: Domain, values: Iterable[int]) -> Domain:
    if not isinstance(domain, Intervals):
        allowed = values if isinstance(values, Intervals | range) else set(values)
        common = tuple([value for value in domain if value in allowed])
        return common if len(common) <= MAX_TUPLE_SIZE else normalize_domain(common)
    left_runs, right_runs, overlaps = list(domain.runs), list(get_domain_runs(normalize_domain(values))), []
    while left_runs and right_runs:
        overlaps.append((max(left_runs[-1][0], right_runs[-1][0]), min(left_runs[-1][1], right_runs[-1][1])))
        (left_runs if left_runs[-1][0] > right_runs[-1][0] else right_runs).pop()
    return from_runs(overlaps)


def compute_complement(domain: Domain, low: int, high: int) -> Domain:
    """Return the values from `low` to `high` that are not in `domain`."""
    edges = [low - 1, *chain.from_iterable(get_domain_runs(domain)), high + 1]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return from_runs((max(before + 1, low), min(after - 1, high)) for before, after in gaps)


def format_domain_set(domain: Domain) -> str:
    runs = (str(low) if low == high else f"{low}..{high}" for low, high in get_domain_runs(domain))
    return f"{{{', '.join(runs)}}}"
