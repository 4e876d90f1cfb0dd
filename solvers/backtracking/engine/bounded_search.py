"""A propagating search whose upper bound on one variable can be tightened while it runs.

The kernel sees only the stack from `_base_depth` on, where every node has the current bound. When it exhausts that
subtree, the parent gets the bound and becomes the base. So the counting kernel needs no test for a bound.
"""

from ...jit.decorators import Array
from ..strategy.resumable_search import FINISHED
from .domains import DELTAS, FIRST_CHANGED, INFINITY, LAST_CHANGED, QUEUE_HEAD, QUEUE_TAIL
from .search import PropagatingRoot, PropagatingSearch
from .search_kernel import CHILD_MAX, VARIABLE


class BoundedSearch(PropagatingSearch):
    def __init__(self, root: PropagatingRoot) -> None:
        super().__init__(root, ())
        self._bound_restriction = 0, -INFINITY, INFINITY

    def tighten_bound(self, variable: int, upper: int) -> None:
        """Restrict `variable` to at most `upper` in the remaining tree. `upper` must decrease with each call."""
        self._bound_restriction = variable, -INFINITY, upper
        self._restrict_domain(*self._bound_restriction)
        if self.depth > 0:
            self._base_depth, self.depth = self._base_depth + self.depth, 0

    def _resume_kernel(
        self, cost_limit: int, solution_buffer: Array, stops_at_decision: bool
    ) -> tuple[int, int, bool]:
        while True:
            depth, solution_count, is_at_decision = super()._resume_kernel(
                cost_limit, solution_buffer, stops_at_decision
            )
            if depth != FINISHED or self._base_depth == 0:
                return depth, solution_count, is_at_decision
            self._backtrack_base()
            if solution_count:
                return self.depth, solution_count, False

    def _backtrack_base(self) -> None:
        """Make the parent of the exhausted base the new base, with its remaining values and the bound."""
        workspace = self.workspace
        # A failed restriction leaves its changes and the propagation queue pending.
        workspace[DELTAS + workspace[workspace[FIRST_CHANGED] : workspace[LAST_CHANGED] + 1]] = 0
        workspace[LAST_CHANGED], workspace[QUEUE_HEAD] = workspace[FIRST_CHANGED] - 1, workspace[QUEUE_TAIL]
        self._base_depth, self.depth = self._base_depth - 1, 0
        frame = self.frames[self._base_depth].tolist()
        self._restrict_domain(frame[VARIABLE], frame[CHILD_MAX] + 1, INFINITY)
        self._restrict_domain(*self._bound_restriction)
