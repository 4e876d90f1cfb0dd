"""The root of a worker's process tree: `supervisor RPC_FD CONTROL_FD TEMPORARY_DIRECTORY SERVICE`.

It forks the service process and adopts its orphans. It kills them all when the service exits or when the control
socket becomes readable. A byte on that socket is an orderly stop. End of file means that the harness has died, so
the supervisor also removes the temporary directory.
"""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress
lazy import shutil

lazy import psutil

from .gc_thresholds import raise_gc_thresholds
lazy from ...problems.subprocess_runner import kill_group_on_eof
lazy from .rpc_server import serve_requests

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def main() -> None:
    rpc_socket, control_socket = int(sys.argv[1]), int(sys.argv[2])
    temporary_directory, service_name = sys.argv[3:5]
    _call_prctl(PR_SET_CHILD_SUBREAPER, 1)
    parent_death_reader, parent_death_writer = os.pipe()
    service_pid = os.fork()
    if service_pid == 0:
        os.close(control_socket)
        os.close(parent_death_writer)
        os.setpgid(0, 0)
        _call_prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        raise_gc_thresholds()
        kill_group_on_eof(
            os.getpid(), parent_death_reader
        )  # also covers the children, if the supervisor is killed
        # The signal could arrive before the supervisor's files close, and close the pipe's reader first.
        _call_prctl(PR_SET_PDEATHSIG, 0)
        serve_requests(rpc_socket, temporary_directory, service_name)
        os._exit(0)
    os.close(rpc_socket)
    os.close(parent_death_reader)
    harness_died = threading.Event()

    def kill_service(*_: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(service_pid, signal.SIGKILL)

    def watch_control_socket() -> None:
        try:
            if not os.read(control_socket, 1):
                harness_died.set()
        except OSError:
            harness_died.set()
        kill_service()

    for signal_number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(signal_number, kill_service)
    threading.Thread(target=watch_control_socket, daemon=True).start()
    exited_pid, wait_status = os.wait()
    while exited_pid != service_pid:
        exited_pid, wait_status = os.wait()
    _kill_descendants(service_pid)
    try:
        os.write(control_socket, str(os.waitstatus_to_exitcode(wait_status)).encode())
    except OSError:
        harness_died.set()
    if harness_died.is_set():
        shutil.rmtree(temporary_directory, ignore_errors=True)
    os._exit(0)


def _call_prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _kill_descendants(process_group: int) -> None:
    """Kill until this process has no child. Orphans are reparented to it, so the whole tree is then gone."""
    with suppress(OSError):
        os.killpg(process_group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
                os.wait()


if __name__ == "__main__":
    main()
