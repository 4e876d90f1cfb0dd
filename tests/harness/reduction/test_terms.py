from itertools import islice

import pytest

from crosscount.harness.reduction.formats.term_model import create_identifiers
from crosscount.harness.reduction.formats.terms import (
    Call,
    Variable,
    filter_list_items,
    simplify_integers,
    simplify_structure,
)

X, Y, Z = map(Variable, "xyz")


def test_equally_long_lists_lose_the_same_indices_first():
    weighted_sum = Call("sum", ((X, Y, Z), (1, 2, 3)))
    assert [term.arguments for term in islice(simplify_structure(weighted_sum, 1), 3)] == [
        ((Y, Z), (2, 3)),
        ((X, Z), (1, 3)),
        ((X, Y), (1, 2)),
    ]


def test_a_table_loses_rows_and_columns_and_stays_rectangular():
    table = Call("table", ((X, Y), ((0, 1), (2, 3), (4, 5))))
    simplified = [term.arguments for term in simplify_structure(table, 1)]
    assert ((X, Y), ((0, 1), (4, 5))) in simplified
    assert ((Y,), ((1,), (3,), (5,))) in simplified
    assert all(len(set(map(len, rows))) == 1 for _, rows in simplified)


@pytest.mark.parametrize(("min_length", "expected"), [(0, [()]), (1, [])])
def test_a_list_keeps_its_minimum_length(min_length, expected):
    assert list(simplify_structure((X,), min_length)) == expected


def test_only_an_expression_is_replaced_by_an_operand():
    negation = Call("not", (X,), is_expression=True)
    assert list(simplify_structure(Call("field", (negation,)), 1)) == [Call("field", (X,))]


def test_integers_approach_zero_and_other_atoms_stay():
    assert list(simplify_integers((-9, True, 2.5, "7", 0))) == [
        (value, True, 2.5, "7", 0) for value in (0, -1, -4)
    ]


def test_an_annotation_loses_the_items_of_removed_variables():
    hints = Call("hints", ((Call("pair", (X, 1)), Call("pair", (Y, 2))),))
    assert filter_list_items(hints, {"y"}) == Call("hints", ((Call("pair", (Y, 2)),),))


def test_identifiers_are_distinct_and_avoid_reserved_names():
    names = ["x[1,2]", "x[1][2]", "", "7", "model", 'é"\n']
    assert create_identifiers(names, {"model"}) == ["x_1_2", "x_1_2_1", "v2", "v7", "model_4", "v5"]
