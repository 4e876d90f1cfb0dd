"""A portfolio of two searches, time-sliced on one core. The first to complete gives the count.

The primary search is CP-SAT's default search of the integer model, which is never much slower than `model=textbook`.
The secondary search is a fixed search of the Boolean model, one subproblem at a time, which can be ten times faster
or exponentially slower. Its time budget is therefore a fraction of the primary's time, plus a fraction of the time
that the primary would need for the solutions that the secondary has found. Timing never affects the count.
"""

import math
import time
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from random import Random
from typing import Any

from ....problems import Instance
from ...solver import Part
from .boolean_model import MAX_SUBPROBLEMS, BooleanModel, Restriction, select_encoded_variables
from .cliques import find_tight_cliques
from .enumeration import Enumeration
from .integer_model import IntegerModel
from .subproblem_counts import Partition

BASE_BUDGET_FRACTION, PROGRESS_BUDGET_FRACTION = 0.15, 0.65
MIN_SOLUTIONS_FOR_RATE = 16
MAX_BUDGET_RATIO = 20  # relative to the primary's time, as its first solutions may be its slowest
MIN_SLICE_SECONDS, SECONDS_PER_BOOLEAN = 0.005, 1e-5
MAX_LOADED_INTEGERS = 3000  # summed over all subproblems, as each loads the model again
RESPLIT_SOLUTION_COUNT = 10_000  # a subproblem with more solutions is split again
MAX_RESPLIT_SUBPROBLEMS = 32


class Portfolio:
    def __init__(
        self,
        instance: Instance,
        partition: Partition,
        parameters: Any,
        fixed_parameters: Any,
        timeout: float = math.inf,
    ) -> None:
        """Prepare both searches. `timeout` limits the primary's CPU seconds, summed over all parts."""
        start_time = time.process_time()
        self._primary = _PrimarySearch(instance, partition, parameters)
        self.close = weakref.finalize(self, self._primary.enumeration.close)
        self._secondary = _SecondarySearch(instance, fixed_parameters, time.process_time() - start_time)
        self._timeout = timeout

    def count_part(self, part: Part) -> int | None:
        """Return the count of `part`, or None if the primary search times out."""
        enumeration, secondary = self._primary.enumeration, self._secondary

        def can_run_secondary() -> bool:
            return self._compute_remaining_budget() >= secondary.required_budget

        def is_budget_exhausted() -> bool:
            return self._compute_remaining_budget() < 0

        def is_timed_out() -> bool:
            return enumeration.elapsed_seconds >= self._timeout

        secondary.start_part(part)
        try:
            while not enumeration.is_complete:
                if is_timed_out():
                    self.close()
                    return None
                if not can_run_secondary():
                    enumeration.run_time_slice(can_run_secondary, is_timed_out)
                elif (count := secondary.run_time_slice(is_budget_exhausted)) is not None:
                    return count
        except BaseException:
            self.close()
            raise
        return self._primary.get_part_count(part)

    def _compute_remaining_budget(self) -> float:
        """Return the CPU seconds that the secondary search may still use."""
        primary_seconds = self._primary.enumeration.elapsed_seconds
        saved_seconds = self._primary.estimate_seconds_per_solution() * self._secondary.solution_count
        budget = BASE_BUDGET_FRACTION * primary_seconds + PROGRESS_BUDGET_FRACTION * saved_seconds
        return min(budget, MAX_BUDGET_RATIO * primary_seconds) - self._secondary.elapsed_seconds


class _PrimarySearch:
    def __init__(self, instance: Instance, partition: Partition, parameters: Any) -> None:
        model = IntegerModel(instance)
        for clique in find_tight_cliques(instance):
            model.model.add_all_different(list(map(model.get_integer, clique)))
        self._partition = partition
        self._proto_indices = [model.get_integer(variable).index for variable in partition.variables]
        self._part_counts: Counter[tuple[int, ...]] = Counter()
        self._first_solution_seconds: float | None = None
        self.enumeration = Enumeration(model, parameters, self._record_solution)

    def _record_solution(self, callback: Any) -> None:
        if self._first_solution_seconds is None:
            self._first_solution_seconds = self.enumeration.elapsed_seconds
        if self._proto_indices:
            values = map(callback.SolutionIntegerValue, self._proto_indices)
            self._part_counts[self._partition.compute_solution_key(values)] += 1

    def estimate_seconds_per_solution(self) -> float:
        """Return the mean time for each solution after the first, or 0 if there are too few solutions."""
        solution_count = self.enumeration.solution_count
        if self._first_solution_seconds is None or solution_count < MIN_SOLUTIONS_FOR_RATE:
            return 0
        return (self.enumeration.elapsed_seconds - self._first_solution_seconds) / solution_count

    def get_part_count(self, part: Part) -> int:
        assert self.enumeration.is_complete
        if not part:
            return self.enumeration.solution_count
        return self._part_counts[self._partition.compute_part_key(part)]


