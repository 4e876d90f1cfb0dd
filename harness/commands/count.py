"""`count`: one exact number from one solver, counted through its subproblems."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from ...problems.errors import FilePath
from ...solvers.selection import (
    TINY_MODEL_SOLVER,
    select_competitors,
    select_default_solver,
    try_count_in_process,
)
from ...solvers.specs import SolverLike
from ..cases.case import Case
from ..cases.selection import CaseOptions, select_cases
from ..counting.checkpointed_count import CheckpointedCount, list_checkpoint_solvers
from ..counting.confirmation import (
    SolverCount,
    find_contradiction,
    recount_sample,
    require_feasible_confirmation,
    require_other_family,
    resolve_counter_family,
)
from ..counting.counters import CounterFactory, UnsupportedCase, attribute_errors
from ..counting.options import CountOptions
from ..events import Listener, Note, ignore_event
from ..results import CountError
from ..workers.subproblem_counter import SubproblemCounter
lazy from ...problems.symmetries.group import Symmetries
lazy from ..counting.optimal import restrict_to_optimum
lazy from ..counting.smoke_test import run_smoke_test
lazy from ..counting.symmetry_classes import ClassCounter, try_count_quickly
lazy from ..portfolio.members import PortfolioMember
lazy from ..portfolio.time_sliced import TimeSlicedPortfolio
lazy from ..verification.model_validation import ModelValidator


class _CountPlan(NamedTuple):
    primary: CheckpointedCount
    confirming: CheckpointedCount | None
    portfolio: "TimeSlicedPortfolio | None"  # noqa: UP037, as NamedTuple would resolve the lazy import

    @property
    def counts(self) -> list[CheckpointedCount]:
        return [self.primary] if self.confirming is None else [self.primary, self.confirming]


def count(
    n: Any = None,
    solver: SolverLike | None = None,
    *,
    jobs: int | None = None,
    memory: int | str | None = None,
    optimal: bool = False,
    unique: bool = False,
    symmetry: Symmetries | None = None,
    checkpoint: FilePath | None = None,
    confirm: SolverLike | None = None,
    recount: float | None = None,
    cluster: Any = None,
    on_event: Listener = ignore_event,
    **case_options: Unpack[CaseOptions],
) -> int:
    """Return the number of solutions or, if `unique`, of their classes under `symmetry` or the problem's own.

    Raise InputError for bad input, and CountError rather than a doubtful count.
    """
    # Only the counterexample to a symmetry prints source locations.
    case = select_cases(n, case_options, on_event, records_call_sites=unique).get_single_case()
    options = CountOptions(
        solver, jobs, memory, optimal, unique, symmetry, checkpoint, confirm, recount, cluster, on_event
    )
    with open_count(case, options) as total:
        return total


@contextmanager
def open_count(case: Case, options: CountOptions) -> Generator[int]:
    """Yield the count of `case`. An automatic checkpoint is deleted only after the block has ended normally."""
    class_counter = ClassCounter(case, options) if options.unique else None
    case = _prepare_case(case, options)
    with ExitStack() as resources:
        if class_counter is not None:
            class_counter.prepare_count(case, resources)
        counts: list[CheckpointedCount] = []
        factory = CounterFactory(case, options, resources)
        if (total := _try_count_without_kernels(case, options)) is None:
            plan = _plan_count(case, options, factory, resources)
            total, counts = _count_and_confirm(case, options, factory, plan), plan.counts
        if class_counter is not None:
            total = class_counter.count_classes(
                case, total, _TermCounter(options, factory, counts).count_term
            )
        yield total
        _delete_automatic_checkpoints(counts)


class _TermCounter:
    """Counts the models of Burnside's lemma with the options of the count."""

    def __init__(
        self, options: CountOptions, factory: CounterFactory, counts: list[CheckpointedCount]
    ) -> None:
        """Append to `counts`, which has those of the whole model, or nothing if that needed no kernel."""
        self._options, self._factory, self._counts = replace(options, checkpoint=None), factory, counts
        self._is_tiny, self._uses_named_solvers = not counts, True

    def count_term(self, case: Case) -> int:
        options = self._options
        if options.solver is None and options.confirm is None and options.recount is None:
            total = try_count_in_process(case.instance) if self._is_tiny else None
            if total is None:
                self._is_tiny = False
                total = try_count_quickly(case.instance, self._factory.get_budget(), options.on_event)
            if total is not None:
                return total
        if self._uses_named_solvers:
            try:
                return self._count_parts(case, options)
            except UnsupportedCase as error:
                options.on_event(Note(f"Using built-in solvers, as {error}"))
                self._uses_named_solvers = False
        confirm = options.confirm and select_default_solver(case.instance, excluded_families={"backtracking"})
        return self._count_parts(case, replace(options, solver=None, confirm=confirm))

    def _count_parts(self, case: Case, options: CountOptions) -> int:
        with ExitStack() as resources:
            factory = self._factory.derive_factory(case, resources)
            plan = _plan_count(case, options, factory, resources)
            self._counts += plan.counts
            return _count_and_confirm(case, options, factory, plan, is_term=True)


