import pickle
import sys
from pathlib import Path

import pytest

from crosscount.problems import Problem, formats
from crosscount.problems.constraint_groups import group_constraints
from crosscount.problems.formats import registry
from crosscount.problems.provenance import Source
from crosscount.problems.solution_grid import describe_violations, format_source_constraint


def read_model(name, text, **options):
    Path(name).write_text(text, encoding="utf-8")
    return pickle.loads(pickle.dumps(formats.read(Source(Path(name), **options))))


def list_user_constraints(instance):
    groups, _ = group_constraints(instance)
    return [format_source_constraint(instance.constraints[group.indices[0]], instance) for group in groups]


ORTOOLS_SCRIPT = """\
from ortools.sat.python import cp_model
from rules import separate
base = cp_model.CpModel()
x = [base.new_int_var(0, 5, f"x{i}") for i in range(3)]
i = "é"; base.add(x[0] >= 1).with_name("opening time")  # a comment
model = base.clone()
model.proto.constraints.add().bool_and.literals.extend([])
for i in range(2):
    separate(model, x[i], x[2])
model.AddAllDifferent(  # a comment
    x[i] for i in range(2))
cp_model.CpSolver().solve(model)
"""


@pytest.mark.parametrize(
    "python", ["", pytest.param(sys.executable, marks=pytest.mark.integration, id="python")]
)
@pytest.mark.usefixtures("recwarn")  # OR-Tools warns of the old name AddAllDifferent, whatever the filters
def test_an_ortools_script_has_lines_names_and_loop_indices(python):
    Path("rules.py").write_text("def separate(m, a, b):\n    for gap in [1]:\n        m.add(a + gap != b)\n")
    assert list_user_constraints(read_model("model.py", ORTOOLS_SCRIPT, python=python)) == [
        'model.py:5 "opening time": base.add(x[0] >= 1).with_name("opening time")',
        "model.py: And([])",
        "rules.py:3 (i=0, gap=1): m.add(a + gap != b)",
        "rules.py:3 (i=1, gap=1): m.add(a + gap != b)",
        "model.py:10: model.AddAllDifferent((x[i] for i in range(2)))",
    ]


def test_a_cpmpy_constraint_is_located_where_it_is_created():
    script = """\
import cpmpy as cp
x, b = cp.intvar(0, 5, shape=3, name="x"), cp.boolvar(name="b")
positive = x[2] > 0
positive.set_description("positive")
model = cp.Model([
    cp.AllDifferent(x),
    positive])
for side in ["left"]:
    model += [x[i] != x[i + 1] + 1 for i in range(2)]
model += b
model.solve()
"""
    assert list_user_constraints(read_model("model.py", script)) == [
        "model.py:6: cp.AllDifferent(x)",
        'model.py:3 "positive": positive = x[2] > 0',
        "model.py:9 (side='left', i=0): model += [x[i] != x[i + 1] + 1 for i in range(2)]",
        "model.py:9 (side='left', i=1): model += [x[i] != x[i + 1] + 1 for i in range(2)]",
        "model.py:10: model += b",
    ]


def test_removing_a_constraint_from_the_librarys_list_gives_no_other_its_line():
    script = """\
from constraint import Problem
problem = Problem()
problem.addVariables("ab", range(3))
problem.addConstraint("a < b")
problem.addConstraint("a != 1")
del problem._str_constraints[0]
problem.addConstraint("b != 1")
"""
    instance = read_model("model.py", script)
    assert [instance.find_location(constraint).line for constraint in instance.constraints] == [None, 7]


def test_python_constraint_strings_and_functions_keep_their_own_lines():
    script = """\
from constraint import Problem
problem = Problem()
problem.addVariables("ab", range(3))
problem.addConstraint("a < b")
problem.addConstraint(lambda a: a != 1, "a")
"""
    assert list_user_constraints(read_model("model.py", script)) == [
        'model.py:5: problem.addConstraint(lambda a: a != 1, "a")',
        'model.py:4: problem.addConstraint("a < b")',
    ]


