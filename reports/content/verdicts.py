"""Why an outcome has its verdict, and which cases have no answer."""

from collections import defaultdict
from collections.abc import Sequence

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.primal_gaps import VariantConflict, find_variant_conflict
from ...harness.questions import Existence, Question
from ...harness.results import (
    FAILURE_STATUSES,
    LIMIT_STATUSES,
    Outcome,
    Result,
    Status,
    Verdict,
    find_unanswered_cases,
    group_by_case,
)
from .formatting import Quote, format_cases, format_count, join_reasons, join_with_and

VERDICT_SEVERITIES = {Verdict.AGREE: "good", Verdict.DISAGREE: "bad", Verdict.INCONCLUSIVE: "warn"}


def list_unanswered_cases(outcome: Outcome) -> list[tuple[str, str]]:
    """Return the cases of a suite that are unreadable or that no solver answered, each with the reason."""
    rows = [(skipped.case, skipped.reason) for skipped in outcome.omitted]
    if outcome.is_series:
        return rows
    for case, results in find_unanswered_cases(outcome.results).items():
        solvers: defaultdict[Status, list[str]] = defaultdict(list)
        for status, name in dict.fromkeys((result.status, result.solver) for result in results):
            solvers[status].append(name)
        reasons = [f"{status}: {join_with_and(names)}" for status, names in solvers.items()]
        if any(result.best is not None for result in results):
            reasons.append("it has valid solutions, but none is proved optimal")
        rows.append((case, "; ".join(reasons)))
    return rows


def list_unsolved_cases(outcome: Outcome) -> list[tuple[str, str]]:
    """Return the unanswered cases to display. A benchmark's tables already show those with a valid solution."""
    feasible_cases = set()
    if isinstance(outcome, Benchmark):
        feasible_cases = {result.case for result in outcome.results if result.best is not None}
    return [(case, reason) for case, reason in list_unanswered_cases(outcome) if case not in feasible_cases]


def format_unanswered_heading(cases: Sequence[object]) -> str:
    return "1 case has no answer" if len(cases) == 1 else f"{len(cases):,} cases have no answer"


def explain_verdict(outcome: Outcome, quote: Quote) -> str:
    reason = _summarise_evidence(outcome, quote)
    if readers := list(dict.fromkeys(result.read_by for result in outcome.results if result.read_by)):
        separator = "; models were read" if outcome.omitted else ","
        reason += f"{separator} through {join_with_and(list(map(quote, readers)))}"
    unchecked = [result for result in outcome.results if result.as_read]
    if not unchecked or outcome.verdict is not Verdict.AGREE:
        return reason
    is_all = len(unchecked) == len(outcome.results)
    scope = "" if is_all else f" at {format_cases(unchecked, outcome.is_series, quote)}"
    return f"{reason}; that is for the model as read{scope}: {quote(unchecked[0].as_read)}"


def _summarise_evidence(outcome: Outcome, quote: Quote) -> str:
    if outcome.verdict is Verdict.AGREE:
        return _describe_confirmation([result for result in outcome.results if result.status is Status.OK])
    return join_reasons(list_disagreement_reasons(outcome, quote))


