"""The caching search: after each assignment, count the components independently, and cache their counts.

A component's count is the sum, over the values of its first variable, of the product of the remaining components.
Auxiliary variables are last in the order, so a component that starts with one has no others, and counts 1 or 0.

Invariants: frames[depth] counts a component of states[depth], and states[depth + 1] results from the current value.
totals[depth] sums the previous values, and products[depth] multiplies the components before NEXT. Depth 0 is the
whole model, and has one branch, which assigns nothing.

Each count has a *leaf count*: the solutions and failures that the same branching would reach without decomposition or
caching. The portfolio uses it to estimate the speedup.
"""

from typing import NamedTuple

from ...jit.big_integers import add_big_integer, multiply_big_integer, multiply_by_limb
from ...jit.decorators import Array, inline_kernel, kernel, noinline_kernel
from ...jit.simd import to_signed
from ..engine.domains import COST
from ..forward_checking.assignment import INFEASIBLE, assign_fixed_variables, assign_literal
from ..forward_checking.domains import find_next_literal, get_domain_size
from ..forward_checking.encoding import EncodedModel
from ..forward_checking.propagation import SearchBuffers, run_propagators
from ..presolve.bitsets import WORD_BITS
from ..strategy.resumable_search import FINISHED, NOT_STARTED
from .cache import COUNT_OFFSET, MISSING, Cache, find_entry, store_entry
from .components import (
    COMPONENT_VARIABLES,
    FREE,
    ComponentFinder,
    find_components,
    get_end_offset,
    get_key_offset,
    push_components,
)
from .constraint_graph import ConstraintGraph

COMPONENT, UNTRIED, NEXT, TOP, FRAME_SIZE = range(5)
TOTAL, PRODUCT, LEAF_COLUMNS = range(3)
COST_PER_LOOKUP = 100


class SearchStack(NamedTuple):
    states: Array
    frames: Array  # by depth: its COMPONENT, first UNTRIED literal, NEXT component, and the stack's TOP
    totals: Array
    products: Array
    leaf_counts: Array  # by depth: those of its TOTAL and of its PRODUCT
    stack: Array
    stack_bytes: Array
    max_top: int  # above this, a split might overflow the stack


@kernel
def resume_search(
    model: EncodedModel,
    graph: ConstraintGraph,
    buffers: SearchBuffers,
    finder: ComponentFinder,
    search_stack: SearchStack,
    cache: Cache,
    depth: int,
    cost_limit: int,
) -> tuple[int, float]:
    return _run_search(model, graph, buffers, finder, search_stack, cache, depth, cost_limit)


@noinline_kernel
def _run_search(
    model: EncodedModel,
    graph: ConstraintGraph,
    buffers: SearchBuffers,
    finder: ComponentFinder,
    search_stack: SearchStack,
    cache: Cache,
    depth: int,
    cost_limit: int,
) -> tuple[int, float]:
    """Count until the cost exceeds `cost_limit`, or the stack is full.

    Return the new depth, and the largest leaf count of any component in this call.
    """
    states, frames, totals, products, leaf_counts, stack, stack_bytes, max_top = search_stack
    max_leaf_count = 0.0
    while buffers.workspace[COST] <= cost_limit and (depth == NOT_STARTED or frames[depth, TOP] <= max_top):
        if depth == NOT_STARTED:
            depth = 0
            stop = _begin_root(graph, finder, search_stack)
            is_feasible = run_propagators(model, states[1], buffers)
        elif frames[depth, NEXT] < frames[depth, TOP] and products[depth, 0]:
            buffers.workspace[COST] += COST_PER_LOOKUP + products[depth, 0]
            depth += not _try_cached_count(model, search_stack, cache, depth)
            continue
        else:
            add_big_integer(totals[depth], products[depth])
            if depth == 0:
                return FINISHED, max_leaf_count
            leaf_counts[depth, TOTAL] += leaf_counts[depth, PRODUCT]
            max_leaf_count = max(max_leaf_count, leaf_counts[depth, TOTAL])
            variable, literal = _find_next_branch(model, graph, search_stack, depth)
            if literal < 0:
                _finish_component(search_stack, cache, depth)
                depth -= 1
                continue
            stop = _begin_branch(finder, search_stack, depth, literal)
            buffers.workspace[COST] += model.node_cost
            is_feasible = assign_literal(model, buffers, states[depth], states[depth + 1], variable, literal)
        state = states[depth + 1]
        start = (
            assign_fixed_variables(model, buffers, state, finder.variables[:stop])
            if is_feasible
            else INFEASIBLE
        )
        if start != INFEASIBLE:
            component_count, cost = find_components(model, graph, finder, state, start, stop)
            top = frames[depth, TOP]
            frames[depth, TOP] = push_components(
                model, graph, finder, state, component_count, stack, stack_bytes, top
            )
            buffers.workspace[COST] += cost + _multiply_free_variables(
                model, graph, finder, search_stack, depth, start, stop
            )
    return depth, max_leaf_count


