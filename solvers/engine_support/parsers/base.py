"""The base class of the streaming output parsers."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

MAX_SOLUTION_LENGTH = 1 << 26  # characters


class OutputParser:
    """Parses the output of one run. The attributes are valid once the output has ended."""

    completion_marker: str
    """A description of the output that marks a complete search, for error messages."""

    def __init__(self) -> None:
        self.solution_text_count = 0
        self.total: int | None = None
        """The count, if the output states one."""
        self.is_total_of_lines = False
        """`total` may count the printed assignments, of which a partial one stands for several solutions."""
        self.is_projected = False
        """The output states that `total` excludes the auxiliary variables."""
        self.is_complete = False
        """There are no more solutions, or no better ones."""
        self.is_satisfiable = self.is_unsatisfiable = False
        """What the status line states."""
        self.has_status = False
        """The output has a status, which may be UNKNOWN."""
        self.has_error = False
        self._fragments: list[str] = []
        self._buffered_length = 0

    @property
    def is_status_unknown(self) -> bool:
        """Whether the output has a status that decides nothing, such as `s UNKNOWN`."""
        return self.has_status and not (self.is_complete or self.is_satisfiable)

    def iterate_solution_texts(self, lines: Iterable[bytes]) -> Iterator[str]:
        for line in lines:
            if (solution := self.parse_line(line.decode(errors="replace").strip())) is not None:
                self.solution_text_count += 1
                yield solution

    def parse_line(self, line: str) -> str | None:
        """Parse `line`, and return the text of the solution that it completes, if any."""
        raise NotImplementedError

    def _buffer_fragment(self, fragment: str) -> None:
        self._fragments.append(fragment)
        self._buffered_length += len(fragment) + 1
        if self._buffered_length > MAX_SOLUTION_LENGTH:
            raise ValueError(f"a solution exceeds {MAX_SOLUTION_LENGTH:,} characters")

    def _flush_buffer(self) -> str:
        text, self._fragments, self._buffered_length = " ".join(self._fragments), [], 0
        return text

    def _set_total(self, digits: str) -> None:
        self.total, self.has_status = int(Decimal(digits)), True  # int() limits the number of digits
