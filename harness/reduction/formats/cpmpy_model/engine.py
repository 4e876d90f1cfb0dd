"""A back end of CPMpy, and the script that gives it a model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .....solvers.engine_support.libraries.cpmpy_backends import BACKENDS, Backend
from ....questions import Question
from ...engine import EngineOutput, RunRequest
from ...job import CommandOutput
from ..cpsat_proto.engine import add_default_worker_count, select_parameters
from ..script_engine import ScriptEngine, ServerKey
from ..term_model import TermModel

SCRIPT = """\
import cpmpy as cp

from model import {imports}


def print_solution():
    print("solution:", {{variable.name: int(variable.value()) for variable in variables}})


print("version:", cp.__version__, flush=True)
solver = cp.SolverLookup.get({constructor_arguments})
{search}
print("status:", solver.status().exitstatus.name)
"""
UNSUPPORTED_ERROR = re.compile(r"(?m)^(cpmpy\.exceptions\.NotSupportedError|NotImplementedError)\b")


@dataclass(frozen=True)
class CpmpyEngine(ScriptEngine[TermModel]):
    tool = "cpmpy"
    completion_pattern = rb"(?m)^status: (OPTIMAL|UNSATISFIABLE)$"

    backend: str
    constructor_names: frozenset[str] = frozenset()
    """Those of `settings` that are keywords of the solver's constructor. The others are keywords of `solve`."""
    required_keywords: tuple[str, ...] = ()
    """Keywords of `solve` without which the back end would be right to stop early."""

    @property
    def server_key(self) -> ServerKey:
        return self.interpreter, self.tool, {"solver": self.backend}

    def write_script(self, model: TermModel, question: Question) -> str:
        settings = self.settings
        if self.backend == "ortools":
            settings = add_default_worker_count(settings, "num_workers=1")
        constructor_keywords = [text for name, text in settings.items() if name in self.constructor_names]
        keywords = [text for name, text in settings.items() if name not in self.constructor_names]
        keywords += self.required_keywords
        imports, lines = ["model", "variables"], []
        if model.written_annotations:
            imports.insert(0, "hints")
            lines.append("solver.solution_hint(*map(list, zip(*hints)))")
        if question is Question.COUNT:
            lines.append(
                f'print("count:", solver.solveAll({", ".join(["display=print_solution", *keywords])}))'
            )
        else:
            lines += [f"if solver.solve({', '.join(keywords)}):", "    print_solution()"]
        return SCRIPT.format(
            imports=", ".join(imports),
            constructor_arguments=", ".join([repr(self.backend), "model", *constructor_keywords]),
            search="\n".join(lines),
        )

    def parse_reproduction(
        self, model: TermModel, request: RunRequest, output: CommandOutput
    ) -> EngineOutput:
        if output.exit_code and UNSUPPORTED_ERROR.search(output.stderr):
            return EngineOutput()
        return super().parse_reproduction(model, request, output)


def create_engine(
    python: str,
    backend: str,
    options: Mapping[str, Any],
    call: Mapping[str, Any] | None,
    seed: int | None,
    question: Question,
    required_options: Mapping[str, Any] = {},
) -> CpmpyEngine:
    """Create the engine with `seed` over `options` over the keywords of `call`, the script's call that it repeats."""
    options = {name: options[name] for name in options if name not in ("time_limit", "solution_limit")}
    if backend == "ortools":
        parameters = select_parameters(call and call["cpsat_parameters"], options, seed, question)
        settings = {name: _format_parameter(text) for name, text in parameters.items() if "\n" not in text}
        return CpmpyEngine(python, settings, backend)
    traits = BACKENDS.get(backend.partition(":")[0], Backend())
    if seed is not None and traits.seed_keyword is not None:
        options[traits.seed_keyword] = seed
    constructor_keywords, keywords = traits.split_options(options)
    if call is not None:
        constructor_keywords = call["constructor_keywords"] | constructor_keywords
        keywords = call["keywords"] | keywords
    values = constructor_keywords | keywords
    settings = {name: _format_keyword(name, value) for name, value in values.items() if name != "time_limit"}
    required_keywords = tuple(settings.pop(name) for name in required_options)
    return CpmpyEngine(python, settings, backend, frozenset(constructor_keywords), required_keywords)


def _format_keyword(name: str, value: Any) -> str:
    return f"{name}={value!r}" if name.isidentifier() else f"**{ {name: value}!r}"


def _format_parameter(text: str) -> str:
    """Convert the protobuf text of a scalar CP-SAT parameter to a keyword argument."""
    name, _, value = text.partition(": ")
    if value in ("true", "false"):
        return f"{name}={value.title()}"
    if value.isidentifier() and value.isupper():
        return f"{name}=solver.ort_solver.parameters.{value}"
    return f"{name}={value}"
