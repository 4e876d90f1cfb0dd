"""Measure this process's CPU time and memory, and the speed that the machine gives a run."""

import resource
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

lazy import psutil

from ...solvers.runtime.external_usage import external_usage
lazy from ..system_resources import get_core_count

CALIBRATION_VALIDITY = 0.03  # seconds
MIN_POLLED_SECONDS = 0.06  # a shorter run has too few polls for a ContentionMonitor
_THREAD_COUNTERS_PATH = Path("/proc/thread-self/schedstat")


def get_cpu_seconds() -> float:
    """Return the CPU time of this process, its terminated children and its searches in server processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime + external_usage.cpu_seconds


def reset_peak_memory() -> None:
    external_usage.peak_memory = 0
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_bytes(b"5")


def get_peak_memory() -> int:
    """Return the peak RSS since the last reset, which includes a spike between two polls of the harness."""
    try:
        peak_bytes = int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]) * 1024
    except OSError, IndexError:
        peak_bytes = psutil.Process().memory_info().rss
    return peak_bytes + external_usage.peak_memory


class CalibrationTimer:
    """Times a fixed workload. A shared machine's speed can change by half from one second to the next."""

    def __init__(self) -> None:
        self._seconds, self._valid_until = 0.0, 0.0

    def measure_seconds(self) -> float:
        if time.monotonic() > self._valid_until:
            self._seconds = min(_time_workload(), _time_workload())
            self._valid_until = time.monotonic() + CALIBRATION_VALIDITY
        return self._seconds


def _time_workload() -> float:
    # Stored benchmarks hold these times, so the workload must never change.
    start = time.thread_time()
    sorted({str(number * 7919 % 1009): number for number in range(1000)})
    return time.thread_time() - start


def get_wait_seconds() -> float:
    """Return the time that this thread has spent in a run queue, or 0 if the system does not report it."""
    try:
        return _parse_scheduler_counters(_THREAD_COUNTERS_PATH)[1]
    except OSError, ValueError:
        return 0.0


def estimate_short_run_slowdown(wall_seconds: float, wait_seconds: float) -> float:
    """Return the factor by which its thread's `wait_seconds` lengthened a run. It is 1 from MIN_POLLED_SECONDS on."""
    return (
        wall_seconds / (wall_seconds - wait_seconds)
        if wait_seconds < wall_seconds < MIN_POLLED_SECONDS
        else 1.0
    )


class ContentionMonitor:
    """Measures how long a process tree waits for cores that other processes occupy, which CPU time omits."""

    def __init__(self) -> None:
        self._sample_time: float | None = None
        self._counters_by_thread: dict[str, tuple[float, float]] = {}
        self._wall_seconds = self._cpu_seconds = self._wait_seconds = 0.0

    def record_sample(self, pids: Iterable[int]) -> None:
        """Add what the threads of `pids` have used since the previous sample."""
        now, counters_by_thread = time.monotonic(), _read_scheduler_counters(pids)
        if self._sample_time is not None:
            self._wall_seconds += now - self._sample_time
            for thread_id, (cpu_seconds, wait_seconds) in counters_by_thread.items():
                previous_cpu_seconds, previous_wait_seconds = self._counters_by_thread.get(thread_id, (0, 0))
                self._cpu_seconds += cpu_seconds - previous_cpu_seconds
                self._wait_seconds += wait_seconds - previous_wait_seconds
        self._sample_time = now
        self._counters_by_thread |= counters_by_thread

    def estimate_slowdown(self) -> float:
        if self._cpu_seconds <= 0:
            return 1.0
        return compute_slowdown(self._wall_seconds, self._cpu_seconds, self._wait_seconds, get_core_count())


def compute_slowdown(wall_seconds: float, cpu_seconds: float, wait_seconds: float, core_count: int) -> float:
    """Return the factor by which other processes lengthened `wall_seconds`.

    `cpu_seconds` and `wait_seconds`, the time in a run queue, are sums over threads. Threads in excess of
    `core_count` wait for each other, and a sleeping thread waits for no core, so neither is a slowdown.
    """
    idle_machine_cpu_seconds = min(cpu_seconds + wait_seconds, core_count * wall_seconds)
    lost_seconds = max(idle_machine_cpu_seconds - cpu_seconds, 0)
    return 1 / (1 - lost_seconds / max(idle_machine_cpu_seconds, wall_seconds))


def _read_scheduler_counters(pids: Iterable[int]) -> dict[str, tuple[float, float]]:
    """Return the CPU seconds and the run-queue seconds of each thread of `pids`. Only Linux has them."""
    counters_by_thread = {}
    for pid in pids:
        with suppress(OSError, ValueError):  # the process or a thread has just ended
            for thread in Path(f"/proc/{pid}/task").iterdir():
                counters_by_thread[thread.name] = _parse_scheduler_counters(thread / "schedstat")
    return counters_by_thread


def _parse_scheduler_counters(path: Path) -> tuple[float, float]:
    cpu_nanoseconds, wait_nanoseconds, _ = map(int, path.read_bytes().split())
    return cpu_nanoseconds / 1e9, wait_nanoseconds / 1e9
