"""The stored format of a benchmark: its tables, its migrations, and the wire names of its records."""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from ...problems import Solution
from ...problems.rationals import Rational, parse_rational
from ...problems.solution_grid import SolutionGrid
from ..cases.case import Case
from ..questions import Answer, Existence
from ..results import Result, Run, SkippedCase, SolverInfo, Status, Witness, format_answer
from ..storage.database import Format
from .case_descriptions import CaseDescription

# For each stored record, `attribute="wire name"`. A wire name never changes. A field that is missing here cannot be
# stored, so renaming an attribute raises an error where it would otherwise drop the stored value.
# fmt: off
WIRE_NAMES: dict[type, dict[str, str]] = {
    Result: dict(
        solver="solver", problem="problem", n="n", status="status", count="count", expected="expected",
        seconds="seconds", cpu_seconds="cpu_seconds", peak_memory="peak_memory", samples="samples",
        statistics="statistics", solutions_compared="solutions_compared", detail="detail", witness="witness",
        narrowings_compared="narrowings_compared", case="case", reading_seconds="reading_seconds",
        read_by="read_by", as_read="as_read", timed_on="timed_on", question="question", exists="exists",
        optimum="optimum", best="best", yardsticks="yardsticks", configuration="configuration", seed="seed",
        incumbents="incumbents", bound="bound", primal_integral="primal_integral", run_seconds="run_seconds",
        model="model", data="data", is_maximised="maximised",
    ),
    Witness: dict(
        kind="kind", explanation="explanation", solution="solution", picture="picture", reproduce="reproduce",
        smallest_n="smallest_n", pattern="pattern", is_intermittent="is_intermittent",
    ),
    SolutionGrid: dict(
        cells="cells", is_board="is_board", blocked="blocked", conflicts="conflicts", captions="captions",
        reasons="reasons",
    ),
    SolverInfo: dict(
        name="name", family="family", version="version", is_explicit="named", is_reference="referee", program="program",
        can_enumerate="streams", counts_by_enumeration="counts_by_streaming", hazard="hazard",
        is_size_only="given_only_n", has_default_takes="declares_nothing", is_seeded="seeded",
    ),
    SkippedCase: dict(case="case", reason="reason"),
    CaseDescription: dict(case="case", description="description", board="board"),
}
# fmt: on
_NESTED_RECORDS = {"witness": Witness, "picture": SolutionGrid, "board": SolutionGrid}
_ANSWER_KEYS = ("count", "expected", "optimum", "best", "bound")
_CASES_TABLE = "cases (label TEXT PRIMARY KEY, instance TEXT NOT NULL, results TEXT NOT NULL)"


def _migrate_to_version_2(connection: sqlite3.Connection) -> None:
    """Label each case: version 1 identified it by its N, and asked only for counts."""
    connection.execute("ALTER TABLE samples ADD COLUMN label TEXT NOT NULL DEFAULT ''")
    connection.execute("UPDATE samples SET label = 'N=' || n")
    connection.execute("ALTER TABLE samples ADD COLUMN found TEXT NOT NULL DEFAULT '[null, null]'")
    connection.execute("ALTER TABLE samples ADD COLUMN yardstick REAL")
    connection.execute("ALTER TABLE cases RENAME TO by_size")
    connection.execute(f"CREATE TABLE {_CASES_TABLE}")
    connection.execute("INSERT INTO cases SELECT 'N=' || n, instance, results FROM by_size ORDER BY n")
    connection.execute("DROP TABLE by_size")


def _migrate_to_version_3(connection: sqlite3.Connection) -> None:
    """Keep every row: version 3 adds fractional answers, as text ("7.25", "1/3"), which version 2 misreads."""


FORMAT = Format(
    "benchmark",
    application_id=0x4343424E,
    tables=[
        "notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "solvers (name TEXT PRIMARY KEY, info TEXT NOT NULL, startup_seconds REAL, retimed INTEGER NOT NULL)",
        "samples (solver TEXT NOT NULL, n INTEGER NOT NULL, fresh INTEGER NOT NULL, status TEXT NOT NULL,"
        " count TEXT, seconds REAL NOT NULL, cpu_seconds REAL NOT NULL, peak_memory INTEGER NOT NULL,"
        " statistics TEXT NOT NULL, detail TEXT NOT NULL, label TEXT NOT NULL, found TEXT NOT NULL,"
        " yardstick REAL)",
        _CASES_TABLE,
    ],
    migrations=[_migrate_to_version_2, _migrate_to_version_3],
)


@dataclass(frozen=True)
class _DecodedResult(Result):
    """A Result for msgspec, which cannot validate a union that includes Fraction."""

    expected: Any = None
    optimum: Any = None
    best: Any = None
    bound: Any = None
    incumbents: tuple[tuple[float, Any], ...] = ()


