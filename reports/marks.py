"""Grade programs with an online judge's verdicts: one line each, or one table row for each file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..harness.benchmarking.benchmark import Benchmark
from ..harness.results import LIMIT_STATUSES, Outcome, Result, Status, group_by_solver
from .content.formatting import Quote, format_cases, format_count, format_duration, format_megabytes

ACCEPTED, SKIPPED_VERDICT = "accepted", "passed over"
VERDICTS = {
    Status.OK: ACCEPTED,
    Status.WRONG: "wrong answer",
    Status.TIMEOUT: "too slow",
    Status.OUT_OF_MEMORY: "too large",
    Status.COMPILE_ERROR: "compile error",
    Status.UNREADABLE: "unreadable output",
}
NOT_RUN_STATUSES = (Status.COMPILE_ERROR, Status.UNAVAILABLE, Status.UNSUPPORTED)
_ERROR_LINE = re.compile(r"(?i)(?:error|exception)\b|\bpanic|undefined|^\S+\.go:\d+")


class Mark(NamedTuple):
    program: str
    verdict: str
    status: Status | None = None
    """None for a file that is no program."""
    first_failure: int | str | None = None
    """In a series its N, and otherwise the case."""
    seconds: float | None = None
    """The time of the slowest correct answer."""
    peak_memory: int | None = None
    reason: str = ""
    """In one line."""
    detail: str = ""
    configuration: str = ""
    """The distinct values of Result.configuration, joined by semicolons."""


def marks(outcome: Outcome) -> list[Mark]:
    """Return a Mark for each solver of `outcome` except reference solvers, then for each skipped file."""
    results = group_by_solver(outcome.results)
    names = [solver.name for solver in outcome.solvers if not solver.is_reference and solver.name in results]
    return [
        *(_grade_program(results[name], outcome.is_series) for name in names),
        *(Mark(file, SKIPPED_VERDICT, reason=reason) for file, reason in outcome.passed_over),
    ]


def summarise_marks(rows: Sequence[Mark]) -> str:
    verdicts = Counter(row.verdict for row in rows if row.status is not None)
    head = f"{verdicts[ACCEPTED]:,} of {verdicts.total():,} accepted"
    phrases = [head]
    for verdict, program_count in verdicts.most_common():
        if verdict != ACCEPTED:
            suffix = "s" if program_count > 1 and verdict.endswith(("answer", "error")) else ""
            phrases.append(f"{program_count:,} {verdict}{suffix}")
    return ", ".join(phrases)


def _grade_program(results: Sequence[Result], is_series: bool) -> Mark:
    accepted = Mark(
        results[0].solver,
        ACCEPTED,
        Status.OK,
        seconds=max((result.seconds for result in results if result.seconds is not None), default=None),
        peak_memory=max((result.peak_memory for result in results if result.peak_memory), default=None),
        configuration="; ".join(
            dict.fromkeys(result.configuration for result in results if result.configuration)
        ),
    )
    failed = _find_first_failure(results)
    if failed is None:
        return accepted
    failed_case = failed.n if is_series else failed.case
    return accepted._replace(
        verdict=VERDICTS.get(failed.status, failed.status.value),
        status=failed.status,
        first_failure=None if failed.status in NOT_RUN_STATUSES else failed_case,
        reason=_describe_failure(failed),
        detail=failed.detail,
    )


def _describe_failure(result: Result) -> str:
    if witness := result.witness:
        if result.answer is None or result.expected in (None, result.answer):
            return witness.explanation
        message = f"the answer is {format_count(result.answer)}, not {format_count(result.expected)}"
        return f"{message}; at every size, {witness.pattern}" if witness.pattern else message
    first, *remaining_lines = result.detail.splitlines() or [""]
    # An error's own line is not indented, unlike the code that is quoted around it.
    errors = [line for line in remaining_lines if _ERROR_LINE.search(line) and not line[0].isspace()]
    if result.status is Status.COMPILE_ERROR:
        return next(iter(errors or remaining_lines), first)
    return f"{first}: {errors[0]}" if errors and result.status not in LIMIT_STATUSES else first


def find_program_failures(outcome: Outcome) -> dict[str, Result | None]:
    """Map each program's name to its first result that is not `ok`, or to None."""
    if isinstance(outcome, Benchmark) and not (outcome.options["sizes"] and outcome.is_complete):
        return {}  # a size sweep always ends at a limit
    programs = {solver.name for solver in outcome.solvers if solver.program}
    return {
        name: _find_first_failure(program_results)
        for name, program_results in group_by_solver(outcome.results).items()
        if name in programs
    }


def _find_first_failure(results: Sequence[Result]) -> Result | None:
    return next((result for result in results if result.status is not Status.OK), None)


def iterate_program_verdicts(outcome: Outcome, quote: Quote) -> Iterator[tuple[bool, str]]:
    """Yield for each program whether it is accepted, and its verdict as a line."""
    for name, failed in find_program_failures(outcome).items():
        if failed is None:
            results = [result for result in outcome.results if result.solver == name]
            max_seconds = max(seconds for result in results for seconds in result.samples)
            max_memory = max(result.peak_memory or 0 for result in results)
            yield (
                True,
                f"{quote(name)}: accepted (at most {format_duration(max_seconds)} and {format_megabytes(max_memory)})",
            )
        else:
            verdict = (
                failed.status if failed.status is Status.WRONG else VERDICTS.get(failed.status, failed.status)
            )
            yield (
                False,
                f"{quote(name)}: not accepted: {verdict} at {format_cases([failed], outcome.is_series, quote)}",
            )
