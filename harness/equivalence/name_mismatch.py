"""Say which counted variables of two models differ, and which `--on` selects the excluded_names."""

import re
import shlex
from collections.abc import Collection, Sequence

from ...problems import Instance
from ...problems.arrays import Name
from ...problems.errors import format_names

MAX_NAMES_IN_OPTION = 30


def describe_mismatch(first: Instance, second: Instance) -> str:
    """Return the error message for `first` and `second`, whose counted variables cannot be matched."""
    first_names, second_names = _describe_names(first), _describe_names(second)
    clauses = []
    for label, names, other_names in (
        ("first", first_names, second_names),
        ("second", second_names, first_names),
    ):
        if exclusive := [text for name, text in names.items() if other_names.get(name) != text]:
            clauses.append(f"only the {label} model has {format_names(exclusive)}")
    common = [name for name, text in first_names.items() if second_names.get(name) == text]
    excluded_names = {name.name for name in (*first.names, *second.names)}.difference(common)
    option = "--on"
    # A truncated list would be a valid option that drops variables.
    if 0 < len(patterns := _build_patterns(common, excluded_names)) <= MAX_NAMES_IN_OPTION:
        option += f" {shlex.quote(','.join(patterns))}"
    return f"the counted variables match neither by name nor by shape: {'; '.join(clauses)}. Choose them with {option}"


def _describe_names(instance: Instance) -> dict[str, str]:
    """Return each counted name of `instance` with its shape. A set's possible members need not match."""
    if not instance.counted_names:
        return {"": f"{instance.counted} variables"}
    return {name.name: _describe_name(name) for name in instance.counted_names}


def _describe_name(name: Name) -> str:
    shape = name.shape[:-1] if name.is_set else name.shape
    return f"{name.name}{list(shape)}" if shape else name.name


def _build_patterns(names: Sequence[str], excluded: Collection[str]) -> list[str]:
    """Return patterns for `names`: those themselves or, if they are many, each prefix that none of `excluded` has.

    A name with no such prefix is then left out.
    """
    if len(names) <= MAX_NAMES_IN_OPTION:
        return list(names)
    prefixes = dict.fromkeys(re.split(r"(?<=.)[^A-Za-z_]", name, maxsplit=1)[0] for name in names)
    return [f"{prefix}*" for prefix in prefixes if not any(name.startswith(prefix) for name in excluded)]
