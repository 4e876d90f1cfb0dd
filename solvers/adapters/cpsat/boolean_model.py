"""The Boolean model: a direct encoding, with integer variables only where a constraint needs them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

from ortools.sat.python import cp_model

from ....problems import AllDifferent, Constraint, Instance, Linear, Table
from ....problems.domains import Domain, get_domain_runs
from ....problems.lowering import as_linears
from ....problems.queens_detection import is_queens
from .integer_model import IntegerModel

MAX_SUBPROBLEMS = 200
MAX_BOOLEANS, MAX_ENCODED_DOMAIN_SIZE = 1_000_000, 10_000
# Enumeration slows down as solutions accumulate, so a larger instance is split into subproblems.
SPLIT_THRESHOLD = 10**8  # assignments

type Restriction = Mapping[int, Domain]
"""A subproblem, as the restricted domains of some variables."""


def select_encoded_variables(instance: Instance) -> list[int]:
    """Return the variables that get one Boolean for each value: the counted ones with small domains."""
    domains = instance.domains
    selected = [
        variable for variable in range(instance.counted) if len(domains[variable]) <= MAX_ENCODED_DOMAIN_SIZE
    ]
    return selected if sum(len(domains[variable]) for variable in selected) <= MAX_BOOLEANS else []


class BooleanModel(IntegerModel):
    def declare_variables(self) -> None:
        domains = self.instance.domains
        encoded_variables = select_encoded_variables(self.instance)
        self.booleans = {
            variable: {value: self.model.new_bool_var("") for value in domains[variable]}
            for variable in encoded_variables
        }
        for literals_by_value in self.booleans.values():
            self.model.add_exactly_one(literals_by_value.values())
        for variable in range(len(domains)):
            if variable not in self.booleans:
                self.get_integer(variable)
        self.search_order = sorted(encoded_variables, key=lambda variable: len(domains[variable]))
        if is_queens(self.instance):
            self.search_order.sort(key=lambda row: (len(domains[row]), abs(2 * row - len(domains) + 1)))
        decisions = [
            literal for variable in self.search_order for literal in self.booleans[variable].values()
        ]
        self.model.add_decision_strategy(decisions, cp_model.CHOOSE_FIRST, cp_model.SELECT_MAX_VALUE)
        self._trail: list[tuple[int, list[int]]] = []

    def get_integer(self, variable: int) -> Any:
        if variable not in self.integers:
            integer = super().get_integer(variable)
            for value, literal in self.booleans.get(variable, {}).items():
                self.model.add(integer == value).only_enforce_if(literal)
                self.model.add(integer != value).only_enforce_if(~literal)
        return self.integers[variable]

    def get_output_expressions(self) -> list[Any]:
        return [
            cp_model.LinearExpr.weighted_sum(list(literals_by_value.values()), list(literals_by_value))
            if (literals_by_value := self.booleans.get(variable))
            else self.integers[variable]
            for variable in range(len(self.instance.domains))
        ]

    def add_constraint(self, constraint: Constraint) -> None:
        match constraint:
            case AllDifferent(expressions) if self._is_scope_encoded(constraint) and all(
                len(expression.scope) == 1 for expression in expressions
            ):
                self._add_all_different(as_linears(expressions))
            case Table(scope, rows, False) if scope and self._is_scope_encoded(constraint):
                for row in sorted(rows):
                    self._forbid_tuple(scope, row)
            case _:
                super().add_constraint(constraint)

    def _is_scope_encoded(self, constraint: Constraint) -> bool:
        return self.booleans.keys() >= set(constraint.scope)

    def _forbid_tuple(self, scope: Sequence[int], row: Sequence[int]) -> None:
        literals = [self.booleans[variable].get(value) for variable, value in zip(scope, row, strict=True)]
        if all(literal is not None for literal in literals):
            self.model.add_bool_or([~literal for literal in literals if literal is not None])

    def _add_all_different(self, expressions: Sequence[Linear]) -> None:
        literals_by_result = defaultdict(list)
        for expression in expressions:
            ((variable, coefficient),) = expression.terms
            for value, literal in self.booleans[variable].items():
                literals_by_result[coefficient * value + expression.constant].append(literal)
        # In a permutation every value is used, and exactly-one propagates more than at-most-one.
        is_permutation = len(literals_by_result) == len(expressions)
        add_cardinality = self.model.add_exactly_one if is_permutation else self.model.add_at_most_one
        for literals in literals_by_result.values():
            add_cardinality(literals)

    def split_restriction(
        self, parent: Restriction, max_assignments: int = SPLIT_THRESHOLD, max_count: int = MAX_SUBPROBLEMS
    ) -> list[Restriction]:
        """Partition `parent` by fixing the first variables of the search order.

        Stop when each subproblem has at most `max_assignments` assignments, or before there are over `max_count`.
        """
        domains = {
            variable: parent.get(variable, self.instance.domains[variable]) for variable in self.search_order
        }
        assignment_count = self.instance.replace_unvalidated(domains=domains.values()).assignments
        branches, subproblem_count = [], 1
        for variable, domain in domains.items():
            is_small = assignment_count // subproblem_count <= max_assignments
            if is_small or subproblem_count * len(domain) > max_count:
                break
            branches.append([(variable, (value,)) for value in domain])
            subproblem_count *= len(domain)
        return [{**parent, **dict(decisions)} for decisions in product(*branches)]

    def restrict_domains(self, restriction: Restriction) -> Self:
        """Undo the previous restriction, apply `restriction` in place, and return this model."""
        while self._trail:
            self._set_proto_domain(*self._trail.pop())
        for variable, values in restriction.items():
            literals_by_value = self.booleans.get(variable)
            if literals_by_value is None:
                bounds = [bound for interval in get_domain_runs(values) for bound in interval]
                self._restrict_variable(self.integers[variable], bounds)
            elif len(values) == 1:
                self._restrict_variable(literals_by_value[values[0]], [1, 1])
            else:
                for value in literals_by_value.keys() - values:
                    self._restrict_variable(literals_by_value[value], [0, 0])
        return self

    def _restrict_variable(self, variable: Any, interval_bounds: list[int]) -> None:
        domain = self.model.proto.variables[variable.index].domain
        previous_bounds = [domain[index] for index in range(len(domain))]  # indexing is faster than iterating
        self._trail.append((variable.index, previous_bounds))
        self._set_proto_domain(variable.index, interval_bounds)

    def _set_proto_domain(self, proto_index: int, interval_bounds: list[int]) -> None:
        domain = self.model.proto.variables[proto_index].domain
        domain.clear()
        domain.extend(interval_bounds)
