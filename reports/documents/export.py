"""Export results as JSON, as report.schema.json describes it."""

from typing import Any
lazy from fractions import Fraction

from ...harness.benchmarking.benchmark import Benchmark
from ...harness.benchmarking.scores import Scores
from ...harness.benchmarking.statistics import Growth, estimate_median
from ...harness.benchmarking.summary import (
    find_faulty_lines,
    score_outcome,
    summarise_benchmark,
    summarise_lines,
)
from ...harness.questions import Existence, Question
from ...harness.results import Outcome, Result, SolverInfo, Witness
from .json_encoding import dump_json, serialize_rationals
lazy from ...harness.commands.fuzz import FuzzOutcome

SCHEMA_VERSION = 1
_INAPPLICABLE_KEYS = {
    Question.COUNT: ("exists", "optimum", "best", "maximised"),
    Question.EXISTS: ("optimum", "best", "maximised"),
    Question.OPTIMUM: (),
}


def format_json(outcome: Outcome) -> str:
    return dump_json(_serialize_outcome(outcome))


def format_fuzz_json(outcome: FuzzOutcome) -> str:
    campaign = {
        "seed": outcome.seed,
        "cases": outcome.cases,
        "seconds": outcome.seconds,
        "cases_by_solver": outcome.cases_by_solver,
        "saved": outcome.saved,
        "models": [
            {
                "solver": result.solver,
                "case": result.case,
                "variant_count": result.variant_count,
                "answered_count": result.answered_count,
                "limit_count": result.limit_count,
                "failed_variant": result.variant or None,
                "file": result.file,
                "command": result.reduction and result.reduction.shell_command,
            }
            for result in outcome.models
        ],
    }
    return dump_json(_serialize_outcome(outcome) | campaign)


def _serialize_outcome(outcome: Outcome) -> dict[str, Any]:
    document: dict[str, Any] = {
        "schema_version": SCHEMA_VERSION,
        "verdict": outcome.verdict,
        "results": [serialize_result(result) for result in outcome.results],
        "solvers": [_serialize_solver(solver) for solver in outcome.solvers],
    }
    if not outcome.is_series:
        document["omitted"] = [
            {"case": skipped.case, "reason": skipped.reason} for skipped in outcome.omitted
        ]
    if outcome.passed_over:
        document["passed_over"] = [{"file": file, "reason": reason} for file, reason in outcome.passed_over]
    if isinstance(outcome, Benchmark):
        document |= _serialize_benchmark(outcome)
    else:
        document |= _serialize_scores(score_outcome(outcome, outcome.timeout) if outcome.timeout else None)
    return document


def _serialize_scores(scores: Scores | None) -> dict[str, Any]:
    if scores is None:
        return {"scores": []}
    return {
        "scores": [
            {
                "solver": score.solver,
                "borda": score.borda,
                "borda_incomplete": score.borda_incomplete,
                "primal_integral": score.primal_integral,
                "proofs": score.proof_count,
                "unconfirmed_proofs": score.unconfirmed_count,
                "wrong_runs": score.wrong_count,
            }
            for score in scores.ranking
        ],
        "best_known": [
            {
                "case": case,
                **serialize_rationals(value=target.best_known, bound=target.bound),
                "proved": target.is_proved,
                "confirmed": target.is_confirmed,
            }
            for case, target in scores.targets.items()
        ],
        "pairwise": [
            {
                "solver": wins.solver,
                "opponent": wins.opponent,
                "points": wins.points,
                "wins": wins.win_count,
                "losses": wins.loss_count,
                "ties": wins.tie_count,
                "win_rate": wins.win_rate,
                "win_rate_low": wins.low,
                "win_rate_high": wins.high,
            }
            for wins in scores.pairwise.values()
        ],
    }


def _serialize_solver(solver: SolverInfo) -> dict[str, Any]:
    return {
        "name": solver.name,
        "family": solver.family,
        "version": solver.version,
        "referee": solver.is_reference,
        "program": solver.program,
    }


