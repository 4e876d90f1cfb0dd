import os
import subprocess
import sys
from pathlib import Path

import pytest

from crosscount.harness import bench
from crosscount.harness.benchmarking.measurement import Timer
from crosscount.harness.results import Run, Status
from crosscount.reports.charts import vega
from crosscount.reports.documents import writer


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.integration
def test_bench_prints_its_result_and_writes_reports_under_an_address_space_limit(tmp_path):
    command = "ulimit -v 6000000; crosscount bench -n 4 -s bitmask --rounds 1 --output run"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    result = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    assert "Reports:" in result.stdout and "ulimit -v 6000000" in result.stderr
    assert "bitmask" in Path("run/report.html").read_text()
    assert "chart.svg" not in Path("run/report.md").read_text()


@pytest.mark.parametrize(("core_count", "expected"), [(1, ["timing"]), (2, ["start", "wait", "timing"])])
def test_the_renderer_never_starts_during_a_timed_run(monkeypatch, core_count, expected):
    calls = []
    monkeypatch.setattr(writer, "get_core_count", lambda: core_count)
    monkeypatch.setattr(vega, "start_renderer", lambda: calls.append("start"))
    monkeypatch.setattr(vega, "wait_for_renderer", lambda: calls.append("wait"))
    monkeypatch.setattr(Timer, "_run_warm", lambda *_: calls.append("timing") or [Run(Status.TIMEOUT)])
    bench(4, "bitmask", on_event=writer.preload_renderer(lambda _: None))
    assert calls == expected
