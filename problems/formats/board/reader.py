"""Read a board file: a square grid of `.` (free), `Q` (a placed queen) and `x` (blocked), or CSPLib's form."""

import re
from collections.abc import Mapping

from ...catalogue import DEFAULT_PROBLEM
from ...errors import FilePath, InputError, format_truncated
from ...file_io import read_text
from ...instance import Instance
from ...problem import Problem
from .csplib_parameters import has_parameter_suffix, has_parameters, parse_layout
from .layout import Layout, Square

MAX_CHARACTERS = 5_000_000
_INVALID_CELL = re.compile(r"[^.qxQX]")
_CELL_SEPARATOR = re.compile(r'[\s,;"]')  # spreadsheets may quote each cell
_EMPTY_CELL = re.compile(r'[.qx][\s"]*[,;][\s"]*[,;][\s,;"]*[.qx]', re.IGNORECASE)


def read_board(
    path: FilePath, problem: Problem = DEFAULT_PROBLEM, define: Mapping[str, str] | None = None
) -> Instance:
    if not problem.piece:
        raise InputError(f"{problem.name} is not played on a board: use --instance")
    text = read_text(path, MAX_CHARACTERS)
    try:
        if has_parameter_suffix(path) or has_parameters(text):
            return parse_layout(text, define or {}).build_instance(problem)
        if define:
            raise InputError("a grid has no parameters for -D to set")
        return _build_layout(_parse_grid(text)).build_instance(problem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def is_queens_parameter_file(path: FilePath) -> bool:
    """Return whether the `.param` file `path` may be a queens board. An unreadable file may be one."""
    try:
        return has_parameters(read_text(path, MAX_CHARACTERS))
    except InputError:
        return True


def _parse_grid(text: str) -> list[str]:
    rows: list[str] = []
    title_hint = ""
    for line_number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.partition("#")[0]
        cells = _CELL_SEPARATOR.sub("", line)
        if match := _INVALID_CELL.search(cells):
            invalid_character = match[0]
            if rows:
                raise InputError(
                    f"line {line_number} has {format_truncated(invalid_character)}, but a cell is . or Q or x"
                )
            title_hint = (
                f"; line {line_number} has {format_truncated(invalid_character)}, so it was read as a title"
            )
        elif cells:
            # Otherwise the non-empty cells of a sparse spreadsheet could parse as a smaller board.
            if _EMPTY_CELL.search(line) or (len(cells) == 1 and re.search(r"[,;\t]", line)):
                raise InputError(f"line {line_number} has empty cells: write . for each free square")
            if rows and len(cells) != len(rows[0]):
                raise InputError(
                    f"the grid is ragged: line {line_number} has {len(cells)} cells, the first row {len(rows[0])}"
                )
            rows.append(cells.lower())
    if not rows:
        raise InputError(f"no grid of . Q x found{title_hint}")
    if len(rows) != len(rows[0]):
        hint = title_hint if len(rows) < len(rows[0]) else ""
        raise InputError(f"the grid is not square: it is {len(rows[0])} wide and {len(rows)} high{hint}")
    return rows


def _build_layout(rows: list[str]) -> Layout:
    placed: set[Square] = set()
    blocked: set[Square] = set()
    for row, cells in enumerate(rows):
        if "q" in cells:  # the blocked squares of a row with a queen are irrelevant
            placed.update((row, match.start()) for match in re.finditer("q", cells))
        else:
            blocked.update((row, match.start()) for match in re.finditer("x", cells))
    return Layout(len(rows), placed, blocked)
