"""What CPMpy's interface does not unify: each back end's seed, options, incumbents and bounds."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

Keywords = dict[str, Any]
OnSolution = Callable[[], None]
"""Reads the solution from the `value()` of the CPMpy variables."""
OnBound = Callable[[float], None]
MAX_UNSCALED_SPAN = 100
CPMPY_KEYWORDS = ("time_limit", "solution_limit")  # CPMpy's own, which no engine receives by these names


class Backend:
    constructor_keywords: tuple[str, ...] = ()
    """The options that CPMpy passes to the solver's constructor. The others go to `solve`."""
    replaces_call = False
    """Whether it searches through the engine's own API, and so cannot repeat a script's call."""

    def __init__(self, seed_keyword: str | None = None) -> None:
        self.seed_keyword = seed_keyword

    def split_options(self, options: Keywords) -> tuple[Keywords, Keywords]:
        """Return the keywords of the solver's constructor, and those of its `solve`."""
        for_constructor = {name: options[name] for name in self.constructor_keywords if name in options}
        return for_constructor, {name: options[name] for name in options if name not in for_constructor}

    def validate_options(self, solver: Any, options: Keywords) -> None:
        """Raise ValueError for any of `options` that `solver` would silently ignore."""

    def find_solution(self, solver: Any, keywords: Keywords) -> bool:
        return solver.solve(**keywords)

    def enumerate_solutions(self, solver: Any, keywords: Keywords, on_solution: OnSolution) -> None:
        solver.solveAll(display=on_solution, call_from_model=True, **keywords)

    def optimise(self, solver: Any, keywords: Keywords, on_solution: OnSolution, on_bound: OnBound) -> None:
        """Report each incumbent that `solver` exposes, and its last solution."""
        if "display" in inspect.signature(solver.solve).parameters:
            keywords = {**keywords, "display": on_solution}
        if solver.solve(**keywords):
            on_solution()

    def enumerate_projected(
        self, solver: Any, keywords: Keywords, variables: Sequence[Any], on_solution: OnSolution
    ) -> None:
        """Report each assignment of `variables` once, by blocking it. `solveAll` also branches on the others."""
        start_time = time.monotonic()
        while self.find_solution(solver, _deduct_elapsed_time(keywords, start_time)):
            on_solution()
            solver += import_module("cpmpy").any([_build_disequality(variable) for variable in variables])
            if _is_expired(keywords, start_time):
                return


class Choco(Backend):
    """pychoco's `find_all_solutions` and `find_optimal_solution` return nothing until the search ends."""

    replaces_call = True

    def find_solution(self, solver: Any, keywords: Keywords) -> bool:
        return next(self._iterate_solutions(solver, keywords), False)

    def enumerate_solutions(self, solver: Any, keywords: Keywords, on_solution: OnSolution) -> None:
        if "solution_limit" in keywords:
            return super().enumerate_solutions(solver, keywords, on_solution)
        for _ in self._iterate_solutions(solver, keywords):
            on_solution()

    def optimise(self, solver: Any, keywords: Keywords, on_solution: OnSolution, on_bound: OnBound) -> None:
        solver.chc_model.set_objective(solver.solver_var(solver.obj), maximize=not solver.minimize_obj)
        self.enumerate_solutions(solver, keywords, on_solution)

    def _iterate_solutions(self, solver: Any, keywords: Keywords) -> Any:
        variables = list(solver.user_vars)
        choco_variables, search = solver.solver_vars(variables), solver.chc_model.get_solver()
        limits = dict(keywords)
        if "time_limit" in limits:
            limits["time_limit"] = f"{limits['time_limit']}s"
        _set_status(solver, "UNKNOWN")
        while search.solve(**limits):
            limits = {}  # the search retains them
            _assign_values(variables, [variable.get_value() for variable in choco_variables])
            yield True
        if search.get_search_state() == "TERMINATED":
            _set_status(solver, "OPTIMAL" if search.get_solution_count() else "UNSATISFIABLE")


class Exact(Backend):
    replaces_call = True

    def split_options(self, options: Keywords) -> tuple[Keywords, Keywords]:
        """Replace underscores with the hyphens of Exact's option names."""
        for_solve = {name: options[name] for name in options if name in CPMPY_KEYWORDS}
        names = (name for name in options if name not in for_solve)
        return {name.replace("_", "-"): options[name] for name in names}, for_solve

    def enumerate_projected(
        self, solver: Any, keywords: Keywords, variables: Sequence[Any], on_solution: OnSolution
    ) -> None:
        """Let Exact block each solution: CPMpy would encode the variables again for every clause."""
        all_variables, engine, start_time = list(solver.user_vars), solver.xct_solver, time.monotonic()
        names = solver.solver_vars(all_variables)
        while (
            state := engine.runFull(False, _deduct_elapsed_time(keywords, start_time).get("time_limit", 0))
        ) == "SAT":
            _assign_values(all_variables, engine.getLastSolutionFor(names))
            on_solution()
            if _is_expired(keywords, start_time):
                break
            engine.invalidateLastSol(solver.solver_vars(variables))
        _set_status(solver, "OPTIMAL" if state == "UNSAT" else "UNKNOWN")

    def optimise(self, solver: Any, keywords: Keywords, on_solution: OnSolution, on_bound: OnBound) -> None:
        variables, engine = list(solver.user_vars), solver.xct_solver
        names = solver.solver_vars(variables)
        while (state := engine.runOnce(keywords.get("time_limit", 0))) not in ("UNSAT", "TIMEOUT"):
            on_bound(engine.getDualBound())
            if state == "SAT":
                _assign_values(variables, engine.getLastSolutionFor(names))
                on_solution()
                engine.boundObjByLastSol()
        is_finished = state == "UNSAT"
        _set_status(
            solver, ("OPTIMAL" if engine.hasSolution() else "UNSATISFIABLE") if is_finished else "UNKNOWN"
        )


