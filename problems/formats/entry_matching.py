"""Transfer source entries between two readings of one model, by the structure of their constraints.

When MiniZinc records paths, it orders operands and shares subexpressions differently. So the two readings agree on
the named variables, but not on the auxiliary ones or on the order of the constraints.
"""

from collections import defaultdict
from typing import Any

from ..instance import Instance
from ..locations import Definition, SourceEntry
from ..lowering.functional_dependencies import find_partial_definitions
from ..structural_keys import build_key


def match_entries(instance: Instance, located: Instance) -> list[SourceEntry]:
    """Return, for each constraint of `instance`, the entry of the equal constraint of `located`, or None."""
    if located.source_map is None or located.names != instance.names:
        return [None] * len(instance.constraints)
    entries = list(located.source_map.load_entries())
    if instance.has_same_model(located):
        return entries
    labels_by_key: dict[Any, int] = {}
    labels, located_labels = (_label_variables(model, labels_by_key) for model in (instance, located))
    candidates: defaultdict[Any, list[SourceEntry]] = defaultdict(list)
    for constraint, entry in zip(located.constraints, entries, strict=True):
        candidates[build_key(constraint, located_labels, {})].append(entry)
    matches: list[SourceEntry] = []
    for constraint in instance.constraints:
        entry, *duplicates = candidates.get(build_key(constraint, labels, {}), [None])
        if isinstance(entry, Definition):
            # Equal definitions are one subexpression, so the location of any of them applies.
            variables = [
                variable
                for variable in constraint.scope
                if labels[variable] == located_labels[entry.variable]
            ]
            matches.append(entry._replace(variable=variables[0]) if len(variables) == 1 else entry.location)
        else:
            matches.append(entry if all(duplicate == entry for duplicate in duplicates) else None)
    return matches


def _label_variables(instance: Instance, labels_by_key: dict[Any, int]) -> list[int]:
    """Label each named variable by its index, and each other by its definition, or by its domain if it has none.

    `labels_by_key` holds the labels assigned so far.
    """
    named_count = sum(name.size for name in instance.names)

    def get_label(key: Any) -> int:
        return labels_by_key.setdefault(key, named_count + len(labels_by_key))

    labels = [*range(named_count), *map(get_label, instance.domains[named_count:])]
    for variable, constraint in find_partial_definitions(instance):
        if variable >= named_count:
            labels[variable] = get_label("the defined variable")
            labels[variable] = get_label(build_key(constraint, labels, {}))
    return labels
