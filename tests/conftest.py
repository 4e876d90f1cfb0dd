import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from itertools import product
from pathlib import Path

import pytest
import shared_process_worker
from fork_server import start_fork_server
from forked_command import run_forked

from crosscount.harness.isolation import supervised_process
from crosscount.harness.isolation.gc_thresholds import raise_gc_thresholds
from crosscount.harness.pool import solver_pool
from crosscount.solvers.engine_support.java import JAVA, find_bundled_jar
from crosscount.solvers.registry import get_built_in

ROOT = Path(__file__).parent.parent
COMMAND_TIMEOUT = 240
JAVA_TRAINING_MODEL = """<instance format="XCSP3" type="CSP">
<variables><array id="x" size="[3]">0..2</array></variables>
<constraints><allDifferent>x[]</allDifferent><intension>ne(x[0],1)</intension></constraints></instance>"""


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # the collector would rescan the imports, and a fork would copy their pages


def require_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            report_missing(program)


def report_missing(name):
    (pytest.fail if os.environ.get("CROSSCOUNT_REQUIRE_TOOLS") else pytest.skip)(f"{name} is not installed")


@pytest.fixture
def require_solver():
    return lambda name: get_built_in(name).is_installed or report_missing(name)


def pytest_runtest_setup(item):
    raise_gc_thresholds()  # as in the command and its workers
    for mark in item.iter_markers("needs"):
        require_programs(*mark.args)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def installed_command(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="session")
def class_archive_directory(tmp_path_factory):
    """Create a JVM archive of the classes that each Java engine loads. The JVM ignores one that is missing."""
    directory = tmp_path_factory.mktemp("archives")
    (directory / "model.xml").write_text(JAVA_TRAINING_MODEL)
    for engine in ("ace", "choco"):
        options = ["-XX:TieredStopAtLevel=1", f"-XX:ArchiveClassesAtExit={engine}.jsa"]
        command = [*JAVA, *options, "-jar", find_bundled_jar(engine), "model.xml"]
        subprocess.run(command, cwd=directory, capture_output=True)
    return directory


@pytest.fixture(autouse=True)
def java_wrapper(request, monkeypatch):
    """Put support/bin/java first on PATH for a test that needs Java."""
    if any("java" in mark.args for mark in request.node.iter_markers("needs")):
        monkeypatch.setenv("TEST_CLASS_ARCHIVES", str(request.getfixturevalue("class_archive_directory")))
        monkeypatch.setenv("TEST_JAVA", shutil.which("java"))
        monkeypatch.setenv("PATH", f"{ROOT / 'tests/support/bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="session")
def minizinc_wasm_socket():
    """Start the server that keeps the WebAssembly MiniZinc compiled, and provide the path of its socket."""
    require_programs("node")
    if not (ROOT / ".venv/minizinc-wasm/node_modules/minizinc").is_dir():
        report_missing("the npm package minizinc")
    with tempfile.TemporaryDirectory() as directory:  # a path below tmp_path can be too long for a socket
        socket_path = f"{directory}/socket"
        command = ["node", ROOT / "tests/minizinc_wasm/server.cjs", socket_path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"listening\n"
            yield socket_path
            server.kill()


@pytest.fixture
def current_minizinc(minizinc_wasm_socket, monkeypatch):
    """Put the current MiniZinc release first on PATH. `make test` installs it from npm."""
    monkeypatch.setenv("MINIZINC_WASM_SOCKET", minizinc_wasm_socket)
    monkeypatch.setenv("PATH", f"{ROOT / 'tests/minizinc_wasm'}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(params=["system", "current"])
def minizinc_release(request):
    """Run the test once with the system's MiniZinc and once with the current release."""
    if request.param == "current":
        request.getfixturevalue("current_minizinc")
    else:
        require_programs("minizinc")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def fork_server():
    with start_fork_server() as subprocess_module:
        yield subprocess_module


@pytest.fixture(autouse=True)
def shared_process_workers(request, monkeypatch):
    """Run slow-starting built-ins in the test process and fork other workers, unless marked `process_workers`."""
    create_process_worker = solver_pool.create_worker
    includes_objects = bool(request.node.get_closest_marker("in_process_objects"))

    def create_worker(spec, limits, settings):
        if shared_process_worker.is_supported(spec, limits, settings, includes_objects):
            return shared_process_worker.SharedProcessWorker(spec, limits, settings.on_event)
        return create_process_worker(spec, limits, settings)

    if not request.node.get_closest_marker("process_workers"):
        monkeypatch.setattr(solver_pool, "create_worker", create_worker)
        if sys.platform == "linux":
            monkeypatch.setattr(supervised_process, "subprocess", request.getfixturevalue("fork_server"))


@pytest.fixture
def cli(request):
    """Run `crosscount` and assert its exit code. Return its JSON output, or else the completed process."""

    def run_command(*arguments, stdin="", exits=0, env=None):
        words = list(map(str, arguments))
        # A fork would inherit what was read from the environment, and the memory of the test process.
        if (
            env
            or {"--memory", "--cluster"}.intersection(words)
            or request.node.get_closest_marker("process_workers")
        ):
            process = subprocess.run(
                ["crosscount", *words],
                input=stdin,
                capture_output=True,
                text=True,
                env={**os.environ, **(env or {})},
                timeout=COMMAND_TIMEOUT,
            )
        else:
            process = run_forked(words, stdin, COMMAND_TIMEOUT)
        assert process.returncode == exits, process.stdout + process.stderr
        return json.loads(process.stdout) if "--json" in words and exits != 2 else process

    return run_command


@pytest.fixture
def write(tmp_path):
    def write_text_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return name

    return write_text_file


@pytest.fixture
def plugin(write):
    """Write a plugin whose count(n) runs `lines` and then returns the correct count."""

    def write_source(lines="pass", name="mine.py"):
        head = "import os, signal, subprocess, sys, time\nKNOWN = [1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724]\nSEEN = {}\n"
        return write(name, f"{head}def count(n):\n{textwrap.indent(lines, '    ')}\n    return KNOWN[n]\n")

    return write_source


@pytest.fixture
def wait_until():
    def poll_condition(condition, seconds=COMMAND_TIMEOUT):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"the condition was not met within {seconds} s"
            time.sleep(0.02)

    return poll_condition


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Build the shared library at $LIBRARY, whose answer() returns `value`."""
    require_programs("cc")
    path = tmp_path / "elsewhere" / "libanswer.so"
    path.parent.mkdir()
    monkeypatch.setenv("LIBRARY", str(path))

    def compile_library(value):
        source = f"int answer(void) {{ return {value}; }}"
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", path], input=source, text=True, check=True)

    return compile_library


@pytest.fixture(scope="session")
def enumerate_by_brute_force():
    """Return the sorted solutions of an instance, without the product's own brute force."""

    def enumerate_solutions(instance):
        assignments = filter(instance.allows, product(*instance.domains))
        return sorted({assignment[: instance.counted] for assignment in assignments})

    return enumerate_solutions
