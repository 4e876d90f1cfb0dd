"""Build CP-SAT's parameters from the adapter's tuning and the user's options."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ortools.sat.python import cp_model

from ....problems import InputError

# Multiple workers miscount. CP-SAT's signal handler would consume SIGINT and return a partial count.
REQUIRED_PARAMETERS = "enumerate_all_solutions: true num_workers: 1 catch_sigint_signal: false"
# Without presolve, the new linear propagator of OR-Tools 10 can stall on large coefficients.
FIXED_SEARCH_TUNING = (
    "search_branching: FIXED_SEARCH cp_model_presolve: false cp_model_probing_level: 0 symmetry_level: 0 "
    "linearization_level: 0 use_sat_inprocessing: false new_linear_propagation: false"
)
# Inprocessing costs about half of an enumeration. Presolve and the LP stay: some models time out without them.
LEARNING_SEARCH_TUNING = "use_sat_inprocessing: false"


def build_parameters(tuning: str, options: Mapping[str, Any]) -> Any:
    parameters: Any = cp_model.CpSolver().parameters
    parameters.merge_text_format(f"{REQUIRED_PARAMETERS} {tuning}")
    for key, value in options.items():
        if not _try_set_parameter(parameters, key, value):
            raise InputError(f"CP-SAT does not accept the parameter {key}={json.dumps(value)}")
    return parameters


def _try_set_parameter(parameters: Any, key: str, value: Any) -> bool:
    if not re.fullmatch(r"\w+", key) or not hasattr(parameters, key):
        return False
    is_enum = hasattr(getattr(parameters, key), "name")
    if is_enum and not re.fullmatch(r"\w+", str(value)):
        return False
    return parameters.merge_text_format(f"{key}: {value if is_enum else json.dumps(value)}")
