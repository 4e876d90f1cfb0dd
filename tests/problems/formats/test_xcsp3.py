import gzip
import lzma
import re
from compression import zstd
from itertools import combinations, groupby, pairwise, product
from pathlib import Path
from random import Random

import pytest
from reducible_models import check_reducible_model

from crosscount.harness.reduction.formats.xcsp3.parser import DocumentParser
from crosscount.problems import InputError
from crosscount.problems.formats import read
from crosscount.problems.provenance import Source
from crosscount.solvers.backtracking import Backtracking

VARIABLES = '<array id="x" size="[4]"> 0..3 </array> <var id="y"> -2..-1 0 1..3 </var>'
MATRIX = "<matrix> (x[0],x[1])(x[2],x[3]) </matrix>"
TWO_LISTS = "<list> x[0..1] </list> <list> x[2..3] </list>"
X_LIST = "<list> x[] </list>"


def build_document(constraints, variables=VARIABLES, trailing_xml=""):
    return (
        f'<instance format="XCSP3" type="CSP">\n<variables> {variables} </variables>\n'
        f"<constraints>\n{constraints}\n</constraints> {trailing_xml}\n</instance>"
    )


def read_model(text, *on):
    Path("model.xml").write_text(text)
    return read(Source(Path("model.xml"), on=on))


def are_distinct(values):
    return len(set(values)) == len(values)


def divide_truncating(a, b):
    return int(a / b)


def measure_cycle(successors):
    """Return the length of the cycle of the nodes without a self-loop, or 0 unless they form exactly one."""
    cycle_nodes = [index for index, successor in enumerate(successors) if successor != index]
    if not cycle_nodes or sorted(successors) != list(range(len(successors))):
        return 0
    visited = [cycle_nodes[0]]
    while successors[visited[-1]] != visited[0]:
        visited.append(successors[visited[-1]])
    return len(visited) if len(visited) == len(cycle_nodes) else 0


def are_disjoint(*tasks):
    return all(s + d <= t or t + e <= s for (s, d), (t, e) in combinations(tasks, 2))


def compute_loads(x):
    return [
        sum(size for bin_index, size in zip(x, (1, 2, 3, 4), strict=True) if bin_index == index)
        for index in range(4)
    ]


def list_first_occurrences(x):
    return list(dict.fromkeys(x))


