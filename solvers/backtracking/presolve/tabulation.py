"""Replace small constraints and functions by tables, which propagate more.

`tabulate_constraints` rewrites an instance before it is counted. `tabulate_function` runs during translation.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ....problems import Constraint, Define, Expression, Instance, Solution, Table, nodes
from ....problems.domains import Domain
from ....problems.instance import CUSTOM
from ....problems.lowering.functional_dependencies import find_partial_definitions
from ...runtime.context import iterate_cancellable
from ..propagators.table import TableConstraint
from .bitsets import get_value_range
from .views import AffineView, LinearSum

MAX_BASE_ASSIGNMENTS = 5000
MAX_CONE_DEFINITIONS = 200  # per constraint
MAX_DISTINCT_TABLES = 100  # each needs a separate search


MAX_FUNCTION_ASSIGNMENTS = 4096
MAX_FUNCTION_ARITY = 3


def tabulate_constraints(
    instance: Instance, enumerate_solutions: Callable[[Instance], Iterable[Solution]]
) -> Instance:
    """Replace constraints on auxiliary variables by tables on the few variables that define those.

    A model often states one relation, such as a knight's move, through many definitions. Auxiliary variables that
    become unused are dropped, so the result has the same count as `instance` but not the same solutions.
    """
    cones = _DependencyCones(instance)
    if not cones.definitions:
        return instance
    definition_ids = {id(constraint) for constraint in cones.definitions.values()}
    retained: list[Constraint] = []
    by_scope: defaultdict[frozenset[int], list[Constraint]] = defaultdict(list)
    for constraint in iterate_cancellable(instance.constraints, 100):
        if id(constraint) not in definition_ids:
            if base := cones.find_base(constraint.scope):
                by_scope[base].append(constraint)
            else:
                retained.append(constraint)
    tables: dict[Any, tuple[frozenset[Solution], bool]] = {}
    tabulated_auxiliaries: set[int] = set()
    for base, constraints in iterate_cancellable(by_scope.items()):
        auxiliaries = cones.find_auxiliary_variables(constraints)
        should_tabulate = (
            len(base) > 1
            and len(auxiliaries) <= MAX_CONE_DEFINITIONS
            and not all(map(cones.is_trivial_definition, auxiliaries))
        )
        subproblem = (
            cones.build_subproblem(sorted(base), auxiliaries, constraints) if should_tabulate else None
        )
        key = subproblem and (
            subproblem.domains,
            subproblem.helpers,
            *(constraint.key() for constraint in subproblem.constraints),
        )
        if subproblem is None or (key not in tables and len(tables) == MAX_DISTINCT_TABLES):
            retained += constraints
            continue
        if key not in tables:
            allowed = frozenset(solution[: len(base)] for solution in enumerate_solutions(subproblem))
            forbidden = frozenset(product(*subproblem.domains[: len(base)])) - allowed
            tables[key] = (allowed, True) if len(allowed) <= len(forbidden) else (forbidden, False)
        retained.append(Table.create_unvalidated(sorted(base), *tables[key]))
        tabulated_auxiliaries.update(auxiliaries)
    if not tabulated_auxiliaries:
        return instance
    # A definition may also restrict its inputs. The tables include the restrictions of tabulated definitions.
    other_definitions = [
        definition
        for auxiliary, definition in cones.definitions.items()
        if auxiliary not in tabulated_auxiliaries
    ]
    needed = tabulated_auxiliaries.intersection(
        cones.find_auxiliary_variables([*retained, *other_definitions])
    )
    domains = [
        (0,) if variable in tabulated_auxiliaries and variable not in needed else domain
        for variable, domain in enumerate(instance.domains)
    ]
    constraints = (
        *retained,
        *other_definitions,
        *(cones.definitions[auxiliary] for auxiliary in sorted(needed)),
    )
    return instance.replace_unvalidated(domains=tuple(domains), constraints=constraints)


class _DependencyCones:
    """The *base* of an auxiliary variable is the undefined variables that it depends on, if few assignments exist."""

    def __init__(self, instance: Instance) -> None:
        self.domains, self.definitions = instance.domains, dict(find_partial_definitions(instance))
        self._definition_indices = {auxiliary: index for index, auxiliary in enumerate(self.definitions)}
        self._bases: dict[int, frozenset[int] | None] = {}
        self._sources = {
            auxiliary: set(constraint.scope) - {auxiliary}
            for auxiliary, constraint in self.definitions.items()
        }
        for auxiliary, sources in iterate_cancellable(self._sources.items(), 100):
            self._bases[auxiliary] = self.find_base(sources)

    def find_base(self, variables: Iterable[int]) -> frozenset[int] | None:
        base: set[int] = set()
        for variable in variables:
            if (variable_base := self._bases.get(variable, (variable,))) is None:
                return None
            base.update(variable_base)
        return (
            frozenset(base)
            if prod(len(self.domains[variable]) for variable in base) <= MAX_BASE_ASSIGNMENTS
            else None
        )

    def find_auxiliary_variables(self, constraints: Iterable[Constraint]) -> list[int]:
        visited = set[int]()
        pending = [variable for constraint in constraints for variable in constraint.scope]
        while pending:
            if (variable := pending.pop()) in self.definitions and variable not in visited:
                visited.add(variable)
                pending += self._sources[variable]
        return sorted(visited, key=self._definition_indices.__getitem__)

    def is_trivial_definition(self, auxiliary: int) -> bool:
        """Test whether `auxiliary` is a copy or a literal of one variable, which adds no search cost."""
        definition = self.definitions[auxiliary]
        is_cheap = isinstance(definition.node, Constraint) if isinstance(definition, Define) else True
        return is_cheap and len(self._sources[auxiliary]) <= 1

    def build_subproblem(
        self, base: list[int], auxiliaries: list[int], constraints: list[Constraint]
    ) -> Instance:
        new_indices = {variable: index for index, variable in enumerate([*base, *auxiliaries])}
        cone_constraints = *(self.definitions[auxiliary] for auxiliary in auxiliaries), *constraints
        return Instance(CUSTOM, 0, ()).replace_unvalidated(
            domains=tuple(self.domains[variable] for variable in new_indices),
            constraints=tuple(constraint.remap_variables(new_indices) for constraint in cone_constraints),
            helpers=len(auxiliaries),
        )


def tabulate_function(
    result: AffineView, node: Expression, operands: list[LinearSum], domains: Sequence[Domain]
) -> TableConstraint | None:
    """Return a table for `result` == `node`(`operands`), or None if it would be too large.

    A table propagates holes in domains, which bounds propagation ignores.
    """
    scope = sorted({variable for operand in operands for variable in operand.scope})
    max_size = max(MAX_FUNCTION_ASSIGNMENTS, len(operands))
    if not 0 < len(scope) <= MAX_FUNCTION_ARITY:
        return None
    if prod(len(get_value_range(domains[variable])) for variable in scope) > max_size:
        return None
    if len(get_value_range(domains[result.variable])) > max_size:
        return None
    if isinstance(node, nodes.Element):
        *items, index = operands
        if any(item.scope for item in items):
            return None
        positions = index.evaluate_grid(scope, domains).clip(0, len(items) - 1)  # only holes are out of range
        results = np.array([item.constant for item in items])[positions]
    else:
        grids = [operand.evaluate_grid(scope, domains) for operand in operands]
        extreme = np.maximum if isinstance(node, nodes.Max) else np.minimum
        results = extreme.reduce(grids) if isinstance(node, nodes.Max | nodes.Min) else node.evaluate(*grids)
    columns = [
        *(AffineView(variable).linear_sum.evaluate_grid(scope, domains) for variable in scope),
        results,
    ]
    rows = np.stack(columns, -1).reshape(-1, len(columns))
    return TableConstraint.build([*map(AffineView, scope), result], rows, True, domains)
