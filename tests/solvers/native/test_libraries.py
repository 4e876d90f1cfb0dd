import sys
from importlib.util import find_spec
from itertools import permutations
from pathlib import Path

import constraint
import pytest

from crosscount.harness import check
from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.native.libraries import CPMpy, OrTools, PythonConstraint, solvers
from crosscount.solvers.solver import Unavailable

pytestmark = pytest.mark.integration
needs_cpmpy = pytest.mark.skipif(not find_spec("cpmpy"), reason="cpmpy is not installed")

SCRIPTS = {
    OrTools: """
        from ortools.sat.python import cp_model
        model = cp_model.CpModel()
        x, y, free = (model.new_int_var(0, 4, name) for name in ("x", "y", "free"))
        model.add(x < y)
        model.maximize(x + y)
        cp_model.CpSolver().solve(model)
    """,
    CPMpy: """
        import cpmpy as cp
        x, y, free = (cp.intvar(0, 4, name=name) for name in ("x", "y", "free"))
        cp.Model(x < y, maximize=x + y).solve()
    """,
    PythonConstraint: """
        import constraint
        problem = constraint.Problem(constraint.RecursiveBacktrackingSolver())
        problem.addVariables(["x", "y", "free"], "abcde")
        problem.addConstraint(lambda x, y: x < y, "xy")
        problem.getSolution()
    """,
}
TOOLS = [OrTools, pytest.param(CPMpy, marks=needs_cpmpy), PythonConstraint]


@pytest.fixture
def read_script(write):
    return lambda text, **source: read(Source(Path(write("script.py", text)), **source))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_library_counts_enumerates_restricts_and_projects_the_original_model(
    tool, read_script, enumerate_by_brute_force
):
    native = tool()
    for on, expected in [((), 50), (("y", "free"), 20)]:
        instance = read_script(SCRIPTS[tool], on=on)
        assert native.count(instance.replace_unvalidated(constraints=())) == expected
        for restricted_domains in ({}, {0: [1, 3, 4], 1: [0, 2, 4]}, {0: []}):
            restriction = instance.restrict_domains(restricted_domains)
            assert sorted(
                native.solutions(restriction.replace_unvalidated(constraints=()))
            ) == enumerate_by_brute_force(restriction)


def test_a_long_enumeration_can_be_closed_and_never_gives_a_partial_count(read_script):
    instance = read_script(SCRIPTS[OrTools].replace("0, 4", "0, 10**6"))
    enumeration = OrTools().solutions(instance)
    assert instance.allows(next(enumeration))
    enumeration.close()
    assert OrTools().count(instance.restrict_domains(dict.fromkeys(range(3), range(5)))) == 50
    with pytest.raises(RuntimeError, match="did not finish"):
        OrTools(max_time_in_seconds=0.05).count(instance)


@needs_cpmpy
def test_cpmpy_gives_no_partial_count(read_script):
    with pytest.raises(RuntimeError, match="did not finish"):
        CPMpy(solution_limit=3).count(read_script(SCRIPTS[CPMpy]))


def test_a_crash_is_an_error(read_script):
    text = SCRIPTS[PythonConstraint].replace("x < y", "os.getpid() == PID or os._exit(7)")
    with pytest.raises(RuntimeError, match="crashed with status 7"):
        PythonConstraint().count(read_script(f"\n        import os; PID = os.getpid(){text}"))


@needs_cpmpy
def test_duplicates_from_cpmpy_are_not_filtered(read_script):
    instance = read_script("""
        import cpmpy as cp
        x, b = cp.intvar(0, 2, shape=3, name="x"), cp.boolvar(name="b")
        cp.Model(b.implies(cp.Table(x, [[0, 1, 2], [1, 1, 1]]))).solve()
    """)
    import cpmpy as cp

    x, b = cp.intvar(0, 2, shape=3), cp.boolvar()
    enumerated = list(CPMpy().solutions(instance))
    assert len(enumerated) == cp.Model(b.implies(cp.Table(x, [[0, 1, 2], [1, 1, 1]]))).solveAll()
    assert len(set(enumerated)) == Backtracking().count(instance) == 29


