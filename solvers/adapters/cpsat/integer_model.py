"""The integer model: one integer variable for each variable of the instance, and CP-SAT's native constraints.

Every auxiliary variable added here must be functionally determined, or a solution would be counted several times.
"""

from collections.abc import Iterable, Sequence
from typing import Any, assert_never

from ortools.sat.python import cp_model

from ....problems import (
    Abs,
    AllDifferent,
    And,
    Circuit,
    Compare,
    Constraint,
    Cumulative,
    Define,
    Element,
    Expression,
    IfThenElse,
    In,
    Instance,
    Inverse,
    Max,
    Min,
    NoOverlap,
    Or,
    Packing,
    Product,
    Quotient,
    Regular,
    Remainder,
    Table,
    Tours,
    Xor,
)
from ....problems.domains import (
    Domain,
    build_interval_domain,
    compute_complement,
    compute_intersection,
    get_domain_runs,
)
from ....problems.lowering import as_basic_constraint, as_linear
from ....problems.nodes.expression import to_expression

NATIVE = (
    *(Abs, Element, IfThenElse, Max, Min, Product, Quotient, Remainder),
    *(Circuit, Cumulative, Inverse, NoOverlap, Or, Packing, Regular, Tours, Xor),
)
REIFIED = (And, Compare, In, Or)


