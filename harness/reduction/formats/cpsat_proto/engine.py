"""CP-SAT, and the script that gives it a proto."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from .....solvers.engine_support.cpsat_parameters import GAP_LIMITS, SEARCH_LIMITS, WORKER_PARAMETERS
from ....questions import Question
from ..script_engine import ScriptEngine
from ..term_model import TermModel

# The question sets the first. With a gap limit or fixed hints, CP-SAT would be right to miss a solution.
EXCLUDED_PARAMETERS = {
    *("enumerate_all_solutions", "catch_sigint_signal", "fix_variables_to_their_hinted_value"),
    *GAP_LIMITS,
    *SEARCH_LIMITS,
}
SCRIPT = '''\
from pathlib import Path

import ortools
from google.protobuf import text_format
from ortools.sat.python import cp_model

PARAMETERS = r"""
{parameters}
"""


def merge_text(text, message):
    if hasattr(message, "merge_text_format"):  # OR-Tools 9.15 and later
        assert message.merge_text_format(text)
    else:
        text_format.Merge(text, message)


class SolutionPrinter(cp_model.CpSolverSolutionCallback):
    count = 0

    def on_solution_callback(self):
        self.count += 1
        print("solution:", {{name: self.SolutionIntegerValue(index) for index, name in enumerate(names)}})


model, solver, printer = cp_model.CpModel(), cp_model.CpSolver(), SolutionPrinter()
merge_text(Path("model.pb.txt").read_text(), model.proto)
merge_text(PARAMETERS, solver.parameters)
names = [variable.name for variable in model.proto.variables]
print("version:", ortools.__version__, flush=True)
status = solver.solve(model, printer)
print("status:", solver.status_name(status), "with", printer.count, "solution(s)")
'''


@dataclass(frozen=True)
class CpSatEngine(ScriptEngine[TermModel]):
    tool = "ortools"
    completion_pattern = rb"(?m)^status: (OPTIMAL|INFEASIBLE) "

    def write_script(self, model: TermModel, question: Question) -> str:
        parameters = list(add_default_worker_count(self.settings, "num_workers: 1").values())
        if question is Question.COUNT:
            parameters.insert(0, "enumerate_all_solutions: true")
        return SCRIPT.format(parameters=indent("\n".join(parameters), "    "))


def add_default_worker_count(parameters: Mapping[str, str], text: str) -> Mapping[str, str]:
    """Add `text`, which selects one worker, unless `parameters` has a count. CP-SAT's own default is all cores."""
    if WORKER_PARAMETERS.isdisjoint(parameters):
        return {**parameters, "num_workers": text}
    return parameters


def select_parameters(
    inherited: Mapping[str, str] | None, options: Mapping[str, Any], seed: int | None, question: Question
) -> dict[str, str]:
    """Return the protobuf text of each parameter by name: `seed` over `options` over `inherited`.

    `inherited` has those of a script's call, or is None if no call is repeated.
    """
    parameters = dict(inherited or {})
    if not WORKER_PARAMETERS.isdisjoint(options):
        parameters = {name: text for name, text in parameters.items() if name not in WORKER_PARAMETERS}
    for name, value in options.items():
        is_enum = isinstance(value, str) and value.isidentifier() and value.isupper()
        parameters[name] = f"{name}: {value if is_enum else json.dumps(value)}"
    if seed is not None:
        parameters["random_seed"] = f"random_seed: {seed}"
    if inherited is not None and question is not Question.COUNT and WORKER_PARAMETERS.isdisjoint(parameters):
        parameters["num_workers"] = "num_workers: 0"  # CP-SAT's default, which the script's call has
    return {
        name: text
        for name, text in parameters.items()
        if name not in EXCLUDED_PARAMETERS and not name.startswith("log_")
    }
