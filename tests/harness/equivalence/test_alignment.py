from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest

from crosscount.harness import diff
from crosscount.harness.commands import diff as diff_module
from crosscount.harness.equivalence.alignment import Alignment
from crosscount.harness.equivalence.counterexamples import CounterexampleSearch
from crosscount.harness.equivalence.solver_portfolio import InconclusiveError
from crosscount.harness.equivalence.variable_mapping import map_variables
from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import AllDifferent, Element, IfThenElse, Instance, Max, Or, minimize, variables
from crosscount.problems.structural_keys import build_key

x, y, z, w = variables(4)


def align_models(source, target):
    return Alignment(map_variables(source, target))


def reverse_auxiliary_variables(instance):
    indices = [*range(instance.counted), *reversed(range(instance.counted, len(instance.domains)))]
    return replace(
        instance,
        domains=[instance.domains[index] for index in indices],
        constraints=[constraint.remap_variables(indices) for constraint in reversed(instance.constraints)],
        objective=None,
    )


def build_chain(build_first_maximum, length=300):
    """Return a model whose objective is a running maximum, so that all definitions depend on the first."""
    elements = variables(2 * length - 1)
    items, maxima = elements[:length], elements[length:]
    constraints = [maxima[0] == build_first_maximum(*items[:2])]
    for (previous, current), item in zip(pairwise(maxima), items[2:], strict=True):
        constraints += [current == Max([previous, item]), current != item + 1]
    return Instance(
        "", 0, [range(9)] * len(elements), constraints, len(maxima), objective=minimize(maxima[-1])
    )


