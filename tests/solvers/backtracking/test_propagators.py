"""Each propagator of `backtracking`, in each search, against brute force."""

from functools import partial
from itertools import product
from random import Random

import numpy as np
import pytest

from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import (
    AllDifferent,
    And,
    Circuit,
    Compare,
    Cumulative,
    Element,
    Instance,
    Inverse,
    LexLess,
    Max,
    Min,
    Or,
    Regular,
    Table,
    variables,
)
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.backtracking.component_caching.cache import Cache
from crosscount.solvers.backtracking.component_caching.constraint_graph import ConstraintGraph
from crosscount.solvers.backtracking.component_caching.search import CachingSearch
from crosscount.solvers.backtracking.connected_model import ConnectedModel
from crosscount.solvers.backtracking.engine.layout import Layout
from crosscount.solvers.backtracking.presolve.aliases import UnsatisfiableError
from crosscount.solvers.backtracking.presolve.tabulation import tabulate_constraints
from crosscount.solvers.backtracking.strategy.candidates import SearchCandidates

pytestmark = pytest.mark.integration

x = variables(5)


def generate_small_domain(random):
    return random.sample(range(-3, 5), random.randint(1, 5))


def generate_boolean_domain(random):
    return range(2)


def generate_wide_domain(random):
    """Return a domain that spans one whole word or several words, or is too sparse or too wide for a bitset."""
    match random.randrange(5):
        case 0:
            return [-30, 33, *generate_small_domain(random)]
        case 1:
            return range(random.randint(-70, 0), random.randint(3, 70), random.choice([1, 3, 6]))
        case 2:
            return [-500, 1000, *generate_small_domain(random)]
        case 3:
            return [-(10**5), *generate_small_domain(random)]
    return generate_small_domain(random)


def generate_term(random, variable=None):
    """Return a view of `variable` or, occasionally, a constant, a literal or a repeated variable."""
    operand = random.choice(x[:3]) if variable is None or random.random() < 0.15 else variable
    return random.choice(
        [
            operand,
            operand,
            operand,
            operand + 1,
            operand - 2,
            -operand,
            2 * operand,
            0 * operand + 1,
            operand == 1,
        ]
    )


def generate_terms(random, length=3):
    return [generate_term(random, variable) for variable in x[:length]]


def generate_linear_sum(random, length=3):
    return sum(
        random.choice([-3, -1, 1, 1, 2]) * operand for operand in generate_terms(random, length)
    ) + random.randint(-4, 4)


def generate_literal(random):
    operand, value = random.choice(x[:4]), random.randint(-1, 2)
    return random.choice(
        [operand == value, operand != value, operand <= value, operand.is_in([value, 3, 33])]
    )


def generate_table(random, width, density, allowed, domains):
    rows = [row for row in product(*domains[:width]) if random.random() < density]
    return Table(x[:width], rows, allowed)


