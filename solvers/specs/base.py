"""The interface of a solver spec."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...problems import Instance
from ...problems.errors import FilePath
from ..registry import BuiltIn
from ..solver import Solver


class SkippedFile(NamedTuple):
    """A file in a directory of programs or models that is not one itself."""

    file: str
    reason: str


@dataclass(frozen=True)
class SolverSpec:
    label: str
    """The text that the user typed."""

    @property
    def is_submission(self) -> bool:
        """Whether the solver is a program whose only input is N, as on an online judge."""
        return False

    @property
    def is_program(self) -> bool:
        return False

    @property
    def is_native(self) -> bool:
        return False

    @property
    def built_in(self) -> BuiltIn | None:
        """The registry entry, if the solver is built in."""
        return None

    def expand_batch(self) -> tuple[list[SolverSpec], list[SkippedFile]] | None:
        """Return the programs and the skipped files if the spec is a batch of programs, or else None."""
        return None

    def load(self, temporary_directory: Path, /) -> Solver:
        """Create the solver, which runs the user's code. No other solver uses `temporary_directory`."""
        raise NotImplementedError

    def compute_fingerprint(self) -> str:
        """Hash the solver's code and options."""
        raise NotImplementedError

    def build_checkpoint_identity(self, version: str) -> dict[str, Any]:
        """Return the values that must be unchanged for a checkpoint's counts to be reused."""
        return {"solver": self.label, "solver version": version, "solver code": self.compute_fingerprint()}

    def to_cli_arguments(self) -> list[str] | None:
        """Return the command-line arguments that select this solver, or None if there are none."""
        return ["-s", self.label]

    def list_unset_options(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` that `add_options` may set."""
        return []

    def add_options(self, options: Mapping[str, Any]) -> SolverSpec:
        """Return the spec that the user would get by appending `options` to the label."""
        raise NotImplementedError

    def resolve_backend(self, instance: Instance) -> SolverSpec:
        """Return the spec of the backend that solves `instance`."""
        return self

    def to_portable(self) -> SolverSpec:
        """Return a spec that embeds the user's files, for a machine that does not have them."""
        return self


type SolverLike = FilePath | SolverSpec | Solver | type[Solver] | Callable[[int], int]
