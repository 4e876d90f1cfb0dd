"""The keys of the JSON and CSV exports, and the values that every format must show."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from crosscount.harness.questions import Question
from crosscount.harness.results import Outcome, Status, Witness, WitnessKind
from crosscount.reports import render
from crosscount.reports.documents import csv_export, export
from crosscount.reports.terminal.outcomes import print_bench, print_check

RESULT_KEYS = """
solver problem n status count expected seconds cpu_seconds peak_memory samples statistics solutions_compared
detail narrowings_compared case reading_seconds read_by as_read timed_on question exists optimum best
yardsticks configuration rounds seconds_low seconds_high seed incumbents bound primal_integral run_seconds
maximised model data witness
"""
WITNESS_KEYS = "kind explanation solution reproduce smallest_n pattern is_intermittent"
CSV_HEADER = (
    "solver,problem,n,status,count,expected,seconds,seconds_low,seconds_high,rounds,cpu_seconds,peak_memory,"
    "threads,startup_seconds,statistics,detail,case,reading_seconds,timed_on,question,exists,optimum,best,"
    "configuration,expected_exact,optimum_exact,best_exact,"
    "seed,incumbents,bound,bound_exact,primal_integral,run_seconds,maximised,model,data"
)


def test_the_exported_keys_are_fixed(create_benchmark):
    witness = Witness(WitnessKind.INVALID, "invalid", (0,), None, "check", 0, "twice", True)
    failure = {"status": Status.WRONG, "question": Question.OPTIMUM, "witness": witness}
    benchmark = create_benchmark({"a": [failure], "b": [0.01 * 3**n for n in range(6)]})
    document = json.loads(render(benchmark, "json"))
    assert list(document["results"][0]) == RESULT_KEYS.split()
    assert list(document["results"][0]["witness"]) == WITNESS_KEYS.split()
    assert list(document["solvers"][0]) == ["name", "family", "version", "referee", "program"]
    assert list(document["ranking"][0]["growth"]) == ["factor", "next_n", "predicted_seconds"]
    assert render(benchmark, "csv").splitlines()[0] == CSV_HEADER


def test_every_format_shows_the_configuration(create_benchmark, capsys):
    benchmark = create_benchmark({"a": [0.1]})
    benchmark = replace(benchmark, results=[replace(benchmark.results[0], configuration="encoding=mdd")])
    outcome = Outcome(benchmark.verdict, benchmark.results, benchmark.solvers)
    for format in ("md", "html", "csv", "json"):
        assert "encoding=mdd" in render(benchmark, format)
    assert "encoding=mdd" in export.format_json(outcome)
    assert "encoding=mdd" in csv_export.format_marks_csv(outcome)
    print_check(outcome)
    print_check(replace(outcome, is_program_batch=True))
    print_bench(benchmark, [Path("report.html"), Path("report.md")])
    assert capsys.readouterr().out.count("a at N=4: encoding=mdd.") == 3


@pytest.mark.parametrize("is_batch", [False, True])
def test_check_names_the_skipped_files(create_benchmark, capsys, is_batch):
    benchmark, reason = create_benchmark({"a": [0.1]}), "no call builds a model, " * 5
    outcome = Outcome(
        benchmark.verdict,
        benchmark.results,
        benchmark.solvers,
        is_program_batch=is_batch,
        passed_over=[("util.py", reason)],
    )
    print_check(outcome)
    output = capsys.readouterr().out
    assert "util.py" in output
    assert max(map(len, output.splitlines())) < 100
    assert json.loads(export.format_json(outcome))["passed_over"] == [{"file": "util.py", "reason": reason}]
