"""What models mean, against plain Python that shares nothing with the nodes."""

import operator
import pickle
from functools import reduce
from itertools import permutations, product

import numpy as np
import pytest

from crosscount import problems
from crosscount.problems import InputError, Instance, Problem, array, maximize, variables

x, y, z = xyz = variables(3)


def evaluate_or_false(function, *values):
    try:
        return bool(function(*values))
    except ZeroDivisionError, KeyError:
        return False


@pytest.mark.parametrize(
    "text",
    [
        "x + y == 2 - z",
        "(x == 1) | (y == 1)",
        "(x < y) & (y < z)",
        "(x < y) ^ (y < z) ^ (x == 0)",
        "sum(v == 1 for v in (x, y, z)) == 2",
        "(x == y) == (y != z)",
        "x * y * z - 2 * x >= abs(y - z)",
        "x // y == z",
        "x % y == z",
        "7 // x + 7 % y > z",
        "x ** 2 + 2 ** abs(y) == z + 3",
        "0 * (x // y) == 0",
        "(x > 0) * y == z",
    ],
)
def test_operators_mean_what_python_means(text):
    function = eval(f"lambda x, y, z: {text}")
    constraint = function(x, y, z)
    for values in product(range(-3, 4), repeat=3):
        assert constraint.is_satisfied(values) == evaluate_or_false(function, *values), values


