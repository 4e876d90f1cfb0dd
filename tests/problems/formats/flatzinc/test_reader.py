import gzip
import random
import re
from itertools import combinations, product
from math import fmod
from pathlib import Path

import pytest

from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source


def read_model(text, **source):
    Path("model.fzn").write_text(text)
    return read(Source(Path("model.fzn"), **source))


def compute_power(base, exponent):
    return base**exponent if exponent >= 0 else int(1 / base**-exponent) if base else None


INTEGER_PREDICATES = {
    "int_eq(x, y)": lambda x, y, z: x == y,
    "int_ne(x, 1)": lambda x, y, z: x != 1,
    "int_lt(0, y)": lambda x, y, z: y > 0,
    "int_ge(x, y)": lambda x, y, z: x >= y,
    "int_lin_le([2, -1, 1, 3], [x, y, x, 1], 2)": lambda x, y, z: 3 * x - y + 3 <= 2,
    "int_lin_ne([1, 1], [x, z], 0)": lambda x, y, z: x + z != 0,
    "int_plus(x, y, z)": lambda x, y, z: x + y == z,
    "int_times(x, y, z)": lambda x, y, z: x * y == z,
    "int_abs(x, y)": lambda x, y, z: abs(x) == y,
    "int_div(x, y, z)": lambda x, y, z: y != 0 and int(x / y) == z,
    "int_mod(x, y, z)": lambda x, y, z: y != 0 and fmod(x, y) == z,
    "int_pow(x, y, z)": lambda x, y, z: compute_power(x, y) == z,
    "int_pow_fixed(x, -1, z)": lambda x, y, z: compute_power(x, -1) == z,
    "int_min(x, y, z)": lambda x, y, z: min(x, y) == z,
    "array_int_maximum(x, [y, z, -1])": lambda x, y, z: x == max(y, z, -1),
    "array_var_int_element(x, [y, 2], z)": lambda x, y, z: {1: y, 2: 2}.get(x) == z,
    "set_in(x, {-2, 1})": lambda x, y, z: x in (-2, 1),
    "fzn_all_different_int([x, y, z])": lambda *xs: len(set(xs)) == 3,
    "fzn_alldifferent_except_0([x, y])": lambda x, y, z: x != y or x == 0,
    "gecode_table_int([x, 1, y], [0, 1, 2, 1, 0, 2, 3, 1, 3])": lambda x, y, z: (x, y) in [(0, 2), (3, 3)],
    "gecode_regular([x, y], 2, 2, [2, 0, 1, 2], 1, {2})": lambda x, y, z: (x, y) == (1, 2),
    "fzn_circuit([x, y, z])": lambda *xs: xs in [(2, 3, 1), (3, 1, 2)],
    "gecode_circuit(0, [x, y, z])": lambda *xs: xs in [(1, 2, 0), (2, 0, 1)],
    "inverse_offsets([x, y], 0, [z, 1], 1)": lambda *xs: xs == (1, 0, 2),
    "array_int_lq([x, y], [y, z])": lambda x, y, z: (x, y) <= (y, z),
    "fzn_global_cardinality_closed([x, y], [0, 1], [z, 1])": lambda x, y, z: {x, y} == {0, 1} and z == 1,
    "global_cardinality_low_up([x, y, z], [1], [1], [2])": lambda *xs: xs.count(1) in (1, 2),
    "count([x, 1], y, z)": lambda x, y, z: [x, 1].count(y) == z,
    "nvalue(x, [y, z])": lambda x, y, z: x == len({y, z}),
    "among(x, [y, z], 1..2)": lambda x, y, z: x == (y in (1, 2)) + (z in (1, 2)),
    "cumulatives([x, y], [2, 1], [1, 2], z)": lambda x, y, z: z >= 2 + (y - x in (0, 1)),
    "fzn_disjunctive([x, y], [2, z])": lambda x, y, z: z == 0 or (z > 0 and (x + 2 <= y or y + z <= x)),
    "fzn_disjunctive_strict([x, y], [2, z])": lambda x, y, z: z >= 0 and (x + 2 <= y or y + z <= x),
    "sort([x, 1], [y, z])": lambda x, y, z: sorted([x, 1]) == [y, z],
    "gecode_precede([x, y], 1, 2)": lambda x, y, z: x != 2 and (y != 2 or x == 1),
    "gecode_bin_packing_load([z, 1], [x, y], [1, 2], 0)": lambda *xs: xs == (1, 0, 2),
    "gecode_nooverlap([x, 0], [1, 2], [y, 0], [1, 1])": lambda x, y, z: (x, y) not in [(0, 0), (1, 0)],
    "gecode_maximum_arg_int_offset([x, y], 2, z)": lambda x, y, z: z == 2 + (y > x),
}
BOOLEAN_PREDICATES = {
    "bool_clause([x, false], [y, z])": lambda x, y, z: x or not y or not z,
    "bool_not(x, y)": lambda x, y, z: x != y,
    "bool_lt(x, y)": lambda x, y, z: x < y,
    "bool_xor(x, y)": lambda x, y, z: x != y,
    "array_bool_xor([x, y, z, true])": lambda *xs: sum(xs) % 2 == 0,
    "array_bool_and([x, y])": lambda x, y, z: x and y,
    "array_bool_or([x, z])": lambda x, y, z: x or z,
    "bool_lin_eq([1, 2, 1], [x, y, z], 2)": lambda x, y, z: x + 2 * y + z == 2,
}
SET_PREDICATES = {
    "set_union(x, y, z)": lambda x, y, z: x | y == z,
    "set_intersect(x, {1, 3, 9}, z)": lambda x, y, z: x & {1, 3} == z,
    "set_diff(x, y, z)": lambda x, y, z: x - y == z,
    "set_symdiff(x, y, z)": lambda x, y, z: x ^ y == z,
    "set_superset(x, y)": lambda x, y, z: x >= y,
    "set_subset(x, 2..1000000000)": lambda x, y, z: 1 not in x,
    "set_ne(x, y)": lambda x, y, z: x != y,
    "set_lt(x, y)": lambda x, y, z: sorted(x) < sorted(y),
    "set_le(z, x)": lambda x, y, z: sorted(z) <= sorted(x),
    "set_card(x, 2)": lambda x, y, z: len(x) == 2,
    "set_in(3, y)": lambda x, y, z: 3 in y,
    "array_var_set_element(2, [x, y], z)": lambda x, y, z: y == z,
}


