"""Test the smoke test that `count` runs on a user's solver."""

import pytest

from crosscount.harness import CountError, count

pytestmark = pytest.mark.integration

ONE_DIAGONAL = """
from crosscount.solvers import Solver
def permutations_within(domains):
    rows = [()]
    for domain in domains:
        rows = [(*row, value) for row in rows for value in domain if value not in row]
    return rows
class Mine(Solver):
    def supports(self, instance): return instance.problem == "queens"
    def count(self, i):
        return sum(i.n == len({q + r for r, q in enumerate(p)}) for p in permutations_within(i.domains))
"""


def test_a_constant_function_is_refused(cli, write):
    process = cli("count", 30, "-s", write("f.py", "def count(n): return 92"), exits=1)
    assert (process.stdout, "wrong in a smoke test at N=1" in process.stderr) == ("", True)


def test_a_solver_that_checks_one_diagonal_is_refused(root, write):
    with pytest.raises(CountError, match="wrong in a smoke test"):
        count(None, write("mine.py", ONE_DIAGONAL), board=root / "examples/nauck-1850.txt")


def test_wrong_parts_are_refused(write):
    write(
        "mine.py",
        """
        from crosscount.solvers.reference.bitmask import Bitmask
        class Mine(Bitmask):
            def parts(self, instance): return [[], []]
        """,
    )
    with pytest.raises(CountError, match="its own parts add up to"):
        count(30, "mine.py")


def test_an_unconfirmed_count_is_reported(cli, plugin, root, write):
    process = cli("count", 30, "-s", plugin("if n == 30: return 7"))
    assert (process.stdout, "Nothing confirmed" in process.stderr) == ("7\n", True)
    assert cli("count", 8, "-s", "mine.py").stderr == ""
    write("right.py", "from crosscount.solvers.reference.bitmask import Bitmask\nclass Right(Bitmask): pass")
    process = cli("count", "--board", root / "examples/nauck-1850.txt", "-s", "right.py")
    assert (process.stdout, "Nothing confirmed" in process.stderr) == ("2\n", False)
