"""Describe the failure of a script.

This file imports nothing of crosscount, so that another installation can run it too.
"""

from __future__ import annotations

import shlex
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

MAX_MESSAGE_LENGTH = 400


class RecordingStream:
    """Forwards to `stream`, and retains the end of the text: an argument parser prints its error there."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self.tail = stream, ""

    def write(self, text: str) -> int:
        self.tail = (self.tail + text)[-MAX_MESSAGE_LENGTH:]
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def describe_error(
    error: BaseException,
    script: Path,
    arguments: Sequence[str],
    stderr_tail: str,
    install_commands: Mapping[str, str],
) -> str:
    """Format `error` with its innermost location in `script` or in a sibling file."""
    directory, location = script.resolve().parent, str(script)
    for frame in traceback.extract_tb(error.__traceback__):
        file = Path(frame.filename)
        if file == script or (file.resolve().parent == directory and file.is_file()):
            location = f"{file}, line {frame.lineno}"
    reason = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.lineno:
        location, reason = f"{error.filename}, line {error.lineno}", f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, ModuleNotFoundError) and error.name and error.name in install_commands:
        reason = f"{error.name} is not installed: run {install_commands[error.name]}"
    elif isinstance(error, SystemExit):
        reason = _describe_exit(error, arguments, stderr_tail)
    return f"{location}: {' '.join(reason.split())[:MAX_MESSAGE_LENGTH]}"


def _describe_exit(error: SystemExit, arguments: Sequence[str], stderr_tail: str) -> str:
    detail = error.code
    if isinstance(error.code, int):
        error_lines = [line for line in stderr_tail.splitlines() if "error" in line.lower()]
        detail = ": ".join([f"status {error.code}", *error_lines[-1:]])
    if arguments:
        return f"the script exits before it solves a model ({detail}), when run with {shlex.join(arguments)}"
    return f"the script exits before it solves a model, when run without arguments ({detail}): give them after --"
