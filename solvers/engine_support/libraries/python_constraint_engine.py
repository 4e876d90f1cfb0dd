"""Run python-constraint, version 1 or 2, on its original model."""

from __future__ import annotations

from functools import partial
from importlib import import_module, metadata
from traceback import walk_tb
from typing import Any

from .engine import (
    MODEL_CHANGED_MESSAGE,
    Engine,
    EngineLimit,
    InvalidOption,
    Search,
    Variables,
    require_match,
)


class ConstraintRaised(Exception):
    """A user's constraint function raised, which is not a failure of the library."""


class PythonConstraint(Engine):
    unsupported_errors = (ConstraintRaised,)

    def __init__(self, solver: str | None = None, **options: Any) -> None:
        self.library: Any = import_module("constraint")
        is_version_2 = hasattr(self.library, "OptimizedBacktrackingSolver")
        package = "python-constraint2" if is_version_2 else "python-constraint"
        self.version = metadata.version(package)
        self.description = f"{package} {self.version}"
        self.default_solver_class = type(self.library.Problem().getSolver())
        self.solver = None
        if solver is not None or options:
            solver_names = [name for name in dir(self.library) if name.endswith("BacktrackingSolver")]
            if solver not in (None, *solver_names):
                raise InvalidOption(
                    f"python-constraint has no solver {solver}: choose from {', '.join(solver_names)}"
                )
            solver_class = getattr(self.library, solver) if solver else self.default_solver_class
            try:
                self.solver = solver_class(**options)
            except TypeError as error:
                raise InvalidOption(f"python-constraint does not accept these options: {error}") from None

    def get_captured_model(self, capture: Any) -> Any:
        return capture.model, True

    def load_model(self, original: bytes) -> Any:
        return super().load_model(original), False

    def run_search(self, model: Any, search: Search) -> None:
        problem, is_rerun = model
        encodings = {}
        for name, value_codes, intervals in self._match_variables(problem, search.variables, is_rerun):
            encodings[name] = dict(value_codes)
            problem._variables[name] = self.library.Domain(
                value
                for value, code in value_codes
                if intervals is None or any(minimum <= code <= maximum for minimum, maximum in intervals)
            )
        self._select_solver(problem, search)

        def encode_solution(solution: dict[Any, Any]) -> list[int]:
            return [encoding[solution[name]] for name, encoding in encodings.items()]

        for solution in self._iterate_solutions(problem, search):
            search.on_solution(partial(encode_solution, solution))

    def _iterate_solutions(self, problem: Any, search: Search) -> Any:
        """Yield the solutions of `problem`. Raise ConstraintRaised for an exception in a user's constraint function."""
        try:
            yield from self._find_solutions(problem, search)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            for frame, line in reversed(list(walk_tb(error.__traceback__))):
                module_name = frame.f_globals.get("__name__", "")
                if module_name != __name__ and module_name.partition(".")[0] != "constraint":
                    location = f"{frame.f_code.co_filename}, line {line}"
                    raise ConstraintRaised(f"a constraint raises {error!r} ({location})") from None
            raise

    def _select_solver(self, problem: Any, search: Search) -> None:
        script_solver = problem.getSolver()
        is_local_search = isinstance(script_solver, self.library.MinConflictsSolver)
        settings = []
        if type(script_solver) is not self.default_solver_class:
            settings.append(type(script_solver).__name__)
        if not getattr(script_solver, "_forwardcheck", True):
            settings.append("forwardcheck=False")
        if self.solver is not None:
            problem.setSolver(self.solver)
        elif search.matches_call or (search.call is None and not is_local_search):
            search.report_settings(repeated=settings)
        else:
            problem.setSolver(self.default_solver_class())
            search.report_settings(omitted=settings)

    def _find_solutions(self, problem: Any, search: Search) -> Any:
        if search.question == "exists" and search.call is not None:
            solution, solver = problem.getSolution(), problem.getSolver()
            if solution is None and isinstance(solver, self.library.MinConflictsSolver):
                raise EngineLimit(f"MinConflictsSolver did not finish: it stopped at steps={solver._steps}")
            return [] if solution is None else [solution]
        # A stream needs the iterator, as its reader may stop early.
        if search.call and search.call["method"] == "getSolutions" and not search.streams:
            return problem.getSolutions()
        try:
            return problem.getSolutionIter()
        except NotImplementedError:
            return problem.getSolutions()

    def _match_variables(self, problem: Any, variables: Variables, is_rerun: bool) -> Any:
        """Yield each variable's name in `problem`, its (value, integer code) pairs, and its intervals.

        A pickle preserves the order of names and values. A rerun may not, so it is matched by repr.
        """
        names = list(problem._variables)
        name_by_repr = {repr(name): name for name in names}
        if len(names) != len(variables):
            raise RuntimeError(MODEL_CHANGED_MESSAGE)
        for (position, name_repr, code_reprs), intervals in variables:
            name = require_match(name_by_repr, name_repr) if is_rerun else names[position]
            values = [*problem._variables[name], *problem._variables[name]._hidden]
            if len(values) != len(code_reprs):
                raise RuntimeError(MODEL_CHANGED_MESSAGE)
            if is_rerun:
                code_by_repr = {value_repr: code for code, value_repr in code_reprs}
                codes = [require_match(code_by_repr, repr(value)) for value in values]
            else:
                codes = [code for code, _ in code_reprs]
            yield name, list(zip(values, codes, strict=True)), intervals
