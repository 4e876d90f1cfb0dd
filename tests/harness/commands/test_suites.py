"""Test suites: directories, unreadable files, expected answers, resuming and clusters."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import jsonschema
import psutil
import pytest

from crosscount.harness import InputError, Progress, bench, check, compare, load_run
from crosscount.harness.cases.discovery import find_models
from crosscount.harness.cases.expected_answers import apply_expected_answers
from crosscount.harness.cases.selection import select_cases
from crosscount.harness.commands import check as check_command
from crosscount.problems import find_problem, save_instance
from crosscount.reports import render

pytestmark = pytest.mark.integration


@pytest.fixture
def write_formulas(write):
    """Write suite/K.cnf, with 2**K solutions, for each size K, and the counts to answers.csv."""

    def write_files(sizes):
        for size in sizes:
            write(f"suite/{size}.cnf", f"p cnf {size} 0\n")
        return write("answers.csv", "".join(f"suite/{size}.cnf,{2**size}\n" for size in sizes))

    return write_files


@pytest.fixture
def write_solver(write):
    """Write a solver that runs `lines` and then counts a formula of `write_formulas`."""

    def write_source(lines="pass", name="mine.py"):
        return write(
            name,
            f"""
import os, pathlib, psutil, time
from crosscount.solvers import Solver
HERE, SEEN = pathlib.Path({str(Path.cwd())!r}), set()
class Mine(Solver):
    def supports(self, instance): return True
    def count(self, instance):
        size, dask_worker = len(instance.domains), psutil.Process().parent().parent()
        {lines}
        return 2**size
