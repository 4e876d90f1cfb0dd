"""Distinguish variable names (`c 2 Timer`) from other comments that start with a number (`c 8 queens`)."""

import re
from collections import Counter
from enum import IntEnum
from itertools import count

# Kconfig extractors mark auxiliary variables with a $.
_NAME_COMMENT = re.compile(r"c\s+([0-9]{1,9})\$?\s+(?=.*[^\W\d])([\w\"'].*)")
_STATISTIC = re.compile(r"(?:variable|var|clause|literal|solution|model)s?(?![\w-])")
_PROSE_WORD = re.compile(r"[a-z]{2,}|[A-Z][a-z]+s|.*[.,:;]")


class _TextKind(IntEnum):
    """In ascending order of the likelihood that the text is a name."""

    PHRASE = 0
    WORD = 1
    IDENTIFIER = 2


class NameComments:
    """The best candidate for the name of each variable."""

    def __init__(self) -> None:
        self._candidates: dict[int, tuple[_TextKind, str]] = {}

    def add_comment(self, line: str) -> None:
        """Record `line` if it has the form `c VARIABLE TEXT`."""
        match = _NAME_COMMENT.fullmatch(line)
        if match is None or _STATISTIC.match(match[2]):
            return
        variable, text = int(match[1]), match[2]
        kind = _classify_text(text)
        if variable not in self._candidates or kind > self._candidates[variable][0]:
            self._candidates[variable] = kind, text

    def select_names(self, variable_count: int) -> dict[int, str]:
        """Return the names of those variables up to `variable_count` that have one.

        An identifier is always a name. A word or a phrase is one only in a table that starts at variable 1, and
        that either covers all the variables or has at least as many single words as phrases.
        """
        candidates = {key: value for key, value in self._candidates.items() if 1 <= key <= variable_count}
        table_size = next(variable for variable in count(1) if variable not in candidates) - 1
        phrase_count = sum(
            candidates[variable][0] is _TextKind.PHRASE for variable in range(1, table_size + 1)
        )
        if table_size < 2 or (table_size < variable_count and 2 * phrase_count > table_size):
            table_size = 0
        return {
            variable: text
            for variable, (kind, text) in candidates.items()
            if variable <= table_size or kind is _TextKind.IDENTIFIER
        }


def build_unique_names(names: dict[int, str], variable_count: int) -> dict[int, str]:
    """Return a name for every variable: its entry in `names`, or else x1, x2... A repeated `a` becomes `a#2`."""
    unique_names, used_names, occurrences = {}, set(), Counter[str]()
    for variable in sorted(range(1, variable_count + 1), key=lambda variable: variable not in names):
        name = base_name = names.get(variable, f"x{variable}")
        while name in used_names:
            occurrences[base_name] += 1
            name = f"{base_name}#{occurrences[base_name] + 1}"
        used_names.add(name)
        unique_names[variable] = name
    return dict(sorted(unique_names.items()))


def _classify_text(text: str) -> _TextKind:
    if len(text.split(maxsplit=1)) > 1:
        return _TextKind.PHRASE
    return _TextKind.WORD if _PROSE_WORD.fullmatch(text) else _TextKind.IDENTIFIER
