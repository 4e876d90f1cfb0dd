"""Start one program, and report its time and memory: `subprocess_launcher.py REPORT_FD COMMAND...`.

A child's ru_maxrss starts at its parent's size, so the parent has to be this small process: it runs without
`site` and imports only what is built in.
"""

import _signal  # pyright: ignore[reportMissingImports]
import posix
import sys
import time

CANNOT_START_EXIT_CODE = 127

if __name__ == "__main__":
    report_fd, command = int(sys.argv[1]), sys.argv[2:]
    posix.set_inheritable(report_fd, False)
    start = time.perf_counter()
    child_pid = posix.fork()
    if child_pid == 0:
        _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)  # Python ignores it, and that would be inherited
        try:
            posix.execv(command[0], command)
        except OSError as error:
            posix.write(2, f"cannot start {command[0]}: {error.strerror}\n".encode())
        posix._exit(CANNOT_START_EXIT_CODE)
    _, status, usage = posix.wait4(child_pid, 0)
    seconds = time.perf_counter() - start
    peak_memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    exit_code = posix.waitstatus_to_exitcode(status)
    posix.write(report_fd, f"{exit_code} {seconds} {usage.ru_utime + usage.ru_stime} {peak_memory}".encode())
