import shutil
from pathlib import Path

import pytest

from crosscount.harness.benchmarking.benchmark import Benchmark
from crosscount.harness.results import Result, SolverInfo, Status, decide_verdict
from crosscount.reports import render

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="session")
def create_benchmark():
    """Build a benchmark from each solver's seconds, status or result fields at N=4, 5, ... The count is N."""

    def create_result(solver, n, specification, is_series):
        case_fields = {"n": n, "case": f"N={n}"} if is_series else {"n": None, "case": f"models/{n}.cnf"}
        if isinstance(specification, float):
            specification = {
                "status": Status.OK,
                "count": n,
                "seconds": specification,
                "samples": (specification,),
                "peak_memory": 2**24,
            }
        fields = {"status": specification} if isinstance(specification, Status) else specification
        return Result(solver, "queens", expected=n, **case_fields, **fields)

    def build_benchmark(columns, is_series=True, programs=()):
        results = [
            create_result(solver, 4 + index, column[index], is_series)
            for index in range(max(map(len, columns.values())))
            for solver, column in columns.items()
            if index < len(column)
        ]
        solvers = [SolverInfo(name, program=name in programs) for name in columns]
        cases = dict.fromkeys((item.case for item in results), "")
        options = {"problem": "queens", "timeout": 10, "jobs": 1, "memory": 2**28, "sizes": [4]}
        return Benchmark(
            *(decide_verdict(results, solvers, True, is_series, ()), results, solvers, Path(), options),
            *({}, "crosscount bench", "", True, cases, {}, []),
            is_series=is_series,
        )

    return build_benchmark


@pytest.fixture(scope="module")
def browser():
    """Launch Chromium for one module: while Playwright runs, no other test can start an event loop."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def open_report(browser, tmp_path_factory):
    """Open a benchmark's page offline, and wait for its charts. Fail on any error or network request."""
    errors, rendered_pages = [], []

    def load_page(benchmark, on_phone=False):
        path = next((path for rendered, path in rendered_pages if rendered == benchmark), None)
        if path is None:
            path = tmp_path_factory.mktemp("page") / "report.html"
            path.write_text(render(benchmark, "html"), encoding="utf-8")
            rendered_pages.append((benchmark, path))
        page = browser.new_page(offline=True, color_scheme="dark", **(PHONE if on_phone else {}))
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda payload: errors.append(payload))
        page.on(
            "request", lambda payload: payload.url.startswith(("file:", "data:")) or errors.append(payload)
        )
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-charts=drawn]")
        return page

    yield load_page
    assert errors == []
