import io
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from crosscount.cli import main

pytestmark = pytest.mark.integration


def test_count(cli, root):
    assert cli("count", stdin="8\r\n").stdout == "92\n"
    assert cli("count", 8, "--unique").stdout == "12\n"
    assert cli("count", "--board", root / "examples/nauck-1850.txt", stdin="9").stdout == "2\n"
    assert cli("count", 7, "-p", "costas").stdout == "200\n"


@pytest.mark.parametrize("arguments", [["--help"], ["count", "8"]])
def test_small_commands_import_no_engine(cli, arguments):
    imported = {
        line.split("|")[-1].strip()
        for line in cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    }
    assert "argparse" in imported
    assert not imported & {
        "numba",
        "numpy",
        "ortools",
        "constraint",
        "rich",
        "crosscount.problems.symmetries",
    }


def test_a_contradicted_count_is_not_printed(cli, plugin):
    assert cli("count", 8, "-s", plugin("print(92); return 91"), exits=1).stdout == ""
    assert cli("count", 15, "-s", "cpsat:model=textbook,max_time_in_seconds=0.05", exits=1).stdout == ""


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("count -3", "from 0 to"),
        ("count eight", "whole number"),
        ("count 1000000000", "from 0 to"),
        ("count", "give N"),
        ("count 8 -j 0", "jobs"),
        ("count 8 -s nosuch", "unknown solver"),
        ("count 8 -s bitmask:fast=1", "unknown option"),
        ("count 8 -s cpsat:num_workers=2", "refuses"),
        ("count 8 --symmetry square(x)", "needs --unique"),
        ("count 8 --unique --symmetry spin(x)", "one of rows, columns"),
        ("count 30 -s halves", "does not support"),
        ("count 8 --board two.txt", "conflicts"),
        ("check -s cpsat:nosuch=1", "nosuch"),
        ("check -s cpsat:num_workers=many", "many"),
        ("check -n 9..4", "empty"),
        ("check -n 1..1000000000", "from 0 to"),
        ("check --timeout nan", "positive"),
        ("check --memory lots", "128M"),
        ("check -p nosuch", "unknown problem"),
        ("check --program nosuch", "no such program"),
        ("check --bogus", "unrecognized"),
        ("check -p costas -p langford", "given twice"),
        ("check --instance a --instance b", "given twice"),
        ("count 8 -s bitmask -s cpsat", "given twice"),
        ("show --placement 0 --limit 2", "does not go with"),
        ("report .", "no benchmark"),
        ("show --placement 1,a", "whole numbers"),
        ("new ../up", "not a valid package name"),
    ],
)
def test_bad_input_prints_one_error_line(capsys, monkeypatch, write, command, message):
    write("two.txt", "..\n..")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    with pytest.raises(SystemExit) as exit_request:  # argparse exits, and a command returns its exit code
        sys.exit(main(command.split()))
    stdout, stderr = capsys.readouterr()
    assert (exit_request.value.code, stdout, len(stderr.splitlines())) == (2, "", 1)
    assert message in stderr


def test_agreement_against_expect_names_the_expected_count(cli, write):
    write("a.cnf", "p cnf 2 1\n1 2 0\n")
    write("expected.csv", "case,answer\na.cnf,4\n")
    output = cli("check", "a.cnf", "-s", "sweep", "--expect", "expected.csv", exits=1).stdout
    assert "wrong-model" in output
    assert "4 (expected.csv, line 2)" in output
    assert "is_solution" not in output


def test_the_old_python_constraint_is_unavailable(cli, write):
    write("old/constraint.py", "class Problem: pass")
    assert "shadows" in cli("check", "-s", "python-constraint", exits=2, env={"PYTHONPATH": "old"}).stderr


def test_show_and_tree(cli):
    assert "is a solution" in cli("show", "--placement", "4,1,3,6,2,7,5,0").stdout
    assert "rows 0 and 3 attack each other" in cli("show", "--placement", "0,2,1,3", exits=1).stdout
    assert len(set(cli("show", 8, "--list").stdout.split())) == 92
    assert "".join(ElementTree.fromstring(cli("show", 6, "--svg", "-").stdout).itertext()).count("♛") == 18
    piped = subprocess.run("crosscount show 12 --list | head -1", shell=True, capture_output=True, text=True)
    assert (len(piped.stdout.split(",")), piped.stderr) == (12, "")
    assert cli("tree", 8).stdout.split("all")[1].split()[:2] == ["19,173,961", "2,057"]
    assert cli("tree", 4).stdout.count("✓") == 2


