"""Enumerate the solutions of one case with a built-in solver."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, Unpack

from ...problems import Solution
from ...solvers.runtime.context import supervise
from ...solvers.selection import select_enumerator
from ..cases.case import Case
from ..cases.selection import CaseOptions, select_cases
from ..events import Listener, Progress, forward_log_messages, ignore_event
from ..verification.model_validation import ModelValidator, create_model_error, validate_solutions


def solutions(n: Any = None, **options: Unpack[CaseOptions]) -> Iterator[Solution]:
    """Yield each solution of the case that `n` and `options` select once, as its counted variables' values."""
    case = select_cases(n, options).get_single_case()
    stream, counted_count = open_solution_stream(case), case.instance.counted
    return (solution[:counted_count] for solution in stream) if case.instance.helpers else stream


def open_solution_stream(case: Case, on_event: Listener = ignore_event) -> Iterator[Solution]:
    """Return an iterator over the solutions of `case`, each with one completion of the auxiliary variables.

    Find the first solution before returning, so that `on_event` receives any compilation events.
    """
    ModelValidator(on_event).require_valid_model(case)
    on_event(Progress("searching", 0))
    with supervise(forward_log_messages(on_event)):
        stream = iter(select_enumerator(case.instance)(case.instance))
        if not case.has_trusted_model:
            stream = _validate_solutions(case, stream)
        return chain(list(islice(stream, 1)), stream)


def _validate_solutions(case: Case, stream: Iterator[Solution]) -> Iterator[Solution]:
    """Yield the solutions of `stream`. Raise an error at one that the problem of `case` rejects."""
    for solution in stream:
        if counterexample := validate_solutions(case, [solution]):
            raise create_model_error(case, counterexample)
        yield solution
