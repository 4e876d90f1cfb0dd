"""The HTML report in Chromium: with touch input, with a mouse, and in print."""

import pytest

from crosscount.harness.results import Status, Witness, WitnessKind

pytestmark = [pytest.mark.integration, pytest.mark.needs("chromium")]
expect = pytest.importorskip("playwright.sync_api").expect

LONG_NAMES = [
    f"cpsat:model=textbook,keep_all_feasible_solutions_in_presolve=true,random_seed={k}" for k in (1, 2)
]
COMMAND = "crosscount check -n 4 -s '<b>&amp;.py'"
WRONG = {"status": Status.WRONG, "count": 81, "witness": Witness(WitnessKind.SUM, "no", reproduce=COMMAND)}
COLUMNS = {
    "quick": [1e-5 * 1.5**k for k in range(20)],
    LONG_NAMES[0]: [1e-3 * 2**k for k in range(6)],
    LONG_NAMES[1]: [1e-3 * 2**k for k in range(6)],
    "hungry": [0.1, Status.OUT_OF_MEMORY],
    "slow": [0.5, 1.0, 2.0, Status.TIMEOUT],
    **{f"other-{k}": [0.01 + k / 1000] for k in range(7)},
    "cheat": [WRONG],
}
PAGE_SIZE = {"width": 688, "height": 1000}  # A4 within its margins


@pytest.fixture(scope="module")
def phone(open_report, create_benchmark):
    return open_report(create_benchmark(COLUMNS), on_phone=True)


@pytest.fixture(scope="module", params=["series", "suite"])
def desktop(request, open_report, create_benchmark):
    return open_report(create_benchmark(COLUMNS, is_series=request.param == "series"))


def scroll_to_centre(mark):
    mark.evaluate("element => element.scrollIntoView({block: 'center'})")
    box = mark.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def locate_point(page, chart, solver, index=0):
    colour = page.locator("#series label").filter(has=page.locator(f'[value="{solver}"]')).locator("path")
    return page.locator(f'#chart-{chart} .mark-symbol path[fill="{colour.get_attribute("fill")}"]').nth(index)


def assert_in_view(page, box):
    size = page.viewport_size
    assert 0 <= box["x"] <= size["width"] - box["width"]
    assert 0 <= box["y"] <= size["height"] - box["height"]


def test_a_tap_selects_the_nearest_point_and_a_tap_elsewhere_hides_the_tooltip(phone):
    x, y = scroll_to_centre(locate_point(phone, "time", "quick", 15))
    phone.touchscreen.tap(x + 8, y + 10)
    expect(phone.get_by_role("tooltip").locator("strong")).to_have_text(["quick"])
    expect(phone.get_by_role("tooltip")).to_contain_text("N=19: 4.38 ms")
    phone.get_by_role("heading", name="Time against N").tap()
    expect(phone.get_by_role("tooltip")).to_be_hidden()


def test_overlapping_points_are_all_listed(phone):
    phone.touchscreen.tap(*scroll_to_centre(locate_point(phone, "time", LONG_NAMES[0], 1)))
    expect(phone.get_by_role("tooltip").locator("strong")).to_have_text(LONG_NAMES)


@pytest.mark.parametrize(("solver", "index", "block"), [(LONG_NAMES[0], 0, "start"), ("quick", -1, "end")])
def test_the_tooltip_stays_in_view_and_off_its_point(phone, solver, index, block):
    mark = locate_point(phone, "time", solver, index)
    mark.evaluate("(element, block) => element.scrollIntoView({block})", block)
    point_box = mark.bounding_box()
    phone.touchscreen.tap(point_box["x"] + 4, point_box["y"] + 4)
    expect(phone.get_by_role("tooltip")).to_contain_text(solver)
    box = phone.get_by_role("tooltip").bounding_box()
    assert_in_view(phone, box)
    assert not box["y"] <= point_box["y"] + 4 <= box["y"] + box["height"]