""",
        )

    return write_source


def test_data_files_are_paired_with_the_nearest_models(write):
    names = "a/m.mzn a/10.dzn a/9.dzn a/more/x.json b/p.mzn b/q.mzn b/p.dzn b/both.dzn c/alone.mzn c/part.mzn"
    for name in [*names.split(), "d/lost.dzn", "d/notes.txt", "d/other.json", "d/.hidden.cnf", "d/f.cnf.gz"]:
        write(f"s/{name}", "{}")
    write("s/c/alone.mzn", 'include "part.mzn";')
    write("s/d/cut.json", '{"form')
    save_instance(find_problem("queens").instance(4), "s/a/saved.json")
    Path("s/d/loop").symlink_to("..")
    discovery = find_models(["s", "s/a/9.dzn"])
    assert [(entry.label, entry.model.name) for entry in discovery.entries] == [
        ("s/a/9.dzn", "m.mzn"),
        ("s/a/10.dzn", "m.mzn"),
        ("s/a/saved.json", "saved.json"),
        ("s/a/more/x.json", "m.mzn"),
        ("s/b/p.mzn s/b/both.dzn", "p.mzn"),
        ("s/b/q.mzn s/b/both.dzn", "q.mzn"),
        ("s/b/p.dzn", "p.mzn"),
        ("s/c/alone.mzn", "alone.mzn"),
        ("s/d/cut.json", "cut.json"),
        ("s/d/f.cnf.gz", "f.cnf.gz"),
    ]
    assert [skipped_case.case for skipped_case in discovery.omitted] == ["s/d/lost.dzn"]
    assert [Path(file).name for file, _ in discovery.skipped_files] == ["notes.txt", "other.json"]


def test_a_hard_or_unreadable_file_skips_no_other_and_is_listed(
    cli, write, write_formulas, write_solver, root
):
    options = [
        "--expect",
        write_formulas([1, 2, 3]),
        "-s",
        write_solver("time.sleep(60 * (size == 1))"),
        "--timeout",
        1,
    ]
    write("suite/0.cnf", "p cnf 1 1\nnonsense 0\n")
    write("suite/0.py", "import os; os._exit(7); import constraint; constraint.Problem()")
    output = cli("check", "suite", *options, exits=3).stdout
    run = cli("bench", "suite", *options, "--rounds", 1, "-o", "run", "--json", exits=3)
    jsonschema.validate(run, json.loads((root / "reports/report.schema.json").read_text()))
    assert [result["status"] for result in run["results"]] == ["timeout", "ok", "ok"]
    assert [skipped_case["case"] for skipped_case in run["omitted"]] == ["suite/0.cnf", "suite/0.py"]
    for report in (output, Path("run/report.md").read_text(), Path("run/report.html").read_text()):
        assert all(
            fragment in report for fragment in ("3 cases have no answer", "nonsense", "timeout: mine.py")
        )
    assert "omitted" in render(load_run("run"), "csv")


def test_a_timeout_or_an_unreadable_file_makes_the_verdict_inconclusive(write, write_formulas, write_solver):
    options = {
        "solvers": write_solver("time.sleep(60 * (size == 3))"),
        "expect": write_formulas([1, 2, 3]),
        "timeout": 1,
    }
    old = bench(["suite/1.cnf", "suite/2.cnf"], rounds=1, **options)
    assert (old.verdict, bench("suite", rounds=1, **options).verdict) == ("agree", "inconclusive")
    new = bench(["suite/1.cnf", write("suite/2.cnf", "nonsense")], rounds=1, **options)
    assert new.verdict == "inconclusive"
    comparison = compare(old, new, threshold=1000)  # the times of one round are noise
    assert "left out suite/2.cnf" in comparison.inconclusive_reason


@pytest.mark.needs("minizinc")
def test_native_selects_a_backend_for_each_case(write):
    write("s/a.cnf", "p cnf 1 0\n")
    write("s/b.py", "import constraint\np = constraint.Problem()\np.addVariable('x', [1, 2, 3])")
    write("s/c/m.mzn", "int: k; int: low; var low..k: x;")
    write("s/c/4.dzn", "k = 4;")
    outcome = check("s", ["native", "python-constraint"], define={"low": 1}, jobs=os.cpu_count())
    assert [
        (result.count, result.status, bool(result.as_read))
        for result in outcome.results
        if result.solver == "native"
    ] == [
        (None, "unsupported", True),
        (3, "ok", False),
        (4, "ok", False),
    ]
    cases_with_reference = {result.case for result in outcome.results if result.solver == "backtracking"}
    assert cases_with_reference == {
        "s/a.cnf",
        "s/b.py",
    }  # where native's family is python-constraint's, or it is absent


def read_expected_counts(text, write):
    for name in ("s/a/1.cnf", "s/a/2.cnf", "s/b/2.cnf"):
        write(name, "p cnf 1 0\n")
    suite = apply_expected_answers(select_cases("s", {}), write("s/answers.csv", text), lambda _: None)
    return [case.expected_count for case in suite.cases]


@pytest.mark.parametrize(
    "text",
    [
        "s/a/1.cnf,5\n./s/b/2.cnf, 0\ngone.cnf,1",
        "\ufeffMy answers\n\nAnswer;Note;Case\r\n5;a, b;1.cnf\r\n;unknown;a/2.cnf\r\n0;;b\\2.cnf\r\n;;",
    ],
)
def test_expected_answers_are_matched_to_cases(write, text):
    assert read_expected_counts(text, write) == [5, None, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2.cnf,1", "may be s/a/2.cnf or s/b/2.cnf"),
        ("1.cnf,1,024", "line 1: write a case and its answer"),
        ("case,answer\n1.cnf,1.024", "line 2: the answer is a count in plain digits"),
        ("1.cnf,1\na/1.cnf,2", "another answer"),
        ("other.cnf,1", "none of the cases"),
    ],
)
def test_ambiguous_expected_answers_are_rejected(write, text, message):
    with pytest.raises(InputError, match=message):
        read_expected_counts(text, write)


def test_an_expected_answer_refutes_and_does_not_overrule_a_published_one(
    write, write_formulas, write_solver
):
    write_formulas([1, 2])
    results = check("suite", write_solver(), expect=write("e.csv", "1.cnf,2\n2.cnf,5")).results
    assert [(result.solver, result.status) for result in results][1:] == [
        ("mine.py", "wrong-model"),
        ("backtracking", "wrong-model"),
    ]
    assert results[0].status == "ok"
    assert "--expect e.csv" in results[1].witness.reproduce
    with pytest.raises(InputError, match="line 1 gives 3, but the known count is 2"):
        check(4, expect=write("e.csv", "4,3"))


def create_interrupting_listener(done):
    def handle_event(event):
        if isinstance(event, Progress) and event.done == done and not event.text.startswith("reading"):
            raise KeyboardInterrupt

    return handle_event


def test_a_suite_resumes(write, write_formulas, write_solver):
    options = {"solvers": write_solver(), "expect": write_formulas([1, 2, 3]), "rounds": 1, "output": "run"}
    write("suite/bad.cnf", "nonsense")
    with pytest.raises(KeyboardInterrupt):
        bench("suite", on_event=create_interrupting_listener(2), **options)
    before, after = load_run("run"), bench("suite", **options)
    assert (len(before.results), len(after.results), len(after.omitted)) == (2, 3, 1)
    assert after.results[:2] == before.results


@contextmanager
def start_two_workers():
    from distributed import Client, LocalCluster

    address = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=address
        ) as cluster,
        Client(cluster) as client,
    ):
        command = f"dask worker {cluster.scheduler_address} --no-nanny --nthreads=1 --host=127.0.0.1"
        command += " --no-dashboard --dashboard-address=127.0.0.1:0"
        workers = [subprocess.Popen(command.split(), cwd="/") for _ in range(2)]
        try:
            client.wait_for_workers(2)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


WAIT_FOR_SIGNAL = """(HERE / f"{dask_worker.pid}.busy").touch()
        while not (HERE / "go").exists(): time.sleep(0.02)"""


def test_check_uses_every_worker_and_survives_the_loss_of_one(write_formulas, write_solver, wait_until):
    options = {"solvers": write_solver(WAIT_FOR_SIGNAL), "expect": write_formulas(range(1, 7))}
    with start_two_workers() as (client, workers), ThreadPoolExecutor(1) as pool:
        future = pool.submit(check, "suite", cluster=client, **options)
        wait_until(lambda: all(Path(f"{worker.pid}.busy").exists() for worker in workers))
        workers[0].kill()
        Path("go").touch()
        outcome = future.result(90)
        assert (outcome.verdict, [result.count for result in outcome.results]) == (
            "agree",
            [2, 4, 8, 16, 32, 64],
        )
        assert not psutil.Process(workers[1].pid).children()


REQUIRE_EXCLUSIVE_RUN = (
    """(HERE / "timing").touch(exist_ok=False); time.sleep(0.05); (HERE / "timing").unlink()"""
)
MEMOISE = """time.sleep(0.2 * (size > 2 and size not in SEEN)); SEEN.add(size * (instance.assignments > 1))"""


def test_bench_on_a_cluster_times_one_run_at_a_time_and_resumes(write_formulas, write_solver):
    solvers = [write_solver(REQUIRE_EXCLUSIVE_RUN), write_solver(MEMOISE, "memoising.py")]
    options = {"solvers": solvers, "expect": write_formulas([1, 2, 3]), "rounds": 2, "output": "run"}
    with start_two_workers() as (client, _):
        with pytest.raises(KeyboardInterrupt):
            bench("suite", cluster=client, on_event=create_interrupting_listener(1), **options)
        assert len(load_run("run").instances) == 1
        run = bench("suite", cluster=client, **options)
    assert (run.verdict, run.memoising_solvers) == ("agree", ["memoising.py"])
    assert run.results[-1].seconds >= 0.2
    ((machine, hardware),) = run.machines.items()
    assert [result.timed_on for result in run.results] == [machine] * 6
    assert f"{machine}: timed 3 of 3 cases; processor: {hardware['processor']}" in render(run, "md")


def test_two_machines_time_at_once(write_formulas, write_solver, wait_until):
    def set_unique_machine_id():
        from crosscount.harness import system_resources

        system_resources.get_machine_id = lambda: str(os.getpid())

    options = {"solvers": write_solver(WAIT_FOR_SIGNAL), "expect": write_formulas([1, 2]), "rounds": 1}
    with start_two_workers() as (client, workers), ThreadPoolExecutor(1) as pool:
        client.run(set_unique_machine_id)
        future = pool.submit(bench, "suite", cluster=client, **options)
        wait_until(lambda: all(Path(f"{worker.pid}.busy").exists() for worker in workers))
        Path("go").touch()
        run = future.result(90)
    assert (
        {result.timed_on for result in run.results}
        == set(run.machines)
        == {f"machine {worker.pid}" for worker in workers}
    )


def test_a_case_that_kills_every_worker_affects_no_other(cli, write_formulas, write_solver):
    killer = write_solver("size == 1 and (dask_worker.kill(), time.sleep(60))")
    command = [
        "bench",
        "suite",
        "-s",
        killer,
        "--expect",
        write_formulas([1, 2]),
        "--cluster",
        "local",
        "--json",
    ]
    run = cli(*command, "--rounds", 1, exits=3)
    assert [(result["case"], result["status"]) for result in run["results"]] == [("suite/2.cnf", "ok")]
    assert run["omitted"] == [{"case": "suite/1.cnf", "reason": "every Dask worker that tried it died"}]


def test_a_case_that_exceeds_its_slot_memory_is_retried_alone(write_formulas, write_solver, monkeypatch):
    monkeypatch.setattr(check_command, "compute_slot_count", lambda *_: 2)
    monkeypatch.setattr(check_command, "get_usable_memory", lambda: 300 * 2**20)
    large_solver = write_solver(
        """size == 1 and (open(HERE / "tries", "a").write("."), b"x" * 200 * 2**20, time.sleep(0.2))"""
    )
    assert check("suite", large_solver, expect=write_formulas([1, 2]), counts_only=True).verdict == "agree"
    assert Path("tries").read_text() == ".."
