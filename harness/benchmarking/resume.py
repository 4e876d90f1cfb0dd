"""Before a benchmark resumes, verify that the current solvers still give its stored runs."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from ...problems import InputError, Problem
from ...solvers import pickling
from ...solvers.sources import find_changed_hash
from ..cases.case import Case
from ..events import Progress
from ..pool.solver_pool import SolverPool
from ..results import FAILURE_STATUSES, LIMIT_STATUSES, Run
from .schema import redact_text
from .store import Store

MAX_RECOUNTS = 3
MAX_RECOUNT_SECONDS = 2.0


def hash_problem_code(problem: Problem) -> str:
    """Return a hash of `is_solution`, and of everything else in the file that defines `problem`."""
    source_file = pickling.find_source_file(type(problem))
    if source_file is None or problem.__dict__:
        with suppress(Exception):  # if it cannot be pickled, only the file is hashed
            return pickling.compute_fingerprint(pickling.serialize_object(problem), source_file)
    return pickling.compute_fingerprint(b"", source_file)


def verify_stored_runs(store: Store, pool: SolverPool, cases: Iterable[Case]) -> None:
    """Repeat a few stored runs of each solver, and raise InputError if an answer or the loaded code differs."""
    faulty_names = {
        result.solver
        for result in store.load_benchmark(pool.names).results
        if result.status in FAILURE_STATUSES
    }
    stored_runs = {name: store.load_first_answers(name) for name in pool.names}
    stored_labels, case_by_label = {label for runs in stored_runs.values() for label in runs}, {}
    for case in takewhile(lambda _: not stored_labels <= case_by_label.keys(), cases):
        case_by_label[redact_text(case.label)] = case
    for index, (name, runs) in enumerate(stored_runs.items()):
        for label in _select_labels_to_repeat(runs):
            pool.on_event(Progress(f"verifying the stored runs of {name}", 0))
            handle = pool.get_handles(case_by_label[label].instance)[index]
            run = handle.solve_case(case_by_label[label])
            if changed_module := find_changed_hash(store.load_code_hashes(name), handle.hash_loaded_code()):
                reason = f"{changed_module}, or a file that it names, differs"
            elif (
                run.answer != runs[label].answer
                and run.status not in LIMIT_STATUSES
                and name not in faulty_names
            ):
                reason = f"the solver's answer has changed at {label}"
            else:
                continue
            raise InputError(
                f"{store.directory} was made with another build of {name} ({reason}), "
                "and is left as it is: choose another path"
            )
    for handle in pool.handles:
        if stored_runs[handle.name]:
            handle.worker.restart()  # a memoising solver must not start with these answers


def _select_labels_to_repeat(runs: dict[str, Run]) -> list[str]:
    """Return the labels of the last short `runs`, or else that of the shortest."""
    short_labels = [label for label, run in runs.items() if run.seconds <= MAX_RECOUNT_SECONDS]
    return short_labels[-MAX_RECOUNTS:] or sorted(runs, key=lambda label: runs[label].seconds)[:1]
