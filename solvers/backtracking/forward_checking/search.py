"""Start and resume the forward-checking search."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from random import Random
from typing import NamedTuple, Self

import numpy as np

from ...jit.decorators import Array
from ...runtime.context import yield_or_cancel
from ...solver import Part
from ..engine.layout import Propagator
from ..presolve.bitsets import decode_values, get_value_range, split_into_words
from ..presolve.model import ConstraintModel
from ..strategy.resumable_search import Decision, ResumableSearch
from .encoding import EncodedModel, encode_model
from .propagation import SearchBuffers, prune_unsupported_values
from .search_kernel import SearchStack, resume_search


class ForwardCheckingRoot(NamedTuple):
    model: ConstraintModel
    encoded_model: EncodedModel
    state: Array
    workspace: Array
    propagators: Sequence[Propagator]
    tie_break: int = 0

    @classmethod
    def build(cls, model: ConstraintModel) -> Self:
        encoded_model, state, workspace, domains, propagators = encode_model(model)
        while prune_unsupported_values(encoded_model, domains):
            yield_or_cancel()
        state[: len(domains)] &= domains
        return cls(model, encoded_model, state, workspace, propagators)

    @property
    def variable_count(self) -> int:
        return len(self.model.domains)

    def copy_weights_from(self, search: ResumableSearch) -> Self:
        return self

    def randomize_ties(self, seed: int) -> Self:
        return self._replace(tie_break=Random(seed).randrange(4096))

    def start_search(self, part: Part = ()) -> ForwardCheckingSearch:
        return ForwardCheckingSearch(self, part)

    def copy_mutable_arrays(self) -> tuple[EncodedModel, SearchBuffers]:
        """Copy the arrays that a search modifies."""
        buffers = SearchBuffers(np.zeros(self.variable_count, np.int64), self.workspace.copy())
        return self.encoded_model._replace(used_values=self.encoded_model.used_values.copy()), buffers

    def allocate_states(self, part: Part) -> Array:
        """Allocate a state for each depth, and restrict the first to `part`.

        Unreached depths use no physical memory.
        """
        states = np.empty((self.variable_count + 2, len(self.state)), np.int64)
        states[0] = self.state
        for restriction in self.model.decode_part(part):
            self.restrict_domain(states[0], *restriction)
        return states

    def restrict_domain(self, state: Array, variable: int, lower: int, upper: int) -> None:
        words = self.get_domain_words(state, variable)
        value_range = get_value_range(self.model.domains[variable])
        words &= split_into_words(
            (1 << bisect_right(value_range, upper)) - (1 << bisect_left(value_range, lower)), len(words)
        )

    def get_domain_words(self, state: Array, variable: int) -> Array:
        return state[self.encoded_model.first_word[variable] : self.encoded_model.first_word[variable + 1]]


class ForwardCheckingSearch(ResumableSearch):
    call_overhead = 25_000

    def __init__(self, root: ForwardCheckingRoot, part: Part) -> None:
        self.root, (self.encoded_model, self.buffers) = root, root.copy_mutable_arrays()
        super().__init__(self.buffers.workspace)
        order, assigned_counts = np.arange(root.variable_count), np.zeros(root.variable_count, np.int64)
        self.search_stack = SearchStack(
            root.allocate_states(part), order, assigned_counts, root.model.counted, root.tie_break
        )

    def get_values(self, variable: int) -> Sequence[int]:
        words = self.root.get_domain_words(self.search_stack.states[self.depth], variable)
        return decode_values(words, self.root.model.domains[variable])

    def get_unfixed_variables(self) -> list[int]:
        return self.search_stack.order[self.search_stack.assigned_counts[self.depth] :].tolist()

    def _resume_kernel(
        self, cost_limit: int, solution_buffer: Array, stops_at_decision: bool
    ) -> tuple[int, int, bool]:
        return resume_search(
            self.encoded_model,
            self.buffers,
            self.search_stack,
            self.depth,
            cost_limit,
            solution_buffer,
            stops_at_decision,
        )

    def _restrict_domain(self, variable: int, lower: int, upper: int) -> None:
        order, index = self.search_stack.order, self.search_stack.assigned_counts[0]
        if order[index] != variable:
            order[order == variable], order[index] = order[index], variable
        self.root.restrict_domain(self.search_stack.states[0], variable, lower, upper)

    def _get_decision(self) -> Decision:
        variable = int(self.search_stack.order[self.search_stack.assigned_counts[self.depth]])
        return Decision(variable, self.get_values(variable))

    def _get_node_arrays(self, depth: int) -> Sequence[Array]:
        states, order, assigned_counts, *_ = self.search_stack
        return states[depth], order, assigned_counts[depth : depth + 1], self.encoded_model.used_values
