"""Convert the parser's options to the harness's keywords."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..harness.cases.selection import CaseOptions
from ..problems import InputError
from ..problems.provenance import DATA_PLACEHOLDER, has_placeholder
from ..problems.sizes import parse_size
lazy from .programs import parse_solver_arguments

STDOUT_PATHS = ("-", "/dev/stdout")


def extract_case_options(options: dict[str, Any]) -> tuple[int | None, Any]:
    """Remove the options that select one case from `options`. An argument that is no path is the size."""
    arguments: Sequence[str] = options.pop("words", ())
    has_data_files = has_placeholder(options.get("arguments", ()), DATA_PLACEHOLDER)  # of any name
    files = [
        argument
        for argument in arguments
        if "/" in argument
        or any(map(str.isalpha, Path(argument).suffix))
        or (has_data_files and os.access(argument, os.F_OK))
    ]
    sizes = [argument for argument in arguments if argument not in files] + (
        [options.pop("size")] if "size" in options else []
    )
    if len(sizes) > 1:
        raise InputError(f"give one size, not {' and '.join(sizes)}")
    case_options = {key: options.pop(key) for key in CaseOptions.__annotations__ if key in options}
    return parse_size(sizes[0]) if sizes else None, {
        **case_options,
        "model": files,
    } if files else case_options


def build_comparison_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """Convert `options` to keywords of `check`, `bench` or `fuzz`.

    The parser stores solvers and programs in one list, in command-line order, each program as a list.
    """
    paths, pattern, solver_arguments = (
        options.pop("words", []),
        options.pop("pattern", None),
        options.get("solvers", []),
    )
    if any(isinstance(solver, list) for solver in solver_arguments):
        options["solvers"], models = parse_solver_arguments(solver_arguments, pattern)
        paths = [*paths, *models]
    elif pattern is not None:
        raise InputError("--pattern needs a --program")
    return {**options, "model": paths} if paths else options


def check_csv_file(path: str | None, as_json: bool) -> None:
    """Reject a bad `path` for --csv before the solvers run, which may take long."""
    if path in STDOUT_PATHS and as_json:
        raise InputError("--csv and --json cannot both go to stdout: give --csv a file")
    if path is None or path in STDOUT_PATHS:
        return
    if Path(path).suffix.lower() != ".csv":  # so that a model after a bare --csv is not overwritten
        raise InputError(f"the file of --csv must end in .csv, which {path} does not")
    if Path(path).is_dir() or not os.access(Path(path).parent, os.W_OK):
        raise InputError(f"cannot write {path}: it must be a file in a directory that you can write to")
