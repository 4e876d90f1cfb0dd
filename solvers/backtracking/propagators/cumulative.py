"""Time-table propagation of a cumulative resource.

A task's *compulsory part* runs from its latest start to its earliest end. These parts form a *profile*: sorted times,
each with the load until the next one.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ...jit.decorators import inline_kernel
from ...jit.function_pointers import CompiledFunction, Pointer
from ..engine.domains import FAILED, VIEW_SIZE, get_max, get_min, set_bounds, set_min
from ..engine.layout import Layout
from ..presolve.views import AffineView

WORK_BUFFER, TASK_COUNT, CAPACITY = range(3)
START, DURATION, DEMAND, TASK_SIZE = range(0, 4 * VIEW_SIZE, VIEW_SIZE)
TIME, LOAD, STEP_SIZE = range(3)
PART_START, PART_END, PART_DEMAND, PART_SIZE = range(4)


class CumulativeConstraint(NamedTuple):
    tasks: Sequence[Sequence[AffineView]]
    """Each has a start, a duration and a demand. Only starts can be negative."""
    capacity: AffineView

    @property
    def scope(self) -> Sequence[int]:
        return sorted({view.variable for view in (self.capacity, *chain.from_iterable(self.tasks))})

    def post_propagators(self, layout: Layout) -> None:
        arguments = len(self.tasks), *layout.encode_views([self.capacity, *chain.from_iterable(self.tasks)])
        work_buffer = [0] * (PART_SIZE + 2 * STEP_SIZE) * len(self.tasks)
        layout.add_propagator(
            propagate_cumulative, arguments, self.scope, on_change=self.scope, work_buffer=work_buffer
        )


@CompiledFunction
def propagate_cumulative(constants: Pointer, offset: int, state: Pointer, workspace: Pointer) -> int:
    task_count = constants[offset + TASK_COUNT]
    tasks = offset + CAPACITY + VIEW_SIZE
    parts = constants[offset + WORK_BUFFER]
    profile = end = parts + PART_SIZE * task_count
    for task_index in range(task_count):
        task, part = tasks + TASK_SIZE * task_index, parts + PART_SIZE * task_index
        latest = get_max(constants, state, task + START)
        earliest_end = get_min(constants, state, task + START) + get_min(constants, state, task + DURATION)
        demand = get_min(constants, state, task + DEMAND) if latest < earliest_end else 0
        workspace[part + PART_START], workspace[part + PART_END], workspace[part + PART_DEMAND] = (
            latest,
            earliest_end,
            demand,
        )
        if demand:
            end = _insert_event(
                workspace,
                profile,
                _insert_event(workspace, profile, end, latest, demand),
                earliest_end,
                -demand,
            )
    load = peak = 0
    for step in range(profile, end, STEP_SIZE):
        load += workspace[step + LOAD]
        workspace[step + LOAD], peak = load, max(peak, load)
    if not set_min(constants, state, workspace, offset + CAPACITY, peak):
        return FAILED
    capacity = get_max(constants, state, offset + CAPACITY)
    for task_index in range(task_count):
        task = tasks + TASK_SIZE * task_index
        duration = get_min(constants, state, task + DURATION)
        available_capacity = capacity - get_min(constants, state, task + DEMAND)
        if duration > 0 and available_capacity < 0:
            return FAILED
        if (
            duration > 0
            and peak > available_capacity
            and get_min(constants, state, task + START) < get_max(constants, state, task + START)
        ):
            part = parts + PART_SIZE * task_index
            earliest = get_min(constants, state, task + START)
            latest = get_max(constants, state, task + START)
            for step in range(profile, end - STEP_SIZE, STEP_SIZE):
                if _is_overloaded(workspace, step, part, available_capacity, earliest, duration):
                    earliest = workspace[step + STEP_SIZE + TIME]
            for step in range(end - 2 * STEP_SIZE, profile - 1, -STEP_SIZE):
                if _is_overloaded(workspace, step, part, available_capacity, latest, duration):
                    latest = workspace[step + TIME] - duration
            if not set_bounds(constants, state, workspace, task + START, earliest, latest):
                return FAILED
    return task_count * (10 + end - profile)


@inline_kernel
def _insert_event(workspace: Pointer, profile: int, end: int, time: int, load_delta: int) -> int:
    """Add `load_delta` at `time` to the profile, and return the profile's new end."""
    step = end
    while step > profile and workspace[step - STEP_SIZE + TIME] > time:
        step -= STEP_SIZE
    if step > profile and workspace[step - STEP_SIZE + TIME] == time:
        workspace[step - STEP_SIZE + LOAD] += load_delta
        return end
    for field in range(end - 1, step - 1, -1):
        workspace[field + STEP_SIZE] = workspace[field]
    workspace[step + TIME], workspace[step + LOAD] = time, load_delta
    return end + STEP_SIZE


@inline_kernel
def _is_overloaded(
    workspace: Pointer, step: int, part: int, available_capacity: int, start: int, duration: int
) -> bool:
    """Test whether a task at `start` overlaps `step` while the other tasks use more than `available_capacity`."""
    step_start, step_end = workspace[step + TIME], workspace[step + STEP_SIZE + TIME]
    task_demand = (
        workspace[part + PART_DEMAND]
        if workspace[part + PART_START] <= step_start < workspace[part + PART_END]
        else 0
    )
    return (
        workspace[step + LOAD] - task_demand > available_capacity
        and start < step_end
        and step_start < start + duration
    )
