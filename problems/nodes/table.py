"""Tables of allowed or forbidden rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, ClassVar, Self

from ..domains import Domain
from ..errors import InputError, collect_limited
from ..limits import MAX_LISTED, MAX_TABULATED
from .expression import (
    Constraint,
    Expression,
    Expressions,
    Flattener,
    Operand,
    Rows,
    Undefined,
    to_expression,
)
from .logic import And, Or
from .row_set import MAX_FINGERPRINT_ROWS, Row, intern_rows, validate_rows
from .sums import Linear

# Limits on the rows that wildcards expand to.
MAX_EXPANDED_ROWS = 4096
MAX_EXPANSION_FACTOR = 64


class Table(Constraint):
    """The columns' values are one of the rows, or with `allowed=False` none of them. None matches any value.

    A column is an expression or a variable's number. A variable that is listed twice keeps one column, and only
    the rows that agree on it.
    """

    kind = "table"
    variables: Expressions
    rows: Rows
    allowed: bool = True
    tried: ClassVar[tuple[tuple[Expression, frozenset[int]], ...]] = ()
    """From `tabulate`: each column, with the values that the predicate was asked about."""
    __match_args__ = ("scope", "rows", "allowed")

    def __init__(
        self, variables: Iterable[Operand], rows: Iterable[Iterable[int | None]], allowed: bool = True
    ) -> None:
        columns = list(map(_to_column, collect_limited(MAX_LISTED, variables, "variables in a table")))
        valid_rows = validate_rows(rows, len(columns))
        first_indexes: dict[Any, int] = {}
        target_indexes = [
            first_indexes.setdefault(column.key(), index) for index, column in enumerate(columns)
        ]
        if len(first_indexes) < len(columns):
            valid_rows = {
                merged for row in valid_rows if (merged := _merge_columns(row, target_indexes)) is not None
            }
        super().__init__(
            [columns[index] for index in first_indexes.values()], intern_rows(valid_rows), allowed
        )

    @classmethod
    def create_unvalidated(cls, variables: Iterable[int], rows: Iterable[Row], allowed: bool) -> Self:
        """Create a table on distinct `variables` without validating `rows`."""
        table = object.__new__(cls)
        Constraint.__init__(table, list(map(_to_column, variables)), intern_rows(rows), allowed)
        return table

    @cached_property
    def scope(self) -> tuple[int, ...]:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Return the variables in column order."""
        return tuple(dict.fromkeys(variable for column in self.variables for variable in column.scope))

    # Do not rename: stored fingerprints hash pickles that contain this attribute.
    @cached_property
    def _patterns(self) -> list[Row]:
        return self.rows.wildcard_rows

    def get_fingerprint_state(self) -> dict[str, Any]:
        state = dict(vars(self))
        if len(self.rows) <= MAX_FINGERPRINT_ROWS:
            state["rows"] = self.rows.to_frozenset()
            if "_patterns" in state:
                state["_patterns"] = [row for row in state["rows"] if None in row]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, rows=intern_rows(state["rows"]))

    @property
    def node_size(self) -> int:
        return len(self.variables) * len(self.rows) + 1

    def is_satisfied(self, values: Sequence[int]) -> bool:
        try:
            assignment = tuple([column.compute_value(values) for column in self.variables])
        except Undefined:
            return False
        is_listed = assignment in self.rows or any(
            all(cell in (None, value) for cell, value in zip(row, assignment, strict=True))
            for row in self._patterns
        )
        return is_listed == self.allowed

    def try_negate(self) -> Constraint | None:
        is_total = all(isinstance(column, Linear) for column in self.variables)
        return Table(self.variables, self.rows, not self.allowed) if is_total else None

    def is_standard(self, domains: Sequence[Domain]) -> bool:
        return not self._patterns and all(
            getattr(column, "variable", None) is not None for column in self.variables
        )

    def decompose(self, model: Flattener) -> Operand:
        model.check_size_limit(self.node_size)
        disjunction = Or(
            And(column == cell for column, cell in zip(self.variables, row, strict=True) if cell is not None)
            for row in sorted(self.rows, key=str)
        )
        return disjunction if self.allowed else ~disjunction

    def post_decomposition(self, model: Flattener) -> None:
        variable_table = Table(map(model.to_variable, self.variables), self.rows, self.allowed)
        if not variable_table.rows.wildcard_rows:
            model.post(variable_table)
            return
        domains = [model.domains[variable] for variable in variable_table.scope]
        choices = [
            [domain if cell is None else (cell,) for cell, domain in zip(row, domains, strict=True)]
            for row in variable_table.rows
        ]
        max_rows = max(min(MAX_EXPANDED_ROWS, MAX_EXPANSION_FACTOR * len(choices)), 2 * len(choices))
        if sum(prod(map(len, row)) for row in choices) > max_rows:
            super().post_decomposition(model)
        else:
            model.post(
                Table(
                    variable_table.variables,
                    [row for cells in choices for row in product(*cells)],
                    self.allowed,
                )
            )


def tabulate(
    predicate: Callable[..., object], variables: Sequence[Operand], domains: Sequence[Iterable[int]]
) -> Table:
    """Build the table of the values of `variables` for which `predicate(*values)` is true.

    `domains` has each variable's whole domain: the table lists the accepted or the rejected rows,
    whichever are fewer, so a model with any other value is refused.
    """
    if len(domains) != len(variables):
        raise InputError(f"tabulate got {len(variables)} variables and {len(domains)} domains")
    choices = [collect_limited(MAX_TABULATED, domain, "values in a domain") for domain in domains]
    if prod(map(len, choices)) > MAX_TABULATED:
        raise InputError(f"too many combinations to tabulate: the limit is {MAX_TABULATED:,}")
    accepted, rejected = [], []
    for row in product(*choices):
        (accepted if predicate(*row) else rejected).append(row)
    table = (
        Table(variables, accepted) if len(accepted) <= len(rejected) else Table(variables, rejected, False)
    )
    object.__setattr__(
        table, "tried", tuple(zip(map(_to_column, variables), map(frozenset, choices), strict=True))
    )
    return table


def _to_column(column: Operand) -> Expression:
    return to_expression(column) if isinstance(column, Expression) else Linear([(column, 1)])


def _merge_columns(row: tuple[int | None, ...], target_indexes: list[int]) -> tuple[int | None, ...] | None:
    cells: dict[int, int | None] = {}
    for target_index, cell in zip(target_indexes, row, strict=True):
        if cells.get(target_index) is None:
            cells[target_index] = cell
        elif cell not in (None, cells[target_index]):
            return None
    return tuple(cells.values())
