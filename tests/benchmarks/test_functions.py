"""The public functions, on a small input and on a large one, and on inputs that nothing was tuned for."""

from dataclasses import replace
from itertools import count, pairwise
from math import comb
from random import Random

import pytest

from crosscount import harness, reports
from crosscount.problems import (
    Compare,
    Instance,
    find_problem,
    formats,
    load_instance,
    maximize,
    read_board,
    save_instance,
    variables,
)
from crosscount.problems.provenance import Source

QUEENS = find_problem("queens")
FAULTY_PLUGIN = """
from crosscount.solvers.adapters.python_constraint import PythonConstraint

class Faulty(PythonConstraint):
    def count(self, instance):
        return super().count(instance) + any("7*" in repr(constraint) for constraint in instance.constraints)
"""


def build_chain(n, add_constraints=lambda x: []):
    """Return x0 <= x1 <= ... over 0..1, which has n + 1 solutions, with the constraints of `add_constraints`."""
    x = variables(n)
    return Instance("chain", n, [range(2)] * n, [*(a <= b for a, b in pairwise(x)), *add_constraints(x)])


@pytest.mark.parametrize("n", [8, 17])
def test_count(measure, n):
    assert measure(harness.count, n) == QUEENS.known_counts[n]


@pytest.mark.parametrize("n", [8, 17])
def test_count_unique(measure, n):
    assert measure(harness.count, n, unique=True) == QUEENS.counts_up_to_symmetry[n]


@pytest.mark.parametrize("n", [8, 13])
def test_solutions(measure, n):
    assert measure(lambda: sum(1 for _ in harness.solutions(n))) == QUEENS.known_counts[n]


@pytest.mark.parametrize("n", [8, 12])
def test_check(measure, n):
    assert measure(harness.check, n, rounds=1).verdict == "agree"


@pytest.mark.parametrize("sizes", [8, "4..11"])
def test_bench(measure, tmp_path, sizes):
    directories = (tmp_path / f"run{index}" for index in count())
    assert measure(lambda: harness.bench(sizes, output=next(directories)), rounds=1).verdict == "agree"


@pytest.mark.parametrize("seed_count", [2, 20])
def test_bench_of_an_optimum(measure, tmp_path, seed_count):
    instance = replace(build_chain(200), objective=maximize(sum(variables(200))))
    options = {"solvers": ["cpsat", "backtracking"], "seeds": seed_count, "rounds": 1}
    directories = (tmp_path / f"run{index}" for index in count())
    assert (
        measure(lambda: harness.bench(instance, output=next(directories), **options), rounds=1).verdict
        == "agree"
    )


@pytest.mark.parametrize("case_count", [20, 200])
def test_fuzz(measure, tmp_path, case_count):
    assert measure(harness.fuzz, seed=0, cases=case_count, output=tmp_path, rounds=1).verdict == "agree"


@pytest.mark.parametrize("n", [100, 1000])
def test_explain(measure, n):
    instance = build_chain(n, lambda x: [x[0] > x[-1]])
    assert len(measure(harness.explain, instance, rounds=1).conflict) == n


@pytest.mark.parametrize("n", [100, 1000])
def test_diff(measure, n):
    difference = measure(harness.diff, build_chain(n), build_chain(n, lambda x: [x[0] >= x[1]]), rounds=1)
    assert (difference.only_first, difference.only_second) == (1, 0)


@pytest.mark.parametrize("n", [30, 300])
def test_reduce(measure, tmp_path, n):
    (plugin := tmp_path / "faulty.py").write_text(FAULTY_PLUGIN)
    instance = build_chain(n, lambda x: [7 * x[5] + 7 * x[20] <= 7])
    directories = (tmp_path / f"report{index}" for index in count())
    reduction = measure(lambda: harness.reduce(instance, str(plugin), output=next(directories)), rounds=1)
    assert reduction.constraint_count == 1


