"""Split MiniZinc source text into tokens and items. MiniZinc has already accepted the text."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...file_io import read_bytes

_TOKEN = re.compile(r"""%[^\r\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\w+|::|[=!<>~]=|\S)""", re.DOTALL)
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(str):
    """A token's text, with its offsets in the source text."""

    start: int
    end: int


def read_source_text(path: Path) -> str:
    return read_bytes(path).decode("utf-8-sig", errors="replace")  # MiniZinc permits any bytes in comments


def tokenize_text(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token]


def tokenize_with_offsets(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        if token := Token(match[1] or ""):
            token.start, token.end = match.span()
            tokens.append(token)
    return tokens


def split_tokens[T: str](tokens: Sequence[T], separators: tuple[str, ...]) -> list[list[T]]:
    """Split `tokens` at the `separators` outside brackets. Stop at a closing bracket that has no opening one."""
    groups: list[list[T]] = [[]]
    depth = 0
    for token in tokens:
        depth += _NESTING.get(token, 0)
        if depth < 0:
            break
        if depth == 0 and token in separators:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups
