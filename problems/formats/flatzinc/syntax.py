"""A parsed FlatZinc model, with every identifier resolved to its value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...domains import Bounds, Domain

NO_FLOATS = "only integer, Boolean, enum and set variables can be counted"


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    type: str
    """int, bool or set."""
    domain: Domain | None
    """For a set, its possible members. None if it has no bounds."""
    position: int
    is_introduced: bool = False


@dataclass(frozen=True, slots=True)
class FixedSet:
    members: Domain


type Value = Any
"""An int, bool, float, str, FixedSet or Variable, or a list of those."""


class Call(NamedTuple):
    name: str
    arguments: list[Value]
    position: int
    defined_variable: Variable | None = None
    """The variable of `defines_var`, if a compiler introduced it."""
    label: str = ""
    """The name that the user gave the constraint."""
    path: str = ""
    """The text of `mzn_path`."""


class Declaration(NamedTuple):
    """The declaration of a variable, or of an array of variables."""

    name: str
    type: str
    elements: list[Value]
    index_ranges: tuple[Bounds, ...]
    is_output: bool
    is_original: bool
    """Neither introduced by a compiler nor an alias."""


class Goal(NamedTuple):
    value: Value
    is_maximised: bool
    position: int


@dataclass
class Model:
    format_location: Callable[[int], str]
    """Return the file and the line of a position."""
    variables: list[Variable]
    declarations: list[Declaration]
    calls: list[Call]
    goal: Goal | None = None
