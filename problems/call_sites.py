"""Find the line of the user's Python code that a frame is running, with the values of its loop variables.

This file imports nothing of crosscount, so that another installation can run it too.
"""

from __future__ import annotations

import ast
import enum
import importlib.util
import numbers
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from types import CodeType, FrameType, GeneratorType
from typing import Any, NamedTuple

MAX_VALUE_LENGTH = 40
_LIBRARIES = ("crosscount", "ortools", "cpmpy", "constraint")
_LIBRARY_DIRECTORIES = (f"{Path(os.__file__).parent}{os.sep}", f"{Path(__file__).parent}{os.sep}")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

CallSite = tuple[str, int, str, dict[str, "int | str"]]
"""The file, the line, the source text, and the value of each loop variable."""
_Span = tuple[tuple[int, int], tuple[int, int]]
"""The line and the column of a start and of an end."""


class _Instruction(NamedTuple):
    file: str
    line: int
    text: str
    loop_names: tuple[str, ...]


class _SourceFile(NamedTuple):
    display_path: str
    lines: list[str]
    tree: ast.Module


class CallSiteFinder:
    """Caches what it parses. `main_file` is the user's code even if it is installed."""

    def __init__(self, main_file: str = "") -> None:
        self._main_file, self._working_directory = main_file, Path.cwd()
        self._files: dict[str, _SourceFile | None] = {}
        # Hashing a code object is slow. Each value holds the code, so that its id stays unique.
        self._instructions: dict[tuple[int, int], tuple[_Instruction | None, CodeType]] = {}
        self._positions: dict[int, list[Any]] = {}

    def find_call_site(self, frames: Iterable[FrameType]) -> CallSite | None:
        """Return the site of the first of `frames` in the user's code, with the loop variables of all of them."""
        innermost, values = None, {}
        for frame in frames:
            code = frame.f_code
            if self._files.get(code.co_filename, True) is None:
                continue
            key = id(code), frame.f_lasti
            if key not in self._instructions:
                self._instructions[key] = self._describe_instruction(frame), code
            if instruction := self._instructions[key][0]:
                innermost = innermost or instruction
                if instruction.loop_names:
                    values = _read_loop_variables(frame, instruction.loop_names) | values
        return innermost and (innermost.file, innermost.line, innermost.text, values)

    def _describe_instruction(self, frame: FrameType) -> _Instruction | None:
        filename, line = frame.f_code.co_filename, frame.f_lineno
        if filename not in self._files:
            is_library = (
                str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES
                or filename.startswith(_LIBRARY_DIRECTORIES)
                or "-packages" in filename
            )
            is_user_code = filename == self._main_file or not is_library
            self._files[filename] = self._parse_file(filename) if is_user_code else None
        if (file := self._files[filename]) is None or not line or line > len(file.lines):
            return None
        span = self._get_instruction_span(frame)
        nodes = list(_iterate_enclosing_nodes(file.tree, span or ((line, 0), (line, 0)), bool(span)))
        loop_names = tuple(_iterate_loop_names(nodes))
        return _Instruction(file.display_path, line, _get_source_text(nodes, line, file.lines), loop_names)

    def _get_instruction_span(self, frame: FrameType) -> _Span | None:
        """Return the source span of the current instruction of `frame`, or None if this Python has no columns."""
        code = frame.f_code
        if not hasattr(code, "co_positions"):
            return None
        if id(code) not in self._positions:
            self._positions[id(code)] = list(code.co_positions())
        line, end_line, column, end_column = self._positions[id(code)][frame.f_lasti // 2]
        return None if column is None else ((line, column), (end_line, end_column))

    def _parse_file(self, filename: str) -> _SourceFile | None:
        path = self._working_directory / filename
        if not path.is_file():
            return None
        try:
            text = importlib.util.decode_source(path.read_bytes())
            tree = ast.parse(text)
        except (OSError, SyntaxError, ValueError, RecursionError):  # the file changed, or is not the code's
            return None
        if filename != self._main_file and path.is_relative_to(self._working_directory):
            filename = str(path.relative_to(self._working_directory))
        return _SourceFile(filename, text.split("\n"), tree)


def record_yield_sites(generator: Any, call_sites: list[CallSite | None]) -> Iterator[Any]:
    """Yield the items of `generator`, and append the site that yields each to `call_sites`."""
    finder = CallSiteFinder()
    for item in generator:
        frames, delegate = [], generator
        while isinstance(delegate, GeneratorType):
            frames.append(delegate.gi_frame)
            delegate = delegate.gi_yieldfrom
        call_sites.append(finder.find_call_site(reversed(frames)))
        yield item


def _iterate_enclosing_nodes(node: ast.AST, span: _Span, has_columns: bool) -> Iterator[Any]:
    """Yield the descendants of `node` that contain `span`, outermost first. Without columns, only statements."""
    start, end = span
    for _, field in ast.iter_fields(node):
        children = field if isinstance(field, list) else [field]
        if children and isinstance(children[0], ast.stmt):
            last = bisect_right(children, start[0], key=lambda statement: statement.lineno)
            children = children[
                bisect_left(children, end[0], key=lambda statement: statement.end_lineno) : last
            ]
        for child in children:
            if isinstance(child, ast.match_case):  # it has no position
                yield from _iterate_enclosing_nodes(child, span, has_columns)
            elif _contains_span(child, span, has_columns):
                yield child
                yield from _iterate_enclosing_nodes(child, span, has_columns)
                return


def _contains_span(node: Any, span: _Span, has_columns: bool) -> bool:
    if not has_columns:
        return isinstance(node, ast.stmt) and node.lineno <= span[0][0] <= (node.end_lineno or 0)
    return (
        hasattr(node, "end_col_offset")
        and (node.lineno, node.col_offset) <= span[0]
        and span[1] <= (node.end_lineno, node.end_col_offset)
    )


def _iterate_loop_names(nodes: list[Any]) -> Iterator[str]:
    """Yield the variables of the loops among `nodes` whose body has the next node, in the innermost function."""
    function_indices = [
        index for index, node in enumerate(nodes) if isinstance(node, ast.FunctionDef | ast.Lambda)
    ]
    for node, child in pairwise(nodes[max(function_indices, default=0) :]):
        loops = []
        if isinstance(node, _COMPREHENSIONS):
            loops = node.generators
        elif isinstance(node, ast.For) and child in node.body:
            loops = [node]
        for loop in loops:
            names = [name for name in ast.walk(loop.target) if isinstance(name, ast.Name) and name.id != "_"]
            yield from (name.id for name in sorted(names, key=lambda name: (name.lineno, name.col_offset)))


def _get_source_text(nodes: list[Any], line: int, lines: list[str]) -> str:
    """Return the text of the outermost of `nodes` that starts on `line`, or else of the simple statement."""
    candidates = [node for node in nodes if not isinstance(getattr(node, "body", None), list)]
    if not candidates:
        return lines[line - 1].strip()
    node = next((node for node in candidates if node.lineno == line), candidates[0])
    if node.lineno != node.end_lineno:
        return ast.unparse(node)
    return lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()


def _read_loop_variables(frame: FrameType, names: Iterable[str]) -> dict[str, int | str]:
    local_values, values = frame.f_locals, {}
    for name in names:
        # In a comprehension at the top level, the locals are only the comprehension's variables.
        value = local_values[name] if name in local_values else frame.f_globals.get(name)
        if type(value) is int:
            values[name] = value
        elif 0 < len(text := _format_value(value)) <= MAX_VALUE_LENGTH:
            values[name] = text
    return values


def _format_value(value: Any) -> str:
    """Format `value` if it is plain data or a library's variable, or else return "". Run none of the user's code."""
    if isinstance(value, enum.Enum):
        return str(value.name)
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, tuple) and len(value) <= MAX_VALUE_LENGTH:
        items = list(map(_format_value, value))
        return f"({', '.join(items)})" if all(items) else ""
    if type(value).__name__ in ("IntVar", "_IntVarImpl", "_BoolVarImpl"):
        return str(value) if type(value).__module__.partition(".")[0] in _LIBRARIES else ""
    return ""
