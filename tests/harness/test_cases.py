"""Test case labels, suites and user-defined problems."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from crosscount.harness import bench, check, compare, load_run
from crosscount.harness.benchmarking.summary import summarise_benchmark
from crosscount.problems import Instance, find_problem, load_instance, save_instance, variables

pytestmark = pytest.mark.integration


@pytest.fixture
def stored_files(root):
    shutil.copytree(root / "tests/stored/0.1.0", ".", dirs_exist_ok=True)


def test_an_old_run_compares_with_a_new_one(stored_files):
    Path("off_by_one.py").write_text("def count(n): return {4: 2, 5: 11, 6: 5}[n]")
    new = bench("4..6", ["bitmask", "off_by_one.py"], rounds=3, output="new")
    changes = {
        (difference.solver, difference.case): difference.change
        for difference in compare("run", new).differences
    }
    assert (changes["bitmask", "N=6"], changes["off_by_one.py", "N=5"]) == ("same", "count-changed")
    restricted = bench(None, "bitmask", instance="narrowed-queens.json", rounds=3, output="narrowed")
    assert compare("narrowed-run", restricted).verdict == "agree"


def test_equal_instances_get_equal_verdicts():
    original = find_problem("costas").instance(4)
    save_instance(original, "costas.json")
    for instance in (original, original.restrict_domains({}), load_instance("costas.json"), "costas.json"):
        assert check(None, lambda n: 12, instance=instance).verdict == "agree"
    assert check(original.restrict_domains({0: [0]}), lambda n: 12).results[0].status == "unsupported"


SLOW_ON_THREE = """
import time
from crosscount.solvers.adapters.python_constraint import PythonConstraint
class Slow(PythonConstraint):
    def count(self, instance): return time.sleep(60 * (len(instance.domains) == 3)) or super().count(instance)
"""


def test_a_suite_skips_nothing_and_ranks_by_cases_solved(cli, write, root):
    for size in (3, 2, 4):
        save_instance(Instance("", 0, [range(2)] * size, [sum(variables(size)) == 1]), f"m{size}.json")
    solvers = ["-s", write("slow.py", SLOW_ON_THREE), "-s", "sat", "-s", "clingo"]
    run = cli(
        "bench",
        "m3.json",
        "m2.json",
        "m4.json",
        *solvers,
        "--timeout",
        1,
        "--rounds",
        1,
        "-o",
        "run",
        "--json",
    )
    jsonschema.validate(run, json.loads((root / "reports/report.schema.json").read_text()))
    assert [(result["case"], result["n"], result["status"]) for result in run["results"][::3]] == [
        ("m3.json", None, "timeout"),
        ("m2.json", None, "ok"),
        ("m4.json", None, "ok"),
    ]
    last = summarise_benchmark(load_run("run")).ranking[-1]
    assert (last.solver, len(last.by_case), last.growth, last.par2.median > 2 / 3) == (
        "slow.py",
        2,
        None,
        True,
    )
    assert "3 of 3 cases and a PAR2 of" in Path("run/report.md").read_text()
    assert run["command"].startswith("crosscount bench m3.json m2.json m4.json")


ROTA = """
from crosscount.problems import *
class Rota(Problem):
    def domains(self, n): return {"shift": array(range(2), n, 2)}
    def helpers(self, n): return {"boss": range(n)}
    def constraints(self, n, x): yield x.shift[x.boss, 0] + x.shift[x.boss, 1] >= LEAST
    def is_solution(self, n, solution): return (1, 1) in solution.shift
"""


def test_named_and_auxiliary_variables_work_in_every_command(cli, write):
    correct, relaxed = (write(f"{name}.py", ROTA.replace("LEAST", bound)) for name, bound in ("r2", "l1"))
    assert cli("count", 2, "-p", correct).stdout == "7\n"
    assert cli("count", 9, "-p", correct).stdout == f"{4**9 - 3**9}\n"
    assert "shift[1] = " in cli("show", 2, "-p", correct).stdout
    assert len(set(cli("show", 2, "-p", correct, "--list").stdout.split())) == 7
    assert "is a solution" in cli("show", "-p", correct, "--placement", "0,1,1,1").stdout
    assert "is not a solution" in cli("show", "-p", correct, "--placement", "0,1,1,0", exits=1).stdout
    assert "shift[0] = 0 0" in cli("check", "-n", 2, "-p", relaxed, exits=1).stdout
    assert "is_solution rejects" in cli("count", 9, "-p", relaxed, exits=1).stderr


def test_the_size_is_inferred_from_a_placement(cli):
    assert "is a solution" in cli("show", "-p", "latin-squares", "--placement", "0,1,1,0").stdout
    assert (
        "violates AllDifferent([x0, x2])"
        in cli("show", "-p", "latin-squares", "--placement", "0,1,0,1", exits=1).stdout
    )
    assert "no size with 3" in cli("show", "-p", "latin-squares", "--placement", "0,1,1", exits=2).stderr
