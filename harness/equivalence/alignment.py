"""Align the target of a mapping with its source, so that only the constraints that differ reach a solver."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from ...problems import Constraint, Instance
from .embedding import Embedding
from .fragments import (
    Fragment,
    apply_unary_constraints,
    decompose_model,
    fill_empty_domains,
    split_components,
    split_determined,
)
from .model_operations import embed_counted_variables
from .variable_links import link_variables
from .variable_mapping import VariableMapping


class Alignment:
    """The target's constraints over the variables of the source."""

    def __init__(self, mapping: VariableMapping) -> None:
        self.mapping, self.target = mapping, fill_empty_domains(mapping.target)
        base, counted_indices, required_domains = embed_counted_variables(mapping)
        self.embedding = embedding = Embedding(fill_empty_domains(apply_unary_constraints(base)))
        self.target_fragment = decompose_model(self.target)
        self.determined, self.undetermined = split_determined(self.target_fragment)
        self._counted_indices = {
            variable: embedding.representatives[index] for variable, index in enumerate(counted_indices)
        }
        self._domain_conditions = [
            condition
            for index, domain in required_domains.items()
            for condition in embedding.embed_domain(index, domain)
        ]
        self.indices = dict(self._counted_indices)
        """The index in the embedding of each target variable that depends on no free one."""
        self.conditions = self._domain_conditions + embedding.embed_fragment(
            self.determined, self.indices, {}
        )
        """Those on `indices` that the source is not known to satisfy."""

    @cached_property
    def links(self) -> dict[int, int]:
        """For the target's variables that have no equally defined one in the source, the one that resembles it."""
        embedding = self.embedding
        matches = {
            variable: index
            for variable, index in self.indices.items()
            if index < len(embedding.base.domains) or index in embedding.constants
        }
        return link_variables(embedding, self.target, self.target_fragment.constraints, matches)

    @property
    def has_linked_definitions(self) -> bool:
        """Whether a variable that depends on no free one is linked to one with another definition."""
        return not self.links.keys().isdisjoint(self.indices)

    @cached_property
    def components(self) -> list[Fragment]:
        """The independent parts of the target that depend on free variables."""
        return split_components(self.undetermined, self.target.domains)

    @cached_property
    def linked_conditions(self) -> tuple[list[Constraint], Mapping[int, int]]:
        """The target's conditions if each variable equals its link, and the index of each variable.

        A changed definition then yields one condition, where otherwise all that use it would differ.
        """
        if not self.has_linked_definitions:
            conditions, indices, fragment = self.conditions, dict(self.indices), self.undetermined
        else:
            conditions, indices = self._domain_conditions, dict(self._counted_indices)
            fragment = self.target_fragment
        return conditions + self.embedding.embed_fragment(fragment, indices, self.links), indices

    def get_free_links(self, component: Fragment) -> dict[int, int]:
        free_variables = (declaration.variable for declaration in component.free_declarations)
        return {variable: self.links[variable] for variable in free_variables if variable in self.links}

    @cached_property
    def shared_conditions(self) -> Sequence[Constraint]:
        """The conditions that restrict the source to the solutions of both models."""
        conditions, embedding, indices = list(self.conditions), self.embedding, dict(self.indices)
        for component in self.components:
            if embedding.embed_fragment(component, indices, self.get_free_links(component)):
                copies = {
                    variable: embedding.add_variable(domain)
                    for variable, domain, _ in component.free_declarations
                }
                conditions += embedding.embed_fragment(component, indices, copies)
        return conditions

    def build_shared_model(self) -> Instance:
        """Return the model of the solutions that the source and the target share."""
        return self.embedding.build_model(self.shared_conditions)
