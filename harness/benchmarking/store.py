"""A benchmark on disk: each sample as soon as it is measured, and each case's results once they are verified."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from ...problems import InputError
from ...problems.errors import FilePath
from ..cases.case import Case
from ..results import Result, Run, SkippedCase, SolverInfo, Verdict, decide_verdict
from ..storage.database import Database, StorageError
from . import schema
from .benchmark import Benchmark
from .case_descriptions import CaseDescription, describe_cases
from .primal_gaps import add_primal_integrals, find_variant_conflict
from .schema import redact_data, redact_text

FILE_NAME = "run.sqlite"
DEFAULT_PARENT_DIRECTORY = "crosscount-runs"
_MACHINE_PREFIX, _CODE_HASHES_PREFIX = "hardware of ", "loaded by "  # of keys in the table `notes`
_INSERT_SAMPLE = "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def load_run(directory: FilePath) -> Benchmark:
    """Load the benchmark that `bench` stored in `directory`."""
    path = Path(directory).expanduser() / FILE_NAME
    if not path.is_file():
        raise StorageError(f"{directory} holds no benchmark: give the directory that has {FILE_NAME}")
    with closing(Store(path.parent)) as store:
        return store.load_benchmark()


def create_output_directory(output: FilePath | None) -> Path:
    """Create the directory `output` if it is missing or, with None, a new one named by the current time."""
    try:
        if output is None:
            return _create_timestamped_directory()
        directory = Path(output).expanduser()
        directory.mkdir(parents=True, exist_ok=True)
        has_report = any(file.stem == "report" or file.name == "chart.svg" for file in directory.iterdir())
    except OSError as error:
        raise InputError(
            f"cannot create the directory {output or DEFAULT_PARENT_DIRECTORY}: {error.strerror}"
        ) from None
    if has_report and not (directory / FILE_NAME).exists():
        raise InputError(
            f"{output} holds a report but no {FILE_NAME}, and is left as it is: choose another path"
        )
    return directory


class Store:
    def __init__(self, directory: Path, identity: Mapping[str, Any] | None = None) -> None:
        """Open the store in `directory`: to read or, with an `identity`, to write."""
        self.directory = directory
        self._database = Database(directory / FILE_NAME, schema.FORMAT, redact_data(identity))

    @property
    def is_complete(self) -> bool:
        return bool(self._database.read_rows("SELECT 1 FROM notes WHERE key = 'complete'"))

    def begin_benchmark(self, command: str) -> None:
        notes = {"command": redact_text(command), "started": datetime.now(UTC).isoformat(timespec="seconds")}
        self._database.write_rows("INSERT OR IGNORE INTO notes VALUES (?, ?)", notes.items())
        self._database.write_rows("CREATE INDEX IF NOT EXISTS samples_by_case ON samples (label)", [()])

    def mark_complete(self) -> None:
        self._database.write_rows("INSERT OR IGNORE INTO notes VALUES (?, ?)", [("complete", "")])

    def save_skipped_cases(self, skipped_cases: Sequence[SkippedCase]) -> None:
        self._save_note("omitted", list(map(schema.encode_record, skipped_cases)))

    def save_case_descriptions(self, cases: Sequence[Case]) -> None:
        self._save_note("subjects", list(map(schema.encode_record, describe_cases(cases))))

    def save_machine(self, name: str, environment: Mapping[str, str]) -> None:
        self._save_note(_MACHINE_PREFIX + name, environment)

    def save_solvers(self, solvers: Iterable[tuple[SolverInfo, float | None, bool]]) -> None:
        """Save each solver with its start-up seconds, and whether it memoises."""
        self._database.write_rows(
            "INSERT INTO solvers VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET"
            " startup_seconds = coalesce(startup_seconds, excluded.startup_seconds),"
            " retimed = max(retimed, excluded.retimed)",
            [
                (
                    redact_text(info.name),
                    json.dumps(redact_data(schema.encode_record(info))),
                    startup_seconds,
                    is_memoising,
                )
                for info, startup_seconds, is_memoising in solvers
            ],
        )

    def save_case(self, label: str, instance_hash: str, results: Sequence[Result]) -> None:
        encoded = json.dumps(redact_data(list(map(schema.encode_result, results))))
        self._database.write_rows(
            "INSERT INTO cases VALUES (?, ?, ?) ON CONFLICT (label) DO UPDATE SET results = excluded.results",
            [(redact_text(label), instance_hash, encoded)],
        )

    def add_sample(self, solver: str, case: Case, is_cold_start: bool, run: Run) -> None:
        self._database.write_rows(_INSERT_SAMPLE, [schema.encode_sample(solver, case, is_cold_start, run)])

    def replace_samples(self, case: Case, samples: Iterable[tuple[str, bool, Run]]) -> None:
        rows = [
            schema.encode_sample(solver, case, is_cold_start, run) for solver, is_cold_start, run in samples
        ]
        with self._database.begin_transaction() as connection:
            connection.execute("DELETE FROM samples WHERE label = ?", [redact_text(case.label)])
            connection.executemany(_INSERT_SAMPLE, rows)

    def load_samples(self, solver: str, label: str, is_cold_start: bool) -> list[Run]:
        rows = self._database.read_rows(
            "SELECT status, count, seconds, cpu_seconds, peak_memory, statistics, detail, found, yardstick FROM samples"
            " WHERE solver = ? AND label = ? AND fresh = ? ORDER BY rowid",
            redact_text(solver),
            redact_text(label),
            is_cold_start,
        )
        with self._database.convert_errors():
            return list(map(schema.decode_sample, rows))

    def load_first_answers(self, solver: str) -> dict[str, Run]:
        """Return, by label, the first run of `solver` that has an answer, in the order of running."""
        rows = self._database.read_rows(
            "SELECT label, count, seconds, min(rowid) AS first FROM samples WHERE solver = ? AND count IS NOT NULL"
            " GROUP BY label ORDER BY first",
            redact_text(solver),
        )
        with self._database.convert_errors():
            return {
                label: Run(answer=schema.decode_answer(text), seconds=seconds)
                for label, text, seconds, _ in rows
            }

    def load_code_hashes(self, solver: str) -> dict[str, str]:
        rows = self._database.read_rows(
            "SELECT value FROM notes WHERE key = ?", _CODE_HASHES_PREFIX + redact_text(solver)
        )
        with self._database.convert_errors():
            return json.loads(rows[0][0]) if rows else {}

    def add_code_hashes(self, solver: str, code_hashes: Mapping[str, str]) -> None:
        if code_hashes and code_hashes.keys() - (stored_hashes := self.load_code_hashes(solver)).keys():
            self._save_note(_CODE_HASHES_PREFIX + redact_text(solver), {**code_hashes, **stored_hashes})

    def load_benchmark(self, original_labels: Iterable[str] = ()) -> Benchmark:
        """Load everything. `original_labels` are the solvers and the cases as typed, to undo their redaction."""
        originals = {redact_text(label): label for label in original_labels}
        with self._database.convert_errors():
            notes, options = (
                dict(self._database.read_rows("SELECT key, value FROM notes")),
                self._database.identity["option"],
            )
            solvers, startup_seconds, memoising = self._load_solvers(originals)
            instance_hashes, results = self._load_cases(options.get("cases", ()), originals)
            results = add_primal_integrals(results, options["timeout"])
            omitted = _decode_case_records(notes.get("omitted", "[]"), SkippedCase, originals)
            is_series, is_complete = "cases" not in options, "complete" in notes
            verdict = decide_verdict(
                results, solvers, limits_are_ordinary=True, is_series=is_series, omitted=omitted
            )
            if verdict is Verdict.AGREE and (not is_complete or find_variant_conflict(results)):
                verdict = Verdict.INCONCLUSIVE
            machine_keys = [key for key in sorted(notes) if key.startswith(_MACHINE_PREFIX)]
            return Benchmark(
                verdict=verdict,
                results=results,
                solvers=solvers,
                directory=self.directory,
                options=options,
                environment=self._database.identity["environment"],
                command=notes.get("command", ""),
                started=notes.get("started", ""),
                is_complete=is_complete,
                instances=instance_hashes,
                startup_seconds=startup_seconds,
                memoising_solvers=memoising,
                machines={key.removeprefix(_MACHINE_PREFIX): json.loads(notes[key]) for key in machine_keys},
                case_descriptions=_decode_case_records(
                    notes.get("subjects", "[]"), CaseDescription, originals
                ),
                is_series=is_series,
                omitted=omitted,
            )

    def close(self) -> None:
        self._database.close()

    def _save_note(self, key: str, value: Any) -> None:
        self._database.write_rows(
            "INSERT OR REPLACE INTO notes VALUES (?, ?)", [(key, json.dumps(redact_data(value)))]
        )

    def _load_solvers(
        self, originals: Mapping[str, str]
    ) -> tuple[list[SolverInfo], dict[str, float], list[str]]:
        """Return the solvers, their start-up seconds, and the names of those that memoise."""
        infos, startup_seconds, memoising = [], {}, []
        query = "SELECT name, info, startup_seconds, retimed FROM solvers ORDER BY rowid"
        for stored_name, info, seconds, is_memoising in self._database.read_rows(query):
            name = originals.get(stored_name, str(stored_name))
            infos.append(replace(schema.decode_record(json.loads(info), SolverInfo), name=name))
            if seconds is not None:
                startup_seconds[name] = seconds
            if is_memoising:
                memoising.append(name)
        return infos, startup_seconds, memoising

    def _load_cases(
        self, suite_labels: Sequence[str], originals: Mapping[str, str]
    ) -> tuple[dict[str, str], list[Result]]:
        """Return the instance hash of each case, and all results, in the order of `suite_labels`."""
        rows = self._database.read_rows("SELECT label, instance, results FROM cases ORDER BY rowid")
        index_by_label = {label: index for index, label in enumerate(suite_labels)}
        rows.sort(key=lambda row: index_by_label.get(row[0], 0))  # a cluster finishes them in any order
        instance_hashes, results = {}, []
        for stored_label, instance_hash, encoded in rows:
            label = originals.get(stored_label, str(stored_label))
            instance_hashes[label] = instance_hash
            results += [schema.decode_result(data, label, originals) for data in json.loads(encoded)]
        return instance_hashes, results


def _decode_case_records[Record: (SkippedCase, CaseDescription)](
    text: str, record_class: type[Record], originals: Mapping[str, str]
) -> list[Record]:
    records = [schema.decode_record(data, record_class) for data in json.loads(text)]
    return [replace(record, case=originals.get(record.case, record.case)) for record in records]


def _create_timestamped_directory() -> Path:
    timestamp = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    Path(DEFAULT_PARENT_DIRECTORY).mkdir(exist_ok=True)
    for attempt in count(1):
        directory = Path(DEFAULT_PARENT_DIRECTORY, timestamp if attempt == 1 else f"{timestamp}-{attempt}")
        with suppress(FileExistsError):
            directory.mkdir()
            return directory
    raise AssertionError
