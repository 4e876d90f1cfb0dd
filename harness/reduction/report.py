"""The directory that `reduce` writes, to attach to an issue."""

import json
import platform
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...problems import InputError
from ..results import format_answer
from .crash_signature import summarize_crash
from .faults import Fault, Symptom, get_stated_count
from .job import CommandOutput, write_files
from .runner import Observation, adapt_request

SCRIPT_NAME = "reproduce.sh"
MAX_SAVED_OUTPUT_BYTES = 1 << 20
MAX_QUOTED_MODEL_BYTES = 4000
_ABSOLUTE_DIRECTORY = re.compile(r"(?<![^:=])/(?!/)(?:[^:=]*/)?")
WITNESS_HEADINGS = {
    Symptom.INVALID: "The solver gives this assignment, which is not a solution",
    Symptom.DUPLICATE: "The solver gives this solution more than once",
    Symptom.UNSATISFIABLE: "This is a solution",
    Symptom.SUBOPTIMAL: "This is a better solution",
    Symptom.MISSING: "The solver never gives this solution",
}


class Summary(NamedTuple):
    """What the report states about the reduced model."""

    symptom: Symptom
    command: Sequence[str]
    expected: str
    actual: str
    witness: Mapping[str, int | str]
    """By the names in the model's file."""
    versions: Sequence[str]
    remarks: Sequence[str]


def check_output_directory(path: Path) -> None:
    """Raise InputError unless `path` is absent or an empty directory, so that no file is overwritten."""
    if path.exists() and not path.is_dir():
        raise InputError(f"the output must be a directory, but {path} is a file")
    if path.is_dir() and any(path.iterdir()):
        raise InputError(f"the output directory {path} is not empty: give a new one")


class ReportDirectory:
    def __init__(self, path: Path) -> None:
        check_output_directory(path)
        try:
            path.mkdir(parents=True, exist_ok=True)
            (path / SCRIPT_NAME).touch(exist_ok=False)  # excludes a second command with the same directory
        except OSError as error:
            raise InputError(f"found a fault, but cannot write to {path}: {error.strerror}") from None
        self.path = path
        self._files: Mapping[str, bytes] = {}

    def save_candidate(self, observation: Observation) -> None:
        """Replace the model and its command. Each file is complete at any time, even if this process is killed."""
        command, files = collect_reproduction(observation)
        script = f'#!/bin/sh\ncd "$(dirname "$0")" && exec {shlex.join(command)}\n'
        files = {**files, SCRIPT_NAME: script.encode()}
        for name, content in files.items():
            if self._files.get(name) != content:
                write_files(self.path, {f"{name}.partial": content})
                (self.path / f"{name}.partial").replace(self.path / name)
        for name in self._files.keys() - files.keys():
            (self.path / name).unlink()
        self._files = files

    def save_summary(self, summary: Summary, output: CommandOutput) -> None:
        files = {
            "README.md": _format_readme(summary, *next(iter(self._files.items()))).encode(),
            "output.txt": (output.stdout + output.stderr.encode())[-MAX_SAVED_OUTPUT_BYTES:],
        }
        if summary.witness:
            files["witness.json"] = json.dumps(summary.witness, indent=2, ensure_ascii=False).encode() + b"\n"
        write_files(self.path, files)


def collect_reproduction(observation: Observation) -> tuple[Sequence[str], Mapping[str, bytes]]:
    """Return the standalone command of `observation`, and all the files that it needs."""
    candidate = observation.candidate
    reproduction = candidate.engine.build_reproduction(
        candidate.model, adapt_request(observation.request, candidate)
    )
    return reproduction.command, {**candidate.model.serialize(), **reproduction.files}


def format_portable_command(command: Sequence[str]) -> str:
    """Format `command` for another machine: of each absolute path, only the file name remains."""
    return shlex.join(_ABSOLUTE_DIRECTORY.sub("", word) for word in command)


def describe_answers(fault: Fault, expected_count: int | None) -> tuple[str, str]:
    """Return the expected and the actual answer. `expected_count` is None unless a count was asked and is known."""
    output = fault.output
    actual_count = get_stated_count(output)
    match fault.symptom:
        case Symptom.CRASH:
            return "an answer", summarize_crash(output.crash)
        case Symptom.SUBOPTIMAL:
            assert output.objective is not None
            expected = f"an optimum of {format_answer(fault.objective)} or better"
            return expected, f"an optimum of {format_answer(output.objective)}"
        case Symptom.UNSATISFIABLE:
            expected, actual = "satisfiable", "unsatisfiable"
        case Symptom.INVALID:
            expected, actual = "only valid solutions", "an invalid solution"
        case Symptom.DUPLICATE:
            expected, actual = "each solution once", "a repeated solution"
        case _:
            expected, actual = "every solution", "a missing solution"
    if expected_count is None or actual_count is None:
        return expected, actual
    if fault.symptom in (Symptom.UNDERCOUNT, Symptom.OVERCOUNT):
        return _format_count(expected_count), _format_count(actual_count)
    return _format_count(expected_count), f"{_format_count(actual_count)} ({actual})"


def _format_count(count: int) -> str:
    return f"{format_answer(count)} solution{'' if count == 1 else 's'}"


def _format_readme(summary: Summary, model_name: str, model_content: bytes) -> str:
    def format_block(lines: Sequence[str]) -> str:
        return "\n".join(f"    {part}" for line in lines for part in line.splitlines())

    sections = [
        f"# {summary.symptom.replace('-', ' ').capitalize()}",
        f"Run this in this directory. `output.txt` has what it printed, and `{SCRIPT_NAME}` the reporter's paths.",
        format_block([format_portable_command(summary.command)]),
        format_block([f"Expected: {summary.expected}", f"Actual:   {summary.actual}"]),
    ]
    if len(model_content) <= MAX_QUOTED_MODEL_BYTES:
        sections += [f"This is `{model_name}`:", format_block([model_content.decode()])]
    if summary.witness:
        values = [f"{name} = {value}" for name, value in summary.witness.items()]
        sections += [f"{WITNESS_HEADINGS[summary.symptom]}:", format_block(values)]
    sections += [*summary.remarks, "## Versions", format_block([*summary.versions, platform.platform()])]
    return "\n\n".join(sections) + "\n"
