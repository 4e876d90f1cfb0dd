from collections import Counter
from itertools import product
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import AllDifferent, Instance, Or, variables
from crosscount.problems.lowering import (
    BASIC,
    BASIC_CAPACITY,
    TooLarge,
    Vocabulary,
    are_auxiliaries_determined,
    flattening,
    has_only_basic_kinds,
    lower_instance,
)
from crosscount.problems.nodes.expression import walk_nodes
from crosscount.solvers.backtracking import Backtracking


@pytest.mark.parametrize("max_rows", [flattening.MAX_TABLE_ROWS, 1], ids=["tables", "no tables"])
@pytest.mark.parametrize("kind", BOOLEAN_KINDS + INTEGER_KINDS, ids=lambda kind: kind.kind)
@pytest.mark.integration
def test_each_solution_has_exactly_one_completion(monkeypatch, kind, max_rows):
    monkeypatch.setattr(flattening, "MAX_TABLE_ROWS", max_rows)
    for seed in range(12):
        model = generate_model(Random(seed), kind)
        flat = lower_instance(model, BASIC, BASIC_CAPACITY).replace_unvalidated(helpers=0)
        assert has_only_basic_kinds(flat)
        actual = sorted(solution[: len(model.domains)] for solution in Backtracking().solutions(flat))
        assert actual == list(filter(model.allows, product(*model.domains))), model


def test_determined_and_free_auxiliaries_are_distinguished():
    x, y, a, b = variables(4)

    def is_determined(*constraints):
        return are_auxiliaries_determined(Instance("", 4, [range(2)] * 4, constraints, helpers=2))

    assert is_determined(b == a * x, a == (x < y))
    assert not is_determined(a == x, b >= y)
    assert not is_determined(a + b == x)
    assert not is_determined(a == x, b == b * y)


def test_a_decomposition_that_cannot_fit_is_refused_before_it_is_built():
    with pytest.raises(TooLarge, match="more than"):
        lower_instance(
            Instance("", 0, [range(9)] * 50_000, [~AllDifferent(variables(50_000))]), BASIC, BASIC_CAPACITY
        )


@pytest.mark.integration
def test_random_models_are_varied_and_mostly_have_solutions(enumerate_by_brute_force):
    models = [generate_model(Random(seed)) for seed in range(400)]
    kinds = Counter(
        type(node) for model in models for constraint in model.constraints for node in walk_nodes(constraint)
    )
    assert kinds.keys() >= {*BOOLEAN_KINDS, *INTEGER_KINDS}
    assert 0.8 * 400 < sum(bool(enumerate_by_brute_force(model)) for model in models) < 400
    assert sum(not are_auxiliaries_determined(model) for model in models) > 40


@pytest.mark.parametrize("vocabulary", [BASIC, Vocabulary(native=[Or])], ids=["basic", "native clauses"])
def test_a_clause_of_literals_is_lowered_as_any_other_disjunction(monkeypatch, vocabulary):
    def lower_clauses(seed):
        random, x = Random(seed), variables(6)
        domains = random.choices([(0, 1), (0, 1), (0,), (1,), (0, 1, 2)], k=6)
        operands = [*x, *(1 - variable for variable in x)]
        clauses = [Or(random.choices(operands, k=random.randint(2, 4))) for _ in range(4)]
        instance = Instance("", 0, domains).replace_unvalidated(constraints=tuple(clauses))
        return lower_instance(instance, vocabulary, BASIC_CAPACITY)

    lowered_instances = list(map(lower_clauses, range(60)))
    monkeypatch.setattr(flattening.Lowering, "_is_literal", lambda *_: False)
    assert lowered_instances == list(map(lower_clauses, range(60)))
