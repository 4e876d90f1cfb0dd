"""Validate and compare enumerated solutions. Equal counts can hide a duplicate and an omission."""

from collections.abc import Iterable

from ...problems import Instance, Solution
from ..results import Witness, WitnessKind
from .completion import Completer
from .incremental_checker import IncrementalChecker
from .oracle import enumerate_by_brute_force, is_brute_force_feasible

MAX_SOLUTIONS = 20_000
MAX_VALUES = 2_000_000


def get_solution_limit(instance: Instance) -> int:
    """Return how many solutions of `instance` are compared one by one."""
    return min(MAX_SOLUTIONS, MAX_VALUES // max(len(instance.domains), 1))


class SolutionSet:
    """The solutions of one instance that any solver has yielded, and that satisfy the constraints."""

    def __init__(self, instance: Instance, completer: Completer | None = None) -> None:
        """Create an empty set. With a `completer`, a solution may omit its auxiliary variables."""
        self.instance, self._completer = instance, completer
        self.validated: dict[Solution, Solution] = {}
        """By its counted values, which identify a solution."""
        self._checker = IncrementalChecker(instance) if completer is None else completer.solution_checker

    def try_add_all_solutions(self) -> bool:
        """Add every solution by brute force, and return whether the instance is small enough for that."""
        if not is_brute_force_feasible(self.instance):
            return False
        self.validated = enumerate_by_brute_force(self.instance) | self.validated
        return True

    def add_solutions(self, solutions: Iterable[Solution | str]) -> Witness | None:
        """Add one solver's `solutions`, and return a witness for the first that is invalid or repeated."""
        visited: dict[Solution, Solution] = {}
        first_witness, counted = None, self.instance.counted
        for solution in solutions:
            if isinstance(solution, str):
                explanation = f"the solver yields {solution}, which is not a sequence of integers"
                witness = Witness(WitnessKind.INVALID, explanation)
            elif not self._try_add_solution(solution):
                witness = Witness(
                    WitnessKind.INVALID, "the solver yields this, which is not a solution", solution
                )
            elif (key := solution[:counted]) in visited:
                suffix = "" if visited[key] == solution else ", with other values for the helpers"
                explanation = f"the solver yields this solution more than once{suffix}"
                witness = Witness(WitnessKind.DUPLICATE, explanation, solution)
            else:
                visited[key] = solution
                continue
            first_witness = first_witness or witness
        return first_witness

    def find_missing_solution(self, solutions: Iterable[Solution | str]) -> Witness | None:
        """Return a witness for a validated solution that the complete enumeration `solutions` lacks."""
        missing = self.validated.keys() - {solution[: self.instance.counted] for solution in solutions}
        if not missing:
            return None
        return Witness(
            WitnessKind.MISSING, "the solver never yields this solution", self.validated[min(missing)]
        )

    def _try_add_solution(self, solution: Solution) -> bool:
        """Return False if `solution` is invalid. One that cannot be completed in time is accepted, but not added."""
        counted, variable_count = self.instance.counted, len(self.instance.domains)
        key = solution[:counted]
        if self.validated.get(key) == solution:
            return True
        if self._completer is not None and len(solution) == counted < variable_count:
            if key in self.validated:
                return True
            completed, is_invalid = self._completer(solution)
        else:
            completed = self._checker.check_assignment(solution) if len(solution) == variable_count else None
            is_invalid = completed is None
        if completed is not None:
            self.validated[key] = completed
        return not is_invalid
