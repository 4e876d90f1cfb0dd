"""Test solver selection and confirmation for counts that are too large to enumerate."""

import re
import signal
import subprocess
import threading

import psutil
import pytest

from crosscount.harness import InputError, Progress, check, count
from crosscount.harness.portfolio.members import EngineRunner, PortfolioMember
from crosscount.problems import Instance, Or, find_problem
from crosscount.problems.arrays import variables
from crosscount.solvers import Solver
from crosscount.solvers.selection import select_competitors, select_default_solver
from crosscount.solvers.sweep import Sweep

pytestmark = pytest.mark.integration

LATIN_7 = 61479419904000
ONE_CLAUSE = Instance("", 0, [(0, 1)] * 40, [Or(variables(40))])


def create_latin_square(n):
    """Return the Latin square model of order `n`, without the catalogue's name and known counts."""
    instance = find_problem("latin-squares").instance(n)
    return Instance("", 0, instance.domains, instance.constraints)


def get_statuses(outcome):
    return {result.solver: result.status for result in outcome.results}


@pytest.mark.parametrize("jobs", [1, 2])
def test_count_finds_the_solver_that_can_finish(jobs, wait_until):
    initial_count = threading.active_count()
    assert count(instance=create_latin_square(7), jobs=jobs) == LATIN_7
    # The cancelled portfolio members must end. sweep keeps its pool.
    wait_until(lambda: threading.active_count() <= initial_count + jobs)


def test_an_intractable_sweep_does_not_block_a_search():
    assert count(12, problem="costas") == 7852


def test_sweep_is_selected_for_a_model_that_is_too_deep_for_a_search():
    x = variables(15_000)
    assert select_default_solver(Instance("", 0, [range(2)] * len(x), [sum(x) >= 1])) == "sweep"
    wide = Instance("", 0, [range(1000), range(1000), range(10**9)], [x[0] + 3 * x[1] == x[2]])
    assert count(instance=wide) == 10**6


def test_portfolio_excludes_the_confirming_family():
    assert "sweep" in select_competitors("backtracking", ONE_CLAUSE)
    assert set(select_competitors("backtracking", ONE_CLAUSE, excluded_families={"sweep", "sat"})) == {
        "cpsat:model=textbook"
    }
    assert count(instance=ONE_CLAUSE, confirm="sweep") == 2**40 - 1


def test_a_default_check_skips_enumerating_solvers_on_a_large_count():
    outcome = check(instance=ONE_CLAUSE)
    assert (outcome.verdict, outcome.results[0].count) == ("agree", 2**40 - 1)
    assert get_statuses(outcome) == {
        "backtracking": "ok",
        "cpsat": "skipped",
        "python-constraint": "skipped",
        "cdcl": "ok",
    }


def test_cdcl_is_the_reference_where_the_defaults_cannot_enumerate(cli, write):
    messages = cli("check", write("m.cnf", f"p cnf 90 1\n{' '.join(map(str, range(1, 91)))} 0\n")).stdout
    assert re.search("cdcl (and sweep )?joined", messages)  # sweep, if backtracking exceeds its first timeout
    assert "Skipped cpsat:model=textbook at m.cnf: there are too many solutions to enumerate" in messages


def test_a_count_that_only_restrictions_support_is_unconfirmed():
    outcome = check(instance=create_latin_square(7), solvers="sweep", timeout=1, witness_timeout=4)
    result = outcome.results[0]
    assert (outcome.verdict, result.status, result.count) == ("inconclusive", "unconfirmed", LATIN_7)
    assert "No second family finished the full instance. backtracking agrees on" in result.detail


def test_an_overflow_is_detected_on_a_large_restriction():
    class Overflowing(Solver):
        family = "sweep"  # so no reference solver can finish the full instance

        def supports(self, instance):
            return True

        def count(self, instance):
            return Sweep().count(instance) % 1024

    outcome = check(instance=create_latin_square(7), solvers=Overflowing(), timeout=2, witness_timeout=30)
    assert (outcome.verdict, outcome.results[0].status) == ("disagree", "wrong")
    assert outcome.results[0].witness.explanation.startswith("with x")


def test_sweep_reports_its_progress():
    events = []
    count(18, "sweep", problem="menage", on_event=events.append)
    steps = [(event.done, event.total) for event in events if isinstance(event, Progress)]
    assert (18, 18) in steps


SUBSET_SUM = """
from itertools import combinations
from random import Random
from crosscount.problems import Problem

class SubsetSum(Problem):
    def domains(self, n):
        return [(0, 1)] * n

    def constraints(self, n, x):
        random = Random(n)
        weights = [random.randrange(1, 2**40) for _ in x]
        yield sum(weight * variable for weight, variable in zip(weights, x)) != sum(weights) // 2
"""


def test_sweep_keeps_to_the_memory_limit_of_a_check(cli, write):
    """Its widest layer alone would take more than the limit."""
    write("subset_sum.py", SUBSET_SUM)
    results = cli("check", "-p", "subset_sum.py", "-n", 26, "-s", "sweep", "--memory", "250M", "--json")[
        "results"
    ]
    assert (results[0]["status"], results[0]["count"]) == ("ok", 2**26)


def test_ctrl_c_stops_a_sweep(write, wait_until):
    command = [
        "crosscount",
        "count",
        "70",
        "-p",
        write("subset_sum.py", SUBSET_SUM),
        "-s",
        "sweep",
        "--memory",
        "1G",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: psutil.Process(process.pid).memory_info().rss > 400 * 2**20)
        process.send_signal(signal.SIGINT)
        output, messages = process.communicate(timeout=10)
    assert (process.returncode, output, messages.splitlines()[-1]) == (130, "", "crosscount: interrupted")


def test_a_stalled_member_is_not_nearly_done():
    member = PortfolioMember(lambda event: None, is_primary=False)
    member.used_seconds = 1.0
    member.handle_event(Progress("sweep", 99, 100, 0.01))
    assert member.is_nearly_done
    member.used_seconds = 2.0
    assert (member.is_nearly_done, member.estimate) == (False, None)


def test_stopped_engines_can_restart(wait_until):
    totals = []
    model = Instance("", 0, [range(3)] * 2, [variables(2)[0] != variables(2)[1]])
    engines = EngineRunner(model, ["cpsat:model=textbook"], 2**31, lambda name, total: totals.append(total))
    engines.start_engines()
    engines.close()
    assert totals == []
    engines.start_engines()
    wait_until(lambda: totals)
    engines.close()
    assert totals == [6]


@pytest.mark.parametrize(
    ("n", "problem", "confirm", "total"),
    [
        (5, "costas", "python-constraint", 40),
        (8, "costas", "backtracking", 444),
        (13, "queens", "backtracking", 73712),
    ],
)
def test_count_selects_a_family_other_than_the_confirming_one(n, problem, confirm, total):
    assert count(n, problem=problem, confirm=confirm) == total


def test_confirmation_names_both_solvers_and_rejects_an_intractable_enumeration():
    wide, events = Instance("", 0, [(0, 1)] * 60, [Or(variables(60))]), []
    assert count(wide, "sweep", confirm="backtracking", on_event=events.append) == 2**60 - 1
    assert "Confirmed: sweep and backtracking agree" in [event.text for event in events]
    with pytest.raises(InputError, match="cannot confirm a count of 19 digits: choose from sweep"):
        count(wide, "sweep", confirm="python-constraint")
