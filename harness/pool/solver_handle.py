"""One solver of a command, bound to its worker."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace

from ...problems import InputError, Instance, Solution
from ...solvers.families import resolve_family
from ...solvers.runtime.clock import clock
from ...solvers.specs import SolverSpec
from ..cases.case import Case
from ..isolation.errors import RunError
from ..questions import Question
from ..results import LIMIT_STATUSES, Run, SolverInfo, Status
from ..solution_validation.incumbents import validate_incumbents
from ..workers.solver_service import SolverService
from ..workers.worker import Worker


class InvalidOption(RunError):
    """The solver rejected one of its options while loading."""


class SolverHandle:
    """`native` has one handle for each backend that the cases need. Any other solver has exactly one."""

    def __init__(
        self, spec: SolverSpec, worker: Worker, info: SolverInfo, is_unrestricted: Callable[[Instance], bool]
    ) -> None:
        """Bind `spec` to `worker`. A solver that receives only N counts the instances that `is_unrestricted`."""
        self.spec, self.worker, self.info, self.name = spec, worker, info, spec.label
        self.load_error: RunError | None = None
        self._is_unrestricted, self._is_cancelled = is_unrestricted, False
        self._size_at_limit: dict[int | None, int] = {}
        """By seed."""

    @property
    def is_enumerating(self) -> bool:
        """It is known to count by visiting every solution."""
        return self.spec.is_native or (self.spec.built_in is not None and self.spec.built_in.enumerates)

    def load_solver(self) -> None:
        """Complete `info`, or set `load_error`."""
        try:
            self.info = replace(
                self.worker.load_info(),
                is_explicit=self.info.is_explicit,
                is_reference=self.info.is_reference,
            )
        except RunError as error:
            self.load_error = error
        except InputError as error:
            self.load_error = InvalidOption(Status.UNAVAILABLE, str(error))

    def cancel(self) -> None:
        """End the running request, and make later ones raise CancelledError. Any thread may call this."""
        self._is_cancelled = True
        self.worker.cancel()

    def list_seeds(self, case: Case, seed_count: int | None) -> Sequence[int | None]:
        """Return the seeds from 1 to `seed_count`, or only None if the solver takes no seed on `case`."""
        if seed_count is None or not self.info.is_seeded or case.question is Question.COUNT:
            return [None]
        return range(1, seed_count + 1)

    def run_case(self, case: Case, seed: int | None = None, timeout: float | None = None) -> Run:
        """Solve `case`, by default with the full timeout. In a series, skip the sizes above one that hit a limit."""
        if self.should_skip(case, seed):
            return Run(
                Status.SKIPPED, detail=f"the solver hit a limit at N={self._size_at_limit[seed]}", seed=seed
            )
        run = self.solve_case(case, timeout, seed)
        self.record_limit(case, run)
        return run

    def should_skip(self, case: Case, seed: int | None = None) -> bool:
        return case.in_series and case.n > self._size_at_limit.get(seed, math.inf)

    def record_limit(self, case: Case, run: Run) -> None:
        """Skip the larger sizes if `run` exceeded a limit, unless it has an incumbent, which is a result too."""
        if run.status in LIMIT_STATUSES and not run.trace:
            self.skip_larger_sizes(case, run.seed)

    def skip_larger_sizes(self, case: Case, seed: int | None = None) -> None:
        if case.in_series:
            self._size_at_limit[seed] = case.n

    def solve_case(self, case: Case, timeout: float | None = None, seed: int | None = None) -> Run:
        if case.question is Question.COUNT:
            return self.count_instance(case.instance, timeout)
        try:
            run = self._call_on_instance(SolverService.search, case.solver_instance, seed, timeout=timeout)
        except RunError as error:
            run = replace(error.to_run(), seconds=error.seconds)
        run = replace(run, seed=seed)
        return validate_incumbents(run, case.solver_instance)

    def count_instance(self, instance: Instance, timeout: float | None = None) -> Run:
        try:
            return self._call_on_instance(SolverService.count, instance, timeout=timeout)
        except RunError as error:
            return error.to_run()

    def enumerate_solutions(
        self, instance: Instance, limit: int, timeout: float | None = None
    ) -> list[Solution | str]:
        """Return the first `limit` solutions, or raise RunError."""
        return self._call_on_instance(SolverService.enumerate_solutions, instance, limit, timeout=timeout)

    def count_by_subproblems(self, instance: Instance, total_timeout: float = math.inf) -> int:
        """Count each of the solver's parts in a run of its own, or raise RunError."""
        deadline = clock() + total_timeout

        def get_timeout() -> float:
            if (remaining_seconds := deadline - clock()) <= 0:
                raise RunError(Status.TIMEOUT)
            return remaining_seconds

        count = 1
        for factor, parts in self._call_on_instance(
            SolverService.build_partition, instance, timeout=get_timeout()
        ):
            count *= sum(
                self._call_on_instance(
                    SolverService.count_subproblems, factor, [part], timeout=get_timeout()
                ).counts[0]
                for part in parts
            )
        return count

    def hash_loaded_code(self) -> dict[str, str]:
        with suppress(RunError):
            self._require_loaded()
            return self.worker.call_service(SolverService.hash_loaded_code)
        return {}

    def resolve_family(self, instance: Instance) -> str:
        return resolve_family(self.info.family, self.spec.built_in, instance)

    def supports(self, instance: Instance) -> bool:
        with suppress(RunError):
            return self._call_on_instance(SolverService.supports, instance)
        return False

    def is_backend_for(self, instance: Instance) -> bool:
        return not self.spec.is_native or self.spec.resolve_backend(instance) == self.spec

    def _require_loaded(self) -> None:
        if self._is_cancelled:
            raise CancelledError
        if self.load_error is not None:
            raise self.load_error

    def _call_on_instance[*Arguments, Value](
        self,
        method: Callable[[SolverService, Instance, *Arguments], Value],
        instance: Instance,
        *arguments: *Arguments,
        timeout: float | None = None,
    ) -> Value:
        if not self.is_backend_for(instance):
            raise RunError(Status.UNSUPPORTED)
        self._require_loaded()
        if self.info.is_size_only and not self._is_unrestricted(instance):
            raise RunError(Status.UNSUPPORTED)
        try:
            return self.worker.call_service(method, instance, *arguments, timeout=timeout)
        except RunError as error:
            if error.status is Status.CRASHED and self.spec.is_native and not self.info.is_explicit:
                # The user did not select it, and a tool that cannot run a model has not miscounted it.
                raise RunError(Status.UNAVAILABLE, error.reason, error.output) from None
            raise


type RunsBySolver = dict[SolverHandle, list[Run]]
"""The runs of a solver include those of all its seeds."""
