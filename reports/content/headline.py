"""The header of a benchmark report: what was counted, and the most important result.

The priority is a failure, then a rejected program, then an inconclusive result, and then the winner. Runs of an
optimisation benchmark are expected not to finish, so there the winner precedes an inconclusive result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.summary import Summary
from ...harness.results import FAILURE_STATUSES, Result, Status, Verdict
from ...problems.instance import CUSTOM
from ..marks import find_program_failures, iterate_program_verdicts
from . import verdicts
from .formatting import Quote, join_reasons
from .optimisation import has_solutions
from .ranking import describe_winner
from .verdicts import VERDICT_SEVERITIES

_UNATTRIBUTED_STATUSES = {Status.WRONG_MODEL, Status.DISPUTED, Status.UNCONFIRMED, Status.UNAVAILABLE}


@dataclass(frozen=True)
class Headline:
    badge: str
    severity: str
    title: str
    lead: str
    """The subtitle: the winner's speed ratios, or the remaining failures."""
    evidence: str
    """The evidence for the verdict, unless the title states it."""
    winner: str
    """The winner, unless the title names it. A rejected program cannot win."""
    programs: Sequence[tuple[bool, str]]
    """Whether each is accepted, and its verdict line, unless the title contains that."""
    is_winner_in_title: bool = False

    @property
    def winner_summary(self) -> str:
        """The sentences on the winner, whether or not the title has them."""
        return f"{self.title} {self.lead}".strip() if self.is_winner_in_title else self.winner


def build_headline(benchmark: Benchmark, summary: Summary, quote: Quote) -> Headline:
    verdict, reason = benchmark.verdict, verdicts.explain_verdict(benchmark, quote)
    winner_text, ratios_text = describe_winner(benchmark, summary, quote)
    # In a suite, a program that runs out of time on a case is only a solver with one case fewer.
    first_failures = find_program_failures(benchmark) if benchmark.is_series else {}
    rejected = [name for name, failure in first_failures.items() if failure]
    programs = list(iterate_program_verdicts(benchmark, quote))
    is_scored = summary.scores is not None and has_solutions(summary.scores)
    is_unproved = is_scored and verdict is Verdict.INCONCLUSIVE and benchmark.is_complete
    if is_unproved and not benchmark.omitted:
        reason = _describe_open_cases(summary) or reason
    if (verdict is Verdict.AGREE or is_unproved) and not rejected:
        severity = VERDICT_SEVERITIES[verdict]
        return Headline(
            verdict, severity, winner_text, ratios_text, reason, "", programs, is_winner_in_title=True
        )

    winner_line = ""
    if summary.scores:
        if is_scored and summary.scores.ranking[0].solver not in rejected:
            scope = (
                "With no points for a wrong answer" if verdict is Verdict.DISAGREE else "On the runs so far"
            )
            winner_line = f"{scope}, {winner_text} {ratios_text}".strip()
    elif summary.ranking and summary.ranking[0].solver not in rejected:
        is_faulty = verdict is Verdict.DISAGREE
        winner_line = (
            f"Among the solvers with no fault, {winner_text}"
            if is_faulty
            else f"On what was confirmed, {winner_text} {ratios_text}".strip()
        )
    first, *other_reasons = verdicts.list_disagreement_reasons(benchmark, quote)
    failure_headline = Headline(
        verdict,
        VERDICT_SEVERITIES[verdict],
        _format_sentence(first),
        _format_sentence(join_reasons(other_reasons)),
        "",
        winner_line,
        programs,
    )
    if verdict is not Verdict.AGREE and not _are_only_programs_faulty(benchmark, first_failures):
        return failure_headline
    if len(first_failures) == 1:
        title, programs = f"{programs[0][1]}.", []
    elif len(rejected) == len(first_failures):
        title = f"None of the {len(first_failures):,} programs is accepted."
    else:
        verb = "is" if len(rejected) == 1 else "are"
        title = f"{len(rejected):,} of {len(first_failures):,} programs {verb} not accepted."
    evidence = f"although {reason}" if verdict is Verdict.AGREE else ""
    return replace(
        failure_headline,
        badge="not accepted",
        severity="bad",
        title=title,
        lead="",
        evidence=evidence,
        programs=programs,
    )


def _describe_open_cases(summary: Summary) -> str:
    """Count the optimisation cases that have no confirmed proof. Return "" if there are none."""
    targets = summary.scores.targets.values() if summary.scores else ()
    unproved_count = sum(not target.is_proved for target in targets)
    unconfirmed_count = sum(target.is_proved and not target.is_confirmed for target in targets)
    return "; ".join(
        f"{phrase} on {count:,} of {len(targets):,} cases" if len(targets) > 1 else phrase
        for phrase, count in (
            ("no optimum is proved", unproved_count),
            ("the proof is unconfirmed", unconfirmed_count),
        )
        if count
    )


def _are_only_programs_faulty(benchmark: Benchmark, first_failures: Mapping[str, Result | None]) -> bool:
    """Return whether some program is the cause of its own failure, and nothing else has failed."""
    faults = (result for result in benchmark.results if result.status in FAILURE_STATUSES)
    if any(
        result.solver not in first_failures or result.status in _UNATTRIBUTED_STATUSES for result in faults
    ):
        return False
    return any(
        failure and failure.status not in _UNATTRIBUTED_STATUSES for failure in first_failures.values()
    )


def describe_subject(benchmark: Benchmark) -> str:
    """Describe what was counted. A restricted instance must be distinct from the problem itself."""
    problem, options = benchmark.options["problem"], benchmark.options
    cases = options.get("cases", ())
    if len(cases) == 1:
        return ": ".join(
            [cases[0], *(description.description for description in benchmark.case_descriptions)]
        )
    if cases:
        is_shared = problem != CUSTOM and any(result.problem == problem for result in benchmark.results)
        suite_name = f"a suite of {len(cases):,} cases"
        return f"{suite_name} of {problem}" if is_shared else suite_name
    return (
        f"a restricted instance of {problem}"
        if benchmark.is_series and not options.get("whole", True)
        else problem
    )


def _format_sentence(text: str) -> str:
    """Capitalise `text` and add a full stop. A user-supplied name starts with a quote, so keeps its case."""
    return text and f"{text[0].upper()}{text[1:]}."
