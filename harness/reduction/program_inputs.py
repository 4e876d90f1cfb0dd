"""The files and the commands of the solvers that are programs: `--program`, `ace` and `choco`."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...problems import InputError
from ...problems.file_io import read_model_text
from ...problems.lowering import TooLarge
from ...solvers import Unavailable
from ...solvers.programs import CompileError, Program
from ...solvers.programs.file_solver import FileSolver
from ...solvers.programs.placeholders import expand_placeholders
from ...solvers.runtime.context import get_context, use_context
from ...solvers.specs.variants import BuiltInSpec
from ..cases.discovery import to_absolute_path
from .command_engine import MODEL_PLACEHOLDER, CommandEngine
from .job import ReductionJob
from .reduction_input import ReductionInput, get_reader_name

_BUILT_INS_BY_FORMAT = {"xcsp3": ("ace", "choco")}
_READERS_BY_FORMAT = {"fzn": "flatzinc", "xcsp3": "xcsp3", "cnf": "dimacs"}
# Without one of these an engine answers another question, or is another engine.
_REQUIRED_OPTION = re.compile(r"-a|--all[-\w]*|--non-unique|-s=all|-xe|-n|--models.*|--solver|-cp|-jar|-[cm]")
_PATH_IN_ARGUMENT = re.compile(r"[^\s:=]*[./][^\s:=]*")


def iterate_program_inputs(
    reduction_input: ReductionInput, job: ReductionJob, format_name: str
) -> Iterator[tuple[str, CommandEngine]]:
    """If the solver reads `format_name`, yield the user's file if it has that format, and then its translation.

    The user's file may have an objective even if the optimum is not asked.
    """
    if (program := load_program(reduction_input, job, format_name)) is None:
        return
    solver, engine = program
    if (text := read_original_text(reduction_input, format_name)) is not None:
        yield text, engine
    if (case := reduction_input.find_case()) is not None and all(case.instance.domains):
        with suppress(TooLarge):
            yield solver.build_input(case.solver_instance).text, engine


def load_program(
    reduction_input: ReductionInput, job: ReductionJob, format_name: str
) -> tuple[FileSolver, CommandEngine] | None:
    """Return the solver and its command, or None unless it is a program that reads `format_name`."""
    spec = reduction_input.spec
    if isinstance(spec, Program):
        if f"{{{format_name}}}" not in spec.command_text:
            return None
    elif not isinstance(spec, BuiltInSpec) or spec.name not in _BUILT_INS_BY_FORMAT.get(format_name, ()):
        return None
    build_directory = job.temporary_directory / "program"
    build_directory.mkdir(exist_ok=True)
    try:
        solver = spec.load(build_directory)
    except (Unavailable, CompileError) as error:
        raise InputError(f"{spec.label} is unavailable: {error}") from None
    assert isinstance(solver, FileSolver)
    return solver, _create_program_engine(reduction_input, solver, build_directory)


def read_original_text(reduction_input: ReductionInput, format_name: str) -> str | None:
    """Return the text of the user's file, if it has the format `format_name`."""
    source = reduction_input.source
    if source is None or source.path is None or source.on:
        return None
    has_format = get_reader_name(source.path) == _READERS_BY_FORMAT[format_name]
    return read_model_text(source.path) if has_format else None


def create_command_engine(words: Sequence[str], versions: Sequence[str] = ()) -> CommandEngine:
    """Create the engine of the command `words`, which has MODEL_PLACEHOLDER and can run in any directory."""
    executable = Path(words[0])
    groups = [[executable.name if shutil.which(executable.name) == words[0] else words[0]]]
    for word in words[1:]:
        is_value = not word.startswith("-") and MODEL_PLACEHOLDER not in word
        if is_value and len(groups[-1]) == 1 and re.fullmatch(r"-[^=:]+", groups[-1][0]):
            groups[-1].append(word)
        else:
            groups.append([word])
    optional_groups = (
        tuple(group)
        for group in groups
        if group[0].startswith("-")
        and not _REQUIRED_OPTION.fullmatch(group[0])
        and MODEL_PLACEHOLDER not in group[0]
    )
    return CommandEngine(tuple(map(tuple, groups)), tuple(dict.fromkeys(optional_groups)), tuple(versions))


def make_paths_absolute(argument: str) -> str:
    """Return the command-line `argument` with each relative path of an existing file made absolute."""

    def resolve_path(text: str) -> str:
        return str(to_absolute_path(text)) if os.access(text, os.F_OK) else text

    if os.path.isfile(argument):  # noqa: PTH113
        return resolve_path(argument)
    return _PATH_IN_ARGUMENT.sub(lambda match: resolve_path(match[0]), argument)


def _create_program_engine(
    reduction_input: ReductionInput, solver: FileSolver, build_directory: Path
) -> CommandEngine:
    arguments = [*solver.arguments, *solver.enumeration_arguments]
    if reduction_input.seed is not None:
        arguments += solver.seed_arguments
    with use_context(get_context()._replace(seed=reduction_input.seed)):
        size = reduction_input.case.n if any("{n}" in argument for argument in arguments) else 0
        arguments = [make_paths_absolute(expand_placeholders(argument, size)) for argument in arguments]
    # A program that was compiled from its source is copied to the report.
    built_paths = (path for path in build_directory.rglob("*") if path.is_file())
    is_built = any(str(build_directory) in word for word in solver.command)
    files = {
        f"program/{path.relative_to(build_directory)}": path.read_bytes() for path in built_paths if is_built
    }
    words = [
        *(word.replace(str(build_directory), "./program") for word in solver.command),
        *(argument.replace(solver.exchange_format.placeholder, MODEL_PLACEHOLDER) for argument in arguments),
    ]
    engine = create_command_engine(words, [solver.version] if solver.version else _hash_named_files(words))
    return replace(engine, success_exit_codes=solver.exchange_format.success_exit_codes, files=files)


def _hash_named_files(words: Sequence[str]) -> list[str]:
    """Identify a program, whose version is unknown, by the checksum of each file that its command `words` name."""
    paths = (Path(text) for word in words for text in word.split(os.pathsep) if text.startswith("/"))
    return [
        f"{path.name}, SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()}"
        for path in paths
        if path.is_file()
    ]
