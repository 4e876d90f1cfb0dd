"""The output of a program that reads JSON: a list on a line for each solution, and then `count 92`."""

import re

from .base import OutputParser

_TOTAL = re.compile(r"count\s+([0-9]+)")


class JsonLinesParser(OutputParser):
    completion_marker = "a line such as `count 92`"

    def parse_line(self, line: str) -> str | None:
        if line.startswith("["):
            return line
        if total := _TOTAL.fullmatch(line):
            self._set_total(total[1])
            self.is_complete = True
        return None
