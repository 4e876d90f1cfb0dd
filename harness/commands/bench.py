"""`bench`: verify answers as `check` does, and time those that are confirmed."""

import math
import shlex
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Unpack

from ...problems import InputError
from ...problems.errors import FilePath
from ...solvers.selection import DEFAULT_SOLVERS
from ..benchmarking.benchmark import Benchmark
from ..benchmarking.environment import describe_environment, describe_software
from ..benchmarking.resume import hash_problem_code, verify_stored_runs
from ..benchmarking.session import Session
from ..benchmarking.store import Store, create_output_directory
from ..budgets import RUN_TIMEOUT, SIZE_SWEEP, SIZE_SWEEP_RUN_TIMEOUT, STARTUP_TIMEOUT, WITNESS_TIMEOUT
from ..cases.case import Case, append_script_arguments
from ..cases.case_sets import CaseSet, Series, apply_question
from ..cases.expected_answers import apply_expected_answers
from ..cases.selection import CaseOptions, select_cases
from ..events import Listener, Note, TimingStart, ignore_event
from ..limits import create_limits, require_in_range, require_positive
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import PoolMode, Solvers, resolve_solvers
from ..questions import Question
from ..settings import MAX_ROUNDS, Settings
lazy from ..benchmarking.cluster_session import time_on_cluster
lazy from ..execution.dask_connection import connect_to_cluster


def bench(
    sizes: Any = None,
    solvers: Solvers = None,
    *,
    jobs: int = 1,
    timeout: float | None = None,
    memory: int | str | None = None,
    startup_timeout: float = STARTUP_TIMEOUT,
    witness_timeout: float = WITNESS_TIMEOUT,
    rounds: int | None = None,
    seeds: int | None = None,
    output: FilePath | None = None,
    ask: str | None = None,
    expect: FilePath | None = None,
    cluster: Any = None,
    on_event: Listener = ignore_event,
    **case_options: Unpack[CaseOptions],
) -> Benchmark:
    """Time `solvers`. With no `sizes`, N grows until each times out. The same call with `output` resumes."""
    case_set = select_cases(
        sizes, case_options, on_event, require_positive(startup_timeout, "the start-up timeout")
    )
    case_set = apply_expected_answers(apply_question(case_set, ask), expect, on_event)
    size_sweep = case_set.iterate_sizes if isinstance(case_set, Series) and case_set.sizes is None else None
    default_timeout = SIZE_SWEEP_RUN_TIMEOUT if size_sweep else RUN_TIMEOUT
    limits = create_limits(default_timeout if timeout is None else timeout, memory, startup_timeout)
    settings = Settings(limits, jobs, witness_timeout, on_event, seeds=seeds)
    rounds = None if rounds is None else require_in_range(MAX_ROUNDS, rounds, "the number of rounds")
    cases, instances = case_set.cases, [case.instance for case in case_set.cases]
    with ExitStack() as stack:
        if cluster is not None:
            if isinstance(case_set, Series) or not all(case.has_trusted_model for case in cases):
                raise InputError(
                    "bench --cluster takes a suite of files, and neither -n nor a problem of your own"
                )
            settings = replace(settings, client=stack.enter_context(connect_to_cluster(cluster, 1)))
        pool_spec = resolve_solvers(solvers, instances, on_event)
        pool = stack.enter_context(closing(SolverPool(pool_spec, settings, case_set.problem)))
        pool.start_solvers(instances, one_at_a_time=True)  # start-up is measured too
        pool.validate_seeds(cases)
        options = _describe_options(case_set, pool) | {"memory": memory and limits.memory, "rounds": rounds}
        identity = _build_identity(case_set, pool, options)
        store = stack.enter_context(closing(Store(create_output_directory(output), identity)))
        _require_unfinished(store)
        on_event(Note(f"Saving to {store.directory} (to resume, add -o {shlex.quote(str(store.directory))})"))
        verify_stored_runs(store, pool, size_sweep() if size_sweep else cases)
        store.begin_benchmark(_build_command(case_set, pool, options, timeout is not None, cluster))
        store.save_skipped_cases(case_set.omitted)
        store.save_case_descriptions(cases)
        on_event(TimingStart("starting the timed runs", 0))
        if cluster is not None:
            return time_on_cluster(pool, store, rounds, cases, case_set.omitted)
        labels = [*(case.label for case in cases), *(skipped.case for skipped in case_set.omitted)]
        session = Session(pool, store, rounds, labels)
        if size_sweep:
            session.run_size_sweep(size_sweep(), SIZE_SWEEP if timeout is None else math.inf)
        else:
            session.run_cases(cases)
        return session.load_benchmark()


