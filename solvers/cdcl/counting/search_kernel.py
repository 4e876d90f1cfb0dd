"""The counting search: branch on a component, split what remains, and multiply the counts of the new components.

Learnt clauses and the role DEFINED follow from the whole formula. So a component's count can be wrong while another
component has no solution. That one makes the product of a branch 0, which removes what was cached under the branch.
"""

from ...jit.big_integers import LIMB_BITS, add_big_integer, multiply_big_integer
from ...jit.decorators import inline_kernel, kernel, noinline_kernel
from ...jit.structs import Int32s, Int64s
from ..sat.clauses import reduce_clauses_if_due
from ..sat.learning import learn_clause
from ..sat.propagation import assign_literal, backtrack, open_level, propagate_units
from ..sat.search import SATISFIABLE, UNKNOWN, solve
from ..sat.state import HEADER, NO_CLAUSE, SIZE, SatSolver
from .bitset import (
    add_member,
    clear_members,
    count_common,
    find_first_common,
    get_packed_length,
    list_members,
    unpack_members,
)
from .blocked_variables import remove_blocked_variables
from .cache import MISSING, find_count, remove_entries_from, store_count
from .components import split_members
from .residual_graph import add_seeds, apply_level, count_neighbours, remove_edges, restore_graph
from .state import (
    CHILDREN_END,
    CHILDREN_START,
    COMPONENT,
    DECISION,
    FRAME_LENGTH,
    IS_LAST_BRANCH,
    NEXT_CHILD,
    NO_DECISION,
    NUMBERS_END,
    PRODUCT,
    REMOVED_CLAUSES_LENGTH,
    REMOVED_EDGE_COUNT,
    START_COST,
    TOTAL,
    CountingSearch,
)

MAX_FAILURE_STREAK = 8
"""Beyond this, the SAT solver tests each branch first: it refutes far faster than the counter's order of variables."""


