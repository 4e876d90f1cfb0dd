"""The caching search of `backtracking`, against brute force, enumeration and known counts."""

import pickle
import threading
from functools import partial
from itertools import combinations, pairwise, product
from math import comb, factorial
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import AllDifferent, Compare, Instance, Or, Table, variables
from crosscount.problems.catalogue import CATALOGUE
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.backtracking.component_caching.cache import Cache
from crosscount.solvers.backtracking.component_caching.constraint_graph import ConstraintGraph
from crosscount.solvers.backtracking.component_caching.order_cost import Hypergraph
from crosscount.solvers.backtracking.component_caching.ordering import select_branching_order
from crosscount.solvers.backtracking.component_caching.search import CachingSearch
from crosscount.solvers.backtracking.forward_checking import encoding
from crosscount.solvers.backtracking.presolve.aliases import UnsatisfiableError
from crosscount.solvers.backtracking.strategy import portfolio
from crosscount.solvers.backtracking.strategy.candidates import SearchCandidates
from crosscount.solvers.backtracking.strategy.probing import compute_root_domain_sizes
from crosscount.solvers.runtime.context import Cancelled, ResourceBudget, supervise, use_budget

pytestmark = pytest.mark.integration

TINY_CACHE_BYTES, LARGE_CACHE_BYTES = 512, 1 << 20
CACHE_MODULE = Cache.__module__


def build_instance(domains, constraints, helpers=0):
    return Instance("", 0, domains, list(constraints(variables(len(domains)))), helpers)


def shuffle_instance(model):
    random, size = Random(0), len(model.domains)
    old_indices = random.sample(range(model.counted), model.counted) + list(range(model.counted, size))
    new_indices = {variable: index for index, variable in enumerate(old_indices)}
    constraints = [
        constraint.remap_variables(new_indices)
        for constraint in random.sample(model.constraints, len(model.constraints))
    ]
    return Instance("", 0, [model.domains[variable] for variable in old_indices], constraints, model.helpers)


def count_with_each_search(model, random):
    """Count by enumeration, and by caching in the selected and a random order, with and without evictions."""
    try:
        root = SearchCandidates(Backtracking().lower_model(model).instance).forward_checking
    except UnsatisfiableError:
        return {0}
    enumerating_search, constraint_model = root.start_search(), root.model
    while not enumerating_search.is_finished:
        enumerating_search.advance()
    counts = {enumerating_search.solution_count}
    random_order = sorted(
        range(root.variable_count),
        key=lambda variable: (variable >= constraint_model.counted, random.random()),
    )
    for order, size in product(
        [select_branching_order(Hypergraph(constraint_model, compute_root_domain_sizes(root))), random_order],
        [TINY_CACHE_BYTES, LARGE_CACHE_BYTES],
    ):
        caching_search, cache = CachingSearch(root, ConstraintGraph.build(root, order)), Cache.build(size)
        while not caching_search.is_finished:
            caching_search.advance(cache, 20_000)
        counts.add(caching_search.solution_count)
    return counts


