"""The models that a back end of CPMpy receives: the user's through `native`, or that of the solver `cpmpy`."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any
lazy from importlib.util import find_spec

from .....problems import InputError
from .....problems.lowering import TooLarge
from .....solvers import Unavailable
from .....solvers.specs.variants import BuiltInSpec
from ....questions import Question
from ...engine import Candidate
from ...job import ReductionJob
from ...model import attach_variable_names
from ...reduction_input import ReductionInput
from ..native_input import NativeInput, build_assignment, find_native_input, list_handles
lazy from .....solvers.adapters.cpmpy import CPMpy
lazy from .engine import create_engine
lazy from .model import convert_model


def iterate_candidates(reduction_input: ReductionInput, job: ReductionJob) -> Iterator[Candidate]:
    spec = reduction_input.spec
    if native_input := find_native_input(reduction_input, "cpmpy"):
        yield _build_native_candidate(native_input, reduction_input.seed)
    # With `python=`, this environment may lack the CPMpy that reads each candidate.
    elif isinstance(spec, BuiltInSpec) and spec.name == "cpmpy" and find_spec("cpmpy"):
        with suppress(TooLarge):
            if all(reduction_input.case.instance.domains):
                yield _build_translation(reduction_input, spec)


def _build_native_candidate(native_input: NativeInput, seed: int | None) -> Candidate:
    original, handles = native_input.original, list_handles(native_input.instance)
    options, call, question = dict(native_input.options), native_input.call, native_input.question
    script_backend = native_input.origin.backend or "ortools"
    backend = str(options.pop("solver", script_backend))
    if backend == "rc2" and question is not Question.OPTIMUM:
        backend = "pysat"
    if call and (call["question"], script_backend) != (question, backend):
        call = None
    hints = call["hints"] if call else {}
    instance_names = attach_variable_names(native_input.instance).variable_names
    labels = {name: label for (name, _, _), label in zip(handles, instance_names, strict=True)}
    original_model, variables = pickle.loads(original)
    model, names = convert_model(original_model, variables, question is Question.OPTIMUM, hints, labels)
    engine = create_engine(native_input.python, backend, options, call, seed, question)
    return native_input.build_candidate(model, engine, [names[name] for name in labels])


def _build_translation(reduction_input: ReductionInput, spec: BuiltInSpec) -> Candidate:
    try:
        solver, case = spec.load(), reduction_input.case
    except Unavailable as error:
        raise InputError(f"{spec.label} is unavailable: {error}") from None
    assert isinstance(solver, CPMpy)
    namespace: dict[str, Any] = {}
    for statement in solver.format_script(case.solver_instance).splitlines():
        exec(statement, namespace)
    auxiliaries = (value for name, value in namespace.items() if name.startswith("y"))
    variables = [*namespace["x"], *auxiliaries]
    model, names = convert_model(namespace["model"], variables, case.question is Question.OPTIMUM, {})
    required_options = {name: value for name, value in solver.options.items() if name not in spec.options}
    engine = create_engine(
        solver.python,
        solver.backend,
        solver.options,
        None,
        reduction_input.seed,
        case.question,
        required_options,
    )
    return Candidate(model, engine, partial(build_assignment, list(names.values())))
