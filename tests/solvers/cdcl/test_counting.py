"""Compare `cdcl` with a truth table, on random formulas that exercise each of its techniques."""

import os
from functools import cache
from itertools import combinations, pairwise, product
from math import comb, inf
from random import Random

import numpy as np
import pytest

from crosscount.solvers.cdcl.cnf import EXISTENTIAL, SUPPORT, build_cnf, to_literals
from crosscount.solvers.cdcl.counting.counter import CubeCounter
from crosscount.solvers.cdcl.counting.state import SearchLimits
from crosscount.solvers.cdcl.decomposition.annealing import anneal_decomposition
from crosscount.solvers.cdcl.decomposition.ordering import OrderedCnf
from crosscount.solvers.cdcl.decomposition.tree import decompose_formula
from crosscount.solvers.cdcl.enumeration import enumerate_models, try_count_by_blocking
from crosscount.solvers.cdcl.graph import list_edges
from crosscount.solvers.cdcl.plan import CountPlan
from crosscount.solvers.cdcl.preprocessing.pipeline import PROPAGATION_STEPS, SEARCH_STEPS, simplify_cnf
from crosscount.solvers.cdcl.preprocessing.quantification import quantify_existential_groups
from crosscount.solvers.cdcl.sat import state
from crosscount.solvers.cdcl.sat.interface import create_solver, normalise_cnf
from crosscount.solvers.cdcl.stages import PreparedFormula, Stage
from crosscount.solvers.cdcl.tables.counter import TableCounter

pytestmark = pytest.mark.integration

SEEDS = range(int(os.environ.get("CDCL_SEEDS", 150)))
MAX_VARIABLES = 20
LARGE_LIMITS = SearchLimits.from_memory(2**24)
TINY_LIMITS = SearchLimits(cache_memory=1024, stack_length=10_000, learnt_length=300)
NO_PREPROCESSING = [Stage(())]


def draw_literals(random, variables, count):
    return [
        variable * random.choice([1, -1]) for variable in random.sample(variables, min(count, len(variables)))
    ]


def generate_uniform(random, variables):
    size, ratio = random.choice([(2, 0.9), (3, 2), (3, 4), (4, 8), (14, 1)])
    return [draw_literals(random, variables, size) for _ in range(round(ratio * len(variables)))]


def generate_band(random, variables):
    return [
        draw_literals(random, variables[start : start + 5], random.choice([2, 3, 3, 4]))
        for start in range(len(variables) - 2)
        for _ in range(random.randint(1, 3))
    ]


def generate_circuit(random, variables):
    """Define most variables as a random function of earlier ones, and constrain a few."""
    clauses = [draw_literals(random, variables, random.randint(1, 4)) for _ in range(random.randint(0, 4))]
    for index in range(random.randint(2, 7), len(variables)):
        output, inputs = variables[index], draw_literals(random, variables[:index], random.randint(1, 3))
        if random.random() < 0.5:
            clauses += [
                [output, *(-literal for literal in inputs)],
                *([-output, literal] for literal in inputs),
            ]
        else:
            for row in product(*((literal, -literal) for literal in inputs)):
                clauses.append([*row, random.choice([output, -output])])
    return clauses


def generate_one_hot(random, variables):
    groups = [variables[start : start + 4] for start in range(0, len(variables), 4)]
    at_most_one = [[-first, -second] for group in groups for first, second in combinations(group, 2)]
    return [
        *groups,
        *at_most_one,
        *(draw_literals(random, variables, random.randint(2, 3)) for _ in variables[::2]),
    ]


def generate_guarded_blocks(random, variables):
    """Make blocks that are components once the guards are assigned, and that some values of those refute."""
    guards, clauses = variables[:3], []
    for start in range(3, len(variables), 4):
        block = variables[start : start + 4]
        for _ in range(random.randint(8, 24)):
            guard_literals = draw_literals(random, guards, random.randint(1, 2))
            clauses.append(guard_literals + draw_literals(random, block, random.randint(2, 3)))
    return clauses


def generate_degenerate(random, variables):
    """Include units, repeated literals, tautologies and sometimes the empty clause."""
    literals = [*variables, *(-variable for variable in variables)]
    sizes = random.choices(range(5), [1, 10, 40, 40, 40], k=len(variables))
    return [random.choices(literals, k=size) for size in sizes]


GENERATORS = [
    generate_uniform,
    generate_band,
    generate_circuit,
    generate_one_hot,
    generate_guarded_blocks,
    generate_degenerate,
]


@cache
def build_columns(variable_count):
    """Return the truth table of each variable, as an integer with one bit for each assignment."""
    if variable_count == 0:
        return []
    half = 1 << variable_count - 1
    return [
        *(column << half | column for column in build_columns(variable_count - 1)),
        (1 << half) - 1 << half,
    ]


def count_by_truth_table(clauses, variable_count, projection):
    columns, all_rows = build_columns(variable_count), (1 << (1 << variable_count)) - 1
    models = all_rows
    for clause in clauses:
        satisfying_rows = 0
        for literal in clause:
            satisfying_rows |= columns[literal - 1] if literal > 0 else all_rows ^ columns[-literal - 1]
        models &= satisfying_rows
    for variable in set(range(1, variable_count + 1)) - set(projection):
        models = (models | models << (1 << variable - 1)) & columns[variable - 1]
    return models.bit_count()


