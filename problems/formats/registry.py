"""Models in other tools' formats. Each format is one module or package, imported when it is needed.

Its row in `_ALL_FORMATS` says which of these it defines:

- `read(source: Source) -> Instance`, for a file. The harness runs it in a process of its own, under limits.
- `read(source: Source, with_locations: bool)` in its place, if locations are so costly that it finds them on demand.
  If it simplifies constraints, it also takes `unchanged_since`, and refuses files that have changed after that time.
- `read_object(model, source: Source) -> Instance`, for a library's object.
- `serialize_instance(instance: Instance) -> str`, which keeps the count.

A reader raises an InputError with the name and location of an unsupported construct, and never skips a constraint.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
lazy from pkgutil import resolve_name

from ..errors import FilePath, InputError
from ..file_io import strip_compression_suffix
from ..instance import Instance
from ..locations import SourceEntry, SourceMap
from ..lowering import TooLarge
from ..provenance import DATA_PLACEHOLDER, Source, has_placeholder
lazy from .entry_matching import match_entries
lazy from .json_detection import detect_json_format
lazy from .rereading import try_reread

MAX_REREAD_CONSTRAINTS = 200_000
"""A second reading has no memory limit, and MiniZinc's paths take about a kilobyte for each constraint."""
MIN_REREAD_SECONDS, REREAD_TIME_FACTOR = 15, 6
"""The timeout of a second reading, which may decompose global constraints, relative to the first reading."""


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...] = ()
    """The suffixes of the files that it reads."""
    accepts_data: bool = False
    """Whether it accepts data files and -D."""
    accepts_n: bool = False
    library: str = ""
    """The package whose objects it reads."""
    writer_name: str = ""
    """Its name for `convert --to`."""
    is_script: bool = False
    """Whether reading a file executes it."""
    requires_integer_objective: bool = False
    """Whether the writer refuses a scaled objective."""
    locates_on_demand: bool = False
    """Whether `read` takes `with_locations`."""
    simplifies_constraints: bool = False
    """Whether `Source.preserves_constraints` changes what `read` returns."""

    def load_function(self, name: str) -> Any:
        """Import the format's module and return its function `name`."""
        return resolve_name(f"{__package__}.{self.module}:{name}")


_ALL_FORMATS = (
    Format("json", writer_name="json"),  # `load_instance` reads it
    Format(
        "minizinc",
        (".mzn",),
        accepts_data=True,
        accepts_n=True,
        writer_name="mzn",
        requires_integer_objective=True,
        locates_on_demand=True,
        simplifies_constraints=True,
    ),
    Format("flatzinc", (".fzn",), locates_on_demand=True),
    Format("xcsp3", (".xml", ".xcsp", ".xcsp3"), writer_name="xcsp3", requires_integer_objective=True),
    Format("dimacs", (".cnf", ".dimacs"), writer_name="cnf"),
    Format("scripts", (".py",), accepts_n=True, is_script=True),
    Format("cpsat_proto", (".pb", ".pbtxt", ".textproto", ".proto", ".txt", ".bin"), library="ortools"),
    Format("cpmpy_model", library="cpmpy"),
    Format("python_constraint_problem", library="constraint"),
)
FORMATS = tuple(format for format in _ALL_FORMATS if format.suffixes)
WRITERS = {format.writer_name: format for format in _ALL_FORMATS if format.writer_name}
_LIBRARIES = {format.library: format for format in _ALL_FORMATS if format.library}


def detect_format(path: FilePath) -> Format | None:
    """Return the format of `path`: by its suffix, or for a JSON file by its content."""
    # A pipe can be read only once.
    if has_json_suffix(path) and os.path.isfile(os.path.expanduser(path)):  # noqa: PTH111, PTH113
        with suppress(InputError):
            module = detect_json_format(path)
            return next((format for format in FORMATS if format.module == module), None)
    return get_format_by_suffix(path)


def get_format_by_suffix(path: FilePath) -> Format | None:
    suffix = strip_compression_suffix(path).suffix.lower()
    return next((format for format in FORMATS if suffix in format.suffixes), None)


def has_json_suffix(path: FilePath) -> bool:
    return strip_compression_suffix(path).suffix.lower() == ".json"


def read(source: Source) -> Instance:
    assert source.path is not None
    format = detect_format(source.path)
    if format is None:
        if has_json_suffix(source.path):
            detect_json_format(source.path)  # raises the syntax error, if there is one
        raise InputError(f"{source.path} is not a model in a supported format")
    has_script_data = format.is_script and has_placeholder(source.arguments, DATA_PLACEHOLDER)
    if ((source.data and not has_script_data) or source.defines) and not format.accepts_data:
        raise InputError(f"{source.path} takes neither a data file nor -D")
    if source.n is not None and not format.accepts_n:
        raise InputError(f"{source.path} has no size, so it takes no N")
    start = time.time()
    instance = format.load_function("read")(source)
    if instance.source_map is not None or not format.locates_on_demand:
        return instance
    if len(instance.constraints) > MAX_REREAD_CONSTRAINTS:
        return instance
    timeout = max(MIN_REREAD_SECONDS, REREAD_TIME_FACTOR * (time.time() - start))
    load_unsimplified = None
    if format.simplifies_constraints:
        load_unsimplified = partial(
            try_reread,
            format.module,
            source._replace(preserves_constraints=True),
            timeout,
            unchanged_since=start,
        )
    load_entries = partial(_load_source_entries, format, source, instance, timeout)
    return instance.replace_unvalidated(
        source_map=SourceMap(instance.constraints, load_entries, load_unsimplified)
    )


def _load_source_entries(
    format: Format, source: Source, instance: Instance, timeout: float
) -> Sequence[SourceEntry]:
    """Read `source` again, with locations, and return those of the constraints of `instance`."""
    located = try_reread(
        format.module, source._replace(preserves_constraints=False), timeout, with_locations=True
    )
    return match_entries(instance, located) if located else [None] * len(instance.constraints)


def is_model_object(value: Any) -> bool:
    return _find_library(value) is not None


def read_object(model: Any, source: Source) -> Instance:
    return _LIBRARIES[_find_library(model) or ""].load_function("read_object")(model, source)


def serialize_instance(instance: Instance, format: str) -> str:
    if format not in WRITERS:
        raise InputError(f"the format is one of {', '.join(WRITERS)}, not {format!r}")
    if (
        WRITERS[format].requires_integer_objective
        and instance.objective is not None
        and instance.objective.is_scaled
    ):
        raise InputError(
            f"cannot write this model as {format}: its objective has values that are not integers, and an integer "
            "objective would change the optimum. Convert it to json, or scale the objective to integers"
        )
    try:
        return WRITERS[format].load_function("serialize_instance")(instance)
    except TooLarge as error:
        raise InputError(f"cannot write this model as {format}: {error}") from None


def _find_library(value: Any) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((package for package in packages if package in _LIBRARIES), None)
