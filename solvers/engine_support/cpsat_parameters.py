"""The parameters of CP-SAT that preserve the count, and those that stop the search early.

`libraries/server.py` imports this module in the user's Python, so it imports nothing of crosscount.
"""

import json
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any

WORKER_PARAMETERS = frozenset({"num_workers", "num_search_workers"})
# Many parameters lose solutions, so `count` accepts only these, which the tests try in random combinations.
SAFE_VALUES: Mapping[str, Sequence[Any]] = {
    "num_workers": [1],
    "search_branching": ["AUTOMATIC_SEARCH", "FIXED_SEARCH"],
    "cp_model_presolve": [False, True],
    "cp_model_probing_level": [0, 1, 2],
    "linearization_level": [0, 1],  # at 2, a maximum repeats the solutions in which its items tie
    "symmetry_level": [0, 1, 2],
    "use_sat_inprocessing": [False, True],
    "new_linear_propagation": [False, True],
    "log_search_progress": [False, True],
    "enumerate_all_solutions": [True],
    "keep_all_feasible_solutions_in_presolve": [True],
}
# These preserve satisfiability and the optimum, according to sat_parameters.proto, but not the enumeration.
SEARCH_VALUES: Mapping[str, Sequence[Any]] = {
    "num_workers": [1, 2, 4, 8],
    "search_branching": [
        *("AUTOMATIC_SEARCH", "FIXED_SEARCH", "PORTFOLIO_SEARCH", "LP_SEARCH", "PSEUDO_COST_SEARCH"),
        *("PORTFOLIO_WITH_QUICK_RESTART_SEARCH", "RANDOMIZED_SEARCH"),
    ],
    "linearization_level": [0, 1, 2],
    "symmetry_level": [0, 1, 2, 3, 4],
    "optimize_with_core": [False, True],
    "permute_variable_randomly": [False, True],
    "permute_presolve_constraint_order": [False, True],
}
# Reaching a limit is an error, and never a count.
SAFE_WITH_ANY_VALUE = ("random_seed", "max_time_in_seconds", "max_deterministic_time", "max_memory_in_mb")
SEARCH_LIMITS = (
    *("max_time_in_seconds", "max_deterministic_time", "max_num_deterministic_batches"),
    *("max_number_of_conflicts", "stop_after_first_solution", "stop_after_presolve"),
    "stop_after_root_propagation",
)
GAP_LIMITS = ("relative_gap_limit", "absolute_gap_limit")
# CP-SAT stops slightly before max_time_in_seconds.
TIME_LIMIT_FRACTION = 0.9


def list_safe_parameters(is_counting: bool, user_parameters: Container[str]) -> Mapping[str, Sequence[Any]]:
    """Return the parameters that affect the search, with their values that are safe for the question."""
    choices = {
        name: values
        for name, values in SAFE_VALUES.items()
        if len(values) > 1 and not name.startswith("log_")
    }
    choices |= {"random_seed": range(1, 1000)} if is_counting else SEARCH_VALUES
    if "num_search_workers" in user_parameters:  # CP-SAT rejects both names together
        choices.pop("num_workers", None)
    return choices


def find_hazard(parameters: Mapping[str, Any]) -> str:
    """Return the reason why CP-SAT may miscount with `parameters`, or ""."""
    for key, value in parameters.items():
        if key not in SAFE_WITH_ANY_VALUE and value not in SAFE_VALUES.get(key, ()):
            if key in WORKER_PARAMETERS and value != 1:
                return "CP-SAT repeats and omits solutions with more than one worker (cpsat takes -j instead)"
            return f"{key}={json.dumps(value)} has not been shown to keep every solution (try it with check)"
    return ""


def find_cpmpy_hazard(options: Mapping[str, Any]) -> str:
    """Call `find_hazard` on the `options` of CPMpy's back end. Reaching its own `time_limit` is an error too."""
    return find_hazard({name: value for name, value in options.items() if name != "time_limit"})


def find_reached_limit(solver: Any, status_name: str) -> tuple[str, bool] | None:
    """Return the arguments of LimitReached if a parameter of the CpSolver `solver` stopped its last solve.

    At a gap limit, `status_name` is OPTIMAL although the objective is not proved optimal.
    """
    parameters = solver.parameters
    explicit_values = dict(re.findall(r"^(\w+): (?!false$|inf$)(.*)$", str(parameters), re.MULTILINE))
    response = solver.response_proto if hasattr(solver, "response_proto") else solver.ResponseProto()
    names, is_memory_limit = (), False
    if status_name == "OPTIMAL" and response.objective_value != response.best_objective_bound:
        names = tuple(name for name in GAP_LIMITS if getattr(parameters, name) > 0)
    elif status_name in ("FEASIBLE", "UNKNOWN"):
        is_memory_limit = (
            "max_memory_in_mb" in explicit_values
            and response.wall_time < TIME_LIMIT_FRACTION * parameters.max_time_in_seconds
            and response.deterministic_time < parameters.max_deterministic_time
            and explicit_values.keys().isdisjoint(SEARCH_LIMITS[2:])
        )
        names = ("max_memory_in_mb",) if is_memory_limit else SEARCH_LIMITS
    limits = [f"{name}={explicit_values[name]}" for name in names if name in explicit_values]
    if not limits:
        return None
    return f"CP-SAT did not finish: it stopped at {' or '.join(limits)}", is_memory_limit
