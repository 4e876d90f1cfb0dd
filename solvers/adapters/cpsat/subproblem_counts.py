"""Count all parts of an instance in one enumeration, by assigning each solution to its part."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ....problems import Instance, Solution
from ...projection import enumerate_projected
from ...runtime.context import yield_or_cancel
from ...solver import Part
from .enumeration import stream_solutions
from .integer_model import IntegerModel


class Partition:
    """The grid of equal domain slices that contains `part`. A part and its solutions have the same key."""

    def __init__(self, instance: Instance, part: Part) -> None:
        self.variables = [variable for variable, _, _ in part]
        self.axes = [(variable, start % (stop - start), stop - start) for variable, start, stop in part]
        """(variable, offset, slice width) for each partitioned variable."""
        self._domains = instance.domains

    def compute_part_key(self, part: Part) -> tuple[int, ...]:
        return tuple(start // (stop - start) for _, start, stop in part)

    def compute_solution_key(self, values: Iterable[int]) -> tuple[int, ...]:
        """Return the key of the part in which `self.variables` have these `values`."""
        return tuple(
            (bisect_left(self._domains[variable], value) - offset) // width
            for (variable, offset, width), value in zip(self.axes, values, strict=True)
        )


class _EnumerationTimeout(Exception):
    pass


class ProjectedCounts:
    """The count of each part, for an instance whose auxiliary variables are not functionally determined."""

    def __init__(
        self, instance: Instance, partition: Partition, parameters: Any, restart_cost: int, timeout: float
    ) -> None:
        """Enumerate the projected solutions of `instance`, for at most `timeout` CPU seconds."""
        deadline = time.process_time() + timeout

        def check_deadline() -> None:
            yield_or_cancel()
            if time.process_time() > deadline:
                raise _EnumerationTimeout

        def enumerate_subproblem(subproblem: Instance) -> Iterator[Solution]:
            return stream_solutions(IntegerModel(subproblem), parameters, check_deadline)

        solutions = enumerate_projected(enumerate_subproblem, instance, restart_cost)
        self._partition = partition
        try:
            self._counts = Counter(
                partition.compute_solution_key(solution[variable] for variable in partition.variables)
                for solution in solutions
            )
        except _EnumerationTimeout:
            self._counts = None

    def count_part(self, part: Part) -> int | None:
        """Return the count of `part`, or None if the enumeration timed out."""
        return None if self._counts is None else self._counts[self._partition.compute_part_key(part)]
