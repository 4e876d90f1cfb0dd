"""A mutable factor graph of variables and constraints."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from math import prod
from operator import mul

from .constraints import Constraint, UnsatisfiableError


class FactorGraph:
    """A weighted, projected counting problem.

    Its count is `factor` times a sum over those assignments of the other variables that `hidden_variables` can
    extend to a solution. Each assignment adds the product of the weights of its values.
    """

    def __init__(self) -> None:
        self.factor = 1
        self.labels: dict[int, Sequence[int | None]] = {}
        """Maps each variable to the model's value at each value index."""
        self.domain_sizes: dict[int, int] = {}
        self.weights: dict[int, Sequence[int]] = {}
        """The weight of each value, only for variables that have a weight other than 1."""
        self.hidden_variables: set[int] = set()
        # Dicts serve as ordered sets, so that every run is deterministic.
        self.incident_constraints: dict[int, dict[Constraint, None]] = {}
        self.constraints: dict[Constraint, None] = {}
        self.dirty_constraints: dict[Constraint, None] = {}

    def declare_variable(self, variable: int, labels: Sequence[int | None]) -> None:
        self.labels[variable], self.domain_sizes[variable] = labels, len(labels)
        self.incident_constraints.setdefault(variable, {})

    def add_constraint(self, constraint: Constraint) -> None:
        self.constraints[constraint] = self.dirty_constraints[constraint] = None
        for variable in constraint.scope:
            self.incident_constraints[variable][constraint] = None

    def remove_constraint(self, constraint: Constraint) -> None:
        del self.constraints[constraint]
        for variable in constraint.scope:
            self.incident_constraints[variable].pop(constraint, None)

    def remove_variable(self, variable: int) -> None:
        """Remove `variable`, which must be in no constraint."""
        del self.labels[variable], self.domain_sizes[variable], self.incident_constraints[variable]
        self.weights.pop(variable, None)
        self.hidden_variables.discard(variable)

    def restrict_domain(self, variable: int, values: Sequence[int]) -> None:
        """Restrict `variable` to `values`, and reindex them. Raise UnsatisfiableError if there are none."""
        if not values:
            raise UnsatisfiableError
        if len(values) < self.domain_sizes[variable]:
            self._replace_in_constraints(variable, variable, values)
            self.declare_variable(variable, [self.labels[variable][index] for index in values])
            if variable in self.weights:
                self.weights[variable] = [self.weights[variable][index] for index in values]

    def substitute_variable(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        """Eliminate `old_variable`, which has the value value_map[a] whenever `new_variable` has the value a."""
        self._replace_in_constraints(old_variable, new_variable, value_map)
        self.incident_constraints[new_variable].update(self.incident_constraints[old_variable])
        if old_variable in self.weights:
            self.multiply_weights(new_variable, [self.weights[old_variable][index] for index in value_map])
        self.remove_variable(old_variable)

    def get_weights(self, variable: int) -> Sequence[int]:
        return self.weights.get(variable) or [1] * self.domain_sizes[variable]

    def multiply_weights(self, variable: int, weights: Sequence[int]) -> None:
        self.weights[variable] = list(map(mul, self.get_weights(variable), weights))

    def count_assignments(self, variables: Iterable[int]) -> int:
        return prod(map(self.domain_sizes.__getitem__, variables))

    def copy(self) -> FactorGraph:
        return deepcopy(self)

    def iterate_components(self) -> Iterator[FactorGraph]:
        """Yield the connected components. They share this graph's constraints, and none includes its `factor`."""
        visited: set[int] = set()
        for start in self.domain_sizes:
            if start not in visited:
                constraints, members = {}, [start]
                visited.add(start)
                for variable in members:
                    for constraint in self.incident_constraints[variable]:
                        if constraint not in constraints:
                            constraints[constraint] = None
                            members += [other for other in constraint.scope if other not in visited]
                            visited.update(constraint.scope)
                yield self._build_subgraph(sorted(members), constraints)

    def _build_subgraph(self, variables: list[int], constraints: dict[Constraint, None]) -> FactorGraph:
        subgraph = FactorGraph()
        subgraph.constraints = constraints
        subgraph.hidden_variables = self.hidden_variables.intersection(variables)
        subgraph.labels = {variable: self.labels[variable] for variable in variables}
        subgraph.domain_sizes = {variable: self.domain_sizes[variable] for variable in variables}
        subgraph.incident_constraints = {
            variable: self.incident_constraints[variable] for variable in variables
        }
        subgraph.weights = {
            variable: self.weights[variable] for variable in variables if variable in self.weights
        }
        return subgraph

    def _replace_in_constraints(self, old_variable: int, new_variable: int, value_map: Sequence[int]) -> None:
        for constraint in self.incident_constraints[old_variable]:
            if old_variable in constraint.scope:
                constraint.replace_variable(old_variable, new_variable, value_map)
                self.dirty_constraints[constraint] = None