class _SecondarySearch:
    def __init__(self, instance: Instance, parameters: Any, integer_model_build_seconds: float) -> None:
        self._instance, self._parameters = instance, parameters
        self._model: BooleanModel | None = None
        boolean_count = sum(
            len(instance.domains[variable]) for variable in select_encoded_variables(instance)
        )
        self.required_budget = (
            MIN_SLICE_SECONDS + integer_model_build_seconds + SECONDS_PER_BOOLEAN * boolean_count
        )
        """The minimum budget, in seconds, for starting a time slice."""
        self.solution_count = 0
        """Summed over all parts, including the solutions of an incomplete subproblem."""
        self._completed_count = self._count_before_part = 0
        self._previous_slices_seconds, self._slice_start_time = 0.0, None
        self._part: Part = []
        self._pending: list[Restriction] | None = None

    @property
    def elapsed_seconds(self) -> float:
        if self._slice_start_time is None:
            return self._previous_slices_seconds
        return self._previous_slices_seconds + time.process_time() - self._slice_start_time

    def start_part(self, part: Part) -> None:
        self._part, self._pending, self._count_before_part = part, None, self._completed_count

    def run_time_slice(self, is_budget_exhausted: Callable[[], bool]) -> int | None:
        """Return the count of the current part, or None if `is_budget_exhausted()` becomes true first."""
        self._slice_start_time = time.process_time()
        model = self._model = self._model or BooleanModel(self._instance)
        if self._pending is None:
            self._pending = self._build_initial_subproblems(model)
        self.required_budget = MIN_SLICE_SECONDS
        while self._pending and not is_budget_exhausted():
            if not self._try_next_subproblem(model, self._pending, is_budget_exhausted):
                break
        self._previous_slices_seconds, self._slice_start_time = self.elapsed_seconds, None
        return None if self._pending else self._completed_count - self._count_before_part

    def _build_initial_subproblems(self, model: BooleanModel) -> list[Restriction]:
        if self._part:
            domains = self._instance.domains
            return [{variable: domains[variable][start:stop] for variable, start, stop in self._part}]
        max_count = min(MAX_LOADED_INTEGERS // (len(model.integers) + 1), MAX_SUBPROBLEMS)
        subproblems = model.split_restriction({}, max_count=max_count)
        Random(0).shuffle(subproblems)  # so that solutions, and hence budget, arrive at a uniform rate
        return subproblems

    def _try_next_subproblem(
        self, model: BooleanModel, pending: list[Restriction], is_budget_exhausted: Callable[[], bool]
    ) -> bool:
        """Count or split the last subproblem of `pending`. Return False if its search was aborted."""
        children: list[Restriction] = []

        def should_stop() -> bool:
            self.solution_count = max(self.solution_count, self._completed_count + enumeration.solution_count)
            if enumeration.solution_count > RESPLIT_SOLUTION_COUNT and not children:
                children.extend(model.split_restriction(pending[-1], 1, MAX_RESPLIT_SUBPROBLEMS))
            return len(children) > 1 or is_budget_exhausted()

        with closing(Enumeration(model.restrict_domains(pending[-1]), self._parameters)) as enumeration:
            enumeration.run_time_slice(lambda: False, should_stop)
        if enumeration.is_complete:
            self._completed_count += enumeration.solution_count
            self.solution_count = max(self.solution_count, self._completed_count)
            pending.pop()
        elif len(children) > 1:
            pending[-1:] = children
        else:
            self.required_budget += 2 * enumeration.elapsed_seconds
            return False
        return True