def enumerate_subsets(*members):
    """Return each subset of `members`, keyed by its bit encoding."""
    subsets = (set(subset) for size in range(len(members) + 1) for subset in combinations(members, size))
    return {tuple(int(member in subset) for member in members): subset for subset in subsets}


TYPES = {
    "-2..3": {(value,): value for value in range(-2, 4)},
    "bool": {(0,): 0, (1,): 1},
    "set of 1..3": enumerate_subsets(1, 2, 3),
    "set of 2..3": enumerate_subsets(2, 3),
}
CASES = [
    *((call, is_satisfied, ["-2..3"] * 3) for call, is_satisfied in INTEGER_PREDICATES.items()),
    *((call, is_satisfied, ["bool"] * 3) for call, is_satisfied in BOOLEAN_PREDICATES.items()),
    *(
        (call, is_satisfied, ["set of 1..3", "set of 2..3", "set of 1..3"])
        for call, is_satisfied in SET_PREDICATES.items()
    ),
]


@pytest.mark.parametrize(("call", "is_satisfied", "types"), CASES, ids=[case[0] for case in CASES])
def test_predicate_and_reified_forms_match_truth_table(call, is_satisfied, types, enumerate_by_brute_force):
    declarations = (
        "".join(f"var {type_name}: {name};" for type_name, name in zip(types, "xyz", strict=True))
        + "var bool: r;"
    )
    truth_table = {
        sum((bits for bits, _ in assignment), ()): bool(is_satisfied(*(value for _, value in assignment)))
        for assignment in product(*(TYPES[type_name].items() for type_name in types))
    }
    assert set(truth_table.values()) == {False, True}
    forms = {
        "": lambda r, is_true: is_true,
        "_reif": lambda r, is_true: r == is_true,
        "_imp": lambda r, is_true: r <= is_true,
    }
    for form, is_consistent in forms.items():
        text = call.replace("(", f"{form}(")[:-1] + ", r)" if form else call
        expected = sorted(
            (*values, r)
            for values, is_true in truth_table.items()
            for r in (0, 1)
            if is_consistent(r, is_true)
        )
        assert (
            enumerate_by_brute_force(read_model(f"{declarations} constraint {text}; solve satisfy;"))
            == expected
        ), form


