"""The `s`, `v` and `d` lines of XCSP3 solvers."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from .base import OutputParser

MAX_VALUE_COUNT = 10_000_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_INSTANTIATION = re.compile(r"<list>(.*)</list>\s*<values>(.*)</values>")
_REPEATED = re.compile(r"(-?\d+|\*)x(\d+)")


class Xcsp3Parser(OutputParser):
    completion_marker = "d COMPLETE EXPLORATION or s OPTIMUM FOUND; Choco needs -a and no -limit"

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        """Inspect `arguments`, since Choco prints the same status after a complete and a partial search."""
        super().__init__()
        is_limited = any(argument.startswith("-limit") for argument in arguments)
        self._requests_all_solutions = not is_limited and not {"-a", "--all"}.isdisjoint(arguments)
        self._is_choco = self._is_summary = False
        self._last_solution = ""

    def parse_line(self, line: str) -> str | None:
        kind, _, content = (_COLOUR.sub("", line) if "\x1b" in line else line).partition(" ")
        content = content.strip()
        if kind == "v":
            self._buffer_fragment(content)
            if content.endswith("</instantiation>"):
                solution = self._flush_buffer()
                is_repeated = self._is_summary and _is_same_solution(solution, self._last_solution)
                self._last_solution, self._is_summary = solution, False
                return None if is_repeated else solution
        elif kind == "s":
            self.has_status = True
            if content == "UNKNOWN":  # Choco reached a limit, whatever its arguments
                self._requests_all_solutions = False
            self.is_satisfiable = content == "SATISFIABLE"
            self.is_unsatisfiable = content == "UNSATISFIABLE"
            self.is_complete |= self.is_unsatisfiable or content == "OPTIMUM FOUND"
            self._is_summary = self.solution_text_count > 0  # the last solution may follow once more
        elif kind == "d" and content.startswith("FOUND SOLUTIONS"):
            if digits := re.sub(r"\D", "", content):  # it has the locale's separators
                self._set_total(digits)
                self.is_complete |= self._is_choco and self._requests_all_solutions
        elif kind == "d":
            self.is_complete |= content.startswith("COMPLETE EXPLORATION")
        elif kind == "!":  # ACE then prints s UNKNOWN
            self.has_error |= content.startswith("ERROR")
        elif kind == "c":
            self._is_choco |= content.startswith("Choco")
        return None


def parse_values(solution: str, sizes: Mapping[str, int]) -> dict[str, list[str]]:
    """Return the values of each name in index order. Only a one-dimensional array may be listed in slices."""
    references, tokens = parse_instantiation(solution)
    elements = []
    for reference in references:
        name, indices = reference.partition("[")[0], re.findall(r"(?<=[\[.])\d+", reference)
        positions = range(int(indices[0]), int(indices[-1]) + 1) if indices else range(sizes.get(name, 1))
        elements += ((name, position) for position in positions[: len(tokens) + 1 - len(elements)])
        if len(elements) > len(tokens):
            raise ValueError(f"got {len(tokens)} values for more variables")
    if len(elements) < len(tokens):
        raise ValueError(f"got {len(tokens)} values for {len(elements)} variables")
    values = defaultdict(list)
    for (name, _), token in sorted(zip(elements, tokens, strict=True)):
        values[name].append(token)
    return dict(values)


def parse_instantiation(solution: str) -> tuple[list[str], list[str]]:
    """Return the variable references and the values of `solution`, with runs such as 7x2 expanded."""
    match = _INSTANTIATION.search(solution)
    if match is None:
        raise ValueError("an instantiation needs a <list> and <values>")
    values = []
    for token in match[2].split():
        run = _REPEATED.fullmatch(token)
        value, repeat_count = (run[1], int(run[2])) if run else (token, 1)
        if len(values) + repeat_count > MAX_VALUE_COUNT:
            raise ValueError(f"an instantiation has more than {MAX_VALUE_COUNT:,} values")
        values += [value] * repeat_count
    return match[1].split(), values


def _is_same_solution(first: str, second: str) -> bool:
    """Compare two instantiations, of which one may be compact or list its variables in another order."""
    first_references, first_values = parse_instantiation(first)
    second_references, second_values = parse_instantiation(second)
    if sorted(first_references) == sorted(second_references) and len(first_references) == len(first_values):
        return set(zip(first_references, first_values, strict=True)) == set(
            zip(second_references, second_values, strict=False)
        )
    return first_values == second_values
