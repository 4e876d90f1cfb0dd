"""What a report says first, and what it shows as evidence."""

import re
import shutil
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import pytest

from crosscount.harness import bench, load_run
from crosscount.harness.benchmarking.case_descriptions import describe_cases
from crosscount.harness.cases.case import Case, create_case
from crosscount.harness.results import Status, Witness, WitnessKind
from crosscount.problems import Problem, find_problem
from crosscount.problems.solution_grid import SolutionGrid, build_solution_grid
from crosscount.reports import render
from crosscount.reports.charts import boards
from crosscount.reports.content.formatting import abbreviate_names

QUEENS = find_problem("queens")


def build_wrong_fields(count, kind=WitnessKind.MISCOUNT, **fields):
    return {"status": Status.WRONG, "count": count, "witness": Witness(kind, "no", **fields)}


def extract_headline(benchmark):
    page = render(benchmark, "html")
    matches = (re.search(pattern, page)[1] for pattern in ('class="badge (.*?)</strong>', "<h1>(.*?)</h1>"))
    return tuple(unescape(re.sub("<.*?>", "", item)).replace('">', " ") for item in matches)


def extract_text(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize(
    ("columns", "badge", "title"),
    [
        ({"a": [0.1], "b": [1.0]}, "good agree", "a wins, with N=4 in 100 ms."),
        ({"a": [0.1], "b": [1.0], "c": [build_wrong_fields(3)]}, "bad disagree", "c is wrong at N=4."),
        (
            {"a": [0.1, {"status": Status.UNCONFIRMED, "count": 5}]},
            "warn inconclusive",
            "a is unconfirmed at N=5.",
        ),
        ({"p": [0.1, Status.TIMEOUT]}, "bad not accepted", "p: not accepted: too slow at N=5."),
        (
            {"p": [0.1, Status.TIMEOUT], "q": [build_wrong_fields(3)]},
            "bad not accepted",
            "None of the 2 programs is accepted.",
        ),
        ({"p": [0.1], "q": [Status.CRASHED]}, "bad not accepted", "1 of 2 programs is not accepted."),
        ({"p": [Status.TIMEOUT], "a": [build_wrong_fields(3)]}, "bad disagree", "a is wrong at N=4."),
    ],
)
def test_the_headline_states_the_most_severe_result(create_benchmark, columns, badge, title):
    benchmark = create_benchmark(columns, programs="pq")
    assert extract_headline(benchmark) == (badge, title)
    assert render(benchmark, "md").replace("`", "").startswith(f"## {title}\n")


def test_a_rejected_program_cannot_win_except_in_a_suite(create_benchmark):
    columns = {"p": [0.1, Status.TIMEOUT], "q": [1.0, Status.TIMEOUT]}
    assert "wins" not in render(create_benchmark(columns, programs="pq"), "md")
    assert (
        extract_headline(create_benchmark({**columns, "a": [2.0, 2.0]}, is_series=False, programs="pq"))[0]
        == "good agree"
    )


@pytest.mark.integration
def test_the_svg_reports_a_failure_and_does_not_abbreviate_names(create_benchmark):
    long = "cpsat:" + "x" * 70 + ",seed=1"
    text = extract_text(
        render(create_benchmark({long: [0.1, Status.OUT_OF_MEMORY], "c": [build_wrong_fields(3)]}), "svg")
    )
    assert all(item in text for item in ("“c” is wrong at N=4.", long, "ran out of memory"))
    assert "“c” is wrong" in extract_text(render(create_benchmark({"c": [build_wrong_fields(3)]}), "svg"))


@pytest.mark.parametrize("is_series", [True, False])
def test_the_best_witness_is_shown_with_a_command_that_repeats(create_benchmark, is_series):
    picture = build_solution_grid(QUEENS, QUEENS.instance(5), (0, 2, 4, 1, 3))
    column = [
        build_wrong_fields(4, WitnessKind.UNSTABLE, reproduce="check --rounds 500", is_intermittent=True),
        build_wrong_fields(81, WitnessKind.MISSING, picture=picture, reproduce="check once"),
    ]
    benchmark = create_benchmark({"c": column}, is_series)
    for report, piece in ((render(benchmark, "md"), " Q"), (render(benchmark, "html"), "♛")):
        assert (report.count(piece), "check once" in report) == (5, False)
        text = (
            "check --rounds 500",
            "comes and goes",
            "81 instead of 5",
            "wrong (gave 81)",
            "wrong (unstable)",
        )
        assert [item for item in text if item not in report] == []


def test_a_failure_below_the_requested_sizes_is_explained(create_benchmark):
    report = render(create_benchmark({"c": [build_wrong_fields(3, smallest_n=1)]}), "md")
    assert "Tried on smaller sizes as well, it already fails at N=1." in report


def test_no_cell_is_blank_after_a_timeout(create_benchmark):
    benchmark = create_benchmark({"a": [0.1, 0.2], "b": [Status.TIMEOUT]})
    assert "| 5 | 5 | 200 ms | skipped |" in render(benchmark, "md")
    assert '<td class="quiet">skipped</td>' in render(benchmark, "html")


@pytest.mark.integration
def test_a_board_is_named_and_drawn_from_the_store(write, tmp_path):
    write("mine.txt", ".Q..\n....\n...x\n....")
    bench(None, "python-constraint", board="mine.txt", rounds=1, output="run")
    (tmp_path / "mine.txt").unlink()
    markdown, page, chart = (render(load_run("run"), item) for item in ("md", "html", "svg"))
    for report in (markdown, page, extract_text(chart)):
        assert "mine.txt: queens on a board of 4×4 with 1 piece placed and 1 square blocked" in report
    assert "0  .  Q  .  .\n1  .  .  .  .\n2  .  .  .  x\n" in markdown
    assert page.count(">♛<") == page.count(">×<") == 1


def test_a_stored_restricted_run_is_labelled_as_restricted(root):
    shutil.copytree(root / "tests/stored/0.1.0/narrowed-run", "old")
    assert "a restricted instance of queens" in render(load_run("old"), "md")


def test_a_restricted_instance_without_a_board_is_described():
    instance = find_problem("latin-squares").instance(3).restrict_domains({0: [1]})
    (subject,) = describe_cases([create_case(instance)])
    assert subject.description == "latin-squares at N=3 with 1 of its 9 variables restricted"


def test_a_board_above_max_n_is_described_by_its_free_squares():
    small = type("Small", (Problem,), {"piece": "Q", "max_n": 3})()
    (subject,) = describe_cases([Case("b", small, QUEENS.instance(4).restrict_domains({0: [1], 1: [2, 3]}))])
    assert subject.description.endswith("4×4 with 1 piece placed or forced and 10 squares free")


def test_a_large_board_stays_small():
    cells = [["Q" if column == 2 * row else "" for column in range(200)] for row in range(200)]
    blocked = [[row, column] for row in range(100, 200) for column in range(200) if column != row]
    board = SolutionGrid(cells, True, blocked, [])
    svg = boards.draw_svg([replace(board, conflicts=[[0, 1]])])
    assert (svg.count("<circle"), svg.count(f'fill="{boards.CONFLICT_COLOUR}"'), len(svg) < 20_000) == (
        100,
        2,
        True,
    )
    assert "M0 150.5h150M151 150.5h49" in svg
    assert " ".join(boards.draw_compact_text(board)[1:]).split() == [*map(str, range(0, 200, 2)), *"?" * 100]


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["bitmask", "sat"], ["bitmask", "sat"]),
        (
            [f"submissions/spring-term/{who}/homework-three/queens.cpp" for who in ("ada", "bob")],
            ["submissions/…ada/…queens.cpp", "submissions/…bob/…queens.cpp"],
        ),
        ([f"{'x' * 30}{k}{'y' * 30}" for k in "12"], [f"{'x' * 30}{k}{'y' * 30}" for k in "12"]),
    ],
)
def test_abbreviated_names_stay_distinct(names, short):
    assert list(abbreviate_names(names).values()) == short
