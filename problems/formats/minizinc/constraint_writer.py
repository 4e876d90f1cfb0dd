"""Format lowered constraints as MiniZinc, with the standard library's globals."""

import re
from collections.abc import Iterable, Iterator
from typing import assert_never

from ...domains import Domain, get_domain_runs
from ...lowering import as_basic_constraint
from ...nodes import (
    Abs,
    AllDifferent,
    And,
    Cardinality,
    Circuit,
    Compare,
    Constraint,
    Cumulative,
    Define,
    DistinctValues,
    Element,
    Expression,
    IfThenElse,
    In,
    Inverse,
    IsTrue,
    LexLess,
    Linear,
    Max,
    Min,
    NoOverlap,
    Occurrences,
    Or,
    Product,
    Quotient,
    Regular,
    Remainder,
    Table,
    Xor,
)
from ...nodes.expression import Namer
from ...nodes.sums import format_addends
from ..flatzinc.notation import format_list

# By node type, a template for the texts of its fields. MiniZinc indexes from 1.
_TEMPLATES = {
    Abs: "abs({0})",
    Element: "{0}[{1} + 1]",
    IfThenElse: "if {0} then {1} else {2} endif",
    Max: "max({0})",
    Min: "min({0})",
    Product: "{0} * {1}",
    Quotient: "{0} div {1}",
    Remainder: "{0} mod {1}",
    Circuit: "circuit([it + 1 | it in {0}])",
    Cumulative: "cumulative({0}, {1}, {2}, {3})",
    Inverse: "inverse([it + 1 | it in {0}], [it + 1 | it in {1}])",
    NoOverlap: "disjunctive_strict({0}, {1})",
    And: "forall({0})",
    Or: "exists({0})",
    Xor: "xorall({0})",
}
NATIVE = (*_TEMPLATES, Cardinality, DistinctValues, LexLess, Occurrences, Regular)
REIFIED = (And, Compare, In, Or, Xor)
# Each global has a file of its own. Including them all, as globals.mzn does, fails with Debian's Gecode.
_GLOBALS = re.compile(
    r"\b(all_different|circuit|count|cumulative|disjunctive_strict|global_cardinality\w*|inverse|lex_less\w*"
    r"|nvalue|regular|table)\("
)


def iterate_includes(texts: Iterable[str]) -> Iterator[str]:
    for name in sorted({name for text in texts for name in _GLOBALS.findall(text)}):
        yield f'include "{name}.mzn";'


def format_node(node: Expression, get_name: Namer) -> str:
    match node:
        case Linear(terms, constant):
            text = format_addends(
                ((coefficient, get_name(variable)) for variable, coefficient in terms), constant
            )
            return text if node.variable is not None or (not terms and constant >= 0) else f"({text})"
        case IsTrue(literal):
            return f"({format_node(literal, get_name)} = 1)"
        case Define(result, Constraint() as condition):
            return f"({format_node(result, get_name)} = 1) <-> ({format_node(condition, get_name)})"
        case Define(result, DistinctValues(items)):
            return f"nvalue({format_node(result, get_name)}, {_format_nodes(items, get_name)})"
        case Define(result, Occurrences(items, value)):
            arguments = (
                _format_nodes(items, get_name),
                format_node(value, get_name),
                format_node(result, get_name),
            )
            return f"count({', '.join(arguments)})"
        case Define(result, function):
            return f"{format_node(result, get_name)} = {format_node(function, get_name)}"
        case In(expression, values):
            return f"{format_node(expression, get_name)} in ({format_set(values)})"
        case LexLess(left, right, or_equal):
            predicate = "lex_lesseq" if or_equal else "lex_less"
            return f"{predicate}({_format_nodes(left, get_name)}, {_format_nodes(right, get_name)})"
        case Cardinality(items, values, counts, closed):
            arguments = _format_nodes(items, get_name), str(list(values)), _format_nodes(counts, get_name)
            return f"global_cardinality{'_closed' if closed else ''}({', '.join(arguments)})"
        case Regular():
            return _format_regular(node, get_name)
        case _ if type(node) in _TEMPLATES:
            fields = (
                format_list(field) if isinstance(field, tuple) else field
                for field in node.map_children(lambda child: format_node(child, get_name))
            )
            return _TEMPLATES[type(node)].format(*fields)
    assert isinstance(node, Constraint), f"{node} has not been lowered"
    return _format_basic_constraint(node, get_name)


def _format_basic_constraint(constraint: Constraint, get_name: Namer) -> str:
    match as_basic_constraint(constraint):
        case AllDifferent(expressions):
            return f"all_different({_format_nodes(expressions, get_name)})" if expressions else "true"
        case Compare(expression, relation):
            return f"{format_node(expression, get_name)} {relation} 0"
        case Table(scope, rows, allowed):
            if not (scope and rows):
                return str(bool(rows) == allowed).lower()
            if allowed:
                matrix = "|".join(", ".join(map(str, row)) for row in sorted(rows))
                return f"table({format_list(f'{get_name(variable)}' for variable in scope)}, [|{matrix}|])"
            clauses = (
                format_list(
                    f"{get_name(variable)} != {value}" for variable, value in zip(scope, row, strict=True)
                )
                for row in sorted(rows)
            )
            return f"forall({format_list(f'exists({clause})' for clause in clauses)})"
        case unknown:
            assert_never(unknown)


def _format_regular(node: Regular, get_name: Namer) -> str:
    """Format `node` as `regular`, which numbers both states and symbols from 1 and rejects in state 0."""
    states = sorted({node.start, *node.accepting, *(state for arc in node.transitions for state in arc[::2])})
    state_numbers, symbols = (
        {state: index for index, state in enumerate(states, 1)},
        sorted({arc[1] for arc in node.transitions}),
    )
    targets = {(source, value): state_numbers[target] for source, value, target in node.transitions}
    matrix = "|".join(", ".join(str(targets.get((state, value), 0)) for value in symbols) for state in states)
    word = (
        f"let {{ var 1..{len(symbols)}: at; constraint {symbols}[at] = {format_node(item, get_name)} }} in at"
        for item in node.items
    )
    accepting = format_set(sorted(state_numbers[state] for state in node.accepting))
    automaton = f"{len(states)}, {len(symbols)}, [|{matrix}|], {state_numbers[node.start]}, {accepting}"
    return f"regular({format_list(word)}, {automaton})"


def _format_nodes(nodes: Iterable[Expression], get_name: Namer) -> str:
    return format_list(format_node(node, get_name) for node in nodes)


def format_set(values: Domain) -> str:
    runs = get_domain_runs(values)
    if len(values) > 1000 * len(runs) or len(runs) == 1:
        return " union ".join(
            f"{low}..{high}" if len(runs) == 1 else f"({low}..{high})" for low, high in runs
        )
    return f"{{{', '.join(map(str, values))}}}"