def list_disagreement_reasons(outcome: Outcome, quote: Quote) -> list[str]:
    """Return the reasons why the verdict is not `agree`, the most severe first."""
    results = outcome.results
    if isinstance(outcome, Benchmark) and not outcome.is_complete and outcome.verdict is Verdict.INCONCLUSIVE:
        return ["the run was interrupted"]
    if outcome.verdict is Verdict.DISAGREE:
        statuses = FAILURE_STATUSES
    elif isinstance(outcome, Benchmark):
        statuses = {Status.UNCONFIRMED}
    else:
        statuses = {Status.UNCONFIRMED, *LIMIT_STATUSES}
    reason_by_subject: dict[str, str] = {}
    for result in sorted(results, key=lambda result: result.status is not Status.WRONG):
        if result.status in statuses:
            description = "the model" if result.status is Status.WRONG_MODEL else quote(result.solver)
            reason_by_subject.setdefault(
                description,
                f"{description} {_STATUS_PHRASES[result.status]} at {format_cases([result], outcome.is_series, quote)}",
            )
    answering_names = {result.solver for result in results if result.answer is not None}
    if outcome.verdict is Verdict.INCONCLUSIVE:
        for solver in outcome.solvers:
            if solver.is_explicit and solver.name not in answering_names:
                reason_by_subject.setdefault(quote(solver.name), f"{quote(solver.name)} finished nothing")
    reasons = list(reason_by_subject.values())
    if cases := list_unanswered_cases(outcome):
        suffix = f" and {len(cases) - 1:,} more" if len(cases) > 1 else ""
        index = 0 if outcome.verdict is Verdict.INCONCLUSIVE else len(reasons)
        reasons.insert(index, f"there is no answer for {quote(cases[0][0])}{suffix}")
        if outcome.verdict is Verdict.INCONCLUSIVE and (agreement := _describe_other_cases(results)):
            reasons.insert(1, agreement)
    if isinstance(outcome, Benchmark) and (conflict := find_variant_conflict(results)):
        index = 0 if outcome.verdict is Verdict.INCONCLUSIVE else len(reasons)
        reasons.insert(index, _describe_variant_conflict(conflict, quote))
    return reasons or ["nothing was confirmed"]


def _describe_variant_conflict(conflict: VariantConflict, quote: Quote) -> str:
    model, other_model = quote(conflict.model), quote(conflict.other_model)
    if conflict.value is None:
        evidence = f"{model} and {other_model} do not optimise in the same direction"
    else:
        claim = (
            "has no solution"
            if conflict.bound is None
            else f"cannot improve on {format_count(conflict.bound)}"
        )
        evidence = f"{model} {claim}, but {other_model} reaches {format_count(conflict.value)}"
    return f"the variants' objective values are not comparable: at {quote(conflict.data)}, {evidence}"


def _describe_other_cases(results: Sequence[Result]) -> str:
    """Describe the confirmed cases among those of `results` that have an answer, or return "" if there is none."""
    answered = group_by_case(result for result in results if result.answer is not None)
    solver_counts = [
        len({result.solver for result in case_results})
        for case_results in answered.values()
        if all(result.status is Status.OK for result in case_results)
    ]
    if not solver_counts:
        return ""
    cases = "the other case" if len(answered) == 1 else f"the other {len(answered):,} cases"
    if len(solver_counts) < len(answered):
        cases = f"{len(solver_counts):,} of {cases}"
    return (
        f"the solvers agree on {cases}" if min(solver_counts) > 1 else f"the answers are confirmed on {cases}"
    )


def _describe_confirmation(confirmed: Sequence[Result]) -> str:
    noun = "count" if all(result.question is Question.COUNT for result in confirmed) else "answer"
    source = (
        "expected" if any(result.n is None or result.reading_seconds for result in confirmed) else "published"
    )
    satisfiable = [result for result in confirmed if result.answer is Existence.SATISFIABLE]
    claims = [result for result in confirmed if result.answer is not Existence.SATISFIABLE]
    evidence_kinds = {
        "valid solutions": satisfiable,
        f"{source} {noun}s": any(result.expected is not None for result in claims),
        "independent solvers": any(result.expected is None for result in claims),
    }
    evidence = " or ".join(kind for kind, applies in evidence_kinds.items() if applies)
    short_subjects = {1: f"the {noun} is", 2: f"both {noun}s are"}
    description = short_subjects.get(len(confirmed), f"all {len(confirmed):,} {noun}s are")
    article = "the " if evidence == f"{source} {noun}s" else ""
    return f"{description} confirmed by {article}{evidence}"


_STATUS_PHRASES = {
    Status.WRONG: "is wrong",
    Status.WRONG_MODEL: "is wrong",
    Status.DISPUTED: "is disputed",
    Status.CRASHED: "crashed",
    Status.COMPILE_ERROR: "does not compile",
    Status.UNREADABLE: "prints no clear count",
    Status.UNCONFIRMED: "is unconfirmed",
    Status.TIMEOUT: "ran out of time",
    Status.OUT_OF_MEMORY: "ran out of memory",
}
