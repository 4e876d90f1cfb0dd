"""Scores, summaries, regressions and exports of optimisation runs, on hand-made results."""

import csv
import json
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import jsonschema
import pytest
from benchmark_records import (
    TIMEOUT,
    build_benchmark,
    create_count,
    create_proof,
    create_run,
    create_seeds,
)

from crosscount.harness import compare
from crosscount.harness.benchmarking.primal_gaps import add_primal_integrals, compute_primal_gap
from crosscount.harness.benchmarking.scores import compute_scores
from crosscount.harness.benchmarking.store import Store
from crosscount.harness.benchmarking.summary import summarise_benchmark
from crosscount.harness.questions import Question
from crosscount.harness.results import Outcome, SolverInfo, Status, Verdict
from crosscount.reports.content.verdicts import list_disagreement_reasons
from crosscount.reports.documents import csv_export, export
from crosscount.reports.terminal.regressions import print_comparison


def compute_borda(results, field="borda"):
    return {score.solver: getattr(score, field) for score in compute_scores(results, TIMEOUT).ranking}


@pytest.mark.parametrize(
    ("best_known", "value", "expected"),
    [
        (0, 0, 0),
        (5, None, 1),
        (-1, 1, 1),
        (0, 3, 1),
        (75, 100, 0.25),
        (-100, -75, 0.25),
        (10**400, 2 * 10**400, 0.5),
    ],
    ids=range(7),
)
def test_primal_gap(best_known, value, expected):
    assert compute_primal_gap(best_known, value) == expected


def test_primal_integral_uses_the_best_value_of_any_run_or_the_expected_one():
    results = [create_run("a", (2, 200), (6, 100)), create_run("b", (5, 50)), create_run("c")]
    integrals = [result.primal_integral for result in add_primal_integrals(results, TIMEOUT)]
    assert integrals == pytest.approx([0.2 + 0.4 * 0.75 + 0.4 * 0.5, 0.5, 1])
    scores = compute_scores([replace(results[0], expected=50)], TIMEOUT)
    assert scores.ranking[0].mean_gap == ((0, 1), (2, 0.75), (6, 0.5))


@pytest.mark.parametrize(("is_maximised", "expected"), [(False, "bca"), (True, "acb")])
def test_unfinished_runs_rank_by_value(is_maximised, expected):
    values = {"a": 224, "b": 73, "c": 75}
    results = [create_run(name, (1, value), is_maximised=is_maximised) for name, value in values.items()]
    assert list(compute_borda(results).items()) == list(zip(expected, [2, 1, 0], strict=True))


def test_proofs_split_the_point_by_time_and_a_wrong_answer_scores_nothing():
    results = [
        create_proof("fast", 1, 5, Status.UNCONFIRMED),
        create_proof("slow", 3, 5),
        create_run("unproved", (0.1, 5)),
        create_proof("wrong", 0.1, 6, Status.WRONG),
        create_run("nothing"),
    ]
    assert compute_borda(results) == {"fast": 3.75, "slow": 3.25, "unproved": 2, "wrong": 0, "nothing": 0}
    assert list(compute_borda(results, "borda_incomplete").values()) == [3, 3, 3, 0, 0]
    assert list(compute_borda(results, "unconfirmed_count").values()) == [1, 0, 0, 0, 0]


def test_an_unsatisfiable_case_scores_and_has_no_primal_integral():
    results = [create_proof("a", 1, None, Status.UNCONFIRMED), create_run("b")]
    assert compute_borda(results) == {"a": 1, "b": 0}
    assert compute_borda(results, "primal_integral") == {"a": None, "b": None}


def test_a_satisfaction_case_splits_the_incomplete_point_by_time():
    fields = {"question": Question.EXISTS, "status": Status.OK, "exists": True}
    results = [create_run("a", seconds=1, **fields), create_run("b", seconds=3, **fields)]
    assert compute_borda(results, "borda_incomplete") == {"a": 0.75, "b": 0.25}


def test_seeds_are_repeats_and_variants_are_lines():
    assert compute_borda([*create_seeds("a", [1, 1, 1, 3]), create_run("b", (1, 2))]) == {
        "a": 0.75,
        "b": 0.25,
    }
    variants = [
        create_proof("s", 1, 5, case="tight d", model="tight", data="d"),
        create_run("s", (1, 7), case="loose d", model="loose", data="d"),
    ]
    assert compute_borda(variants) == {"tight / s": 1, "loose / s": 0}
    assert summarise_benchmark(build_benchmark(variants)).ranking[0].par2.median == 1