@cache
def generate_case(generator, seed):
    random = Random(seed)
    variable_count = random.randint(3, MAX_VARIABLES)
    variables = random.sample(range(1, variable_count + 1), variable_count)
    clauses = generator(random, variables)
    projection = variables if seed % 2 else random.sample(variables, random.randint(0, variable_count))
    return build_cnf(clauses, variable_count, projection), count_by_truth_table(
        clauses, variable_count, projection
    )


@pytest.fixture(autouse=True)
def frequent_clause_deletion(monkeypatch):
    monkeypatch.setattr(state, "FIRST_REDUCTION_CONFLICTS", 2)


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("limits", [LARGE_LIMITS, TINY_LIMITS], ids=["large cache", "tiny cache"])
def test_the_search_is_exact(generator, limits):
    for seed in SEEDS:
        cnf, expected_count = generate_case(generator, seed)
        assert CountPlan(cnf, limits, NO_PREPROCESSING).count_all() == expected_count, seed


@pytest.mark.parametrize("generator", GENERATORS)
def test_simplifications_keep_the_count_in_any_order_and_with_any_budget(generator):
    for seed in SEEDS:
        (cnf, expected_count), random = generate_case(generator, seed), Random(seed)
        steps = random.choices([*PROPAGATION_STEPS, *SEARCH_STEPS], k=random.randint(1, 4))
        simplified = simplify_cnf(normalise_cnf(cnf), steps, random.choice([300, 30_000, 10**7]))
        assert CountPlan(simplified, TINY_LIMITS, NO_PREPROCESSING).count_all() == expected_count, seed


@pytest.mark.parametrize("generator", GENERATORS)
def test_tables_are_exact_after_quantification_and_annealing(generator):
    counted_by_tables = 0
    for seed in SEEDS:
        cnf, expected_count = generate_case(generator, seed)
        cnf = simplify_cnf(normalise_cnf(cnf), [quantify_existential_groups], 10**8)
        decomposition = decompose_formula(cnf, 10**7, 0)
        if cnf.variable_count and seed % 3:
            decomposition = anneal_decomposition(decomposition, list_edges(cnf), 50_000)
        tables = TableCounter(cnf, decomposition)
        if tables.compute_cost() < 10**7:
            assert tables.count_all() == expected_count, seed
            counted_by_tables += 1
    assert counted_by_tables > len(SEEDS) // 5


def test_annealing_narrows_the_decomposition_of_a_mesh():
    side = 16
    cells = np.arange(1, side**2 + 1).reshape(side, side)
    clauses = [list(pair) for lines in (cells, cells.T) for line in lines.tolist() for pair in pairwise(line)]
    cnf = build_cnf(clauses, side**2, range(1, side**2 + 1))
    greedy, annealed = (decompose_formula(cnf, 10**7, annealing_cost) for annealing_cost in (0, 10**7))
    assert side <= annealed.width < greedy.width


def test_quantification_counts_the_results_of_a_minimum_with_a_hidden_operand():
    """The variables are the bits of x, of y = min(x, h) and of h, and the carries of x < h. So y <= x."""
    bit_count, clauses = 10, []
    x_bits, y_bits, h_bits, carries = (range(1 + start, 2 + start + bit_count) for start in range(0, 40, 10))
    for x, y, h, (carry, next_carry) in zip(x_bits, y_bits, h_bits, pairwise(carries), strict=False):
        for sign in (1, -1):
            clauses += [
                [-sign * first, -sign * second, sign * next_carry]
                for first, second in combinations((-x, h, carry), 2)
            ]
            clauses += [[-carries[-1], sign * x, -sign * y], [carries[-1], sign * h, -sign * y]]
    cnf = normalise_cnf(build_cnf([*clauses, [-carries[0]]], carries[-1], range(1, 2 * bit_count + 1)))
    formula = PreparedFormula(cnf, Stage([quantify_existential_groups], 10**8))
    assert EXISTENTIAL not in formula.cnf.roles
    assert TableCounter(formula.cnf, formula.decomposition).count_all() == comb(2**bit_count + 1, 2)


