import pickle
from dataclasses import replace
from functools import partial

from crosscount.problems import Instance, variables
from crosscount.problems.constraint_groups import ConstraintGroup, group_constraints
from crosscount.problems.formats.json.serializer import encode_instance
from crosscount.problems.locations import DECLARATION, Definition, Location
from crosscount.problems.serialization import pickle_by_value
from crosscount.problems.solution_grid import format_source_constraint

x = variables(5)
FIRST = Location("model.mzn", 3, "x[i] < x[j]", "order", (("i", "0"), ("j", "1")))
SECOND = Location("model.mzn", 4)


def create_instance(constraints, entries=None):
    instance = Instance("custom", 5, [range(9)] * 5, constraints, helpers=3)
    return instance if entries is None else instance.attach_locations(partial(list, entries))


def test_locations_follow_constraints_that_are_dropped_added_reordered_and_pickled():
    instance = create_instance([x[0] < x[1], x[0] != 1, x[1] != 2], [FIRST, None, SECOND])
    first, _, third = instance.constraints
    changed = pickle.loads(pickle.dumps(replace(instance, constraints=[third, x[0] < x[1], first])))
    assert list(map(changed.find_location, changed.constraints)) == [SECOND, None, FIRST]


def test_locations_are_no_part_of_the_identity():
    instance = create_instance([x[0] < x[1]])
    located = instance.attach_locations(partial(list, [FIRST]))
    assert located == instance and hash(located) == hash(instance)
    assert encode_instance(located) == encode_instance(instance)
    assert pickle_by_value(located) == pickle_by_value(instance)
    assert b"source_map" not in pickle_by_value(located)


def test_a_constraint_is_formatted_as_its_source_text_or_else_as_its_formula():
    instance = create_instance([x[0] < x[1], x[0] != 1, x[1] != 2], [FIRST, SECOND, DECLARATION])
    assert [format_source_constraint(constraint, instance) for constraint in instance.constraints] == [
        'model.mzn:3 "order" (i=0, j=1): x[i] < x[j]',
        "model.mzn:4: x0 != 1",
        "x1 != 2",
    ]


def test_groups_share_the_definitions_that_they_use():
    entry_by_constraint = [
        (x[2] == x[0] * x[1], Definition(FIRST, 2)),
        (x[3] == abs(x[2] - 4), Definition(FIRST, 3)),
        (x[3] != 1, FIRST),
        (x[2] != 6, SECOND),
        (x[0] != 1, FIRST),
        (x[4] == x[0] // x[1], Definition(SECOND, 4)),  # unused, but it excludes x[1] == 0
        (x[0] != 7, DECLARATION),
        (x[0] != 8, None),
    ]
    groups, declaration_indices = group_constraints(create_instance(*zip(*entry_by_constraint, strict=True)))
    assert groups == [
        ConstraintGroup(FIRST, (2, 4), (0, 1)),
        ConstraintGroup(SECOND, (3, 5), (0,)),
        ConstraintGroup(None, (7,)),
    ]
    assert declaration_indices == [6]


def test_without_locations_each_constraint_is_a_group():
    groups, declaration_indices = group_constraints(create_instance([x[0] != 1, x[0] != 1]))
    assert ([group.indices for group in groups], declaration_indices) == ([(0,), (1,)], [])
