"""Identify the format of a JSON file by its top-level structure, without building its values."""

from codecs import BOM_UTF8
from typing import Any

import msgspec

from ..errors import FilePath, InputError
from ..file_io import read_bytes

_CPSAT_FIELDS = {
    *("name", "variables", "constraints", "objective", "assumptions", "symmetry"),
    *("floating_point_objective", "search_strategy", "solution_hint"),
    *("floatingPointObjective", "searchStrategy", "solutionHint"),
}


class _CpSatVariable(msgspec.Struct, forbid_unknown_fields=True):
    domain: msgspec.Raw
    name: str = ""


def detect_json_format(path: FilePath) -> str | None:
    """Return the module that reads `path`, or None for other JSON, such as a saved instance or MiniZinc data.

    Raise InputError if `path` cannot be read or is not JSON.
    """
    content = read_bytes(path).removeprefix(BOM_UTF8)
    try:
        fields = _try_decode(content, dict[str, msgspec.Raw])
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not fields or "variables" not in fields:
        return None
    # `solve` and `output` are keywords of MiniZinc, so no data file has such a parameter.
    if fields.keys() & {"solve", "output"} and "constraints" in fields:
        return "flatzinc" if memoryview(fields["variables"])[:1] == b"{" else None
    if fields.keys() <= _CPSAT_FIELDS and _try_decode(fields["variables"], list[_CpSatVariable]):
        return "cpsat_proto"
    return None


def _try_decode(content: bytes | msgspec.Raw, expected_type: Any) -> Any:
    """Return None if `content` is not of `expected_type`."""
    try:
        return msgspec.json.decode(content, type=expected_type)
    except msgspec.ValidationError:
        return None
