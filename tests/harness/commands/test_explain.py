"""Test `explain`, through the Python API and the command."""

import shlex
from itertools import combinations
from pathlib import Path

import constraint
import pytest

from crosscount import harness
from crosscount.harness import CountError, Progress
from crosscount.harness.commands import explain as explain_module
from crosscount.harness.explanation.conflict_search import Conflict
from crosscount.harness.explanation.results import ConflictMember, Explanation, ExplanationStatus, StopReason
from crosscount.harness.pool.reference_solvers import ReferenceSolvers
from crosscount.problems import Instance
from crosscount.problems.arrays import variables
from crosscount.reports.terminal.explanations import print_explanation

pytestmark = pytest.mark.integration

SCRIPT = """\
    import sys
    from ortools.sat.python import cp_model
    m = cp_model.CpModel()
    start, end, crew = m.new_int_var(0, 20, "start"), m.new_int_var(0, 20, "end"), m.new_int_var(1, 4, "crew")
    m.add(start >= 6).with_name("opening time")
    m.add(crew != 3).with_name("van seats")
    m.add(end == start + 5).with_name("duration")
    m.add(end <= int(sys.argv[1])).with_name("deadline")
    cp_model.CpSolver().solve(m)
"""
MINIZINC_MODEL = """\
    enum Task = {Dig, Pour, Paint}; int: deadline;
    array[Task] of var 0..20: start;
    var 0..deadline: finish = start[Paint] + 2;
    constraint start[Dig] >= 1;
    constraint forall(t in Task where t > Dig)(start[t] >= start[enum_prev(Task, t)] + 3);
    constraint start[Dig] != 4;
"""
x = variables(200)


def build_pigeonhole_model(pigeon_count):
    """Return an instance that is unsatisfiable by a counting argument."""
    constraints = [first != second for first, second in combinations(x[:pigeon_count], 2)]
    return Instance("", 0, [range(pigeon_count - 1)] * pigeon_count, constraints)


def test_check_prints_the_command_that_explains_a_script(cli, write):
    output = cli(
        "check", write("clash.py", SCRIPT), "-s", "cpsat", "-s", "python-constraint", "--", "9"
    ).stdout
    (command,) = [line.partition(": ")[2] for line in output.splitlines() if "explain" in line]
    assert command == "crosscount explain clash.py -- 9"
    document = cli("explain", "--json", *shlex.split(command)[2:])
    assert [(member["name"], member["file"], member["line"]) for member in document["conflict"]] == [
        ("opening time", "clash.py", 5),
        ("duration", "clash.py", 7),
        ("deadline", "clash.py", 8),
    ]
    assert document["is_minimal"]
    assert document["confirmed_by"] not in (None, document["proved_by"])


@pytest.mark.needs("minizinc")
def test_a_conflict_that_the_flattener_detects_is_grouped_by_line(cli, write):
    assert cli("explain", write("m.mzn", MINIZINC_MODEL), "-D", "deadline=8").stdout.splitlines()[:5] == [
        "  m.mzn:3: var 0..deadline: finish = start[Paint] + 2",
        "  m.mzn:4: start[Dig] >= 1",
        "  m.mzn:5: start[t] >= start[enum_prev(Task, t)] + 3",
        "    (t=Pour): start[Dig] <= start[Pour] - 3",
        "    (t=Paint): start[Pour] <= start[Paint] - 3",
    ]


@pytest.mark.needs("minizinc")
def test_assumptions_are_extended_or_refuted(cli, write):
    arguments = ["explain", write("m.mzn", MINIZINC_MODEL), "-D", "deadline=12", "--json"]
    document = cli(*arguments, "--assume", "start[Pour]=4", "--assume", "finish=9")
    assert (document["conflict"], document["values"]) == (None, {"start": ["1", "4", "7"]})
    conflict = cli(*arguments, "--assume", "start[Dig]=2,start[Pour]=8")["conflict"]
    assert [(member["line"], member["is_assumption"]) for member in conflict] == [
        (3, False),
        (5, False),
        (None, True),
    ]
    assert conflict[-1]["constraint"] == "start[Pour] = 8"


def test_the_clauses_of_a_dimacs_file_have_their_lines(write):
    explanation = harness.explain(write("f.cnf", "p cnf 3 4\n1 2 0\n3 1 0\n-1 0\n1 -2 0\n"))
    assert [member.line for member in explanation.conflict] == [2, 4, 5]


def test_a_flatzinc_definition_restricts_only_with_its_user(write):
    text = """\
        var 0..3: i :: output_var; var 4..5: item :: var_is_introduced :: is_defined_var;
        constraint array_int_element(i, [4, 5], item) :: defines_var(item);
        constraint int_le(4, item);
        constraint int_le(3, i);
        solve satisfy;
    """
    assert [member.line for member in harness.explain(write("m.fzn", text)).conflict] == [3, 4]


