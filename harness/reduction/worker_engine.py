"""An engine that is a `Solver` in a worker: a built-in, a plugin, or a program of a format that is not edited."""

import json
import pickle
import platform
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any, Self

from ...problems import Solution
from ...problems.objective import evaluate_objective
from ...solvers.programs import Program
from ...solvers.programs.errors import describe_exit
from ...solvers.specs import SolverSpec
from ...solvers.specs.variants import BuiltInSpec, FileSpec, InstalledSpec
from ..cases.case import create_case
from ..isolation.errors import RunError
from ..pool.solver_handle import SolverHandle
from ..questions import Existence, Question
from ..results import FAILURE_STATUSES, Run, parse_answer
from .engine import EngineOutput, Reproduction, RunRequest
from .formats.instance_model import FILE_NAME, InstanceModel
from .job import CommandOutput, ReductionJob
from .program_inputs import make_paths_absolute

SCRIPT_NAME = "reproduce.py"
COMPLETION_LINE = "search complete"
_SCRIPT = """\
\"""Run the solver on {file_name} in this process, and print its answer.\"""

{imports}

spec = {spec}
instance = load_instance(Path(__file__).with_name({file_name!r}))
with tempfile.TemporaryDirectory() as directory, use_context(get_context()._replace(seed={seed})):
    solver = adapt_plugin(spec.load(Path(directory)))
{body}
"""
_IMPORTS = """\
import tempfile
from pathlib import Path

from crosscount.problems import load_instance
from crosscount.solvers.runtime.context import get_context, use_context
from crosscount.solvers.specs.factory import adapt_plugin"""
_SEARCH_FUNCTIONS = {Question.EXISTS: "find_one_solution", Question.OPTIMUM: "iterate_improving_solutions"}


@dataclass(frozen=True)
class WorkerEngine:
    spec: SolverSpec
    can_enumerate: bool
    seed: int | None = None

    @property
    def options(self) -> list[str]:
        return [_format_option(*option) for option in self._get_options().items()]

    def keep_options(self, indices: Sequence[int]) -> Self:
        options = list(self._get_options().items())
        return replace(self, spec=replace(self.spec, options=dict(options[index] for index in indices)))

    def describe_versions(self, job: ReductionJob) -> Sequence[str]:
        return [
            f"{self.spec.label} {job.start_solver(self.spec).info.version}".strip(),
            f"crosscount {metadata.version('crosscount')} on Python {platform.python_version()}",
        ]

    def solve_model(self, job: ReductionJob, model: InstanceModel, request: RunRequest) -> EngineOutput:
        handle, instance = job.start_solver(self.spec), model.instance
        if request.question is not Question.COUNT:
            case = replace(create_case(instance), question=request.question)
            return _convert_search(model, handle.solve_case(case, request.timeout, self.seed))
        if request.solution_limit and self.can_enumerate:
            return _enumerate_solutions(handle, model, request)
        run = handle.count_instance(instance, request.timeout)
        return EngineOutput(is_complete=run.count is not None, count=run.count, crash=_get_crash(run))

    def build_reproduction(self, model: InstanceModel, request: RunRequest) -> Reproduction:
        imports, files = [_IMPORTS], {}
        if isinstance(self.spec, BuiltInSpec | InstalledSpec | FileSpec):
            name = (
                str(self.spec.path) if isinstance(self.spec, FileSpec) else self.spec.label.partition(":")[0]
            )
            label = f"{name}:{','.join(self.options)}" if self.options else name
            imports.append("from crosscount.solvers.specs import parse_solver_spec")
            spec = f"parse_solver_spec({label!r})"
        elif isinstance(self.spec, Program):
            command = shlex.join(map(make_paths_absolute, shlex.split(self.spec.command_text)))
            imports.append("from crosscount.harness import Program")
            spec = f"Program({command!r}, {self.spec.pattern!r})"
        else:
            imports.insert(0, "import pickle")
            files["solver.pickle"] = pickle.dumps(self.spec.to_portable())
            spec = "pickle.loads(Path(__file__).with_name('solver.pickle').read_bytes())"
        if request.question is Question.COUNT and not (request.solution_limit and self.can_enumerate):
            body = ["print('count:', int(solver.count(instance)))"]
        else:
            solutions = "solver.solutions(instance)"
            if function := _SEARCH_FUNCTIONS.get(request.question):
                imports.append(f"from crosscount.solvers.optimisation import {function}")
                solutions = f"{function}(solver, instance)"
            body = [
                f"for solution in {solutions}:",
                "    print('solution:', *solution)",
                f"print({COMPLETION_LINE!r})",
            ]
        script = _SCRIPT.format(
            file_name=FILE_NAME,
            imports="\n".join(imports),
            spec=spec,
            seed=self.seed,
            body="\n".join(f"    {line}" for line in body),
        )
        return Reproduction([sys.executable, SCRIPT_NAME], {SCRIPT_NAME: script.encode(), **files})

    def parse_reproduction(
        self, model: InstanceModel, request: RunRequest, output: CommandOutput
    ) -> EngineOutput:
        if output.exit_code:
            return EngineOutput(crash=f"the script {describe_exit(output.exit_code)}\n{output.stderr}")
        lines = output.stdout.decode(errors="replace").splitlines()
        if counts := [line.removeprefix("count: ") for line in lines if line.startswith("count: ")]:
            return EngineOutput(is_complete=True, count=parse_answer(counts[-1]))
        solutions = [_parse_solution(line) for line in lines if line.startswith("solution:")]
        is_complete = COMPLETION_LINE in lines and not (request.question is Question.EXISTS and solutions)
        return _build_output(model, solutions, is_complete)

    def _get_options(self) -> Mapping[str, Any]:
        return self.spec.options if isinstance(self.spec, BuiltInSpec | InstalledSpec | FileSpec) else {}


