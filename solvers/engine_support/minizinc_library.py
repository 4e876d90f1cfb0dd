"""Flatten a model with a solver's own library, even if parts of that library do not compile.

An old solver library, such as Debian's for Gecode, replaces whole files of the standard library. Standard files
that call the replaced predicates may then fail to type-check, and the replacements have no reified form.
The standard library ignores others, such as all_different_int.mzn, so adapters connect those to their fzn_ names.
"""

import os
import re
import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path

from ...problems.minizinc_driver import MiniZincDriver, MiniZincError
from ..runtime.context import report_configuration
from ..solver import NoAnswer

_TRACE_PREFIX = "crosscount_decomposed "
_DECOMPOSITION_HEAD = re.compile(r"\bpredicate\s+fzn_(\w+)\s*\([^;=]*\)[^;=]*=")
_NOT_AN_ALIAS = r"(?!\s*fzn_\w+\([^;()]*\)\s*;)"  # a body that only calls another fzn_ predicate
# The constraints whose obsolete name is not their fzn_ name without the prefix.
_OBSOLETE_NAMES = {"count_eq": "count"}


class SolverLibrary:
    def __init__(
        self, driver: MiniZincDriver, solver_id: str, solver_version: str, mznlib: list[str]
    ) -> None:
        """Locate the library from `mznlib` of the solver configuration, whose elements are paths or -G and a name."""
        self._driver, self._solver_id, self._solver_version = driver, solver_id, solver_version
        self._mznlib = mznlib
        self._invalid_files: set[str] = set()
        """The solver's files that do not type-check."""
        self._conflicts: dict[str, set[str]] = {}
        """For each standard file that does not type-check, the solver's files that cause the error."""
        self._written_directories: dict[tuple[frozenset[str], frozenset[str]], tuple[list[str], Path]] = {}

    def prepare_files(self) -> None:
        """Write the library files that the first `compile_model` needs, so that no timed run does."""
        self._prepare_directories(self._invalid_files)

    def compile_model(self, *arguments: str | Path) -> None:
        """Run `minizinc --compile` with `arguments`, and report the constraints that had to be decomposed.

        Raise NoAnswer if MiniZinc rejects the model for this solver.
        """
        removed_files = set(self._invalid_files)
        while True:
            try:
                output = self._run_compiler(arguments, removed_files)
                break
            except MiniZincError as error:
                if not error.is_rejection:
                    raise
                if not self._try_exclude_files(error.stderr.rpartition("Error:")[2], removed_files):
                    raise NoAnswer(
                        f"MiniZinc cannot flatten the model for {self._solver_version}: {error}"
                    ) from None
        if names := set(re.findall(rf"{_TRACE_PREFIX}(\w+)", output)):
            labels = sorted(re.sub(r"(\w+)_(reif|imp)$", r"reified \1", name) for name in names)
            report_configuration(
                f"{', '.join(labels)} decomposed: {self._solver_version} has no definition that compiles"
            )

    def _try_exclude_files(self, message: str, removed_files: set[str]) -> bool:
        """Exclude the library files that may cause the error `message`. Return False if none is left."""
        declaring_files = self._find_declaring_files(message) - removed_files
        location = re.search(r"/(std|overlay|crosscount_library)/(\w+\.mzn):", message)
        directory_name, file_name = location.groups() if location and "type error" in message else ("", "")
        if directory_name == "crosscount_library" and file_name in self._overrides.keys() - removed_files:
            self._invalid_files.add(file_name)
            removed_files.add(file_name)
        elif directory_name and declaring_files and file_name not in self._conflicts:
            self._conflicts[file_name] = declaring_files
        elif declaring_files:
            removed_files |= declaring_files
        elif removed_files != self._overrides.keys():
            removed_files.update(self._overrides)
        else:
            return False
        return True

    def _run_compiler(self, arguments: tuple[str | Path, ...], removed_files: set[str]) -> str:
        """Compile without the solver's `removed_files` and the conflicting standard files. Return stdout."""
        library_options, overlay_directory = self._prepare_directories(removed_files)
        return self._driver.read_output(
            "--solver", self._solver_id, "--compile", *library_options, *arguments, "-I", overlay_directory
        )

    def _prepare_directories(self, removed_files: set[str]) -> tuple[list[str], Path]:
        """Return the options that select the solver's library without `removed_files`, and the overlay directory.

        The hundreds of files take as long to write as a small model takes to flatten, so they are reused.
        """
        blanked_files = [name for name, files in self._conflicts.items() if not files <= removed_files]
        key = frozenset(removed_files), frozenset(blanked_files)
        if key not in self._written_directories:
            directory = Path(tempfile.mkdtemp()).resolve()
            weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
            self._written_directories[key] = (
                self._copy_solver_library(directory / "crosscount_library", removed_files),
                self._write_overlay(directory / "overlay", removed_files, blanked_files),
            )
        return self._written_directories[key]

    def _copy_solver_library(self, directory: Path, removed_files: set[str]) -> list[str]:
        if not self._overrides:
            return []
        shutil.copytree(self._directories[0], directory, copy_function=shutil.copyfile)
        for name in removed_files:
            (directory / name).unlink()
        # MiniZinc 2.6 resolves even an absolute -G against this directory.
        return ["-G", os.path.relpath(directory, self._stdlib_directory)]

    def _write_overlay(self, directory: Path, removed_files: set[str], blanked_files: list[str]) -> Path:
        texts = dict(self._traced_decompositions)
        for name, (solver_file, text) in self._adapters.items():
            if solver_file not in removed_files:
                texts[name] = text
        directory.mkdir()
        for name, text in (texts | dict.fromkeys(blanked_files, "")).items():
            (directory / name).write_text(text, encoding="utf-8")
        return directory

    def _find_declaring_files(self, message: str) -> set[str]:
        """Return the solver's overriding files that declare a predicate that the error `message` names."""
        names = set(re.findall(r"[`'](\w+)['(]", message))
        return {file_name for file_name, predicates in self._overrides.items() if predicates & names}

    @cached_property
    def _stdlib_directory(self) -> Path:
        return self._driver.find_stdlib_directory()

    @cached_property
    def _directories(self) -> list[Path]:
        paths = (self._stdlib_directory / path.removeprefix("-G") for path in self._mznlib)
        return [path for path in paths if path.is_dir()]

    @cached_property
    def _standard_files(self) -> dict[str, str]:
        """Return the text of each standard file that the solver does not replace."""
        solver_files = {path.name for directory in self._directories for path in directory.glob("*.mzn")}
        paths = (self._stdlib_directory / "std").glob("*.mzn")
        return {path.name: _read_without_comments(path) for path in paths if path.name not in solver_files}

    @cached_property
    def _traced_decompositions(self) -> dict[str, str]:
        """Return copies of the standard decompositions that print their name when they are called."""
        traced_head = (
            rf'\g<0> let {{ bool: crosscount_traced = trace_stdout("{_TRACE_PREFIX}\1\\n", true) }} in'
        )
        return {
            name: re.sub(_DECOMPOSITION_HEAD.pattern + _NOT_AN_ALIAS, traced_head, text)
            for name, text in self._standard_files.items()
            if name.startswith("fzn_")
        }

    @cached_property
    def _adapters(self) -> dict[str, tuple[str, str]]:
        """Return, by the name of a standard fzn_ file, the solver's obsolete file and a text that calls it."""
        included_files = set(re.findall(r'include "(\w+\.mzn)"', "".join(self._standard_files.values())))
        adapters = {}
        for name, text in self._standard_files.items():
            heads = list(_DECOMPOSITION_HEAD.finditer(text))
            if len(heads) != 1:
                continue
            head = heads[0]
            stem = name.removeprefix("fzn_").removesuffix(".mzn").removesuffix("_reif")
            obsolete_stem = _OBSOLETE_NAMES.get(stem, stem)
            solver_file, predicate = f"{obsolete_stem}.mzn", head[1].replace(stem, obsolete_stem)
            if stem == "table_bool":  # the obsolete predicate takes a matrix of integers
                continue
            is_ignored = solver_file not in included_files or stem in _OBSOLETE_NAMES
            if not is_ignored or predicate not in self._overrides.get(solver_file, ()):
                continue
            # A solver file that calls the fzn_ name itself would recurse through the adapter.
            if "fzn_" not in _read_without_comments(self._directories[0] / solver_file):
                arguments = ", ".join(re.findall(r"(?<!:):(?!:)\s*(\w+)", head[0]))
                includes = "".join(re.findall(r'include "[^"]+";\n?', text))
                call = f"{head[0]} {predicate}({arguments});"
                adapters[name] = solver_file, f'{includes}include "{solver_file}";\n{call}\n'
        return adapters

    @cached_property
    def _overrides(self) -> dict[str, set[str]]:
        """Return the predicates of each solver file that replaces a standard global constraint's file."""
        if not self._directories:
            return {}
        return {
            path.name: set(re.findall(r"predicate\s+(\w+)", text))
            for path in self._directories[0].glob("*.mzn")
            if not path.name.startswith(("fzn_", "redefinitions", "solver_redefinitions"))
            and (self._stdlib_directory / "std" / path.name).is_file()
            and (text := _read_without_comments(path))
        }


def _read_without_comments(path: Path) -> str:
    text = path.read_text(encoding="utf-8", errors="replace")
    return re.sub(r'(?s)("(?:[^"\\\n]|\\.)*")|%[^\n]*|/\*.*?\*/', r"\1", text)
