"""The job that runs and verifies whole cases in one slot of an executor. It has its own pool of solvers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...problems import Problem
from ...problems.catalogue import CATALOGUE
from ..cases.case import AnonymousProblem, Case
from ..events import Listener, Note, Progress, ignore_event
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import PoolSpec
from ..results import Result, SkippedCase, SolverInfo
from ..settings import Settings
from .verifier import Verifier


class CaseJobSpec[JobType: CaseJob](NamedTuple):
    job_class: type[JobType]
    pool: PoolSpec
    settings: Settings
    compares_solutions: bool
    problem: Problem | None = None

    def to_portable(self) -> CaseJobSpec[JobType]:
        settings = replace(self.settings, on_event=ignore_event, client=None)
        return self._replace(pool=self.pool.to_portable(), settings=settings, problem=None)

    def create_job(self) -> JobType:
        return self.job_class(self)


class CaseReport(NamedTuple):
    results: list[Result]
    solvers: Sequence[SolverInfo]
    notes: Sequence[Note]


class CaseJob:
    def __init__[JobType: CaseJob](self, spec: CaseJobSpec[JobType]) -> None:
        self._notes: list[Note] = []
        self.pool = SolverPool(spec.pool, replace(spec.settings, on_event=self._collect_note), spec.problem)
        self.verifier = Verifier(self.pool, spec.compares_solutions)

    def ensure_loaded(self) -> None:
        if not self.pool.names:
            self.pool.load_solvers()

    def create_report(self, results: list[Result]) -> CaseReport:
        solvers = self.pool.describe_solvers(result.solver for result in results)
        notes, self._notes = self._notes, []
        return CaseReport(results, solvers, notes)

    def cancel(self) -> None:
        self.pool.cancel()

    def close(self) -> None:
        self.pool.close()

    def _collect_note(self, event: Note | Progress) -> None:
        if isinstance(event, Note):
            self._notes.append(event)


class PortableCase(NamedTuple):
    """A case with a trusted model, in a form that another machine can run."""

    case: Case
    is_catalogued: bool

    @classmethod
    def from_case(cls, case: Case) -> PortableCase:
        instance, origin = case.instance, case.instance.origin
        if origin is not None and origin.source.path is not None:
            # `native` may need the original files, and a worker has another current directory.
            path, *data = (file.expanduser().absolute() for file in (origin.source.path, *origin.source.data))
            instance = instance.replace_unvalidated(
                origin=origin._replace(source=origin.source._replace(path=path, data=tuple(data)))
            )
        is_catalogued = not isinstance(case.problem, AnonymousProblem)
        return cls(
            replace(case, problem=AnonymousProblem(case.problem.name), instance=instance), is_catalogued
        )

    def to_case(self) -> Case:
        """Restore the catalogue's problem, which is recognised by identity."""
        return (
            replace(self.case, problem=CATALOGUE[self.case.problem.name]) if self.is_catalogued else self.case
        )


def create_progress_reporter(
    on_event: Listener, done: int, total: int
) -> Callable[[Case, CaseReport | None], None]:
    """Return a function that passes each finished case and its notes to `on_event`."""

    def report_case(case: Case, report: CaseReport | None) -> None:
        nonlocal done
        done = min(done + 1, total)
        if report is not None:
            for note in report.notes:
                on_event(note)
        on_event(Progress(case.label, done, total))

    on_event(Progress("starting the solvers", done, total))
    return report_case


def describe_lost_case(case: Case) -> SkippedCase:
    return SkippedCase(case.label, "every Dask worker that tried it died")
