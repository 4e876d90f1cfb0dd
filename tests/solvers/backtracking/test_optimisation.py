import pickle
import time
from dataclasses import replace
from itertools import combinations, pairwise
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import generate_model
from crosscount.harness.solution_validation.oracle import iterate_solutions
from crosscount.problems import AllDifferent, Instance, maximize, minimize, variables
from crosscount.problems.nodes.call import Call
from crosscount.problems.objective import evaluate_unscaled_objective
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.backtracking.strategy import branch_and_bound
from crosscount.solvers.runtime.context import Cancelled, Deadline, supervise

pytestmark = pytest.mark.integration


def compute_objective_values(instance):
    """Return the objective values of the yielded solutions, which must be valid and strictly improving."""
    solutions = list(Backtracking().optimise(instance))
    assert all(map(instance.allows, solutions))
    values = [evaluate_unscaled_objective(instance, solution) for solution in solutions]
    assert values == sorted(set(values), reverse=not instance.objective.is_maximised)
    return values


def compute_expected_optimum(instance):
    values = [evaluate_unscaled_objective(instance, solution) for solution in iterate_solutions(instance)]
    return sorted(values, reverse=instance.objective.is_maximised)[:1]


@pytest.mark.parametrize("cost_per_slice", [branch_and_bound.COST_PER_SLICE, 50])
def test_optima_of_random_models_equal_brute_force(monkeypatch, cost_per_slice):
    monkeypatch.setattr(branch_and_bound, "COST_PER_SLICE", cost_per_slice)
    improved_count = unsatisfiable_count = 0
    for seed in range(cost_per_slice, cost_per_slice + 250):
        random = Random(seed)
        instance = generate_model(random)
        if not instance.domains:
            continue
        all_variables = variables(len(instance.domains))
        x, y = random.choices(all_variables, k=2)
        linear_sum = sum(random.randint(-40, 40) * variable for variable in all_variables)
        expression = random.choice([linear_sum, linear_sum + x * y, linear_sum // y, x, x == y, x - x])
        instance = replace(instance, objective=random.choice([minimize, maximize])(expression))
        values = compute_objective_values(instance)
        assert values[-1:] == compute_expected_optimum(instance), seed
        improved_count += len(values) > 1
        unsatisfiable_count += not values
    assert improved_count > 30
    assert unsatisfiable_count > 3


def test_the_main_search_alone_finds_the_optimum(monkeypatch):
    monkeypatch.setattr(branch_and_bound._BranchAndBound, "advance_probe", lambda _: None)
    monkeypatch.setattr(branch_and_bound, "COST_PER_SLICE", 50)
    x = variables(6)
    for seed in range(12):
        random = Random(seed)
        weighted_sums = [sum(random.randint(-9, 9) * variable for variable in x) for _ in range(2)]
        constraints = [AllDifferent(x[:4]), weighted_sums[0] <= 3, x[4] + x[5] != x[0]]
        instance = Instance(
            "", 0, [range(4)] * 6, constraints, seed % 4, objective=minimize(weighted_sums[1])
        )
        assert compute_objective_values(instance)[-1:] == compute_expected_optimum(instance), seed


def test_a_wide_objective_needs_few_solutions():
    x, y = variables(2)
    instance = Instance("", 0, [range(10**9)] * 2, [x + y <= 10**9 + 5], objective=maximize(2 * x + y))
    values = compute_objective_values(instance)
    assert values[-1] == 2 * (10**9 - 1) + 6
    assert len(values) < 300


def test_components_are_optimised_separately():
    x = variables(120)
    constraints = [AllDifferent(x[start : start + 4]) for start in range(0, 120, 4)]
    instance = Instance("", 0, [range(6)] * 120, constraints, objective=minimize(sum(x)))
    assert compute_objective_values(instance)[-1] == 30 * (0 + 1 + 2 + 3)
    assert compute_objective_values(instance.restrict_domains({118: [1], 119: [1]})) == []


def has_fixed_sum(*values):
    return sum(values) == 50 and values[3] == 7


@pytest.mark.parametrize("offset", [0, 1])
def test_a_python_function_filters_the_completions(offset):
    x = variables(4)
    constraint = Call(
        [x[0], x[1] + offset, x[2] - offset, x[3]], "f", pickle.dumps((has_fixed_sum, None)).hex()
    )
    instance = Instance(
        "",
        0,
        [range(40), range(3), range(6), range(9)],
        [constraint],
        1,
        objective=maximize(x[0] - x[1] - x[2]),
    )
    assert Backtracking().lower_model(instance).filters
    assert compute_objective_values(instance)[-1] == 39 - 4


def test_a_long_proof_is_cancelled_within_a_second():
    marks = variables(14)
    constraints = [
        *(left < right for left, right in pairwise(marks)),
        AllDifferent([right - left for left, right in combinations(marks, 2)]),
    ]
    solutions = Backtracking().optimise(
        Instance("", 0, [range(200)] * 14, constraints, objective=minimize(marks[-1]))
    )
    next(solutions)
    start = time.process_time()
    with pytest.raises(Cancelled), supervise(lambda _: None, Deadline(0.2)):
        list(solutions)
    assert time.process_time() - start < 1
