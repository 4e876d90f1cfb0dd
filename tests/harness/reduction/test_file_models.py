import pytest
from reducible_models import check_reducible_model

from crosscount.harness.questions import Question
from crosscount.harness.reduction.engine import RunRequest
from crosscount.harness.reduction.formats.cnf import CnfModel
from crosscount.harness.reduction.formats.flatzinc.model import FlatZincModel
from crosscount.problems import InputError, formats
from crosscount.problems.provenance import Source

TEXT = """\
% a comment; with a semicolon
predicate engine_only(array [int] of var int: xs, var int: y);
array [1..2] of int: weights = [1, -1];
var 1..3: a;
var {1, 3}: b;
var bool: p :: var_is_introduced :: is_defined_var;
var 1..3: copy :: output_var = a;
var set of 1..2: s :: output_var;
array [1..2] of var 0..1: old;
array [1..3] of var int: x :: output_array([0..2]) = [a, b, 7];
constraint int_lin_eq_reif(weights, [a, b], 0, p) :: defines_var(p) :: mzn_path("m.mzn|1;b :: %");
constraint bool_clause([p], []);
constraint int_le(old[2], x[2]);
constraint engine_only(x, a);
solve :: seq_search([int_search(x, input_order, indomain_min, complete),
  bool_search([p], input_order, indomain_max, complete)]) :: restart_luby(10) minimize b;
"""
MODEL = FlatZincModel.from_text(TEXT)


def format_model(model):
    return model.serialize()["model.fzn"].decode()


def test_parsing_retains_annotations_and_resolves_scopes():
    assert MODEL.list_scopes() == [("a", "b", "p"), ("p",), ("b", "old_2_"), ("a", "b")]
    assert '0, p) :: defines_var(p) :: mzn_path("m.mzn|1;b :: %");' in format_model(MODEL)
    assert format_model(FlatZincModel.from_text(format_model(MODEL))) == format_model(MODEL)


def test_a_variable_that_loses_its_definition_is_searched():
    assert "var bool: p :: output_var;" in format_model(MODEL.keep_constraints([1]))


def test_removed_variables_leave_the_arrays_and_the_search():
    model = MODEL.keep_constraints([2]).remove_variables(["a", "b", "p", "copy", "s", "old_1_"])
    assert format_model(model).splitlines() == [
        "var {1, 3}: b;",
        "var 0..1: old_2_;",
        "array [1..1] of var int: x :: output_array([1..1]) = [b];",
        "constraint int_le(old_2_, b);",
        "solve :: seq_search([int_search([b],input_order,indomain_min,complete)]) :: restart_luby(10) minimize b;",
    ]


def test_a_fixed_variable_is_substituted_unless_an_alias_needs_it():
    model = MODEL.restrict_domains({"a": (3,), "p": (1,)})
    assert "a" in model.remove_variables(["a"]).list_domains()
    text = format_model(model.remove_variables(["a", "p", "copy"]))
    assert "(weights, [3, b], 0, true) :: mzn_path" in text
    assert "= [3,b,7];" in text


def test_an_unknown_predicate_makes_a_relaxation_and_is_never_edited():
    assert MODEL.read_instance().is_relaxation
    assert not MODEL.keep_constraints([0, 1]).read_instance().is_relaxation
    calls = {model.constraints[3].call.replace(" ", "") for model in MODEL.iterate_simplifications()}
    assert calls == {"engine_only(x,a)", "engine_only([a,b,7],a)"}


def test_a_table_loses_whole_rows_and_columns():
    model = FlatZincModel.from_text(
        "var 1..4: a; var 1..4: b; constraint fzn_table_int([a,b],[1,2,3,4,4,1]); solve satisfy;"
    )
    calls = {simpler.constraints[0].call for simpler in model.iterate_simplifications()}
    assert {"fzn_table_int([a,b],[3,4,4,1])", "fzn_table_int([b],[2,4,1])"} <= calls


def test_a_sum_loses_its_constant_terms_and_its_integers_shrink():
    model = FlatZincModel.from_text("var 1..4: a; constraint int_lin_le([2,3],[a,5],21); solve satisfy;")
    calls = [simpler.constraints[0].call for simpler in model.iterate_simplifications()]
    assert calls[0] == "int_lin_le([2],[a],6)"
    assert "int_lin_le([2,3],[a,5],10)" in calls


def test_a_sum_of_fixed_variables_loses_a_term_with_the_original_domains():
    model = FlatZincModel.from_text(
        "var 1..9: X_INTRODUCED_7_; var 1..9: b; var bool: p; var int: wide;"
        "constraint int_lin_eq_reif([1,1],[X_INTRODUCED_7_,b],7,p); solve satisfy;"
    ).restrict_domains({"X_INTRODUCED_7_": range(2, 5), "b": (4,), "p": (1,), "wide": (0,)})
    renamed_model = next(model.restrict_domains({"X_INTRODUCED_7_": (3,)}).iterate_simplifications())
    assert [
        {name: tuple(domain) for name, domain in simpler.list_domains().items()}
        for simpler in renamed_model.iterate_simplifications()
        if simpler.constraints[0].call == "int_lin_eq_reif([1],[x1],7,p)"
    ][-1] == {"x1": tuple(range(1, 10)), "b": tuple(range(1, 10)), "p": (0, 1), "wide": (0,)}


def test_generated_names_become_short_and_stay_distinct():
    text = "var bool: x1; var bool: X_INTRODUCED_7_; constraint bool_lt(X_INTRODUCED_7_,x1); solve satisfy;"
    assert (
        next(FlatZincModel.from_text(text).iterate_simplifications()).constraints[0].call == "bool_lt(x2,x1)"
    )


def test_the_output_has_the_names_of_the_instance():
    stdout = b"copy = 3;\ns = {2};\nx = array1d(0..2, [3, 1, 7]);\n----------\n==========\n"
    output = MODEL.parse_output(stdout, [], RunRequest(Question.OPTIMUM, 1, 1))
    assert (output.is_complete, output.objective) == (True, 1)
    assert output.solutions == [{"copy": 3, "s[1]": 0, "s[2]": 1, "a": 3, "b": 1}]
    named = MODEL.read_instance()
    assert set(named.variable_names[: named.instance.counted]) == output.solutions[0].keys()


@pytest.mark.parametrize(
    "text",
    [
        "var 1..2: a;",
        "a; solve satisfy;",
        "solve satisfy; var",
        "var 1..2: a; constraint int_le(a); solve satisfy;",
    ],
)
def test_a_malformed_model_is_refused(text):
    with pytest.raises(InputError):
        FlatZincModel.from_text(text).read_instance()


@pytest.mark.integration
def test_the_edits_of_flatzinc_and_cnf_are_sound(write, tmp_path):
    text = "var 1..3: a :: output_var; var 1..3: b :: output_var; constraint int_lin_le([1,2],[a,b],6); solve satisfy;"
    instance = formats.read(Source(tmp_path / write("model.fzn", text)))
    check_reducible_model(FlatZincModel.from_text(text), instance)
    path = tmp_path / write("model.cnf", "p cnf 4 3\n1 -2 0\nx1 3 -4 0\n-1 2 4 0\n")
    check_reducible_model(CnfModel.from_file(path), formats.read(Source(path)))
