"""Restrict two versions of a feature model, in DIMACS with named variables, to the features that both have."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from ...problems import Instance, formats
from ..cases.case import Case

_DEFAULT_NAME = re.compile(r"x[0-9]+")  # of a variable that no comment names


class SharedFeatures(NamedTuple):
    first_case: Case
    second_case: Case
    is_projected: bool = False
    removed: tuple[str, ...] = ()
    """The features that only the first model has."""
    added: tuple[str, ...] = ()


def select_shared_features(first_case: Case, second_case: Case) -> SharedFeatures:
    """Make each variable that is not a feature of both cases auxiliary, if they are feature models that share one."""
    first_features, second_features = _list_features(first_case), _list_features(second_case)
    shared = set(first_features).intersection(second_features)
    if not shared or set(first_case.instance.counted_names) == set(second_case.instance.counted_names):
        return SharedFeatures(first_case, second_case)
    return SharedFeatures(
        replace(first_case, instance=_project_model(first_case.instance, shared)),
        replace(second_case, instance=_project_model(second_case.instance, shared)),
        True,
        tuple(feature for feature in first_features if feature not in shared),
        tuple(feature for feature in second_features if feature not in shared),
    )


def _list_features(case: Case) -> list[str]:
    format = formats.get_format_by_suffix(case.source) if case.source else None
    if format is None or format.module != "dimacs":
        return []
    names = case.instance.counted_names
    return [name.name for name in names if not name.shape and not _DEFAULT_NAME.fullmatch(name.name)]


def _project_model(instance: Instance, features: Collection[str]) -> Instance:
    """Return `instance`, whose variables are Boolean scalars, with only `features` counted."""
    order = sorted(
        range(len(instance.names)), key=lambda variable: instance.names[variable].name not in features
    )
    indices = {variable: index for index, variable in enumerate(order)}
    projection = instance.replace_unvalidated(
        constraints=tuple(constraint.remap_variables(indices) for constraint in instance.constraints),
        helpers=len(order) - len(features),
        names=tuple(instance.names[variable] for variable in order),
    )
    return (
        projection.attach_locations(instance.source_map.load_entries) if instance.source_map else projection
    )
