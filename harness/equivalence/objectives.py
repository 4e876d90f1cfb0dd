"""Compare the objectives of two models on their shared solutions.

The value of a solution is that of its best completion. The search asks for a shared solution with a completion in one
model that no completion in the other equals or beats.
"""

from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from math import ceil
from typing import Any

from ...problems import Instance, Linear, Solution
from ...problems.instance import CUSTOM
from ...problems.limits import MAX_MAGNITUDE
from ...problems.lowering.functional_dependencies import find_complete_definitions
from ...problems.objective import add_objective_variable, evaluate_objective
from ...problems.solution_grid import build_witness_grid
from ...solvers.runtime.clock import clock
from ..results import CountError
from ..solution_validation.incremental_checker import IncrementalChecker
from .counterexamples import CounterexampleSearch
from .difference_query import DifferenceQuery
from .fragments import Declaration, Fragment, split_components
from .model_operations import fix_variables
from .neighbourhoods import is_locally_implied
from .results import ObjectiveExample
from .solver_portfolio import InconclusiveError, SolverPortfolio
from .variable_mapping import VariableMapping

type Completions = tuple[Solution, Solution]
"""The best completions of one shared solution, in the source and in the target."""


def get_direction(instance: Instance) -> str | None:
    """Return "minimize" or "maximize", or None if `instance` has no objective."""
    if instance.objective is None:
        return None
    return "maximize" if instance.objective.is_maximised else "minimize"


class ObjectiveComparison:
    """Compares the objectives of the sources of two opposite searches. It can be resumed."""

    def __init__(self, first: CounterexampleSearch, second: CounterexampleSearch) -> None:
        self._first, self._pending = first, [_ImprovementSearch(first), _ImprovementSearch(second)]
        first_direction, second_direction = get_direction(first.source), get_direction(second.source)
        self.example: ObjectiveExample | None = None
        self.differs: bool | None = None
        """None while it is unknown."""
        if first_direction != second_direction:
            self.differs = True
        elif first_direction is None:
            self.differs = False

    def compare_values(self, portfolio: SolverPortfolio) -> None:
        """Set `differs` and `example`, unless `portfolio` reaches its limits.

        A changed direction has no example if no shared solution is found.
        """
        if self.differs is None:
            self._search_for_example(portfolio)
        elif self.differs and self.example is None:
            with suppress(InconclusiveError):
                if (
                    solution := portfolio.find_solution(self._first.alignment.build_shared_model())
                ) is not None:
                    self._record_example(_complete_in_both(portfolio, self._first.mapping, solution))

    def _search_for_example(self, portfolio: SolverPortfolio) -> None:
        for search in list(self._pending):
            with suppress(InconclusiveError):
                if (completions := search.find_better_solution(portfolio)) is not None:
                    is_first = search.mapping is self._first.mapping
                    self._record_example(completions if is_first else (completions[1], completions[0]))
                    return
                self._pending.remove(search)
        if not self._pending:
            self.differs = False

    def _record_example(self, completions: Completions) -> None:
        mapping, solution = self._first.mapping, completions[0]
        self.differs = True
        self.example = ObjectiveExample(
            solution[: mapping.source.counted],
            build_witness_grid(self._first.source_case.problem, mapping.source, solution),
            *_evaluate_completions(mapping, completions),
        )


