"""Test the groups and their derived models against brute force over every element."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import pytest

from crosscount.harness.solution_validation.oracle import enumerate_by_brute_force
from crosscount.problems import InputError, Instance, variables
from crosscount.problems.arrays import Name
from crosscount.problems.symmetries import Generator, LiteralGenerator, Positions, Rows, Subgroup
from crosscount.problems.symmetries.conjugacy import GroupTooLarge, list_burnside_terms, list_transversals
from crosscount.problems.symmetries.fixed_model import build_fixed_model
from crosscount.problems.symmetries.group import build_group, list_generators
from crosscount.problems.symmetries.permutations import compose_permutations, iterate_cycles, map_solution


def create_instance(value_count=2, **shapes):
    names = [Name(name, shape) for name, shape in shapes.items()]
    return Instance("custom", 0, [range(value_count)] * sum(name.size for name in names), names=names)


def list_elements(group):
    elements = {frozenset(): {}}
    for element in (pending := [{}]):
        for generator in list_generators(group):
            image = compose_permutations(generator, element)
            if elements.setdefault(frozenset(image.items()), image) is image:
                pending.append(image)
    return list(elements.values())


def get_cycle_type(element):
    return frozenset(Counter(map(len, iterate_cycles(element))).items())


X = variables(9)
GROUPS = {
    "product": (create_instance(m=(3, 4)), ["rows(m)", "columns(m)"], 144),
    "diagonal": (create_instance(m=(4, 4)), ["vertices(m)"], 24),
    "redundant": (create_instance(m=(3, 3)), ["vertices(m)", "rows(m)", "columns(m)", "rows(m)"], 36),
    "wreath": (create_instance(m=(4, 4)), ["rows(m)", "square(m)"], 1152),
    "inner twist": (create_instance(x=(5,), y=(5,)), ["positions(x)", "cycle(x,y)"], 600),
    "three blocks": (create_instance(x=(9,)), [Positions(X[:3]), Rows([X[:3], X[3:6], X[6:]])], 1296),
    "twisted blocks": (create_instance(x=(6,)), [Positions(X[:3]), [3, 4, 5, 1, 2, 0]], 72),
    "overlapping": (create_instance(x=(5,)), [Positions(X[:3]), Positions(X[2:5])], 120),
    "dihedral": (create_instance(x=(6,)), ["cycle(x)", "reversal(x)"], 12),
    "unequal lengths": (create_instance(x=(4,), y=(3,)), ["reversal(x,y)"], 2),
    "complement": (create_instance(4, x=(3,)), ["complement(x)", "reversal(x)"], 4),
    "values": (create_instance(3, x=(4,)), ["positions(x)", "values(x)"], 144),
    "board": (create_instance(4, x=(4,)), ["square(x)"], 8),
    "together": (create_instance(m=(3, 2), load=(3,)), ["rows(m, load)", "columns(m)"], 12),
    "trivial": (create_instance(m=(1, 1)), ["square(m)", "rows(m)"], 1),
}


@pytest.mark.parametrize(("instance", "symmetries", "order"), GROUPS.values(), ids=GROUPS)
def test_terms_and_transversals_cover_the_group(instance, symmetries, order):
    group = build_group(symmetries, instance)
    elements = list_elements(group)
    assert len(elements) == order

    # Conjugate elements, and those with the same cycles, have the same cycle type.
    weights, terms = Counter(), list_burnside_terms(group)
    for element, weight in terms:
        weights[get_cycle_type(element)] += weight
    expected = Counter(map(get_cycle_type, elements))
    assert weights == {cycle_type: Fraction(count, order) for cycle_type, count in expected.items()}
    assert terms[0].element == {}

    products = [{}]
    for transversal in list_transversals(group):
        products = list(
            {
                frozenset(item.items()): item
                for item in (compose_permutations(*pair) for pair in product(products, transversal))
            }.values()
        )
    assert {frozenset(item.items()) for item in products} == {frozenset(item.items()) for item in elements}


@pytest.mark.parametrize(
    ("instance", "symmetries"),
    [
        (create_instance(3, x=(4,)), ["cycle(x)", "values(x)"]),
        (create_instance(4, x=(4,)), ["square(x)"]),
        (create_instance(3, x=(3,)).restrict_domains({0: [0, 1]}), ["positions(x)", "values(x)"]),
        (create_instance(3, x=(2,)), [Generator(X[:2], [X[1] + 1, X[0] - 1])]),
    ],
)
def test_a_fixed_model_has_as_many_solutions_as_the_element_fixes(instance, symmetries):
    instance = instance.replace_unvalidated(constraints=(X[0] + X[1] != 1,))
    solutions = enumerate_by_brute_force(instance)
    for element in list_elements(build_group(symmetries, instance)):
        expected = sum(map_solution(element, solution) == solution for solution in solutions)
        assert len(enumerate_by_brute_force(build_fixed_model(instance, element))) == expected


def test_large_symmetric_groups_are_not_listed():
    instance = create_instance(m=(8, 8))
    assert len(list_burnside_terms(build_group(["rows(m)", "columns(m)"], instance))) == 22 * 22
    edges = list(combinations(range(10), 2))
    swaps = [{vertex: vertex + 1, vertex + 1: vertex} for vertex in range(9)]
    x = variables(45)
    relabellings = Subgroup(
        Generator(x, [x[edges.index(tuple(sorted(swap.get(end, end) for end in edge)))] for edge in edges])
        for swap in swaps
    )
    terms = list_burnside_terms(build_group(relabellings, create_instance(x=(45,))))
    # OEIS A000088
    assert (
        sum(
            weight * 2 ** (45 - sum(len(cycle) - 1 for cycle in iterate_cycles(element)))
            for element, weight in terms
        )
        == 12005168
    )


@pytest.mark.parametrize(
    ("length", "symmetries", "message"),
    [
        (60, ["positions(x)"], "966,467 conjugacy classes"),
        (12, ["cycle(x)", [1, 0, *range(2, 12)]], "479,001,600"),
    ],
)
def test_a_group_with_too_many_classes_or_elements_is_refused(length, symmetries, message):
    with pytest.raises(GroupTooLarge, match=message):
        list_burnside_terms(build_group(symmetries, create_instance(x=(length,))))


def test_scalars_with_indices_in_their_names_form_an_array():
    names = ["m_1_10", "m_1_2", "m[2,10]", "m[2,2]", "other"]
    instance = create_instance(**dict.fromkeys(names, ()))
    for text, expected in [("rows(m)", (2, 3, 0, 1, 4)), ("reversal(m[2,2], other)", (0, 1, 2, 4, 3))]:
        (generator,) = list_generators(build_group(text, instance))
        assert map_solution(generator, (0, 1, 2, 3, 4)) == expected


def test_values_keeps_the_absent_value_and_permutes_the_members_of_sets():
    names = [Name("s", (2, 2), is_set=True), Name("x", (2,), labels=((0, "<>"),))]
    instance = Instance("custom", 0, [range(2)] * 4 + [range(3)] * 2, names=names)
    members, values = list_generators(build_group(["values(s)", "values(x)"], instance))
    assert map_solution(members, (1, 0, 1, 1, 0, 1)) == (0, 1, 1, 1, 0, 1)
    assert map_solution(values, (1, 0, 1, 1, 0, 1)) == (1, 0, 1, 1, 0, 2)


def test_scalar_sets_are_one_sequence_if_they_have_the_same_possible_members():
    members = {"a": ("1", "2"), "b": ("1", "2"), "c": ("2", "3")}
    names = [Name(name, (2,), (axis,), is_set=True) for name, axis in members.items()]
    instance = Instance("custom", 0, [range(2)] * 6, names=names)
    (generator,) = list_generators(build_group("positions(a,b)", instance))
    assert map_solution(generator, (1, 0, 0, 0, 0, 1)) == (0, 0, 1, 0, 0, 1)
    for symmetry in ("positions(b,c)", "values(b,c)"):
        with pytest.raises(InputError, match="b and c differ in their possible members"):
            build_group(symmetry, instance)


def test_values_keeps_the_exceptions():
    instance = Instance("custom", 0, [range(4)] * 4, names=[Name("x", (4,), labels=((1, "EMPTY"),))])
    (generator,) = list_generators(build_group("values(x except EMPTY, 2)", instance))
    assert map_solution(generator, (0, 1, 2, 3)) == (3, 1, 2, 0)


@pytest.mark.parametrize(
    ("symmetry", "message"),
    [
        ("rows", r"write KIND\(ARRAY\)"),
        ("rows()", r"write KIND\(ARRAY\)"),
        ("rows(y)", "no counted variable is named 'y': the model has m, x, e_0_1, e_1_0"),
        ("rows(m), columns(m)", "give each its own --symmetry"),
        ("rows(h)", "h is not counted"),
        ("rows(m,m)", "occurs twice"),
        ("columns(x)", "needs a matrix"),
        ("columns(m,x)", r"differ in length: \[2, 3\]"),
        ("vertices(m)", r"differ in length: \[2, 3\]"),
        ("square(m)", "not one of 2 x 3"),
        ("square(x)", "not 2 variables with values 0..2"),
        ("rows(m except 0)", "only values"),
        ("values(m except RED)", "'RED' is no integer"),
        ("rows(e)", "do not form a complete array"),
        ([[0, 0]], r"a permutation of range\(10\)"),
        (Positions(variables(11)[9:]), "h is not a counted variable"),
        (LiteralGenerator(X[:2], lambda index, value: (0, value)), "two values to the same value"),
        (LiteralGenerator(X[:2], lambda index, value: (1 // index, value)), "ZeroDivisionError"),
    ],
)
def test_a_bad_symmetry_is_reported(symmetry, message):
    instance = create_instance(3, m=(2, 3), x=(2,), e_0_1=(), e_1_0=(), h=()).replace_unvalidated(helpers=1)
    with pytest.raises(InputError, match=message):
        build_group(symmetry, instance)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("reversal(x,y)", (3, 1, 0, 0, 2)),
        ("complement(x)", (3, 2, 0, 2, 0)),
        ("complement(x,y except 0)", (0, 3, 1, 2, 0)),
    ],
)
def test_reversal_and_complement(text, expected):
    (generator,) = list_generators(build_group(text, create_instance(4, x=(3,), y=(2,))))
    assert map_solution(generator, (0, 1, 3, 2, 0)) == expected
