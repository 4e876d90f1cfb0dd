"""Convert what the user passes as a solver to a spec."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from ...problems import InputError
from ...problems.errors import format_truncated
from .. import pickling
from ..native import NATIVE
from ..registry import BUILT_INS, list_entry_points, list_solver_names
from ..solver import Solver
from .base import SolverLike, SolverSpec
from .options import parse_options
from .variants import BuiltInSpec, FileSpec, InstalledSpec, NativeSpec, ObjectSpec


def parse_solver_spec(solver: SolverLike) -> SolverSpec:
    """Convert a name or a `.py` file with its options, a Solver, or a function, without running its code."""
    if isinstance(solver, SolverSpec):
        return solver
    if not isinstance(solver, str | PathLike):
        return _build_object_spec(solver)
    label = str(solver)
    if file_match := re.fullmatch(r"(.*?\.py)(?::(.*))?", label, re.DOTALL):
        path = Path(file_match[1]).expanduser()
        if not path.is_file():
            raise InputError(f"no such solver file: {file_match[1]}")
        return FileSpec(label, path.resolve(), parse_options(file_match[2] or ""))
    name, _, options_text = label.partition(":")
    if name == NATIVE:
        return NativeSpec(label, parse_options(options_text))
    if name in BUILT_INS:
        return BuiltInSpec(label, name, parse_options(options_text))
    return InstalledSpec(label, _find_entry_point(name), parse_options(options_text))


def _find_entry_point(name: str) -> str:
    targets = sorted({entry.value for entry in list_entry_points() if entry.name == name})
    if not targets:
        hint = (
            "use --program for it" if Path(name).exists() else f"choose from {', '.join(list_solver_names())}"
        )
        raise InputError(f"unknown solver {format_truncated(name)}: {hint}, or give a .py file")
    if len(targets) > 1:
        raise InputError(f"the name {name} is registered twice, by {' and '.join(targets)}: uninstall one")
    return targets[0]


def _build_object_spec(solver: Any) -> ObjectSpec:
    if not isinstance(solver, Solver) and not callable(solver):
        raise InputError(
            f"a solver is a name, a .py file, a Solver or a function, not {format_truncated(solver)}"
        )
    label = str(getattr(solver, "name", None) or getattr(solver, "__name__", type(solver).__name__))
    try:
        return ObjectSpec(label, pickling.serialize_object(solver), pickling.find_source_file(solver))
    except Exception as error:
        raise InputError(f"cannot send {label} to a worker process: {error}") from error
