import pytest

from crosscount.problems.catalogue import CATALOGUE
from crosscount.solvers.halves import Halves

pytestmark = pytest.mark.integration

QUEENS = CATALOGUE["queens"]


def test_count_and_sum_of_parts_match_the_published_counts():
    solver = Halves()
    for n in range(18):
        board = QUEENS.instance(n)
        assert solver.count(board) == QUEENS.known_counts[n]
        assert sum(solver.count_part(board, part) for part in solver.parts(board)) == QUEENS.known_counts[n]


def test_board_above_max_n_is_rejected():
    assert Halves().supports(QUEENS.instance(25))
    with pytest.raises(ValueError, match="up to N=25"):
        Halves().count(QUEENS.instance(26))