EXPRESSIONS = {
    "eq(div(y,sub(x[0],2)),x[1])": lambda x, y: x[0] != 2 and divide_truncating(y, x[0] - 2) == x[1],
    "eq(div(y,2),0)": lambda x, y: y in (-1, 0, 1),
    "eq(mod(y,2),-1)": lambda x, y: y == -1,
    "notin(div(y,x[0]),set(1))": lambda x, y: x[0] != 0 and divide_truncating(y, x[0]) != 1,
    "lt(sqr(y), add(pow(x[0],x[1]), neg(x[2]), abs(y)))": lambda x, y: y * y < x[0] ** x[1] - x[2] + abs(y),
    "ge(mul(x[0],x[1],y),dist(x[2],x[3]))": lambda x, y: x[0] * x[1] * y >= abs(x[2] - x[3]),
    "gt(min(x[0],x[1]),max(y,0,x[2]))": lambda x, y: min(x[:2]) > max(y, 0, x[2]),
    "or(eq(x[0],x[1],y),ne(x[1],x[2],y))": lambda x, y: x[0] == x[1] == y or are_distinct([x[1], x[2], y]),
    "xor(le(y,0),le(x[0],0),le(x[1],0))": lambda x, y: ((y <= 0) + x[:2].count(0)) % 2,
    "iff(le(y,0),le(x[0],0),le(x[1],0))": lambda x, y: (y <= 0) == (x[0] == 0) == (x[1] == 0),
    "imp(in(y,set(1,x[0])),not(and(eq(x[1],0),1)))": lambda x, y: y not in (1, x[0]) or x[1] != 0,
    "in(if(lt(y,0),x[0],x[1]),set(0,3))": lambda x, y: x[y >= 0] in (0, 3),
}
PREDICATES = {f"<intension> {text} </intension>": predicate for text, predicate in EXPRESSIONS.items()} | {
    "<intension><function> lt(y,x[0]) </function></intension>": lambda x, y: y < x[0],
    "<extension><list> y </list><supports> -2 1..2 </supports></extension>": lambda x, y: y in (-2, 1, 2),
    "<extension><list> y </list><conflicts> 0..9 </conflicts></extension>": lambda x, y: y < 0,
    "<extension><list> y x[0] </list><supports> (-1,*) (2, 3)(9,9) </supports></extension>": lambda x, y: (
        y == -1 or (y, x[0]) == (2, 3)
    ),
    "<extension><list> x[0] y x[0] </list><conflicts> (1,*,1)(2,2,3) </conflicts></extension>": lambda x, y: (
        x[0] != 1
    ),
    f"<regular>{X_LIST}<transitions> (a,0,a)(a,1,a)(a,1,b)(b,2,b) </transitions><start> a </start>"
    "<final> b </final></regular>": lambda x, y: re.fullmatch("[01]*12*", "".join(map(str, x))),
    "<mdd><list> x[0] y </list><transitions> (r,0,a)(r,1,b)(a,-1,t)(b,2,t) </transitions></mdd>": lambda x, y: (
        (x[0], y) in ((0, -1), (1, 2))
    ),
    "<allDifferent> x[1..3] add(y,1) </allDifferent>": lambda x, y: are_distinct([*x[1:], y + 1]),
    f"<allDifferent>{X_LIST}<except> 0 1 </except></allDifferent>": lambda x, y: are_distinct(
        [v for v in x if v > 1]
    ),
    f"<allDifferent>{TWO_LISTS}</allDifferent>": lambda x, y: x[:2] != x[2:],
    f"<allDifferent>{TWO_LISTS}<except> (0,1) </except></allDifferent>": lambda x, y: (
        x[:2] != x[2:] or x[:2] == (0, 1)
    ),
    f"<allDifferent>{MATRIX}</allDifferent>": lambda x, y: not {x[0], x[3]} & {x[1], x[2]},
    f"<allDifferent>{MATRIX}<except> 0 </except></allDifferent>": lambda x, y: (
        {x[0], x[3]} & {x[1], x[2]} <= {0}
    ),
    "<allEqual> x[0..1] y </allEqual>": lambda x, y: x[0] == x[1] == y,
    f"<allEqual>{X_LIST}<except> 0 </except></allEqual>": lambda x, y: len({*x} - {0}) < 2,
    f"<ordered>{X_LIST}<operator> ge </operator></ordered>": lambda x, y: x[0] >= x[1] >= x[2] >= x[3],
    '<ordered case="strictlyIncreasing"> y x[0] </ordered>': lambda x, y: y < x[0],
    f"<ordered>{X_LIST}<lengths> 1 y -1 </lengths><operator> le </operator></ordered>": lambda x, y: (
        x[0] < x[1] and x[1] + y <= x[2] <= x[3] + 1
    ),
    f"<lex>{TWO_LISTS}<operator> gt </operator></lex>": lambda x, y: x[:2] > x[2:],
    f"<lex>{MATRIX}<operator> le </operator></lex>": lambda x, y: x[:2] <= x[2:] and x[::2] <= x[1::2],
    "<precedence> x[] </precedence>": lambda x, y: list_first_occurrences(x) == list(range(len({*x}))),
    f'<precedence>{X_LIST}<values covered="true"> 3 1 </values></precedence>': lambda x, y: (
        [v for v in list_first_occurrences(x) if v % 2] == [3, 1]
    ),
    f"<sum>{X_LIST}<coeffs> 2x3 -1 </coeffs><condition> (le,y) </condition></sum>": lambda x, y: (
        2 * sum(x[:3]) - x[3] <= y
    ),
    "<sum><list> x[0..1] </list><coeffs> x[2..3] </coeffs><condition> (in,2..4) </condition></sum>": lambda x, y: (
        2 <= x[0] * x[2] + x[1] * x[3] <= 4
    ),
    f"<sum>{X_LIST}<condition> (notin,{{1,5}}) </condition></sum>": lambda x, y: sum(x) not in (1, 5),
    f"<count>{X_LIST}<values> y </values><condition> (eq,2) </condition></count>": lambda x, y: (
        x.count(y) == 2
    ),
    f"<count>{X_LIST}<values> y 1 </values><condition> (gt,2) </condition></count>": lambda x, y: (
        sum(v in (y, 1) for v in x) > 2
    ),
    f"<nValues>{X_LIST}<except> 0 </except><condition> (eq,y) </condition></nValues>": lambda x, y: (
        len({*x} - {0}) == y
    ),
    f'<cardinality>{X_LIST}<values closed="true"> 0 1 </values><occurs> y 1 </occurs></cardinality>': lambda x, y: (
        sorted(x) == [0, 0, 0, 1] and y == 3
    ),
    f'<cardinality>{X_LIST}<values closed="true"> y 1 </values><occurs> 1..2 2 </occurs></cardinality>': lambda x, y: (
        x.count(1) == 2 == x.count(y) and y != 1
    ),
    f"<cardinality>{X_LIST}<values> 0 1 </values><occurs> 0..1 y </occurs></cardinality>": lambda x, y: (
        x.count(0) < 2 and x.count(1) == y
    ),
    f"<minimum>{X_LIST}<condition> (ne,y) </condition></minimum>": lambda x, y: min(x) != y,
    f'<maximum>{X_LIST}<index rank="first"> y </index></maximum>': lambda x, y: x.index(max(x)) == y,
    f'<minimumArg rank="last">{X_LIST}<condition> (eq,y) </condition></minimumArg>': lambda x, y: (
        3 - x[::-1].index(min(x)) == y
    ),
    f"<maximumArg>{X_LIST}<condition> (eq,y) </condition></maximumArg>": lambda x, y: (
        y >= 0 and x[y] == max(x)
    ),
    f"<element>{X_LIST}<value> y </value></element>": lambda x, y: y in x,
    '<element><list startIndex="1"> x[] </list><index> y </index>'
    "<condition> (notin,1..2) </condition></element>": lambda x, y: y > 0 and x[y - 1] in (0, 3),
    f'<element>{X_LIST}<index rank="last"> y </index><value> 2 </value></element>': lambda x, y: (
        y >= 0 and x[y] == 2 and 2 not in x[y + 1 :]
    ),
    '<element><matrix startColIndex="1"> (0,1)(2,3)(1,1) </matrix>'
    "<index> y x[0] </index><value> x[1] </value></element>": lambda x, y: (
        (y, *x[:2]) in ((0, 1, 0), (0, 2, 1), (1, 1, 2), (1, 2, 3), (2, 1, 1), (2, 2, 1))
    ),
    "<channel> x[] </channel>": lambda x, y: all(x[x[index]] == index for index in range(4)),
    '<channel><list startIndex="1"> x[0..1] </list><list> x[2..3] </list></channel>': lambda x, y: (
        x in ((0, 1, 1, 2), (1, 0, 2, 1))
    ),
    "<channel><list> y </list><list> x[0..2] </list></channel>": lambda x, y: 0 <= y < 3 and x[y] == 0,
    f"<channel>{X_LIST}<value> y </value></channel>": lambda x, y: x.count(1) == 1 and x.index(1) == y,
    "<circuit> x[] </circuit>": lambda x, y: measure_cycle(x),
    f"<circuit>{X_LIST}<size> y </size></circuit>": lambda x, y: 0 < measure_cycle(x) == y,
    f"<circuit>{X_LIST}<size> 4 </size></circuit>": lambda x, y: measure_cycle(x) == 4,
    '<circuit><list startIndex="1"> x[0..1] 1 </list></circuit>': lambda x, y: measure_cycle(
        [x[0] - 1, x[1] - 1, 0]
    ),
    "<noOverlap><origins> x[0..2] </origins><lengths> 2 1 0 </lengths></noOverlap>": lambda x, y: (
        are_disjoint((x[0], 2), (x[1], 1))
    ),
    "<noOverlap><origins> x[0..1] </origins><lengths> 2 x[2] </lengths></noOverlap>": lambda x, y: (
        x[2] == 0 or are_disjoint((x[0], 2), x[1:3])
    ),
    '<noOverlap zeroIgnored="false"><origins> x[0..1] </origins><lengths> 2 x[2] </lengths></noOverlap>': lambda x, y: (
        are_disjoint((x[0], 2), x[1:3])
    ),
    "<noOverlap><origins> (x[0],x[1])(x[2],y) </origins>"
    "<lengths> (2,3)(x[3],2) </lengths></noOverlap>": lambda x, y: (
        x[3] == 0 or are_disjoint((x[0], 2), x[2:]) or are_disjoint((x[1], 3), (y, 2))
    ),
    "<cumulative><origins> x[0..1] </origins><lengths> 2 1 </lengths><ends> x[2..3] </ends><heights> 1x2 </heights>"
    "<condition> (lt,y) </condition></cumulative>": lambda x, y: (
        x[2:] == (x[0] + 2, x[1] + 1) and y > 2 - are_disjoint((x[0], 2), (x[1], 1))
    ),
    f"<binPacking>{X_LIST}<sizes> 1 2 3 4 </sizes><condition> (le,4) </condition></binPacking>": lambda x, y: (
        max(compute_loads(x)) <= 4
    ),
    f"<binPacking>{X_LIST}<sizes> 1 2 3 4 </sizes><condition> (eq,5) </condition></binPacking>": lambda x, y: (
        {*compute_loads(x)} == {0, 5}
    ),
    f"<binPacking>{X_LIST}<sizes> 1 2 3 4 </sizes><limits> 0 3 5x2 </limits></binPacking>": lambda x, y: (
        0 not in x and compute_loads(x)[1] <= 3 and max(compute_loads(x)) <= 5
    ),
    f"<binPacking>{X_LIST}<sizes> 1 2 3 4 </sizes><loads> y 3 4 1 </loads></binPacking>": lambda x, y: (
        compute_loads(x) == [y, 3, 4, 1]
    ),
    f"<binPacking>{X_LIST}<sizes> 1 2 3 4 </sizes>"
    '<conditions startIndex="2"> (ge,6)(lt,y) </conditions></binPacking>': lambda x, y: (
        compute_loads(x)[2] >= 6 and compute_loads(x)[3] < y
    ),
    f"<knapsack>{X_LIST}<weights> 1x4 </weights><condition> (le,4) </condition><profits> 0 0 1 -1 </profits>"
    "<condition> (ge,y) </condition></knapsack>": lambda x, y: sum(x) <= 4 and x[2] - x[3] >= y,
    f"<flow>{X_LIST}<balance> 2 0 -2 </balance><arcs> (1,2)(2,3)(1,3)(3,1) </arcs><weights> 0 0 1 1 </weights>"
    "<condition> (eq,y) </condition></flow>": lambda x, y: (
        x[0] == x[1] == 2 + x[3] - x[2] and x[2] + x[3] == y
    ),
    "<clause> eq(y,0) not(lt(x[0],2)) </clause>": lambda x, y: y == 0 or x[0] >= 2,
    f"<instantiation>{X_LIST}<values> 1x2 * 3 </values></instantiation>": lambda x, y: (
        (x[0], x[1], x[3]) == (1, 1, 3)
    ),
    "<block class='clues'><block><group><sum><list> %... </list><condition> (lt,%0) </condition></sum>"
    "<args> y x[0..1] </args><args> 4 x[1..3] </args></group></block></block>": lambda x, y: (
        sum(x[:2]) < y and sum(x[1:]) < 4
    ),
    "<group><intension> eq(%0,add(%...)) </intension><args> y x[] </args></group>": lambda x, y: y == sum(x),
    f"<slide>{X_LIST}<intension> ne(%0,%1) </intension></slide>": lambda x, y: len(list(groupby(x))) == 4,
    f'<slide circular="true">{X_LIST}<intension> ne(%0,%1) </intension></slide>': lambda x, y: all(
        a != b for a, b in pairwise([*x, x[0]])
    ),
    '<slide><list offset="2" collect="2"> x[] </list><list> y 3 </list>'
    "<intension> eq(add(%0,%1),%2) </intension></slide>": lambda x, y: (x[0] + x[1], x[2] + x[3]) == (y, 3),
}


