"""Where the user wrote each constraint of an instance. Locations are no part of its identity."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
lazy import pickle

from .nodes import Constraint

MAX_INDEX_LENGTH = 40


class Location(NamedTuple):
    """One constraint as the user wrote it. All constraints that it was translated to have equal locations."""

    file: str = ""
    line: int | None = None
    text: str = ""
    """The source text, on one line. Empty if the format has none that is more readable than the formula."""
    name: str = ""
    loop_indices: tuple[tuple[str, str], ...] = ()
    """The name and the value of each enclosing loop's variable, outermost first."""
    ordinal: int = 0
    """Distinguishes constraints whose other fields are equal."""


class Definition(NamedTuple):
    """The location of a constraint that only defines the auxiliary `variable`, which several constraints may use."""

    location: Location
    variable: int


DECLARATION = Location(ordinal=-1)
"""The location of a constraint that only encodes the declaration of a variable."""

type SourceEntry = Location | Definition | None


class SourceMap:
    """The locations of `constraints`, which `load_entries` returns in the same order when one is first needed.

    A constraint is found by identity, so the map stays valid in a copy of the instance that drops, adds or reorders
    constraints. `load_entries` must be picklable, and from a module that imports no engine.
    """

    def __init__(
        self,
        constraints: Sequence[Constraint],
        load_entries: Callable[[], Sequence[SourceEntry]],
        load_unsimplified: Callable[[], Any] | None = None,
    ) -> None:
        self.constraints, self.load_entries = constraints, load_entries
        self._load_unsimplified = load_unsimplified

    def __reduce__(self) -> tuple[Any, ...]:
        return SourceMap, (self.constraints, self.load_entries, self._load_unsimplified)  # without the caches

    @cached_property
    def unsimplified_instance(self) -> Any:
        """The Instance as read with `Source.preserves_constraints`. None if its format has none, or reading fails."""
        return self._load_unsimplified() if self._load_unsimplified else None

    @cached_property
    def _entries(self) -> Sequence[SourceEntry]:
        return self.load_entries()

    @cached_property
    def _index_by_id(self) -> dict[int, int]:
        return {id(constraint): index for index, constraint in reversed(list(enumerate(self.constraints)))}

    def find_entries(self, constraints: Sequence[Constraint]) -> Sequence[SourceEntry]:
        """Return the entry of each of `constraints`, or None for one that was not read from the source."""
        if constraints is self.constraints:
            return self._entries
        indices = (self._index_by_id.get(id(constraint)) for constraint in constraints)
        return [None if index is None else self._entries[index] for index in indices]

    def find_location(self, constraint: Constraint) -> Location | None:
        (entry,) = self.find_entries([constraint])
        location = entry.location if isinstance(entry, Definition) else entry
        return None if location == DECLARATION else location


def refine_entries(
    load_entries: Callable[[], Sequence[SourceEntry]], load_locations: Callable[[], Sequence[Location | None]]
) -> list[SourceEntry]:
    """Load a reader's entries, and replace each location by the one that `load_locations` has at its ordinal."""
    locations = load_locations()

    def refine_entry(entry: Any) -> Any:
        if isinstance(entry, Definition):
            return entry._replace(location=refine_entry(entry.location))
        if (
            entry is None
            or not 0 <= entry.ordinal < len(locations)
            or not (location := locations[entry.ordinal])
        ):
            return entry
        return location._replace(name=entry.name) if entry.name else location

    return list(map(refine_entry, load_entries()))


def load_call_sites(pickled_sites: bytes) -> list[Location | None]:
    """Return the locations of `pickled_sites`, a list of `CallSite` or None. Each is a separate constraint."""
    locations: list[Location | None] = []
    for ordinal, site in enumerate(pickle.loads(pickled_sites)):
        file, line, text, values = site or ("", None, "", {})
        loop_indices = tuple((name, str(value)) for name, value in values.items())
        locations.append(site and Location(file, line, text, "", loop_indices, ordinal))
    return locations


def format_position(location: Location) -> str:
    """Format the file and the line of `location`, as in `model.mzn:12`. Return "" if it has no file."""
    return location.file if location.line is None else f"{location.file}:{location.line}"


def format_loop_indices(location: Location) -> str:
    """Format the loop indices of `location`, as in `i=1, j=2`."""
    return ", ".join(
        f"{name}={value}" if len(value) <= MAX_INDEX_LENGTH else f"{name}={value[:MAX_INDEX_LENGTH]}…"
        for name, value in location.loop_indices
    )


def format_location(location: Location) -> str:
    """Format `location` without its text, as in `model.mzn:12 "no overlap" (i=1, j=2)`."""
    fields = [format_position(location)]
    if location.name:
        fields.append(f'"{location.name}"')
    if location.loop_indices:
        fields.append(f"({format_loop_indices(location)})")
    return " ".join(filter(None, fields))
