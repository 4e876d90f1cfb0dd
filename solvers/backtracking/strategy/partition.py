"""Partition a search tree into subproblems, deterministically."""

from collections import deque

from ...solver import Part
from .resumable_search import SearchRoot

PROBES_PER_PART = 4
COST_PER_RESTRICTION = 3000


def partition_tree(root: SearchRoot, target_count: int, max_cost: float) -> list[Part]:
    """Branch breadth first until there are `target_count` parts or `max_cost` is used. Omit refuted branches."""
    leaf_parts: list[Part] = []
    frontier: deque[Part] = deque([[]])
    used_cost = 0
    for _ in range(PROBES_PER_PART * target_count):
        if not 0 < len(frontier) < target_count or used_cost > max_cost:
            break
        part = frontier.popleft()
        search = root.start_search(part)
        decision = search.find_next_decision()
        used_cost += search.total_cost + COST_PER_RESTRICTION * len(part)
        if decision is not None and decision.variable < root.model.counted:
            variable, values = decision
            width = -(-len(values) // target_count)
            runs = (values[start : start + width] for start in range(0, len(values), width))
            frontier.extend([*part, root.model.encode_slice(variable, run[0], run[-1])] for run in runs)
        elif search.solution_count or decision is not None:  # parts never branch on auxiliary variables
            leaf_parts.append(part)
    return [*leaf_parts, *frontier]
