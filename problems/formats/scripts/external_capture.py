"""Capture a script's model in another installation of Python, and rebuild it with this one's libraries."""

import io
import json
import pickle
import tempfile
from types import CodeType
from typing import Any

import cloudpickle
lazy import constraint
lazy from ortools.sat.python import cp_model_helper

from ...errors import InputError
from ...provenance import Source
from ...subprocess_runner import ProcessRun, stream_process_output
from . import exporter
from .capture import CapturedModel, SolveCall
from .errors import MAX_MESSAGE_LENGTH


def run_exporter(source: Source) -> dict[str, Any]:
    """Run the script of `source` in `source.python`, and return the reply of `exporter.export_script`."""
    assert source.path is not None
    request = {
        "script": str(source.path.expanduser()),
        "n": source.function_size,
        "arguments": source.expand_arguments(),
        "solve": source.solve,
        "records_call_sites": source.records_call_sites,
        "cloudpickle": cloudpickle.__file__,
    }
    with tempfile.TemporaryDirectory(prefix="crosscount-") as temporary_directory:
        run = ProcessRun(
            [source.python, exporter.__file__],
            stdin_text=json.dumps(request),
            extra_environment={"TMPDIR": temporary_directory},
            stderr_mode="capture",
        )
        try:
            output = b"".join(stream_process_output(run))
        except OSError as error:
            raise InputError(f"cannot run --python {source.python}: {error.strerror}") from None
    try:
        reply = dict(pickle.loads(output))
    except Exception:
        last_line = run.stderr.strip().rpartition("\n")[2][:MAX_MESSAGE_LENGTH]
        detail = ": ".join(filter(None, [f"status {run.exit_code}", last_line]))
        raise InputError(
            f"{source.path}: --python {source.python} exited without a model ({detail}). "
            "It must be Python 3.10 or newer"
        ) from None
    if "unsupported" in reply:
        raise InputError(f"{source.path}: {reply['unsupported']}")
    if "error" in reply:
        raise InputError(reply["error"])
    return reply


def load_capture(reply: dict[str, Any]) -> CapturedModel:
    """Rebuild the capture in `reply`, which `run_exporter` returned."""
    declarations, other_models = [], []
    if reply["library"] == "ortools":
        model: Any = cp_model_helper.CpModelProto()
        if not model.parse_text_format(reply["portable"].decode()):
            raise InputError(
                f"the model of ortools {reply['version']} has fields that the reader does not know"
            )
    elif reply["library"] == "cpmpy":
        model, declarations, other_models = _unpickle_model(reply)
    else:
        model = constraint.Problem()
        model._variables, model._constraints, model._str_constraints = _unpickle_model(reply)
    call = SolveCall(**reply["call"]) if reply["call"] else None
    return CapturedModel(model, reply["note"], declarations, other_models, call, reply["call_sites"])


def _unpickle_model(reply: dict[str, Any]) -> Any:
    try:
        return _SourceUnpickler(io.BytesIO(reply["portable"])).load()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"the model of {reply['library']} {reply['version']} needs a module or a class that crosscount's "
            f"own environment lacks: {error}"
        ) from None


class _SourceUnpickler(pickle.Unpickler):
    """Compiles the user's functions from their source files."""

    def persistent_load(self, pid: Any) -> CodeType:
        file, name, line, index, match_count = pid
        matches = exporter.find_code_objects(file, name, line)
        if len(matches) != match_count:
            raise InputError(
                f"cannot identify the function {name} at {file}, line {line}: give it its own line"
            )
        return matches[index]