@pytest.mark.parametrize("constraint", PREDICATES)
def test_constraint_matches_its_predicate(constraint, enumerate_by_brute_force):
    instance = read_model(build_document(constraint), "*")
    assignments = list(product(*[range(4)] * 4, range(-2, 4)))
    expected = [row for row in assignments if PREDICATES[constraint](row[:4], row[4])]
    assert 0 < len(expected) < len(assignments)
    if instance.helpers:
        assert sorted(row[:5] for row in Backtracking().solutions(instance)) == expected
    else:
        assert enumerate_by_brute_force(instance) == expected


@pytest.mark.parametrize("constraint", PREDICATES)
def test_reduce_writes_each_constraint_with_the_same_solutions(constraint):
    document = build_document(constraint)
    parser, instance = DocumentParser(document.encode()), read_model(document)
    check_reducible_model(parser.parse_model(False, keeps_containers=False).flatten_arrays(), instance)
    with_containers = parser.parse_model(False, keeps_containers=True).serialize()["model.xml"]
    assert Backtracking().count(read_model(with_containers.decode())) == Backtracking().count(instance)


SPARSE_MODEL = build_document(
    "<intension> lt(m[0][0],m[1][0]) </intension> <intension> ne(c,red) </intension>",
    '<array id="m" size="[2][2]"><domain for="m[0][]"> 0 1 </domain><domain for="m[1][0]"> 1 5 </domain></array>'
    '<var id="c" type="symbolic"> red sea-green </var> <var id="free" as="c" type="symbolic"/>',
)


