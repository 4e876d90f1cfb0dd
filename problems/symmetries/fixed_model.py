"""The model of the solutions that one element of a group fixes."""

from collections import defaultdict
from collections.abc import Sequence

from ..domains import Domain, compute_intersection, normalize_domain
from ..instance import CUSTOM, Instance
from ..nodes import Table
from ..union_find import find_roots
from .permutations import Permutation, iterate_cycles, map_literal, to_variable


def build_fixed_model(instance: Instance, element: Permutation) -> Instance:
    """Return a model with one solution for each solution of `instance` that `element` fixes.

    Variables that must be equal become one, so it has other variables than `instance`, and no names.
    """
    domains, equal_pairs, links = _restrict_to_cycles(instance.domains, element), [], []
    for variable in sorted({variable for variable, _ in element}):
        if (variable, None) in element:
            equal_pairs.append((variable, element[variable, None][0]))
            continue
        images = {value: map_literal(element, (variable, value)) for value in domains[variable]}
        targets = {target for target, _ in images.values()}
        rows = [(value, image) for value, (_, image) in images.items()]
        if len(targets) != 1:
            links += [
                (to_variable(variable) != value) | (to_variable(target) == image)
                for value, (target, image) in images.items()
                if target != variable
            ]
        elif all(value == image for value, image in rows):
            equal_pairs.append((variable, targets.pop()))
        else:
            links.append(Table([variable, targets.pop()], rows))
    roots = find_roots(equal_pairs)
    for variable, root in roots.items():
        domains[root] = compute_intersection(domains[root], domains[variable])
    retained = [variable for variable in range(len(domains)) if roots.get(variable, variable) == variable]
    indices = {variable: index for index, variable in enumerate(retained)}
    indices |= {variable: indices[root] for variable, root in roots.items()}
    remapped = (constraint.remap_variables(indices) for constraint in (*instance.constraints, *links))
    constraints = {constraint.key(): constraint for constraint in remapped}
    return Instance(CUSTOM, instance.n, ()).replace_unvalidated(
        domains=tuple(domains[variable] for variable in retained),
        constraints=tuple(constraints.values()),
        helpers=instance.helpers,
    )


def _restrict_to_cycles(domains: Sequence[Domain], element: Permutation) -> list[Domain]:
    """Return `domains` without the literals whose cycle under `element` no assignment contains."""
    restricted, removed = list(domains), defaultdict(set)
    for cycle in iterate_cycles(element):
        if cycle[0][1] is not None and (
            len(dict(cycle)) < len(cycle) or any(value not in domains[variable] for variable, value in cycle)
        ):
            for variable, value in cycle:
                removed[variable].add(value)
    for variable, values in removed.items():
        restricted[variable] = normalize_domain([value for value in domains[variable] if value not in values])
    return restricted
