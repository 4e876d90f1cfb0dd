"""Split the unfixed variables of a propagated state into the connected components of its residual constraints.

A component is stored on an int32 stack: its variable count, its variables in branching order, its key's length, and
its key.
"""

from typing import NamedTuple, Self

import numpy as np

from ...jit.decorators import Array, inline_kernel, noinline_kernel
from ..forward_checking.encoding import EncodedModel
from .cache_keys import (
    ENTAILED,
    TOUCHED,
    compute_max_key_bytes,
    get_group_status,
    get_propagator_status,
    has_conflict,
    write_group,
    write_propagator,
    write_variables,
)
from .constraint_graph import ConstraintGraph

UNREACHED, FREE = -2, -1
FIRST_VARIABLE, FIRST_TOUCHED, CURSOR, SPAN_COLUMNS = range(4)
COMPONENT_VARIABLES = 1  # the offset of a component's variables, after their count


class ComponentFinder(NamedTuple):
    variables: Array  # those to split
    component_index: Array  # by variable; UNREACHED only during a split
    reached: Array  # the variables, grouped by component
    touched: Array  # the constraints in the keys, grouped by component
    spans: Array  # by component: its FIRST_VARIABLE in `reached`, its FIRST_TOUCHED, and a CURSOR for sorting
    visits: Array  # by constraint: the last split that visited it; the last element counts the splits
    sort_buffer: Array

    @classmethod
    def build(cls, model: EncodedModel, graph: ConstraintGraph) -> Self:
        variables, constraints = len(model.first_word), len(graph.scopes.starts)
        shapes = (
            variables,
            variables,
            variables,
            constraints,
            (variables, SPAN_COLUMNS),
            constraints,
            len(model.used_values),
        )
        return cls(*(np.zeros(shape, np.int64) for shape in shapes))


def compute_max_split_size(model: EncodedModel, graph: ConstraintGraph) -> int:
    """Return the maximum number of stack elements that one split writes."""
    return 4 * len(model.first_word) + compute_max_key_bytes(model, graph) // 4


@inline_kernel
def get_key_offset(stack: Array, component: int) -> int:
    return component + COMPONENT_VARIABLES + stack[component]


@inline_kernel
def get_end_offset(stack: Array, component: int) -> int:
    return get_key_offset(stack, component) + 1 + stack[get_key_offset(stack, component)]


@noinline_kernel
def find_components(
    model: EncodedModel, graph: ConstraintGraph, finder: ComponentFinder, state: Array, start: int, stop: int
) -> tuple[int, int]:
    """Label each of finder.variables[start:stop] with its component or FREE. Return the component count and cost."""
    variables, component_index, reached, touched, spans, visits, _ = finder
    for index in range(start, stop):
        component_index[variables[index]] = UNREACHED
    visits[-1] += 1
    component_count = visited_count = end = touched_end = cost = free_count = 0
    for index in range(start, stop):
        if component_index[variables[index]] != UNREACHED:
            continue
        end, is_constrained = _visit_variable(finder, variables[index], component_count, end), False
        while visited_count < end:
            variable, visited_count = reached[visited_count], visited_count + 1
            if end + free_count < stop - start:
                end = _visit_neighbours(model, graph, finder, state, variable, component_count, end)
                cost += graph.neighbours.starts[variable + 1] - graph.neighbours.starts[variable]
            for incidence in range(
                graph.constraints.starts[variable], graph.constraints.starts[variable + 1]
            ):
                constraint = graph.constraints.items[incidence]
                if visits[constraint] != visits[-1]:
                    visits[constraint] = visits[-1]
                    status, end, scope_size = _visit_constraint(
                        model, graph, finder, state, constraint, component_count, end
                    )
                    touched[touched_end] = constraint
                    touched_end += status == TOUCHED
                    is_constrained |= status != ENTAILED
                    cost += 2 + scope_size
        if is_constrained or end > spans[component_count, FIRST_VARIABLE] + 1:
            component_count += 1
            spans[component_count, FIRST_VARIABLE], spans[component_count, FIRST_TOUCHED] = end, touched_end
        else:
            component_index[variables[index]] = FREE
            visited_count, end, free_count = visited_count - 1, end - 1, free_count + 1
    for component in range(component_count):
        spans[component, CURSOR] = spans[component, FIRST_VARIABLE]
    for index in range(start, stop):
        component = component_index[variables[index]]
        if component != FREE:
            reached[spans[component, CURSOR]] = variables[index]
            spans[component, CURSOR] += 1
    return component_count, 4 * cost + 16 * (stop - start)


