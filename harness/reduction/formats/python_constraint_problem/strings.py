"""Constraints that are strings. Edits keep the remaining text as it is, since the library parses it by pattern."""

import ast
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from ..terms import Call, Variable


class Text(NamedTuple):
    """The function of a constraint that is a string. Its arguments are its variables."""

    text: str


def convert_string(text: str, variables: Mapping[Hashable, Variable]) -> Call:
    """Convert the Python expression `text`, whose names are among the keys of `variables` or are built in."""
    names = (node.id for node in ast.walk(ast.parse(text.strip())) if isinstance(node, ast.Name))
    return Call(Text(text), tuple(variables[name] for name in dict.fromkeys(names) if name in variables))


def iterate_shorter_strings(text: str) -> Iterator[str]:
    """Yield `text` with each operator replaced by each of its operands."""
    source = text.strip().encode()  # a node's offsets count bytes
    if b"\n" in source:
        return
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp):
            for operand in ast.iter_child_nodes(node):
                if isinstance(operand, ast.expr):
                    operand_text = source[operand.col_offset : operand.end_col_offset]
                    yield (source[: node.col_offset] + operand_text + source[node.end_col_offset :]).decode()
