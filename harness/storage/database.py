"""A SQLite file with an application id, a format version, an identity and a single writer."""

import json
import sqlite3
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...problems import InputError
from .lock import WriterLock


class StorageError(InputError):
    """A benchmark or a checkpoint cannot be read or written. Its content is unchanged."""


class IdentityMismatch(StorageError):
    """The file is valid, but belongs to another benchmark or count."""

    key = ""
    """The first key of the identity that differs."""


@dataclass(frozen=True)
class Format:
    name: str
    application_id: int
    tables: Sequence[str]
    migrations: Sequence[Callable[[sqlite3.Connection], None]] = ()
    """The first migrates version 1 to version 2, and so on."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


class Database:
    def __init__(self, path: Path, format: Format, identity: Mapping[str, Any] | None = None) -> None:
        """Open `path` to read or, with an `identity`, to write. The file must then be new, or have that identity.

        A file of an older version is migrated on disk only once it is accepted for writing.
        """
        self.path, self.format = path, format
        self._lock: WriterLock | None = None
        self._connection: sqlite3.Connection | None = None
        try:
            with self.convert_errors():
                self._open_connection(identity)
        except BaseException:
            self.close()
            raise

    def _open_connection(self, identity: Mapping[str, Any] | None) -> None:
        if identity is not None:
            try:
                self._lock = WriterLock(self.path)
            except BlockingIOError:
                raise StorageError(f"{self.path} is in use by another crosscount") from None
        # Not read-only: after a kill, SQLite has to roll back the unfinished transaction.
        uri = f"{self.path.absolute().as_uri()}?mode={'rw' if identity is None else 'rwc'}"
        self._connection = sqlite3.connect(uri, uri=True, timeout=30)
        if (
            identity is not None
            and self.read_rows("PRAGMA page_count") == [(0,)]
            and not self.path.stat().st_size
        ):
            self._create_tables(identity)
        version = self._validate_file()
        if identity is None and version < self.format.version:
            with closing(self._connection) as file:
                self._connection = sqlite3.connect(":memory:")
                file.backup(self._connection)
        with (
            self.begin_transaction()
            if version < self.format.version
            else nullcontext(self._connection) as connection
        ):
            for next_version, migrate in enumerate(self.format.migrations[version - 1 :], version + 1):
                migrate(connection)
                connection.execute(f"PRAGMA user_version = {next_version}")
            self.identity = {
                key: json.loads(value) for key, value in self.read_rows("SELECT key, value FROM identity")
            }
            self._require_identity(identity or {})

    def _validate_file(self) -> int:
        ((application,),), ((version,),) = (
            self.read_rows("PRAGMA application_id"),
            self.read_rows("PRAGMA user_version"),
        )
        if application != self.format.application_id or version < 1:
            raise StorageError(f"{self.path} is not a crosscount {self.format.name}")
        if version > self.format.version:
            raise StorageError(f"{self.path} has format version {version}, from a newer crosscount: upgrade")
        if self.read_rows("PRAGMA integrity_check") != [("ok",)]:
            raise StorageError(f"{self.path} is damaged: it fails SQLite's integrity check")
        return version

    def _require_identity(self, identity: Mapping[str, Any]) -> None:
        for key, value in json.loads(json.dumps(identity)).items():
            if self.identity.get(key) != value:
                mismatch = IdentityMismatch(
                    f"{self.path} was made with {_describe_difference(key, self.identity.get(key), value)}, "
                    "and is left as it is: choose another path"
                )
                mismatch.key = key
                raise mismatch

    def _create_tables(self, identity: Mapping[str, Any]) -> None:
        with self.begin_transaction() as connection:
            connection.execute(f"PRAGMA application_id = {self.format.application_id}")
            connection.execute(f"PRAGMA user_version = {self.format.version}")
            for table in ("identity (key TEXT PRIMARY KEY, value TEXT NOT NULL)", *self.format.tables):
                connection.execute(f"CREATE TABLE {table}")
            rows = [(key, json.dumps(value)) for key, value in identity.items()]
            connection.executemany("INSERT INTO identity VALUES (?, ?)", rows)

    def read_rows(self, query: str, *values: Any) -> list[Any]:
        assert self._connection is not None
        with self.convert_errors():
            return self._connection.execute(query, values).fetchall()

    def write_rows(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.begin_transaction() as connection:
            connection.executemany(statement, rows)

    @contextmanager
    def begin_transaction(self) -> Generator[sqlite3.Connection]:
        """Commit the block atomically when it ends."""
        assert self._connection is not None
        with self.convert_errors(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def convert_errors(self) -> Generator[None]:
        """Convert an error in accessing the file or in decoding its rows to a StorageError."""
        try:
            yield
        except StorageError:
            raise
        except OSError as error:
            raise StorageError(f"cannot use {self.path}: {error.strerror}") from None
        except (sqlite3.Error, ValueError, TypeError, LookupError, ArithmeticError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(
                ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")
            ):
                raise StorageError(
                    f"cannot write {self.path}: {error}. Fix that and run again to resume"
                ) from None
            raise StorageError(
                f"{self.path} is damaged, or not a crosscount {self.format.name}: {error}"
            ) from None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        if self._lock is not None:
            self._lock.close()
        self._connection = self._lock = None


def _describe_difference(key: str, stored: Any, expected: Any) -> str:
    if isinstance(stored, dict) and isinstance(expected, dict):
        differing_key = next(
            name for name in (*stored, *expected) if stored.get(name, ...) != expected.get(name, ...)
        )
        return _describe_difference(
            f"{key}: {differing_key}", stored.get(differing_key), expected.get(differing_key)
        )
    return f"another {key} ({json.dumps(stored)[:80]}, now {json.dumps(expected)[:80]})"
