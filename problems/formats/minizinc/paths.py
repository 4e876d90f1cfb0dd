"""Find the user's constraint in the `mzn_path` annotation of a flat one, which is the flattener's call stack."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from ...locations import Location
from ...provenance import Source
from ..flatzinc.syntax import Call
from .lexer import read_source_text, split_tokens, tokenize_with_offsets

MAX_DECLARATION_LINES = 10
_FRAME = re.compile(r"([^|]*)\|(\d+)\|(\d+)\|(\d+)\|(\d+)\|(.*?);(?=[^|;]*\|\d+\|\d+\||$)")
_LOOP_INDEX = re.compile(r"(\w+|'[^']*')=(.*)")
_GENERATOR_SET = re.compile(r"[\w\s,]*?\bin\s+(\w+)\s*(?:[,)\]}]|where\b|$)")
_TRAILING_NAME = re.compile(r'::\s*"([^"\\]*)"$')
_CONJUNCTIVE_CALLS = (
    "mzn_symmetry_breaking_constraint",
    "mzn_redundant_constraint",
    "forall",
    "symmetry_breaking_constraint",
    "redundant_constraint",
    "implied_constraint",
)
_CONJUNCTIVE_FRAMES = {
    "ac",
    "al",
    "l",
    "ite",
    "vd",
    "bin|'/\\'",
    *(f"ca|{name}" for name in _CONJUNCTIVE_CALLS),
}
_CONDITIONAL_FRAMES = {"bin|'->'", "bin|'\\/'"}
"""They are conjunctive if the other operand is a parameter. Otherwise a call with the same span follows."""


class _Span(NamedTuple):
    """Lines and columns count from 1, and the end is inclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class _Frame(NamedTuple):
    span: _Span
    description: str
    """The kind of expression, such as `ca|forall` for a call, or a loop index such as `i=1`."""


def map_display_paths(
    source: Source, arguments: Iterable[str | Path], included_files: Iterable[str]
) -> dict[Path, str]:
    """Map the resolved path of the model in `arguments`, and of each of `included_files`, to the path to print."""
    assert source.path is not None
    model_directory, display_paths = source.path.expanduser().resolve().parent, {}
    for path in (Path(file).resolve() for file in included_files):
        is_beside_model = path.is_relative_to(model_directory)
        display_paths[path] = str(
            source.path.parent / path.relative_to(model_directory) if is_beside_model else path
        )
    model_path = next(
        argument for argument in arguments if isinstance(argument, Path) and argument.suffix == ".mzn"
    )
    return display_paths | {model_path.resolve(): str(source.path)}


class PathLocator:
    """`display_paths` names the user's files by their resolved paths. `enums` has the members of enums by name."""

    def __init__(self, display_paths: Mapping[Path, str], enums: Mapping[str, Sequence[str]]) -> None:
        self._enums = enums
        self._get_display_path = cache(lambda file: display_paths.get(Path(file).resolve(), ""))
        self._read_lines = cache(lambda file: read_source_text(Path(file)).split("\n"))
        self._get_text = cache(self._extract_text)

    def locate_calls(self, calls: Sequence[Call]) -> list[Location | None]:
        """Return the location of each of `calls`. A name applies to all calls of the user's constraint."""
        locations = [self._locate_path(call.path) for call in calls]
        names = {location: call.label for location, call in zip(locations, calls, strict=True) if call.label}
        return [
            location and location._replace(name=names.get(location, location.name)) for location in locations
        ]

    def _locate_path(self, path: str) -> Location | None:
        """Follow `path` through conjunctions and loops, to the outermost expression that is neither."""
        frames = (
            _Frame(_Span(match[1], *map(int, match.group(2, 3, 4, 5))), match[6])
            for match in _FRAME.finditer(path)
        )
        user_frames = (
            frame for frame in frames if frame.span.line and self._get_display_path(frame.span.file)
        )
        span, declaration_span, loop_indices = None, None, []
        for frame, next_frame in pairwise(chain(user_frames, [None])):
            assert frame is not None
            if match := _LOOP_INDEX.fullmatch(frame.description):
                loop_indices.append((match[1], self._format_loop_value(match[2], frame.span)))
                continue
            if frame.description.startswith("id|") and next_frame and next_frame.description == "vd":
                continue
            if span is None and frame.description == "vd":
                declaration_span = frame.span
            span = frame.span
            is_parameter_condition = (
                frame.description in _CONDITIONAL_FRAMES and next_frame and next_frame.span != span
            )
            if (
                not is_parameter_condition
                and re.sub(r"\\\d+@", "", frame.description) not in _CONJUNCTIVE_FRAMES
            ):
                break
        if declaration_span:  # it ends before the definition
            span = declaration_span._replace(
                end_line=declaration_span.line + MAX_DECLARATION_LINES, end_column=sys.maxsize
            )
        if span is None:
            return None
        text = self._get_text(span)
        # MiniZinc drops the name in `x < y :: "name"`.
        name = match[1] if (match := _TRAILING_NAME.search(text)) else ""
        return Location(
            self._get_display_path(span.file), span.line, text, name, tuple(loop_indices), span.column
        )

    def _format_loop_value(self, value: str, span: _Span) -> str:
        """Return the enum member that `value` stands for, if the loop variable at `span` ranges over an enum."""
        match = _GENERATOR_SET.match(self._read_lines(span.file)[span.line - 1], span.column - 1)
        members = self._enums.get(match[1], ()) if match else ()
        return members[int(value) - 1] if value.isdigit() and 0 < int(value) <= len(members) else value

    def _extract_text(self, span: _Span) -> str:
        """Return the source text of `span` on one line, without comments, and up to the end of its item."""
        lines = self._read_lines(span.file)[span.line - 1 : span.end_line]
        if not lines:
            return ""
        lines[-1] = lines[-1][: span.end_column]
        tokens, *_ = split_tokens(tokenize_with_offsets("\n".join(lines)[span.column - 1 :]), (";",))
        spaced_tokens = (
            f" {token}" if token.start > previous.end else token for previous, token in pairwise(tokens)
        )
        return "".join([*tokens[:1], *spaced_tokens])
