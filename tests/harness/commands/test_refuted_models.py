"""Test the commands that need the variables of a model which MiniZinc's flattener refutes."""

from pathlib import Path

import pytest

from crosscount.harness import diff

pytestmark = [pytest.mark.integration, pytest.mark.needs("minizinc")]

MODEL = "array[1..3] of var 1..3: x;\nconstraint sum(x) = 6;\n"
REFUTED_MODEL = f"{MODEL}constraint x[2] > 3;\n"


def test_a_placement_has_a_value_for_each_declared_variable(cli):
    Path("refuted.mzn").write_text(REFUTED_MODEL)
    output = cli("show", "refuted.mzn", "--placement", "1,2,3", exits=1).stdout
    assert "x = 1 2 3\nviolates refuted.mzn:3: x[2] > 3\n" in output


def test_symmetry_breaking_without_a_solution_loses_every_class():
    Path("model.mzn").write_text(MODEL)
    Path("refuted.mzn").write_text(REFUTED_MODEL)
    classes = diff("model.mzn", "refuted.mzn", symmetry="positions(x)").classes
    assert (classes.class_count, classes.lost_count) == (2, 2)
