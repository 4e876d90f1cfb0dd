"""Group the failed results of an outcome, each group with the strongest witness among its cases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.results import (
    FAILURE_STATUSES,
    LIMIT_STATUSES,
    Outcome,
    Result,
    SolverInfo,
    Status,
    Witness,
    WitnessKind,
)
from .formatting import Quote, format_cases, format_count


@dataclass(frozen=True)
class Finding:
    """The results of one solver, or of the model if `solver_name` is None, that have one status."""

    solver_name: str | None
    results: list[Result]
    is_series: bool

    @cached_property
    def result(self) -> Result:
        """The first result with the strongest witness, with a command that repeats an intermittent failure."""
        best = max(self.results, key=lambda result: _rank_witness(result.witness))
        if best.witness is None or best.witness.is_intermittent:
            return best
        repeating = next((witness for witness in self._witnesses if witness.is_intermittent), best.witness)
        return replace(best, witness=replace(best.witness, reproduce=repeating.reproduce))

    def list_other_findings(self) -> list[Finding]:
        """Return a finding for each witness and each detail that `result` does not show."""
        groups: defaultdict[tuple[str, ...], list[Result]] = defaultdict(list)
        for result in self.results:
            if result.witness or result.detail:
                groups[_get_evidence_key(result)].append(result)
        groups.pop(_get_evidence_key(self.result), None)
        return [replace(self, results=results) for results in groups.values()]

    def format_other_heading(self) -> str:
        """Format the heading of `list_other_findings`."""
        other_findings = self.list_other_findings()
        has_witnesses = all(finding.result.witness for finding in other_findings)
        singular, plural = ("witness", "witnesses") if has_witnesses else ("reason", "reasons")
        return f"{len(other_findings):,} more {singular if len(other_findings) == 1 else plural}"

    def format_title(self, quote: Quote) -> str:
        description = "the model" if self.solver_name is None else quote(self.solver_name)
        return f"{description}: {self.result.status} at {format_cases(self.results, self.is_series, quote)}"

    def iterate_remarks(self, quote: Quote) -> Iterator[str]:
        differing = (
            candidate
            for candidate in (self.result, *self.results)
            if candidate.answer is not None and candidate.expected not in (None, candidate.answer)
        )
        if result := next(differing, None):
            case_text = format_cases([result], self.is_series, quote)
            actual, expected = format_count(result.answer), format_count(result.expected)
            yield f"At {case_text} the solver gives {actual} instead of {expected}."
        if any(
            candidate.is_intermittent or candidate.kind is WitnessKind.UNSTABLE
            for candidate in self._witnesses
        ):
            yield "The fault comes and goes, so a single run may not show it."
        if witness := self.result.witness:
            if witness.smallest_n is not None and witness.smallest_n < (self.results[0].n or 0):
                yield f"Tried on smaller sizes as well, it already fails at N={witness.smallest_n}."
            if witness.pattern:
                yield f"At every size, {witness.pattern}."

    def format_heading(self, quote: Quote) -> str:
        """Format the title and the remarks as one line."""
        return " ".join([f"{self.format_title(quote)}.", *self.iterate_remarks(quote)]).removesuffix(".")

    @property
    def explanation(self) -> str:
        witness = self.result.witness
        return f"Witness at {self.result.case} ({witness.kind}): {witness.explanation}" if witness else ""

    @property
    def _witnesses(self) -> list[Witness]:
        return [result.witness for result in self.results if result.witness]


def collect_findings(outcome: Outcome) -> list[Finding]:
    """Return the findings of `outcome`, failures first."""
    reported_statuses = (
        FAILURE_STATUSES
        | {Status.UNAVAILABLE}
        | (set() if isinstance(outcome, Benchmark) else LIMIT_STATUSES)
    )
    groups: defaultdict[tuple[str | None, Status], list[Result]] = defaultdict(list)
    solvers = {solver.name: solver for solver in outcome.solvers}
    for result in outcome.results:
        if isinstance(outcome, Benchmark) and result.status is Status.UNSUPPORTED:
            if solvers[result.solver].is_reference:  # the user did not select it
                continue
            result = replace(result, detail=explain_unsupported(result, solvers[result.solver]))
        has_detail = result.status in (Status.UNSUPPORTED, Status.UNCONFIRMED) and result.detail
        if result.status in reported_statuses or has_detail:
            description = None if result.status is Status.WRONG_MODEL else result.solver
            groups[description, result.status].append(result)
    findings = [
        Finding(description, results, outcome.is_series) for (description, _), results in groups.items()
    ]
    return sorted(findings, key=lambda finding: finding.result.status not in FAILURE_STATUSES)


def explain_unsupported(result: Result, solver: SolverInfo) -> str:
    """Return the reason that `solver` gave for the unsupported `result`, or else the one that its kind implies."""
    if result.detail:
        return result.detail
    if solver.is_size_only:
        return "the solver receives only N, so it supports only the unrestricted instances of its problem"
    if solver.family == "pure-python":
        return "the solver supports only the N-Queens boards that its recursion can search"
    if solver.has_default_takes:
        return "the solver's supports() rejects the instance (the default accepts only unrestricted N-Queens)"
    return "the solver's supports() rejects the instance"


def _get_evidence_key(result: Result) -> tuple[str, ...]:
    if result.witness is None:
        return (result.detail,)
    return result.detail, result.case, result.witness.explanation


def _rank_witness(witness: Witness | None) -> tuple[bool, ...]:
    """Rank `witness`: a drawn solution above a contradiction, and that above a bare count."""
    if witness is None:
        return ()
    return witness.picture is not None, witness.kind is not WitnessKind.MISCOUNT
