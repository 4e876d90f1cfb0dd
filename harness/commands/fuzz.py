"""`fuzz`: test solvers on small random instances, or on variants of the user's models."""

import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from ...problems import InputError
from ...problems.errors import FilePath, require_integer
from ..budgets import FUZZ_RUN_TIMEOUT, STARTUP_TIMEOUT
from ..cases.case_sets import CaseSet, apply_question
from ..cases.selection import CaseOptions, select_cases
from ..events import Listener, Progress, ignore_event
from ..fuzzing.fuzz_case import generate_fuzz_case
from ..fuzzing.random_campaign import RandomCampaign
from ..limits import create_limits, require_in_range
from ..pool.solver_pool import SolverPool
from ..pool.solver_selection import Solvers, resolve_solvers
from ..results import FAILURE_STATUSES, Outcome, SolverInfo, Verdict
from ..settings import Settings
lazy from ..fuzzing.model_fuzzing import ModelResult, fuzz_model

DEFAULT_CASE_COUNT, DEFAULT_VARIANT_COUNT, MAX_CASE_COUNT = 1000, 100, 10**9
BATCH_SIZE = 25


@dataclass(frozen=True, repr=False)
class FuzzOutcome(Outcome):
    """`results` has one failure for each faulty solver, on its shrunk instance, or one for each failing model."""

    seed: int
    cases: int
    seconds: float
    cases_by_solver: Mapping[str, int]
    saved: Mapping[str, Path]
    declined: Mapping[str, Sequence[str]]
    """By solver, the reason for each case that it supported and then did not answer."""
    models: Sequence[ModelResult] = field(default=(), kw_only=True)
    """With the user's models, a result for each model and solver."""

    def _count_cases(self) -> int:
        return self.cases


def fuzz(
    solvers: Solvers = None,
    *,
    seed: int | None = None,
    cases: int | None = None,
    sizes: Any = None,
    output: FilePath = "crosscount-runs/fuzz",
    timeout: float = FUZZ_RUN_TIMEOUT,
    memory: int | str | None = None,
    startup_timeout: float = STARTUP_TIMEOUT,
    on_event: Listener = ignore_event,
    **case_options: Unpack[CaseOptions],
) -> FuzzOutcome:
    """Run the `cases` that `seed` determines. A solver stops at its first failure, which is saved in `output`.

    With a `model`, each solver runs on that many variants of each model, and stops at its first failure on each.
    """
    seed = secrets.randbelow(10**6) if seed is None else require_integer(seed, "the seed")
    case_count = None if cases is None else require_in_range(MAX_CASE_COUNT, cases, "the number of cases")
    if Path(output).is_file():
        raise InputError(f"output must be a directory, but {output} is a file")
    settings = Settings(create_limits(timeout, memory, startup_timeout), on_event=on_event)
    if sizes is None and all(value is None for value in case_options.values()):
        return _fuzz_random_cases(solvers, settings, seed, case_count or DEFAULT_CASE_COUNT, Path(output))
    case_set = apply_question(
        select_cases(sizes, case_options, on_event, settings.limits.startup_seconds), None
    )
    return _fuzz_models(solvers, settings, case_set, seed, case_count or DEFAULT_VARIANT_COUNT, Path(output))


def _fuzz_random_cases(
    solvers: Solvers, settings: Settings, seed: int, case_count: int, output_directory: Path
) -> FuzzOutcome:
    on_event = settings.on_event
    with closing(SolverPool(resolve_solvers(solvers, on_event=on_event), settings)) as pool:
        pool.start_solvers()
        campaign = RandomCampaign(pool, output_directory)
        start, completed_count = time.perf_counter(), 0
        while completed_count < case_count and campaign.active_handles:
            on_event(Progress(f"fuzzing with seed {seed}", completed_count, case_count))
            indices = range(completed_count, min(completed_count + BATCH_SIZE, case_count))
            campaign.run_batch([generate_fuzz_case(seed, index) for index in indices])
            completed_count += len(indices)
        seconds, infos = time.perf_counter() - start, pool.describe_solvers()
    return FuzzOutcome(
        _decide_fuzz_verdict(campaign, infos),
        campaign.failures,
        infos,
        seed,
        completed_count,
        seconds,
        {info.name: campaign.case_counts[info.name] for info in infos},
        campaign.saved_paths,
        campaign.unanswered_reasons,
        is_series=False,
    )


def _decide_fuzz_verdict(campaign: RandomCampaign, infos: Sequence[SolverInfo]) -> Verdict:
    if any(failure.status in FAILURE_STATUSES for failure in campaign.failures):
        return Verdict.DISAGREE
    has_untested_solver = any(info.is_explicit and campaign.is_untested(info.name) for info in infos)
    if campaign.failures or has_untested_solver or not campaign.case_counts.total():
        return Verdict.INCONCLUSIVE
    return Verdict.AGREE


def _fuzz_models(
    solvers: Solvers,
    settings: Settings,
    case_set: CaseSet,
    seed: int,
    variant_count: int,
    output_directory: Path,
) -> FuzzOutcome:
    instances = [case.instance for case in case_set.cases]
    pool_spec = resolve_solvers(solvers, instances, settings.on_event)
    with closing(SolverPool(pool_spec, settings, case_set.problem)) as pool:
        pool.start_solvers(instances)
        start, results = time.perf_counter(), []
        for case in case_set.cases:
            results += fuzz_model(pool, case, seed, variant_count, output_directory)
        seconds, infos = time.perf_counter() - start, pool.describe_solvers()
    answered_counts, saved_paths, declined = dict.fromkeys(pool.names, 0), {}, {}
    for result in results:
        answered_counts[result.solver] += result.answered_count
        if result.file is not None:
            saved_paths.setdefault(result.solver, result.file)
        if result.declined:
            declined.setdefault(result.solver, []).extend(result.declined)
    return FuzzOutcome(
        _decide_model_verdict(results, infos, has_unread_models=bool(case_set.omitted)),
        [result.failure for result in results if result.failure is not None],
        infos,
        seed,
        sum(result.variant_count for result in results),
        seconds,
        answered_counts,
        saved_paths,
        declined,
        models=results,
        is_series=False,
        omitted=case_set.omitted,
        passed_over=case_set.skipped_files,
    )


def _decide_model_verdict(
    results: Sequence[ModelResult], infos: Sequence[SolverInfo], has_unread_models: bool
) -> Verdict:
    if any(result.failure is not None for result in results):
        return Verdict.DISAGREE
    explicit_names = {info.name for info in infos if info.is_explicit}
    untested_cases = {result.case for result in results} - {
        result.case for result in results if result.is_tested
    }
    has_untested_solver = any(result.solver in explicit_names and not result.is_tested for result in results)
    return (
        Verdict.INCONCLUSIVE if has_unread_models or untested_cases or has_untested_solver else Verdict.AGREE
    )