@kernel
def continue_search(search: CountingSearch, cost_limit: int) -> bool:
    """Search until the solver's cost exceeds `cost_limit`. Return whether the count is complete, at numbers[0].

    To begin a search, assume its literals at level 1 and set `depth` to -1.
    """
    solver, stack, numbers = search.solver, search.stack, search.numbers
    if search.depth < 0:
        clear_members(search.graph.members)
        for vertex in range(search.graph.vertex_count):
            add_member(search.graph.members, vertex)
        search.graph.seeds_length = 0
        for word_index in range(search.graph.vertex_count // 64 + 1):
            add_seeds(search.graph, word_index, search.graph.members.words[word_index])
        _push_frame(search, 0, 0, 0)
    while solver.cost < cost_limit:
        frame = search.frames + FRAME_LENGTH * search.depth
        product = numbers + frame[PRODUCT]
        if search.is_branch_new:
            _expand_branch(search, frame, cost_limit)
        elif product[0] and frame[NEXT_CHILD] < frame[CHILDREN_END]:
            child = frame[NEXT_CHILD]
            frame[NEXT_CHILD] += get_packed_length(stack + child)
            count_offset = find_count(search.cache, stack + child)
            solver.cost += 30
            if count_offset == MISSING:
                unpack_members(search.graph.members, stack + child)
                _push_frame(search, child, frame[CHILDREN_END], frame[NUMBERS_END])
            else:
                _multiply_product(numbers, frame, search.cache.limbs + count_offset)
        else:
            total = numbers + frame[TOTAL]
            _close_branch(search, frame)
            if not frame[IS_LAST_BRANCH]:
                _flip_decision(search, frame)
            elif search.depth == 0:
                return True
            else:
                if total[0]:
                    component, cost = stack + frame[COMPONENT], solver.cost - frame[START_COST]
                    store_count(search.cache, component, total, cost, search.cache_marks, search.depth)
                search.depth -= 1
                _multiply_product(numbers, search.frames + FRAME_LENGTH * search.depth, total)
    return False


@noinline_kernel
def _push_frame(search: CountingSearch, component: int, stack_size: int, numbers_size: int) -> None:
    """Open the first branch on the graph's `members`, which are packed at the offset `component`."""
    if stack_size > search.stack_limit or numbers_size > search.numbers_limit:
        raise MemoryError("cdcl's search is too deep for its share of the memory")
    search.depth += 1
    solver, members, frame = search.solver, search.graph.members, search.frames + FRAME_LENGTH * search.depth
    support_count = count_common(members, search.support)
    number_length = support_count // LIMB_BITS + 4
    frame[COMPONENT], frame[CHILDREN_START], frame[START_COST] = component, stack_size, solver.cost
    frame[TOTAL], frame[PRODUCT] = numbers_size, numbers_size + number_length
    frame[NUMBERS_END] = numbers_size + 2 * number_length
    frame[REMOVED_CLAUSES_LENGTH] = search.graph.removed_clauses_length
    frame[REMOVED_EDGE_COUNT] = search.graph.removed_edge_count
    frame[DECISION], frame[IS_LAST_BRANCH] = NO_DECISION, True
    search.numbers[numbers_size], search.is_branch_new = 0, True
    search.cache_marks[search.depth] = search.cache.arena_size
    if search.depth == 0:
        return
    open_level(solver)
    if support_count:
        variable = _select_variable(search)
        frame[DECISION], frame[IS_LAST_BRANCH] = 2 * variable + solver.phases[variable], False
        assign_literal(solver, frame[DECISION], NO_CLAUSE)
        search.decision_count += 1


@inline_kernel
def _select_variable(search: CountingSearch) -> int:
    """Return the variable of the component's highest bag that has the most neighbours and recent conflicts."""
    solver, members, candidates = search.solver, search.graph.members, search.solver.scope
    best_variable = find_first_common(members, search.branching_variables)
    candidate_count = list_members(members, search.candidate_ends[best_variable], candidates)
    best_score, activity_weight = -1.0, 1 / solver.activity_increment
    for index in range(candidate_count):
        variable = candidates[index]
        score = count_neighbours(search.graph, variable) + activity_weight * solver.activities.keys[variable]
        if score > best_score:
            best_variable, best_score = variable, score
    solver.cost += 20 + 8 * candidate_count
    return best_variable


@inline_kernel
def _expand_branch(search: CountingSearch, frame: Int64s, cost_limit: int) -> None:
    """Propagate the branch, and set its product and its children. It stays new if `cost_limit` interrupts it."""
    solver, finder, product = search.solver, search.finder, search.numbers + frame[PRODUCT]
    graph, is_existential = search.graph, frame[DECISION] == NO_DECISION and search.depth > 0
    reduce_clauses_if_due(solver)
    conflict = propagate_units(solver)
    if conflict == NO_CLAUSE and (is_existential or search.failure_streak > MAX_FAILURE_STREAK):
        solver.scope_size = list_members(graph.members, solver.variable_count, solver.scope)
        status = solve(solver, cost_limit)
        if status == UNKNOWN:
            return
        if status == SATISFIABLE:
            search.failure_streak = 0
        else:
            conflict = solver.conflict
    search.is_branch_new, search.learnt_clause = False, NO_CLAUSE
    frame[NEXT_CHILD] = frame[CHILDREN_END] = frame[CHILDREN_START]
    if conflict != NO_CLAUSE:
        product[0] = 0
        search.failure_streak += 1
        if search.depth > 0:
            search.learnt_clause = learn_clause(solver, conflict)
    elif is_existential:
        _set_power_of_two(product, 0)
    else:
        graph.cost = 0
        apply_level(graph, solver)
        remove_blocked_variables(search.blocked)
        remove_edges(graph, frame[REMOVED_CLAUSES_LENGTH])
        length = split_members(finder, search.stack + frame[CHILDREN_START])
        frame[CHILDREN_END] += length
        solver.cost += graph.cost + 4 * length
        _set_power_of_two(product, finder.free_count)


@inline_kernel
def _multiply_product(numbers: Int32s, frame: Int64s, factor: Int32s) -> None:
    """Multiply the product of `frame` by `factor`, unless the result may not fit in the frame.

    Such a result exceeds 2^support. Only DEFINED variables beside an unsatisfiable component cause that, and its
    count of 0 discards the result. The product stays positive, because a count of 0 is not cached.
    """
    product = numbers + frame[PRODUCT]
    # The other two elements are the limb count, and the carry of the addition to the total.
    if product[0] + factor[0] + 2 <= frame[NUMBERS_END] - frame[PRODUCT]:
        multiply_big_integer(product, factor)


@inline_kernel
def _close_branch(search: CountingSearch, frame: Int64s) -> None:
    product = search.numbers + frame[PRODUCT]
    if product[0]:
        add_big_integer(search.numbers + frame[TOTAL], product)
        search.failure_streak = 0
    else:
        remove_entries_from(search.cache, search.cache_marks[search.depth])
    restore_graph(search.graph, frame[REMOVED_CLAUSES_LENGTH], frame[REMOVED_EDGE_COUNT])
    backtrack(search.solver, search.depth)


@inline_kernel
def _flip_decision(search: CountingSearch, frame: Int64s) -> None:
    solver = search.solver
    frame[DECISION], frame[IS_LAST_BRANCH] = frame[DECISION] ^ 1, True
    search.is_branch_new = True
    search.cache_marks[search.depth] = search.cache.arena_size
    unpack_members(search.graph.members, search.stack + frame[COMPONENT])
    open_level(solver)
    assign_literal(solver, frame[DECISION], NO_CLAUSE)
    if search.learnt_clause != NO_CLAUSE:
        _assert_if_unit(solver, search.learnt_clause)


@inline_kernel
def _assert_if_unit(solver: SatSolver, clause: int) -> None:
    """Imply the first literal of the last learnt `clause`, which is still in the buffer, if the others are false."""
    implied = solver.buffer[0]
    for index in range(clause + HEADER, clause + HEADER + solver.arena[clause + SIZE]):
        if solver.values[solver.arena[index]] != (0 if solver.arena[index] == implied else -1):
            return
    assign_literal(solver, implied, clause)


@inline_kernel
def _set_power_of_two(number: Int32s, exponent: int) -> None:
    number[0] = exponent // LIMB_BITS + 1
    for index in range(1, number[0]):
        number[index] = 0
    number[number[0]] = 1 << exponent % LIMB_BITS
