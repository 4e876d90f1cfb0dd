"""Reduced ordered binary decision diagrams, for the small formulas of `quantification`."""

import sys
from collections.abc import Iterable

FALSE, TRUE = 0, 1
NO_VARIABLE = sys.maxsize


class BddLimitError(Exception):
    """The operations have exceeded their limit."""


class BddManager:
    """A diagram is the index of its root in `nodes`. A node's children precede it, and test higher variables."""

    def __init__(self, max_operation_count: int) -> None:
        self.nodes: list[tuple[int, int, int]] = [(NO_VARIABLE, FALSE, FALSE), (NO_VARIABLE, TRUE, TRUE)]
        """Each has a variable, and the diagrams for its values false and true."""
        self._indices: dict[tuple[int, int, int], int] = {}
        self._results: dict[tuple[int, int, int], int] = {}
        self._max_operation_count = max_operation_count

    @property
    def operation_count(self) -> int:
        return len(self._results)

    def build_clause(self, literals: Iterable[int]) -> int:
        diagram = FALSE
        for literal in sorted(literals, reverse=True):
            low, high = (TRUE, diagram) if literal & 1 else (diagram, TRUE)
            diagram = self._find_node(literal >> 1, low, high)
        return diagram

    def conjoin(self, first: int, second: int) -> int:
        return self._apply_operator(FALSE, first, second)

    def quantify_variable(self, diagram: int, variable: int) -> int:
        """Return the diagram that is true where `diagram` is for some value of `variable`."""
        top, low, high = self.nodes[diagram]
        if top >= variable:
            return self._apply_operator(TRUE, low, high) if top == variable else diagram
        if (key := (-1, diagram, variable)) not in self._results:
            self._store_result(
                key, top, self.quantify_variable(low, variable), self.quantify_variable(high, variable)
            )
        return self._results[key]

    def list_inner_nodes(self, diagram: int) -> list[int]:
        reachable_nodes = {diagram}
        for node in range(diagram, TRUE, -1):
            if node in reachable_nodes:
                reachable_nodes.update(self.nodes[node][1:])
        return sorted(reachable_nodes - {FALSE, TRUE})

    def _apply_operator(self, absorbing_constant: int, first: int, second: int) -> int:
        """Return the conjunction if `absorbing_constant` is FALSE, and otherwise the disjunction."""
        if first > second:
            first, second = second, first
        if first <= TRUE or first == second:
            return absorbing_constant if absorbing_constant in (first, second) else second
        if (key := (absorbing_constant, first, second)) not in self._results:
            first_top, first_low, first_high = self.nodes[first]
            second_top, second_low, second_high = self.nodes[second]
            if first_top < second_top:
                second_low = second_high = second
            elif second_top < first_top:
                first_low = first_high = first
            low = self._apply_operator(absorbing_constant, first_low, second_low)
            high = self._apply_operator(absorbing_constant, first_high, second_high)
            self._store_result(key, min(first_top, second_top), low, high)
        return self._results[key]

    def _store_result(self, key: tuple[int, int, int], variable: int, low: int, high: int) -> None:
        if len(self._results) >= self._max_operation_count:
            raise BddLimitError
        self._results[key] = self._find_node(variable, low, high)

    def _find_node(self, variable: int, low: int, high: int) -> int:
        if low == high:
            return low
        index = self._indices.setdefault((variable, low, high), len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append((variable, low, high))
        return index
