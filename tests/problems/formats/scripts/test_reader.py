import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers.adapters.python_constraint import PythonConstraint

needs_cpmpy = pytest.mark.skipif(not find_spec("cpmpy"), reason="cpmpy is not installed")


@pytest.fixture
def read_script(write):
    return lambda text, **source: read(Source(Path(write("directory/script.py", text)), **source))


def count_solutions(instance):
    return PythonConstraint().count(instance)


@pytest.mark.integration
def test_the_first_model_is_captured_unchanged_even_if_the_script_continues(read_script, write):
    write("directory/sizes.py", "MAX_VALUE = 4")
    instance = read_script("""
        import sys
        from ortools.sat.python import cp_model
        from sizes import MAX_VALUE
        if __name__ == "__main__" and not sys.argv[1:]:
            model = cp_model.CpModel()
            x = model.new_int_var(0, MAX_VALUE, "x")
            for value in range(3):
                try:
                    cp_model.CpSolver().solve(model)
                except:
                    model.add(x != value)
    """)
    assert count_solutions(instance) == 5
    assert "first model" in instance.origin.note and "line 10" in instance.origin.note
    assert "sizes" not in sys.modules


@pytest.mark.integration
def test_the_older_spelling_of_proto_leaves_the_model_intact(write, cli):
    """A regression would free memory that is in use, so the script runs in another process."""
    text = """
        from ortools.sat.python import cp_model
        model = cp_model.CpModel()
        low, high = model.NewIntVar(1, 3, "x").Proto().domain
        model.Add(model.NewIntVar(low, high, "y") != 2)
        cp_model.CpSolver().Solve(model)
    """
    assert cli("count", write("old.py", text), "-j", 1).stdout.split() == ["6"]


def test_model_of_n_is_called_without_running_main(read_script):
    text = """
        import constraint
        def model(n):
            problem = constraint.Problem()
            problem.addVariables(range(n), "ab")
            return problem, range(n)
        if __name__ == "__main__":
            print("usage")
    """
    assert count_solutions(read_script(text, n=3)) == 8
    with pytest.raises(InputError, match="give a size with -n"):
        read_script(text)


@needs_cpmpy
@pytest.mark.integration
def test_cpmpy_counts_what_was_declared_for_this_model_under_its_python_names(read_script):
    instance = read_script("""
        from cpmpy import *
        def build_models():
            grid = intvar(0, 1, shape=(2, 2))
            unused, other_flag = boolvar(2)
            return Model(grid[0, 0] < grid[0, 1]), Model(other_flag)
        build_models()[0].solveAll(solver="ortools")
    """)
    assert [(name.name, name.shape) for name in instance.names] == [("grid", (2, 2)), ("unused", ())]
    assert count_solutions(instance) == 8
    assert "unused" in instance.origin.count_note


@needs_cpmpy
def test_what_is_added_to_a_cpmpy_solver_is_part_of_the_model(read_script):
    preamble = (
        "from cpmpy import *\nx, b = intvar(0, 9), boolvar()\ns = SolverLookup.get('ortools', Model(x > 2))\n"
    )
    assert count_solutions(read_script(f"{preamble}s += b.implies(x < 6)\ns.solve(assumptions=[b])")) == 3
    with pytest.raises(InputError, match="solver_var"):
        read_script(f"{preamble}s.ort_model.add(s.solver_var(x) < 6)\ns.solve()")


@pytest.mark.integration
def test_a_wide_function_runs_where_the_script_and_its_siblings_are_unknown(read_script, write):
    write(
        "directory/rules.py", "import functools\n@functools.cache\ndef is_even(value): return value % 2 == 0"
    )
    instance = read_script("""
        from constraint import Problem
        import rules
        problem = Problem()
        problem.addVariables("abcdefg", range(10))
        problem.addConstraint(lambda *digits: rules.is_even(sum(digits)))
        problem.getSolutionsOrderedList()
    """)
    code = "import pickle, sys; model = pickle.load(sys.stdin.buffer); print(*map(model.allows, [[2] * 7, [1] * 7]))"
    process = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(instance), capture_output=True)
    assert process.stdout.split() == [b"True", b"False"], process.stderr


@pytest.mark.parametrize(
    ("text", "n", "reason"),
    [
        ("\nx = (", None, "script.py, line 2: SyntaxError"),
        ("import json\njson.loads('{')", None, "script.py, line 2: JSONDecodeError"),
        ("import sys\nsys.exit('usage: size')", None, "line 2: the script exits.*usage: size"),
        ("raise ModuleNotFoundError(name='cpmpy')", None, "pip install cpmpy .the extra `cpmpy`"),
        ("print(8)", None, "builds no"),
        ("print(8)", 4, "no function model"),
        ("def model(n): return n", 4, "returns 4"),
    ],
)
def test_a_bad_script_names_the_reason_and_the_location(read_script, text, n, reason):
    with pytest.raises(InputError, match=reason):
        read_script(text, n=n)


CONCURRENT_SCRIPT = """
import concurrent.futures, constraint, multiprocessing, queue, threading
def solve(size):
    problem = constraint.Problem()
    problem.addVariable("x", range(size))
    return problem.getSolutions()
if __name__ == "__main__":
    results = queue.Queue()
    """


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # for SystemExit
@pytest.mark.parametrize(
    "statement",
    [
        "threading.Thread(target=lambda: results.put(solve(3))).start(); results.get()",
        "threading.Timer(0.1, solve, [3]).start()",
        "list(concurrent.futures.ThreadPoolExecutor(2).map(solve, [3, 3, 3]))",
        "solve(multiprocessing.get_context('spawn').Pool(1).apply(abs, [-3]))",
    ],
)
@pytest.mark.integration
@pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning")  # the script forks pytest
def test_a_script_with_threads_or_an_auxiliary_process_is_read(read_script, statement):
    assert count_solutions(read_script(CONCURRENT_SCRIPT + statement)) == 3


@pytest.mark.parametrize(
    "statement",
    [
        "with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(solve, [3])",
        "with multiprocessing.get_context('spawn').Pool(1) as pool: pool.map(solve, [3])",
        "with concurrent.futures.ProcessPoolExecutor(2) as pool: list(pool.map(solve, [3, 4]))",
        "multiprocessing.Process(target=solve, args=[3]).start()",
    ],
)
@pytest.mark.integration
@pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning")  # the script forks pytest
def test_a_solve_in_a_child_process_is_refused(read_script, statement):
    with pytest.raises(InputError, match="child process, at line 6"):
        read_script(CONCURRENT_SCRIPT + statement)


@pytest.mark.integration
def test_a_stop_during_a_finalizer_is_repeated_and_not_reported(read_script, monkeypatch):
    reported_errors = []
    monkeypatch.setattr(sys, "unraisablehook", lambda unraisable: reported_errors.append(unraisable.exc_type))
    statements = """
    import time
    def wait_for_solve():
        multiprocessing.Process(target=solve, args=[3]).start()
        time.sleep(60)
    class Failing:
        __del__ = lambda self: 1 / 0
    class Waiting:
        __del__ = lambda self: wait_for_solve()
    Failing()
    Waiting()
    time.sleep(60)
    """
    with pytest.raises(InputError, match="child process, at line 6"):
        read_script(CONCURRENT_SCRIPT + statements)
    assert reported_errors == [ZeroDivisionError]
