"""`--expect`: read the answers that the user knows from a CSV of `case,answer`."""

import csv
import io
import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...problems import InputError
from ...problems.errors import FilePath, format_truncated
from ...problems.file_io import read_text
from ...problems.objective import scale_value, unscale_value
from ...problems.rationals import Rational, parse_rational
from ..events import Listener, Note
from ..questions import Answer, Existence, Question
from ..results import format_answer
from .case import Case, ExpectedAnswer
from .case_sets import CaseSet, Series, map_cases
from .discovery import to_absolute_path

MAX_CHARACTERS = 100_000_000
DELIMITERS = ",;\t|"
COLUMN_NAMES = ("case", "answer")
TRUE_PATTERN, FALSE_PATTERN = "true|yes|sat|satisfiable|1", "false|no|unsat|unsatisfiable"
RATIONAL_PATTERN = r"-?[0-9]+(/[1-9][0-9]*|(\.[0-9]+)?(e-[0-9]{1,3})?)"
SIZE_PATTERN = r"(?:[Nn]\s*=\s*)?([0-9]{1,9})"
ANSWER_SYNTAX = {
    Question.COUNT: ("[0-9]+", "a count in plain digits, such as 14200"),
    Question.EXISTS: (f"{TRUE_PATTERN}|{FALSE_PATTERN}|0", "whether there is a solution: true or false"),
    Question.OPTIMUM: (
        f"{RATIONAL_PATTERN}|{FALSE_PATTERN}",
        "an optimum in plain digits, such as 12, 7.25 or 1/3, or unsatisfiable",
    ),
}

type CsvTable = list[tuple[int, list[str]]]
"""The line number and the fields of each row."""


class AnswerRow(NamedTuple):
    case: str
    answer: str
    location: str


def apply_expected_answers(case_set: CaseSet, file: FilePath | None, on_event: Listener) -> CaseSet:
    if file is None:
        return case_set
    rows, option = list(_read_rows(file)), ("--expect", str(file))
    if isinstance(case_set, Series):
        row_by_label = _index_rows((_parse_size_label(row), row) for row in rows)
    else:
        labels = [case.label for case in case_set.cases] + [skipped.case for skipped in case_set.omitted]
        data_labels = list(dict.fromkeys(case.data_label for case in case_set.cases if case.data_label))
        rows = [_normalise_size_row(row, data_labels) for row in rows]
        row_by_label = _index_rows(_match_rows(rows, [*labels, *data_labels], Path(file).parent))
    if not row_by_label:
        raise InputError(f"{file} has an answer for none of the cases: give each case's path, or its N")
    matched_names = {row.case for row in row_by_label.values()}
    if not isinstance(case_set, Series) and (
        unmatched := [row for row in rows if row.case not in matched_names]
    ):
        remainder = f", and {len(unmatched) - 1:,} more" if len(unmatched) > 1 else ""
        on_event(Note(f"Not among the cases: {unmatched[0].case} ({unmatched[0].location}){remainder}"))

    def add_answer(case: Case) -> Case:
        if (row := row_by_label.get(case.label) or row_by_label.get(case.data_label)) is None:
            return case
        if case.expected_answer not in (None, answer := _parse_answer(row, case)):
            raise InputError(case.describe_answer_mismatch(f"{row.location} gives {format_answer(answer)}"))
        arguments = None if case.arguments is None else (*case.arguments, *option)
        return replace(case, user_answer=ExpectedAnswer(answer, row.location), arguments=arguments)

    return map_cases(case_set, add_answer, option)


def _parse_answer(row: AnswerRow, case: Case) -> Answer:
    pattern, description = ANSWER_SYNTAX[case.question]
    if not re.fullmatch(pattern, text := row.answer.lower()):
        raise InputError(f"{row.location}: the answer is {description}, not {format_truncated(row.answer)}")
    if case.question is Question.EXISTS or text[-1].isalpha():
        return Existence.from_bool(re.fullmatch(TRUE_PATTERN, text))
    return _resolve_rounding(parse_rational(text), case)


def _resolve_rounding(value: Rational, case: Case) -> Rational:
    """Return the objective value of `case` that is the same float as `value`: 1/3 for 0.3333333333333333."""
    objective = case.solver_instance.objective
    if objective is None or isinstance(value, int) or abs(value) > sys.float_info.max:
        return value
    nearest = scale_value(objective, unscale_value(objective, value))
    return nearest if float(nearest) == float(value) else value