@inline_kernel
def _begin_root(graph: ConstraintGraph, finder: ComponentFinder, search_stack: SearchStack) -> int:
    """Begin the only branch of depth 0. Return the number of variables to split."""
    for index in range(search_stack.states.shape[1]):
        search_stack.states[1, index] = search_stack.states[0, index]
    for index in range(len(graph.order)):
        finder.variables[index] = graph.order[index]
    search_stack.totals[0, 0] = search_stack.products[0, 0] = 0
    return len(graph.order)


@inline_kernel
def _try_cached_count(model: EncodedModel, search_stack: SearchStack, cache: Cache, depth: int) -> bool:
    """Multiply by the next component's cached count and return True, or push a frame for it and return False."""
    frames, stack = search_stack.frames, search_stack.stack
    component, top = frames[depth, NEXT], frames[depth, TOP]
    frames[depth, NEXT] = get_end_offset(stack, component)
    entry = find_entry(cache, stack, get_key_offset(stack, component))
    if entry != MISSING:
        multiply_big_integer(search_stack.products[depth], cache.entries[entry + COUNT_OFFSET :])
        search_stack.leaf_counts[depth, PRODUCT] *= cache.float_entries[entry]
        return True
    depth += 1
    frames[depth, COMPONENT], frames[depth, UNTRIED] = (
        component,
        model.first_word[stack[component + COMPONENT_VARIABLES]] * WORD_BITS,
    )
    frames[depth, NEXT] = frames[depth, TOP] = top
    search_stack.totals[depth, 0] = search_stack.products[depth, 0] = 0
    search_stack.leaf_counts[depth, TOTAL] = search_stack.leaf_counts[depth, PRODUCT] = 0.0
    return False


@inline_kernel
def _find_next_branch(
    model: EncodedModel, graph: ConstraintGraph, search_stack: SearchStack, depth: int
) -> tuple[int, int]:
    """Return the component's first variable and its next literal, which is -1 if the component is finished."""
    variable = to_signed(search_stack.stack[search_stack.frames[depth, COMPONENT] + COMPONENT_VARIABLES])
    if variable >= graph.counted and search_stack.totals[depth, 0]:
        return variable, -1
    return variable, find_next_literal(
        model, search_stack.states[depth], variable, search_stack.frames[depth, UNTRIED]
    )


@inline_kernel
def _begin_branch(finder: ComponentFinder, search_stack: SearchStack, depth: int, literal: int) -> int:
    """Begin the branch on `literal`, whose product is 0 until it propagates.

    Return the number of variables to split.
    """
    frames, stack = search_stack.frames, search_stack.stack
    frames[depth, UNTRIED] = literal + 1
    frames[depth, NEXT] = frames[depth, TOP] = frames[depth - 1, TOP]
    search_stack.products[depth, 0], search_stack.leaf_counts[depth, PRODUCT] = 0, 1.0
    component = frames[depth, COMPONENT]
    for index in range(stack[component] - 1):
        finder.variables[index] = stack[component + COMPONENT_VARIABLES + 1 + index]
    return stack[component] - 1


@inline_kernel
def _multiply_free_variables(
    model: EncodedModel,
    graph: ConstraintGraph,
    finder: ComponentFinder,
    search_stack: SearchStack,
    depth: int,
    start: int,
    stop: int,
) -> int:
    """Initialise the product with the domain sizes of the unconstrained counted variables. Return the cost."""
    product, cost = search_stack.products[depth], 0
    product[0] = product[1] = 1
    for index in range(start, stop):
        variable = finder.variables[index]
        if finder.component_index[variable] == FREE and variable < graph.counted:
            size = get_domain_size(model, search_stack.states[depth + 1], variable)
            multiply_by_limb(product, size)
            search_stack.leaf_counts[depth, PRODUCT] *= size
            cost += product[0]
    return cost


@inline_kernel
def _finish_component(search_stack: SearchStack, cache: Cache, depth: int) -> None:
    """Cache the count of the component at `depth`, and multiply the parent's product by it."""
    total, leaf_count = search_stack.totals[depth], search_stack.leaf_counts[depth, TOTAL]
    store_entry(
        cache,
        search_stack.stack,
        get_key_offset(search_stack.stack, search_stack.frames[depth, COMPONENT]),
        leaf_count,
        total,
    )
    multiply_big_integer(search_stack.products[depth - 1], total)
    search_stack.leaf_counts[depth - 1, PRODUCT] *= leaf_count