GRID = [[1, 2], [3, 0], [-1, 1]]
CELLS = {(i, j): cell for i, row in enumerate(GRID) for j, cell in enumerate(row)}
EVEN_ONES = [("even", 0, "even"), ("even", 1, "odd"), ("odd", 0, "odd"), ("odd", 1, "even")]
REFERENCE_PREDICATES = [
    ("Array(GRID)[x, y] == z", lambda x, y, z: CELLS[x, y] == z),
    ("Array(GRID)[x][y] == z", lambda x, y, z: CELLS[x, y] == z),
    ("Array(GRID)[x, 1] == z", lambda x, y, z: CELLS[x, 1] == z),
    ("~(xyz[x] == 1)", lambda *v: not (0 <= v[0] < 3 and v[v[0]] == 1)),
    ("(x // y == 1) | (z == 0)", lambda x, y, z: z == 0 or (y and x // y == 1)),
    ("IfThenElse(y == 0, 1, x // y) == z", lambda x, y, z: (1 if y == 0 else x // y) == z),
    ("x ** y == z", lambda x, y, z: y >= 0 and x**y == z),
    ("Quotient(x, y) == z", lambda x, y, z: int(x / y) == z),
    ("Remainder(x, y) == z", lambda x, y, z: x - y * int(x / y) == z),
    ("Min([x, y]) < Max([y, z])", lambda x, y, z: min(x, y) < max(y, z)),
    ("Occurrences([x, y, 1], z) == 2", lambda x, y, z: [x, y, 1].count(z) == 2),
    ("DistinctValues(xyz) == 2", lambda *v: len(set(v)) == 2),
    ("(x > 0).implies(y.is_in({1, 3}))", lambda x, y, z: x <= 0 or y in (1, 3)),
    ("AllDifferent(xyz, exceptions=[0])", lambda *v: all(v.count(item) == 1 for item in v if item)),
    ("Table([x, y + 1], [(1, None), (2, 2)], False)", lambda x, y, z: x != 1 and (x, y) != (2, 1)),
    ("Regular(xyz, EVEN_ONES, 'even', ['even'])", lambda *v: set(v) <= {0, 1} and sum(v) % 2 == 0),
    (
        "MDD([x, y], [('r', 1, 'a'), ('r', 2, 'b'), ('a', 0, 't'), ('b', 3, 't')])",
        lambda *v: v[:2] in [(1, 0), (2, 3)],
    ),
    ("Circuit(xyz)", lambda *v: v in [(1, 2, 0), (2, 0, 1)]),
    (
        "Tours([0, 1, 0, 1], [1, 0, 0, 1], [x > 0, y > 0, z > 0, z > 0])",
        lambda x, y, z: (x > 0) == (y > 0) != (z > 0),
    ),
    (
        "Tours([0, 1, 1, 2, 2], [1, 0, 2, 0, 1], [x > 0, y > 0, z > 0, x > 0, x < 0], True)",
        lambda x, y, z: min(x, z) > 0 >= y,
    ),
    (
        "Packing([x, 0], [1, 2], [y, 0], [2, 1], [z > 0, True])",
        lambda x, y, z: not (z > 0 and x in (0, 1) and y in (-1, 0)),
    ),
    ("Inverse(xyz, [1, 2, 0])", lambda *v: v == (2, 0, 1)),
    ("LexLess([x, y], [y, z])", lambda x, y, z: x < y or (x == y and y < z)),
    ("LexLess([x], [y, z], or_equal=True)", lambda x, y, z: x <= y),
    ("Cardinality([x, y], [1, 2], [z, 1], closed=True)", lambda x, y, z: {x, y} == {1, 2} and z == 1),
    ("NoOverlap([x, y], [2, z])", lambda x, y, z: z >= 0 and (x + 2 <= y or y + z <= x)),
    ("Cumulative([x, y], [2, 1], [2, 1], z)", lambda x, y, z: z >= (3 if y in (x, x + 1) else 2)),
]


@pytest.mark.parametrize(
    ("text", "predicate"), REFERENCE_PREDICATES, ids=[text for text, _ in REFERENCE_PREDICATES]
)
def test_each_kind_matches_its_reference_predicate(text, predicate):
    constraint = eval(text, vars(problems) | globals())
    actual = [constraint.is_satisfied(values) for values in product(range(-2, 4), repeat=3)]
    assert actual == [evaluate_or_false(predicate, *values) for values in product(range(-2, 4), repeat=3)]
    assert any(actual)


class SingleConstraintProblem(Problem):
    def __init__(self, text):
        self.text = text

    def domains(self, n):
        return [range(3)] * 3

    def constraints(self, n, x):
        yield eval(self.text, {"x": x})


@pytest.mark.parametrize(
    "text",
    [
        "x[0] == 1 or x[1] == 1",
        "x[0] == 1 and x[1] == 1",
        "not x[0] == 1",
        "x[1] == (1 if x[0] > 0 else 2)",
        "x[0] in [1, 2]",
        "x[0] in range(2)",
        "x[0] in {1, 2}",
        "sum(v not in {1: 'a'} for v in x) == 1",
        "max(x) == 2",
        "sorted(x)[0] == 1",
        "any(v == 1 for v in x)",
        "x[0] < x[1] < x[2]",
        "x[0] == 1 | x[1] == 1",
        "x[:1] == x[1:2]",
        "x[:2] != [1, 2]",
        "x.count(1) == 2",
    ],
)
def test_pythons_own_logic_is_refused_with_advice(text):
    with pytest.raises(InputError, match=r"no truth value.*write"):
        SingleConstraintProblem(text).instance(1)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("sum(x[:0]) == 0", 27),
        ("sum(x[:0]) > 0", 0),
        ("{x[0] + 1: x[1]}[x[0] + 1] == len({x[0], x[0], -x[0], -2 * x[0]}) - 1", 9),
    ],
)
def test_constant_conditions_are_accepted(text, count, enumerate_by_brute_force):
    assert len(enumerate_by_brute_force(SingleConstraintProblem(text).instance(1))) == count


@pytest.mark.parametrize("text", ["x[0] == None", "x[0] != 'red'", "x[0] == 0.5", "x[0] == [1]"])
def test_a_comparison_with_no_number_is_refused(text):
    with pytest.raises(InputError, match="whole number"):
        SingleConstraintProblem(text).instance(1)


def test_numpy_operands_are_accepted():
    assert (np.int64(2) * x + np.dot(np.array([1, 2]), np.array([y, z])) >= np.int32(1)).key() == (
        2 * x + y + 2 * z >= 1
    ).key()


@pytest.mark.parametrize("join", [operator.add, operator.or_, operator.and_, operator.xor])
def test_long_chains_from_either_side(join):
    operands = variables(3000)
    values = [variable % 3 == 0 for variable in range(3000)]
    expected = reduce(join, values)
    for chain in (reduce(join, operands), reduce(lambda a, b: join(b, a), operands)):
        assert (
            pickle.loads(pickle.dumps(chain)).compute_value(values)
            == (chain + 0).compute_value(values)
            == expected
        )


def test_a_shared_prefix_of_two_sums():
    operands = variables(100)
    prefix = sum(operands[:50])
    first, second = prefix + operands[50], prefix - operands[0]
    assert [len(item.scope) for item in (first, second, prefix, first + first)] == [51, 49, 50, 51]


def test_constraints_print_as_they_were_written():
    for text in (
        "x0 + 2*x1 <= 5",
        "x0 < x1",
        "(x0 == 1) | (abs(x1 - x2) >= 2)",
        "AllDifferent([x0, x1 + 1])",
    ):
        assert repr(eval(text, {**vars(problems), "x0": x, "x1": y, "x2": z})) == text


class Rota(Problem):
    def domains(self, n):
        return {"shift": array(range(2), n, 2), "boss": range(n)}

    def helpers(self, n):
        return {"spare": array(lambda day: range(day + 1), 2)}

    def constraints(self, n, x):
        yield x.shift[x.boss, 0] == 1
        yield sum(x.shift[:, 1]) == x["spare"][1]

    def objective(self, n, x):
        return maximize(sum(x.shift.flat))


def test_names_shapes_helpers_and_an_objective(enumerate_by_brute_force):
    instance = Rota().instance(2)
    assert [instance.get_variable_name(variable) for variable in (1, 2, 4, 6)] == [
        "shift[0,1]",
        "shift[1,0]",
        "boss",
        "spare[1]",
    ]
    assert (instance.counted, instance.domains[5:], instance.objective.is_maximised) == (
        5,
        ((0,), (0, 1)),
        True,
    )
    assert len(enumerate_by_brute_force(instance)) == 2 * 2 * 3
    assert instance.project_solution((0, 1, 1, 0, 1, 0, 1)).shift == ((0, 1), (1, 0))


def test_wide_domains_read_like_tuples():
    values = sorted({*range(-300, 0), *range(5, 200), 1000})
    domain = Instance("", 1, [values]).domains[0]
    assert (list(domain), len(domain), domain[300], domain[-1]) == (values, len(values), 5, 1000)
    for start, stop in permutations([0, 7, 299, 301, 496], 2):
        assert list(domain[start:stop]) == values[start:stop]
    huge = Instance("", 1, [range(10**9)])
    assert huge.restrict_domains({0: range(5, 10**12)}).assignments == 10**9 - 5
    assert huge.restrict_domains({0: [7, -1]}).domains == ((7,),)
