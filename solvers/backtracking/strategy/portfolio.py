"""Interleave the best enumerating search with the caching search. The first to finish gives the count.

An *enumerating* search visits every solution. It is several times faster per node, so the caching search gets a small
fraction of the cost unless it is effective. Its *speedup* is the largest leaf count of one of its components, divided
by the leaves that enumeration reaches at equal cost. Only cost is measured, never time, so a model always has the
same parts.
"""

import threading
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

from ...solver import Part
from ..component_caching.cache import Cache, create_initial_cache, grow_cache
from ..component_caching.constraint_graph import ConstraintGraph
from ..component_caching.order_cost import Hypergraph
from ..component_caching.ordering import select_branching_order
from ..component_caching.search import CachingSearch
from ..forward_checking.search import ForwardCheckingRoot
from .candidates import SearchCandidates
from .probing import compute_root_domain_sizes
from .resumable_search import COST_PER_CALL, ResumableSearch
from .selection import INITIAL_SAMPLE_WIDTH, INITIAL_SAMPLING_LIMIT, Selection, select_strategy
from .tree_size_estimate import estimate_tree_size

MIN_COST_FOR_CACHING = 10**9  # a cheaper search neither loads nor compiles the caching search
MIN_COST_PER_SCOPE_ENTRY = 400_000  # computing the branching order must be relatively cheap too
MIN_CACHING_RATIO, MAX_CACHING_RATIO = 0.02, 16  # relative to the cost of the enumerating search
# The probe precedes the partition, so it runs on only one core.
CACHING_PROBE_FRACTION, MAX_CACHING_PROBE_COST = 0.01, 4 * 10**8
CACHING_COST_PER_CALL = COST_PER_CALL // 4
MIN_EFFECTIVE_SPEEDUP = 2


class ProbeResult(NamedTuple):
    """The result of one kernel call of an enumerating search."""

    solution_count: int
    is_complete: bool


