"""XCSP3, CP-SAT, CPMpy and python-constraint models, on the engines' real faults.

The tests of each reader also check that the reducible model has the same solutions.
"""

import subprocess
from contextlib import closing
from pathlib import Path

import constraint
import pytest
from ortools.sat.python import cp_model

from crosscount.harness import reduce
from crosscount.harness.cases.case import create_case
from crosscount.harness.events import ignore_event
from crosscount.harness.limits import create_limits
from crosscount.harness.questions import Question
from crosscount.harness.reduction.engine import EngineOutput, RunRequest
from crosscount.harness.reduction.formats.cpsat_proto.engine import CpSatEngine, select_parameters
from crosscount.harness.reduction.formats.cpsat_proto.model import convert_proto, parse_text
from crosscount.harness.reduction.formats.python_constraint_problem.conversion import ProblemConverter
from crosscount.harness.reduction.formats.python_constraint_problem.strings import iterate_shorter_strings
from crosscount.harness.reduction.formats.registry import iterate_candidates
from crosscount.harness.reduction.formats.term_model import TermModel
from crosscount.harness.reduction.formats.xcsp3.parser import DocumentParser
from crosscount.harness.reduction.job import CommandOutput, ReductionJob
from crosscount.harness.reduction.reduction_input import ReductionInput
from crosscount.harness.settings import Settings
from crosscount.problems import Compare, Instance, Linear, formats
from crosscount.problems.provenance import Source
from crosscount.solvers.specs import parse_solver_spec

COUNT_REQUEST = RunRequest(Question.COUNT, 60, 1000)
CONTAINERS = b"""<instance format="XCSP3" type="COP">
  <variables>
    <array id="x" size="[2][3]"> 1..2 </array> <var id="z"> 0..20 </var>
    <var id="c" type="symbolic"> blue red </var>
  </variables>
  <constraints>
    <block class="ordering">
      <group> <intension> le(%0,%1) </intension> <args> x[0][0..1] </args> <args> x[1][0..1] </args> </group>
      <slide> <list> x[][0] </list> <intension> le(%0,%1) </intension> </slide>
    </block>
    <intension> ne(c,blue) </intension>
    <sum> <list> x[][0..1] z </list> <coeffs> -1 -1 -1 -2 1 </coeffs> <condition> (eq,0) </condition> </sum>
  </constraints>
  <objectives> <minimize> z </minimize> </objectives>
</instance>"""


@pytest.fixture
def job():
    with closing(ReductionJob(Settings(create_limits(60, None, 60), 1, 1, ignore_event))) as reduction_job:
        yield reduction_job


def list_candidates(instance, solver, job, question=None):
    case = create_case(instance)
    reduction_input = ReductionInput(parse_solver_spec(solver), lambda: case, asked_question=question)
    return iterate_candidates(reduction_input, job)


def run_report(reduction):
    """Return the output of the report's command. Assert that none of its Python files needs crosscount."""
    assert all("crosscount" not in path.read_text() for path in reduction.directory.glob("*.py"))
    return subprocess.check_output(reduction.command, shell=True, cwd=reduction.directory, text=True)


@pytest.mark.integration
def test_cpsat_repeats_solutions_of_an_enforced_remainder(write):
    script = """
        from ortools.sat.python import cp_model
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        x, y, p = model.new_int_var(-2, 2, "x"), model.new_int_var(0, 1, "y"), model.new_bool_var("p")
        model.add_no_overlap([model.new_fixed_size_interval_var(start, 1, "") for start in (x, y + 3)])
        model.add_modulo_equality(x + 1, x - 1, x + 3).only_enforce_if(p)
        model.add_hint(y, 1)
        solver.parameters.enumerate_all_solutions, solver.parameters.symmetry_level = True, 1
        solver.solve(model)
    """
    reduction = reduce(write("model.py", script), "native", output="report", jobs=1)
    assert (reduction.symptom, reduction.constraint_count) == ("duplicate-solution", 1)
    assert "int_mod" in reduction.file.read_text() and "hint" not in reduction.file.read_text()
    assert "symmetry_level" not in Path("report/reproduce.py").read_text()
    lines = run_report(reduction).splitlines()
    assert len(set(lines)) < len(lines)


