"""Parse the text of an element to expressions, lists, matrices and conditions."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

from ...domains import (
    Bounds,
    Domain,
    build_interval_domain,
    compute_complement,
    compute_union,
    normalize_domain,
)
from ...errors import InputError, collect_limited, format_truncated
from ...limits import MAX_DEPTH, MAX_LISTED
from ...nodes import And, Compare, Constraint, Expression, In, Or
from ...nodes.expression import to_constraint, to_expression
from ...nodes.sums import get_constant_value
from .elements import Element
from .notation import IDENTIFIER, check_equal_lengths, parse_integer, parse_integer_set, parse_tuples
from .operators import OPERATORS, RELATIONS
from .variables import VariableTable

TOKEN = re.compile(r"[(),]|[^(),\s]+")
REPEATED = re.compile(r"([+-]?[0-9]+|\*)x([0-9]{1,9})")

type Constraints = Iterator[Constraint]


class Condition(NamedTuple):
    """A condition such as `(le,5)` or `(in,1..3)`. Call it on an expression to build the constraint."""

    operator: str
    operand: Any
    build_constraint: Callable[[Expression], Constraint]

    def __call__(self, expression: Expression) -> Constraint:
        return self.build_constraint(expression)


class TermParser(VariableTable):
    def read_tokens(self, element: Element) -> list[str]:
        """Split the text of `element` into tokens, expanding the compact forms `x[]` and `0x3`."""
        groups = (
            repeat(repetition[1], int(repetition[2]))
            if (repetition := REPEATED.fullmatch(token))
            else self.expand_reference(token)
            for token in element.take_text().split()
        )
        return list(collect_limited(MAX_LISTED, chain.from_iterable(groups), f"items in <{element.tag}>"))

    def read_items(self, element: Element) -> list[Any]:
        groups = (
            map(to_expression, parse_integer_set([token]))
            if ".." in token and "[" not in token
            else [self.parse_term(token)]
            for token in self.read_tokens(element)
        )
        if not (
            items := collect_limited(MAX_LISTED, chain.from_iterable(groups), f"items in <{element.tag}>")
        ):
            raise InputError(f"<{element.tag}> is empty")
        return list(items)

    def read_constants(self, element: Element) -> list[int]:
        items = self.read_items(element)
        if any(get_constant_value(item) is None for item in items):
            raise InputError(f"<{element.tag}> takes values, not variables or expressions")
        return [item.constant for item in items]

    def read_exceptions(self, element: Element) -> list[int]:
        return (
            self.read_constants(except_element)
            if (except_element := element.take_optional_child("except"))
            else []
        )

    def read_term(self, element: Element) -> Any:
        return self.parse_term(element.take_text())

    def read_matrix(self, element: Element) -> list[list[Any]]:
        text = element.take_text()
        rows = [
            [self.parse_term(token) for entry in row for token in self.expand_reference(entry)]
            for row in (parse_tuples(text) if text.startswith("(") else self.expand_matrix_reference(text))
        ]
        check_equal_lengths(f"the rows of <{element.tag}>", rows)
        return rows

    def read_condition(self, element: Element) -> Condition:
        conditions = self.read_conditions(element)
        if len(conditions) != 1:
            raise InputError(f"<{element.tag}> takes one condition, such as (le,5)")
        return conditions[0]

    def read_conditions(self, element: Element) -> list[Condition]:
        return [
            self.parse_condition(operator, ",".join(operand_parts))
            for operator, *operand_parts in parse_tuples(element.take_text())
        ]

    def parse_condition(self, operator: str, text: str) -> Condition:
        if operator in RELATIONS:
            operand = self.parse_term(text)
            return Condition(
                operator, operand, lambda expression: Compare(expression, RELATIONS[operator], operand)
            )
        if operator not in ("in", "notin"):
            raise InputError(f"unknown operator {format_truncated(operator)} in a condition")
        set_match = re.fullmatch(r"\{(.*)\}|set\((.*)\)", text)
        values = parse_integer_set(
            filter(None, (set_match[1] or set_match[2] or "").split(",")) if set_match else [text]
        )
        return Condition(
            operator,
            values,
            lambda expression: self._build_domain_membership(expression, values, operator == "in"),
        )

    def get_bounds(self, term: Expression) -> Bounds:
        return term.compute_bounds(self.builder.domains)

    def collect_values(self, parser: Sequence[Expression]) -> Domain:
        """Return the union of the domains of `terms`. For a compound expression, use its bounds."""
        domains = {
            build_interval_domain(*self.get_bounds(term))
            if (variable := getattr(term, "variable", None)) is None
            else self.builder.domains[variable]
            for term in parser
        }
        return compute_union(domains)

    def to_boolean(self, term: Expression) -> Constraint:
        if not isinstance(term, Constraint) and not {*self.get_bounds(term)} <= {0, 1}:
            raise InputError(
                f"expected a Boolean operand, but one with bounds {self.get_bounds(term)} is not always 0 or 1"
            )
        return to_constraint(term)

    def parse_term(self, text: str) -> Any:
        if "(" not in text:
            return self._parse_leaf(text)
        tokens = ["", *reversed(TOKEN.findall(text))]
        term = self._parse_expression(tokens, 0)
        if len(tokens) > 1:
            raise InputError(f"{format_truncated(tokens[-1])} follows the end of an expression")
        return term

    def _parse_leaf(self, token: str) -> Any:
        if (variable := self.resolve_reference(token)) is not None:
            return variable
        if token in self.symbols:
            return to_expression(self.symbols[token])
        if IDENTIFIER.match(token):
            raise InputError(f"unknown variable {format_truncated(token)}")
        return to_expression(parse_integer(token))

    def _parse_expression(self, tokens: list[str], depth: int) -> Any:
        """Parse one expression from `tokens`, a reversed list whose first item is an empty sentinel."""
        if (token := tokens[-1]) in ("", "(", ")", ","):
            raise InputError(
                f"an expression lacks an operand before {format_truncated(token) if token else 'its end'}"
            )
        tokens.pop()
        if tokens[-1] != "(":
            return self._parse_leaf(token)
        if token in ("in", "notin"):
            return self._parse_membership(token, tokens, depth)
        if (operator := OPERATORS.get(token)) is None:
            raise InputError(f"unknown operator {format_truncated(token)}")
        operands = self._parse_operands(tokens, depth)
        if not operator.min_arity <= len(operands) <= operator.max_arity:
            noun = "operand" if len(operands) == 1 else "operands"
            raise InputError(f"{token} cannot take {len(operands)} {noun}")
        operands[: operator.boolean_count] = map(self.to_boolean, operands[: operator.boolean_count])
        return to_expression(operator.build(*operands))

    def _parse_operands(self, tokens: list[str], depth: int) -> list[Any]:
        operands = []
        _expect_token("(", tokens)
        while tokens[-1] != ")":
            if operands:
                _expect_token(",", tokens)
            operands.append(self._parse_subexpression(tokens, depth))
        tokens.pop()
        return operands

    def _parse_subexpression(self, tokens: list[str], depth: int) -> Any:
        if depth == MAX_DEPTH:
            raise InputError(f"an expression is nested more than {MAX_DEPTH} deep")
        return self._parse_expression(tokens, depth + 1)

    def _parse_membership(self, token: str, tokens: list[str], depth: int) -> Constraint:
        _expect_token("(", tokens)
        expression = self._parse_subexpression(tokens, depth)
        _expect_token(",", tokens)
        _expect_token("set", tokens)
        members = self._parse_operands(tokens, depth)
        _expect_token(")", tokens)
        return self.build_membership(expression, members, token == "in")

    def build_membership(
        self, expression: Expression, members: Sequence[Expression], is_in: bool = True
    ) -> Constraint:
        values = [value for member in members if (value := get_constant_value(member)) is not None]
        if len(values) == len(members):
            return self._build_domain_membership(expression, normalize_domain(values), is_in)
        return (
            Or(expression == member for member in members)
            if is_in
            else And(expression != member for member in members)
        )

    def _build_domain_membership(self, expression: Expression, values: Domain, is_in: bool) -> Constraint:
        """Test `expression` against `values` without Not, so that both forms are false where it is undefined."""
        return In(expression, values if is_in else compute_complement(values, *self.get_bounds(expression)))


def _expect_token(token: str, tokens: list[str]) -> None:
    if tokens[-1] != token:
        raise InputError(
            f"an expression lacks {token!r} before {format_truncated(tokens[-1]) if tokens[-1] else 'its end'}"
        )
    tokens.pop()


def read_start_index(element: Element, attribute: str = "startIndex") -> int:
    return parse_integer(element.take_attribute(attribute, "0"))
