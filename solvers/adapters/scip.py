"""Decide satisfiability with SCIP, which OR-Tools ships. It confirms the conflicts that need a linear relaxation.

SCIP computes in floating point, so it is no solver of its own: it only repeats another family's proof.
Search and clause learning take exponential time on these conflicts, and CPMpy's MIP back ends are optional.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import ortools
lazy from ortools.linear_solver.python import model_builder_helper

from ...problems import AllDifferent, And, Compare, Constraint, Define, Instance, Linear, Or, Solution, Table
from ...problems.domains import Domain, get_domain_runs
from ...problems.lowering import Capacity, TooLarge, as_linear, as_linears
from ...problems.nodes.expression import to_expression
from ...problems.nodes.sums import sum_expressions
from ..lowering_solver import LoweringSolver
from ..solver import NoAnswer
from ..takes import Takes

MAX_ENCODED_VALUES = 1024


class Scip(LoweringSolver):
    name = family = "scip"
    version = f"ortools {ortools.__version__}"
    takes = Takes([Or], [And, Compare, Or], capacity=Capacity(cells=200_000, magnitude=10**10))

    def satisfy(self, instance: Instance) -> Iterator[Solution]:
        flat_instance = self.lower_model(instance).instance
        if not all(flat_instance.domains):
            return
        solver: Any = model_builder_helper.ModelSolverHelper("scip")
        solver.solve(_LinearModel(flat_instance).model)
        if solver.has_solution():
            yield tuple(round(solver.variable_value(variable)) for variable in range(len(instance.domains)))
        elif solver.status() != model_builder_helper.SolveStatus.INFEASIBLE:
            raise NoAnswer(f"SCIP ended with the status {solver.status().name}")


class _LinearModel:
    """A mixed-integer model with big-M constraints. A literal is a Linear whose value is 0 or 1."""

    def __init__(self, instance: Instance) -> None:
        self.model: Any = model_builder_helper.ModelBuilderHelper()
        self._domains: list[Domain] = []
        self._value_literals: dict[Any, dict[int, Linear]] = {}
        variables = list(map(self._create_variable, instance.domains))
        for variable, domain in zip(variables, instance.domains, strict=True):
            if len(runs := get_domain_runs(domain)) > 1:
                self._add_disjunction([low - variable, variable - high] for low, high in runs)
        for constraint in instance.constraints:
            self._add_constraint(constraint)

    def _add_constraint(self, constraint: Constraint) -> None:
        match constraint:
            case Or(operands):
                self._add_row(1 - sum_expressions(as_linears(operands)))
            case Compare():
                self._add_comparison(constraint, to_expression(1))
            case Define(result, Compare() as comparison):
                self._add_comparison(comparison, as_linear(result))
                self._add_comparison(comparison.try_negate(), 1 - as_linear(result))
            case Define(result, And(operands)):
                self._define_or(1 - as_linear(result), [1 - literal for literal in as_linears(operands)])
            case Define(result, Or(operands)):
                self._define_or(as_linear(result), as_linears(operands))
            case AllDifferent(expressions):
                encodings = list(map(self._encode_values, as_linears(expressions)))
                for value in sorted(set().union(*encodings)):
                    self._add_row(sum_expressions(encoding.get(value, 0) for encoding in encodings) - 1)
            case Table(scope, rows, is_allowed):
                encodings = [self._encode_values(Linear([(variable, 1)])) for variable in scope]
                literal_rows = [
                    [encoding.get(value, 0) for encoding, value in zip(encodings, row, strict=True)]
                    for row in rows
                ]
                if is_allowed:
                    self._add_disjunction([1 - literal for literal in row] for row in literal_rows)
                else:
                    for row in literal_rows:
                        self._add_row(sum_expressions(row) - (len(row) - 1))
            case _:
                raise AssertionError(f"{constraint} has not been lowered")

    def _add_comparison(self, comparison: Any, condition: Linear) -> None:
        expression = as_linear(comparison.expression)
        if comparison.relation == "!=":
            self._add_disjunction([[expression + 1], [1 - expression]], condition)
            return
        self._add_row(expression, condition)
        if comparison.relation == "==":
            self._add_row(-expression, condition)

    def _define_or(self, result: Linear, literals: list[Linear]) -> None:
        self._add_row(result - sum_expressions(literals))
        for literal in literals:
            self._add_row(literal - result)

    def _add_disjunction(self, alternatives: Iterable[Iterable[Any]], condition: Any = 1) -> None:
        """Require all the expressions in one of `alternatives` to be at most 0, if the literal `condition` is 1."""
        literals = []
        for expressions in alternatives:
            literals.append(self._create_variable((0, 1)))
            for expression in expressions:
                self._add_row(expression, literals[-1])
        self._add_row(condition - sum_expressions(literals))

    def _encode_values(self, expression: Linear) -> dict[int, Linear]:
        """Return a literal for each value within the bounds of `expression`."""
        if (key := expression.key()) not in self._value_literals:
            low, high = expression.compute_bounds(self._domains)
            if high - low >= MAX_ENCODED_VALUES:
                raise TooLarge(
                    f"an expression has {high - low + 1:,} values, and the limit is {MAX_ENCODED_VALUES:,}"
                )
            literals = self._value_literals[key] = {
                v: self._create_variable((0, 1)) for v in range(low, high + 1)
            }
            value = sum_expressions(literal * value for value, literal in literals.items())
            for comparison in (sum_expressions(literals.values()) == 1, value == expression):
                self._add_comparison(comparison, to_expression(1))
        return self._value_literals[key]

    def _add_row(self, expression: Any, condition: Any = 1) -> None:
        """Require `expression` to be at most 0 if the literal `condition` is 1."""
        big_m = max(to_expression(expression).compute_bounds(self._domains)[1], 0)
        linear = as_linear(to_expression(expression - (1 - to_expression(condition)) * big_m))
        row = self.model.add_linear_constraint()
        self.model.set_constraint_lower_bound(row, -math.inf)
        self.model.set_constraint_upper_bound(row, -linear.constant)
        for variable, coefficient in linear.terms:
            self.model.add_term_to_constraint(row, variable, coefficient)

    def _create_variable(self, domain: Domain) -> Linear:
        variable = self.model.add_var()
        self.model.set_var_lower_bound(variable, domain[0])
        self.model.set_var_upper_bound(variable, domain[-1])
        self.model.set_var_integrality(variable, True)
        self._domains.append(domain)
        return Linear([(variable, 1)])
