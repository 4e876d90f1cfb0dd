"""The one lowering. It names each nested node with a helper, and decomposes the kinds that a solver lacks.

Invariant: every assignment of the model's own variables that the model allows has exactly one completion by
the new helpers, and no other has any. The count is therefore the same, with or without projection.

A node that can be undefined is made safe first. Where it must be defined, its child loses the bad values.
Elsewhere the child is replaced by a good value, and a *condition* makes the nearest truth value false.
"""

from collections.abc import Callable
from itertools import product
from math import prod
from typing import Any

from ..domains import Domain, build_interval_domain, compute_intersection, normalize_domain
from ..instance import Instance
from ..nodes import (
    And,
    Compare,
    Constraint,
    Define,
    Expression,
    IfThenElse,
    In,
    IsTrue,
    Linear,
    Not,
    Or,
    Sum,
    Table,
)
from ..nodes.expression import Operand, to_constraint, to_expression
from ..nodes.sums import merge_terms
from .capacity import Capacity, CellCounter, TooLarge
from .vocabulary import Vocabulary, as_linears, is_basic

MAX_TABLE_ROWS = 1024  # of a table that replaces a function

type Conditions = list[Linear] | None
"""The literals that must be 1 for the numbers so far to be defined, or None where they have to be."""


def lower_instance(
    instance: Instance, vocabulary: Vocabulary, capacity: Capacity, pause: Callable[[], None] = lambda: None
) -> Instance:
    """Lower `instance` to `vocabulary`, appending auxiliary variables. Raise TooLarge if it exceeds `capacity`.

    `pause` is called often, and may block or raise.
    """
    lowering = Lowering(instance, vocabulary, capacity, pause)
    try:
        if not all(instance.domains):
            raise Unsatisfiable
        # Unary constraints come first: they reduce the domains of the auxiliary variables.
        for constraint in sorted(instance.constraints, key=lambda constraint: len(constraint.scope) > 1):
            lowering.post(constraint)
        domains, constraints = lowering.domains, lowering.constraints
    except Unsatisfiable:
        domains, constraints = [(0,)] * len(instance.domains), [Compare(0, "!=")]
    helpers = len(domains) - instance.counted
    return instance.replace_unvalidated(
        domains=tuple(domains),
        constraints=tuple(constraints),
        helpers=helpers,
        names=(),
        objective=None,
        origin=None,
    )


def _build_clause_inequality(clause: Or) -> Compare:
    """Return what `Or.decompose` would for a `clause` of literals, without its intermediate nodes."""
    literals = as_linears(clause.operands)
    terms = [(variable, -coefficient) for literal in literals for variable, coefficient in literal.terms]
    constant = 1 - sum(literal.constant for literal in literals)
    return Compare(Linear.create_unvalidated(merge_terms(terms), constant), "<=")


class Unsatisfiable(Exception):
    """The model has no solution."""


