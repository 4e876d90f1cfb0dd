from dataclasses import replace
from random import Random

import pytest

from crosscount.harness.events import ignore_event
from crosscount.harness.fuzzing.generators import generate_model
from crosscount.harness.solution_validation.completion import Completer
from crosscount.harness.solution_validation.oracle import enumerate_by_brute_force, iterate_assignments
from crosscount.problems import AllDifferent, Array, Instance, variables
from crosscount.problems.nodes import Define
from crosscount.solvers.takes import Takes


def assert_completions_equal_brute_force(instance, completer, assignments):
    expected = enumerate_by_brute_force(instance)
    for counted_values in assignments:
        solution, is_impossible = completer(counted_values)
        assert is_impossible == (counted_values not in expected)
        if not is_impossible:
            assert solution[: instance.counted] == counted_values
            assert instance.allows(solution)


def test_equations_complete_a_solution_without_a_search():
    x, y, half, quotient, item, constant = variables(6)
    constraints = [
        Define(item, Array([y, 3, x * y])[quotient]),
        quotient == half // y,
        2 * half == x + constant,
        item != 3,
    ]
    domains = [range(-2, 12), range(-1, 4), range(6), range(-1, 4), range(15), [2]]
    instance = Instance("", 0, domains, constraints, helpers=4)
    assignments = [*iterate_assignments(instance), (12, 3)] * 3
    Random(0).shuffle(assignments)
    assert len(enumerate_by_brute_force(instance)) > 3
    assert_completions_equal_brute_force(instance, Completer(instance, 0, ignore_event), assignments)


@pytest.mark.integration
def test_completions_of_random_models_equal_brute_force():
    for seed in range(150):
        random = Random(seed)
        instance = generate_model(random)
        instance = replace(instance, helpers=random.randint(0, len(instance.domains)))
        assignments = list(iterate_assignments(instance))
        assignments = random.sample(assignments, min(len(assignments), 8))
        assert_completions_equal_brute_force(instance, Completer(instance, 60, ignore_event), assignments)


@pytest.mark.integration
def test_free_auxiliary_variables_are_lowered_once(monkeypatch):
    x, y, z = variables(3)
    instance = Instance(
        "", 0, [range(20), range(30), range(30)], [AllDifferent([x, y, z]), y * z > x], helpers=2
    )
    lowered_instances, lower_model = [], Takes.lower_model
    monkeypatch.setattr(
        Takes,
        "lower_model",
        lambda takes, model: lowered_instances.append(model) or lower_model(takes, model),
    )
    completer = Completer(instance, 60, ignore_event)
    assert_completions_equal_brute_force(instance, completer, iterate_assignments(instance))
    assert len(lowered_instances) == 1
