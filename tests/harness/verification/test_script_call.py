"""Test that a plain `check` verifies a script's own call for one solution."""

import pytest

from crosscount.harness import check

pytestmark = pytest.mark.integration

SCRIPT = """
import constraint
class Engine(constraint.BacktrackingSolver):
    def getSolution(self, *arguments):
        return {answer}
problem = constraint.Problem(Engine())
problem.addVariables("xy", range(3))
problem.addConstraint(constraint.AllDifferentConstraint())
problem.getSolution()
"""


@pytest.mark.parametrize(
    ("answer", "status", "witness_kind"),
    [
        ("super().getSolution(*arguments)", "ok", None),
        ("None", "wrong", "missing"),
        ("dict(x=1, y=1)", "wrong", "invalid"),
    ],
)
def test_a_false_answer_is_detected_although_the_count_is_correct(write, answer, status, witness_kind):
    result = check(write("script.py", SCRIPT.format(answer=answer))).results[0]
    assert (result.solver, result.count, result.status) == ("native", 6, status)
    assert (result.witness and result.witness.kind) == witness_kind