@pytest.mark.parametrize(
    ("left", "right", "is_equal"),
    [
        (x + y == z, z == y + x, True),
        (w == Max([x, y]), Max([y, x]) == w, True),
        ((x < y) | (z == 1), (z == 1) | (y > x), True),
        (x <= y, y <= x, False),
        ((x == 1) ^ (x == 1), Or([x == 1]), False),
        (AllDifferent([x, y]), AllDifferent([y, x], [0]), False),
        (AllDifferent([x, y]), AllDifferent([x, y, y]), False),
        (x // y - x // y + z == 0, z == 0, False),
    ],
)
def test_keys_ignore_only_commutation(left, right, is_equal):
    indices = {index: index for index in range(4)}
    assert (build_key(left, indices, {}) == build_key(right, indices, {})) is is_equal


def test_renumbered_definitions_leave_only_the_added_constraint():
    first = build_chain(lambda left, right: Max([left, right]))
    second = reverse_auxiliary_variables(replace(first, constraints=[*first.constraints, x != y]))
    assert list(map(repr, align_models(first, second).conditions)) == ["x0 != x1"]
    assert align_models(second, first).conditions == []


def test_value_in_a_domain_matches_value_in_a_constraint():
    folded = Instance("", 0, [[2], range(5), range(5)], [AllDifferent([2, y, z])])
    stated = Instance("", 0, [range(5)] * 3, [AllDifferent([x, y, z]), x == 2])
    assert align_models(folded, stated).conditions == align_models(stated, folded).conditions == []


def test_changed_definition_leaves_one_linked_condition():
    first = build_chain(lambda left, right: Max([left, right]))
    second = build_chain(lambda left, right: IfThenElse(left > right, left, right))
    alignment = align_models(first, second)
    assert len(alignment.conditions) > 100
    assert [condition.key() for condition in alignment.linked_conditions[0]] == [second.constraints[0].key()]


def test_unnamed_free_variables_are_linked_by_their_constraints():
    elements = variables(100)
    items, slacks = elements[:50], elements[50:]
    constraints = [
        *(slack > item for slack, item in zip(slacks, items, strict=True)),
        *(a != b for a, b in pairwise(slacks)),
    ]
    model = Instance("", 0, [range(5)] * 100, constraints, 50)
    assert align_models(model, reverse_auxiliary_variables(model)).linked_conditions[0] == []


@pytest.mark.integration
def test_local_rewrite_of_a_large_model_is_proved_equivalent():
    first = build_chain(lambda left, right: Max([left, right]))
    second = build_chain(lambda left, right: IfThenElse(left > right, left, right))
    assert diff(first, second).verdict == "agree"


@pytest.mark.integration
@pytest.mark.usefixtures("solve_in_process")
def test_mutated_models_match_brute_force(enumerate_by_brute_force):
    verdicts = Counter()
    for seed in range(150):
        random = Random(seed)
        model = generate_model(random)
        if len(model.domains) < 2:
            continue
        elements = variables(len(model.domains) + 1)
        left, right = random.sample(elements[:-1], 2)
        values = [abs(left), left // right, left - right, left, Element([left, right, 1], right)]
        counted_count, mutants = random.randint(1, len(model.domains)), []
        for _ in range(2):
            constraints = [constraint for constraint in model.constraints if random.random() < 0.7]
            constraints.append(random.choice([1, 1, -1, 2]) * elements[-1] == random.choice(values))
            constraints.append(random.choice([elements[-1] != left, elements[-1] <= right, x == x]))
            domains = [*model.domains, random.choice([range(-9, 9), range(3)])]
            mutant = Instance("", 0, domains, constraints, len(domains) - counted_count)
            mutants.append(random.choice([mutant, reverse_auxiliary_variables(mutant)]))
        first, second = (set(enumerate_by_brute_force(mutant)) for mutant in mutants)
        difference = diff(*mutants)
        counts = difference.only_first, difference.only_second, difference.both
        assert counts == (len(first - second), len(second - first), len(first & second)), seed
        for example, expected in (
            (difference.first_example, first - second),
            (difference.second_example, second - first),
        ):
            assert example.solution in expected if expected else example is None, seed
        verdicts[difference.verdict] += 1
    assert min(verdicts["agree"], verdicts["disagree"]) > 25


@pytest.mark.integration
@pytest.mark.usefixtures("solve_in_process")
def test_only_the_first_example_needs_the_whole_model(monkeypatch):
    *items, total = variables(1201)
    shared = [*(left != right for left, right in pairwise(items)), total == sum(items)]
    first = Instance("", 0, [*[range(3)] * 1200, range(2400)], [*shared, x < z], objective=minimize(total))
    second = replace(first, constraints=[*shared, x + z <= 2], objective=minimize(total + 1))
    sizes, find_solution = [], diff_module.SolverPortfolio.find_solution

    def record_size(portfolio, instance):
        sizes.append(len(instance.constraints))
        return find_solution(portfolio, instance)

    monkeypatch.setattr(diff_module.SolverPortfolio, "find_solution", record_size)
    monkeypatch.setattr(diff_module.SolverPortfolio, "count_solutions", lambda *_: None)
    difference = diff(first, second)
    assert not second.allows(difference.first_example.solution)
    assert not first.allows(difference.second_example.solution)
    assert difference.objective_differs
    assert sum(size > 100 for size in sizes) == 1


@pytest.mark.integration
@pytest.mark.usefixtures("solve_in_process")
@pytest.mark.parametrize(("last_bound", "expected_verdict"), [(1, "agree"), (2, "disagree")])
def test_query_that_times_out_is_split(monkeypatch, last_bound, expected_verdict):
    items = variables(41)
    first = Instance("", 0, [range(50)] * 41, [left + 1 <= right for left, right in pairwise(items)])
    redundant = [left != right for left, right in pairwise(items[:-1])]
    second = replace(
        first, constraints=[*first.constraints, *redundant, items[-1] - items[-2] >= last_bound, x != z]
    )
    find_solution = diff_module.SolverPortfolio.find_solution

    def refuse_disjunctions(portfolio, instance):
        is_whole_query = isinstance(violation := instance.constraints[-1], Or)
        if not is_whole_query or len(violation.operands) > 1:
            raise InconclusiveError
        return find_solution(portfolio, instance)

    monkeypatch.setattr(diff_module.SolverPortfolio, "find_solution", refuse_disjunctions)
    monkeypatch.setattr(diff_module.SolverPortfolio, "count_solutions", lambda *_: None)
    monkeypatch.setattr(CounterexampleSearch, "_generate_candidates", lambda *_: [])
    assert diff(first, second).verdict == expected_verdict
