"""Test the statuses when a user's model, checker, known counts or solver is wrong."""

from dataclasses import dataclass
from itertools import permutations
from math import factorial

import pytest

from crosscount.harness import CountError, Program, check, count, solutions
from crosscount.problems import AllDifferent, Compare, Problem
from crosscount.solvers import Solver

pytestmark = [pytest.mark.integration, pytest.mark.in_process_objects]


def count_derangements(n):
    return sum((-1) ** k * factorial(n) // factorial(k) for k in range(n + 1))


@dataclass
class Derangements(Problem):
    model: str = "right"
    checker: str = ""
    known: str = ""

    def __post_init__(self):
        self.known_counts = {"": {}, "right": {4: 9}, "wrong": {4: 10}}[self.known]
        if self.checker:
            first = self.checker == "wrong"
            self.is_solution = lambda n, s: len(set(s)) == n and all(s[i] != i for i in range(first * 2, n))

    def domains(self, n):
        return [range(n)] * n

    def constraints(self, n, x):
        yield AllDifferent(x)
        for index in range(n - (self.model == "loose")):
            yield Compare(x[index], "!=", index)
        if self.model == "tight":
            yield Compare(x[n - 1], "!=", 0)


class HardCodedModel(Solver):
    """A solver that respects the domains, but hard-codes the problem and never reads the constraints."""

    def supports(self, instance):
        return True

    def solutions(self, instance):
        for order in permutations(range(instance.n)):
            if all(v != i and v in instance.domains[i] for i, v in enumerate(order)):
                yield order


class IncompleteSolver(HardCodedModel):
    def solutions(self, instance):
        return (order for order in super().solutions(instance) if order[:2] != (1, 0))


SOLVERS = {
    "built-in": "python-constraint",
    "function": count_derangements,
    "program": Program("echo 9"),
    "hard-coded": HardCodedModel(),
    "wrong function": lambda n: 5,
    "wrong solver": IncompleteSolver(),
}
TABLE = """
    model  checker known  built-in     function     program      hard-coded   wrong-function  wrong-solver
    right  right  right  ok           ok           ok           ok           wrong           wrong
    right  right  -      ok           ok           ok           ok           wrong           wrong
    right  -      right  ok           ok           ok           ok           wrong           wrong
    right  -      -      disputed     disputed     disputed     disputed     disputed        wrong
    right  -      wrong  wrong-model  wrong-model  wrong-model  wrong-model  wrong           wrong
    right  right  wrong  wrong-model  wrong-model  wrong-model  wrong-model  wrong           wrong
    right  wrong  -      wrong-model  wrong-model  wrong-model  wrong-model  wrong           wrong
    loose  right  right  wrong-model  ok           ok           ok           wrong           wrong
    loose  right  -      wrong-model  ok           ok           ok           wrong           wrong
    loose  -      right  wrong-model  ok           ok           ok           wrong           wrong
    tight  right  -      wrong-model  ok           ok           ok           wrong           wrong
    tight  -      right  wrong-model  ok           ok           ok           wrong           wrong
    loose  -      -      disputed     disputed     disputed     wrong        disputed        wrong
"""


@pytest.mark.parametrize("row", TABLE.strip().splitlines()[1:], ids=lambda row: "/".join(row.split()[:3]))
def test_statuses_for_each_model_checker_and_known_count(row):
    words = row.split()
    problem = Derangements(*(word.strip("-") for word in words[:3]))
    outcome = check(4, SOLVERS.values(), problem=problem)
    assert [result.status for result in outcome.results[: len(SOLVERS)]] == words[3:]


@pytest.mark.parametrize("evidence", [{"checker": "right"}, {"known": "right"}])
def test_a_correct_function_alone_exposes_a_wrong_model(evidence):
    outcome = check(4, count_derangements, problem=Derangements("loose", **evidence))
    assert [result.status for result in outcome.results] == ["ok", "wrong-model"]


def test_a_function_is_confirmed_by_a_model_without_a_checker():
    assert check("4..5", count_derangements, problem=Derangements()).verdict == "agree"


@pytest.mark.parametrize("n", [4, 9])
@pytest.mark.parametrize("model", ["loose", "tight"])
@pytest.mark.parametrize("evidence", [{"checker": "right"}, {"known": "right"}])
def test_every_command_validates_the_model(n, model, evidence):
    problem = Derangements(model, **evidence)
    for command in (
        lambda: count(n, problem=problem, confirm="cpsat"),
        lambda: solutions(n, problem=problem),
    ):
        with pytest.raises(CountError, match="the model of derangements is wrong"):
            command()
    outcome = check(n, ["backtracking", count_derangements], problem=problem, witness_timeout=0.5)
    assert [result.status for result in outcome.results[:2]] == [
        "wrong-model",
        "ok" if n == 4 else "unconfirmed",
    ]


@pytest.mark.parametrize(("model", "kind"), [("loose", "invalid"), ("tight", "missing")])
def test_a_fault_that_only_a_large_size_has(model, kind):
    problem = Derangements(model, "right")
    problem.sizes = [10]
    witness = check(None, "backtracking", problem=problem).results[0].witness
    assert witness.kind == kind
    assert problem.instance(10).allows(witness.solution) != problem.is_solution(10, witness.solution)


def test_a_correct_model_passes_and_a_mutated_problem_is_recounted():
    assert count(9, problem=Derangements("right", "right", "right")) == 133496
    problem = Derangements()
    assert count(4, problem=problem) == 9
    problem.model = "loose"
    assert count(4, problem=problem) == 11


def test_restrictions_detect_a_correct_count_of_wrong_solutions(write, monkeypatch):
    write(
        "shifted.py",
        """
        from crosscount.solvers.backtracking import Backtracking
        class Shifted(Backtracking):
            def solutions(self, instance):
                return (solution[1:] + solution[:1] for solution in super().solutions(instance))
        """,
    )
    monkeypatch.setattr("crosscount.harness.verification.restriction_tests.RESTRICTION_SAMPLING", 60)
    wrong, right = check(13, ["shifted.py", "backtracking"]).results
    assert (wrong.count, wrong.status, wrong.witness.kind) == (73712, "wrong", "invalid")
    assert (right.status, right.narrowings_compared) == ("ok", 3)


def test_counts_only_and_the_witness_timeout(cli, write):
    write(
        "twice.py",
        """
        import time
        from crosscount.solvers.reference.bitmask import Bitmask
        class Twice(Bitmask):
            def solutions(self, instance): return [(1, 3, 0, 2)] * 2
        """,
    )
    assert "Compared counts only" in cli("check", "-n", 4, "-s", "twice.py", "--counts-only").stdout
    assert "duplicate" in cli("check", "-n", 4, "-s", "twice.py", exits=1).stdout
    write(
        "slow.py",
        """
        import time
        from crosscount.solvers import Solver
        class Slow(Solver):
            def supports(self, instance): return True
            def count(self, instance): return time.sleep(0.05) or 0
        """,
    )
    for seconds, kind in ((0.01, "miscount"), (60, "missing")):
        document = cli("check", "-n", 4, "-s", "slow.py", "--witness-timeout", seconds, "--json", exits=1)
        assert document["results"][0]["witness"]["kind"] == kind
