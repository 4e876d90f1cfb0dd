"""The validated settings with which `check`, `bench` and `fuzz` run their solvers."""

import shlex
import sys
from dataclasses import dataclass, field
from typing import Any

from .budgets import WITNESS_TIMEOUT
from .events import Listener, ignore_event
from .limits import MAX_JOBS, Limits, require_in_range, require_positive

MAX_ROUNDS = 100_000
MAX_SEEDS = 10_000


@dataclass(frozen=True)
class Settings:
    limits: Limits
    jobs: int = 1
    witness_seconds: float = WITNESS_TIMEOUT
    on_event: Listener = ignore_event
    client: Any = None
    """A Dask client, to run the workers on its cluster."""
    script_command: str = field(default_factory=lambda: shlex.join(["python", *sys.orig_argv[1:]]))
    """Reproduces a run whose solver or problem is an object, which no command-line option can name."""
    rounds: int | None = None
    """How often `check` repeats each count and each enumeration, to detect an intermittent failure."""
    seeds: int | None = None
    """For `exists` and `optimum`, each solver that takes a seed runs with the seeds from 1 to this."""

    def __post_init__(self) -> None:
        require_in_range(MAX_JOBS, self.jobs, "the number of jobs")
        require_positive(self.witness_seconds, "the witness timeout")
        if self.rounds is not None:
            require_in_range(MAX_ROUNDS, self.rounds, "the number of rounds")
        if self.seeds is not None:
            require_in_range(MAX_SEEDS, self.seeds, "the number of seeds")
