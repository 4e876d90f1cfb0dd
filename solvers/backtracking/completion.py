"""Extend many assignments of the counted variables to solutions, with one encoding of the model."""

from contextlib import suppress

import numpy as np

from ...problems import Instance, Solution
from .connected_model import find_exceeded_size_limit
from .presolve.aliases import UnsatisfiableError
from .presolve.constraint_factory import TAKES
from .strategy.candidates import SearchCandidates


class CompletionSearch:
    def __init__(self, instance: Instance) -> None:
        self._variable_count, self._root = len(instance.domains), None
        lowered_model = TAKES.lower_model(instance)
        if not (lowered_model.unsupported_reason or find_exceeded_size_limit(lowered_model.instance)):
            with suppress(UnsatisfiableError):
                self._root = SearchCandidates(lowered_model.instance).failure_weighted

    def propose_completion(self, counted_values: Solution) -> Solution | None:
        """Return a candidate for a solution with `counted_values`, or None if one kernel call finds none.

        The caller must validate it, since Python functions and the variables that presolve removed are ignored.
        """
        if self._root is None:
            return None
        model = self._root.model
        search = self._root.start_search()
        for new_index, variable in enumerate(model.original_domains):
            search.fix_variable(new_index, counted_values[variable])
        solution_buffer = np.empty((1, len(model.domains)), np.int64)
        if not search.advance(solution_buffer):
            return None
        return model.decode_solutions(solution_buffer)[0][: self._variable_count]
