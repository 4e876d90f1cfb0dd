"""Write a model as MiniZinc. Only the counted variables are top-level; auxiliary variables are local."""

import re
from collections.abc import Iterator

from ...arrays import Name
from ...domains import build_interval_domain
from ...instance import Instance
from ...lowering import Capacity, Vocabulary, are_auxiliaries_determined, lower_instance
from ...objective import add_objective_variable
from .constraint_writer import NATIVE, REIFIED, format_node, format_set, iterate_includes
from .reserved import is_reserved

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_GENERATED_NAME = re.compile("at|it|objective|helper_[0-9]+")


def serialize_instance(instance: Instance) -> str:
    has_objective = instance.objective is not None and (
        are_auxiliaries_determined(instance)
        or max(instance.objective.expression.scope, default=-1) < instance.counted
    )
    lowered_instance = lower_instance(
        add_objective_variable(instance) if has_objective else instance,
        Vocabulary(NATIVE, REIFIED),
        Capacity(),
    )
    arrays = _choose_legal_names(instance)
    names = [array.format_element(position) for array in arrays for position in range(array.size)]
    names += (f"helper_{index}" for index in range(lowered_instance.helpers))
    auxiliary_variables, solve = (
        list(range(lowered_instance.counted, len(lowered_instance.domains))),
        "solve satisfy;",
    )
    lines = list(_iterate_declarations(arrays, lowered_instance))
    if has_objective and instance.objective is not None:
        auxiliary_variables.remove(variable := len(instance.domains))
        names[variable] = "objective"
        lines.append(f"var {format_set(lowered_instance.domains[variable])}: objective;")
        solve = f"solve {'maximize' if instance.objective.is_maximised else 'minimize'} objective;"
    elif instance.objective is not None:
        solve += " % The objective is left out: it depends on helpers that are not counted."
    texts = [format_node(constraint, names.__getitem__) for constraint in lowered_instance.constraints]
    if auxiliary_variables:
        local_declarations = [
            f"var {format_set(lowered_instance.domains[variable])}: {names[variable]};"
            for variable in auxiliary_variables
        ]
        lines += [
            "constraint let {",
            *(f"  {text}" for text in local_declarations),
            *(f"  constraint {text};" for text in texts),
            "} in true;",
        ]
    else:
        lines += (f"constraint {text};" for text in texts)
    return "\n".join([*iterate_includes(texts), *lines, solve]) + "\n"


def _choose_legal_names(instance: Instance) -> list[Name]:
    """Return the counted arrays, indexed from 0, with the prefix `v_` on each reserved name.

    If a name is not an identifier, or nothing is counted, return the single array `x`.
    """
    names = [name.name for name in instance.counted_names]
    if not names or not all(map(_IDENTIFIER.fullmatch, names)):
        return [Name("x", (instance.counted,))]
    used_names, arrays = set(names), []
    for array in instance.counted_names:
        name = array.name
        if is_reserved(name) or _GENERATED_NAME.fullmatch(name):
            while name in used_names:
                name = f"v_{name}"
            used_names.add(name)
        arrays.append(Name(name, array.shape))
    return arrays


def _iterate_declarations(arrays: list[Name], lowered_instance: Instance) -> Iterator[str]:
    start = 0
    for array in arrays:
        domains = lowered_instance.domains[start : start + array.size] or [
            (0,)
        ]  # an empty array still needs a type
        start += array.size
        hull = (
            domains[0]
            if len(set(domains)) == 1
            else build_interval_domain(
                min(domain[0] for domain in domains), max(domain[-1] for domain in domains)
            )
        )
        axes = ", ".join(f"0..{length - 1}" for length in array.shape)
        yield f"{f'array[{axes}] of ' if array.shape else ''}var {format_set(hull)}: {array.name};"
        for position, domain in enumerate(domains):
            if domain != hull:
                yield f"constraint {array.format_element(position)} in ({format_set(domain)});"
