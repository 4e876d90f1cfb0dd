"""Read a model file in a supervised process: it may be a script, take long, or expand without limit."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
lazy import tempfile

from ...problems import InputError, Instance, Problem, formats
from ...problems.file_io import read_bytes, strip_compression_suffix
from ...problems.provenance import Source
from ..events import Listener, Note, Progress, forward_log_messages
from ..execution.local_executor import LocalExecutor
from ..execution.scheduler import map_unordered
from ..isolation.errors import RunError
from ..isolation.rpc_server import Service, extend_search_path
from ..limits import Limits, get_default_memory
from ..results import Status
from ..system_resources import compute_slot_count
from .discovery import is_script_file
lazy from ...problems.formats.scripts.write_isolation import declare_process_disposable
lazy from ..isolation.supervised_process import SupervisedProcess, get_search_path

MAX_IN_PROCESS_DIMACS_BYTES = 1_000_000  # a smaller file is read faster than a process starts


class Reading(NamedTuple):
    instance: Instance
    seconds: float


class IsolatedReader(NamedTuple):
    timeout: float
    on_event: Listener
    preserves_constraints: bool = False
    records_call_sites: bool = True

    def read_source(self, source: Source) -> Reading:
        (reading,) = self.read_sources([source])
        if isinstance(reading, InputError):
            raise reading
        return reading

    def read_sources(self, sources: Sequence[Source]) -> list[Reading | InputError]:
        """Read `sources` on all cores. An error in one file does not stop the others."""
        readings: dict[Source, Reading | InputError] = {}
        report_once = cache(self.on_event)  # a script has the same note for each data file
        with closing(
            LocalExecutor(
                [_ReaderJob(self, len(sources) == 1) for _ in range(compute_slot_count(len(sources)))]
            )
        ) as executor:
            if sources:
                self.on_event(Progress(f"reading {sources[0].path}", 0))
            for source, reading in map_unordered(executor, _ReaderJob.read_source, sources):
                assert reading is not None
                readings[source] = reading
                self.on_event(Progress(f"reading {source.path}", len(readings), len(sources)))
                if isinstance(reading, Reading):
                    for note in self.list_notes(reading.instance):
                        report_once(Note(f"{source.path}: {note}" if len(sources) > 1 else note))
        return [readings[source] for source in sources]

    def list_notes(self, instance: Instance) -> list[str]:
        """Return the reader's notes on `instance`. Only `explain` preserves constraints, and it counts nothing."""
        if (origin := instance.origin) is None:
            return []
        return list(filter(None, [origin.note, "" if self.preserves_constraints else origin.count_note]))


class SizedModel(Problem):
    """A model file with a parameter n. Each size is read once."""

    sizes = ()

    def __init__(self, source: Source, reader: IsolatedReader) -> None:
        self.name, self.model_source, self._reader = source.path.name if source.path else "", source, reader
        self._readings: dict[int, Reading] = {}

    def read_size(self, n: int) -> Reading:
        if n not in self._readings:
            self._readings[n] = self._reader.read_source(self.model_source._replace(n=self.validate_size(n)))
        return self._readings[n]

    def instance(self, n: int) -> Instance:
        return self.read_size(n).instance


class ReaderService(Service):
    def __init__(self, temporary_directory: Path) -> None:
        super().__init__(temporary_directory)
        declare_process_disposable()

    def read_source(self, source: Source, search_path: list[str]) -> Reading:
        extend_search_path(search_path)
        return _read_in_process(source)


def _read_in_process(source: Source) -> Reading:
    start = time.perf_counter()
    return Reading(formats.read(source), time.perf_counter() - start)


def _is_small_dimacs(path: Path) -> bool:
    """Return whether the time and the memory to read `path` are bounded: DIMACS has no loops, and runs no code."""
    format = formats.get_format_by_suffix(path)
    if format is None or format.module != "dimacs" or not path.expanduser().is_file():
        return False
    if strip_compression_suffix(path) == path:
        return path.expanduser().stat().st_size <= MAX_IN_PROCESS_DIMACS_BYTES
    with suppress(InputError):  # only decompression gives a reliable size
        read_bytes(path, MAX_IN_PROCESS_DIMACS_BYTES)
        return True
    return False


class _ReaderJob:
    """It reuses its process, except before and after a script, which may change any state in it."""

    def __init__(self, reader: IsolatedReader, has_single_source: bool) -> None:
        self._reader, self._has_single_source, self._resources = reader, has_single_source, ExitStack()
        self._process: SupervisedProcess[ReaderService] | None = None
        self._is_cancelled = False

    def read_source(self, source: Source) -> Reading | InputError:
        model_path = source.path
        assert model_path is not None
        for path in (model_path, *source.data):
            if not os.access(path.expanduser(), os.F_OK):
                return InputError(f"no such file: {path}")
        if is_script := is_script_file(model_path):
            self.close()
        if self._reader.preserves_constraints:
            source = source._replace(preserves_constraints=True)
        if is_script:
            source = source._replace(records_call_sites=self._reader.records_call_sites)
        limits = Limits(self._reader.timeout, get_default_memory())
        try:
            if self._has_single_source and _is_small_dimacs(model_path):
                return _read_in_process(source)
            reply = self._start_process().send_request(
                ReaderService.read_source, source, get_search_path(), is_loading=True
            )
            return reply(limits)
        except InputError as error:
            return error
        except RunError as error:
            self.close()
            reason_by_status = {
                Status.TIMEOUT: f"reading took more than {limits.seconds:g} s (--startup-timeout)",
                Status.OUT_OF_MEMORY: f"reading needs more than {limits.memory / 2**20:,.0f} MB",
            }
            return InputError(
                f"cannot read {source.path}: {reason_by_status.get(error.status) or error.reason.splitlines()[-1]}"
            )
        finally:
            if is_script:
                self.close()

    def cancel(self) -> None:
        self._is_cancelled = True
        if (process := self._process) is not None:
            process.kill_tree()

    def close(self) -> None:
        self._process = None
        self._resources.close()

    def _start_process(self) -> SupervisedProcess[ReaderService]:
        if self._process is None:
            directory = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="crosscount-"))
            self._process = SupervisedProcess(
                ReaderService, directory, 1, forward_log_messages(self._reader.on_event)
            )
            self._resources.callback(self._process.close)
            if self._is_cancelled:
                self._process.kill_tree()
        return self._process
