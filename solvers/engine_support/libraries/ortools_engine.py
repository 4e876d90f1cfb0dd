"""Run any release of OR-Tools on its original model."""

from __future__ import annotations

import json
from collections import defaultdict
from importlib import import_module
from itertools import chain
from typing import Any

from ..cpsat_parameters import WORKER_PARAMETERS, find_reached_limit
from .engine import Engine, EngineLimit, InvalidOption, Search, Variables, require_match


class RejectedParameters(Exception):
    """The engine rejects a combination of parameters before it searches."""


class OrTools(Engine):
    is_portable = True
    unsupported_errors = (RejectedParameters,)

    def __init__(self, **parameters: Any) -> None:
        self.library: Any = import_module("ortools.sat.python.cp_model")
        self.version = import_module("ortools").__version__
        self.description = f"ortools {self.version}"
        self.options, self.is_seeded = {}, "random_seed" not in parameters
        for name, value in parameters.items():
            is_enum = isinstance(value, str) and value.isidentifier() and value.isupper()
            self.options[name] = f"{name}: {value if is_enum else json.dumps(value)}"
            if not _try_merge_text(self.options[name], self.library.CpSolver().parameters):
                raise InvalidOption(f"CP-SAT does not accept the parameter {name}={json.dumps(value)}")

    def configure_solver(self, solver: Any, search: Search, script_parameters: dict[str, str] | None) -> None:
        """Set the parameters of the CpSolver `solver`. `script_parameters` is None unless the call is repeated."""
        parameters = {"catch_sigint_signal": "catch_sigint_signal: false", **(script_parameters or {})}
        parameters.update(self.options)
        if search.seed is not None:
            parameters["random_seed"] = f"random_seed: {search.seed}"
        if search.question == "optimum":
            solver.best_bound_callback = search.on_bound
        if search.question == "count":
            parameters.setdefault("enumerate_all_solutions", "enumerate_all_solutions: true")
        elif script_parameters is None:
            parameters.pop("enumerate_all_solutions", None)
        if WORKER_PARAMETERS.isdisjoint(parameters) and (
            script_parameters is None or search.question == "count"
        ):
            parameters["num_workers"] = "num_workers: 1"
        for text in parameters.values():
            if not _try_merge_text(text, solver.parameters):
                raise RuntimeError(f"{self.description} does not accept the script's parameter {text}")

    def select_script_parameters(self, call: dict[str, Any] | None, seed: int | None) -> dict[str, str]:
        """Return the CP-SAT parameters of `call` that neither an option nor `seed` overrides."""
        overridden_names = set(self.options)
        if seed is not None:
            overridden_names.add("random_seed")
        if overridden_names & WORKER_PARAMETERS:
            overridden_names |= WORKER_PARAMETERS
        parameters = call["cpsat_parameters"] if call else {}
        return {name: text for name, text in parameters.items() if name not in overridden_names}

    def load_model(self, original: bytes) -> Any:
        """Parse `original` as text, where an unknown field is an error. The binary format would drop it."""
        model = self.library.CpModel()
        if not _try_merge_text(original.decode(), _get_proto(model)):
            raise RuntimeError(f"the model has fields that {self.description} does not know")
        return model

    def get_captured_model(self, capture: Any) -> Any:
        return capture.model

    def run_search(self, model: Any, search: Search) -> None:
        proto, call = _get_proto(model), search.call
        # An optimisation also decides satisfiability, at its first solution.
        is_repeated = search.matches_call or (
            call is not None and (call["question"], search.question) == ("optimum", "exists")
        )
        parameters = self.select_script_parameters(call, search.seed)
        if call is not None:
            settings = describe_parameters(parameters)
            for field, description in (("solution_hint", "hints"), ("search_strategy", "search strategy")):
                if _is_populated(proto, field):
                    if field != "solution_hint" or not has_fixed_hints(call):
                        settings.append(description)
                    if not is_repeated:
                        _clear_field(proto, field)
            if is_repeated:
                search.report_settings(repeated=settings)
            else:
                search.report_settings(omitted=settings)
        if search.question != "optimum" and not is_repeated:
            if proto.objective.domain:  # it constrains the solutions
                linear = proto.constraints.add().linear
                for field in ("vars", "coeffs", "domain"):
                    getattr(linear, field).extend(list(getattr(proto.objective, field)))
            _call_method(model, "clear_objective")
        solver = self.library.CpSolver()
        self.configure_solver(solver, search, parameters if is_repeated else None)
        indices = self._restrict_variables(proto, search.variables)

        class Callback(self.library.CpSolverSolutionCallback):
            def on_solution_callback(self) -> None:
                search.on_solution(lambda: list(map(self.SolutionIntegerValue, indices)))
                if search.question == "optimum":
                    bound = getattr(self, "best_objective_bound", None)
                    search.on_bound(self.BestObjectiveBound() if bound is None else bound)
                if search.question == "exists":
                    _call_method(self, "stop_search")

        status_name = _call_method(solver, "status_name", _call_method(solver, "solve", model, Callback()))
        if search.question == "exists" and status_name in ("FEASIBLE", "OPTIMAL"):
            return
        raise_reached_limit(solver, status_name)
        if status_name not in ("OPTIMAL", "INFEASIBLE"):
            model_error, info = _call_method(model, "validate"), _call_method(solver, "solution_info")
            if status_name == "MODEL_INVALID" and not model_error:
                raise RejectedParameters(f"{self.description} rejects the call: {info}")
            raise RuntimeError(f"CP-SAT did not finish: {status_name} {model_error or info}")

    def _restrict_variables(self, proto: Any, variables: Variables) -> list[int]:
        """Apply the restrictions of `variables` to `proto`, and return their indices."""
        # Releases create different constants, so a variable is identified by its name and domain, and not by its index.
        indices_by_key = defaultdict(list)
        for index, variable in enumerate(proto.variables):
            indices_by_key[variable.name, tuple(variable.domain)].append(index)
        by_handle = {
            (*key, occurrence): index
            for key, key_indices in indices_by_key.items()
            for occurrence, index in enumerate(key_indices)
        }
        indices = [require_match(by_handle, handle) for handle, _ in variables]
        for index, (_, intervals) in zip(indices, variables, strict=True):
            if intervals is not None:
                _replace_values(proto.variables[index].domain, list(chain.from_iterable(intervals)))
        return indices


