"""Parse the output of MiniZinc and of FlatZinc solvers."""

import json
import re

from ...runtime.context import report_bound
from .base import OutputParser

_ARRAY = re.compile(r'\b(\w+)"?\s*[=:][^\[;]*(\[[^\]]*\])')
_OBJECTIVE_BOUND = re.compile(r"%%%mzn-stat:? *objectiveBound *= *([-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)")

SEARCH_COMPLETE = "=========="


class FlatZincParser(OutputParser):
    completion_marker = f"{SEARCH_COMPLETE}, which most solvers print only with -a"

    def parse_line(self, line: str) -> str | None:
        if line == "----------":
            return self._flush_buffer()
        # All domains are finite, so no model is unbounded.
        if line in (SEARCH_COMPLETE, "=====UNSATISFIABLE=====", "=====UNSATorUNBOUNDED====="):
            self.is_complete = self.has_status = True
            self.is_unsatisfiable = line != SEARCH_COMPLETE
        elif line == "=====UNKNOWN=====":
            self.has_status = True
        elif line == "=====ERROR=====":
            self.has_error = True
        elif not line.startswith("%"):
            self._buffer_fragment(line)
        elif bound := _OBJECTIVE_BOUND.fullmatch(line):
            report_bound(float(bound[1]))
        return None


def parse_arrays(solution: str) -> dict[str, list[int]]:
    """Parse the arrays in `solution`, such as `x = [1, 2];` or `x = array1d(1..2, [true, false]);`."""
    arrays = {}
    for name, elements in _ARRAY.findall(solution):
        values = json.loads(elements)
        if not {int, bool}.issuperset(map(type, values)):
            raise ValueError(f"the array {name} must hold only integers or Booleans")
        arrays[name] = list(map(int, values))
    return arrays