class _FoundColumn(msgspec.Struct, array_like=True):
    """The JSON array in the column `found` of a sample. Version 2 stored only the first two items."""

    solution: Solution | None
    counterexample: dict[str, Any] | None
    seed: int | None = None
    trace: tuple[tuple[float, str], ...] = ()
    bound: str | None = None


def encode_record(record: Any) -> dict[str, Any]:
    wire_names = WIRE_NAMES[type(record)]
    data = {wire_names[field.name]: getattr(record, field.name) for field in fields(record)}
    return {key: encode_record(value) if is_dataclass(value) else value for key, value in data.items()}


def decode_record[Record](data: Mapping[str, Any], record_class: type[Record]) -> Record:
    return msgspec.convert(_map_wire_names(data, record_class), record_class)


def encode_result(result: Result) -> dict[str, Any]:
    data = encode_record(result)
    data["incumbents"] = _encode_trace(result.incumbents)
    return data | {key: format_answer(data[key]) for key in _ANSWER_KEYS if data[key] is not None}


def decode_result(data: Mapping[str, Any], label: str, original_names: Mapping[str, str]) -> Result:
    # Version 2 stored `optimum` and `best` as JSON integers.
    answers = {key: decode_answer(str(data[key])) for key in _ANSWER_KEYS if data.get(key) is not None}
    data = {**data, **answers, "case": label, "solver": original_names.get(data["solver"], data["solver"])}
    data["incumbents"] = _decode_trace(data.get("incumbents", ()))
    return Result(**vars(msgspec.convert(_map_wire_names(data, Result), _DecodedResult)))


def decode_answer(text: str | None) -> Answer | None:
    if text is None:
        return None
    return Existence(text) if text.isalpha() else parse_rational(text)


def encode_sample(solver: str, case: Case, is_cold_start: bool, run: Run) -> tuple[Any, ...]:
    """Return a row of the table `samples`."""
    return (
        redact_text(solver),
        case.n,
        is_cold_start,
        run.status,
        None if run.answer is None else format_answer(run.answer),
        run.seconds,
        run.cpu_seconds,
        run.peak_memory,
        json.dumps(run.statistics),
        redact_text(run.detail),
        redact_text(case.label),
        json.dumps(
            [
                run.solution,
                run.counterexample and encode_record(run.counterexample),
                run.seed,
                _encode_trace(run.trace),
                None if run.bound is None else format_answer(run.bound),
            ]
        ),
        run.calibration_seconds,
    )


def decode_sample(row: Sequence[Any]) -> Run:
    status, answer, seconds, cpu_seconds, peak_memory, statistics, detail, solutions, calibration_seconds = (
        row
    )
    found = msgspec.json.decode(solutions, type=_FoundColumn)
    return Run(
        Status(status),
        decode_answer(answer),
        seconds,
        cpu_seconds,
        peak_memory,
        json.loads(statistics),
        detail,
        found.solution,
        None if found.counterexample is None else decode_record(found.counterexample, Witness),
        trace=_decode_trace(found.trace),
        bound=None if found.bound is None else parse_rational(found.bound),
        seed=found.seed,
        calibration_seconds=calibration_seconds,
    )


def redact_text(text: str) -> str:
    """Replace the home directory, which names the user, with `~`, and escape a file name's undecodable bytes."""
    if "/" in text and (home := str(Path.home()).rstrip("/")):
        text = re.sub(rf"(?<![\w.~/-]){re.escape(home)}/", "~/", text)
    return text.encode(errors="backslashreplace").decode()


def redact_data(data: Any) -> Any:
    """Apply `redact_text` to every string in the JSON value `data`."""
    if isinstance(data, Mapping):
        return {redact_data(key): redact_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(redact_data, data))
    return redact_text(data) if data and isinstance(data, str) else data


def _encode_trace(trace: Iterable[tuple[float, Rational]]) -> list[tuple[float, str]]:
    return [(seconds, format_answer(value)) for seconds, value in trace]


def _decode_trace(data: Iterable[Sequence[Any]]) -> tuple[tuple[float, Rational], ...]:
    return tuple((seconds, parse_rational(text)) for seconds, text in data)


def _map_wire_names(data: Mapping[str, Any], record_class: type) -> dict[str, Any]:
    """Return `data` keyed by attribute. A field that an older release did not store keeps its default."""
    return {
        attribute: _map_wire_names(data[key], _NESTED_RECORDS[key])
        if key in _NESTED_RECORDS and data[key]
        else data[key]
        for attribute, key in WIRE_NAMES[record_class].items()
        if key in data
    }
