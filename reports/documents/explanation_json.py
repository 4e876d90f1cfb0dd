"""The output of `explain --json`."""

from dataclasses import asdict

from ...harness.explanation.results import Explanation
from .json_encoding import dump_json, serialize_named_values


def format_explanation_json(explanation: Explanation) -> str:
    conflict, picture = explanation.conflict, explanation.picture
    document = {
        "status": explanation.status,
        "conflict": None if conflict is None else list(map(asdict, conflict)),
        "is_minimal": explanation.is_minimal,
        "domains": explanation.domains,
        "proved_by": explanation.proved_by,
        "confirmed_by": explanation.confirmed_by,
        "stop_reason": explanation.stop_reason,
        "solution": explanation.solution,
        "values": picture and serialize_named_values(picture),
    }
    return dump_json(document)
