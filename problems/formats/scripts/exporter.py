"""Capture a script's model in the interpreter of `--python`, and serialize it for the reader.

The request is a JSON object on stdin. The reply, on stdout, is a pickled dict of built-in types.
This file imports nothing of crosscount, so the request has the paths of the modules that it needs.
"""

from __future__ import annotations

import importlib.util
import io
import json
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import redirect_stderr, suppress
from functools import cache, lru_cache
from importlib import import_module, metadata
from pathlib import Path
from types import CodeType
from typing import Any

PACKAGE_BY_MODULE = {"ortools": "ortools", "cpmpy": "cpmpy", "constraint": "python-constraint2"}
_CACHED_FUNCTION_TYPE = type(cache(len))


def export_script(request: dict[str, Any]) -> dict[str, Any]:
    """Run the script of `request`. Return its serialized model, or a dict with `unsupported` or `error`."""
    capture = _import_file("_capture", str(Path(__file__).parent / "capture" / "__init__.py"))
    constraint_recorder, errors, write_isolation = (
        _import_file(f"_{name}", str(Path(__file__).with_name(f"{name}.py")))
        for name in ("constraint_recorder", "errors", "write_isolation")
    )
    call_sites = _import_file("_call_sites", str(Path(__file__).parents[2] / "call_sites.py"))
    if importlib.util.find_spec("cloudpickle") is None:
        _import_file("cloudpickle", request["cloudpickle"])
    path, arguments = Path(request["script"]), request["arguments"]
    stderr = errors.RecordingStream(sys.stderr)
    recorder = None
    if request["records_call_sites"]:
        recorder = constraint_recorder.ConstraintRecorder(call_sites.CallSiteFinder(str(path)))

    def export_capture(captured: Any) -> dict[str, Any]:
        library = _find_library(captured.model)
        if library is None:
            raise capture.UnsupportedScript(
                f"model() returns a {type(captured.model).__name__}, not a CpModel, a CPMpy Model or a Problem"
            )
        return {
            **_serialize_capture(captured, library),
            "library": library,
            "python": tuple(sys.version_info[:2]),
            "note": captured.note,
            "call": captured.call and vars(captured.call),
            "call_sites": captured.call_sites,
        }

    write_isolation.declare_process_disposable()
    try:
        with write_isolation.isolate_writes(), redirect_stderr(stderr):
            return capture.capture_model(
                path, path.read_bytes(), request["n"], export_capture, arguments, request["solve"], recorder
            )
    except capture.UnsupportedScript as error:
        return {"unsupported": str(error)}
    except (Exception, SystemExit) as error:
        install_commands = {
            module: f"{sys.executable} -m pip install {package}"
            for module, package in PACKAGE_BY_MODULE.items()
        }
        return {"error": errors.describe_error(error, path, arguments, stderr.tail, install_commands)}


def _find_library(model: Any) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((package for package in packages if package in PACKAGE_BY_MODULE), None)


def _serialize_capture(captured: Any, library: str) -> dict[str, Any]:
    """Return the `version` of `library`, the `original` for `native`, and the `portable` form for the reader."""
    model = captured.model
    if library == "ortools":
        text = str(model.proto if hasattr(model, "proto") else model.Proto()).encode()
        return {"version": import_module("ortools").__version__, "original": text, "portable": text}
    other_models = [other for other in captured.other_models if _find_library(other) == library]
    if library == "cpmpy":
        objective = model.objective_
        roots = [model.constraints, objective.vars if type(objective).__name__ == "FloatSum" else objective]
        variables = import_module("cpmpy.transformations.get_variables").get_variables(roots)
        for _, array in captured.declarations:
            variables.extend(getattr(array, "flat", [array]))
        return {
            "version": import_module("cpmpy").__version__,
            "original": _pickle_value((model, variables), is_portable=False),
            "portable": _pickle_value((model, captured.declarations, other_models), is_portable=True),
        }
    is_version_2 = hasattr(import_module("constraint"), "OptimizedBacktrackingSolver")
    return {
        "version": metadata.version("python-constraint2" if is_version_2 else "python-constraint"),
        "original": _pickle_value(model, is_portable=False),
        "portable": _pickle_value(
            (model._variables, model._constraints, getattr(model, "_str_constraints", [])), is_portable=True
        ),
    }


def _pickle_value(value: Any, is_portable: bool) -> bytes:
    """Pickle `value` with the user's code. Bytecode is specific to a Python, so `is_portable` sends the source."""
    cloudpickle: Any = import_module("cloudpickle")
    standard_library = sysconfig.get_path("stdlib")
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_user_module = isinstance(file, str) and not (
            file.startswith(standard_library) or "-packages" in file
        )
        if is_user_module and name.partition(".")[0] not in (*PACKAGE_BY_MODULE, "cloudpickle"):
            with suppress(ValueError):  # it is in sys.modules under an alias
                cloudpickle.register_pickle_by_value(module)

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, _CACHED_FUNCTION_TYPE):
                return lru_cache, (obj.__wrapped__,)
            return super().reducer_override(obj)

        def persistent_id(self, obj: Any) -> Any:
            return _locate_code(obj) if is_portable and isinstance(obj, CodeType) else None

    with io.BytesIO() as file:
        Pickler(file).dump(value)
        return file.getvalue()


def _locate_code(code: CodeType) -> tuple[str, str, int, int, int]:
    """Return the file, the name and the line of `code`, its index among the matches, and the match count."""
    location = code.co_filename, code.co_name, code.co_firstlineno
    matches = find_code_objects(*location) if Path(code.co_filename).is_file() else []
    if code not in matches:
        raise pickle.PicklingError(
            f"the function {code.co_name} has no source file, so --python cannot copy it to the reader"
        )
    return (*location, matches.index(code), len(matches))


def find_code_objects(file: str, name: str, line: int) -> list[CodeType]:
    """Return the code of each function `name` that starts at `line` of `file`, compiled by this interpreter."""
    return [code for code in _compile_file(file) if (code.co_name, code.co_firstlineno) == (name, line)]


@cache
def _compile_file(file: str) -> list[CodeType]:
    return list(_iterate_code(compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)))


def _iterate_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_code(constant)


def _import_file(name: str, file: str) -> Any:
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if __name__ == "__main__":
    if Path(sys.path[0]) == Path(__file__).resolve().parent:  # its files must not shadow an installed module
        del sys.path[0]
    with os.fdopen(os.dup(1), "wb") as reply_file:
        os.dup2(2, 1)  # for whatever the script prints
        pickle.dump(export_script(json.load(sys.stdin)), reply_file)
    os._exit(0)  # the script's threads may still be running
