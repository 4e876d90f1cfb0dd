"""Encode a lowered model as CNF, with a literal for each value of each variable.

Invariant: those literals determine all the others, so the clauses have one model for each complete solution. Only
auxiliary variables that are not functionally determined require projection.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import assert_never

from ...instance import Instance
from ...lowering import Capacity, Vocabulary, as_basic_constraint, as_linear
from ...nodes import AllDifferent, And, Compare, Constraint, Define, Expression, Or, Regular, Table
from . import mdd_encoding
from .clauses import TRUE, Clauses, ValueLiterals, check_clause_limit
from .mdd import Mdd, build_linear_mdd, build_regular_mdd, build_table_mdd
from .order_encoding import OrderedTerm, enforce_inequality, is_short_inequality, reify_inequality

VOCABULARY = Vocabulary([Or, Regular], [And, Or, Compare])
CAPACITY = Capacity(values=2_000_000)
# A longer at-most-one is sequential. Pairs propagate faster, but a sequence keeps a counter's treewidth low.
MAX_PAIRWISE_FOR_SEARCH, MAX_PAIRWISE_FOR_COUNTING = 40, 5
CACHED_MDD_COUNT = 256  # the constraints of an array have equal domains and weights


class Formula:
    def __init__(
        self, instance: Instance, is_for_search: bool = False, pause: Callable[[], None] = lambda: None
    ) -> None:
        """Encode `instance`. `is_for_search` trades the invariant for fewer clauses, so the caller must project.

        `pause` is called before each constraint, and may block or raise.
        """
        self._domains, self._is_exact = instance.domains, not is_for_search
        self.clauses = Clauses(MAX_PAIRWISE_FOR_SEARCH if is_for_search else MAX_PAIRWISE_FOR_COUNTING)
        self._build_linear_mdd = lru_cache(CACHED_MDD_COUNT)(build_linear_mdd)
        # An auxiliary variable that only reifies a constraint reuses the literal of that constraint.
        reified_variables = {
            constraint.result.scope[0]
            for constraint in instance.constraints
            if isinstance(constraint, Define)
        }
        ordered_variables = {
            variable
            for constraint in instance.constraints
            for node in [constraint.node if isinstance(constraint, Define) else constraint]
            if is_short_inequality(node, instance.domains)
            for variable in node.scope
        }
        self.literals: list[ValueLiterals] = [{} for _ in instance.domains]
        self._order_literals: dict[int, list[int]] = {}
        for variable, domain in enumerate(instance.domains):
            if variable in ordered_variables and len(domain) > 2:
                self.literals[variable], self._order_literals[variable] = self.clauses.encode_ordered_domain(
                    domain
                )
            elif variable not in reified_variables:
                self.literals[variable] = self.clauses.encode_domain(domain)
        for constraint in instance.constraints:
            pause()
            self._add_constraint(constraint)
            check_clause_limit(len(self.clauses))
        self.variable_count = self.clauses.variable_count
        """The number of Boolean variables."""
        counted_variables = (
            abs(literal)
            for value_literals in self.literals[: instance.counted]
            for literal in value_literals.values()
        )
        self.projection_variables = sorted({TRUE, *counted_variables})
        """The projection variables. TRUE is always one, because engines disagree on an empty projection."""

    def _add_constraint(self, constraint: Constraint) -> None:
        match constraint:
            case Or(operands):
                self.clauses.add_clause(*map(self._encode_literal, operands))
            case Define(result, node):
                (variable,), literal = result.scope, self._reify_constraint(node)
                value_literals = {1: literal, 0: -literal}
                self.clauses.restrict_values([], value_literals, self._domains[variable])
                self.literals[variable] = {value: value_literals[value] for value in self._domains[variable]}
            case Regular(items, transitions, start, accepting):
                variables = [self._encode_expression(item) for item in items]
                mdd = build_regular_mdd(list(map(sorted, variables)), transitions, start, accepting)
                mdd_encoding.enforce_mdd(self.clauses, mdd, variables, allows_paths=False)
            case _:
                self._add_basic_constraint(constraint)

    def _add_basic_constraint(self, constraint: Constraint) -> None:
        match as_basic_constraint(constraint):
            case AllDifferent(expressions):
                literals_by_value = defaultdict(list)
                for expression in expressions:
                    for value, literal in self._encode_expression(expression, self._is_exact).items():
                        literals_by_value[value].append(literal)
                for literals in literals_by_value.values():
                    at_least_one = self.clauses.add_at_most_one(literals)
                    if len(literals_by_value) == len(expressions):  # a permutation uses every value
                        self.clauses.add_clause(*at_least_one)
            case Compare() as comparison:
                if is_short_inequality(comparison, self._domains):
                    enforce_inequality(self.clauses, *self._build_ordered_terms(comparison))
                elif not self._try_add_cardinality(comparison):
                    mdd_encoding.enforce_mdd(self.clauses, *self._build_comparison_mdd(comparison))
            case Table(scope, rows, True):
                mdd = build_table_mdd([self._domains[variable] for variable in scope], rows)
                mdd_encoding.enforce_mdd(self.clauses, mdd, [self.literals[variable] for variable in scope])
            case Table(scope, rows):
                for row in rows:
                    self.clauses.add_clause(
                        *(
                            -self.literals[variable].get(value, -TRUE)
                            for variable, value in zip(scope, row, strict=True)
                        )
                    )
            case unknown:
                assert_never(unknown)

    def _try_add_cardinality(self, comparison: Compare) -> bool:
        """Encode `comparison` if it states that not all, at most one or exactly one of some literals are true."""
        expression = as_linear(comparison.expression)
        slack, weights, literals = -expression.constant, [], []
        for variable, coefficient in expression.terms:
            if len(self.literals[variable]) > 2:
                return False
            weighted_literals = sorted(
                (coefficient * value, literal) for value, literal in self.literals[variable].items()
            )
            slack -= weighted_literals[0][0]
            if len(weighted_literals) == 2:
                weights.append(weighted_literals[1][0] - weighted_literals[0][0])
                literals.append(weighted_literals[1][1])
        if len(literals) < 2 or comparison.relation == "!=":
            return False
        weights.sort()
        if comparison.relation == "==":
            if weights[0] != weights[-1] or weights[0] not in (slack, sum(weights) - slack):
                return False
            self.clauses.add_exactly_one(
                literals if weights[0] == slack else [-literal for literal in literals]
            )
        elif sum(weights[1:]) <= slack < sum(weights):
            self.clauses.add_clause(*(-literal for literal in literals))
        elif weights[-1] <= slack < sum(weights[:2]):
            self.clauses.add_at_most_one(literals)
        else:
            return False
        return True

    def _reify_constraint(self, node: Expression) -> int:
        if isinstance(node, Compare):
            if node.relation == "!=":  # the MDD of the equality has far fewer edges
                return -self._reify_constraint(Compare(node.expression, "=="))
            if is_short_inequality(node, self._domains):
                return reify_inequality(self.clauses, *self._build_ordered_terms(node))
            return mdd_encoding.reify_mdd(self.clauses, *self._build_comparison_mdd(node))
        sign = 1 if isinstance(node, Or) else -1  # an And is false when some operand is
        return sign * self.clauses.define_or(
            [sign * self._encode_literal(operand) for operand in node.children]
        )

    def _encode_literal(self, expression: Expression) -> int:
        return self._encode_expression(expression).get(1, -TRUE)

    def _build_ordered_terms(self, inequality: Compare) -> tuple[list[OrderedTerm], int]:
        """Return the terms of `inequality`, and the upper bound of their sum."""
        expression, terms = as_linear(inequality.expression), []
        for variable, coefficient in expression.terms:
            domain = self._domains[variable]
            order_literals = self._order_literals.get(variable) or [
                TRUE,
                *(self.literals[variable][value] for value in domain[1:]),
            ]
            terms.append(OrderedTerm(domain, order_literals).multiply_by(coefficient))
        return terms, -expression.constant

    def _build_comparison_mdd(self, comparison: Compare) -> tuple[Mdd, list[ValueLiterals]]:
        expression = as_linear(comparison.expression)
        domains = tuple([self._domains[variable] for variable, _ in expression.terms])
        weights = tuple([coefficient for _, coefficient in expression.terms])
        mdd = self._build_linear_mdd(domains, weights, expression.constant, comparison.relation)
        return mdd, [self.literals[variable] for variable, _ in expression.terms]

    def _encode_expression(self, child: Expression, is_exact: bool = True) -> ValueLiterals:
        """Return a literal for each value of `child`. Unless `is_exact`, those of other values may be true too."""
        expression = as_linear(child)
        if not expression.terms:
            return {expression.constant: TRUE}
        (first_variable, coefficient), *remaining_terms = expression.terms
        sum_literals = {
            expression.constant + coefficient * value: literal
            for value, literal in self.literals[first_variable].items()
        }
        for variable, coefficient in remaining_terms:
            value_literals = self.literals[variable]
            check_clause_limit(len(self.clauses) + len(sum_literals) * len(value_literals))
            transitions = (
                (state, value, partial_sum + coefficient * value)
                for partial_sum, state in sum_literals.items()
                for value in value_literals
            )
            sum_literals = mdd_encoding.encode_transitions(
                self.clauses, transitions, value_literals, is_exhaustive=True, is_exact=is_exact
            )
        return sum_literals
