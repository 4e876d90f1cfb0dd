"""Run all solvers on random cases, and shrink and save the first failure of each."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...problems import InputError, Instance, save_instance
from ...solvers.specs import SolverSpec
from ..budgets import SHRINKING
from ..cases.case import Case, create_case
from ..events import Progress
from ..pool.solver_handle import SolverHandle
from ..pool.solver_pool import SolverPool
from ..results import Result
from .campaign import Campaign, FailureFinder
from .shrinking import shrink_instance


class RandomCampaign(Campaign):
    def __init__(self, pool: SolverPool, output_directory: Path) -> None:
        super().__init__(pool)
        self._output_directory = output_directory
        self.failures: list[Result] = []
        self.saved_paths: dict[str, Path] = {}

    def is_untested(self, name: str) -> bool:
        """Return whether the solver answered at most half of its cases, as one that prints one solution does."""
        return self.case_counts[name] <= len(self.unanswered_reasons.get(name, ()))

    def _report_failure(
        self,
        handle: SolverHandle,
        instance: Instance,
        failure: Result,
        find_failure: FailureFinder,
        options: Sequence[str] = (),
    ) -> None:
        """Shrink `instance` while `find_failure` gives the same status, save it, and record the failure."""
        self.active_handles.remove(handle)
        self._pool.on_event(Progress(f"shrinking the failure of {handle.name}", 0))
        smallest_failure = failure

        def has_same_failure(candidate: Instance) -> bool:
            nonlocal smallest_failure
            result = find_failure(candidate)
            if result is None or result.status is not failure.status:
                return False
            smallest_failure = result
            return True

        case = create_case(shrink_instance(instance, has_same_failure, SHRINKING))
        path, result = save_failure(case, smallest_failure, handle.spec, options, self._output_directory)
        self.saved_paths[handle.name] = path
        self.failures.append(result)


def save_failure(
    case: Case, failure: Result, spec: SolverSpec, options: Sequence[str], output_directory: Path
) -> tuple[Path, Result]:
    """Save `case` as JSON. Return its path, and `failure` with a command that checks that file with `options`."""
    path = output_directory / f"failure-{case.digest[:8]}.json"  # by content, so that none is overwritten
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"found a failure, but cannot write {path}: {error.strerror}") from None
    save_instance(case.instance, path)
    witness, solver_arguments = failure.witness, spec.to_cli_arguments()
    if witness is not None and solver_arguments is not None:
        saved_case = replace(case, arguments=("--instance", str(path)), question=failure.question)
        witness = replace(witness, reproduce=saved_case.build_check_command([*solver_arguments, *options]))
    return path, replace(failure, case=str(path), witness=witness)
