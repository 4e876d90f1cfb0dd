"""Estimate a search's cost by *stochastic enumeration*: descend its tree with a random sample of each level.

Each sampled node represents an equal fraction of its level. The estimate is often too low, and seldom far too high.
"""

from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

from ...jit.decorators import Array
from ..engine.search_kernel import MAX_UNSPLIT_VALUES
from .resumable_search import Decision, SearchRoot

INTRACTABLE_COST = 10**15  # days of CPU time
BRANCHES_PER_NODE = 8
SMALL_SUBTREE_COST, SMALL_SUBTREE_STEPS = 30_000, 3  # a small subtree is within either

type Node = tuple[list[Array], Decision]


class TreeEstimate(NamedTuple):
    cost: float
    leaf_count: float
    total_cost: int
    """The cost of the sampling itself."""
    is_truncated: bool
    root: SearchRoot
    """The root, with the failure weights of the sampling."""

    @property
    def is_intractable(self) -> bool:
        return self.cost >= INTRACTABLE_COST


def estimate_tree_size(root: SearchRoot, width: int, max_sampling_cost: int) -> TreeEstimate:
    """Sample `width` nodes of each level below `root`, until the sampling cost reaches `max_sampling_cost`."""
    sampler = _LevelSampler(root, width)
    level = sampler.save_next_node()
    cost, leaf_count, weight = float(sampler.search.cost), float(not level), 1.0
    while level and cost < INTRACTABLE_COST and sampler.search.total_cost < max_sampling_cost:
        level, growth = sampler.sample_next_level(level)
        weight *= growth
        cost, leaf_count = cost + weight * sampler.level_cost, leaf_count + weight * sampler.level_leaf_count
    is_truncated = bool(level) and cost < INTRACTABLE_COST
    return TreeEstimate(
        cost,
        leaf_count + weight * len(level),
        sampler.search.total_cost,
        is_truncated,
        root.copy_weights_from(sampler.search),
    )


class _LevelSampler:
    def __init__(self, root: SearchRoot, width: int) -> None:
        self.search, self._counted, self._width, self._random = (
            root.start_search(),
            root.model.counted,
            width,
            Random(width),
        )
        self.level_cost = self.level_leaf_count = 0
        self._mean_step_cost = 0.0  # from one decision to the next

    def save_next_node(self) -> list[Node]:
        """Return the next decision node in a list, which is empty if all counted variables are fixed."""
        decision = self.search.find_next_decision()
        return (
            [(self.search.save_node(), decision)]
            if decision is not None and decision.variable < self._counted
            else []
        )

    def sample_next_level(self, level: Sequence[Node]) -> tuple[list[Node], float]:
        """Return a sample of the children of `level`, and the number of branches that each tried one represents."""
        branches = [
            (saved_node, variable, *bounds)
            for saved_node, (variable, values) in level
            for bounds in _list_branch_bounds(values)
        ]
        untried = self._random.sample(branches, min(len(branches), BRANCHES_PER_NODE * self._width))
        next_level, tried_count, self.level_cost, self.level_leaf_count = list[Node](), 0, 0, 0
        while untried and len(next_level) < self._width:
            next_level, tried_count = next_level + self._explore_branch(*untried.pop()), tried_count + 1
        return next_level, len(branches) / tried_count

    def _explore_branch(self, saved_node: list[Array], variable: int, lower: int, upper: int) -> list[Node]:
        """Return the branch's node. Search a small subtree completely instead, to keep the sample for large ones."""
        search, start_cost, previous_count = self.search, self.search.cost, self.search.solution_count
        search.restore_node(saved_node, variable, lower, upper)
        search.advance(cost=max(SMALL_SUBTREE_COST, SMALL_SUBTREE_STEPS * self._mean_step_cost))
        if search.is_finished:
            step_count = int((search.cost - start_cost) / self._mean_step_cost) if self._mean_step_cost else 0
            self.level_cost += search.cost - start_cost
            self.level_leaf_count += max(search.solution_count - previous_count, step_count // 2, 1)
            return []
        start_cost = search.cost
        search.restore_node(saved_node, variable, lower, upper)
        node = self.save_next_node()
        self.level_cost += (cost := search.cost - start_cost)
        self._mean_step_cost += (cost - self._mean_step_cost) / (8 if self._mean_step_cost else 1)
        return node


def _list_branch_bounds(values: Sequence[int]) -> Iterable[tuple[int, int]]:
    """Return the minimum and the maximum of each branch on `values`."""
    if len(values) <= MAX_UNSPLIT_VALUES:
        return zip(values, values, strict=True)
    return (values[0], values[len(values) // 2 - 1]), (values[len(values) // 2], values[-1])
