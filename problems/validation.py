"""Validate a user's model and normalise it to tuples."""

from collections.abc import Iterable, Sequence
from typing import Any

from .arrays import Name
from .domains import Domain, build_interval_domain, normalize_domain
from .errors import InputError, collect_limited, format_truncated, require_integer
from .limits import MAX_CELLS, MAX_CONSTRAINTS, MAX_DEPTH, MAX_MAGNITUDE, MAX_VARIABLES
from .nodes import Constraint, Expression, IsTrue, Linear, Power, Table
from .nodes.expression import to_constraint
from .nodes.row_set import RowSet

type Domains = tuple[Domain, ...]


def validate_domains(domains: Iterable[Iterable[int]]) -> Domains:
    checked, previous, domain = [], None, ()
    for variable, original in enumerate(collect_limited(MAX_VARIABLES, domains, "variables")):
        if original is not previous or original is None:
            previous, domain = original, normalize_domain(original, f"variable {variable}")
            if domain and max(-domain[0], domain[-1]) > MAX_MAGNITUDE:
                raise InputError(f"variable {variable} has a value beyond ±{MAX_MAGNITUDE:,}")
        checked.append(domain)
    return tuple(checked)


def validate_names(names: Iterable[Sequence[Any]], variables: int) -> tuple[Name, ...]:
    original = (Name(*name) for name in names)
    checked = tuple(
        name._replace(shape=tuple(require_integer(size, "an array's length") for size in name.shape))
        for name in original
    )
    seen = set()
    for name, shape, axes, _, is_set in checked:
        if not isinstance(name, str) or not name or name in seen:
            raise InputError(
                f"{format_truncated(name)} cannot name variables: a name is text, and is given once"
            )
        if min(shape, default=0) < 0 or tuple(map(len, axes)) not in ((), shape) or (is_set and not shape):
            raise InputError(f"{name} has an invalid shape: {shape}")
        seen.add(name)
    if (named_count := sum(name.size for name in checked)) > variables:
        raise InputError(f"the names cover {named_count} variables, but there are {variables}")
    return checked


class Validator:
    """Validates the expressions of one model, and accumulates their size."""

    def __init__(self, domains: Domains) -> None:
        self.domains = [domain or (0,) for domain in domains]  # bounds need a value
        self.cells, self._original_domains = 0, domains
        self._row_sets: set[RowSet] = set()

    def validate_constraints(self, constraints: Iterable[Any]) -> tuple[Constraint, ...]:
        if not isinstance(constraints, Iterable):
            raise InputError(f"expected a list of constraints, not {format_truncated(constraints)}")
        checked = []
        for index, constraint in enumerate(constraints):
            if index == MAX_CONSTRAINTS:
                raise InputError(f"too many constraints: the limit is {MAX_CONSTRAINTS:,}")
            if not isinstance(constraint, Expression):
                hint = ": write And(items), or yield from" if isinstance(constraint, Iterable) else ""
                hint = ": for `x in values`, write x.is_in(values)" if isinstance(constraint, bool) else hint
                raise InputError(
                    f"constraint {index} is {format_truncated(constraint)}, not a constraint{hint}"
                )
            checked.append(to_constraint(constraint))
            try:
                self.check_node(checked[-1])
            except InputError as error:
                raise InputError(f"constraint {index} {error}") from None
        return tuple(checked)

    def check_node(self, node: Expression, depth: int = 0) -> None:
        """Validate `node`. An error message is a predicate, to which the caller prepends the subject."""
        if type(node) is Table:
            self.cells += 1 if node.rows in self._row_sets else node.node_size
            self._row_sets.add(node.rows)
        else:
            self.cells += node.node_size
        if self.cells > MAX_CELLS:
            raise InputError(
                f"makes the model too large: the limit is {MAX_CELLS:,} nodes, terms and table cells"
            )
        if type(node) is Linear:
            terms, variable_count = node.terms, len(self.domains)
            if terms and not (terms[0][0] >= 0 and terms[-1][0] < variable_count):
                unknown = terms[0][0] if terms[0][0] < 0 else terms[-1][0]
                raise InputError(
                    f"uses unknown variable {format_truncated(unknown)}: there are {variable_count}, from 0"
                )
            return
        if depth == MAX_DEPTH:
            raise InputError(
                f"is nested more than {MAX_DEPTH} deep: give a list to one node, or use helper variables"
            )
        for child in node.children:
            self.check_node(child, depth + 1)
        if type(node) is Table:
            self._check_tabulated(node)
        elif type(node) is Power:
            node.compute_bounds(self.domains)  # raises if it is too large to compute
        elif type(node) is IsTrue and not {*node.expression.compute_bounds(self.domains)} <= {0, 1}:
            raise InputError(
                f"uses {format_truncated(node.expression)} as a truth value, but it is not always 0 or 1: "
                "compare it with a number, and put each comparison in brackets"
            )

    def _check_tabulated(self, table: Table) -> None:
        for column, tabulated_values in table.tried:
            variable = getattr(column, "variable", None)
            values = (
                build_interval_domain(*column.compute_bounds(self.domains))
                if variable is None
                else self._original_domains[variable]
            )
            if (
                missing_value := next((value for value in values if value not in tabulated_values), None)
            ) is not None:
                raise InputError(f"was tabulated without the value {missing_value} of {column}")
