"""Compile a source file, and return the command that runs it."""

import json
import os
import re
import shutil
import traceback
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from ....problems.subprocess_runner import ProcessRun, read_process_output
from ...solver import NoAnswer, Unavailable
from ..errors import ProgramFailed, describe_exit
from .jvm_classes import find_classes_with_method
from .languages import JAVA, PYTHON
from .precompiled_headers import precompile_header
from .source_analysis import Source
from .source_wrapping import JAVA_DRIVER, PUBLIC_TYPE, CompilerInput, prepare_compiler_input

MAX_ERROR_LINES = 30
MAX_ERROR_LINE_LENGTH = 300
_LINKER_ERROR = r"\bld returned|\blink(?:er|ing)\b|\bmain\b.* (?:not found|undeclared)|not found.*\bmain\b"
_INFORMATIONAL_LINE = re.compile(r"info: |.* VM warning: |# command-line-arguments|Picked up ")


class CompileError(ProgramFailed):
    def __init__(self, source: Source, errors: str) -> None:
        lines = [
            line[:MAX_ERROR_LINE_LENGTH]
            for line in errors.splitlines()
            if not _INFORMATIONAL_LINE.match(line)
        ]
        super().__init__("\n".join([f"{source.path.name} does not compile:", *lines[:MAX_ERROR_LINES]]))


def build_program(
    source: Source,
    temporary_directory: Path,
    has_arguments: bool = False,
    header_directory: Path | None = None,
) -> list[str]:
    """Return the command that runs `source`. Reuse a previous build in `temporary_directory`."""
    build_directory = temporary_directory / "build"
    build_directory.mkdir(exist_ok=True)
    command_file = build_directory / "command.json"
    if not command_file.exists():
        needs_driver = source.is_in_leetcode_form and not (has_arguments and source.has_entry)
        command_file.write_text(
            json.dumps(_build_command(source, build_directory, needs_driver, header_directory))
        )
    return json.loads(command_file.read_text())


def _build_command(
    source: Source, build_directory: Path, needs_driver: bool, header_directory: Path | None
) -> list[str]:
    language = source.language
    if not os.access(source.path, os.R_OK):
        raise NoAnswer(f"cannot read {source.path.name}")
    files = prepare_compiler_input(source, build_directory, needs_driver)
    for tool in (*language.compiler[:1], language.runner[0]):
        if "{" not in tool and not shutil.which(tool):
            raise Unavailable(f"{language.name} needs {tool} on PATH: install {language.install_hint}")
    placeholders = {
        "source": str(files.source),
        "source_directory": str(source.path.parent),
        "build": str(build_directory),
    }
    if language is PYTHON:
        _check_python_syntax(source)
    else:
        flags = precompile_header(header_directory) if header_directory else []
        _run_compiler(
            source,
            [*_expand_placeholders(language.compiler, placeholders, files.dependencies), *flags],
            files,
            build_directory,
        )
    if "{main}" not in language.runner:
        return [*_expand_placeholders(language.runner, placeholders), *files.arguments]
    *java, class_path, _ = _expand_placeholders(language.runner, {**placeholders, "main": ""})
    main_class = _select_main_class(source, Path(class_path), needs_driver)
    if needs_driver:
        return [*java, class_path, JAVA_DRIVER, main_class]
    return [*java, class_path, main_class]


def _expand_placeholders(
    command: Sequence[str], placeholders: Mapping[str, str], dependencies: Sequence[Path] = ()
) -> list[str]:
    expansions = (
        dependencies if argument == "{dependencies}" else [argument.format_map(placeholders)]
        for argument in command
    )
    return [str(argument) for expansion in expansions for argument in expansion]


def _check_python_syntax(source: Source) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source.path.read_bytes(), source.path.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise CompileError(source, "".join(traceback.format_exception_only(error))) from None


def _run_compiler(
    source: Source, command: Sequence[str], files: CompilerInput, build_directory: Path
) -> None:
    language = source.language
    run = ProcessRun(command, extra_environment=language.environment, stderr_mode="merge")
    output = read_process_output(run).replace("\r\n", "\n")
    if not run.exit_code:
        return
    if language.outdated_compiler_pattern and re.search(language.outdated_compiler_pattern, output):
        raise Unavailable(
            f"this {command[0]} may be too old for {source.path.name}: install {language.install_hint}"
        )
    suffixes = "|".join(map(re.escape, [*language.suffixes, source.path.suffix, ".h", ".hpp"]))
    if not re.search(rf"(?:{suffixes}):\d|{_LINKER_ERROR}", output):
        message = output.strip()[:MAX_ERROR_LINE_LENGTH] or f"{command[0]} {describe_exit(run.exit_code)}"
        raise Unavailable(f"{command[0]} does not work here, so install {language.install_hint}: {message}")
    errors = output
    for copy_path in (str(files.source), os.path.relpath(files.source)):
        errors = errors.replace(copy_path, source.path.name) if files.source.stem != "driver" else errors
    raise CompileError(
        source, errors.replace(f"{source.path.parent}/", "").replace(f"{build_directory}/", "")
    )


def _select_main_class(source: Source, class_path: Path, needs_driver: bool) -> str:
    """Return the class to run. javac may have compiled other files too, so those of `source` rank first."""
    if needs_driver:
        method, class_names = "totalNQueens(int)", find_classes_with_method("totalNQueens", "(I)", class_path)
    else:
        method, class_names = "main", find_classes_with_method("main", "([Ljava/lang/String;)V", class_path)
        class_names = class_names or find_classes_with_method("main", "()V", class_path)
    if not class_names:
        raise CompileError(source, f"error: no class has a method {method}")
    declared = re.findall(JAVA.declaration_pattern, source.code_without_strings)
    public = source.find_top_level_matches(PUBLIC_TYPE)
    preferred_names = ["Solution"] if needs_driver else ["MainKt", *public, "Main", source.path.stem]
    order = [*(name for name in preferred_names if name in declared or name == "MainKt"), *declared]

    def rank_class(name: str) -> int:
        simple_name = re.split(r"[.$]", name)[-1]
        return order.index(simple_name) if simple_name in order else len(order)

    return min(class_names, key=rank_class)
