import json
import subprocess
import textwrap

import pytest

from crosscount.harness import fuzz
from crosscount.harness.fuzzing import alarms
from crosscount.harness.fuzzing.model_campaign import MAX_CONSECUTIVE_LIMITS
from crosscount.problems import AllDifferent, Instance, load_instance, maximize, save_instance, variables
from crosscount.reports.documents.export import format_fuzz_json
from crosscount.reports.terminal.model_fuzzing import print_model_fuzz

pytestmark = pytest.mark.integration

ENGINE = """
import time
from crosscount.solvers import Solver
from crosscount.solvers.adapters.python_constraint import PythonConstraint

class Engine(Solver):
    is_seeded = True

    def __init__(self, presolve=False):
        self.presolve = presolve

    def list_safe_options(self, is_counting):
        return {{"presolve": [True]}}

    def supports(self, instance):
        return True

    def solutions(self, instance):
{fault}
        return PythonConstraint().solutions(instance)
"""


@pytest.fixture
def write_engine(write):
    """Write a solver whose `solutions` starts with the statements `fault`."""
    return lambda fault: write("engine.py", ENGINE.format(fault=textwrap.indent(fault, " " * 8)))


@pytest.fixture
def model(tmp_path):
    x = variables(3)
    constraints = [AllDifferent(x), x[0] + x[1] <= 4, x[0] <= x[2]]
    save_instance(
        Instance("", 3, [range(4)] * 3, constraints, objective=maximize(x[0])), tmp_path / "model.json"
    )
    return "model.json"


@pytest.mark.needs("minizinc")
def test_correct_engines_raise_no_alarm(write, capsys):
    path = write(
        "ruler.mzn",
        """
        include "all_different.mzn";
        int: n;
        array[1..n] of var 0..9: mark;
        constraint mark[1] = 0 /\\ forall(i in 2..n)(mark[i - 1] < mark[i]);
        constraint all_different([mark[j] - mark[i] | i, j in 1..n where i < j]);
        solve minimize mark[n];
        """,
    )
    outcome = fuzz(["native", "cpsat"], model=path, data=write("4.dzn", "n = 4;"), seed=1, cases=10)
    assert (outcome.verdict, outcome.cases_by_solver) == ("agree", {"native": 10, "cpsat": 10})
    print_model_fuzz(outcome)
    assert "agree: no alarm (20 variants from seed 1)" in capsys.readouterr().out
    assert json.loads(format_fuzz_json(outcome))["models"][0]["variant_count"] == 10


def test_a_fault_of_one_option_is_found_and_reproduced(write_engine, model, capsys):
    outcome = fuzz(write_engine("if self.presolve: return []"), model=model, seed=1, cases=10)
    (result,) = outcome.results
    assert (result.solver, result.status, result.witness.kind) == (
        "engine.py:presolve=true",
        "wrong",
        "missing",
    )
    assert (outcome.models[0].reduction.constraint_count, outcome.models[0].reduction.symptom) == (
        0,
        "false-unsatisfiability",
    )
    output = subprocess.run(result.witness.reproduce, shell=True, capture_output=True, text=True).stdout
    assert output.strip() == "search complete"
    print_model_fuzz(outcome)
    assert "engine.py:presolve=true: wrong at model.json\n  Variant: " in capsys.readouterr().out


def test_a_failure_that_is_not_reduced_keeps_its_variant(write_engine, model, monkeypatch, capsys):
    monkeypatch.setattr(alarms, "reduce_fault", lambda *_: None)
    outcome = fuzz(write_engine("if self.presolve: return []"), model=model, seed=1, cases=10)
    (result,) = outcome.results
    assert f"--seeds {result.seed}" in result.witness.reproduce
    assert load_instance(outcome.saved["engine.py"]).allows(result.witness.solution)
    assert subprocess.run(result.witness.reproduce, shell=True, capture_output=True).returncode == 1
    print_model_fuzz(outcome)
    assert f": {','.join(map(str, result.witness.solution))}\n  Reproduce: " in capsys.readouterr().out


def test_an_option_that_the_user_set_is_not_varied(write_engine, model):
    solver = f"{write_engine('if self.presolve: return []')}:presolve=false"
    assert fuzz(solver, model=model, seed=1, cases=10).verdict == "agree"


def test_a_repeated_solution_is_found_in_a_count(write_engine, model, monkeypatch):
    monkeypatch.setattr(alarms, "reduce_fault", lambda *_: None)
    fault = "return [*PythonConstraint().solutions(instance)] * 2"
    (result,) = fuzz(write_engine(fault), model=model, seed=1, cases=10).results
    assert (result.question, result.witness.kind) == ("count", "duplicate")


def test_consecutive_limits_end_the_runs_on_a_model(write_engine, model):
    (result,) = fuzz(write_engine("raise MemoryError"), model=model, seed=1, cases=100).models
    assert result.variant_count == result.limit_count == MAX_CONSECUTIVE_LIMITS


@pytest.mark.parametrize(("condition", "verdict"), [("self.presolve", "agree"), ("True", "inconclusive")])
def test_a_timeout_is_no_alarm(condition, verdict, write_engine, model):
    solver = write_engine(f"if {condition}: time.sleep(60)")
    outcome = fuzz(solver, model=model, seed=1, cases=2, timeout=1)
    assert (outcome.verdict, outcome.results) == (verdict, [])
    assert outcome.models[0].limit_count >= 1
