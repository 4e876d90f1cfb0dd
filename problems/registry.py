"""Find a problem by its name or its file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
lazy from importlib.metadata import entry_points

from .catalogue import CATALOGUE
from .errors import FilePath, InputError, describe_user_error, format_truncated, require_integer
from .problem import Problem
lazy from .module_loading import find_defined_subclass, import_file

ENTRY_POINT_GROUP = "crosscount.problems"


def find_problem(problem: FilePath | Problem | type[Problem]) -> Problem:
    """Resolve `problem`: a catalogue name, an installed problem's name, a `.py` file, or a Problem."""
    if isinstance(problem, Problem | type):
        return _load_problem(lambda: problem, "the problem")
    name = str(problem)
    if name in CATALOGUE:
        return CATALOGUE[name]
    if name.endswith(".py"):
        if not Path(name).is_file():
            raise InputError(f"no such problem file: {name}")
        return _load_problem(lambda: find_defined_subclass(import_file(Path(name)), Problem), name)
    installed = _list_entry_points()
    matching = [entry for entry in installed if entry.name == name]
    if not matching:
        known_names = ", ".join([*CATALOGUE, *(entry.name for entry in installed)])
        raise InputError(
            f"unknown problem {format_truncated(name)}: choose from {known_names}, or give a .py file"
        )
    if len(matching) > 1:
        raise InputError(f"several installed packages register the problem {name}: uninstall all but one")
    loaded_problem = _load_problem(matching[0].load, f"the installed problem {name}")
    object.__setattr__(loaded_problem, "name", name)  # it may be a frozen dataclass
    return loaded_problem


def iterate_problems() -> Iterator[tuple[str, Problem | str]]:
    """Yield each name with its problem, or with the reason why it cannot be loaded."""
    yield from CATALOGUE.items()
    for name in dict.fromkeys(entry.name for entry in _list_entry_points()):
        try:
            yield name, "a built-in problem has this name" if name in CATALOGUE else find_problem(name)
        except InputError as error:
            yield name, str(error)


def _list_entry_points() -> list[Any]:
    return list(entry_points(group=ENTRY_POINT_GROUP))


def _load_problem(load: Callable[[], Any], description: str) -> Problem:
    try:
        loaded = load()
        problem = loaded() if isinstance(loaded, type) else loaded
        if not isinstance(problem, Problem):
            raise InputError("the file or entry point defines no Problem class")
        for n, count in problem.known_counts.items():
            require_integer(n, "a size in known_counts")
            require_integer(count, "a count in known_counts")
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {description}: {describe_user_error(error)}") from error
    return problem
