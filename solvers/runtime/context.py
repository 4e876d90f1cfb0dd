"""The channel between a running solver and its caller: cancellation and a budget go in, and events come out."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, NamedTuple, Protocol

from .clock import clock


class Cancelled(BaseException):
    """The caller cancelled the run. It is not an Exception, so that no solver turns it into a partial count."""


class LogMessage(NamedTuple):
    text: str
    is_compilation: bool = False
    """It announces that a kernel is being compiled."""


class SolutionFound(NamedTuple):
    """An incumbent, sent at once so that it survives a run that is killed later."""

    solution: Any
    seconds: float
    """The time since the run started."""


class BoundFound(NamedTuple):
    """A dual bound: no solution has a better objective value."""

    value: Any
    is_scaled: bool = False
    """`value` is in the user's units. Otherwise it bounds the objective's integer expression."""


class ConfigurationUsed(NamedTuple):
    text: str


class SearchProgress(NamedTuple):
    done: int
    total: int
    seconds_left: float | None = None


type SolverEvent = LogMessage | SolutionFound | BoundFound | ConfigurationUsed | SearchProgress
type SolverListener = Callable[[SolverEvent], None]


class Cancellation(Protocol):
    def is_set(self) -> bool: ...


class Deadline:
    """A cancellation that is set once the compilation-aware `clock` has advanced by `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._expiry = clock() + seconds

    def is_set(self) -> bool:
        return clock() >= self._expiry


class ResourceBudget(NamedTuple):
    """The resources that one call of a solver may use."""

    cores: int = 1
    memory: float = 2**31
    """In bytes, excluding the interpreter and the model."""


class SolverContext(NamedTuple):
    on_event: SolverListener = lambda event: None
    cancellation: Cancellation | None = None
    time_slice: threading.Event | None = None
    """In a portfolio, set while this solver may run."""
    budget: ResourceBudget = ResourceBudget()
    seed: int | None = None


_context = ContextVar("solver_context", default=SolverContext())  # noqa: B039 (immutable)


def get_context() -> SolverContext:
    return _context.get()


@contextmanager
def use_context(context: SolverContext) -> Generator[None]:
    """Apply `context` to the solver code that this thread runs inside the block."""
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)


def supervise(
    on_event: SolverListener, cancellation: Cancellation | None = None
) -> AbstractContextManager[None]:
    return use_context(get_context()._replace(on_event=on_event, cancellation=cancellation))


def use_budget(budget: ResourceBudget) -> AbstractContextManager[None]:
    return use_context(get_context()._replace(budget=budget))


def get_budget() -> ResourceBudget:
    return get_context().budget


def get_seed() -> int | None:
    """Return the random seed of the current run, or None if the solver is to use its default."""
    return get_context().seed


def is_cancellable() -> bool:
    return get_context().cancellation is not None


def yield_or_cancel() -> None:
    """Block until the solver's next time slice, if it is paused, and raise Cancelled if the run was cancelled.

    A thread cannot be stopped from outside, so a solver calls this between short steps.
    """
    _, cancellation, time_slice, _, _ = _context.get()
    if time_slice is not None and not time_slice.is_set():
        time_slice.wait()
    if cancellation is not None and cancellation.is_set():
        raise Cancelled


def iterate_cancellable[Item](items: Iterable[Item], stride: int = 1) -> Iterator[Item]:
    """Yield `items`, and call `yield_or_cancel` before every `stride` of them."""
    remaining_items = iter(items)
    for item in remaining_items:
        yield_or_cancel()
        yield item
        if stride > 1:
            yield from islice(remaining_items, stride - 1)


def emit_event(event: SolverEvent) -> None:
    get_context().on_event(event)


def log_message(text: str, is_compilation: bool = False) -> None:
    emit_event(LogMessage(text, is_compilation))


def report_progress(progress: SearchProgress) -> None:
    emit_event(progress)


def report_bound(value: float, is_scaled: bool = False) -> None:
    """Report that no solution has a better objective than `value`. `BoundFound` defines `is_scaled`."""
    emit_event(BoundFound(value, is_scaled))


def report_configuration(text: str) -> None:
    """Attach `text`, such as "global constraints are decomposed", to the result of the current run."""
    emit_event(ConfigurationUsed(text))