@pytest.mark.integration
def test_cpmpy_repeats_solutions_of_a_reified_table(write):
    pytest.importorskip("cpmpy")
    script = """
        import cpmpy as cp
        x, b = cp.intvar(0, 2, shape=3), cp.boolvar()
        cp.Model(b.implies(cp.Table(x, [[0, 1, 2], [1, 1, 1]])), x[0] <= x[1]).solveAll()
    """
    reduction = reduce(write("model.py", script), "native", output="report", jobs=1)
    assert (reduction.symptom, reduction.constraint_count) == ("duplicate-solution", 1)
    assert ".implies(cp.Table(" in reduction.file.read_text()


@pytest.mark.integration
def test_python_constraint_loses_the_solution_of_a_product(write):
    script = """
        from constraint import *
        problem = Problem(BacktrackingSolver())
        problem.addVariables("ab", [2, 3])
        problem.addVariable(("zero", 1), [0, 5])
        problem.addVariable("colour", ["red", "blue"])
        problem.addConstraint(lambda a, colour: a == 2 or colour == "red", ["a", "colour"])
        problem.addConstraint(MaxProdConstraint(0), ["a", "b", ("zero", 1)])
        problem.getSolutions()
    """
    reduction = reduce(write("model.py", script), "native", output="report", jobs=1)
    assert (reduction.constraint_count, reduction.variable_count) == (1, 3)
    assert "MaxProdConstraint(0)" in reduction.file.read_text()
    assert "setSolver" not in Path("report/reproduce.py").read_text()
    assert run_report(reduction).endswith("count: 0\n")


@pytest.mark.integration
@pytest.mark.needs("java")
def test_ace_reads_the_arrays_and_containers_and_has_its_fault(job, require_solver):
    require_solver("ace")
    Path("model.xml").write_bytes(CONTAINERS)
    instance = formats.read(Source(Path("model.xml")))
    candidates = list_candidates(instance, "native:rov=true", job, Question.OPTIMUM)
    flat, structured = next(candidates), next(candidates)
    assert flat.engine.options == ["-rov=true"] and b"<array" not in flat.model.serialize()["model.xml"]
    output = structured.engine.solve_model(job, structured.model, RunRequest(Question.OPTIMUM, 60, 0))
    assert output == EngineOutput([], is_complete=True)
    model = structured.model.keep_constraints([0, 3])
    engine = next(list_candidates(instance, "native", job, Question.OPTIMUM)).engine
    output = engine.solve_model(job, model, RunRequest(Question.OPTIMUM, 60, 0))
    assert output.solutions[-1].items() >= {"c": 1, "z": 0, "x[0][0]": 1}.items()


@pytest.mark.integration
@pytest.mark.parametrize("solver", ["cpsat:model=textbook,symmetry_level=1", "cpmpy:symmetry_level=1"])
def test_a_translation_is_solved_with_the_options_and_stops_at_the_limit(solver, job, require_solver):
    require_solver(solver.partition(":")[0])
    instance = Instance("", 2, (range(10**6), (0, 1, 3)), (Compare(Linear([(0, 1), (1, -1)]), "<", 0),))
    candidate = next(list_candidates(instance, solver, job))
    model, engine = candidate.model, candidate.engine
    assert any(option.startswith("symmetry_level") for option in engine.options)
    output = engine.solve_model(job, model, COUNT_REQUEST)
    assert output.is_complete and len(output.solutions) == 4
    assert candidate.translate_solution((2, 3)) in output.solutions
    output = engine.solve_model(job, model, COUNT_REQUEST._replace(solution_limit=2))
    assert not output.is_complete and len(output.solutions) == 2


