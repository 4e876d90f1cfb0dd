"""A crosscount instance as a reducible model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from ....problems import InputError, Instance
from ....problems.arrays import Name
from ....problems.catalogue import CATALOGUE
from ....problems.domains import Domain
from ....problems.formats.json.serializer import serialize_instance
from ....problems.instance import CUSTOM
from ....problems.queens_detection import is_plain_queens, is_queens
from ..model import NamedInstance, attach_variable_names
from .node_simplification import simplify_node

FILE_NAME = "model.json"


@dataclass(frozen=True)
class InstanceModel:
    instance: Instance
    names: tuple[str, ...]
    """The key of each variable. Unlike its index, it survives the removal of another."""

    @staticmethod
    def from_instance(instance: Instance) -> InstanceModel:
        names = attach_variable_names(instance).variable_names
        auxiliary_names = (f"auxiliary {index}" for index in range(len(names), len(instance.domains)))
        model_class = BoardModel if is_queens(instance) else InstanceModel
        return model_class(
            instance.replace_unvalidated(origin=None, source_map=None), (*names, *auxiliary_names)
        )

    @property
    def has_objective(self) -> bool:
        return self.instance.objective is not None

    def list_scopes(self) -> list[list[str]]:
        return [
            [self.names[variable] for variable in constraint.scope]
            for constraint in self.instance.constraints
        ]

    def list_domains(self) -> Mapping[str, Domain | None]:
        return dict(zip(self.names, self.instance.domains, strict=True))

    def keep_constraints(self, indices: Sequence[int]) -> Self:
        if len(indices) == len(self.instance.constraints):
            return self
        constraints = tuple(self.instance.constraints[index] for index in indices)
        return replace(
            self, instance=self.instance.replace_unvalidated(problem=CUSTOM, constraints=constraints)
        )

    def restrict_domains(self, domains: Mapping[str, Domain]) -> Self:
        allowed = {variable: domains[name] for variable, name in enumerate(self.names) if name in domains}
        return replace(self, instance=self.instance.restrict_domains(allowed))

    def remove_variables(self, names: Collection[str]) -> Self:
        instance, objective = self.instance, self.instance.objective
        nodes = [*instance.constraints, *([objective.expression] if objective else [])]
        used = {variable for node in nodes for variable in node.scope}
        retained = [
            variable for variable, name in enumerate(self.names) if variable in used or name not in names
        ]
        if len(retained) == len(self.names):
            return self
        new_indices = {variable: index for index, variable in enumerate(retained)}
        named_count = sum(name.size for name in instance.names)
        smaller = instance.replace_unvalidated(
            problem=CUSTOM,
            n=len(retained),
            domains=tuple(instance.domains[variable] for variable in retained),
            constraints=tuple(constraint.remap_variables(new_indices) for constraint in instance.constraints),
            helpers=sum(variable >= instance.counted for variable in retained),
            names=tuple(Name(self.names[variable]) for variable in retained if variable < named_count),
            objective=objective
            and objective._replace(expression=objective.expression.remap_variables(new_indices)),
        )
        return replace(self, instance=smaller, names=tuple(self.names[variable] for variable in retained))

    def iterate_simplifications(self) -> Iterator[Self]:
        for fields in self._iterate_field_changes():
            with suppress(InputError):  # such as a number left where a truth value is needed
                yield replace(self, instance=replace(self.instance, **fields))

    def serialize(self) -> Mapping[str, bytes]:
        return {FILE_NAME: self._content}

    def read_instance(self) -> NamedInstance:
        return NamedInstance(self.instance, self.names)

    @cached_property
    def _content(self) -> bytes:
        return serialize_instance(self.instance).encode()

    def _iterate_field_changes(self) -> Iterator[dict[str, Any]]:
        constraints, objective = self.instance.constraints, self.instance.objective
        if objective:
            yield {"objective": None}
        if helper_count := self.instance.helpers:
            yield from ({"helpers": count} for count in dict.fromkeys([0, helper_count - 1]))
        for index, constraint in enumerate(constraints):
            for node in simplify_node(constraint):
                yield {"constraints": [*constraints[:index], node, *constraints[index + 1 :]]}
        if objective:
            for node in simplify_node(objective.expression):
                yield {"objective": objective._replace(expression=node)}


class BoardModel(InstanceModel):
    """An N-Queens board, which stays one: a solver of boards supports no other model. Its domains only grow."""

    def list_domains(self) -> Mapping[str, Domain | None]:
        return dict.fromkeys(self.names)

    def keep_constraints(self, indices: Sequence[int]) -> Self:
        return self

    def restrict_domains(self, domains: Mapping[str, Domain]) -> Self:
        return self

    def remove_variables(self, names: Collection[str]) -> Self:
        return self

    def iterate_simplifications(self) -> Iterator[Self]:
        for board in _simplify_board(self.instance):
            yield replace(self, instance=board, names=self.names[: board.n])


def _simplify_board(board: Instance) -> Iterator[Instance]:
    """Yield smaller boards, and then those with fewer blocked squares."""
    queens, n = CATALOGUE["queens"], board.n
    for size in range(n):
        yield queens.instance(size)
        for row_offset in (0, n - size):
            for column_offset in (0, n - size):
                rows = board.domains[row_offset : row_offset + size]
                yield queens.instance(size).restrict_domains(
                    {r: [c - column_offset for c in row] for r, row in enumerate(rows)}
                )
    empty_board, rows = queens.instance(n), dict(enumerate(board.domains))
    if not is_plain_queens(board):
        yield empty_board
    for row, domain in rows.items():
        missing = [column for column in range(n) if column not in domain]
        if missing:
            for freed in [missing, *([column] for column in missing)]:
                yield empty_board.restrict_domains({**rows, row: [*domain, *freed]})
