"""Create cases from models in other tools' formats."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...problems import InputError, formats
from ...problems.errors import format_truncated
from ...problems.provenance import Source
from ..events import Note
from ..results import SkippedCase
from .case import AnonymousProblem, Case, create_case, create_sized_case
from .discovery import ModelEntry, accepts_data, is_script_file
from .isolated_reader import IsolatedReader, Reading, SizedModel
from .script_options import NO_SCRIPT_OPTIONS, ScriptOptions


class ModelOptions(NamedTuple):
    """The options that apply to every model of a command, or for `script` to every script."""

    defines: tuple[tuple[str, str], ...]
    on: tuple[str, ...]
    script: ScriptOptions = NO_SCRIPT_OPTIONS

    def restrict_to(self, path: Path) -> ModelOptions:
        """Return the options without those of a script, unless `path` is one."""
        return self if is_script_file(path) else self._replace(script=NO_SCRIPT_OPTIONS)

    def create_source(self, path: Path | None, data: Sequence[Path] = (), n: int | None = None) -> Source:
        script = self.script
        return Source(
            path, tuple(data), self.defines, n, self.on, script.arguments, script.solve, script.interpreter
        )

    @property
    def arguments(self) -> tuple[str, ...]:
        """The command-line options, without the arguments after `--`."""
        defines = tuple(word for name, value in self.defines for word in ("-D", f"{name}={value}"))
        on = ("--on", ",".join(self.on)) if self.on else ()
        return (*defines, *on, *self.script.cli_options)


def parse_model_options(define: Mapping[str, object] | None, on: str | Iterable[str] | None) -> ModelOptions:
    # A comma inside brackets, as in x[1,2], is part of a name.
    patterns = re.split(r",(?![^\[(]*[\])])", on) if isinstance(on, str) else list(on or ())
    if on is not None and not (
        patterns and all(isinstance(pattern, str) and pattern.strip() for pattern in patterns)
    ):
        raise InputError(
            f"the counted variables are names such as x,y or 'shift*', not {format_truncated(on)}"
        )
    defines = (
        (name, str(value).lower() if isinstance(value, bool) else str(value))
        for name, value in (define or {}).items()
    )
    return ModelOptions(tuple(defines), tuple(pattern.strip() for pattern in patterns))


def is_instance_file(path: Path) -> bool:
    return path.suffix.lower() == ".json" and formats.detect_format(path) is None


def read_file_cases(
    entries: Sequence[ModelEntry], options: ModelOptions, reader: IsolatedReader
) -> list[Case | SkippedCase]:
    """Read `entries`. Among mixed formats, `-D` applies only to the models that accept it."""
    other_options = (
        options._replace(defines=()) if any(accepts_data(entry.model) for entry in entries) else options
    )
    pairs = [(entry, options if accepts_data(entry.model) else other_options) for entry in entries]
    pairs = [(entry, entry_options.restrict_to(entry.model)) for entry, entry_options in pairs]
    readings = reader.read_sources(
        [entry_options.create_source(entry.model, entry.data, entry.n) for entry, entry_options in pairs]
    )
    return [_create_file_case(*pair, reading) for pair, reading in zip(pairs, readings, strict=True)]


def create_sized_file_case(problem: SizedModel, arguments: tuple[str, ...], n: int) -> Case:
    case = create_sized_case(problem, n, arguments)
    return replace(
        case,
        source=problem.model_source.path,
        script_arguments=problem.model_source.arguments,
        reading_seconds=problem.read_size(n).seconds,
    )


def create_object_case(model: Any, options: ModelOptions, reader: IsolatedReader) -> Case:
    if options.defines:
        raise InputError("a model object has no parameters to define")
    if options.script != NO_SCRIPT_OPTIONS:
        raise InputError("arguments, solve and python go with a script's path, not with a model object")
    instance = formats.read_object(model, options.create_source(None))
    for note in reader.list_notes(instance):
        reader.on_event(Note(note))
    return create_case(instance, label="the model")


def _create_file_case(
    entry: ModelEntry, options: ModelOptions, reading: Reading | InputError
) -> Case | SkippedCase:
    if isinstance(reading, InputError):
        return SkippedCase(entry.label, str(reading))
    size_option = () if entry.n is None else ("-n", str(entry.n))
    return replace(
        create_case(reading.instance, AnonymousProblem(entry.model.name), entry.label),
        source=entry.model,
        arguments=(*map(str, [entry.model, *entry.data]), *options.arguments, *size_option),
        script_arguments=options.script.arguments,
        size=entry.n,
        reading_seconds=reading.seconds,
    )
