"""The table of results, a row for each case, and the boards and statistics that go with it."""

import math
from collections import defaultdict
from dataclasses import dataclass

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.case_descriptions import CaseDescription
from ...harness.benchmarking.primal_gaps import accept_unconfirmed_proof
from ...harness.benchmarking.statistics import estimate_median
from ...harness.questions import Answer, Existence, Question
from ...harness.results import FAILURE_STATUSES, LIMIT_STATUSES, Outcome, Result, SolverInfo, Status
from ...problems.solution_grid import SolutionGrid
from .formatting import format_count, format_duration
from .seeds import format_mixed_cell, merge_seeds


@dataclass(frozen=True)
class Row:
    case: str
    """In a series, just its N."""
    answer: Answer | None
    """The known or confirmed one."""
    results: list[Result | None]
    """In the order of the outcome's solvers."""
    is_optimum_among_counts: bool = False
    read_error: str | None = None
    """Why the case could not be read. Such a case has no results."""

    @property
    def count(self) -> str:
        text = format_count(self.answer) or "?"
        return f"optimum {text}" if self.is_optimum_among_counts else text

    @property
    def magnitude(self) -> float | None:
        """The count's logarithm, to sort by."""
        if isinstance(count := self.answer, Existence | None):
            return None
        return math.copysign(math.log2(abs(count) + 1), 1 if count > 0 else -1)

    @property
    def timed_on(self) -> str:
        return next((result.timed_on for result in self.results if result), "")


def get_case_heading(outcome: Outcome) -> str:
    return "N" if outcome.is_series else "case"


def get_answer_heading(outcome: Outcome) -> str:
    questions = {result.question for result in outcome.results} or {Question.COUNT}
    return questions.pop().value if len(questions) == 1 else "answer"


def build_result_rows(outcome: Outcome) -> list[Row]:
    by_case: defaultdict[str, dict[str, Result]] = defaultdict(dict)
    for result in merge_seeds(outcome.results):
        case = str(result.n) if outcome.is_series and not result.model else result.case
        by_case[case][result.solver] = result
    rows, is_mixed = [], len({result.question for result in outcome.results}) > 1
    for case, results in by_case.items():
        answers = (
            result.answer if result.status is Status.OK else result.expected for result in results.values()
        )
        count = next((count for count in answers if count is not None), None)
        in_order = [results.get(solver.name) for solver in outcome.solvers]
        is_optimum = not isinstance(count, Existence | None) and any(
            result.question is Question.OPTIMUM for result in results.values()
        )
        rows.append(Row(case, count, in_order, is_mixed and is_optimum))
    return rows


def build_report_rows(outcome: Outcome) -> list[Row]:
    """Return the rows of results, then a row for each case that could not be read."""
    unread_rows = [
        Row(skipped.case, None, [None] * len(outcome.solvers), read_error=skipped.reason)
        for skipped in outcome.omitted
    ]
    return build_result_rows(outcome) + unread_rows


def is_unconfirmed_optimum(result: Result) -> bool:
    """Return whether `result` is an unconfirmed proof of an optimisation case, which solves it."""
    return result.question is Question.OPTIMUM and accept_unconfirmed_proof(result) is not result


def list_row_filters(row: Row) -> list[str]:
    """Return the filters of a suite's table that `row` matches."""
    statuses = {
        Status.OK if is_unconfirmed_optimum(result) else result.status for result in row.results if result
    }
    kinds = {
        "partly": statuses != {Status.OK},
        "unsolved": Status.OK not in statuses,
        "faulty": statuses & FAILURE_STATUSES,
        "unread": row.read_error is not None,
    }
    return [kind for kind, applies in kinds.items() if applies]


def list_boards(benchmark: Benchmark) -> list[tuple[CaseDescription, SolutionGrid, str]]:
    """Return each stored board, with its case and a sentence that gives its answer."""
    answers = {row.case: row.count for row in build_result_rows(benchmark) if row.answer is not None}
    noun = "count" if get_answer_heading(benchmark) == Question.COUNT else "answer"
    return [
        (description, description.board, f"The {noun} is {answers.get(description.case, 'not confirmed')}.")
        for description in benchmark.case_descriptions
        if description.board
    ]


def format_boards_heading(benchmark: Benchmark) -> str:
    drawn, cases = len(benchmark.case_descriptions), len(benchmark.options["cases"])
    return f"What was counted: {drawn} of the {cases:,} cases" if drawn < cases else "What was counted"


def format_cell(result: Result | None, with_interval: bool) -> str:
    if result is None:
        return ""
    return format_mixed_cell(result, _format_result_cell) or _format_result_cell(result, with_interval)


def _format_result_cell(result: Result, with_interval: bool = False) -> str:
    if result.answer is None and result.best is not None:
        return f"{result.status}, {format_count(result.best)} unproved"
    if with_interval and is_unconfirmed_optimum(result):
        return f"{result.status} ({_describe_mismatch(result)} in {format_duration(result.run_seconds or 0)})"
    if result.seconds is None:
        return (
            f"{result.status} ({_describe_mismatch(result)})" if result.answer is not None else result.status
        )
    if not with_interval:
        return f"ok {format_duration(result.seconds)}"
    spread = f" ±{estimate_median(result.samples).spread:.0%}" if len(result.samples) > 1 else ""
    return format_duration(result.seconds) + spread


def _describe_mismatch(result: Result) -> str:
    """Describe why `result` failed. A wrong result may have the expected answer, which explains nothing."""
    if result.status is Status.WRONG and (witness := result.witness):
        if witness.is_intermittent and result.expected in (None, result.answer):
            return "unstable"
        if result.expected == result.answer:
            return "see witness"
    return f"gave {format_count(result.answer)}"


def format_missing_cell(solver: SolverInfo, row: Row | None = None) -> str:
    """Label a cell with no result: a size sweep drops failed solvers, and runs a reference solver on demand."""
    if row is not None and row.read_error is not None:
        return "not read"
    return "not needed" if solver.is_reference else Status.SKIPPED


def get_severity(status: Status) -> str:
    if status is Status.OK:
        return "good"
    if status in FAILURE_STATUSES:
        return "bad"
    return "warn" if status in (*LIMIT_STATUSES, Status.UNCONFIRMED) else "quiet"


def format_search_statistics(outcome: Outcome) -> list[tuple[str, str]]:
    """Format each solver's statistics at the last case that all solvers with statistics reached.

    Without such a case, use the solver's last case.
    """
    by_solver: defaultdict[str, dict[str, Result]] = defaultdict(dict)
    for result in outcome.results:
        if result.statistics and result.status is Status.OK:
            by_solver[result.solver][result.case] = result
    rows = []
    for results in by_solver.values():
        shared = [
            case for case in results if all(case in solver_results for solver_results in by_solver.values())
        ]
        result = results[(shared or list(results))[-1]]
        statistics_text = ", ".join(f"{value:,.15g} {name}" for name, value in result.statistics.items())
        seed_text = "" if result.seed is None else f", seed {result.seed}"
        rows.append((result.solver, f"{result.case}{seed_text}: {statistics_text}"))
    return rows