class _ImprovementSearch:
    """Searches for a shared solution that has a better value in the source of a mapping than in its target."""

    def __init__(self, solution_search: CounterexampleSearch) -> None:
        self._solution_search, self._alignment = solution_search, solution_search.alignment
        self.mapping, self._has_tried_locally = solution_search.mapping, False

    def find_better_solution(self, portfolio: SolverPortfolio) -> Completions | None:
        """Return the completions of a shared solution with different values, or None if none is better in the source.

        Raise InconclusiveError at a limit.
        """
        if not self._has_tried_locally:
            self._has_tried_locally = True
            if self._is_locally_equal(portfolio):
                return None
        deadline = clock() + portfolio.timeout
        while (candidate := self._query.find_candidate(portfolio, self._solution_search.seed)) is not None:
            completions = _complete_in_both(portfolio, self.mapping, candidate)
            source_value, target_value = _evaluate_completions(self.mapping, completions)
            if source_value != target_value:
                return completions
            self._query.exclude_candidate(candidate, completions[1])
            if clock() > deadline:
                raise InconclusiveError
        return None

    def _is_locally_equal(self, portfolio: SolverPortfolio) -> bool:
        """Return True if copying the linked variables gives a completion in the target that is no worse."""
        alignment = self._alignment
        if not self._solution_search.is_locally_contained:
            return False
        bound, input_indices = self._bound
        indices = {**alignment.linked_conditions[1], **input_indices}
        return is_locally_implied(
            portfolio, alignment, alignment.embedding.embed_fragment(bound, indices, {})
        )

    @cached_property
    def _query(self) -> DifferenceQuery:
        alignment, (bound, input_indices) = self._alignment, self._bound
        domains = [*alignment.target.domains, bound.declarations[0].domain]
        components = [
            component
            for component in split_components(alignment.undetermined.concatenate(bound), domains)
            if any(condition is bound.conditions[0] for condition in component.conditions)
        ]
        assumptions = [] if self._solution_search.is_contained else alignment.shared_conditions
        return DifferenceQuery(alignment, [], components, alignment.indices | input_indices, assumptions)

    @cached_property
    def _bound(self) -> tuple[Fragment, dict[int, int]]:
        """The target's fragment in which its value is no worse than the source's, and the index of the latter."""
        embedding, target = self._alignment.embedding, self._alignment.target
        source = _declare_objective(
            embedding.base.replace_unvalidated(objective=self.mapping.source.objective)
        )
        source_indices = dict(embedding.representatives)
        embedding.embed_fragment(Fragment([source], []), source_indices, {})
        declaration = _declare_objective(target)
        source_variable = declaration.variable + 1
        domains = {source_variable: source.domain, declaration.variable: declaration.domain}
        is_better = _build_improvement_constraint(
            self.mapping, source_variable, declaration.variable, domains
        )
        return Fragment([declaration], [is_better.try_negate()]), {
            source_variable: source_indices[source.variable]
        }


def _declare_objective(instance: Instance) -> Declaration:
    """Return the declaration of a variable after those of `instance` that equals its unscaled objective."""
    extended = add_objective_variable(instance)
    return Declaration(len(instance.domains), extended.domains[-1], extended.constraints[-1])


def _build_improvement_constraint(
    mapping: VariableMapping, source_variable: int, target_variable: int, domains: Any
) -> Any:
    """Return the constraint that the source's objective value is better than the target's.

    `source_variable` and `target_variable` have their unscaled values, and `domains` has their domains.
    """
    source_scale, source_offset = _get_cost_transform(mapping.source)
    target_scale, target_offset = _get_cost_transform(mapping.target)
    # Dividing by the rational greatest common divisor gives the smallest integer coefficients.
    divisor = abs(target_scale) / (source_scale / target_scale).denominator
    terms = [(source_variable, int(source_scale / divisor)), (target_variable, -int(target_scale / divisor))]
    bound = ceil((target_offset - source_offset) / divisor)
    difference = Linear.create_unvalidated(tuple(sorted(terms)))
    if max(abs(bound), *map(abs, difference.compute_bounds(domains))) > MAX_MAGNITUDE:
        raise InconclusiveError
    return difference < bound


def _get_cost_transform(instance: Instance) -> tuple[Fraction, Fraction]:
    """Return the scale and the offset from the objective expression of `instance` to a cost to minimize."""
    objective = instance.objective
    assert objective is not None
    sign = -1 if objective.is_maximised else 1
    return Fraction(sign * objective.scale), Fraction(sign * objective.offset)


def _evaluate_completions(mapping: VariableMapping, completions: Completions) -> list[int | Fraction | None]:
    return [
        None if instance.objective is None else evaluate_objective(instance, completion)
        for instance, completion in zip((mapping.source, mapping.target), completions, strict=True)
    ]


def _complete_in_both(
    portfolio: SolverPortfolio, mapping: VariableMapping, solution: Solution
) -> Completions:
    """Return the best completions of the shared `solution` in the source and in the target of `mapping`."""
    values = solution[: mapping.source.counted]
    return (
        _find_best_completion(portfolio, mapping.source, values),
        _find_best_completion(portfolio, mapping.target, mapping.map_solution(values)),
    )


def _find_best_completion(portfolio: SolverPortfolio, instance: Instance, values: Solution) -> Solution:
    """Return the solution of `instance` that has the counted `values` and the best objective value.

    Raise CountError if there is none, as a solver has reported `values` as a solution.
    """
    if (definitions := find_complete_definitions(instance)) is not None:
        solution = IncrementalChecker(instance, definitions).check_assignment(values)
    else:
        solution = portfolio.find_solution(
            fix_variables(instance, values).replace_unvalidated(problem=CUSTOM)
        )
    if solution is None:
        raise CountError("a solver's shared solution is not a solution of both models: run check on each")
    return solution
