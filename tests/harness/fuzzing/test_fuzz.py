import re
import subprocess

import pytest

from crosscount.harness import fuzz
from crosscount.harness.fuzzing import fuzz_case
from crosscount.problems import load_instance
from crosscount.reports.terminal.outcomes import print_fuzz

pytestmark = pytest.mark.integration


def test_fuzz_finds_no_failure_in_the_built_ins():
    outcome = fuzz(seed=3, cases=500)
    assert (outcome.verdict, set(outcome.cases_by_solver.values())) == ("agree", {500})


def test_fuzz_shrinks_saves_and_replays(write):
    write(
        "lazy.py",
        """
        from crosscount.problems import Instance, Table
        from crosscount.solvers.adapters.python_constraint import PythonConstraint
        class Lazy(PythonConstraint):
            def count(self, i):
                kept = [c for c in i.constraints if not isinstance(c, Table) or c.allowed or len(c.scope) < 2]
                return super().count(Instance(i.problem, i.n, i.domains, kept, i.helpers))
        """,
    )
    first, second = (fuzz("lazy.py", seed=1, output=directory) for directory in "ab")
    shrunk = load_instance(first.saved["lazy.py"])
    assert shrunk == load_instance(second.saved["lazy.py"])
    assert (len(shrunk.domains), shrunk.assignments, len(shrunk.constraints)) == (2, 1, 1)
    assert subprocess.run(first.results[0].witness.reproduce, shell=True).returncode == 1


def test_timeout_applies_to_each_subproblem(write, monkeypatch):
    monkeypatch.setattr(fuzz_case, "PARTITION_CHECK_INTERVAL", 1)
    write(
        "slow.py",
        """
        import time
        from crosscount.solvers.reference.bitmask import Bitmask
        class Slow(Bitmask):
            def parts(self, instance): return range(12)
            def count_part(self, instance, part): return time.sleep(0.1) or (0 if part else self.count(instance))
        """,
    )
    assert fuzz("slow.py", seed=1, cases=1, timeout=0.6).verdict == "agree"


FIRST_IS_BEST = """
from itertools import islice, product
from crosscount.solvers import Solver

class FirstIsBest(Solver):
    def supports(self, instance):
        return instance.assignments < 10_000

    def solutions(self, instance):
        return filter(instance.allows, product(*instance.domains))

    def optimise(self, instance):
        return islice(self.solutions(instance), 1)
"""


def test_fuzz_finds_a_fault_that_only_the_optimum_shows(write, capsys):
    outcome = fuzz(write("first.py", FIRST_IS_BEST), seed=1, cases=100)
    (result,) = outcome.results
    print_fuzz(outcome)
    assert re.search(r"The model in .*:\n  x0 in .*\n(.*\n)*  m(ax|in)imize ", capsys.readouterr().out)
    assert (result.question, result.witness.kind) == ("optimum", "better")
    assert len(load_instance(result.case).domains) == 1
    assert subprocess.run(result.witness.reproduce, shell=True, capture_output=True).returncode == 1


@pytest.mark.needs("fzn-gecode")
def test_a_program_that_stops_at_its_first_solution_does_not_pass(cli):
    output = cli("fuzz", "--seed", 1, "--cases", 15, "--program", "fzn-gecode {fzn}", exits=3).stdout
    assert "most solvers print only with -a" in output


def test_a_solver_of_unrestricted_queens_passes(write):
    write(
        "plain.py",
        """
        from crosscount.solvers import Solver
        class Plain(Solver):
            def count(self, instance): return [1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724][instance.n]
        """,
    )
    outcome = fuzz("plain.py", seed=1, cases=200)
    assert (outcome.verdict, outcome.declined) == ("agree", {})