class Highs(Backend):
    def validate_options(self, solver: Any, options: Keywords) -> None:
        for name, value in options.items():
            if name not in CPMPY_KEYWORDS and solver.highs.setOptionValue(name, value).name != "kOk":
                raise ValueError(f"HiGHS rejects the option {name}={value}")

    def enumerate_projected(
        self, solver: Any, keywords: Keywords, variables: Sequence[Any], on_solution: OnSolution
    ) -> None:
        """Split the bounds around each solution: HiGHS retains nothing, so blocking clauses slow every solve."""
        columns, start_time = solver.solver_vars(variables), time.monotonic()
        pending_boxes = [[(variable.lb, variable.ub) for variable in variables]]
        while pending_boxes:
            box = pending_boxes.pop()
            for column, (low, high) in zip(columns, box, strict=True):
                solver.highs.changeColBounds(column, low, high)
            if solver.solve(**_deduct_elapsed_time(keywords, start_time)):
                on_solution()
                for index, variable in enumerate(variables):
                    (low, high), value = box[index], int(variable.value())
                    for bounds in ((low, value - 1), (value + 1, high)):
                        if bounds[0] <= bounds[1]:
                            pending_boxes.append([*box[:index], bounds, *box[index + 1 :]])
                    box[index] = value, value
            elif solver.status().exitstatus.name != "UNSATISFIABLE":
                return
            if _is_expired(keywords, start_time):
                return _set_status(solver, "UNKNOWN")
        _set_status(solver, "OPTIMAL")

    def optimise(self, solver: Any, keywords: Keywords, on_solution: OnSolution, on_bound: OnBound) -> None:
        variables = list(solver.user_vars)
        columns = solver.solver_vars(variables)

        def report_incumbent(event: Any) -> None:
            values = event.data_out.mip_solution
            _assign_values(variables, [round(values[column]) for column in columns])
            on_solution()

        solver.highs.cbMipImprovingSolution.subscribe(report_incumbent)
        solver.highs.cbMipInterrupt.subscribe(lambda event: on_bound(event.data_out.mip_dual_bound))
        if solver.solve(**keywords):
            on_solution()


class Pumpkin(Backend):
    constructor_keywords = ("seed", "proof")

    def optimise(self, solver: Any, keywords: Keywords, on_solution: OnSolution, on_bound: OnBound) -> None:
        variables = list(solver.user_vars)
        # An inconsistent Pumpkin model rejects new variables, and has no incumbent.
        integers = [] if solver.pum_solver.is_inconsistent() else solver.to_pum_ivar(variables)

        def report_incumbent(solution: Any) -> None:
            _assign_values(variables, list(map(solution.int_value, integers)))
            on_solution()

        if solver.solve(**{**keywords, "on_solution": report_incumbent}):
            on_solution()


class Z3(Backend):
    def find_solution(self, solver: Any, keywords: Keywords) -> bool:
        if self.seed_keyword in keywords and isinstance(solver.z3_solver, import_module("z3").Solver):
            # The tactic that Z3 tries first on integers has seeds of its own, so select its SMT core.
            # That core reads the seed only when another parameter is set after it.
            keywords = {**keywords, "ignore_solver1": True}
        return super().find_solution(solver, keywords)

    def optimise(self, solver: Any, keywords: Keywords, on_solution: OnSolution, on_bound: OnBound) -> None:
        variables = list(solver.user_vars)
        terms = solver.solver_vars(variables)

        def report_incumbent(model: Any) -> None:
            _assign_values(variables, [model.eval(term, model_completion=True).py_value() for term in terms])
            on_solution()

        solver.z3_solver.set_on_model(report_incumbent)
        if solver.solve(**keywords):
            on_solution()


def _deduct_elapsed_time(keywords: Keywords, start_time: float) -> Keywords:
    """Return `keywords`, with any `time_limit` reduced by the time since `start_time`. It must stay positive."""
    if "time_limit" not in keywords:
        return keywords
    return {**keywords, "time_limit": max(keywords["time_limit"] - (time.monotonic() - start_time), 0.001)}


def _is_expired(keywords: Keywords, start_time: float) -> bool:
    return "time_limit" in keywords and time.monotonic() - start_time >= keywords["time_limit"]


def _build_disequality(variable: Any) -> Any:
    """Exclude the current value of `variable`. Scaling keeps CPMpy from creating a Boolean for each other value."""
    if variable.ub - variable.lb > MAX_UNSCALED_SPAN:
        return 2 * variable != 2 * variable.value()
    return variable != variable.value()


def _assign_values(variables: Sequence[Any], values: Sequence[int]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable._value = bool(value) if variable.is_bool() else value


def _set_status(solver: Any, name: str) -> None:
    solver.cpm_status.exitstatus = import_module("cpmpy.solvers.solver_interface").ExitStatus[name]


BACKENDS = {
    "choco": Choco(),
    "cpo": Backend("RandomSeed"),
    "exact": Exact("seed"),
    "gurobi": Backend("Seed"),
    "highs": Highs("random_seed"),
    "minizinc": Backend("random_seed"),
    "pumpkin": Pumpkin("seed"),
    "scip": Backend("randomization/randomseedshift"),
    "z3": Z3("random_seed"),
}
"""By CPMpy's name. Any other is a plain `Backend`, and CP-SAT's seed is set with its parameters."""
