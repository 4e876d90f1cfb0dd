"""The model for satisfaction and optimisation, as close as possible to a hand-written CP-SAT model.

Lowering defines an auxiliary variable for each nested node. This model creates one only when a constraint uses it,
and turns a clause with a reified comparison into that comparison with enforcement literals.
"""

from collections.abc import Sequence
from typing import Any

from ....problems import (
    And,
    Compare,
    Constraint,
    Cumulative,
    Define,
    Expression,
    IfThenElse,
    In,
    Instance,
    Linear,
    Or,
)
from ....problems.lowering import as_linear, as_linears
from .integer_model import IntegerModel


class SearchModel(IntegerModel):
    def __init__(self, flat_instance: Instance, original_count: int) -> None:
        """Build the model of `flat_instance`. Lowering added the variables from index `original_count` on."""
        self._original_count = original_count
        self._definitions = {
            auxiliary: constraint
            for constraint in flat_instance.constraints
            if isinstance(constraint, Define)
            and (auxiliary := _find_lazy_variable(constraint, flat_instance, original_count)) is not None
        }
        self._lazy_definition_ids = {id(definition) for definition in self._definitions.values()}
        self._pending_definitions: list[Define] = []
        super().__init__(flat_instance)
        if flat_instance.objective is not None:
            set_objective = (
                self.model.maximize if flat_instance.objective.is_maximised else self.model.minimize
            )
            set_objective(self._build_linear_expression(flat_instance.objective.expression))

    def declare_variables(self) -> None:
        for variable in range(self._original_count):
            self.get_integer(variable)

    def get_integer(self, variable: int) -> Any:
        if variable not in self.integers and variable in self._definitions:
            self._pending_definitions.append(self._definitions[variable])
        return super().get_integer(variable)

    def get_output_expressions(self) -> list[Any]:
        return [self.integers[variable] for variable in range(self._original_count)]

    def add_constraint(self, constraint: Constraint) -> None:
        if isinstance(constraint, Or):
            self._add_clause(as_linears(constraint.operands), [])
        elif isinstance(constraint, Cumulative):
            self._add_cumulative(constraint)
        elif id(constraint) not in self._lazy_definition_ids:
            super().add_constraint(constraint)
        while self._pending_definitions:
            super().add_constraint(self._pending_definitions.pop())

    def _add_clause(self, literals: Sequence[Linear], enforcement_literals: Sequence[Linear]) -> None:
        """Require one of `literals` to be true if all of `enforcement_literals` are."""
        reified_indices = [
            index for index, literal in enumerate(literals) if self._get_defining_node(literal) is not None
        ]
        if not reified_indices:
            self._set_enforcement(
                self.model.add_bool_or(self._build_literals(literals)), enforcement_literals
            )
            return
        enforcement_literals = list(enforcement_literals)
        for index, literal in enumerate(literals):
            if index != reified_indices[-1]:
                negated = self._get_defining_node(1 - literal)
                enforcement_literals += (
                    as_linears(negated.operands) if isinstance(negated, And) else [1 - literal]
                )
        match self._get_defining_node(literal := literals[reified_indices[-1]]):
            case And(operands):
                for operand in as_linears(operands):
                    self._add_clause([operand], enforcement_literals)
            case Or(operands):
                self._add_clause(as_linears(operands), enforcement_literals)
            case Compare() as comparison:
                self._set_enforcement(self._add_comparison(comparison), enforcement_literals)
            case In(expression, values):
                self._set_enforcement(self._add_membership(expression, values), enforcement_literals)
            case _:
                self._set_enforcement(
                    self.model.add_bool_or(self._build_literals([literal])), enforcement_literals
                )

    def _set_enforcement(self, constraint: Any, enforcement_literals: Sequence[Linear]) -> None:
        if enforcement_literals:
            constraint.only_enforce_if(self._build_literals(enforcement_literals))

    def _add_cumulative(self, constraint: Cumulative) -> None:
        """Add `constraint`. A task whose duration is 0 unless a literal is true becomes an optional interval."""
        intervals, demands = [], []
        for start, duration, demand in zip(
            constraint.starts, constraint.durations, constraint.demands, strict=True
        ):
            presence, size = self._split_presence(duration)
            demand_presence, amount = self._split_presence(demand)
            has_same_presence = (
                presence is not None
                and demand_presence is not None
                and presence.key() == demand_presence.key()
            )
            intervals.append(self._build_interval(start, size, presence))
            demands.append(amount if has_same_presence else demand)
        self.model.add_cumulative(
            intervals, self._build_affines(demands), self._build_affine(constraint.capacity)
        )

    def _split_presence(self, amount: Expression) -> tuple[Expression | None, Expression]:
        """Return (literal, value) if `amount` is `value if literal else 0`, otherwise (None, `amount`)."""
        match self._get_defining_node(as_linear(amount)):
            case IfThenElse(condition, then, Linear((), 0)) if (
                then.compute_bounds(self.instance.domains)[0] >= 0
            ):
                return condition, then
        return None, amount

    def _get_defining_node(self, expression: Linear) -> Expression | None:
        """Return the node that defines `expression`, if `expression` is a lazily created auxiliary variable."""
        definition = None if expression.variable is None else self._definitions.get(expression.variable)
        return None if definition is None else definition.node


def _find_lazy_variable(definition: Define, flat_instance: Instance, original_count: int) -> int | None:
    """Return the auxiliary variable of `definition`, or None if it is original or its domain constrains the node."""
    auxiliary = as_linear(definition.result).variable
    if auxiliary is None or auxiliary < original_count:
        return None
    low, high = definition.node.compute_bounds(flat_instance.domains)
    domain = flat_instance.domains[auxiliary]
    covers_bounds = domain[0] <= low and high <= domain[-1] and len(domain) == domain[-1] - domain[0] + 1
    return auxiliary if covers_bounds else None