def test_a_new_plugin_and_the_example_install_and_pass_their_tests(cli, root, write):
    import shutil

    cli("new", "my-solver")
    shutil.copytree(root / "examples/z3-plugin", "example")
    for directory in ("my-solver", "example"):
        subprocess.run([sys.executable, "-m", "pytest", "-q", directory], check=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
    ]
    subprocess.run([*install, "./my-solver", "./example"], check=True)
    write("site/bad-1.dist-info/METADATA", "Name: bad\nVersion: 1")
    write(
        "site/bad-1.dist-info/entry_points.txt", "[crosscount.solvers]\nbroken = broken:X\ncpsat = broken:X"
    )
    write("site/broken.py", "import os; os.abort()")
    site = {"PYTHONPATH": os.fspath(Path("site").absolute())}
    listing = cli("solvers", env=site).stdout
    assert "broken is unavailable" in listing
    assert "duplicate" in listing
    outcome = cli(
        "check",
        "-n",
        "0..5",
        "-s",
        "my-solver",
        "-s",
        "z3",
        "--json",
        env=site,
    )
    assert [solver["family"] for solver in outcome["solvers"]] == ["undeclared", "z3"]


def test_all_selects_the_solvers_that_support_the_problem(cli):
    names = {
        result["solver"]
        for result in cli("check", "-s", "all", "-p", "langford", "-n", 4, "--json")["results"]
    }
    optional_names = {"minizinc", "ace", "choco", "ganak", "tididi"}
    optional_names |= {f"cpmpy:solver={name}" for name in ("choco", "exact", "gcs", "highs", "scip")}
    assert names - optional_names == {
        "backtracking",
        "sweep",
        "cdcl",
        "cpsat",
        "python-constraint",
        "sat",
        "clingo",
        "cpmpy",
        "cpmpy:solver=pumpkin",
        "cpmpy:solver=z3",
    }


def test_compiling_the_general_search_is_announced_at_its_start(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    command = ["crosscount", "count", "9", "-p", "costas", "-s", "backtracking"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        is_announced = any("Compiling the backtracking kernels" in line for line in process.stderr)
        process.kill()
    assert is_announced


def test_repeated_size_options_are_joined(cli):
    assert [
        result["n"] for result in cli("check", "-n", 4, "-n", 6, "-s", "bitmask", "--json")["results"]
    ] == [4, 6]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def constraint(self, n, x): pass", "defines no constraints"),
        ("def constraints(self, n, x): yield 0 < x[0] < 2", "(a < b) & (b < c)"),
        ("def constraints(self, n, x): yield x[0] / 2 == 1", "write a // b"),
        ("def constraints(self, n, x): yield tabulate(bool, [x[0]], [range(n - 1)])", "without the value 2"),
        ("constraints = lambda *_: []; draw = lambda *_: None", "draw must return"),
    ],
)
def test_errors_in_a_problem_definition_are_reported(cli, write, body, message):
    head = (
        "from crosscount.problems import *\nclass P(Problem):\n    def domains(self, n): return [range(n)]\n"
    )
    assert message in cli("show", 3, "-p", write("p.py", f"{head}    {body}\n"), exits=2).stderr


def test_a_witness_survives_a_broken_drawing(cli, write):
    write(
        "p.py",
        """
        from crosscount.problems.catalogue import CATALOGUE
        class P(type(CATALOGUE["costas"])):
            known_counts = {}
            def draw(self, n, solution): raise IndexError
        """,
    )
    write(
        "s.py",
        """
        from crosscount.solvers import Solver
        class S(Solver):
            def supports(self, instance): return True
            def solutions(self, instance): yield (0, 0, 0)
        """,
    )
    assert "(invalid)" in cli("check", "-n", 3, "-p", "p.py", "-s", "s.py", exits=1).stdout


def test_closed_streams():
    def run_shell(command):
        process = subprocess.run(f"crosscount {command}", shell=True, capture_output=True, text=True)
        return process.returncode, process.stdout, process.stderr

    assert run_shell("count 15 2>&-") == (0, "2279184\n", "")
    assert run_shell("count 8 -s cpsat 2>&- <&-") == (0, "92\n", "")
    assert run_shell("count 8 >&-") == (2, "", "crosscount: standard output is closed\n")


def test_a_problem_from_an_installed_package(cli, root, write):
    write("site/circles.py", (root / "examples/problems/prime_circles.py").read_text())
    write("site/circles-1.dist-info/METADATA", "Name: circles\nVersion: 1")
    entries = "rings = circles:PrimeCircles\nbroken = circles:Missing\nqueens = circles:PrimeCircles"
    write("site/circles-1.dist-info/entry_points.txt", f"[crosscount.problems]\n{entries}")
    site = {"PYTHONPATH": os.fspath(Path("site").absolute())}
    assert cli("count", 4, "-p", "rings", env=site).stdout == "4\n"
    assert cli("count", 8, "-p", "queens", env=site).stdout == "92\n"
    assert "cannot load" in cli("count", 4, "-p", "broken", env=site, exits=2).stderr
    listing = cli("problems", env=site).stdout
    assert all(word in listing for word in ("rings", "Missing", "a built-in problem has this name"))


@pytest.mark.integration
def test_a_small_count_does_not_import_slow_modules():
    script = "import sys; from crosscount.cli import main; main(['count', '8']); print(*sys.modules)"
    total, *modules = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert (total, {"inspect", "numpy", "rich", "shutil", "sqlite3"}.intersection(modules)) == ("92", set())
