import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from crosscount.harness import check
from crosscount.harness.workers import process_worker
from crosscount.solvers import Solver

pytestmark = [pytest.mark.integration, pytest.mark.process_workers]

ALLOCATE_300_MB = "b = bytearray(b'x') * (300 << 20)"


@pytest.mark.parametrize(
    ("action", "statuses", "detail"),
    [
        ("time.sleep(60)", "ok timeout skipped", "more than 1 s"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "ok crashed ok", "signal 11"),
        ("os._exit(0)", "ok crashed ok", "status 0"),
        ("sys.exit(3)", "ok crashed ok", "SystemExit"),
        ("1 / 0", "ok crashed ok", 'mine.py", line 5'),
        ("return 10.0", "ok crashed ok", "not an integer"),
        ("return True", "ok crashed ok", "not an integer"),
        ("print('x' * 10**6); os.write(2, b'7')", "ok ok ok", ""),
        (ALLOCATE_300_MB, "ok out-of-memory skipped", "100 MB"),
        (
            f'subprocess.run([sys.executable, "-c", "{ALLOCATE_300_MB}; import time; time.sleep(9)"])',
            "ok out-of-memory skipped",
            "",
        ),
    ],
)
def test_each_failure_gets_its_status_and_other_runs_continue(plugin, action, statuses, detail):
    timeout = 1 if "timeout" in statuses else 30
    outcome = check("4..6", [plugin(f"if n == 5: {action}"), "bitmask"], timeout=timeout, memory="100M")
    assert [result.status for result in outcome.results[::2]] == statuses.split()
    assert [result.status for result in outcome.results[1::2]] == ["ok"] * 3
    assert detail in outcome.results[2].detail


def test_startup_is_untimed_and_has_a_separate_timeout(write):
    write("slow.py", "import time\ntime.sleep(1.5)\ndef count(n): return 2")
    assert check(4, "slow.py", timeout=1).verdict == "agree"
    assert "while starting" in check(4, "slow.py", startup_timeout=0.5).results[0].detail


@pytest.mark.parametrize("stop_method", ["kill", "interrupt"])
def test_no_process_outlives_the_command(plugin, wait_until, stop_method):
    plugin(
        "child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
        "open('p', 'w').write(str(child.pid)); os.rename('p', 'started'); time.sleep(600)"
    )
    command = subprocess.Popen(["crosscount", "check", "-s", "mine.py"])
    wait_until(Path("started").exists)
    descendants = psutil.Process(command.pid).children(recursive=True)
    assert int(Path("started").read_text()) in [process.pid for process in descendants]
    command.send_signal(9 if stop_method == "kill" else 2)
    assert command.wait() == (-9 if stop_method == "kill" else 130)
    wait_until(
        lambda: (
            not any(
                process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in descendants
            )
        ),
        10,
    )


def test_objects_and_functions_from_a_script_without_a_main_guard(write):
    write(
        "script.py",
        """
        from crosscount.harness import bench, check, count
        from crosscount.solvers import Solver
        class Mine(Solver):
            def count(self, instance): return 2
        print(check(4, [Mine(), lambda n: 2, lambda n: 3]).verdict, count(4, Mine()), bench(4, Mine).verdict)
        """,
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "disagree 2 agree\n"


def test_a_plugin_imports_its_siblings_and_shadows_no_module(write):
    write("plug/helper.py", "ANSWER = 2")
    write("plug/mine.py", "import helper\ndef count(n, extra=0): return helper.ANSWER + extra")
    for name in ("random.py", "plug/json.py", "solvers/__init__.py"):
        write(name, "raise SystemExit('the wrong module')")
    assert [
        result.count for result in check(4, ["plug/mine.py", "plug/mine.py:extra=1"], jobs=2).results
    ] == [2, 3]


class Fixed(Solver):
    def __init__(self, name, answer, family="undeclared"):
        self.name, self.answer, self.family = name, answer, family

    def supports(self, instance):
        return len(instance.domains[0]) == 8

    def count(self, instance):
        return self.answer


def test_one_family_cannot_confirm_itself(root):
    outcome = check(solvers=[Fixed("a", 2), Fixed("b", 2)], board=root / "examples/nauck-1850.txt")
    assert [(result.solver, result.status) for result in outcome.results] == [
        ("a", "ok"),
        ("b", "ok"),
        ("backtracking", "ok"),
    ]


def test_a_majority_proves_nothing(root):
    solvers = [Fixed("a", 3, "a"), Fixed("b", 3, "b"), Fixed("c", 2, "c")]
    outcome = check(solvers=solvers, board=root / "examples/nauck-1850.txt")
    assert {result.status for result in outcome.results} == {"disputed"}


def test_a_single_count_is_unconfirmed():
    outcome = check(30, lambda n: 7, timeout=0.5)
    assert (outcome.verdict, outcome.results[0].status, outcome.results[0].seconds) == (
        "inconclusive",
        "unconfirmed",
        None,
    )


@pytest.mark.parametrize("solver", [["--program", "sh main.sh"], ["-s", "mine.py"]])
def test_no_process_outlives_a_killed_supervisor(write, plugin, wait_until, solver):
    write("main.sh", "sleep 600 & touch started; wait")
    plugin("subprocess.run(['sh', 'main.sh'])")
    command = subprocess.Popen(["crosscount", "check", *solver])
    wait_until(Path("started").exists)
    descendants = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(signal.SIGSTOP)
    descendants[0].kill()
    command.kill()
    command.wait()
    wait_until(
        lambda: (
            not any(
                process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in descendants
            )
        ),
        10,
    )


def test_a_kill_by_the_kernel_is_out_of_memory(plugin, monkeypatch):
    monkeypatch.setattr(process_worker, "count_oom_kills", lambda: int(Path("killed").exists()))
    plugin("if n == 5: open('killed', 'w')\nos.kill(os.getpid(), 9)")
    assert [result.status for result in check("4..5", "mine.py").results] == ["crashed", "out-of-memory"]
