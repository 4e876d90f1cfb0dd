"""`native` repeats the script's own call of its solver."""

import time
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

import pytest

from crosscount.harness import check, count
from crosscount.harness.isolation import resource_usage
from crosscount.harness.isolation.errors import convert_exception
from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.native.libraries import solvers
from crosscount.solvers.optimisation import find_one_solution
from crosscount.solvers.runtime.context import supervise
from crosscount.solvers.solver import LimitReached, NoAnswer
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration
needs_cpmpy = pytest.mark.skipif(not find_spec("cpmpy"), reason="cpmpy is not installed")

ORTOOLS_MODEL = """
from ortools.sat.python import cp_model
model, solver = cp_model.CpModel(), cp_model.CpSolver()
x, y = model.new_int_var(0, 4, "x"), model.new_int_var(0, 4, "y")
model.add(x < y)
"""
CPMPY_MODEL = """
import cpmpy as cp
x, y = cp.intvar(0, 4, name="x"), cp.intvar(0, 4, name="y")
model = cp.Model(x < y)
"""
LOSSY_ENUMERATION = f"""{ORTOOLS_MODEL}
solver.parameters.enumerate_all_solutions = True
solver.parameters.keep_all_feasible_solutions_in_presolve = False
solver.solve(model)
"""
GOLOMB_RULER = """
from itertools import combinations
from ortools.sat.python import cp_model
model, solver = cp_model.CpModel(), cp_model.CpSolver()
marks = [model.new_int_var(0, 400, f"marks[{index}]") for index in range(14)]
for left, right in zip(marks, marks[1:]):
    model.add(left < right)
model.add_all_different([right - left for left, right in combinations(marks, 2)])
model.minimize(marks[-1])
solver.parameters.num_workers = 1
"""


@pytest.fixture
def read_script(write):
    return lambda text: read(Source(Path(write("script.py", dedent(text)))))


def load_native(instance, label="native"):
    return parse_solver_spec(label).resolve_backend(instance).load(Path())


def test_lossy_parameters_are_wrong_in_check_and_refused_by_count(write):
    path = write("script.py", LOSSY_ENUMERATION)
    assert check(path, "native").results[0].status == "wrong"
    with pytest.raises(InputError, match="keep_all_feasible_solutions_in_presolve=false"):
        count(path, solver="native")


def test_options_override_the_parameters_of_the_script(read_script):
    instance = read_script(LOSSY_ENUMERATION)
    native = load_native(instance, "native:keep_all_feasible_solutions_in_presolve=true")
    assert (native.count(instance), native.hazard) == (10, "")


def test_neither_reading_nor_a_rerun_changes_the_output_files_of_the_script(read_script, monkeypatch):
    Path("schedule.csv").write_text("original")
    instance = read_script(f"{ORTOOLS_MODEL}with open('schedule.csv', 'w'): solver.solve(model)")
    assert Path("schedule.csv").read_text() == "original"
    build_request = solvers._build_request
    monkeypatch.setattr(solvers, "_build_request", lambda model: {**build_request(model), "version": "0.1"})
    # An option that no other test uses starts a server in this working directory.
    assert load_native(instance, "native:random_seed=81").count(instance) == 10
    assert Path("schedule.csv").read_text() == "original"


def test_a_false_optimum_from_the_parameters_of_the_script_is_wrong(write):
    script = f"""{ORTOOLS_MODEL}
model.add(3 * x + 5 * y <= 23)
model.maximize(1001.0 * x + 1000.0 * y + 0.5)
solver.parameters.num_workers, solver.parameters.mip_max_activity_exponent = 1, 4
solver.solve(model)
"""
    assert check(write("script.py", script), "native").results[0].status == "wrong"


def test_a_rerun_of_the_script_repeats_its_parameters(read_script, monkeypatch):
    instance, build_request = read_script(LOSSY_ENUMERATION), solvers._build_request
    monkeypatch.setattr(solvers, "_build_request", lambda model: {**build_request(model), "version": "0.1"})
    assert load_native(instance).count(instance) < 10


@pytest.mark.parametrize(
    "script",
    [
        f"{ORTOOLS_MODEL}model.add_hint(x, 2); model.add_hint(y, 3)\n"
        "solver.parameters.num_workers = 2; solver.parameters.cp_model_presolve = False; solver.solve(model)",
        pytest.param(
            f"{CPMPY_MODEL}solver = cp.SolverLookup.get('ortools', model); solver.solution_hint([x, y], [2, 3])\n"
            "solver.ort_solver.parameters.num_workers = 2; solver.solve(cp_model_presolve=False)",
            marks=needs_cpmpy,
        ),
    ],
    ids=["ortools", "cpmpy"],
)
def test_settings_apply_only_to_the_question_that_the_call_answers(read_script, script):
    instance, messages = read_script(script), []
    native = load_native(instance)
    assert (instance.origin.question, native.hazard) == ("exists", "")
    with supervise(messages.append):
        assert find_one_solution(native, instance) == [(2, 3)]
        assert native.count(instance) == 10
    assert [message.text.split()[0] for message in messages] == ["repeats", "leaves"]
    assert all("num_workers=2" in message.text and "hints" in message.text for message in messages)


