"""The placed and blocked squares of a board file, and their conversion to an instance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from ...arrays import Name, variables
from ...errors import InputError
from ...instance import CUSTOM, Instance
from ...limits import MAX_FREE_SQUARES, MAX_N
from ...nodes import AllDifferent
from ...problem import Problem

type Square = tuple[int, int]
"""(row, column), zero-based."""


class Layout(NamedTuple):
    n: int
    placed: Set[Square]
    blocked: Set[Square]
    blocked_sums: Set[int] = frozenset()
    """Blocked diagonals, as row + column."""
    blocked_differences: Set[int] = frozenset()
    """Blocked diagonals, as row - column."""

    def build_instance(self, problem: Problem) -> Instance:
        """Build an instance of `problem`. Above `problem.max_n`, also remove the squares that placed queens attack."""
        is_large = problem.validate_size(self.n, is_board=True) > problem.max_n
        is_restricted = self.placed or self.blocked or self.blocked_sums or self.blocked_differences
        if is_large and not is_restricted:
            problem.validate_size(self.n)  # raises: only a restricted board may exceed max_n
        domains, free_count = [], 0
        for columns in self._iterate_domains(exclude_attacked=is_large):
            domains.append(columns)
            free_count += len(columns)
            if free_count > MAX_FREE_SQUARES:
                raise InputError(
                    f"the board has too many free squares: the limit is {MAX_FREE_SQUARES:,} "
                    "that are neither blocked nor attacked"
                )
        if self.n > MAX_N:
            return self._build_reduced_instance(domains)
        unrestricted = problem.board(self.n) if is_large else problem.instance(self.n)
        return unrestricted.restrict_domains(dict(enumerate(domains)))

    def _build_reduced_instance(self, domains: list[list[int]]) -> Instance:
        """Build an instance with variables only for empty rows and for placed queens that conflict.

        Loading thousands of fixed variables would cost a solver more than its search.
        """
        placed = {row: domains[row][0] for row, _ in self.placed if domains[row]}
        conflicting_rows: set[int] = set()
        for slope in (0, 1, -1):
            line_counts = Counter(column + slope * row for row, column in placed.items())
            conflicting_rows.update(
                row for row, column in placed.items() if line_counts[column + slope * row] > 1
            )
        retained_rows = [row for row in range(self.n) if row not in placed or row in conflicting_rows]
        queens = list(zip(retained_rows, variables(len(retained_rows)), strict=True))
        constraints = [AllDifferent(column + slope * row for row, column in queens) for slope in (0, 1, -1)]
        names = tuple(Name(f"row{row}", ()) for row in retained_rows)
        return Instance(
            CUSTOM, self.n, tuple(domains[row] for row in retained_rows), tuple(constraints), names=names
        )

    def _iterate_domains(self, exclude_attacked: bool) -> Iterator[list[int]]:
        queens: defaultdict[int, list[int]] = defaultdict(list)
        for row, column in self.placed:
            queens[row].append(column)
        attackers = self.placed if exclude_attacked else ()
        sums = {*self.blocked_sums, *(row + column for row, column in attackers)}
        differences = {*self.blocked_differences, *(row - column for row, column in attackers)}
        free_columns = sorted(set(range(self.n)) - {column for _, column in attackers})
        for row in range(self.n):
            if len(queens[row]) > 1:
                yield []  # two queens in one row attack each other
            elif queens[row]:
                yield self._filter_unblocked(row, queens[row], self.blocked_sums, self.blocked_differences)
            else:
                yield self._filter_unblocked(row, free_columns, sums, differences)

    def _filter_unblocked(
        self, row: int, columns: list[int], sums: Set[int], differences: Set[int]
    ) -> list[int]:
        return [
            column
            for column in columns
            if row + column not in sums
            and row - column not in differences
            and (row, column) not in self.blocked
        ]
