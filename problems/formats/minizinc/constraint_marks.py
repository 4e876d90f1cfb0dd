"""Rewrite a model so that each of the user's constraints is the argument of a marker predicate with no semantics.

In the root context, MiniZinc folds a constraint into domains, simplifies the others with it, and stops at the first
inconsistency. As an argument, a constraint is reified: it affects no other, and is false where it is undefined.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...locations import Location
from ...provenance import Source
from .lexer import Token, split_tokens, tokenize_with_offsets

CONSTRAINT_MARK = "crosscount_constraint"
_PARAMETERS = "int: site_index, array[int] of string: labels, var bool: condition :: promise_ctx_monotone"
# MiniZinc calls the _reif form under a variable `if` or `where`.
MARK_DECLARATIONS = f"""
predicate {CONSTRAINT_MARK}({_PARAMETERS});
predicate {CONSTRAINT_MARK}_reif({_PARAMETERS}, var bool: is_required);
"""
_WRAPPERS = ("symmetry_breaking_constraint", "redundant_constraint", "implied_constraint")
_CONJUNCTIONS = ("/\\", "∧")
_WEAKER_OPERATORS = ("\\/", "->", "<-", "xor", "∨", "→", "←", "↔", "⟷", "⊻")
_TYPES_WITHOUT_DOMAIN = ("int", "bool", "float", "set", "opt", "tuple", "record", "any")
_NESTING = {"(": 1, "[": 1, "{": 1, "if": 1, ")": -1, "]": -1, "}": -1, "endif": -1}


class MarkSite(NamedTuple):
    """A constraint in the source text. The labels of its marker are its name and the values of `loop_names`."""

    location: Location
    loop_names: tuple[str, ...]


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: str


class ConstraintMarker:
    def __init__(self, source: Source, input_arguments: Sequence[str | Path]) -> None:
        """Report the files of `source` by the user's paths. `input_arguments` starts with them, or their copies."""
        self.sites: list[MarkSite] = []
        self._user_paths = dict(zip(input_arguments, (source.path, *source.data), strict=False))

    def mark_constraints(self, path: Path, text: str) -> str:
        """Return `text`, the content of `path`, with its constraints marked. Line numbers do not change."""
        self._file = str(self._user_paths.get(path) or str(path).removeprefix(f"{Path.cwd()}/"))
        self._text, self._line_ends = text, [match.start() for match in re.finditer("\n", text)]
        chunks, copied_offset = [], 0
        for item in split_tokens(tokenize_with_offsets(text), (";",)):
            for start, end, replacement in self._mark_item(item):
                chunks += [text[copied_offset:start], replacement]
                copied_offset = end
        return "".join([*chunks, text[copied_offset:]])

    def _mark_item(self, item: list[Token]) -> Iterator[_Edit]:
        match item:
            case ["constraint", "::", name, *expression]:
                yield from self._mark_expression(expression, (), name)
            case ["constraint", *expression]:
                yield from self._mark_expression(expression, (), '""')
            case ["var" | "array", *_]:
                yield from self._mark_definition(item)

    def _mark_definition(self, item: list[Token]) -> Iterator[_Edit]:
        """Make a constraint of the definition in `var 0..9: y = x + 5`, as its domain restricts other variables."""
        head = split_tokens(item, ("=",))[0]
        value, (type_tokens, *declarators) = item[len(head) + 1 :], split_tokens(head, (":",))
        if not value or "_" in value or "var" not in type_tokens or len(declarators) != 1:
            return
        domain_index, (name, *_) = type_tokens.index(Token("var")) + 1, declarators[0]
        has_inferred_shape = not {"int", "_"}.isdisjoint(type_tokens[:domain_index])
        if has_inferred_shape or type_tokens[domain_index] in _TYPES_WITHOUT_DOMAIN:
            return
        call = self._open_mark(item, (), '""')
        equation = f"array1d({name}) = array1d(" if item[0] == "array" else f"{name} = ("
        equals_sign = item[len(head)]
        yield _Edit(equals_sign.start, equals_sign.end, f"; constraint {call}{equation}")
        yield _Edit(item[-1].end, item[-1].end, "))")

    def _mark_expression(
        self, tokens: list[Token], loop_names: tuple[str, ...], name: str
    ) -> Iterator[_Edit]:
        """Mark each conjunct of `tokens`. `name` is a MiniZinc string literal."""
        if len(conjuncts := _split_conjunction(tokens)) > 1:
            for conjunct in conjuncts:
                yield from self._mark_expression(conjunct, loop_names, name)
            return
        operand = tokens
        while len(operand) > 2 and operand[-2] == "::":
            if operand[-1].startswith('"'):
                name = operand[-1]
            operand = operand[:-2]
        parts, generators = _split_compound(operand)
        for part in parts:
            yield from self._mark_expression(part, (*loop_names, *_list_loop_names(generators)), name)
        if not parts:
            yield _Edit(tokens[0].start, tokens[0].start, f" {self._open_mark(operand, loop_names, name)}")
            yield _Edit(tokens[-1].end, tokens[-1].end, ")")

    def _open_mark(self, tokens: list[Token], loop_names: tuple[str, ...], name: str) -> str:
        """Add the site of `tokens`, and return a call of the marker up to its last argument."""
        words = [tokens[0]] + [
            token if token.start == previous.end else f" {token}" for previous, token in pairwise(tokens)
        ]
        line = bisect_left(self._line_ends, tokens[0].start) + 1
        self.sites.append(MarkSite(Location(self._file, line, "".join(words)), loop_names))
        labels = ", ".join([name, *(f"show({loop_name})" for loop_name in loop_names)])
        return f"{CONSTRAINT_MARK}({len(self.sites) - 1}, [{labels}], "


