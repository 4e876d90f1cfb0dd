"""Tokenize FlatZinc, and parse its values."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NoReturn

from ...domains import build_interval_domain, from_runs, normalize_domain
from ...errors import InputError, format_truncated
from .syntax import FixedSet, Value

END = ""
_INTEGER = r"[-+]?(?:0x[0-9a-fA-F]+|0o[0-7]+|[0-9]+)"
_FLOAT = r"[-+]?[0-9]+(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)"
_TOKEN = re.compile(
    rf"""\s*+(?:%[^\r\n]*+\s*+)*+([,()\[\];]|[A-Za-z_]\w*|::|{_FLOAT}|{_INTEGER}|\.\.|"(?:[^"\\\n]|\\.)*+"|.|\Z)""",
    re.ASCII,
)
_MAX_LITERAL = 2**63


def unescape_string(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1])


def list_token_lines(text: str) -> list[int]:
    """Return the line number of each token of `text`, by position."""
    line_numbers, line_number, offset = [], 1, 0
    for match in _TOKEN.finditer(text):
        line_number += text.count("\n", offset, offset := match.start(1))
        line_numbers.append(line_number)
    return line_numbers


class Lexer:
    """A cursor over the tokens. A position is a token's index, whose line is computed only for an error."""

    def __init__(self, text: str, format_line_location: Callable[[int], str]) -> None:
        self._text, self._format_line_location = text, format_line_location
        self._tokens: list[str] = _TOKEN.findall(text)
        self.position = 0
        self.symbols: dict[str, Value] = {"true": True, "false": False}
        """The value of each identifier, and of each literal parsed so far."""

    def format_location(self, position: int) -> str:
        match = next(islice(_TOKEN.finditer(self._text), position, None))
        end = min(match.start(1), len(self._text.rstrip()))
        return self._format_line_location(self._text.count("\n", 0, end) + 1)

    def raise_error(self, message: str, position: int | None = None) -> NoReturn:
        raise InputError(
            f"{self.format_location(self.position if position is None else position)}: {message}"
        )

    def raise_unexpected_token(self, expected: str) -> NoReturn:
        self.raise_error(
            f"expected {expected}, not "
            f"{format_truncated(self.next_token) if self.next_token else 'the end of the file'}"
        )

    @property
    def next_token(self) -> str:
        return self._tokens[self.position]

    def accept_token(self, token: str) -> bool:
        if self._tokens[self.position] != token:
            return False
        self.position += 1
        return True

    def expect_tokens(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept_token(token):
                self.raise_unexpected_token(repr(token))

    def parse_identifier(self) -> str:
        token = self._tokens[self.position]
        if not token.isidentifier():
            self.raise_unexpected_token("a name")
        self.position += 1
        return token

    def parse_integer(self) -> int:
        value = self._parse_atom()
        if type(value) is not int:
            self.position -= 1
            self.raise_unexpected_token("an integer")
        return value

    def skip_brackets(self) -> None:
        """Skip to the end of the parentheses whose opening one has just been consumed."""
        tokens, depth = self._tokens, 1
        while depth:
            token = tokens[self.position]
            if token in (";", END):
                self.raise_unexpected_token("')'")
            depth += (token == "(") - (token == ")")
            self.position += 1

    def parse_value(self) -> Value:
        return self.parse_list("]", self.parse_scalar) if self.accept_token("[") else self.parse_scalar()

    def parse_list(self, closing_bracket: str, parse_item: Callable[[], Value]) -> list[Value]:
        """Parse the items up to `closing_bracket`. The opening bracket has just been consumed."""
        tokens, symbols, items = self._tokens, self.symbols, []
        while (token := tokens[self.position]) != closing_bracket:
            symbol = symbols.get(token)
            if (
                symbol is not None and type(symbol) is not list
            ):  # the fast path, for most tokens of a large file
                if (separator := tokens[self.position + 1]) == ",":
                    items.append(symbol)
                    self.position += 2
                    continue
                if separator == closing_bracket:
                    items.append(symbol)
                    self.position += 1
                    break
            items.append(parse_item())
            if tokens[self.position] != closing_bracket and not self.accept_token(","):
                self.raise_unexpected_token(f"',' or {closing_bracket!r}")
        self.position += 1
        return items

    def parse_scalar(self) -> Value:
        """Parse a value that is not an array literal. An identifier may still refer to an array."""
        if self.accept_token("{"):
            return self._parse_set_literal()
        value = self._parse_atom()
        if type(value) is list and self.accept_token("["):
            index = self.parse_integer()
            if not 1 <= index <= len(value):
                self.raise_error(f"the index {index} is outside 1..{len(value)}")
            self.expect_tokens("]")
            return value[index - 1]
        if type(value) in (int, float) and self.accept_token(".."):
            return (
                FixedSet(build_interval_domain(value, self.parse_integer()))
                if type(value) is int
                else self._skip_float_bound()
            )
        return value

    def _parse_set_literal(self) -> Value:
        """Parse the integers and ranges after a `{`, as in `{1,3..5}`."""
        items = self.parse_list("}", self._parse_set_item)
        ranges = [item if type(item) is tuple else (item, item) for item in items]
        bound_types = {type(bound) for bounds in ranges for bound in bounds}
        if float in bound_types:
            return 0.0  # any float is rejected where it is used
        if bound_types - {int}:
            self.raise_error("a set may contain only integers", self.position - 1)
        if tuple not in map(type, items):
            return FixedSet(normalize_domain(items))
        return FixedSet(from_runs(ranges))

    def _parse_set_item(self) -> Value:
        value = self._parse_atom()
        return (value, self._parse_atom()) if self.accept_token("..") else value

    def _skip_float_bound(self) -> float:
        self._parse_atom()
        return 0.0

    def _parse_atom(self) -> Value:
        token = self._tokens[self.position]
        if token not in self.symbols:
            self.symbols[token] = self._parse_literal(token)
        self.position += 1
        return self.symbols[token]

    def _parse_literal(self, token: str) -> Value:
        if re.fullmatch(_INTEGER, token):
            value = (
                int(token, 0 if "x" in token or "o" in token else 10) if len(token) < 30 else _MAX_LITERAL + 1
            )
            if abs(value) > _MAX_LITERAL:
                self.raise_error(f"{format_truncated(token)} does not fit in 64 bits")
            return value
        if re.fullmatch(_FLOAT, token):
            return float(token)
        if len(token) > 1 and token[0] == '"':
            return unescape_string(token)
        if token.isidentifier():
            self.raise_error(f"{format_truncated(token)} is not declared")
        self.raise_unexpected_token("a value")
