"""The terminal output of `explain`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...harness.explanation.results import ConflictMember, Explanation, StopReason
from ...problems.locations import Location, format_location
from ...problems.solution_grid import truncate_reason
from .console import print_line, print_lines
from .paragraphs import INDENT, draw_solution, format_quantity

MAX_MEMBERS_PER_LINE = 20
LARGE_CONFLICT_SIZE, MAX_MEMBERS_PER_LINE_IF_LARGE = 100, 3
MAX_DOMAINS = 8
MAX_OPTIONAL_FORMULA_LENGTH = 60
_STOP_TEXTS = {
    StopReason.TIMEOUT: "the timeout was reached (--timeout)",
    StopReason.OUT_OF_MEMORY: "the memory limit was reached (--memory)",
    StopReason.INTERRUPTED: "the search was interrupted",
}


def print_explanation(explanation: Explanation) -> None:
    if explanation.picture is not None:
        print_lines(draw_solution(explanation.picture), INDENT)
        print_line()
        subject = "extends the assumptions" if explanation.has_assumptions else "satisfies every constraint"
        print_line(f"satisfiable: this solution {subject}", "good")
    elif explanation.conflict is not None:
        _print_conflict(explanation, explanation.conflict)
    elif explanation.stop_reason is not None:
        print_line(
            f"cannot tell: {_STOP_TEXTS[explanation.stop_reason]} before a solution or a conflict", "warn"
        )


def _print_conflict(explanation: Explanation, conflict: Sequence[ConflictMember]) -> None:
    members_by_line = defaultdict(list)
    for member in sorted(
        conflict, key=lambda member: (member.is_assumption, member.file or "", member.line or 0)
    ):
        members_by_line[member.file, member.line, member.constraint].append(member)
    limit = MAX_MEMBERS_PER_LINE if len(conflict) <= LARGE_CONFLICT_SIZE else MAX_MEMBERS_PER_LINE_IF_LARGE
    for members in members_by_line.values():
        print_lines(_format_members(members, limit), INDENT)
    if conflict:
        print_line()
    if domains := explanation.domains:
        remainder = f"; and {len(domains) - MAX_DOMAINS:,} more" if len(domains) > MAX_DOMAINS else ""
        print_line(f"Declared domains: {'; '.join(domains[:MAX_DOMAINS])}{remainder}.", "quiet")
    if explanation.confirmed_by is not None:
        print_line(
            f"Proved by {explanation.proved_by}, and confirmed by {explanation.confirmed_by}.", "quiet"
        )
    elif not explanation.is_confirmed:
        print_line(
            f"Unconfirmed: {explanation.proved_by} proved it, and no other family has finished.", "warn"
        )
    print_line(
        f"unsatisfiable: {_summarise_conflict(explanation, conflict)}",
        "" if explanation.is_settled else "warn",
    )


def _summarise_conflict(explanation: Explanation, conflict: Sequence[ConflictMember]) -> str:
    if not conflict:
        return "the declarations of the variables conflict, without any constraint"
    assumption_count = sum(member.is_assumption for member in conflict)
    counts = {"constraint": len(conflict) - assumption_count, "assumption": assumption_count}
    subject = " and ".join(format_quantity(count, noun) for noun, count in counts.items() if count)
    claim = f"{subject} conflict" if len(conflict) > 1 else f"{subject} cannot hold within the domains"
    if explanation.stop_reason is not None and not explanation.is_minimal:
        necessary_count = sum(member.is_necessary for member in conflict)
        return (
            f"{claim}. Not minimal: {_STOP_TEXTS[explanation.stop_reason]}, "
            f"with {necessary_count:,} of them shown to be necessary"
        )
    return f"{claim}, and each is necessary" if len(conflict) > 1 else claim


def _format_members(members: Sequence[ConflictMember], limit: int) -> Iterator[str]:
    """Yield the source line that `members` share, and then what distinguishes each of the first `limit`."""
    first = members[0]
    common_name = first.name if len({member.name for member in members}) == 1 else None
    location = format_location(Location(first.file or "", first.line, name=common_name or ""))
    yield ": ".join(
        filter(None, ["--assume" if first.is_assumption else location, truncate_reason(first.constraint)])
    )
    for member in members[:limit]:
        name = "" if common_name else member.name or ""
        label = format_location(Location(name=name, loop_indices=tuple(member.loop_indices.items())))
        formula = _select_formula(member, len(members) > 1, bool(label))
        if label or (formula and formula != first.constraint):
            yield f"  {': '.join(filter(None, [label, formula]))}"
    if len(members) > limit:
        yield f"  and {len(members) - limit:,} more (--json lists all)"


def _select_formula(member: ConflictMember, shares_line: bool, has_label: bool) -> str:
    """Return the formula of `member` if nothing else identifies it, or if it is short and adds information."""
    formula = member.formula or ""
    if len(formula) > MAX_OPTIONAL_FORMULA_LENGTH:
        return formula if shares_line and not has_label else ""
    formula_numbers, source_numbers = (set(re.findall(r"\d+", text)) for text in (formula, member.constraint))
    return formula if shares_line or not formula_numbers <= source_numbers else ""
