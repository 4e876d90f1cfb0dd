"""Pickle a user's object or function for another process. Stored fingerprints depend on this module's path."""

import re
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
lazy import inspect

from . import sources
lazy from ..problems.serialization import pickle_by_value


def serialize_object(value: Any) -> bytes:
    module = inspect.getmodule(value)
    by_value_modules = [] if module is None or _is_importable(module.__name__) else [module.__name__]
    return pickle_by_value(value, by_value_modules, _cached)


def find_source_file(value: Any) -> Path | None:
    file = getattr(inspect.getmodule(value), "__file__", None)
    return Path(file).resolve() if file and Path(file).is_file() else None


def compute_fingerprint(pickle_data: bytes, source_file: Path | None) -> str:
    # cloudpickle tags each class with a random id.
    stable_data = re.sub(rb"\x8c\x20[0-9a-f]{32}", b"", pickle_data)
    return sources.hash_files(sources.collect_local_imports(source_file) if source_file else [], stable_data)


# Do not rename: stored fingerprints hash pickles that contain this name.
def _cached(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


def _is_importable(module_name: str) -> bool:
    """Return False for a module that was loaded from its path, as pytest may do."""
    return any(finder.find_spec(module_name.partition(".")[0], None) for finder in sys.meta_path)
