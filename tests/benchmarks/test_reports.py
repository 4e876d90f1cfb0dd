"""Reports and `compare`, on stored optimisation benchmarks of the usual size and of ten times that."""

from contextlib import closing
from itertools import product
from random import Random

import pytest

from crosscount import harness, reports
from crosscount.harness.benchmarking.store import Store
from crosscount.harness.questions import Question
from crosscount.harness.results import Result, SolverInfo, Status

SOLVER_NAMES = [f"native:linearization_level={level}" for level in range(4)]
TIMEOUT = 60
# The number of cases, solvers, seeds and incumbents.
SHAPES = {"usual": (20, 4, 5, 50), "large": (200, 4, 5, 50), "many-cases": (2000, 2, 3, 3)}
MAX_PAGE_BYTES = 5_000_000


def create_result(random, solver, case, seed, incumbent_count):
    times = sorted(random.uniform(0, TIMEOUT) for _ in range(incumbent_count))
    values = sorted(random.sample(range(1000, 2000), incumbent_count), reverse=True)
    fields = {"question": Question.OPTIMUM, "is_maximised": False, "best": values[-1], "seed": seed}
    incumbents = tuple(zip(times, values, strict=True))
    return Result(solver, "model.py", None, Status.TIMEOUT, case=case, incumbents=incumbents, **fields)


@pytest.fixture(scope="module", params=SHAPES.values(), ids=list(SHAPES))
def run_directory(request, tmp_path_factory):
    directory, random = tmp_path_factory.mktemp("run"), Random(0)
    case_count, solver_count, seed_count, incumbent_count = request.param
    solver_names = SOLVER_NAMES[:solver_count]
    cases = [f"data/{index}.txt" for index in range(case_count)]
    options = {"problem": "model.py", "cases": cases, "jobs": 1, "timeout": TIMEOUT, "memory": None}
    options["sizes"] = [None] * len(cases)
    with closing(Store(directory, {"option": options, "environment": {}})) as store:
        store.save_solvers((SolverInfo(name), None, False) for name in solver_names)
        for case in cases:
            runs = product(solver_names, range(1, seed_count + 1))
            store.save_case(
                case, case, [create_result(random, name, case, seed, incumbent_count) for name, seed in runs]
            )
        store.mark_complete()
    return directory


def test_writing_the_reports(benchmark, run_directory):
    assert len(benchmark.pedantic(reports.write_reports, (run_directory,), rounds=1)) == 3
    assert (run_directory / "report.html").stat().st_size < MAX_PAGE_BYTES


def test_compare(benchmark, run_directory):
    assert benchmark.pedantic(harness.compare, (run_directory, run_directory), rounds=1).verdict == "agree"


def test_loading_a_run(measure, run_directory):
    assert measure(harness.load_run, run_directory, rounds=2).is_complete


def test_report_command(measure, cli, run_directory):
    assert measure(cli, "report", run_directory, "--format", "html", rounds=1).stdout


def test_compare_command(measure, cli, run_directory):
    assert measure(cli, "compare", run_directory, run_directory, rounds=1).stdout
