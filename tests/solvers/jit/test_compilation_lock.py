import subprocess
import sys

import pytest

from crosscount.solvers.jit import compilation_lock
from crosscount.solvers.jit.compilation_lock import hold_compilation_lock

HOLDER_SCRIPT = (
    "import fcntl; file = open('kernel.lock', 'ab'); fcntl.lockf(file, fcntl.LOCK_EX); input('locked')"
)


@pytest.mark.integration
def test_a_suspended_holder_blocks_only_until_the_timeout(monkeypatch, tmp_path):
    monkeypatch.setattr(compilation_lock, "LOCK_TIMEOUT", 0.1)
    command = [sys.executable, "-S", "-c", HOLDER_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.read(6) == b"locked"
        with hold_compilation_lock(tmp_path / "kernel.lock"):
            assert holder.poll() is None
        holder.kill()


def test_a_lock_file_that_cannot_be_created_is_ignored(tmp_path):
    with (
        pytest.raises(OSError, match="of the compiler"),
        hold_compilation_lock(tmp_path / "missing/kernel.lock"),
    ):
        raise OSError("an error of the compiler")