class SearchPortfolio:
    """The portfolio of one model. Its parts share one cache, which one thread uses at a time."""

    def __init__(self, candidates: SearchCandidates) -> None:
        self.candidates = candidates
        self._enumeration_cost = self._caching_cost = 0
        self._speedup = 0.0
        self._is_caching_probe_finished = False
        self._skips_partition: bool | None = None
        self._cache: Cache | None = None
        self._root_caching_search: CachingSearch | None = None
        self._probe: ResumableSearch | None = None
        self._lock = threading.Lock()

    @cached_property
    def initial_probe(self) -> ProbeResult:
        self._probe = self.candidates.initial_root.start_search()
        self._probe.advance()
        return ProbeResult(self._probe.solution_count, self._probe.is_finished)

    @cached_property
    def selection(self) -> Selection:
        probe, self._probe = self._probe, None  # a retry after cancellation must be identical
        if probe is None:
            (probe := self.candidates.initial_root.start_search()).advance()
        selection = select_strategy(self.candidates, probe)
        self._probe = selection.probe
        return selection

    def should_skip_partition(self) -> bool:
        """Return whether the count is known, or a probe shows that partitioning would lose the cache's benefit.

        The probe runs once, before any other use of the caching search.
        """
        with self._lock if self._skips_partition is None else nullcontext():
            if self._skips_partition is None:
                self._skips_partition = self._known_count is not None or (
                    self._is_long_search() and self._run_caching_probe()
                )
        return self._skips_partition

    def count(self, part: Part) -> int:
        self.should_skip_partition()
        if self._known_count is not None and not part:
            return self._known_count
        try:
            return self._interleave_searches(part)
        finally:
            if not part:  # no other part needs the cache
                with self._lock:
                    self._cache = self._root_caching_search = None

    def _interleave_searches(self, part: Part) -> int:
        root = (
            self.candidates.initial_root if self.initial_probe.is_complete else self.selection.estimate.root
        )
        with self._lock if not part else nullcontext():
            enumerating_search, caching_search = (not part and self._probe) or root.start_search(part), None
            self._probe = self._probe if part else None
        while not enumerating_search.is_finished:
            if self._should_advance_caching() and self._lock.acquire(blocking=False):
                try:
                    caching_search = caching_search or self._get_caching_search(part)
                    if self._advance_caching_search(caching_search):
                        return caching_search.solution_count
                finally:
                    self._lock.release()
            else:
                previous_cost = enumerating_search.cost
                enumerating_search.advance()
                self._enumeration_cost += enumerating_search.cost - previous_cost
        return enumerating_search.solution_count

    @property
    def _known_count(self) -> int | None:
        return (
            self.initial_probe.solution_count
            if self.initial_probe.is_complete
            else self.selection.solution_count
        )

    @property
    def _is_caching_effective(self) -> bool:
        return self._speedup >= MIN_EFFECTIVE_SPEEDUP

    @property
    def _forward_checking_root(self) -> ForwardCheckingRoot:
        assert self.candidates.forward_checking is not None
        return self.candidates.forward_checking

    @cached_property
    def _caching_threshold(self) -> int:
        return MIN_COST_FOR_CACHING + MIN_COST_PER_SCOPE_ENTRY * sum(
            len(constraint.scope) for constraint in self.candidates.initial_root.model.constraints
        )

    @cached_property
    def _constraint_graph(self) -> ConstraintGraph:
        hypergraph = Hypergraph(
            self._forward_checking_root.model, compute_root_domain_sizes(self._forward_checking_root)
        )
        return ConstraintGraph.build(self._forward_checking_root, select_branching_order(hypergraph))

    @cached_property
    def _cost_per_leaf(self) -> float:
        """The cost per leaf of forward checking, whose propagation the caching search shares."""
        best_estimate = self.selection.estimate
        forward_checking_estimate = estimate_tree_size(
            self._forward_checking_root, INITIAL_SAMPLE_WIDTH, INITIAL_SAMPLING_LIMIT
        )
        return best_estimate.cost / max(forward_checking_estimate.leaf_count, best_estimate.leaf_count, 1)

    def _is_long_search(self) -> bool:
        cost = max(self.selection.estimate.cost, self._enumeration_cost)
        return cost >= self._caching_threshold and self.candidates.forward_checking is not None

    def _run_caching_probe(self) -> bool:
        """Run the caching search briefly. Return whether it finished or proved effective."""
        self._cache, self._root_caching_search, self._speedup = None, None, 0.0  # discard any cancelled probe
        caching_search = self._get_caching_search([])
        while caching_search.cost < min(
            CACHING_PROBE_FRACTION * self.selection.estimate.cost, MAX_CACHING_PROBE_COST
        ):
            self._is_caching_probe_finished = self._advance_caching_search(caching_search)
            if self._is_caching_probe_finished or self._is_caching_effective:
                return True
        return False

    def _should_advance_caching(self) -> bool:
        if self._known_count is not None or not self._is_long_search():
            return False
        if (
            self._is_caching_effective and self.selection.estimate.is_intractable
        ) or self._is_caching_probe_finished:
            return True
        ratio = min(self._speedup, MAX_CACHING_RATIO) if self._is_caching_effective else MIN_CACHING_RATIO
        return self._caching_cost <= ratio * self._enumeration_cost

    def _get_caching_search(self, part: Part) -> CachingSearch:
        if part:
            return CachingSearch(self._forward_checking_root, self._constraint_graph, part)
        self._root_caching_search = self._root_caching_search or CachingSearch(
            self._forward_checking_root, self._constraint_graph
        )
        return self._root_caching_search

    def _advance_caching_search(self, caching_search: CachingSearch) -> bool:
        """Make one kernel call of `caching_search`, and return whether it has finished."""
        if caching_search.is_finished:
            return True
        self._cache = self._cache or create_initial_cache()
        if self._is_caching_effective and self._cache.is_full:
            self._cache = grow_cache(self._cache)
        previous_cost = caching_search.cost
        caching_search.advance(self._cache, CACHING_COST_PER_CALL)
        self._caching_cost += caching_search.cost - previous_cost
        self._speedup = max(self._speedup, self._estimate_speedup(caching_search))
        return caching_search.is_finished

    def _estimate_speedup(self, caching_search: CachingSearch) -> float:
        """Estimate by leaves and, where possible, by solutions, since failures inflate the leaves of a bad order."""
        cost = caching_search.cost + COST_PER_CALL  # damps the noise of early measurements
        speedup = caching_search.max_leaf_count * self._cost_per_leaf / cost
        if (
            speedup < MIN_EFFECTIVE_SPEEDUP
            or self.selection.estimate.is_intractable
            or not self.initial_probe.solution_count
        ):
            return speedup
        return min(
            speedup,
            min(caching_search.get_max_component_count(), 10**100)
            * COST_PER_CALL
            / self.initial_probe.solution_count
            / cost,
        )
