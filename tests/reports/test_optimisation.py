from dataclasses import replace
from fractions import Fraction

import pytest

from crosscount.harness.benchmarking.primal_gaps import add_primal_integrals
from crosscount.harness.benchmarking.summary import summarise_benchmark
from crosscount.harness.questions import Question
from crosscount.harness.results import Result, SolverInfo, Status, decide_verdict
from crosscount.reports import render
from crosscount.reports.charts.optimisation import SeedRange, compute_seed_ranges
from crosscount.reports.charts.suite import build_cactus_chart, build_scatter_chart
from crosscount.reports.content.headline import build_headline
from crosscount.reports.content.score_tables import list_score_tables
from crosscount.reports.content.tables import build_result_rows, format_cell, list_row_filters
from crosscount.reports.terminal.console import console
from crosscount.reports.terminal.outcomes import print_bench
from crosscount.reports.terminal.text_tables import print_text_table


def create_run(solver, value, case="roster", seed=None, **fields):
    trace = () if value is None else ((0.1 * (seed or 1), 3 * value), (1.0 * (seed or 1), value))
    fields = {"status": Status.TIMEOUT, "incumbents": trace, "is_maximised": False, **fields}
    return Result(solver, "m", None, case=case, question=Question.OPTIMUM, best=value, seed=seed, **fields)


def create_proof(solver, value, status, **fields):
    times = {"seconds": 2.0, "samples": (2.0,)} if status is Status.OK else {}
    return create_run(
        solver, value, status=status, exists=True, optimum=value, run_seconds=2.0, **times, **fields
    )


@pytest.fixture(scope="module")
def wrap_results(create_benchmark):
    def build_benchmark(results):
        solvers = [SolverInfo(name) for name in dict.fromkeys(result.solver for result in results)]
        return replace(
            create_benchmark({"a": [1.0]}, is_series=False),
            verdict=decide_verdict(results, solvers, True, False, ()),
            results=add_primal_integrals(results, 10),
            solvers=solvers,
            instances={result.case: "" for result in results},
        )

    return build_benchmark


def get_headline(benchmark):
    return build_headline(benchmark, summarise_benchmark(benchmark), str)


def get_rows(benchmark, title):
    tables = list_score_tables(benchmark, summarise_benchmark(benchmark).scores)
    return next(table.rows for table in tables if table.title == title)


def test_the_best_value_leads_without_a_proof(wrap_results):
    headline = get_headline(wrap_results([create_run("a", 224), create_run("b", 73), create_run("c", 75)]))
    assert headline.title == "b leads, with 73."
    assert headline.lead.startswith("c has 75 and a has 224. That is one seed on one case")
    assert (headline.badge, headline.evidence) == ("inconclusive", "no optimum is proved")


def test_the_headline_separates_noise_from_a_clear_win(wrap_results):
    values = {"a": [224] * 8, "b": [73, 76] * 4, "c": [75, 76] * 4}
    results = [
        create_run(name, value, seed=seed) for name in values for seed, value in enumerate(values[name], 1)
    ]
    headline = get_headline(wrap_results(results))
    assert headline.title == "b leads, with 73 to 76."
    assert "Its lead over a (win rate 100%" in headline.lead and "The difference from c (" in headline.lead
    assert get_headline(wrap_results(results[:16])).title == "b wins, with 73 to 76."


def test_equal_runs_tie(wrap_results):
    assert get_headline(wrap_results([create_run("a", 5), create_run("b", 5)])).title.startswith(
        "a and b tie"
    )


def test_a_wrong_proof_precedes_the_winner(wrap_results):
    headline = get_headline(wrap_results([create_proof("a", 9, Status.WRONG), create_run("b", 7)]))
    assert headline.title == "A is wrong at roster."
    assert "b leads, with 7." in headline.winner


