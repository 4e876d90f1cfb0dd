import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path
from random import Random

import pytest

from crosscount.harness import InputError, Program, bench, compare, load_run
from crosscount.harness.benchmarking.statistics import estimate_growth, estimate_median, estimate_ratio
from crosscount.harness.benchmarking.summary import summarise_benchmark
from crosscount.harness.pool.solver_handle import SolverHandle
from crosscount.problems import Instance
from crosscount.reports import write_reports

pytestmark = pytest.mark.integration


def read_samples(directory):
    with closing(sqlite3.connect(f"{directory}/run.sqlite")) as database:
        return database.execute("SELECT solver, n, seconds FROM samples ORDER BY rowid").fetchall()


def test_overlapping_intervals_are_a_tie():
    estimate = estimate_median(range(1, 21))
    assert (estimate.low, estimate.median, estimate.high) == (6, 10.5, 15)  # as in tables for the sign test
    assert estimate_ratio(estimate_median([10, 11, 12]), estimate_median([11.5, 12, 13])).is_tie
    assert not estimate_ratio(estimate_median([10, 11, 12]), estimate_median([14, 15, 16])).is_tie


@pytest.mark.parametrize("fixed_seconds", [0, 0.02])
def test_growth_excludes_a_fixed_cost_and_respects_a_timeout(fixed_seconds):
    seconds = {n: fixed_seconds + 0.25 * 5.0 ** (n - 10) for n in range(1, 11)}
    assert astuple(estimate_growth(seconds, {})) == pytest.approx((5, 11, fixed_seconds + 1.25), rel=1e-3)
    assert estimate_growth(seconds, {11: 2.0}).predicted_seconds == 2


def test_rounds_interleave_and_a_wrong_count_has_no_time(plugin):
    late_failing_solver = plugin("SEEN[len(SEEN)] = n\nif len(SEEN) == 3: return 91")
    run = bench(8, [late_failing_solver, "bitmask"], rounds=4, output="run")
    assert [(result.status, result.seconds is None) for result in run.results] == [
        ("wrong", True),
        ("ok", False),
    ]
    assert [summary.solver for summary in summarise_benchmark(run).ranking] == ["bitmask"]
    assert [solver for solver, _, _ in read_samples("run")][:4] == [
        "mine.py",
        "bitmask",
        "bitmask",
        "mine.py",
    ]


def test_a_memoising_solver_is_timed_in_new_processes(plugin):
    run = bench("7..8", plugin("if n not in SEEN: SEEN[n] = time.sleep(0.1 * (n == 8))"))
    assert run.memoising_solvers == ["mine.py"]
    assert min(run.results[1].samples) >= 0.1


def test_size_sweep_stops_at_the_timeout(plugin):
    run = bench(solvers=plugin("time.sleep(60 * (n == 4))"), timeout=0.5, rounds=1)
    assert (run.verdict, [result.status for result in run.results]) == (
        "agree",
        ["ok", "ok", "ok", "timeout"],
    )


def test_resuming_loses_only_the_interrupted_run(plugin, cli, wait_until):
    plugin("if n == 6 and not os.path.exists('go'): open('stuck', 'w'); time.sleep(60)")
    command = ["bench", "-n", "4..6", "-s", "mine.py", "--rounds", "3", "-o", "run"]
    process = subprocess.Popen(["crosscount", *command])
    wait_until(Path("stuck").exists)
    Path("go").touch()
    assert "in use" in cli(*command, exits=2).stderr
    process.kill()
    process.wait()
    original = read_samples("run")
    assert (len(original) >= 6, load_run("run").verdict) == (True, "inconclusive")
    assert "another option: rounds" in cli(*command[:-3], 4, "-o", "run", exits=2).stderr
    assert cli(*command, "--json")["complete"]
    assert read_samples("run")[: len(original)] == original
    assert "crosscount report run" in cli(*command, exits=2).stderr
    plugin("pass")
    assert "another solver code" in cli(*command, exits=2).stderr


def test_large_counts_stay_exact(cli):
    bench(Instance("", 1, [range(100)] * 2200), "backtracking", rounds=1, timeout=2, output="run")
    assert load_run("run").results[0].count == 100**2200
    assert "1" + "0" * 4400 in cli("report", "run", "--format", "csv").stdout


