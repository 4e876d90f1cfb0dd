"""A suite with an unreadable file, several wrong cases and an unsupported solver, in Markdown and in two browsers."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from crosscount.harness.benchmarking.summary import summarise_benchmark
from crosscount.harness.results import SkippedCase, Status, Verdict, Witness, WitnessKind
from crosscount.problems.solution_grid import SolutionGrid
from crosscount.reports import render
from crosscount.reports.charts.series import build_time_chart
from crosscount.reports.content.formatting import abbreviate_names, find_shared_directory, remove_directory

TIMEOUT_SECONDS = 60
PHONE_WIDTH = 390
UNREADABLE_CASE = SkippedCase("models/broken.cnf", "line 1: expected a header")
VALUES = [["false", "1000", "Morning"], ["WWWWWWWW", "-1", "true"]]
GRID = SolutionGrid(VALUES, False, [], [], ["x", "y"])
COLUMNS = {
    "first": [0.1, 0.2, 0.3],
    "second": [0.1, 0.2, 0.3],
    "lossy": [
        {
            "status": Status.WRONG,
            "count": 0,
            "witness": Witness(WitnessKind.MISSING, f"lost {n}", picture=GRID, reproduce=f"check {n}"),
        }
        for n in (4, 5, 6)
    ],
    "partial": [
        Status.UNSUPPORTED,
        {"status": Status.UNSUPPORTED, "detail": "no floats"},
        {"status": Status.UNSUPPORTED, "detail": "no sets"},
    ],
}


@pytest.fixture(scope="module")
def suite(create_benchmark):
    return replace(create_benchmark(COLUMNS, is_series=False), omitted=[UNREADABLE_CASE])


@pytest.mark.parametrize("is_series", [True, False])
def test_markdown_has_every_witness_command_and_reason(create_benchmark, is_series):
    report = render(create_benchmark(COLUMNS, is_series), "md")
    expected = [f"{word} {n}" for word in ("lost", "check") for n in (4, 5, 6)]
    expected += ["supports() rejects", "no floats", "no sets", "2 more witnesses", "2 more reasons"]
    assert {text: report.count(text) for text in expected} == dict.fromkeys(expected, 1)


def test_markdown_has_a_row_for_an_unreadable_file_and_no_shared_directory(suite):
    report = render(suite, "md")
    assert "Paths are relative to `models/`." in report
    assert "| `4.cnf` | 4 |" in report
    assert "| `broken.cnf` | ? | not read |" in report


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ([0.1, 0.2], "The solvers agree on the other 2 cases"),
        ([0.1, {"status": Status.UNCONFIRMED, "count": 9}], "The solvers agree on 1 of the other 2 cases"),
        ([0.1, Status.TIMEOUT], "The answers are confirmed on the other 2 cases"),
    ],
)
def test_the_headline_describes_the_readable_cases(create_benchmark, second, expected):
    benchmark = create_benchmark({"first": [0.1, 0.2], "second": second}, is_series=False)
    benchmark = replace(benchmark, omitted=[UNREADABLE_CASE], verdict=Verdict.INCONCLUSIVE)
    assert expected in render(benchmark, "md")


@pytest.mark.integration
@pytest.mark.parametrize("programs", [[], ["first"]])
def test_the_statements_about_start_up_are_consistent(create_benchmark, programs):
    page = render(create_benchmark({"first": [0.1]}, programs=programs), "html")
    assert ("Start-up is never part of a time" in page) == (not programs)
    assert ("include starting its process" in page) == bool(programs)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cpsat:linearization_level=2,seed=1", "cpsat:linearization_level=2,seed=1"),
        ("cpsat:keep_all_feasible_solutions_in_presolve=true", "cpsat:keep_all_…in_presolve=true"),
    ],
)
def test_an_abbreviation_removes_whole_words_and_saves_space(name, expected):
    assert abbreviate_names([name]) == {name: expected}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["a/b/one.cnf", "a/bc/two.cnf"], ["b/one.cnf", "bc/two.cnf"]),
        (["/a/m.mzn /a/1.dzn", "/a/n.mzn /a/a/2.dzn"], ["m.mzn 1.dzn", "n.mzn a/2.dzn"]),
        (["a/one.cnf", "two.cnf"], ["a/one.cnf", "two.cnf"]),
        (["a/one.cnf"], ["a/one.cnf"]),
    ],
)
def test_only_a_whole_shared_directory_is_removed(labels, expected):
    assert [remove_directory(label, find_shared_directory(labels)) for label in labels] == expected


def test_only_overlapping_lines_of_a_series_are_offset(create_benchmark):
    benchmark = create_benchmark({"first": [0.1, 0.2], "second": [0.1, 0.201], "slow": [1.0, 2.0]})
    rows = build_time_chart(benchmark, summarise_benchmark(benchmark))["data"]["values"]
    assert {row["solver"]: row["offset"] for row in rows} == {"first": -1.5, "second": 1.5, "slow": 0}


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"the predicate was false for {TIMEOUT_SECONDS} s"
        time.sleep(0.05)


@contextmanager
def connect_to_firefox(profile_directory):
    """Start Firefox offline in dark mode, and yield a function that sends a Marionette command.

    Playwright's BiDi client needs emulation commands that Firefox ESR lacks.
    """
    preferences = {"marionette.port": 0, "layout.css.prefers-color-scheme.content-override": 0}
    (profile_directory / "user.js").write_text(
        "".join(f'user_pref("{name}", {value});\n' for name, value in preferences.items())
    )
    arguments = ["--headless", "--offline", "--marionette", "--no-remote", "--profile", profile_directory]
    port_path = profile_directory / "MarionetteActivePort"
    with subprocess.Popen([shutil.which("firefox-esr"), *arguments]) as process:
        try:
            wait_until(lambda: port_path.exists() and port_path.read_text())
            address = ("127.0.0.1", int(port_path.read_text()))
            with (
                socket.create_connection(address, TIMEOUT_SECONDS) as client,
                client.makefile("rb") as stream,
            ):

                def read_message():
                    length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
                    return json.loads(stream.read(int(length)))

                def send_command(name, **parameters):
                    message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
                    client.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, result = read_message()
                    assert error is None, error
                    return result

                read_message()  # the protocol version
                send_command("NewSession")
                yield send_command
        finally:
            process.terminate()


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=[pytest.mark.integration, pytest.mark.needs(name)])
        for name in ("chromium", "firefox-esr")
    ],
)
def evaluate(request, suite, tmp_path_factory):
    """Open the suite's page in dark mode at a phone's width, and yield a function that evaluates JavaScript."""
    if request.param == "chromium":
        yield request.getfixturevalue("open_report")(suite, on_phone=True).evaluate
        return
    directory = tmp_path_factory.mktemp("firefox")
    (directory / "report.html").write_text(render(suite, "html"), encoding="utf-8")
    # A window of Firefox cannot be as narrow as a phone.
    (directory / "frame.html").write_text(f'<iframe src="report.html" width="{PHONE_WIDTH}" height="600">')
    with connect_to_firefox(tmp_path_factory.mktemp("profile")) as send_command:

        def evaluate_expression(expression):
            return send_command("ExecuteScript", script=f"return ({expression})", args=[])["value"]

        send_command("Navigate", url=(directory / "frame.html").as_uri())
        send_command("SwitchToFrame", id=0)
        wait_until(lambda: evaluate_expression("document.body.dataset.charts === 'drawn'"))
        yield evaluate_expression


def map_elements(evaluate, selector, expression="element.textContent"):
    return evaluate(f"[...document.querySelectorAll({selector!r})].map(element => {expression})")


def get_boxes(evaluate, selector):
    return map_elements(evaluate, selector, "element.getBoundingClientRect().toJSON()")


def set_control(evaluate, selector, value):
    events = "['input', 'change'].map(type => element.dispatchEvent(new Event(type, {bubbles: true})))"
    map_elements(evaluate, selector, f"(element.value = {value!r}, {events})")


def test_the_page_is_dark_and_fits_a_phone(evaluate):
    assert evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 26)"
    assert evaluate("document.documentElement.scrollWidth") <= evaluate("innerWidth") == PHONE_WIDTH


@pytest.mark.parametrize(
    ("query", "kind", "expected"),
    [
        ("broken", "", ["broken.cnf"]),
        ("", "unread", ["broken.cnf"]),
        ("", "unsolved", ["broken.cnf"]),
        ("", "faulty", ["4.cnf", "5.cnf", "6.cnf"]),
        ("model", "", []),
        ("models/5.cnf", "", ["5.cnf"]),
    ],
)
def test_search_and_filters_find_cases(evaluate, query, kind, expected):
    set_control(evaluate, "#search", query)
    set_control(evaluate, "#kind", kind)
    assert map_elements(evaluate, "#results tbody tr:not([hidden]) th") == expected


def test_every_witness_has_its_command_and_its_values_fit_their_cells(evaluate):
    map_elements(evaluate, "details", "element.open = true")
    assert map_elements(evaluate, ".finding .command pre") == ["check 4", "check 5", "check 6"]
    cells = get_boxes(evaluate, ".finding svg rect")
    values = get_boxes(evaluate, ".finding svg text:not([text-anchor])")
    assert len(cells) == 18
    for cell, value in zip(cells, values, strict=True):
        assert cell["left"] < value["left"] < value["right"] < cell["right"]
        assert value["height"] >= 16


def test_an_unsupported_cell_has_its_reason(evaluate):
    reasons = map_elements(evaluate, "#results td.quiet", "element.title")
    assert reasons == ["the solver's supports() rejects the instance", "no floats", "no sets"]


def test_a_hint_shows_only_while_a_table_overflows(evaluate):
    is_visible = "!document.getElementById('ranking').querySelector('.scroll-hint').hidden"
    wait_until(lambda: evaluate(is_visible))
    map_elements(evaluate, "#ranking tr > :nth-child(n + 3)", "element.hidden = true")
    wait_until(lambda: not evaluate(is_visible))


def test_the_scatter_axes_name_the_selected_solvers(evaluate):
    selector = "#chart-scatter .role-axis-title text"
    assert map_elements(evaluate, selector) == ["time of first", "time of second"]
    set_control(evaluate, "#pair select[aria-label=across]", "second")
    wait_until(lambda: map_elements(evaluate, selector) == ["time of second"] * 2)


def test_equal_lines_do_not_hide_each_other(evaluate):
    for axis in "xy":
        # Unlike the client rectangle in Firefox, getBBox excludes the stroke.
        coordinates = map_elements(evaluate, "#chart-cactus .mark-line path", f"element.getBBox().{axis}")
        first, second, third = sorted(coordinates)
        assert min(second - first, third - second) >= 2
