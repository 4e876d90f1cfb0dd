"""Test that the output of a correct engine has no fault, on models that brute force decides."""

from fractions import Fraction

import pytest

from crosscount.harness.questions import Question
from crosscount.harness.reduction import model_oracle
from crosscount.harness.reduction.engine import EngineOutput, RunRequest
from crosscount.harness.reduction.faults import FaultDetector, Symptom, reapply_witness
from crosscount.harness.reduction.formats.flatzinc.model import FlatZincModel
from crosscount.harness.reduction.model import NamedInstance
from crosscount.harness.reduction.model_oracle import ModelOracle, ReferencePolicy
from crosscount.problems import Instance, Linear, maximize
from crosscount.solvers.specs import parse_solver_spec


def list_faults(named_instance, output):
    oracle = ModelOracle(None, named_instance, ReferencePolicy(parse_solver_spec("native"), 1))
    detector = FaultDetector(output, lambda: oracle, {})
    return list(filter(None, map(detector.detect_fault, Symptom)))


def test_the_range_of_an_unbounded_integer_is_the_engines_choice(monkeypatch):
    monkeypatch.setattr(model_oracle, "PORTABLE_INTEGERS", range(-9, 10))
    model = FlatZincModel.from_text("var int: z :: output_var; solve minimize z;")

    def list_symptoms(optimum):
        output = EngineOutput([{"z": optimum}], is_complete=True, objective=optimum)
        return [fault.symptom for fault in list_faults(model.read_instance(), output)]

    assert Symptom.SUBOPTIMAL in list_symptoms(0)
    assert {Symptom.SUBOPTIMAL, Symptom.INVALID}.isdisjoint(
        list_symptoms(-500_000_000) + list_symptoms(-(2**50))
    )


@pytest.mark.parametrize("text", ["var 1..2: a;", "var 1..2: a; var 1..1: b :: output_var;"])
def test_a_flatzinc_model_always_has_an_output(text):
    model = FlatZincModel.from_text(f"{text} solve satisfy;").remove_variables(["b"])
    assert model.serialize()["model.fzn"].startswith(b"var 1..2: a :: output_var;")


def test_solutions_without_values_are_no_duplicates():
    model = FlatZincModel.from_text("var 1..2: a :: output_var; solve satisfy;")
    output = model.parse_output(b"----------\n" * 2 + b"==========\n", [], RunRequest(Question.COUNT, 1, 9))
    assert list_faults(model.read_instance(), output) == []


def test_a_float_objective_may_miss_its_optimum_by_the_tolerance():
    scale = Fraction(1, 10**5)
    objective = maximize(Linear([(0, 1)]))._replace(scale=scale)
    named_instance = NamedInstance(Instance("", 1, [range(101)], objective=objective), ["x"])
    within, outside = (EngineOutput([{"x": x}], is_complete=True, objective=x * scale) for x in (90, 89))
    assert Symptom.SUBOPTIMAL not in [fault.symptom for fault in list_faults(named_instance, within)]
    fault = list_faults(named_instance, outside)[0]
    assert (fault.symptom, fault.witness) == (Symptom.SUBOPTIMAL, {"x": 100})
    assert reapply_witness(fault, outside) and not reapply_witness(fault, within)
