"""Read MiniZinc through the `minizinc` flattener. The variables that no definition determines are counted."""

import json
import re
import tempfile
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...file_io import read_model_text
from ...instance import Instance
from ...minizinc_driver import MiniZincDriver, MiniZincError, build_input_arguments
from ...provenance import Origin, Source
from ..flatzinc.parser import parse_text
from ..flatzinc.syntax import Model
from ..flatzinc.translation import translate_model
from . import defects
from .constraint_marks import MARK_DECLARATIONS, ConstraintMarker
from .definitions import find_free_definitions
from .instrumentation import rewrite_sources, write_instrumented_library, write_instrumented_sources
from .library import add_reified_predicates, write_configuration
from .marked_calls import extract_constraints, locate_constraints
from .name_annotations import (
    DeclaredVariable,
    TypeDescription,
    collect_enums,
    extract_marks,
    format_marks,
    is_refuted,
    iterate_declared_variables,
)
lazy from .paths import PathLocator, map_display_paths

# An output item would hide variables, and half reification would leave auxiliary variables undetermined.
# MiniZinc's optimiser can change counts. Only `native` uses it, so that such a defect shows as a disagreement.
_FLATTEN_OPTIONS = ("--compile", "--output-mode", "dzn", "--no-output-ozn", "--no-half-reifications", "-O0")
_INDEPENDENT_FLATTENING_ADVICE = (
    "This error arises only when each constraint is reified, without the domains that the others imply: "
    "declare the bounds of the variables that this constraint uses"
)
_PATHS_OPTION = "--keep-paths"


def read(source: Source, with_locations: bool = False, unchanged_since: float | None = None) -> Instance:
    """Read `source`, with a source map if `with_locations`. Refuse it if a file changed after `unchanged_since`."""
    assert source.path is not None
    if not read_model_text(source.path).strip():
        raise InputError(f"{source.path} is empty")
    driver = MiniZincDriver()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        try:
            solver = ["--solver", write_configuration(directory, driver.path)]
            version = driver.read_version()
            interface, types = _describe_model(
                driver, [*solver, *build_input_arguments(source._replace(n=None), directory)]
            )
            variables = _select_variables(interface, types, source)
            annotations_path = directory / "crosscount_marks.mzn"
            annotations_path.write_text(format_marks(variables), encoding="utf-8")
            inputs = build_input_arguments(source, directory)
            included_files, marker = interface.get("included_files", ()), ConstraintMarker(source, inputs)
            if unchanged_since is not None:
                _require_unchanged([source.path, *source.data, *map(Path, included_files)], unchanged_since)
            if source.preserves_constraints:
                add_reified_predicates(directory, driver.find_stdlib_directory(), MARK_DECLARATIONS)
                inputs, included_files = rewrite_sources(
                    inputs, included_files, directory / "marked", marker.mark_constraints
                )
            arguments = [*solver, *_FLATTEN_OPTIONS, *inputs, annotations_path]
            if with_locations:
                arguments.append(_PATHS_OPTION)
            model, warnings = _flatten_model(driver, version, arguments, included_files, source, directory)
        except MiniZincError as error:
            message = _format_error(str(error), source, directory)
            if source.preserves_constraints:
                read(source._replace(preserves_constraints=False))  # raises if the error is the model's own
                message = f"{message}. {_INDEPENDENT_FLATTENING_ADVICE}"
            raise InputError(message) from None
        marked_calls = extract_constraints(model, marker.sites) if source.preserves_constraints else {}
        named_variables, locations = list(extract_marks(model, variables)), []
        if with_locations:
            display_paths = map_display_paths(source, arguments, included_files)
            locations = PathLocator(display_paths, collect_enums(variables, named_variables)).locate_calls(
                model.calls
            )
    with _prefix_errors(source):
        optional_names = [name for name, description in types.items() if description.get("optional")]
        defects.check_optional_domains(warnings, optional_names, version)
    origin = Origin("minizinc", source, reader=version)
    if source.preserves_constraints:
        instance = translate_model(
            model, named_variables, origin, removable_calls=list(marked_calls.values())
        )
        return locate_constraints(instance, list(marked_calls))
    return translate_model(model, named_variables, origin, locations)


def _require_unchanged(paths: Iterable[Path], time: float) -> None:
    for path in paths:
        if path.expanduser().stat().st_ctime > time:
            raise InputError(f"{path} has changed since it was first read")