@pytest.mark.parametrize("generator", GENERATORS)
def test_cubes_add_up_in_another_plan(generator):
    stages = [Stage(PROPAGATION_STEPS[:1])]
    for seed in SEEDS[: len(SEEDS) // 3]:
        cnf, expected_count = generate_case(generator, seed)
        cubes = CountPlan(cnf, LARGE_LIMITS, stages).build_cubes(10)
        plan = CountPlan(cnf, TINY_LIMITS, stages)
        assert sum(plan.count_cube(cube, TINY_LIMITS) for cube in cubes) == expected_count, seed


@pytest.mark.parametrize("generator", GENERATORS)
def test_enumeration_yields_one_model_for_each_projected_solution(generator):
    for seed in SEEDS[: len(SEEDS) // 3]:
        cnf, expected_count = generate_case(generator, seed)
        if expected_count > 300:
            continue
        projections = []
        for signs in enumerate_models(cnf):
            is_true = signs[cnf.literals >> 1] == cnf.literals & 1
            assert len(set(cnf.clause_indices[is_true])) == cnf.clause_count, seed
            projections.append(signs[cnf.roles == SUPPORT].tobytes())
        assert len(projections) == len(set(projections)) == expected_count, seed


@pytest.mark.parametrize("generator", GENERATORS)
def test_blocking_counts_few_solutions_and_declines_many(generator):
    for seed in SEEDS[: len(SEEDS) // 3]:
        cnf, expected_count = generate_case(generator, seed)
        cnf = normalise_cnf(cnf)
        is_small = expected_count >> cnf.free_count <= 100
        assert try_count_by_blocking(cnf, 100, 10**9, 0.9) == (expected_count if is_small else None), seed


def test_a_count_that_an_unsatisfiable_sibling_lowered_is_not_reused():
    """The guard refutes the second component, so any clause with its negation could be learnt."""
    guard, variables = 7, range(1, 8)
    clauses = [[1, 2, 3], *([-guard, *row] for row in product((4, -4), (5, -5), (6, -6)))]
    counter = CubeCounter(OrderedCnf(build_cnf(clauses, 7, variables), np.full(7, 7, np.int32)), LARGE_LIMITS)
    counter.search.solver = create_solver(build_cnf([*clauses, [-guard, -1, -2]], 7, variables))
    counts = []
    for literal in (guard, -guard):
        counter.begin_count(to_literals(np.array([literal])))
        counts.append(counter.continue_count())
    assert counts == [0, 7 * 2**3]


def test_a_cube_of_another_formula_is_refused():
    first, second = (build_cnf([[1, 2], [2, literal]], 3, [1, 2, 3]) for literal in (3, -3))
    cube, *_ = CountPlan(first, LARGE_LIMITS, NO_PREPROCESSING).build_cubes(2)
    with pytest.raises(RuntimeError, match="another preprocessing"):
        CountPlan(second, LARGE_LIMITS, NO_PREPROCESSING).count_cube(cube, LARGE_LIMITS)


def build_pigeonhole(pigeon_count, hole_count):
    rows = [
        list(range(1 + pigeon * hole_count, 1 + (pigeon + 1) * hole_count)) for pigeon in range(pigeon_count)
    ]
    lines = [*rows, *zip(*rows, strict=True)]
    return rows + [[-first, -second] for line in lines for first, second in combinations(line, 2)]


@pytest.mark.parametrize(("pigeon_count", "expected_count"), [(7, 5040), (8, 0)])
def test_thousands_of_conflicts_fit_a_small_arena(pigeon_count, expected_count):
    variable_count = 7 * pigeon_count
    cnf = build_cnf(build_pigeonhole(pigeon_count, 7), variable_count, range(1, variable_count + 1))
    limits = TINY_LIMITS._replace(learnt_length=2000)
    assert CountPlan(cnf, limits, NO_PREPROCESSING).count_all() == expected_count


@pytest.mark.parametrize("stages", [NO_PREPROCESSING, [Stage(SEARCH_STEPS, 10**6, 10**6)]])
def test_a_count_of_thousands_of_bits_is_exact(stages):
    """A path has as many independent sets as there are ways to choose k of its vertices, none adjacent."""
    length, free_count = 5000, 100
    clauses = [[-variable, -variable - 1] for variable in range(1, length)]
    cnf = build_cnf(clauses, length + free_count, range(1, length + free_count + 1))
    expected_count = sum(comb(length - size + 1, size) for size in range(length // 2 + 1)) << free_count
    assert CountPlan(cnf, LARGE_LIMITS, stages).count_all() == expected_count
    formula = PreparedFormula(normalise_cnf(cnf), *stages)
    assert TableCounter(formula.cnf, formula.decomposition).count_all() == expected_count


def test_tables_decline_a_decomposition_whose_elimination_exceeded_its_budget():
    """The separators of the remaining vertices are small, but are not those of a tree decomposition."""
    cnf = build_cnf([[-variable, -variable - 1] for variable in range(1, 100)], 100, range(1, 101))
    decomposition = decompose_formula(cnf, elimination_cost=3000, annealing_cost=0)
    assert decomposition.width == 2
    assert TableCounter(cnf, decomposition).compute_cost() == inf


def test_the_cache_stays_within_its_arena_when_its_table_grows():
    cnf = build_cnf([[-variable, -variable - 1] for variable in range(1, 40)], 40, range(1, 41))
    ordered = PreparedFormula(cnf, Stage(())).ordered
    for capacity in range(20, 70):
        counter = CubeCounter(ordered, LARGE_LIMITS)
        cache = counter.search.cache
        cache.slot_count, cache.arena_capacity = 4, capacity
        cache.arena[capacity:100] = -1
        counter.begin_count(())
        assert counter.continue_count() == sum(comb(41 - size, size) for size in range(21))
        assert (cache.arena[capacity:100] == -1).all(), capacity
