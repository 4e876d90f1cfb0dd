"""`compare` on machines of different speeds, on hand-made results."""

from dataclasses import replace

import pytest
from benchmark_records import TIMEOUT, build_benchmark, create_count, create_proof, create_run

from crosscount.harness import bench, compare, load_run
from crosscount.harness.isolation import resource_usage
from crosscount.harness.isolation.resource_usage import ContentionMonitor, compute_slowdown
from crosscount.harness.results import Status
from crosscount.reports.terminal.regressions import print_comparison

TRACE = ((0.5, 400), (2, 200), (4, 150), (7, 120), (9, 100))
UNCONFIRMED_COUNT = replace(create_count("s", None), status=Status.UNCONFIRMED, count=4)


def create_search(slowdown=1.0, seed=None, trace=TRACE):
    """Create the run that follows `trace` at 1 / `slowdown` of its speed."""
    incumbents = [(seconds * slowdown, value) for seconds, value in trace if seconds * slowdown <= TIMEOUT]
    return create_run("s", *incumbents, seed=seed)


def create_unconfirmed_proof(seconds):
    return create_proof("s", seconds, 5, Status.UNCONFIRMED)


def build_calibrated_benchmark(results, calibration_times):
    pairs = zip(results, calibration_times, strict=True)
    return build_benchmark([replace(result, yardsticks=(seconds,)) for result, seconds in pairs])


@pytest.mark.parametrize(
    ("old", "new", "machine_slowdown", "expected"),
    [
        (create_search(), create_search(2), 1, "worse-objective"),
        (create_search(), create_search(2), 2, "slower-machine"),
        (create_search(), create_search(2.2), 2, "slower-machine"),
        (create_search(), create_search(6), 2, "worse-objective"),
        (create_search(), create_search(30), 2, "worse-objective"),
        (create_search(), create_search(30), 30, "unclear"),
        (create_search(trace=[(1, 5)]), create_search(4, trace=[(1, 5)]), 4, "slower-machine"),
        (create_search(trace=[(1, 5)]), create_search(8, trace=[(1, 5)]), 2, "worse-primal-integral"),
        (create_search(trace=[(1, 5)]), create_search(4, trace=[(1, 5)]), 3, "unclear"),
        (create_unconfirmed_proof(1), create_unconfirmed_proof(3), 1, "slower"),
        (create_unconfirmed_proof(1), create_unconfirmed_proof(3), 3, "slower-machine"),
        (create_unconfirmed_proof(1), create_unconfirmed_proof(9), 3, "slower"),
        (create_unconfirmed_proof(1), create_run("s", (3, 5)), 3, "no-longer-finishes"),
        (
            replace(create_proof("s", 6, 5), incumbents=((1, 5),)),
            create_run("s", (2, 5)),
            2,
            "slower-machine",
        ),
        (create_count("s", 6.0), create_count("s", None), 1, "no-longer-finishes"),
        (create_count("s", 6.0), create_count("s", None), 2, "unclear"),
        (create_count("s", 1.0), UNCONFIRMED_COUNT, 2, "unclear"),
        (create_count("s", 1.0), create_count("s", None), 2, "no-longer-finishes"),
        (
            create_count("s", 6.0),
            replace(create_count("s", None), status=Status.OUT_OF_MEMORY),
            2,
            "no-longer-finishes",
        ),
        (create_proof("s", 6, 5), create_proof("s", 9, 6), 2, "count-changed"),
        (create_count("s", 2.0), create_count("s", 1.0), 0.5, "faster"),
        (create_count("s", 2.0), create_count("s", 2.0), 0.9, "same"),
        (create_count("s", 2.0), create_count("s", 2.0), 0.5, "unclear"),
        (create_count("s", 2.0), create_count("s", 4.0), 0.5, "slower"),
        (create_search(), create_search(), 0.5, "unclear"),
        (create_search(2), create_search(), 0.5, "better-objective"),
    ],
)
def test_a_regression_must_hold_at_equal_machine_speed(old, new, machine_slowdown, expected):
    comparison = compare(
        build_calibrated_benchmark([old], [1]), build_calibrated_benchmark([new], [machine_slowdown])
    )
    assert [difference.change for difference in comparison.differences] == [expected]
    verdicts = dict.fromkeys(["slower-machine", "same", "faster", "better-objective"], "agree")
    assert comparison.verdict == (verdicts | {"unclear": "inconclusive"}).get(expected, "disagree")