def generate_regular(random):
    """Return a random automaton. Some have too many states or moves for one word, and are lowered to tables."""
    states = random.choice([2, 4, 64, 70])
    arcs = [
        (state, value, (state + random.choice([value, -1])) % states)
        for state in range(states)
        for value in range(-1, 4)
    ]
    return Regular(
        generate_terms(random, 4), arcs, random.randrange(states), random.sample(range(states), states // 2)
    )


def generate_cumulative(random):
    durations, demands = ([random.choice([1, 2, 3, x[3], x[4]]) for _ in range(3)] for _ in range(2))
    return Cumulative(generate_terms(random), durations, demands, random.choice([2, 3, 4, x[4] + 2]))


def generate_index_domain(random):
    return random.sample(range(-1, 5), random.randint(3, 5))


def generate_definition(function, random, *arguments):
    return function(*arguments) == random.choice([x[3], x[3] + 1, -x[3], x[0]])


# By name: the domain generators, the propagators that must be used, and a constraint generator.
MIXED_DOMAINS = [generate_small_domain, generate_wide_domain, generate_wide_domain, generate_small_domain]
PROPAGATOR_CASES = {
    "inequality": (
        MIXED_DOMAINS,
        ["propagate_linear_le"],
        lambda random, _: generate_linear_sum(random, 4) <= 0,
    ),
    "equation": (
        MIXED_DOMAINS,
        ["propagate_linear_le"],
        lambda random, _: generate_linear_sum(random, random.randint(2, 4)) == 0,
    ),
    "unequal": (
        MIXED_DOMAINS,
        ["propagate_fixed_member"],
        lambda random, _: generate_linear_sum(random, random.randint(2, 4)) != 0,
    ),
    "addition": (
        [generate_wide_domain, generate_small_domain, generate_small_domain],
        ["propagate_ternary_sum"],
        lambda random, _: x[0] - x[1] + random.choice([1, -1]) * x[2] == 2,
    ),
    "clause": (
        MIXED_DOMAINS,
        ["propagate_linear_le"],
        lambda random, _: Or(generate_literal(random) for _ in range(random.randint(1, 7))),
    ),
    "logic": (
        MIXED_DOMAINS,
        [],
        lambda random, _: (
            random.choice([And, Or])([generate_literal(random), generate_literal(random)])
            == generate_literal(random)
        ),
    ),
    "reified": (
        MIXED_DOMAINS,
        [],
        lambda random, _: (
            Compare(generate_linear_sum(random, random.randint(1, 3)), random.choice(["<=", "=="]))
            == generate_literal(random)
        ),
    ),
    "reified_equal": (
        [generate_wide_domain, generate_wide_domain, generate_small_domain, generate_small_domain],
        ["propagate_reified_equal"],
        lambda random, _: (x[0] == x[1] + random.randint(-2, 2)) == generate_literal(random),
    ),
    "binary_table": (
        [generate_wide_domain, generate_wide_domain],
        ["propagate_binary_table"],
        lambda random, domains: generate_table(random, 2, random.random(), random.random() < 0.5, domains),
    ),
    "allowed": (
        MIXED_DOMAINS,
        ["propagate_compact_table", "propagate_single_word_table"],
        lambda random, domains: generate_table(
            random, random.randint(3, 4), random.random() / 2, True, domains
        ),
    ),
    "forbidden": (
        MIXED_DOMAINS,
        ["propagate_tabular_reduction"],
        lambda random, domains: generate_table(random, 3, random.choice([0.01, 0.1, 0.7]), False, domains),
    ),
    "all_different": (
        MIXED_DOMAINS,
        ["propagate_fixed_member"],
        lambda random, _: AllDifferent([*generate_terms(random, 4), x[0] - x[3]][: random.randint(2, 5)]),
    ),
    "permutation": (
        [generate_index_domain] * 5,
        ["propagate_single_word_all_different"],
        lambda random, _: AllDifferent([*x[:4], x[4] + random.randint(0, 1)]),
    ),
    "element": (
        MIXED_DOMAINS,
        ["propagate_element_domains", "propagate_element_bounds"],
        lambda random, _: generate_definition(
            Element, random, generate_terms(random), x[0] + random.randint(0, 2)
        ),
    ),
    "extreme": (
        MIXED_DOMAINS,
        ["propagate_maximum"],
        lambda random, _: generate_definition(random.choice([Max, Min]), random, generate_terms(random)),
    ),
    "absolute": (
        MIXED_DOMAINS,
        ["propagate_maximum"],
        lambda random, _: abs(generate_term(random, x[1])) == generate_term(random, x[2]),
    ),
    "product": (
        MIXED_DOMAINS,
        ["propagate_product"],
        lambda random, _: (
            generate_term(random, x[0]) * generate_term(random, x[1]) == generate_term(random, x[2])
        ),
    ),
    "lex_less": (
        MIXED_DOMAINS,
        ["propagate_lex_less"],
        lambda random, _: LexLess(
            generate_terms(random),
            [generate_term(random, variable) for variable in x[3:0:-1]],
            random.random() < 0.5,
        ),
    ),
    "circuit": (
        [generate_index_domain] * 5,
        ["propagate_circuit"],
        lambda random, _: Circuit(x[: random.randint(2, 5)]),
    ),
    "inverse": (
        [lambda random: random.choice([range(3), range(3), range(-1, 3), [0, 2]])] * 5,
        [],
        lambda random, _: Inverse(x[:3], [x[3], x[4], random.choice([*x[:3], 0, 1, 2])]),
    ),
    "regular": (
        [generate_index_domain] * 4,
        ["propagate_regular"],
        lambda random, _: generate_regular(random),
    ),
    "cumulative": (
        [generate_small_domain] * 3 + [lambda random: random.sample(range(4), 2)] * 2,
        ["propagate_cumulative"],
        lambda random, _: generate_cumulative(random),
    ),
    "boolean_functions": (
        [generate_boolean_domain] * 4,
        [],
        lambda random, _: (
            random.choice([Max, Min])([x[0], x[1] * x[2]]) == (x[3] != generate_term(random, x[0]))
        ),
    ),
}


def solve_with_each_search(model, random):
    """Return the projected solutions of each enumerating search, and the count of the caching search."""
    try:
        candidates = SearchCandidates(Backtracking().lower_model(model).instance)
        roots = [*filter(None, [candidates.forward_checking]), *candidates.roots]
    except UnsatisfiableError:
        return [[]], 0
    solution_lists = []
    for root in roots:
        search, solution_buffer, solutions = (
            root.start_search(),
            np.empty((500, len(root.model.domains)), np.int64),
            [],
        )
        while not search.is_finished:
            solutions += root.model.decode_solutions(solution_buffer[: search.advance(solution_buffer)])
        assert all(model.allows(solution[: len(model.domains)]) for solution in solutions[:20])
        solution_lists.append(sorted(solution[: model.counted] for solution in solutions))
    if (root := candidates.forward_checking) is None:  # an auxiliary variable is too wide
        return solution_lists, len(solution_lists[0])
    order = sorted(
        range(root.variable_count), key=lambda variable: (variable >= root.model.counted, random.random())
    )
    caching_search, cache = CachingSearch(root, ConstraintGraph.build(root, order)), Cache.build(1 << 14)
    while not caching_search.is_finished:
        caching_search.advance(cache, 10**7)
    return solution_lists, caching_search.solution_count


@pytest.fixture
def used_propagators(monkeypatch):
    used, original_add = set(), Layout.add_propagator

    def add_propagator(layout, function, *arguments, **keywords):
        used.add(function.__name__)
        return original_add(layout, function, *arguments, **keywords)

    monkeypatch.setattr(Layout, "add_propagator", add_propagator)
    return used


def check_propagator(name, seeds, enumerate_by_brute_force, monkeypatch):
    """Check case `name` on `seeds`. Return how many models were satisfiable but not trivially so."""
    domain_generators, _, constraint = PROPAGATOR_CASES[name]
    nontrivial_count = 0
    for seed in seeds:
        random = Random(seed)
        monkeypatch.setattr(
            "crosscount.solvers.backtracking.presolve.tabulation.MAX_FUNCTION_ASSIGNMENTS", seed % 2 * 4096
        )
        domains = [generate_domain(random) for generate_domain in domain_generators]
        while np.prod(list(map(len, domains))) > 1500:
            domains[random.randrange(len(domains))] = generate_small_domain(random)[:2]
        constraints = [constraint(random, domains) for _ in range(random.choice([1, 1, 2]))]
        model = Instance("", 0, domains, constraints, random.choice([0, 0, 0, 1]))
        expected = enumerate_by_brute_force(model)
        solution_lists, count = solve_with_each_search(model, random)
        assert (solution_lists, count) == ([expected] * len(solution_lists), len(expected)), (seed, model)
        nontrivial_count += 0 < len(expected) < model.assignments
    return nontrivial_count


@pytest.mark.parametrize("name", PROPAGATOR_CASES)
def test_propagator_keeps_exactly_the_solutions(
    name, enumerate_by_brute_force, used_propagators, monkeypatch
):
    assert check_propagator(name, range(50), enumerate_by_brute_force, monkeypatch) >= 8
    assert used_propagators >= set(PROPAGATOR_CASES[name][1])


def test_tabular_reduction_with_allowed_rows(enumerate_by_brute_force, monkeypatch):
    monkeypatch.setattr("crosscount.solvers.backtracking.propagators.table.is_compact", lambda *_: False)
    assert check_propagator("allowed", range(30), enumerate_by_brute_force, monkeypatch) >= 8


def test_every_kind_of_node_in_every_search(enumerate_by_brute_force):
    for seed, kind in enumerate((BOOLEAN_KINDS + INTEGER_KINDS) * 3):
        model = generate_model(random := Random(seed), kind)
        expected = enumerate_by_brute_force(model)
        solution_lists, count = solve_with_each_search(model, random)
        assert (solution_lists, count) == ([expected] * len(solution_lists), len(expected)), seed


def test_tabulating_keeps_the_count(enumerate_by_brute_force):
    changed = 0
    for seed, kind in enumerate([None] * 100 + (BOOLEAN_KINDS + INTEGER_KINDS) * 3):
        model = generate_model(Random(seed), kind)
        flat = Backtracking().lower_model(model).instance
        tables = tabulate_constraints(flat, lambda component: ConnectedModel(component).enumerate_solutions())
        changed += tables is not flat
        assert ConnectedModel(tables).count() == len(enumerate_by_brute_force(model)), seed
    assert changed > 50


@pytest.mark.parametrize("base", [0, 10**12])
def test_wide_domains_use_only_bounds(base):
    a, b, c = variables(3)
    wide = range(base, base + 10**9)
    build_instance = partial(Instance, "", 0, [wide, wide, range(3)])
    count = Backtracking().count
    assert count(build_instance([a + 3 * b == 4 * base + 10])) == 4 * 3
    assert count(build_instance([a + b <= 2 * base + 3, AllDifferent([a, b, c + base])])) == 10
    assert (
        count(
            build_instance([a.is_in([base + 5, base + 10**8]), (b - base) * c == 6, Max([a, b]) > base + 5])
        )
        == 3
    )
    assert count(build_instance([a < b, b < base + 4, (a == base + 1) == (c == 0)])) == 10
