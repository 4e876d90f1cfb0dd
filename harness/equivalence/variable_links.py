"""Guess which auxiliary variables of two models correspond, by their names and by the constraints on them.

A wrong link makes a comparison slower, but cannot change its result.
"""

import re
from collections import ChainMap, defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from ...problems import Constraint, Instance
from ...problems.structural_keys import build_key
from .embedding import Embedding

MAX_CANDIDATES = 50  # that are tried for one constraint
_POSITIONAL_NAME = re.compile(r"_[0-9]+")
"""The name of an unnamed variable, which changes if an earlier one is removed."""


class _Occurrence(NamedTuple):
    """A constraint, as its unmatched variables and its key with those numbered in order."""

    pattern: Hashable
    variables: list[int]


def link_variables(
    embedding: Embedding, target: Instance, constraints: Iterable[Constraint], matches: Mapping[int, int]
) -> dict[int, int]:
    """Map auxiliary variables of `target` to variables of the base of `embedding`.

    `constraints` are those of `target`, and `matches` has the index of each variable that needs no link.
    """
    base, representatives = embedding.base, embedding.representatives
    source_by_name = {name: index for index, name in enumerate(_list_variable_names(base))}
    links = {
        variable: source_by_name[name]
        for variable, name in enumerate(_list_variable_names(target))
        if variable not in matches and name in source_by_name and not _POSITIONAL_NAME.fullmatch(name)
    }
    if len(links) + len(matches) < len(target.domains):
        matched_indices = {*range(base.counted), *matches.values(), *embedding.constants}
        source_matches = {
            variable: index for variable, index in representatives.items() if index in matched_indices
        }
        _Linker(
            _list_occurrences(embedding.base_fragment.constraints, source_matches, embedding.constants),
            _list_occurrences(constraints, matches, embedding.constants),
            links,
        ).extend_links()
    return {variable: representatives[index] for variable, index in links.items()}


def _list_variable_names(instance: Instance) -> list[str]:
    return [name.format_element(index) for name in instance.names for index in range(name.size)]


def _list_occurrences(
    constraints: Iterable[Constraint], matches: Mapping[int, int], constants: Mapping[int, int]
) -> list[_Occurrence]:
    occurrences = []
    for constraint in constraints:
        if variables := [variable for variable in constraint.scope if variable not in matches]:
            placeholders = {variable: -rank for rank, variable in enumerate(variables, 1)}
            pattern = build_key(constraint, ChainMap(placeholders, matches), constants)  # pyright: ignore[reportArgumentType]
            occurrences.append(_Occurrence(pattern, variables))
    return occurrences


class _Linker:
    """Pairs constraints with equal patterns, spreading from the linked variables and the rarest patterns."""

    def __init__(self, source: list[_Occurrence], target: list[_Occurrence], links: dict[int, int]) -> None:
        self._target, self._links, self._linked_sources = target, links, set(links.values())
        self._candidates: defaultdict[Hashable, deque[_Occurrence]] = defaultdict(deque)
        """By pattern, and also by pattern, position and variable."""
        for occurrence in source:
            self._candidates[occurrence.pattern].append(occurrence)
            for position, variable in enumerate(occurrence.variables):
                self._candidates[occurrence.pattern, position, variable].append(occurrence)
        self._occurrences_by_variable: defaultdict[int, list[_Occurrence]] = defaultdict(list)
        for occurrence in target:
            for variable in occurrence.variables:
                self._occurrences_by_variable[variable].append(occurrence)

    def extend_links(self) -> None:
        seeds = sorted(self._target, key=lambda occurrence: len(self._candidates[occurrence.pattern]))
        unique_count = sum(len(self._candidates[seed.pattern]) <= 1 for seed in seeds)
        for seed in seeds[:unique_count]:
            self._link_occurrence(seed)
        self._spread_links(list(self._links))
        for seed in seeds[unique_count:]:
            self._spread_links(self._link_occurrence(seed))

    def _spread_links(self, variables: list[int]) -> None:
        visited = set()
        for variable in variables:  # grows during the loop
            for occurrence in self._occurrences_by_variable[variable]:
                if id(occurrence) not in visited:
                    visited.add(id(occurrence))
                    variables += self._link_occurrence(occurrence)

    def _link_occurrence(self, occurrence: _Occurrence) -> list[int]:
        """Link the variables of `occurrence` to those of the first consistent candidate. Return the new ones."""
        links, variables = self._links, occurrence.variables
        if not (unlinked := [variable for variable in variables if variable not in links]):
            return []
        keys = [
            (occurrence.pattern, *item)
            for item in enumerate(map(links.get, variables))
            if item[1] is not None
        ]
        candidates = min((self._candidates[key] for key in keys or [occurrence.pattern]), key=len)
        while candidates and self._linked_sources.issuperset(candidates[0].variables):
            candidates.popleft()
        for candidate in islice(candidates, MAX_CANDIDATES):
            pairs = list(zip(variables, candidate.variables, strict=False))
            if all(
                links[variable] == index if variable in links else index not in self._linked_sources
                for variable, index in pairs
            ):
                links.update(pairs)
                self._linked_sources.update(candidate.variables)
                return [variable for variable in unlinked if variable in links]
        return []