def test_consecutive_members_share_their_block_and_group():
    model = DocumentParser(CONTAINERS).parse_model(has_objective=False, keeps_containers=True)
    text = model.serialize()["model.xml"].decode()
    assert [text.count(tag) for tag in ("<block", "<group>", "<args>", "<slide>", "<minimize>")] == [
        1,
        1,
        2,
        1,
        0,
    ]
    assert "x[0][2]" not in text
    member = next(next(model.keep_constraints([1]).iterate_simplifications()).iterate_simplifications())
    assert (
        "<constraints>\n    <intension> le(x[1][0],x[1][1]) </intension>"
        in member.serialize()["model.xml"].decode()
    )
    assert [name.name for name in member.read_instance().instance.names] == ["x[1][0]", "x[1][1]"]


def test_a_symbol_keeps_its_code_and_labels_the_witness():
    model = DocumentParser(CONTAINERS).parse_model(has_objective=False, keeps_containers=False)
    named = model.keep_constraints([3]).restrict_domains({"c": (1,)}).read_instance()
    assert (named.instance.domains, named.labels) == (((1,),), {"c": {1: "red"}})


def test_a_proto_keeps_the_intervals_that_remain_referenced():
    original = cp_model.CpModel()
    starts = [original.new_int_var(0, 2, name) for name in "abc"]
    intervals = [original.new_fixed_size_interval_var(start, 2, "") for start in starts]
    original.add_no_overlap(intervals[1:])
    for start in starts:
        original.add_hint(start, 2)
    model = convert_proto(parse_text(str(original.proto)), has_objective=False)
    proto = parse_text(
        model.keep_constraints([3]).remove_variables(["a"]).serialize()["model.pb.txt"].decode()
    )
    assert [list(item.interval.start.vars) for item in proto.constraints[:2]] == [[0], [1]]
    assert list(proto.constraints[2].no_overlap.intervals) == list(proto.solution_hint.vars) == [0, 1]


def test_no_simplification_separates_a_variable_from_its_coefficient():
    text = "variables { domain: [0, 1] } floating_point_objective { vars: [0, 0] coeffs: [0.5, 1.5] }"
    model = convert_proto(parse_text(text), has_objective=True)
    objectives = [
        parse_text(item.serialize()["model.pb.txt"].decode()).floating_point_objective
        for item in model.iterate_simplifications()
    ]
    assert {(len(objective.vars), len(objective.coeffs)) for objective in objectives} == {(0, 0), (1, 1)}


def test_parameters_that_allow_an_early_stop_are_left_out():
    script = {name: f"{name}: 1" for name in ("relative_gap_limit", "num_search_workers", "random_seed")}
    parameters = select_parameters(script, {"num_workers": 2}, 7, Question.OPTIMUM)
    assert sorted(parameters.values()) == ["num_workers: 2", "random_seed: 7"]


@pytest.mark.parametrize(("stdout", "is_crash"), [(b"", False), (b"version: 10\n", True)])
def test_a_script_that_cannot_build_its_model_is_no_crash_of_the_engine(stdout, is_crash):
    model = TermModel({"x": (0,)}, ())
    output = CpSatEngine("", {}).parse_reproduction(model, COUNT_REQUEST, CommandOutput(1, stdout, "Error"))
    assert bool(output.crash) == is_crash


def test_a_wide_function_becomes_a_table_once_its_domains_are_small():
    problem = constraint.Problem()
    problem.addVariables("abc", range(30))
    problem.addConstraint(lambda a, b, c: a + b == c)
    model = ProblemConverter(problem).convert_problem().restrict_domains({"a": (1,), "b": (2, 29)})
    assert b"pickle.loads" in model.serialize()["model.py"]
    assert b"row in {(1, 2, 3)}" in next(model.iterate_simplifications()).serialize()["model.py"]


def test_a_shorter_string_keeps_the_remaining_text():
    assert set(iterate_shorter_strings("é==-b + c")) == {"é==-b", "é==c", "é==b + c"}


def test_a_fixed_sum_also_loses_terms_with_its_original_domains():
    model = DocumentParser(CONTAINERS).parse_model(has_objective=False, keeps_containers=False)
    fixed_model = model.keep_constraints([4]).restrict_domains({"z": (5, 6)}).restrict_domains({"z": (5,)})
    shorter_models = [item for item in fixed_model.iterate_simplifications() if len(item.list_domains()) == 4]
    assert {len(item.domains["z"]) for item in shorter_models} == {1, 21}