@pytest.mark.parametrize("n", [30, 300])
def test_reduce_command(measure, cli, tmp_path, n):
    (plugin := tmp_path / "faulty.py").write_text(FAULTY_PLUGIN)
    save_instance(build_chain(n, lambda x: [7 * x[5] + 7 * x[20] <= 7]), model := tmp_path / "model.json")
    report = measure(cli, "reduce", model, "-s", plugin, "-o", tmp_path / "report", "--json", rounds=1)
    assert report["constraint_count"] == 1


@pytest.mark.parametrize("n", [1000, 10_000])
def test_building_an_instance(measure, n):
    assert len(measure(build_chain, n).constraints) == n - 1


def test_solvers(measure):
    assert "backtracking" in [listing.name for listing in measure(harness.solvers)]


@pytest.mark.parametrize("n", [8, 1000])
def test_read_board(measure, tmp_path, n):
    rows = ["." * column + "Q" + "." * (n - column - 1) for column in [*range(1, n, 2), *range(0, n, 2)]]
    (path := tmp_path / "board.txt").write_text("\n".join(["." * n, *rows[1:]]))
    assert measure(read_board, path).n == n


@pytest.mark.parametrize("n", [1000, 10_000])
def test_save_and_load_instance(measure, tmp_path, n):
    instance = build_chain(n)

    def copy_instance():
        save_instance(instance, tmp_path / "model.json")
        return load_instance(tmp_path / "model.json")

    assert measure(copy_instance) == instance


def test_a_restricted_board(measure, root):
    board = root / "tests/boards/diagonals-18-6.txt"
    assert measure(harness.count, board=board) == 409662


def test_a_large_board_with_few_open_rows(measure):
    placed = next(harness.solutions(100))
    board = QUEENS.instance(100).restrict_domains({row: [placed[row]] for row in range(12, 100)})
    expected = harness.count(board, "python-constraint")
    assert measure(harness.count, board) == expected


def test_a_long_chain_of_comparisons(measure):
    rising = [Compare(a, "<", b) for a, b in pairwise(variables(30))]
    chain = Instance("chain", 30, (range(35),) * 30, rising)
    assert measure(harness.count, chain) == comb(35, 30)


def test_an_equation_over_wide_domains(measure):
    model = Instance("sum", 3, (range(1000),) * 3, [Compare(sum(variables(3)), "==", 999)])
    assert measure(harness.count, model) == comb(1001, 2)


def test_check_with_many_solvers(benchmark):
    solvers = [lambda n: 92 for _ in range(30)]
    assert benchmark.pedantic(harness.check, (8, solvers), rounds=1).verdict == "agree"


def test_reading_100000_flatzinc_constraints(benchmark, tmp_path):
    random, lines = Random(0), [f"var 0..20: x{index} :: output_var;" for index in range(20_000)]
    for _ in range(50_000):
        a, b, c, d = (f"x{index}" for index in random.sample(range(20_000), 4))
        lines += [f"constraint int_lin_le([2,-1,3],[{a},{b},{c}],40);", f"constraint int_ne({a},{d});"]
    (tmp_path / "large.fzn").write_text("\n".join([*lines, "solve satisfy;"]))
    instance = benchmark.pedantic(formats.read, (Source(tmp_path / "large.fzn"),), rounds=3)
    assert len(instance.constraints) == 100_000


@pytest.mark.parametrize("size_count", [10, 100])
@pytest.mark.parametrize("format", reports.FORMATS)
def test_a_report_of_100_solvers(benchmark, tmp_path, format, size_count):
    run = harness.bench(8, "bitmask", rounds=6, output=tmp_path)
    solvers = [replace(run.solvers[0], name=f"solver {index}") for index in range(100)]
    results = [
        replace(run.results[0], solver=solver.name, n=n, case=f"N={n}")
        for n in range(size_count)
        for solver in solvers
    ]
    large = replace(run, solvers=solvers, results=results, instances={result.case: "" for result in results})
    assert "solver 0" in benchmark.pedantic(reports.render, (large, format), rounds=1)