def _describe_model(
    driver: MiniZincDriver, arguments: list[Any]
) -> tuple[dict[str, Any], dict[str, TypeDescription]]:
    """Return the model interface, which lists the inputs and outputs, and the type of each top-level name."""
    output = driver.read_output("--model-interface-only", "--model-types-only", *arguments).strip()
    interface, end = json.JSONDecoder().raw_decode(output)
    return interface, json.loads(output[end:])["var_types"]["vars"]


def _select_variables(
    interface: dict[str, Any], types: dict[str, TypeDescription], source: Source
) -> list[DeclaredVariable]:
    if source.n is not None and "n" not in interface["input"]:
        reason = "n already has a value" if "n" in types else "there is no parameter n"
        raise InputError(f"{source.path} takes no N, as {reason}: declare `int: n;` and leave it unassigned")
    free_definitions = find_free_definitions(source, interface.get("included_files", ()))
    with _prefix_errors(source):
        outputs = interface["output"]
        variables = list(iterate_declared_variables(outputs | types, outputs, free_definitions, source.on))
        if variables and source.preserves_constraints:  # an explanation names the defined variables too
            names = {variable.name for variable in variables}
            declared_variables = iterate_declared_variables(types, (), (), ("*",))
            variables += (variable for variable in declared_variables if variable.name not in names)
        if variables or source.on:
            return variables
        # Keep every variable in the flat model, so that a model that counts none of them is refused.
        return list(iterate_declared_variables(types, (), (), ("*",)))


def _flatten_model(
    driver: MiniZincDriver,
    version: str,
    arguments: list[Any],
    included_files: Iterable[str],
    source: Source,
    directory: Path,
) -> tuple[Model, str]:
    """Run `driver` with `arguments`, writing in `directory`. Return the flat model and MiniZinc's warnings.

    Raise InputError if the release `version` is known to flatten the model wrongly.
    """

    def run_flattener(*arguments: str | Path) -> tuple[Model, str]:
        flat_path = directory / "flat.fzn"
        warnings = driver.collect_warnings("--fzn", flat_path, *arguments)
        return parse_text(
            read_model_text(flat_path), lambda _: str(source.path), _PATHS_OPTION in arguments
        ), warnings

    if not defects.is_older_than(version, defects.PARTIAL_FACTOR_FIX):
        return run_flattener(*arguments)
    library_options = ["-I", directory / "instrumented_library"]
    write_instrumented_library(driver.find_stdlib_directory(), library_options[1])
    instrumented_arguments = write_instrumented_sources(arguments, included_files, directory / "instrumented")
    try:
        model, warnings = run_flattener(*library_options, *instrumented_arguments)
    except MiniZincError:
        if instrumented_arguments == arguments:
            raise
        # The model has an error, or a `let` constraint that cannot be reified and so is in the root context.
        instrumented_arguments = arguments
        model, warnings = run_flattener(*library_options, *arguments)
    # The mark of a `let` is removed with its unused precondition, so only the control model may have it.
    if defects.find_definedness_marks(model) or instrumented_arguments != arguments:
        overloads_path = directory / "crosscount_products.mzn"
        overloads_path.write_text(defects.PRODUCT_OVERLOADS, encoding="utf-8")
        control_model, _ = run_flattener(*library_options, *instrumented_arguments, overloads_path)
        if source.preserves_constraints:  # no constraint is in the root context, so most would be refused
            model, arguments = control_model, [*arguments, overloads_path]
        with _prefix_errors(source):
            defects.check_partial_factors(model, control_model, version)
            defects.check_partial_arguments(model, version)
    elif not is_refuted(model):
        return model, warnings  # the instrumentation had no effect
    return run_flattener(*arguments)


@contextmanager
def _prefix_errors(source: Source) -> Generator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from None


def _format_error(message: str, source: Source, temporary_directory: Path) -> str:
    """Rewrite MiniZinc's `message` with the user's paths, in place of the copies in `temporary_directory`."""
    assert source.path is not None
    message = re.sub(rf"{re.escape(str(temporary_directory))}/(file\d+/|marked(?=/))?", "", message).replace(
        f"{Path.cwd()}/", ""
    )
    if unassigned := re.findall(r"variable `([^']+)' must be defined", message):
        return (
            f"{source.path}: the model needs a value for {', '.join(unassigned)}: "
            f"give a data file, or -D {unassigned[0]}=..."
        )
    if "multiple assignment" in message and (reassignment := re.search(r"cmd:/(\w+) =", message)):
        return (
            f"{source.path}: {reassignment[1]} has a value already: "
            "remove that assignment to set it on the command line"
        )
    return message if source.path.name in message else f"{source.path}: {message}"
