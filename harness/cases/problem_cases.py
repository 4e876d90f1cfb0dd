"""Create the cases of a problem: at sizes, on a board, or from saved instances."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ...problems import InputError, Instance, Problem, find_problem
from ...problems.catalogue import CATALOGUE, DEFAULT_PROBLEM
from ...problems.errors import FilePath
from ...problems.limits import MAX_N
from ...problems.sizes import Sizes, parse_sizes
from .case import Case, create_case, create_sized_case
from .case_sets import CaseSet, Series, Suite
lazy from ...problems import load_instance, read_board

type ProblemLike = FilePath | Problem | type[Problem]
type Instances = Instance | FilePath | Iterable[Instance | FilePath]
type Arguments = tuple[str, ...] | None


def select_problem_cases(
    sizes: Sizes | None,
    problem: ProblemLike | None = None,
    board: FilePath | None = None,
    instance: Instances | None = None,
    define: Mapping[str, object] | None = None,
) -> CaseSet:
    if board is not None and instance is not None:
        raise InputError("give a board or an instance, not both")
    selected = DEFAULT_PROBLEM if problem is None else find_problem(problem)
    arguments = _build_problem_arguments(selected, problem)
    if board is not None:
        cases = [_read_board_case(board, selected, define or {}, arguments)]
    elif instance is not None:
        cases = list(_iterate_instance_cases(instance, None if problem is None else selected, arguments))
    else:
        parsed_sizes = None if sizes is None else parse_sizes(sizes, selected)
        return Series(selected, parsed_sizes, arguments, lambda n: create_sized_case(selected, n, arguments))
    for case in cases:
        if sizes is not None and parse_sizes(sizes, selected if board else case.problem, is_board=True) != [
            case.n
        ]:
            raise InputError(f"{case.label} has N={case.n}, which conflicts with N={sizes}")
    return Suite(cases, _build_suite_arguments(cases, arguments))


def to_list(items: Any) -> list[Any]:
    """Return `items` as a list. A path or an instance is one item."""
    return (
        [items]
        if isinstance(items, Instance | str | PathLike) or not isinstance(items, Iterable)
        else list(items)
    )


def _build_problem_arguments(problem: Problem, argument: ProblemLike | None) -> Arguments:
    if CATALOGUE.get(problem.name) is problem:
        return () if problem is DEFAULT_PROBLEM else ("-p", problem.name)
    return ("-p", str(argument)) if isinstance(argument, str | PathLike) else None


def _read_board_case(
    path: FilePath, problem: Problem, define: Mapping[str, object], arguments: Arguments
) -> Case:
    parameters = {name: str(value) for name, value in define.items()}
    if arguments is not None:
        arguments += tuple(word for name, value in parameters.items() for word in ("-D", f"{name}={value}"))
    instance = read_board(path, problem, parameters)
    has_every_row = instance.n <= MAX_N
    return _create_file_case(instance, problem if has_every_row else None, path, arguments, "--board")


def _iterate_instance_cases(
    instances: Instances, problem: Problem | None, arguments: Arguments
) -> Iterator[Case]:
    items = [item if isinstance(item, Instance) else str(item) for item in to_list(instances)]
    if not items:
        raise InputError("the list of instances is empty")
    visited_paths = set()
    for position, item in enumerate(items, 1):
        instance = item if isinstance(item, Instance) else load_instance(item)
        if problem is not None and not problem.contains_instance(instance):
            raise InputError(f"the instance is not one of {problem.name}: its model differs")
        if isinstance(item, Instance):
            yield create_case(
                instance, problem, "the instance" if len(items) == 1 else f"instance {position}"
            )
        elif item not in visited_paths:
            visited_paths.add(item)
            yield _create_file_case(instance, problem, item, arguments, "--instance")


def _create_file_case(
    instance: Instance, problem: Problem | None, path: FilePath, arguments: Arguments, option: str
) -> Case:
    arguments = None if arguments is None or str(path) == "/dev/stdin" else (*arguments, option, str(path))
    return replace(create_case(instance, problem, str(path)), source=Path(path), arguments=arguments)


def _build_suite_arguments(cases: Sequence[Case], shared_arguments: Arguments) -> Arguments:
    if len(cases) == 1:
        return cases[0].arguments
    if any(case.arguments is None for case in cases):
        return None
    return (*(shared_arguments or ()), *(case.label for case in cases))
