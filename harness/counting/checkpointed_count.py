"""Count one solver's subproblems, with a checkpoint if the user names one or the count turns out to be long.

Subproblems are indexed from 0 across all the factors.
"""

import math
import os
import random
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

from ...problems import InputError
from ...problems.errors import FilePath
from ...solvers.sources import find_changed_hash
from ..cases.case import Case
from ..events import Listener, Note, Progress
from ..results import CountError, format_answer
from ..workers.solver_service import BatchResult
from ..workers.subproblem_counter import SubproblemCounter
lazy from .checkpoint import Checkpoint, FinishedSubproblems, open_checkpoint, read_checkpoint_solver

AUTOMATIC_CHECKPOINT_SECONDS = 180.0
MIN_SECONDS_FOR_ESTIMATE = 3.0
MAX_VERIFIED_SUBPROBLEMS = 8


class _SolverChanged(CountError):
    """The solver is not the one that counted the finished subproblems. The message gives the evidence."""


class CheckpointedCount:
    def __init__(self, case: Case, counter: SubproblemCounter, path: Path | None, on_event: Listener) -> None:
        """Use the checkpoint at `path`, or an automatic one if that is None."""
        self.counter, self._case, self._path, self._on_event = counter, case, path, on_event
        self.finished: FinishedSubproblems = {}
        self.subproblem_count = 0
        self._checkpoint: Checkpoint | None = None
        self._code_hashes: dict[str, str] = {}
        self._factor_ranges: list[range] = []

    def open_checkpoint(self) -> None:
        """Partition the instance, and read the user's checkpoint or an unused automatic one."""
        stops_at_refutation = self._path is None and self.counter.spec.built_in is not None
        self._partition = self.counter.build_partition(self._case.instance, stops_at_refutation)
        self._checkpoint = (
            self._find_automatic_checkpoint() if self._path is None else self._open_path(self._path)
        )
        if self._checkpoint is not None:
            self._partition = self._checkpoint.partition
            self.finished, self._code_hashes = (
                dict(self._checkpoint.finished),
                dict(self._checkpoint.code_hashes),
            )
        self._can_start_checkpoint = self._checkpoint is None
        offsets = list(accumulate((len(parts) for _, parts in self._partition), initial=0))
        self._factor_ranges, self.subproblem_count = [range(*pair) for pair in pairwise(offsets)], offsets[-1]

    def count_total(self) -> int:
        """Count the unfinished subproblems, and return the count of the instance."""
        if not self._factor_ranges:
            self.open_checkpoint()
        if self.finished:
            try:
                self._verify_checkpoint()
                return self._count_unfinished()
            except _SolverChanged as change:
                self._discard_progress(str(change))
        try:
            return self._count_unfinished()
        except _SolverChanged as change:
            raise CountError(f"{self.counter.spec.label} changed while it was counting: {change}") from None

    def recount_subproblems(self, counter: SubproblemCounter, indices: Iterable[int]) -> Iterator[str | None]:
        """Count the finished subproblems `indices` again. For each, yield a message if its count differs."""
        for batch_indices, batch in self._count_batches(counter, indices):
            for index, count in zip(batch_indices, batch.counts, strict=True):
                stored_count, worker = self.finished[index]
                claim = f"part {index} counted {format_answer(stored_count)} on {worker}"
                yield (
                    None
                    if count == stored_count
                    else f"{claim}, but {format_answer(count)} on {batch.worker}"
                )

    def delete_automatic_checkpoint(self) -> None:
        if self._path is None and self._checkpoint is not None:
            self._checkpoint.path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._checkpoint is not None:
            self._checkpoint.close()

    def _open_path(self, path: Path) -> Checkpoint:
        return open_checkpoint(path, self._case, self.counter, self._partition)

    def _find_automatic_checkpoint(self) -> Checkpoint | None:
        for path in _list_automatic_checkpoints(self._case):
            with suppress(InputError, OSError):  # it is another count's, or in use
                return self._open_path(path)
        return None

    def _start_automatic_checkpoint(self) -> None:
        self._can_start_checkpoint = False
        try:
            _get_state_directory().mkdir(parents=True, exist_ok=True)
            # The name is random, because the same count may be running twice.
            self._checkpoint = self._open_path(
                _get_state_directory() / f"{self._case.n}-{os.urandom(8).hex()}.checkpoint"
            )
            self._checkpoint.record_subproblems(self.finished, self._code_hashes)
        except (InputError, OSError) as error:
            self.close()
            self._checkpoint = None
            self._on_event(Note(f"Counting without a checkpoint: {error}"))
        else:
            self._on_event(Note(f"Keeping a checkpoint in {self._checkpoint.path}: the same command resumes"))

    def _verify_checkpoint(self) -> None:
        """Recount a sample of the stored subproblems, preferring those with solutions, which show the most."""
        self._on_event(Note(f"Resuming with {len(self.finished):,} of {self.subproblem_count:,} parts done"))
        indices = random.sample(list(self.finished), len(self.finished))
        indices.sort(key=lambda index: self.finished[index][0] == 0)
        sample_size = min(math.ceil(len(indices) / 2), MAX_VERIFIED_SUBPROBLEMS)
        sample = [*indices[: sample_size - 1], indices[-1 if sample_size > 1 else 0]]
        for done, difference in enumerate(self.recount_subproblems(self.counter, sample), 1):
            if difference:
                raise _SolverChanged(difference)
            self._on_event(Progress("verifying the checkpoint", done, sample_size))

    def _discard_progress(self, reason: str) -> None:
        label = self.counter.spec.label
        if self._path is not None:
            raise InputError(
                f"{self._path} was made with another build of {label} ({reason}), "
                "and is left as it is: choose another path"
            )
        self._on_event(Note(f"Restarting, as {label} has changed: {reason}"))
        self.delete_automatic_checkpoint()
        self.close()
        self._checkpoint, self._can_start_checkpoint, self.finished, self._code_hashes = None, True, {}, {}

    def _count_unfinished(self) -> int:
        label, total = self.counter.spec.label, 1
        self._on_event(Progress(label, len(self.finished), self.subproblem_count))
        baseline = None  # the rate is measured from the end of the first batch, which includes the start-up
        for factor_range in self._factor_ranges:
            for indices, batch in self._count_batches(self.counter, set(factor_range) - self.finished.keys()):
                self._record_batch(indices, batch)
                now, done = time.monotonic(), len(self.finished)
                baseline_time, baseline_done = baseline = baseline or (now, done)
                elapsed, seconds_left = now - baseline_time, None
                if done > baseline_done:
                    seconds_left = elapsed / (done - baseline_done) * (self.subproblem_count - done)
                self._on_event(Progress(label, done, self.subproblem_count, seconds_left))
                is_long = (
                    elapsed > MIN_SECONDS_FOR_ESTIMATE
                    and elapsed + (seconds_left or 0) > AUTOMATIC_CHECKPOINT_SECONDS
                )
                if is_long and self._can_start_checkpoint:
                    self._start_automatic_checkpoint()
            total *= sum(self.finished[index][0] for index in factor_range)
            if total == 0:
                break
        return total

    def _count_batches(
        self, counter: SubproblemCounter, indices: Iterable[int]
    ) -> Iterator[tuple[list[int], BatchResult]]:
        indices = sorted(indices)
        for factor_range, factor in zip(self._factor_ranges, self._partition, strict=True):
            offsets = [index - factor_range.start for index in indices if index in factor_range]
            for batch_offsets, batch in counter.count_subproblems(factor, offsets):
                if changed_module := find_changed_hash(self._code_hashes, batch.code_hashes):
                    raise _SolverChanged(f"{changed_module}, or a file that it names, differs")
                yield [factor_range[offset] for offset in batch_offsets], batch

    def _record_batch(self, indices: list[int], batch: BatchResult) -> None:
        finished = {index: (count, batch.worker) for index, count in zip(indices, batch.counts, strict=True)}
        if self._checkpoint is not None:
            self._checkpoint.record_subproblems(finished, batch.code_hashes)
        self.finished.update(finished)
        self._code_hashes.update(batch.code_hashes)


def list_checkpoint_solvers(case: Case, path: FilePath | None) -> list[str]:
    """Return the solver of the checkpoint of `case` at `path` or, if that is None, of each automatic one."""
    paths = _list_automatic_checkpoints(case) if path is None else [Path(path).expanduser()]
    return [solver for file in paths if (solver := read_checkpoint_solver(file, case))]


def _list_automatic_checkpoints(case: Case) -> list[Path]:
    with suppress(OSError):
        return sorted(_get_state_directory().glob(f"{case.n}-*.checkpoint"), key=_rank_by_progress)
    return []


def _rank_by_progress(path: Path) -> tuple[int, float]:
    """Sort the largest file first, and then the newest."""
    with suppress(OSError):
        return -path.stat().st_size, -path.stat().st_mtime
    return 0, 0


def _get_state_directory() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "crosscount"
