"""Edge cases of Ganak and tididi. The conformance suite has the ordinary cases."""

from functools import cache
from random import Random

import pytest

from crosscount.harness import count
from crosscount.harness.fuzzing.generators import generate_model
from crosscount.problems import Instance, Or, variables
from crosscount.problems.catalogue import CATALOGUE
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration

x, y, z = variables(3)


@pytest.fixture(params=["ganak", "tididi"])
def counter_name(request, require_solver):
    require_solver(request.param)
    return request.param


@cache
def load_solver(name):
    """Load `name` once, as Ganak starts a process to read its version."""
    return parse_solver_spec(name).load()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (Instance("", 0, []), 1),
        (Instance("", 0, [range(2), ()]), 0),
        (Instance("", 0, [range(2)] * 3), 8),
        (Instance("", 0, [range(3)] * 2, [x < y], helpers=2), 1),
        (Instance("", 0, [range(3)] * 2, [x < y, y < x], helpers=2), 0),
        (Instance("", 0, [range(2)] * 2, [x | ~x, Or([y, y])]), 2),
        (Instance("", 0, [range(3), range(2), range(3)], helpers=1), 6),  # uncorrected, tididi returns 3
    ],
)
def test_edge_cases(counter_name, model, expected):
    assert load_solver(counter_name).count(model) == expected


def test_projection(counter_name, enumerate_by_brute_force):
    solver = load_solver(counter_name)
    for model in filter(lambda model: model.helpers, map(generate_model, map(Random, range(200, 350)))):
        assert solver.count(model) == len(enumerate_by_brute_force(model)), model


@pytest.mark.parametrize("auxiliary_count", [0, 1])
def test_count_above_the_integer_string_limit(counter_name, auxiliary_count):
    model = Instance("", 0, [range(2)] * 15_000, [x | y], helpers=auxiliary_count)
    assert count(model, counter_name) == 3 << (14_998 - auxiliary_count)


def test_count_too_large_to_enumerate_uses_one_part_and_prints_no_warning(counter_name, cli):
    colourings = CATALOGUE["grid-colourings"]
    assert len(load_solver(counter_name).parts(colourings.instance(7))) == 1
    process = cli("count", 7, "-p", colourings.name, "-s", counter_name)
    assert (process.stdout, process.stderr) == (f"{colourings.known_counts[7]}\n", "")
