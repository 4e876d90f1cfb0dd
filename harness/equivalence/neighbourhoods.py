"""Small models around the constraints that differ, which answer most queries on a large model at little cost."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...problems import And, Constraint, Instance, Solution
from ...problems.lowering.functional_dependencies import build_equation
from ...problems.nodes.expression import Undefined
from .alignment import Alignment
from .embedding import Embedding
from .fragments import Fragment, extract_model, select_dependencies
from .solver_portfolio import InconclusiveError, SolverPortfolio

MAX_LOCAL_CONDITIONS = 20
MAX_NEARBY_SCOPE = 100
MIN_CONSTRAINTS_FOR_SEED = 1000  # a smaller query costs no more than its neighbourhood


def is_locally_implied(
    portfolio: SolverPortfolio, alignment: Alignment, conditions: Sequence[Constraint]
) -> bool:
    """Return True if the constraints of the source of `alignment` that are next to `conditions` imply them."""
    if not conditions:
        return True
    embedding = alignment.embedding
    constraints = _select_neighbourhood(embedding, ~And(conditions))
    is_local_redefinition = alignment.has_linked_definitions and len(conditions) <= MAX_LOCAL_CONDITIONS
    if not is_local_redefinition and 2 * len(constraints) > len(embedding.base.constraints):
        return False  # the query on the whole model is hardly larger, and can also find an example
    with suppress(InconclusiveError):
        return (
            portfolio.restrict_to_short_runs().find_solution(extract_model(constraints, embedding.domains)[0])
            is None
        )
    return False


def find_nearby_variables(embedding: Embedding, conditions: Sequence[Constraint]) -> set[int]:
    """Return the counted variables on which `conditions`, and the constraints next to them, depend.

    Of a wide constraint, such as the sum of all costs, take only the variable with the largest range: its total.
    """
    domains, nearby = embedding.domains, {variable for item in conditions for variable in item.scope}
    totals = set()
    for constraint in _select_neighbourhood(embedding, And(conditions)):
        if len(scope := constraint.scope) <= MAX_NEARBY_SCOPE:
            nearby.update(scope)
        else:
            totals.add(max(scope, key=lambda variable: domains[variable][-1] - domains[variable][0]))
    for equation in Fragment(
        select_dependencies(embedding.declared_fragment, nearby - totals), []
    ).constraints:
        nearby.update(equation.scope)
    return {variable for variable in nearby | totals if variable < embedding.base.counted}


def _select_neighbourhood(embedding: Embedding, constraint: Constraint) -> list[Constraint]:
    """Return `constraint`, the definitions that it uses, and the base's constraints that depend on their variables."""
    declarations = select_dependencies(embedding.declared_fragment, constraint.scope)
    selected = {id(item): item for item in Fragment(declarations, [constraint]).constraints}
    affected = {variable for item in selected.values() for variable in item.scope}
    for variable, _, equation in embedding.base_fragment.declarations:
        if equation is not None and not affected.isdisjoint(equation.scope):
            affected.add(variable)
            selected[id(equation)] = equation
    conditions = embedding.base_fragment.conditions
    return [*selected.values(), *(item for item in conditions if not affected.isdisjoint(item.scope))]


def find_seeded_solution(
    portfolio: SolverPortfolio, embedding: Embedding, model: Instance, seed: Mapping[int, int]
) -> Solution | None:
    """Return a solution of `model`, which `embedding` built, that has the counted values in `seed`, or else None.

    The solver gets only the constraints that `seed` leaves open.
    """
    domains = model.domains
    values = {variable: value for variable, value in seed.items() if value in domains[variable]}
    if len(model.constraints) < MIN_CONSTRAINTS_FOR_SEED or not values:
        return None
    values |= {variable: domain[0] for variable, domain in enumerate(domains) if len(domain) == 1}
    for variable, domain, equation in embedding.declared_fragment.declarations:
        if equation is not None and set(equation.scope).difference(values) == {variable}:
            _, coefficient, expression = build_equation(variable, equation)
            with suppress(Undefined):
                remainder = expression.compute_value(ChainMap({variable: 0}, values))  # pyright: ignore[reportArgumentType]
                if (value := -remainder // coefficient) in domain:
                    values[variable] = value
    open_constraints = [item for item in model.constraints if not all(map(values.__contains__, item.scope))]
    fixed_domains = [
        (values[variable],) if variable in values else domain for variable, domain in enumerate(domains)
    ]
    submodel, indices = extract_model(open_constraints, fixed_domains)
    with suppress(InconclusiveError):
        if (partial := portfolio.restrict_to_short_runs().find_solution(submodel)) is not None:
            solution = tuple(
                partial[indices[variable]] if variable in indices else domain[0]
                for variable, domain in enumerate(fixed_domains)
            )
            return solution if model.allows(solution) else None
    return None