@pytest.mark.parametrize(("solver_slowdown", "expected"), [(1, "slower-machine"), (3, "worse-objective")])
def test_each_seed_has_its_own_calibration(solver_slowdown, expected, capsys):
    slowdowns = [1.8, 2, 2, 3, 4]
    old = build_calibrated_benchmark([create_search(1, seed) for seed in range(5)], [1] * 5)
    searches = [create_search(slowdown * solver_slowdown, seed) for seed, slowdown in enumerate(slowdowns)]
    comparison = compare(old, build_calibrated_benchmark(searches, slowdowns))
    assert comparison.differences[0].change == expected
    print_comparison(comparison)
    assert "The machine was 2.00× slower" in capsys.readouterr().out


def test_a_skipped_size_has_the_calibration_of_the_preceding_timeout():
    old = build_calibrated_benchmark([create_count("s", 6.0), create_count("s", 8.0, case="b")], [1, 1])
    timed_out = replace(create_count("s", None), yardsticks=(2,))
    new = build_benchmark([timed_out, replace(create_count("s", None, case="b"), status=Status.SKIPPED)])
    assert [difference.change for difference in compare(old, new).differences] == ["unclear", "unclear"]


@pytest.mark.parametrize(
    ("cpu_seconds", "wait_seconds", "core_count", "expected"),
    [(10, 0, 1, 1), (5, 5, 1, 2), (5, 5, 8, 2), (20, 60, 2, 1), (10, 70, 2, 2), (1, 2, 1, 1.25)],
    ids=["idle", "shared", "shared-of-8", "oversubscribed", "oversubscribed-and-shared", "mostly-asleep"],
)
def test_only_other_processes_count_as_contention(cpu_seconds, wait_seconds, core_count, expected):
    assert compute_slowdown(10, cpu_seconds, wait_seconds, core_count) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("wall_seconds", "wait_seconds", "expected"),
    [(0.01, 0, 1), (0.01, 0.008, 5), (0.001, 0.004, 1), (1, 0.5, 1)],
)
def test_a_short_run_is_calibrated_by_the_wait_of_its_thread(wall_seconds, wait_seconds, expected):
    assert resource_usage.estimate_short_run_slowdown(wall_seconds, wait_seconds) == pytest.approx(expected)


def test_contention_excludes_earlier_requests_and_includes_exited_threads(monkeypatch):
    samples = iter([{"1": (50, 0)}, {"1": (51, 1), "2": (1, 2)}, {"1": (52, 3)}])
    monkeypatch.setattr(resource_usage, "_read_scheduler_counters", lambda _: next(samples))
    monkeypatch.setattr(resource_usage, "compute_slowdown", lambda _, cpu, wait, __: (cpu, wait))
    monitor = ContentionMonitor()
    for _ in range(3):
        monitor.record_sample([])
    assert monitor.estimate_slowdown() == (3, 5)


@pytest.mark.integration
def test_a_timed_out_run_stores_a_calibration_with_its_contention(plugin, monkeypatch):
    monkeypatch.setattr(ContentionMonitor, "estimate_slowdown", lambda _: 1e9)
    bench(4, plugin("time.sleep(60)"), timeout=0.1, output="run")
    result = load_run("run").results[0]
    assert result.status is Status.TIMEOUT
    assert len(result.yardsticks) == 1 and result.yardsticks[0] > 1000


def test_an_untimed_count_is_the_same_on_a_faster_machine():
    old, new = (build_calibrated_benchmark([UNCONFIRMED_COUNT], [seconds]) for seconds in (2, 1))
    assert compare(old, new).differences[0].change == "same"
