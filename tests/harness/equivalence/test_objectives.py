from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import product
from random import Random

import pytest

from crosscount.harness import diff
from crosscount.problems import Instance, Max, maximize, minimize, save_instance, variables
from crosscount.problems.arrays import Name
from crosscount.problems.objective import evaluate_objective

pytestmark = pytest.mark.integration

x, y, z, w = variables(4)


def build_model(objective, constraints=(), auxiliary_count=0, domain_size=3):
    domains = [range(domain_size)] * (2 + auxiliary_count)
    return Instance("", 0, domains, constraints, auxiliary_count, objective=objective)


def compute_best_values(instance):
    select_best = max if instance.objective.is_maximised else min
    best_values = {}
    for solution in filter(instance.allows, product(*instance.domains)):
        value = evaluate_objective(instance, solution)
        best_values[solution[:2]] = select_best(value, best_values.get(solution[:2], value))
    return best_values


@pytest.mark.usefixtures("solve_in_process")
def test_comparison_matches_brute_force():
    constraints = [
        z >= x,
        z >= y,
        z <= x + y,
        w != z,
        w == abs(x - y),
        (x == 2).implies(w > 0),
        x != y,
        z + w >= y,
    ]
    expressions = [z, z, z + w, Max([x, y]), 2 * z, w]
    outcomes = Counter()
    for seed in range(80):
        random = Random(seed)
        direction, expression = random.choice([minimize, maximize]), random.choice(expressions)
        base_constraints, models = random.sample(constraints, 2), []
        for _ in range(2):
            objective = direction(expression if random.random() < 0.8 else random.choice(expressions))
            if random.random() < 0.2:
                objective = objective._replace(
                    scale=Fraction(1, 2), offset=random.choice([0, Fraction(1, 2)])
                )
            model = build_model(objective, [*base_constraints, random.choice(constraints)], 2)
            models.append(replace(model, names=list(map(Name, random.choice(["xy", "xyzw", "xywz"])))))
        first_values, second_values = map(compute_best_values, models)
        expected = any(
            second_values.get(solution, value) != value for solution, value in first_values.items()
        )
        difference = diff(*models)
        assert difference.objective_differs is expected, seed
        if expected:
            example = difference.objective_example
            assert example.first_value == first_values[example.solution], seed
            assert example.second_value == second_values[example.solution] != example.first_value, seed
        outcomes[expected] += 1
    assert min(outcomes[True], outcomes[False]) > 15


@pytest.mark.usefixtures("solve_in_process")
def test_equivalent_rewrites_are_not_differences():
    halved = minimize(2 * x + 2 * y - 1)._replace(scale=Fraction(1, 2), offset=Fraction(1, 2))
    assert diff(build_model(minimize(x + y)), build_model(halved)).verdict == "agree"
    assert diff(build_model(maximize(x), [x == y]), build_model(maximize(y), [x == y])).verdict == "agree"


def test_upper_bound_variable_equals_maximum_without_enumeration():
    *elements, bound = variables(7)
    direct = Instance("", 0, [range(5)] * 6, objective=minimize(Max(elements)))
    constraints = [bound >= element for element in elements]
    bounded = Instance("", 0, [range(5)] * 7, constraints, 1, objective=minimize(bound))
    assert diff(direct, bounded, timeout=60).verdict == "agree"
    is_exception = sum(elements) == 1
    changed = replace(bounded, constraints=[*constraints, is_exception.implies(bound >= 2)])
    example = diff(direct, changed, timeout=60).objective_example
    assert (sum(example.solution), example.first_value, example.second_value) == (1, 1, 2)


def test_rewrite_with_the_same_penalty_variables_is_equivalent():
    *elements, total = variables(21)
    choices, penalties = elements[:10], elements[10:]
    constraints = [penalty >= choice for choice, penalty in zip(choices, penalties, strict=True)]
    names = [Name("choice", (10,)), Name("penalty", (10,))]
    first = Instance("", 0, [range(2)] * 20, constraints, 10, names, minimize(sum(penalties)))
    constraints.append(total == sum(penalties))
    second = Instance("", 0, [*first.domains, range(11)], constraints, 11, names, minimize(total))
    assert diff(first, second).verdict == "agree"


@pytest.mark.usefixtures("solve_in_process")
def test_direction_and_presence_are_differences():
    difference = diff(build_model(minimize(x + y)), build_model(maximize(x + y)))
    assert (difference.verdict, difference.objective_differs) == ("disagree", True)
    example = diff(build_model(None), build_model(maximize(z), [z <= x], 1)).objective_example
    assert (example.first_value, example.second_value) == (None, example.solution[0])


@pytest.mark.usefixtures("solve_in_process")
def test_timeout_is_inconclusive():
    direct = build_model(minimize(Max([x, y])), domain_size=300)
    bounded = build_model(minimize(z), [z >= x, z >= y], 1, domain_size=300)
    difference = diff(direct, bounded, timeout=0.01)
    assert (difference.only_first, difference.only_second) == (0, 0)
    assert (difference.verdict, difference.objective_differs) == ("inconclusive", None)


def test_command_reports_both_values(cli):
    save_instance(build_model(minimize(x + y)), "old.json")
    save_instance(build_model(minimize(x + y + (x + y == 4))), "new.json")
    report = cli("diff", "old.json", "new.json", "--json", exits=1)
    example = report["objective_example"]
    assert (report["objective_differs"], report["only_first"], report["only_second"]) == (True, 0, 0)
    assert (example["solution"], example["first_value"], example["second_value"]) == ([2, 2], 4, 5)
    assert "new.json minimizes, and its value is 5" in cli("diff", "old.json", "new.json", exits=1).stdout
