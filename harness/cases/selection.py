"""Select the cases that the user's problem, sizes, board, instances or models describe."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from ...problems import InputError, Instance
from ...problems.errors import FilePath, format_truncated
from ...problems.sizes import Sizes, parse_sizes
from ...solvers.specs import SkippedFile
from ..budgets import STARTUP_TIMEOUT
from ..events import Listener, Note, ignore_event
from ..results import SkippedCase
from .case import AnonymousProblem, Case
from .case_sets import CaseSet, Series, Suite
from .problem_cases import Instances, ProblemLike, select_problem_cases, to_list
lazy from ...problems import formats
lazy from ...problems.formats.board.csplib_parameters import has_parameter_suffix
lazy from . import model_cases
lazy from .discovery import (
    DiscoveredModels,
    ModelEntry,
    accepts_data,
    find_models,
    is_script_file,
    pair_scripts_with_data,
)
lazy from .isolated_reader import IsolatedReader, SizedModel
lazy from .script_options import NO_SCRIPT_OPTIONS, parse_script_options
lazy from .variants import expand_sizes, label_variants

SCRIPT_KEYWORDS = ("arguments", "solve", "python")
SCRIPT_REQUIRED_MESSAGE = "--python, --solve and the arguments after -- go with a Python script as the model"


class CaseOptions(TypedDict, total=False):
    """The keywords that select the cases. Every function that runs cases takes them."""

    problem: ProblemLike | None
    board: FilePath | None
    instance: Instances | None
    model: Any
    """A model file, a list of models, data files and directories, or an OR-Tools, CPMpy or python-constraint object."""
    data: FilePath | Iterable[FilePath] | None
    define: Mapping[str, object] | None
    on: str | Iterable[str] | None
    arguments: Iterable[object] | None
    """A script's `sys.argv[1:]`. `{data}` in one stands for each data file, and `{n}` for each size."""
    solve: int | None
    """Which of a script's solves to take, from 1. The earlier ones run."""
    python: FilePath | None
    """The interpreter or virtual environment that reads a script, and runs `native` on it."""


def select_cases(
    positional: Any,
    case_options: CaseOptions,
    on_event: Listener = ignore_event,
    reading_timeout: float = STARTUP_TIMEOUT,
    preserves_constraints: bool = False,
    records_call_sites: bool = True,
) -> CaseSet:
    """Return the cases of `case_options`. `positional` is the sizes, or the value of `instance` or `model`."""
    if unknown := case_options.keys() - CaseOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options: dict[str, Any] = {key: value for key, value in case_options.items() if value is not None}
    sizes = positional
    if isinstance(positional, Instance) or _is_model(positional):
        keyword = "instance" if isinstance(positional, Instance) else "model"
        if keyword in options:
            raise InputError(f"give one {keyword}, not two")
        sizes, options[keyword] = None, positional
    if "model" not in options and options.keys() & SCRIPT_KEYWORDS:
        raise InputError(SCRIPT_REQUIRED_MESSAGE)
    model_keywords = options.keys() & {"model", "data", "define", "on", *SCRIPT_KEYWORDS}
    if not model_keywords or (model_keywords == {"define"} and "board" in options):
        return select_problem_cases(sizes, **options)
    if "model" not in options:
        raise InputError("a data file, -D and --on go with a model file")
    if other_keywords := options.keys() - model_keywords:
        raise InputError(f"give a model or --{min(other_keywords)}, not both")
    return _select_model_cases(
        sizes, options, IsolatedReader(reading_timeout, on_event, preserves_constraints, records_call_sites)
    )


def _is_model(argument: Any) -> bool:
    if argument is None or isinstance(argument, int | range):
        return False
    if isinstance(argument, list | tuple):
        return any(map(_is_model, argument))
    if isinstance(argument, str | PathLike):
        is_number = not str(argument).strip("0123456789")  # 8 is a size, even beside a directory of that name
        is_directory = not is_number and os.access(f"{argument}/", os.F_OK)
        return isinstance(argument, PathLike) or is_directory or any(map(str.isalpha, Path(argument).suffix))
    return formats.is_model_object(argument)


def _select_model_cases(
    sizes: Sizes | None, case_options: Mapping[str, Any], reader: IsolatedReader
) -> CaseSet:
    model = case_options["model"]
    options = model_cases.parse_model_options(case_options.get("define"), case_options.get("on"))
    options = options._replace(script=parse_script_options(*map(case_options.get, SCRIPT_KEYWORDS)))
    if formats.is_model_object(model):
        if sizes is not None or "data" in case_options:
            raise InputError("a model object takes neither a size nor a data file")
        return Suite([model_cases.create_object_case(model, options, reader)], None)
    model_paths, data_paths = to_list(model), to_list(case_options.get("data", ()))
    paths = [*model_paths, *data_paths]
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise InputError(
            f"a model is a file, or an OR-Tools, CPMpy or python-constraint object, not {format_truncated(model)}"
        )
    if options.script.takes_size and sizes is None:
        raise InputError("the script's arguments have {n}: give the sizes with -n")
    discovered = (
        pair_scripts_with_data(model_paths, data_paths) if options.script.takes_data else find_models(paths)
    )
    arguments = (*map(str, paths), *options.arguments)
    _report_skipped_files(discovered.skipped_files, reader.on_event)
    if not discovered.entries and not discovered.omitted:
        advice = "" if sizes is None else ": to judge programs, give their directory to --program"
        raise InputError(f"there is no model in {', '.join(map(str, paths))}{advice}")
    _validate_model_options(discovered.entries, options)
    if sizes is None:
        return _create_suite(discovered, options, arguments, reader)
    return _select_sizes(sizes, discovered, options, arguments, reader)


