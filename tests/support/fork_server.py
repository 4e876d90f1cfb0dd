"""Start supervised processes as forks of a server that has their imports loaded, which saves a new interpreter each."""

import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from crosscount.harness.isolation import supervisor

PRELOADED_MODULES = (
    "crosscount.harness.cases.isolated_reader",
    "crosscount.harness.workers.solver_service",
    "crosscount.problems.formats.dimacs",
    "crosscount.problems.formats.minizinc",
    "crosscount.problems.formats.scripts",
    "crosscount.solvers.adapters.cpsat.solver",
    "crosscount.solvers.adapters.python_constraint.solver",
    "crosscount.solvers.loaded_code",
    "crosscount.solvers.programs.spec",
    "cpmpy",
    "shutil",
)
# These are read when the interpreter or a preloaded library starts.
STARTUP_VARIABLE_PREFIXES = ("PYTHON", "LD_", "NUMBA_", "OMP_")
SERVER_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
MAX_MESSAGE_BYTES = 1 << 17


@contextmanager
def start_fork_server():
    """Provide a replacement for the `subprocess` module of `supervised_process`."""
    client, server_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
    environment = SERVER_VARIABLES | dict(os.environ)

    def create_process(command, *, pass_fds, env, **options):
        if _select_startup_variables(env) != _select_startup_variables(environment):
            return subprocess.Popen(command, pass_fds=pass_fds, env=env, **options)
        return ForkedSupervisor(client, command[-2:], pass_fds, env)

    with subprocess.Popen(
        [sys.executable, "-P", "-u", __file__], stdin=server_socket, env=environment
    ) as server:
        server_socket.close()
        try:
            yield SimpleNamespace(**vars(subprocess) | {"Popen": create_process})
        finally:
            server.kill()
            client.close()


class ForkedSupervisor:
    """The members of `subprocess.Popen` that `SupervisedProcess` uses."""

    def __init__(self, client, arguments, descriptors, environment):
        self.returncode = None
        output_reader, output_writer = os.pipe()
        self.stdout = os.fdopen(output_reader, "rb")
        self._lifetime_socket, remote_socket = socket.socketpair()
        with remote_socket:
            request = pickle.dumps((arguments, Path.cwd(), environment))
            socket.send_fds(client, [request], [remote_socket.fileno(), output_writer, *descriptors])
        os.close(output_writer)
        self.pid = int(self._lifetime_socket.recv(16))

    def wait(self):
        """Wait until the supervisor exits, which closes the other end of the socket."""
        if self._lifetime_socket.fileno() >= 0:
            with self._lifetime_socket:
                self._lifetime_socket.recv(1)
            self.returncode = 0  # the kernel reaps it, so its status is unknown


def _select_startup_variables(environment):
    return {name: value for name, value in environment.items() if name.startswith(STARTUP_VARIABLE_PREFIXES)}


def _serve_requests():
    for name in PRELOADED_MODULES:
        with suppress(ModuleNotFoundError if name == "cpmpy" else ()):
            importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the supervisors
    server_socket = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    while True:
        request, descriptors, _, _ = socket.recv_fds(server_socket, MAX_MESSAGE_BYTES, 4)
        if not request:
            return
        if os.fork() == 0:
            server_socket.close()
            _run_supervisor(*pickle.loads(request), *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _run_supervisor(arguments, working_directory, environment, lifetime_socket, output_pipe, *descriptors):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    os.dup2(output_pipe, 1)
    os.dup2(output_pipe, 2)
    os.write(lifetime_socket, str(os.getpid()).encode())
    os.set_inheritable(lifetime_socket, False)
    os.close(output_pipe)
    sys.argv[1:] = [*map(str, descriptors), *arguments]
    supervisor.main()


if __name__ == "__main__":
    _serve_requests()
