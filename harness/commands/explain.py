"""The `explain` command."""

from contextlib import closing
from dataclasses import replace
from typing import Any

from ...problems import InputError
from ...problems.errors import FilePath
from ...problems.solution_grid import build_solution_grid
from ...solvers.cores import build_subset_instance
from ...solvers.runtime.clock import clock
from ..budgets import RUN_TIMEOUT, STARTUP_TIMEOUT
from ..cases.case import Case
from ..cases.selection import select_cases
from ..events import Listener, Progress, ignore_event
from ..explanation.assumptions import Assumptions, parse_assumptions
from ..explanation.confirmation import confirm_conflict, launch_confirming_solver
from ..explanation.conflict_search import Conflict
from ..explanation.engine_portfolio import predict_family
from ..explanation.results import Explanation, StopReason
from ..explanation.search_process import SearchProcess
from ..explanation.user_model import UserModel, describe_domains
from ..isolation.errors import RunError
from ..limits import create_limits
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import PoolMode, PoolSpec
from ..results import CountError, Status
from ..settings import Settings
from ..verification.model_validation import ModelValidator

_STOP_REASONS = {Status.TIMEOUT: StopReason.TIMEOUT, Status.OUT_OF_MEMORY: StopReason.OUT_OF_MEMORY}


def explain(
    model_or_size: Any = None,
    /,
    data: FilePath | None = None,
    *,
    n: int | None = None,
    assume: Assumptions | None = None,
    timeout: float = RUN_TIMEOUT,
    memory: int | str | None = None,
    startup_timeout: float = STARTUP_TIMEOUT,
    on_event: Listener = ignore_event,
    **case_options: Any,
) -> Explanation:
    """Find a minimal set of constraints and assumptions that conflict, or else a solution.

    `model_or_size` is a file, an instance, a library's object or a problem's size, and `case_options` are those of
    `CaseOptions`. `assume` is a partial assignment, such as "x[1]=2,y=0" or {"x[1]": 2}. The search has `timeout`
    seconds, and so has the confirmation. At a limit or a KeyboardInterrupt, return the smallest conflict so far.
    Raise CountError if a solver is wrong or crashes.
    """
    settings = Settings(create_limits(timeout, memory, startup_timeout), on_event=on_event)
    options: Any = {"data": data, **case_options}
    if n is not None:
        options, model_or_size = {"model": model_or_size, **options}, n
    with closing(SearchProcess(on_event)) as process:
        cases = select_cases(model_or_size, options, on_event, startup_timeout, preserves_constraints=True)
        case = cases.get_single_case()
        ModelValidator(on_event).require_valid_model(case)
        assumptions = [] if assume is None else parse_assumptions(assume, case.instance)
        if empty_variables := [
            variable for variable, domain in enumerate(case.instance.domains) if not domain
        ]:
            explanation = Explanation((), describe_domains(case.instance, empty_variables))
        else:
            explanation = _explain_model(case, UserModel(case.instance, assumptions), process, settings)
    return replace(explanation, has_assumptions=bool(assumptions))


def _explain_model(case: Case, model: UserModel, process: SearchProcess, settings: Settings) -> Explanation:
    conflict = confirmed_by = stop_reason = None
    start = clock()
    with closing(SolverPool(PoolSpec([], PoolMode.EXPLICIT), settings)) as pool:
        try:
            settings.on_event(Progress("searching for a solution", 0))
            launch_confirming_solver(pool, case.instance, predict_family(case.instance.domains))
            try:
                for answer in process.iterate_answers(model.relaxable_model, settings.limits):
                    if not isinstance(answer, Conflict):
                        picture = build_solution_grid(case.problem, case.instance, answer)
                        return Explanation(solution=case.instance.project_solution(answer), picture=picture)
                    conflict = answer
                    settings.on_event(
                        Progress("shrinking the conflict", len(answer.necessary), len(answer.groups))
                    )
            except RunError as error:
                stop_reason = _get_stop_reason(error)
            process.close()
            if conflict is not None:
                submodel = model.relaxable_model.extract_submodel(conflict.groups)
                instance = build_subset_instance(submodel, conflict.groups)
                confirmed_by = confirm_conflict(pool, instance, conflict.family, clock() - start)
        except KeyboardInterrupt:
            if conflict is None:
                raise
            stop_reason = StopReason.INTERRUPTED
    if conflict is None:
        return Explanation(stop_reason=stop_reason)
    return Explanation(
        tuple(model.describe_group(group, group in conflict.necessary) for group in conflict.groups),
        model.describe_domains(conflict.groups),
        conflict.family,
        confirmed_by,
        stop_reason=stop_reason,
    )


def _get_stop_reason(error: RunError) -> StopReason:
    """Return the limit that `error` reports. Raise InputError or CountError if it reports none."""
    if error.status is Status.UNSUPPORTED:
        raise InputError(f"no solver supports the model: {error.reason}") from None
    if error.status not in _STOP_REASONS:
        raise CountError(f"the search for a conflict failed: {error.detail}") from None
    return _STOP_REASONS[error.status]