def test_values_have_bounds_gaps_and_marks(wrap_results):
    benchmark = wrap_results(
        [
            *(create_run("a", 100, "open", bound=80), create_run("b", None, "open")),
            *(create_proof("a", 7, Status.UNCONFIRMED, case="claimed"), create_run("b", 8, "claimed")),
            *(create_proof(name, 3, Status.OK, case="closed") for name in "ab"),
        ]
    )
    assert get_rows(benchmark, "Best values") == [
        ["open", "min", "100", "80", "20.0%", "100", "timeout"],
        ["claimed", "min", "7†", "7", "0%", "7†", "8"],
        ["closed", "min", "3*", "3", "0%", "3*", "3*"],
    ]
    assert get_rows(benchmark, "Pairwise wins")[0][:5] == ["a", "b", "2", "0", "1"]
    assert r"| `closed` | min | 3\* |" in render(benchmark, "md")
    assert r"claimed & min & 7\dag{} & 7 & 0\%" in render(benchmark, "latex")


def test_a_tuning_run_is_printed_without_repetition(wrap_results, capsys, tmp_path):
    long_name = "native:use_strong_propagation_in_disjunctive=true,optimize_with_core=true"
    results = [create_run(name, 7, configuration="repeats a=1") for name in ("native", long_name)]
    results += [create_run(name, None, status=Status.UNSUPPORTED) for name in "xy"]
    benchmark = wrap_results(results)
    solvers = [replace(solver, is_reference=solver.name in ("x", "y")) for solver in benchmark.solvers]
    print_bench(replace(benchmark, solvers=solvers), [tmp_path, tmp_path])
    ranking, _, remainder = capsys.readouterr().out.partition("Best values")
    tables, _, notes = remainder.partition(f"native and {long_name} at roster: repeats a=1.")
    assert long_name in ranking and long_name not in tables and "native:use_…with_core=true" in tables
    assert "no answer" not in tables and "unsupported" not in tables
    assert "x and y joined as reference solvers." in notes


def test_a_single_line_has_no_borda_score(wrap_results):
    assert get_rows(wrap_results([create_run("a", 7)]), "Ranking") == [["a", "7.00%", "1", "1", "0"]]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_seed_without_a_solution_is_the_worst(sign):
    results = [
        create_run("a", sign * value, incumbents=((seconds, sign * value),))
        for seconds, value in ((1, 9), (2, 5), (3, 7))
    ]
    assert compute_seed_ranges(results, is_maximised=sign < 0, timeout=10) == [
        SeedRange(1, sign * 9, None, None),
        SeedRange(2, sign * 5, sign * 9, None),
        SeedRange(3, sign * 5, sign * 7, sign * 9),
    ]


@pytest.fixture(scope="module")
def variants(wrap_results):
    results = [
        Result(
            *("a", "m", n, Status.OK, n),
            **{"seconds": seconds, "samples": (seconds,) * 6, "peak_memory": 2**24},
            **{"case": f"{model} N={n}", "model": model, "data": f"N={n}"},
        )
        for n in (4, 5)
        for model, seconds in (("slow", 2.0 * n), ("fast", 0.5 * n))
    ]
    return wrap_results(results)


def test_variants_are_ranked_with_their_ratio(variants, capsys, tmp_path):
    assert get_headline(variants).title == "fast / a wins, with 2 of 2 cases and a PAR2 of 2.25 s."
    assert [row[3] for row in get_rows(variants, "Variants")] == ["0.250×"] * 3
    print_bench(variants, [tmp_path, tmp_path])
    assert "geometric mean" in capsys.readouterr().out


@pytest.mark.integration
def test_the_page_draws_a_band_for_each_case(wrap_results, open_report):
    results = [
        create_run(name, value + seed, f"case {index}", seed)
        for index in range(7)
        for name, value in (("<b>", 70), ("c", 80))
        for seed in (1, 2, 3)
    ]
    benchmark = wrap_results(results)
    page = open_report(benchmark, on_phone=True)
    assert page.locator("#chart-objective-0 .mark-area path").count() == 2
    assert page.locator("#chart-objective-6 svg").count() == 0
    page.click("#progress summary")
    page.wait_for_selector("#chart-objective-6 .mark-area path")
    page.uncheck("#series input >> nth=1")
    page.wait_for_function("document.querySelectorAll('#chart-objective-0 .mark-area path').length === 1")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    svg = render(benchmark, "svg")
    assert "case 5" in svg and "Pairwise wins" in svg and "<b>" not in svg