class IntegerModel:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.model: Any = cp_model.CpModel()
        self.integers: dict[int, Any] = {}
        self.declare_variables()
        for constraint in instance.constraints:
            self.add_constraint(constraint)

    def declare_variables(self) -> None:
        for variable in range(len(self.instance.domains)):
            self.get_integer(variable)

    def get_integer(self, variable: int) -> Any:
        """Return the CP-SAT variable for `variable`, and create it on first use."""
        if variable not in self.integers:
            self.integers[variable] = self._create_variable(self.instance.domains[variable])
        return self.integers[variable]

    def get_output_expressions(self) -> list[Any]:
        """Return a CP-SAT expression for the value of each variable."""
        return [self.integers[variable] for variable in range(len(self.instance.domains))]

    def add_constraint(self, constraint: Constraint) -> None:
        model = self.model
        match constraint:
            case Define(result, node):
                self._add_definition(self._build_linear_expression(result), node)
            case Or(operands):
                model.add_bool_or(self._build_literals(operands))
            case Xor(operands):
                model.add_bool_xor(self._build_literals(operands))
            case Regular(items, transitions, start, accepting):
                model.add_automaton(self._build_affines(items), start, list(accepting), transitions)
            case Circuit(successors):
                self._add_circuit(successors)
            case Tours(_, _, is_arc_selected, has_depot):
                arcs = zip(constraint.arcs(), self._build_literals(is_arc_selected), strict=True)
                add_tours = model.add_multiple_circuit if has_depot else model.add_circuit
                add_tours([(*endpoints, literal) for endpoints, literal in arcs])
            case Packing():
                self._add_packing(constraint)
            case Inverse(forward, backward):
                model.add_inverse(
                    *([self._convert_to_variable(item) for item in side] for side in (forward, backward))
                )
            case NoOverlap(starts, durations):
                model.add_no_overlap(self._build_intervals(starts, durations))
            case Cumulative(starts, durations, demands, capacity):
                model.add_cumulative(
                    self._build_intervals(starts, durations),
                    self._build_affines(demands),
                    self._build_affine(capacity),
                )
            case _:
                self._add_basic_constraint(constraint)

    def _add_basic_constraint(self, constraint: Constraint) -> None:
        match as_basic_constraint(constraint):
            case AllDifferent(expressions):
                self.model.add_all_different(self._build_affines(expressions))
            case Compare() as comparison:
                self._add_comparison(comparison)
            case Table((), rows, allowed):
                self.model.add(bool(rows) == allowed)
            case Table(scope, rows, allowed):
                add_table = (
                    self.model.add_allowed_assignments if allowed else self.model.add_forbidden_assignments
                )
                add_table([self.get_integer(variable) for variable in scope], sorted(rows))
            case unknown:
                assert_never(unknown)

    def _add_comparison(self, comparison: Compare) -> Any:
        total, relation = self._build_linear_expression(comparison.expression), comparison.relation
        if relation == "==":
            return self.model.add(total == 0)
        return self.model.add(total != 0 if relation == "!=" else total <= 0)

    def _add_membership(self, expression: Expression, values: Domain) -> Any:
        feasible_values = compute_intersection(
            values, build_interval_domain(*expression.compute_bounds(self.instance.domains))
        )
        return self.model.add_linear_expression_in_domain(
            self._build_linear_expression(expression), _build_domain(feasible_values)
        )

    def _add_definition(self, result: Any, node: Expression) -> None:
        model = self.model
        match node:
            case Abs(operand):
                model.add_abs_equality(result, self._build_linear_expression(operand))
            case Min(items):
                model.add_min_equality(result, list(map(self._build_linear_expression, items)))
            case Max(items):
                model.add_max_equality(result, list(map(self._build_linear_expression, items)))
            case Product(left, right):
                model.add_multiplication_equality(result, self._build_affines([left, right]))
            case Quotient(dividend, divisor):
                nonzero_values = compute_complement((0,), *divisor.compute_bounds(self.instance.domains))
                model.add_division_equality(
                    result, self._build_affine(dividend), self._convert_to_variable(divisor, nonzero_values)
                )
            case Remainder(dividend, divisor):
                low, high = divisor.compute_bounds(self.instance.domains)
                # CP-SAT requires a positive modulus.
                modulus = self._create_variable(build_interval_domain(max(low, -high, 1), max(-low, high, 1)))
                model.add_abs_equality(modulus, self._build_linear_expression(divisor))
                model.add_modulo_equality(result, self._build_affine(dividend), modulus)
            case Element(items, index):
                model.add_element(self._convert_to_variable(index), self._build_affines(items), result)
            case IfThenElse(condition, then, otherwise):
                (literal,) = self._build_literals([condition])
                model.add(result == self._build_linear_expression(then)).only_enforce_if(literal)
                model.add(result == self._build_linear_expression(otherwise)).only_enforce_if(~literal)
            case And(operands):
                self._define_or(~result, [~literal for literal in self._build_literals(operands)])
            case Or(operands):
                self._define_or(result, self._build_literals(operands))
            case In(expression, values):
                self._define_membership(result, expression, values)
            case Compare(expression, relation):
                values = (
                    build_interval_domain(expression.compute_bounds(self.instance.domains)[0], 0)
                    if relation == "<="
                    else (0,)
                )
                self._define_membership(~result if relation == "!=" else result, expression, values)
            case _:
                raise AssertionError(f"{node} has not been lowered")

    def _define_or(self, result: Any, literals: list[Any]) -> None:
        self.model.add_bool_or(literals).only_enforce_if(result)
        self.model.add_bool_and([~literal for literal in literals]).only_enforce_if(~result)

    def _define_membership(self, result: Any, expression: Expression, values: Domain) -> None:
        complement = compute_complement(values, *expression.compute_bounds(self.instance.domains))
        self._add_membership(expression, values).only_enforce_if(result)
        self._add_membership(expression, complement).only_enforce_if(~result)

    def _add_circuit(self, successors: Sequence[Expression]) -> None:
        arcs = []
        for source, successor in enumerate(successors):
            for target in range(len(successors)):
                if target != source:
                    literal = self.model.new_bool_var("")
                    arcs.append((source, target, literal))
                    self._define_membership(literal, successor, (target,))
        self.model.add_circuit(arcs)

    def _add_packing(self, packing: Packing) -> None:
        x_intervals = list(map(self._build_interval, packing.xs, packing.widths, packing.present))
        y_extents = {(y.key(), height.key()) for y, height in zip(packing.ys, packing.heights, strict=True)}
        if len(y_extents) == 1 and packing.heights[0].compute_bounds(self.instance.domains)[0] > 0:
            self.model.add_no_overlap(x_intervals)
        else:
            y_intervals = list(map(self._build_interval, packing.ys, packing.heights, packing.present))
            self.model.add_no_overlap_2d(x_intervals, y_intervals)

    def _build_intervals(self, starts: Sequence[Expression], durations: Sequence[Expression]) -> list[Any]:
        return list(map(self._build_interval, starts, durations))

    def _build_interval(self, start: Expression, size: Expression, presence: Expression | None = None) -> Any:
        start_size_end = self._build_affines([start, size, to_expression(start + size)])
        if presence is None or presence.compute_bounds(self.instance.domains)[0]:
            return self.model.new_interval_var(*start_size_end, "")
        return self.model.new_optional_interval_var(*start_size_end, *self._build_literals([presence]), "")

    def _build_literals(self, operands: Iterable[Expression]) -> list[Any]:
        literals = []
        for operand in map(as_linear, operands):
            boolean = self.get_integer(operand.terms[0][0]) if operand.terms else self._create_variable((0,))
            literals.append(~boolean if operand.constant else boolean)
        return literals

    def _build_linear_expression(self, expression: Expression) -> Any:
        linear_form = as_linear(expression)
        if linear_form.variable is not None:
            return self.get_integer(linear_form.variable)
        if not linear_form.terms:
            return linear_form.constant
        integers = [self.get_integer(variable) for variable, _ in linear_form.terms]
        coefficients = [coefficient for _, coefficient in linear_form.terms]
        return cp_model.LinearExpr.weighted_sum(integers, coefficients) + linear_form.constant

    def _build_affine(self, expression: Expression) -> Any:
        """Return `expression` with at most one variable, as most CP-SAT constraints require."""
        return (
            self._build_linear_expression(expression)
            if len(as_linear(expression).terms) <= 1
            else self._convert_to_variable(expression)
        )

    def _build_affines(self, expressions: Iterable[Expression]) -> list[Any]:
        return list(map(self._build_affine, expressions))

    def _convert_to_variable(self, expression: Expression, domain: Domain | None = None) -> Any:
        """Return a CP-SAT variable that equals `expression`, restricted to `domain` if one is given."""
        if domain is None and as_linear(expression).variable is not None:
            return self._build_linear_expression(expression)
        auxiliary = self._create_variable(
            domain or build_interval_domain(*expression.compute_bounds(self.instance.domains))
        )
        self.model.add(auxiliary == self._build_linear_expression(expression))
        return auxiliary

    def _create_variable(self, domain: Domain) -> Any:
        return self.model.new_int_var_from_domain(_build_domain(domain), "")


def _build_domain(values: Domain) -> Any:
    return cp_model.Domain.from_intervals(list(map(list, get_domain_runs(values))))
