import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from crosscount.cli.parser import parse_arguments
from crosscount.harness import bench, check, diff
from crosscount.harness.cases.case_sets import apply_question
from crosscount.harness.cases.discovery import ModelEntry, find_models, pair_scripts_with_data
from crosscount.harness.cases.expected_answers import apply_expected_answers
from crosscount.harness.cases.isolated_reader import IsolatedReader, Reading
from crosscount.harness.cases.selection import select_cases
from crosscount.harness.events import ignore_event
from crosscount.problems import InputError, formats
from crosscount.problems.provenance import Source
from crosscount.solvers.adapters.python_constraint import PythonConstraint
from crosscount.solvers.native.libraries import solvers

SIZED_SCRIPT = """
    import argparse, pathlib, constraint
    parser = argparse.ArgumentParser()
    parser.add_argument("--input", type=pathlib.Path)
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    problem = constraint.Problem()
    problem.addVariable("x", range(options.size or int(options.input.read_text())))
    problem.getSolutions()
"""
# Each finds that a + b is at most 9, and writes that to a file. Then a is from 2 to 7.
TWO_STAGE_SCRIPTS = {
    "ortools": """
        from ortools.sat.python import cp_model
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        a, b = model.new_int_var(0, 7, "a"), model.new_int_var(0, 7, "b")
        model.add(a + b <= 9)
        model.maximize(a + b)
        solver.solve(model)
        with open("best.txt", "w") as file:
            print(round(solver.objective_value), file=file)
        with open("best.txt") as file:
            model.add(a + b == int(file.read()))
        model.clear_objective()
        solver.solve(model)
    """,
    "cpmpy": """
        import cpmpy, pathlib
        a, b = cpmpy.intvar(0, 7, name="a"), cpmpy.intvar(0, 7, name="b")
        solver = cpmpy.SolverLookup.get("ortools", cpmpy.Model(a + b <= 9))
        solver.maximize(a + b)
        solver.solve()
        pathlib.Path("best.txt").write_text(str(solver.objective_value()))
        cpmpy.Model(a + b == int(pathlib.Path("best.txt").read_text())).solveAll()
    """,
    "constraint": """
        import constraint, pathlib
        problem = constraint.Problem()
        problem.addVariables("ab", range(8))
        checks = [lambda a, b: a + b <= 9, lambda a, b: a + b == best]
        problem.addConstraint(checks[0], "ab")
        best = max(sum(solution.values()) for solution in problem.getSolutions())
        pathlib.Path("best.txt").write_text(str(best))
        problem.addConstraint(checks[1], "ab")
        problem.getSolutions()
    """,
}
NATIVE_SOLVERS = {"ortools": solvers.OrTools, "cpmpy": solvers.CPMpy, "constraint": solvers.PythonConstraint}


@pytest.fixture
def in_process_reader(monkeypatch):
    monkeypatch.setattr(
        IsolatedReader,
        "read_sources",
        lambda _, sources: [Reading(formats.read(source), 0) for source in sources],
    )


def test_everything_after_the_first_separator_is_the_scripts():
    options = parse_arguments(["check", "a.py", "-s", "sat", "b.txt", "--", "-s", "--", "--json"])
    assert options["words"] == ["a.py", "b.txt"] and options["solvers"] == ["sat"]
    assert options["arguments"] == ["-s", "--", "--json"] and "as_json" not in options


def test_only_the_two_placeholders_are_expanded():
    source = Source(Path("a.py"), (Path("{n}.txt"),), n=4, arguments=("--input={data}", '{"n": {n}}'))
    assert source.expand_arguments() == ["--input={n}.txt", '{"n": 4}']


def test_any_other_file_is_data_for_each_script(write):
    for name in ("a.py", "b.py", "data/one", "data/two.cnf", "data/generate.py"):
        write(name, "")
    discovered = pair_scripts_with_data(["a.py", "b.py", "data"], [])
    assert [entry.label for entry in discovered.entries] == [
        f"{model} data/{data}" for data in ("one", "two.cnf") for model in ("a.py", "b.py")
    ]
    assert [skipped.file for skipped in discovered.skipped_files] == ["data/generate.py"]


def test_named_minizinc_models_share_the_data_of_another_directory(write):
    paths = [write(name, "") for name in ("models/a.mzn", "models/b.mzn", "data/one.dzn")]
    assert find_models(paths).entries == [
        ModelEntry(f"{model} {paths[2]}", Path(model), (Path(paths[2]),)) for model in paths[:2]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "a.py", "arguments": ["{n}"]}, "give the sizes with -n"),
        ({"model": "a.py", "arguments": ["{data}"]}, "give the data files after a.py"),
        ({"model": ["a.py", "missing.txt"], "arguments": ["{data}"]}, "no such file: missing.txt"),
        ({"model": "a.py", "arguments": "--size 3"}, "must be a list"),
        ({"model": "a.py", "arguments": ["--size", "x"]}, "invalid int value: 'x'"),
        ({"model": "a.py", "arguments": ["--size", 3], "solve": 2}, "after 1 solve, so --solve 2"),
        ({"model": "a.py", "solve": 0}, "at least 1, not 0"),
        ({"model": "a.py", "python": "missing"}, "'missing' is not"),
        ({"model": "a.cnf", "solve": 2}, "go with a Python script"),
        ({"arguments": ["8"]}, "go with a Python script"),
    ],
)
def test_bad_script_options_are_rejected(options, message, write, in_process_reader):
    write("a.py", SIZED_SCRIPT), write("a.cnf", "p cnf 1 0")
    with pytest.raises(InputError, match=message):
        select_cases(None, options)


