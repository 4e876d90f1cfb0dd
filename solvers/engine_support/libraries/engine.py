"""The interface of a library's engine, which answers a `Search` on the original model.

An engine repeats the script's own call if that call answers the question, and otherwise uses the library's defaults.
The user's options override both.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Variables = Sequence[tuple[Any, Any]]
MODEL_CHANGED_MESSAGE = "the script built a different model when it was run again"


class InvalidOption(Exception):
    """The library rejects an option, which the message names."""


class EngineLimit(Exception):
    """Carries the arguments of `LimitReached` to the client."""


class Search(NamedTuple):
    question: str
    """For "count", every solution is reported; for "exists", one; for "optimum", improving ones."""
    variables: Variables
    """Each variable's handle, with the intervals of its restricted domain, or None if it is unrestricted."""
    call: dict[str, Any] | None
    """The fields of the script's `SolveCall`."""
    streams: bool
    on_solution: Callable[[Callable[[], Sequence[int]]], None]
    """Receives a function that reads the values, which a count does not call."""
    on_configuration: Callable[[str], None]
    seed: int | None = None
    """It overrides the script's own."""
    on_bound: Callable[[float], None] = lambda bound: None
    """Receives each dual bound on the model's objective."""
    projected_count: int | None = None
    """If set, CPMpy enumerates the assignments of this many leading variables, with a solve for each."""

    @property
    def matches_call(self) -> bool:
        return self.call is not None and self.call["question"] == self.question

    def report_settings(self, repeated: Sequence[str] = (), omitted: Sequence[str] = ()) -> None:
        """Report the script's settings that are `repeated`, and those that are `omitted`."""
        if repeated:
            self.on_configuration(f"repeats the script's {', '.join(repeated)}")
        if omitted:
            self.on_configuration(f"leaves out the script's {', '.join(omitted)}")


class Engine:
    version: str
    """The version of the library."""
    description: str
    is_seeded = False
    is_portable = False
    """Whether a different release can load a serialized model."""
    unsupported_errors: tuple[type[Exception], ...] = ()
    """The exceptions for a model or a question that the library does not support."""
    global_constraints: Sequence[str] = ()
    """The names of those that a CPMpy back end takes without a decomposition."""

    def load_model(self, original: bytes) -> Any:
        return pickle.loads(original)

    def get_captured_model(self, capture: Any) -> Any:
        """Return the equivalent of `load_model` from the `capture` of a rerun script."""
        raise NotImplementedError

    def run_search(self, model: Any, search: Search) -> None:
        """Answer `search` on `model`. Raise EngineLimit if the engine stops at one of its own limits."""
        raise NotImplementedError


def require_match(mapping: dict[Any, Any], key: Any) -> Any:
    """Return `mapping[key]`, where `key` was recorded when the model was read."""
    if key not in mapping:
        raise RuntimeError(MODEL_CHANGED_MESSAGE)
    return mapping[key]
