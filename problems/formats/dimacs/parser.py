"""Parse the lines of a DIMACS file into clauses, projection variables and name comments."""

import re
from array import array
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import batched, takewhile
from pathlib import Path

from ...errors import InputError, format_truncated
from ...file_io import iterate_model_lines
from ...limits import MAX_CONSTRAINTS, MAX_VARIABLES
from .names import NameComments

BATCH_LINE_COUNT = 256
_HEADER = re.compile(r"p\s+(p?cnf)\s+([0-9]{1,18})\s+([0-9]{1,18})(?:\s+[0-9]+)?")
_PROBLEM_TYPE = re.compile(r"c\s+t\s+([pwa]*mc)\b.*")
_PROJECTION = re.compile(r"(?:c\s+p\s+show|c\s+(ind)(?=\s+[0-9])|vp)\b(.*)")
_WEIGHT_COMMENT = re.compile(r"c\s+p\s+weight\b")
_WEIGHTED_SYNTAX = re.compile(r"w\s|p\s+(?:p?w|wp)cnf\b")
_LITERALS = re.compile(r"(?:\s*+-?[0-9]{1,18}+(?!\S))*+\s*")


class DimacsFile:
    """The content of the file at `path`. The constructor raises InputError if it is malformed or weighted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.variable_count = 0
        self.literals, self.clause_count = array("i"), 0
        """A 0 ends each clause."""
        self.xor_indices: set[int] = set()
        """The indices of the XOR clauses."""
        self.name_comments = NameComments()
        self._declared_clause_count: int | None = None
        self._problem_type = ""
        self._weight_line_number = 0
        # The `c t` line decides whether these apply, and it may follow them.
        self._show_lines: list[tuple[int, str]] = []
        self._ind_lines: list[tuple[int, str]] = []
        with closing(iterate_model_lines(path)) as lines:
            # SATLIB ends its files with a % and a 0.
            for batch in batched(
                takewhile(lambda item: item[1] != "%", lines), BATCH_LINE_COUNT, strict=False
            ):
                self._parse_batch(batch)
        self._check_complete()

    def parse_projection(self) -> set[int]:
        """Return the counted variables. `c ind` applies only without a `c t` line and `c p show` lines."""
        if self._problem_type == "pmc" and not self._show_lines:
            raise self._build_error(
                "the problem type is pmc, but no `c p show` line lists the counted variables"
            )
        lines = self._show_lines or self._ind_lines
        if self._problem_type == "mc" or not lines:
            return set(range(1, self.variable_count + 1))
        projection = set()
        for line_number, text in lines:
            try:
                variables = _parse_literals(text)
            except InputError as error:
                raise self._build_error(error, line_number) from None
            for variable in variables:
                if not 0 <= variable <= self.variable_count:
                    message = f"projection variable {variable} is not in the range 1 to {self.variable_count}"
                    raise self._build_error(message, line_number)
            projection.update(variables)
        return projection - {0}

    def _parse_batch(self, lines: Sequence[tuple[int, str]]) -> None:
        """Parse `lines` in one step if they hold only valid literals, and otherwise one at a time."""
        with suppress(InputError):
            self._add_literals(" ".join(line for _, line in lines))
            return
        for line_number, line in lines:
            try:
                self._parse_line(line_number, line)
            except InputError as error:
                raise self._build_error(error, line_number) from None

    def _parse_line(self, line_number: int, line: str) -> None:
        if line[0] in "-0123456789":
            self._add_literals(line)
        elif projection := _PROJECTION.fullmatch(line):
            lines = self._ind_lines if projection[1] else self._show_lines
            lines.append((line_number, projection[2]))
        elif line[0] == "c":
            self._parse_comment(line_number, line)
        elif _WEIGHTED_SYNTAX.match(line):
            raise InputError(f"weighted counting is not supported: {format_truncated(line)}")
        elif line[0] == "p":
            self._parse_header(line)
        elif line[0] == "x":
            if self._has_open_clause():
                raise InputError("an XOR clause starts before the closing 0 of the previous clause")
            self.xor_indices.add(self.clause_count)
            self._add_literals(line[1:])
        else:
            self._add_literals(line)

    def _parse_comment(self, line_number: int, line: str) -> None:
        if match := _PROBLEM_TYPE.fullmatch(line):
            if match[1] not in ("mc", "pmc"):
                raise InputError(
                    f"weighted counting is not supported: the problem type is {match[1]}, not mc or pmc"
                )
            if self._problem_type not in ("", match[1]):
                raise InputError(f"the problem type {match[1]} conflicts with `c t {self._problem_type}`")
            self._problem_type = match[1]
        elif _WEIGHT_COMMENT.match(line):
            self._weight_line_number = self._weight_line_number or line_number
        else:
            self.name_comments.add_comment(line)

    def _parse_header(self, line: str) -> None:
        header = _HEADER.fullmatch(line)
        if header is None or self._declared_clause_count is not None:
            raise InputError(f"expected one header `p cnf VARIABLES CLAUSES`, not {format_truncated(line)}")
        self.variable_count, self._declared_clause_count = int(header[2]), int(header[3])
        if header[1] == "pcnf":
            self._problem_type = self._problem_type or "pmc"
        if self.variable_count > MAX_VARIABLES:
            raise InputError(
                f"too many variables: {self.variable_count:,}, and the limit is {MAX_VARIABLES:,}"
            )

    def _add_literals(self, text: str) -> None:
        """Append the literals of `text`. After an InputError, none has been appended."""
        literals = _parse_literals(text)
        if self._declared_clause_count is None:
            raise InputError("a clause precedes the header `p cnf VARIABLES CLAUSES`")
        if max(map(abs, literals), default=0) > self.variable_count:
            variable = next(variable for variable in map(abs, literals) if variable > self.variable_count)
            raise InputError(
                f"variable {variable} exceeds the header's variable count, {self.variable_count}"
            )
        if (clause_count := self.clause_count + literals.count(0)) > MAX_CONSTRAINTS:
            raise InputError(f"too many clauses: the limit is {MAX_CONSTRAINTS:,}")
        self.literals.fromlist(literals)
        self.clause_count = clause_count

    def _has_open_clause(self) -> bool:
        return any(self.literals[-1:]) or self.clause_count in self.xor_indices

    def _check_complete(self) -> None:
        if self._weight_line_number and not self._problem_type:
            raise self._build_error(
                "weighted counting is not supported: `c p weight`", self._weight_line_number
            )
        if self._declared_clause_count is None:
            raise self._build_error("there is no header `p cnf VARIABLES CLAUSES`")
        if self._has_open_clause():
            raise self._build_error("the last clause has no closing 0")
        # Fewer clauses indicate truncation. More are common where clauses were appended.
        if self.clause_count < self._declared_clause_count:
            raise self._build_error(
                f"the header declares {self._declared_clause_count:,} clauses, but there are {self.clause_count:,}"
            )

    def _build_error(self, message: object, line_number: int = 0) -> InputError:
        location = f"{self.path}, line {line_number}" if line_number else self.path
        return InputError(f"{location}: {message}")


def _parse_literals(text: str) -> list[int]:
    if not _LITERALS.fullmatch(text):
        token = next(token for token in text.split() if not _LITERALS.fullmatch(token))
        raise InputError(f"expected a literal, not {format_truncated(token)}")
    return list(map(int, text.split()))
