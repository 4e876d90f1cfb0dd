"""Turn runs into results: collect the evidence, then decide each status. No answer becomes `ok` elsewhere."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..cases.case import Case
from ..pool.solver_handle import RunsBySolver, SolverHandle
from ..pool.solver_pool import SolverPool
from ..questions import Question
from ..results import (
    FAILURE_STATUSES,
    LIMIT_STATUSES,
    Result,
    Run,
    Status,
    Witness,
    WitnessKind,
    format_answer,
)
from .count_status import decide_count_status
from .count_verifier import CountVerifier
from .evidence import Decision, select_deciding_run
from .flakiness import mark_intermittent_failure
from .model_validation import ModelValidator
from .reproduction import add_reproduction
from .search_status import decide_search_status, get_best_value, get_dual_bound, resolve_run
from .search_verifier import collect_search_evidence


class Verifier:
    def __init__(self, pool: SolverPool, compares_solutions: bool = True) -> None:
        self.pool = pool
        self._model_validator = ModelValidator(pool.on_event)
        self._count_verifier = CountVerifier(pool, self._model_validator, compares_solutions)
        self._previous_sizes: list[int] = []

    def verify_case(self, case: Case, runs_by_solver: RunsBySolver) -> list[Result]:
        """Return a result for each solver and seed on `case`, and then one for each reference solver that ran."""
        verify = self._verify_count if case.question is Question.COUNT else self._verify_search
        results = list(verify(case, runs_by_solver))
        self._previous_sizes.append(case.n)
        if (origin := case.instance.origin) is None:
            return results
        native_names = {handle.name for handle in runs_by_solver if handle.spec.is_native}
        native_results = [result for result in results if result.solver in native_names]
        as_read = _explain_unchecked_reader(origin.tool, native_results)
        return [
            replace(result, reading_seconds=case.reading_seconds, read_by=origin.reader, as_read=as_read)
            for result in results
        ]

    def verify_subproblem_sum(
        self, case: Case, handle: SolverHandle, run: Run, parts_total: int
    ) -> Result | None:
        """Return a failure if the counts of the solver's parts, `parts_total`, do not add up to its count."""
        if run.count is None or run.count == parts_total:
            return None
        count, total = format_answer(run.count), format_answer(parts_total)
        explanation = f"the solver counts {count}, but its own parts add up to {total}"
        return self.create_result(
            case, handle, run, Decision(Status.WRONG, Witness(WitnessKind.SUM, explanation))
        )

    def create_result(
        self, case: Case, handle: SolverHandle, run: Run, decision: Decision, rounds: Sequence[Run] = ()
    ) -> Result:
        """Create the result of `run`, which is the deciding one of the solver's `rounds`."""
        rounds = rounds or [run]
        status, witness, reason = mark_intermittent_failure(decision, rounds)
        if witness is not None:
            witness = add_reproduction(
                witness, case, handle.spec, rounds, self.pool.settings, self._previous_sizes
            )
        # The detail of a run that has an answer is its output, which matters only if the solver is at fault.
        shows_detail = run.answer is None or status in FAILURE_STATUSES - {Status.WRONG_MODEL}
        objective = case.instance.objective
        result = Result(
            handle.name,
            case.problem.name,
            case.size,
            status,
            expected=case.expected_answer,
            question=case.question,
            is_maximised=objective.is_maximised if objective and case.question is Question.OPTIMUM else None,
            case=case.label,
            statistics=run.statistics,
            configuration=run.configuration,
            detail="\n".join(filter(None, [reason, run.detail if shows_detail else ""])),
            witness=witness,
            yardsticks=tuple(run.calibration_seconds for run in rounds if run.calibration_seconds),
            seed=run.seed,
            model=case.model_label,
            data=case.data_label,
        ).replace_answer(run.answer)
        return _add_timings(result, rounds) if status is Status.OK else result

    def _verify_count(self, case: Case, runs_by_solver: RunsBySolver) -> Iterator[Result]:
        evidence = self._count_verifier.collect_evidence(case, runs_by_solver)
        handles = self._index_handles(runs_by_solver)
        for name, run in evidence.runs.items():
            handle, decision = handles[name], decide_count_status(evidence, name)
            yield replace(
                self.create_result(case, handle, run, decision, runs_by_solver.get(handle, ())),
                solutions_compared=name in evidence.fully_compared,
                narrowings_compared=evidence.restriction_counts[name],
            )

    def _verify_search(self, case: Case, runs_by_solver: RunsBySolver) -> Iterator[Result]:
        model = self._model_validator.validate_model(case)
        evidence = collect_search_evidence(self.pool, case, runs_by_solver, model)
        handles = self._index_handles(runs_by_solver)
        # A selected solver that was also asked to confirm has only the result of its timed run.
        selected_names = {handle.name for handle in runs_by_solver}
        hidden_keys = {key for key in evidence.confirmations if evidence.solvers[key] in selected_names}
        confirming_names = [
            evidence.solvers[key] for key in sorted(hidden_keys) if evidence.runs[key][0].answer is not None
        ]
        for key, runs in evidence.runs.items():
            if key in hidden_keys:
                continue
            decision, run = decide_search_status(evidence, key), resolve_run(evidence, key)
            if decision.status is Status.OK and confirming_names:
                decision = decision._replace(
                    reason=f"{confirming_names[0]} found no better solution in a separate run"
                )
            result = self.create_result(case, handles[evidence.solvers[key]], run, decision, runs)
            result = replace(result, best=get_best_value(evidence, key))
            if key not in evidence.confirmations:
                result = _add_trace(replace(result, bound=get_dual_bound(evidence, key)), runs)
            yield result

    def _index_handles(self, runs_by_solver: RunsBySolver) -> dict[str, SolverHandle]:
        return self.pool.references.handles | {handle.name: handle for handle in runs_by_solver}


def _explain_unchecked_reader(tool: str, native_results: Sequence[Result]) -> str:
    """Return why `native`, the only solver that does not share the reader, gave no answer. "" if it gave one."""
    if any(result.answer is not None for result in native_results):
        return ""
    if not tool:
        return "the format has no native tool"
    if not native_results:
        return "native was not among the solvers"
    status = native_results[0].status
    return "native hit a limit" if status in (*LIMIT_STATUSES, Status.SKIPPED) else f"native is {status}"


def _add_trace(result: Result, rounds: list[Run]) -> Result:
    """Add the incumbents and the time of one of `rounds`: the one that did not finish, or else the median."""
    run = select_deciding_run(rounds)
    if run.answer is not None:
        run = sorted(rounds, key=lambda run: run.seconds)[(len(rounds) - 1) // 2]
    has_run = run.seconds > 0 and run.status is not Status.UNSUPPORTED
    return replace(result, incumbents=run.trace, run_seconds=run.seconds if has_run else None)


def _add_timings(result: Result, runs: Sequence[Run]) -> Result:
    return replace(
        result,
        seconds=statistics.median(run.seconds for run in runs),
        cpu_seconds=statistics.median(run.cpu_seconds for run in runs),
        peak_memory=max(run.peak_memory for run in runs),
        samples=tuple(run.seconds for run in runs),
    )
