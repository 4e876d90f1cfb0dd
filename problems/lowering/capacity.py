"""How large a model a solver can hold."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..domains import Domain
from ..errors import format_truncated
from ..instance import Instance
from ..nodes import Expression, Linear, Table
from ..nodes.expression import walk_nodes
from ..nodes.row_set import RowSet


class TooLarge(Exception):
    """The model exceeds a solver's capacity. The message names the limit."""


class Capacity(NamedTuple):
    variables: float = math.inf
    domain: float = math.inf
    """The size of one domain."""
    values: float = math.inf
    """The sum of all domain sizes."""
    cells: float = 30_000_000
    """Nodes, terms and table cells, over all constraints."""
    magnitude: float = math.inf
    """The absolute value of any domain value, and the sum of the absolute terms of an expression."""

    @property
    def shares_rows(self) -> bool:
        """Return whether equal rows count once. It is no field, as stored checkpoints hash the fields."""
        return False

    def find_exceeded_limit(self, instance: Instance) -> str:
        """Return a message for the first limit that `instance` exceeds, or "" if it exceeds none."""
        for field_name, template, amount, limit in self._measure_instance(instance):
            if amount > limit:
                requirement = template.format(f"{limit:,.0f}")
                return (
                    f"with any helpers, the model needs {requirement} "
                    f"(Capacity.{field_name}; reached {format_truncated(amount)})"
                )
        return ""

    def _measure_instance(self, instance: Instance) -> Iterator[tuple[str, str, float, float]]:
        largest = [max(-domain[0], domain[-1], 1) if domain else 1 for domain in instance.domains]
        yield "variables", "more than {} variables", len(largest), self.variables
        yield "magnitude", "numbers beyond ±{}", max(largest, default=0), min(self.magnitude, 2**62 - 1)
        sizes = list(map(len, instance.domains))
        yield "domain", "more than {} values in one domain", max(sizes, default=0), self.domain
        yield "values", "more than {} values over all domains", sum(sizes), self.values
        cells = max_magnitude = 0
        cell_counter = CellCounter(self.shares_rows)
        for constraint in instance.constraints:
            for node in walk_nodes(constraint):
                cells += cell_counter.count_cells(node, instance.domains)
                if type(node) is Linear:
                    max_magnitude = max(
                        max_magnitude, abs(node.constant) + sum(abs(c) * largest[v] for v, c in node.terms)
                    )
                elif type(node) is Table and node.scope:
                    max_magnitude = max(max_magnitude, node.rows.magnitude)
        yield "cells", "more than {} nodes, terms and table cells", cells, self.cells
        yield "magnitude", "numbers beyond ±{}", max_magnitude, self.magnitude


class SharedRowsCapacity(Capacity):
    """The capacity of a solver in which tables with equal rows share them."""

    @property
    def shares_rows(self) -> bool:
        return True


class CellCounter:
    """Counts the cells that each node of one model adds toward `Capacity.cells`."""

    def __init__(self, shares_rows: bool) -> None:
        self._shares_rows = shares_rows
        self._column_domains: dict[RowSet, set[tuple[Domain, ...]]] = {}

    def count_cells(self, node: Expression, domains: Sequence[Domain]) -> int:
        """Return the size of `node` without its children, and without rows that an earlier node holds."""
        if not self._shares_rows or type(node) is not Table:
            return node.node_size
        visited = self._column_domains.setdefault(node.rows, set())
        column_domains = tuple([domains[variable] for variable in node.scope])
        if column_domains in visited:
            return len(node.rows) // 64 + 1  # the search state has one bit for each row
        # Under other domains, the solver stores the subset of the rows that lies within them.
        cell_count = min(len(node.rows) + 1, node.node_size) if visited else node.node_size
        visited.add(column_domains)
        return cell_count


BASIC_CAPACITY = Capacity(variables=2500, domain=10_000, values=1_000_000, cells=2_500_000, magnitude=10**9)
"""For a solver that declares none. Many engines compute in 32 bits, and list every value."""