@needs_cpmpy
@pytest.mark.process_workers
def test_unnamed_variables_do_not_alias_the_auxiliary_variables_of_cpmpy(write, cli):
    """CPMpy numbers unnamed variables with a global counter, so this needs a new process."""
    text = (
        "import cpmpy as cp\nx = cp.intvar(1, 3, shape=3)\ncp.Model(x[0] * x[1] + x[1] * x[2] == 8).solve()"
    )
    assert cli("count", write("unnamed.py", text), "-s", "native", "-j", 1).stdout.split() == ["3"]


@pytest.mark.parametrize("tool", TOOLS)
def test_another_release_runs_the_script_again(tool, read_script, monkeypatch, write):
    instance, build_request = read_script(SCRIPTS[tool]), solvers._build_request
    monkeypatch.setattr(solvers, "_build_request", lambda model: {**build_request(model), "version": "0.1"})
    assert tool().count(instance.restrict_domains({0: [0]})) == 20
    write("script.py", SCRIPTS[tool].replace('"free"', '"other"'))
    with pytest.raises(RuntimeError, match="different model"):
        tool().count(instance)


def test_options_are_passed_to_the_engine():
    assert "worker" in OrTools(num_workers=8).hazard
    assert not OrTools().hazard
    with pytest.raises(InputError, match="no_such=1"):
        OrTools(no_such=1)
    with pytest.raises(InputError, match="BacktrackingSolver"):
        PythonConstraint(solver="MinConflictsSolver")


def test_another_installation_needs_only_the_library(write, read_script):
    with pytest.raises(InputError, match="cannot run python="):
        OrTools(python="missing/python")
    interpreter = Path(write("python", f'#!/bin/sh\nexec "{sys.executable}" -S "$@"')).absolute()
    interpreter.chmod(0o755)
    with pytest.raises(Unavailable, match="pip install 'python-constraint2'"):
        PythonConstraint(python=interpreter)
    Path("site").mkdir()
    site_packages = Path(find_spec("constraint").origin).parent.parent
    for entry in (site_packages / "constraint", *site_packages.glob("python_constraint2-*")):
        Path("site", entry.name).symlink_to(entry)
    write("python", f'#!/bin/sh\nPYTHONPATH="{Path.cwd()}/site" exec "{sys.executable}" -S "$@"')
    assert PythonConstraint(python=interpreter).count(read_script(SCRIPTS[PythonConstraint])) == 50


def test_a_wide_function_gets_a_reference_solver_that_can_call_it():
    class Undercounter(Backtracking):
        def count(self, instance):
            return 1

    problem = constraint.Problem()
    problem.addVariables("abcdefg", range(8))
    problem.addConstraint(constraint.AllDifferentConstraint())
    problem.addConstraint(lambda a, b, c, d, e, f, g: a * b + c * d == e * f + g + 30, "abcdefg")
    expected = sum(a * b + c * d == e * f + g + 30 for a, b, c, d, e, f, g in permutations(range(8), 7))
    confirmed = check(model=problem, solvers="backtracking")
    assert (confirmed.verdict, confirmed.results[0].count) == ("agree", expected)
    refuted = check(model=problem, solvers=Undercounter(), witness_timeout=1).results[0]
    assert refuted.status == "wrong"


@pytest.mark.parametrize("tool", TOOLS[:2])
def test_a_library_optimises_the_original_objective(tool, read_script):
    instance = read_script(SCRIPTS[tool])
    for restricted_domains, expected in (({}, [(3, 4)]), ({1: [0, 2]}, [(1, 2)]), ({0: [4]}, [])):
        enumerated = list(
            tool().optimise(instance.restrict_domains(restricted_domains).replace_unvalidated(constraints=()))
        )
        assert [solution[:2] for solution in enumerated[-1:]] == expected
    (result,) = check("script.py", "native").results[:1]
    assert (result.status, result.optimum) == ("ok", 7)


@needs_cpmpy
def test_a_backend_that_cannot_optimise_is_unsupported(write):
    outcome = check(write("script.py", SCRIPTS[CPMpy]), "native:solver=pysat")
    assert outcome.results[0].status == "unsupported"