MODEL = """% a comment; constraint nonsense(1);
predicate own(array [int] of var int: xs, var 1..3: y);
int: two = 0x2;
array [1..2] of int: weights = [1, -1];
set of int: odd = {1, 3};
var 1..3: a :: note("a ; string)");
var 1..3: b;
var 0..9: next :: var_is_introduced :: is_defined_var;
var bool: is_odd :: output_var;
var 1..2: alias = a;
var set of {2, 5}: s :: output_var;
array [1..4] of var int: grid :: output_array([0..1, 3..4]) = [a, b, two, a];
constraint int_lin_eq(weights, [next, grid[2]], 1) :: defines_var(next);
constraint int_le(next, 3);
constraint set_in_reif(b, odd, is_odd);
constraint set_in(next, s);
solve :: seq_search([int_search(grid, first_fail, indomain_min, complete)]) maximize next;
"""


def test_complete_model_is_translated(enumerate_by_brute_force):
    instance = read_model(MODEL)
    assert [(name.name, name.shape) for name in instance.names] == [
        ("is_odd", ()),
        ("s", (2,)),
        ("grid", (2, 2)),
    ]
    assert [instance.get_variable_name(index) for index in (2, 3, 6)] == ["s[5]", "grid[0,3]", "grid[1,4]"]
    assert enumerate_by_brute_force(instance) == [
        (1, 1, has_five, a, 1, 2, a) for has_five in (0, 1) for a in (1, 2)
    ]
    assert instance.helpers == 0
    assert instance.objective.is_maximised
    assert instance.objective.expression.compute_value(enumerate_by_brute_force(instance)[0]) == 2


def test_projection_accepts_any_declared_name(enumerate_by_brute_force):
    assert enumerate_by_brute_force(read_model(MODEL, on=("al*", "next"))) == [(2, 1), (2, 2)]


def test_default_projection_excludes_introduced_variables(enumerate_by_brute_force):
    text = "var 1..2: x; array [1..2] of var bool: b; var 1..5: h :: var_is_introduced; solve satisfy;"
    assert len(enumerate_by_brute_force(read_model(text))) == 8


def test_auxiliary_variable_keeps_its_domain(enumerate_by_brute_force):
    declarations = "var 1..5: x :: output_var; var {2, 6, 7}: h;"
    assert enumerate_by_brute_force(
        read_model(f"{declarations} constraint int_lin_eq([2, -1], [x, h], 0); solve satisfy;")
    ) == [
        (1,),
        (3,),
    ]
    assert enumerate_by_brute_force(read_model(f"{declarations} var 1..0: unused; solve satisfy;")) == []


def test_compression_bom_and_line_endings_are_accepted():
    expected = read_model(MODEL)
    Path("other.fzn.gz").write_bytes(gzip.compress(MODEL.replace("\n", "\r").encode("utf-8-sig")))
    assert read(Source(Path("other.fzn.gz"))).has_same_model(expected)


@pytest.mark.parametrize(
    ("constraints", "values"),
    [
        ("int_times(x, x, h); int_plus(h, x, u)", [0, 2, 6]),
        ("int_lin_le([-2], [u], 5); int_lt(u, x)", [-2, -1, 0, 1]),
        ("int_abs(u, x)", [-2, -1, 0, 1, 2]),
        ("int_times(u, h, 4)", [-4, -2, -1, 1, 2, 4]),
        ("array_int_element(u, [5, 1, 2], x)", [2, 3]),
        ("int_max(u, 0, x); int_min(u, 0, h); int_le(-1, h)", [-1, 0, 1, 2]),
        ("int_le(0, u); int_lt(u, h); int_lt(h, u); int_le(u, 9)", []),
    ],
)
def test_bounds_are_inferred_from_constraints(constraints, values, enumerate_by_brute_force):
    items = "".join(f"constraint {call};" for call in constraints.split(";"))
    instance = read_model(f"var int: u :: output_var; var -2..2: x; var int: h; {items} solve satisfy;")
    assert enumerate_by_brute_force(instance) == [(value,) for value in values]


