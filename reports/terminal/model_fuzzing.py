"""The terminal output of `fuzz` on the user's models."""

from rich.text import Text

from ...harness.commands.fuzz import FuzzOutcome
from ...harness.fuzzing.model_fuzzing import ModelResult
from ...harness.results import Result, Status, Verdict
from ...problems.solution_grid import truncate_reason
from ..content.formatting import escape_lines, find_shared_directory, join_reasons, remove_directory
from ..content.tables import get_severity
from .console import print_line, print_table, print_verdict, style_text
from .paragraphs import format_quantity, print_paragraph
from .reductions import describe_reduction


def print_model_fuzz(outcome: FuzzOutcome) -> None:
    directory = find_shared_directory([result.case for result in outcome.models])
    print_table(
        ["model", "solver", "variants", "answered", "hit a limit", "status"],
        (_format_row(result, directory) for result in outcome.models),
        left_columns=[0, 1, 5],
    )
    print_line()
    for result in outcome.models:
        if result.failure is not None:
            _print_failure(result, result.failure)
        elif result.declined:
            heading = f"{result.solver} refused {len(result.declined):,} of the variants of {result.case}"
            print_paragraph(f"{heading}. The first reason:", escape_lines(result.declined[0]), "warn")
    unsettled_cases = (result.case for result in outcome.models if not (result.is_settled or result.failure))
    for case in dict.fromkeys(unsettled_cases):
        print_paragraph(f"{case} has no variants:", ["no solver found a solution within --timeout"], "warn")
    for skipped in outcome.omitted:
        print_paragraph(f"{skipped.case} was not read:", escape_lines(skipped.reason), "warn")
    variants = format_quantity(outcome.cases, "variant")
    print_verdict(outcome.verdict, f"{_explain_verdict(outcome)} ({variants} from seed {outcome.seed})")


def _format_row(result: ModelResult, shared_directory: str) -> list[str | Text]:
    counts, status = (result.variant_count, result.answered_count, result.limit_count), _get_status(result)
    return [
        remove_directory(result.case, shared_directory),
        result.solver,
        *(f"{count:,}" for count in counts),
        style_text(status, get_severity(status)),
    ]


def _get_status(result: ModelResult) -> Status:
    if result.failure is not None:
        return result.failure.status
    if result.is_tested:
        return Status.OK
    return Status.TIMEOUT if result.limit_count > len(result.declined) else Status.UNSUPPORTED


def _print_failure(result: ModelResult, failure: Result) -> None:
    seed_text = "" if failure.seed is None else f", with the solver's seed {failure.seed}"
    lines = [f"Variant: {result.variant}", f"Question: {failure.question}{seed_text}"]
    if failure.detail:
        lines += escape_lines(failure.detail)
    if result.reduction is not None:
        lines += describe_reduction(result.reduction)
    else:
        lines.append(
            "Not reduced" if result.file is None else f"Not reduced: the variant is in {result.file}"
        )
        if (witness := failure.witness) is not None:
            values = "" if witness.solution is None else f": {','.join(map(str, witness.solution))}"
            lines.append(f"Witness ({witness.kind}): {witness.explanation}{truncate_reason(values)}")
            lines.append(f"Reproduce: {witness.reproduce}")
    print_paragraph(
        f"{failure.solver}: {failure.status} at {result.case}", lines, get_severity(failure.status)
    )


def _explain_verdict(outcome: FuzzOutcome) -> str:
    if outcome.verdict is Verdict.AGREE:
        return "no alarm"
    if outcome.verdict is Verdict.DISAGREE:
        return join_reasons(
            [f"{result.solver} fails at {result.case}" for result in outcome.models if result.failure]
        )
    reasons = [
        f"{result.solver} answered too few variants of {result.case}"
        for result in outcome.models
        if not result.is_tested
    ]
    return join_reasons([*reasons, *(f"{skipped.case} was not read" for skipped in outcome.omitted)])
