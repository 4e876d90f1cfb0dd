"""Time the non-enumerating solvers on large catalogue instances, which take them up to a few seconds."""

from functools import partial

import pytest

from crosscount import harness
from crosscount.problems import find_problem
from crosscount.solvers.specs import parse_solver_spec

SIZES = {
    "menage": {"sweep": 24, "backtracking": 16, "cdcl": 11},
    "domino-tilings": {"sweep": 10, "backtracking": 6, "cdcl": 5},
    "grid-colourings": {"sweep": 14, "backtracking": 8, "cdcl": 8},
    "involutions": {"sweep": 24, "backtracking": 16, "cdcl": 11},
    "balanced-matrices": {"sweep": 7, "backtracking": 3, "cdcl": 3},
    "latin-squares": {"sweep": 7, "backtracking": 5, "cdcl": 5},
}


@pytest.mark.parametrize("name", ["sweep", "backtracking", "cdcl"])
@pytest.mark.parametrize("problem", SIZES)
def test_large_counts(benchmark, measure, tmp_path, problem, name):
    solver, n = parse_solver_spec(name).load(tmp_path), SIZES[problem][name]
    solver.warm_up()
    benchmark.group = problem
    assert (
        measure(solver.count, find_problem(problem).instance(n), rounds=2)
        == find_problem(problem).known_counts[n]
    )


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(("problem", "n"), [("menage", 30), ("grid-colourings", 19), ("domino-tilings", 11)])
def test_sweep_on_one_and_two_cores(benchmark, problem, n, jobs):
    count_with_sweep = partial(harness.count, n, "sweep", problem=problem)
    expected = count_with_sweep(jobs=3 - jobs)
    benchmark.group = f"sweep on {problem} {n}"
    assert benchmark.pedantic(count_with_sweep, kwargs={"jobs": jobs}, rounds=1) == expected
