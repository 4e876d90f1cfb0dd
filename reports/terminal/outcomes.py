"""The results of `check`, `bench` and `fuzz`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import summarise_benchmark
from ...harness.questions import Question
from ...harness.results import MIN_BATCH_SIZE, Outcome, Status, Verdict
from ...problems import load_instance
from ...problems.solution_grid import iterate_model_description
from ..charts import boards
from ..content import ranking, tables, verdicts, warnings
from ..content.findings import collect_findings
from ..content.formatting import escape_lines, join_reasons
from ..content.headline import build_headline
from ..content.score_tables import list_abbreviated_tables
from ..marks import find_program_failures, iterate_program_verdicts, marks, summarise_marks
from .console import console, print_line, print_lines, print_table, print_verdict, style_text
from .grades import print_marks
from .text_tables import MAX_PRINTED_ROWS, print_text_table
lazy from ...harness.commands.fuzz import FuzzOutcome

COLUMN_WIDTH = 19


def print_check(outcome: Outcome) -> None:
    if outcome.is_program_batch:
        return _print_batch(outcome)
    _print_results(outcome, with_interval=False)
    _print_findings(outcome)
    _print_skipped_files(outcome)
    for line in (
        warnings.describe_solution_coverage(outcome, str),
        *warnings.iterate_common_warnings(outcome, str),
    ):
        if line:
            print_line(line, "quiet")
    for command in outcome.reduce_commands:
        print_line(f"To shrink the model for a bug report: {command}")
    if outcome.explain_command:
        print_line(f"To see why there is no solution: {outcome.explain_command}", "quiet")
    _print_verdicts(outcome)


def _print_batch(outcome: Outcome) -> None:
    _print_marks_and_findings(outcome)
    for line in warnings.describe_configurations(outcome, str):
        print_line(line, "quiet")
    _print_batch_verdict(outcome)


def _print_skipped_files(outcome: Outcome) -> None:
    """Name the files that were not run. The harness has logged the reasons on stderr."""
    if files := [file for file, _ in outcome.passed_over]:
        print_line(f"Skipped files: {join_reasons(files)}.", "quiet")


def _print_marks_and_findings(outcome: Outcome) -> None:
    print_marks(outcome)
    programs = {solver.name for solver in outcome.solvers if solver.program}
    other_results = [
        result
        for result in outcome.results
        if result.solver not in programs or result.status is Status.WRONG_MODEL
    ]
    _print_findings(replace(outcome, results=other_results))


def _is_batch(benchmark: Benchmark) -> bool:
    """Return whether `benchmark` grades a batch of programs. A size sweep grades none."""
    takes_n = any(solver.program and solver.is_size_only for solver in benchmark.solvers)
    return takes_n and len(find_program_failures(benchmark)) >= MIN_BATCH_SIZE


def print_bench(benchmark: Benchmark, reports: Sequence[Path]) -> None:
    summary, is_batch = summarise_benchmark(benchmark), _is_batch(benchmark)
    headline = build_headline(benchmark, summary, str)
    if benchmark.is_series and not is_batch:
        _print_results(benchmark, with_interval=True)
    for table in list_abbreviated_tables(benchmark, summary.scores):
        print_text_table(table)
    if summary.ranking and not summary.scores:
        print_table(*ranking.build_ranking_table(benchmark, summary), left_columns=[0])
        print_line()
    is_fully_scored = summary.scores and tables.get_answer_heading(benchmark) == Question.OPTIMUM
    if not benchmark.is_series and not is_fully_scored and len(benchmark.instances) <= MAX_PRINTED_ROWS:
        _print_results(benchmark, with_interval=True)
    if is_batch:
        _print_marks_and_findings(benchmark)
    else:
        _print_findings(benchmark)
    for warning in warnings.iterate_benchmark_warnings(benchmark, summary, str):
        print_line(warning, "warn")
    if is_batch:
        _print_batch_verdict(benchmark)
    else:
        _print_verdicts(benchmark, headline.evidence if headline.is_winner_in_title else "")
    if winner_line := headline.winner_summary:
        print_line(winner_line)
    print_line(f"Reports: {reports[0]} and {reports[1].name}", "quiet")


def print_fuzz(outcome: FuzzOutcome) -> None:
    failures = {result.solver: result.status for result in outcome.results}
    rows = []
    for name, cases in outcome.cases_by_solver.items():
        status = failures.get(name, Status.OK if cases else Status.UNSUPPORTED)
        rows.append(
            [
                name,
                f"{cases:,}",
                style_text(status, tables.get_severity(status)),
                str(outcome.saved.get(name, "")),
            ]
        )
    print_table(
        ["solver", "cases", "status", "shrunk failure" if failures else ""], rows, left_columns=[0, 2, 3]
    )
    print_line()
    for name, reasons in outcome.declined.items():
        print_line(f"{name} left {len(reasons):,} of the cases unanswered, the first of them so:", "warn")
        print_lines(escape_lines(reasons[0]), indent=2)
        print_line()
    for path in dict.fromkeys(outcome.saved.values()):
        print_line(f"The model in {path}:")
        print_lines(iterate_model_description(load_instance(path)), indent=2)
        print_line()
    _print_findings(outcome)
    campaign = (
        f"{outcome.cases:,} cases from seed {outcome.seed}, {outcome.cases / outcome.seconds:,.0f} a second"
    )
    reason = "no alarm" if outcome.verdict is Verdict.AGREE else verdicts.explain_verdict(outcome, str)
    print_verdict(
        outcome.verdict,
        f"{reason if failures or outcome.verdict is Verdict.AGREE else 'a solver answered too few cases'} ({campaign})",
    )


def _print_verdicts(outcome: Outcome, reason: str = "") -> None:
    program_verdicts = list(iterate_program_verdicts(outcome, str))
    for is_accepted, line in program_verdicts:
        print_line(line, "good" if is_accepted else "bad")
    print_verdict(
        outcome.verdict,
        reason or verdicts.explain_verdict(outcome, str),
        all(is_accepted for is_accepted, _ in program_verdicts),
    )


def _print_batch_verdict(outcome: Outcome) -> None:
    rows = marks(outcome)
    print_verdict(
        outcome.verdict, summarise_marks(rows), all(row.status in (None, Status.OK) for row in rows)
    )


def _print_results(outcome: Outcome, with_interval: bool) -> None:
    """Print the results, in several tables if the solvers exceed the console's width."""
    rows = tables.build_result_rows(outcome)
    available_width = console.width - 4 - max((len(row.case) + len(row.count) for row in rows), default=0)
    solvers_per_table = max(available_width // COLUMN_WIDTH, 1)
    for first in range(0, len(outcome.solvers), solvers_per_table):
        columns = slice(first, first + solvers_per_table)
        body = []
        for row in rows:
            if any(results := row.results[columns]):
                cells = (
                    style_text(
                        tables.format_cell(result, with_interval),
                        tables.get_severity(result.status) if result else "",
                    )
                    for result in results
                )
                body.append([row.case, row.count, *cells])
        print_table(
            [
                tables.get_case_heading(outcome),
                tables.get_answer_heading(outcome),
                *(solver.name for solver in outcome.solvers[columns]),
            ],
            body,
            left_columns=[] if all(row.case.isdigit() for row in rows) else [0],
        )
        print_line()
    if statistics := tables.format_search_statistics(outcome):
        print_table(["solver", "search statistics"], statistics, left_columns=[0, 1])
        print_line()


def _print_findings(outcome: Outcome) -> None:
    for finding in collect_findings(outcome):
        result = finding.result
        print_line(finding.format_heading(str), tables.get_severity(result.status))
        lines = escape_lines(result.detail) if result.detail else []
        if witness := result.witness:
            lines.append(finding.explanation)
            if witness.picture and witness.solution is not None:
                lines[-1] += ":" if witness.picture.captions else f": {','.join(map(str, witness.solution))}"
                lines += boards.draw_text(witness.picture) + boards.describe_conflicts(witness.picture)
            lines.append(f"Reproduce: {witness.reproduce}")
        if lines:
            print_lines(lines, indent=2)
        print_line()
    if cases := verdicts.list_unsolved_cases(outcome):
        print_line(f"{verdicts.format_unanswered_heading(cases)}:", "warn")
        print_lines(
            (reason if reason.startswith(case) else f"{case}: {reason}" for case, reason in cases), indent=2
        )
        print_line()
