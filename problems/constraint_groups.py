"""Group an instance's constraints by the user's constraint that they were translated from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .instance import Instance
from .locations import DECLARATION, Definition, Location
from .nodes import Constraint


@dataclass(frozen=True)
class ConstraintGroup:
    """One of the user's constraints, as indices into `Instance.constraints`."""

    location: Location | None
    """None for a single constraint whose source is unknown."""
    indices: tuple[int, ...]
    """No other group has these."""
    definition_indices: tuple[int, ...] = ()
    """The definitions of the auxiliary variables that it uses, directly or not. Other groups may share them.

    A definition can exclude assignments, as `a[i]` does for an `i` out of range.
    """


def group_constraints(instance: Instance) -> tuple[list[ConstraintGroup], list[int]]:
    """Return the groups of `instance` in the order of its constraints, and the indices of the constraints in no group.

    The latter encode the declarations of variables, so every subset of the user's constraints includes them.
    """
    constraints, source_map = instance.constraints, instance.source_map
    entries = source_map.find_entries(constraints) if source_map else [None] * len(constraints)
    indices_by_key: defaultdict[Location | int, list[int]] = defaultdict(list)
    definitions: defaultdict[int, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        if isinstance(entry, Definition):
            definitions[entry.variable].append(index)
        else:
            indices_by_key[entry or index].append(index)
    root_indices = [index for indices in indices_by_key.values() for index in indices]
    used_indices = _collect_definitions(root_indices, constraints, definitions)
    for index, entry in enumerate(entries):
        if isinstance(entry, Definition) and index not in used_indices:
            indices_by_key[entry.location].append(index)
            definitions[entry.variable].remove(index)
    declaration_indices = indices_by_key.pop(DECLARATION, [])
    declaration_indices += _collect_definitions(declaration_indices, constraints, definitions)
    groups = [
        ConstraintGroup(
            key if isinstance(key, Location) else None,
            tuple(sorted(indices)),
            tuple(sorted(_collect_definitions(indices, constraints, definitions))),
        )
        for key, indices in indices_by_key.items()
    ]
    return sorted(groups, key=lambda group: group.indices[0]), sorted(declaration_indices)


def _collect_definitions(
    indices: Iterable[int], constraints: Sequence[Constraint], definitions: Mapping[int, list[int]]
) -> set[int]:
    """Return the indices of the `definitions`, by variable, that the constraints at `indices` depend on."""
    reached: set[int] = set()
    pending = list(indices) if definitions else []
    while pending:
        for variable in constraints[pending.pop()].scope:
            new_indices = [index for index in definitions.get(variable, ()) if index not in reached]
            reached.update(new_indices)
            pending += new_indices
    return reached