def label_variants(first, second):
    return [
        replace(result, case=f"{model} d", model=model, data="d")
        for model, result in (("a", first), ("b", second))
    ]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (create_proof("s", 1, 70), create_proof("s", 2, 7), "a cannot improve on 70, but b reaches 7"),
        (create_run("s", (1, 9), bound=8), create_run("s", (1, 7)), "a cannot improve on 8, but b reaches 7"),
        (
            create_run("s", (1, 9), is_maximised=True),
            create_proof("s", 1, 7, is_maximised=True),
            "b cannot improve on 7, but a reaches 9",
        ),
        (create_proof("s", 1, None), create_run("s", (1, 7)), "a has no solution, but b reaches 7"),
        (create_run("s", (1, 7)), create_run("s", (1, -7), is_maximised=True), "in the same direction"),
        (create_count("s", 1.0), create_run("s", (1, 7)), "in the same direction"),
    ],
)
def test_variants_with_different_objectives_have_no_scores(first, second, expected):
    benchmark = replace(build_benchmark(label_variants(first, second)), verdict=Verdict.INCONCLUSIVE)
    assert summarise_benchmark(benchmark).scores is None
    assert [result.primal_integral for result in benchmark.results] == [None, None]
    assert expected in list_disagreement_reasons(benchmark, str)[0]


@pytest.mark.parametrize(("value", "verdict"), [(7, "agree"), (70, "inconclusive")])
def test_a_stored_benchmark_agrees_only_if_its_variants_have_one_optimum(tmp_path, value, verdict):
    results = label_variants(create_proof("s", 1, 7), create_proof("s", 1, value))
    identity = {"option": {"timeout": TIMEOUT, "cases": []}, "environment": {}}
    with closing(Store(tmp_path, identity)) as store:
        for result in results:
            store.save_case(result.case, "", [result])
        store.mark_complete()
        assert store.load_benchmark().verdict == verdict


def test_an_old_store_takes_the_direction_from_a_proof():
    results = [create_run(name, best=value, is_maximised=None) for name, value in (("a", 3), ("b", 4))]
    assert compute_borda(results) == {"a": 0.5, "b": 0.5}
    assert compute_borda([*results, create_proof("c", 1, 9, is_maximised=None)]) == {"c": 2, "b": 1, "a": 0}


@pytest.mark.parametrize(
    ("case_count", "values", "is_tie"),
    [(1, [1], True), (5, [1], True), (6, [1], False), (3, [1, 1, 1], False), (3, [1, 1, 9], True)],
)
def test_a_win_needs_enough_consistent_runs(case_count, values, is_tie):
    results = [
        result
        for case in map(str, range(case_count))
        for result in (*create_seeds("a", values, case=case), create_run("b", (1, 5), case=case))
    ]
    scores = compute_scores(results, TIMEOUT)
    wins, losses = scores.pairwise["a", "b"], scores.pairwise["b", "a"]
    assert (wins.win_count, wins.is_tie, losses.low) == (case_count, is_tie, 1 - wins.high)
    assert compute_scores(results, TIMEOUT) == scores


def test_a_summary_uses_every_seed():
    times = {"a": [1.0, 2.0, None], "b": [None, None, 1.0]}
    results = [
        create_count("s", seconds, seed, case) for case in times for seed, seconds in enumerate(times[case])
    ]
    summary = summarise_benchmark(build_benchmark(results))
    assert summary.scores is None
    assert {case: time.median for case, time in summary.ranking[0].by_case.items()} == {"a": 2}
    assert summary.ranking[0].par2.median == pytest.approx((23 / 3 + 41 / 3) / 2)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (create_seeds("s", [127]), create_seeds("s", [162]), "worse-objective"),
        (create_seeds("s", [127]), create_seeds("s", [None]), "worse-objective"),
        (create_seeds("s", [162]), create_seeds("s", [127]), "better-objective"),
        (
            create_seeds("s", [162], is_maximised=True),
            create_seeds("s", [127], is_maximised=True),
            "worse-objective",
        ),
        (create_seeds("s", [127, 129, 131]), create_seeds("s", [162, 150, None]), "worse-objective"),
        (create_seeds("s", [127, 170, 140]), create_seeds("s", [162, 135, 150]), "same"),
        (create_seeds("s", [127, 140, 150]), create_seeds("s", [151, 160, 162]), "maybe-worse"),
        ([create_run("s", (1, 128), (9.9, 127))], create_seeds("s", [128]), "maybe-worse"),
        ([create_run("s", (1, 200), (9.9, 127))], create_seeds("s", [162]), "worse-objective"),
        (create_seeds("s", [5, 5, 5]), create_seeds("s", [5, 5, 5], seconds=4), "worse-primal-integral"),
        (create_seeds("s", [5], seconds=0.001), create_seeds("s", [5], seconds=0.01), "same"),
        ([create_proof("s", 1, 5)], [create_proof("s", 1, 5, Status.UNCONFIRMED)], "same"),
        ([create_proof("s", 1, 5, Status.UNCONFIRMED)], create_seeds("s", [5]), "no-longer-finishes"),
        (
            [create_count("s", 1.0, 1), create_count("s", 5.0, 2)],
            [create_count("s", 5.0, 1), create_count("s", 1.0, 2)],
            "same",
        ),
        ([create_count("s", 1.0, seed) for seed in range(3)], [create_count("s", 3.0)], "slower"),
    ],
)
def test_compare_flags_only_changes_beyond_the_noise(old, new, expected):
    comparison = compare(build_benchmark(old), build_benchmark(new))
    assert [difference.change for difference in comparison.differences] == [expected]
    is_regression = expected.startswith(("worse", "no-longer", "slower"))
    assert comparison.verdict == ("disagree" if is_regression else "agree")


