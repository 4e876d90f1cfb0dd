"""The state of the SAT solver, and the layout of its clauses and watches."""

import numpy as np

from ...jit.structs import Int8s, Int32s, Struct
from ..cnf import Cnf, check_array_length
from ..containers.heap import Heap, create_heap
from ..containers.list_pool import ListPool, create_list_pool

# A clause is its offset in the arena, where this header precedes its literals. The first two literals are watched.
SIZE, GLUE, LIFETIME, HEADER = range(4)
"""LIFETIME is the number of reductions that a learnt clause survives unless a conflict uses it."""
DELETED = -1
"""The glue of a clause that is not watched. One that is not learnt has the glue 0, and is never deleted."""
NO_CLAUSE = -1
# A watch has the clause in its bits from 1 to 31, a blocking literal above them, and this flag.
IS_BINARY = 1
WATCH_CLAUSE_MASK = 0xFFFF_FFFE

LEARNT_ARENA_LENGTH = 1 << 23
FIRST_REDUCTION_CONFLICTS = 2000
ACTIVITY_DECAY = 0.95


class SatSolver(Struct):
    variable_count: int
    values: Int8s
    """By literal: 1 if it is true, -1 if it is false, and otherwise 0."""
    levels: Int32s
    reasons: Int32s
    phases: Int8s
    """By variable, the sign bit of the literal that was last true."""

    trail: Int32s
    trail_size: int = 0
    queue_head: int = 0
    """The index in `trail` of the next literal to propagate."""
    level: int = 0
    level_starts: Int32s

    arena: Int32s
    arena_size: int = 0
    arena_capacity: int
    original_size: int = 0
    """The learnt clauses begin at this offset."""
    watches: ListPool

    activities: Heap
    activity_increment: float
    activity_decay: float
    marks: Int8s
    """Flags by variable, which are 0 between calls."""
    buffer: Int32s
    """The literals of the clause that is being built."""
    marked_variables: Int32s
    marked_count: int = 0
    minimisation_stack: Int32s
    """Pairs of a variable and an offset in its reason."""
    scope: Int32s
    """The variables on which `solve` branches."""
    scope_size: int
    is_in_scope: Int8s

    is_unsatisfiable: int = 0
    conflict: int = 0
    """The false clause, when `solve` returns UNSATISFIABLE."""
    conflict_count: int = 0
    restart_count: int = 0
    """Of the last call of `solve` if it returned UNKNOWN, so that the next one continues its search. Otherwise 0."""
    next_reduction: int
    reduction_interval: int
    cost: int = 0


def allocate_solver(cnf: Cnf, learnt_length: int) -> SatSolver:
    """Create a solver with no clauses, with space for those of `cnf` and for `learnt_length` words of learnt ones."""
    variable_count = cnf.variable_count
    capacity = len(cnf.literals) + HEADER * cnf.clause_count + learnt_length + 4 * (variable_count + HEADER)
    check_array_length(capacity)
    return SatSolver(
        variable_count=variable_count,
        values=np.zeros(2 * variable_count, np.int8),
        levels=np.zeros(variable_count, np.int32),
        reasons=np.zeros(variable_count, np.int32),
        phases=np.ones(variable_count, np.int8),
        trail=np.zeros(variable_count, np.int32),
        level_starts=np.zeros(2 * variable_count + 4, np.int32),
        arena=np.empty(capacity, np.int32),
        arena_capacity=capacity,
        watches=create_list_pool(2 * variable_count, capacity),
        activities=create_heap(variable_count),
        activity_increment=1.0,
        activity_decay=ACTIVITY_DECAY,
        marks=np.zeros(variable_count, np.int8),
        buffer=np.zeros(variable_count + 2, np.int32),
        marked_variables=np.zeros(variable_count + 1, np.int32),
        minimisation_stack=np.empty(2 * variable_count + 2, np.int32),
        scope=np.arange(variable_count, dtype=np.int32),
        scope_size=variable_count,
        is_in_scope=np.zeros(variable_count, np.int8),
        next_reduction=FIRST_REDUCTION_CONFLICTS,
        reduction_interval=FIRST_REDUCTION_CONFLICTS,
    )
