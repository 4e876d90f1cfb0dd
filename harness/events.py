"""The events that the harness sends to its caller. A listener may be called from any thread."""

from collections.abc import Callable
from dataclasses import dataclass

from ..solvers.runtime.context import LogMessage, SearchProgress, SolverEvent, SolverListener


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Progress:
    text: str
    done: int
    total: int | None = None
    seconds_left: float | None = None


@dataclass(frozen=True)
class TimingStart(Progress):
    """`bench` times its first run once the listener returns, so the caller can finish its background work."""


type Listener = Callable[[Note | Progress], None]


def forward_log_messages(on_event: Listener, progress_label: str | None = None) -> SolverListener:
    """Return a solver listener that passes log messages to `on_event`, and progress if it has a label."""

    def forward_event(event: SolverEvent) -> None:
        if isinstance(event, LogMessage):
            on_event(Note(event.text))
        elif isinstance(event, SearchProgress) and progress_label is not None:
            on_event(Progress(progress_label, *event))

    return forward_event


def ignore_event(event: object) -> None:
    pass
