import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from crosscount.harness.benchmarking.benchmark import Benchmark
from crosscount.harness.results import Result, SkippedCase, SolverInfo, Status, Verdict
from crosscount.reports import render

SPECIAL_CHARACTERS = "|`</script><img src=x onerror=alert(1)>.cnf"


def create_suite(times):
    """Build a suite from `times`, which maps a case to the seconds or status of the solvers a, b and cheat."""
    names = ["a", "b", "cheat"]
    results = [
        Result(name, "", None, item, case=case)
        if isinstance(item, Status)
        else Result(name, "", None, Status.OK, len(case), seconds=item, samples=(item,), case=case)
        for case, case_times in times.items()
        for name, item in zip(names, case_times, strict=True)
    ]
    return Benchmark(
        *(Verdict.DISAGREE, results, list(map(SolverInfo, names)), Path()),
        {"problem": "a suite", "timeout": 10, "jobs": 1, "memory": None, "sizes": []},
        *({}, "", "", True, dict.fromkeys(times, ""), {}, []),
        is_series=False,
        omitted=[SkippedCase(f"bad{SPECIAL_CHARACTERS}", SPECIAL_CHARACTERS)],
    )


SMALL_SUITE = {
    "x/10.cnf": (1, 4, 0.1),
    "x/9.cnf": (Status.TIMEOUT, 2, Status.WRONG),
    SPECIAL_CHARACTERS: (3, Status.UNCONFIRMED, 0.1),
    "y/1.cnf": (Status.TIMEOUT, Status.TIMEOUT, 0.1),
}


def test_only_confirmed_counts_of_sound_solvers_score():
    document = json.loads(render(create_suite(SMALL_SUITE), "json"))
    assert [(item["solver"], item["par2"]) for item in document["ranking"]] == [("a", 44 / 4), ("b", 46 / 4)]
    assert document["virtual_best"] == {"solved": 3, "par2": 26 / 4}


def test_markdown_leads_with_the_ranking_and_keeps_paths_as_text():
    page = MarkdownIt("commonmark").enable("table").render(render(create_suite(SMALL_SUITE), "md"))
    assert page.index("virtual best") < page.index("chart.svg") < page.index("x/10.cnf")
    assert "<img src=x" not in page


@pytest.mark.needs("chromium")
@pytest.mark.integration
def test_the_page_of_a_suite_in_a_browser(open_report):
    from playwright.sync_api import expect

    page = open_report(create_suite(SMALL_SUITE), on_phone=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#chart-cactus .mark-line path")).to_have_count(3)

    solved_by_both = page.locator("#chart-scatter .mark-symbol").first.locator("path")
    expect(solved_by_both).to_have_count(1)
    page.get_by_role("combobox", name="up").select_option("a")
    expect(solved_by_both).to_have_count(2)
    solved_by_both.last.tap(force=True)
    expect(page.locator("#tooltip")).to_contain_text(SPECIAL_CHARACTERS)

    cases = page.locator("#results tbody tr:visible th")
    page.get_by_role("button", name="b", exact=True).click()
    expect(cases).to_have_text(
        ["x/9.cnf", "x/10.cnf", SPECIAL_CHARACTERS, "y/1.cnf", f"bad{SPECIAL_CHARACTERS}"]
    )
    page.get_by_role("searchbox").fill("X/")
    page.locator("th[aria-sort]").click()
    expect(cases).to_have_text(["x/10.cnf", "x/9.cnf"])
    page.get_by_role("combobox", name="Cases to show").select_option("faulty")
    expect(cases).to_have_text(["x/9.cnf"])
    assert page.locator("img").count() == 0
