"""Translate a lowered instance to a `ConstraintModel`. This module maps each kind of node to its constraints."""

from collections.abc import Hashable, Sequence
from itertools import product

from ....problems import Constraint, Expression, Instance, nodes
from ....problems.domains import Domain, build_interval_domain
from ....problems.lowering import SharedRowsCapacity, as_linear
from ....problems.nodes.row_set import RowSet
from ...jit.decorators import Array
from ...runtime.context import iterate_cancellable
from ...takes import Takes
from ..propagators.circuit import CircuitConstraint
from ..propagators.cumulative import CumulativeConstraint
from ..propagators.element import ElementConstraint
from ..propagators.lexicographic import LexLessConstraint
from ..propagators.maximum import MaximumConstraint
from ..propagators.product import ProductConstraint
from ..propagators.regular import RegularConstraint
from ..propagators.table import TableConstraint
from .aliases import ReducedModel, UnsatisfiableError
from .builder import ModelBuilder
from .model import ConstraintModel
from .tabulation import tabulate_function
from .views import TRUE, AffineView, LinearSum, Literal


def _supports_constraint(constraint: Constraint, domains: Sequence[Domain]) -> bool:
    return not isinstance(constraint, nodes.Regular) or RegularConstraint.supports_automaton(
        constraint, domains
    )


_INTEGER_FUNCTIONS = nodes.Abs, nodes.Element, nodes.Max, nodes.Min, nodes.Product
TAKES = Takes(
    native=(
        *_INTEGER_FUNCTIONS,
        nodes.Circuit,
        nodes.Cumulative,
        nodes.Inverse,
        nodes.LexLess,
        nodes.Or,
        nodes.Regular,
    ),
    reified=(nodes.And, nodes.Compare, nodes.In, nodes.Or),
    projects=True,
    capacity=SharedRowsCapacity(magnitude=2**55),
    filters=True,
    suits=_supports_constraint,
)


