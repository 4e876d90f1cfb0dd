"""An assignment that knows which constraints it violates, and re-evaluates only those on the variables that change."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from heapq import heappop, heappush
from typing import NamedTuple

from ...problems import Solution
from ...problems.lowering.functional_dependencies import build_equation
from .relaxable_model import RelaxableModel


class Change(NamedTuple):
    """What `TrackedAssignment.undo_change` needs to restore the state before an update."""

    previous_values: dict[int, int]
    previous_violations: set[int]


class TrackedAssignment:
    def __init__(self, model: RelaxableModel, groups: Collection[int], values: Mapping[int, int]) -> None:
        """Track the hard constraints and the `groups` of `model`. A variable outside `values` takes its minimum."""
        instance, indices = model.instance, set(model.list_constraint_indices(groups))
        self._model, self._constraints = model, instance.constraints
        self.values = list(complete_assignment(model, values))
        self.cost = 0
        """The total size of the constraints that updates have evaluated."""
        variables = model.collect_variables(indices)
        definitions = [entry for entry in model.definitions.items() if entry[0] in variables]
        self._equations = [
            build_equation(variable, self._constraints[index]) for variable, index in definitions
        ]
        self._equation_ranks: defaultdict[int, list[int]] = defaultdict(list)
        """For each variable, the positions in `_equations` of the definitions that have it as an operand."""
        for rank, (variable, index) in enumerate(definitions):
            for operand in model.scopes[index]:
                if operand != variable:
                    self._equation_ranks[operand].append(rank)
        self._watchers: defaultdict[int, list[int]] = defaultdict(list)
        for index in indices:
            for variable in model.scopes[index]:
                self._watchers[variable].append(index)
        self.violations = {
            index for index in indices if not self._constraints[index].is_satisfied(self.values)
        }

    def discard_constraints(self, indices: Collection[int]) -> None:
        """Stop tracking the constraints at `indices`."""
        self.violations = self.violations.difference(indices)
        for variable in {variable for index in indices for variable in self._model.scopes[index]}:
            self._watchers[variable] = [index for index in self._watchers[variable] if index not in indices]

    def update_values(self, new_values: Mapping[int, int]) -> Change:
        """Assign `new_values`, except to the defined variables, which are computed."""
        values, definitions, scopes = self.values, self._model.definitions, self._model.scopes
        previous_values = {
            variable: values[variable]
            for variable, value in new_values.items()
            if value != values[variable] and variable not in definitions
        }
        for variable in previous_values:
            values[variable] = new_values[variable]
        queued = {rank for variable in previous_values for rank in self._equation_ranks[variable]}
        pending = sorted(queued)
        while pending:
            variable, coefficient, expression = self._equations[heappop(pending)]
            self.cost += len(scopes[definitions[variable]])
            if residual := expression.compute_value(values):
                previous_values[variable] = values[variable]
                values[variable] -= residual * coefficient
                for user_rank in self._equation_ranks[variable]:
                    if user_rank not in queued:
                        queued.add(user_rank)
                        heappush(pending, user_rank)
        affected = set().union(*map(self._watchers.__getitem__, previous_values))
        self.cost += 1 + sum(len(scopes[index]) for index in affected)
        change = Change(previous_values, self.violations)
        self.violations = (self.violations - affected) | {
            index for index in affected if not self._constraints[index].is_satisfied(values)
        }
        return change

    def undo_change(self, change: Change) -> None:
        """Undo `change`, which is the last one that has not been undone."""
        for variable, value in change.previous_values.items():
            self.values[variable] = value
        self.violations = change.previous_violations


def complete_assignment(model: RelaxableModel, values: Mapping[int, int]) -> Solution:
    """Extend `values` to all variables of `model`: compute the defined ones, and give any other its minimum."""
    instance = model.instance
    solution = [values.get(variable, domain[0]) for variable, domain in enumerate(instance.domains)]
    for variable, index in model.definitions.items():
        _, coefficient, expression = build_equation(variable, instance.constraints[index])
        solution[variable] -= expression.compute_value(solution) * coefficient
    return tuple(solution)
