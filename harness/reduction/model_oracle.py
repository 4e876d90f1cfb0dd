"""The true answers for a candidate: from its constraints where that suffices, and else from reference solvers."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, takewhile
from typing import TypeGuard

from ...problems import Instance, Solution
from ...problems.objective import add_objective_bound, evaluate_objective, unscale_value
from ...problems.rationals import Rational
from ...solvers.selection import SEARCH_SOLVERS
from ...solvers.specs import SolverSpec
from ..cases.case import create_case
from ..events import ignore_event
from ..isolation.errors import RunError
from ..pool.solver_handle import SolverHandle
from ..questions import Existence, Question
from ..solution_validation.completion import Completer
from ..solution_validation.incremental_checker import IncrementalChecker
from ..solution_validation.oracle import enumerate_by_brute_force, is_brute_force_feasible, iterate_solutions
from ..verification.tolerance import get_optimum_tolerance
from .job import ReductionJob
from .model import Assignment, NamedInstance

MAX_ASSIGNMENTS = 20_000  # brute force takes less than a solver's start
MAX_COMPLETIONS = 64  # for each of the many solutions of a run
PORTABLE_INTEGERS = range(-(10**7), 10**7 + 1)  # every engine has these. Choco's end at 21,474,836.
ENUMERATING_SOLVERS = ("backtracking", "cpsat", "python-constraint")
COUNTING_SOLVERS = ("backtracking", "sweep", "cpsat")


@dataclass(frozen=True)
class ReferencePolicy:
    spec: SolverSpec
    """The solver under test, whose family is no reference."""
    timeout: float
    family_count: int = 1
    """How many families are asked for a count, or whether there is a solution."""


class ModelOracle:
    def __init__(
        self,
        job: ReductionJob,
        named: NamedInstance,
        policy: ReferencePolicy,
        translate_solution: Callable[[Solution], Assignment] | None = None,
    ) -> None:
        """Answer for `named`. `translate_solution` replaces its own names in `to_assignment`."""
        self._job, self._policy, self._translate_solution = job, policy, translate_solution
        self.named, self.instance = named, named.instance.replace_unvalidated(origin=None, source_map=None)
        self.counted_names = named.variable_names[: self.instance.counted]
        self._unoptimised = self.instance.replace_unvalidated(objective=None)
        self.optimum_tolerance = get_optimum_tolerance(policy.spec, self.instance)

    def to_assignment(self, solution: Solution) -> Assignment:
        if self._translate_solution is not None:
            return self._translate_solution(solution)
        return dict(zip(self.named.variable_names, solution, strict=False))

    def find_solution(self, hint: Assignment, better_than: Rational | None = None) -> Solution | None:
        """Return a valid solution, with the values of `hint` if there is such a one.

        Its objective value exceeds `better_than` by more than the tolerance of the solver under test.
        """
        if self.named.is_relaxation:
            return None
        instance, objective = self._unoptimised, self.instance.objective
        if better_than is not None and objective is not None:
            relation, sign = (">", 1) if objective.is_maximised else ("<", -1)
            margin = sign * math.floor(self.optimum_tolerance / objective.scale)
            instance = add_objective_bound(
                self.instance, relation, unscale_value(objective, better_than) + margin
            )
        solution = self._search_solution(self._restrict_witness(instance, hint))
        if hint and not isinstance(solution, tuple):
            solution = self._search_solution(self._restrict_witness(instance, {}))
        return solution if isinstance(solution, tuple) else None

    def list_solutions(self, limit: int) -> Sequence[Solution]:
        """Return up to `limit` valid solutions that differ in their counted values."""
        instance = self._restrict_witness(self._unoptimised, {})
        if self.named.is_relaxation:
            return []
        if is_brute_force_feasible(instance, MAX_ASSIGNMENTS):
            return list(enumerate_by_brute_force(instance).values())[:limit]
        for handle in self._start_references(ENUMERATING_SOLVERS):
            with suppress(RunError):
                solutions = handle.enumerate_solutions(instance, limit, self._policy.timeout)
                return [solution for solution in solutions if self._is_solution(solution)]
        return []

    def count_solutions(self) -> int | None:
        """Return the count, or None if no reference solver gives one or if two disagree."""
        instance = self._unoptimised
        if self.named.is_relaxation or self.named.unbounded_names:
            return None
        if is_brute_force_feasible(instance, MAX_ASSIGNMENTS):
            return len(enumerate_by_brute_force(instance))
        handles = islice(self._start_references(COUNTING_SOLVERS), self._policy.family_count)
        counts = {handle.count_instance(instance, self._policy.timeout).count for handle in handles} - {None}
        return counts.pop() if len(counts) == 1 else None

    def is_invalid(self, assignment: Assignment) -> bool:
        """Return whether it is proved that no solution has the values of `assignment`."""
        names = self.named.variable_names
        for name, domain in zip(names, self.instance.domains, strict=False):
            if name in self.named.unbounded_names and assignment.get(name, 0) not in domain:
                return False
        values = tuple(assignment[name] for name in names if name in assignment)
        if len(values) == len(self.instance.domains):
            return not self._is_solution(values)
        restriction = self._fix_values(self._unoptimised, assignment)
        has_counted_values = all(name in assignment for name in self.counted_names)
        if has_counted_values and not is_brute_force_feasible(restriction, MAX_COMPLETIONS):
            return self._completer(values[: self.instance.counted]).is_impossible
        return self._search_solution(restriction) is Existence.UNSATISFIABLE

    def evaluate_objective(self, assignment: Assignment) -> Rational | None:
        """Return the objective value of a solution that has the values of `assignment`, or None if none is found."""
        solution = self._search_solution(self._fix_values(self._unoptimised, assignment))
        return evaluate_objective(self.instance, solution) if isinstance(solution, tuple) else None

    def list_violated_variables(self, assignment: Assignment) -> set[str]:
        """Return the variables of the constraints that `assignment` decides and violates."""
        names = self.named.variable_names
        values = [assignment[name] for name in takewhile(assignment.__contains__, names)]
        violated = self.instance.find_violated_constraints(values)
        return {names[variable] for constraint in violated for variable in constraint.scope}

    @cached_property
    def _checker(self) -> IncrementalChecker:
        return IncrementalChecker(self._unoptimised)

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self._unoptimised, self._policy.timeout, ignore_event)

    def _is_solution(self, solution: Solution | str) -> TypeGuard[Solution]:
        if isinstance(solution, str) or len(solution) != len(self.instance.domains):
            return False
        return self._checker.check_assignment(solution) is not None

    def _fix_values(self, instance: Instance, assignment: Assignment) -> Instance:
        names = enumerate(self.named.variable_names)
        return instance.restrict_domains(
            {index: [assignment[name]] for index, name in names if name in assignment}
        )

    def _restrict_witness(self, instance: Instance, hint: Assignment) -> Instance:
        """Fix the values of `hint`, and restrict the other unbounded variables to values that every engine has."""
        names, free_names = enumerate(self.named.variable_names), set(self.named.unbounded_names) - set(hint)
        return self._fix_values(instance, hint).restrict_domains(
            {index: PORTABLE_INTEGERS for index, name in names if name in free_names}
        )

    def _search_solution(self, instance: Instance) -> Solution | Existence | None:
        """Return a valid solution, or UNSATISFIABLE, or None if that is undecided."""
        if is_brute_force_feasible(instance, MAX_ASSIGNMENTS):
            return next(iterate_solutions(instance), Existence.UNSATISFIABLE)
        case, refutation_count = replace(create_case(instance), question=Question.EXISTS), 0
        for handle in islice(self._start_references(SEARCH_SOLVERS), self._policy.family_count):
            run = handle.solve_case(case, self._policy.timeout)
            if run.solution is not None:
                return run.solution
            refutation_count += run.answer is Existence.UNSATISFIABLE
        return Existence.UNSATISFIABLE if refutation_count else None

    def _start_references(self, names: Sequence[str]) -> Iterator[SolverHandle]:
        built_in, references = self._policy.spec.built_in, self._job.reference_pool.references
        for name in names:
            if handle := references.start_first_available([name], [built_in.family] if built_in else []):
                yield handle
