"""The output of SAT solvers, and of model counters in the format of their competition."""

import re
from decimal import Decimal

from .base import OutputParser

_MODEL_COUNT = re.compile(r"s p?mc ([0-9]+)")
# How PicoSAT and clasp end an enumeration. clasp adds a + if it stopped early.
_ASSIGNMENT_COUNT = re.compile(r"(?:s SOLUTIONS|c Models ?:) ([0-9]+)")
_EXACT_COUNT = re.compile(r"c s exact (\S+) (\S+) (\S+)")
_FRACTION = re.compile(r"([0-9]+)/(0*[1-9][0-9]*)")
_DECIMAL = re.compile(r"\+?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,9})?")
_SIGNIFICAND_BITS = {"half": 11, "single": 24, "double": 53, "quadruple": 113, "octuple": 237}
_PROJECTED = ("c s type pmc", "s pmc ")
_APPROXIMATE = ("c s approx", "c [appmc]", "c o [appmc]")  # ApproxMC prints `s mc` too
_UNKNOWN = ("s UNKNOWN", "s INDETERMINATE", "INDETERMINATE", "s TIMEOUT")


class DimacsParser(OutputParser):
    completion_marker = "c s exact, s mc or s SOLUTIONS, with no sign of an approximation or of rounding"

    def __init__(self) -> None:
        super().__init__()
        self._is_approximate = self._is_exact = self._has_ended = self._is_unknown = False

    def parse_line(self, line: str) -> str | None:
        if line.startswith(("v ", "v\t")):
            self._buffer_fragment(line[2:])
            return self._flush_buffer() if line.endswith((" 0", "\t0")) else None
        line = " ".join(line.split())
        self._parse_count_line(line)
        self._is_unknown |= line.startswith(_UNKNOWN)
        self.has_status |= self._is_unknown or line.startswith(("s ", "c s "))
        self.is_satisfiable |= line == "s SATISFIABLE"
        self.is_projected |= line.startswith(_PROJECTED)
        self._is_approximate |= line.startswith(_APPROXIMATE)
        self._has_ended |= self.total is not None or line == "s UNSATISFIABLE"
        self.is_complete = (
            self._has_ended and not self._is_unknown and (self._is_exact or not self._is_approximate)
        )
        return None

    def _parse_count_line(self, line: str) -> None:
        if match := _EXACT_COUNT.fullmatch(line):
            count = _parse_exact_count(*match.groups())
            if count is None:
                self._is_approximate = True
            else:
                self.total, self._is_exact, self.is_total_of_lines = count, True, False
        elif self._is_exact:
            return
        elif match := _MODEL_COUNT.fullmatch(line) or _ASSIGNMENT_COUNT.fullmatch(line):
            self._set_total(match[1])
            self.is_total_of_lines = match.re is _ASSIGNMENT_COUNT


def _parse_exact_count(precision: str, notation: str, text: str) -> int | None:
    """Return the count `text`, or None if it is no integer or if `precision` or `notation` may have rounded it."""
    if notation == "frac" and (fraction := _FRACTION.fullmatch(text)):
        count, remainder = divmod(int(Decimal(fraction[1])), int(Decimal(fraction[2])))
        if remainder:
            return None
    elif notation in ("int", "frac", "float", "prec-sci") and _DECIMAL.fullmatch(text):
        value = Decimal(text)
        lacks_units_digit = int(value.as_tuple().exponent) > 0  # as in 1.23457e+06
        if lacks_units_digit or value != value.to_integral_value():
            return None
        count = int(value)
    else:
        return None
    return count if precision == "arb" or count.bit_length() <= _SIGNIFICAND_BITS.get(precision, -1) else None