def _validate_model_options(entries: Sequence[ModelEntry], options: model_cases.ModelOptions) -> None:
    if options.script != NO_SCRIPT_OPTIONS and not any(is_script_file(entry.model) for entry in entries):
        raise InputError(SCRIPT_REQUIRED_MESSAGE)
    has_unused_defines = options.defines and not any(accepts_data(entry.model) for entry in entries)
    for entry in entries:
        if options.on and has_parameter_suffix(entry.model):
            raise InputError(f"{entry.model} is a board, which does not take --on")
        if (options.on or has_unused_defines) and model_cases.is_instance_file(entry.model):
            raise InputError(f"{entry.model} is a saved instance, which takes neither -D nor --on")


def _select_sizes(
    sizes: Sizes,
    discovered: DiscoveredModels,
    options: model_cases.ModelOptions,
    arguments: tuple[str, ...],
    reader: IsolatedReader,
) -> CaseSet:
    paths = [entry.model for entry in discovered.entries]
    if all(map(model_cases.is_instance_file, paths)):
        return select_problem_cases(sizes, instance=paths)
    if len(paths) > 1:
        return _create_sized_suite(sizes, discovered, options, arguments, reader)
    if has_parameter_suffix(paths[0]):
        return select_problem_cases(sizes, board=paths[0], define=dict(options.defines))
    problem = SizedModel(options.create_source(paths[0], discovered.entries[0].data), reader)
    create_case = partial(model_cases.create_sized_file_case, problem, arguments)
    return Series(problem, parse_sizes(sizes, problem), arguments, create_case, discovered.skipped_files)


def _create_sized_suite(
    sizes: Sizes,
    discovered: DiscoveredModels,
    options: model_cases.ModelOptions,
    arguments: tuple[str, ...],
    reader: IsolatedReader,
) -> Suite:
    """Return a suite with each of the `discovered` models at each of `sizes`."""
    for entry in discovered.entries:
        if (format := formats.detect_format(entry.model)) is None or not format.accepts_n:
            raise InputError(
                f"{entry.model} has no size, so it takes no N: to judge programs, give their directory to --program"
            )
    parsed_sizes = parse_sizes(sizes, AnonymousProblem("a model"))
    sized_models = discovered._replace(entries=expand_sizes(discovered.entries, parsed_sizes))
    return _create_suite(sized_models, options, (*arguments, "-n", ",".join(map(str, parsed_sizes))), reader)


def _create_suite(
    discovered: DiscoveredModels,
    options: model_cases.ModelOptions,
    arguments: tuple[str, ...],
    reader: IsolatedReader,
) -> Suite:
    entries = discovered.entries
    models = [
        entry
        for entry in entries
        if not (has_parameter_suffix(entry.model) or model_cases.is_instance_file(entry.model))
    ]
    case_by_entry = dict(zip(models, model_cases.read_file_cases(models, options, reader), strict=True))
    items = [
        case_by_entry.get(entry) or _load_saved_case(entry.model, dict(options.defines)) for entry in entries
    ]
    cases = label_variants(entries, items)
    omitted = [*(item for item in items if isinstance(item, SkippedCase)), *discovered.omitted]
    if not cases:
        remainder = f" (and none of the other {len(omitted) - 1:,} can be read)" if len(omitted) > 1 else ""
        raise InputError(omitted[0].reason + remainder)
    return Suite(
        cases,
        cases[0].arguments if len(entries) == 1 and not omitted else arguments,
        omitted,
        discovered.skipped_files,
    )


def _load_saved_case(path: Path, define: Mapping[str, object]) -> Case | SkippedCase:
    try:
        if has_parameter_suffix(path):
            return select_problem_cases(None, board=path, define=define).get_single_case()
        return select_problem_cases(None, instance=path).get_single_case()
    except InputError as error:
        return SkippedCase(str(path), str(error))


def _report_skipped_files(skipped_files: Sequence[SkippedFile], on_event: Listener) -> None:
    """Emit a note for each script in `skipped_files`, as it may be a model, and one for all the other files."""
    other_files = []
    for file, reason in skipped_files:
        if is_script_file(file):
            on_event(Note(f"Skipping {file}: {reason}. To run it, give its path."))
        else:
            other_files.append(file)
    if other_files:
        remainder = f" and {len(other_files) - 1:,} more" if len(other_files) > 1 else ""
        on_event(Note(f"Skipping what is not a model: {other_files[0]}{remainder}"))
