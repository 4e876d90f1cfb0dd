import threading

import pytest

from crosscount.harness import InputError, Note, diff
from crosscount.harness.equivalence import counterexamples
from crosscount.problems import Instance, variables

pytestmark = pytest.mark.integration

ROW_SCRIPT = """
from constraint import Problem

def model(n):
    problem = Problem()
    problem.addVariable("x", range({}))
    return problem
"""


def test_range_reports_the_smallest_size_that_differs(cli, write):
    write("first.py", ROW_SCRIPT.format("n"))
    write("second.py", ROW_SCRIPT.format("min(n, 2)"))
    report = cli("diff", "first.py", "second.py", "-n", "2..4", "--json", exits=1)
    assert (report["n"], report["only_first"]) == (3, 1)
    assert [(size["n"], size["only_first"]) for size in report["sizes"]] == [(2, 0), (3, 1), (4, 2)]
    assert "same at every N" in cli("diff", "first.py", "second.py", "-n", "1,2").stdout


@pytest.mark.needs("minizinc")
def test_each_model_takes_the_data_file_after_it(cli, write):
    write("old.mzn", "int: k; var 1..k: x;")
    write("new.mzn", "int: limit; var 1..limit: x;")
    write("old.dzn", "k = 3;")
    write("new.json", '{"limit": 2}')
    report = cli("diff", "old.mzn", "old.dzn", "new.mzn", "new.json", "--json", exits=1)
    assert (report["only_first"], report["only_second"], report["both"]) == (1, 0, 2)
    with pytest.raises(InputError, match="has 1 items"):
        diff("old.mzn", "new.mzn", ["old.dzn"])


@pytest.mark.usefixtures("solve_in_process")
def test_a_large_target_is_read_again_during_the_search(monkeypatch):
    has_started, readings = threading.Event(), []
    search = counterexamples.CounterexampleSearch._try_next_candidate

    def read_again(instance):
        has_started.set()
        readings.append(instance)

    def search_once_reading(*arguments):
        assert has_started.wait(60)
        search(*arguments)

    monkeypatch.setattr(counterexamples, "MIN_CONSTRAINTS_FOR_PREFETCH", 1)
    monkeypatch.setattr(counterexamples, "get_core_count", lambda: 2)
    monkeypatch.setattr(counterexamples, "load_unsimplified_model", read_again)
    monkeypatch.setattr(counterexamples.CounterexampleSearch, "_try_next_candidate", search_once_reading)
    x, y = variables(2)
    first, second = (Instance("", 0, [range(3)] * 2, [constraint]) for constraint in (x < y, x + 1 == y))
    assert diff(first, second).only_first == 1
    assert any(instance.constraints == second.constraints for instance in readings)


@pytest.mark.usefixtures("solve_in_process")
def test_a_note_names_its_script(write):
    script = "import constraint\nproblem = constraint.Problem()\nproblem.addVariable('v', [0, 1])\n"
    events = []
    diff(write("first.py", script), write("second.py", script), on_event=events.append)
    paths = {event.text.partition(": ")[0] for event in events if isinstance(event, Note)}
    assert paths == {"first.py", "second.py"}
