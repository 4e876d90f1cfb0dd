"""Translate an instance to a python-constraint Problem, using only predicates and custom Constraint subclasses.

The library's sum, product and string constraints miscount. It also finds no solution without variables,
raises on an empty domain, and reads an empty scope as every variable, so this module handles those cases.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, assert_never

import constraint as library

from ....problems import AllDifferent, Compare, Constraint, Define, Instance, Linear, Table
from ....problems.lowering import as_basic_constraint, as_linear, as_linears
from ....problems.nodes.call import Call
from ....problems.nodes.expression import to_expression
from ....problems.queens_detection import is_queens
from ...runtime.context import is_cancellable, yield_or_cancel
from .functions import RELATIONS, build_evaluator
from .ordering import InputsFirstSolver

DUMMY_VARIABLE = -1
_ScopedPredicate = tuple[Callable[..., bool], Sequence[int]]


def build_textbook_problem(instance: Instance) -> Any:
    """Build `instance` with one predicate for each pair of rows or expressions. Return None if trivially infeasible."""
    if is_queens(instance):
        pairs = combinations(range(instance.n), 2)
        return _build_problem(
            instance, [(_build_queens_predicate(lower - upper), (upper, lower)) for upper, lower in pairs]
        )
    return _build_problem(
        instance,
        [predicate for constraint in instance.constraints for predicate in _build_predicates(constraint)],
    )


def build_tuned_problem(instance: Instance) -> Any:
    """Build `instance` with forward-checking propagators. Return None if it is trivially infeasible."""
    if is_queens(instance):
        # The solver starts with the variables of highest degree and smallest domain, and breaks ties in this order.
        centre_first = sorted(range(instance.n), key=lambda row: abs(2 * row - instance.n + 1))
        return _build_problem(
            instance, [(_QueenPropagator(row), [row]) for row in centre_first], centre_first
        )
    constraints: list[Any] = []
    for constraint in instance.constraints:
        if isinstance(constraint, AllDifferent) and constraint.scope:
            constraints.append(
                (_AllDifferentPropagator(as_linears(constraint.expressions)), constraint.scope)
            )
        elif isinstance(constraint, Define):
            constraints.append((_FunctionPropagator(constraint), constraint.scope))
        else:
            constraints += _build_predicates(constraint)
        if isinstance(constraint, Compare) and constraint.relation != "!=" and len(constraint.scope) > 2:
            constraints.append((_LinearBoundsCheck(constraint), constraint.scope))
    return _build_problem(instance, constraints)


def _build_problem(instance: Instance, constraints: Sequence[Any], order: Sequence[int] = ()) -> Any:
    if not all(instance.domains) or not all(predicate() for predicate, scope in constraints if not scope):
        return None
    problem = library.Problem(
        InputsFirstSolver(instance) if instance.helpers else library.BacktrackingSolver()
    )
    for variable in order or range(len(instance.domains)):
        problem.addVariable(variable, list(instance.domains[variable]))
    if not instance.domains:
        problem.addVariable(DUMMY_VARIABLE, [0])
    for predicate, scope in constraints:
        if scope:
            problem.addConstraint(predicate, list(scope))
    if is_cancellable():
        problem.addConstraint(_CancellationCheck())
    return problem


def _build_queens_predicate(distance: int) -> Callable[[int, int], bool]:
    return lambda upper, lower: upper != lower and abs(upper - lower) != distance


def _build_predicates(constraint: Constraint) -> Iterator[_ScopedPredicate]:
    if isinstance(constraint, Define):
        scope, result, evaluate = (
            constraint.node.scope,
            constraint.result.scope,
            build_evaluator(constraint.node),
        )
        yield (
            (lambda value, *values: value == evaluate(dict(zip(scope, values, strict=True)))),
            (*result, *scope),
        )
        return
    if isinstance(constraint, Call):
        yield _build_call_predicate(constraint)
        return
    match as_basic_constraint(constraint):
        case AllDifferent(expressions):
            for first, second in combinations(expressions, 2):
                yield _build_comparison_predicate(as_linear(to_expression(first - second)), "!=")
        case Compare(expression, relation):
            yield _build_comparison_predicate(as_linear(expression), relation)
        case Table(columns, rows, allowed):
            yield (lambda *values: (values in rows) == allowed), columns
        case unknown:
            assert_never(unknown)


def _build_call_predicate(call: Call) -> _ScopedPredicate:
    argument_variables: list[Any] = [item.variable for item in as_linears(call.items)]
    if None not in argument_variables and len(set(argument_variables)) == len(argument_variables):
        return call.function, argument_variables
    scope, evaluate = call.scope, build_evaluator(call)
    return (lambda *values: bool(evaluate(dict(zip(scope, values, strict=True))))), scope


def _build_comparison_predicate(expression: Linear, relation: str) -> _ScopedPredicate:
    compare, bound = RELATIONS[relation], -expression.constant
    coefficients = [coefficient for _, coefficient in expression.terms]
    return (lambda *values: compare(sum(map(operator.mul, coefficients, values)), bound)), expression.scope


class _Propagator(library.Constraint):
    def preProcess(self, *_: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Disable preprocessing, in which the library applies a unary constraint once and then removes it."""


