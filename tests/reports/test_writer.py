import csv
import io
import json
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from crosscount.harness import bench
from crosscount.reports import render
from crosscount.reports.documents import html
from crosscount.solvers import Count, Solver

pytestmark = pytest.mark.integration

SPECIAL_CHARACTERS = "=1+1|`</script><img src=x onerror=alert(1)>[red]\x1b[2J"


class NamedSolver(Solver):
    def __init__(self, name, fails=False):
        self.name, self.fails = name, fails

    def count(self, instance):
        if self.fails:
            raise ValueError(f"```\n{self.name}")
        return Count({4: 2, 5: 10, 6: 4}[instance.n], nodes=17)


class DiagonalSolver(Solver):
    def solutions(self, instance):
        yield range(instance.n)


@pytest.fixture(scope="module")
def stored_run(tmp_path_factory):
    solvers = [
        "bitmask",
        NamedSolver(SPECIAL_CHARACTERS),
        NamedSolver(f"@{SPECIAL_CHARACTERS}", fails=True),
        DiagonalSolver(),
    ]
    return bench("4..6", solvers, rounds=3, output=tmp_path_factory.mktemp("run"))


def test_json_follows_its_schema(stored_run, root):
    document = json.loads(render(stored_run, "json"))
    jsonschema.validate(document, json.loads((root / "reports/report.schema.json").read_text()))
    assert document["results"][1]["solver"] == SPECIAL_CHARACTERS


def test_csv_holds_no_formula(stored_run):
    rows = list(csv.DictReader(io.StringIO(render(stored_run, "csv"))))
    assert (len(rows), rows[1]["solver"], rows[2]["seconds"]) == (12, f"'{SPECIAL_CHARACTERS}", "")


def test_markdown_and_svg_escape_user_text(stored_run):
    page = MarkdownIt("commonmark").enable("table").render(render(stored_run, "md"))
    assert "<img src=x" not in page
    assert "</script>" not in page
    assert page.count("<table>") == 3
    assert "bitmask" in "".join(ElementTree.fromstring(render(stored_run, "svg")).itertext())


def test_the_terminal_shows_control_characters(cli, plugin):
    output = cli("check", "-n", 4, "-s", plugin(f"raise ValueError({SPECIAL_CHARACTERS!r})"), exits=1).stdout
    assert "[red]\\x1b[2J" in output


@pytest.mark.needs("chromium")
def test_the_page_in_a_browser(stored_run, open_report):
    from playwright.sync_api import expect

    page = open_report(stored_run)
    assert page.locator(".chart svg").count() == 5
    assert page.locator(".finding > div svg circle").count() == 4
    points = page.locator("#chart-time .mark-symbol path")
    expect(points).to_have_count(6)
    points.last.hover(force=True)
    expect(page.get_by_role("tooltip")).to_contain_text("3 rounds")
    page.get_by_role("checkbox", name="bitmask").uncheck()
    expect(points).to_have_count(3)
    page.set_viewport_size({"width": 380, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 380")
    assert page.locator("img").count() == 0


def test_the_chart_library_is_cached_and_a_corrupt_cache_is_rebuilt(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bundles = iter(["first", "second"])
    monkeypatch.setattr(html, "call_vl_convert", lambda _: next(bundles))
    load_library = html._load_chart_library.__wrapped__
    assert load_library() == load_library() == "first"
    (cache_path,) = tmp_path.glob("crosscount/*")
    cache_path.write_bytes(cache_path.read_bytes()[:-3])
    assert load_library() == load_library() == "second"
