"""Test that a checkpoint keeps every finished subproblem, and that a stale one is rejected."""

import fcntl
import shutil
import subprocess
import sys
from concurrent.futures import Future
from math import factorial
from pathlib import Path

import pytest

from crosscount.harness import CountError, InputError, Progress, count
from crosscount.harness.counting import checkpointed_count
from crosscount.harness.execution.executor import WorkerLost
from crosscount.harness.workers.partition import Factor
from crosscount.harness.workers.solver_service import BatchResult
from crosscount.harness.workers.subproblem_counter import SubproblemCounter
from crosscount.problems import AllDifferent, Instance, variables
from crosscount.solvers.backtracking import Backtracking

pytestmark = pytest.mark.integration


@pytest.fixture
def immediate_checkpoints(monkeypatch):
    monkeypatch.setattr(checkpointed_count, "AUTOMATIC_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpointed_count, "MIN_SECONDS_FOR_ESTIMATE", 0)


def interrupt_count(*arguments, fraction=0.5, before_interrupt=lambda: None, **options):
    def handle_event(event):
        if getattr(event, "seconds_left", None) and event.done > fraction * event.total:
            before_interrupt()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        count(*arguments, jobs=1, on_event=handle_event, **options)


def resume_count(*arguments, **options):
    events = []
    total = count(*arguments, on_event=events.append, **options)
    return total, "\n".join(event.text for event in events)


def list_automatic_checkpoints():
    return list(Path("state").rglob("*.checkpoint*"))


SCALED = """
import ctypes, os
from crosscount.solvers.reference.bitmask import Bitmask
class Scaled(Bitmask):
    def count_part(self, instance, part):
        return super().count_part(instance, part) * {factor}
"""


def test_a_rebuilt_library_invalidates_the_checkpoint(write, library, immediate_checkpoints):
    # The counts stay the same, so only the library's hash can tell.
    factor = '(ctypes.CDLL(os.environ["LIBRARY"]).answer() and 1)'
    write("plug/scaled.py", SCALED.format(factor=factor))
    library(1)
    interrupt_count(8, "plug/scaled.py")
    interrupt_count(8, "plug/scaled.py", checkpoint="saved")
    assert "Resuming" in resume_count(8, "plug/scaled.py", checkpoint="saved")[1]
    library(2)
    before = Path("saved").read_bytes()
    with pytest.raises(InputError, match=r"libanswer\.so"):
        count(8, "plug/scaled.py", checkpoint="saved")
    assert Path("saved").read_bytes() == before
    total, messages = resume_count(8, "plug/scaled.py")
    assert (total, "Restarting, as" in messages, list_automatic_checkpoints()) == (92, True, [])


def test_a_recounted_sample_detects_a_change_that_no_hash_covers(write, monkeypatch, immediate_checkpoints):
    write("scaled.py", SCALED.format(factor='int(os.environ["FACTOR"])'))
    monkeypatch.setenv("FACTOR", "4")
    interrupt_count(8, "scaled.py")
    monkeypatch.setenv("FACTOR", "1")
    total, messages = resume_count(8, "scaled.py")
    assert (total, "Restarting, as" in messages) == (92, True)


def test_the_checkpoint_is_kept_if_the_count_cannot_be_printed():
    script = """
from crosscount import cli
from crosscount.harness.counting import checkpointed_count
checkpointed_count.AUTOMATIC_CHECKPOINT_SECONDS = checkpointed_count.MIN_SECONDS_FOR_ESTIMATE = 0
cli.run()
"""
    command = [sys.executable, "-c", script, "count", "10"]
    with Path("/dev/full").open("w") as full_device:
        assert subprocess.run(command, stdout=full_device).returncode == 2
    second_process = subprocess.run(command, capture_output=True, text=True)
    assert (second_process.stdout, "Resuming" in second_process.stderr, list_automatic_checkpoints()) == (
        "724\n",
        True,
        [],
    )


def test_concurrent_identical_counts_have_separate_checkpoints(immediate_checkpoints):
    interrupt_count(9, before_interrupt=lambda: interrupt_count(9))
    assert len(list_automatic_checkpoints()) == 2
    assert "Resuming" in resume_count(9)[1]


def test_every_long_component_has_parts(monkeypatch):
    monkeypatch.setattr("crosscount.solvers.backtracking.strategy.selection.SHORT_SEARCH_COST", 0)
    x = variables(21)
    model = Instance("", 21, [range(10)] * 21, [AllDifferent(x[:10]), AllDifferent(x[10:20])])
    interrupt_count(model, "backtracking", fraction=0.6, checkpoint="saved")
    total, messages = resume_count(model, "backtracking", checkpoint="saved")
    assert total == 10 * factorial(10) ** 2
    done, parts = (int(word) for word in messages.partition("Resuming with ")[2].split()[:3:2])
    assert parts > done > parts / 2 > 45


def test_the_database_itself_is_not_flocked():
    def lock_database():
        with Path("saved").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(InputError, match="in use"):
            count(9, checkpoint="saved")

    interrupt_count(9, checkpoint="saved", before_interrupt=lock_database)
    assert [path.name for path in Path().iterdir()] == ["saved"]


def test_an_automatic_checkpoint_of_the_first_release_resumes(root):
    Path("state/crosscount").mkdir(parents=True)
    shutil.copy(next((root / "tests/stored/0.1.0").glob("10-*")), "state/crosscount")
    total, messages = resume_count(10)
    assert (total, "Resuming" in messages, list_automatic_checkpoints()) == (724, True, [])


class PreemptedExecutor:
    """Loses a batch whenever `is_lost(batch_count, parts)` is true. The count of a part is the part itself."""

    def __init__(self, is_lost):
        self.is_lost, self.batch_count = is_lost, 0

    def get_slot_count(self):
        return 2

    def submit_task(self, function, instance, parts, hashes_code):
        future, self.batch_count = Future(), self.batch_count + 1
        if self.is_lost(self.batch_count, parts):
            future.set_exception(WorkerLost())
        else:
            future.set_result(BatchResult(parts))
        return future


def test_lost_parts_are_counted_once_and_one_that_kills_every_worker_ends_the_count():
    def count_with_losses(is_lost):
        return SubproblemCounter(None, PreemptedExecutor(is_lost)).count_partition([Factor(None, range(200))])

    assert count_with_losses(lambda batch_count, _: batch_count % 3 == 0) == sum(range(200))
    with pytest.raises(CountError, match="part 77 died"):
        count_with_losses(lambda _, parts: 77 in parts)


@pytest.mark.parametrize(("checkpoint", "has_one_part"), [(None, True), ("saved", False)])
def test_a_refuted_factor_ends_the_partitioning_unless_a_checkpoint_is_named(
    monkeypatch, checkpoint, has_one_part
):
    def build_permutations(variable_count, value_count):
        return Instance(
            "", 0, [range(value_count)] * variable_count, [AllDifferent(variables(variable_count))]
        )

    factors = [build_permutations(3, 3), build_permutations(4, 3), build_permutations(4, 4)]
    monkeypatch.setattr(Backtracking, "independent_factors", lambda solver, instance: factors)
    events = []
    assert count(factors[1], "backtracking", jobs=1, checkpoint=checkpoint, on_event=events.append) == 0
    part_count = next(event.total for event in events if isinstance(event, Progress))
    assert (part_count <= 1) == has_one_part