def test_a_problem_has_the_lines_that_yield_its_constraints():
    class Ascending(Problem):
        def domains(self, n):
            return [range(n)] * n

        def constraints(self, n, x):
            yield from (x[i] < x[i + 1] for i in range(n - 1))

    instance = Ascending().instance(3)
    location = instance.find_location(instance.constraints[1])
    assert location.line == Ascending.constraints.__code__.co_firstlineno + 1
    assert (location.text, location.loop_indices) == (
        "yield from (x[i] < x[i + 1] for i in range(n - 1))",
        (("i", "1"),),
    )


MINIZINC_MODEL = r"""include "alldifferent.mzn"; include "rules.mzn";
enum Day = {Mon, Tue};
array[1..3] of var 1..4: x; array[Day] of var 1..4: y;
predicate differs(var int: a, var int: b) = forall(k in 1..2)(a != b + k);
constraint :: "distinct é" alldifferent(x);
constraint forall(i, j in 1..3 where i + 1 < j)(
  x[i] < x[j] \/  % a comment
  x[j] = 1);
constraint forall(d in Day)(true -> differs(y[d], x[1]) :: "gap \(d)");
constraint x[1] < x[3] \/ y[Mon] = 2;
"""


@pytest.mark.integration
def test_minizinc_constraints_have_the_users_line_and_loop_indices(minizinc_release):
    Path("rules.mzn").write_text("\nconstraint y[Mon] * x[1] != y[Tue];\n")
    instance = read_model("model.mzn", MINIZINC_MODEL)
    assert sorted(list_user_constraints(instance)) == [
        r"model.mzn:10: x[1] < x[3] \/ y[Mon] = 2",
        'model.mzn:5 "distinct é": alldifferent(x)',
        r"model.mzn:7 (i=1, j=3): x[i] < x[j] \/ x[j] = 1",
        'model.mzn:9 "gap Mon" (d=Mon): differs(y[d], x[1])',
        'model.mzn:9 "gap Tue" (d=Tue): differs(y[d], x[1])',
        "rules.mzn:2: y[Mon] * x[1] != y[Tue]",
    ]
    groups = {group.location.line: group for group in group_constraints(instance)[0]}
    assert len({*groups[7].definition_indices} & {*groups[10].definition_indices}) == 1  # x[1] < x[3]


FLATZINC_MODEL = """\
var 1..3: x :: output_var; var 1..3: y :: output_var;
var bool: b :: var_is_introduced; var 1..4: product :: var_is_introduced;
constraint int_lt_reif(x, y, b) :: defines_var(b);
% a comment
constraint bool_clause([b], []) :: mzn_constraint_name("order");
constraint int_times(x, y, product) :: defines_var(product);
solve satisfy;
"""


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((1, 2), []),
        ((2, 1), ['violates model.fzn:5 "order"']),
        ((2, 3), ["violates the domain of a subexpression of model.fzn:6"]),
        ((0, 1), ["x cannot be 0", "violates the domain of a subexpression of model.fzn:6"]),
    ],
)
def test_violations_are_found_through_auxiliary_variables(values, expected):
    reasons = describe_violations(read_model("model.fzn", FLATZINC_MODEL), values)
    assert [reason.partition(": ")[0] for reason in reasons] == expected


def test_constraints_are_matched_when_the_second_reading_orders_them_differently():
    items = """\
var 1..3: x :: output_var; var 1..3: y :: output_var;
var bool: a :: var_is_introduced; var bool: b :: var_is_introduced;
constraint bool_clause([a, b], []);
constraint int_lt_reif(x, y, a) :: defines_var(a);
constraint int_eq_reif(x, 3, b) :: defines_var(b);
solve satisfy;""".splitlines()
    instance = read_model("model.fzn", "\n".join(items))
    items[2:5] = items[4], items[3], items[2].replace("a, b", "b, a")
    Path("model.fzn").write_text("\n".join(items))
    assert [instance.find_location(constraint).line for constraint in instance.constraints] == [5, 4, 3]
    assert [(group.indices, group.definition_indices) for group in group_constraints(instance)[0]] == [
        ((0,), (1, 2))
    ]


