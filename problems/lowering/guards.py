"""Lower groups of constraints so that a solver can switch each group on and off.

A group is lowered as if it were at the top level, so its global constraints stay native. Nothing that follows from it
reaches another group: its domain reductions become `In` constraints, and its auxiliary variables are its own.
Only reifications are shared. They exclude nothing, so they always hold.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ..domains import Domain
from ..instance import CUSTOM, Instance
from ..nodes import Constraint, Define, Expression, In, Linear, Or
from .capacity import Capacity
from .flattening import Lowering, Unsatisfiable
from .vocabulary import Vocabulary


class GroupedModel(NamedTuple):
    domains: Sequence[Domain]
    """None of them is empty."""
    hard_constraints: Sequence[Constraint]
    groups: Mapping[int, Sequence[Constraint]]
    """By the caller's group index."""
    variables: Sequence[int]
    """The variables that the constraints use, in ascending order."""


class GuardedModel(NamedTuple):
    instance: Instance
    """Flat, except that a constraint may be an `In` of one variable, or an empty `Or`."""
    guards: list[int | None]
    """For each constraint, the index of its group, or None if it always holds."""


def lower_groups(
    model: GroupedModel, vocabulary: Vocabulary, capacity: Capacity, pause: Callable[[], None]
) -> GuardedModel:
    """Lower `model` to `vocabulary`. Raise TooLarge if it exceeds `capacity`. Unused variables are fixed."""
    domains: list[Domain] = [(domain[0],) for domain in model.domains]
    for variable in model.variables:
        domains[variable] = model.domains[variable]
    instance = Instance(CUSTOM, 0, ()).replace_unvalidated(domains=domains)
    lowering, guards = _GroupLowering(instance, vocabulary, capacity, pause), []
    for guard, constraints in [(None, model.hard_constraints), *model.groups.items()]:
        lowering.post_group(constraints)
        guards += [None if is_reification(item) else guard for item in lowering.constraints[len(guards) :]]
    return GuardedModel(
        instance.replace_unvalidated(
            domains=tuple(lowering.domains), constraints=tuple(lowering.constraints)
        ),
        guards,
    )


def is_reification(constraint: Constraint) -> bool:
    """Return whether the flat `constraint` only gives a new variable the truth value of a node."""
    return isinstance(constraint, Define) and isinstance(constraint.node, Constraint)


class _GroupLowering(Lowering):
    def post_group(self, constraints: Iterable[Constraint]) -> None:
        self._original_domains: dict[int, Domain] = {}
        self._value_cache.clear()
        try:
            for constraint in constraints:
                self.post(constraint)
        except Unsatisfiable:
            self.constraints.append(Or([]))
            if self.domains and not self.domains[-1]:  # an auxiliary variable got no domain
                self.domains[-1] = (0,)
        for variable, domain in self._original_domains.items():
            if self.domains[variable] != domain:
                self.constraints.append(
                    In(Linear.create_unvalidated(((variable, 1),)), self.domains[variable])
                )
                self.domains[variable] = domain

    @cached_property
    def _reification_cache(self) -> dict[Any, Linear]:
        return {}

    def _define_node_value(self, node: Expression) -> Linear:
        if not isinstance(node, Constraint):
            return super()._define_node_value(node)
        if (literal := self._reification_cache.get(key := node.key())) is None:
            constraint_count, literal = len(self.constraints), super()._define_node_value(node)
            match self.constraints[constraint_count:]:
                case [Define(_, defined_node)] if defined_node is node:
                    self._reification_cache[key] = literal
        return literal

    def _set_domain(self, variable: int, domain: Domain) -> None:
        if self.domains[variable]:  # a new auxiliary variable has none yet
            self._original_domains.setdefault(variable, self.domains[variable])
        super()._set_domain(variable, domain)
