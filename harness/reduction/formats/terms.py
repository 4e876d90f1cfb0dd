"""Constraints as trees of terms, and the edits that make a term smaller in any format."""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

type Term = Any
"""A Variable, a Call, a tuple, which is a list of any length, an integer, or an atom that no edit changes."""


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Call:
    """A node with a fixed number of arguments. A variadic function has one argument, which is a tuple."""

    function: Hashable
    arguments: tuple[Term, ...] = ()
    is_expression: bool = False
    """It has a value, so one of its operands may replace it."""

    @cached_property
    def scope(self) -> tuple[str, ...]:
        return collect_scope(self.arguments)

    def replace_arguments(self, *arguments: Term) -> Call:
        return Call(self.function, arguments, self.is_expression)


class TermEditor(Protocol):
    def edit_terms(self, iterate_edits: Callable[[Term], Iterator[Term]]) -> Iterator[Self]:
        """Yield the model with each of `iterate_edits` of one term."""
        ...

    def restore_domains(self) -> Self:
        """Return the model with the domains that it had before any restriction, or itself if it has those."""
        ...


def iterate_term_edits[Model: TermEditor](
    model: Model, iterate_structural_edits: Callable[[Term], Iterator[Term]]
) -> Iterator[Model]:
    """Yield `model` with each structural edit of one term, and then with each smaller integer."""
    yield from model.edit_terms(iterate_structural_edits)
    # Once its variables are fixed, a sum that loses a term has no solution left.
    if (unrestricted_model := model.restore_domains()) is not model:
        yield from unrestricted_model.edit_terms(iterate_structural_edits)
    yield from model.edit_terms(simplify_integers)


def collect_scope(term: Term) -> tuple[str, ...]:
    """Return the names of the variables of `term`, in order of first occurrence."""
    match term:
        case Variable(name):
            return (name,)
        case Call():
            return term.scope
        case tuple():
            return tuple({name: None for item in term for name in collect_scope(item)})
    return ()


def map_children(term: Term, function: Callable[[Term], Term]) -> Term:
    """Return `term` with `function` applied to each of its arguments or items."""
    if isinstance(term, Call):
        return term.replace_arguments(*map(function, term.arguments))
    return tuple(map(function, term)) if isinstance(term, tuple) else term


def substitute_variables(term: Term, replacements: Mapping[str, Term]) -> Term:
    if isinstance(term, Variable):
        return replacements.get(term.name, term)
    return map_children(term, lambda child: substitute_variables(child, replacements))


def filter_list_items(term: Term, names: Container[str]) -> Term:
    """Return `term` without the list items that have a variable outside `names`."""
    if isinstance(term, tuple):
        return tuple(item for item in term if all(name in names for name in collect_scope(item)))
    return map_children(term, lambda child: filter_list_items(child, names))


def simplify_structure(term: Term, min_length: int, is_row: bool = False) -> Iterator[Term]:
    """Yield `term` with a subexpression replaced by an operand, or with lists cut to `min_length` or more items.

    If `is_row`, the list `term` is a row of a matrix, which must stay rectangular.
    """
    if isinstance(term, Call):
        if term.is_expression:
            yield from _iterate_operands(term.arguments)
        # Equally long lists are usually parallel, as variables are with their coefficients or a table's columns.
        for length in sorted(set(_iterate_list_lengths(term)), reverse=True):
            yield from (_remove_chunk(term, length, chunk) for chunk in _iterate_chunks(length, min_length))
    elif isinstance(term, tuple) and not is_row:
        yield from (
            term[: chunk.start] + term[chunk.stop :] for chunk in _iterate_chunks(len(term), min_length)
        )
    yield from _edit_each_child(
        term, lambda child: simplify_structure(child, min_length, is_row=isinstance(term, tuple))
    )


def simplify_integers(term: Term) -> Iterator[Term]:
    """Yield `term` with one integer closer to zero."""
    if type(term) is int:
        sign = 1 if term > 0 else -1
        values = dict.fromkeys([0, sign, sign * (abs(term) // 2)])
        yield from (value for value in values if abs(value) < abs(term))
    else:
        yield from _edit_each_child(term, simplify_integers)


def _get_children(term: Term) -> tuple[Term, ...]:
    if isinstance(term, Call):
        return term.arguments
    return term if isinstance(term, tuple) else ()


def _edit_each_child(term: Term, iterate_edits: Callable[[Term], Iterator[Term]]) -> Iterator[Term]:
    children = _get_children(term)
    for index, child in enumerate(children):
        for edited_child in iterate_edits(child):
            edited = (*children[:index], edited_child, *children[index + 1 :])
            yield term.replace_arguments(*edited) if isinstance(term, Call) else edited


def _iterate_operands(items: tuple[Term, ...]) -> Iterator[Term]:
    for item in items:
        if isinstance(item, tuple):
            yield from _iterate_operands(item)
        elif isinstance(item, Variable) or (isinstance(item, Call) and item.is_expression):
            yield item


def _iterate_list_lengths(term: Term) -> Iterator[int]:
    if isinstance(term, tuple):
        yield len(term)
    for child in _get_children(term):
        yield from _iterate_list_lengths(child)


def _iterate_chunks(length: int, min_length: int) -> Iterator[range]:
    """Yield all the indices below `length`, then each half, and so on, where `min_length` others remain."""
    size = length
    while size:
        if length - size >= min_length:
            yield from (range(start, start + size) for start in range(0, length, size))
        size //= 2


def _remove_chunk(term: Term, length: int, chunk: range) -> Term:
    """Remove the indices of `chunk` from every list of `length` items in `term`."""
    if isinstance(term, tuple) and len(term) == length:
        term = term[: chunk.start] + term[chunk.stop :]
    return map_children(term, lambda child: _remove_chunk(child, length, chunk))
