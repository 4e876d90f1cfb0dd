"""Check counts too large to enumerate against published counts and formulas, on shuffled models."""

from math import comb, factorial, prod
from random import Random

import pytest

from crosscount.problems import AllDifferent, Instance, Inverse, Or, find_problem
from crosscount.problems.arrays import variables
from crosscount.problems.nodes.sums import sum_expressions
from crosscount.solvers.runtime.context import ResourceBudget, use_budget
from crosscount.solvers.sweep import Sweep
from crosscount.solvers.sweep.layers import dynamic_program, expansion

pytestmark = pytest.mark.integration


def build_shuffled_instance(domains, constraints, auxiliary_count=0):
    random, counted_count = Random(1), len(domains) - auxiliary_count
    old_variables = random.sample(range(counted_count), counted_count) + random.sample(
        range(counted_count, len(domains)), auxiliary_count
    )
    new_indices = {variable: index for index, variable in enumerate(old_variables)}
    remapped_constraints = [constraint.remap_variables(new_indices) for constraint in constraints]
    return Instance(
        "",
        0,
        [domains[variable] for variable in old_variables],
        random.sample(remapped_constraints, len(remapped_constraints)),
        auxiliary_count,
    )


def load_catalogue_case(name, n):
    instance = find_problem(name).instance(n)
    return build_shuffled_instance(instance.domains, instance.constraints), find_problem(name).known_counts[n]


@pytest.fixture
def widths(monkeypatch):
    """Record the state count of every layer that is expanded."""
    layer_widths = []

    def record_layer_width(*arguments, **options):
        layer = expansion.expand_layer(*arguments, **options)
        layer_widths.append(sum(block.size for block in layer))
        return layer

    monkeypatch.setattr(dynamic_program, "expand_layer", record_layer_width)
    return layer_widths


@pytest.mark.parametrize(
    ("name", "n", "max_states"),
    [
        ("menage", 20, 60_000),  # of 184,756 without interchangeable values
        ("grid-colourings", 14, 300_000),  # of 800,000 along the diagonals
        ("domino-tilings", 7, 10_000),
        ("involutions", 20, 50_000),  # of 234 million without equivalent literals
        ("balanced-matrices", 5, 3000),  # of 11 million without interchangeable constraints
        ("latin-squares", 7, 50_000),
    ],
)
def test_published_counts_from_narrow_layers(widths, name, n, max_states):
    instance, expected_count = load_catalogue_case(name, n)
    assert Sweep().count(instance) == expected_count
    assert max(widths) < max_states


@pytest.mark.parametrize("cores", [1, 3])
def test_layer_above_memory_budget_is_split(widths, monkeypatch, cores):
    monkeypatch.setattr(expansion, "MIN_PARALLEL_SUCCESSORS", 1000)
    instance, expected_count = load_catalogue_case("domino-tilings", 8)
    with use_budget(ResourceBudget(cores, memory=1_500_000)):
        assert Sweep().count(instance) == expected_count
    assert 2000 < max(widths) < comb(16, 8)


@pytest.mark.parametrize(("name", "n"), [("grid-colourings", 9), ("domino-tilings", 7), ("menage", 14)])
def test_threads_that_exchange_successors_lose_no_merge(widths, monkeypatch, name, n):
    monkeypatch.setattr(expansion, "MIN_PARALLEL_SUCCESSORS", 100)
    monkeypatch.setattr(expansion, "MAX_OUTBOX_BYTES", 0)
    instance, expected_count = load_catalogue_case(name, n)
    widths_by_cores = {}
    for cores in (1, 3):
        widths.clear()
        with use_budget(ResourceBudget(cores)):
            assert Sweep().count(instance) == expected_count
        widths_by_cores[cores] = list(widths)
    assert widths_by_cores[1] == widths_by_cores[3]


def test_tree_is_eliminated_with_arbitrary_precision(widths):
    random, x = Random(0), variables(600)
    parents = [random.randrange(child) for child in range(1, len(x))]
    subtree_counts = [[1] * 9 for _ in x]
    for child, parent in reversed(list(enumerate(parents, 1))):
        subtree_counts[parent] = [
            subtree_count * sum(subtree_counts[child][: 10 - value])
            for value, subtree_count in enumerate(subtree_counts[parent])
        ]
    constraints = [x[child] + x[parent] <= 9 for child, parent in enumerate(parents, 1)]
    assert Sweep().count(build_shuffled_instance([range(9)] * len(x), constraints)) == sum(subtree_counts[0])
    assert len(widths) < len(x) / 2


def test_eliminated_branches_become_weights():
    """Each of 12 different digits bounds 40 leaves."""
    x = variables(12 * 41)
    leaves = [x[index] <= x[index % 12] for index in range(12, len(x))]
    instance = build_shuffled_instance([range(12)] * len(x), [AllDifferent(x[:12]), *leaves])
    assert Sweep().count(instance) == factorial(12) * prod(range(1, 13)) ** 40


def test_prefix_sums():
    x = variables(120)
    ballots = [sum_expressions(x) == 0, *(sum_expressions(x[:k]) >= 0 for k in range(1, len(x)))]
    assert Sweep().count(build_shuffled_instance([(-1, 1)] * len(x), ballots)) == comb(120, 60) // 61


def test_channelled_arrays():
    x = variables(32)
    assert Sweep().count(build_shuffled_instance([range(16)] * 32, [Inverse(x[:16], x[16:])])) == factorial(
        16
    )


def test_projection_with_undetermined_auxiliary_variables():
    """Count the bit strings with two adjacent ones. An auxiliary variable selects such a pair."""
    x = variables(199)
    bits, selectors = x[:100], x[100:]
    implications = [2 * selector <= bits[index] + bits[index + 1] for index, selector in enumerate(selectors)]
    count_without_pair, next_count = 1, 2
    for _ in bits:
        count_without_pair, next_count = next_count, count_without_pair + next_count
    assert (
        Sweep().count(build_shuffled_instance([(0, 1)] * 199, [Or(selectors), *implications], 99))
        == 2**100 - count_without_pair
    )


def test_wide_domains():
    x = variables(4)
    free_and_determined = Instance(
        "", 0, [range(50), range(50), range(10**9), range(10**9)], [x[0] + x[1] == x[2]]
    )
    assert Sweep().count(free_and_determined) == 2500 * 10**9
    assert "values in all" in Sweep().get_unsupported_reason(
        Instance("", 0, [range(10**9)] * 2, [x[0] < x[1]])
    )
