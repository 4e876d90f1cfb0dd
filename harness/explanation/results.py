"""The result of `explain`."""

from dataclasses import dataclass
from enum import StrEnum

from ...problems import Solution
from ...problems.solution_grid import SolutionGrid


class ExplanationStatus(StrEnum):
    SATISFIABLE = "satisfiable"
    UNSATISFIABLE = "unsatisfiable"
    UNKNOWN = "unknown"


class StopReason(StrEnum):
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out of memory"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class ConflictMember:
    """One of the user's constraints, or one assumption."""

    constraint: str
    """The source text, or `formula` if there is none."""
    name: str | None
    file: str | None
    line: int | None
    loop_indices: dict[str, str]
    formula: str | None
    """The constraint as it was read, with data in place of parameters. None if it has unnamed variables."""
    is_assumption: bool
    is_necessary: bool
    """Whether a validated solution satisfies all the other members."""


@dataclass(frozen=True)
class Explanation:
    conflict: tuple[ConflictMember, ...] | None = None
    """None unless the model is unsatisfiable. It is empty if the declarations alone are."""
    domains: tuple[str, ...] = ()
    """The declared domains of the variables in `conflict`."""
    proved_by: str | None = None
    """The solver family that found `conflict` unsatisfiable. None if a domain is empty, which needs no solver."""
    confirmed_by: str | None = None
    """The other family that agrees, if one finished."""
    solution: Solution | None = None
    """The values of the counted variables in a validated solution."""
    picture: SolutionGrid | None = None
    has_assumptions: bool = False
    stop_reason: StopReason | None = None
    """Why the search ended early, if it did. An interruption may also end the confirmation."""

    @property
    def status(self) -> ExplanationStatus:
        if self.conflict is not None:
            return ExplanationStatus.UNSATISFIABLE
        return ExplanationStatus.UNKNOWN if self.solution is None else ExplanationStatus.SATISFIABLE

    @property
    def is_minimal(self) -> bool:
        return self.conflict is not None and all(member.is_necessary for member in self.conflict)

    @property
    def is_confirmed(self) -> bool:
        return self.conflict is not None and (self.confirmed_by is not None or self.proved_by is None)

    @property
    def is_settled(self) -> bool:
        return self.solution is not None or (self.is_minimal and self.is_confirmed)
