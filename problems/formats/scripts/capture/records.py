"""The result of a capture, or the reason that there is none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class UnsupportedScript(Exception):
    """No model can be captured from the script, for the reason in the message."""


@dataclass
class SolveCall:
    """The script's call of its solver, as plain data."""

    question: str
    """As `Origin.question`."""
    method: str = ""
    """The name of python-constraint's method."""
    backend: str = ""
    cpsat_parameters: dict[str, str] = field(default_factory=dict)
    """The protobuf text of each parameter that the script sets, by name."""
    keywords: dict[str, Any] = field(default_factory=dict)
    """The keyword arguments of CPMpy's solve."""
    constructor_keywords: dict[str, Any] = field(default_factory=dict)
    omitted_keywords: list[str] = field(default_factory=list)
    """The names of the keyword arguments that cannot be repeated."""
    hints: dict[str, int] = field(default_factory=dict)
    """CPMpy's, by variable name. OR-Tools stores its hints in the model."""
    assumption_count: int = 0
    """The number of trailing constraints of a CPMpy model that were passed as assumptions."""


class CapturedModel(NamedTuple):
    model: Any
    note: str
    declarations: list[tuple[str, Any]]
    """CPMpy's variables and arrays, each with the Python name that holds it, if any."""
    other_models: list[Any]
    """The other models that the script has created."""
    call: SolveCall | None
    """None if the script solves no model."""
    call_sites: Sequence[Any] = ()
    """As `ConstraintRecorder.list_call_sites` returns them."""
