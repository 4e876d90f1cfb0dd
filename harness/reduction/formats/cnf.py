"""DIMACS CNF as a reducible model. A variable's key is its number in the first file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, Self

from ....problems import Instance
from ....problems.arrays import Name
from ....problems.clauses import split_clauses
from ....problems.domains import Domain
from ....problems.formats.dimacs.parser import DimacsFile
from ....problems.instance import CUSTOM
from ....problems.nodes import IsTrue, Linear, Or, Xor
from ....solvers.engine_support.parsers.dimacs import DimacsParser
from ...questions import Question
from ..engine import Candidate, EngineOutput, RunRequest
from ..job import ReductionJob
from ..model import Assignment, NamedInstance
from ..program_inputs import iterate_program_inputs
from ..reduction_input import ReductionInput


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    for text, engine in iterate_program_inputs(reduction_input, job, "cnf"):
        path = job.temporary_directory / "model.cnf"
        path.write_text(text, encoding="utf-8")
        yield Candidate(CnfModel.from_file(path), engine)


class Clause(NamedTuple):
    literals: tuple[int, ...]
    is_xor: bool = False


@dataclass(frozen=True)
class CnfModel:
    variables: tuple[int, ...]
    """The file numbers them from 1, in this order."""
    clauses: tuple[Clause, ...]
    hidden: frozenset[int] = frozenset()
    """The variables that a projected count excludes."""
    solution_end_pattern = rb"v.*\s0\s*$"
    has_objective = False

    @classmethod
    def from_file(cls, path: Path) -> Self:
        file = DimacsFile(path)
        variables = tuple(range(1, file.variable_count + 1))
        clauses = (
            Clause(tuple(clause), index in file.xor_indices)
            for index, clause in enumerate(split_clauses(file.literals))
        )
        return cls(variables, tuple(clauses), frozenset(variables) - file.parse_projection())

    def list_scopes(self) -> list[list[str]]:
        return [[str(abs(literal)) for literal in clause.literals] for clause in self.clauses]

    def list_domains(self) -> Mapping[str, Domain | None]:
        return {str(variable): self._units.get(variable, (0, 1)) for variable in self.variables}

    def keep_constraints(self, indices: Sequence[int]) -> Self:
        return replace(self, clauses=tuple(self.clauses[index] for index in indices))

    def restrict_domains(self, domains: Mapping[str, Domain]) -> Self:
        """Substitute the values. A unit clause for each would make the formula larger."""
        return self._substitute_values(
            {int(name): domain[0] for name, domain in domains.items() if len(domain) == 1}
        )

    def remove_variables(self, names: Collection[str]) -> Self:
        return self._substitute_values({int(name): self._units.get(int(name), (0,))[0] for name in names})

    def iterate_simplifications(self) -> Iterator[Self]:
        if hidden := self.hidden.intersection(self.variables):
            yield replace(self, hidden=frozenset())
            yield from (replace(self, hidden=hidden - {variable}) for variable in sorted(hidden))
        for index, (literals, is_xor) in enumerate(self.clauses):
            if len(literals) > 1:
                for position in range(len(literals)):
                    clause = Clause((*literals[:position], *literals[position + 1 :]), is_xor)
                    yield replace(self, clauses=(*self.clauses[:index], clause, *self.clauses[index + 1 :]))

    def serialize(self) -> Mapping[str, bytes]:
        return {"model.cnf": self._content}

    def read_instance(self) -> NamedInstance:
        order = sorted(self.variables, key=self.hidden.__contains__)
        literals = {}
        for index, variable in enumerate(order):
            expression = Linear.create_unvalidated(((index, 1),))
            literals[variable], literals[-variable] = IsTrue(expression), IsTrue(1 - expression)
        instance = Instance(
            CUSTOM,
            len(order),
            ((0, 1),) * len(order),
            tuple(
                (Xor if is_xor else Or)([literals[item] for item in items]) for items, is_xor in self.clauses
            ),
            len(order) - len(self._counted),
            tuple(Name(f"x{self._numbers[variable]}") for variable in order),
        )
        return NamedInstance(instance, list(map(str, order)), may_repeat=instance.helpers > 0)

    def parse_output(self, stdout: bytes, arguments: Sequence[str], request: RunRequest) -> EngineOutput:
        parser = DimacsParser()
        partial_solutions = [
            self._parse_assignment(text) for text in parser.iterate_solution_texts(stdout.splitlines())
        ]
        is_projected = len(self._counted) < len(self.variables)
        listed_count = sum(2 ** (len(self.variables) - len(solution)) for solution in partial_solutions)
        is_listed = parser.total is None or (
            parser.is_total_of_lines and parser.total == len(partial_solutions)
        )
        # A partial assignment stands for all its completions.
        completions = (
            completion for solution in partial_solutions for completion in self._iterate_completions(solution)
        )
        solutions = list(islice(completions, max(request.solution_limit, len(partial_solutions))))
        if request.question is not Question.COUNT:
            is_unsatisfiable = parser.is_complete and not (solutions or parser.total or parser.is_satisfiable)
            return EngineOutput(solutions[:1], is_unsatisfiable)
        if is_listed and request.solution_limit and listed_count == len(solutions):
            return EngineOutput(solutions, parser.is_complete)
        count = listed_count if is_listed else parser.total
        is_comparable = parser.is_complete and (parser.is_projected or not is_projected or not count)
        return EngineOutput(
            solutions[: request.solution_limit], is_comparable, count if is_comparable else None
        )

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """By literal, that of the file."""
        return {
            sign * variable: sign * number
            for number, variable in enumerate(self.variables, 1)
            for sign in (1, -1)
        }

    @cached_property
    def _counted(self) -> list[int]:
        return [variable for variable in self.variables if variable not in self.hidden]

    @cached_property
    def _units(self) -> dict[int, Domain]:
        units = (literals[0] for literals, _ in self.clauses if len(literals) == 1)
        return {abs(literal): (int(literal > 0),) for literal in units}

    @cached_property
    def _content(self) -> bytes:
        def format_literals(literals: Sequence[int]) -> str:
            return " ".join([*(str(self._numbers[literal]) for literal in literals), "0"])

        lines = [f"p cnf {len(self.variables)} {len(self.clauses)}"]
        if len(self._counted) < len(self.variables):
            lines = ["c t pmc", *lines, f"c p show {format_literals(self._counted)}"]
        lines += (("x" if is_xor else "") + format_literals(literals) for literals, is_xor in self.clauses)
        return "\n".join([*lines, ""]).encode()

    def _substitute_values(self, values: Mapping[int, int]) -> Self:
        true_literals = {variable if value else -variable for variable, value in values.items()}
        clauses = []
        for literals, is_xor in self.clauses:
            remaining = [literal for literal in literals if abs(literal) not in values]
            true_count = sum(literal in true_literals for literal in literals)
            is_satisfied = true_count % 2 == 1 and not remaining if is_xor else true_count > 0
            if is_xor and true_count % 2 and remaining:
                remaining[0] = -remaining[0]
            if not is_satisfied:
                clauses.append(Clause(tuple(remaining), is_xor and bool(remaining)))
        variables = tuple(variable for variable in self.variables if variable not in values)
        return replace(self, variables=variables, clauses=tuple(clauses))

    def _parse_assignment(self, text: str) -> dict[str, int]:
        literals = [literal for literal in map(int, text.split()) if 0 < abs(literal) <= len(self.variables)]
        return {str(self.variables[abs(literal) - 1]): int(literal > 0) for literal in literals}

    def _iterate_completions(self, assignment: dict[str, int]) -> Iterator[Assignment]:
        omitted = [name for name in map(str, self.variables) if name not in assignment]
        for values in product((0, 1), repeat=len(omitted)):
            yield assignment | dict(zip(omitted, values, strict=True))
