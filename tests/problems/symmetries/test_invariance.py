"""Test that the structural proof of a symmetry is sound, and that it settles the common cases."""

from itertools import combinations
from random import Random

import pytest

from crosscount.harness.solution_validation.oracle import enumerate_by_brute_force
from crosscount.problems import (
    Abs,
    AllDifferent,
    Cardinality,
    Cumulative,
    DistinctValues,
    Element,
    Instance,
    LexLess,
    Max,
    Occurrences,
    Packing,
    Table,
    variables,
)
from crosscount.problems.catalogue import CATALOGUE
from crosscount.problems.symmetries import nogoods
from crosscount.problems.symmetries.group import build_group, list_declared_symmetries, list_generators
from crosscount.problems.symmetries.invariance import InvarianceProver
from crosscount.problems.symmetries.permutations import map_solution

X = variables(3)
TEMPLATES = [
    lambda a, b, c, k: a == b,
    lambda a, b, c, k: a != b,
    lambda a, b, c, k: a <= b + k,
    lambda a, b, c, k: a != k,
    lambda a, b, c, k: a + b + c == 2 + k,
    lambda a, b, c, k: (a == k) | (b == c),
    lambda a, b, c, k: (a == k) + (b == k) <= 1,
    lambda a, b, c, k: Abs(a - b) != k,
    lambda a, b, c, k: a * b != c,
    lambda a, b, c, k: a // b - a // b == 0,
    lambda a, b, c, k: Max([a, b]) >= k,
    lambda a, b, c, k: AllDifferent([a, b, c]),
    lambda a, b, c, k: AllDifferent([a, b, c], [k]),
    lambda a, b, c, k: AllDifferent([a - b, b - c]),
    lambda a, b, c, k: DistinctValues([a, b, c]) == k + 1,
    lambda a, b, c, k: Occurrences([a, b, c], k) <= 1,
    lambda a, b, c, k: Cardinality([a, b, c], [k], [1]),
    lambda a, b, c, k: Cumulative([a, b, c], [1, 1, k], [1, 1, 1], 2),
    lambda a, b, c, k: Packing([a, b, c], [1, 1, 1], [0, 0, 0], [1, 1, 1], [1, 1, k > 0]),
    lambda a, b, c, k: Element([a, b], c) == k,
    lambda a, b, c, k: LexLess([a, b], [b, c]),
    lambda a, b, c, k: Table([a, b], [(k, 0), (0, k)], allowed=False),
]


def is_proved(instance, symmetries):
    prover = InvarianceProver(instance.domains, instance.constraints)
    return all(map(prover.is_invariant, list_generators(build_group(symmetries, instance))))


@pytest.mark.parametrize("max_cost", [0, nogoods.MAX_TOTAL_COST], ids=["normal forms", "nogoods"])
def test_only_symmetries_are_proved(monkeypatch, max_cost):
    monkeypatch.setattr(nogoods, "MAX_TOTAL_COST", max_cost)
    random, proof_count = Random(0), 0
    for _ in range(400):
        constraints = [
            random.choice(TEMPLATES)(*random.sample(X, 3), random.randrange(3))
            for _ in range(random.randint(1, 3))
        ]
        domains = [random.choice([[0, 1, 2]] * 6 + [[1], [0, 2]]) for _ in X]
        instance = Instance("custom", 0, domains, constraints)
        solutions = enumerate_by_brute_force(instance)
        prover = InvarianceProver(instance.domains, constraints)
        group = build_group(
            random.sample(["positions(x)", "values(x)", "square(x)", "cycle(x)"], 2), instance
        )
        for generator in (
            item for factor in group for item in (*factor.generators, *factor.minimal_generators)
        ):
            if prover.is_invariant(generator):
                proof_count += 1
                assert all(map_solution(generator, solution) in solutions for solution in solutions), instance
    assert proof_count > 200


@pytest.mark.parametrize("problem", CATALOGUE.values(), ids=CATALOGUE)
def test_the_symmetries_of_the_catalogue_need_no_solver(problem):
    instance = problem.instance(7)
    assert is_proved(instance, list_declared_symmetries(problem, instance))


def test_normal_forms_settle_large_constraints():
    x = variables(20)
    colouring = [*(a != b for a, b in combinations(x[:4], 2)), AllDifferent(x[4:10]), DistinctValues(x) <= 7]
    counts = [Cardinality(x, range(10), [2] * 10)]
    assert is_proved(Instance("custom", 0, [range(10)] * 20, colouring + counts), "values(x)")
    assert is_proved(Instance("custom", 0, [range(10)] * 20, [*counts, sum(x) <= 99]), "positions(x)")
    aliased = [x[0] == x[19], sum(x[:19]) == 5]
    assert is_proved(Instance("custom", 0, [range(10)] * 20, aliased), "reversal(x)")


def test_a_box_moves_with_its_presence():
    def build_instance(present):
        return Instance("custom", 0, [range(20)] * 3, [Packing(X, [2] * 3, [0] * 3, [1] * 3, present)])

    assert is_proved(build_instance([1, 1, 1]), "positions(x)")
    assert not is_proved(build_instance([1, 1, 0]), "positions(x)")
