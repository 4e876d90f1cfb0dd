"""Start and run the propagating search."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ....problems.domains import build_interval_domain, compute_intersection, get_domain_runs
from ...jit.decorators import Array
from ...runtime.context import iterate_cancellable
from ...solver import Part
from ..presolve.bitsets import decode_values
from ..presolve.model import ConstraintModel
from ..propagators.linear import LinearConstraint
from ..propagators.unary import UnaryConstraint
from ..strategy.resumable_search import Decision, ResumableSearch
from .domains import BASE, COST
from .fixpoint import propagate_to_fixpoint
from .layout import Layout, get_record_offset
from .search_kernel import FRAME_SIZE, RESTRICTION_SIZE, VARIABLE, SearchSettings, resume_search

INITIAL_DEPTH_CAPACITY = 64
NO_RESTRICTIONS = np.empty((0, RESTRICTION_SIZE), np.int64)


class PropagatingRoot(NamedTuple):
    model: ConstraintModel
    constants: Array
    state: Array
    workspace: Array
    settings: SearchSettings
    weights: Array

    @classmethod
    def build(cls, model: ConstraintModel) -> Self | None:
        """Build a propagated root that selects the smallest domain first.

        Return None if propagation refutes `model`.
        """
        layout = Layout(model.domains)
        for constraint in iterate_cancellable(model.constraints, 10):
            constraint.post_propagators(layout)
        for variable, domain in enumerate(model.domains):
            if not layout.has_bitset(variable) and len(get_domain_runs(domain)) > 1:
                UnaryConstraint(variable, domain).post_propagators(layout)
        settings = SearchSettings(
            propagate_to_fixpoint.entry_address, layout.add_slots([0]), model.counted, False, False
        )
        root = cls(
            model, *layout.build_arrays(), settings, _build_tie_breakers(np.arange(len(model.domains)))
        )
        search = root.start_search()
        if search.find_next_decision() is None and not search.solution_count:
            return None
        search.states[0, settings.fixed_count_slot] = search.workspace[COST] = 0
        return root._replace(state=search.states[0].copy(), workspace=search.workspace)

    def use_input_order(self) -> Self:
        return self._replace(settings=self.settings._replace(uses_input_order=True))

    def use_degree_weights(self) -> Self:
        """Weight each variable by its constraints. In a linear constraint, scale by the relative range of its term."""
        domains, degrees = self.model.domains, [0.0] * len(self.model.domains)
        for constraint in iterate_cancellable(self.model.constraints, 100):
            terms = constraint.linear_sum.terms if isinstance(constraint, LinearConstraint) else ()
            term_ranges = {
                variable: abs(coefficient) * (domains[variable][-1] - domains[variable][0])
                for variable, coefficient in terms
            }
            mean = sum(term_ranges.values()) / max(len(term_ranges), 1)
            for variable in constraint.scope:
                degrees[variable] += term_ranges[variable] / mean if term_ranges.get(variable) else 1
        return self._replace(weights=self.weights * degrees)

    def use_failure_weights(self) -> Self:
        return self._replace(settings=self.settings._replace(uses_failure_weights=True))

    def copy_weights_from(self, search: ResumableSearch) -> Self:
        assert isinstance(search, PropagatingSearch)
        return self._replace(weights=search.weights)

    def randomize_ties(self, seed: int) -> Self:
        tie_breakers = _build_tie_breakers(np.random.default_rng(seed).permutation(len(self.weights)))
        return self._replace(weights=self.weights * tie_breakers)

    def start_search(self, part: Part = ()) -> PropagatingSearch:
        return PropagatingSearch(self, part)


def _build_tie_breakers(ranks: Array) -> Array:
    """Return weights so close to 1 that they only break ties."""
    return 1 - ranks / (1000 * len(ranks))


class PropagatingSearch(ResumableSearch):
    call_overhead = 15_000

    def __init__(self, root: PropagatingRoot, part: Part) -> None:
        super().__init__(root.workspace.copy())
        self.root, self.settings = root, root.settings
        self.weights = root.weights.copy()
        self.order = np.arange(len(root.model.domains))
        self.states = np.empty((INITIAL_DEPTH_CAPACITY, len(root.state)), np.int64)
        self.frames = np.empty((INITIAL_DEPTH_CAPACITY, FRAME_SIZE), np.int64)
        self.states[0] = root.state
        self._pending_restrictions = root.model.decode_part(part)
        self._base_depth = 0
        """The index in `states` of the kernel's root, to which `depth` is relative."""

    def get_values(self, variable: int) -> Sequence[int]:
        record, state, domain = get_record_offset(variable), self.states[0], self.root.model.domains[variable]
        first, word_count, bounds = self.root.constants[record : record + BASE].tolist()
        if word_count:
            return decode_values(state[first : first + word_count], domain)
        return compute_intersection(
            domain, build_interval_domain(int(state[bounds]), -int(state[bounds + 1]))
        )

    def fix_variable(self, variable: int, value: int) -> None:
        """Assign `value` to `variable` at the root. The search must not have started."""
        self._restrict_domain(variable, value, value)

    def get_unfixed_variables(self) -> list[int]:
        return self.order[self.states[0, self.settings.fixed_count_slot] :].tolist()

    def _resume_kernel(
        self, cost_limit: int, solution_buffer: Array, stops_at_decision: bool
    ) -> tuple[int, int, bool]:
        if self._base_depth + self.depth + 1 == len(self.states):
            self.states, self.frames = (np.concatenate([rows, rows]) for rows in (self.states, self.frames))
        pending, self._pending_restrictions = (
            np.array(self._pending_restrictions) if self._pending_restrictions else NO_RESTRICTIONS,
            [],
        )
        arrays = (
            self.root.constants,
            self.workspace,
            self.states[self._base_depth :] if self._base_depth else self.states,
            self.frames[self._base_depth :] if self._base_depth else self.frames,
            self.order,
            self.weights,
            pending,
        )
        return resume_search(
            self.settings, *arrays, self.depth, cost_limit, solution_buffer, stops_at_decision
        )

    def _restrict_domain(self, variable: int, lower: int, upper: int) -> None:
        self._pending_restrictions.append((variable, lower, upper))

    def _get_decision(self) -> Decision:
        variable = int(self.frames[0, VARIABLE])
        return Decision(variable, self.get_values(variable))

    def _get_node_arrays(self, depth: int) -> Sequence[Array]:
        return self.states[depth], self.order