def serialize_result(result: Result) -> dict[str, Any]:
    """Name each key explicitly, so that renaming a field of Result does not change the format."""
    time = estimate_median(result.samples) if result.samples else None
    fields: dict[str, Any] = {
        "solver": result.solver,
        "problem": result.problem,
        "n": result.n,
        "status": result.status,
        "count": result.count,
        "expected": result.expected,
        "seconds": result.seconds,
        "cpu_seconds": result.cpu_seconds,
        "peak_memory": result.peak_memory,
        "samples": result.samples,
        "statistics": result.statistics,
        "solutions_compared": result.solutions_compared,
        "detail": result.detail,
        "narrowings_compared": result.narrowings_compared,
        "case": result.case,
        "reading_seconds": result.reading_seconds,
        "read_by": result.read_by,
        "as_read": result.as_read,
        "timed_on": result.timed_on,
        "question": result.question,
        "exists": result.exists,
        "optimum": result.optimum,
        "best": result.best,
        "yardsticks": result.yardsticks,
        "configuration": result.configuration,
        "rounds": len(result.samples),
        "seconds_low": time and time.low,
        "seconds_high": time and time.high,
        "seed": result.seed,
        "incumbents": [
            (seconds, float(value) if isinstance(value, Fraction) else value)
            for seconds, value in result.incumbents
        ],
        "bound": result.bound,
        "primal_integral": result.primal_integral,
        "run_seconds": result.run_seconds,
        "maximised": result.is_maximised,
        "model": result.model,
        "data": result.data,
    }
    for key in _INAPPLICABLE_KEYS[result.question]:
        del fields[key]
    if isinstance(result.expected, Existence):
        fields["expected"] = result.expected is Existence.SATISFIABLE
    fields |= serialize_rationals(
        **{key: fields[key] for key in ("expected", "optimum", "best", "bound") if key in fields}
    )
    if result.witness is not None:
        fields["witness"] = _serialize_witness(result.witness)
    return fields


def _serialize_witness(witness: Witness) -> dict[str, Any]:
    fields = {
        "kind": witness.kind,
        "explanation": witness.explanation,
        "solution": witness.solution,
        "violations": (witness.picture and witness.picture.reasons) or None,
        "reproduce": witness.reproduce,
        "smallest_n": witness.smallest_n,
        "pattern": witness.pattern,
        "is_intermittent": witness.is_intermittent or None,
    }
    return {key: value for key, value in fields.items() if value not in (None, "")}


def _serialize_growth(growth: Growth) -> dict[str, Any]:
    return {"factor": growth.factor, "next_n": growth.next_n, "predicted_seconds": growth.predicted_seconds}


def _serialize_benchmark(benchmark: Benchmark) -> dict[str, Any]:
    summary = summarise_benchmark(benchmark)
    best, ranking, tied_lines = summary.virtual_best, summary.ranking, summary.tied_with_best
    if summary.scores is not None:  # which also ranks the lines that finished no case
        summaries, faulty_lines = summarise_lines(benchmark), find_faulty_lines(benchmark)
        ranking = [
            summaries[score.solver] for score in summary.scores.ranking if score.solver not in faulty_lines
        ]
    return {
        "complete": benchmark.is_complete,
        "directory": str(benchmark.directory),
        "command": benchmark.command,
        "started": benchmark.started,
        "options": benchmark.options,
        "environment": benchmark.environment,
        "startup_seconds": benchmark.startup_seconds,
        "retimed": benchmark.memoising_solvers,
        "machines": benchmark.machines,
        "virtual_best": best and {"solved": len(best.by_case), "par2": best.par2.median},
        "noisy": summary.is_noisy,
        "ranking": [
            {
                "solver": solver_summary.solver,
                "largest_n": max(solver_summary.times, default=None),
                "solved": len(solver_summary.by_case),
                "par2": solver_summary.par2.median,
                "tied_with_first": solver_summary.solver in tied_lines,
                "growth": solver_summary.growth and _serialize_growth(solver_summary.growth),
            }
            for solver_summary in ranking
        ],
        **_serialize_scores(summary.scores),
    }