def _prepare_case(case: Case, options: CountOptions) -> Case:
    """Validate `case` against `options`, and return the case whose solutions are to be counted."""
    if options.jobs is not None and options.cluster not in (None, "local"):
        options.on_event(Note("The cluster's own threads count the parts, whatever the number of jobs"))
    if not case.has_trusted_model:
        ModelValidator(options.on_event).require_valid_model(case)
    if options.optimal:
        return restrict_to_optimum(case, options.confirm, options.on_event)
    if case.instance.objective is not None:
        options.on_event(
            Note("The model has an objective. This counts all its solutions: --optimal counts the best")
        )
    return case


def _try_count_without_kernels(case: Case, options: CountOptions) -> int | None:
    """Count a small model at once, unless an option says how it is to be counted."""
    method_options = options.solver, options.checkpoint, options.confirm, options.recount, options.cluster
    if any(option is not None for option in method_options):
        return None
    total = try_count_in_process(case.instance)
    if total is not None and (message := find_contradiction(case, SolverCount(TINY_MODEL_SOLVER, total))):
        raise CountError(message)
    return total


def _plan_count(
    case: Case, options: CountOptions, factory: CounterFactory, resources: ExitStack
) -> _CountPlan:
    """Load the solvers and open their checkpoints, so that bad input is reported before anything is counted."""
    primary = None if options.solver is None else factory.start_counter(options.solver)
    confirming = None if options.confirm is None else factory.start_counter(options.confirm)
    member = portfolio = None
    if primary is None:
        excluded_families = set() if confirming is None else {resolve_counter_family(confirming, case)}
        instance = case.solver_instance
        name = select_default_solver(
            instance, excluded_families, lambda: list_checkpoint_solvers(case, options.checkpoint)
        )
        competitors = select_competitors(name, instance, excluded_families)
        if competitors and options.recount is None and options.cluster is None:
            member = PortfolioMember(options.on_event, is_primary=True)
        primary = factory.start_counter(name, is_default=True, member=member)
        if member is not None:
            portfolio = TimeSlicedPortfolio(
                case.instance,
                member,
                competitors,
                factory.get_budget(),
                options.memory_limit,
                options.on_event,
            )
    if confirming is not None:
        require_other_family(primary, confirming, case)

    def create_count(
        counter: SubproblemCounter, suffix: str, on_event: Listener, opens_now: bool
    ) -> CheckpointedCount:
        path = None if options.checkpoint is None else Path(f"{options.checkpoint}{suffix}").expanduser()
        checkpointed_count = CheckpointedCount(case, counter, path, on_event)
        resources.callback(checkpointed_count.close)
        if opens_now:
            with attribute_errors(counter.spec, case):
                checkpointed_count.open_checkpoint()
        return checkpointed_count

    # Partitioning can take long, so in a portfolio it is part of the member's running time.
    opens_now = member is None or options.checkpoint is not None
    return _CountPlan(
        create_count(primary, "", options.on_event if member is None else member.handle_event, opens_now),
        confirming and create_count(confirming, ".confirm", options.on_event, True),
        portfolio,
    )


def _count_and_confirm(
    case: Case, options: CountOptions, factory: CounterFactory, plan: _CountPlan, is_term: bool = False
) -> int:
    """Run `plan`. For a term of Burnside's lemma, the whole model has had the smoke tests and the notes."""
    primary, confirming, portfolio = plan
    on_event = ignore_event if is_term else options.on_event
    specs = [checkpointed_count.counter.spec for checkpointed_count in plan.counts]
    smoke_tests = []
    if not is_term and case.expected_count is None and all(spec.built_in is None for spec in specs):
        smoke_tests = [run_smoke_test(spec, case, factory.client, options.on_event) for spec in specs]
    reference_count = smoke_tests[0].reference_count if smoke_tests else None

    def require_no_contradiction(message: str | None) -> None:
        if message:
            _delete_automatic_checkpoints(plan.counts)
            raise CountError(message)

    with attribute_errors(specs[0], case):
        if portfolio is None:
            counted = SolverCount(specs[0].label, primary.count_total())
        else:
            counted = SolverCount(*portfolio.run_portfolio(specs[0].label, primary.count_total))
        if options.recount:
            require_no_contradiction(recount_sample(primary, options.recount, factory, on_event))
    reference = None if reference_count is None else SolverCount("a built-in solver", reference_count)
    require_no_contradiction(find_contradiction(case, counted, reference))
    if confirming is not None:
        require_feasible_confirmation(specs[1], counted.total)
        with attribute_errors(specs[1], case):
            confirmation = SolverCount(specs[1].label, confirming.count_total())
        require_no_contradiction(find_contradiction(case, confirmation, counted))
        on_event(Note(f"Confirmed: {counted.solver} and {confirmation.solver} agree"))
    elif smoke_tests and reference is None:
        evidence = smoke_tests[0].describe_coverage()
        options.on_event(
            Note(f"Nothing confirmed this count of {counted.solver}: {evidence}. --confirm counts again")
        )
    return counted.total


def _delete_automatic_checkpoints(counts: Sequence[CheckpointedCount]) -> None:
    for checkpointed_count in counts:
        checkpointed_count.delete_automatic_checkpoint()
