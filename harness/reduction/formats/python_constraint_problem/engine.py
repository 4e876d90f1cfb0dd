"""python-constraint, and the script that gives it a Problem."""

import ast
from dataclasses import dataclass

from ....questions import Question
from ...model import Assignment
from ..script_engine import ScriptEngine
from .model import ProblemModel

SCRIPT = """\
from importlib import metadata

import constraint

from model import problem

print("version:", metadata.version("python-constraint2" if hasattr(constraint, "parser") else "python-constraint"))
{search}
"""
ENUMERATION = """\
count = 0
for count, solution in enumerate(problem.{method}(), 1):
    print("solution:", solution)
print("count:", count)"""
SEARCH = """\
solution = problem.getSolution()
print("solution:", solution)"""


@dataclass(frozen=True)
class ProblemEngine(ScriptEngine[ProblemModel]):
    tool = "python-constraint"
    completion_pattern = rb"(?m)^(count: |solution: None$)"

    method: str = "getSolutionIter"
    """The method of a Problem that enumerates. A solver may implement each with other code."""

    def write_script(self, model: ProblemModel, question: Question) -> str:
        lines = [f"problem.setSolver(constraint.{solver})" for solver in self.settings.values()]
        lines.append(ENUMERATION.format(method=self.method) if question is Question.COUNT else SEARCH)
        return SCRIPT.format(search="\n".join(lines))

    def decode_solution(self, model: ProblemModel, text: str) -> Assignment:
        values = ast.literal_eval(text)
        return {name: model.codes[values[model.keys[name]]] for name in model.domains}
