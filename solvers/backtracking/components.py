"""Count the connected components of a model independently, and multiply their counts."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from math import prod

from ...problems import Constraint, Instance, Solution
from ...problems.instance import CUSTOM
from ..runtime.context import iterate_cancellable
from ..solver import Part
from .component_caching.order_cost import find_root
from .connected_model import ConnectedModel, find_exceeded_size_limit
from .strategy.portfolio import ProbeResult

MAX_CHEAP_ASSIGNMENTS = 10**6  # assignments
MAX_ENCODED_FREE_VALUES = 10_000  # a wider unconstrained variable is counted without being encoded


class ComponentCounter:
    """Counts a model by components. Parts partition the largest one, and the others form a factor, counted once.

    An unsatisfiable component makes all other counts unnecessary, so those without a known solution come first.
    """

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        components = split_instance(instance, find_connected_variables(instance))
        *smaller_components, largest = sorted([Instance(CUSTOM, 0, ()), *components], key=_rank_component)
        self.largest, self._lock = ConnectedModel(largest), threading.Lock()
        self._possibly_unsatisfiable: list[ConnectedModel] = []
        self._satisfiable: list[ConnectedModel] = []
        self._factor = self._count_cheap_components(smaller_components)
        self._is_trivially_unsatisfiable = self._factor == 0

    def build_parts(self, target_count: int) -> list[Part]:
        return [[]] if self._is_trivially_unsatisfiable else self.largest.build_parts(target_count)

    def count(self, part: Part = ()) -> int:
        largest_count = self._multiply_factor(self._possibly_unsatisfiable) and self.largest.count(part)
        return largest_count and largest_count * self._multiply_factor(self._satisfiable)

    def _count_cheap_components(self, smaller_components: list[Instance]) -> int:
        """Return the product of the counts that an initial probe completes. Defer the other components."""
        counts: list[int] = []
        for component in iterate_cancellable(smaller_components):
            if not component.constraints:
                counts.append(min(component.assignments, 1) if component.helpers else component.assignments)
            elif (
                probe_result := (connected_model := ConnectedModel(component)).run_initial_probe()
            ).is_complete:
                counts.append(probe_result.solution_count)
            else:
                (self._satisfiable if probe_result.solution_count else self._possibly_unsatisfiable).append(
                    connected_model
                )
            if counts[-1:] == [0]:
                return 0
        if self._possibly_unsatisfiable and self.largest.run_initial_probe() == ProbeResult(
            0, is_complete=True
        ):
            return 0
        while len(counts) > 1:  # pairwise, since a sequential product of many factors takes quadratic time
            counts = [prod(counts[index : index + 2]) for index in range(0, len(counts), 2)]
        return prod(counts)

    def _multiply_factor(self, pending_models: list[ConnectedModel]) -> int:
        with self._lock:
            while pending_models and self._factor:
                self._factor *= pending_models[0].count()
                del pending_models[0]
            return self._factor


def find_oversized_component(instance: Instance) -> str:
    """Return a message for the first component that exceeds a size limit, or "" if none does."""
    if not find_exceeded_size_limit(instance):
        return ""
    components = (
        component
        for component in split_instance(instance, find_connected_variables(instance))
        if component.constraints
    )
    return next(filter(None, map(find_exceeded_size_limit, components)), "")


def enumerate_solutions(instance: Instance) -> Iterator[Solution]:
    """Enumerate with one search if `instance` is within the size limits, and otherwise as a product of components."""
    if not find_exceeded_size_limit(instance):
        yield from ConnectedModel(instance).enumerate_solutions()
        return
    groups = find_connected_variables(instance)
    components = split_instance(instance, groups)
    iterators: list[Iterator[Solution]] = []
    values = [0] * len(instance.domains)
    is_descending = True
    while is_descending or iterators:
        if is_descending:
            iterators.append(_enumerate_component(components[len(iterators)]))
        if (solution := next(iterators[-1], None)) is None:
            if is_descending:
                return
            iterators.pop()
            continue
        for variable, value in zip(groups[len(iterators) - 1], solution, strict=True):
            values[variable] = value
        is_descending = len(iterators) < len(groups)
        if not is_descending:
            yield tuple(values)


def find_expensive_factors(instance: Instance) -> list[Instance]:
    """Return the cheap components as one instance, then each expensive one, so that each of those gets parts."""
    groups = find_connected_variables(instance)
    if len(groups) == 1:
        return [instance]
    cheap_variables: list[int] = []
    possibly_unsatisfiable: list[list[int]] = []
    expensive_groups: list[list[int]] = []
    for group, component in zip(groups, split_instance(instance, groups), strict=True):
        may_be_expensive = component.constraints and component.assignments > MAX_CHEAP_ASSIGNMENTS
        if (
            may_be_expensive
            and not (probe_result := ConnectedModel(component).run_initial_probe()).is_complete
        ):
            (expensive_groups if probe_result.solution_count else possibly_unsatisfiable).append(group)
        else:
            cheap_variables += group
    expensive_groups = possibly_unsatisfiable + expensive_groups
    if len(expensive_groups) < 2:
        return [instance]
    factors = split_instance(
        instance, [sorted(cheap_variables), *expensive_groups] if cheap_variables else expensive_groups
    )
    return [instance] if cheap_variables and ComponentCounter(factors[0]).count() == 0 else factors


def _rank_component(component: Instance) -> int:
    """Return a sort key. The empty placeholder ranks highest only if all others are wide and unconstrained."""
    if not component.constraints and not component.domains:
        return -1
    return (
        component.assignments
        if component.constraints or component.assignments <= MAX_ENCODED_FREE_VALUES
        else -2
    )


def _enumerate_component(component: Instance) -> Iterator[Solution]:
    if component.constraints:
        return ConnectedModel(component).enumerate_solutions()
    return zip(component.domains[0][: 1 if component.helpers else None])


def find_connected_variables(instance: Instance) -> list[list[int]]:
    parents = list(range(len(instance.domains)))
    for constraint in iterate_cancellable(instance.constraints):
        scope = constraint.scope
        for variable in scope[1:]:
            parents[find_root(parents, variable)] = find_root(parents, scope[0])
    members: defaultdict[int, list[int]] = defaultdict(list)
    for variable in range(len(parents)):
        members[find_root(parents, variable)].append(variable)
    return list(members.values()) or [[]]


def split_instance(instance: Instance, groups: list[list[int]]) -> list[Instance]:
    """Build an instance for each of `groups`, which are sorted lists of variables. No constraint may span two."""
    if len(groups) == 1:
        return [instance]
    new_indices = {variable: index for group in groups for index, variable in enumerate(group)}
    group_indices = {variable: group_index for group_index, group in enumerate(groups) for variable in group}
    constraints: list[list[Constraint]] = [[] for _ in groups]
    for constraint in iterate_cancellable(instance.constraints):
        scope = constraint.scope
        constraints[group_indices[scope[0] if scope else 0]].append(constraint.remap_variables(new_indices))
    empty_instance, counted = Instance(CUSTOM, 0, ()), instance.counted
    return [
        empty_instance.replace_unvalidated(
            domains=tuple(instance.domains[variable] for variable in group),
            constraints=tuple(group_constraints),
            helpers=sum(variable >= counted for variable in group),
        )
        for group, group_constraints in zip(iterate_cancellable(groups), constraints, strict=True)
    ]
