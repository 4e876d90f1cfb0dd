"""Start and resume the caching search, in short kernel calls."""

from math import prod

import numpy as np

from ...jit.big_integers import compute_array_length, to_int
from ...jit.decorators import Array
from ...runtime.context import yield_or_cancel
from ...solver import Part
from ..engine.domains import COST
from ..forward_checking.search import ForwardCheckingRoot
from ..strategy.resumable_search import FINISHED, NOT_STARTED
from .cache import Cache
from .components import ComponentFinder, compute_max_split_size
from .constraint_graph import ConstraintGraph
from .search_kernel import FRAME_SIZE, LEAF_COLUMNS, TOP, SearchStack, resume_search


class CachingSearch:
    """Counts one part. Each call may use any cache of the same `graph` that no other thread is using."""

    def __init__(self, root: ForwardCheckingRoot, graph: ConstraintGraph, part: Part = ()) -> None:
        self.graph, (self.encoded_model, self.buffers) = graph, root.copy_mutable_arrays()
        self.finder = ComponentFinder.build(self.encoded_model, graph)
        states = root.allocate_states(part)
        integer_length = compute_array_length(prod(map(len, root.model.domains[: graph.counted])))
        self.search_stack = SearchStack(
            states,
            np.zeros((len(states), FRAME_SIZE), np.int64),
            np.empty((len(states), integer_length), np.int32),
            np.empty((len(states), integer_length), np.int32),
            np.empty((len(states), LEAF_COLUMNS)),
            *self._grow_stack(np.empty(0, np.int32)),
        )
        self.depth, self.max_leaf_count = NOT_STARTED, 0.0

    @property
    def is_finished(self) -> bool:
        return self.depth == FINISHED

    @property
    def cost(self) -> int:
        return int(self.buffers.workspace[COST])

    @property
    def solution_count(self) -> int:
        """Valid once the search is finished."""
        return to_int(self.search_stack.totals[0])

    def get_max_component_count(self) -> int:
        """Return the largest partial count of the components that are being counted."""
        totals = self.search_stack.totals[: max(self.depth, 0) + 1]
        return max(map(to_int, totals[totals[:, 0] == totals[:, 0].max()]))

    def advance(self, cache: Cache, cost: int) -> None:
        yield_or_cancel()
        search_stack = self.search_stack
        self.depth, leaf_count = resume_search(
            self.encoded_model,
            self.graph,
            self.buffers,
            self.finder,
            search_stack,
            cache,
            self.depth,
            self.cost + cost,
        )
        self.max_leaf_count = max(self.max_leaf_count, leaf_count)
        if not self.is_finished and search_stack.frames[self.depth, TOP] > search_stack.max_top:
            self.search_stack = SearchStack(*search_stack[:-3], *self._grow_stack(search_stack.stack))

    def _grow_stack(self, old_stack: Array) -> tuple[Array, Array, int]:
        split_size = compute_max_split_size(self.encoded_model, self.graph)
        stack = np.empty(2 * len(old_stack) + split_size, np.int32)
        stack[: len(old_stack)] = old_stack
        return stack, stack.view(np.uint8), len(stack) - split_size
