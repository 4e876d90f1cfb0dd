"""The options that say how a script runs: its arguments, `--solve` and `--python`."""

import shutil
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ...problems import InputError
from ...problems.errors import format_truncated
from ...problems.interpreters import resolve_interpreter
from ...problems.provenance import DATA_PLACEHOLDER, SIZE_PLACEHOLDER, has_placeholder


class ScriptOptions(NamedTuple):
    arguments: tuple[str, ...] = ()
    solve: int | None = None
    python: str = ""
    """As the user gave it."""
    interpreter: str = ""
    """The absolute path of `python`. Links are not followed, as a virtual environment's interpreter is one."""

    @property
    def takes_data(self) -> bool:
        return has_placeholder(self.arguments, DATA_PLACEHOLDER)

    @property
    def takes_size(self) -> bool:
        return has_placeholder(self.arguments, SIZE_PLACEHOLDER)

    @property
    def cli_options(self) -> tuple[str, ...]:
        """The command-line options, without the arguments after `--`."""
        solve = () if self.solve is None else ("--solve", str(self.solve))
        return (*solve, "--python", self.python) if self.python else solve


NO_SCRIPT_OPTIONS = ScriptOptions()


def parse_script_options(arguments: Any = None, solve: Any = None, python: Any = None) -> ScriptOptions:
    """Validate the keywords `arguments`, `solve` and `python`. Raise InputError for a bad one."""
    if solve is not None and (type(solve) is not int or solve < 1):
        raise InputError(f"--solve must be a whole number of at least 1, not {format_truncated(solve)}")
    options = ScriptOptions(() if arguments is None else _parse_arguments(arguments), solve)
    if python is None:
        return options
    is_path = isinstance(python, str | PathLike) and str(python)
    if not (is_path and (interpreter := shutil.which(resolve_interpreter(str(python))))):
        raise InputError(
            f"--python must be an interpreter or a virtual environment, which {format_truncated(python)} is not"
        )
    return options._replace(python=str(python), interpreter=str(Path(interpreter).absolute()))


def _parse_arguments(arguments: Any) -> tuple[str, ...]:
    if isinstance(arguments, Iterable) and not isinstance(arguments, str | bytes):
        arguments = list(arguments)
        if all(isinstance(argument, str | PathLike | int | float) for argument in arguments):
            return tuple(map(str, arguments))
    raise InputError(
        f"arguments must be a list of strings, such as ['--input', 'a.txt'], not {format_truncated(arguments)}"
    )
