from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import constraint
import pytest

from crosscount.harness import InputError, diff
from crosscount.problems import Instance, formats, variables
from crosscount.problems.arrays import Name
from crosscount.problems.provenance import Source

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("solve_in_process")]
x, y = variables(2)


def get_counts(difference):
    return difference.only_first, difference.only_second, difference.both


def build_model(names, constraints=()):
    return Instance("", 0, [range(3)] * sum(name.size for name in names), constraints, names=names)


def build_python_problem(values):
    problem = constraint.Problem()
    problem.addVariable("v", values)
    return problem


@pytest.mark.needs("minizinc")
@pytest.mark.parametrize(
    ("first", "second", "expected_counts", "is_by_name"),
    [
        (
            "enum E={A,B,C}; array[E,1..2] of var 0..1: v; constraint v[A,1]>v[C,2];",
            "enum E={C,A,B}; array[E,1..2] of var 0..1: v; constraint v[A,1]>v[C,2];",
            (0, 0, 16),
            True,
        ),
        (
            "enum E={A,B}; array[E] of var 0..2: v; constraint v[A]=0;",
            "enum E={B,A}; array[E] of var 0..2: v; constraint v[B]=0;",
            (2, 2, 1),
            True,
        ),
        ("enum E={A,B}; var E: v;", "enum E={C,D}; var E: v;", (2, 2, 0), True),
        ("enum E={Up,up}; var E: v; constraint v=up;", "enum E={up,UP}; var E: v;", (0, 1, 1), True),
        ("enum E={A,B}; var E: v;", "var 1..3: v;", (0, 1, 2), False),
        ("var set of 1..3: v;", "var set of 2..5: v; constraint not (5 in v);", (4, 4, 4), True),
        (
            "enum E={A,B}; var set of E: v; constraint A in v;",
            "enum E={B,A}; var set of {A}: v;",
            (1, 1, 1),
            True,
        ),
        ("var opt 1..2: v;", "var opt -1..2: v;", (0, 2, 3), True),
        ("var opt 1..2: v;", "var {-1,1,2}: v;", (1, 1, 2), True),
        ("var opt 1..5000: v;", "var opt -1..5000: v;", (0, 2, 5001), True),
        ("var bool: v; constraint v;", "var 1..1: v;", (0, 0, 1), True),
        ("array[1..2] of var 0..1: v;", "array[0..1] of var bool: v;", (0, 0, 4), False),
    ],
)
def test_minizinc_models_match_by_label(write, first, second, expected_counts, is_by_name):
    def read_model(text):
        """Drop the source map, with which each example would read its model again."""
        return formats.read(Source(Path(write("model.mzn", text)))).replace_unvalidated(source_map=None)

    difference = diff(read_model(first), read_model(second))
    assert (get_counts(difference), difference.is_by_name) == (expected_counts, is_by_name)


@pytest.mark.parametrize(
    ("first", "second", "expected_counts"),
    [
        ([0.25, 0.75], [0.75, 1.25], (1, 1, 1)),
        (["0", "1"], [0, 1], (2, 2, 0)),
        (["a", "b"], [0, 1], (2, 2, 0)),
        (["a", "A"], ["A", "b"], (1, 1, 1)),
        ([1, "1", None], ["None", "1"], (2, 1, 1)),
        ([True, 2.0, Fraction(1, 2), (1, 2.0)], [(1, 2), Decimal("0.5"), 2, 1], (0, 0, 4)),
        ([frozenset([0, 8]), "a", 0], ["a", frozenset([8, 0])], (1, 0, 2)),
    ],
)
def test_python_values_match_by_equality(first, second, expected_counts):
    assert get_counts(diff(build_python_problem(first), build_python_problem(second))) == expected_counts


def test_python_values_without_a_repr_are_rejected():
    with pytest.raises(InputError, match="define its __repr__"):
        diff(build_python_problem([object()]), build_python_problem([object()]))


def test_xcsp3_symbols_match_by_text(write):
    template = (
        '<instance format="XCSP3" type="CSP"><variables><var id="v" type="symbolic">{}</var></variables>'
        "<constraints><intension>ne(v,low)</intension></constraints></instance>"
    )
    first = write("first.xml", template.format("low mid high"))
    difference = diff(first, write("second.xml", template.format("mid High low")))
    assert get_counts(difference) == (1, 1, 1)
    assert difference.first_example.rejected_by == "having no solution with v = high"
    assert diff(first, build_python_problem(["high", "mid"])).verdict == "agree"


def test_dimacs_variables_match_by_name_or_number(write):
    first = write("first.cnf", "c 1 Door\nc 2 Lock\np cnf 2 1\n1 -2 0\n")
    assert get_counts(diff(first, write("second.cnf", "c 1 Lock\nc 2 Door\np cnf 2 1\n1 -2 0\n"))) == (
        1,
        1,
        2,
    )
    with pytest.raises(InputError, match=r"\{1, 2\} and \{2, 3\}, are not the same set"):
        diff(
            write("low.cnf", "p cnf 3 0\nc p show 1 2 0\n"), write("high.cnf", "p cnf 3 0\nc p show 2 3 0\n")
        )


def test_scalars_match_an_array_by_index_label_or_position():
    scalars = build_model([Name("a"), Name("b")], [x < y])
    difference = diff(build_model([Name("q", (2,))], [x < y]), scalars)
    assert (difference.verdict, difference.is_by_name) == ("agree", False)
    difference = diff(build_model([Name("q", (2,), (("b", "a"),))], [y < x]), scalars)
    assert (difference.verdict, difference.is_by_name) == ("agree", True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([Name("a"), Name("b")], [Name("b"), Name("c")]),
        ([Name("a"), Name("b")], [Name("a"), Name("b"), Name("c")]),
        ([Name("q", (2,), (("A", "B"),))], [Name("q", (2,), (("A", "C"),))]),
        ([Name("q", (2,), (("A", "B"),))], [Name("r", (2,), (("a", "b"),))]),
    ],
)
def test_ambiguous_variables_are_rejected(first, second):
    with pytest.raises(InputError, match="--on"):
        diff(build_model(first), build_model(second))


def test_suggested_option_has_every_common_name():
    names = list(map(Name, "abcdefghi"))
    with pytest.raises(InputError, match=r"--on a,b,c,d,e,f,g,h$"):
        diff(build_model(names[:-1]), build_model(names))


def test_mismatch_lists_the_names_that_differ():
    shared = [Name(f"work_{index}") for index in range(40)]
    first = build_model([*shared, Name("grid", (2,)), Name("slack_1"), Name("slack_2")])
    second = build_model([*shared, Name("grid", (3,)), Name("slack_1")])
    with pytest.raises(InputError) as error:
        diff(first, second)
    assert str(error.value).endswith(
        "only the first model has grid[2], slack_2; only the second model has grid[3]. "
        "Choose them with --on 'work_*'"
    )


def test_assignment_text_uses_labels():
    assert Name("c", (2,), labels=((1, "red"),)).format_assignment(1, 1) == "c[1] = red"
    groups = Name("g", (2, 3), (("1", "2"), ("a", "b", "c")), is_set=True)
    assert [groups.format_assignment(5, value) for value in (0, 1)] == ["c not in g[2]", "c in g[2]"]
