"""Open and resume the files that earlier releases stored."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from crosscount.harness import bench, load_run
from crosscount.harness.benchmarking.environment import describe_environment
from crosscount.problems import load_instance, save_instance
from crosscount.problems.nodes.expression import KINDS, walk_nodes
from crosscount.reports import render, write_reports

pytestmark = pytest.mark.integration


@pytest.fixture
def copy_release(root):
    return lambda release: shutil.copytree(root / "tests/stored" / release, ".", dirs_exist_ok=True)


def assert_contains(actual, expected):
    """Compare JSON documents. `actual` may have additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == expected


def execute_sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


@pytest.mark.parametrize(
    ("release", "directory"),
    [
        ("0.1.0", "run"),
        ("0.1.0", "narrowed-run"),
        ("0.2.0", "series"),
        ("0.2.0", "suite"),
        ("0.2.0", "unfinished"),
    ],
)
def test_a_benchmark_store_opens_complete_and_unmodified(copy_release, root, release, directory):
    copy_release(release)
    store_bytes = Path(directory, "run.sqlite").read_bytes()
    expected = json.loads(Path(f"{directory}.json").read_text())
    assert_contains(json.loads(render(load_run(directory), "json")), expected)
    jsonschema.validate(expected, json.loads((root / "reports/report.schema.json").read_text()))
    assert len(write_reports(directory)) == 3
    assert Path(directory, "run.sqlite").read_bytes() == store_bytes


def test_an_unfinished_benchmark_resumes(copy_release):
    copy_release("0.2.0")
    store = "unfinished/run.sqlite"
    # A resume requires the same hardware and versions, so the copy is assigned to this installation.
    execute_sql(
        store, "UPDATE identity SET value = ? WHERE key = 'environment'", json.dumps(describe_environment())
    )
    execute_sql(store, "DELETE FROM notes WHERE key LIKE 'loaded by %'")
    stored_samples = execute_sql(store, "SELECT * FROM samples")
    benchmark = bench("4..7", "slow_queens.py", rounds=3, output="unfinished")
    assert (benchmark.verdict, [result.count for result in benchmark.results]) == ("agree", [2, 10, 4, 40])
    assert execute_sql(store, "SELECT * FROM samples")[: len(stored_samples)] == stored_samples


@pytest.mark.parametrize(
    "pattern", ["0.1.0/two-groups", "0.1.0/narrowed-queens", "0.2.0/kinds/*", "0.2.0/optima/*"]
)
def test_instances_are_saved_byte_for_byte(root, pattern):
    paths = list((root / "tests/stored").glob(f"{pattern}.json"))
    assert paths
    for path in paths:
        save_instance(load_instance(path), "copy.json")
        assert Path("copy.json").read_text() == path.read_text()


def test_every_node_kind_keeps_its_semantics(root, enumerate_by_brute_force):
    directory = root / "tests/stored/0.2.0"
    expected_counts = json.loads((directory / "kinds.json").read_text())
    instances = {name: load_instance(directory / f"kinds/{name}.json") for name in expected_counts}
    assert {
        name: len(enumerate_by_brute_force(instance)) for name, instance in instances.items()
    } == expected_counts
    constraints = [constraint for instance in instances.values() for constraint in instance.constraints]
    assert {node.kind for constraint in constraints for node in walk_nodes(constraint)} == set(KINDS)


@pytest.mark.parametrize(
    ("release", "name", "arguments", "expected_count"),
    [
        ("0.1.0", "halves", "17 -s halves", 95815104),
        ("0.1.0", "backtracking", "13", 73712),
        ("0.1.0", "costas", "9 -p costas", 760),
        ("0.1.0", "two-groups", "--instance two-groups.json", 6437781504000),
        ("0.1.0", "latin-squares", "6 -p latin-squares", 812851200),  # now a single part
        ("0.1.0", "cpsat", "9 -s cpsat", 352),
        ("0.1.0", "python-constraint", "6 -p all-interval -s python-constraint", 24),
        ("0.1.0", "plugin", "8 -s slow_queens.py", 92),
        ("0.2.0", "halves", "17 -s halves", 95815104),
        ("0.2.0", "backtracking", "13 -s backtracking", 73712),
        ("0.2.0", "costas", "12 -p costas -s backtracking", 7852),
        ("0.2.0", "sat", "6 -p costas -s sat", 116),
    ],
)
def test_a_checkpoint_resumes(copy_release, cli, release, name, arguments, expected_count):
    copy_release(release)
    path = Path(f"{name}.checkpoint")
    checkpoint_bytes = path.read_bytes()
    cli("count", 5, "--checkpoint", path, exits=2)
    assert path.read_bytes() == checkpoint_bytes
    for _ in range(2):
        process = cli("count", *arguments.split(), "--checkpoint", path)
        assert (process.stdout, "Resuming" in process.stderr) == (f"{expected_count}\n", True)


def test_the_checkpoint_of_a_solver_object_resumes(copy_release):
    """Its identity hashes a pickle, which holds the module paths and the attributes of our classes."""
    copy_release("0.2.0")
    execute_sql("object.checkpoint", "DELETE FROM identity WHERE key = 'loaded code'")  # machine-specific
    script = Path("object_solver.py").read_text() + (
        "from crosscount.harness import count\n"
        "print(count(8, solver, checkpoint='object.checkpoint', on_event=lambda event: print(event.text)))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "Resuming with 35 of 64 parts done" in output
    assert output.endswith("\n92\n")
