"""The solver for a program that reads N and prints a count."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from typing import Self

from ...problems import Instance
from ...problems.subprocess_runner import ProcessRun, stream_process_output
from ..specs.factory import SizeOnlySolver
from .errors import (
    MAX_QUOTED_LENGTH,
    NoCount,
    ProgramFailed,
    UnclearCount,
    describe_exit,
    quote_output_tail,
    quote_text,
)
from .placeholders import expand_placeholders

MAX_OUTPUT_BYTES = 1 << 20
# Fractions and exponents are part of a number, so that 9.2e1 is one number, and no integer.
_NUMBER = re.compile(r"(?:(?<![\w-])-)?\.?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")
# How a program repeats the size that it was given, as in "N=2", "for 2", "2 queens" and "2x2".
_SIZE_ECHO = r"(?i)(?:\bn\s*=|\b(?:for|size|when n is))\s*{n}\b|\b{n}(?:[- ]queens?\b|\s*[x×]\s*{n}\b)"
_NO_SOLUTION = re.compile(r"(?i)\bno (?:\w+ )?solutions?\b|\bsolutions? (?:does|do) not exist")


class TimedCount(int):
    """A count with the program's own measurements."""

    seconds: float
    cpu_seconds: float
    peak_memory: int
    quoted_output: str

    @classmethod
    def from_runs(cls, value: int, runs: Sequence[ProcessRun], output: str | None = None) -> Self:
        count = cls(value)
        count.seconds = sum(run.seconds for run in runs)
        count.cpu_seconds = sum(run.cpu_seconds for run in runs)
        count.peak_memory = max(run.peak_memory for run in runs)
        count.quoted_output = f"... {quote_output_tail(runs[-1])}" if output is None else quote_text(output)
        return count


class ProgramSolver(SizeOnlySolver):
    def __init__(self, command: Sequence[str], arguments: Sequence[str], pattern: str | None) -> None:
        self.command, self.arguments, self.pattern = command, arguments, pattern

    def count(self, instance: Instance) -> int:
        n = str(instance.n)
        run = ProcessRun(
            [*self.command, *(expand_placeholders(argument, instance.n) for argument in self.arguments)],
            stdin_text=f"{n}\n",
            extra_environment={"ONLINE_JUDGE": "true"},
            measure_usage=True,
        )
        output_bytes = bytearray()
        with closing(stream_process_output(run)) as chunks:
            for chunk in chunks:
                os.write(1, chunk[-MAX_QUOTED_LENGTH:])  # the harness quotes this if it kills the worker
                output_bytes += chunk
                if len(output_bytes) > MAX_OUTPUT_BYTES:
                    raise UnclearCount(
                        f"cut off after 1 MB of output: {quote_text(output_bytes.decode(errors='replace'))}"
                    )
        if run.exit_code:
            raise ProgramFailed(f"the program {describe_exit(run.exit_code)}", run.exit_code)
        output = output_bytes.decode(errors="replace")
        return TimedCount.from_runs(parse_count(output, self.pattern, instance.n), [run], output)


def parse_count(output: str, pattern: str | None, n: int | None = None) -> int:
    """Return the only number in `output` other than an echo of `n`, or the group that `pattern` matches.

    "No solution" with no number is 0. Raise UnreadableOutput if the output is ambiguous.
    """
    if pattern is not None:
        numbers = re.findall(pattern, output.replace("\r", ""), re.M)
    else:
        numbers = _NUMBER.findall(output)
        if set(numbers) == {str(n)}:
            numbers = (
                []
                if _NO_SOLUTION.search(output)
                else _NUMBER.findall(re.sub(_SIZE_ECHO.format(n=n), "", output))
            )
    if not numbers and _NO_SOLUTION.search(output):
        return 0
    if len(numbers) == 1 and re.fullmatch(r"\s*-?[0-9]{1,4000}\s*", numbers[0]):
        return int(numbers[0])
    if not (numbers or (pattern is not None and _NUMBER.search(output))):
        raise NoCount(f"the program prints no number: its output is {quote_text(output)}")
    if len(numbers) == 1:
        reason = f"{quote_text(numbers[0])} is not a plain integer"
    elif pattern is None:
        reason = f"{len(numbers)} numbers (pick out the count with --pattern)"
    else:
        reason = f"the pattern matches {len(numbers)} times"
    raise UnclearCount(f"cannot read a count: {reason}, in the output {quote_text(output)}")
