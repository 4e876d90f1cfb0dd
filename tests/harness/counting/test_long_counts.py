import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from crosscount.harness import CountError, InputError, check, count
from crosscount.harness.counting import checkpointed_count
from crosscount.harness.execution import dask_tasks

pytestmark = pytest.mark.integration

SLOW = """
import time
from pathlib import Path
from crosscount.solvers.reference.column_array import ColumnArray
class Slow(ColumnArray):
    def count_part(self, instance, part):
        time.sleep(0.04)
        limit_path = Path({log!r}).with_name("part_limit")
        while limit_path.exists() and len(Path({log!r}).read_text().splitlines()) >= int(limit_path.read_text()):
            time.sleep(0.02)
        with open({log!r}, "a") as log:
            print(part, file=log)
        return super().count_part(instance, part)
"""


@pytest.fixture
def count_logged_parts(write, tmp_path):
    """Write slow.py, which logs each of its 64 parts. Return a function that counts the logged parts.

    If the file part_limit exists, the solver blocks once the log has that many parts.
    """
    log = tmp_path / "log"
    log.touch()
    write("slow.py", SLOW.format(log=str(log)))
    return lambda: len(log.read_text().splitlines())


def test_a_checkpoint_survives_kills_and_refuses_another_count(count_logged_parts, cli, wait_until):
    command = ["count", "8", "-s", "slow.py", "--checkpoint", "saved"]
    for part_count, signal in ((10, 9), (30, 2)):
        Path("part_limit").write_text(str(part_count + 10))  # the count must not finish before the signal
        process = subprocess.Popen(["crosscount", *command, "-j", "1"])
        wait_until(lambda part_count=part_count: count_logged_parts() >= part_count)
        if signal == 9:
            assert "in use" in cli(*command, exits=2).stderr
        process.send_signal(signal)
        assert process.wait() != 0
    Path("part_limit").unlink()
    before, logged_count = Path("saved").read_bytes(), count_logged_parts()
    assert "another instance" in cli("count", 7, *command[2:], exits=2).stderr
    assert "another solver" in cli("count", 8, *command[4:], exits=2).stderr
    assert Path("saved").read_bytes() == before
    assert cli(*command, "-j", 3).stdout == "92\n"
    assert count_logged_parts() - logged_count < 55
    Path("slow.py").write_text(Path("slow.py").read_text() + "# edited")
    assert "another solver code" in cli(*command, exits=2).stderr


def test_a_damaged_or_foreign_checkpoint_is_not_modified():
    count(8, checkpoint="saved")
    with closing(sqlite3.connect("saved")) as database, database:
        database.execute("UPDATE parts SET count = '77' WHERE number = 1")
    Path("notes").write_text("my notes")
    for name in ("saved", "notes"):
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match=r"damaged|not a crosscount"):
            count(8, checkpoint=name)
        assert Path(name).read_bytes() == before


def test_a_full_disk_loses_nothing(cli):
    count(15)  # the compiled kernels must be cached before the limit applies
    limited_script = (
        "import os, resource as r; r.setrlimit(r.RLIMIT_FSIZE, (16384, 16384)); os.execvp('crosscount', {})"
    )
    # The 135 parts of N=17 need a fifth page of 4,096 bytes, and the 84 of N=18 do not.
    command = ["crosscount", "count", "17", "--checkpoint", "saved"]
    process = subprocess.run(
        [sys.executable, "-c", limited_script.format(command)], capture_output=True, text=True
    )
    assert (process.returncode, process.stdout) == (2, "")
    resumed = cli(*command[1:])
    assert resumed.stdout == "95815104\n"
    assert "Resuming" in resumed.stderr