def _read_rows(file: FilePath) -> Iterator[AnswerRow]:
    """Yield the rows that have an answer. Under a header, the two columns may be in any position."""
    text = read_text(file, MAX_CHARACTERS)
    try:
        tables = [_parse_table(text, delimiter) for delimiter in DELIMITERS]
    except csv.Error as error:
        raise InputError(f"cannot read {file}: {error}") from None
    table = max(
        tables,
        key=lambda table: (_find_header(table) is not None, sum(len(fields) > 1 for _, fields in table)),
    )
    columns, column_count = (0, 1), 2
    if (header_index := _find_header(table)) is not None:
        names = [field.lower() for field in table[header_index][1]]
        table, columns, column_count = (
            table[header_index + 1 :],
            tuple(map(names.index, COLUMN_NAMES)),
            len(names),
        )
    for line_number, fields in table:
        location = f"{file}, line {line_number}"
        if len(fields) < 2 or any(fields[column_count:]):
            raise InputError(f"{location}: write a case and its answer, as in a.mzn,92, under case,answer")
        case, answer = (fields[column] if column < len(fields) else "" for column in columns)
        if answer and (case.lower(), answer.lower()) != COLUMN_NAMES:
            yield AnswerRow(case, answer, location)


def _parse_table(text: str, delimiter: str) -> CsvTable:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [field.strip() for field in fields]) for fields in reader]
    return [
        (line_number, fields)
        for line_number, fields in rows
        if any(fields) and not re.match(r"#(\s|$)", fields[0])
    ]


def _find_header(table: CsvTable) -> int | None:
    return next(
        (index for index, (_, fields) in enumerate(table) if {*map(str.lower, fields)} >= {*COLUMN_NAMES}),
        None,
    )


def _normalise_size_row(row: AnswerRow, data_labels: Sequence[str]) -> AnswerRow:
    """Return `row` with the label of its size, if it names a size that is among the variants' `data_labels`."""
    if re.fullmatch(SIZE_PATTERN, row.case) and (label := _parse_size_label(row)) in data_labels:
        return row._replace(case=label)
    return row


def _parse_size_label(row: AnswerRow) -> str:
    if not (match := re.fullmatch(SIZE_PATTERN, row.case)):
        raise InputError(
            f"{row.location}: a case of a series is its size, such as 8, not {format_truncated(row.case)}"
        )
    return f"N={int(match[1])}"


def _match_rows(
    rows: Sequence[AnswerRow], labels: Sequence[str], csv_directory: Path
) -> Iterator[tuple[str, AnswerRow]]:
    """Match a row by its path from the current directory or from `csv_directory`, or else as a unique path suffix."""
    label_by_path = {_normalise_path(to_absolute_path(label)): label for label in labels}
    labels_by_suffix: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for label in labels:
        for start in range(len(components := _normalise_path(label).parts)):
            labels_by_suffix[components[start:]].append(label)
    exact_labels = set(labels)
    for row in rows:
        name = row.case.replace("\\", "/")
        paths = [_normalise_path(to_absolute_path(base / name)) for base in (Path(), csv_directory)]
        matches = (
            [row.case]
            if row.case in exact_labels
            else [label_by_path[path] for path in paths if path in label_by_path][:1]
        )
        if not matches and not any(map(os.path.exists, paths)):  # otherwise the row is about that other file
            matches = labels_by_suffix[_normalise_path(name).parts]
        if len(matches) > 1:
            raise InputError(
                f"{row.location}: {row.case} may be {matches[0]} or {matches[1]}: give its whole path"
            )
        yield from ((label, row) for label in matches)


def _normalise_path(path: FilePath) -> Path:
    return Path(unicodedata.normalize("NFC", str(path)))  # macOS stores é as two characters


def _index_rows(pairs: Iterable[tuple[str, AnswerRow]]) -> dict[str, AnswerRow]:
    row_by_label: dict[str, AnswerRow] = {}
    for label, row in pairs:
        if (first_row := row_by_label.setdefault(label, row)).answer != row.answer:
            raise InputError(f"{row.location}: {label} has another answer in {first_row.location}")
    return row_by_label
