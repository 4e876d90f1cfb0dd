"""Compare two models at one size, and summarise the comparisons of several sizes."""

from collections.abc import Sequence
from dataclasses import replace

from ..budgets import DIFF_SECONDS_PER_CONSTRAINT
from ..cases.case import Case
from ..events import Listener, Progress
from ..results import Verdict
from .counterexamples import CounterexampleSearch
from .feature_models import select_shared_features
from .objectives import ObjectiveComparison, get_direction
from .results import ModelDifference
from .solver_portfolio import LimitPolicy, SolverPortfolio
from .variable_mapping import map_variables


def compare_cases(
    portfolio: SolverPortfolio,
    first_case: Case,
    second_case: Case,
    on_event: Listener,
    is_exhaustive: bool = True,
    is_up_to_symmetry: bool = False,
) -> ModelDifference:
    """Compare the solutions and the objectives of `first_case` and `second_case`.

    Unless it `is_exhaustive`, the queries that cannot change the verdict get short runs, until one times out.
    If it `is_up_to_symmetry`, a solution that only the first model has is no difference, and the counts are needed.
    """
    features = select_shared_features(first_case, second_case)
    first_case, second_case = features.first_case, features.second_case
    mapping = map_variables(first_case.instance, second_case.instance)
    on_event(Progress("matching the constraints", 0))
    first = CounterexampleSearch(first_case, mapping, on_event)
    second = CounterexampleSearch(second_case, mapping.invert(), on_event)
    objectives = ObjectiveComparison(first, second)
    constraint_count = max(len(mapping.source.constraints), len(mapping.target.constraints))
    initial_portfolio = portfolio.restrict_to_short_runs(
        DIFF_SECONDS_PER_CONSTRAINT * constraint_count, LimitPolicy.ALL_SOLVERS
    )
    final_portfolio = portfolio
    if not is_exhaustive:
        final_portfolio = portfolio.restrict_to_short_runs(policy=LimitPolicy.UNTIL_FIRST_TIMEOUT)

    def has_difference() -> bool:
        return bool((first.example and not is_up_to_symmetry) or second.example or objectives.differs)

    for round_portfolio in (initial_portfolio, portfolio):
        for step in (first.find_example, second.find_example, objectives.compare_values):
            step(final_portfolio if has_difference() else round_portfolio)
            first.share_example(second)
            second.share_example(first)
    is_settled = has_difference() or (first.is_contained and second.is_contained)
    counting_portfolio = final_portfolio if is_settled and not is_up_to_symmetry else portfolio
    on_event(Progress("counting the solutions", 0))
    only_first, only_second, shared_count = _count_solutions(
        counting_portfolio, final_portfolio, first, second
    )
    explaining_portfolio = portfolio if is_exhaustive else initial_portfolio
    return ModelDifference(
        first=first_case.label,
        second=second_case.label,
        position_matches=mapping.position_matches,
        only_first=only_first,
        only_second=only_second,
        both=shared_count,
        first_example=first.explain_example(explaining_portfolio),
        second_example=second.explain_example(explaining_portfolio),
        first_direction=get_direction(first_case.instance),
        second_direction=get_direction(second_case.instance),
        objective_differs=objectives.differs,
        objective_example=objectives.example,
        removed_features=features.removed,
        added_features=features.added,
        is_on_shared_features=features.is_projected,
    )


def _count_solutions(
    portfolio: SolverPortfolio,
    final_portfolio: SolverPortfolio,
    first: CounterexampleSearch,
    second: CounterexampleSearch,
) -> tuple[int | None, int | None, int | None]:
    """Return the counts of the solutions of only the source of `first`, of only that of `second`, and of both.

    If `portfolio` cannot count the last, the others get `final_portfolio` wherever they have an example.
    """
    contained_models = (search.source for search in (first, second) if search.is_contained)
    shared_count = portfolio.count_solutions(
        next(contained_models, None) or first.alignment.build_shared_model()
    )
    only_first, only_second = (
        search.count_exclusive_solutions(
            final_portfolio if shared_count is None and search.example else portfolio, shared_count
        )
        for search in (first, second)
    )
    return only_first, only_second, shared_count


def summarise_sizes(differences: Sequence[ModelDifference]) -> ModelDifference:
    """Return the one of `differences` that decides the verdict, with all of them in its `sizes`.

    That is the first that disagrees, or else the first that is inconclusive, or else the last.
    """
    candidates = (
        difference
        for verdict in (Verdict.DISAGREE, Verdict.INCONCLUSIVE)
        for difference in differences
        if difference.verdict is verdict
    )
    return replace(next(candidates, differences[-1]), sizes=tuple(differences))
