"""Run the `crosscount` program in a fork of the test process, which has its imports and its kernels loaded."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from contextlib import ExitStack

lazy from numba.core.compiler_lock import global_compiler_lock

from crosscount import cli
from crosscount.reports.charts import vega

CHART_COMMANDS = ("bench", "report")


def run_forked(arguments, stdin_text, timeout):
    """Return the CompletedProcess of `crosscount` with `arguments`."""
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(stdin_text.encode())
        stdin.seek(0)
        if arguments and arguments[0] in CHART_COMMANDS:
            vega.start_renderer()
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore", category=DeprecationWarning))
            if "numba" in sys.modules:  # a cancelled solver's thread may still be compiling
                stack.enter_context(global_compiler_lock)
            pid = os.fork()
        if pid == 0:
            _run_child(arguments, (stdin, stdout, stderr), timeout)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return subprocess.CompletedProcess(arguments, exit_code, _read_text(stdout), _read_text(stderr))


def _run_child(arguments, files, timeout):
    try:
        gc.freeze()  # a collection would copy every page of the parent
        _adopt_chart_renderer()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(timeout)
        for descriptor, file in enumerate(files):
            os.dup2(file.fileno(), descriptor)
        sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w")
        sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace")
        sys.argv = ["crosscount", *arguments]
        cli.run()
    except SystemExit as exit_request:  # from argparse
        sys.stdout.flush()
        os._exit(exit_request.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _adopt_chart_renderer():
    """Use the renderer of the test process, which is waiting for this fork. A new one takes a second to start."""
    if renderer := vega._children.get(os.getppid()):
        renderer.poll = lambda: None  # only its parent can poll it
        vega._children[os.getpid()] = renderer


def _read_text(file):
    file.seek(0)
    return file.read().decode().replace("\r\n", "\n")
