"""The interface of a model in an engine's own format. The passes of `reduce` edit it through these methods only."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from ...problems import Instance
from ...problems.domains import Domain

type Assignment = Mapping[str, int]
"""Values by variable name. Only a simplification may rename a variable, so a witness outlasts the other edits."""


class NamedInstance(NamedTuple):
    """A model as crosscount reads it, to validate solutions and to give to a reference solver."""

    instance: Instance
    variable_names: Sequence[str]
    """The key in an Assignment of each leading variable. They include all the counted ones."""
    is_relaxation: bool = False
    """It lacks constraints that only the engine defines, so it can refute a solution but cannot confirm one."""
    may_repeat: bool = False
    """A correct engine may give the same counted values again, with other values of the auxiliary variables."""
    labels: Mapping[str, Mapping[int, str]] = {}
    """By variable, the text in the model's file of each value that is a code, such as that of a symbol."""
    unbounded_names: Collection[str] = ()
    """The variables that have no bounds in the model. Their domains are assumed, and each engine assumes others."""


class ReducibleModel(Protocol):
    """An immutable model. Each edit returns a new one, and any thread may call any method.

    Every edit but a simplification keeps each solution that it does not explicitly exclude, with its objective value.
    """

    @property
    def has_objective(self) -> bool: ...

    def list_scopes(self) -> Sequence[Collection[str]]:
        """Return the names of the variables of each constraint."""
        ...

    def list_domains(self) -> Mapping[str, Domain | None]:
        """Return the domain of every variable, or None for one that cannot be restricted."""
        ...

    def keep_constraints(self, indices: Sequence[int]) -> Self:
        """Return the model with only the constraints at the ascending `indices`, and with all its variables."""
        ...

    def restrict_domains(self, domains: Mapping[str, Domain]) -> Self:
        """Return the model with `domains`, each of which is a non-empty subset of its variable's."""
        ...

    def remove_variables(self, names: Collection[str]) -> Self:
        """Return the model without `names`, each of which is in no constraint or has one value to substitute.

        Retain any that the format cannot remove, such as a variable of the objective.
        """
        ...

    def iterate_simplifications(self) -> Iterator[Self]:
        """Yield models with a simpler objective, argument or annotation, the largest steps first.

        They may have other solutions, or be malformed. No sequence of simplifications may be infinite.
        """
        ...

    def serialize(self) -> Mapping[str, bytes]:
        """Return the model's files by name, with the main file first. Equal files mean equal models."""
        ...

    def read_instance(self) -> NamedInstance:
        """Read the model. Raise InputError if it is malformed."""
        ...


def attach_variable_names(instance: Instance) -> NamedInstance:
    """Name the variables of `instance` as its reader does, as in `x[1,2]`. Those without a name are `x7` and so on."""
    names = [name.format_element(position) for name in instance.names for position in range(name.size)]
    return NamedInstance(instance, [*names, *(f"x{index}" for index in range(len(names), instance.counted))])
