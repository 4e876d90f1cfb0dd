"""Record the call site at which a script states each constraint.

This file imports nothing of crosscount, so that another installation can run it too.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType
from typing import Any

_ORTOOLS_METHOD = re.compile(r"add|Add|new_\w*interval_var|New\w*IntervalVar")
_CPMPY_BOOLEAN_OPERATORS = ("and", "or", "not", "->")

_Counter = Callable[[Any], tuple[int, ...]]
"""Returns the length of each of a model's constraint lists."""
_Log = list[tuple[tuple[int, ...], Any]]
"""Those lengths after each change, with its `CallSite` or None."""


class ConstraintRecorder:
    """`finder` is a `CallSiteFinder`."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder
        # The values hold the objects, so that their ids stay unique.
        self._logs: dict[int, tuple[Any, _Counter, _Log]] = {}
        self._site_by_expression: dict[int, tuple[Any, Any]] = {}

    def patch_library(self, library: Any, patch_functions: Callable[..., None]) -> None:
        """Patch the module `library` with `patch_functions(owner, names, replacement)`."""
        if hasattr(library, "CpModel"):
            names = " ".join(filter(_ORTOOLS_METHOD.match, vars(library.CpModel)))
            patch_functions(
                library.CpModel, names, partial(self._record_additions, _count_ortools_constraints)
            )
            patch_functions(library.CpModel, "clone Clone", self._record_clone)
        elif library.__name__ == "cpmpy":
            replacement = partial(self._record_additions, _count_cpmpy_constraints)
            patch_functions(library.Model, "__init__ add __add__", replacement)
            core, globals_module = library.expressions.core, library.expressions.globalconstraints
            classes = core.Comparison, globals_module.GlobalConstraint, globals_module.DirectConstraint
            patch_functions(core.Expression, "__init__", partial(self._record_expression, classes))
        elif hasattr(library, "Problem"):
            patch_functions(
                library.Problem, "addConstraint", partial(self._record_additions, _count_problem_constraints)
            )

    def list_call_sites(self, model: Any) -> list[Any]:
        """Return the `CallSite`, or None, of each constraint of `model`, in the order of its library's reader."""
        if id(model) not in self._logs:
            return []
        _, count_constraints, log = self._logs[id(model)]
        log = [*log, (count_constraints(model), None)]
        sites = [site for index in range(len(log[0][0])) for site in _replay_log(log, index)]
        if not hasattr(model, "objective_"):
            return sites
        return [
            self._site_by_expression.get(id(constraint), (site,))[0]
            for item, site in zip(model.constraints, sites, strict=True)
            for constraint in _flatten_items(item)
        ]

    def _record_additions(
        self,
        count_constraints: _Counter,
        original: Callable[..., Any],
        model: Any,
        /,
        *arguments: Any,
        **keywords: Any,
    ) -> Any:
        if id(model) not in self._logs:
            self._logs[id(model)] = model, count_constraints, [(count_constraints(model), None)]
        log = self._logs[id(model)][2]
        if (counts := count_constraints(model)) != log[-1][0]:  # the script has changed the lists directly
            log.append((counts, None))
        result = original(model, *arguments, **keywords)
        # The site of a CPMpy expression is known already.
        is_known = len(arguments) == 1 and id(arguments[0]) in self._site_by_expression
        site = None if is_known else self._finder.find_call_site(_iterate_script_frames())
        log.append((count_constraints(model), site))
        return result

    def _record_clone(self, original: Callable[[Any], Any], model: Any) -> Any:
        clone = original(model)
        if id(model) in self._logs:
            _, count_constraints, log = self._logs[id(model)]
            self._logs[id(clone)] = clone, count_constraints, list(log)
        return clone

    def _record_expression(
        self,
        classes: tuple[type, ...],
        original: Callable[..., None],
        expression: Any,
        /,
        *arguments: Any,
        **keywords: Any,
    ) -> None:
        """Record where a CPMpy constraint is created, as scripts often collect constraints before they add them."""
        original(expression, *arguments, **keywords)
        if isinstance(expression, classes) or expression.name in _CPMPY_BOOLEAN_OPERATORS:
            site = self._finder.find_call_site(_iterate_script_frames())
            self._site_by_expression[id(expression)] = site, expression


def _replay_log(log: _Log, list_index: int) -> list[Any]:
    """Return the site of each constraint in the list at `list_index`."""
    sites: list[Any] = []
    for counts, site in log:
        if (added_count := counts[list_index] - len(sites)) < 0:  # it is unknown which were removed
            sites = [None] * counts[list_index]
        sites += [site] * added_count
    return sites


def _iterate_script_frames() -> Iterator[FrameType]:
    """Yield the frames of the stack from the innermost, up to that of `capture_model`."""
    frame = sys._getframe(3)
    while frame is not None and frame.f_code.co_name != "capture_model":
        yield frame
        frame = frame.f_back


def _count_ortools_constraints(model: Any) -> tuple[int, ...]:
    proto = getattr(model, "proto", None)
    return (len((model.Proto() if proto is None else proto).constraints),)


def _count_cpmpy_constraints(model: Any) -> tuple[int, ...]:
    return (len(getattr(model, "constraints", ())),)


def _count_problem_constraints(problem: Any) -> tuple[int, ...]:
    return len(problem._constraints), len(getattr(problem, "_str_constraints", ()))


def _flatten_items(nested: Any) -> Iterator[Any]:
    if hasattr(nested, "tolist"):
        nested = nested.tolist()
    if isinstance(nested, list | tuple):
        for item in nested:
            yield from _flatten_items(item)
    else:
        yield nested
