"""Weighted sums: of variables, which is the tree's only leaf, and of any other nodes."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from ..domains import Bounds, Domain
from ..errors import InputError, require_integer
from .expression import (
    DeferredChain,
    Expression,
    Expressions,
    Flattener,
    Integers,
    Namer,
    Operand,
    Terms,
    reduce_to_fields,
    to_expression,
)

MAX_EAGER_OPERANDS = 32  # a sum or a disjunction with more operands is built on first use


class Linear(Expression):
    """constant + the sum of coefficient * variable. A variable and a constant are the simplest ones.

    `terms` holds (variable, coefficient) pairs: sorted, one for each variable, and never with coefficient 0.
    """

    kind = "linear"
    terms: Terms = ()
    constant: int = 0
    __match_args__ = ("terms", "constant")
    __reduce__ = reduce_to_fields
    symbol = "+"

    def __init__(self, terms: Iterable[Sequence[int]] = (), constant: int = 0) -> None:
        pairs = [
            (require_integer(variable, "a variable"), require_integer(c, "a coefficient"))
            for variable, c in terms
        ]
        object.__setattr__(self, "terms", merge_terms(pairs))
        object.__setattr__(self, "constant", require_integer(constant, "a constant"))

    @classmethod
    def create_unvalidated(cls, terms: Terms, constant: int = 0) -> Self:
        linear = object.__new__(cls)
        object.__setattr__(linear, "terms", terms)
        object.__setattr__(linear, "constant", constant)
        return linear

    @property
    def variable(self) -> int | None:
        """Return the variable's index if the expression is a single variable, and otherwise None."""
        terms = self.terms
        return terms[0][0] if len(terms) == 1 and terms[0][1] == 1 and not self.constant else None

    @property
    def scope(self) -> tuple[int, ...]:
        return tuple([variable for variable, _ in self.terms])

    @property
    def children(self) -> list[Expression]:
        return []

    @property
    def node_size(self) -> int:
        return len(self.terms) + 1

    def compute_value(self, values: Sequence[int]) -> int:
        total = self.constant
        for variable, coefficient in self.terms:
            total += coefficient * values[variable]
        return total

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        low = high = self.constant
        for variable, c in self.terms:
            at_minimum, at_maximum = c * domains[variable][0], c * domains[variable][-1]
            low, high = (
                (low + at_minimum, high + at_maximum) if c > 0 else (low + at_maximum, high + at_minimum)
            )
        return low, high

    def key(self) -> tuple[Any, ...]:
        return self.terms, self.constant

    def remap_variables(self, index_map: Any) -> Self:
        return self.create_unvalidated(
            merge_terms([(index_map[variable], c) for variable, c in self.terms]), self.constant
        )

    def format_text(self, name: Namer) -> str:
        return format_addends(list_addends(self, name), self.constant)

    def __sub__(self, other: Operand) -> Any:
        """Subtract `other`, without intermediate nodes in the cases that most comparisons are."""
        if type(other) is int:
            return Linear.create_unvalidated(self.terms, self.constant - other)
        if type(other) is Linear and len(self.terms) + len(other.terms) <= MAX_EAGER_OPERANDS:
            terms = [*self.terms, *[(variable, -c) for variable, c in other.terms]]
            return Linear.create_unvalidated(merge_terms(terms), self.constant - other.constant)
        return super().__sub__(other)


