"""Find the top-level variables whose definition contains a free variable: `_`, or a `let` variable with no value.

MiniZinc's model interface omits every variable that has a definition, so this reads the source text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from ...provenance import Source
from .lexer import read_source_text, split_tokens, tokenize_text

_FUNCTION_KEYWORDS = ("function", "predicate", "test")
_OTHER_KEYWORDS = ("annotation", "constraint", "enum", "include", "output", "solve", "type")


def find_free_definitions(source: Source, included_files: Iterable[str]) -> set[str]:
    """Return the names in `source` and `included_files` whose definitions contain a free variable.

    Omit those annotated with `no_output`, and all of them if the model selects its outputs with `add_to_output`.
    """
    assert source.path is not None
    texts = [f"{name} = {value}" for name, value in source.defines]
    names = set()
    for path in (source.path, *source.data, *map(Path, included_files)):
        text = read_source_text(path)
        if ".json" in map(str.lower, path.suffixes[-2:]):
            names.update(re.findall(r'"(\w+)"\s*:\s*\[[^":]*\bnull\b', text))  # JSON's spelling of `_`
        else:
            texts.append(text)
    definitions: dict[str, list[str]] = {}
    function_bodies: defaultdict[str, list[str]] = defaultdict(list)
    hidden_names = set()
    for text in texts:
        for item in split_tokens(tokenize_text(text), (";",)):
            if not item or item[0] in _OTHER_KEYWORDS:
                continue
            head, *body_parts = split_tokens(item, ("=",))
            if "add_to_output" in head:
                return set()
            name, body = _get_declared_name(head), item[len(head) + 1 :]
            if "no_output" in head:
                hidden_names.add(name)
            if item[0] in _FUNCTION_KEYWORDS or split_tokens(head, ("::",))[0][-1:] == [")"]:
                function_bodies[name] += body
            elif body_parts:
                definitions[name] = body
    free_functions = {name for name, body in function_bodies.items() if _has_free_variable(body)}
    while callers := _find_callers(function_bodies, free_functions) - free_functions:
        free_functions |= callers
    names |= {name for name, body in definitions.items() if _has_free_variable(body)}
    return (names | _find_callers(definitions, free_functions)) - hidden_names


def _get_declared_name(head: list[str]) -> str:
    """Return the name that `head`, the tokens of an item before its `=`, declares or assigns."""
    declarator = split_tokens(head, (":",))[-1]
    return next((token.strip("'") for token in declarator if token not in _FUNCTION_KEYWORDS), "")


def _find_callers(bodies: dict[str, list[str]], function_names: set[str]) -> set[str]:
    if not function_names:
        return set()
    return {name for name, body in bodies.items() if not function_names.isdisjoint(_iterate_calls(body))}


def _iterate_calls(body: list[str]) -> Iterator[str]:
    return (token.strip("'") for token, following in pairwise(body) if following == "(")


def _has_free_variable(body: list[str]) -> bool:
    for index, token in enumerate(body):
        if token == "_" and _is_anonymous_variable(body, index):
            return True
        if token == "let":
            for item in split_tokens(body[index + 2 :], (",", ";")):
                if item and item[0] != "constraint" and len(split_tokens(item, ("=",))) == 1:
                    return True
    return False


def _is_anonymous_variable(body: list[str], index: int) -> bool:
    """Return False if the `_` at `index` is a generator variable (`_, j in S`) or an index set (`array[_] of`)."""
    following = body[index + 1 : index + 16]
    while following[:1] == [","]:
        following = following[2:]
    return following[:1] != ["in"] and following[:2] != ["]", "of"]
