from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest

from crosscount.harness import diff
from crosscount.harness.equivalence.alignment import Alignment
from crosscount.harness.equivalence.counterexamples import CounterexampleSearch
from crosscount.harness.equivalence.difference_query import DifferenceQuery
from crosscount.harness.equivalence.variable_mapping import map_variables
from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import AllDifferent, Instance, Or, find_problem, save_instance, variables
from crosscount.problems.arrays import Name
from crosscount.solvers.backtracking import Backtracking

pytestmark = pytest.mark.integration

x, y, z = variables(3)


def build_model(constraints, names=(), counted_count=2, auxiliary_count=0, domain_size=3):
    domains = [range(domain_size)] * (counted_count + auxiliary_count)
    return Instance("", 0, domains, constraints, auxiliary_count, names)


def get_counts(difference):
    return difference.only_first, difference.only_second, difference.both


def test_intersection_and_difference_match_brute_force(enumerate_by_brute_force):
    negated_count = 0
    for seed in range(150):
        random = Random(seed)
        first = generate_model(random)
        if not first.counted:
            continue
        elements = variables(len(first.domains) + 1)
        retained_constraints = [constraint for constraint in first.constraints if random.random() < 0.6]
        definition = random.choice([1, -1, 2]) * elements[-1] == random.choice(
            [abs(elements[0]), elements[0] // elements[-2]]
        )
        second = replace(
            first,
            domains=[*first.domains, range(-2, 3)],
            constraints=[*retained_constraints, definition],
            helpers=first.helpers + 1,
        )
        first_solutions, second_solutions = (
            set(enumerate_by_brute_force(first)),
            set(enumerate_by_brute_force(second)),
        )
        alignment = Alignment(map_variables(first, second))
        shared_count = Backtracking().count(alignment.build_shared_model())
        assert shared_count == len(first_solutions & second_solutions), seed
        query = DifferenceQuery(alignment, alignment.conditions, alignment.components, alignment.indices)
        if query.is_exact:
            exclusive_count = Backtracking().count(query.build_model())
            assert exclusive_count == len(first_solutions - second_solutions), seed
            negated_count += 1
    assert negated_count > 60


def test_example_names_the_violated_constraint(cli):
    names = [Name("a"), Name("b")]
    save_instance(build_model([x <= y], names), "old.json")
    save_instance(build_model([z == x - y + 1, z != 1], names[::-1], auxiliary_count=1), "new.json")
    report = cli("diff", "old.json", "new.json", "--json", exits=1)
    assert [report[key] for key in ("only_first", "only_second", "both", "matched_by")] == [4, 2, 2, "name"]
    assert report["second_example"]["rejected_by"] == "a <= b"
    assert report["objective_differs"] is False
    assert "the other model rejects it by a <= b" in cli("diff", "old.json", "new.json", exits=1).stdout
    assert "same:" in cli("diff", "old.json", "old.json").stdout
    assert "two models" in cli("diff", "old.json", exits=2).stderr


def test_auxiliary_variables_without_definitions():
    disjunction = build_model([(x == 1) | (z == 1), (y == 1) | (z != 1)], auxiliary_count=1)
    assert get_counts(diff(build_model([(x == 1) | (y == 1)]), disjunction)) == (0, 0, 5)
    difference = diff(build_model([x >= y]), disjunction)
    example = difference.first_example
    assert get_counts(difference) == (3, 2, 3)
    assert 1 not in example.solution
    assert example.rejected_by == "having no solution with x0 = {} and x1 = {}".format(*example.solution)


def test_example_is_found_when_counting_times_out():
    elements = variables(25)
    permutations = build_model([AllDifferent(elements)], counted_count=25, domain_size=25)
    has_descent = Or(left > right for left, right in pairwise(elements))
    unsorted = replace(permutations, constraints=[*permutations.constraints, has_descent])
    difference = diff(permutations, unsorted, timeout=1.5)
    assert (get_counts(difference), difference.first_example.solution) == ((1, 0, None), tuple(range(25)))
    assert diff(permutations, permutations, timeout=0.3).verdict == "agree"


def test_timeout_is_inconclusive():
    # Random clauses at this ratio are very probably unsatisfiable, and far beyond any solver's proof.
    random, elements = Random(0), variables(600)
    clauses = [
        Or(random.choice([element, 1 - element]) for element in random.sample(elements, 3))
        for _ in range(2800)
    ]
    model = build_model(clauses, counted_count=len(elements), domain_size=2)
    assert diff(model, replace(model, constraints=[x < x]), timeout=0.2).verdict == "inconclusive"


def test_bisection_finds_the_only_missing_solution(monkeypatch):
    monkeypatch.setattr(CounterexampleSearch, "find_example", lambda *_: None)
    *elements, auxiliary = variables(8)
    missing_solution = (2, 0, 1, 2, 2, 0, 1)
    exclusion = Or(element != value for element, value in zip(elements, missing_solution, strict=True))
    constraints = [exclusion | (auxiliary > 5), auxiliary != elements[0]]
    second = build_model(constraints, counted_count=7, auxiliary_count=1)
    difference = diff(build_model([], counted_count=7), second)
    assert get_counts(difference) == (1, 0, 3**7 - 1)
    assert difference.first_example.solution == missing_solution
    assert difference.first_example.rejected_by.count(" = ") == 7


def test_sweep_counts_when_backtracking_times_out():
    latin_squares = find_problem("latin-squares").instance(7)
    assert get_counts(diff(latin_squares, latin_squares, timeout=60)) == (0, 0, 61479419904000)
