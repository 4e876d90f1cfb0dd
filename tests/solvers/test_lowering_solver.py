"""Models with nested nodes, auxiliary variables and wide domains, on the built-in solvers."""

from itertools import islice, product
from random import Random

import pytest

from crosscount.harness import check, count, fuzz, solutions
from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import (
    AllDifferent,
    Compare,
    Instance,
    load_instance,
    variables,
)
from crosscount.solvers.specs import parse_solver_spec

LOWERING_SOLVERS = ["backtracking", "cpsat", "cpsat:model=textbook", "python-constraint", "sat", "clingo"]
LOWERING_SOLVERS += [pytest.param("minizinc", marks=pytest.mark.needs("minizinc"))]
pytestmark = pytest.mark.integration

x, y, z = variables(3)
PROJECTED_MODEL = Instance(
    "", 3, [range(3), range(3), range(2)], [(x == 1) | (z == 1), (y == 1) | (z == 0)], helpers=1
)


@pytest.fixture(scope="module")
def random_cases(enumerate_by_brute_force):
    """The seed, the model and the expected solutions, for four models of each node kind."""
    kinds_and_seeds = product(BOOLEAN_KINDS + INTEGER_KINDS, range(100, 104))
    models = [(seed, generate_model(Random(seed), kind)) for kind, seed in kinds_and_seeds]
    return [(seed, model, enumerate_by_brute_force(model)) for seed, model in models]


@pytest.mark.parametrize("name", LOWERING_SOLVERS)
def test_every_node_kind_is_enumerated_exactly(name, random_cases):
    solver = parse_solver_spec(name).load()
    for seed, model, expected in random_cases:
        if name == "minizinc" and seed >= 102:  # each model starts a process
            continue
        enumerated = list(solver.solutions(model))
        assert all(map(model.allows, enumerated)), model
        assert sorted(solution[: model.counted] for solution in enumerated) == expected, model


@pytest.mark.parametrize("name", LOWERING_SOLVERS)
def test_many_auxiliary_completions_count_once(name):
    auxiliary_variables = variables(14)[2:]
    model = Instance(
        "", 0, [range(3)] * 2 + [range(10)] * 12, [sum(auxiliary_variables[:3]) >= x, x != y], helpers=12
    )
    assert parse_solver_spec(name).load().count(model) == 6


def test_nested_and_projected_models_are_counted_exactly():
    domains = [range(3)] * 3
    assert count(Instance("", 3, domains, [Compare(sum(v == 1 for v in (x, y, z)), "==", 2)])) == 6
    assert count(Instance("", 3, domains, [(x == 1) | (y == 1)])) == 15
    assert {result.count for result in check(PROJECTED_MODEL).results} == {5}


@pytest.mark.parametrize("solver", ["backtracking", "sat"])
def test_parts_and_checkpoints_under_projection(solver):
    model_variables = variables(9)
    model = Instance(
        "",
        0,
        [range(8)] * 9,
        [AllDifferent(model_variables[:8]), model_variables[8] > model_variables[0]],
        helpers=4,
    )
    assert [count(model, solver, checkpoint=solver) for _ in range(2)] == [7 * 7 * 6 * 5 * 4] * 2


def test_wide_domains_that_are_free_or_restricted():
    model = Instance("", 4, [range(10**9)] * 4, [x < 3, y.is_in([1, 2]), x != y], helpers=1)
    assert count(model) == 4 * 10**9
    first_solutions = set(islice(solutions(model), 3))
    assert len(first_solutions) == 3
    assert all(model.allows((*solution, 0)) for solution in first_solutions)


def test_many_small_components():
    model_variables = variables(20_000)
    model = Instance(
        "",
        0,
        [range(2)] * 20_000,
        [model_variables[0] != model_variables[-1], model_variables[5] | model_variables[7]],
    )
    assert count(model) == 6 * 2**19_996
    assert len(set(filter(model.allows, islice(solutions(model), 3)))) == 3


def test_fuzz_shrinks_a_nested_error_to_its_node(write):
    write(
        "signless.py",
        """
        from crosscount.problems import Abs
        from crosscount.solvers.adapters.cpsat import CpSat, integer_model
        add_definition = integer_model.IntegerModel._add_definition
        def add_signless_definition(self, result, node):
            if not isinstance(node, Abs): return add_definition(self, result, node)
            self.model.add(result == self._build_linear_expression(node.operand))
        integer_model.IntegerModel._add_definition = add_signless_definition
        class Signless(CpSat): pass
        """,
    )
    (constraint,) = load_instance(fuzz("signless.py", seed=1).saved["signless.py"]).constraints
    assert "abs(" in repr(constraint)
    assert len(repr(constraint)) < 30