def test_set_bounds_are_inferred_from_operands(enumerate_by_brute_force):
    declarations = "var set of int: s :: output_var; var set of 1..1: a; var set of int: t;"
    instance = read_model(
        f"{declarations} constraint set_eq(s, t); constraint set_union(a, {{4}}, t); solve satisfy;"
    )
    assert enumerate_by_brute_force(instance) == [(0, 1), (1, 1)]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("var float: f;", "line 2: f is a float"),
        ("var 0.5..1.0: f;", "line 2: f is a float"),
        ("\nconstraint own_global([x]);", "line 3: own_global: unknown constraint"),
        ("constraint int_eq(x);", "line 2: int_eq: expected 2 arguments, not 1"),
        ("constraint int_eq(x, y);", "line 2: 'y' is not declared"),
        ("constraint bool_clause([x], []);", "expected a Boolean, not the int variable x"),
        ("constraint int_lin_eq([1, 2], [x], 0);", "equally long, not 2 and 1"),
        ("constraint int_eq(x, 1) :: domain\nconstraint int_eq(x, 2);", "line 3: expected ';'"),
        ("var bool: x;", "x is declared twice"),
        ("var int: u; constraint int_le(x, u);", "line 2: u has no bounds"),
        ("var int: u; constraint int_times(x, u, 0);", "u has no bounds"),
        ("var int: u; constraint int_div(u, 9223372036854775807, x);", "u has no bounds"),
        ("var set of int: s;", "the set s has no bounds"),
        ("solve satisfy;", "nothing after the solve item"),
    ],
)
def test_invalid_model_raises_input_error(items, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_model(f"var 0..3: x;\n{items}\nsolve satisfy;")


@pytest.mark.integration
def test_mutated_file_raises_only_input_error():
    rng, outcomes = random.Random(1), set()
    declarations = "var {0}: x; var {0}: y; var {0}: z; var int: u; var bool: r; constraint int_abs(u, 2);"
    samples = [
        f"{declarations.format(types[0])} constraint {call}; solve satisfy;" for call, _, types in CASES
    ]
    samples = [re.findall(r"\w+|\.\.|::|\s+|.", text) for text in [*samples, *[MODEL] * 30]]
    vocabulary = [token for sample in samples for token in sample]
    vocabulary += ["1.5", "-1", "0", "[]", "{}", "1..0", "9" * 18, "9" * 5000, '"', "é", "u", "true"] * 60
    for _ in range(2500):
        tokens = list(rng.choice(samples))
        for _ in range(rng.choice([1, 1, 2, 3])):
            index = rng.randrange(len(tokens))
            tokens[index : index + rng.choice([0, 1, 1, 1, 3])] = rng.choices(
                vocabulary, k=rng.choice([0, 1, 1])
            )
        try:
            read_model("".join(tokens))
            outcomes.add("read")
        except InputError:
            outcomes.add("rejected")
    assert outcomes == {"read", "rejected"}


def test_set_literals_may_contain_ranges(enumerate_by_brute_force):
    text = "var {1,3..5,9..8}: x; constraint set_in(x, {-2..1,4..4,5}); solve satisfy;"
    assert enumerate_by_brute_force(read_model(text)) == [(1,), (4,), (5,)]


def test_empty_default_projection_is_rejected(enumerate_by_brute_force):
    text = "var 1..3: x :: var_is_introduced; solve satisfy;"
    with pytest.raises(InputError, match="none is counted by default: select some with --on"):
        read_model(text)
    assert len(enumerate_by_brute_force(read_model(text, on=("x",)))) == 3
