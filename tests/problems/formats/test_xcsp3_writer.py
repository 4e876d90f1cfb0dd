from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from crosscount.harness.fuzzing.generators import BOOLEAN_KINDS, INTEGER_KINDS, generate_model
from crosscount.problems import (
    AllDifferent,
    Circuit,
    Cumulative,
    InputError,
    Instance,
    Inverse,
    NoOverlap,
    maximize,
    variables,
)
from crosscount.problems.arrays import Name
from crosscount.problems.formats import read, serialize_instance
from crosscount.problems.lowering import are_auxiliaries_determined
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking
from crosscount.solvers.native.ace import Ace

KINDS = [None, *BOOLEAN_KINDS, *INTEGER_KINDS]


def write_and_read(instance):
    Path("model.xml").write_text(serialize_instance(instance, "xcsp3"))
    return read(Source(Path("model.xml")))


def generate_models(seeds):
    for seed in seeds:
        instance = generate_model(Random(seed), KINDS[seed % len(KINDS)])
        yield instance if are_auxiliaries_determined(instance) else replace(instance, helpers=0)


@pytest.mark.integration
@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_random_models_keep_their_solutions(first_seed, enumerate_by_brute_force):
    for instance in generate_models(range(first_seed, first_seed + 100)):
        solutions = Backtracking().solutions(write_and_read(instance))
        assert sorted(solution[: instance.counted] for solution in solutions) == enumerate_by_brute_force(
            instance
        ), instance


@pytest.mark.integration
@pytest.mark.needs("java")
def test_ace_counts_global_constraints(enumerate_by_brute_force):
    x, y = variables(6)[:3], variables(6)[3:]
    constraints = (
        Circuit(x),
        Inverse(x, y),
        NoOverlap([x[0], 2 * y[0]], [1, 2]),
        Cumulative(x, [2] * 3, [1] * 3, 2),
    )
    with_globals = Instance("", 0, (range(3),) * 7, constraints)
    assert all(
        f"<{tag}>" in serialize_instance(with_globals, "xcsp3")
        for tag in ("circuit", "channel", "noOverlap", "cumulative")
    )
    assert Ace().count(write_and_read(with_globals)) == len(enumerate_by_brute_force(with_globals))


@pytest.mark.integration
@pytest.mark.needs("java")
def test_ace_counts_a_channel_of_variables_that_lack_some_indices(enumerate_by_brute_force):
    x = variables(6)
    instance = Instance("", 0, ((0, 2), (1,), *(range(3),) * 4), (Inverse(x[:3], x[3:]),))
    assert "<channel>" in serialize_instance(instance, "xcsp3")
    assert Ace().count(write_and_read(instance)) == len(enumerate_by_brute_force(instance)) == 2


@pytest.mark.integration
@pytest.mark.needs("java")
@pytest.mark.parametrize(
    "instance", [Instance("", 0, ()), Instance("", 0, ((),)), *generate_models(range(0, 35, 7))]
)
def test_ace_finds_the_same_count(instance, enumerate_by_brute_force):
    assert Ace().count(write_and_read(instance)) == len(enumerate_by_brute_force(instance)), instance


def test_valid_names_are_preserved():
    names = Name("a b"), Name("a_b"), Name("add"), Name("x", (1, 2)), Name("2é"), Name("none", (0,))
    restored = write_and_read(Instance("", 0, ((0, 1),) * 7, (AllDifferent(variables(2)),), names=names))
    assert [name[:2] for name in restored.names] == [
        *((name, ()) for name in ("a_b_2", "a_b", "add_2")),
        *(("x", (1, 2)), ("v2_", ()), ("x_2", (1,))),
    ]
    assert Backtracking().count(restored) == 2**6


def test_objective_is_preserved_and_removes_no_solution():
    x, y = variables(2)
    restored = write_and_read(Instance("", 0, (range(7), range(3)), objective=maximize(x // y)))
    values = [
        restored.objective.expression.compute_value(solution)
        for solution in Backtracking().solutions(restored)
    ]
    assert (len(values), max(values), restored.objective.is_maximised) == (21, 6, True)


def test_auxiliary_variables_must_be_determined():
    x, auxiliary = variables(2)
    determined = Instance("", 0, (range(3), range(9)), (auxiliary == x * x,), helpers=1)
    assert Backtracking().count(write_and_read(determined)) == 3
    with pytest.raises(InputError, match="json, mzn or cnf"):
        serialize_instance(replace(determined, constraints=(auxiliary > x,)), "xcsp3")
