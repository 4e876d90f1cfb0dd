"""Check that the settings of a script's own call preserve the count."""

import json
import pickle
from collections.abc import Mapping
from typing import Any

from ...problems.provenance import Origin
from ..engine_support.cpsat_parameters import WORKER_PARAMETERS, find_hazard


def find_script_hazard(origin: Origin, options: Mapping[str, Any]) -> str:
    """Return the reason why the call in `origin` may miscount after `options` override it, or ""."""
    backend = origin.backend or "ortools"
    if origin.question != "count" or options.get("solver", backend) != backend:
        return ""
    call = pickle.loads(origin.call)
    settings = {name: _parse_value(text) for name, text in call["cpsat_parameters"].items()}
    settings |= call["keywords"] | call["constructor_keywords"]
    # Fixed hints are constraints of the model, and a reached time limit gives no count.
    excluded_names = {*options, "time_limit", "fix_variables_to_their_hinted_value"}
    if not excluded_names.isdisjoint(WORKER_PARAMETERS):
        excluded_names.update(WORKER_PARAMETERS)
    unsafe_settings = [
        f"{name}={json.dumps(value)}"
        for name, value in settings.items()
        if name not in excluded_names
        and not (name in WORKER_PARAMETERS and value in (0, 1))
        and (origin.backend or find_hazard({name: value}))
    ]
    if not unsafe_settings:
        return ""
    return (
        f"the script solves with {', '.join(unsafe_settings)}, which may lose or repeat solutions: "
        "override each after `native:`, or test them with check"
    )


def _parse_value(parameter_text: str) -> Any:
    """Return the value in the protobuf text `name: value`. An enum stays a string."""
    value_text = parameter_text.partition(" ")[2]
    try:
        return json.loads(value_text)
    except ValueError:
        return value_text
