"""Test the parser of `--assume`."""

import pytest

from crosscount.harness.explanation.assumptions import parse_assumptions
from crosscount.problems import InputError, Instance
from crosscount.problems.arrays import Name

NAMES = (
    Name("m", (2, 2), (("1", "2"), ("Mon", "Tue"))),
    Name("colour", labels=((1, "Red"), (2, "Dark Blue"))),
    Name("is open", labels=((0, "false"), (1, "true"))),
    Name("s", (2,), (("3", "4"),), is_set=True),
)
INSTANCE = Instance("", 0, [range(-5, 5)] * 4 + [(1, 2)] + [(0, 1)] * 3, names=NAMES)


@pytest.mark.parametrize(
    ("assumptions", "expected"),
    [
        ("m[2,Mon]=-3, colour=Red", ["x2 == -3", "x4 == 1"]),
        ("m[1, Tue] == 2,m[2][Tue]=0,", ["x1 == 2", "x3 == 0"]),
        ("colour='Dark Blue',is open=true", ["x4 == 2", "x5 == 1"]),
        ("m[2,Mon]=-3; colour=Red;", ["x2 == -3", "x4 == 1"]),
        ("is open=0", ["x5 == 0"]),
        ("m=[|1,_|_,4|]", ["x0 == 1", "x3 == 4"]),
        ("s={4}", ["(x6 == 0) & (x7 == 1)"]),
        ("s={}", ["(x6 == 0) & (x7 == 0)"]),
        ({"is open": False, "s": {3}}, ["x5 == 0", "(x6 == 1) & (x7 == 0)"]),
        ({"m": [[1, "_"], ["_", 9]]}, ["x0 == 1", "x3 == 9"]),
    ],
)
def test_names_and_values_are_those_of_the_model(assumptions, expected):
    assert [
        repr(assumption.constraint) for assumption in parse_assumptions(assumptions, INSTANCE)
    ] == expected


def test_unnamed_variables_have_their_printed_names():
    (assumption,) = parse_assumptions("x1=0", Instance("", 0, [(0, 1)] * 2))
    assert (assumption.text, assumption.constraint.scope) == ("x1 = 0", (1,))


@pytest.mark.parametrize(
    ("assumptions", "message"),
    [
        ("color=Red", "no variable 'color': the closest names are colour"),
        ("m[0,Mon]=1", r"from m\[1,Mon\] to m\[2,Tue\]"),
        ("colour=1", "takes one of .*Red"),
        ("m[1,Mon]=x", "takes an integer, not 'x'"),
        ("m=[1,2]", "a list of 4 values"),
        ("m=[[1],[2,3,4]]", "has the shape 2 x 2"),
        ("m=[[1],[2],[3],[4]]", "has the shape 2 x 2"),
        ("m=[|1,2,3|4|]", "has the shape 2 x 2"),
        ("s={5}", "cannot contain '5'"),
        ("s=3", "is a set"),
        ("colour", "NAME=VALUE"),
        ("m[1,Mon]<=3", "NAME=VALUE"),
        ("m[1,Mon] != 3", "NAME=VALUE"),
        (3, "a text such as"),
    ],
)
def test_a_bad_assumption_is_refused(assumptions, message):
    with pytest.raises(InputError, match=message):
        parse_assumptions(assumptions, INSTANCE)
