"""Build an instance from a parsed DIMACS file."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...arrays import Name
from ...clauses import ClauseArray, build_clause_nodes
from ...errors import InputError
from ...instance import Instance
from ...limits import MAX_CELLS
from ...provenance import Origin, Source
from ..model_builder import ModelBuilder
from .clause_lines import load_clause_locations
from .names import build_unique_names
from .parser import DimacsFile

MAX_CELLS_PER_LITERAL = 4


def read(source: Source) -> Instance:
    """Read the DIMACS file at `source.path`."""
    assert source.path is not None
    file = DimacsFile(source.path)
    names = file.name_comments.select_names(file.variable_count)
    projection = set() if source.on else file.parse_projection()
    patterns = source.on
    if names or patterns:
        unique_names = build_unique_names(names, file.variable_count)
        if names:
            patterns = tuple(_resolve_aliases(patterns, names, unique_names))
        # The counted variables come first, which saves the builder a renumbering.
        order = sorted(unique_names, key=lambda variable: variable not in projection)
        declarations = [(Name(unique_names[variable]), [variable]) for variable in order]
    else:
        declarations = list(_group_into_arrays(projection, file.variable_count))
    builder = ModelBuilder()
    for name, variables in declarations:
        builder.declare(name, [range(2)] * len(variables), variables[0] in projection)
    try:
        instance = builder.assemble_instance(Origin("", source._replace(on=patterns)))
        variables_by_name = {name.name: variables for name, variables in declarations}
        instance = _add_clauses(
            instance, file, [variable for name in instance.names for variable in variables_by_name[name.name]]
        )
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from None
    return instance.attach_locations(partial(load_clause_locations, source.path, len(instance.constraints)))


def _add_clauses(instance: Instance, file: DimacsFile, order: Sequence[int]) -> Instance:
    """Return `instance` with the clauses of `file`. `order` has the DIMACS number of each of its variables."""
    new_literals = [0] * (2 * len(order) + 1)  # a negative literal indexes from the end
    for new_variable, variable in enumerate(order, 1):
        new_literals[variable], new_literals[-variable] = new_variable, -new_variable
    literals = array("i", map(new_literals.__getitem__, file.literals))
    if file.xor_indices or MAX_CELLS_PER_LITERAL * len(literals) > MAX_CELLS:  # validation counts the cells
        return replace(instance, constraints=build_clause_nodes(literals, file.xor_indices))
    return instance.replace_unvalidated(constraints=ClauseArray(literals))


def _group_into_arrays(projection: set[int], variable_count: int) -> Iterator[tuple[Name, list[int]]]:
    """Yield the arrays `x`, for `projection`, and `hidden`, both indexed by DIMACS variable."""
    hidden = [variable for variable in range(1, variable_count + 1) if variable not in projection]
    for name, variables in (("x", sorted(projection)), ("hidden", hidden)):
        if variables:
            yield Name(name, (len(variables),), (tuple(map(str, variables)),)), variables


def _resolve_aliases(
    patterns: Sequence[str], names: dict[int, str], unique_names: dict[int, str]
) -> Iterator[str]:
    """Replace each of `patterns` such as x2 or x1* by the names of those variables, unless it matches `names`."""
    for pattern in patterns:
        matches = []
        if re.fullmatch(r"x[0-9*]+", pattern):
            regex = re.compile(pattern.replace("*", ".*"))
            if not any(map(regex.fullmatch, names.values())):
                matches = [name for variable, name in unique_names.items() if regex.fullmatch(f"x{variable}")]
        if len(matches) == len(unique_names):
            matches = ["*"]  # the builder compares every pattern with every name
        yield from matches or [pattern]