def test_compare_uses_one_best_known_value_and_prints_the_values(capsys):
    old, new = (build_benchmark(create_seeds("s", [value])) for value in (100, 200))
    comparison = compare(old, new)
    assert old.results[0].primal_integral == new.results[0].primal_integral
    assert comparison.differences[0].quality.integrals == pytest.approx((0.1, 0.55))
    print_comparison(comparison)
    assert "s a 100 200 worse objective" in " ".join(capsys.readouterr().out.split())


def test_compare_matches_a_changed_model_by_its_label(capsys):
    old, new = (build_benchmark(create_seeds("s", [value])) for value in (100, 200))
    comparison = compare(old, replace(new, instances={"a": "another hash"}))
    assert repr(comparison) == "<Comparison disagree: 1 worse-objective>"
    print_comparison(comparison)
    assert "The model has changed at a." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("new_hashes", "expected"),
    [
        ({"a": "y", "b": "x"}, [("b", "a"), ("a", "b")]),
        ({"b": "y", "c": "y"}, [("a", None), ("b", "b"), (None, "c")]),
        ({"a": "z", "c": "x"}, [(None, "a"), ("b", None), ("a", "c")]),
    ],
)
def test_compare_matches_content_before_labels(new_hashes, expected):
    old, new = (
        replace(build_benchmark([create_count("s", 1.0, case=case) for case in hashes]), instances=hashes)
        for hashes in ({"a": "x", "b": "y"}, new_hashes)
    )
    differences = compare(old, new).differences
    assert [(item.old and item.old.case, item.new and item.new.case) for item in differences] == expected


def test_exports_have_every_seed_and_the_scores(root):
    results = [*create_seeds("b", [9, 8]), create_run("a", (5, Fraction(15, 2)), bound=Fraction(1, 3))]
    benchmark = build_benchmark(results)
    outcome = Outcome(benchmark.verdict, benchmark.results, benchmark.solvers, timeout=TIMEOUT)
    for document in (json.loads(export.format_json(item)) for item in (outcome, benchmark)):
        jsonschema.validate(document, json.loads((root / "reports/report.schema.json").read_text()))
        assert [(score["solver"], score["borda"]) for score in document["scores"]] == [("a", 1), ("b", 0)]
        assert document["best_known"][0]["value_exact"] == "7.5"
    assert [entry["solver"] for entry in document["ranking"]] == ["a", "b"]
    rows = list(csv.DictReader(csv_export.format_csv(benchmark).splitlines()))
    assert [row["seed"] for row in rows] == ["1", "2", ""]
    assert [rows[2][key] for key in ("incumbents", "bound_exact", "primal_integral")] == [
        "[[5, 7.5]]",
        "1/3",
        "0.5",
    ]


@pytest.mark.parametrize("count", [2**53 + 1, 10**400], ids=["int64", "object"])
def test_a_dataframe_keeps_counts_exact(count):
    results = [replace(create_count("a", 1.0), count=count), create_run("b", (5, Fraction(15, 2)), seed=2)]
    frame = replace(build_benchmark(results), solvers=[SolverInfo("a", is_reference=True)]).to_dataframe()
    assert frame["is_reference"].tolist() == [True, False]
    assert frame["count"][0] == count
    assert frame.loc[1, ["solver", "status", "seed", "best"]].tolist() == ["b", "timeout", 2, 7.5]
