"""Run the standalone command of a report, and test its output without trusting an earlier step."""

import shlex
from dataclasses import replace
from typing import NamedTuple

from ..isolation.errors import RunError
from ..questions import Question
from ..results import ReductionError
from .crash_signature import has_similar_message
from .engine import EngineOutput
from .faults import Fault, FaultDetector, Symptom, reapply_witness
from .job import CommandOutput, ReductionJob
from .model import attach_variable_names
from .model_oracle import ModelOracle, ReferencePolicy
from .report import WITNESS_HEADINGS, Summary, collect_reproduction, describe_answers
from .runner import Runner, adapt_request
from .same_fault import OMISSION_SYMPTOMS, FaultTest

ATTEMPT_FACTOR = 3  # times the attempts on a candidate


class Confirmation(NamedTuple):
    summary: Summary
    output: CommandOutput
    is_intermittent: bool


def confirm_reproduction(
    job: ReductionJob, test: FaultTest, runner: Runner, policy: ReferencePolicy
) -> Confirmation:
    """Run the command of the best candidate of `test` until it shows the fault, or raise ReductionError."""
    best, timeout = test.best, job.settings.limits.seconds
    model, engine = best.candidate.model, best.candidate.engine
    request = adapt_request(best.request, best.candidate)
    command, files = collect_reproduction(best)
    oracle = ModelOracle(job, model.read_instance(), policy)
    is_intermittent = test.attempt_count > 1
    for _ in range(ATTEMPT_FACTOR * test.attempt_count):
        runner.record_run()
        try:
            output = job.run_command(command, files, timeout)
        except RunError as error:
            raise ReductionError(f"cannot run the report's command, {shlex.join(command)}: {error}") from None
        parsed = runner.add_objective(job, best.candidate, engine.parse_reproduction(model, request, output))
        if fault := _find_fault(test, oracle, parsed):
            break
        is_intermittent = True
    else:
        raise ReductionError(
            f"the fault ({best.fault.symptom}) is not confirmed when `{shlex.join(command)}` runs on the reduced "
            "model. It may depend on an earlier run in the same process, or be in the translation to this format"
        )
    remarks = []
    if is_intermittent:
        remarks.append(
            f"The fault is intermittent. Repeat the command up to {max(test.attempt_count, 10)} times."
        )
    if oracle.named.is_relaxation and fault.symptom in OMISSION_SYMPTOMS:
        remarks.append(
            "The model has constraints that only this solver defines. The witness was validated against the original "
            "model, so the fault may also be in the solver's MiniZinc library."
        )
    is_count = request.question is Question.COUNT and not fault.output.crash and not oracle.named.may_repeat
    expected_count = (
        oracle.count_solutions() if is_count and fault.expected_count is None else fault.expected_count
    )
    file_names = attach_variable_names(oracle.instance).variable_names
    names = zip(oracle.named.variable_names, file_names, strict=False)
    witness = fault.witness if fault.symptom in WITNESS_HEADINGS else {}
    summary = Summary(
        fault.symptom,
        command,
        *describe_answers(fault, expected_count),
        {
            file_name: oracle.named.labels.get(name, {}).get(witness[name], witness[name])
            for name, file_name in names
            if name in witness
        },
        engine.describe_versions(job),
        remarks,
    )
    return Confirmation(summary, output, is_intermittent)


def _find_fault(test: FaultTest, oracle: ModelOracle, output: EngineOutput) -> Fault | None:
    fault = test.best.fault
    if fault.symptom is Symptom.CRASH:
        is_same = output.crash and has_similar_message(output.crash, fault.output.crash, test.variable_names)
        return replace(fault, output=output) if is_same else None
    if oracle.named.is_relaxation and fault.symptom in OMISSION_SYMPTOMS:
        return reapply_witness(fault, output)
    return FaultDetector(output, lambda: oracle, fault.witness).detect_fault(fault.symptom)