def generate_sparse_model(random, size):
    """Generate constraints on nearby variables, so that components form and repeat."""
    domains = [random.sample(range(-2, 4), random.choice([2, 2, 3, 3, 4])) for _ in range(size)]
    domains[random.randrange(size)] = range(-3, random.choice([1, 1, 1, 40, 70]))
    x = variables(size)

    def generate_constraint():
        start = random.randrange(size - 3)
        scope = random.sample(range(start, min(start + 6, size)), random.randint(2, 4))

        def generate_expression(terms):
            return sum(random.choice([-2, -1, 1, 1]) * x[variable] for variable in terms) + random.randint(
                -2, 1
            )

        match random.randrange(6):
            case 0 | 1:
                return Compare(
                    generate_expression(scope), random.choice(["<=", "<=", "<=", "!=", "!=", "=="])
                )
            case 2:
                return AllDifferent(x[variable] + random.randint(0, 1) for variable in scope)
            case 3:
                return AllDifferent(
                    generate_expression(random.sample(scope, random.randint(0, 2))) for _ in range(3)
                )
        allowed = random.random() < 0.5
        rows = product(*(domains[variable][:5] for variable in scope))
        return Table(scope, [row for row in rows if random.random() < (0.85 if allowed else 0.15)], allowed)

    constraints = [generate_constraint() for _ in range(random.randint(size // 3, size))]
    return Instance("", 0, domains, constraints, random.choice([0, random.randrange(size + 1)]))


@pytest.fixture(params=["masks", "no masks"])
def with_and_without_masks(request, monkeypatch):
    if request.param == "no masks":
        monkeypatch.setattr(encoding, "MAX_MASK_WORDS", 0)


@pytest.mark.usefixtures("with_and_without_masks")
def test_every_kind_of_node_against_brute_force(enumerate_by_brute_force):
    for seed, kind in enumerate([None] * 100 + BOOLEAN_KINDS + INTEGER_KINDS):
        model = generate_model(random := Random(seed), kind)
        assert count_with_each_search(model, random) == {len(enumerate_by_brute_force(model))}, seed


@pytest.mark.usefixtures("with_and_without_masks")
def test_sparse_models_against_enumeration():
    results = [
        count_with_each_search(generate_sparse_model(random := Random(seed), 12), random)
        for seed in range(400)
    ]
    assert [seed for seed, counts in enumerate(results) if len(counts) > 1] == []
    assert sum(max(counts) > 100 for counts in results) > 100


@pytest.mark.usefixtures("with_and_without_masks")
def test_fixed_auxiliary_variables_preserve_the_count():
    """With this many variables, forward checking assigns the fixed ones in one batch."""
    for seed in range(60):
        model, x = generate_sparse_model(random := Random(seed), 7), variables(57)
        originals = random.choices(range(7), k=50)
        domains = [*model.domains, *(model.domains[variable] for variable in originals)]
        copies = [copy == x[variable] for copy, variable in zip(x[7:], originals, strict=True)]
        padded, solver = (
            Instance("", 0, domains, [*model.constraints, *copies], model.helpers + 50),
            Backtracking(),
        )
        results = list(solver.solutions(padded))
        assert all(map(padded.allows, results[:20])), seed
        in_parts = sum(solver.count_part(padded, part) for part in solver.parts(padded))
        assert (
            len({solution[: model.counted] for solution in results})
            == len(results)
            == in_parts
            == solver.count(model)
        ), seed


def list_grid_edges(n):
    return [(a, a + 1) for a in range(n * n) if (a + 1) % n] + [(a, a + n) for a in range(n * n - n)]


def list_matrix_lines(n, x):
    return [line for index in range(n) for line in (x[index * n : index * n + n], x[index::n])]


def build_clause(n):
    return build_instance([range(2)] * n, lambda x: [Or(x)])


def build_menage(n):
    forbidden_offsets = list(product(range(n), (0, 1)))
    return build_instance(
        [range(n)] * n, lambda x: [AllDifferent(x), *(x[i] != (i + d) % n for i, d in forbidden_offsets)]
    )


def build_colouring(size, edges):
    return build_instance([range(3)] * size, lambda x: (x[a] != x[b] for a, b in edges))


def build_domino_tiling(n):
    covering = [
        [index for index, edge in enumerate(list_grid_edges(n)) if cell in edge] for cell in range(n * n)
    ]
    return build_instance(
        [range(2)] * len(list_grid_edges(n)),
        lambda x: (sum(x[index] for index in edge_indices) == 1 for edge_indices in covering),
    )


def build_matrix_model(n):
    return build_instance([range(2)] * n * n, lambda x: (sum(line) == 2 for line in list_matrix_lines(n, x)))


def build_involutions(n):
    pairs = list(combinations(range(n), 2))
    return build_instance(
        [range(n)] * n, lambda x: [AllDifferent(x), *((x[i] == j) == (x[j] == i) for i, j in pairs)]
    )


def build_nondecreasing_sequence(n):
    return build_instance([range(20)] * n, lambda x: (a <= b for a, b in pairwise(x)))


def build_auxiliary_chain(n):
    """Build a chain with an auxiliary variable between each two neighbours. Most are not determined."""
    return build_instance(
        [range(3)] * (2 * n - 1),
        lambda x: (x[n + index] != x[index + side] for index in range(n - 1) for side in (0, 1)),
        helpers=n - 1,
    )


BEYOND_ENUMERATION = {
    "switches": (partial(build_clause, 40), 2**40 - 1),
    "many switches": (partial(build_clause, 1400), 2**1400 - 1),
    "menage": (partial(build_menage, 14), 10927434464),
    "grid": (partial(build_colouring, 81, list_grid_edges(9)), 93574975249028022),
    "tree": (
        partial(build_colouring, 1000, [(index, Random(index).randrange(index)) for index in range(1, 1000)]),
        3 * 2**999,
    ),
    "dominoes": (partial(build_domino_tiling, 12), 53060477521960000),
    "matrices": (partial(build_matrix_model, 8), 187530840),
    "involutions": (partial(build_involutions, 16), 46206736),
    "rising": (partial(build_nondecreasing_sequence, 100), comb(119, 100)),
    "helpers": (partial(build_auxiliary_chain, 300), 3**300),
}


@pytest.mark.parametrize("name", BEYOND_ENUMERATION)
def test_shuffled_models_beyond_enumeration_are_not_partitioned(name):
    build_model, expected = BEYOND_ENUMERATION[name]
    model, solver = shuffle_instance(build_model()), Backtracking()
    assert solver.parts(model) == [[]]
    assert solver.count_part(model, []) == Backtracking().count(model) == expected
    assert solver.parts(model) == [[]]


def test_shuffled_matrix_is_ordered_by_lines():
    model = shuffle_instance(build_matrix_model(10))
    order = select_branching_order(Hypergraph(SearchCandidates(model).forward_checking.model, [2] * 100))
    scopes = [set(constraint.scope) for constraint in model.constraints]
    assert all(set(order[index : index + 10]) in scopes for index in range(0, 70, 10))


def test_long_chain_is_bisected():
    model = build_colouring(1000, list(pairwise(range(1000))))
    first = sorted(
        [
            0,
            *select_branching_order(Hypergraph(SearchCandidates(model).forward_checking.model, [3] * 1000))[
                :8
            ],
            999,
        ]
    )
    assert max(right - left for left, right in pairwise(first)) < 500


def test_search_without_cache_hits_is_partitioned():
    assert len(Backtracking().parts(CATALOGUE["costas"].instance(14))) > 40


def test_short_count_does_not_start_the_caching_search(monkeypatch):
    monkeypatch.setattr(portfolio, "CachingSearch", None)
    model, solver = CATALOGUE["costas"].instance(10), Backtracking()
    assert solver.count(model) == sum(solver.count_part(model, part) for part in solver.parts(model)) == 2160


def test_used_solver_is_picklable():
    solver = Backtracking()
    solver.parts(build_clause(40))
    assert pickle.loads(pickle.dumps(solver)).count_part(build_clause(40), []) == 2**40 - 1


def test_threads_share_the_cache_between_parts():
    model, solver, counts = build_menage(15), Backtracking(), []

    def count(value):
        counts.append(solver.count_part(model, [[0, value, value + 1]]))

    threads = [threading.Thread(target=count, args=[value]) for value in range(15)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sum(counts) == 164806435783


def test_cache_grows_only_within_the_memory_budget(monkeypatch):
    sizes, original_build = [], Cache.build
    monkeypatch.setattr(CACHE_MODULE + ".INITIAL_CACHE_BYTES", 40_000)
    monkeypatch.setattr(CACHE_MODULE + "._cache_sizes", {})
    monkeypatch.setattr(Cache, "build", lambda size: sizes.append(size) or original_build(size))
    with use_budget(ResourceBudget(memory=300_000)):
        assert Backtracking().count(
            build_instance([range(13)] * 13, lambda x: [AllDifferent(x)])
        ) == factorial(13)
    assert sizes[0] < max(sizes) < 300_000


class CountdownEvent(threading.Event):
    def __init__(self, checks):
        super().__init__()
        self.checks = checks

    def is_set(self):
        self.checks -= 1
        return self.checks < 0


def test_count_resumes_after_cancellation_at_any_point():
    model, solver = shuffle_instance(build_colouring(81, list_grid_edges(9))), Backtracking()
    for checks in (int(1.5**power) for power in range(40)):
        try:
            with supervise(print, CountdownEvent(checks)):
                results = [solver.count_part(model, part) for part in solver.parts(model)]
            break
        except Cancelled:
            pass
    assert (results, checks > 100) == ([93574975249028022], True)
