"""Programs that read the model from a file, and the built-in adapters based on them."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

import psutil
import pytest

from crosscount.harness import Program, check, fuzz
from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import AllDifferent, Cumulative, InputError, Instance, maximize, minimize, variables
from crosscount.solvers.engine_support.java import AceEngine
from crosscount.solvers.engine_support.parsers.xcsp3 import parse_values
from crosscount.solvers.programs import ProgramFailed
from crosscount.solvers.solver import LimitReached, NoAnswer
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration

KINDS = [None, *BOOLEAN_KINDS, *INTEGER_KINDS]
x, y, z = variables(3)
THREE_VALUE_MODEL = Instance("", 0, [range(3)])
FREE_HELPER_MODEL = Instance("", 0, [range(4), range(4), range(4)], [x + y < z], helpers=1)
BRUTE_FORCE_SCRIPT = """
import itertools, json, sys
from crosscount.problems import load_instance
model = load_instance(sys.argv[1])
solutions = [values for values in itertools.product(*model.domains) if model.allows(values) and {}]
print(*map(json.dumps, solutions), f"count {{len(solutions)}}", sep="\\n")
"""


def load_solver(name):
    return (Program(name) if "{" in name else parse_solver_spec(name)).load(Path())


def create_mock_solver(format, output, *arguments, next_command="true"):
    return Program(["sh", "-c", f'printf %s "$0"; {next_command}', output, f"{{{format}}}", *arguments]).load(
        Path()
    )


def require_program(program, *values):
    return pytest.param(*values, marks=pytest.mark.needs(program))


@pytest.mark.parametrize(
    ("name", "model_count"),
    [
        require_program("fzn-gecode", "fzn-gecode -a {fzn}", 100),
        require_program("minizinc", "minizinc -a {mzn}", 6),
        require_program("picosat", "picosat --all {cnf}", 40),
        require_program("java", "ace", 2),
        require_program("java", "choco", 2),
    ],
)
def test_real_solvers_enumerate_and_count(name, model_count, enumerate_by_brute_force):
    solver = load_solver(name)
    for model in [
        FREE_HELPER_MODEL,
        *(generate_model(Random(seed), KINDS[seed % len(KINDS)]) for seed in range(model_count)),
    ]:
        solutions = list(solver.solutions(model))
        assert all(map(model.allows, solutions)), model
        assert sorted(solution[: model.counted] for solution in solutions) == enumerate_by_brute_force(
            model
        ), model
        assert solver.count(model) == len(solutions), model


@pytest.mark.parametrize(
    "name",
    [
        require_program("fzn-gecode", "fzn-gecode {fzn}"),
        require_program("minizinc", "minizinc"),
        require_program("java", "ace"),
        require_program("java", "choco"),
    ],
)
def test_the_last_solution_is_the_best(name):
    solver, model = load_solver(name), replace(FREE_HELPER_MODEL, objective=maximize(3 * x // y - z))
    assert list(solver.optimise(model))[-1] == (1, 1, 3)
    assert list(solver.optimise(replace(model, objective=minimize(z - 2 * y))))[-1] == (0, 2, 3)
    assert list(solver.optimise(model.restrict_domains({2: [0]}))) == []


@pytest.mark.needs("fzn-gecode")
def test_an_objective_does_not_change_the_count():
    assert load_solver("fzn-gecode -a {fzn}").count(replace(THREE_VALUE_MODEL, objective=minimize(x))) == 3


@pytest.mark.needs("fzn-gecode")
def test_a_wide_domain_keeps_its_gaps():
    model = Instance("", 0, [[*range(20_000), 20_005, 20_009]], [x > 19_997])
    assert load_solver("fzn-gecode -a {fzn}").count(model) == 4


@pytest.mark.needs("fzn-gecode")
def test_a_first_solution_is_yielded_but_is_no_count():
    stream = load_solver("fzn-gecode {fzn}").solutions(THREE_VALUE_MODEL)
    assert next(stream) == (0,)
    with pytest.raises(NoAnswer):
        next(stream)
    (result, *_) = check(6, Program("fzn-gecode {fzn}")).results
    assert (result.status, result.count, "==========" in result.detail) == ("unsupported", None, True)


@pytest.mark.needs("fzn-gecode")
def test_closing_a_stream_removes_its_process_and_files(tmp_path, monkeypatch):
    (temporary_directory := tmp_path / "a {n} directory").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    stream = load_solver("fzn-gecode -a {fzn}").solutions(
        Instance("", 0, [range(30)] * 30, [AllDifferent(variables(30))])
    )
    assert sorted(next(stream)) == list(range(30))
    (engine,) = (child for child in psutil.Process().children(recursive=True) if child.name() == "fzn-gecode")
    stream.close()
    assert not list(temporary_directory.iterdir())
    assert psutil.wait_procs([engine], timeout=10)[0] or engine.status() == "zombie"


@pytest.mark.parametrize(
    ("format", "output", "count"),
    [
        ("fzn", "x = [0, 0];\n----------\n% ----------\n==========", 1),
        ("fzn", "=====UNSATISFIABLE=====\r\n", 0),
        ("fzn", "=====UNKNOWN=====", None),
        (
            "xcsp3",
            "s SATISFIABLE\nd FOUND SOLUTIONS\x1b[0m 1,234\n\x1b[92md COMPLETE EXPLORATION\x1b[0m",
            1234,
        ),
        ("xcsp3", "s SATISFIABLE\nd FOUND SOLUTIONS 1\nd INCOMPLETE EXPLORATION", None),
        ("xcsp3", "s UNSATISFIABLE", 0),
        (
            "cnf",
            "s SATISFIABLE\nc s type mc\nc s log10-estimate 30\nc s exact arb int " + "9" * 30,
            10**30 - 1,
        ),
        ("cnf", "s mc 7", 7),
        ("cnf", "c s exact double int 6", 6),
        ("cnf", "c s exact arb frac 44/2", 22),
        ("cnf", "c s exact double prec-sci 2.200000e+01", 22),
        ("cnf", "c s  exact quadruple float 6.0", 6),
        ("cnf", f"c s exact double int {2**53 - 1}", 2**53 - 1),
        ("cnf", f"c s exact double int {2**53}", None),
        ("cnf", "c s exact double prec-sci 1.23457e+06\ns mc 1234570", None),
        ("cnf", "c s exact arb frac 22/7", None),
        ("cnf", "c s exact arb log10 2", None),
        ("cnf", "s UNKNOWN\nc s exact arb int 0", None),
        ("cnf", "INDETERMINATE", None),
        ("cnf", "s SATISFIABLE\nv 1 2 -3 -4 0", None),
        ("cnf", "c [appmc] Number of solutions is: 7*2**0\ns mc 7", None),
        ("cnf", "s SATISFIABLE\nc s approx arb int 7", None),
        ("cnf", "v 1 2 0\ns SATISFIABLE\nc Models : 1+", None),
        ("json", "thinking about 5\ncount 3", 3),
        ("json", "[0]\n[1]", None),
    ],
)
def test_only_a_complete_output_is_a_count(format, output, count):
    if count is None:
        with pytest.raises(NoAnswer, match="without saying"):
            create_mock_solver(format, output).count(THREE_VALUE_MODEL)
    else:
        assert create_mock_solver(format, output).count(THREE_VALUE_MODEL) == count


def test_choco_is_complete_only_with_the_all_solutions_flag():
    output = "c Choco 231113\ns SATISFIABLE\nd FOUND SOLUTIONS 3"
    assert create_mock_solver("xcsp3", output, "-a").count(THREE_VALUE_MODEL) == 3
    with pytest.raises(NoAnswer):
        create_mock_solver("xcsp3", "c Choco 231113\ns UNKNOWN\nd FOUND SOLUTIONS 0", "-a").count(
            THREE_VALUE_MODEL
        )
    for arguments in [(), ("-a", "-limit=[3sols]")]:
        with pytest.raises(NoAnswer):
            create_mock_solver("xcsp3", output, *arguments).count(THREE_VALUE_MODEL)


@pytest.mark.parametrize(
    ("output", "next_command", "message"),
    [
        ("count 3", "exit 2", "status 2"),
        ("count 3", "kill -9 $$", "signal 9"),
        ("usage: it", "true", "usage: it"),
    ],
)
def test_a_failure_is_no_count(output, next_command, message):
    with pytest.raises(ProgramFailed, match=message):
        create_mock_solver("json", output, next_command=next_command).count(THREE_VALUE_MODEL)


def test_an_error_is_a_failure_though_a_status_follows():
    with pytest.raises(ProgramFailed, match="reports an error"):
        create_mock_solver("xcsp3", "! ERROR (use -ev for more details)\ns UNKNOWN").count(THREE_VALUE_MODEL)


@pytest.mark.needs("java")
def test_xcsp3_writer_avoids_ace_bugs():
    ace = Program([*AceEngine({}).command, "{xcsp3}", "-s=all", "-xe"]).load(Path())
    assert ace.count(Instance("", 0, [[-3], [-1, 5]], [AllDifferent([y, -1, x])])) == 1
    terms = variables(4)
    model = Instance("", 0, [[1, 2]] * 4, objective=minimize(sum(terms) + terms[3]))
    assert list(ace.optimise(model))[-1] == (1, 1, 1, 1)
    assert list(ace.optimise(Instance("", 0, [[1]], objective=minimize(x)))) == [(1,)]


@pytest.mark.needs("java")
def test_cumulative_is_decomposed_for_choco():
    assert (
        load_solver("choco").count(Instance("", 0, [range(3)] * 2, [Cumulative([x, y], [2, 2], [2, 2], 4)]))
        == 9
    )


@pytest.mark.needs("java")
def test_ace_time_limit_raises_limit_reached():
    with pytest.raises(LimitReached, match="t=1s"):
        load_solver("ace:t=1s").count(Instance("", 0, [range(30)] * 30, [AllDifferent(variables(30))]))


def test_only_formats_with_objectives_can_optimise():
    assert create_mock_solver("cnf", "").detect_capabilities().optimise is None
    assert create_mock_solver("fzn", "").detect_capabilities().optimise is not None


def test_counter_must_report_projection():
    assert create_mock_solver("cnf", "c s type pmc\nc s exact arb int 6").count(FREE_HELPER_MODEL) == 6
    with pytest.raises(NoAnswer, match="pmc"):
        create_mock_solver("cnf", "s mc 10").count(FREE_HELPER_MODEL)


def test_a_program_that_only_counts_misses_no_solution():
    assert check(4, Program(["sh", "-c", "echo s mc 2", "{cnf}"])).verdict == "agree"


def test_xcsp3_values_come_in_any_order_and_compact():
    solution = "<list> x[2..4] y[][] x[1] x[0] </list> <values> 7x2 -1 *x2 5 6 </values>"
    assert parse_values(solution, {"y": 2}) == {"x": ["6", "5", "7", "7", "-1"], "y": ["*", "*"]}


def test_a_faulty_program_gets_a_witness_under_its_name(write):
    write("my solver.py", BRUTE_FORCE_SCRIPT.format("values[:1] != (1,)"))
    program = Program("name=mine family=own 'my solver.py' {json}")
    outcome = check(4, program)
    (result,) = (result for result in outcome.results if result.solver == "mine")
    assert (result.status, result.witness.kind, outcome.solvers[0].family) == ("wrong", "missing", "own")
    assert "family=own" in result.witness.reproduce


@pytest.mark.needs("fzn-gecode")
def test_fuzz_detects_only_the_incorrect_program():
    wrong = Program(["name=wrong", "sh", "-c", "echo =====UNSATISFIABLE=====", "{fzn}"])
    outcome = fuzz([Program("name=right fzn-gecode -a {fzn}"), wrong], seed=1, cases=6)
    assert ([result.solver for result in outcome.results], outcome.cases_by_solver["right"]) == (["wrong"], 6)
    assert len(json.loads(outcome.saved["wrong"].read_text())["domains"]) <= 1


@pytest.mark.parametrize(
    ("command", "family"),
    [
        ("wrapper {fzn}", "gecode"),
        ("env minizinc -a {mzn}", "gecode"),
        ("env minizinc --solver org.minizinc.mip.highs {mzn}", "highs"),
        ("env fzn-cp-sat {fzn}", "cpsat"),
        ("env java -jar ACE-2.6.jar {xcsp3}", "ace"),
        ("env /ace/replace {xcsp3}", "undeclared"),
        ("env mine {cnf}", "sat"),
        ("family=OR-Tools env mine", "cpsat"),
    ],
)
def test_a_program_has_the_family_of_the_engine_that_it_names(write, command, family):
    Path(write("wrapper", '#!/bin/sh\nexec fzn-gecode -a "$1"')).chmod(0o755)
    assert Program(command).load(Path()).family == family


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cat {fzn} {cnf}", "one format"),
        ("name=cpsat cat", "built-in"),
        ("name= cat", "one name"),
        ("name=a", "empty"),
    ],
)
def test_invalid_command_is_rejected(command, message):
    with pytest.raises(InputError, match=message):
        Program(command)


def test_a_name_does_not_hide_a_change_of_command():
    assert Program("name=a echo 1").compute_fingerprint() != Program("name=a echo 2").compute_fingerprint()


@pytest.mark.needs("minizinc", "fzn-gecode")
def test_minizinc_takes_a_tag_or_a_configuration_file(write):
    configuration = {"id": "my.own", "name": "Own", "version": "1", "stdFlags": ["-a"]}
    write("my own.msc", json.dumps({**configuration, "executable": shutil.which("fzn-gecode")}))
    for name in ("minizinc:solver=my own.msc", "minizinc:solver=cp"):
        assert (load_solver(name).count(THREE_VALUE_MODEL), load_solver(name).family) == (3, "gecode")


# The DIMACS variable 1 is the constant true, so x, y and z are 2, 3 and 4.
FREE_VARIABLE_MODEL = Instance("", 0, [range(2)] * 3, [x + y >= 1])


@pytest.mark.parametrize("total", [2, 6])
def test_partial_assignment_stands_for_its_completions(total, enumerate_by_brute_force):
    solver = create_mock_solver("cnf", f"v 1 2 0\nv 1 -2 3 0\ns SOLUTIONS {total}")
    assert solver.count(FREE_VARIABLE_MODEL) == 6
    assert sorted(solver.solutions(FREE_VARIABLE_MODEL)) == enumerate_by_brute_force(FREE_VARIABLE_MODEL)


def test_single_partial_assignment_is_a_solution_but_no_count():
    instance = Instance("", 0, [range(2)] * 100, [x + y >= 1])
    solutions = create_mock_solver("cnf", "s SATISFIABLE\nv 1 -2 3 0", next_command="exit 10").solutions(
        instance
    )
    assert instance.allows(next(solutions))
    with pytest.raises(NoAnswer):
        next(solutions)


@pytest.mark.parametrize(("literals", "expected"), [("1 2", "ok"), ("1 -2", "wrong"), ("1 2 -2", "wrong")])
def test_partial_assignment_must_satisfy_every_clause(literals, expected):
    program = Program(["name=mine", "sh", "-c", f"echo s SATISFIABLE; echo v {literals} 0", "{cnf}"])
    results = check(FREE_VARIABLE_MODEL, program, ask="exists").results
    assert [result.status for result in results if result.solver == "mine"] == [expected]


@pytest.mark.parametrize(("values", "expected"), [("2 2", [(0, 0), (2, 2)]), ("0x2", [(0, 0)])])
def test_instantiation_after_the_status_is_dropped_only_if_repeated(values, expected):
    line = "v <instantiation> <list> x[0..1] </list> <values> {} </values> </instantiation>\n"
    output = line.format("0 0") + "s SATISFIABLE\n" + line.format(values) + "d COMPLETE EXPLORATION"
    assert list(create_mock_solver("xcsp3", output).solutions(Instance("", 0, [range(3)] * 2))) == expected


@pytest.mark.parametrize(
    ("format", "output"), [("cnf", "s UNKNOWN"), ("xcsp3", "s UNKNOWN"), ("fzn", "=====UNKNOWN=====")]
)
def test_solver_that_reaches_its_own_limit_has_not_crashed(format, output):
    with pytest.raises(NoAnswer):
        create_mock_solver(format, output, next_command="exit 1").count(THREE_VALUE_MODEL)
    with pytest.raises(ProgramFailed, match="signal 11"):
        create_mock_solver(format, output, next_command="kill -SEGV $$").count(THREE_VALUE_MODEL)
