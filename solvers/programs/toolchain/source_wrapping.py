"""Prepare the compiler's input files. A source in LeetCode's form is wrapped in a driver that reads N."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...solver import NoAnswer
from .languages import CPP, GO, JAVA, KOTLIN, PYTHON, C
from .source_analysis import Source

JAVA_DRIVER = "CrosscountDriver"
_TEMPLATES = Path(__file__).with_name("templates")
_JAVA_IMPORTS = (
    "import java.util.*; import java.util.function.*; import java.util.stream.*; import java.math.*; "
)
PUBLIC_TYPE = rf"\bpublic\s+(?:\w+\s+)*?{JAVA.declaration_pattern}"


class CompilerInput(NamedTuple):
    """The compiler's input files."""

    source: Path
    dependencies: Sequence[Path] = ()
    arguments: Sequence[str] = ()
    """The run-time arguments of the driver."""


def prepare_compiler_input(source: Source, build_directory: Path, needs_driver: bool) -> CompilerInput:
    language = source.language
    if language is JAVA:
        return _prepare_java_input(source, build_directory, needs_driver)
    if needs_driver and language is PYTHON:
        return CompilerInput(
            _write_file(build_directory / "driver.py", _read_driver_template("python")),
            arguments=[str(source.path)],
        )
    if needs_driver and language is CPP:
        _write_file(
            build_directory / "solution.inc", f'#line 1 "{_escape_c_string(source.path.name)}"\n{source.text}'
        )
        return CompilerInput(
            _write_file(build_directory / "driver.cpp", _read_driver_template("cpp")),
            _list_translation_units(source),
        )
    if needs_driver:
        raise NoAnswer(
            f"LeetCode's form is supported in Python, C++ and Java: in {language.name}, read N and print the count"
        )
    if language in (GO, KOTLIN):
        return _copy_with_neutral_names(source, build_directory)
    if language in (C, CPP):
        has_exact_suffix = (
            source.path.suffix in language.suffixes
        )  # suffixes are case-sensitive for compilers
        copy = (
            source.path
            if has_exact_suffix
            else _write_file(build_directory / f"main{language.suffixes[0]}", source.text)
        )
        return CompilerInput(copy, _list_translation_units(source))
    return CompilerInput(source.path)


def _prepare_java_input(source: Source, build_directory: Path, needs_driver: bool) -> CompilerInput:
    """Copy `source` to a file named after its public class, as javac requires."""
    code, text = source.code_without_strings, source.text
    copy = build_directory / f"{[*source.find_top_level_matches(PUBLIC_TYPE), 'Main'][0]}.java"
    dependency_paths = [dependency.path for dependency in source.dependencies]
    if not needs_driver:
        return CompilerInput(_write_file(copy, text), dependency_paths)
    package = re.match(r"\s*package\s[^;]*;", code)
    start = package.end() if package else 0
    driver = _write_file(build_directory / f"{JAVA_DRIVER}.java", _read_driver_template("java"))
    return CompilerInput(
        _write_file(copy, text[:start] + _JAVA_IMPORTS + text[start:]), [*dependency_paths, driver]
    )


def _copy_with_neutral_names(source: Source, build_directory: Path) -> CompilerInput:
    """Copy to neutral file names: Go treats a_test.go specially, and Kotlin derives a class from the name."""
    copies = []
    for index, unit in enumerate([source, *source.dependencies]):
        package = re.search(r"\bpackage\s+(\w+)", unit.code_without_strings) if unit.language is GO else None
        text = f"{unit.text[: package.start(1)]}main{unit.text[package.end(1) :]}" if package else unit.text
        name = f"part{index}" if index else "main"
        copies.append(_write_file(build_directory / f"{name}{unit.language.suffixes[0]}", text))
    return CompilerInput(copies[0], copies[1:])


def _list_translation_units(source: Source) -> list[Path]:
    included = "".join(unit.code for unit in [source, *source.dependencies])
    return [
        dependency.path for dependency in source.dependencies if f'{dependency.path.name}"' not in included
    ]


def _escape_c_string(text: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in text.encode(errors="replace"))


def _read_driver_template(language: str) -> str:
    return (_TEMPLATES / f"leetcode_{language}.txt").read_text("utf-8")


def _write_file(path: Path, text: str) -> Path:
    path.write_text(text, "utf-8")
    return path
