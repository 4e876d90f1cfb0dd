"""Decide whether an assignment of some variables extends to a solution, by backtracking with backjumping."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf

from ..domains import Domain
from .all_different import AllDifferent
from .expression import Constraint
from .logic import And


class StepLimitExceeded(Exception):
    """The search tried `max_steps` values without reaching a decision."""


class ExtensionSearch:
    def __init__(
        self, domains: Sequence[Domain], constraints: Iterable[Constraint], max_steps: float = inf
    ) -> None:
        """Limit the values that are tried over all calls of `has_extension` to `max_steps`."""
        self._domains, self._remaining_steps = domains, max_steps
        self._constraints = [(member, member.scope) for member in _split_conjunctions(constraints)]
        self._constraints.sort(key=lambda entry: len(entry[1]))
        self._is_contradictory = any(
            not scope and not member.is_satisfied(()) for member, scope in self._constraints
        )
        self._constraints_by_variable: list[list[tuple[Constraint, tuple[int, ...]]]] = [[] for _ in domains]
        for constraint, scope in self._constraints:
            for variable in scope:
                self._constraints_by_variable[variable].append((constraint, scope))
        self._orders: dict[tuple[int, ...], list[int]] = {}

    def has_extension(self, variables: Sequence[int], row: Sequence[int]) -> bool:
        """Return whether a solution assigns `row` to `variables`. Raise StepLimitExceeded."""
        values = dict(zip(variables, row, strict=True))
        if self._is_contradictory or [values[variable] for variable in variables] != list(row):
            return False
        domains = list(self._domains)
        for variable, value in values.items():
            domains[variable] = (value,)
        if any(self._find_conflict(variable, values, domains) for variable in values):
            return False
        order = self._get_variable_order(tuple(values))
        # For each assigned variable: its untried values, and the variables that refuted the tried ones.
        stack: list[tuple[int, Iterator[int], set[int]]] = []
        is_consistent = True
        while not is_consistent or len(stack) < len(order):
            if is_consistent:
                stack.append((order[len(stack)], iter(self._domains[order[len(stack)]]), set()))
            variable, candidates, conflict_set = stack[-1]
            if (value := next(candidates, None)) is None:
                conflict_set.discard(variable)
                while stack and stack[-1][0] not in conflict_set:
                    variable = stack.pop()[0]
                    values.pop(variable, None)
                    domains[variable] = self._domains[variable]
                if not stack:
                    return False
                stack[-1][2].update(conflict_set)
                is_consistent = False
                continue
            self._remaining_steps -= 1
            if self._remaining_steps < 0:
                raise StepLimitExceeded
            values[variable], domains[variable] = value, (value,)
            conflict = self._find_conflict(variable, values, domains)
            conflict_set.update(conflict)
            is_consistent = not conflict
        return True

    def _find_conflict(
        self, variable: int, values: Mapping[int, int], domains: Sequence[Domain]
    ) -> list[int]:
        """Return the assigned variables of a constraint on `variable` that `values` violates, if there is one."""
        for constraint, scope in self._constraints_by_variable[variable]:
            assigned = [member for member in scope if member in values]
            if len(assigned) == len(scope):
                is_violated = not constraint.is_satisfied(values)  # pyright: ignore[reportArgumentType]
            elif isinstance(constraint, AllDifferent):
                bounds = [expression.compute_bounds(domains) for expression in constraint.expressions]
                fixed = [low for low, high in bounds if low == high]
                is_violated = len(set(fixed)) < len(fixed)
            else:
                is_violated = constraint.compute_bounds(domains)[1] == 0
            if is_violated:
                return assigned
        return []

    def _get_variable_order(self, assigned: tuple[int, ...]) -> list[int]:
        """Return the other constrained variables, in breadth-first order from `assigned`."""
        if assigned not in self._orders:
            order, visited = list(assigned), set(assigned)
            for variable in order:
                for _, scope in self._constraints_by_variable[variable]:
                    order += [member for member in scope if member not in visited]
                    visited.update(scope)
            order += [member for _, scope in self._constraints for member in scope]
            self._orders[assigned] = list(dict.fromkeys(order))[len(assigned) :]
        return self._orders[assigned]


def _split_conjunctions(constraints: Iterable[Constraint]) -> Iterator[Constraint]:
    for constraint in constraints:
        if isinstance(constraint, And):
            yield from _split_conjunctions(constraint.children)  # pyright: ignore[reportArgumentType]
        else:
            yield constraint
