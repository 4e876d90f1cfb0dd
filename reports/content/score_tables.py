"""The tables of an optimisation benchmark: the ranking, the values, the bounds and the pairwise wins."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, median

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.primal_gaps import (
    WRONG_STATUSES,
    CaseTarget,
    compute_primal_gap,
    get_objective_value,
    get_run_seconds,
)
from ...harness.benchmarking.scores import PairwiseWins, Scores
from ...harness.results import Result, Status
from .formatting import abbreviate_names, format_count, format_duration, format_percentage
from .optimisation import format_mean_count, group_scored_results, list_proofs
from .seeds import format_value_range
from .text_table import TextTable
from .variants import iterate_ratio_tables

MAX_LINES_FOR_ALL_PAIRS = 6
PROVED, UNCONFIRMED = "*", "†"
_PROOF_LEGEND = f"{PROVED} is a confirmed proof, and {UNCONFIRMED} a proof that nothing confirms or refutes."
_SENSES = {True: "max", False: "min", None: "?"}


def list_score_tables(benchmark: Benchmark, scores: Scores | None) -> list[TextTable]:
    """Return the tables of optimisation and of variants that apply to `benchmark`."""
    tables = []
    if scores:
        tables += [
            _build_score_table(scores),
            _build_value_table(benchmark, scores),
            _build_run_table(benchmark, scores),
            _build_pairwise_table(scores),
        ]
    return [table for table in (*tables, *iterate_ratio_tables(benchmark)) if table.rows]


def list_abbreviated_tables(benchmark: Benchmark, scores: Scores | None) -> list[TextTable]:
    """Return `list_score_tables`, with the full name of each line only in the ranking."""
    tables = list_score_tables(benchmark, scores)
    if not scores:
        return tables
    names = abbreviate_names([score.solver for score in scores.ranking])
    return [*tables[:1], *(table.rename_lines(names) for table in tables[1:])]


def _build_score_table(scores: Scores) -> TextTable:
    has_opponents, has_wrong = len(scores.ranking) > 1, any(score.wrong_count for score in scores.ranking)
    rows = []
    for score in scores.ranking:
        row = {"solver": score.solver}
        if has_opponents:
            row |= {"Borda": f"{score.borda:,.2f}", "incomplete": f"{score.borda_incomplete:,.2f}"}
        row |= {
            "primal integral": ""
            if score.primal_integral is None
            else format_percentage(score.primal_integral),
            "feasible": format_mean_count(score.solution_count),
            "best": format_mean_count(score.best_count),
            "proved": format_mean_count(score.proof_count),
        }
        if score.unconfirmed_count:
            row["proved"] += f" ({format_mean_count(score.unconfirmed_count)}{UNCONFIRMED})"
        if has_wrong:
            row["wrong runs"] = f"{score.wrong_count:,}"
        rows.append(row)
    caption = (
        "The primal integral is the mean primal gap over the time limit: lower is better. Cases are counted as "
        "means over the seeds."
    )
    if has_opponents:
        caption = f"Borda is the MiniZinc Challenge's score, and incomplete ignores proofs. {caption}"
    if any(score.unconfirmed_count for score in scores.ranking):
        caption += f" {UNCONFIRMED} counts the proofs that nothing confirms or refutes."
    return TextTable("Ranking", caption, list(rows[0]) if rows else [], [list(row.values()) for row in rows])


def _build_value_table(benchmark: Benchmark, scores: Scores) -> TextTable:
    rows = []
    for case, line_results in group_scored_results(benchmark, scores).items():
        target = scores.targets[case]
        has_gap = target.best_known is not None and target.bound is not None
        rows.append(
            [
                case,
                _SENSES[target.is_maximised],
                _format_best_known(target),
                format_count(target.bound),
                format_percentage(compute_primal_gap(target.best_known, target.bound)) if has_gap else "",
                *map(_format_values, line_results.values()),
            ]
        )
    names = [score.solver for score in scores.ranking]
    return TextTable(
        "Best values",
        f"The gap is between the best known value and the tightest bound. A range is over the seeds. {_PROOF_LEGEND}",
        ["case", "sense", "best known", "bound", "gap", *names],
        rows,
        solver_column_count=len(names),
    )


def _format_best_known(target: CaseTarget) -> str:
    text = "unsatisfiable" if target.is_unsatisfiable else format_count(target.best_known) or "none"
    if not target.is_proved:
        return text
    return text + (PROVED if target.is_confirmed else UNCONFIRMED)


def _build_run_table(benchmark: Benchmark, scores: Scores) -> TextTable:
    timeout, rows = benchmark.options["timeout"], []
    for case, line_results in group_scored_results(benchmark, scores).items():
        for line, results in line_results.items():
            rows.append([case, line, *_format_run_cells(results, timeout)])
    return TextTable(
        "Bounds and gaps of each solver",
        "The gap is between a run's own value and bound. Gaps and times are medians over the seeds that have one.",
        ["case", "solver", "value", "bound", "gap", "primal integral", "last improved", "proved in"],
        rows,
        name_column_count=2,
    )


def _format_run_cells(results: Sequence[Result], timeout: float) -> list[str]:
    trusted = [result for result in results if result.status not in WRONG_STATUSES]
    pairs = [
        (get_objective_value(result), result.bound if result.optimum is None else result.optimum)
        for result in trusted
    ]
    bounds = [bound for _, bound in pairs if bound is not None]
    gaps = [compute_primal_gap(*pair) for pair in pairs if None not in pair]
    integrals = [result.primal_integral for result in results if result.primal_integral is not None]
    improvement_times = [result.incumbents[-1][0] for result in trusted if result.incumbents]
    proof_times = [get_run_seconds(result, timeout) for result in list_proofs(results)]
    return [
        _format_values(results),
        format_value_range(bounds) if bounds else "",
        format_percentage(median(gaps)) if gaps else "",
        format_percentage(fmean(integrals)) if integrals else "",
        *(format_duration(median(times)) if times else "" for times in (improvement_times, proof_times)),
    ]


def _format_values(results: Sequence[Result]) -> str:
    """Format what one line reached on one case, with the seeds that proved it or that have no valid solution."""
    if not results:
        return Status.SKIPPED
    values = [value for result in results if (value := get_objective_value(result)) is not None]
    proofs = list_proofs(results)
    unsolved_counts = Counter(
        result.status for result in results if get_objective_value(result) is None and result not in proofs
    )
    if not values and not proofs:
        return ", ".join(unsolved_counts)
    text = format_value_range(values) if values else "unsatisfiable"
    remarks = [f"{count} {status}" for status, count in unsolved_counts.items()]
    mark = PROVED if all(result.status is Status.OK for result in proofs) else UNCONFIRMED
    if len(proofs) == len(results):
        text += mark
    elif proofs:
        remarks.insert(0, f"{len(proofs)} of {len(results)}{mark}")
    return f"{text} ({', '.join(remarks)})" if remarks else text


def list_pairs(scores: Scores) -> list[PairwiseWins]:
    """Return each pair with the higher-ranked line first or, with many lines, the pairs of the best."""
    names = [score.solver for score in scores.ranking]
    pairs = [scores.pairwise[pair] for pair in combinations(names, 2)]
    return pairs if len(names) <= MAX_LINES_FOR_ALL_PAIRS else pairs[: len(names) - 1]


def _build_pairwise_table(scores: Scores) -> TextTable:
    rows = [
        [
            pair.solver,
            pair.opponent,
            *(f"{count:,}" for count in (pair.win_count, pair.loss_count, pair.tie_count)),
            f"{pair.win_rate:.0%}",
            f"{pair.low:.0%} to {pair.high:.0%}",
            "no" if pair.is_tie else "yes",
        ]
        for pair in list_pairs(scores)
    ]
    return TextTable(
        "Pairwise wins",
        "The win rate is the mean share of a case's point. Its 95% interval is over cases and seeds, and is "
        "significant if it excludes 50%.",
        ["solver", "against", "won", "lost", "drawn", "win rate", "interval", "significant"],
        rows,
        name_column_count=2,
    )
