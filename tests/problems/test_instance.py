from dataclasses import replace
from functools import reduce
from itertools import count, product

import pytest

from crosscount.harness import solutions
from crosscount.problems import AllDifferent, Compare, InputError, Instance, Table, tabulate, variables
from crosscount.problems.catalogue import CATALOGUE

x, y, z = variables(3)
QUEENS = CATALOGUE["queens"]
MAX_BRUTE_FORCE_SIZES = {
    "latin-squares": 3,
    "grid-colourings": 3,
    "domino-tilings": 1,
    "balanced-matrices": 2,
}


@pytest.mark.parametrize("problem", CATALOGUE.values(), ids=CATALOGUE)
def test_model_checker_and_reference_counts_agree(problem):
    for n in range(MAX_BRUTE_FORCE_SIZES.get(problem.name, 5) + 1):
        instance = problem.instance(n)
        allowed = list(filter(instance.allows, product(*instance.domains)))
        assert allowed == [
            assignment for assignment in product(*instance.domains) if problem.is_solution(n, assignment)
        ]
        assert len(allowed) == problem.known_counts.get(n, 1)


@pytest.mark.integration
def test_domino_checker_accepts_only_tilings():
    dominoes = CATALOGUE["domino-tilings"]
    tilings = set(solutions(dominoes.instance(2)))
    assert len(tilings) == dominoes.known_counts[2]
    for tiling, first, second in product(tilings, range(24), range(25)):
        changed = tuple(
            is_laid ^ (index == first) ^ (index == second) for index, is_laid in enumerate(tiling)
        )
        assert dominoes.is_solution(2, changed) == (changed in tilings)


def test_problem_name_requires_the_matching_model():
    board = QUEENS.instance(4)
    assert replace(board, domains=((0,), (1, 2), (3,), (0,))).problem == "queens"
    assert replace(board, constraints=board.constraints[:2]).problem == "custom"
    assert replace(board, domains=((0, 4),) * 4).problem == "custom"
    assert replace(board, n=5).problem == "custom"


@pytest.mark.parametrize("relation", ["==", "!=", "<", "<=", ">", ">="])
def test_comparisons_mean_what_python_means(relation):
    for a, b in product(range(-2, 3), repeat=2):
        assert Compare(2 * x - 1, relation, y + x).is_satisfied((a, b)) == eval(f"2 * a - 1 {relation} b + a")


def test_tables_with_a_repeated_variable_and_tabulate():
    assert Table([x, y, x], [(1, 2, 1), (1, 3, 2)]).rows == {(1, 2)}
    for limit in (1, 8):
        table = tabulate(lambda a, b, limit=limit: a * b < limit, [x, y], [range(4)] * 2)
        assert all(
            table.is_satisfied(pair) == (pair[0] * pair[1] < limit) for pair in product(range(4), repeat=2)
        )


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Instance("", 1, [[0]], [AllDifferent([x, z])]), "unknown variable 2"),
        (lambda: Instance("", 1, [range(10**30)]), "beyond"),
        (lambda: Instance("", 1, [range(0, 10**12, 2)]), "too many values"),
        (lambda: Instance("", 1, [[0.5]]), "whole number"),
        pytest.param(
            lambda: Instance("", 1, ([0] for _ in count())),
            "too many variables",
            marks=pytest.mark.integration,
        ),
        (lambda: Instance("", 2, [[0], [1]], [x in {0, 1}]), "is_in"),
        (lambda: Instance("", 2, [[0, 2], [1]], [x | y]), "not always 0 or 1"),
        (lambda: Instance("", 2, [[9], [10**9]], [x**y == 1]), "power of over"),
        (
            lambda: Instance("", 1, [[0]], [reduce(lambda e, _: abs(e), range(5000), x) == 0]),
            "nested more than",
        ),
        (lambda: Instance("", 1, [[0]], helpers=2), "cannot be helpers"),
        (lambda: Instance("", 1, [[0]], names=[("a", (2,))]), "cover 2 variables"),
        (lambda: Table([x, y], [(1,)]), "has the row"),
        (lambda: tabulate(max, [x, y, z], [range(1000)] * 3), "too many combinations"),
        (lambda: [5, 6][x], r"Array\(items\)\[index\]"),
    ],
)
def test_a_malformed_model_names_the_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
