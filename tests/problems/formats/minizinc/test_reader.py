import gzip
import re
from itertools import product
from pathlib import Path

import pytest

from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.formats.minizinc.defects import is_older_than
from crosscount.problems.minizinc_driver import MiniZincDriver
from crosscount.problems.nodes.expression import walk_nodes
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking

pytestmark = [pytest.mark.integration, pytest.mark.needs("minizinc")]


def read_model(text, **source):
    Path("model.mzn").write_text(text)
    return read(Source(Path("model.mzn"), **source))


def format_solution(instance, solution):
    values, lines = list(solution), []
    for name in instance.names:
        lines += [
            f"{caption}={','.join(elements)}" for caption, elements in name.iterate_rows(values[: name.size])
        ]
        del values[: name.size]
    return " ".join(lines)


@pytest.mark.parametrize(
    ("constraint", "kind", "is_satisfied"),
    [
        ("not all_different(x)", "all-different", lambda *xs: len(set(xs)) < 3),
        ("table([x[3], x[2]], [| 1, 2 | 4, 0 |])", "table", lambda a, b, c: (b, a) in [(1, 2), (4, 0)]),
        (
            "regular(x, 2, 2..3, array2d(1..2, 2..3, [1, 2, 2, 0]), 1, {2})",
            "regular",
            lambda *xs: sorted(xs) == [2, 2, 3],
        ),
        ("circuit(x)", "circuit", lambda *xs: xs in [(3, 4, 2), (4, 2, 3)]),
        ("inverse(x, array1d(0..2, [3, 4, 2]))", "inverse", lambda *xs: xs == (2, 0, 1)),
        ("lex_less([x[2], x[3]], [x[3], x[4]])", "lex-less", lambda a, b, c: (a, b) < (b, c)),
        (
            "global_cardinality(x, [0, 4], [x[2], 1])",
            "cardinality",
            lambda *xs: (xs.count(0), xs.count(4)) == (xs[0], 1),
        ),
        ("nvalue(x) = 2", "distinct-values", lambda *xs: len(set(xs)) == 2),
        ("count_eq(x, x[2], x[3])", "occurrences", lambda *xs: xs.count(xs[0]) == xs[1]),
        ("max(x) = 2", "max", lambda *xs: max(xs) == 2),
        ("disjunctive([x[2], x[3]], [2, 3])", "no-overlap", lambda a, b, c: a + 2 <= b or b + 3 <= a),
        ("cumulative(array1d(x), [1, 1, 1], [1, 1, 1], 2)", "cumulative", lambda *xs: len(set(xs)) > 1),
    ],
)
def test_global_constraint_is_not_decomposed(constraint, kind, is_satisfied, enumerate_by_brute_force):
    instance = read_model(f'include "globals.mzn"; array[2..4] of var 0..4: x; constraint {constraint};')
    assert kind in {node.kind for root in instance.constraints for node in walk_nodes(root)}
    assert enumerate_by_brute_force(instance) == [
        xs for xs in product(range(5), repeat=3) if is_satisfied(*xs)
    ]


def test_values_are_displayed_in_model_notation(minizinc_release, enumerate_by_brute_force):
    instance = read_model("""
        enum Colour = {Red, Green, Blue};
        array[Colour, 0..0] of var Colour: paint;
        var bool: 'is on'; var opt 0..1: maybe; var set of Colour: used; var 1..2: twin;
        constraint forall(c in Colour)(paint[c, 0] = Blue) /\\ 'is on' /\\ used = {Red, Blue};
        constraint twin = 2;
        output ["nothing"];
    """)
    prefix = "paint[Red]=Blue paint[Green]=Blue paint[Blue]=Blue is on=true"
    expected = [f"{prefix} maybe={value} used={{Red,Blue}} twin=2" for value in ("<>", 0, 1)]
    solutions = filter(instance.allows, product(*instance.domains))
    assert sorted({format_solution(instance, solution) for solution in solutions}) == sorted(expected)
    assert len(enumerate_by_brute_force(instance)) == 3
    assert re.fullmatch(r"MiniZinc 2\.\d+\.\d+", instance.origin.reader)


