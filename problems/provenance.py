"""A model in another tool's format: what the user asked to have read, and what that tool needs to run it."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from .domains import Domain

DATA_PLACEHOLDER, SIZE_PLACEHOLDER = "{data}", "{n}"


class Source(NamedTuple):
    path: Path | None
    """The path as the user gave it, or None for an object."""
    data: tuple[Path, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    """The name and the text of each parameter from -D."""
    n: int | None = None
    """In a series, the value of the parameter n."""
    on: tuple[str, ...] = ()
    """Patterns for the names of the counted variables. With none, the format decides."""
    arguments: tuple[str, ...] = ()
    """A script's `sys.argv[1:]`, with its placeholders."""
    solve: int | None = None
    """Which of a script's solves to capture, from 1. None is the first, or the last model if it solves none."""
    python: str = ""
    """The absolute path of the interpreter that runs a script. Empty for this one."""
    preserves_constraints: bool = False
    """Whether MiniZinc must keep each of the user's constraints, and not fold it into a domain or into `false`."""
    records_call_sites: bool = True
    """Whether to record where a script states each constraint, which slows the script."""

    @property
    def function_size(self) -> int | None:
        """The argument of a script's `model(n)`. None if the script runs as `__main__`."""
        return None if has_placeholder(self.arguments, SIZE_PLACEHOLDER) else self.n

    def expand_arguments(self) -> list[str]:
        """Return `arguments` with the size and the data file in place of their placeholders."""
        arguments = list(self.arguments)
        if self.n is not None:
            arguments = [argument.replace(SIZE_PLACEHOLDER, str(self.n)) for argument in arguments]
        if self.data:
            data_path = str(self.data[0].expanduser())
            arguments = [argument.replace(DATA_PLACEHOLDER, data_path) for argument in arguments]
        return arguments


def has_placeholder(arguments: Iterable[str], placeholder: str) -> bool:
    return any(placeholder in argument for argument in arguments)


class Rewrite(StrEnum):
    """A change to the statement of a model that preserves its solutions."""

    IMPLIED = "with implied constraints"
    REIFIED = "reified"
    RENAMED = "renamed"
    REORDERED = "reordered"


class Origin(NamedTuple):
    tool: str
    """The key, in `solvers/native`, of the tool that the model was written for."""
    source: Source
    payload: bytes = b""
    """Any other data that the tool needs. It never holds the reader's translation."""
    reader: str = ""
    """An outside program that reading went through, with its version, such as MiniZinc's flattener."""
    note: str = ""
    """What the user should know about the reading, such as which of a script's models was taken."""
    domains: tuple[Domain, ...] = ()
    """The domains of all variables as read, from which later restrictions are detected."""
    question: str = ""
    """What the script's own call answers: "count", "exists" or "optimum". Empty if there is no such call."""
    backend: str = ""
    """The CPMpy solver of the script's own call, such as "pysat:cadical195". Empty for CPMpy's default."""
    call: bytes = b""
    """The fields of the script's `SolveCall`, as a pickled dict. Empty if there is no such call."""
    rewrites: tuple[tuple[Rewrite, int], ...] = ()
    """What `native` changes in the engine's input, in order, each with its random seed."""
    count_note: str = ""
    """Like `note`, but only about which variables are counted, so `explain` omits it."""
