"""An objective with float coefficients keeps its exact value from the reader to every report."""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import jsonschema
import pytest

from crosscount.harness import InputError, bench, check, count, load_run
from crosscount.harness.cases.case import AnonymousProblem, Case, ExpectedAnswer
from crosscount.harness.questions import Question
from crosscount.harness.results import Run, Status
from crosscount.harness.verification.evidence import SearchEvidence
from crosscount.harness.verification.search_status import decide_search_status, get_best_value
from crosscount.harness.verification.tolerance import get_optimum_tolerance
from crosscount.problems import load_instance, save_instance
from crosscount.problems.formats import read
from crosscount.problems.objective import evaluate_objective
from crosscount.problems.provenance import Source
from crosscount.reports import render
from crosscount.solvers.specs import parse_solver_spec

pytestmark = pytest.mark.integration


def write_model(coefficients):
    """Write a model that minimises `coefficients` times (a, b), where a + b >= 4. It has 6 solutions."""
    path = Path("model.pbtxt")
    path.write_text(
        'variables { name: "a" domain: [0, 3] } variables { name: "b" domain: [0, 3] }'
        "constraints { linear { vars: [0, 1] coeffs: [1, 1] domain: [4, 6] } }"
        f"floating_point_objective {{ vars: [0, 1] coeffs: {coefficients} }}"
    )
    return path


def find_store(directory):
    return next(path for path in Path(directory).iterdir() if path.read_bytes().startswith(b"SQLite"))


def test_a_benchmark_stores_resumes_and_reports_the_exact_optimum(root):
    Path("expected.csv").write_text(f"model.pbtxt,{4 / 3}\n")
    options = {"model": write_model([1 / 3, 1 / 3]), "expect": "expected.csv", "rounds": 1, "output": "run"}
    assert bench(solvers=["native"], **options).verdict == "agree"
    with closing(sqlite3.connect(find_store("run"))) as connection, connection:
        # Leave only the samples, as after an interruption, so that the second call resumes from them.
        connection.execute("DELETE FROM cases")
        connection.execute("DELETE FROM notes WHERE key = 'complete'")
    assert bench(solvers=["native"], **options).verdict == "agree"
    benchmark = load_run("run")
    assert {(result.optimum, result.best, result.expected) for result in benchmark.results} == {
        (Fraction(4, 3),) * 3
    }
    document = json.loads(render(benchmark, "json"))
    jsonschema.validate(document, json.loads((root / "reports/report.schema.json").read_text()))
    assert (document["results"][0]["optimum"], document["results"][0]["optimum_exact"]) == (4 / 3, "4/3")
    row = next(csv.DictReader(io.StringIO(render(benchmark, "csv"))))
    assert (float(row["optimum"]), row["optimum_exact"]) == (4 / 3, "4/3")
    assert "| 4/3 |" in " ".join(render(benchmark, "md").split())
    assert ">4/3<" in render(benchmark, "html")


def test_a_version_2_store_keeps_its_integer_optima(root):
    shutil.copytree(root / "tests/stored/0.2.0/suite", "run")
    with closing(sqlite3.connect(find_store("run"))) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
        rows = connection.execute("SELECT results FROM cases").fetchall()
    expected = [result["optimum"] for (text,) in rows for result in json.loads(text) if result["optimum"]]
    actual = [result.optimum for result in load_run("run").results if result.optimum]
    assert expected and sorted(actual) == sorted(expected)


def test_optimal_solutions_are_counted():
    assert count(model=write_model([0.1, 0.1]), optimal=True) == 3


def test_an_objective_beyond_the_limit_refuses_only_the_optimum():
    model = write_model([2**0.5 * 1e-9, 3**0.5])
    assert count(model=model) == 6
    assert check(model=model, solvers=["native"], ask="exists").verdict == "agree"
    with pytest.raises(InputError, match="cannot compute the exact optimum"):
        count(model=model, optimal=True)


@pytest.mark.parametrize(("coefficients", "version"), [([2.0, 3.0], 2), ([-0.5, 1 / 3], 3)])
def test_instance_json_uses_version_3_only_for_a_scaled_objective(coefficients, version):
    instance = read(Source(write_model(coefficients)))
    save_instance(instance, "saved.json")
    assert json.loads(Path("saved.json").read_text())["version"] == version
    assert load_instance("saved.json").has_same_model(instance)


@pytest.mark.parametrize(
    ("gap", "exact_count", "has_expected_answer", "status"),
    [
        (1e-5, 2, False, Status.OK),
        (1e-5, 1, False, Status.UNCONFIRMED),
        (1e-5, 0, True, Status.OK),
        (1e-3, 2, False, Status.WRONG),
    ],
)
def test_native_is_judged_within_the_cpsat_tolerance(gap, exact_count, has_expected_answer, status):
    instance = read(Source(write_model([gap, 2 * gap])))
    optimal, suboptimal = (
        Run(answer=evaluate_objective(instance, solution), solution=solution) for solution in ((3, 1), (2, 2))
    )
    runs = {"native": [suboptimal]} | {name: [optimal] for name in "ab"[:exact_count]}
    stated = ExpectedAnswer(optimal.answer, "a test") if has_expected_answer else None
    case = Case("model", AnonymousProblem(), instance, user_answer=stated, question=Question.OPTIMUM)
    tolerances = {"native": get_optimum_tolerance(parse_solver_spec("native"), instance)}
    evidence = SearchEvidence(case, runs, {name: name for name in runs}, tolerances=tolerances)
    assert decide_search_status(evidence, "native").status is status
    assert get_best_value(evidence, "native") == suboptimal.answer
