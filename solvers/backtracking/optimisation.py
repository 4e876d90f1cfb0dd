"""Optimise a model by branch and bound. Components that share only the objective's sum are optimised separately."""

from collections.abc import Callable, Iterator

from ...problems import Compare, Instance, Linear, Solution
from ...problems.domains import build_interval_domain
from ...problems.lowering import as_linear
from ...problems.lowering.functional_dependencies import find_partial_definitions
from ...problems.objective import build_total_expression
from ..runtime.context import iterate_cancellable
from ..takes import LoweredModel
from .components import find_connected_variables, split_instance
from .strategy.branch_and_bound import minimise_component


def optimise_model(instance: Instance, lower_model: Callable[[Instance], LoweredModel]) -> Iterator[Solution]:
    """Yield strictly improving solutions of `instance` until the last is optimal, using `lower_model` once."""
    if not all(instance.domains):
        return
    lowered_model, objective = _lower_with_objective(instance, lower_model)
    lowered_instance, filters = lowered_model.instance, [call.as_filter() for call in lowered_model.filters]
    if filters:  # a Python function can connect any variables
        solutions = minimise_component(
            lowered_instance, objective, lambda solution: all(accepts(solution) for accepts in filters)
        )
    else:
        solutions = _minimise_components(lowered_instance, objective)
    for solution in solutions:
        if solution is not None:
            yield solution[: len(instance.domains)]


def _lower_with_objective(
    instance: Instance, lower_model: Callable[[Instance], LoweredModel]
) -> tuple[LoweredModel, Linear]:
    """Return the lowered `instance`, and a linear expression of its variables to minimise."""
    assert instance.objective is not None
    expression, placeholder = build_total_expression(instance), len(instance.domains)
    if instance.objective.is_maximised:
        expression = -expression
    # The lowering linearises the expression in this constraint, which is then removed.
    lowered_model = lower_model(
        instance.replace_unvalidated(
            domains=(*instance.domains, build_interval_domain(*expression.compute_bounds(instance.domains))),
            constraints=(*instance.constraints, Compare(expression, "<=", Linear([(placeholder, 1)]))),
            helpers=1 + (instance.helpers if _is_objective_determined(instance) else 0),
            objective=None,
        )
    )
    lowered_instance, objective, constraints = lowered_model.instance, Linear(), []
    for constraint in iterate_cancellable(lowered_instance.constraints, 100):
        if isinstance(constraint, Compare) and placeholder in constraint.scope:
            objective = Linear(
                term for term in as_linear(constraint.expression).terms if term[0] != placeholder
            )
        else:
            constraints.append(constraint)
    lowered_instance = lowered_instance.replace_unvalidated(constraints=tuple(constraints))
    if lowered_model.filters:  # a filter may accept only one of the completions
        lowered_instance = lowered_instance.replace_unvalidated(
            helpers=len(lowered_instance.domains) - placeholder
        )
    return lowered_model._replace(instance=lowered_instance), objective


def _is_objective_determined(instance: Instance) -> bool:
    """Return whether all completions of the counted variables have one objective value, so that one suffices."""
    assert instance.objective is not None
    auxiliary_variables = {
        variable
        for variable in instance.objective.expression.scope
        if variable >= instance.counted and len(instance.domains[variable]) > 1
    }
    return not auxiliary_variables or auxiliary_variables <= dict(find_partial_definitions(instance)).keys()


def _minimise_components(instance: Instance, objective: Linear) -> Iterator[Solution]:
    """Advance each component in turn. Once all have a solution, yield the combination after each improving round."""
    groups, coefficients = find_connected_variables(instance), dict(objective.terms)
    searches: dict[int, Iterator[Solution | None]] = {}
    for index, component in enumerate(split_instance(instance, groups)):
        component_objective = Linear(
            (new_index, coefficients[variable])
            for new_index, variable in enumerate(groups[index])
            if variable in coefficients
        )
        searches[index] = _start_search(component, component_objective)
    values, unsolved = [0] * len(instance.domains), set(searches)
    while searches:
        has_improved = False
        for index, search in iterate_cancellable(list(searches.items())):
            try:
                solution = next(search)
            except StopIteration:
                if index in unsolved:
                    return
                del searches[index]
                continue
            if solution is not None:
                has_improved = True
                unsolved.discard(index)
                for variable, value in zip(groups[index], solution, strict=True):
                    values[variable] = value
        if has_improved and not unsolved:
            yield tuple(values)


def _start_search(component: Instance, objective: Linear) -> Iterator[Solution | None]:
    if component.constraints:
        return minimise_component(component, objective, lambda _: True)
    (domain,) = component.domains
    return iter([min((domain[0],), (domain[-1],), key=objective.compute_value)])
