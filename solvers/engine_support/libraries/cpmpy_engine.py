"""Run a back end of CPMpy on an original model, or on a generated script."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from itertools import chain, pairwise
from typing import Any

from .cpmpy_backends import BACKENDS, CPMPY_KEYWORDS, Backend
from .engine import Engine, EngineLimit, InvalidOption, Search, Variables, require_match
from .ortools_engine import OrTools, describe_parameters, has_fixed_hints, raise_reached_limit


class CPMpy(Engine):
    def __init__(self, solver: str = "ortools", **options: Any) -> None:
        self.library: Any = import_module("cpmpy")
        self.version = self.library.__version__
        self.solver, self.options = solver, options
        self.unsupported_errors = (import_module("cpmpy.exceptions").NotSupportedError,)
        engines = dict(self.library.SolverLookup.base_solvers())
        engine = engines.get(name := str(solver).partition(":")[0])
        if engine is None:
            raise InvalidOption(f"CPMpy has no solver {solver}: choose from {', '.join(engines)}")
        if not engine.supported():
            raise ModuleNotFoundError(name=f"cpmpy[{name}]")
        self.description = f"cpmpy {self.version}, {solver} {getattr(engine, 'version', str)()}".strip()
        self.cpsat = None
        if name == "ortools":
            self.options = {key: options.pop(key) for key in CPMPY_KEYWORDS if key in options}
            self.cpsat = OrTools(**options)
        self.global_constraints = sorted(getattr(engine, "supported_global_constraints", ()))
        self.driver = BACKENDS.get(name, Backend())
        self.seed_keyword = self.driver.seed_keyword
        self.is_seeded = self.cpsat.is_seeded if self.cpsat else self.seed_keyword not in (None, *options)

    def load_model(self, original: bytes) -> Any:
        """Advance CPMpy's name counters, or its auxiliary variables would alias the model's unnamed variables."""
        model, variables = super().load_model(original)
        names = (variable.name for variable in variables)
        max_index = max((int(name[2:]) for name in names if re.fullmatch("[IB]V[0-9]+", name)), default=0)
        for variable in (self.library.intvar(0, 1), self.library.boolvar()):
            type(variable).counter += max_index
        return model, variables

    def build_model(self, script: str) -> Any:
        """Return the equivalent of `load_model` from a generated `script`, which defines `model` and `x`."""
        namespace: dict[str, Any] = {}
        for statement in script.splitlines():  # the syntax tree of a whole script can take gigabytes
            exec(statement, namespace)
        return namespace["model"], namespace["x"]

    def get_captured_model(self, capture: Any) -> Any:
        objective = capture.model.objective_
        content = [capture.model.constraints, objective.vars if _is_float_sum(objective) else objective]
        used = import_module("cpmpy.transformations.get_variables").get_variables(content)
        declared = (getattr(array, "flat", [array]) for _, array in capture.declarations)
        return capture.model, [*chain.from_iterable(declared), *used]

    def run_search(self, model: Any, search: Search) -> None:
        original, model_variables = model
        backend = self.solver
        if backend == "rc2" and search.question != "optimum":
            backend = "pysat"
            search.on_configuration("uses pysat, because rc2 only optimises")
        call = self._select_call(search, backend)
        constraints, assumptions = list(original.constraints), []
        constructor_keywords, keywords = self._merge_keywords(call, search.seed)
        if search.question != "count":
            keywords.pop("solution_limit", None)
        if assumption_count := call.get("assumption_count"):
            constraints, assumptions = constraints[:-assumption_count], constraints[-assumption_count:]
            keywords["assumptions"] = assumptions
        restrictions, output_variables = self._restrict_variables(model_variables, search.variables)
        restricted_model = self.library.Model([*constraints, *restrictions])
        has_objective = original.objective_ is not None and (search.question == "optimum" or call)
        if has_objective and not _is_float_sum(original.objective_):
            restricted_model.objective(original.objective_, minimize=original.objective_is_min)
        try:
            solver = self.library.SolverLookup.get(backend, restricted_model, **constructor_keywords)
        except ImportError as error:  # an optional package that this model needs, as pysat does pypblib
            raise self.unsupported_errors[0](str(error)) from None
        self.driver.validate_options(solver, self.options)
        if has_objective and _is_float_sum(original.objective_):  # only a solver accepts one
            solver.objective(original.objective_, minimize=original.objective_is_min)
        if self.cpsat is not None:
            parameters = (
                self.cpsat.select_script_parameters(call, search.seed) if "question" in call else None
            )
            self.cpsat.configure_solver(solver.ort_solver, search, parameters)
            if "max_time_in_seconds" in self.cpsat.options and "time_limit" not in self.options:
                keywords.pop("time_limit", None)
        by_name = {variable.name: variable for variable in model_variables}
        if hints := {name: value for name, value in call.get("hints", {}).items() if name in by_name}:
            solver.solution_hint([by_name[name] for name in hints], list(hints.values()))
        driver = Backend() if call and self.driver.replaces_call else self.driver
        self._answer_question(driver, solver, keywords, search, output_variables)

    def _merge_keywords(
        self, call: dict[str, Any], seed: int | None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the keywords of the constructor and of `solve`: those of `call`, the options, and `seed`."""
        options, script_keywords = dict(self.options), dict(call.get("keywords", {}))
        if seed is not None and self.cpsat is not None:
            script_keywords.pop("random_seed", None)
        elif seed is not None and self.seed_keyword is not None:
            options[self.seed_keyword] = seed
        constructor_keywords, solve_keywords = self.driver.split_options(options)
        for name, value in call.get("constructor_keywords", {}).items():
            constructor_keywords.setdefault(name, solve_keywords.pop(name, value))
        return constructor_keywords, {**script_keywords, **solve_keywords}

    def _answer_question(
        self, driver: Backend, solver: Any, keywords: dict[str, Any], search: Search, variables: Sequence[Any]
    ) -> None:
        """Search with `driver`, and report the values of `variables` in each solution."""
        on_solution = partial(search.on_solution, lambda: [int(variable.value()) for variable in variables])
        if search.question == "exists":
            if driver.find_solution(solver, keywords):
                return on_solution()
        elif search.question == "optimum":
            if self.cpsat is not None and "display" not in inspect.signature(solver.solve).parameters:
                printer_class = import_module("cpmpy.solvers.ortools").OrtSolutionPrinter  # older releases
                keywords["solution_callback"] = printer_class(solver, display=on_solution)
            driver.optimise(solver, keywords, on_solution, search.on_bound)
        elif search.projected_count is None:
            driver.enumerate_solutions(solver, keywords, on_solution)
        else:
            driver.enumerate_projected(solver, keywords, variables[: search.projected_count], on_solution)
        self._require_finished(solver, keywords)

    def _select_call(self, search: Search, backend: str) -> dict[str, Any]:
        """Return the script's call if `backend` repeats it for `search`, or else {}. Report its settings."""
        if (call := search.call) is None:
            return {}
        parameters = (
            self.cpsat.select_script_parameters(call, search.seed) if self.cpsat else call["cpsat_parameters"]
        )
        settings = describe_parameters(parameters)
        for name, value in {**call["constructor_keywords"], **call["keywords"]}.items():
            if name not in self.options and (search.seed is None or name != self.seed_keyword):
                settings.append(f"{name}={value}")
        if call["hints"] and not has_fixed_hints(call):
            settings.append("hints")
        if search.matches_call and backend == (call["backend"] or "ortools"):
            search.report_settings(settings, call["omitted_keywords"])
            return call
        search.report_settings(omitted=settings + call["omitted_keywords"])
        return {}

    def _restrict_variables(self, model_variables: Any, variables: Variables) -> tuple[list[Any], list[Any]]:
        """Return the constraints that restrict `variables`, and their CPMpy variables."""
        by_handle = {(variable.name, variable.lb, variable.ub): variable for variable in model_variables}
        output_variables = [require_match(by_handle, handle) for handle, _ in variables]
        # The trivial bound makes CPMpy enumerate a variable that no constraint mentions.
        restrictions = [variable >= variable.lb for variable in output_variables]
        for variable, (_, intervals) in zip(output_variables, variables, strict=True):
            if intervals is not None:
                restrictions += [variable >= intervals[0][0], variable <= intervals[-1][1]]
                gaps = (range(left[1] + 1, right[0]) for left, right in pairwise(intervals))
                restrictions += [variable != value for value in chain.from_iterable(gaps)]
        return restrictions, output_variables

    def _require_finished(self, solver: Any, keywords: dict[str, Any]) -> None:
        status_name = solver.status().exitstatus.name
        if self.cpsat is not None:
            raise_reached_limit(solver.ort_solver, status_name)
        if status_name in ("OPTIMAL", "UNSATISFIABLE"):
            return
        limits = [
            f"{name}={value}" for name, value in keywords.items() if re.search("(?i)limit|timeout", name)
        ]
        if status_name in ("FEASIBLE", "UNKNOWN") and limits:
            raise EngineLimit(f"CPMpy did not finish: it stopped at {' or '.join(limits)}")
        raise RuntimeError(f"CPMpy did not finish: {status_name}")


def _is_float_sum(objective: Any) -> bool:
    """Return whether `objective` is a FloatSum, by name, as older releases of CPMpy lack the class."""
    return type(objective).__name__ == "FloatSum"