def test_home_directory_is_not_stored(plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    solver_path = str(tmp_path / plugin("1 / 0"))
    run = bench(4, solver_path, output="run")
    assert run.results[0].solver == solver_path
    for file in (Path("run/run.sqlite"), *write_reports(run)):
        assert str(tmp_path).encode() not in file.read_bytes()


@pytest.mark.parametrize("name", ["report.md", "chart.svg"])
def test_a_file_of_the_user_is_not_overwritten(write, cli, name):
    write(f"mine/{name}", "my own")
    assert "left as it is" in cli("bench", "-n", 4, "-s", "bitmask", "-o", "mine", exits=2).stderr
    assert Path("mine", name).read_text() == "my own"


def test_a_report_has_the_verdict_of_a_program(write, cli):
    write("main.py", "import time\ntime.sleep(60 * (int(input()) > 4))\nprint(2)")
    cli("bench", "--program", "main.py", "-n", "4..5", "--timeout", 1, "--rounds", 1, "-o", "run")
    assert "`main.py`: not accepted: too slow at N=5" in Path("run/report.md").read_text()


@pytest.mark.parametrize(
    "statement",
    ["PRAGMA user_version = 9", "PRAGMA application_id = 1", "UPDATE cases SET results = '[1'", None],
)
def test_an_unreadable_store_is_not_modified(statement):
    bench(4, "bitmask", rounds=1, output="run")
    path = Path("run/run.sqlite")
    if statement:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)
    else:
        path.write_bytes(path.read_bytes()[:5000])
    original = path.read_bytes()
    for open_store in (lambda: load_run("run"), lambda: bench(4, "bitmask", rounds=1, output="run")):
        with pytest.raises(InputError, match=r"newer|damaged|not a crosscount"):
            open_store()
    assert path.read_bytes() == original


def test_compare_names_each_kind_of_change(plugin, cli):
    bench("4..7", plugin("time.sleep(0.01)"), rounds=3, output="old")
    plugin("time.sleep({5: 0.2, 7: 60}.get(n, 0))\nif n == 6: return 5")
    bench("5..8", "mine.py", rounds=3, timeout=1, output="new")
    changes = [difference.change for difference in compare("old", "new").differences]
    assert changes == ["only-in-old", "slower", "count-changed", "no-longer-finishes", "only-in-new"]
    assert "3 regressions" in cli("compare", "old", "new", exits=1).stdout
    assert "no regression" in cli("compare", "old", "old").stdout


def test_compare_does_not_pass_what_it_could_not_compare(plugin):
    old = bench(5, ["bitmask", plugin()], rounds=3, output="old")
    assert compare(old, bench(5, ["bitmask", "./mine.py"], rounds=3, output="new")).verdict == "inconclusive"
    assert "unfinished" in compare(old, replace(old, is_complete=False)).inconclusive_reason
    assert write_reports("old")[0].is_file()


@pytest.mark.parametrize("rounds", [3, 4, 6])
@pytest.mark.parametrize("noise", ["lognormvariate", "weibullvariate"])
def test_equal_distributions_are_a_tie(rounds, noise):
    draw_noise = getattr(Random(1), noise)

    def create_timing():
        return estimate_median([1 + draw_noise(0.2, 1) for _ in range(rounds)])

    assert sum(not estimate_ratio(create_timing(), create_timing()).is_tie for _ in range(4000)) < 0.04 * 4000


def test_threshold_and_baseline_options(plugin, cli):
    bench(4, ["bitmask", plugin("time.sleep(0.02)")], rounds=5, output="old")
    bench(4, ["bitmask", plugin("time.sleep(0.1)")], rounds=5, output="new")
    cli("compare", "old", "new", "--threshold", 1.5, exits=1)
    assert "20×" in cli("compare", "old", "new", "--threshold", 20).stdout
    assert "at least 1" in cli("compare", "old", "new", "--threshold", 0.5, exits=2).stderr
    page = ["report", "old", "--format", "html"]
    assert "times faster than mine.py" in cli(*page).stdout
    assert "times faster than bitmask" in cli(*page, "--baseline", "bitmask").stdout
    assert "ranked solver" in cli(*page, "--baseline", "cpsat", exits=2).stderr
    assert "needs --format html" in cli("report", "old", "--baseline", "bitmask", exits=2).stderr


@pytest.mark.parametrize(
    ("calibration_seconds", "change", "verdict"),
    [
        ([1] * 6, "slower", "disagree"),
        ([0.5] * 6, "slower", "disagree"),
        ([2] * 6, "slower-machine", "agree"),
        ([1, 1, 1, 1, 2, 2], "unclear", "inconclusive"),
    ],
)
def test_a_slower_machine_is_no_regression(calibration_seconds, change, verdict):
    run = bench(4, "bitmask", rounds=6, output="run")
    assert len(load_run("run").results[0].yardsticks) == 6

    def create_timing(seconds, yardsticks):
        return replace(run, results=[replace(run.results[0], samples=[seconds] * 6, yardsticks=yardsticks)])

    comparison = compare(create_timing(1, [1] * 6), create_timing(2, calibration_seconds))
    assert (comparison.differences[0].change, comparison.verdict) == (change, verdict)


