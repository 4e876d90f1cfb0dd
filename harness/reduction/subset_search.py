"""Find the few items that a fault needs, in few tests.

Each step locates the last needed item of a list by a search over its prefixes, and discards what follows it. The
remaining items are then sorted by their distance from the needed ones, so that the next needed item is near the front.
The probes split a prior over that position evenly. The prior adapts, so a step takes about log2(n) tests if needed
items are rare, and about one if most are needed.
"""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence

type SubsetTest = Callable[[Sequence[Sequence[int]]], int | None]
"""Given subsets as ascending indices, returns the position of the first subset with which the fault remains."""

_DISTRIBUTIONS: tuple[Callable[[int, int], float], ...] = (
    lambda length, total: math.log(length + 2) / math.log(total + 2),
    lambda length, total: (length + 1) / (total + 1),
    lambda length, total: (length + 1) / (total + 1) / (total - length + 1),
)
"""The probability that a prefix of `length` of `total` items suffices, if the last needed item is near the front,
anywhere, or near the end. Each is 0 for a length of -1."""
_INITIAL_WEIGHTS = (0.4, 0.5, 0.1)
_LEARNING_RATE = 0.5
_WINDOW_RATIO, _MIN_COUNT_FOR_WINDOW = 8, 500


def minimize_subset(
    scopes: Sequence[Collection[Hashable]],
    test_subsets: SubsetTest,
    probe_count: int,
    focus: Collection[Hashable] = (),
    expects_none: bool = False,
    max_needed_count: float = math.inf,
) -> list[int]:
    """Return the indices of the needed items. Two items are neighbours if their `scopes` intersect.

    Each call of `test_subsets` gets up to `probe_count` subsets. Items near the elements of `focus` are tried first.
    If it `expects_none` to be needed, the first test is of the empty subset. After it has located `max_needed_count`
    items, it stops, and the result also has those that it has not examined.
    """
    needed: list[int] = []
    remaining, focus, weights = list(range(len(scopes))), set(focus), _INITIAL_WEIGHTS
    while remaining and len(needed) < max_needed_count:
        remaining = sort_by_distance(remaining, scopes, focus)
        low, high = 0, len(remaining)  # the bounds of the shortest sufficient prefix
        max_window_size = high // _WINDOW_RATIO if high >= _MIN_COUNT_FOR_WINDOW else 0
        while low < high:
            if not needed and high - low < min(max_window_size, low):
                # The other needed items are often beside this one, and the later tests are then of small subsets.
                window, max_window_size = remaining[low - 1 : high], 0
                if test_subsets([sorted([*needed, *window])]) is not None:
                    remaining, low, high = window, 0, len(window)
            lengths = _select_lengths(low, high, len(remaining), weights, probe_count - expects_none)
            if expects_none:
                lengths, expects_none = sorted({0, *lengths}), False
            position = test_subsets([sorted([*needed, *remaining[:length]]) for length in lengths])
            if position is not None:
                high = lengths[position]
            if position != 0:
                low = lengths[-1 if position is None else position - 1] + 1
        if high == 0:
            return sorted(needed)
        weights = _update_weights(weights, high, len(remaining))
        needed.append(remaining[high - 1])
        focus.update(scopes[needed[-1]])
        del remaining[high - 1 :]
    return sorted([*needed, *remaining])


def sort_by_distance(
    indices: Sequence[int], scopes: Sequence[Collection[Hashable]], focus: Collection[Hashable]
) -> list[int]:
    """Sort `indices` by their shortest path from `focus`. Large scopes and common elements lengthen a path."""
    indices_by_element = defaultdict(list)
    for index in indices:
        for element in scopes[index]:
            indices_by_element[element].append(index)
    queue: list[tuple[float, int]] = []

    def visit_elements(elements: Collection[Hashable], distance: float) -> None:
        for element in elements:
            neighbours = indices_by_element.pop(element, ())
            for index in neighbours:
                heapq.heappush(queue, (distance + math.log(len(neighbours) * len(scopes[index])), index))

    visit_elements(focus, 0.0)
    visited: dict[int, None] = {}
    while queue:
        distance, index = heapq.heappop(queue)
        if index not in visited:
            visited[index] = None
            visit_elements(scopes[index], distance)
    return list(visited | dict.fromkeys(indices))


def _select_lengths(low: int, high: int, total: int, weights: Sequence[float], probe_count: int) -> list[int]:
    """Return up to `probe_count` lengths in range(`low`, `high`) that split the prior into equally likely parts."""

    def compute_probability(length: int) -> float:
        return math.sumprod(weights, [distribution(length, total) for distribution in _DISTRIBUTIONS])

    start, end = compute_probability(low - 1), compute_probability(high)
    lengths: list[int] = []
    for probe in range(1, probe_count + 1):
        quantile = start + (end - start) * probe / (probe_count + 1)
        length = bisect_left(
            range(high), quantile, lengths[-1] + 1 if lengths else low, key=compute_probability
        )
        lengths.append(length)
    # A probe of `high` or more has a known result, so it moves to the longest prefix that no probe has.
    for position in range(len(lengths)):
        lengths[position] = min(lengths[position], high - len(lengths) + position)
    return [length for length in lengths if length >= low]


def _update_weights(weights: Sequence[float], length: int, total: int) -> tuple[float, ...]:
    """Move `weights` towards the posterior, given that the shortest sufficient prefix had `length` of `total` items."""
    posterior = [
        weight * (distribution(length, total) - distribution(length - 1, total))
        for weight, distribution in zip(weights, _DISTRIBUTIONS, strict=True)
    ]
    return tuple(
        max(weight + _LEARNING_RATE * (value / sum(posterior) - weight), 0.05)
        for weight, value in zip(weights, posterior, strict=True)
    )
