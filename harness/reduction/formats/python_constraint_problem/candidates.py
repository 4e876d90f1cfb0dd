"""The Problem that python-constraint receives through `native`."""

import pickle
from collections.abc import Iterator
from typing import Any

lazy import constraint as library

from ....questions import Question
from ...engine import Candidate
from ...job import ReductionJob
from ...reduction_input import ReductionInput
from ..native_input import find_native_input, list_handles
lazy from .....problems.formats.scripts.external_capture import load_capture, run_exporter
lazy from .conversion import ProblemConverter
lazy from .engine import ProblemEngine


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    if (native_input := find_native_input(reduction_input, "python-constraint")) is None:
        return
    original, handles = native_input.original, list_handles(native_input.instance)
    if native_input.origin.source.python:  # `original` has the bytecode of that interpreter
        problem = load_capture(run_exporter(native_input.origin.source)).model
    elif original:
        problem = pickle.loads(original)
    else:
        return
    model = ProblemConverter(problem).convert_problem()
    if native_input.python and model.has_pickled_functions:
        return
    call, names = native_input.call, list(model.domains)
    is_call_repeated = call is None or call["question"] == native_input.question
    solver = _format_solver(native_input.options, problem.getSolver() if is_call_repeated else None)
    # Only the iterator can stop early, so it comes first.
    methods = [] if solver.startswith(("Recursive", "Parallel")) else ["getSolutionIter"]
    if not methods or (native_input.question is Question.COUNT and call and call["method"] == "getSolutions"):
        methods.append("getSolutions")
    for method in methods:
        engine = ProblemEngine(native_input.python, {"solver": solver} if solver else {}, method)
        yield native_input.build_candidate(model, engine, [names[position] for position, _, _ in handles])


def _format_solver(options: dict[str, Any], script_solver: Any) -> str:
    """Return the constructor call that `options` or else `script_solver` select, or "" for the default solver."""
    default_name = type(library.Problem().getSolver()).__name__
    if not options and type(script_solver).__name__.endswith("BacktrackingSolver"):
        options = {"solver": type(script_solver).__name__}
        if not getattr(script_solver, "_forwardcheck", True):
            options["forwardcheck"] = False
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items() if name != "solver")
    text = f"{options.get('solver', default_name)}({keywords})"
    return "" if text == f"{default_name}()" else text
