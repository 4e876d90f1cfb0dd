"""Pickle a user's objects for a process that cannot import the user's files."""

import copyreg
import io
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cloudpickle

from .instance import Instance
from .nodes.expression import DeferredChain, Expression

_CACHED_FUNCTION_TYPE = type(cache(len))


def pickle_by_value(
    value: Any, modules: Iterable[str] | None = None, recache: Callable[..., Any] | None = None
) -> bytes:
    """Pickle `value`, including the code of `modules`: by default, of all modules that are not installed.

    cloudpickle sends a `functools.cache` function by its name, which a worker cannot find in a script. It is rebuilt
    by `recache(function, parameters)`, or else by plain `lru_cache`, which needs no crosscount.
    """
    names = set(_find_user_modules() if modules is None else modules)
    registered = cloudpickle.list_registry_pickle_by_value()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, Expression) and not isinstance(obj, DeferredChain):
                # Stored fingerprints hash this layout, and not the compact one of `reduce_to_fields`.
                return copyreg.__newobj__, (type(obj),), obj.get_fingerprint_state()  # pyright: ignore[reportAttributeAccessIssue]
            if isinstance(obj, Instance):  # a fingerprint must not depend on locations
                state = {name: field for name, field in vars(obj).items() if name != "source_map"}
                state["constraints"] = obj.constraints[:]  # nor on whether a ClauseArray has built its nodes
                return copyreg.__newobj__, (type(obj),), state  # pyright: ignore[reportAttributeAccessIssue]
            if not isinstance(obj, _CACHED_FUNCTION_TYPE) or obj.__module__ not in {
                "__main__",
                *names,
                *registered,
            }:
                return super().reducer_override(obj)
            return (
                (recache, (obj.__wrapped__, obj.cache_parameters()))
                if recache
                else (lru_cache, (obj.__wrapped__,))
            )

    with ExitStack() as stack, io.BytesIO() as file:
        for name in names - registered:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Pickler(file).dump(value)
        return file.getvalue()


def _find_user_modules() -> set[str]:
    stdlib_directory = str(Path(io.__file__).parent)
    return {
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("crosscount", "constraint", "cpmpy")
        and isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and not (file.startswith(stdlib_directory) or "-packages" in file)
        and module.__name__ == name
    }
