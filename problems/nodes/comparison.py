"""Truth values of numbers: comparisons, membership, and a number that is itself 0 or 1."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from ..domains import (
    Bounds,
    Domain,
    build_interval_domain,
    compute_complement,
    compute_intersection,
    format_domain_set,
    get_domain_runs,
)
from ..errors import InputError, format_truncated
from .expression import (
    KINDS,
    Constraint,
    Expression,
    Flattener,
    Namer,
    Operand,
    Undefined,
    reduce_to_fields,
    to_expression,
)
from .sums import Linear, Sum, format_addends, get_constant_value, list_addends, sum_expressions

RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
}


class Compare(Constraint):
    """`x + y <= z`, or `Compare(x + y, "<=", z)`. It is kept as `expression relation 0`, with ==, != or <=."""

    kind = "compare"
    expression: Expression
    relation: str
    symbol = "=="
    __match_args__ = ("expression", "relation")
    __reduce__ = reduce_to_fields

    def __init__(self, left: Operand, relation: str, right: Operand = 0) -> None:
        if not isinstance(relation, str) or relation not in RELATIONS:
            raise InputError(
                f"unknown relation {format_truncated(relation)}: use one of {' '.join(RELATIONS)}"
            )
        if relation in (">", ">="):
            left, right = right, left
        expression = to_expression(left) - right
        object.__setattr__(
            self, "expression", to_expression(expression + 1 if relation in ("<", ">") else expression)
        )
        object.__setattr__(self, "relation", relation if relation in ("==", "!=") else "<=")

    @property
    def children(self) -> list[Expression]:
        return [self.expression]

    @property
    def scope(self) -> tuple[int, ...]:
        return self.expression.scope

    def key(self) -> tuple[Any, ...]:
        return self.relation, self.expression.key()

    def is_satisfied(self, values: Sequence[int]) -> bool:
        try:
            return RELATIONS[self.relation](self.expression.compute_value(values), 0)
        except Undefined:
            return False

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        if not isinstance(self.expression, Linear):
            return 0, 1
        low, high = self.expression.compute_bounds(domains)
        if self.relation == "<=":
            return int(high <= 0), int(low <= 0)
        always, sometimes = int(low == high == 0), int(low <= 0 <= high)
        return (always, sometimes) if self.relation == "==" else (1 - sometimes, 1 - always)

    def try_negate(self) -> Constraint | None:
        opposite = {"==": "!=", "!=": "==", "<=": ">"}[self.relation]
        return Compare(self.expression, opposite) if isinstance(self.expression, Linear) else None

    def filter_domain(self, domain: Domain) -> Domain:
        """Return the values of `domain` that satisfy this linear comparison of one variable."""
        assert isinstance(self.expression, Linear)
        ((_, coefficient),), bound = self.expression.terms, -self.expression.constant
        if self.relation == "<=":
            bounds = (
                (domain[0], bound // coefficient)
                if coefficient > 0
                else (-(-bound // coefficient), domain[-1])
            )
            return compute_intersection(domain, build_interval_domain(*bounds))
        root = () if bound % coefficient else (bound // coefficient,)
        return compute_intersection(
            domain, root if self.relation == "==" else compute_complement(root, domain[0], domain[-1])
        )

    def decompose(self, model: Flattener) -> Operand:
        expression = self.expression
        if self.relation == "<=":
            result = model.create_auxiliary((0, 1))
            post_half_reified(result, self, model)
            post_half_reified(1 - result, expression > 0, model)
            return result
        if self.relation == "!=":
            return 1 - model.linearize(expression == 0)
        if len(expression.scope) > 1:
            return model.to_variable(expression) == 0  # over one variable, it may fit a table
        result = model.create_auxiliary((0, 1))
        model.post(result == sum_expressions([expression <= 0, expression >= 0, -1]))
        return result

    def format_text(self, name: Namer) -> str:
        terms, relation = list_addends(self.expression, name), self.relation
        constant = getattr(self.expression, "linear", self.expression)
        constant = constant.constant if isinstance(constant, Linear) else 0
        left, right = [term for term in terms if term[0] >= 0], [(-c, text) for c, text in terms if c < 0]
        if not left:
            return f"{format_addends(right, 0)} {relation.replace('<', '>')} {constant}"
        if right and relation == "<=" and constant == 1:
            relation, constant = "<", 0
        return f"{format_addends(left, 0)} {relation} {format_addends(right, -constant)}"

    def __bool__(self) -> bool:
        """Evaluate a comparison that depends on no variable, so that sets and tuples can compare equal nodes."""
        match self.expression:
            case Linear((), constant):
                return RELATIONS[self.relation](constant, 0)
            case Sum(linear, (1, -1), (left, right)) if (
                get_constant_value(linear) == 0 and left.key() == right.key()
            ):
                return self.relation != "!="
        return super().__bool__()


def post_half_reified(literal: Linear, comparison: Any, model: Flattener) -> None:
    """Post that `comparison`, a linear == or <=, holds if `literal` is 1."""
    expression = comparison.expression
    for side in (expression, -expression) if comparison.relation == "==" else (expression,):
        if (upper_bound := side.compute_bounds(model.domains)[1]) > 0:
            model.post(side <= upper_bound * (1 - literal))


class In(Constraint):
    """`x.is_in([1, 5])`."""

    kind = "in"
    expression: Expression
    values: Domain
    __match_args__ = ("expression", "values")

    @property
    def node_size(self) -> int:
        return len(get_domain_runs(self.values)) + 1

    def evaluate(self, *arguments: Any) -> int:
        return arguments[0] in self.values

    def decompose(self, model: Flattener) -> Operand:
        x = self.expression
        runs = get_domain_runs(
            compute_intersection(self.values, build_interval_domain(*x.compute_bounds(model.domains)))
        )
        return KINDS["or"](x == low if low == high else (low <= x) & (x <= high) for low, high in runs)

    def format_text(self, name: Namer) -> str:
        return f"{self.expression.format_operand(name)}.is_in({format_domain_set(self.values)})"


class IsTrue(Constraint):
    """A 0/1 expression used as a constraint. The operators insert this node."""

    kind = "is-true"
    expression: Expression
    __match_args__ = ("expression",)
    __reduce__ = reduce_to_fields

    @property
    def children(self) -> list[Expression]:
        return [self.expression]

    @property
    def scope(self) -> tuple[int, ...]:
        return self.expression.scope

    def is_satisfied(self, values: Sequence[int]) -> bool:
        try:
            return self.expression.compute_value(values) == 1
        except Undefined:
            return False

    def split_constraint(self) -> Iterable[Constraint]:
        return [self.expression == 1]

    def decompose(self, model: Flattener) -> Operand:
        """Return a literal: 0, 1, a variable or 1 minus a variable."""
        flat = model.linearize(self.expression)
        is_literal = not flat.terms or (
            len(flat.terms) == 1 and (flat.terms[0][1], flat.constant) in ((1, 0), (-1, 1))
        )
        return flat if is_literal and {*flat.compute_bounds(model.domains)} <= {0, 1} else flat == 1

    def format_text(self, name: Namer) -> str:
        match self.expression:
            case Linear(terms=[(variable, -1)], constant=1):
                return f"~{name(variable)}"
        return self.expression.format_operand(name)


class Define(Constraint):
    """A variable has the value of a node. The lowering gives a solver its own functions in this form."""

    kind = "define"
    result: Expression
    node: Expression
    __match_args__ = ("result", "node")
    symbol = "=="

    def evaluate(self, *arguments: Any) -> int:
        return arguments[0] == arguments[1]

    def split_constraint(self) -> Iterable[Constraint]:
        return [self.result == self.node]

    def decompose(self, model: Flattener) -> Operand:
        return self.result == self.node
