"""The output of `reduce --json`."""

from dataclasses import asdict, fields

from ...harness.reduction.session import Reduction
from .json_encoding import dump_json


def format_reduction_json(reduction: Reduction | None) -> str:
    """Format the fields of `reduction`. Each is null if the solver showed no fault."""
    if reduction is None:
        return dump_json(dict.fromkeys(field.name for field in fields(Reduction)))
    return dump_json(asdict(reduction))