@pytest.mark.integration
def test_variants_share_a_chart(variants, open_report):
    page = open_report(variants)
    assert page.locator("#chart-variant-times .mark-line path").count() == 2
    assert page.locator("#series").count() == 1
    assert page.locator("#results td.best").all_inner_texts() == ["2.00 s ±0%", "2.50 s ±0%"]
    assert page.locator("#chart-variant-ratios .mark-symbol path").count() == 2
    assert "Time relative to slow" in render(variants, "svg")


UNUSUAL_RESULTS = {
    "no solution": [create_run("a", None), create_run("b", None)],
    "unsatisfiable": [
        create_run("a", None, status=Status.UNCONFIRMED, exists=False, run_seconds=1.0),
        create_run("b", None),
    ],
    "maximised fraction": [create_run("a", Fraction(-1, 3), is_maximised=True)],
    "beyond a float": [create_run("a", 10**400), create_run("b", 10**400 + 1)],
    "no trace or direction": [create_run("a", 0, incumbents=(), is_maximised=None)],
    "with a count": [create_run("a", 5), Result("b", "m", None, Status.TIMEOUT, case="count")],
}


@pytest.mark.integration
@pytest.mark.parametrize("name", UNUSUAL_RESULTS)
def test_unusual_results_render_in_every_format(wrap_results, name):
    benchmark = wrap_results(UNUSUAL_RESULTS[name])
    for format in ("html", "md", "latex"):
        assert "Best values" in render(benchmark, format)
    assert "NaN" not in render(benchmark, "svg")


@pytest.mark.integration
def test_a_tooltip_gives_the_range_of_the_seeds(wrap_results, open_report):
    page = open_report(wrap_results([create_run("a", 70 + seed, seed=seed) for seed in (1, 2, 3)]))
    page.locator("#chart-objective-0 .mark-symbol path").first.hover(force=True)
    assert "72 at 10.0 s (best seed 71, worst 73)" in page.inner_text("#tooltip")


def test_the_charts_of_times_count_an_unconfirmed_proof_as_the_ranking_does(wrap_results):
    results = [create_proof("a", 7, Status.UNCONFIRMED), create_run("b", 9)]
    results += [create_proof(solver, 5, Status.OK, case="easy") for solver in "ab"]
    benchmark = wrap_results(results)
    summary = summarise_benchmark(benchmark)
    proof_counts = {score.solver: score.proof_count for score in summary.scores.ranking}
    cactus_rows = build_cactus_chart(benchmark, summary)["data"]["values"]
    assert {row["solver"]: row["y"] for row in cactus_rows if row["kind"] == "measured"} == proof_counts
    assert proof_counts == {"a": 2, "b": 1}
    point = build_scatter_chart(benchmark, summary)["data"]["values"][0]
    assert (point["kinds"], point["texts"]) == (("solved", "unsolved"), ("2.00 s, unconfirmed", "timeout"))
    row = build_result_rows(benchmark)[0]
    assert format_cell(row.results[0], with_interval=True) == "unconfirmed (gave 7 in 2.00 s)"
    assert list_row_filters(row) == ["partly"]


@pytest.mark.parametrize(("small_optimum", "is_conditional"), [(None, True), (0, True), (3, False)])
def test_a_variant_wins_only_with_evidence_of_one_objective(wrap_results, small_optimum, is_conditional):
    results = []
    for model, value in (("a", 7), ("b", 70)):
        for data in map(str, range(12)):
            results.append(create_run("s", value, case=model + data, model=model, data=data))
        if small_optimum is not None:
            results.append(create_proof("s", small_optimum, Status.OK, case=model, model=model, data="small"))
    title = get_headline(wrap_results(results)).title
    assert title.startswith("a / s leads if the variants have the same" if is_conditional else "a / s wins")


@pytest.mark.parametrize("name", ["a", "native:linearization_level=2"])
def test_no_cell_folds_at_80_columns(wrap_results, monkeypatch, capsys, name):
    monkeypatch.setattr(console, "width", 80)
    results = [
        create_run(solver, 12_345 + seed, "data/la16.txt", seed, bound=11_000 + seed)
        for solver in (name, "b")
        for seed in (1, 2)
    ]
    benchmark = wrap_results(results)
    table = list_score_tables(benchmark, summarise_benchmark(benchmark).scores)[2]
    print_text_table(table)
    _, *lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    for row in table.rows:
        assert all(any(cell in line and row[1] in line for line in lines) for cell in row)
