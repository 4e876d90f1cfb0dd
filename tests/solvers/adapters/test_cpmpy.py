"""`cpmpy:solver=NAME`, on the real back ends. Those outside the test extra run if they are installed."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from crosscount.problems import (
    AllDifferent,
    Cumulative,
    InputError,
    Instance,
    NoOverlap,
    Regular,
    Table,
    maximize,
    variables,
)
from crosscount.problems.catalogue import CATALOGUE
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers import Unavailable
from crosscount.solvers.adapters.cpmpy.encodings import ENCODINGS
from crosscount.solvers.optimisation import find_one_solution
from crosscount.solvers.registry import CPMPY_BACKEND_MODULES
from crosscount.solvers.runtime.context import BoundFound, SolverContext, use_context
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration

x, y, z = variables(3)
KNAPSACK = Instance(
    "", 3, [range(10)] * 3, [7 * x + 11 * y + 13 * z <= 90], objective=maximize(8 * x + 13 * y + 15 * z)
)
QUEENS_SCRIPT = """
import cpmpy as cp
x = cp.intvar(0, 8, shape=9, name="x")
model = cp.Model([cp.AllDifferent([x[row] + slope * row for row in range(9)]) for slope in (-1, 0, 1)])
model.solve(solver="{backend}")
"""


def load_backend(backend, options=""):
    if backend not in ("ortools", "pumpkin", "z3"):
        pytest.importorskip(CPMPY_BACKEND_MODULES[backend])
    return parse_solver_spec(f"cpmpy:solver={backend}{options}").load()


def list_solutions(instance):
    return list(filter(instance.allows, product(*instance.domains)))


@pytest.mark.parametrize("backend", ["pumpkin", "z3", "highs"])
def test_an_optimisation_reports_incumbents_and_ends_at_the_optimum(backend):
    solver, evaluate = load_backend(backend), KNAPSACK.objective.expression.compute_value
    incumbents = list(solver.optimise(KNAPSACK))
    assert all(map(KNAPSACK.allows, incumbents))
    assert evaluate(incumbents[0]) < evaluate(incumbents[-1]) == max(map(evaluate, list_solutions(KNAPSACK)))
    assert solver.family == backend


def test_a_bound_is_in_the_units_of_the_integer_expression():
    events = []
    with use_context(SolverContext(events.append)):
        solution = list(load_backend("ortools").optimise(KNAPSACK))[-1]
    assert events[-1] == BoundFound(KNAPSACK.objective.expression.compute_value(solution), is_scaled=False)


@pytest.mark.parametrize("backend", ["pumpkin", "z3"])
@pytest.mark.parametrize("name", ["cpmpy", "native"])
def test_the_seed_changes_the_search_reproducibly(name, backend, write):
    instance = CATALOGUE["queens"].instance(9)
    if name == "native":
        instance = read(Source(Path(write("script.py", QUEENS_SCRIPT.format(backend=backend)))))
    solver = parse_solver_spec(f"{name}:solver={backend}").resolve_backend(instance).load(Path())
    solutions = []
    for seed in (1, 2, 3, 1):
        with use_context(SolverContext(seed=seed)):
            solutions += find_one_solution(solver, instance)
    assert solver.is_seeded
    assert len(set(solutions)) > 1
    assert solutions[0] == solutions[3]


@pytest.mark.parametrize(
    ("backend", "constraint"),
    [
        ("pumpkin", Cumulative([x, y], [1, 2], [0, 0], 1)),
        ("pumpkin", Cumulative([x, y], [z, 2], [1, 1], 1)),
        ("ortools", NoOverlap([x, y], [z, 2])),
        ("ortools", Regular([x, y], [(0, 1, 0), (0, 2, 1)], 0, [1, 5])),
    ],
)
def test_a_global_that_the_back_end_mishandles_is_decomposed(backend, constraint):
    instance, solver = Instance("", 3, [range(3)] * 3, [constraint]), load_backend(backend)
    assert f"cp.{type(constraint).__name__}" not in solver.format_script(instance)
    assert sorted(solver.solutions(instance)) == list_solutions(instance)


@pytest.mark.parametrize("backend", ["pumpkin", "ortools", "highs"])
def test_a_count_is_projected_on_the_counted_variables(backend):
    assert load_backend(backend).count(Instance("", 3, [range(4)] * 3, [x < y + z - 4], helpers=2)) == 2


def test_a_wide_range_is_kept_out_of_tables_and_all_different(monkeypatch):
    monkeypatch.setitem(ENCODINGS, "z3", ENCODINGS["exact"])
    rows = [(0, 10**8), (1, 0), (10**8, 1)]
    constraints = [AllDifferent([x, y, z]), Table([x, y], rows), Table([y, z], rows[:1], False), 5 - x <= 4]
    instance, solver = Instance("", 3, [(0, 1, 3, 10**8)] * 3, constraints), load_backend("z3")
    assert "Table" not in solver.format_script(instance)
    assert "AllDifferent" not in solver.format_script(instance)
    assert sorted(solver.solutions(instance)) == list_solutions(instance)


def test_the_script_has_the_engines_own_global_and_needs_no_crosscount():
    instance = Instance("", 3, [range(4)] * 3, [Cumulative([x, y, z], [2, 2, 1], [1, 1, 2], 2)])
    script = load_backend("pumpkin").format_script(instance)
    assert "cp.Cumulative" in script
    assert "crosscount" not in script
    command = [sys.executable, "-c", f"{script}print(model.solveAll(solver='pumpkin'))"]
    assert int(subprocess.check_output(command)) == len(list_solutions(instance))


@pytest.mark.parametrize(
    ("options", "message"),
    [("pumpkin,depth=3", "pumpkin rejects .*depth"), ("nonesuch", "choose from ortools")],
)
def test_an_unknown_option_or_back_end_is_an_input_error(options, message):
    with pytest.raises(InputError, match=message):
        parse_solver_spec(f"cpmpy:solver={options}").load()


def test_an_environment_without_cpmpy_gets_its_install_command():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "empty"], check=True)
    with pytest.raises(Unavailable, match=r"run empty/bin/python -m pip install 'cpmpy'"):
        load_backend("pumpkin", ",python=empty")