def _iterate_outer_indices(tokens: list[Token]) -> Iterator[int]:
    """Yield the index of each token that is in no bracket and no `if`, including the opening ones."""
    depth = 0
    for index, token in enumerate(tokens):
        if depth == 0:
            yield index
        depth += _NESTING.get(token, 0)


def _split_conjunction(tokens: list[Token]) -> list[list[Token]]:
    """Split `tokens` at each top-level conjunction, unless an operator with lower precedence is there too."""
    conjuncts, start = [], 0
    for index in _iterate_outer_indices(tokens):
        token = tokens[index]
        if token == "let":  # its body extends to the end
            break
        is_adjacent = index + 1 < len(tokens) and tokens[index + 1].start == token.end
        pair = token + tokens[index + 1] if is_adjacent else token
        if token in _WEAKER_OPERATORS or pair in _WEAKER_OPERATORS:
            return [tokens]
        if index >= start and (token in _CONJUNCTIONS or pair in _CONJUNCTIONS):
            conjuncts.append(tokens[start:index])
            start = index + (1 if token in _CONJUNCTIONS else 2)
    return [*conjuncts, tokens[start:]]


def _split_compound(tokens: list[Token]) -> tuple[list[list[Token]], list[Token]]:
    """Return the constraints that `tokens` only combines, if any, and the generators that bind names in them."""
    outer_indices = list(_iterate_outer_indices(tokens))
    match [tokens[index] for index in outer_indices]:
        case ["("]:
            return [tokens[1:-1]], []
        case [wrapper, "("] if wrapper in _WRAPPERS:
            return [tokens[2:-1]], []
        case ["forall", "(", "("]:
            return [tokens[outer_indices[2] + 1 : -1]], tokens[2 : outer_indices[2] - 1]
        case ["forall", "("] if tokens[2] == "[" and len(list(_iterate_outer_indices(tokens[2:-1]))) == 1:
            body, *generators = split_tokens(tokens[3:], ("|",))
            if len(generators) == 1 and len(split_tokens(body, (":",))) == 1:
                return [body], generators[0]
        case ["if"]:
            return _list_branches(tokens[1:-1]), []
        case ["let", "{", "in", *_] if not any(map(_is_restrictive, split_tokens(tokens[2:], (",", ";")))):
            return [tokens[outer_indices[2] + 1 :]], []
    return [], []


def _list_branches(tokens: list[Token]) -> list[list[Token]]:
    """Return the branches in `tokens`, which are those between an `if` and its `endif`."""
    starts = [
        index for index in _iterate_outer_indices(tokens) if tokens[index] in ("then", "elseif", "else")
    ]
    return [
        tokens[start + 1 : end]
        for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True)
        if tokens[start] != "elseif"
    ]


def _is_restrictive(let_item: list[Token]) -> bool:
    """Return whether `let_item` can exclude values of other variables: a constraint, or a variable's definition."""
    head, *values = split_tokens(let_item, ("=",))
    return "constraint" in head or (bool(values) and ("var" in head or "any" in head))


def _list_loop_names(generators: list[Token]) -> list[str]:
    """Return the names that `generators` binds, such as i and j in `i, j in S where i < j`."""
    return [
        generator[0]
        for generator in split_tokens(generators, (",",))
        if generator and generator[0] != "_" and generator[1:2] in ([], ["in"])
    ]