@pytest.mark.parametrize(
    ("name", "text", "changed_text"),
    [
        ("model.fzn", FLATZINC_MODEL, FLATZINC_MODEL.replace("(x, y, b)", "(y, x, b)")),
        ("model.cnf", "p cnf 2 1\n1 2 0\n", "p cnf 2 2\n1 0\n1 2 0\n"),
    ],
)
@pytest.mark.integration
def test_a_file_that_changed_after_reading_gives_no_location(name, text, changed_text):
    instance = read_model(name, text)
    Path(name).write_text(changed_text)
    assert instance.find_location(instance.constraints[0]) is None


@pytest.mark.integration
def test_a_carriage_return_ends_a_flatzinc_line():
    instance = read_model(
        "model.fzn", "var 1..3: x;\rvar 1..3: y;\rconstraint int_ne(x, y);\rsolve satisfy;\r"
    )
    assert instance.find_location(instance.constraints[0]).line == 3


def test_a_dimacs_clause_has_the_line_on_which_it_starts():
    instance = read_model("model.cnf", "c 1 a\np cnf 10 4\n\n1 10 0 -1\nc between\n2 0 0\nx1 2 0\n%\n0\n")
    assert [instance.find_location(clause).line for clause in instance.constraints] == [4, 4, 6, 7]
    assert list_user_constraints(instance)[:2] == ["model.cnf:4: a | x10", "model.cnf:4: ~a | x2"]


def test_an_xcsp3_constraint_has_its_element_and_the_nearest_id_or_note():
    text = """\
<instance format="XCSP3" type="CSP">
  <variables><array id="x" size="[3]"> 0..3 </array></variables>
  <constraints>
    <block note="neighbours differ"><group>
      <intension> ne(%0,%1) </intension>
      <args> x[0] x[1] </args>
      <args> x[1] x[2] </args>
    </group></block>
    <sum id="total"><list> x[] </list>
      <condition> (le,4) </condition></sum>
  </constraints>
</instance>"""
    assert list_user_constraints(read_model("model.xml", text)) == [
        'model.xml:6 "neighbours differ": <intension> ne(x[0],x[1]) </intension>',
        'model.xml:7 "neighbours differ": <intension> ne(x[1],x[2]) </intension>',
        'model.xml:9 "total": <sum> <list> x[] </list> <condition> (le,4) </condition> </sum>',
    ]


@pytest.mark.integration
@pytest.mark.needs("minizinc")
def test_a_violation_names_the_minizinc_constraint_that_was_folded_into_a_domain():
    model = """\
array[1..2] of var 1..5: x;
constraint x[1] != 3;
constraint x[1] * x[2] >= 2;
constraint x[1] * x[2] <= 8;
"""
    assert describe_violations(read_model("model.mzn", model), (3, 3)) == [
        "violates model.mzn:2: x[1] != 3",
        "violates model.mzn:4: x[1] * x[2] <= 8",
    ]


@pytest.mark.integration
@pytest.mark.needs("minizinc")
@pytest.mark.parametrize("change", ["removal", "syntax error", "other constraint", "endless flattening"])
def test_a_changed_minizinc_file_gives_the_formula_of_the_first_reading(change, monkeypatch):
    if change == "endless flattening":
        monkeypatch.setattr(registry, "MIN_REREAD_SECONDS", 1)
        monkeypatch.setattr(registry, "REREAD_TIME_FACTOR", 0)
    rules = Path("rules.mzn")
    rules.write_text("constraint x[1] < x[2];")
    instance = read_model("model.mzn", 'include "rules.mzn"; array[1..2] of var 1..5: x;')
    rules.unlink()
    match change:
        case "removal":
            Path("model.mzn").unlink()
        case "syntax error":
            rules.write_text("constraint x[1] <")
        case "other constraint":
            rules.write_text("constraint x[1] + x[2] < 4;")
        case "endless flattening":
            Path("model.mzn").write_text(
                "var 1..3: x; constraint forall(i, j in 1..1000000 where i * j mod 7 = 8)(x != i);"
            )
    assert describe_violations(instance, (3, 2)) == ["violates x[1] < x[2]"]
