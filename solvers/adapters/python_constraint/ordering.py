"""The variable order for a model with auxiliary variables."""

from collections import Counter
from typing import Any

import constraint as library

from ....problems import Instance


class InputsFirstSolver(library.BacktrackingSolver):
    """The library's search, with each auxiliary variable directly after the variables that define it.

    By default the library selects the variable of highest degree, and so branches on auxiliary variables.
    """

    def __init__(self, instance: Instance) -> None:
        super().__init__()
        scopes = [constraint.scope for constraint in instance.constraints]
        degrees = Counter(variable for scope in scopes for variable in scope)
        counted = sorted(range(instance.counted), key=lambda variable: -degrees[variable])
        stages = {variable: stage for stage, variable in enumerate(counted)}
        for scope in scopes:
            stage = max((stages[variable] for variable in scope if variable in stages), default=len(counted))
            stages.update({variable: stage for variable in scope if variable not in stages})
        self.order = sorted(
            range(len(instance.domains)), key=lambda variable: (stages.get(variable, len(counted)), variable)
        )

    def getSolutionIter(self, domains: Any, constraints: Any, vconstraints: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        ranked_constraints = {
            variable: _RankedConstraints(vconstraints[variable], rank)
            for rank, variable in enumerate(self.order[::-1])
        }
        return super().getSolutionIter(domains, constraints, ranked_constraints)


class _RankedConstraints:
    """A variable's constraints, with `rank` as their length: the library uses the length only to select a variable."""

    def __init__(self, constraints: list[Any], rank: int) -> None:
        self.constraints, self.rank = constraints, rank

    def __iter__(self) -> Any:
        return iter(self.constraints)

    def __len__(self) -> int:
        return self.rank