def raise_reached_limit(solver: Any, status_name: str) -> None:
    if limit := find_reached_limit(solver, status_name):
        raise EngineLimit(*limit)


def has_fixed_hints(call: dict[str, Any]) -> bool:
    return call["cpsat_parameters"].get("fix_variables_to_their_hinted_value", "").endswith(("true", "1"))


def describe_parameters(parameters: dict[str, str]) -> list[str]:
    """Return `name=value` for each of `parameters` that affects the search and is not part of the model."""
    return [
        name if "\n" in text else text.replace(": ", "=", 1)
        for name, text in parameters.items()
        if name not in ("enumerate_all_solutions", "fix_variables_to_their_hinted_value")
        and not name.startswith("log_")
    ]


def _call_method(owner: Any, name: str, *arguments: Any) -> Any:
    """Call the method `name` of `owner`. Before 9.9 it has only the CamelCase name, which is deprecated since."""
    method = getattr(owner, name, None) or getattr(owner, name.title().replace("_", ""))
    return method(*arguments)


def _is_populated(proto: Any, field: str) -> bool:
    if hasattr(proto, f"has_{field}") and not getattr(proto, f"has_{field}")():
        return False  # reading the field of the C++ wrapper would create it
    value = getattr(proto, field)
    return len(getattr(value, "vars", value)) > 0


def _clear_field(proto: Any, field: str) -> None:
    if hasattr(proto, "ClearField"):
        proto.ClearField(field)
    elif hasattr(proto, f"clear_{field}"):
        getattr(proto, f"clear_{field}")()
    else:
        getattr(proto, field).clear()


def _get_proto(model: Any) -> Any:
    return model.proto if hasattr(model, "proto") else model.Proto()


def _try_merge_text(text: str, message: Any) -> bool:
    if hasattr(message, "merge_text_format"):  # from 9.15
        return message.merge_text_format(text)
    text_format = import_module("google.protobuf.text_format")
    try:
        text_format.Merge(text, message)
    except text_format.ParseError:
        return False
    return True


def _replace_values(field: Any, values: list[int]) -> None:
    if hasattr(field, "clear"):
        field.clear()
    else:
        del field[:]
    field.extend(values)
