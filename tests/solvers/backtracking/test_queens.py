"""`backtracking` on queens boards, with and without placed queens and blocked squares."""

from random import Random

import pytest

from crosscount.problems import read_board
from crosscount.problems.catalogue import CATALOGUE
from crosscount.solvers.adapters.cpsat import CpSat
from crosscount.solvers.backtracking import Backtracking

pytestmark = pytest.mark.integration

QUEENS = CATALOGUE["queens"]
EXPECTED_COUNTS = {"nauck-1850": 2, "diagonals-12-1": 98, "diagonals-12-2": 0, "diagonals-16-3": 14609}
EXPECTED_COUNTS |= {"diagonals-16-4": 1930, "diagonals-18-5": 1582, "diagonals-18-6": 409662}


def test_count_and_sum_of_parts_match_the_published_counts():
    solver = Backtracking()
    for n in range(18):
        board = QUEENS.instance(n)
        assert solver.count(board) == QUEENS.known_counts[n]
        assert sum(solver.count_part(board, part) for part in solver.parts(board)) == QUEENS.known_counts[n]


@pytest.mark.parametrize("name", EXPECTED_COUNTS)
def test_boards_without_a_published_count(root, name):
    assert (
        Backtracking().count(read_board(root / "tests" / "boards" / f"{name}.txt")) == EXPECTED_COUNTS[name]
    )


@pytest.mark.parametrize("n", [31, 32, 33, 70])
def test_completions_around_the_width_of_a_lane(n):
    solution = next(Backtracking().solutions(QUEENS.instance(n)))
    board = QUEENS.instance(n).restrict_domains(
        {row: [solution[row]] for row in Random(n).sample(range(n), n - 14)}
    )
    assert Backtracking().count(board) == CpSat().count(board) > 0
