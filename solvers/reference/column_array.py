"""Keep only the column of each row's queen, and test a new queen against the previous ones."""

from collections.abc import Iterator, Sequence

from ...problems import Instance
from .base import TreeSearch


class ColumnArray(TreeSearch):
    name = "column-array"

    def iterate_nodes(self, instance: Instance) -> Iterator[list[int]]:
        placement: list[int] = []

        def visit_node() -> Iterator[list[int]]:
            yield placement
            if len(placement) < instance.n:
                for column in instance.domains[len(placement)]:
                    if is_safe(placement, column):
                        placement.append(column)
                        yield from visit_node()
                        placement.pop()

        return visit_node()


def is_safe(placement: Sequence[int], column: int) -> bool:
    """Return whether no queen of `placement` attacks `column` in the next row."""
    distance = len(placement)
    for previous_column in placement:
        if previous_column == column or abs(previous_column - column) == distance:
            return False
        distance -= 1
    return True
