"""The outcome of `bench`, independent of its stored format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..results import Outcome
from .case_descriptions import CaseDescription


@dataclass(frozen=True, repr=False)
class Benchmark(Outcome):
    directory: Path
    options: Mapping[str, Any]
    environment: Mapping[str, str]
    command: str
    started: str
    is_complete: bool
    instances: Mapping[str, str]
    """By label, the hash of the instance."""
    startup_seconds: Mapping[str, float]
    memoising_solvers: Sequence[str]
    """The solvers that memoise answers, and were therefore timed in a new worker for each run."""
    machines: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """On a cluster, the hardware behind each result's `timed_on`."""
    case_descriptions: Sequence[CaseDescription] = ()
