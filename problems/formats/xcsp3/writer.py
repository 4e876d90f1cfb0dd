"""Write an instance as XCSP3-core with the same count. Auxiliary variables must be functionally determined."""

import re
from collections.abc import Iterator
from itertools import count, groupby

from ...arrays import Name
from ...errors import InputError
from ...instance import Instance
from ...lowering import Capacity, TooLarge, are_auxiliaries_determined, lower_instance
from ...objective import add_objective_variable
from .constraint_writer import ConstraintWriter
from .notation import format_domain, iterate_references
from .operators import OPERATORS
from .vocabulary import VOCABULARY

KEYWORDS = {
    *OPERATORS,
    *("in", "notin", "set", "card", "union", "inter", "diff", "sdiff", "hull", "djoint", "subset", "subseq"),
    *("supseq", "supset", "convex", "PI", "E", "fdiv", "fmod", "sqrt", "nroot", "exp", "ln", "log", "others"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
}
MAX_DIMENSIONS = 5  # ACE's limit


def serialize_instance(instance: Instance) -> str:
    if not are_auxiliaries_determined(instance):
        raise InputError(
            "XCSP3 counts every variable, and this model has uncounted ones that the counted ones may not "
            "determine: convert it to json, mzn or cnf"
        )
    try:
        flat_instance = lower_instance(add_objective_variable(instance), VOCABULARY, Capacity())
    except TooLarge as error:
        raise InputError(f"cannot write XCSP3: {error}") from None
    names = _sanitize_names(instance.names)
    unnamed_count = instance.counted - sum(name.size for name in names)
    if unnamed_count > 0:
        names.append(Name(_make_array_name("x", names), (unnamed_count,)))
    auxiliary_name = _make_array_name("aux", names)
    writer = ConstraintWriter(
        flat_instance.domains,
        [reference for name in names for reference in iterate_references(name)],
        auxiliary_name,
    )
    for constraint in flat_instance.constraints:
        writer.write_constraint(constraint)
    objective_reference = instance.objective and writer.write_objective_copy(len(instance.domains))
    writer.constrain_unreferenced_variables()
    auxiliary_count = len(writer.domains) - sum(name.size for name in names)
    if auxiliary_count:
        names.append(Name(auxiliary_name, (auxiliary_count,)))
    sections = {"variables": list(_format_declarations(names, writer)), "constraints": writer.lines}
    if instance.objective:
        tag = "maximize" if instance.objective.is_maximised else "minimize"
        sections["objectives"] = [f"<{tag}> {objective_reference} </{tag}>"]
    lines = [f'<instance format="XCSP3" type="{"COP" if instance.objective else "CSP"}">']
    for tag, entries in sections.items():
        lines += [f"  <{tag}>", *(f"    {entry}" for entry in entries), f"  </{tag}>"]
    return "\n".join([*lines, "</instance>\n"])


def _sanitize_names(names: tuple[Name, ...]) -> list[Name]:
    """Convert `names` to unique XCSP3 identifiers. A name that is already valid is preserved."""
    sanitized = {
        name.name: re.sub(r"^(?![A-Za-z])", "v", re.sub(r"[^A-Za-z0-9_]", "_", name.name)) for name in names
    }
    used_names = KEYWORDS | sanitized.keys()
    valid_names = []
    for name in filter(lambda name: name.size, names):
        identifier = (
            name.name
            if sanitized[name.name] == name.name and name.name not in KEYWORDS
            else _make_unique_name(sanitized[name.name], used_names)
        )
        used_names.add(identifier)
        valid_names.append(
            Name(identifier, name.shape if len(name.shape) <= MAX_DIMENSIONS else (name.size,))
        )
    return valid_names


def _make_array_name(base_name: str, names: list[Name]) -> str:
    return _make_unique_name(base_name, {name.name for name in names})


def _make_unique_name(base_name: str, used_names: set[str]) -> str:
    """Return `base_name`, with the lowest numeric suffix needed to avoid `used_names`."""
    return next(
        identifier
        for suffix in count(1)
        if (identifier := base_name if suffix == 1 else f"{base_name}_{suffix}") not in used_names
    )


def _format_declarations(names: list[Name], writer: ConstraintWriter) -> Iterator[str]:
    start = 0
    for name in names:
        entries = sorted(
            (format_domain(writer.domains[index]), index) for index in range(start, start + name.size)
        )
        size = "".join(f"[{length}]" for length in name.shape)
        if not name.shape:
            yield f'<var id="{name.name}"> {entries[0][0]} </var>'
        elif entries[0][0] == entries[-1][0]:
            yield f'<array id="{name.name}" size="{size}"> {entries[0][0]} </array>'
        else:
            yield f'<array id="{name.name}" size="{size}">'
            for domain_text, group in groupby(entries, key=lambda entry: entry[0]):
                references = " ".join(writer.references[index] for _, index in group)
                yield f'  <domain for="{references}"> {domain_text} </domain>'
            yield "</array>"
        start += name.size
