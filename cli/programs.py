"""Parse the arguments of `--program`: a command, a file, a directory, or the files of an expanded glob."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import Any

from ..harness.cases.discovery import AMBIGUOUS_SUFFIXES
from ..problems import formats
from ..solvers.programs import Program, Programs
from ..solvers.programs.batch import create_submission_spec, is_batch_argument
from ..solvers.programs.toolchain.languages import PYTHON
from ..solvers.programs.toolchain.source_analysis import Source

_MODELLING_IMPORT = re.compile(r"(?m)^[^\S\n]*(?:from|import)\s+(?:ortools|cpmpy|constraint|crosscount)\b")


def parse_solver_arguments(
    solver_arguments: Sequence[str | list[str]], pattern: str | None
) -> tuple[list[Any], list[str]]:
    """Return the solvers in `solver_arguments`, and the model paths that follow a `--program` there."""
    solvers, models = [], []
    has_several_programs = sum(isinstance(argument, list) for argument in solver_arguments) > 1
    for arguments in solver_arguments:
        if isinstance(arguments, str):
            solvers.append(arguments)
            continue
        first, *remaining = arguments
        is_path = _is_existing_path(first) or is_batch_argument(first)
        extra_paths = remaining if is_path and not all(map(_is_model, remaining)) else []
        if not extra_paths:
            models += remaining
        if extra_paths or is_batch_argument(first):
            solvers.append(Programs([first, *extra_paths], pattern))
        elif has_several_programs and _is_existing_path(first) and not _is_command(first):
            solvers.append(create_submission_spec(first, pattern))  # a bad file must not abort the batch
        else:
            solvers.append(Program(first, pattern))
    return solvers, models


def _is_model(argument: str) -> bool:
    path = Path(argument)
    if path.suffix == ".py":
        source = Source(path, PYTHON)
        return bool(_MODELLING_IMPORT.search(source.code)) and not source.has_entry
    is_data = path.suffix in (".dzn", ".json", ".param")
    return is_data or (formats.detect_format(path) is not None and path.suffix not in AMBIGUOUS_SUFFIXES)


def _is_command(argument: str) -> bool:
    return bool(which(argument) or which(f"./{argument}"))


def _is_existing_path(argument: str) -> bool:
    with suppress(OSError):  # too long to be a name
        return bool(argument) and Path(argument).exists()
    return False