def _format_option(key: str, value: object) -> str:
    return f"{key}={json.dumps(value)}"


def _parse_solution(line: str) -> Solution | str:
    try:
        return tuple(int({"True": 1, "False": 0}.get(word, word)) for word in line.split()[1:])
    except ValueError:
        return line


def _get_crash(run: Run) -> str:
    return run.detail or run.status if run.status in FAILURE_STATUSES else ""


def _enumerate_solutions(handle: SolverHandle, model: InstanceModel, request: RunRequest) -> EngineOutput:
    try:
        solutions = handle.enumerate_solutions(model.instance, request.solution_limit, request.timeout)
    except RunError as error:
        return EngineOutput(crash=_get_crash(error.to_run()))
    return _build_output(model, solutions, len(solutions) < request.solution_limit)


def _convert_search(model: InstanceModel, run: Run) -> EngineOutput:
    if crash := _get_crash(run):
        return EngineOutput(crash=crash)
    solutions: list[Solution | str] = [] if run.solution is None else [run.solution]
    if (witness := run.counterexample) is not None:
        solutions.insert(0, witness.explanation if witness.solution is None else witness.solution)
    return _build_output(model, solutions, run.answer not in (None, Existence.SATISFIABLE))


def _build_output(
    model: InstanceModel, solutions: Sequence[Solution | str], is_complete: bool
) -> EngineOutput:
    instance = model.instance
    vectors = [solution for solution in solutions if not isinstance(solution, str)]
    if len(vectors) < len(solutions) or any(
        len(vector) not in (instance.counted, len(instance.domains)) for vector in vectors
    ):
        return EngineOutput(crash="the solver yields a solution that is not one integer for each variable")
    has_value = instance.objective is not None and vectors and len(vectors[-1]) == len(instance.domains)
    return EngineOutput(
        [dict(zip(model.names, vector, strict=False)) for vector in vectors],
        is_complete,
        objective=evaluate_objective(instance, vectors[-1]) if has_value else None,
    )
