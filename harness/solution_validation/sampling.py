"""Sample an instance that has too many solutions to enumerate, with a built-in solver and a short timeout.

It only proposes solutions and restrictions. The caller validates them against the constraints.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from random import Random
from typing import NamedTuple

from ...problems import InputError, Instance, Solution
from ...solvers.runtime.context import Cancelled, Deadline, supervise
from ...solvers.selection import select_enumerator
from ..budgets import SAMPLE_ENUMERATION_TIMEOUT
from ..events import Listener, forward_log_messages

DEFAULT_SOLUTION_LIMIT = 200
RANDOM_DECISION_COUNT = 6
MAX_SAMPLED_VARIABLES, MAX_SAMPLED_VALUES, SOLUTIONS_PER_VALUE = 1000, 32, 8


class Enumeration(NamedTuple):
    instance: Instance
    solutions: list[Solution]
    is_complete: bool


class Sampler:
    """It is seeded, so that a repeated command takes the same samples."""

    def __init__(self, instance: Instance, budget_seconds: float, on_event: Listener) -> None:
        self.instance, self.random = instance, Random(0)
        self._on_solver_event = forward_log_messages(on_event)
        self._unfixed = [
            variable for variable in range(instance.counted) if len(instance.domains[variable]) > 1
        ]
        self._enumerator = None
        with suppress(InputError):  # the model exceeds the capacity of every built-in
            self._enumerator = select_enumerator(instance, is_short_run=False)
        self._deadline = Deadline(budget_seconds)

    @property
    def has_time(self) -> bool:
        return not self._deadline.is_set()

    def enumerate_with_limit(
        self,
        instance: Instance,
        limit: int = DEFAULT_SOLUTION_LIMIT,
        timeout: float = SAMPLE_ENUMERATION_TIMEOUT,
    ) -> Enumeration:
        """Find up to `limit` + 1 solutions of `instance`. The enumeration is complete if there are at most `limit`."""
        solutions: list[Solution] = []
        if self._enumerator is None:
            return Enumeration(instance, solutions, False)
        try:
            with supervise(self._on_solver_event, Deadline(timeout)):
                solutions.extend(islice(self._enumerator(instance), limit + 1))
        except Cancelled:
            return Enumeration(instance, solutions, False)
        return Enumeration(instance, solutions, len(solutions) <= limit)

    def find_completions(
        self, counted_values: Solution, timeout: float = SAMPLE_ENUMERATION_TIMEOUT
    ) -> Enumeration:
        return self.enumerate_with_limit(fix_variables(self.instance, counted_values), 1, timeout)

    def find_seed_solution(self) -> Solution | None:
        """Return a solution from a random region or, if none is found, any assignment. None if a domain is empty."""
        if not all(self.instance.domains):
            return None
        region = self.enumerate_with_limit(self.instance, 0)
        for variable in self.random.sample(self._unfixed, min(len(self._unfixed), RANDOM_DECISION_COUNT)):
            if region.solutions and self.has_time:
                value = self.random.choice(self.instance.domains[variable])
                subregion = self.enumerate_with_limit(
                    region.instance.restrict_domains({variable: [value]}), 0
                )
                region = subregion if subregion.solutions else region
        return (
            region.solutions[0] if region.solutions else tuple(map(self.random.choice, self.instance.domains))
        )

    def iterate_neighbourhoods(self) -> Iterator[Instance]:
        """Yield growing restrictions around a new seed solution while there is time, but never the full instance."""
        seed = self.find_seed_solution()
        order, free_count = self.random.sample(self._unfixed, len(self._unfixed)), 0
        while seed is not None and (free_count == 0 or (free_count < len(order) and self.has_time)):
            yield self.instance.restrict_domains(
                {variable: [seed[variable]] for variable in order[free_count:]}
            )
            free_count += max(min(free_count, len(order) - free_count) // 2, 1)

    def enumerate_neighbourhoods(self) -> Iterator[Enumeration]:
        """Enumerate growing neighbourhoods, until one has too many solutions."""
        enumerations = map(self.enumerate_with_limit, self.iterate_neighbourhoods())
        return takewhile(lambda enumeration: enumeration.is_complete, enumerations)

    def iterate_covering_solutions(self) -> Iterator[Solution]:
        """Yield solutions that together give each variable each of its values, while there is time."""
        literals = [
            (variable, value)
            for variable in self.random.sample(self._unfixed, min(len(self._unfixed), MAX_SAMPLED_VARIABLES))
            for domain in [self.instance.domains[variable]]
            for value in self.random.sample(domain, min(len(domain), MAX_SAMPLED_VALUES))
        ]
        self.random.shuffle(literals)
        covered: set[tuple[int, int]] = set()
        for variable, value in literals:
            if not self.has_time:
                return
            if (variable, value) not in covered:
                restriction = self.instance.restrict_domains({variable: [value]})
                for solution in self.enumerate_with_limit(restriction, SOLUTIONS_PER_VALUE).solutions:
                    covered.update(enumerate(solution))
                    yield solution


def fix_variables(instance: Instance, values: Solution) -> Instance:
    """Restrict the first variables of `instance` to `values`."""
    return instance.restrict_domains({variable: [value] for variable, value in enumerate(values)})
