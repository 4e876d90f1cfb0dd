"""Variants of a model: each pair of a model and a solver is ranked and drawn as one line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.primal_gaps import get_case_key
from ...harness.benchmarking.statistics import Ratio, estimate_median, estimate_ratio
from ...harness.results import Result, Status
from .formatting import format_ratio
from .seeds import merge_seeds
from .text_table import TextTable


@dataclass(frozen=True)
class VariantRatio:
    """The time of `result` divided by that of the first model, with the same solver and data."""

    result: Result
    baseline: Result
    ratio: Ratio

    def format_interval(self) -> str:
        interval = f"{format_ratio(self.ratio.low)} to {format_ratio(self.ratio.high)}"
        return f"{interval}, a tie" if self.ratio.is_tie else interval


def flatten_variants(benchmark: Benchmark) -> Benchmark:
    """Return `benchmark` with each line as a solver, and each shared size or data file as a case."""
    if not any(result.model for result in benchmark.results):
        return benchmark
    solvers = {solver.name: solver for solver in benchmark.solvers}
    solver_names = {result.line: result.solver for result in benchmark.results}
    results = [
        replace(result, solver=result.line, case=get_case_key(result), model="", data="")
        for result in benchmark.results
    ]
    return replace(
        benchmark,
        results=results,
        solvers=[replace(solvers[name], name=line) for line, name in solver_names.items()],
        instances=dict.fromkeys((result.case for result in results), ""),
        startup_seconds={
            line: benchmark.startup_seconds[name]
            for line, name in solver_names.items()
            if name in benchmark.startup_seconds
        },
    )


def merge_lines(benchmark: Benchmark) -> Benchmark:
    """Return `benchmark` with one result for each line and case, as the charts of times expect."""
    lines = flatten_variants(benchmark)
    return replace(lines, results=merge_seeds(lines.results))


def compute_variant_ratios(benchmark: Benchmark) -> list[VariantRatio]:
    """Compare each variant with the first, wherever a solver has confirmed times for both."""
    models = list(dict.fromkeys(result.model for result in benchmark.results if result.model))
    if len(models) < 2:
        return []
    reference_names = benchmark.reference_names
    timed = {
        (result.model, result.solver, result.data): result
        for result in merge_seeds(benchmark.results)
        if result.status is Status.OK and result.samples and result.solver not in reference_names
    }
    return [
        VariantRatio(
            result,
            baseline,
            estimate_ratio(estimate_median(result.samples), estimate_median(baseline.samples)),
        )
        for (model, solver, data), result in timed.items()
        if model != models[0] and (baseline := timed.get((models[0], solver, data)))
    ]


def iterate_ratio_tables(benchmark: Benchmark) -> Iterator[TextTable]:
    """Yield the table of the variants' ratios, if `benchmark` has any."""
    ratios_by_line: dict[str, list[VariantRatio]] = {}
    for ratio in compute_variant_ratios(benchmark):
        ratios_by_line.setdefault(ratio.result.line, []).append(ratio)
    if ratios_by_line:
        yield TextTable(
            "Variants",
            "A variant's time divided by the baseline's, where both were confirmed. Below 1× is faster.",
            ["variant", "baseline", "data", "time ratio", "interval"],
            [row for ratios in ratios_by_line.values() for row in _iterate_ratio_rows(ratios)],
            name_column_count=3,
        )


def _iterate_ratio_rows(ratios: Sequence[VariantRatio]) -> Iterator[list[str]]:
    names = [ratios[0].result.line, ratios[0].baseline.model]
    for ratio in ratios:
        yield [*names, ratio.result.data, format_ratio(ratio.ratio.value), ratio.format_interval()]
    if len(ratios) > 1:
        mean = geometric_mean(ratio.ratio.value for ratio in ratios)
        yield [*names, "geometric mean", format_ratio(mean), ""]
