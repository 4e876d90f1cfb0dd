"""Decide each solver's status from the evidence on a count, as docs/reference/verification.md states."""

from ..results import Status, Witness, WitnessKind, format_answer
from .evidence import CountEvidence, Decision
from .model_validation import run_checker


def decide_count_status(evidence: CountEvidence, name: str) -> Decision:
    """Return the status of the solver `name`. This runs no solver, and does not modify `evidence`."""
    run, expected_count = evidence.runs[name], evidence.case.expected_count
    if name in evidence.proofs and _is_proof_valid(evidence, name):
        return Decision(Status.WRONG, evidence.get_witness(name))
    if run.count is None:
        return Decision(run.status)
    if run.count < 0 and expected_count is None:
        return Decision(Status.WRONG, _create_miscount(f"{_describe_count(run.count)}, which is negative"))
    if evidence.model.counterexample:
        return _decide_with_wrong_model(evidence, name, run.count)
    if expected_count is not None:
        return _decide_with_expected_count(evidence, name, run.count)
    return _decide_by_agreement(evidence, name)


def _is_proof_valid(evidence: CountEvidence, name: str) -> bool:
    """Reject a proof that rests on a wrong model, unless `is_solution` agrees with the model on its solution."""
    case, solution = evidence.case, evidence.proofs[name].solution
    if not evidence.model.counterexample or case.has_trusted_model or name in evidence.self_contradicting:
        return True
    if solution is None or not case.problem.has_checker:
        return False
    return not case.instance.has_assignment(solution) or case.instance.allows(solution) == run_checker(
        case, solution
    )


def _decide_with_wrong_model(evidence: CountEvidence, name: str, count: int) -> Decision:
    case, model = evidence.case, evidence.model
    true_counts = {case.expected_count, model.checker_count} - {None}
    has_counted_model = name in evidence.model_counts and model.model_count in (None, count)
    if true_counts == {count} and not has_counted_model:
        return Decision(Status.OK)
    if has_counted_model or count == model.model_count:
        return Decision(Status.WRONG_MODEL, model.counterexample)
    if count in true_counts or not true_counts:
        return Decision(Status.UNCONFIRMED, reason="nothing can confirm the count while the model is wrong")
    if case.expected_count is None:
        explanation = f"{_describe_count(count)}, but is_solution accepts {model.checker_count} assignments"
    else:
        explanation = case.describe_count_mismatch(_describe_count(count))
    return Decision(Status.WRONG, _create_miscount(explanation))


def _decide_with_expected_count(evidence: CountEvidence, name: str, count: int) -> Decision:
    case = evidence.case
    if count == case.expected_count:
        return Decision(Status.OK)
    witness = evidence.partial_witnesses.get(name) or _create_miscount(
        case.describe_count_mismatch(_describe_count(count))
    )
    is_expected_count_confirmed = (
        case.has_trusted_expected_count
        or evidence.model.model_count == case.expected_count
        or (case.has_trusted_model and case.expected_count in evidence.model_counts.values())
    )
    if is_expected_count_confirmed or name in evidence.size_only:
        return Decision(Status.WRONG, witness)
    alternative = "the known count" if case.has_trusted_model else "the model"
    return Decision(
        Status.DISPUTED, witness, f"either the solver or {alternative} is wrong: no second family finished"
    )


def _decide_by_agreement(evidence: CountEvidence, name: str) -> Decision:
    if name in evidence.disputed_restrictions:
        return Decision(Status.DISPUTED, evidence.disputed_restrictions[name])
    if len(set(evidence.unrefuted_counts.values())) <= 1:
        if evidence.count_families(evidence.unrefuted_counts) > 1:
            return Decision(Status.OK)
        agreement = evidence.agreed_restrictions.get(name)
        return Decision(Status.UNCONFIRMED, reason=_describe_agreement(*agreement) if agreement else "")
    reason = ""
    if name in evidence.size_only:
        reason = "the solver is given only N, so either it or the model is wrong"
        if not evidence.case.problem.has_checker:
            reason += ": is_solution or known_counts would tell which"
    return Decision(Status.DISPUTED, evidence.partial_witnesses.get(name), reason)


def _create_miscount(explanation: str) -> Witness:
    return Witness(WitnessKind.MISCOUNT, explanation)


def _describe_count(count: int) -> str:
    return f"the solver counts {format_answer(count)}"


def _describe_agreement(other_name: str, counts: list[int]) -> str:
    noun = "restriction" if len(counts) == 1 else "restrictions"
    return (
        f"No second family finished the full instance. {other_name} agrees on {len(counts)} random {noun}, "
        f"with counts up to {format_answer(max(counts))}."
    )