def test_a_python_function_that_is_too_large_to_tabulate():
    problem, names = constraint.Problem(), "abcdefghijkl"
    problem.addVariables(names, range(5))
    problem.addConstraint(lambda *values: str(values).count("0") == 12, names)
    explanation = harness.explain(problem, assume=dict.fromkeys(names, 0))
    assert tuple(explanation.solution) == (0,) * 12


def test_the_note_on_unused_variables_is_only_for_counts(write):
    path = write(
        "m.xml",
        '<instance format="XCSP3" type="CSP"><variables><array id="x" size="[2]"> 0..1 </array></variables>'
        "<constraints><intension> eq(x[0],1) </intension></constraints></instance>",
    )
    count_events, explain_events = [], []
    harness.count(path, on_event=count_events.append)
    harness.explain(path, on_event=explain_events.append)
    assert any("not counted" in event.text for event in count_events)
    assert not any("not counted" in event.text for event in explain_events)


def test_a_value_outside_its_domain_conflicts_alone():
    explanation = harness.explain(4, assume="x0=7")
    assert [member.constraint for member in explanation.conflict] == ["x0 = 7"]
    assert explanation.domains == ("x0 in {0..3}",)


def test_an_empty_domain_is_a_conflict_without_constraints():
    explanation = harness.explain(Instance("", 0, [(0, 1), ()], [x[0] == 1]))
    assert (explanation.conflict, explanation.domains, explanation.is_settled) == ((), ("x1 in {}",), True)


def test_a_timeout_before_any_answer_is_unsettled(cli):
    document = cli("explain", 100, "--timeout", 0.001, "--json", exits=3)
    assert (document["status"], document["stop_reason"]) == ("unknown", "timeout")


def test_an_interruption_keeps_the_conflict_so_far(capsys):
    def interrupt_search(event):
        if isinstance(event, Progress) and event.total:
            raise KeyboardInterrupt

    explanation = harness.explain(build_pigeonhole_model(4), on_event=interrupt_search)
    assert (explanation.status, len(explanation.conflict)) == (ExplanationStatus.UNSATISFIABLE, 6)
    assert (explanation.stop_reason, explanation.is_minimal) == (StopReason.INTERRUPTED, False)
    print_explanation(explanation)
    assert "Not minimal" in capsys.readouterr().out


def test_a_large_conflict_is_summarised_by_line(capsys):
    members = [
        ConflictMember("sum(row) <= 5", None, "m.py", 3, {"i": str(i)}, "x + " * 30, False, True)
        for i in range(200)
    ]
    print_explanation(Explanation(tuple(members)))
    assert capsys.readouterr().out.splitlines()[:5] == [
        "  m.py:3: sum(row) <= 5",
        *(f"    (i={i})" for i in range(3)),
        "    and 197 more (--json lists all)",
    ]


def test_a_timeout_keeps_the_conflict_so_far_and_confirms_it(monkeypatch):
    def expire_clock(event):
        if isinstance(event, Progress) and event.total:
            monkeypatch.setattr("crosscount.harness.explanation.search_process.clock", lambda: 1e99)

    explanation = harness.explain(build_pigeonhole_model(5), on_event=expire_clock)
    assert (explanation.stop_reason, explanation.is_minimal) == (StopReason.TIMEOUT, False)
    assert (len(explanation.conflict), explanation.is_confirmed, explanation.is_settled) == (10, True, False)


def test_the_confirming_solver_is_launched_before_the_search(monkeypatch):
    def record_launch(references, spec):
        steps.append(spec.label)
        return launch_solver(references, spec)

    def record_conflict(event):
        if isinstance(event, Progress) and event.total:
            steps.append("conflict")

    launch_solver, steps = ReferenceSolvers.launch_solver, []
    monkeypatch.setattr(ReferenceSolvers, "launch_solver", record_launch)
    explanation = harness.explain(build_pigeonhole_model(3), on_event=record_conflict)
    assert steps[:2] == [explanation.confirmed_by, "conflict"]


def test_the_second_family_refutes_a_false_conflict(monkeypatch):
    false_conflict = Conflict({0}, [], "cpsat")
    monkeypatch.setattr(explain_module.SearchProcess, "iterate_answers", lambda *_: [false_conflict])
    with pytest.raises(CountError, match="python-constraint found a solution"):
        harness.explain(build_pigeonhole_model(3))


@pytest.mark.needs("minizinc")
def test_a_formula_is_left_out_if_it_would_show_the_codes_of_an_enum():
    Path("model.mzn").write_text(
        "enum Shift = {Day, Off}; var Shift: shift; var 0..9: hours;\n"
        "constraint shift = Off;\nconstraint shift = Off -> hours = 0;\nconstraint hours >= 4;\n"
    )
    formulas = {member.line: member.formula for member in harness.explain("model.mzn").conflict}
    assert formulas == {2: None, 3: None, 4: "hours >= 4"}