@noinline_kernel
def push_components(
    model: EncodedModel,
    graph: ConstraintGraph,
    finder: ComponentFinder,
    state: Array,
    component_count: int,
    stack: Array,
    key: Array,
    top: int,
) -> int:
    """Push the components that `find_components` labelled, and return the new `top`. `key` is a byte view of `stack`.

    The largest is last, since a smaller one may be unsatisfiable.
    """
    spans, largest = finder.spans, 0
    for component in range(1, component_count):
        largest = (
            component
            if _get_component_size(spans, component) > _get_component_size(spans, largest)
            else largest
        )
    for rank in range(component_count):
        component = largest if rank == component_count - 1 else rank + (rank >= largest)
        stack[top] = _get_component_size(spans, component)
        for index in range(stack[top]):
            stack[top + COMPONENT_VARIABLES + index] = finder.reached[
                spans[component, FIRST_VARIABLE] + index
            ]
        key_offset = get_key_offset(stack, top)
        end = write_variables(
            model, graph, state, stack, top + COMPONENT_VARIABLES, key_offset, key, 4 * (key_offset + 1)
        )
        for index in range(spans[component, FIRST_TOUCHED], spans[component + 1, FIRST_TOUCHED]):
            group = finder.touched[index] - len(graph.propagators)
            if group < 0:
                end = write_propagator(model, graph, state, finder.touched[index], key, end)
            else:
                end = write_group(model, graph, state, group, finder.sort_buffer, key, end)
        while end % 4:
            key[end] = 0
            end += 1
        top = end // 4
        stack[key_offset] = top - key_offset - 1
    return top


@inline_kernel
def _get_component_size(spans: Array, component: int) -> int:
    return spans[component + 1, FIRST_VARIABLE] - spans[component, FIRST_VARIABLE]


@inline_kernel
def _visit_neighbours(
    model: EncodedModel,
    graph: ConstraintGraph,
    finder: ComponentFinder,
    state: Array,
    variable: int,
    component: int,
    end: int,
) -> int:
    starts, neighbours = graph.neighbours
    for index in range(starts[variable], starts[variable + 1]):
        other = neighbours[index]
        if finder.component_index[other] == UNREACHED and has_conflict(model, state, variable, other):
            end = _visit_variable(finder, other, component, end)
    return end


@inline_kernel
def _visit_constraint(
    model: EncodedModel,
    graph: ConstraintGraph,
    finder: ComponentFinder,
    state: Array,
    constraint: int,
    component: int,
    end: int,
) -> tuple[int, int, int]:
    """Visit the variables of `constraint` unless it is entailed. Return its status, the new `end` and its arity."""
    group = constraint - len(graph.propagators)
    if group < 0:
        status = get_propagator_status(model, graph, state, constraint)
    else:
        status = get_group_status(model, graph, state, group)
    start, stop = graph.scopes.starts[constraint], graph.scopes.starts[constraint + 1]
    if status != ENTAILED:
        for index in range(start, stop):
            if finder.component_index[graph.scopes.items[index]] == UNREACHED:
                end = _visit_variable(finder, graph.scopes.items[index], component, end)
    return status, end, stop - start


@inline_kernel
def _visit_variable(finder: ComponentFinder, variable: int, component: int, end: int) -> int:
    finder.component_index[variable], finder.reached[end] = component, variable
    return end + 1
