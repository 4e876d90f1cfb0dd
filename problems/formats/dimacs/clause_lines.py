"""Find the line of each clause of a DIMACS file, on demand."""

from contextlib import suppress
from pathlib import Path

from ...errors import InputError
from ...file_io import iterate_model_lines
from ...locations import Location


def load_clause_locations(path: Path, clause_count: int) -> list[Location | None]:
    """Return the location at which each clause starts, or None for all unless `path` still has `clause_count`."""
    locations: list[Location | None] = []
    if path.expanduser().is_file():  # a pipe would block
        file, is_clause_open = str(path), False
        with suppress(InputError):
            for line_number, line in iterate_model_lines(path):
                if line == "%":
                    break
                if line[0] in "cpv":
                    continue
                for token in line.removeprefix("x").split():
                    if not is_clause_open:
                        locations.append(Location(file, line_number, ordinal=len(locations)))
                    is_clause_open = bool(token.strip("-0"))
    return locations if len(locations) == clause_count else [None] * clause_count