class Lowering:
    """The implementation of `Flattener`."""

    def __init__(
        self, instance: Instance, vocabulary: Vocabulary, capacity: Capacity, pause: Callable[[], None]
    ) -> None:
        self.vocabulary, self.capacity, self._pause = vocabulary, capacity, pause
        self.domains: list[Domain] = list(instance.domains)
        self.constraints: list[Constraint] = []
        self._cells = 0
        self._cell_counter = CellCounter(capacity.shares_rows)
        self._value_cache: dict[Any, Linear] = {}
        """By the key of a flat node, its value, so that a repeated node gets one helper."""

    def post(self, constraint: Any) -> None:
        constraint = to_constraint(constraint)
        if (parts := constraint.split_constraint()) is not None:
            for part in parts:
                self.post(part)
            return
        is_clause = type(constraint) is Or and all(map(self._is_literal, constraint.operands))
        flat = constraint if is_clause or is_basic(constraint) else self._lower_children(constraint, None)
        if isinstance(flat, In) and flat.scope:
            self._restrict_expression(flat.expression, flat.values)
        elif isinstance(flat, Compare) and len(scope := flat.scope) == 1:
            self._set_domain(scope[0], flat.filter_domain(self.domains[scope[0]]))
        elif not flat.scope:
            if not flat.compute_value(()):
                raise Unsatisfiable
        elif self.vocabulary.supports_constraint(flat, self.domains):
            self._add_constraint(flat)
        elif is_clause:
            self.post(_build_clause_inequality(constraint))
        else:
            flat.post_decomposition(self)

    def linearize(self, expression: Operand) -> Linear:
        return self._lower_integer(to_expression(expression), None)

    def to_variable(self, expression: Operand) -> Linear:
        linear = self.linearize(expression)
        if linear.variable is not None:
            return linear
        if (key := linear.key()) not in self._value_cache:
            result = self._value_cache[key] = self.create_auxiliary(self._compute_image(linear))
            if linear.terms:
                self._add_constraint(Compare(result, "==", linear))
        return self._value_cache[key]

    def create_auxiliary(self, domain: Domain) -> Linear:
        self.domains.append(())
        self._set_domain(len(self.domains) - 1, domain)
        if max(-domain[0], domain[-1]) >= 2**62 or len(self.domains) > self.capacity.variables:
            raise TooLarge(
                self.capacity.find_exceeded_limit(
                    Instance("", 0, ()).replace_unvalidated(domains=self.domains)
                )
            )
        return Linear.create_unvalidated(((len(self.domains) - 1, 1),))

    def check_size_limit(self, cells: int) -> None:
        if self._cells + cells > self.capacity.cells:
            raise TooLarge(
                f"with any helpers, the model needs more than {self.capacity.cells:,} nodes, terms and table cells "
                f"(Capacity.cells; reached {self._cells + cells})"
            )

    def _add_constraint(self, constraint: Constraint) -> None:
        self._pause()
        cells = self._cell_counter.count_cells(constraint, self.domains)
        cells += sum(child.node_size for child in constraint.children)
        self.check_size_limit(cells)
        self._cells += cells
        self.constraints.append(constraint)

    def _is_literal(self, node: Expression) -> bool:
        """Return whether `node` is a lowered literal: a 0/1 variable, or 1 minus one."""
        if (
            type(node) is not IsTrue
            or type(linear := node.expression) is not Linear
            or len(linear.terms) != 1
        ):
            return False
        ((variable, coefficient),) = linear.terms
        domain = self.domains[variable]
        return (coefficient, linear.constant) in ((1, 0), (-1, 1)) and domain[0] >= 0 and domain[-1] <= 1

    def _set_domain(self, variable: int, domain: Domain) -> None:
        if not domain:
            raise Unsatisfiable
        self.domains[variable] = domain

    def _restrict_expression(self, expression: Expression, values: Domain) -> Linear:
        single_variable = self.to_variable(expression)
        (variable,) = single_variable.scope
        self._set_domain(variable, compute_intersection(self.domains[variable], values))
        return single_variable

    def _compute_image(self, linear: Linear) -> Domain:
        """Return the values of `linear`, or an interval that contains them."""
        if len(linear.terms) == 1 and len(domain := self.domains[linear.terms[0][0]]) <= MAX_TABLE_ROWS:
            return normalize_domain(linear.terms[0][1] * value + linear.constant for value in domain)
        return build_interval_domain(*linear.compute_bounds(self.domains))

    def _lower_integer(self, node: Expression, conditions: Conditions) -> Linear:
        if isinstance(node, Linear):
            return node
        if isinstance(node, Constraint):
            return self._lower_literal(node)
        if isinstance(node, IfThenElse):
            return self._lower_conditional(node, conditions)
        flat = self._lower_children(node, conditions)
        if (partial := flat.get_partial_field(self.domains)) is not None:
            field, allowed = partial
            if not allowed:
                self._require_condition(to_expression(0), conditions)
                return to_expression(0)
            flat = flat.rebuild_node(
                to_expression, **{field: self._make_total(getattr(flat, field), allowed, conditions)}
            )
        return self._get_node_value(flat)

    def _lower_literal(self, constraint: Constraint) -> Linear:
        if isinstance(constraint, Not):
            return 1 - self._lower_literal(constraint.operand)
        if type(constraint) is IsTrue and type(constraint.expression) is Linear:
            return self.linearize(constraint.decompose(self))
        conditions: list[Linear] = []
        literal = self._get_node_value(self._lower_children(constraint, conditions))
        return self._lower_literal(And([*conditions, literal])) if conditions else literal

    def _lower_conditional(self, node: IfThenElse, conditions: Conditions) -> Linear:
        """Lower `node`. The definedness conditions of a branch apply only if it is selected."""
        literal, branches = self._lower_literal(node.condition), []
        for is_selected, branch in ((literal, node.then), (1 - literal, node.otherwise)):
            branch_conditions: list[Linear] = []
            branches.append(self._lower_integer(branch, branch_conditions))
            if branch_conditions:
                self._require_condition(is_selected.implies(And(branch_conditions)), conditions)
        if not literal.terms:
            return branches[1 - literal.constant]
        return self._get_node_value(IfThenElse(literal, *branches))

    def _lower_children(self, node: Expression, conditions: Conditions) -> Any:
        return node.rebuild_node(lambda child: self._lower_integer(child, conditions))

    def _make_total(self, child: Linear, allowed: Domain, conditions: Conditions) -> Linear:
        if compute_intersection(image := self._compute_image(child), allowed) == image:
            return child
        if conditions is not None:
            conditions.append(is_in_range := self._lower_literal(In(child, allowed)))
            child = self.linearize(IfThenElse(is_in_range, child, allowed[0]))
        return self._restrict_expression(child, allowed)

    def _require_condition(self, condition: Expression, conditions: Conditions) -> None:
        if conditions is None:
            self.post(condition)
        else:
            conditions.append(self.linearize(condition))

    def _get_node_value(self, node: Expression) -> Linear:
        """Return a Linear that equals `node`, which has linear children and is defined everywhere."""
        if isinstance(node, Sum | IsTrue):
            return self.linearize(node.decompose(self))
        if (key := node.key()) not in self._value_cache:
            self._value_cache[key] = self._define_node_value(node)
        return self._value_cache[key]

    def _define_node_value(self, node: Expression) -> Linear:
        low, high = node.compute_bounds(self.domains)
        if low == high:
            return to_expression(low)
        scope = node.scope
        rows = (
            prod(len(self.domains[variable]) for variable in scope) if len(scope) <= 8 else MAX_TABLE_ROWS + 1
        )
        if rows > 1 and self.vocabulary.supports_definition(node, self.domains):
            result = self.create_auxiliary(build_interval_domain(low, high))
            self._add_constraint(Define(result, node))
            return result
        if rows == 1 or (rows <= MAX_TABLE_ROWS and (len(scope) == 1 or node.prefers_table)):
            return self._tabulate_node(node, scope)
        result = node.decompose(self)
        return (
            self._lower_literal(to_constraint(result))
            if isinstance(node, Constraint)
            else self.linearize(result)
        )

    def _tabulate_node(self, node: Expression, scope: tuple[int, ...]) -> Linear:
        assignments = list(product(*(self.domains[variable] for variable in scope)))
        results = [node.compute_value(dict(zip(scope, values, strict=True))) for values in assignments]  # pyright: ignore[reportArgumentType]
        if len(set(results)) == 1:
            return to_expression(results[0])
        if assignments == [(0,), (1,)]:
            return Linear([(scope[0], results[1] - results[0])], results[0])
        result = self.create_auxiliary(normalize_domain(results))
        self._add_constraint(
            Table(
                [*scope, result],
                [(*values, value) for values, value in zip(assignments, results, strict=True)],
            )
        )
        return result
