"""A program that reads MiniZinc or JSON. The edits apply to the instance, and the program gets its translation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from ....problems.lowering import TooLarge
from ....solvers.programs.file_solver import FileSolver, select_count
from ...questions import Question
from ..engine import Candidate, EngineOutput, RunRequest
from ..job import ReductionJob
from ..model import NamedInstance
from ..program_inputs import load_program
from ..reduction_input import ReductionInput
from .instance_model import InstanceModel

_SOLUTION_END_PATTERNS = {"mzn": rb"-{10}\s*$", "json": rb"\s*\["}


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    for format_name in _SOLUTION_END_PATTERNS:
        if (program := load_program(reduction_input, job, format_name)) is None:
            continue
        solver, engine = program
        original = InstanceModel.from_instance(reduction_input.case.solver_instance)
        model = TranslatedModel(original.instance.replace_unvalidated(names=()), original.names, solver)
        with suppress(TooLarge):
            if all(model.instance.domains) and model.serialize():
                yield Candidate(model, engine)


@dataclass(frozen=True)
class TranslatedModel(InstanceModel):
    solver: FileSolver = field(repr=False)

    @property
    def solution_end_pattern(self) -> bytes:
        return _SOLUTION_END_PATTERNS[self.solver.exchange_format.name]

    def serialize(self) -> Mapping[str, bytes]:
        return {f"model{self.solver.exchange_format.suffix}": self._content}

    def read_instance(self) -> NamedInstance:
        return NamedInstance(self.instance, self.names, may_repeat=self.instance.helpers > 0)

    def parse_output(self, stdout: bytes, arguments: Sequence[str], request: RunRequest) -> EngineOutput:
        _, parser, decoder = self.solver.build_input(self.instance)
        vectors = [
            next(decoder.iterate_solutions(text))
            for text in parser.iterate_solution_texts(stdout.splitlines())
        ]
        if parser.has_error:
            return EngineOutput(crash="the program reports an error")
        solutions = [dict(zip(self.names, vector[: len(self.names)], strict=True)) for vector in vectors]
        if request.question is not Question.COUNT:
            is_claim = self.has_objective or not (solutions or parser.total)
            return EngineOutput(solutions, parser.is_complete and is_claim)
        count = select_count(parser, len(solutions))
        if count == len(solutions) and request.solution_limit:
            return EngineOutput(solutions, parser.is_complete)
        is_comparable = parser.is_complete and not (self.instance.helpers and count)
        return EngineOutput(
            solutions[: request.solution_limit], is_comparable, count if is_comparable else None
        )

    @cached_property
    def _content(self) -> bytes:
        return self.solver.build_input(self.instance).text.encode()
