"""The protos that CP-SAT receives: the user's through `native`, or the translations of the solver `cpsat`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .....problems import Solution
from .....problems.lowering import TooLarge
from .....solvers.specs.variants import BuiltInSpec
from ....questions import Question
from ...engine import Candidate
from ...job import ReductionJob
from ...model import Assignment
from ...reduction_input import ReductionInput
from ..native_input import NativeInput, find_native_input, list_handles
lazy from .....problems.formats.cpsat_proto.reader import convert_to_message
lazy from .....problems.formats.scripts.capture import split_parameters
lazy from .....solvers.adapters.cpsat import CpSat
lazy from .engine import CpSatEngine, select_parameters
lazy from .model import convert_proto, parse_text


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    spec = reduction_input.spec
    if native_input := find_native_input(reduction_input, "ortools"):
        yield _build_native_candidate(native_input, reduction_input.seed)
    elif isinstance(spec, BuiltInSpec) and spec.name == "cpsat":
        with suppress(TooLarge):
            yield from _iterate_translations(reduction_input, spec)


def _build_native_candidate(native_input: NativeInput, seed: int | None) -> Candidate:
    original, handles = native_input.original, list_handles(native_input.instance)
    proto, question, call = parse_text(original.decode()), native_input.question, native_input.call
    model, inherited = convert_proto(proto, question is Question.OPTIMUM), None
    if call and (call["question"] == question or (call["question"], question) == ("optimum", "exists")):
        inherited = call["cpsat_parameters"]
    elif call:  # `native` leaves out the settings of a call that answers another question
        model = replace(model, annotations=())
    name_by_handle, occurrence_counts = {}, Counter()
    for name, variable in zip(model.domains, proto.variables, strict=True):
        key = variable.name, tuple(variable.domain)
        name_by_handle[*key, occurrence_counts[key]] = name
        occurrence_counts[key] += 1
    engine = CpSatEngine(
        native_input.python, select_parameters(inherited, native_input.options, seed, question)
    )
    return native_input.build_candidate(model, engine, [name_by_handle[handle] for handle in handles])


def _iterate_translations(reduction_input: ReductionInput, spec: BuiltInSpec) -> Iterator[Candidate]:
    solver, case = spec.load(), reduction_input.case
    assert isinstance(solver, CpSat)
    is_count = case.question is Question.COUNT
    for translation, parameters in solver.iterate_models(case.solver_instance, is_count):
        model = convert_proto(convert_to_message(translation.model.proto), case.question is Question.OPTIMUM)
        settings = select_parameters(split_parameters(parameters), {}, reduction_input.seed, case.question)
        names = list(model.domains)
        indices = {names[integer.index]: index for index, integer in translation.integers.items()}
        yield Candidate(model, CpSatEngine("", settings), partial(_translate_solution, indices))


def _translate_solution(indices: Mapping[str, int], solution: Solution) -> Assignment:
    return {name: solution[index] for name, index in indices.items() if index < len(solution)}
