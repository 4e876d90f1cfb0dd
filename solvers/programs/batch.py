"""A batch of programs: the files in directories, or those that a glob matches."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...problems import InputError
from ...problems.errors import FilePath
from ...problems.file_io import iterate_files_recursively
from ..solver import NoAnswer, Solver
from ..specs import SkippedFile, SolverSpec
from .spec import Program, describe_unknown_language
from .toolchain.languages import detect_language
from .toolchain.precompiled_headers import MIN_PROGRAMS_FOR_PRECOMPILATION, includes_standard_header
from .toolchain.source_analysis import load_source

MAX_FILES = 2000
NON_PROGRAM_FILES = {
    *(
        ".md",
        ".txt",
        ".rst",
        ".pdf",
        ".png",
        ".jpg",
        ".jpeg",
        ".gif",
        ".svg",
        ".html",
        ".csv",
        ".tsv",
        ".xlsx",
    ),
    *(".json", ".xml", ".yml", ".yaml", ".toml", ".ini", ".lock", ".mod", ".sum", ".iml", ".gradle", ".log"),
    *(".in", ".out", ".ans", ".class", ".o", ".pyc", ".h", ".hpp", ".sln", ".vcxproj"),
    *("makefile", "license", "readme"),
}
"""Suffixes and names. Any other file may be a submission, so skipping it makes the verdict inconclusive."""


@dataclass(frozen=True)
class UnknownLanguage(SolverSpec):
    """A file that cannot be run, but still gets a row in the report."""

    @property
    def is_submission(self) -> bool:
        return True

    def load(self, temporary_directory: Path) -> Solver:
        raise NoAnswer(
            describe_unknown_language(self.label)
            if Path(self.label).is_file()
            else f"there is no such file: {self.label}"
        )

    def compute_fingerprint(self) -> str:
        return ""

    def to_cli_arguments(self) -> list[str]:
        return ["--program", self.label]


@dataclass(frozen=True, init=False)
class Programs(SolverSpec):
    """`Programs("students")`, `Programs("week3/*.py")` or `Programs(paths)`: each file is a program."""

    paths: Sequence[str]
    pattern: str | None

    def __init__(self, paths: FilePath | Iterable[FilePath], pattern: str | None = None) -> None:
        path_texts = [str(paths)] if isinstance(paths, str | os.PathLike) else list(map(str, paths))
        vars(self).update(label=" ".join(path_texts), paths=path_texts, pattern=pattern)

    def expand_batch(self) -> tuple[list[SolverSpec], list[SkippedFile]]:
        files: dict[Path, None] = {}
        for file in (file for path in self.paths for file in _iterate_files(path)):
            files[file] = None
            if len(files) > MAX_FILES:
                raise InputError(f"there are too many files in {self.paths[0]}: the limit is {MAX_FILES:,}")
        reasons = _find_skip_reasons(list(files))
        programs = [
            create_submission_spec(_format_label(file), self.pattern) for file in files if file not in reasons
        ]
        if not programs:
            raise InputError(f"there is no program in {self.label}")
        return programs, [SkippedFile(str(file), reasons[file]) for file in files if file in reasons]


def create_submission_spec(file: str, pattern: str | None) -> SolverSpec:
    is_runnable = Path(file).is_file() and (detect_language(Path(file)) or _is_executable(Path(file)))
    return Program(file, pattern) if is_runnable else UnknownLanguage(file)


def order_for_parallel_build(specs: Sequence[SolverSpec], header_directory: Path) -> list[SolverSpec]:
    """Order `specs` for parallel builds: slow builds first, and last those that wait for the shared header."""
    programs = [(spec, source) for spec in specs if isinstance(spec, Program) and (source := spec.source)]
    header_users = [
        replace(spec, header_directory=header_directory)
        for spec, source in programs
        if includes_standard_header(source)
    ]
    header_users = header_users if len(header_users) >= MIN_PROGRAMS_FOR_PRECOMPILATION else []
    first_builds = [
        *header_users[:1],
        *(spec for spec, source in programs if source.language.is_slow_to_build),
    ]
    ordered_labels = {spec.label for spec in [*first_builds, *header_users]}
    return [*first_builds, *(spec for spec in specs if spec.label not in ordered_labels), *header_users[1:]]


def is_batch_argument(argument: str) -> bool:
    """Return whether `argument` is a directory, or a glob that the shell did not expand."""
    path = os.path.expanduser(argument)  # noqa: PTH111
    if os.path.lexists(path):
        return Path(path).is_dir() and not shutil.which(argument)
    return any(wildcard in argument for wildcard in "*?[") and (
        len(argument.split()) == 1 or bool(_expand_glob(argument))
    )


def _expand_glob(pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.expanduser(pattern), recursive=True))  # noqa: PTH111, PTH207


def _iterate_files(argument: str) -> Iterator[Path]:
    def raise_read_error(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    matches = (
        [argument]
        if os.path.lexists(argument)
        else _expand_glob(argument) or _expand_glob(glob.escape(argument))
    )
    if not matches:
        raise InputError(f"no such program: nothing matches {argument}")
    for path in map(Path, matches):
        yield from iterate_files_recursively(path, raise_read_error) if path.is_dir() else [path]


def _find_skip_reasons(files: Sequence[Path]) -> dict[Path, str]:
    sources = [source for file in files if (source := load_source(file))]
    built_from = {source.path.with_suffix(""): source.path.name for source in sources}
    owners = {
        file.resolve(): source.path.name
        for source in sources
        if source.has_entry
        for file in source.collect_files()[1:]
    }
    programs = {source.path for source in sources if source.has_entry or source.is_in_leetcode_form}
    reasons = {}
    for file in files:
        if file.resolve() in owners and file not in programs:
            reasons[file] = f"part of {owners[file.resolve()]}"
        elif file.suffix in ("", ".exe") and file.with_suffix("") in built_from:
            reasons[file] = f"built from {built_from[file.with_suffix('')]}"
        elif (file.suffix or file.name).lower() in NON_PROGRAM_FILES and not _is_executable(file):
            reasons[file] = "not a program"
    return reasons


def _format_label(file: Path) -> str:
    """Format `file` so that, as an argument, it is not parsed as an option or an installed command."""
    is_unambiguous = not str(file).startswith(("-", "~")) and (detect_language(file) or len(file.parts) > 1)
    return str(file) if is_unambiguous else f"./{file}"


def _is_executable(file: Path) -> bool:
    """Check the magic number too, since some file systems mark every file as executable."""
    with suppress(OSError), file.open("rb") as content:
        return os.access(file, os.X_OK) and content.read(4).startswith(
            (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")
        )
    return False