class Sum(Expression):
    """linear + the sum of coefficient * part. A part stays even with coefficient 0, as it may be undefined."""

    kind = "sum"
    linear: Expression
    coefficients: Integers
    parts: Expressions
    __match_args__ = ("linear", "coefficients", "parts")
    symbol = "+"

    def check_fields(self) -> None:
        if not isinstance(self.linear, Linear) or len(self.coefficients) != len(self.parts):
            raise InputError("a sum takes a linear expression, and one coefficient for each other part")

    @classmethod
    def create_unvalidated(cls, linear: Linear, coefficients: Integers, parts: Expressions) -> Self:
        node = object.__new__(cls)
        object.__setattr__(node, "linear", linear)
        object.__setattr__(node, "coefficients", coefficients)
        object.__setattr__(node, "parts", parts)
        return node

    @staticmethod
    def add_operands(left: Expression, right: Any) -> Expression:
        if type(left) is Linear and type(right) is int:
            return Linear.create_unvalidated(left.terms, left.constant + right)
        if (
            type(left) is Linear
            and type(right) is Linear
            and len(left.terms) + len(right.terms) <= MAX_EAGER_OPERANDS
        ):
            return Linear.create_unvalidated(
                merge_terms([*left.terms, *right.terms]), left.constant + right.constant
            )
        right = right if isinstance(right, Expression) else to_expression(right)
        if _is_long(right) and not _is_long(left):
            left, right = right, left
        if not _is_long(left):
            return sum_expressions([left, right])
        return DeferredChain(sum_expressions, left, to_expression(right))

    @staticmethod
    def scale_expression(expression: Expression, factor: int) -> Expression:
        linear, coefficients, parts = _split_sum(expression)
        terms = tuple([(variable, c * factor) for variable, c in linear.terms]) if factor else ()
        linear = Linear.create_unvalidated(terms, linear.constant * factor)
        return Sum(linear, [c * factor for c in coefficients], parts) if parts else linear

    @property
    def children(self) -> list[Expression]:
        return [self.linear, *self.parts]

    def compute_value(self, values: Sequence[int]) -> int:
        total = self.linear.compute_value(values)
        for index, part in enumerate(self.parts):  # a strict zip would double the time of a short sum
            total += self.coefficients[index] * part.compute_value(values)
        return total

    def compute_bounds(self, domains: Sequence[Domain]) -> Bounds:
        low, high = self.linear.compute_bounds(domains)
        for c, part in zip(self.coefficients, self.parts, strict=True):
            bounds = [c * end for end in part.compute_bounds(domains)]
            low, high = low + min(bounds), high + max(bounds)
        return low, high

    def decompose(self, model: Flattener) -> Operand:
        return sum_expressions([self.linear, *map(Sum.scale_expression, self.parts, self.coefficients)])

    def format_text(self, name: Namer) -> str:
        return format_addends(list_addends(self, name), _split_sum(self)[0].constant)


def sum_expressions(operands: Iterable[Operand]) -> Any:
    """Sum `operands`. Unlike `sum`, return an expression even if there are none."""
    terms, constant, coefficients, parts = [], 0, [], []
    for operand in operands:
        linear, operand_coefficients, operand_parts = _split_sum(
            operand if type(operand) is Linear else to_expression(operand)
        )
        terms += linear.terms
        constant += linear.constant
        coefficients += operand_coefficients
        parts += operand_parts
    linear = Linear.create_unvalidated(merge_terms(terms), constant)
    return Sum.create_unvalidated(linear, tuple(coefficients), tuple(parts)) if parts else linear


def get_constant_value(expression: Expression) -> int | None:
    return expression.constant if isinstance(expression, Linear) and not expression.terms else None


def list_addends(expression: Expression, name: Namer) -> list[tuple[int, str]]:
    """Return each coefficient of `expression` with the text of its operand."""
    linear, coefficients, parts = _split_sum(expression)
    others = ((c, part.format_operand(name)) for c, part in zip(coefficients, parts, strict=True))
    return [*((c, name(variable)) for variable, c in linear.terms), *others]


def format_addends(terms: Iterable[tuple[int, str]], constant: int) -> str:
    signed = [(c, text if abs(c) == 1 else f"{abs(c)}*{text}") for c, text in terms]
    signed += [(constant, str(abs(constant)))] if constant or not signed else []
    text = " ".join(f"{'-' if sign < 0 else '+'} {addend}" for sign, addend in signed)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def _split_sum(expression: Any) -> tuple[Linear, Integers, Expressions]:
    if type(expression) is Linear:
        return expression, (), ()
    if type(expression) is Sum:
        return expression.linear, expression.coefficients, expression.parts  # pyright: ignore[reportReturnType]
    return Linear.create_unvalidated(()), (1,), (expression,)


def _is_long(expression: Expression) -> bool:
    if isinstance(expression, DeferredChain):
        return True
    linear, _, parts = _split_sum(expression)
    return len(linear.terms) + len(parts) > MAX_EAGER_OPERANDS


def merge_terms(terms: list[tuple[int, int]]) -> Terms:
    coefficients = dict(terms)
    if len(coefficients) < len(terms):
        coefficients = dict.fromkeys(coefficients, 0)
        for variable, coefficient in terms:
            coefficients[variable] += coefficient
        terms = list(coefficients.items())
    return tuple(sorted([term for term in terms if term[1]]))
