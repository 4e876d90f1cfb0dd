"""The validated options of `count`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...problems import InputError
from ...problems.errors import FilePath, format_truncated
from ...solvers.specs import SolverLike
from ..events import Listener, ignore_event
from ..limits import MAX_JOBS, parse_memory, require_in_range, require_positive
from ..system_resources import get_core_count
lazy from ...problems.symmetries.group import Symmetries

type _OptionalSymmetries = (
    Symmetries | None
)  # in a field's annotation, `dataclass` would resolve the lazy import


@dataclass(frozen=True)
class CountOptions:
    """Its fields are the keywords of `count`."""

    solver: SolverLike | None = None
    jobs: int | None = None
    memory: int | str | None = None
    optimal: bool = False
    unique: bool = False
    symmetry: _OptionalSymmetries = None
    checkpoint: FilePath | None = None
    confirm: SolverLike | None = None
    recount: float | None = None
    cluster: Any = None
    on_event: Listener = ignore_event

    def __post_init__(self) -> None:
        if self.symmetry is not None and not self.unique:
            raise InputError("--symmetry needs --unique, which counts the classes")
        if self.memory is not None:
            parse_memory(self.memory)
        if self.jobs is not None:
            require_in_range(MAX_JOBS, self.jobs, "the number of jobs")
        if self.recount is not None and require_positive(self.recount, "the share to recount") > 1:
            raise InputError(f"the share to recount must be at most 1, not {format_truncated(self.recount)}")

    @property
    def memory_limit(self) -> int | None:
        return None if self.memory is None else parse_memory(self.memory)

    @cached_property
    def job_count(self) -> int:
        return self.jobs or get_core_count()
