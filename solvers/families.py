"""Which solvers can confirm each other on a model.

On a model of clauses nothing is encoded, so each built-in of the family `sat` has a subfamily, such as `sat/ganak`.
A subfamily overlaps its family: a plugin or a program of the family `sat` may run any of those engines.
"""

from collections.abc import Iterable

from ..problems import Instance
from .registry import BuiltIn, get_built_in
lazy from ..problems.clauses import has_only_clauses


def resolve_family(family: str, built_in: BuiltIn | None, instance: Instance | None) -> str:
    """Return the subfamily of `built_in` if it has one on `instance`, and otherwise `family`."""
    if built_in is None or not built_in.subfamily or instance is None:
        return family
    is_encoded = instance.objective is not None or not has_only_clauses(instance)
    return family if is_encoded else f"{family}/{built_in.subfamily}"


def is_independent(name: str, families: Iterable[str], instance: Instance | None) -> bool:
    """Return whether the built-in `name` can confirm solvers of each of `families` on `instance`."""
    built_in = get_built_in(name)
    return all(
        count_families([resolve_family(built_in.family, built_in, instance), family]) > 1
        for family in families
    )


def count_families(families: Iterable[str]) -> int:
    """Return the largest number of `families` of which no two overlap."""
    distinct = set(families)
    return len(distinct - {family.rpartition("/")[0] for family in distinct if "/" in family})
