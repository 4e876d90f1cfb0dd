"""Simplify one node of a model. The simplifications follow from the node's fields."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ....problems import Constraint, Expression, InputError, Linear
from ....problems.domains import Domain
from ....problems.nodes.expression import Constraints, Expressions, Integers, Rows, Transitions, to_expression


def simplify_node(node: Expression) -> Iterator[Expression]:
    """Yield each child of `node`, then `node` with one list position removed, then with one field simplified."""
    if isinstance(node, Linear):
        yield from _simplify_linear(node)
        return
    yield from node.children
    if not isinstance(node, Constraint):
        yield Linear()
    fields = dict(zip(node.fields, node.map_children(to_expression), strict=True))
    list_fields = [
        name for name, annotation in node.fields.items() if annotation in (Expressions, Constraints, Integers)
    ]
    changes: list[dict[str, Any]] = []
    for index in range(max((len(fields[name]) for name in list_fields), default=0)):
        shorter = {name: fields[name][:index] + fields[name][index + 1 :] for name in list_fields}
        rows = {
            name: [row[:index] + row[index + 1 :] for row in fields[name]]
            for name in fields
            if node.fields[name] == Rows
        }
        changes.append(shorter | rows)
    for name, annotation in node.fields.items():
        changes += ({name: candidate} for candidate in _simplify_field(annotation, fields[name]))
    for change in changes:
        with suppress(InputError):
            yield node.rebuild_node(to_expression, **change)


def _simplify_field(annotation: Any, field: Any) -> Iterator[Any]:
    if annotation in (Expression, Constraint):
        yield from simplify_node(field)
    elif annotation in (Expressions, Constraints):
        yield from _remove_each_item(field)
        for index, child in enumerate(field):
            yield from (
                (*field[:index], candidate, *field[index + 1 :]) for candidate in simplify_node(child)
            )
    elif annotation in (Rows, Transitions, Domain):
        items = sorted(field, key=str)
        if len(items) > 3:
            yield from (items[: len(items) // 2], items[len(items) // 2 :])
        yield from _remove_each_item(items)


def _simplify_linear(expression: Linear) -> Iterator[Linear]:
    terms, constant = expression.terms, expression.constant
    yield from (Linear(remaining, constant) for remaining in _remove_each_item(terms))
    if constant:
        yield Linear(terms)
    for index, (variable, coefficient) in enumerate(terms):
        if abs(coefficient) > 1:
            yield Linear(
                (*terms[:index], (variable, coefficient // abs(coefficient)), *terms[index + 1 :]), constant
            )


def _remove_each_item[Item](items: Sequence[Item]) -> Iterator[tuple[Item, ...]]:
    return ((*items[:index], *items[index + 1 :]) for index in range(len(items)))
