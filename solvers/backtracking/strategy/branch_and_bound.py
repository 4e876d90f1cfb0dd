"""Minimise a linear expression over one connected model, with interleaved searches that share the best value.

The *main search* is complete, and gets the tighter bound after each solution. The *probe* restarts with a growing cost
limit and each heuristic in turn, which escapes bad early decisions. It requires an improvement of `step`, which doubles
after each success, so that a wide objective does not improve by 1 at a time.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ....problems import Compare, Instance, Linear, Solution
from ....problems.domains import build_interval_domain
from ..engine.bounded_search import BoundedSearch
from ..presolve.aliases import UnsatisfiableError
from .candidates import SearchCandidates

COST_PER_SLICE = 2_000_000
MAIN_SLICES_PER_PROBE_SLICE = 2
INITIAL_PROBE_COST, PROBE_COST_GROWTH = 2_000_000, 1.2


def minimise_component(
    instance: Instance, objective: Linear, is_accepted: Callable[[Solution], bool]
) -> Iterator[Solution | None]:
    """Yield the solutions of `instance` that improve `objective` and that `is_accepted`, until the last is optimal.

    Yield None after each slice without one, so that the caller can interleave components. The counted variables must
    determine `objective` and `is_accepted`.
    """
    try:
        search = _BranchAndBound(instance, objective, is_accepted)
    except UnsatisfiableError:
        return
    while not search.is_finished:
        yield search.advance_main_search()
        if not search.is_finished:
            yield search.advance_probe()


class _BranchAndBound:
    def __init__(
        self, instance: Instance, objective: Linear, is_accepted: Callable[[Solution], bool]
    ) -> None:
        self._objective, self._is_accepted = objective, is_accepted
        self._lower, self._upper = objective.compute_bounds(instance.domains)
        """The range of the objective values that are neither refuted nor dominated by a solution."""
        # With an inequality, presolve cannot replace the bound variable by a view of another.
        bounded_instance = instance.replace_unvalidated(
            domains=(*instance.domains, build_interval_domain(self._lower, self._upper)),
            constraints=(
                *instance.constraints,
                Compare(objective, "<=", Linear([(len(instance.domains), 1)])),
            ),
            helpers=instance.helpers + 1,
        )
        self._roots = SearchCandidates(bounded_instance).propagating_roots
        self._model = self._roots[-1].model
        self._solution_buffer = np.empty((1, len(self._model.domains)), np.int64)
        self._main_search = BoundedSearch(self._roots[-1])
        self._probe: BoundedSearch | None = None
        self._probe_upper, self._probe_cost_limit = self._upper, float(INITIAL_PROBE_COST)
        self._step, self._restart_count, self._has_solution = 1, 0, False

    @property
    def is_finished(self) -> bool:
        return self._lower > self._upper or self._main_search.is_finished

    def advance_main_search(self) -> Solution | None:
        return self._advance_search(self._main_search, MAIN_SLICES_PER_PROBE_SLICE * COST_PER_SLICE)

    def advance_probe(self) -> Solution | None:
        probe = self._probe = self._probe or self._start_probe()
        if (solution := self._advance_search(probe, COST_PER_SLICE)) is not None:
            self._step *= 2
        elif probe.is_finished:
            self._lower, self._step = self._probe_upper + 1, max(self._step // 4, 1)
        elif probe.total_cost > self._probe_cost_limit:
            self._probe_cost_limit *= PROBE_COST_GROWTH
            self._step, self._restart_count = max(self._step // 4, 1), self._restart_count + 1
        else:
            return None
        self._probe = None
        return solution

    def _start_probe(self) -> BoundedSearch:
        root = self._roots[self._restart_count % len(self._roots)]
        if root.settings.uses_failure_weights:
            root = root.copy_weights_from(self._main_search)
        probe = BoundedSearch(root.randomize_ties(self._restart_count))
        self._probe_upper = max(self._upper + 1 - self._step, self._lower)
        if self._has_solution:
            self._tighten_bound(probe, self._probe_upper)
        return probe

    def _advance_search(self, search: BoundedSearch, cost: int) -> Solution | None:
        """Advance `search` by about `cost`. If it finds an accepted solution, tighten the bounds and return it."""
        cost_limit = search.total_cost + cost
        while not search.is_finished and search.total_cost < cost_limit:
            if search.advance(self._solution_buffer, cost_limit - search.total_cost):
                solution = self._model.decode_solutions(self._solution_buffer)[0][:-1]
                if self._is_accepted(solution):
                    self._record_value(self._objective.compute_value(solution))
                    return solution
        return None

    def _record_value(self, value: int) -> None:
        self._upper, self._has_solution = value - 1, True
        if not self.is_finished:
            self._tighten_bound(self._main_search, self._upper)
            if self._probe is not None and self._upper < self._probe_upper:
                self._probe_upper = self._upper
                self._tighten_bound(self._probe, self._upper)

    def _tighten_bound(self, search: BoundedSearch, upper: int) -> None:
        ((bound_variable, _),) = self._model.views[-1].terms
        search.tighten_bound(bound_variable, upper)
