"""The finished subproblems of one count, on disk."""

import json
import sqlite3
import zlib
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...solvers import sources
from ..cases.case import Case
from ..results import format_answer, parse_answer
from ..storage.database import Database, Format, IdentityMismatch, StorageError
from ..workers.partition import Partition
from ..workers.subproblem_counter import SubproblemCounter

PARTITION_KEY, CODE_HASHES_KEY = "split", "loaded code"

type FinishedSubproblems = dict[int, tuple[int, str]]
"""By index, the count and the worker that counted it."""


def _migrate_to_version_2(connection: sqlite3.Connection) -> None:
    connection.execute("INSERT INTO identity VALUES ('revision of parts', '1')")


FORMAT = Format(
    "checkpoint",
    application_id=0x43434B50,
    tables=[
        "parts (number INTEGER PRIMARY KEY, count TEXT NOT NULL, worker TEXT NOT NULL, crc INTEGER NOT NULL)",
    ],
    migrations=[_migrate_to_version_2],
)


class Checkpoint:
    def __init__(self, path: Path, identity: Mapping[str, Any], partition: Partition) -> None:
        self.path, self.partition = path, partition
        self._database = Database(path, FORMAT, {**identity, PARTITION_KEY: _hash_partition(partition)})
        try:
            self.finished = self._read_subproblems()
            """As they were on opening."""
            self.code_hashes: dict[str, str] = self._database.identity.get(CODE_HASHES_KEY, {})
        except BaseException:
            self.close()
            raise

    def record_subproblems(self, finished: FinishedSubproblems, code_hashes: Mapping[str, str]) -> None:
        rows = [(index, format_answer(count), worker) for index, (count, worker) in finished.items()]
        with self._database.begin_transaction() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?)",
                [(*row, _compute_checksum(*row[:2])) for row in rows],
            )
            if code_hashes.keys() - self.code_hashes.keys():
                row = CODE_HASHES_KEY, json.dumps({**code_hashes, **self.code_hashes})
                connection.execute("INSERT OR REPLACE INTO identity VALUES (?, ?)", row)
        self.code_hashes.update(code_hashes)

    def close(self) -> None:
        self._database.close()

    def _read_subproblems(self) -> FinishedSubproblems:
        finished = {}
        for index, count, worker, checksum in self._database.read_rows(
            "SELECT number, count, worker, crc FROM parts"
        ):
            # SQLite checks its own structure, but a flipped bit in a count would pass.
            if checksum != _compute_checksum(index, count):
                raise StorageError(f"{self.path} is damaged: part {index} fails its checksum")
            finished[index] = parse_answer(count), worker
        return finished


def open_checkpoint(path: Path, case: Case, counter: SubproblemCounter, partition: Partition) -> Checkpoint:
    """Open or create the checkpoint at `path`. One of format version 1 follows the solver's legacy partition."""
    identity = {
        "instance": _identify_case(case),
        **counter.spec.build_checkpoint_identity(counter.info.version),
    }
    try:
        return Checkpoint(path, identity, partition)
    except IdentityMismatch as mismatch:
        if mismatch.key == PARTITION_KEY:
            with suppress(IdentityMismatch):
                return Checkpoint(path, identity, counter.build_legacy_partition(case.instance))
        raise


def read_checkpoint_solver(path: Path, case: Case) -> str | None:
    """Return the label of the solver of the checkpoint at `path`, or None unless it is a valid one of `case`."""
    with suppress(StorageError), closing(Database(path, FORMAT)) as database:
        if database.identity.get("instance") == _identify_case(case):
            return database.identity.get("solver")
    return None


def _identify_case(case: Case) -> str:
    return f"{case.problem.name}, N={case.n}, {case.digest}"


def _hash_partition(partition: Partition) -> str:
    return " times ".join(
        f"{len(parts)} parts, {sources.hash_files([], json.dumps(parts))}" for _, parts in partition
    )


def _compute_checksum(index: int, count: str) -> int:
    return zlib.crc32(f"{index}:{count}".encode())