class _CancellationCheck(_Propagator):
    """Polls for cancellation. Its scope is all variables, so it runs at each search node."""

    def __call__(self, variables: Any, domains: Any, assignments: Any, forwardcheck: Any = False) -> Any:
        yield_or_cancel()
        return True


class _QueenPropagator(_Propagator):
    """Removes the squares that the queen of `row` attacks. Its scope is `row`, so it runs once for each assignment."""

    def __init__(self, row: int) -> None:
        self.row = row

    def __call__(self, variables: Any, domains: Any, assignments: Any, forwardcheck: Any = False) -> Any:
        column = assignments[self.row]
        for row, domain in domains.items():
            if row not in assignments:
                distance = row - self.row
                for attacked in (column, column - distance, column + distance):
                    if attacked in domain:
                        domain.hideValue(attacked)
                if not domain:
                    return False
        return True


class _AllDifferentPropagator(_Propagator):
    """Requires assigned expressions to differ, and removes their values from those with one unassigned variable."""

    def __init__(self, expressions: Sequence[Linear]) -> None:
        self.expressions = [(expression.constant, expression.terms) for expression in expressions]

    def __call__(self, variables: Any, domains: Any, assignments: Any, forwardcheck: Any = False) -> Any:
        used_values, unary_expressions = set(), []
        for total, terms in self.expressions:
            unassigned_term = None
            for term in terms:
                variable, coefficient = term
                if variable in assignments:
                    total += coefficient * assignments[variable]
                elif unassigned_term is None:
                    unassigned_term = term
                else:
                    break
            else:
                if unassigned_term is not None:
                    unary_expressions.append((total, *unassigned_term))
                elif total in used_values:
                    return False
                else:
                    used_values.add(total)
        for total, variable, coefficient in unary_expressions:
            domain = domains[variable]
            for value in [value for value in domain if total + coefficient * value in used_values]:
                domain.hideValue(value)
            if not domain:
                return False
        return True


class _LinearBoundsCheck(_Propagator):
    """Fails a linear comparison as soon as the bounds of its expression cannot satisfy it."""

    def __init__(self, comparison: Compare) -> None:
        self.expression, self.relation = as_linear(comparison.expression), comparison.relation

    def __call__(self, variables: Any, domains: Any, assignments: Any, forwardcheck: Any = False) -> Any:
        lower_bound = upper_bound = self.expression.constant
        for variable, coefficient in self.expression.terms:
            values = [assignments[variable]] if variable in assignments else domains[variable]
            term_bounds = coefficient * min(values), coefficient * max(values)
            lower_bound, upper_bound = lower_bound + min(term_bounds), upper_bound + max(term_bounds)
        return lower_bound <= 0 and (upper_bound >= 0 or self.relation == "<=")


class _FunctionPropagator(_Propagator):
    """Fixes the result of a function as soon as its arguments are assigned."""

    def __init__(self, definition: Define) -> None:
        (self.result,), self.arguments = definition.result.scope, definition.node.scope
        self.evaluate = build_evaluator(definition.node)

    def __call__(self, variables: Any, domains: Any, assignments: Any, forwardcheck: Any = False) -> Any:
        if not all(argument in assignments for argument in self.arguments):
            return True
        value, domain = self.evaluate(assignments), domains[self.result]
        if self.result in assignments:
            return assignments[self.result] == value
        for candidate in [candidate for candidate in domain if candidate != value]:
            domain.hideValue(candidate)
        return bool(domain)
