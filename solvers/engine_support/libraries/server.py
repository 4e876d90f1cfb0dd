"""Serve one library's searches: `server.py TOOL OPTIONS`.

The interpreter may not have crosscount, so this script imports `engine_support` from its path.
The library is imported once. Each request is searched in a forked process, which any further message kills.
Each reply is a line of JSON: a solution's values, or an object with `ready`, `configuration`, `bound`, `count`,
`limit`, `unsupported`, `error` or `exit_code`.
A request with `main_file` runs that script instead, and the replies before `exit_code` are the lines that it prints.
"""

from __future__ import annotations

import importlib.util
import json
import os
import pkgutil
import runpy
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TextIO

MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
ENGINE_CLASSES = {
    "ortools": "ortools_engine:OrTools",
    "cpmpy": "cpmpy_engine:CPMpy",
    "python-constraint": "python_constraint_engine:PythonConstraint",
}


def serve_requests(tool: str, options: dict[str, Any]) -> None:
    requests, replies = Connection(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # for whatever the engine or the script prints
    _import_file("_engine_support", str(Path(__file__).parents[1] / "__init__.py"))
    interface = importlib.import_module("_engine_support.libraries.engine")
    engine_class = pkgutil.resolve_name(f"_engine_support.libraries.{ENGINE_CLASSES[tool]}")
    try:
        engine = engine_class(**options)
    except interface.InvalidOption as error:
        return _send_reply(replies, {"bad_option": str(error)})
    except ModuleNotFoundError as error:
        return _send_reply(replies, {"missing": error.name})
    traits = {"is_seeded": engine.is_seeded, "global_constraints": engine.global_constraints}
    _send_reply(replies, {"ready": engine.description, **traits})
    while True:
        if (request := requests.recv()) is None:  # a cancellation that arrived after its search ended
            continue
        with tempfile.TemporaryDirectory(prefix="crosscount-") as temporary_directory:
            if "main_file" in request:
                handler = partial(_run_script, request, replies)
            else:
                handler = partial(_handle_request, interface, engine, request, replies)
            final_reply = _run_in_child(handler, requests, temporary_directory)
        replies.write("\n")  # the child may have exited in the middle of a line
        _send_reply(replies, final_reply)


def _run_in_child(
    handler: Callable[[], None], requests: Connection, temporary_directory: str
) -> dict[str, Any]:
    """Run `handler` in a fork, which a message on `requests` kills. Return its exit code and resource usage."""
    exit_reader, exit_writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            tempfile.tempdir = temporary_directory
            handler()
            os._exit(0)
        finally:
            os._exit(1)
    os.close(exit_writer)
    if exit_reader not in wait([exit_reader, requests]):
        os.kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    os.close(exit_reader)
    return {
        "exit_code": os.waitstatus_to_exitcode(status),
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_memory": usage.ru_maxrss * MAXRSS_UNIT_BYTES,
    }


def _run_script(request: dict[str, Any], replies: TextIO) -> None:
    """Run `request["main_file"]` in its directory as the interpreter would, until SIGALRM at `request["timeout"]`."""
    signal.setitimer(signal.ITIMER_REAL, request["timeout"])
    os.chdir(Path(request["main_file"]).parent)
    os.dup2(os.open(request["stderr_file"], os.O_WRONLY), 2)
    sys.stdout, sys.path[0] = replies, str(Path.cwd())
    try:
        runpy.run_path(request["main_file"], run_name="__main__")
    except Exception:
        traceback.print_exc()
        raise


def _handle_request(interface: Any, engine: Any, request: dict[str, Any], replies: TextIO) -> None:
    solution_count = 0

    def on_solution(get_values: Callable[[], Sequence[int]]) -> None:
        nonlocal solution_count
        solution_count += 1
        if request["streams"]:
            replies.write(f"{get_values()}\n")

    def run_search(model: Any, call: dict[str, Any] | None) -> None:
        search = interface.Search(
            request["question"],
            request["variables"],
            call,
            request["streams"],
            on_solution,
            lambda text: _send_reply(replies, {"configuration": text}),
            seed=request["seed"],
            on_bound=lambda bound: _send_reply(replies, {"bound": bound}),
            projected_count=request.get("projected_count"),
        )
        engine.run_search(model, search)

    try:
        _run_with_model(engine, request, run_search)
        _send_reply(replies, {"count": solution_count})
    except interface.EngineLimit as error:
        _send_reply(replies, {"limit": error.args})
    except MemoryError:
        _send_reply(replies, {"limit": [f"{engine.description} raised MemoryError", True]})
    except engine.unsupported_errors as error:
        _send_reply(replies, {"unsupported": str(error)})
    except (Exception, SystemExit) as error:
        _send_reply(replies, {"error": str(error) if type(error) is RuntimeError else repr(error)})


def _run_with_model(engine: Any, request: dict[str, Any], run_search: Callable[[Any, Any], None]) -> None:
    """Call `run_search` with the model and the script's call.

    A different release reruns the script: the pickle may be incompatible, and model building is under test too.
    """
    if "generated_script" in request:
        return run_search(engine.build_model(request["generated_script"]), None)
    is_same_release = request["version"] == engine.version and request["python"] == sys.version_info[:2]
    if request["original"] and (is_same_release or (engine.is_portable and request["script"] is None)):
        if importlib.util.find_spec("cloudpickle") is None:
            _import_file("cloudpickle", request["cloudpickle"])
        return run_search(engine.load_model(request["original"]), request["call"])
    if request["script"] is None:
        raise RuntimeError(
            f"the model object cannot be copied to {engine.description}: give its script instead"
        )

    def solve_captured_model(capture: Any) -> None:
        run_search(engine.get_captured_model(capture), capture.call and vars(capture.call))

    path = Path(request["script"])
    capture_model = _import_file("_capture", request["capture"]).capture_model
    write_isolation = _import_file("_write_isolation", request["write_isolation"])
    write_isolation.declare_process_disposable()
    with write_isolation.isolate_writes():
        capture_model(
            path,
            path.read_bytes(),
            request["n"],
            solve_captured_model,
            request["arguments"],
            request["solve"],
        )


def _import_file(name: str, file: str) -> Any:
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _send_reply(replies: TextIO, message: dict[str, Any]) -> None:
    replies.write(f"{json.dumps(message)}\n")


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        serve_requests(sys.argv[1], json.loads(sys.argv[2]))
