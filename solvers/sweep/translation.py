"""Translate a lowered model into a factor graph."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain
from typing import assert_never

import numpy as np

from ...problems import AllDifferent, Compare, Instance, Linear, Table
from ...problems.domains import Domain, build_interval_domain
from ...problems.lowering import as_basic_constraint, as_linear, as_linears
from ..jit.decorators import Array
from ..runtime.context import yield_or_cancel
from .constraints import DisjointMasks, LinearConstraint, TableConstraint, UnsatisfiableError
from .factor_graph import FactorGraph

MAX_TOTAL_VALUES = 2_000_000
MAX_ALL_DIFFERENT_VALUES = 20_000  # a state has a bit for each value
UNBOUNDED = 2**60


class GraphBuilder:
    """Builds the factor graph of a lowered instance.

    Without `needs_projection` the auxiliary variables are functionally determined, so they are counted too.
    """

    def __init__(self, instance: Instance, needs_projection: bool) -> None:
        self.instance, self.domains = instance, list(instance.domains)
        self._encoded_rows: dict[Hashable, Array] = {}
        self._first_hidden_variable = instance.counted if needs_projection else sys.maxsize
        self._occurrence_counts = Counter(
            chain.from_iterable(constraint.scope for constraint in instance.constraints)
        )
        self._slack_terms = {
            index: slack
            for index, constraint in enumerate(instance.constraints)
            if isinstance(constraint, Compare) and (slack := self._find_slack_term(constraint)) is not None
        }
        self._graph_variables = sorted(
            self._occurrence_counts.keys() - {variable for variable, _ in self._slack_terms.values()}
        )

    def find_exceeded_limit(self) -> str:
        """Return a message for the first size limit that the model exceeds, or "" if it exceeds none."""
        if not all(self.domains):
            return ""
        value_count = sum(len(self.domains[variable]) for variable in self._graph_variables)
        if value_count > MAX_TOTAL_VALUES:
            return (
                f"the constrained variables have {value_count:,} values in all, "
                f"and the limit is {MAX_TOTAL_VALUES:,}"
            )
        for constraint in self.instance.constraints:
            if isinstance(constraint, AllDifferent):
                values: set[int] = set()
                for expression in as_linears(constraint.expressions):
                    values.update(self._list_values(expression)[: MAX_ALL_DIFFERENT_VALUES + 1])
                    if len(values) > MAX_ALL_DIFFERENT_VALUES:
                        return (
                            f"an AllDifferent has at least {len(values):,} values, "
                            f"and the limit is {MAX_ALL_DIFFERENT_VALUES:,}"
                        )
        return ""

    def build_graph(self) -> FactorGraph:
        """Return the factor graph. Raise UnsatisfiableError if a domain is empty."""
        if not all(self.domains):
            raise UnsatisfiableError
        graph = FactorGraph()
        for variable in self._graph_variables:
            graph.declare_variable(variable, tuple(self.domains[variable]))
        free_size_counts = Counter(
            len(domain)
            for variable, domain in enumerate(self.domains[: self._first_hidden_variable])
            if variable not in self._occurrence_counts
        )
        for size, variable_count in free_size_counts.items():
            graph.factor *= size**variable_count
        for index, constraint in enumerate(self.instance.constraints):
            yield_or_cancel()
            match as_basic_constraint(constraint):
                case Compare(expression, relation):
                    graph.add_constraint(
                        self._translate_linear(as_linear(expression), relation, self._slack_terms.get(index))
                    )
                case AllDifferent(expressions):
                    graph.add_constraint(self._translate_all_different(as_linears(expressions), graph))
                case Table() as table:
                    graph.add_constraint(self._translate_table(table))
                case unknown:
                    assert_never(unknown)
        graph.hidden_variables = {
            variable for variable in graph.domain_sizes if variable >= self._first_hidden_variable
        }
        return graph

    def _find_slack_term(self, constraint: Compare) -> tuple[int, int] | None:
        """Return a term of an equation that only bounds the sum of the other terms, such as an objective."""
        if constraint.relation != "==":
            return None
        terms = as_linear(constraint.expression).terms
        for variable, coefficient in reversed(terms):
            domain = self.domains[variable]
            is_interval = len(domain) > 2 and domain[-1] - domain[0] == len(domain) - 1
            is_recoverable = (
                variable >= self._first_hidden_variable or terms[-1][0] < self._first_hidden_variable
            )
            if self._occurrence_counts[variable] == abs(coefficient) == 1 and is_interval and is_recoverable:
                return variable, coefficient
        return None

    def _translate_linear(
        self, expression: Linear, relation: str, slack: tuple[int, int] | None = None
    ) -> LinearConstraint:
        low, high = -UNBOUNDED if relation == "<=" else -expression.constant, -expression.constant
        if slack is not None:
            slack_min, slack_max = Linear.create_unvalidated((slack,)).compute_bounds(self.domains)
            low, high = low - slack_max, high - slack_min
        contributions = {
            variable: _scale_domain(self.domains[variable], coefficient)
            for variable, coefficient in expression.terms
            if (variable, coefficient) != slack
        }
        return LinearConstraint(contributions, low, high, relation == "!=")

    def _translate_all_different(self, expressions: Sequence[Linear], graph: FactorGraph) -> DisjointMasks:
        unary_expressions = [
            expression if len(expression.terms) == 1 else self._define_variable(expression, graph)
            for expression in expressions
        ]
        value_lists = list(map(self._list_values, unary_expressions))
        bits = {
            value: 1 << index for index, value in enumerate(sorted(set(chain.from_iterable(value_lists))))
        }
        constraint = DisjointMasks({})
        for expression, values in zip(unary_expressions, value_lists, strict=True):
            constraint.add_masks(expression.scope[0], [bits[value] for value in values])
        return constraint

    def _define_variable(self, expression: Linear, graph: FactorGraph) -> Linear:
        """Return a new variable that equals `expression`."""
        new_variable, domain = (
            Linear.create_unvalidated(((len(self.domains), 1),)),
            tuple(self._list_values(expression)),
        )
        graph.declare_variable(len(self.domains), domain)
        self.domains.append(domain)
        graph.add_constraint(self._translate_linear(expression - new_variable, "=="))
        return new_variable

    def _list_values(self, expression: Linear) -> Sequence[int]:
        if len(expression.terms) != 1:
            return build_interval_domain(*expression.compute_bounds(self.domains))
        ((variable, coefficient),) = expression.terms
        return [coefficient * value + expression.constant for value in self.domains[variable]]

    def _translate_table(self, table: Table) -> TableConstraint:
        key = table.rows, *(self.domains[variable] for variable in table.scope)
        if key not in self._encoded_rows:
            self._encoded_rows[key] = self._encode_rows(table)
        return TableConstraint(list(table.scope), self._encoded_rows[key], table.allowed)

    def _encode_rows(self, table: Table) -> Array:
        """Return the rows of `table` that lie within the domains, as read-only indices into the domains."""
        values = table.rows.to_array(len(table.scope))
        domains = [np.array(_scale_domain(self.domains[variable], 1)) for variable in table.scope]
        for column in sorted(range(len(domains)), key=lambda column: len(domains[column])):
            if not (is_valid := np.isin(values[:, column], domains[column])).all():
                values = values[is_valid]
        rows = np.empty_like(values)
        for column, domain in enumerate(domains):
            rows[:, column] = np.searchsorted(domain, values[:, column])
        rows.flags.writeable = False
        return rows


@lru_cache(maxsize=256)
def _scale_domain(domain: Domain, coefficient: int) -> tuple[int, ...]:
    return tuple([coefficient * value for value in domain])
