"""One reduction: find the fault, shrink its input, and confirm the report."""

import math
import shlex
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..budgets import FLAKINESS_PROBE
from ..events import Listener, Note, Progress
from ..execution.local_executor import LocalExecutor
from ..settings import Settings
from ..system_resources import compute_slot_count, get_core_count
from .confirmation import confirm_reproduction
from .diagnosis import Diagnosis
from .faults import Symptom
from .job import ReductionJob
from .model_oracle import ReferencePolicy
from .passes import BudgetExhausted, reduce_model
from .reduction_input import ReductionInput
from .report import SCRIPT_NAME, ReportDirectory, check_output_directory
from .runner import Observation, Runner
from .same_fault import FaultTest


@dataclass(frozen=True)
class Reduction:
    """A report whose command showed the fault."""

    directory: Path
    file: Path
    """The reduced model."""
    command: str
    """The shell command that shows the fault, when it is run in `directory`."""
    variable_count: int
    constraint_count: int
    solver_run_count: int
    symptom: Symptom
    expected: str
    actual: str
    is_intermittent: bool

    @property
    def shell_command(self) -> str:
        """The command that runs `command` from the current directory."""
        path = str(self.directory / SCRIPT_NAME)
        return shlex.join(["sh", f"./{path}" if path.startswith("-") else path])


def reduce_fault(
    reduction_input: ReductionInput,
    settings: Settings,
    output_directory: Path,
    max_seconds: float = math.inf,
    slot_count: int | None = None,
) -> Reduction | None:
    """Write a report to `output_directory`, or return None and write nothing if the solver shows no fault.

    Shrinking stops after `max_seconds`. Raise ReductionError if the report's command does not show the fault.
    """
    check_output_directory(output_directory)
    policy = ReferencePolicy(reduction_input.spec, settings.limits.seconds)
    strict_policy, runner = replace(policy, family_count=2), Runner(policy)
    job_settings = replace(settings, jobs=1, client=None)
    jobs = [ReductionJob(job_settings) for _ in range(slot_count or compute_slot_count(get_core_count()))]
    with closing(LocalExecutor(jobs)) as executor:
        diagnosis = Diagnosis(reduction_input, runner, strict_policy)
        # In this thread, so that Ctrl-C also ends the reading of the model. No task has the job yet.
        if (first := diagnosis.find_fault(jobs[0])) is None:
            return None
        directory = ReportDirectory(output_directory)
        progress = _ProgressRecorder(directory, runner, settings.on_event)
        try:
            progress.record_best(first)
            test = FaultTest(
                executor, runner, policy, first, time.monotonic() + max_seconds, progress.record_best
            )
            with suppress(BudgetExhausted):
                _shrink_candidate(test, is_intermittent=diagnosis.repetition_count > 0)
            settings.on_event(Progress("running the report's command", 0))
            confirmation = executor.submit_task(confirm_reproduction, test, runner, strict_policy).result()
        except KeyboardInterrupt:
            settings.on_event(Note(f"The smallest model so far is in {directory.path}, with its command"))
            raise
    summary = confirmation.summary
    directory.save_summary(summary, confirmation.output)
    return Reduction(
        directory.path,
        directory.path / next(iter(test.model.serialize())),
        shlex.join(summary.command),
        len(test.model.list_domains()),
        len(test.model.list_scopes()),
        runner.run_count,
        summary.symptom,
        summary.expected,
        summary.actual,
        confirmation.is_intermittent,
    )


def _shrink_candidate(test: FaultTest, is_intermittent: bool) -> None:
    if is_intermittent:
        test.measure_flakiness()
    elif test.best.seconds < FLAKINESS_PROBE:
        test.try_detect_flakiness()
    reduce_model(test)
    if test.try_detect_flakiness():
        reduce_model(test)
    if test.try_enable_witness_search():
        reduce_model(test)
    test.remove_options()


class _ProgressRecorder:
    def __init__(self, directory: ReportDirectory, runner: Runner, on_event: Listener) -> None:
        self._directory, self._runner, self._on_event = directory, runner, on_event
        self._saved: Observation | None = None
        self._text = ""

    def record_best(self, best: Observation) -> None:
        if best is not self._saved:
            self._directory.save_candidate(best)
            model = best.candidate.model
            sizes = f"constraints {len(model.list_scopes()):,}, variables {len(model.list_domains()):,}"
            self._saved, self._text = best, f"reducing {best.fault.symptom}: {sizes}"
        self._on_event(Progress(f"{self._text}, runs {self._runner.run_count:,}", 0))
