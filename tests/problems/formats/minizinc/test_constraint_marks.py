"""Test that a reading with `preserves_constraints` keeps each of the user's constraints apart."""

from itertools import product
from pathlib import Path

import pytest

from crosscount.problems import InputError
from crosscount.problems.constraint_groups import group_constraints
from crosscount.problems.formats.minizinc import read
from crosscount.problems.formats.minizinc.constraint_marks import ConstraintMarker
from crosscount.problems.provenance import Source


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"constraint a /\ (b /\ c)", ["a", "b", "c"]),
        (r"constraint a /\ b \/ c", [r"a /\ b \/ c"]),
        (r"constraint a /\ b <-> c", [r"a /\ b <-> c"]),
        (r"constraint a /\ x < -1", ["a", "x < -1"]),
        ("constraint a ∧ b", ["a", "b"]),
        (r"constraint (a) \/ (b)", [r"(a) \/ (b)"]),
        (r"constraint a /\ let {var 0..1: y = x} in b /\ c", ["a", r"let {var 0..1: y = x} in b /\ c"]),
        (r"constraint let {int: k = 1} in b /\ c", ["b", "c"]),
        (r"constraint if p /\ q then a elseif r then b /\ c else d endif", ["a", "b", "c", "d"]),
        ("constraint if p then x else y endif > 2", ["if p then x else y endif > 2"]),
        ("constraint forall(i, j in S where i < j, _ in T, k = i)(a)", ["a i j"]),
        ("constraint forall([a | i in S])", ["a i"]),
        ("constraint forall([a | i in S] ++ [b])", ["forall([a | i in S] ++ [b])"]),
        ("constraint not forall(i in S)(a)", ["not forall(i in S)(a)"]),
        ("constraint redundant_constraint(forall(i in S)(a) :: domain)", ["a i"]),
        ("constraint a % b; c\n > 1", ["a > 1"]),
        ("var 0..9: y = x + 5; var int: z = y; var 0..9: w; int: k = 1", ["var 0..9: y = x + 5"]),
        (r"predicate p() = let {constraint a} in b /\ c", []),
    ],
)
def test_constraints_are_split_only_at_conjunctions(text, expected):
    marker = ConstraintMarker(Source(Path("m.mzn")), [])
    marked_text = marker.mark_constraints(Path("m.mzn"), text)
    assert [" ".join([site.location.text, *site.loop_names]) for site in marker.sites] == expected
    assert marked_text.count("\n") == text.count("\n")


def list_allowed_values(instance, variable_count):
    """Return, by location, the values of the first variables that the constraint allows on its own."""
    groups, hard_indices = group_constraints(instance)
    assignments = [
        values
        for values in product(*instance.domains)
        if all(instance.constraints[index].is_satisfied(values) for index in hard_indices)
    ]
    return {
        group.location: {
            values[:variable_count]
            for values in assignments
            if all(instance.constraints[index].is_satisfied(values) for index in group.indices)
        }
        for group in groups
    }


@pytest.mark.integration
def test_no_constraint_is_simplified_by_another(write, minizinc_release):
    conditions = {
        "x = y": lambda x, y: x == y,
        "x < y": lambda x, y: x < y,
        "x < y -> x = 1": lambda x, y: x >= y or x == 1,
        "x >= 2": lambda x, y: x >= 2,
        "x > 7": lambda x, y: False,
        "a[x] * 3 = 3": lambda x, y: x == 1,
        "iffall([x = 1, y = 1])": lambda x, y: (x == 1) == (y == 1),
        "exists([|x = 1|y = 1|])": lambda x, y: 1 in (x, y),
        "is_even(y)": lambda x, y: y % 2 == 0,
        "forall(i in 1..1 where x > i)(y = i)": lambda x, y: x <= 1 or y == 1,
    }
    text = """var 0..2: x; var 0..2: y; array[1..2] of int: a = [1, 0];
        predicate is_even(var int: v) = let {var 0..1: half} in v = 2 * half;"""
    write("m.mzn", text + "".join(f"\nconstraint {condition};" for condition in conditions))
    allowed_values = list_allowed_values(read(Source(Path("m.mzn"), preserves_constraints=True)), 2)
    assert {location.line: values for location, values in allowed_values.items()} == {
        line: {values for values in product(range(3), repeat=2) if is_allowed(*values)}
        for line, is_allowed in enumerate(conditions.values(), 3)
    }


@pytest.mark.integration
@pytest.mark.needs("minizinc")
def test_global_constraints_stay_whole_and_included_files_are_marked(write):
    write("rules.mzn", 'include "cumulative.mzn";\nconstraint cumulative(x, [2,2,1], [1,2,1], 2) :: "crew";')
    text = """\
        include "rules.mzn"; include "subcircuit.mzn";
        enum Day = {Mon, Tue}; array[1..3] of var 1..3: x;
        constraint :: "route" subcircuit(x);
        constraint forall(d in Day)(x[d] != 2);
    """
    instance = read(Source(Path(write("m.mzn", text)), preserves_constraints=True))
    groups, _ = group_constraints(instance)
    assert [(*group.location[:2], *group.location[3:5]) for group in groups] == [
        ("m.mzn", 3, "route", ()),
        ("m.mzn", 4, "", (("d", "Mon"),)),
        ("m.mzn", 4, "", (("d", "Tue"),)),
        ("rules.mzn", 2, "crew", ()),
    ]
    assert "Cumulative" in repr(instance.constraints[groups[-1].indices[0]])


@pytest.mark.integration
@pytest.mark.needs("minizinc")
@pytest.mark.parametrize(
    ("constraint", "bound"),
    [("x + y = 12", 2**31 - 2), ("x * y = 12", 10**7), ("x + y >= 10000000000", 2 * 10**10)],
)
def test_no_bound_is_inferred_from_a_removable_constraint(write, constraint, bound):
    write("m.mzn", f"var int: x; var int: y; constraint x in 0..5 /\\ y in 0..5; constraint {constraint};")
    instance = read(Source(Path("m.mzn"), preserves_constraints=True))
    assert (instance.domains[0][0], instance.domains[0][-1]) == (-bound, bound)
    assert str(bound) in instance.origin.note


@pytest.mark.integration
@pytest.mark.needs("minizinc")
def test_a_constraint_that_needs_the_bounds_of_another_is_refused_with_advice(write):
    write("m.mzn", "var int: x;\nconstraint x in 0..5;\nconstraint x < ub(x) - 1;")
    with pytest.raises(InputError, match=r"m\.mzn:3.*declare the bounds"):
        read(Source(Path("m.mzn"), preserves_constraints=True))
