"""Decide whether two crashes are the same, although their messages have other numbers, paths and variables."""

import re
from collections.abc import Collection
from typing import NamedTuple

MAX_SUMMARY_LENGTH = 300
_EXIT_STATUS = re.compile(r"exited with status \d+|killed by signal \d+ \([^)]*\)")
_ERROR_LINE = re.compile(
    r"(?i)^(?!.*warning).*(?:error|exception|assert|abort|fatal|fail|panic|fault|terminate)"
)
_PYTHON_FRAME = re.compile(r'(?m)^ +File ".*", (line \d+, in .*)\n(?: .*\n)*(\S.*)')
_SOURCE_LOCATION = re.compile(r"\w+\.(?:c|cc|cpp|h|hh|hpp|java|kt|rs|go|js):\d+")
_PATH = re.compile(r"\S*/\S*")
_WORD = re.compile(r"\b[A-Za-z_]+\b")


class CrashSignature(NamedTuple):
    exit_status: str
    location: str
    words: frozenset[str]
    """Those of the error message that name no variable."""


def compute_crash_signature(crash: str, variable_names: Collection[str]) -> CrashSignature:
    """Return the signature of `crash`, the exit status and the output of an engine."""
    exit_status, location, message = _parse_crash(crash)
    words = frozenset(_WORD.findall(_PATH.sub(" ", message))).difference(variable_names)
    return CrashSignature(exit_status, location, words)


def summarize_crash(crash: str) -> str:
    exit_status, _, message = _parse_crash(crash)
    return ": ".join(filter(None, [exit_status, " ".join(message.split())[:MAX_SUMMARY_LENGTH]]))


def has_similar_message(first: str, second: str, variable_names: Collection[str]) -> bool:
    """Compare the crashes of an engine that was started in two ways, each of which adds text of its own."""

    def is_contained(crash: str, other: str) -> bool:
        exit_status, _, words = compute_crash_signature(crash, variable_names)
        return words <= set(_WORD.findall(other)) if words else exit_status in other

    return is_contained(first, second) or is_contained(second, first)


def _parse_crash(crash: str) -> tuple[str, str, str]:
    """Return the exit status, the source location and the error message in `crash`. Any may be empty."""
    lines = [line for line in crash.splitlines() if line.strip()]
    exit_status = match[0] if (match := _EXIT_STATUS.search(lines[0])) else ""
    if "Traceback (most recent call last)" in crash and (frames := _PYTHON_FRAME.findall(crash)):
        return exit_status, *frames[-1]
    details = lines[1:] if exit_status else lines
    index = next((index for index, line in enumerate(details) if _ERROR_LINE.match(line)), len(details) - 1)
    # The line after an error may be its first stack frame, or the `what()` of a C++ exception.
    context = [line for line in details[index + 1 : index + 2] if re.match(r"\s+(?:at |what\(\))", line)]
    message = " ".join([*details[index : index + 1], *context])
    return exit_status, " ".join(_SOURCE_LOCATION.findall(message)), message
