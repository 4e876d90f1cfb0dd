"""`reduce`: shrink a model on which a solver is wrong, and write a report for the solver's maintainers."""

import time
from pathlib import Path
from typing import Any, Unpack

from ...problems import InputError
from ...problems.errors import FilePath, format_truncated, require_integer
from ...problems.provenance import Source
from ...solvers.specs import SolverLike
from ..budgets import RUN_TIMEOUT, STARTUP_TIMEOUT, WITNESS_TIMEOUT
from ..cases.case import Case
from ..cases.case_sets import apply_question
from ..cases.discovery import find_models
from ..cases.model_cases import parse_model_options
from ..cases.problem_cases import to_list
from ..cases.selection import CaseOptions, select_cases
from ..events import Listener, ignore_event
from ..limits import MAX_JOBS, create_limits, require_in_range
from ..pool.solver_selection import resolve_solvers
from ..questions import Question
from ..reduction.reduction_input import ReductionInput, get_reader_name
from ..reduction.report import check_output_directory
from ..reduction.session import Reduction, reduce_fault
from ..settings import Settings


def reduce(
    n: Any = None,
    solver: SolverLike | None = None,
    *,
    output: FilePath | None = None,
    ask: str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    timeout: float = RUN_TIMEOUT,
    memory: int | str | None = None,
    startup_timeout: float = STARTUP_TIMEOUT,
    witness_timeout: float = WITNESS_TIMEOUT,
    on_event: Listener = ignore_event,
    **case_options: Unpack[CaseOptions],
) -> Reduction | None:
    """Write a report to the new directory `output`, or return None if `solver` shows no fault.

    `n` is a size, a model or an instance. Raise ReductionError if the report's command does not show the fault.
    """
    settings = Settings(create_limits(timeout, memory, startup_timeout), 1, witness_timeout, on_event)
    specs = [] if solver is None else resolve_solvers(solver).specs
    if len(specs) != 1:
        raise InputError(f"reduce takes one solver, from -s or --program, not {len(specs)}")
    if ask is not None and ask not in list(Question):
        raise InputError(f"ask for count, exists or optimum, not {format_truncated(ask)}")
    seed = None if seed is None else require_integer(seed, "the seed")
    slot_count = None if jobs is None else require_in_range(MAX_JOBS, jobs, "the number of jobs")
    directory = Path(
        time.strftime("crosscount-runs/reduce-%Y%m%d-%H%M%S") if output is None else output
    ).expanduser()
    check_output_directory(directory)

    def load_case() -> Case:
        return apply_question(select_cases(n, case_options, on_event, startup_timeout), ask).get_single_case()

    if (source := _find_source(n, case_options)) is None:
        reduction_input = ReductionInput.from_case(load_case(), specs[0], seed=seed)
    else:
        reduction_input = ReductionInput(
            specs[0], load_case, source, Question(ask) if ask else None, seed=seed
        )
    return reduce_fault(reduction_input, settings, directory, slot_count=slot_count)


def _find_source(positional: Any, case_options: CaseOptions) -> Source | None:
    """Return the source of a MiniZinc or FlatZinc file, which may be reduced even if the reader refuses it."""
    options: dict[str, Any] = {key: value for key, value in case_options.items() if value is not None}
    if "model" in options and positional is not None:
        return None
    model = options.get("model", positional)
    if options.keys() - {"model", "data", "define"} or not isinstance(model, str | Path | list | tuple):
        return None
    paths = [*to_list(model), *to_list(options.get("data", ()))]
    if not all(isinstance(path, str | Path) and Path(path).is_file() for path in paths):
        return None
    discovered = find_models(paths)
    if len(discovered.entries) != 1 or discovered.omitted:
        return None
    entry, model_options = discovered.entries[0], parse_model_options(options.get("define"), None)
    reader_name = get_reader_name(entry.model)
    if reader_name == "minizinc" or (
        reader_name == "flatzinc" and not entry.data and not model_options.defines
    ):
        return model_options.create_source(entry.model, entry.data)
    return None
