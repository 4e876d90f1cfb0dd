"""Complete values of the counted variables with values of the auxiliary ones, which `native` does not yield.

Equations give most auxiliary variables. A solver searches for the others, in the *residual* model: the constraints on
them, with the known variables of those constraints as its counted variables.
"""

from functools import cached_property
from typing import NamedTuple

from ...problems import Constraint, Instance, Solution
from ...problems.instance import CUSTOM
from ...problems.lowering.functional_dependencies import find_partial_definitions
from ...solvers.runtime.clock import clock
from ...solvers.runtime.context import Cancelled, Deadline, supervise
from ..events import Listener, forward_log_messages
from .incremental_checker import IncrementalChecker
from .sampling import Sampler
lazy from ...solvers.backtracking.completion import CompletionSearch


class Completion(NamedTuple):
    solution: Solution | None = None
    """It has been validated against the constraints."""
    is_impossible: bool = False
    """If neither field is set, the time budget was exhausted."""


class _Decomposition(NamedTuple):
    checker: IncrementalChecker
    """It has every constraint that `residual` lacks."""
    residual: Instance
    residual_variables: list[int]
    """The index in the instance of each variable of `residual`."""


class Completer:
    def __init__(self, instance: Instance, budget_seconds: float, on_event: Listener) -> None:
        """The searches of all calls share `budget_seconds`."""
        self._instance, self._remaining_seconds, self._on_event = instance, budget_seconds, on_event

    def __call__(self, counted_values: Solution) -> Completion:
        checker, residual, residual_variables = self._decomposition
        if (solution := checker.check_assignment(counted_values)) is None:
            return Completion(is_impossible=True)
        if not residual.constraints:
            return Completion(solution)
        if self._remaining_seconds <= 0:
            return Completion()
        known_values = tuple(solution[variable] for variable in residual_variables[: residual.counted])
        completion = self._complete_residual(known_values)
        if completion.solution is None:
            return completion
        values = list(solution)
        for variable, value in zip(residual_variables, completion.solution, strict=True):
            values[variable] = value
        return Completion(tuple(values))

    def _complete_residual(self, known_values: Solution) -> Completion:
        """Try the search that is encoded once, and then the sampler, which restarts and can refute `known_values`."""

        def is_completion(solution: Solution) -> bool:
            return solution[: len(known_values)] == known_values and bool(
                self._residual_checker.check_assignment(solution)
            )

        start = clock()
        try:
            with supervise(forward_log_messages(self._on_event), Deadline(self._remaining_seconds)):
                proposal = self._completion_search.propose_completion(known_values)
            if proposal is not None and is_completion(proposal):
                return Completion(proposal)
            _, solutions, is_complete = self._sampler.find_completions(known_values, self._remaining_seconds)
            return Completion(next(filter(is_completion, solutions), None), is_complete and not solutions)
        except Cancelled:
            return Completion()
        finally:
            self._remaining_seconds -= clock() - start

    @cached_property
    def solution_checker(self) -> IncrementalChecker:
        """The checker of the solutions that need no completion."""
        return IncrementalChecker(self._instance)

    @cached_property
    def _decomposition(self) -> _Decomposition:
        return _decompose_instance(self._instance)

    @cached_property
    def _residual_checker(self) -> IncrementalChecker:
        return IncrementalChecker(self._decomposition.residual)

    @cached_property
    def _completion_search(self) -> CompletionSearch:
        return CompletionSearch(self._decomposition.residual)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._decomposition.residual, self._remaining_seconds, self._on_event)


def _decompose_instance(instance: Instance) -> _Decomposition:
    definitions, domains = find_partial_definitions(instance), instance.domains
    unknown = {variable for variable in range(instance.counted, len(domains)) if len(domains[variable]) > 1}
    unknown -= dict(definitions).keys()
    decided: list[Constraint] = []
    undecided: list[Constraint] = []
    for constraint in instance.constraints:
        (undecided if unknown and not unknown.isdisjoint(constraint.scope) else decided).append(constraint)
    scope = {variable for constraint in undecided for variable in constraint.scope}
    residual_variables = [*sorted(scope - unknown), *sorted(scope & unknown)]
    new_indices = {variable: index for index, variable in enumerate(residual_variables)}
    residual = Instance(CUSTOM, 0, ()).replace_unvalidated(
        domains=tuple(domains[variable] for variable in residual_variables),
        constraints=tuple(constraint.remap_variables(new_indices) for constraint in undecided),
        helpers=len(scope & unknown),
    )
    checker = IncrementalChecker(instance.replace_unvalidated(constraints=tuple(decided)), definitions)
    return _Decomposition(checker, residual, residual_variables)