class ModelTranslator:
    """Builds `model` from `reduced_model`, whose domains it extends. Raises UnsatisfiableError."""

    def __init__(self, instance: Instance, reduced_model: ReducedModel, keeps_groups: bool) -> None:
        domains, original_indices, self._views, constraints = reduced_model
        self._builder = builder = ModelBuilder(domains, keeps_groups)
        self._encoded_rows: dict[Hashable, Array] = {}
        for constraint in iterate_cancellable(constraints, 10):
            self._post_constraint(constraint)
        if not domains:
            builder.add_auxiliary((0,))  # a search needs at least one variable
        counted_domains = {
            variable: instance.domains[variable]
            for variable in original_indices
            if variable < instance.counted
        }
        self.model = ConstraintModel(domains, builder.constraints, self._views, counted_domains)
        self.has_groups = builder.has_groups

    def _post_constraint(self, constraint: Constraint) -> None:
        builder = self._builder
        match constraint:
            case nodes.Compare(expression, relation):
                builder.post_comparison(self._to_sum(expression), relation)
            case nodes.Define(result, Constraint() as node):
                self._reify_constraint(self._to_literal(result), node)
            case nodes.Define(result, node):
                self._post_definition(self._to_sum(result), node)
            case nodes.Or(operands):
                builder.post_clause(map(self._to_literal, operands))
            case nodes.AllDifferent(expressions):
                builder.post_all_different(list(map(self._to_sum, expressions)))
            case nodes.Table(_, rows, allowed):
                self._post_table(self._encode_table(self._to_views(constraint.variables), rows, allowed))
            case nodes.LexLess(left, right, or_equal):
                builder.constraints.append(
                    LexLessConstraint(self._to_views(left, True), self._to_views(right, True), or_equal)
                )
            case nodes.Circuit(successors):
                builder.constraints.append(CircuitConstraint(self._post_permutation(successors)))
            case nodes.Regular(items):
                builder.constraints.append(RegularConstraint(self._to_views(items), constraint))
            case nodes.Cumulative(starts, durations, demands, capacity):
                tasks = [self._to_views(task, True) for task in zip(starts, durations, demands, strict=True)]
                builder.constraints.append(CumulativeConstraint(tasks, *self._to_views([capacity], True)))
            case nodes.Inverse(forward, backward):
                self._post_inverse(self._post_permutation(forward), self._post_permutation(backward))
            case _:
                raise AssertionError(f"{constraint} has not been lowered")

    def _reify_constraint(self, result: Literal, node: Constraint) -> None:
        match node:
            case nodes.Compare(expression, relation):
                self._builder.reify_comparison(result, self._to_sum(expression), relation)
            case nodes.In(expression, values):
                self._builder.reify_membership(
                    result, self._builder.to_view(self._to_sum(expression), True), values
                )
            case nodes.Or(operands):
                self._builder.reify_disjunction(result, list(map(self._to_literal, operands)))
            case nodes.And(operands):
                self._builder.reify_disjunction(~result, [~self._to_literal(operand) for operand in operands])
            case _:
                raise AssertionError(f"{node} has not been lowered")

    def _post_definition(self, linear_sum: LinearSum, node: Expression) -> None:
        builder, sums = self._builder, list(map(self._to_sum, node.children))
        is_boolean_function = isinstance(node, nodes.Max | nodes.Min | nodes.Product)
        if is_boolean_function and all(
            {*operand.compute_bounds(builder.domains)} <= {0, 1} for operand in (linear_sum, *sums)
        ):
            relation = "!=" if isinstance(node, nodes.Max) else "=="
            result, *operands = (builder.to_literal(operand, relation) for operand in (linear_sum, *sums))
            builder.reify_disjunction(result, operands)
        elif (
            table := tabulate_function(builder.to_view(linear_sum), node, sums, builder.domains)
        ) is not None:
            self._post_table(table)
        else:
            builder.constraints.append(self._build_function_constraint(builder.to_view(linear_sum), node))

    def _build_function_constraint(
        self, result: AffineView, node: Expression
    ) -> ElementConstraint | MaximumConstraint | ProductConstraint:
        builder = self._builder
        match node:
            case nodes.Element(items, index):
                position = builder.to_view(self._to_sum(index))
                indices = (value + position.offset for value in builder.domains[position.variable])
                valid_indices = [item_index for item_index in indices if 0 <= item_index < len(items)]
                return ElementConstraint(
                    result,
                    position,
                    {
                        item_index: builder.to_view(self._to_sum(items[item_index]))
                        for item_index in valid_indices
                    },
                )
            case nodes.Product(left, right):
                return ProductConstraint(result, *self._to_views([left, right], True))
            case nodes.Abs(operand):
                (view,) = self._to_views([operand], True)
                return MaximumConstraint(result, (view, -view))
            case nodes.Max(items):
                return MaximumConstraint(result, self._to_views(items, True))
            case nodes.Min(items):
                return MaximumConstraint(-result, tuple(-view for view in self._to_views(items, True)))
        raise AssertionError(f"{node} has not been lowered")

    def _encode_table(self, columns: Sequence[AffineView], rows: RowSet, allowed: bool) -> TableConstraint:
        """Encode `rows` once for all tables whose `columns` have the same offsets and domains."""
        domains = self._builder.domains
        indices = {
            variable: index
            for index, variable in enumerate(dict.fromkeys(column.variable for column in columns))
        }
        key = rows, *((indices[variable], offset, domains[variable]) for variable, offset, _ in columns)
        if key not in self._encoded_rows:
            self._encoded_rows[key] = TableConstraint.build(
                columns, rows.to_array(len(columns)), allowed, domains
            ).rows
        return TableConstraint(list(indices), self._encoded_rows[key], allowed)

    def _post_table(self, table: TableConstraint) -> None:
        if table.scope and len(table.rows):
            self._builder.constraints.append(table)
        elif bool(len(table.rows)) != table.allowed:
            raise UnsatisfiableError

    def _post_permutation(self, items: Sequence[Expression]) -> tuple[AffineView, ...]:
        views = self._to_views(items)
        for view in views:
            self._builder.reify_membership(TRUE, view, build_interval_domain(0, len(views) - 1))
        self._builder.post_all_different([view.linear_sum for view in views])
        return views

    def _post_inverse(self, forward: Sequence[AffineView], backward: Sequence[AffineView]) -> None:
        def to_equality_literal(view: AffineView, value: int) -> Literal:
            return self._builder.to_literal(AffineView(view.variable, view.offset - value).linear_sum, "==")

        for i, j in iterate_cancellable(product(range(len(forward)), repeat=2), 100):
            self._builder.reify_disjunction(
                to_equality_literal(forward[i], j), [to_equality_literal(backward[j], i)]
            )

    def _to_sum(self, expression: Expression) -> LinearSum:
        linear_expression, views = as_linear(expression), self._views
        if (variable := linear_expression.variable) is not None:
            return views[variable]
        return LinearSum.build(
            linear_expression.constant,
            [(views[variable], factor) for variable, factor in linear_expression.terms],
        )

    def _to_views(
        self, expressions: Sequence[Expression], allows_negation: bool = False
    ) -> tuple[AffineView, ...]:
        return tuple(
            self._builder.to_view(self._to_sum(expression), allows_negation) for expression in expressions
        )

    def _to_literal(self, literal: Expression) -> Literal:
        match linear_sum := self._to_sum(literal):
            case LinearSum(0, [(variable, 1)], []) if self._builder.domains[variable] == (0, 1):
                return Literal(variable, 0b10, 0b01)
        return self._builder.to_literal(linear_sum, "!=")
