"""Create the subproblem counter of each solver of a `count`: on threads, on processes or on a cluster."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any
lazy from copy import copy

from ...problems import InputError
from ...solvers.runtime.context import ResourceBudget
from ...solvers.specs import SolverLike, SolverSpec, parse_solver_spec
from ..cases.case import Case
from ..isolation.errors import RunError
from ..limits import compute_memory_budget, get_default_memory
from ..results import CountError, Status
from ..workers.subproblem_counter import (
    SubproblemCounter,
    create_process_counter,
    create_thread_counter,
    load_in_process,
)
from .options import CountOptions
lazy from ..execution.dask_connection import connect_to_cluster
lazy from ..portfolio.members import PortfolioMember
lazy from ..workers.remote_worker import create_cluster_counter


class UnsupportedCase(InputError):
    """The solver cannot count the case."""


class CounterFactory:
    def __init__(self, case: Case, options: CountOptions, resources: ExitStack) -> None:
        """Register the cluster connection and the counters with `resources`, which closes them."""
        self._case, self._options, self._resources = case, options, resources
        self._shared_resources, self._named_counters = resources, dict[int, SubproblemCounter]()
        self.client: Any = None
        if options.cluster is not None:
            min_worker_count = 2 if options.recount else 1
            self.client = resources.enter_context(
                connect_to_cluster(options.cluster, options.job_count, min_worker_count)
            )

    def derive_factory(self, case: Case, resources: ExitStack) -> CounterFactory:
        """Return a factory for another `case`, which shares the cluster and the solvers that the user named."""
        factory = copy(self)
        factory._case, factory._resources = case, resources
        return factory

    def get_budget(self) -> ResourceBudget:
        memory_limit = self._options.memory_limit or get_default_memory()
        return ResourceBudget(self._options.job_count, compute_memory_budget(memory_limit))

    def _get_primary_budget(self) -> ResourceBudget:
        """Return the budget of a portfolio's primary solver. Under `--memory`, half is left for a competitor."""
        budget = self.get_budget()
        return budget if self._options.memory_limit is None else budget._replace(memory=budget.memory / 2)

    def start_counter(
        self, solver: SolverLike, is_default: bool = False, member: PortfolioMember | None = None
    ) -> SubproblemCounter:
        """Load `solver`, or raise InputError if `count` cannot use it.

        A default solver runs in this process, as the portfolio's `member` if there is one.
        """
        spec = parse_solver_spec(solver).resolve_backend(self._case.instance)
        with attribute_errors(spec, self._case):
            if is_default:
                counter = self._create_counter(spec, True, member)
                self._resources.callback(counter.close)  # `enter_context` would import `inspect`
            elif (counter := self._named_counters.get(id(solver))) is None:
                counter = self._named_counters[id(solver)] = self._create_counter(spec, False, None)
                self._shared_resources.callback(counter.close)
            info = counter.info
            if spec.is_native and counter.spec != spec:
                raise RunError(Status.UNSUPPORTED, "the solver is given only the original model")
            if info.is_size_only and not self._case.is_unrestricted:
                raise RunError(Status.UNSUPPORTED, "the solver is given only N")
        if info.hazard:
            raise InputError(f"count refuses {info.name}: {info.hazard}")
        return counter

    def _create_counter(
        self, spec: SolverSpec, is_default: bool, member: PortfolioMember | None
    ) -> SubproblemCounter:
        options = self._options
        if self.client is not None:
            return create_cluster_counter(self.client, spec, options.on_event)
        if member is not None:
            return member.create_counter(spec, self._get_primary_budget)
        if spec.built_in is not None and (is_default or spec.built_in.runs_on_threads):
            return create_thread_counter(spec, *load_in_process(spec, self.get_budget, options.on_event))
        return create_process_counter(spec, options.job_count, options.on_event, options.memory_limit)

    def create_recounter(self, spec: SolverSpec, original_worker: str) -> SubproblemCounter:
        """Create a counter that does not use `original_worker`. The caller closes it."""
        if self.client is None:
            return create_process_counter(spec, self._options.job_count)
        return create_cluster_counter(self.client, spec, self._options.on_event, original_worker)


@contextmanager
def attribute_errors(spec: SolverSpec, case: Case) -> Generator[None]:
    """Convert a RunError to the InputError or the CountError of `count`, naming the solver."""
    try:
        yield
    except RunError as error:
        if error.status is Status.UNAVAILABLE:
            raise InputError(f"{spec.label} is unavailable: {error.detail}") from None
        if error.status is Status.UNSUPPORTED:
            subject = f"the problem {case.problem.name} at N={case.n}" if case.is_unrestricted else case.label
            reason = f": {error.reason}" if error.reason else ""
            raise UnsupportedCase(f"{spec.label} does not support {subject}{reason}") from None
        raise CountError(f"{spec.label} failed: {error.detail}") from None