@pytest.mark.parametrize(("on", "count"), [((), 3), (("*",), 12), (("m",), 6), (("free",), 2), (("c",), 1)])
def test_unconstrained_variables_count_only_if_named(on, count, enumerate_by_brute_force):
    assert len(enumerate_by_brute_force(read_model(SPARSE_MODEL, *on))) == count


def test_a_solution_has_the_names_shapes_and_values_of_the_model(enumerate_by_brute_force):
    instance = read_model(SPARSE_MODEL)
    (m, c, free), solution = instance.names, enumerate_by_brute_force(instance)[-1]
    assert list(m.iterate_rows(solution[:4])) == [("m[0]", ["1", "*"]), ("m[1]", ["5", "*"])]
    assert [*c.iterate_rows(solution[4:5]), *free.iterate_rows(solution[5:])] == [
        ("c", ["sea-green"]),
        ("free", ["*"]),
    ]
    assert "(2 here)" in instance.origin.count_note


def test_compact_forms_select_the_correct_elements(enumerate_by_brute_force):
    domains = '<domain for="z[1][][0]"> 7 </domain><domain for="others"> 0..1 </domain>'
    variables = f'<array id="z" size="[2][2][3]">{domains}</array>'
    instance = read_model(
        build_document("<lex><matrix> z[][1][1..2] </matrix><operator> lt </operator></lex>", variables)
    )
    assert [index for index, domain in enumerate(instance.domains) if len(domain) > 1] == [4, 5, 10, 11]
    assert [(*row[4:6], *row[10:]) for row in enumerate_by_brute_force(instance)] == [
        (0, 0, 0, 1),
        (0, 1, 1, 0),
        (0, 1, 1, 1),
    ]


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        ("<minimize> sub(y,x[1]) </minimize>", -4),
        (f'<maximize type="sum">{X_LIST}<coeffs> 1 2 3 4 </coeffs></maximize>', 26),
        ('<minimize type="product"> x[] y </minimize>', -36),
        ('<minimize type="minimum"> x[] </minimize>', 1),
        ('<maximize type="maximum"> x[] </maximize>', 3),
        ('<minimize type="nValues"> x[] y </minimize>', 4),
    ],
)
def test_an_objective_is_read(objective, value):
    hints = "<annotations><decision> x[] </decision></annotations>"
    instance = read_model(build_document("", trailing_xml=f"<objectives>{objective}</objectives>{hints}"))
    assert instance.objective.expression.compute_value((1, 2, 3, 3, -2)) == value
    assert instance.objective.is_maximised == objective.startswith("<maximize")
    assert len(instance.domains[1]) == 4