def _describe_options(case_set: CaseSet, pool: SolverPool) -> dict[str, Any]:
    """Return the options as they are stored, and as the result JSON shows them."""
    cases = case_set.cases
    problem_names = list(dict.fromkeys(case.problem.name for case in cases))
    return {
        "problem": problem_names[0] if len(problem_names) == 1 else f"a suite of {len(cases):,} cases",
        "whole": all(case.is_unrestricted for case in cases),
        "sizes": case_set.sizes if isinstance(case_set, Series) else [case.size for case in cases],
        **({} if isinstance(case_set, Series) else {"cases": [case.label for case in cases]}),
        "solvers": pool.names,
        **({} if pool.settings.client is None else {"cluster": True}),
        **({} if pool.settings.seeds is None else {"seeds": pool.settings.seeds}),
        "jobs": pool.settings.jobs,
        "timeout": pool.settings.limits.seconds,
    }


def _build_identity(case_set: CaseSet, pool: SolverPool, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return what must be unchanged for the benchmark to resume. The keys are part of the stored format."""
    first_case = case_set.cases[0]
    has_problem_code = not (first_case.has_trusted_model or first_case.instance.origin)
    return {
        "option": options,
        "model": {
            str(case.n if case.in_series else case.label): _identify_case(case) for case in case_set.cases
        },
        "problem code": hash_problem_code(case_set.problem) if has_problem_code else None,
        "solver version": {info.name: info.version for info in pool.describe_solvers()},
        "solver code": {spec.label: spec.compute_fingerprint() for spec in pool.spec.specs},
        "environment": describe_environment() if pool.settings.client is None else describe_software(),
    }


def _identify_case(case: Case) -> str:
    identity = f"{case.digest} {case.expected_answer}"
    if case.script_arguments:  # they may set the parameters that `native` repeats
        identity += f" -- {shlex.join(case.script_arguments)}"
    return identity if case.question is Question.COUNT else f"{identity} {case.question}"


def _require_unfinished(store: Store) -> None:
    if store.is_complete:
        store.load_benchmark()  # raises for a damaged store
        raise InputError(
            f"{store.directory} holds this benchmark, finished: `crosscount report "
            f"{shlex.quote(str(store.directory))}` prints it. To measure again, choose another path"
        )


def _build_command(
    case_set: CaseSet, pool: SolverPool, options: Mapping[str, Any], has_timeout: bool, cluster: Any
) -> str:
    solver_arguments = [spec.to_cli_arguments() for spec in pool.spec.specs]
    if case_set.arguments is None or None in solver_arguments:
        return pool.settings.script_command
    words = ["crosscount", "bench", *case_set.arguments]
    if isinstance(case_set, Series) and (sizes := case_set.sizes):
        is_range = len(sizes) > 2 and sizes[-1] - sizes[0] == len(sizes) - 1
        words += ["-n", f"{sizes[0]}..{sizes[-1]}" if is_range else ",".join(map(str, sizes))]
    if pool.names != list(DEFAULT_SOLVERS) and pool.spec.mode is not PoolMode.DEFAULT_FOR_FILES:
        words += [word for arguments in solver_arguments for word in arguments or ()]
    if options["jobs"] > 1:
        words += ["-j", str(options["jobs"])]
    if has_timeout:
        words += ["--timeout", f"{options['timeout']:g}"]
    if options["memory"]:
        words += ["--memory", f"{options['memory'] / 2**20:g}M"]
    if options["rounds"]:
        words += ["--rounds", str(options["rounds"])]
    if "seeds" in options:
        words += ["--seeds", str(options["seeds"])]
    if cluster is not None:
        words += ["--cluster", "local" if cluster == "local" else "ADDRESS"]  # an address would name a host
    return shlex.join(append_script_arguments(words, case_set.cases))
