"""The state of one counting search: a stack of frames, each with a component and a branch on it."""

from typing import NamedTuple

import numpy as np

from ...jit.big_integers import compute_array_length
from ...jit.structs import Int32s, Int64s, Struct
from ..cnf import DEFINED, SUPPORT
from ..decomposition.ordering import OrderedCnf
from ..sat.interface import create_solver
from ..sat.state import LEARNT_ARENA_LENGTH, SatSolver
from .bitset import BLOCK_HEADER, Bitset, build_bitset, get_max_packed_length
from .blocked_variables import BlockedVariables, create_blocked_variables
from .cache import ComponentCache, create_cache
from .components import ComponentFinder, create_component_finder
from .residual_graph import ResidualGraph, create_residual_graph, sort_clauses_into_nodes

# The fields of a frame. The frame at depth d has the level d + 1 of the SAT solver.
(
    COMPONENT,  # its offset in `stack`
    DECISION,  # the literal of the current branch
    IS_LAST_BRANCH,
    CHILDREN_START,  # offsets in `stack`: the branch's components, and the first of them that remains
    NEXT_CHILD,
    CHILDREN_END,
    REMOVED_CLAUSES_LENGTH,  # the graph's, before the branch
    REMOVED_EDGE_COUNT,
    START_COST,
    TOTAL,  # offsets in `numbers`: the sum of the finished branches, and the product of the finished children
    PRODUCT,
    NUMBERS_END,
    FRAME_LENGTH,
) = range(13)
NO_DECISION = -1
"""The frame is the root, or its component has no variable of the support and so counts 0 or 1."""

STACK_FRACTION, LEARNT_FRACTION = 1 / 8, 1 / 8
BYTES_PER_LEARNT_WORD = 12  # with the watches
BYTES_PER_STACK_ELEMENT = 12  # of `stack` and `numbers` together
MIN_STACK_LENGTH = 1 << 20


class SearchLimits(NamedTuple):
    cache_memory: float
    stack_length: int
    learnt_length: int

    @classmethod
    def from_memory(cls, memory: float) -> SearchLimits:
        learnt_length = min(int(memory * LEARNT_FRACTION / BYTES_PER_LEARNT_WORD), LEARNT_ARENA_LENGTH)
        stack_length = max(int(memory * STACK_FRACTION / BYTES_PER_STACK_ELEMENT), MIN_STACK_LENGTH)
        return cls(memory * (1 - STACK_FRACTION - LEARNT_FRACTION), stack_length, learnt_length)


class CountingSearch(Struct):
    solver: SatSolver
    graph: ResidualGraph
    blocked: BlockedVariables
    finder: ComponentFinder
    cache: ComponentCache

    support: Bitset
    branching_variables: Bitset
    candidate_ends: Int32s

    frames: Int64s
    depth: int = 0
    cache_marks: Int64s
    """By depth, the size of the cache's arena when the branch began."""
    stack: Int64s
    stack_limit: int
    """A branch whose children would start beyond this offset may not fit."""
    numbers: Int32s
    numbers_limit: int
    is_branch_new: int = 0
    """The top frame's branch is not propagated and split yet."""
    failure_streak: int = 0
    """The branches that have ended in a conflict since the last that had a solution."""
    learnt_clause: int = 0
    decision_count: int = 0


def create_search(ordered: OrderedCnf, limits: SearchLimits) -> CountingSearch:
    cnf = sort_clauses_into_nodes(ordered.cnf)
    graph = create_residual_graph(cnf)
    node_count = graph.node_count
    # At worst, each node is in a block of its own, and every other variable begins a component.
    split_length = (BLOCK_HEADER + 2) * node_count + get_max_packed_length(graph.members)
    number_length = compute_array_length(1 << cnf.variable_count)
    return CountingSearch(
        solver=create_solver(cnf, limits.learnt_length),
        graph=graph,
        blocked=create_blocked_variables(cnf, graph),
        finder=create_component_finder(cnf, graph),
        cache=create_cache(limits.cache_memory),
        support=build_bitset(cnf.roles == SUPPORT, node_count),
        branching_variables=build_bitset(cnf.roles >= DEFINED, node_count),
        candidate_ends=ordered.candidate_ends,
        frames=np.zeros(FRAME_LENGTH * (cnf.variable_count + 2), np.int64),
        cache_marks=np.zeros(cnf.variable_count + 2, np.int64),
        stack=np.empty(limits.stack_length + split_length, np.int64),
        stack_limit=limits.stack_length,
        numbers=np.empty(limits.stack_length + 4 * number_length, np.int32),
        numbers_limit=limits.stack_length + 2 * number_length,
    )
