import pytest

from crosscount.harness.questions import Question
from crosscount.harness.results import Outcome, Result, SolverInfo, Status, Verdict
from crosscount.reports.content.text_table import build_results_table

OK = {"status": Status.OK, "exists": True, "optimum": 7, "best": 7}
WRONG = {"status": Status.WRONG, "exists": True, "optimum": 9, "best": 9, "expected": 7}


def create_timeout(best):
    return {"status": Status.TIMEOUT, "best": best}


def create_success(seconds):
    return {**OK, "seconds": seconds, "samples": (seconds,)}


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([create_success(1), create_success(2), create_success(9)], ["7", "ok 2.00 s"]),
        ([WRONG, create_success(1)], ["7", "wrong (gave 9) in 1 of 2 seeds"]),
        ([create_timeout(9), create_success(1)], ["7", "1 ok, 1 timeout; 7 to 9"]),
        ([create_timeout(9), create_timeout(8)], ["?", "timeout, 8 to 9 unproved"]),
        ([create_timeout(9), create_timeout(None)], ["?", "timeout, 9 unproved in 1 of 2 seeds"]),
    ],
)
def test_a_cell_shows_every_seed(runs, expected):
    results = [
        Result("a", "m", None, case="m", question=Question.OPTIMUM, seed=seed, **fields)
        for seed, fields in enumerate(runs, 1)
    ]
    for ordered in (results, results[::-1]):
        outcome = Outcome(Verdict.AGREE, ordered, [SolverInfo("a")], is_series=False)
        assert build_results_table(outcome, with_interval=False).rows == [["m", *expected]]


def test_a_cell_has_the_interval_of_the_seeds_and_not_of_their_rounds():
    results = [
        Result("a", "m", None, Status.OK, 4, seconds=samples[0], samples=samples, case="m", seed=seed)
        for seed, samples in enumerate([(1.0,) * 50, (2.0,) * 3, (9.0,) * 3], 1)
    ]
    outcome = Outcome(Verdict.AGREE, results, [SolverInfo("a")], is_series=False)
    assert build_results_table(outcome, with_interval=True).rows == [["m", "4", "2.00 s ±200%"]]


def test_variants_of_one_size_have_a_row_each():
    results = [
        Result("a", "m", 4, Status.OK, count, seconds=1, case=f"{model} N=4", model=model, data="N=4")
        for model, count in (("full", 8), ("reduced", 1))
    ]
    rows = build_results_table(Outcome(Verdict.AGREE, results, [SolverInfo("a")]), with_interval=False).rows
    assert [row[:2] for row in rows] == [["full N=4", "8"], ["reduced N=4", "1"]]
