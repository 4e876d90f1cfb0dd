"""The requests that a worker's solver answers. Each public method is a remote call."""

import math
import operator
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from ...problems import Instance, Solution
from ...problems.errors import format_truncated
from ...problems.provenance import Rewrite
from ...solvers import Part, Solver
from ...solvers.native.base import NativeSolver
from ...solvers.runtime.clock import clock
from ...solvers.runtime.context import (
    ResourceBudget,
    SolutionFound,
    emit_event,
    get_context,
    use_budget,
    use_context,
)
from ...solvers.solver import OptionChoices
from ...solvers.specs import SolverSpec
from ...solvers.specs.factory import adapt_plugin
from ..isolation import resource_usage
from ..isolation.errors import RunError
from ..isolation.gc_thresholds import restore_gc_thresholds
from ..isolation.rpc_server import Service, extend_search_path
from ..limits import compute_memory_budget
from ..results import Run, SolverInfo, Status
from .partition import Partition, build_legacy_partition, build_partition, require_support
lazy from ...solvers.loaded_code import LoadedCode
lazy from ...solvers.optimisation import can_optimise, find_one_solution, iterate_improving_solutions
lazy from ...solvers.programs import TimedCount
lazy from .bounds import BoundFilter

LOCAL = "this machine"


class BatchResult(NamedTuple):
    """The counts of a batch of subproblems."""

    counts: Sequence[int]
    worker: str = LOCAL
    cpu_seconds: float = 0.0
    code_hashes: Mapping[str, str] = {}
    """By name, a hash of each module of the user's that the worker had loaded."""


