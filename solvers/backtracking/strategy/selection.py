"""Select the search strategy for a model by sampling the tree of each candidate, since none is best on all.

The samples grow until their cost is significant relative to the best estimate. Estimates are often too low, so a
search that is estimated to be short is simply run. The failure-weighted search may finish long before its estimate,
so it also gets a fraction of the budget. Only cost is measured, never time, so the selection is deterministic.
"""

from math import sqrt
from typing import NamedTuple

from .candidates import SearchCandidates
from .probing import has_refuted_variable
from .resumable_search import COST_PER_CALL, ResumableSearch, SearchRoot
from .tree_size_estimate import INTRACTABLE_COST, TreeEstimate, estimate_tree_size

INITIAL_SAMPLE_WIDTH, SAMPLE_GROWTH = 6, 3
INITIAL_SAMPLING_LIMIT = 3 * 10**7  # the cost limit of one sample
ELIMINATION_FACTOR = 50
SHORT_SEARCH_COST = 3 * 10**8
MIN_COST_FOR_REFUTATION = 10**10
MAX_COST_FOR_RESAMPLING = 10**14
# The sampling budget grows with the square root of the search's estimated cost.
SAMPLING_BUDGET_AT_ONE_SECOND, MAX_SAMPLING_BUDGET = 2 * 10**8, 10**9
WEIGHTED_PROBE_FRACTION, MAX_WEIGHTED_PROBE_COST = 0.02, 3 * 10**8
TRUNCATION_FACTOR = 10  # multiplies the estimate of a truncated sample
FAILURE_WEIGHT_FACTOR = 3  # the typical ratio of a failure-weighted search's cost to its estimate


class Selection(NamedTuple):
    estimate: TreeEstimate
    probe: ResumableSearch | None = None
    """A search of the whole tree, which may be unfinished."""
    solution_count: int | None = None
    """None unless the selection has already determined it."""


class _Candidate:
    def __init__(
        self, root: SearchRoot, uses_failure_weights: bool, probe: ResumableSearch | None = None
    ) -> None:
        self.root, self.uses_failure_weights, self.width, self.max_sampling_cost = (
            root,
            uses_failure_weights,
            INITIAL_SAMPLE_WIDTH,
            INITIAL_SAMPLING_LIMIT,
        )
        self.estimate = estimate_tree_size(root, INITIAL_SAMPLE_WIDTH, INITIAL_SAMPLING_LIMIT)
        self.probe = probe

    @property
    def cost(self) -> float:
        """The estimated search cost. An unfinished probe is assumed to be at most half complete."""
        sampled_cost = (
            self.estimate.cost
            * (FAILURE_WEIGHT_FACTOR if self.uses_failure_weights else 1)
            * (TRUNCATION_FACTOR if self.estimate.is_truncated else 1)
        )
        return min(max(sampled_cost, 2 * self.probe.cost if self.probe else 0), INTRACTABLE_COST)

    def grow_sample(self) -> int:
        """Resample wider, or deeper if the last sample was truncated. Return the cost of the sampling."""
        old_estimate, self.max_sampling_cost = self.estimate, SAMPLE_GROWTH * self.max_sampling_cost
        self.width *= 1 if old_estimate.is_truncated else SAMPLE_GROWTH
        new_estimate = estimate_tree_size(
            self.root.copy_weights_from(self.probe) if self.probe else old_estimate.root,
            self.width,
            self.max_sampling_cost,
        )
        blended_cost = (old_estimate.cost + SAMPLE_GROWTH * new_estimate.cost) / (1 + SAMPLE_GROWTH)
        self.estimate = (
            new_estimate
            if self.uses_failure_weights or old_estimate.is_truncated
            else new_estimate._replace(cost=blended_cost)
        )
        return new_estimate.total_cost

    def advance_probe(self, cost: float) -> bool:
        """Advance the probe by about `cost`, and return whether it has finished."""
        probe = self.probe = self.probe or self.root.start_search()
        cost_limit = probe.cost + max(cost, 1)
        while not probe.is_finished and probe.cost < cost_limit:
            probe.advance()
        return probe.is_finished

    def to_selection(self) -> Selection:
        solution_count = self.probe.solution_count if self.probe and self.probe.is_finished else None
        return Selection(
            self.estimate._replace(cost=max(self.cost, self.estimate.cost)), self.probe, solution_count
        )


def select_strategy(candidates: SearchCandidates, probe: ResumableSearch | None = None) -> Selection:
    """Select the candidate with the lowest estimated cost. `probe` is a search from `candidates.initial_root`."""
    initial_candidate = _Candidate(candidates.initial_root, False, probe)
    if initial_candidate.cost < SHORT_SEARCH_COST // 2 and initial_candidate.advance_probe(
        2 * initial_candidate.cost
    ):
        return initial_candidate.to_selection()
    contenders = [
        initial_candidate
        if root is initial_candidate.root
        else _Candidate(root, root is candidates.failure_weighted)
        for root in candidates.roots
    ]
    weighted_candidate = contenders[-1]
    used_cost = sum(candidate.estimate.total_cost for candidate in contenders)
    has_solutions = bool(probe and probe.solution_count)
    while True:
        # If all are intractable, prefer failure weights, which are the most likely to prove unsatisfiability.
        best = min(contenders if has_solutions else contenders[::-1], key=lambda candidate: candidate.cost)
        weighted_probe_cost = min(best.cost * WEIGHTED_PROBE_FRACTION, MAX_WEIGHTED_PROBE_COST)
        if to_resample := _select_for_resampling(contenders, best, used_cost):
            used_cost += sum(candidate.grow_sample() for candidate in to_resample)
        elif best.cost < SHORT_SEARCH_COST:
            if best.advance_probe(best.cost):
                return best.to_selection()
        elif weighted_candidate.probe is None and weighted_probe_cost > COST_PER_CALL and not has_solutions:
            if weighted_candidate.advance_probe(weighted_probe_cost):
                return weighted_candidate.to_selection()
            used_cost += weighted_candidate.grow_sample()
        elif (
            best.cost > MIN_COST_FOR_REFUTATION
            and not has_solutions
            and has_refuted_variable(initial_candidate.root)
        ):
            return Selection(best.estimate, solution_count=0)
        else:
            return best.to_selection()


def _select_for_resampling(
    contenders: list[_Candidate], best: _Candidate, used_cost: int
) -> list[_Candidate]:
    """Return the least sampled of the `contenders` whose estimate is close to `best`, if the budget allows.

    The wider the sample of `best`, the closer an estimate must be.
    """
    competitors = [
        candidate
        for candidate in contenders
        if candidate.cost <= best.cost * (1 + ELIMINATION_FACTOR / best.width)
    ]
    to_resample = [
        candidate
        for candidate in competitors
        if candidate.max_sampling_cost == min(competitor.max_sampling_cost for competitor in competitors)
    ]
    budget = min(SAMPLING_BUDGET_AT_ONE_SECOND * sqrt(best.cost / 10**9), MAX_SAMPLING_BUDGET)
    is_affordable = (
        used_cost + SAMPLE_GROWTH * sum(candidate.estimate.total_cost for candidate in to_resample) <= budget
    )
    return (
        to_resample if is_affordable and len(competitors) > 1 and best.cost < MAX_COST_FOR_RESAMPLING else []
    )
