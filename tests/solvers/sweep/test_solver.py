"""Compare `sweep` with an enumerating solver, on random models that exercise each of its techniques."""

import os
from functools import cache
from itertools import combinations, product
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import AllDifferent, Instance, Inverse, Or, Table
from crosscount.problems.arrays import variables
from crosscount.problems.nodes.sums import sum_expressions
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.runtime.context import ResourceBudget, use_budget
from crosscount.solvers.sweep import Sweep, counting
from crosscount.solvers.sweep.layers import dynamic_program, expansion
from crosscount.solvers.sweep.ordering import selection

pytestmark = pytest.mark.integration

SEED_BATCH_COUNT = 3
SEEDS = range(int(os.environ.get("SWEEP_SEEDS", 60)))


def build_instance(domains, generate_constraints, auxiliary_count=0):
    return Instance(
        "", 0, domains, list(generate_constraints(list(variables(len(domains))))), auxiliary_count
    )


def sample_values(random, values, probability=0.85):
    return [value for value in values if random.random() < probability] or [random.choice(values)]


def build_random_comparison(random, left, right):
    return random.choice([left == right, left == right, left <= right, left >= right, left != right])


def generate_matrix(random):
    """Generate a matrix of sums whose rows and columns are interchangeable, or nearly so."""
    row_count, column_count, max_value = random.randint(2, 4), random.randint(3, 4), random.choice([1, 1, 2])
    domains = [sample_values(random, range(max_value + 1), 0.98) for _ in range(row_count * column_count)]
    is_uniform = random.random() < 0.5

    def generate_constraints(x):
        for lines in (
            (x[row * column_count :][:column_count] for row in range(row_count)),
            (x[column::column_count] for column in range(column_count)),
        ):
            seed, weights = random.random(), [random.choice([1, 1, 1, 2, -1]) for _ in range(4)]
            for cells in lines:
                weighted_sum = sum_expressions(
                    weight * cell for weight, cell in zip(weights, cells, strict=False)
                )
                yield build_random_comparison(
                    Random(seed) if is_uniform else random, weighted_sum, random.randint(1, 3)
                )

    return build_instance(domains, generate_constraints)


def generate_latin_rectangle(random):
    row_count, column_count = random.randint(2, 3), random.randint(3, 4)
    extra_value_count = random.randint(0, 1)
    values = range(column_count + extra_value_count if row_count == 2 else column_count)

    def generate_constraints(x):
        yield from (AllDifferent(x[row * column_count :][:column_count]) for row in range(row_count))
        yield from (
            AllDifferent(x[column::column_count]) for column in range(column_count) if random.random() < 0.9
        )

    return build_instance(
        [sample_values(random, values, 0.95) for _ in range(row_count * column_count)], generate_constraints
    )


def generate_colouring(random):
    """Generate a colouring whose values are interchangeable, except where a domain or a constraint differs."""
    size, probability = random.randint(5, 9), random.choice([1, 1, 0.9, 0.7])

    def generate_constraints(x):
        yield from (a != b for a, b in combinations(x, 2) if random.random() < 0.4)
        for _ in range(random.randint(0, 2)):
            a, b, c = random.sample(x, 3)
            yield random.choice(
                [a < b, a != b + 1, AllDifferent([a, b, c]), AllDifferent([a, b + 1, c]), a + b != c]
            )

    return build_instance(
        [sample_values(random, range(4), probability) for _ in range(size)], generate_constraints
    )


def generate_equivalent_literals(random):
    size, is_one_array = random.randint(3, 6), random.random() < 0.5
    variable_count = size if is_one_array else 2 * size

    def generate_constraints(x):
        if is_one_array:
            yield from (
                (x[i] == j) == (x[j] == i) for i, j in combinations(range(size), 2) if random.random() < 0.9
            )
        else:
            yield Inverse(x[:size], x[size:])
        yield AllDifferent(random.sample(x, random.randint(0, size)))
        for _ in range(random.randint(0, 3)):
            a, b, c = random.sample(x, 3)
            yield random.choice([a != b, a <= b + 1, abs(a - b) != 1, a + b != c])

    domains = [sample_values(random, range(size), 0.93) for _ in range(variable_count)]
    return build_instance(domains, generate_constraints, random.choice([0, 0, size // 2, variable_count - 2]))


def generate_branches(random):
    """Generate a core with attached trees, whose counts become weights."""
    core_size, size = random.randint(1, 4), random.randint(7, 11)

    def generate_constraints(x):
        yield sum_expressions(x[:core_size]) != 2
        for index in range(core_size, size):
            scope = [x[index], *random.sample(x[:index], min(index, random.choice([1, 1, 2])))]
            rows = sample_values(random, list(product(range(3), repeat=len(scope))), 0.7)
            yield Table(scope, rows, allowed=random.random() < 0.8)

    return build_instance([range(3)] * size, generate_constraints)


def generate_clauses(random):
    size = random.randint(10, 18)

    def generate_constraints(x):
        for _ in range(random.randint(size, 2 * size)):
            yield Or(
                variable == random.randint(0, 1) for variable in random.sample(x, random.choice([3, 3, 4]))
            )
        yield build_random_comparison(
            random, sum_expressions(random.randint(1, 9) * variable for variable in x), 2 * size
        )

    return build_instance(
        [(0, 1)] * size, generate_constraints, random.choice([0, size // 3, size // 2, size - 1, size])
    )


def generate_fuzz_model(random):
    return generate_model(random, random.choice([None] * 20 + BOOLEAN_KINDS + INTEGER_KINDS))


@cache
def generate_case(generator, seed):
    """Return an instance and its enumerated solution count, which all the configurations share."""
    instance = generator(Random(seed))
    with use_budget(ResourceBudget()):
        return instance, sum(1 for _ in Backtracking().solutions(instance))


@pytest.fixture(params=["default", "no_dense_tables", "low_memory", "order_probes"])
def configuration(request, monkeypatch):
    """Lower the thresholds, so that small models take the code paths of large ones."""
    budget = ResourceBudget()
    if request.param != "default":
        monkeypatch.setattr(counting, "MAX_DENSE_VARIABLES", 0)
    if request.param == "order_probes":
        monkeypatch.setattr(selection, "FIRST_PROBE_COST", 1)
        for module in (dynamic_program, selection):
            monkeypatch.setattr(module, "COST_PER_STEP", 0)
        monkeypatch.setattr(
            dynamic_program.DynamicProgram,
            "estimate_expansion_cost",
            lambda self: self.cost + (0 if self.is_finished else 1e5),
        )
    if request.param == "low_memory":
        monkeypatch.setattr(expansion, "MIN_TABLE_CAPACITY", 3)
        monkeypatch.setattr(expansion, "MIN_PARALLEL_SUCCESSORS", 8)
        budget = ResourceBudget(cores=2, memory=3000)
    with use_budget(budget):
        yield


GENERATORS = [
    generate_matrix,
    generate_latin_rectangle,
    generate_colouring,
    generate_equivalent_literals,
    generate_branches,
    generate_clauses,
    generate_fuzz_model,
]


@pytest.mark.parametrize("batch_index", range(SEED_BATCH_COUNT))
@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.usefixtures("configuration")
def test_count_equals_enumerated_count(generator, batch_index):
    for seed in SEEDS[batch_index::SEED_BATCH_COUNT]:
        instance, expected_count = generate_case(generator, seed)
        assert Sweep().count(instance) == expected_count, seed


@pytest.mark.parametrize("generator", GENERATORS)
def test_generated_counts_are_varied(generator):
    assert len({generate_case(generator, seed)[1] for seed in SEEDS}) > 15