def test_long_names_leave_the_numbers_in_view_and_stay_distinct(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    row = phone.locator("#ranking tr", has_text=LONG_NAMES[1])
    row.scroll_into_view_if_needed()
    assert_in_view(phone, row.locator("td").nth(1).bounding_box())
    expect(phone.locator("#chart-reach text", has_text="cpsat")).to_have_text(
        ["cpsat:…random_seed=1", "cpsat:…random_seed=2"]
    )


def test_each_limit_has_its_own_mark(phone):
    shapes = set()
    for solver, words in (("hungry", "ran out of memory at 256 MB"), ("slow", "timed out after 10 s")):
        mark = phone.locator(f'#chart-time path[stroke-width="2"][aria-label*="time: 10; solver: {solver}"]')
        shapes.add(mark.get_attribute("d"))
        phone.touchscreen.tap(*scroll_to_centre(mark))
        expect(phone.get_by_role("tooltip")).to_contain_text(words)
    assert len(shapes) == 2


def test_checkboxes_preserve_the_order_and_match_the_charts_after_back(phone):
    def get_bar_labels():
        labels = phone.locator("#chart-reach .mark-text").last.locator("text")
        positions = labels.evaluate_all(
            "all => all.map(element => [element.getBoundingClientRect().y, element.textContent])"
        )
        return [name for _, name in sorted(positions)]

    before, checkbox = get_bar_labels(), phone.get_by_role("checkbox", name="quick")
    checkbox.uncheck()
    expect(phone.locator("#chart-reach")).not_to_contain_text("quick")
    checkbox.check()
    expect(phone.locator("#chart-reach")).to_contain_text("quick")
    assert get_bar_labels() == before
    checkbox.uncheck()
    phone.goto("about:blank")
    phone.go_back()
    phone.wait_for_selector("body[data-charts=drawn]")
    assert checkbox.is_checked() == ("quick" in get_bar_labels())


def test_only_drawn_solvers_have_a_checkbox_and_no_colour_repeats(desktop):
    colours = desktop.locator("#series path").evaluate_all(
        "all => all.map(element => element.getAttribute('fill'))"
    )
    assert len(set(colours)) == len(colours) == len(COLUMNS) - 1
    expect(desktop.locator("#undrawn")).to_have_text("Not drawn: cheat (wrong).")


def test_the_command_is_copied_as_it_is(desktop):
    desktop.context.grant_permissions(["clipboard-read", "clipboard-write"])
    desktop.locator(".finding").get_by_role("button", name="Copy").click()
    expect(desktop.locator(".finding button")).to_have_text("Copied")
    assert desktop.evaluate("navigator.clipboard.readText()") == COMMAND


def test_the_print_layout_has_every_column_and_the_legend_colours(desktop):
    desktop.emulate_media(media="print")
    # Paper is laid out anew, but the charts are not told of it.
    desktop.add_style_tag(content=f"@media print {{ html {{ width: {PAGE_SIZE['width']}px }} }}")
    headings = desktop.locator(".results:visible thead [title]")
    expect(headings).to_have_count(len(COLUMNS))
    assert headings.evaluate_all("all => all.map(element => element.title)") == list(COLUMNS)
    assert (
        desktop.evaluate(
            """width => [...document.querySelectorAll("th, td, .scroll, .chart svg")]
            .filter(element => element.getBoundingClientRect().right > width + 1
                || element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1)
            .map(element => element.outerHTML.slice(0, 80))""",
            PAGE_SIZE["width"],
        )
        == []
    )
    # Browsers print no backgrounds, so the ink must be dark and a legend's colour must be a fill.
    expect(desktop.locator("h1")).to_have_css("color", "rgb(31, 35, 40)")
    expect(desktop.locator("#series path:visible").first).to_have_css("fill", "rgb(0, 114, 178)")
    desktop.emulate_media(media="screen")
    expect(desktop.locator(".results")).to_have_count(1)
