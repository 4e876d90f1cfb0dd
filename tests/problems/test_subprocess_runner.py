import signal
import subprocess
import sys

import psutil
import pytest

from crosscount.problems.subprocess_runner import ProcessRun, read_process_output, stream_process_lines

pytestmark = pytest.mark.integration


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("measure_usage", [False, True])
def test_run_records_stderr_and_exit_code(measure_usage):
    run = ProcessRun(
        ["sh", "-c", 'cat; echo "$MESSAGE" >&2; exit 3'],
        stdin_text="a\n\nb",
        extra_environment={"MESSAGE": "warning"},
        stderr_mode="capture",
        measure_usage=measure_usage,
    )
    assert list(stream_process_lines(run)) == [b"a", b"", b"b"]
    assert (run.exit_code, run.stderr, run.peak_memory > 0) == (3, "warning\n", measure_usage)


def test_stderr_can_be_merged():
    assert (
        read_process_output(ProcessRun(["sh", "-c", "echo a; echo b >&2"], stderr_mode="merge")) == "a\nb\n"
    )


def test_line_length_is_limited():
    with pytest.raises(ValueError, match="exceeds 1,000 bytes"):
        list(stream_process_lines(ProcessRun(["cat", "/dev/zero"]), max_line_bytes=1000))


def test_closing_kills_a_descendant_in_another_process_group(wait_until):
    script = (
        "import subprocess; p = subprocess.Popen(['sleep', '60'], process_group=0); print(p.pid); p.wait()"
    )
    lines = stream_process_lines(ProcessRun([sys.executable, "-u", "-c", script]))
    pid = int(next(lines))
    lines.close()
    wait_until(lambda: has_exited(pid))
    assert has_exited(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="needs F_SETSIG")
def test_process_dies_with_its_parent(wait_until):
    script = """
import os
from crosscount.problems.subprocess_runner import ProcessRun, stream_process_lines
lines = stream_process_lines(ProcessRun(["sh", "-c", "echo $$; exec sleep 60"], stderr_mode="merge"))
print(int(next(lines)), flush=True)
os.kill(os.getpid(), 9)
"""
    parent = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True)
    assert parent.returncode == -signal.SIGKILL
    wait_until(lambda: has_exited(int(parent.stdout)))
    assert has_exited(int(parent.stdout))