def test_default_and_explicit_projection(minizinc_release, enumerate_by_brute_force):
    model = """int: size = 3; var 1..size: x; var 1..size: y; var bool: unused; var 0..1: secret :: no_output;
        var int: sum_of_both = x + y; constraint x + secret <= y; solve maximize x;"""
    instance = read_model(model)
    assert len(enumerate_by_brute_force(instance)) == 12
    assert instance.objective.is_maximised
    expected = [(secret, total) for secret in (0, 1) for total in range(2 + secret, 7 - secret)]
    assert enumerate_by_brute_force(read_model(model, on=("s*",))) == expected


def test_uncounted_variable_in_chain_keeps_its_domain(enumerate_by_brute_force):
    model = "var 0..2: x; var {0, 2}: y :: no_output; var 0..2: z; constraint x <= y /\\ y <= z;"
    assert (1, 1) not in enumerate_by_brute_force(read_model(model))


def test_data_from_files_and_parameters(minizinc_release, write, enumerate_by_brute_force):
    write("more/limit.mzn", "constraint x != c;")
    text = '% saved with bare CRs\rinclude "limit.mzn"; int: a; int: b; int: c; int: n; var a..b + n: x;'
    Path("more/model.mzn.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    data = Path(write("a.dzn", "a = 2;")), Path(write("b.json", '{"b": 3}'))
    instance = read(Source(Path("more/model.mzn.gz"), data, (("c", "1 + 2"),), 2))
    assert (instance.n, enumerate_by_brute_force(instance)) == (2, [(2,), (4,), (5,)])


def test_model_refuted_by_flattening_has_no_solutions(minizinc_release, enumerate_by_brute_force):
    model = "array[1..2] of var 1..2: x; var opt 1..2: o; var set of 1..2: s; constraint x[1] > 5;"
    assert enumerate_by_brute_force(read_model(model, on=("x",))) == []


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        ("var 1..2: x;\nconstraint x > y;", {}, r"undefined identifier `y'.*model\.mzn:2\b"),
        ("var 1..2: x;\n\nconstraint x > ;", {}, r"^model\.mzn:3\b.*syntax error"),
        ("int: k; var 1..k: x;", {}, "the model needs a value for k: give a data file"),
        ("int: k = 2; var 1..k: x;", {"defines": (("k", "3"),)}, "k has a value already"),
        ("\n", {}, "is empty"),
        ("var 1..3: x :: no_output;", {}, "none is counted by default: select some with --on"),
        ("var 0.0..1.0: share;", {}, "share is a float"),
        ("int: n = 3; var 1..n: x;", {"n": 4}, "n already has a value"),
        ("array[1..2] of var int: x; constraint x[1] = 1 /\\ x[2] > 0;", {}, r"x\[2\] has no bounds"),
    ],
)
def test_invalid_model_raises_input_error(text, source, message):
    with pytest.raises(InputError, match=message) as raised:
        read_model(text, **source)
    assert "\n" not in str(raised.value)


def test_missing_executable_error_gives_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install minizinc"):
        read_model("var bool: b;")


def test_definitions_with_free_variables_are_counted(minizinc_release, write):
    write("offset.mzn", "function var int: add_offset(var int: v) = let { var 0..1: k } in v + k;")
    model = """include "offset.mzn";
        function var int: wrap(var int: v) = add_offset(v);
        var 1..2: p; % var int: in_comment = _;
        array[1..2, 1..2] of var 1..3: inline = array2d(1..2, 1..2, [1, _, 3, 2]);
        array[1..2, 1..1] of var 1..2: from_data;
        var int: local = let { int: step = 2, var 0..4: k; constraint k != 1 } in step * k;
        var int: indirect = wrap(p);
        var int: hidden :: no_output = let { var 0..6: k } in k;
        var int: determined = let { var int: square = p * p } in square + inline[1, 2] + hidden;
        var int: total = sum([p | j in 1..2, _ in 1..2]);"""
    data = (Path(write("data.dzn", "from_data = array2d(1..2, 1..1, [1, _]);")),)
    instance = read_model(model, data=data)
    assert {name.name for name in instance.counted_names} == {"p", "inline", "from_data", "local", "indirect"}
    assert Backtracking().count(instance) == 2 * 3 * 2 * 4 * 2


