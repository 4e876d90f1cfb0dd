"""The winner of a benchmark, the ranking, and the settings of the run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import SolverSummary, Summary
from ...harness.questions import Question
from .formatting import (
    Quote,
    format_duration,
    format_megabytes,
    format_ratio,
    format_significant,
    join_with_and,
)
from .optimisation import describe_best_line
from .variants import flatten_variants

MAX_SPEED_RATIOS = 4
VIRTUAL_BEST = "virtual best"


def describe_winner(benchmark: Benchmark, summary: Summary, quote: Quote) -> tuple[str, str]:
    """Return a sentence that names the winner, and one with its speed ratios."""
    if summary.scores:
        return describe_best_line(benchmark, summary.scores, quote)
    benchmark = flatten_variants(benchmark)
    if not summary.ranking:
        return "No solver can be ranked.", ""
    winner = summary.ranking[0]
    name, cases = quote(winner.solver), len(benchmark.instances)
    if benchmark.is_series:
        achievement = f"N={winner.largest_n} in {format_duration(winner.times[winner.largest_n].median)}"
    elif cases == 1:
        achievement = f"{quote(next(iter(winner.by_case)))} in {format_duration(winner.par2.median)}"
    else:
        achievement = (
            f"{len(winner.by_case):,} of {cases:,} cases and a PAR2 of {format_duration(winner.par2.median)}"
        )
    if len(summary.ranking) == 1:
        is_counting = all(result.question is Question.COUNT for result in benchmark.results)
        return f"{name} {'counts' if is_counting else 'answers'} {achievement}.", ""
    if tied := summary.tied_with_best:
        return (
            f"{join_with_and([name, *map(quote, tied)])} tie, the first with {achievement}.",
            "The difference is inside the noise.",
        )
    comparisons = []
    for speed_ratio in summary.speed_ratios[:MAX_SPEED_RATIOS]:
        other, value = quote(speed_ratio.solver), speed_ratio.ratio.value
        relation = (
            f"{format_ratio(value)} faster than" if value > 1 else f"{format_ratio(1 / value)} slower than"
        )
        suite_basis = " by PAR2" if cases > 1 else ""
        basis = suite_basis if speed_ratio.n is None else f" at N={speed_ratio.n}"
        comparisons.append(f"{'level with' if speed_ratio.ratio.is_tie else relation} {other}{basis}")
    return f"{name} wins, with {achievement}.", f"It is {join_with_and(comparisons)}." if comparisons else ""


def build_ranking_table(benchmark: Benchmark, summary: Summary) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the rows: one for each ranked solver, then one for the virtual best."""
    benchmark = flatten_variants(benchmark)
    rows = [_build_ranking_row(benchmark, solver_summary) for solver_summary in summary.ranking]
    if best := summary.virtual_best:
        wins = Counter(best.fastest.values())
        rows = [
            {**dict(list(row.items())[:3]), "fastest on": f"{wins[row['solver']]:,}", **row} for row in rows
        ]
        score = {
            "solver": VIRTUAL_BEST,
            "solved": f"{len(best.by_case):,}",
            "PAR2": format_duration(best.par2.median),
        }
        rows.append(dict.fromkeys(rows[0], "") | score)
    return list(rows[0]) if rows else [], [list(row.values()) for row in rows]


def _build_ranking_row(benchmark: Benchmark, solver_summary: SolverSummary) -> dict[str, str]:
    growth, startup = solver_summary.growth, benchmark.startup_seconds.get(solver_summary.solver)
    has_usage = solver_summary.peak_memory > 0  # an unconfirmed proof has only its wall time
    costs = {
        "CPU/wall": format_significant(solver_summary.cores_used) if has_usage else "",
        "memory": format_megabytes(solver_summary.peak_memory) if has_usage else "",
        "start-up": "" if startup is None else format_duration(startup),
    }
    if not benchmark.is_series:
        solved = f"{len(solver_summary.by_case):,}"
        return {
            "solver": solver_summary.solver,
            "solved": solved,
            "PAR2": format_duration(solver_summary.par2.median),
            **costs,
        }
    return {
        "solver": solver_summary.solver,
        "largest N": str(solver_summary.largest_n),
        "time there": format_duration(solver_summary.times[solver_summary.largest_n].median),
        **costs,
        "growth per N": format_ratio(growth.factor) if growth else "",
        "predicted": f"N={growth.next_n}: {format_duration(growth.predicted_seconds)}" if growth else "",
    }


def _describe_machines(benchmark: Benchmark) -> Iterator[tuple[str, str]]:
    timed = Counter({result.case: result.timed_on for result in benchmark.results}.values())
    for name, hardware in benchmark.machines.items():
        description = "; ".join(
            f"{key}: {value}" for key, value in hardware.items() if key not in benchmark.environment
        )
        yield name, f"timed {timed[name]:,} of {timed.total():,} cases; {description}"


def list_settings(benchmark: Benchmark) -> Sequence[tuple[str, str]]:
    options = benchmark.options
    memory = format_megabytes(options["memory"]) if options["memory"] else "half of the machine's memory"
    return [
        *benchmark.environment.items(),
        *_describe_machines(benchmark),
        *((solver.name, solver.version) for solver in benchmark.solvers if solver.version),
        ("threads per solver", str(options["jobs"])),
        ("limits per run", f"{options['timeout']:g} s, {memory}"),
        ("started", benchmark.started),
    ]
