"""Read an instance from the model that a Python script builds."""

import pickle
import sys
from contextlib import redirect_stderr
from functools import partial
from typing import Any

from ...call_sites import CallSiteFinder
from ...errors import InputError, format_truncated
from ...file_io import read_bytes
from ...instance import Instance
from ...locations import load_call_sites
from ...provenance import Source
from .. import is_model_object, read_object
from .capture import CapturedModel, UnsupportedScript, capture_model
from .constraint_recorder import ConstraintRecorder
from .errors import RecordingStream, describe_error
from .write_isolation import isolate_writes
lazy from .. import cpmpy_model
lazy from .external_capture import load_capture, run_exporter

INSTALL_COMMANDS = {
    "cpmpy": "pip install cpmpy (the extra `cpmpy`)",
    "ortools": "pip install ortools",
    "constraint": "pip install python-constraint2",
}


def read(source: Source) -> Instance:
    """Run the script of `source`, in `source.python` or else in this process, and return its model."""
    assert source.path is not None
    path, arguments = source.path.expanduser(), source.expand_arguments()
    code, stderr = read_bytes(path), RecordingStream(sys.stderr)
    reply = run_exporter(source) if source.python else None
    try:
        with isolate_writes(), redirect_stderr(stderr):  # pyright: ignore[reportArgumentType]
            if reply is not None:
                return _build_exported_instance(source, reply)
            on_capture = partial(_build_instance, source)
            recorder = ConstraintRecorder(CallSiteFinder(str(path))) if source.records_call_sites else None
            return capture_model(
                path, code, source.function_size, on_capture, arguments, source.solve, recorder
            )
    except (InputError, UnsupportedScript) as error:
        raise InputError(f"{source.path}: {error}") from None
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(describe_error(error, path, arguments, stderr.tail, INSTALL_COMMANDS)) from None


def _build_exported_instance(source: Source, reply: dict[str, Any]) -> Instance:
    """Build the instance of the exporter's `reply`. `native` gets the model as that installation serialized it."""
    instance = _build_instance(source, load_capture(reply))
    assert instance.origin is not None
    payload = pickle.loads(instance.origin.payload) | {
        key: reply[key] for key in ("original", "version", "python")
    }
    return instance.replace_unvalidated(origin=instance.origin._replace(payload=pickle.dumps(payload)))


def _build_instance(source: Source, capture: CapturedModel) -> Instance:
    model = capture.model
    if not is_model_object(model):
        raise InputError(
            f"model() returns {format_truncated(model)}, not a CpModel, a CPMpy Model or a Problem"
        )
    if capture.declarations and _is_cpmpy_model(model):
        other_models = list(filter(_is_cpmpy_model, capture.other_models))
        instance = cpmpy_model.read_object(model, source, capture.declarations, other_models)
    else:
        instance = read_object(model, source)
    assert instance.origin is not None
    origin = instance.origin._replace(note=capture.note)
    if (call := capture.call) is not None:
        origin = origin._replace(question=call.question, backend=call.backend, call=pickle.dumps(vars(call)))
    instance = instance.refine_locations(partial(load_call_sites, pickle.dumps(capture.call_sites)))
    return instance.replace_unvalidated(origin=origin)


def _is_cpmpy_model(model: object) -> bool:
    return hasattr(model, "objective_")