def test_add_to_output_excludes_free_definitions():
    instance = read_model("var 1..2: p :: add_to_output; var int: q = let { var 0..1: k } in p + k;")
    assert [name.name for name in instance.counted_names] == ["p"]


PARTIAL_MODEL = "var 0..1: i; array[1..1] of var 1..2: y; var bool: b; predicate p(var int: v) = v > 1;"

PARTIAL_FUNCTIONS = """
    function var int: positive(var int: v) = let { constraint v > 0 } in v;
    function var int: bounded(var int: v) = let { var 1..2: k = v } in k;
    function var int: corner(var int: v) = [| 1, 2 | 2, 2 |][v, 2 * v];"""


@pytest.mark.parametrize(
    ("constraint", "fixed_in", "expected_count"),
    [
        ("(p(positive(i) + 1) \\/ b) /\\ (p(positive(i) + 1) \\/ i = 0)", "2.7.1", 6),
        ("(p(bounded(i)) \\/ b) /\\ (p(bounded(i)) \\/ i = 0)", "2.7.1", 2),
        ("(p(corner(i)) \\/ b) /\\ (p(corner(i)) \\/ i = 0)", "2.7.1", 6),
        ("(y[i] * 3 >= 0 \\/ b) /\\ (y[i] = 1 \\/ i = 0)", "2.8.3", 4),
        ("positive(i) * 2 < 3 \\/ b", "2.8.3", 6),
        ("(p(positive(i)) \\/ b) /\\ (y[i] * y[1] = 1 \\/ b)", "2.6.0", 4),
        ("bounded(y[i]) * 2 > 2", "2.6.0", 2),
    ],
)
def test_undefined_values_never_change_a_count(constraint, fixed_in, expected_count, minizinc_release, write):
    write("library/functions.mzn", PARTIAL_FUNCTIONS)
    text = f'include "library/functions.mzn"; {PARTIAL_MODEL} constraint {constraint};'
    assert_count_or_rejection(text, fixed_in, expected_count)


@pytest.mark.parametrize(
    ("text", "fixed_in", "expected_count"),
    [
        ("int: k = 0; array[1..2] of var opt 1..k: x; var 1..3: y;", "2.8.0", 3),
        ("var opt 1..2: x; var opt 5..6: y = x;", "2.8.0", 1),
        (PARTIAL_MODEL + "constraint p(y[i]) \\/ b; constraint p(y[i]) \\/ i = 0;", "2.7.1", 4),
        (PARTIAL_MODEL + "constraint p(y[i]) \\/ b;", "2.6.0", 5),
    ],
)
def test_flattener_defects_never_change_a_count(text, fixed_in, expected_count, minizinc_release):
    assert_count_or_rejection(text, fixed_in, expected_count)


def assert_count_or_rejection(text, fixed_in, expected_count):
    if is_older_than(MiniZincDriver().read_version(), fixed_in):
        with pytest.raises(InputError, match=f"install MiniZinc {fixed_in} or newer"):
            read_model(text)
    else:
        assert Backtracking().count(read_model(text)) == expected_count


def test_faulty_standard_decompositions_are_replaced(minizinc_release):
    instance = read_model("""include "globals.mzn";
        array[1..2] of var opt 0..2: f; array[0..2] of var opt 1..2: g; constraint inverse(f, g);
        array[1..3] of var -1..2: x; constraint seq_precede_chain(x);""")
    partial_matching_count = 1 + 2 * 3 + 3 * 2
    chain_count = sum(2 not in xs or 1 in xs[: xs.index(2)] for xs in product(range(-1, 3), repeat=3))
    assert Backtracking().count(instance) == partial_matching_count * chain_count
