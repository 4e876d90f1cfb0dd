"""Every registered solver for each N, with every round's count asserted."""

import pytest

from crosscount.problems import find_problem
from crosscount.solvers import Unavailable
from crosscount.solvers.registry import list_solver_names
from crosscount.solvers.specs import parse_solver_spec

QUEENS = find_problem("queens")
MAX_SIZES = {
    "halves": 18,
    "ganak": 6,
    "tididi": 8,
    "ace": 8,
    "choco": 8,
    "backtracking": 16,
    "cpsat": 12,
    "python-constraint": 12,
    "bitmask": 12,
    "brute-force": 6,
}


@pytest.mark.parametrize(
    ("n", "name"),
    [(n, name) for n in range(6, 19, 2) for name in list_solver_names() if n <= MAX_SIZES.get(name, 10)],
)
def test_queens(benchmark, tmp_path, n, name):
    try:
        solver = parse_solver_spec(name).load(tmp_path)
    except Unavailable as reason:
        pytest.skip(str(reason))
    solver.warm_up()
    instance = QUEENS.instance(n)

    def count():
        assert solver.count(instance) == QUEENS.known_counts[n]

    count()  # before any timing, or a wrong solver would still appear in the results
    benchmark.group = f"N={n:02}"
    benchmark.pedantic(count, rounds=3, iterations=1)