def test_a_series_passes_each_size_and_its_command_ends_with_the_arguments(write, in_process_reader):
    series = select_cases(
        "2..3", {"model": write("a.py", SIZED_SCRIPT), "arguments": ["--size={n}"], "solve": 1}
    )
    assert [PythonConstraint().count(case.instance) for case in series.cases] == [2, 3]
    command = series.cases[1].build_check_command(["-s", "sat"])
    assert command == "crosscount check -n 3 a.py --solve 1 -s sat -- '--size={n}'"


def test_models_with_the_same_sizes_are_variants_that_share_expected_answers(write, in_process_reader):
    models = [write(name, SIZED_SCRIPT) for name in ("a.py", "b.py")]
    suite = apply_question(select_cases("2,3", {"model": models, "arguments": ["--size", "{n}"]}), None)
    suite = apply_expected_answers(suite, write("answers.csv", "2,2\nN=3,3"), ignore_event)
    assert [(case.model_label, case.data_label, case.expected_answer) for case in suite.cases] == [
        (model, f"N={n}", n) for n in (2, 3) for model in ("a.py", "b.py")
    ]
    assert (
        suite.cases[3].build_check_command([])
        == "crosscount check b.py -n 3 --expect answers.csv -- --size '{n}'"
    )


@pytest.mark.integration
@pytest.mark.parametrize("python", ["", sys.executable], ids=["in_process", "exported"])
@pytest.mark.parametrize("library", TWO_STAGE_SCRIPTS)
def test_earlier_solves_run_and_leave_the_files_intact(library, python, write):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    write("best.txt", "0")
    instance = formats.read(Source(Path(write("a.py", TWO_STAGE_SCRIPTS[library])), solve=2, python=python))
    assert PythonConstraint().count(instance) == NATIVE_SOLVERS[library]().count(instance) == 6
    assert Path("best.txt").read_text().strip() == "0"


@pytest.mark.integration
def test_another_release_reruns_the_script_with_its_arguments(write, monkeypatch):
    write("one.txt", "5")
    source = Source(Path(write("a.py", SIZED_SCRIPT)), (Path("one.txt"),), arguments=("--input", "{data}"))
    build_request = solvers._build_request
    monkeypatch.setattr(solvers, "_build_request", lambda model: {**build_request(model), "version": "0.1"})
    # The option starts a new server, in this test's working directory.
    assert solvers.PythonConstraint(forwardcheck=True).count(formats.read(source)) == 5


@pytest.mark.integration
def test_python_reads_the_script_and_runs_native(write):
    write("site/private_sizes.py", "SIZE = 4")
    write("a.py", SIZED_SCRIPT.replace("options.size", "__import__('private_sizes').SIZE"))
    launcher = f'#!/bin/sh\necho "$1" >>"{Path.cwd()}/log"\nPYTHONPATH=site exec "{sys.executable}" "$@"'
    Path(write("venv/bin/python", launcher)).chmod(0o755)
    outcome = check("a.py", ["native", "sat"], python="venv")
    assert (outcome.verdict, outcome.results[0].count) == ("agree", 4)
    assert {Path(line).name for line in Path("log").read_text().splitlines()} == {"exporter.py", "server.py"}


@pytest.mark.integration
def test_a_benchmark_of_variants_stores_its_command(write):
    paths = [write("a.py", SIZED_SCRIPT), write("b.py", SIZED_SCRIPT), write("one.txt", "5")]
    benchmark = bench(paths, ["sat", "python-constraint"], rounds=1, arguments=["--input", "{data}"])
    assert {(result.model, result.data, result.count) for result in benchmark.results} == {
        ("a.py", "one.txt", 5),
        ("b.py", "one.txt", 5),
    }
    assert shlex.split(benchmark.command)[-3:] == ["--", "--input", "{data}"]


def test_diff_passes_the_arguments_and_the_data_to_the_script_alone(write, in_process_reader):
    script = write("a.py", SIZED_SCRIPT.replace('"x"', '"x1"'))
    other = write("b.pbtxt", 'variables { name: "x1" domain: [0, 2] }')
    difference = diff(script, other, write("one.txt", "5"), arguments=["--input", "{data}"])
    assert (difference.only_first, difference.only_second, difference.both) == (2, 0, 3)
