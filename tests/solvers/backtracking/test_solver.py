from itertools import pairwise, product
from math import comb
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import AllDifferent, Compare, Instance, Table, variables
from crosscount.problems.catalogue import CATALOGUE
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.backtracking.forward_checking import encoding
from crosscount.solvers.backtracking.strategy import resumable_search

pytestmark = pytest.mark.integration

QUEENS = CATALOGUE["queens"]


@pytest.mark.parametrize("mask_words", [encoding.MAX_MASK_WORDS, 0])
def test_domains_of_several_words_with_and_without_masks(monkeypatch, mask_words):
    monkeypatch.setattr(encoding, "MAX_MASK_WORDS", mask_words)
    x, y, z = variables(3)
    for seed in range(6):
        random = Random(seed)
        domains = [random.sample(range(-90, 90), size) for size in (70, 130, 3)]
        rows = [[random.choice(domain) for domain in domains] for _ in range(3000)]
        constraints = [
            Table([x, y, z], rows, allowed=seed % 2 == 0),
            Compare(2 * x - y, "<=", z + seed),
            AllDifferent([x, y + 1, 3 * z] if seed % 3 else [x - y, 2 * z, y]),
        ]
        instance = Instance("", 3, domains, constraints)
        expected = sorted(filter(instance.allows, product(*domains)))
        assert sorted(Backtracking().solutions(instance)) == expected
        assert Backtracking().count(instance) == len(expected) > 0


def test_equations_remove_whole_words_from_wide_domains():
    x, y, z = variables(3)
    for seed in range(20):
        random = Random(seed)
        domains = [random.sample(range(-200, 200), random.choice([64, 128, 150, 400])) for _ in range(3)]
        a, b, total = (
            random.choice([-3, -1, 1, 2]),
            random.choice([-2, -1, 1, 5]),
            random.randrange(-300, 300),
        )
        last = set(domains[2])
        expected = sum(total - a * p - b * q in last for p, q in product(*domains[:2]))
        assert (
            Backtracking().count(Instance("", 3, domains, [Compare(a * x + b * y + z, "==", total)]))
            == expected
        )


def test_the_general_search_in_parts_on_random_models(enumerate_by_brute_force, monkeypatch):
    """Lower the thresholds, so that every model is tabulated, sampled and partitioned."""
    overrides = {
        "strategy.resumable_search.COST_PER_CALL": 100,
        "strategy.selection.SHORT_SEARCH_COST": 1,
        "connected_model.MIN_ASSIGNMENTS_TO_TABULATE": 1,
    }
    for name, value in overrides.items():
        monkeypatch.setattr(f"crosscount.solvers.backtracking.{name}", value)
    solver, partitioned_count = Backtracking(), 0
    for seed in range(120):
        model = generate_model(Random(seed))
        expected = len(enumerate_by_brute_force(model))
        parts = solver.parts(model)
        partitioned_count += len(parts) > 1
        # A worker on a cluster counts parts that it never listed.
        for counter in (solver, Backtracking()):
            assert sum(counter.count_part(model, part) for part in parts) == expected, seed
    assert partitioned_count > 60


def test_parts_follow_the_propagation():
    columns = [*range(1, 126, 2), *range(0, 126, 2)]
    board = QUEENS.instance(126).restrict_domains({row: [columns[row]] for row in range(126) if row % 25})
    assert 0 < len(Backtracking().parts(board)) <= Backtracking().count(board) < 10


def test_wide_domains_are_partitioned_into_intervals():
    x, y, z = variables(3)
    model = Instance("", 3, [range(0, 900, 3), range(200), range(200)], [Compare(x + y, "==", 2 * z)])
    expected = sum((a + b) % 2 == 0 and a + b < 400 for a, b in product(*model.domains[:2]))
    solver = Backtracking()
    assert sum(solver.count_part(model, part) for part in solver.parts(model)) == expected


def test_models_that_are_intractable_for_naive_search():
    x = variables(80)
    chain = Instance("", 80, [range(82)] * 80, [Compare(a, "<", b) for a, b in pairwise(x)])
    assert Backtracking().count(chain) == comb(82, 80)
    disjoint_pairs = Instance(
        "", 80, [range(3)] * 80, [Compare(x[index], "<", x[index + 40]) for index in range(40)]
    )
    assert Backtracking().count(disjoint_pairs) == 3**40
    assert QUEENS.instance(128).allows(next(Backtracking().solutions(QUEENS.instance(128))))


@pytest.mark.parametrize("n", [5, 6, 7])
def test_restarts_neither_repeat_nor_lose_a_solution(monkeypatch, n):
    monkeypatch.setattr(resumable_search, "COST_PER_CALL", 500)
    langford = CATALOGUE["langford"]
    solutions = list(Backtracking().solutions(langford.instance(n)))
    assert len(solutions) == len(set(solutions)) == langford.known_counts[n]
