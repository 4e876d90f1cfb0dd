"""Warnings on how far the results can be relied on."""

from collections import defaultdict
from collections.abc import Iterator

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ...harness.results import LIMIT_STATUSES, Outcome, Status
from .formatting import Quote, format_cases, format_duration, join_with_and


def iterate_common_warnings(outcome: Outcome, quote: Quote) -> Iterator[str]:
    """Yield the warnings that apply to both `check` and `bench`."""
    if readings := {
        result.case: result.reading_seconds
        for result in outcome.results
        if result.reading_seconds is not None
    }:
        yield f"Reading took {format_duration(sum(readings.values()))}, which is part of no solver's time."
    if any(solver.program for solver in outcome.solvers):
        yield "A program's times include starting its process."
    yield from describe_configurations(outcome, quote)
    if not isinstance(outcome, Benchmark):
        yield from _describe_skipped_solvers(outcome, quote)
    if names := [quote(solver.name) for solver in outcome.solvers if solver.is_reference]:
        role = "the reference solver" if len(names) == 1 else "reference solvers"
        yield f"{join_with_and(names)} joined as {role}."


def describe_configurations(outcome: Outcome, quote: Quote) -> Iterator[str]:
    groups = defaultdict(list)
    for result in outcome.results:
        if result.configuration:
            groups[result.solver, result.configuration].append(result)
    groups_by_scope = defaultdict(list)
    for (_, configuration), results in groups.items():
        groups_by_scope[configuration, frozenset(result.case for result in results)].append(results)
    for (configuration, _), solver_groups in groups_by_scope.items():
        names = join_with_and([quote(results[0].solver) for results in solver_groups])
        yield f"{names} at {format_cases(solver_groups[0], outcome.is_series, quote)}: {quote(configuration)}."


def _describe_skipped_solvers(outcome: Outcome, quote: Quote) -> Iterator[str]:
    names_at_limit = {result.solver for result in outcome.results if result.status in LIMIT_STATUSES}
    results_by_reason = defaultdict(list)
    for result in outcome.results:
        if result.status is Status.SKIPPED and result.detail and result.solver not in names_at_limit:
            results_by_reason[result.detail].append(result)
    for reason, results in results_by_reason.items():
        names = join_with_and([quote(name) for name in dict.fromkeys(result.solver for result in results)])
        yield f"Skipped {names} at {format_cases(results, outcome.is_series, quote)}: {quote(reason)}."


def describe_solution_coverage(outcome: Outcome, quote: Quote) -> str:
    """Describe for which cases `check` compared all solutions, random restrictions, or only counts."""
    finished = [result for result in outcome.results if result.count is not None]
    compared = [result for result in finished if result.solutions_compared]
    sampled = [result for result in finished if result.narrowings_compared]
    if not compared and not sampled:
        return "Compared counts only." if finished else ""
    names: defaultdict[str, list[str]] = defaultdict(list)
    count_only = [
        result for result in finished if not (result.solutions_compared or result.narrowings_compared)
    ]
    for solver in outcome.solvers:
        if solver_results := [result for result in count_only if result.solver == solver.name]:
            names[format_cases(solver_results, outcome.is_series, quote)].append(quote(solver.name))
    clauses = [
        *([f"solutions at {format_cases(compared, outcome.is_series, quote)}"] if compared else []),
        *([f"random restrictions at {format_cases(sampled, outcome.is_series, quote)}"] if sampled else []),
        *(
            f"counts only for {join_with_and(solver_names)} at {cases}"
            for cases, solver_names in names.items()
        ),
    ]
    return f"Compared {'; '.join(clauses)}."


def iterate_benchmark_warnings(benchmark: Benchmark, summary: Summary, quote: Quote) -> Iterator[str]:
    if not benchmark.is_complete:
        yield "This run is incomplete. The same command, with -o and its directory, resumes it."
    if omitted := len(benchmark.omitted):
        yield f"The scores leave out {omitted:,} {'case' if omitted == 1 else 'cases'} that could not be run."
    if summary.is_noisy:
        yield (
            f"The machine was noisy: {summary.noisy_time_count:,} of {summary.measurable_time_count:,} times over "
            "1 ms have an interval wider than ±10%."
        )
    if len({tuple(hardware.items()) for hardware in benchmark.machines.values()}) > 1:
        yield "The machines differ. Each case's solvers shared one, but times of different cases may not compare."
    for name in benchmark.memoising_solvers:
        yield f"{quote(name)} remembers its answers between rounds, so each of its times is from a fresh worker."
    for solver_summary in summary.ranking:
        if (
            solver_summary.cores_used > benchmark.options["jobs"] + 0.4
            and max(time.median for time in solver_summary.by_case.values()) > 0.01
        ):
            name = quote(solver_summary.solver)
            yield f"{name} kept {solver_summary.cores_used:.1f} cores busy, more than it was given."
    yield from iterate_common_warnings(benchmark, quote)
