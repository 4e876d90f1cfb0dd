"""Describe a script's call of OR-Tools or CPMpy as a `SolveCall`."""

from __future__ import annotations

import re
from typing import Any

from .records import SolveCall

# CPMpy keywords that only produce output.
OUTPUT_KEYWORDS = ("display", "solution_callback", "call_from_model", "proof")


def record_ortools_call(solver: Any, model: Any) -> SolveCall:
    """Describe a solve of the CpSolver `solver`. Add its fixed hints to `model`."""
    parameters = solver.parameters
    proto = model.proto if hasattr(model, "proto") else model.Proto()
    if parameters.fix_variables_to_their_hinted_value:
        _add_hint_constraints(proto)
    has_objective = _has_field(proto, "objective") or _has_field(proto, "floating_point_objective")
    cpsat_parameters = split_parameters(parameters)
    question = _classify_call(has_objective, parameters.enumerate_all_solutions, cpsat_parameters)
    return SolveCall(question, cpsat_parameters=cpsat_parameters)


def record_cpmpy_call(
    library: Any, solver: Any, model: Any, enumerates: bool, keywords: dict[str, Any]
) -> SolveCall:
    """Describe a solve of `solver`, a Model or a solver object. Add its assumptions and fixed hints to `model`."""
    constructor_keywords = dict(getattr(solver, "_constructor_arguments", {}))
    constructor_keywords.pop("cpm_model", None)
    subsolver = constructor_keywords.pop("subsolver", None)
    backend = keywords.pop("solver", None) if solver is model else type(solver)
    if isinstance(backend, type):
        names = {solver_class: name for name, solver_class in library.SolverLookup.base_solvers()}
        backend = next((names[base] for base in backend.__mro__ if base in names), backend.__name__)
        if subsolver:
            backend += f":{subsolver.removeprefix(f'{backend}:')}"
    call = SolveCall("", backend="" if backend in (None, "ortools") else str(backend))
    if hasattr(solver, "ort_solver"):
        call.cpsat_parameters = split_parameters(solver.ort_solver.parameters)
    assumptions = keywords.pop("assumptions", None)
    for source, target in ((keywords, call.keywords), (constructor_keywords, call.constructor_keywords)):
        for name, value in source.items():
            value = value.item() if type(value).__module__ == "numpy" and value.ndim == 0 else value
            if value is None or name in OUTPUT_KEYWORDS:
                continue
            is_cpsat_parameter = not call.backend and name not in ("time_limit", "solution_limit")
            if is_cpsat_parameter and isinstance(value, int | float):
                call.cpsat_parameters[name] = f"{name}: {value}".lower()
            elif is_cpsat_parameter and hasattr(value, "name"):  # an enum
                call.cpsat_parameters[name] = f"{name}: {value.name}"
            elif _is_plain_data(value) and name != "solution_limit":
                target[name] = value
            else:
                call.omitted_keywords.append(name)
    hints = getattr(solver, "_hints", [])
    call.hints = {variable.name: value for variable, value in hints}
    if call.cpsat_parameters.get("fix_variables_to_their_hinted_value", "").endswith(("true", "1")):
        model.constraints.extend(variable == value for variable, value in hints)
    if assumptions is not None:
        assumptions = library.expressions.utils.flatlist(list(assumptions))
        model.constraints.extend(assumptions)
        call.assumption_count = len(assumptions)
    enumerates |= call.cpsat_parameters.get("enumerate_all_solutions", "").endswith(("true", "1"))
    call.question = _classify_call(model.objective_ is not None, enumerates, call.cpsat_parameters)
    return call


def split_parameters(parameters: Any) -> dict[str, str]:
    """Return the protobuf text of each explicit field of the SatParameters `parameters`, by name."""
    texts: dict[str, str] = {}
    for match in re.finditer(r"^(\w+)(?::.*| \{[\s\S]*?^\})", str(parameters), re.MULTILINE):
        texts[match[1]] = f"{texts.get(match[1], '')}\n{match[0]}".strip()
    return texts


def _classify_call(has_objective: bool, enumerates: bool, cpsat_parameters: dict[str, str]) -> str:
    """Return the question that a call answers, or "" if it stops before the search."""
    enabled = {name for name, text in cpsat_parameters.items() if text == f"{name}: true"}
    if enabled & {"stop_after_presolve", "stop_after_root_propagation"}:
        return ""
    if "stop_after_first_solution" in enabled:
        return "exists"
    if has_objective:
        return "optimum"
    return "count" if enumerates else "exists"


def _has_field(message: Any, name: str) -> bool:
    return message.HasField(name) if hasattr(message, "HasField") else getattr(message, f"has_{name}")()


def _add_hint_constraints(proto: Any) -> None:
    """Add an equality for each hint of the CpModelProto `proto`."""
    if _has_field(proto, "solution_hint"):
        for reference, value in zip(proto.solution_hint.vars, proto.solution_hint.values, strict=True):
            linear = proto.constraints.add().linear
            linear.vars.append(max(reference, ~reference))
            linear.coeffs.append(1 if reference >= 0 else -1)
            linear.domain.extend([value, value])


def _is_plain_data(value: Any) -> bool:
    if type(value) is dict:
        return _is_plain_data(list(value.items()))
    if type(value) in (list, tuple):
        return all(map(_is_plain_data, value))
    return type(value) in (bool, int, float, str, type(None))
