"""The interface shared by the forward-checking and the propagating search. Both run in short kernel calls."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import yield_or_cancel
from ...solver import Part
from ..engine.domains import COST
from ..presolve.model import ConstraintModel

FINISHED, NOT_STARTED = -1, -2
COST_PER_CALL = 20_000_000  # compiled code does not handle Ctrl-C; one cost unit is about a nanosecond
FIRST_SAVED_FIELD = COST + 1  # restoring a node must not reset the accumulated cost
NO_BUFFER = np.empty((0, 0), np.int64)


class Decision(NamedTuple):
    variable: int
    get_values: Sequence[int]


class ResumableSearch(ABC):
    """A search of one subtree, with a private copy of all mutable data.

    It can pause at each decision, where its node can be saved, restricted and restored.
    """

    call_overhead: int

    def __init__(self, workspace: Array) -> None:
        self.workspace = workspace
        self.depth, self.solution_count, self.call_count = NOT_STARTED, 0, 0

    @property
    def is_finished(self) -> bool:
        return self.depth == FINISHED

    @property
    def cost(self) -> int:
        return int(self.workspace[COST])

    @property
    def total_cost(self) -> int:
        """The cost plus the Python overhead, which dominates in a search that pauses at decisions."""
        return self.cost + self.call_overhead * self.call_count

    def advance(self, solution_buffer: Array = NO_BUFFER, cost: float = math.inf) -> int:
        """Make one kernel call of about `cost` at most. Return its solution count, and fill any `solution_buffer`."""
        previous_count = self.solution_count
        self._call_kernel(cost, solution_buffer, stops_at_decision=False)
        return self.solution_count - previous_count

    def find_next_decision(self) -> Decision | None:
        while not self.is_finished:
            if self._call_kernel(math.inf, NO_BUFFER, stops_at_decision=True):
                return self._get_decision()
        return None

    def save_node(self) -> list[Array]:
        return [
            row.copy() for row in (self.workspace[FIRST_SAVED_FIELD:], *self._get_node_arrays(self.depth))
        ]

    def restore_node(self, saved_node: list[Array], variable: int, lower: int, upper: int) -> None:
        """Make `saved_node` the root, with the unfixed `variable` restricted to `lower`..`upper`."""
        self.depth = 0
        for row, saved_row in zip(
            (self.workspace[FIRST_SAVED_FIELD:], *self._get_node_arrays(0)), saved_node, strict=True
        ):
            row[:] = saved_row
        self._restrict_domain(variable, lower, upper)

    @abstractmethod
    def get_values(self, variable: int) -> Sequence[int]:
        """Return the remaining values of the unfixed `variable`. The search must be paused at a decision."""

    @abstractmethod
    def get_unfixed_variables(self) -> list[int]:
        """Return a superset of the unfixed variables. The search must be paused at a decision."""

    def _call_kernel(self, cost: float, solution_buffer: Array, stops_at_decision: bool) -> bool:
        yield_or_cancel()
        cost_limit = self.cost + int(min(cost, COST_PER_CALL))
        self.depth, solution_count, is_at_decision = self._resume_kernel(
            cost_limit, solution_buffer, stops_at_decision
        )
        self.solution_count, self.call_count = self.solution_count + solution_count, self.call_count + 1
        return is_at_decision

    @abstractmethod
    def _resume_kernel(
        self, cost_limit: int, solution_buffer: Array, stops_at_decision: bool
    ) -> tuple[int, int, bool]:
        """Return the new depth, the number of new solutions, and whether the kernel paused at a decision."""

    @abstractmethod
    def _restrict_domain(self, variable: int, lower: int, upper: int) -> None: ...

    @abstractmethod
    def _get_decision(self) -> Decision: ...

    @abstractmethod
    def _get_node_arrays(self, depth: int) -> Sequence[Array]:
        """Return the arrays that, together with the workspace, define the node at `depth`."""


class SearchRoot(Protocol):
    """The immutable starting point of all searches with one encoding and branching heuristic."""

    @property
    def model(self) -> ConstraintModel: ...

    def start_search(self, part: Part = ()) -> ResumableSearch: ...

    def copy_weights_from(self, search: ResumableSearch) -> SearchRoot:
        """Return a root with the failure weights that `search` has accumulated."""
        ...

    def randomize_ties(self, seed: int) -> SearchRoot:
        """Return a root whose tie-breaking depends on `seed`."""
        ...
