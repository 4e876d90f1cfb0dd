"""Write a model as projected DIMACS CNF."""

from collections.abc import Iterable

from ...encodings.cnf import CAPACITY, TRUE, VOCABULARY, Formula
from ...instance import Instance
from ...lowering import TooLarge, lower_instance


def serialize_instance(instance: Instance) -> str:
    """Return `instance` as DIMACS text, with a comment on each counted literal. May raise TooLarge."""
    lowered_instance = lower_instance(instance, VOCABULARY, CAPACITY)
    if reason := CAPACITY.find_exceeded_limit(lowered_instance):
        raise TooLarge(reason)
    formula = Formula(lowered_instance)
    # `name_of` would search the names again for each variable.
    declared_names = [
        name.format_element(position) for name in instance.names for position in range(name.size)
    ]
    names = [
        *declared_names,
        *(f"x{variable}" for variable in range(len(declared_names), lowered_instance.counted)),
    ]
    descriptions = {
        literal: f"{names[variable]!a} = {value}"
        for variable, literals in enumerate(formula.literals[: lowered_instance.counted])
        for value, literal in literals.items()
        if literal > TRUE
    }
    return serialize_formula(
        formula, True, (f"{literal}: {description}" for literal, description in descriptions.items())
    )


def serialize_formula(formula: Formula, is_projected: bool, comments: Iterable[str] = ()) -> str:
    """Return `formula` as DIMACS text, with a `c p show` line if `is_projected`."""
    lines = [
        "c t pmc" if is_projected else "c t mc",
        f"p cnf {formula.variable_count} {len(formula.clauses)}",
    ]
    if is_projected:
        lines.append(f"c p show {' '.join(map(str, [*formula.projection_variables, 0]))}")
    lines += (f"c {comment}" for comment in comments)
    lines += (" ".join(map(str, [*clause, 0])) for clause in formula.clauses)
    return "\n".join(lines) + "\n"
