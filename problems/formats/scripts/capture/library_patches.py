"""The patches of OR-Tools, python-constraint and CPMpy, and the import hook that applies them."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from .interceptor import Interceptor
from .records import SolveCall, UnsupportedScript
from .solve_calls import record_cpmpy_call, record_ortools_call


class PatchingFinder:
    """An import hook that patches each library on import, since importing all three would be slow."""

    def __init__(self, interceptor: Interceptor) -> None:
        self._interceptor = interceptor

    def install(self) -> None:
        """Patch the libraries that are imported already, and the others on import, until `interceptor.undo` closes."""
        for name in _PATCHERS.keys() & sys.modules.keys():
            self._patch_module(name, sys.modules[name])
        sys.meta_path.insert(0, self)
        self._interceptor.undo.callback(sys.meta_path.remove, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in _PATCHERS:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            execute_module = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (
                execute_module(module),
                self._patch_module(name, module),
            )
        return spec

    def _patch_module(self, name: str, module: ModuleType) -> None:
        _PATCHERS[name](self._interceptor, module)
        if self._interceptor.recorder is not None:
            self._interceptor.recorder.patch_library(module, self._interceptor.patch_functions)


def _patch_ortools(interceptor: Interceptor, library: Any) -> None:
    interceptor.patch_functions(library.CpModel, "__init__", interceptor.record_model)
    if hasattr(library.IntVar, "proto"):  # in 9.15, the older spelling frees a part of the model
        interceptor.patch_functions(library.IntVar, "Proto", lambda _, variable: variable.proto)

    def capture_call(_: Any, solver: Any, model: Any, *arguments: Any, **keywords: Any) -> NoReturn:
        interceptor.capture_solve(model, record_ortools_call(solver, model))

    interceptor.patch_functions(library.CpSolver, "solve Solve", interceptor.intercept_solve(capture_call))


def _patch_python_constraint(interceptor: Interceptor, library: Any) -> None:
    def capture_call(original: Callable[..., Any], problem: Any) -> NoReturn:
        question = "exists" if original.__name__ == "getSolution" else "count"
        interceptor.capture_solve(problem, SolveCall(question, method=original.__name__))

    with suppress(AttributeError):  # a sibling of that name
        interceptor.patch_functions(library.Problem, "__init__", interceptor.record_model)
        interceptor.patch_functions(
            library.Problem,
            "getSolution getSolutions getSolutionIter",
            interceptor.intercept_solve(capture_call),
        )


def _patch_cpmpy(interceptor: Interceptor, library: Any) -> None:
    """Make each solver object collect its constraints in a shadow Model, instead of translating them.

    It also translates them while an earlier solve is still to run.
    """

    def forward_call(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> None:
        if interceptor.has_earlier_solves:
            interceptor.call_unpatched(original, *arguments, **keywords)

    def record_declaration(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        interceptor.frames[sys._getframe(2)] = None
        interceptor.arrays.append(original(*arguments, **keywords))
        return interceptor.arrays[-1]

    def get_shadow_model(solver: Any) -> Any:
        if "_shadow_model" not in vars(solver):
            solver._shadow_model = library.Model()
        return solver._shadow_model

    def record_constraint(
        original: Callable[..., Any], solver: Any, /, *arguments: Any, **keywords: Any
    ) -> Any:
        name = "__add__" if original.__name__ == "add" else original.__name__
        arguments = tuple(list(value) if isinstance(value, Iterator) else value for value in arguments)
        getattr(get_shadow_model(solver), name)(*arguments, **keywords)
        forward_call(original, solver, *arguments, **keywords)
        return solver

    def record_objective(
        original: Callable[..., Any], solver: Any, /, *arguments: Any, **keywords: Any
    ) -> None:
        # Model.objective refuses a FloatSum, which only solvers accept.
        bound, model = _bind_arguments(original, arguments, keywords), get_shadow_model(solver)
        model.objective_ = next(iter(bound.values()))
        model.objective_is_min = bound.get("minimize", original.__name__ != "maximize")
        forward_call(original, solver, *arguments, **keywords)

    def record_constructor(
        original: Callable[..., Any], solver: Any, /, *arguments: Any, **keywords: Any
    ) -> None:
        vars(solver).setdefault("_constructor_arguments", _bind_arguments(original, arguments, keywords))
        original(solver, *arguments, **keywords)

    def record_hints(original: Callable[..., Any], solver: Any, /, *arguments: Any, **keywords: Any) -> None:
        flatten = library.expressions.utils.flatlist
        variables, values = _bind_arguments(original, arguments, keywords).values()
        solver._hints = list(zip(flatten([variables]), map(int, flatten([values])), strict=True))
        forward_call(original, solver, *arguments, **keywords)

    def capture_call(
        original: Callable[..., Any], solver: Any, /, *arguments: Any, **keywords: Any
    ) -> NoReturn:
        model = solver if isinstance(solver, library.Model) else get_shadow_model(solver)
        keywords = _bind_arguments(original, arguments, keywords)
        call = record_cpmpy_call(library, solver, model, original.__name__ == "solveAll", keywords)
        interceptor.capture_solve(model, call)

    def reject_solver_var() -> NoReturn:
        raise UnsupportedScript(
            "the script accesses CPMpy's engine with solver_var, which cannot be captured"
        )

    for module in (library, library.expressions, library.expressions.variables):
        interceptor.patch_functions(module, "intvar boolvar", record_declaration)
    interceptor.patch_functions(library.Model, "__init__", interceptor.record_model)
    interceptor.patch_functions(library.Model, "solve solveAll", interceptor.intercept_solve(capture_call))
    base = library.solvers.solver_interface.SolverInterface
    for solver in _list_class_hierarchy(base):
        interceptor.patch_functions(solver, "__init__", record_constructor)
        interceptor.patch_functions(solver, "add __add__", record_constraint)
        interceptor.patch_functions(solver, "objective minimize maximize", record_objective)
        interceptor.patch_functions(solver, "solve solveAll", interceptor.intercept_solve(capture_call))
        interceptor.patch_functions(solver, "solution_hint", record_hints)
        interceptor.patch_functions(
            solver, "solver_var", lambda *_: interceptor.stopper.stop_script(reject_solver_var)
        )


def _list_class_hierarchy(base: type) -> set[type]:
    return {base}.union(*map(_list_class_hierarchy, base.__subclasses__()))


def _bind_arguments(method: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the `arguments` and `keywords` of a call of `method` by name, without `self`."""
    bound = inspect.signature(method).bind(None, *arguments, **keywords)
    return {**dict(list(zip(bound.signature.parameters, bound.args, strict=False))[1:]), **bound.kwargs}


_PATCHERS: dict[str, Callable[[Interceptor, Any], None]] = {
    "ortools.sat.python.cp_model": _patch_ortools,
    "numpy.random": lambda _, module: module.seed(0),
    "cpmpy": _patch_cpmpy,
    "constraint": _patch_python_constraint,
}
