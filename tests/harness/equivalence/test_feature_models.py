import json

import pytest

from crosscount.harness import diff
from crosscount.reports.documents.difference_json import format_difference_json
from crosscount.reports.terminal.differences import print_difference

pytestmark = pytest.mark.integration

OLD_KETTLE = "c 1 Kettle\nc 2 Timer\nc 3 Display\nc 4 Whistle\np cnf 4 3\n1 0\n-2 3 0\n-4 1 0\n"
NEW_KETTLE = "c 1 Battery\nc 2 Display\nc 3 Timer\nc 4 Kettle\np cnf 4 {}\n4 0\n-3 1 0\n-1 2 0\n{}"


@pytest.mark.usefixtures("solve_in_process")
def test_added_feature_may_take_any_value(write):
    difference = diff(write("old.cnf", OLD_KETTLE), write("new.cnf", NEW_KETTLE.format(3, "")))
    assert (difference.verdict, difference.both) == ("agree", 3)
    assert (difference.removed_features, difference.added_features) == (("Whistle",), ("Battery",))


def test_command_names_the_features_and_the_lost_configuration(cli, write):
    write("old.cnf", OLD_KETTLE)
    write("new.cnf", NEW_KETTLE.format(4, "-1 -4 0\n"))
    output = cli("diff", "old.cnf", "new.cnf", exits=1).stdout
    assert "Removed features (1): Whistle\nAdded features (1): Battery\n" in output
    assert "the other model rejects it by having no solution with Timer = 1 and Kettle = 1\n" in output
    assert "different on the shared features" in output


@pytest.mark.usefixtures("solve_in_process")
def test_verdict_says_that_unnamed_variables_were_left_out(write, capsys):
    first = write("old.cnf", "c 1 Kettle\np cnf 2 1\n2 0\n")
    difference = diff(first, write("new.cnf", "c 1 Kettle\np cnf 3 1\n-2 0\n"))
    assert json.loads(format_difference_json(difference))["is_on_shared_features"]
    print_difference(difference)
    assert "same on the shared features" in capsys.readouterr().out
