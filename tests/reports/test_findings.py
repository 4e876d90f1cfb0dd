"""An intermittent failure is reported as such, and its command reproduces it."""

import subprocess

import pytest

from crosscount.harness import check
from crosscount.problems import InputError

pytestmark = pytest.mark.integration

LATE_STREAM = """
from crosscount.solvers import Count, Solver

class Late(Solver):
    streams = 0

    def count(self, instance):
        return Count(2 * (instance.n == 4))

    def solutions(self, instance):
        self.streams += instance.n == 4
        yield from [(1, 3, 0, 2), (2, 0, 3, 1)][: 2 * (instance.n == 4) - (self.streams in {faulty})]
"""


@pytest.mark.parametrize(("fault", "status"), [("return 3", "wrong"), ("1 / 0", "crashed")])
def test_the_command_repeats_until_a_rare_fault_shows(plugin, fault, status):
    rare_failure = plugin(f"SEEN[n] = SEEN.get(n, 0) + 1\nif SEEN[n] == 15: {fault}")
    result = check(4, rare_failure, rounds=30).results[0]
    assert (result.status, result.witness.is_intermittent) == (status, True)
    assert subprocess.run(result.witness.reproduce, shell=True, capture_output=True).returncode == 1


@pytest.mark.parametrize(("faulty", "varies"), [("[1]", True), ("[9]", True), ("range(1, 99)", False)])
def test_an_enumeration_may_vary_while_the_count_is_constant(write, faulty, varies):
    witness = check(4, write("late.py", LATE_STREAM.format(faulty=faulty)), rounds=10).results[0].witness
    assert (witness.is_intermittent, "--rounds" in witness.reproduce) == (varies, varies)


def test_rounds_are_checked():
    with pytest.raises(InputError, match="the number of rounds"):
        check(4, "bitmask", rounds=0)
