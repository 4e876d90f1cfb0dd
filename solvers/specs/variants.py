"""The specs of the solvers that are written in Python."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
lazy import pickle
lazy from importlib.metadata import EntryPoint

from ...problems import InputError, Instance
from .. import native, pickling, sources
from ..native.registry import TOOLS, load_tool_class
from ..registry import BUILT_INS, BuiltIn
from ..solver import Solver, Unavailable
from .base import SolverSpec
from .factory import create_solver
from .options import format_options
lazy from ...problems.module_loading import find_defined_subclass, import_file
lazy from ..engine_support import libraries
lazy from ..native.script_settings import find_script_hazard


class _SpecWithOptions(SolverSpec):
    options: Mapping[str, Any]

    def list_unset_options(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.options]

    def add_options(self, options: Mapping[str, Any]) -> SolverSpec:
        label = f"{self.label.rstrip(':, ')}{',' if self.options else ':'}{format_options(options)}"
        return replace(self, label=label, options={**self.options, **options})


@dataclass(frozen=True)
class BuiltInSpec(_SpecWithOptions):
    name: str
    options: Mapping[str, Any]

    @property
    def built_in(self) -> BuiltIn:
        return BUILT_INS[self.name]

    def load(self, temporary_directory: Path = Path()) -> Solver:
        return create_solver(self.built_in.load(), self.options)

    def compute_fingerprint(self) -> str:
        return sources.hash_files(self.built_in.source_paths, sorted(self.options.items()))

    def build_checkpoint_identity(self, version: str) -> dict[str, Any]:
        """Omit the code and the engine's `version`, so that a checkpoint remains valid after an upgrade."""
        return {"solver": self.label, "revision of parts": self.built_in.parts_revision}


@dataclass(frozen=True)
class NativeSpec(_SpecWithOptions):
    options: Mapping[str, Any]
    tool: str = ""
    backend: str = ""
    """The script's CPMpy solver, which determines the family. The option `solver` overrides it."""
    python: str = ""
    """The interpreter that read the script. The option `python` overrides it."""
    script_hazard: str = field(default="", compare=False)
    """As `Solver.hazard`, for the script's own call. Only `count` reads it, so a suite needs no worker for each."""

    @property
    def is_native(self) -> bool:
        return True

    def resolve_backend(self, instance: Instance) -> NativeSpec:
        if (origin := instance.origin) is None:
            return replace(self, tool="", backend="", python="", script_hazard="")
        backend = "" if "solver" in self.options else origin.backend
        hazard = find_script_hazard(origin, self.options)
        return replace(
            self, tool=origin.tool, backend=backend, python=origin.source.python, script_hazard=hazard
        )

    def load(self, temporary_directory: Path = Path()) -> Solver:
        if self.tool not in TOOLS:
            raise Unavailable(
                "native runs a MiniZinc, FlatZinc, XCSP3, OR-Tools, CPMpy or python-constraint model "
                "as it was written, with nothing added, not even the bound of --optimal"
            )
        options = {"solver": self.backend, **self.options} if self.backend else self.options
        if self.python:
            options = {"python": self.python, **options}
        solver = create_solver(load_tool_class(self.tool), options)
        solver.hazard = solver.hazard or self.script_hazard
        return solver

    def compute_fingerprint(self) -> str:
        paths = [
            path for package in (native, libraries) for path in sources.find_package_paths(package.__name__)
        ]
        return sources.hash_files(paths, sorted(self.options.items()))


@dataclass(frozen=True)
class InstalledSpec(_SpecWithOptions):
    entry_point: str
    options: Mapping[str, Any]

    def load(self, temporary_directory: Path) -> Solver:
        try:
            definition = EntryPoint("", self.entry_point, "").load()
        except ImportError as error:
            raise Unavailable(f"{type(error).__name__}: {error}") from None
        # `-s all` includes installed solvers, so a function cannot be assumed to count the selected problem.
        return create_solver(definition, self.options, supports_any_problem=False)

    def compute_fingerprint(self) -> str:
        package = re.split("[.:]", self.entry_point)[0]
        return sources.hash_files(
            sources.find_package_paths(package), (self.entry_point, sorted(self.options.items()))
        )


@dataclass(frozen=True)
class FileSpec(_SpecWithOptions):
    path: Path
    options: Mapping[str, Any]
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    def load(self, temporary_directory: Path) -> Solver:
        path = (
            sources.unpack_files(self.files, temporary_directory) / self.path.name
            if self.files
            else self.path
        )
        module = import_file(path)
        definition = find_defined_subclass(module, Solver) or getattr(module, "count", None)
        if definition is None:
            raise InputError("the file defines neither a Solver class nor a function count(n)")
        return create_solver(definition, self.options)

    def compute_fingerprint(self) -> str:
        return sources.hash_files(sources.collect_local_imports(self.path), sorted(self.options.items()))

    def to_portable(self) -> FileSpec:
        files = sources.pack_files(sources.collect_local_imports(self.path), self.path.parent)
        return FileSpec(self.label, self.path, self.options, files)


@dataclass(frozen=True)
class ObjectSpec(SolverSpec):
    pickle_data: bytes = field(repr=False)
    source: Path | None
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    def load(self, temporary_directory: Path) -> Solver:
        if self.files:
            sys.path.append(str(sources.unpack_files(self.files, temporary_directory)))
        return create_solver(pickle.loads(self.pickle_data), {})

    def compute_fingerprint(self) -> str:
        return pickling.compute_fingerprint(self.pickle_data, self.source)

    def to_cli_arguments(self) -> None:
        return None

    def to_portable(self) -> ObjectSpec:
        files = (
            sources.pack_files(sources.collect_local_imports(self.source), self.source.parent)
            if self.source
            else {}
        )
        return ObjectSpec(self.label, self.pickle_data, self.source, files)
