"""The FlatZinc that an engine receives: from `native`, from the solver `minizinc`, or as a program."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .....problems import InputError, Instance, Solution
from .....problems.file_io import read_model_text
from .....problems.minizinc_driver import build_input_arguments
from .....problems.provenance import Source
from .....solvers.specs import SolverSpec
from .....solvers.specs.variants import BuiltInSpec, NativeSpec
from ....events import Note
from ....isolation.errors import RunError
from ....isolation.rpc_server import Service
from ....questions import Question
from ....results import Status
from ...command_engine import MODEL_PLACEHOLDER, CommandEngine
from ...engine import Candidate
from ...job import ReductionJob
from ...model import Assignment
from ...program_inputs import create_command_engine, iterate_program_inputs, read_original_text
from ...reduction_input import ReductionInput, get_reader_name
lazy from .....solvers.adapters import minizinc as adapter
lazy from .....solvers.native.minizinc import OUTPUT_PREFIX, MiniZinc
lazy from .model import FlatZincModel

TOOL = "minizinc"
_STANDARD_PREDICATE = re.compile(r"(?:array|bool|int|set|float)_|bool2int|int2float")
_REJECTION = (
    r"not found|unknown|undefined|unsupported|not supported|no enum constant|no function or predicate"
)
_INCOMPLETE_SEARCH = re.compile(r"restart_|relax_and_reconstruct")


class FlatInput(NamedTuple):
    text: str
    command: Sequence[str]
    versions: Sequence[str]


class FlatteningService(Service):
    def flatten_model(self, spec: SolverSpec, model: Source | Instance, seed: int | None) -> FlatInput:
        """Flatten a file as MiniZinc itself does, or an instance as the solver `spec` does."""
        try:
            solver = spec.load(self.temporary_directory)
        except InputError as error:
            raise RunError(Status.UNAVAILABLE, str(error)) from None
        assert isinstance(solver, MiniZinc | adapter.MiniZinc)
        engine = solver.engine
        if isinstance(model, Instance):
            text = solver.build_flatzinc(model)
        elif model.path is not None and get_reader_name(model.path) == "flatzinc":
            text = read_model_text(model.path)
        else:
            path = self.temporary_directory / "flat.fzn"
            arguments = build_input_arguments(model, self.temporary_directory)
            engine.library.compile_model("--output-mode", "dzn", "--no-output-ozn", "--fzn", path, *arguments)
            text = path.read_text(encoding="utf-8")
        command = [*engine.build_command(is_flat=True, seed=seed), MODEL_PLACEHOLDER]
        return FlatInput(text, command, [engine.version, engine.driver.read_version()])


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    for text, engine, array_name in _iterate_inputs(reduction_input, job):
        model = _prepare_model(FlatZincModel.from_text(text), reduction_input)
        translate_solution = partial(_translate_solution, model, reduction_input, array_name)
        yield Candidate(model, _ignore_rejections(engine, model), translate_solution)


def _iterate_inputs(
    reduction_input: ReductionInput, job: ReductionJob
) -> Iterator[tuple[str, CommandEngine, str]]:
    """Yield each text with its engine, and with the name of the array that has all the case's variables, if any."""
    spec, source = reduction_input.spec, reduction_input.source
    if isinstance(spec, NativeSpec):
        spec = replace(spec, tool=TOOL, backend="", python="")
        if source is not None and not source.on and get_reader_name(source.path) in ("minizinc", "flatzinc"):
            yield from _flatten_model(reduction_input, job, spec, source, "")
        case = reduction_input.find_case()
        if case is not None and case.instance.origin is not None and case.instance.origin.tool == TOOL:
            yield from _flatten_model(reduction_input, job, spec, case.solver_instance, "")
    elif isinstance(spec, BuiltInSpec) and spec.name == "minizinc":
        yield from _flatten_model(reduction_input, job, spec, reduction_input.case.solver_instance, "x")
    else:
        for text, engine in iterate_program_inputs(reduction_input, job, "fzn"):
            yield text, engine, "" if text == read_original_text(reduction_input, "fzn") else "x"


def _flatten_model(
    reduction_input: ReductionInput,
    job: ReductionJob,
    spec: SolverSpec,
    model: Source | Instance,
    array_name: str,
) -> Iterator[tuple[str, CommandEngine, str]]:
    if isinstance(model, Instance) and not all(model.domains):
        return
    method, timeout = FlatteningService.flatten_model, job.settings.limits.startup_seconds
    try:
        flat = job.call_service(FlatteningService, method, spec, model, reduction_input.seed, timeout=timeout)
    except RunError as error:
        if error.status is Status.UNAVAILABLE:
            raise InputError(f"{spec.label} is unavailable: {error.reason}") from None
        reason = error.reason.strip().rpartition("\n")[2] or error.status
        job.settings.on_event(Note(f"Cannot flatten the model for {spec.label}: {reason}"))
        return
    yield flat.text, create_command_engine(flat.command, flat.versions), array_name


def _prepare_model(model: FlatZincModel, reduction_input: ReductionInput) -> FlatZincModel:
    """Return `model` as the question needs it: with its objective value in the output, or with no objective."""
    question = reduction_input.select_question(model.has_objective)
    if question is Question.OPTIMUM:
        return model.add_outputs([model.objective_name])
    if question is Question.COUNT and any(map(_INCOMPLETE_SEARCH.search, model.search)):
        model = replace(model, search=())
    return replace(model, goal="satisfy")


def _ignore_rejections(engine: CommandEngine, model: FlatZincModel) -> CommandEngine:
    """Return `engine` so that it is no crash if it lacks a predicate outside the FlatZinc standard."""
    names = {item.predicate for item in model.constraints if not _STANDARD_PREDICATE.match(item.predicate)}
    if not names:
        return engine
    return replace(
        engine, rejection_pattern=f"(?im)^(?=.*(?:{_REJECTION})).*(?:{'|'.join(map(re.escape, names))})"
    )


def _translate_solution(
    model: FlatZincModel, reduction_input: ReductionInput, array_name: str, solution: Solution
) -> Assignment:
    """Return the values of the output variables of `model` that `solution`, of the case, determines."""
    arrays = [(array_name, solution)]
    start = 0
    for index, name in enumerate(reduction_input.case.instance.names):
        values, start = solution[start : start + name.size], start + name.size
        arrays.append((f"{OUTPUT_PREFIX}{index}", values))
        if not (array_name or name.is_set or "<>" in dict(name.labels).values()):  # those two are encoded
            arrays.append((name.name, values))
    assignment, domains = {}, model.list_domains()
    for name, values in arrays:
        if (item := model.declarations.get(name)) is not None:
            pairs = zip(item.elements or [name], values, strict=False)
            assignment.update((element, value) for element, value in pairs if element in domains)
    return assignment
