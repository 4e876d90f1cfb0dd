"""What the JSON documents of all commands share."""

import json
import os
from collections.abc import Sequence
from typing import Any
lazy from fractions import Fraction

from ...harness.results import format_answer
from ...problems.rationals import Rational
from ...problems.solution_grid import SolutionGrid
from .digit_limit import lift_digit_limit


def dump_json(document: dict[str, Any]) -> str:
    """Format `document`, which may have paths and integers of any length."""
    with lift_digit_limit():
        return json.dumps(document, indent=1, default=os.fspath) + "\n"


def serialize_rationals(**values: Rational | None) -> dict[str, Any]:
    """Return `values`, with each fraction as the nearest float and, under a key that ends in _exact, as text."""
    fields: dict[str, Any] = dict(values)
    for key, value in values.items():
        if isinstance(value, Fraction):
            fields[key], fields[f"{key}_exact"] = float(value), format_answer(value)
    return fields


def serialize_named_values(picture: SolutionGrid) -> dict[str, Sequence[str]]:
    """Return the rows of `picture` by caption. A picture without captions, such as a board, has none."""
    return dict(zip(picture.captions, picture.cells, strict=False))
