"""The interface of an engine that decides subsets of a model's constraint groups, and returns unsatisfiable cores."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from ..problems import Instance
from ..problems.instance import CUSTOM
from ..problems.lowering.guards import GroupedModel
from .optimisation import find_one_solution
from .solver import Solver


class Core(NamedTuple):
    """The assumed groups that are unsatisfiable together with the required ones."""

    groups: Collection[int]
    is_refined: bool = True
    """False if the engine returns all assumed groups, as it cannot tell which of them its proof uses."""


type Assignment = dict[int, int]
"""The value of each variable in `GroupedModel.variables`."""


class CoreEngine(Protocol):
    def solve_groups(
        self, required: Collection[int], assumed: Sequence[int], budget: float
    ) -> Core | Assignment:
        """Solve the hard constraints with the groups in `required`, which only grows between calls, and `assumed`.

        Raise LimitReached after an amount of work that is deterministic, and takes roughly `budget` seconds.
        """
        ...


class EnumeratingEngine:
    """Solves each subset from scratch with any solver that enumerates. It has no budget."""

    def __init__(self, model: GroupedModel, solver: Solver) -> None:
        self._model, self._solver = model, solver

    def solve_groups(
        self, required: Collection[int], assumed: Sequence[int], budget: float
    ) -> Core | Assignment:
        solutions = find_one_solution(self._solver, build_subset_instance(self._model, [*required, *assumed]))
        if not solutions:
            return Core(assumed, is_refined=False)
        return dict(zip(self._model.variables, solutions[0], strict=True))


def build_subset_instance(model: GroupedModel, groups: Collection[int]) -> Instance:
    """Return the instance of the hard constraints and the `groups` of `model`, over `model.variables` alone."""
    index_map = {variable: index for index, variable in enumerate(model.variables)}
    constraints = [*model.hard_constraints, *(item for group in groups for item in model.groups[group])]
    return Instance(CUSTOM, 0, ()).replace_unvalidated(
        domains=tuple(model.domains[variable] for variable in model.variables),
        constraints=tuple(constraint.remap_variables(index_map) for constraint in constraints),
    )