@pytest.mark.parametrize(("answers", "status"), [([2, 2], "ok"), ([2, 3], "wrong"), ([3, 2], "wrong")])
def test_both_initial_runs_of_a_built_in_are_verified(monkeypatch, answers, status):
    run_case, remaining_answers = SolverHandle.run_case, list(answers)

    def run_case_with_answer(solver_handle, case, seed):
        run = run_case(solver_handle, case, seed)
        return replace(run, answer=remaining_answers.pop(0)) if remaining_answers else run

    monkeypatch.setattr(SolverHandle, "run_case", run_case_with_answer)
    result = bench(4, "bitmask", rounds=1).results[0]
    assert (result.status, len(result.samples), remaining_answers) == (status, int(status == "ok"), [])


def interrupt_benchmark(*arguments, **options):
    def interrupt_at_second_case(event):
        if event.text.startswith("N=5"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench("4..5", *arguments, rounds=1, output="run", on_event=interrupt_at_second_case, **options)
    return lambda: bench("4..5", *arguments, rounds=1, output="run", **options)


JAVA = "public class Main { public static void main(String[] a) { System.out.print(Helper.count(a[0])); } }"
DEPENDENCIES = {
    "java": (
        "Main.java {n}",
        {"Main.java": JAVA},
        "Helper.java",
        'class Helper { static int count(String n) { return n.equals("4") ? 2 : 10; } }',
    ),
    "shell": (
        "sh main.sh",
        {"main.sh": "read n; . ./lib/helper.sh"},
        "lib/helper.sh",
        "echo $((n == 4 ? 2 : 10))",
    ),
}


@pytest.mark.parametrize("language", [pytest.param("java", marks=pytest.mark.needs("javac")), "shell"])
def test_resume_detects_a_changed_dependency_of_a_program(write, language):
    command, files, dependency, text = DEPENDENCIES[language]
    for name, content in {**files, dependency: text}.items():
        write(name, content)
    resume = interrupt_benchmark(Program(command))
    write(dependency, text.replace("10", "11"))
    with pytest.raises(InputError, match="another solver code"):
        resume()
    write(dependency, text)
    write("unrelated.java", "")
    assert resume().verdict == "agree"


def test_resume_detects_a_changed_shared_library_and_changed_answers(write, library):
    library(10)
    write("four", "2")
    resume = interrupt_benchmark(
        write(
            "plug/mine.py",
            """
            import ctypes, os
            def count(n):
                five = ctypes.CDLL(os.environ["LIBRARY"]).answer()
                return int(open("four").read()) if n == 4 else five
            """,
        )
    )
    library(11)
    with pytest.raises(InputError, match=r"libanswer\.so"):
        resume()
    library(10)
    write("four", "3")
    with pytest.raises(InputError, match="answer has changed at N=4"):
        resume()
    write("four", "2")
    assert resume().verdict == "agree"


def test_resume_detects_a_changed_solution_checker(root, write):
    text = (root / "examples/problems/prime_circles.py").read_text()
    resume = interrupt_benchmark("backtracking", problem=write("p.py", text))
    write("p.py", text.replace("== 2 * n and", "== 2 * n and solution[1] == 2 and"))
    with pytest.raises(InputError, match="another problem code"):
        resume()


def test_a_file_name_in_latin_1(plugin, cli):
    name = plugin(name=os.fsdecode(b"caf\xe9.py"))
    assert bench(4, name, rounds=1, output="run").results[0].solver == name
    assert len(write_reports("run")) == 3
    for format in ("csv", "json", "md"):
        assert "caf" in cli("report", "run", "--format", format).stdout


def test_a_failed_rewrite_keeps_the_previous_report():
    page = write_reports(bench(4, "bitmask", rounds=1, output="run"))[0]
    original, files, original_limits = (
        page.read_bytes(),
        set(page.parent.iterdir()),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(original) // 2, original_limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"):
            write_reports("run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert (page.read_bytes(), set(page.parent.iterdir())) == (original, files)


@pytest.mark.parametrize("setting", [{}, {"NUMBA_ENABLE_AVX": "0"}, {"NUMBA_CPU_NAME": "haswell"}])
def test_recorded_simd_level_is_that_of_the_kernels(cli, setting):
    code = "from crosscount.solvers.jit.simd import *; print(HAS_AVX2 + HAS_AVX512)"
    width = int(subprocess.check_output([sys.executable, "-c", code], env=os.environ | setting))
    run = cli("bench", "-n", 4, "-s", "bitmask", "--rounds", 1, "--json", env=setting)
    assert run["environment"]["vectors"] == ["portable", "AVX2", "AVX-512"][width]
