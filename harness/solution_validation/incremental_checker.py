"""Check a sequence of similar assignments, evaluating only the constraints on the variables that changed."""

from collections.abc import Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import compress, count
from operator import ne

from ...problems import Constraint, Instance, Solution
from ...problems.lowering.functional_dependencies import build_equation
from ...problems.nodes.expression import Undefined


class IncrementalChecker:
    def __init__(self, instance: Instance, definitions: Sequence[tuple[int, Constraint]] = ()) -> None:
        """Check the constraints of `instance`, and compute each variable in `definitions` from its equation.

        `definitions` are (variable, constraint) pairs in topological order.
        """
        self._domains = instance.domains
        self._equations = [build_equation(*definition) for definition in definitions]
        defining_ids = {id(constraint) for _, constraint in definitions}
        self._constraints = [
            *(constraint for _, constraint in definitions),
            *(constraint for constraint in instance.constraints if id(constraint) not in defining_ids),
        ]
        self._last_valid: Solution | None = None

    def check_assignment(self, leading_values: Sequence[int]) -> Solution | None:
        """Return `leading_values` extended to a solution, or None if a domain or a constraint is violated.

        A remaining variable that has no definition takes its minimum.
        """
        domains, previous = self._domains, self._last_valid
        if previous is None:
            if not all(domains):
                return None
            values = [*leading_values, *(domain[0] for domain in domains[len(leading_values) :])]
            changed_variables = range(len(leading_values))
        else:
            values = [*leading_values, *previous[len(leading_values) :]]
            changed_variables = list(compress(count(), map(ne, leading_values, previous)))
        if not all(values[variable] in domains[variable] for variable in changed_variables):
            return None
        if previous is None:
            affected = set(range(len(self._constraints)))
        else:
            affected = set().union(*map(self._constraint_indices.__getitem__, changed_variables))
        if not self._solve_equations(values, affected):
            return None
        constraints, equation_count = self._constraints, len(self._equations)
        if not all(constraints[index].is_satisfied(values) for index in affected if index >= equation_count):
            return None
        self._last_valid = tuple(values)
        return self._last_valid

    def _solve_equations(self, values: list[int], affected: set[int]) -> bool:
        """Update `values` to satisfy the `affected` equations, and add the constraints on each changed variable.

        Return False if an equation has no solution in the domain of its variable.
        """
        equations, equation_count = self._equations, len(self._equations)
        pending = sorted(index for index in affected if index < equation_count)
        while pending:
            variable, coefficient, expression = equations[heappop(pending)]
            try:
                residual = expression.compute_value(values)
            except Undefined:
                return False
            if not residual:
                continue
            values[variable] -= residual // coefficient
            if residual % coefficient or values[variable] not in self._domains[variable]:
                return False
            if self._last_valid is None:  # every constraint is affected already
                continue
            for index in self._constraint_indices[variable]:
                if index not in affected:
                    affected.add(index)
                    if index < equation_count:
                        heappush(pending, index)
        return True

    @cached_property
    def _constraint_indices(self) -> list[list[int]]:
        """For each variable, the indices of the constraints on it."""
        indices: list[list[int]] = [[] for _ in self._domains]
        for index, constraint in enumerate(self._constraints):
            for variable in constraint.scope:
                indices[variable].append(index)
        return indices