class SolverService(Service):
    def __init__(self, temporary_directory: Path = Path()) -> None:
        super().__init__(temporary_directory)
        self.budget = ResourceBudget()
        self._loaded_code: LoadedCode | None = None
        self._calibration_timer = resource_usage.CalibrationTimer()

    def load_solver(self, spec: SolverSpec, search_path: Sequence[str] = ()) -> SolverInfo:
        extend_search_path(search_path)
        if spec.built_in is None:
            self._loaded_code = LoadedCode()
            restore_gc_thresholds()
        solver = spec.load(self.temporary_directory)
        self.spec, self.solver = spec, adapt_plugin(solver)
        capabilities = solver.detect_capabilities()
        return SolverInfo(
            spec.label,
            str(solver.family),
            str(solver.version),
            program=spec.is_program,
            can_enumerate=capabilities.solutions is not None,
            counts_by_enumeration=capabilities.counts_by_enumeration,
            is_size_only=capabilities.is_size_only,
            has_default_takes=solver.takes is Solver.takes,
            hazard=str(solver.hazard),
            is_seeded=bool(solver.is_seeded),
        )

    def try_load_solvers(self, specs: Iterable[SolverSpec]) -> dict[str, SolverInfo]:
        """Load each of `specs` in turn, and describe by label those that load without an error."""
        infos = {}
        for spec in specs:
            with suppress(Exception):
                infos[spec.label] = self.load_solver(spec)
        return infos

    def warm_up(self, jobs: int, memory_limit: float) -> None:
        self.solver.warm_up()
        self.budget = ResourceBudget(1, compute_memory_budget(memory_limit))

    def supports(self, instance: Instance) -> bool:
        return bool(self.solver.supports(instance))

    def list_safe_options(self, is_counting: bool) -> OptionChoices:
        return self.solver.list_safe_options(is_counting)

    def list_rewrites(self) -> Sequence[Rewrite]:
        """Return the rewrites that can reach the engine. A solver that translates the instance gets all."""
        return self.solver.rewrites if isinstance(self.solver, NativeSolver) else list(Rewrite)

    def count(self, instance: Instance) -> Run:
        require_support(self.solver, instance)
        count, run = self._measure_call(lambda: self._count_instance(instance))
        run = replace(run, answer=_validate_count(count))
        if self.spec.is_program and isinstance(count, TimedCount):
            return replace(
                run,
                seconds=count.seconds,
                cpu_seconds=count.cpu_seconds,
                peak_memory=count.peak_memory,
                detail=f"The program printed {count.quoted_output}",
            )
        statistics = {
            str(name): int(value) if isinstance(value, int) else float(value)
            for name, value in getattr(count, "statistics", {}).items()
            if isinstance(value, Real) and math.isfinite(value)
        }
        return replace(run, statistics=statistics)

    def search(self, instance: Instance, seed: int | None = None) -> Run:
        """Emit one solution of `instance`, or improving ones if it has an objective. The harness derives the answer."""
        require_support(self.solver, instance)
        if self.solver.detect_capabilities().solutions is None:
            raise RunError(Status.UNSUPPORTED, f"{self.spec.label} only counts, and yields no solution")
        if instance.objective is not None and not can_optimise(self.solver, instance):
            raise RunError(
                Status.UNSUPPORTED,
                f"{self.spec.label} has no optimiser, and supports no bound on the objective",
            )
        find_solutions = find_one_solution if instance.objective is None else iterate_improving_solutions

        def emit_solutions() -> None:
            start = clock()
            for solution in find_solutions(self.solver, instance):
                seconds = clock() - start
                emit_event(SolutionFound(_normalise_solution(solution, len(instance.domains)), seconds))

        context = get_context()
        with use_context(
            context._replace(on_event=BoundFilter(instance.objective, context.on_event), seed=seed)
        ):
            return self._measure_call(emit_solutions)[1]

    def enumerate_solutions(self, instance: Instance, limit: int) -> list[Solution | str]:
        """Return the first `limit` solutions. An item that is not a sequence of integers becomes its repr."""
        require_support(self.solver, instance)
        enumerator = self.solver.detect_capabilities().solutions
        assert enumerator is not None
        return [
            _normalise_solution(item, len(instance.domains)) for item in islice(enumerator(instance), limit)
        ]

    def build_partition(self, instance: Instance, stops_at_refutation: bool = False) -> Partition:
        with use_budget(self.budget):
            return build_partition(self.solver, instance, stops_at_refutation)

    def build_legacy_partition(self, instance: Instance) -> Partition:
        with use_budget(self.budget):
            return build_legacy_partition(self.solver, instance)

    def count_subproblems(
        self, instance: Instance, parts: Iterable[Part], hashes_code: bool = False
    ) -> BatchResult:
        cpu_start = self._get_cpu_seconds()
        with use_budget(self.budget):
            counts = [_validate_count(self.solver.count_part(instance, part)) for part in parts]
        cpu_seconds = self._get_cpu_seconds() - cpu_start
        return BatchResult(
            counts, cpu_seconds=cpu_seconds, code_hashes=self.hash_loaded_code() if hashes_code else {}
        )

    def hash_loaded_code(self) -> dict[str, str]:
        return {} if self._loaded_code is None else self._loaded_code.compute_hashes()

    def _count_instance(self, instance: Instance) -> int:
        return self.solver.count(instance)

    def _get_cpu_seconds(self) -> float:
        return resource_usage.get_cpu_seconds()

    def _measure_call[Value](self, function: Callable[[], Value]) -> tuple[Value, Run]:
        resource_usage.reset_peak_memory()
        calibration_before = self._calibration_timer.measure_seconds()
        wait_start = resource_usage.get_wait_seconds()
        cpu_start, start = self._get_cpu_seconds(), time.perf_counter()
        with use_budget(self.budget):
            value = function()
        seconds, cpu_seconds = time.perf_counter() - start, self._get_cpu_seconds() - cpu_start
        wait_seconds = resource_usage.get_wait_seconds() - wait_start
        slowdown = resource_usage.estimate_short_run_slowdown(seconds, wait_seconds)
        return value, Run(
            seconds=seconds,
            cpu_seconds=cpu_seconds,
            peak_memory=resource_usage.get_peak_memory(),
            calibration_seconds=slowdown
            * (calibration_before + self._calibration_timer.measure_seconds())
            / 2,
        )


def _validate_count(count: Any) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise RunError(
            Status.CRASHED, f"the solver returned {format_truncated(count)}, which is not an integer"
        )
    return int(operator.index(count))


def _normalise_solution(item: Any, variable_count: int) -> Solution | str:
    if isinstance(item, dict | set | frozenset):
        return format_truncated(item)
    try:
        return tuple([int(operator.index(value)) for value in islice(item, 2 * variable_count + 1)])
    except TypeError:
        return format_truncated(item)