def test_a_long_count_has_an_automatic_checkpoint(monkeypatch):
    monkeypatch.setattr(checkpointed_count, "AUTOMATIC_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpointed_count, "MIN_SECONDS_FOR_ESTIMATE", 0)

    def interrupt_count(event):
        if getattr(event, "done", 0) > 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        count(9, on_event=interrupt_count)
    events = []
    assert count(9, on_event=events.append) == 352
    assert any("Resuming" in event.text for event in events)
    assert not list(Path("state").rglob("*.checkpoint"))


def test_confirm_and_recount_detect_a_wrong_count_without_a_reference(root, write):
    write(
        "flaky.py",
        """
        import os
        from crosscount.solvers.reference.bitmask import Bitmask
        class Flaky(Bitmask):
            def count_part(self, instance, part): return os.getpid()
        """,
    )
    board = root / "examples/nauck-1850.txt"
    assert count(board=board, confirm="python-constraint", recount=0.5) == 2
    with pytest.raises(CountError, match=r"python-constraint counted 2 at .*, but"):
        count(None, "flaky.py", board=board, confirm="python-constraint")
    with pytest.raises(CountError, match=r"part \d+ counted \d+ on this machine, but"):
        count(8, "flaky.py", recount=0.1)
    with pytest.raises(InputError, match="family"):
        count(8, "bitmask", confirm="column-array")


def test_count_refuses_a_solver_that_ignores_the_domains(root, write):
    write(
        "ignores_domains.py",
        """
        from crosscount.solvers import Solver
        class IgnoresDomains(Solver):
            def supports(self, instance): return True
            def count(self, instance): return 92
        """,
    )
    with pytest.raises(CountError, match=r"keep to instance\.domains"):
        count(None, "ignores_domains.py", board=root / "examples/nauck-1850.txt")


def test_a_local_cluster(cli):
    assert cli("count", 13, "--cluster", "local", "--recount", 0.2).stdout == "73712\n"


def test_a_real_cluster_with_workers_killed_and_added(
    count_logged_parts, plugin, wait_until, monkeypatch, tmp_path
):
    from concurrent.futures import ThreadPoolExecutor

    from distributed import Client, LocalCluster

    cluster_options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=0, **cluster_options) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        with pytest.raises(InputError, match="no workers"):
            count(8, cluster=client)
        arguments = [
            "dask",
            "worker",
            cluster.scheduler_address,
            "--no-nanny",
            "--nthreads=1",
            "--host=127.0.0.1",
        ]
        arguments += ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen(arguments, cwd="/")]
        try:
            client.wait_for_workers(1)
            future = pool.submit(count, 8, "slow.py", cluster=client)
            wait_until(lambda: count_logged_parts() >= 10)
            Path("slow.py").unlink()  # the next worker can only have it from the client
            workers[0].kill()
            workers.append(subprocess.Popen(arguments, cwd="/"))
            assert future.result(90) == 92

            outcome = check(
                "4..5", [plugin("time.sleep(60 * (n == 5))"), "bitmask"], timeout=1, cluster=client
            )
            assert [result.status for result in outcome.results] == ["ok", "ok", "timeout", "ok"]
            assert not psutil.Process(workers[1].pid).children()

            monkeypatch.setattr(dask_tasks, "get_build_id", lambda: "0.0.0")
            with pytest.raises(InputError, match=r"not 0\.0\.0"):
                count(8, cluster=client)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


KILLER = """
import os, psutil
from crosscount.solvers.reference.bitmask import Bitmask
class Killer(Bitmask):
    def __init__(self, kills): self.kills = kills
    def count_part(self, instance, part):
        if part == self.parts(instance)[0] and len(os.listdir({directory!r})) < self.kills:
            open(os.path.join({directory!r}, str(os.getpid())), "w")
            psutil.Process().parent().parent().kill()  # the Dask worker, which is the supervisor's parent
        return super().count_part(instance, part)
"""


def test_a_count_survives_more_worker_deaths_than_dask_allows(write, cli, tmp_path):
    (tmp_path / "kills").mkdir()
    write("killer.py", KILLER.format(directory=str(tmp_path / "kills")))
    no_retries = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    command = ["count", 8, "--cluster", "local", "-j", 1, "-s"]
    assert cli(*command, "killer.py:kills=1", env=no_retries).stdout == "92\n"
    assert (
        "every worker that tried part 0 died"
        in cli(*command, "killer.py:kills=99", env=no_retries, exits=1).stderr
    )
