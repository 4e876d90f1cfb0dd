"""The errors of a request to a solver, in a form that can be sent between processes."""

import signal
from collections.abc import Sequence
from pathlib import Path
lazy import traceback

from ...problems import InputError, Solution
from ...problems.lowering import TooLarge
from ...problems.nodes.call import CallFailed
from ...problems.rationals import Rational
from ...solvers import Unavailable
from ...solvers.solver import LimitReached, NoAnswer
from ..results import Run, Status
lazy from ...problems.minizinc_driver import MiniZincError
lazy from ...solvers.loaded_code import is_internal_path
lazy from ...solvers.programs import CompileError, NoCount, ProgramFailed, UnclearCount, UnreadableOutput

MAX_TRACEBACK_LENGTH = 4000


class RunError(Exception):
    """A request to a solver ended without an answer."""

    incumbents: Sequence[Solution | str] = ()
    incumbent_seconds: Sequence[float] = ()
    bound: Rational | None = None
    configuration = ""
    seconds = 0.0
    """How long the request ran, up to its timeout."""
    calibration_seconds: float | None = None

    def __init__(self, status: Status, reason: str = "", output: str | None = None) -> None:
        """Keep the solver's `output` to show with `reason`. If it is None, the worker fills it in."""
        super().__init__(status, reason, output)
        self.status, self.reason, self.output = status, reason, output

    @property
    def detail(self) -> str:
        return f"{self.reason}\nOutput:\n{self.output}" if self.output else self.reason

    def to_run(self) -> Run:
        return Run(
            self.status,
            detail=self.detail,
            incumbents=self.incumbents,
            incumbent_seconds=self.incumbent_seconds,
            bound=self.bound,
            configuration=self.configuration,
            calibration_seconds=self.calibration_seconds,
        )

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}" if self.detail else self.status


class ProcessKilled(RunError):
    """The process received SIGKILL, which is also the signal of the kernel's out-of-memory killer."""


class ProgramExited(RunError):
    """The program failed, but the worker that started it can be reused."""


def convert_exception(error: BaseException, is_loading: bool) -> RunError | InputError:
    """Map what a solver raised to a status. An InputError passes through only while the solver `is_loading`."""
    match error:
        case RunError():
            return error
        case InputError() if is_loading:
            return InputError(str(error))
        case Unavailable():
            return RunError(Status.UNAVAILABLE, str(error))
        case TooLarge() | NoAnswer() | CallFailed():
            return RunError(Status.UNSUPPORTED, str(error))
        case LimitReached():
            return RunError(Status.OUT_OF_MEMORY if error.is_memory_limit else Status.TIMEOUT, str(error))
        case MemoryError():
            return RunError(Status.OUT_OF_MEMORY, str(error) or "the solver raised MemoryError")
        case CompileError():
            return RunError(Status.COMPILE_ERROR, str(error), output="")
        case NoCount():
            return ProgramExited(Status.WRONG, str(error), output="")
        case UnclearCount():
            return ProgramExited(Status.UNREADABLE, str(error), output="")
        case UnreadableOutput():
            return RunError(Status.CRASHED, str(error), output="")
        case MiniZincError():
            return RunError(Status.CRASHED, str(error))
        case ProgramFailed() if error.exit_code == -signal.SIGKILL:
            return ProcessKilled(Status.CRASHED, str(error))
        case ProgramFailed():
            return (ProgramExited if error.exit_code else RunError)(Status.CRASHED, str(error))
    return RunError(Status.CRASHED, _format_user_traceback(error))


def _format_user_traceback(error: BaseException) -> str:
    exception = traceback.TracebackException.from_exception(error)
    while exception.stack and _is_internal_file(exception.stack[0].filename):
        del exception.stack[0]
    text = "".join(exception.format()).rstrip()
    if len(text) > MAX_TRACEBACK_LENGTH:
        return f"{text[: MAX_TRACEBACK_LENGTH // 2]}\n...\n{text[-MAX_TRACEBACK_LENGTH // 2 :]}"
    return text


def _is_internal_file(filename: str) -> bool:
    return filename.startswith("<frozen") or is_internal_path(Path(filename))