@pytest.mark.parametrize(
    "script",
    [
        f"{ORTOOLS_MODEL}model.add_hint(x, 1)\n"
        "solver.parameters.fix_variables_to_their_hinted_value = True; solver.solve(model)",
        pytest.param(
            f"{CPMPY_MODEL}solver = cp.SolverLookup.get('ortools', model); solver.solution_hint([x], [1])\n"
            "solver.solveAll(fix_variables_to_their_hinted_value=True)",
            marks=needs_cpmpy,
        ),
        pytest.param(
            f"{CPMPY_MODEL}flag = cp.boolvar(name='flag'); model += flag.implies(x == 1)\n"
            "model.solve(solver='ortools', assumptions=[flag])",
            marks=needs_cpmpy,
        ),
    ],
    ids=["ortools hints", "cpmpy hints", "cpmpy assumptions"],
)
def test_fixed_hints_and_assumptions_are_part_of_the_model(read_script, script):
    instance = read_script(script)
    native = load_native(instance)
    assert Backtracking().count(instance) == native.count(instance) == 3
    assert find_one_solution(native, instance)[0][0] == 1


@needs_cpmpy
def test_the_family_follows_the_backend_of_the_script(read_script):
    instance = read_script(
        f"{CPMPY_MODEL}solver = cp.SolverLookup.get('rc2', model); solver.maximize(x + y); solver.solve()"
    )
    native = load_native(instance)
    assert (native.family, load_native(instance, "native:solver=ortools").family) == ("sat", "cpsat")
    assert list(native.optimise(instance)) == [(3, 4)]
    assert native.count(instance.replace_unvalidated(objective=None)) == 10


def test_rejected_parameters_are_no_crash(read_script):
    instance = read_script(f"{ORTOOLS_MODEL}solver.parameters.num_workers = -1; solver.solve(model)")
    with pytest.raises(NoAnswer, match="num_workers"):
        find_one_solution(load_native(instance), instance)


def test_scripts_with_different_parameters_share_one_spec(read_script):
    instances = [read_script(LOSSY_ENUMERATION), read_script(f"{ORTOOLS_MODEL}solver.solve(model)")]
    lossy_spec, default_spec = map(parse_solver_spec("native").resolve_backend, instances)
    assert lossy_spec == default_spec
    assert lossy_spec.script_hazard and not default_spec.script_hazard


def test_a_failed_local_search_is_a_limit_and_not_a_proof(read_script):
    instance = read_script("""
        import constraint
        problem = constraint.Problem(constraint.MinConflictsSolver(steps=0))
        problem.addVariables("xy", range(5))
        problem.addConstraint(lambda x, y: x < y, "xy")
        problem.getSolution()
    """)
    with pytest.raises(LimitReached, match="steps=0"):
        find_one_solution(load_native(instance), instance)
    assert load_native(instance).count(instance) == 10


@pytest.mark.parametrize("limit", ["max_deterministic_time = 0.1", "relative_gap_limit = 0.99"])
def test_a_limit_of_the_script_is_a_timeout_after_its_solutions(read_script, limit):
    instance, solutions = read_script(f"{GOLOMB_RULER}solver.parameters.{limit}; solver.solve(model)"), []
    native, cpu_seconds_before = load_native(instance), resource_usage.external_usage.cpu_seconds
    resource_usage.reset_peak_memory()
    with pytest.raises(LimitReached, match=limit.replace(" ", "")) as raised:
        for solution in native.optimise(instance):
            solutions.append(solution)
    assert instance.allows(solutions[-1])
    assert convert_exception(raised.value, is_loading=False).status == "timeout"
    assert resource_usage.external_usage.cpu_seconds > cpu_seconds_before


@needs_cpmpy
@pytest.mark.parametrize("backend", ["ortools", "pysat"])
def test_the_time_limit_of_cpmpy_is_a_limit(read_script, backend):
    instance = read_script(f"""
        import cpmpy as cp
        cp.Model(cp.any(cp.boolvar(60))).solveAll(solver="{backend}", time_limit=0.1)
    """)
    with pytest.raises(LimitReached, match=r"time_limit=0\.1|max_time_in_seconds=0\.1"):
        load_native(instance).count(instance)


def test_a_run_includes_the_cpu_time_and_memory_of_the_library(read_script):
    instance = read_script("""
        import constraint, os, time
        reader_pid = os.getpid()
        def use_resources(x):
            if os.getpid() != reader_pid:
                block, start = b"x" * 2**28, time.process_time()
                while time.process_time() < start + 0.3:
                    pass
            return True
        problem = constraint.Problem()
        problem.addVariable("x", [0])
        problem.addConstraint(use_resources, "x")
        problem.getSolution()
    """)
    native = load_native(instance)
    resource_usage.reset_peak_memory()
    cpu_seconds_before, memory_before = resource_usage.get_cpu_seconds(), resource_usage.get_peak_memory()
    assert find_one_solution(native, instance) == [(0,)]
    assert resource_usage.get_cpu_seconds() - cpu_seconds_before >= 0.3
    assert resource_usage.get_peak_memory() - memory_before >= 2**28


def test_a_result_includes_the_cpu_time_of_the_worker_threads(write):
    script = GOLOMB_RULER.replace("range(14)", "range(8)").replace("num_workers = 1", "num_workers = 4")
    namespace = {}
    exec(script, namespace)
    start = time.process_time()
    namespace["solver"].solve(namespace["model"])
    expected_seconds = time.process_time() - start
    result = check(write("script.py", f"{script}solver.solve(model)"), "native").results[0]
    assert (result.status, result.optimum) == ("ok", 34)
    # The calling thread uses about 1% of the time, and the parallel search is not deterministic.
    assert result.cpu_seconds > expected_seconds / 5


def test_a_failed_allocation_in_the_library_is_out_of_memory(read_script):
    instance = read_script("""
        import constraint, os
        reader_pid = os.getpid()
        problem = constraint.Problem()
        problem.addVariable("x", [0])
        problem.addConstraint(lambda x: os.getpid() == reader_pid or bytes(2**60), "x")
        problem.getSolutions()
    """)
    with pytest.raises(LimitReached, match="MemoryError") as raised:
        load_native(instance).count(instance)
    assert convert_exception(raised.value, is_loading=False).status == "out-of-memory"
