"""The solver spec for `--program COMMAND`."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...problems import InputError
from .. import sources
from ..engine_support.families import detect_family, normalize_family_name
from ..loaded_code import collect_referenced_files, list_linked_libraries
from ..native import NATIVE
from ..registry import BUILT_INS
from ..runtime.context import log_message
from ..solver import Solver
from ..specs import SolverSpec
from .count_solver import ProgramSolver
from .toolchain.source_analysis import Source, load_source
lazy from .exchange_formats import FORMAT_NAMES, load_exchange_format
lazy from .file_solver import FileSolver
lazy from .toolchain.compiler import build_program
lazy from .toolchain.languages import KNOWN_SUFFIXES, detect_language

MAX_SCRIPT_BYTES = 1 << 16
_SETTING = re.compile(r"(name|family)=(.*)", re.DOTALL)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


@dataclass(frozen=True)
class Program(SolverSpec):
    """`Program("./a.out {n}")`, `Program("main.cpp")` or `Program("name=fg fzn-gecode -a {fzn}")`.

    A `pattern`'s single group captures the count of a program that reads N.
    """

    pattern: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    command_text: str = field(default="", kw_only=True)
    """The command as the user entered it. It is also the label, unless it has a `name=` setting."""
    header_directory: Path | None = field(default=None, kw_only=True, repr=False)
    """The directory of the precompiled header that a batch of programs shares."""

    def __post_init__(self) -> None:
        if not self.command_text:
            is_argument_list = isinstance(self.label, list | tuple)
            vars(self)["command_text"] = (
                shlex.join(map(str, self.label)) if is_argument_list else str(self.label)
            )
            vars(self)["label"] = self._parse_command_text()[0].get("name", self.command_text)
        if self.label != self.command_text and self.label in (*BUILT_INS, NATIVE):
            raise InputError(f"a built-in solver has the name {self.label}: choose another for the program")
        self._resolve_command()
        self._detect_format()
        try:
            if self.pattern is not None and re.compile(self.pattern).groups != 1:
                raise InputError("the pattern needs exactly one group, around the count: 'total: (\\d+)'")
        except re.error as error:
            raise InputError(f"the pattern is not a regular expression: {error}") from None

    @property
    def is_program(self) -> bool:
        return True

    @property
    def is_submission(self) -> bool:
        return self._detect_format() is None

    @property
    def source(self) -> Source | None:
        return load_source(self._resolve_command()[0])

    def load(self, temporary_directory: Path) -> Solver:
        program, arguments = self._resolve_command()
        if self.files:
            program = sources.unpack_files(self.files, temporary_directory) / program.name
            program.chmod(0o700)
        if hint := self._build_shell_hint():
            log_message(hint)
        source = load_source(program)
        command = (
            build_program(source, temporary_directory, bool(arguments), self.header_directory)
            if source
            else [str(program)]
        )
        format_name, family = self._detect_format(), self._parse_command_text()[0].get("family")
        if format_name is None:
            solver = ProgramSolver(command, arguments, self.pattern)
        else:
            solver = FileSolver(load_exchange_format(format_name), command, arguments)
            # A program that reads CNF shares its encoding with the built-in SAT solvers.
            solver.family = (
                "sat"
                if format_name == "cnf"
                else detect_family(_collect_command_text([str(program), *arguments]))
            )
        solver.family = normalize_family_name(family) if family else solver.family
        return solver

    def compute_fingerprint(self) -> str:
        program, arguments = self._resolve_command()
        argument_files = [Path(argument).absolute() for argument in arguments if _is_file(argument)]
        if not detect_language(program) and shutil.which(program.name) == str(program):
            files = [
                program,
                *collect_referenced_files(argument_files, self.command_text),
            ]  # an interpreter, or another installed tool
        else:
            files = collect_referenced_files([program, *argument_files], self.command_text)
        settings = self.pattern if self.label == self.command_text else (self.pattern, self.command_text)
        return sources.hash_files([*files, *list_linked_libraries(program)], settings)

    def to_cli_arguments(self) -> list[str]:
        return ["--program", self.command_text, *(["--pattern", self.pattern] if self.pattern else [])]

    def to_portable(self) -> Program:
        program, _ = self._resolve_command()
        if (source := load_source(program)) is None:
            return self
        local_files = [file for file in source.collect_files() if file.is_relative_to(program.parent)]
        return replace(self, files=sources.pack_files(local_files, program.parent))

    def _build_shell_hint(self) -> str:
        unquoted = "" if _is_file(self.command_text) else _QUOTED.sub("", self.command_text)
        if not (operator := re.search("[<|>]", unquoted)):
            return ""
        return (
            f"No shell runs {self.command_text}, so {operator[0]} is only an argument. N comes on stdin by itself; "
            "for a pipe or a redirection, write sh -c '...'."
        )

    def _detect_format(self) -> str | None:
        arguments = self._parse_command_text()[1][1:]
        requested_formats = [
            name for name in FORMAT_NAMES if any(f"{{{name}}}" in argument for argument in arguments)
        ]
        if len(requested_formats) > 1:
            raise InputError(f"a program takes one format, not {' and '.join(requested_formats)}")
        return requested_formats[0] if requested_formats else None

    def _parse_command_text(self) -> tuple[dict[str, str], list[str]]:
        try:
            tokens = [self.command_text] if _is_file(self.command_text) else shlex.split(self.command_text)
        except ValueError as error:
            raise InputError(f"cannot read the command {self.command_text!r}: {error}") from None
        settings = {}
        while tokens and (setting := _SETTING.fullmatch(tokens[0])) and not _is_file(tokens[0]):
            if setting[1] in settings or not setting[2].strip():
                raise InputError(f"give the program one {setting[1]}, as in {setting[1]}=mine")
            settings[setting[1]], tokens = setting[2], tokens[1:]
        if not tokens:
            raise InputError("the program's command is empty")
        return settings, tokens

    def _resolve_command(self) -> tuple[Path, list[str]]:
        tokens = self._parse_command_text()[1]
        program_name, *arguments = (
            str(Path(token).expanduser()) if token.startswith("~/") else token for token in tokens
        )
        if self.files or (detect_language(Path(program_name)) and _is_file(program_name)):
            return Path(program_name).absolute(), arguments
        if executable := shutil.which(program_name) or shutil.which(f"./{program_name}"):
            return Path(executable).absolute(), arguments
        if _is_file(program_name):
            raise InputError(describe_unknown_language(program_name))
        if program_name and os.path.isdir(program_name):  # noqa: PTH112
            raise InputError(
                f"{program_name} is a directory: give it alone to --program, or in Python to Programs"
            )
        raise InputError(
            ". ".join(filter(None, [f"no such program: {program_name}", self._build_shell_hint()]))
        )


def describe_unknown_language(file: str) -> str:
    example = shlex.quote(f"INTERPRETER {shlex.quote(file)}")
    return (
        f"{Path(file).name} is neither executable nor a {KNOWN_SUFFIXES} file: "
        f"pass a command instead, as in --program {example}"
    )


def _collect_command_text(tokens: list[str]) -> str:
    """Return the command without directories, plus the scripts that it names, since one may wrap an engine."""
    files = [Path(token).resolve() for token in tokens if _is_file(token)]
    texts = [" ".join(Path(token).name for token in tokens), *(file.name for file in files)]
    for file in files:
        with suppress(OSError, UnicodeError):
            if file.stat().st_size <= MAX_SCRIPT_BYTES:
                texts.append(file.read_text("utf-8"))
    return "\n".join(texts)


def _is_file(name: str) -> bool:
    try:
        return Path(name).is_file()
    except OSError:  # the name is too long
        return False