@pytest.mark.parametrize(
    ("suffix", "compress"), [(".lzma", lzma.compress), (".gz", gzip.compress), (".zst", zstd.compress)]
)
def test_a_compressed_file_is_read(suffix, compress):
    (path := Path(f"model.xml{suffix}")).write_bytes(compress(SPARSE_MODEL.encode()))
    assert read(Source(path)).has_same_model(read_model(SPARSE_MODEL))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (build_document("<stretch/>"), "line 4: the constraint <stretch>"),
        (build_document('<allEqual reifiedBy="y"> x[] </allEqual>'), "line 4: .* attribute reifiedBy"),
        (build_document(f"<allEqual>{X_LIST}\n<cost/></allEqual>"), "line 5: <cost> in <allEqual>"),
        (build_document(f"<sum> y {X_LIST}<condition>(eq,1)</condition></sum>"), "line 4: .*stray text"),
        (build_document(f"<sum>{X_LIST}</sum>"), "line 4: <sum> needs <condition>"),
        (build_document("<intension> eq(sqrt(y),1) </intension>"), "line 4: unknown operator 'sqrt'"),
        (build_document("<intension> eq(z,1) </intension>"), "line 4: unknown variable 'z'"),
        (build_document("<intension> eq(x[4],1) </intension>"), r"line 4: 'x\[4\]' is no part of x"),
        (build_document("<intension> or(y,1) </intension>"), "line 4: .*not always 0 or 1"),
        (build_document("<intension> eq(y,1)) </intension>"), "line 4: .*follows the end"),
        (build_document(f"<intension> {'neg(' * 5000} </intension>"), "line 4: .*nested more than"),
        (build_document("<block>" * 5000), "line 4: .*nested more than"),
        (build_document("<allEqual> 0x999999999 </allEqual>"), "line 4: too many"),
        (
            build_document("<group><allEqual>%0 %1</allEqual>\n<args>y</args></group>"),
            "line 5: .*2 arguments",
        ),
        (build_document("<group><allEqual z='1'>%...</allEqual><args>y</args></group>"), "attribute z"),
        (build_document("", '<var id="r" type="real"> [0,1] </var>'), "line 2: type='real'"),
        (build_document("", '<var id="r"> 0..+infinity </var>'), "line 2: .*infinity"),
        (
            build_document(
                "", trailing_xml="<objectives><minimize>y</minimize><maximize>y</maximize></objectives>"
            ),
            "<maximize>",
        ),
        (build_document("", trailing_xml="<quantification/>"), "line 5: <quantification>"),
        ("<instance><presentation/></instance>", "line 1: this is not XCSP3"),
        ('<!DOCTYPE a [<!ENTITY e "ee">]><instance>&e;</instance>', "line 1: .*DOCTYPE"),
        ("", "this is not XML"),
    ],
    ids=lambda text: text[-30:],
)
def test_unsupported_input_is_rejected_with_name_and_line(text, message):
    with pytest.raises(InputError, match=f"^model.xml, .*{message}"):
        read_model(text)


@pytest.mark.integration
def test_mutated_file_is_read_or_rejected():
    random, outcomes = Random(1), set()
    originals = [SPARSE_MODEL, *map(build_document, PREDICATES)]
    token_lists = [re.findall(r"</?\w+>|\w+|\.\.|\S|\s+", text) for text in originals]
    token_pool = sorted(
        {token for tokens in token_lists for token in tokens} | {"", "99999999999999999999", "é", "²"}
    )
    for _ in range(2000):
        mutated = list(random.choice(token_lists))
        for _ in range(random.choice([1, 1, 2, 3])):
            index = random.randrange(random.choice([0, 45, 45]), len(mutated))
            mutated[index : index + random.randrange(3)] = [random.choice(token_pool)]
        try:
            outcomes.add(bool(read_model("".join(mutated))))
        except InputError as error:
            outcomes.add(False)
            assert "\n" not in str(error)
    assert outcomes == {True, False}


def test_a_model_that_counts_no_variable_is_refused():
    with pytest.raises(InputError, match="none is counted by default: select some with --on"):
        read_model(build_document(""))
    assert read_model(build_document(""), "y").counted == 1
