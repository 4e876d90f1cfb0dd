"""Decide each solver's status on `exists` or `optimum`, as docs/reference/verification.md states.

A valid solution settles what it shows, even if its run did not finish. That no solution or no better one exists is
a *claim*, which needs two families or an expected answer. A `key` identifies a solver and a seed in the evidence.
"""

from dataclasses import replace

from ...problems.objective import evaluate_objective
from ...problems.rationals import Rational
from ...solvers.families import count_families
from ..questions import Answer, Existence, Question
from ..results import Run, Status, Witness, WitnessKind, format_answer
from ..solution_validation.incumbents import select_best_solution
from .evidence import Decision, SearchEvidence, select_deciding_run
from .model_validation import validate_solutions


def decide_search_status(evidence: SearchEvidence, key: str) -> Decision:
    """Return the status of the solver `key`. This runs no solver, and does not modify `evidence`."""
    run, case = resolve_run(evidence, key), evidence.case
    if proof := find_proof(evidence, key):
        return Decision(Status.WRONG, proof)
    if run.answer is None:
        return Decision(run.status)
    if counterexample := _find_model_counterexample(evidence):
        return Decision(Status.WRONG_MODEL, counterexample)
    is_confirmed = _has_two_families(evidence, run.answer)
    if case.expected_answer not in (None, run.answer):
        explanation = case.describe_answer_mismatch(f"the solver answers {format_answer(run.answer)}")
        return Decision(
            Status.WRONG_MODEL if is_confirmed else Status.DISPUTED,
            Witness(WitnessKind.MISCOUNT, explanation),
        )
    if is_confirmed or run.answer in (Existence.SATISFIABLE, case.expected_answer):
        return Decision(Status.OK)
    return Decision(Status.UNCONFIRMED)


def resolve_run(evidence: SearchEvidence, key: str) -> Run:
    """Return the deciding run of the solver `key`, with the exact optimum if its answer is within tolerance."""
    run = select_deciding_run(evidence.runs[key])
    return replace(run, answer=_resolve_answer(evidence, key, run.answer))


def has_exact_answer(evidence: SearchEvidence, key: str) -> bool:
    """Return whether the answer of the solver `key` excludes every better solution, however small the gap."""
    answer = select_deciding_run(evidence.runs[key]).answer
    return answer is Existence.UNSATISFIABLE or (answer is not None and not evidence.tolerances.get(key))


def find_proof(evidence: SearchEvidence, key: str) -> Witness | None:
    """Return an invalid solution of the solver `key`, or a valid solution that refutes its claim."""
    for run in evidence.runs[key]:
        answer = _resolve_answer(evidence, key, run.answer)
        if proof := run.counterexample or _refute_answer(evidence, answer, "the solver claims"):
            return proof
    return None


def has_unconfirmed_claim(evidence: SearchEvidence) -> bool:
    answers = set(_get_unrefuted_answers(evidence).values())
    claims = answers - {Existence.SATISFIABLE, evidence.case.expected_answer}
    return not all(_has_two_families(evidence, claim) for claim in claims)


def get_best_value(evidence: SearchEvidence, key: str) -> Rational | None:
    """Return the objective value of the best valid solution that the solver `key` found."""
    case = evidence.case
    if case.question is not Question.OPTIMUM:
        return None
    best = select_best_solution(case.solver_instance, evidence.list_solutions([key]))
    return None if best is None else evaluate_objective(case.instance, best)


def get_dual_bound(evidence: SearchEvidence, key: str) -> Rational | None:
    """Return the tightest bound of the solver `key`, unless a valid solution refutes it. An optimum is a bound."""
    objective, answer = evidence.case.solver_instance.objective, resolve_run(evidence, key).answer
    if objective is None or isinstance(answer, Existence):
        return None
    bounds = [run.bound for run in evidence.runs[key] if run.bound is not None]
    if answer is None and bounds:
        answer = min(bounds) if objective.is_maximised else max(bounds)
    return None if _refute_answer(evidence, answer, "") else answer


def _resolve_answer(evidence: SearchEvidence, key: str, answer: Answer | None) -> Answer | None:
    """Return the best known value if `answer` is within the tolerance of the solver `key`, and else `answer`."""
    tolerance, instance = evidence.tolerances.get(key), evidence.case.solver_instance
    if not tolerance or isinstance(answer, Existence | None):
        return answer
    if (best := evidence.best_solution) is None:
        return answer
    best_value, expected = evaluate_objective(instance, best), evidence.case.expected_answer
    has_exact_solver = any(has_exact_answer(evidence, other_key) for other_key in evidence.runs)
    if not (
        has_exact_solver or isinstance(expected, Existence | None) or _refute_answer(evidence, expected, "")
    ):
        best_value = expected
    return best_value if abs(best_value - answer) <= tolerance else answer


def _refute_answer(evidence: SearchEvidence, answer: Answer | None, prefix: str) -> Witness | None:
    """Return a witness for a valid solution that contradicts `answer`. Its explanation starts with `prefix`."""
    instance, best = evidence.case.solver_instance, evidence.best_solution
    if best is None or answer is None or answer is Existence.SATISFIABLE:
        return None
    if answer is Existence.UNSATISFIABLE:
        return Witness(WitnessKind.MISSING, f"{prefix} that there is no solution, but this is one", best)
    assert instance.objective is not None
    value = evaluate_objective(instance, best)
    if value > answer if instance.objective.is_maximised else value < answer:
        explanation = f"{prefix} that {format_answer(answer)} is optimal, but this has {format_answer(value)}"
        return Witness(WitnessKind.BETTER, explanation, best)
    return None


def _find_model_counterexample(evidence: SearchEvidence) -> Witness | None:
    case = evidence.case
    solutions = evidence.list_solutions(evidence.runs)
    if witness := evidence.model.counterexample or validate_solutions(case, solutions):
        return witness
    witness = _refute_answer(evidence, case.expected_answer, "the known answer is")
    return witness and replace(witness, explanation=witness.explanation + case.expected_source_suffix)


def _get_unrefuted_answers(evidence: SearchEvidence) -> dict[str, Answer]:
    answers = {key: resolve_run(evidence, key).answer for key in evidence.runs}
    return {
        key: answer for key, answer in answers.items() if answer is not None and not find_proof(evidence, key)
    }


def _has_two_families(evidence: SearchEvidence, answer: Answer) -> bool:
    answers = _get_unrefuted_answers(evidence)
    keys = [key for key in answers if answers[key] == answer and has_exact_answer(evidence, key)]
    return count_families(evidence.families[key] for key in keys) > 1
