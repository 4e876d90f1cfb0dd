"""The edits of FlatZinc's calls and search annotations, as terms."""

from collections.abc import Collection, Iterator
from itertools import batched, chain

from ..terms import Call, Term, Variable, collect_scope, simplify_structure


def filter_annotation(term: Term, removed: Collection[str]) -> Term | None:
    """Return the search annotation `term` without the `removed` variables, or None if nothing is left of it."""
    match term:
        case Call("seq_search" | "warm_start_array", (tuple(phases),)):
            filtered = (filter_annotation(phase, removed) for phase in phases)
            items = tuple(phase for phase in filtered if phase is not None)
        case Call("int_search" | "bool_search" | "set_search", (tuple(variables), *_)):
            items = tuple(
                item for item in variables if isinstance(item, Variable) and item.name not in removed
            )
        case _:
            return None if any(name in removed for name in collect_scope(term)) else term
    return term.replace_arguments(items, *term.arguments[1:]) if items else None


def simplify_call(call: Call) -> Iterator[Call]:
    """Yield `call` with shorter arrays. A table stays rectangular, and a sum has a coefficient for each term."""
    match call:
        case Call(str(name), (tuple(variables), tuple(cells))) if "table" in name and variables:
            table = call.replace_arguments(variables, tuple(batched(cells, len(variables), strict=False)))
            for smaller in simplify_structure(table, 1):
                columns, rows = smaller.arguments
                yield call.replace_arguments(columns, tuple(chain.from_iterable(rows)))
        case Call(str(name)) if "_lin_" in name:
            yield from _fold_constant_terms(call)
            calls = simplify_structure(call, 1)
            yield from (item for item in calls if len(item.arguments[0]) == len(item.arguments[1]))
        case _:
            yield from simplify_structure(call, 0 if call.function == "bool_clause" else 1)


def _fold_constant_terms(call: Call) -> Iterator[Call]:
    """Yield the linear `call` with its constant terms moved to the right-hand side, if it has some and others."""
    match call.arguments:
        case (tuple(coefficients), tuple(operands), int(bound), *literal):
            terms = list(zip(coefficients, operands, strict=True))
            remaining = [term for term in terms if not isinstance(term[1], int)]
            if 0 < len(remaining) < len(terms):
                bound -= sum(coefficient * value for coefficient, value in terms if isinstance(value, int))
                yield call.replace_arguments(*zip(*remaining, strict=True), bound, *literal)
