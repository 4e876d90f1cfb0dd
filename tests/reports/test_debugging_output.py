import json
from fractions import Fraction

from crosscount.harness.equivalence.results import ModelDifference, ObjectiveExample
from crosscount.harness.explanation.results import Explanation
from crosscount.problems.solution_grid import SolutionGrid
from crosscount.reports.documents.difference_json import format_difference_json
from crosscount.reports.terminal.console import console
from crosscount.reports.terminal.differences import print_difference
from crosscount.reports.terminal.explanations import print_explanation

FEATURES = [f"Feature{index}" for index in range(100)]
PICTURE = SolutionGrid([[str(index % 2)] for index in range(100)], False, [], [], FEATURES)
EXAMPLE = ObjectiveExample((0, 1) * 50, PICTURE, Fraction(1, 3), 1)
DIFFERENCE = ModelDifference(
    "a", "b", (), 0, 0, 1, None, None, "minimize", "minimize", True, EXAMPLE, tuple(FEATURES)
)


def test_diff_wraps_assignments_and_features_at_the_console_width(monkeypatch, capsys):
    monkeypatch.setattr(console, "_width", 80)
    print_difference(DIFFERENCE)
    output = capsys.readouterr().out
    assert max(map(len, output.splitlines())) <= 80
    assert all(feature in output for feature in FEATURES)


def test_explain_lists_only_the_nonzero_values_of_many_scalars(capsys):
    print_explanation(Explanation(solution=EXAMPLE.solution, picture=PICTURE))
    assert " ".join(capsys.readouterr().out.split()).count("Feature99=1, the other 50 are 0") == 1


def test_diff_json_has_a_fractional_objective_value_exactly():
    example = json.loads(format_difference_json(DIFFERENCE))["objective_example"]
    assert (example["first_value"], example["first_value_exact"], example["second_value"]) == (
        1 / 3,
        "1/3",
        1,
    )
