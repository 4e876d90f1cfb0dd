"""The failures of a program, and the formatting of their messages."""

import signal

from ...problems.subprocess_runner import OUTPUT_TAIL_BYTES, ProcessRun

MAX_QUOTED_LENGTH = OUTPUT_TAIL_BYTES


class ProgramFailed(Exception):
    """The program failed. The message is complete, so the harness shows no traceback."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class UnreadableOutput(ProgramFailed):
    """The output cannot be parsed. The message quotes it."""


class UnclearCount(UnreadableOutput):
    """The output is ambiguous: it may contain the count among other numbers."""


class NoCount(UnreadableOutput):
    """The program exited successfully and printed no number."""


def describe_exit(exit_code: int) -> str:
    if exit_code >= 0:
        return f"exited with status {exit_code}"
    return f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"


def quote_text(text: str) -> str:
    """Return the repr of `text`, without its middle if it exceeds MAX_QUOTED_LENGTH."""
    if len(text) <= MAX_QUOTED_LENGTH:
        return repr(text)
    return f"{text[: MAX_QUOTED_LENGTH // 2]!r} ... {text[-MAX_QUOTED_LENGTH // 2 :]!r}"


def quote_output_tail(run: ProcessRun) -> str:
    return repr(run.output_tail.decode(errors="replace").strip())


def describe_output_tail(run: ProcessRun) -> str:
    return (
        f"and its output ends {quote_output_tail(run)}" if run.output_tail.strip() else "and printed nothing"
    )
