"""The edits of a ReducibleModel whose constraints are terms. A subclass writes and reads its own format."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from typing import ClassVar, Self

from ....problems import Instance
from ....problems.domains import Domain
from ..model import NamedInstance
from .terms import (
    Term,
    collect_scope,
    filter_list_items,
    iterate_term_edits,
    simplify_structure,
    substitute_variables,
)


@dataclass(frozen=True)
class TermModel:
    min_list_length: ClassVar[int] = 1
    omits_unused_variables: ClassVar[bool] = False
    """Engines disagree on whether to enumerate a variable that is in no constraint, so the files have none."""

    domains: Mapping[str, Domain]
    constraints: tuple[Term, ...]
    objective: Term | None = None
    annotations: tuple[Term, ...] = ()
    """Hints and search strategies. They have their variables in lists, and do not keep them from being removed."""
    _original_domains: Mapping[str, Domain] = field(
        default_factory=dict, kw_only=True, compare=False, repr=False
    )
    """Those of the variables that have been restricted."""
    _well_formed_cache: dict[Term, bool] = field(
        default_factory=dict, kw_only=True, compare=False, repr=False
    )
    """Shared with every edit of the model, whose simplifications mostly repeat this one's."""

    def write_files(self) -> Mapping[str, bytes]:
        raise NotImplementedError

    def build_instance(self) -> Instance:
        """Read the model, or raise InputError."""
        raise NotImplementedError

    def list_instance_names(self, instance: Instance) -> list[str]:
        """Return the name of each leading variable of `instance`, which `build_instance` returned."""
        return list(self.written_domains)

    def substitute_values(self, constraint: Term, values: Mapping[str, int]) -> Term:
        """Return `constraint` with `values` in place of their variables, wherever the format allows a constant."""
        return substitute_variables(constraint, values)

    @cached_property
    def used_names(self) -> frozenset[str]:
        return frozenset(collect_scope((*self.constraints, self.objective)))

    @cached_property
    def written_domains(self) -> Mapping[str, Domain]:
        if not self.omits_unused_variables:
            return self.domains
        return {name: domain for name, domain in self.domains.items() if name in self.used_names}

    @cached_property
    def written_annotations(self) -> Sequence[Term]:
        """The annotations, restricted to `written_domains`. One that loses all its variables is left out."""
        return [
            filtered
            for annotation in self.annotations
            if collect_scope(filtered := filter_list_items(annotation, self.written_domains))
            or filtered == annotation
        ]

    @cached_property
    def _files(self) -> Mapping[str, bytes]:
        return self.write_files()

    @property
    def has_objective(self) -> bool:
        return self.objective is not None

    def serialize(self) -> Mapping[str, bytes]:
        return self._files

    def read_instance(self) -> NamedInstance:
        names = self.list_instance_names(instance := self.build_instance())
        labels = (dict(name.labels) for name in instance.names for _ in range(name.size))
        return NamedInstance(
            instance.replace_unvalidated(origin=None, source_map=None),
            names,
            labels=dict(zip(names, labels, strict=True)),
        )

    def list_scopes(self) -> Sequence[Collection[str]]:
        return list(map(collect_scope, self.constraints))

    def list_domains(self) -> Mapping[str, Domain | None]:
        return self.written_domains

    def keep_constraints(self, indices: Sequence[int]) -> Self:
        return replace(self, constraints=tuple(self.constraints[index] for index in indices))

    def replace_constraint(self, index: int, constraint: Term) -> Self:
        return replace(self, constraints=_replace_item(self.constraints, index, constraint))

    def restrict_domains(self, domains: Mapping[str, Domain]) -> Self:
        original_domains = {**{name: self.domains[name] for name in domains}, **self._original_domains}
        return replace(self, domains={**self.domains, **domains}, _original_domains=original_domains)

    def remove_variables(self, names: Collection[str]) -> Self:
        values = {name: self.domains[name][0] for name in names if len(self.domains[name]) == 1}
        constraints = []
        for constraint in self.constraints:
            if values.keys().isdisjoint(collect_scope(constraint)):
                constraints.append(constraint)
            elif collect_scope(substituted := self.substitute_values(constraint, values)):
                constraints.append(substituted)
        removed_names = set(names).difference(collect_scope((*constraints, self.objective)))
        domains = {name: domain for name, domain in self.domains.items() if name not in removed_names}
        return replace(self, domains=domains, constraints=tuple(constraints))

    def iterate_simplifications(self) -> Iterator[Self]:
        annotations = tuple(self.written_annotations)
        if len(annotations) > 1:
            yield replace(self, annotations=())
        for index in range(len(annotations)):
            yield replace(self, annotations=annotations[:index] + annotations[index + 1 :])
        if self.has_objective:
            yield replace(self, objective=None)
        yield from iterate_term_edits(self, partial(simplify_structure, min_length=self.min_list_length))

    def restore_domains(self) -> Self:
        domains = {name: self._original_domains.get(name, domain) for name, domain in self.domains.items()}
        return self if domains == self.domains else replace(self, domains=domains)

    def edit_terms(self, iterate_edits: Callable[[Term], Iterable[Term]]) -> Iterator[Self]:
        """Yield the model with each of `iterate_edits` of one term. Skip malformed ones, which waste a run."""
        for objective in _iterate_distinct(iterate_edits(self.objective)):
            if self.is_well_formed((), objective):
                yield replace(self, objective=objective)
        for index, constraint in enumerate(self.constraints):
            for edited in _iterate_distinct(iterate_edits(constraint)):
                if self.is_well_formed((edited,), None):
                    yield self.replace_constraint(index, edited)
        annotations = tuple(self.written_annotations)
        for index, annotation in enumerate(annotations):
            for edited in _iterate_distinct(iterate_edits(annotation)):
                yield replace(self, annotations=_replace_item(annotations, index, edited))

    def is_well_formed(self, constraints: tuple[Term, ...], objective: Term | None) -> bool:
        if (key := (constraints, objective)) not in self._well_formed_cache:
            domains = {name: self.domains[name] for name in collect_scope(key)}
            model = replace(
                self, domains=domains, constraints=constraints, objective=objective, annotations=()
            )
            try:
                model.build_instance()
                self._well_formed_cache[key] = True
            except Exception:  # a reader relies on invariants of its library, such as equally long lists
                self._well_formed_cache[key] = False
        return self._well_formed_cache[key]


def create_identifiers(names: Iterable[str], reserved_names: Collection[str] = ()) -> list[str]:
    """Return a distinct ASCII identifier outside `reserved_names` for each of `names`: `x[1,2]` becomes `x_1_2`."""
    identifiers, used_names = [], set(reserved_names)
    for index, name in enumerate(names):
        base_name = "_".join(re.findall(r"[A-Za-z0-9]+", name)) or f"v{index}"
        identifier = base_name = base_name if base_name[0].isalpha() else f"v{base_name}"
        suffixes = count(index)
        while identifier in used_names:
            identifier = f"{base_name}_{next(suffixes)}"
        used_names.add(identifier)
        identifiers.append(identifier)
    return identifiers


def _replace_item(items: tuple[Term, ...], index: int, item: Term) -> tuple[Term, ...]:
    return (*items[:index], item, *items[index + 1 :])


def _iterate_distinct(terms: Iterable[Term]) -> Iterator[Term]:
    visited = set()
    for term in terms:
        if term not in visited:
            visited.add(term)
            yield term
