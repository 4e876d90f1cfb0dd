"""Test the selection, the reading and the verdict of model files in any format."""

import sys
from pathlib import Path
from random import Random

import pytest

from crosscount.harness import InputError, bench, check, count, solutions
from crosscount.harness.cases import isolated_reader
from crosscount.reports import render

pytestmark = pytest.mark.integration

FORMULA = "p cnf 4 2\n1 -3 0\n2 3 0\n"
SCRIPT = """
from ortools.sat.python import cp_model
def model(n):
    model = cp_model.CpModel()
    model.add_all_different([model.new_int_var(0, n - 1, f"q{i}") for i in range(n)])
    return model
"""


def test_files_in_every_command(cli, write):
    write("f.cnf", FORMULA)
    assert (count("f.cnf"), count(model="f.cnf", on=["x1", "x2"]), len(list(solutions("f.cnf")))) == (8, 3, 8)
    assert cli("count", "--on", "x1,x2", "f.cnf").stdout == "3\n"
    assert "x = " in cli("show", "f.cnf").stdout
    document = cli("check", "f.cnf", "--timeout", 30, write("g.cnf", "p cnf 1 0"), "--json")
    assert [(result["case"], result["count"]) for result in document["results"][::2]] == [
        ("f.cnf", 8),
        ("g.cnf", 2),
    ]
    assert all(result["reading_seconds"] > 0 for result in document["results"])
    assert "as read: `the format has no native tool" in render(bench("f.cnf", rounds=1), "md")
    write("f.json", cli("convert", "f.cnf", "--to", "json").stdout)
    assert cli("count", "f.json").stdout == "8\n"


def test_a_series_through_the_parameter_n(cli, write):
    outcome = check("3..4", model=write("orders.py", SCRIPT))
    assert [(result.n, result.count) for result in outcome.results if result.solver == "native"] == [
        (3, 6),
        (4, 24),
    ]
    assert (outcome.verdict, outcome.results[0].as_read) == ("agree", "")
    assert cli("count", "orders.py", "-n", 4).stdout == cli("count", "orders.py", 4).stdout == "24\n"
    assert "as read: native was not among" in cli("check", "orders.py", "-n", 3, "-s", "sat").stdout


def test_only_a_small_dimacs_file_is_read_without_a_process(write, monkeypatch):
    monkeypatch.setattr(
        isolated_reader._ReaderJob, "_start_process", lambda job: pytest.fail("a process started")
    )
    assert count(write("small.cnf", FORMULA)) == 8
    with pytest.raises(InputError, match=r"malformed\.cnf"):
        count(write("malformed.cnf", "p cnf 1 1\n1 x 0\n"))
    monkeypatch.setattr(isolated_reader, "MAX_IN_PROCESS_DIMACS_BYTES", 10)
    with pytest.raises(pytest.fail.Exception):
        count("small.cnf")


def test_reading_has_a_timeout(write):
    with pytest.raises(InputError, match=r"cannot read slow\.py: reading took more than 0\.5 s"):
        check(write("slow.py", "import time; time.sleep(60)"), startup_timeout=0.5)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("count nosuch.mzn", "no such file"),
        ("count f.cnf d.dzn", "goes with a MiniZinc model"),
        ("count f.cnf -D n=1", "neither a data file nor -D"),
        ("count f.cnf -D n", "NAME=VALUE"),
        ("count f.cnf -D n=1 -D n=2", "given twice"),
        ("count f.cnf 8", "has no size"),
        ("count f.cnf --on y", "no variable is named 'y'"),
        ("count f.cnf -p costas", "not both"),
        ("count 8 --on x", "go with a model file"),
        ("count d.doc", "is no model"),
        ("count 8 -s native", "native runs a MiniZinc"),
    ],
)
def test_invalid_case_options_are_rejected(cli, write, command, message):
    for name in ("f.cnf", "d.dzn", "d.doc"):
        write(name, FORMULA)
    assert message in cli(*command.split(), exits=2).stderr


@pytest.mark.needs("minizinc")
def test_a_tool_that_cannot_run_the_model_leaves_it_as_read(cli, write):
    write("m.fzn", "var 1..3: x :: output_var;\nconstraint int_ne(x, 2);\nsolve satisfy;")
    assert "as read" not in cli("check", "m.fzn").stdout
    output_without_minizinc = cli("check", "m.fzn", env={"PATH": str(Path(sys.executable).parent)}).stdout
    assert "as read: native is unavailable" in output_without_minizinc
    assert "install" in output_without_minizinc


def test_count_returns_the_first_answer_of_the_portfolio(cli, write):
    """Backtracking cannot refute the random clauses in time, and CP-SAT cannot enumerate the free variables."""
    random = Random(0)
    clauses = [[v * random.choice((1, -1)) for v in random.sample(range(1, 401), 3)] for _ in range(4000)]
    lines = "".join(f"{a} {b} {c} 0\n" for a, b, c in clauses)
    assert cli("count", write("hard.cnf", f"p cnf 400 4000\n{lines}")).stdout == "0\n"
    assert cli("count", write("free.cnf", "p cnf 40 1\n1 2 0\n")).stdout == f"{3 * 2**38}\n"
